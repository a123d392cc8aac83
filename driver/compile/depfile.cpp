#include "driver/compile/depfile.hpp"

#include "codegen/base/diagnostic.hpp"
#include "driver/library/files.hpp"

#include <llvm/Support/Path.h>

#include <filesystem>

namespace kiln {
using namespace llvm;
namespace {

std::string escapeForMake(StringRef path) {
  std::string escaped;
  size_t backslashes = 0;
  for (const char letter : path) {
    if (letter == ' ' || letter == '\t' || letter == ':')
      escaped.append(backslashes + 1, '\\');
    else if (letter == '#' || letter == '$')
      escaped += letter == '$' ? '$' : '\\';
    escaped += letter;
    backslashes = letter == '\\' ? backslashes + 1 : 0;
  }
  return escaped;
}

} // namespace

Error writeDepfile(const std::string &path, StringRef target, ArrayRef<std::string> dependencies) {
  std::string text = escapeForMake(target) + ":";
  // With a rule of its own, a header that is deleted makes Make build again instead of stop.
  std::string emptyRules;
  for (const std::string &file : dependencies) {
    // CMake would take a relative path from its own folder.
    const std::string name = escapeForMake(std::filesystem::absolute(file).string());
    text += " \\\n  " + name;
    emptyRules += name + ":\n";
  }
  if (target.contains('\n') || any_of(dependencies, [](StringRef file) { return file.contains('\n'); }))
    return inputError("cannot write " + path + ": a depfile cannot name a path with a line break");

  const std::string folder = sys::path::has_parent_path(path) ? sys::path::parent_path(path).str() : ".";
  const FolderLock lock(folder);
  removeLeftovers(folder, [&](StringRef name) { return name == sys::path::filename(path); });
  return writeNamedFile(path, text + "\n" + emptyRules);
}

} // namespace kiln
