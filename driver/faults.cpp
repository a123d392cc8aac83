#include "driver/faults.hpp"

#include "codegen/diagnostic.hpp"

#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/Support/Signals.h>

#include <unistd.h>

namespace kiln {
namespace {

thread_local const char *currentActivity = nullptr;

constexpr llvm::StringLiteral faultAdvice = "\nkiln: note: this is a fault in Kiln, not in your code. Run "
                                            "again with --keep-intermediates DIR to keep "
                                            "the files that show it.\n";

/// Safe in a signal handler.
[[noreturn]] void die(llvm::StringRef reason) {
  const llvm::StringRef pieces[] = {"kiln: internal error: ", currentActivity ? currentActivity : "",
                                    currentActivity ? ": " : "", reason, faultAdvice};
  for (const llvm::StringRef piece : pieces)
    if (write(STDERR_FILENO, piece.data(), piece.size()) < 0)
      break;
  _exit(KilnAtFault);
}

} // namespace

ExitCode finish(llvm::Error error) {
  ExitCode code = Done;
  llvm::handleAllErrors(
      std::move(error),
      [&](const InputError &input) {
        input.log(llvm::errs());
        code = InputAtFault;
      },
      [&](const llvm::ErrorInfoBase &fault) {
        llvm::errs() << "kiln: internal error: " << fault.message() << faultAdvice;
        code = KilnAtFault;
      });
  return code;
}

void reportCrashes() {
  llvm::install_fatal_error_handler([](void *, const char *reason, bool) { die(reason); });
  llvm::sys::AddSignalHandler(
      [](void *) {
        llvm::sys::PrintStackTrace(llvm::errs(), 16);
        die("the compiler crashed");
      },
      nullptr);
}

void reportErrorsOf(llvm::LLVMContext &context) {
  context.setDiagnosticHandlerCallBack([](const llvm::DiagnosticInfo *info, void *) {
    if (info->getSeverity() != llvm::DS_Error)
      return;
    std::string text;
    llvm::raw_string_ostream out(text);
    llvm::DiagnosticPrinterRawOStream printer(out);
    info->print(printer);
    die(text);
  });
}

Activity::Activity(std::string text) : text(std::move(text)) { currentActivity = this->text.c_str(); }
Activity::~Activity() { currentActivity = nullptr; }

std::string describeActivity(llvm::StringRef kernel, llvm::StringRef target) {
  return ("while building kernel '" + kernel + "' for '" + target + "'").str();
}

} // namespace kiln
