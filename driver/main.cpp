// The `kiln` command: hands the arguments over to one subcommand.
#include "driver/command_line.hpp"
#include "driver/library/files.hpp"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>

#include <csignal>

namespace kiln {
namespace {

ExitCode run(ExitCode code) { return code; }
ExitCode run(const InspectRequest &request) { return finish(inspect(request)); }
ExitCode run(const VerifyRequest &request) { return finish(verifyLibrary(request)); }
ExitCode run(const MergeRequest &request) { return finish(merge(request)); }

ExitCode run(const TargetsRequest &request) {
  llvm::outs() << detail::describePresets(request.asJson);
  return Done;
}

ExitCode run(const CompletionRequest &request) {
  llvm::outs() << complete(request);
  return Done;
}

bool holdsOtherThanJson(const std::string &path) {
  // Standard output may lead to a file.
  if (!llvm::sys::fs::is_regular_file(path) || path.starts_with("/dev/") || path.starts_with("/proc/"))
    return false;
  const auto contents = llvm::MemoryBuffer::getFile(path);
  return contents && (*contents)->getBufferSize() > 0 && !(*contents)->getBuffer().starts_with("{");
}

ExitCode run(const CompileRequest &request) {
  if (llvm::Error error = checkOutputsAreNoInputs(request))
    return finish(std::move(error));
  Report report;
  llvm::Expected<Job> job = makeJob(request, report);
  const ExitCode code = finish(job && !request.dryRun ? compile(*job, report) : job.takeError(), report);
  if (request.sarifFile.empty())
    return code;
  if (llvm::Error error = checkIsNoInput(request.sarifFile, llvm::to_vector(report.filesParsed)))
    return finish(std::move(error));
  // A build that stopped early has not seen all of its headers.
  if ((code != Done || request.dryRun) && holdsOtherThanJson(request.sarifFile))
    return finish(usageError("the output " + request.sarifFile +
                             " would replace a file that is no SARIF log, and may be an input"));
  return std::max(
      code, finish(writeNamedFile(request.sarifFile, toSarif(report, code, request.job.sources.front()))));
}

/// A full disk behind standard output is no fault of Kiln's.
ExitCode flushOutput() {
  llvm::outs().flush();
  const std::error_code failure = llvm::outs().error();
  llvm::outs().clear_error();
  return failure ? finish(inputError("cannot write to standard output: " + failure.message())) : Done;
}

} // namespace
} // namespace kiln

int main(int argc, char **argv) {
  kiln::reportCrashes();
  // Past a limit on the size of files, a write then fails as it does on a full disk.
  (void)std::signal(SIGXFSZ, SIG_IGN);
  const char *noColour = std::getenv("NO_COLOR");
  llvm::errs().enable_colors(llvm::errs().has_colors() && (!noColour || *noColour == '\0'));
  const kiln::ExitCode code = std::visit([](const auto &request) { return kiln::run(request); },
                                         kiln::readCommandLine({argv + 1, argv + argc}));
  return std::max(code, kiln::flushOutput());
}
