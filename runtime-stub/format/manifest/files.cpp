#include "runtime-stub/format/manifest/files.hpp"

#include "runtime-stub/format/manifest/sha256.hpp"
#include "runtime-stub/format/read_file.hpp"
#include "runtime-stub/format/text.hpp"

#include <cstring>
#include <filesystem>

namespace kiln::detail {
namespace {

constexpr std::size_t maxBinaryBytes = std::size_t{1} << 30;

} // namespace

Result<std::string> readWholeFile(const std::string &path, std::size_t mostBytes) {
  // Only a regular file has a size, so a pipe that a manifest names is never waited for.
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error)
    return Problem{path + ": cannot read it: " + error.message()};
  if (size > mostBytes)
    return Problem{formatted("%s: it is larger than %zu MiB", path.c_str(), mostBytes >> 20)};
  std::string bytes;
  bytes.reserve(size);
  if (!readUpTo(mostBytes, path.c_str(), bytes))
    return Problem{path + ": cannot read it: " + std::strerror(errno)};
  return bytes;
}

Result<std::string> readBinaryFile(const std::string &path, std::string_view hash) {
  auto content = readWholeFile(path, maxBinaryBytes);
  if (const auto *bytes = std::get_if<std::string>(&content); bytes != nullptr && sha256(*bytes) != hash)
    return Problem{path + ": its sha256 is not the manifest's: the file is damaged or from another build"};
  return content;
}

} // namespace kiln::detail
