// The contract between a host binary and whoever runs it. docs/manifest.md explains it.
#pragma once

#include <cstdint>

namespace kiln::detail {

inline constexpr std::uint32_t hostMaxGroupSize = 1024;
inline constexpr std::uint32_t hostScratchAlignment = 4096;

/// One thread's share of a dispatch. Groups are numbered with dimension 0 fastest.
struct HostWork {
  std::uint64_t first; ///< The groups to run, of which there is at least one.
  std::uint64_t end;
  std::uint64_t groups[3];
  std::uint64_t groupSize[3];
  std::uint64_t items[3]; ///< From this dispatch's first to the launch's last.
  void *scratch;          ///< This thread's own: `scratchBytes`, and then the dynamic local memory.
};

/// What an entry point's symbol names.
struct HostEntry {
  void (*run)(const void *block, const HostWork *work);
  std::uint64_t scratchBytes;
  std::uint64_t serial; ///< If not 0, one call must run all groups, on zeroed scratch memory.
};

} // namespace kiln::detail
