// What the calls that --checked adds to a kernel and the checker behind them agree on.
#pragma once

#include <cstdint>

namespace kiln::checker {

/// The checker's state is a local variable of this size, which starts as zeros and lasts for the launch.
inline constexpr std::uint64_t stateBytes = 64 << 10;

enum class ObjectKind : std::uint8_t { Unshared, ReadOnlyArgument, WrittenArgument, Local };

/// The bits of an access's mode.
inline constexpr std::uint32_t writes = 1, isAtomic = 2, mayBeUnwritten = 4;

/// For an access whose pointer cannot be traced to one object.
inline constexpr std::uint32_t unknownObject = ~0U;

/// Waits are numbered from 1, so the kernel's end is one too.
inline constexpr std::uint32_t endOfKernel = 0;

} // namespace kiln::checker
