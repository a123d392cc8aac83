#include "driver/library/library.hpp"

#include "codegen/base/diagnostic.hpp"
#include "driver/hostcode/spelling.hpp"
#include "runtime-stub/format/manifest/files.hpp"
#include "runtime-stub/format/manifest/sha256.hpp"

#include <clang/Basic/IdentifierTable.h>
#include <clang/Basic/LangOptions.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/Path.h>

namespace kiln {
using namespace llvm;
namespace {

/// An identifier that is no keyword, and that every compiler takes.
bool isPortableName(StringRef text) {
  if (!detail::isIdentifier(text) || !isASCII(text) || text.contains('$'))
    return false;
  clang::LangOptions language;
  language.CPlusPlus = language.CPlusPlus11 = language.CPlusPlus20 = true;
  language.Bool = language.WChar = language.Char8 = language.CXXOperatorNames = true;
  return clang::IdentifierTable(language).get(text).getTokenID() == clang::tok::identifier;
}

template <class T>
Expected<T> orInputError(detail::Result<T> result) {
  if (const auto *problem = std::get_if<detail::Problem>(&result))
    return inputError(problem->message);
  return std::get<T>(std::move(result));
}

} // namespace

void addVariant(Library &library, detail::Kernel &kernel, detail::Variant variant, const std::string &bytes) {
  variant.sha256 = detail::sha256(bytes);
  variant.file = binaryFolder(library.manifest.library) + "/" + binaryName(variant.sha256, variant.format);
  library.binaries.try_emplace(variant.file, bytes);
  kernel.variants.push_back(std::move(variant));
}

void joinAccess(detail::Kernel &kernel, ArrayRef<detail::Access> access) {
  for (const auto &[argument, use] : zip(kernel.args, access))
    argument.access = kernel.variants.empty() || argument.access == use ? use : detail::Access::ReadWrite;
}

std::vector<std::string> orderIncludes(const std::set<std::string> &includes) {
  std::vector<std::string> ordered(includes.begin(), includes.end());
  std::ranges::stable_partition(ordered, [](const std::string &include) { return include.starts_with('<'); });
  return ordered;
}

bool isLibraryName(StringRef name) {
  return !name.empty() && name.front() != '.' && json::isUTF8(name) &&
         none_of(name, [](unsigned char letter) {
           return letter < ' ' || letter == '/' || letter == '\\' || letter == '"';
         });
}

bool isNamespace(StringRef name) { return all_of(split(name, "::"), isPortableName); }

std::string manifestPath(StringRef folder, StringRef library) {
  SmallString<128> path(folder);
  sys::path::append(path, library + ".manifest.json");
  return path.str().str();
}

std::string binaryFolder(StringRef library) { return library.str() + ".bin"; }

std::string binaryName(StringRef sha256, detail::Format format) {
  // In Format's order.
  constexpr const char *extensions[] = {"spv", "spv", "ptx", "cubin", "hsaco", "so"};
  return (sha256.take_front(16) + "." + extensions[static_cast<unsigned>(format)]).str();
}

Expected<detail::Manifest> loadManifest(const std::string &path) {
  return orInputError(detail::readManifestFile(path));
}

Expected<std::string> loadBinary(StringRef manifest, const detail::Variant &variant) {
  SmallString<128> path(sys::path::parent_path(manifest));
  sys::path::append(path, variant.file);
  return orInputError(detail::readBinaryFile(path.str().str(), variant.sha256));
}

} // namespace kiln
