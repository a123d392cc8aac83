#include "codegen/installation.hpp"

#include "codegen/diagnostic.hpp"
#include "codegen/write_in_place.hpp"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Program.h>
#include <llvm/Support/xxhash.h>

namespace kiln {
using namespace llvm;

std::string installedPath(const Twine &relative) {
  static const std::string prefix =
      sys::path::parent_path(sys::path::parent_path(sys::fs::getMainExecutable(nullptr, nullptr))).str();
  return (prefix + "/" + relative).str();
}

std::string toolchainPath(const Twine &relative) { return installedPath("lib/kiln/toolchain/" + relative); }

std::optional<std::string> findProgram(StringRef name) {
  const std::string shipped = toolchainPath("bin");
  if (ErrorOr<std::string> path = sys::findProgramByName(name, {shipped}))
    return *path;
  if (ErrorOr<std::string> path = sys::findProgramByName(name))
    return *path;
  return std::nullopt;
}

std::string hashOfFile(const std::string &path) {
  const auto contents = MemoryBuffer::getFile(path, false, false);
  return contents ? utohexstr(xxh3_64bits((*contents)->getBuffer())) : "missing";
}

Expected<std::string> runFilter(StringRef program, ArrayRef<StringRef> arguments, StringRef input) {
  SmallString<128> model;
  sys::path::system_temp_directory(true, model);
  // LLVM's own function would replace each '%' in the user's path.
  std::string folder = (model + "/kiln-XXXXXX").str();
  if (!mkdtemp(folder.data()))
    return inputError("cannot create a folder in " + model + ": " + std::strerror(errno));
  const auto cleanUp = make_scope_exit([&] { (void)sys::fs::remove_directories(folder).value(); });
  const std::string inputPath = folder + "/input";
  const std::string outputPath = folder + "/output";
  const std::string logPath = folder + "/log";

  if (const std::error_code failure = writeInPlace(inputPath, input))
    return inputError("cannot write " + inputPath + ": " + failure.message());

  SmallVector<StringRef> command{program};
  for (const StringRef argument : arguments)
    command.push_back(argument == "INPUT" ? inputPath : argument == "OUTPUT" ? outputPath : argument);
  const StringRef printedPath = is_contained(arguments, "OUTPUT") ? logPath : outputPath;
  std::string reason;
  const int status =
      sys::ExecuteAndWait(program, command, std::nullopt, {StringRef(), printedPath, logPath}, 0, 0, &reason);
  const auto output = MemoryBuffer::getFile(outputPath);
  if (status == 0 && output)
    return (*output)->getBuffer().str();

  const auto log = MemoryBuffer::getFile(logPath);
  return internalError(sys::path::filename(program) + " failed (" +
                       (reason.empty() ? "exit code " + std::to_string(status) : reason) + ")\n" +
                       (log ? (*log)->getBuffer().take_front(4000).rtrim() : ""));
}

} // namespace kiln
