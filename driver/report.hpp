// Everything that a command says about its input: printed at once, and kept for the SARIF file.
#pragma once

#include "codegen/base/diagnostic.hpp"

#include <set>

namespace kiln {

struct Report {
  std::vector<Diagnostic> diagnostics;
  std::set<std::string> filesParsed; ///< Sources and headers, also of a parse that failed.

  void show(const Diagnostic &diagnostic) {
    print(diagnostic, llvm::errs());
    diagnostics.push_back(diagnostic);
  }
};

/// The report as a SARIF 2.1.0 log. What is about no line is placed at the start of `source`, because code
/// hosts show only results that have a place.
std::string toSarif(const Report &report, int exitCode, const std::string &source);

} // namespace kiln
