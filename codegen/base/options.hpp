// The choices of one build that reach the passes.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace kiln {

enum class Fp64Policy : std::uint8_t { Error, Skip, Demote, Emulate };
inline constexpr std::array fp64PolicyNames{"error", "skip", "demote", "emulate"};

enum class Coarsening : std::uint8_t { Auto, Off, Always, Candidates };

struct Options {
  unsigned optLevel = 2;
  bool debugInfo = false;
  bool checked = false; ///< Host binaries check each access and barrier.
  bool fastMath = false;
  bool contract = true;
  Coarsening coarsening = Coarsening::Auto;
  /// Absolute folders. A file below one is named relative to it in the output, so that the output does not
  /// depend on where the build ran.
  std::vector<std::string> sourceRoots;
  /// Where intermediate files are kept; empty to discard them.
  std::string keepDirectory;
};

} // namespace kiln
