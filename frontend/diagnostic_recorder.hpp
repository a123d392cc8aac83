#pragma once

#include "codegen/base/diagnostic.hpp"

#include <clang/Basic/Diagnostic.h>

namespace kiln {

/// Keeps Clang's diagnostics as data, and passes them on to its printer.
class DiagnosticRecorder final : public clang::DiagnosticConsumer {
public:
  DiagnosticRecorder(clang::DiagnosticConsumer &printer, std::vector<Diagnostic> &recorded)
      : printer(printer), recorded(recorded) {}

  void BeginSourceFile(const clang::LangOptions &language, const clang::Preprocessor *preprocessor) override;
  void EndSourceFile() override;
  void HandleDiagnostic(clang::DiagnosticsEngine::Level level, const clang::Diagnostic &info) override;

private:
  clang::DiagnosticConsumer &printer;
  std::vector<Diagnostic> &recorded;
  const clang::LangOptions *currentLanguage = nullptr;
};

} // namespace kiln
