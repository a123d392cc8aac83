// Apart from files.cpp, so that a program that reads only binaries links no JSON parser.
#include "runtime-stub/format/manifest/files.hpp"

namespace kiln::detail {

Result<Manifest> readManifestFile(const std::string &path) {
  constexpr std::size_t maxManifestBytes = std::size_t{256} << 20;
  const auto text = readWholeFile(path, maxManifestBytes);
  if (const auto *problem = std::get_if<Problem>(&text))
    return *problem;
  auto manifest = readManifest(std::get<std::string>(text));
  if (auto *problem = std::get_if<Problem>(&manifest))
    problem->message.insert(0, path + ": ");
  return manifest;
}

} // namespace kiln::detail
