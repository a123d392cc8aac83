#include "runtime-stub/core/conditions.hpp"

#include <cstring>

namespace kiln::stub {
namespace {

constexpr std::uint64_t limit32 = std::uint64_t{1} << 31;

bool isMultiple(std::uint64_t value, std::uint64_t of) {
  return (of & (of - 1)) == 0 ? (value & (of - 1)) == 0 : value % of == 0;
}

bool rangeAllows(const table::EntryPoint &entry, const Range &range) {
  for (std::size_t d = 0; d < 3; ++d)
    if ((entry.plainRange && (range.start[d] != 0 || range.step[d] != 1)) ||
        (d >= entry.maxRank && (range.items[d] != 1 || range.group[d] > 1)) ||
        !isMultiple(range.items[d], entry.itemsMultiple[d]))
      return false;
  return !entry.index32 || range.totalItems < limit32;
}

bool scalarAllows(const table::ScalarCondition &condition, const Arguments &arguments) {
  const kiln_arg &arg = arguments.given[condition.arg];
  std::uint64_t bits = 0;
  std::memcpy(&bits, arg.data, std::min(arg.size, sizeof bits));
  if (!condition.isMultiple)
    return bits == condition.value;
  if (arguments.kernel.args[condition.arg].type.str()[0] == 'i' && arg.size <= sizeof bits) {
    const auto unused = static_cast<unsigned>(64 - 8 * arg.size);
    const std::int64_t value = static_cast<std::int64_t>(bits << unused) >> unused;
    bits = value < 0 ? -static_cast<std::uint64_t>(value) : bits;
  }
  return isMultiple(bits, condition.value);
}

/// Without addresses, the offset stands in: OpenCL aligns each of its own buffers to 128 bytes or more.
std::uintptr_t positionOf(const Placement &place, const DeviceFacts &device) {
  return (device.hasAddresses ? reinterpret_cast<std::uintptr_t>(place.memory) : 0) + place.offset;
}

/// A caller's cl_mem may be part of another one, or lie in host memory of any alignment.
bool isOpaque(const kiln_arg &arg, const DeviceFacts &device) {
  return !device.hasAddresses && arg.kind == KILN_ARG_BUFFER && arg.buffer != nullptr && arg.buffer->adopted;
}

bool isAligned(const kiln_arg &arg, const Placement &place, std::uint32_t alignment,
               const DeviceFacts &device) {
  if (isOpaque(arg, device) || !isMultiple(positionOf(place, device), alignment))
    return false;
  for (std::uint32_t d = 1; d < arg.rank; ++d)
    if (!isMultiple(static_cast<std::uint64_t>(std::abs(arg.strides[d])), alignment))
      return false;
  return arg.rank == 0 || arg.strides[0] == static_cast<std::ptrdiff_t>(arg.size);
}

bool mayOverlap(const Arguments &arguments, std::size_t i, std::size_t j, const DeviceFacts &device) {
  const Placement &a = arguments.placements[i];
  const Placement &b = arguments.placements[j];
  if (a.isEmpty() || b.isEmpty())
    return false;
  if (a.count == KILN_UNKNOWN_COUNT || b.count == KILN_UNKNOWN_COUNT)
    return true;
  if (!device.hasAddresses && a.memory != b.memory)
    return isOpaque(arguments.given[i], device) || isOpaque(arguments.given[j], device);
  const auto distance = static_cast<std::ptrdiff_t>(positionOf(b, device) - positionOf(a, device));
  return distance + b.lowest < a.end && a.lowest < distance + b.end;
}

bool arrayAllows(const table::EntryPoint &entry, const Arguments &arguments, std::size_t i,
                 const DeviceFacts &device) {
  const kiln_arg &arg = arguments.given[i];
  const Placement &place = arguments.placements[i];
  // A view with wide strides reaches further than its count of elements says.
  const auto reach = static_cast<std::uint64_t>(place.end - place.lowest);
  if (entry.index32 && (place.count >= limit32 || reach >= limit32 * arguments.kernel.args[i].size))
    return false;
  if (entry.alignment > 1 && !isAligned(arg, place, entry.alignment, device))
    return false;
  for (std::size_t j = 0; j < i && entry.noOverlap; ++j)
    if (arguments.isArray(j) && (arguments.mayWrite(i) || arguments.mayWrite(j)) &&
        mayOverlap(arguments, i, j, device))
      return false;
  return true;
}

} // namespace

bool launchAllows(const table::EntryPoint &entry, const Range &range, const Arguments &arguments,
                  const DeviceFacts &device) {
  if (!rangeAllows(entry, range))
    return false;
  for (const table::ScalarCondition &condition : entry.scalars)
    if (!scalarAllows(condition, arguments))
      return false;
  for (std::size_t i = 0; i < arguments.size(); ++i)
    if (arguments.isArray(i) && !arrayAllows(entry, arguments, i, device))
      return false;
  return true;
}

bool gridAllows(const table::EntryPoint &entry, const Range &range, const Grid &grid) {
  for (std::size_t d = 0; d < 3 && entry.wholeGroups; ++d)
    if (grid.groups[d] * grid.groupSize[d] * entry.itemsPerThread[d] != range.items[d])
      return false;
  return !entry.plainRange || grid.isOneDispatch();
}

} // namespace kiln::stub
