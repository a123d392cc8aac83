// The contract between a compiled entry point and whoever launches it. docs/manifest.md explains it.
#pragma once

#include <cstdint>

namespace kiln::detail {

/// What the launcher puts in one parameter of an entry point. Stored in embedded libraries: add at the end.
enum class ParamKind : std::uint8_t {
  Value,       ///< `size` bytes of the by-value argument `arg`, from its byte `index`.
  Pointer,     ///< The address of array `arg` (a view's element 0); in OpenCL its whole cl_mem.
  ByteOffset,  ///< OpenCL only: where array `arg` starts within its cl_mem.
  Length,      ///< The elements in span `arg`.
  Extent,      ///< The extent of view `arg` in dimension `index`.
  Stride,      ///< The signed stride in bytes of view `arg` in dimension `index`.
  Items,       ///< The items of the whole launch in dimension `index`.
  Start,       ///< The global id of the first item in dimension `index`.
  Step,        ///< The signed distance between global ids in dimension `index`.
  GroupOffset, ///< The groups before this dispatch in dimension `index`, where a launch is split.
  GroupCount,  ///< The groups of the whole launch in dimension `index`.
  LocalMemory, ///< OpenCL and Level Zero only: the local-memory argument, of the launch's size.
  LocalBytes,  ///< The bytes of dynamic local memory.
  Status,      ///< The address of the status buffer.
  Overflow,    ///< The address of the buffer that holds the spilled parameters.
};

/// The head of the status buffer. The launcher zeroes it and sets `printCapacity`. Print records follow
/// it: 64-bit words, a message's index and then one for each of its values. A record that does not fit is
/// dropped, and leaves `endOfRecords` in its first word if that fits.
struct StatusHeader {
  std::uint32_t failure;       ///< One more than the index of the first failure's message; 0 for none.
  std::uint32_t printUsed;     ///< Bytes that items asked for, which may exceed the capacity.
  std::uint32_t printCapacity; ///< Bytes after this header; a multiple of 8.
  std::uint32_t reserved;
  std::uint64_t item[3];   ///< The global id of the item that failed.
  std::uint64_t detail[3]; ///< The values of the failure's message.
};
inline constexpr std::uint64_t endOfRecords = ~std::uint64_t{0};

} // namespace kiln::detail
