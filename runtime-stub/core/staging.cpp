#include "runtime-stub/core/staging.hpp"

#include <cstring>

namespace kiln::stub {
namespace {

std::uintptr_t hostAddress(const kiln_arg &arg, std::ptrdiff_t offset) {
  return reinterpret_cast<std::uintptr_t>(arg.data) + static_cast<std::uintptr_t>(offset);
}

/// Whether the elements cover every byte between the first and the last.
bool hasNoGaps(const kiln_arg &arg, const Placement &place) {
  std::size_t run = arg.size;
  for (std::uint32_t round = 0; round < arg.rank; ++round)
    for (std::uint32_t d = 0; d < arg.rank; ++d)
      if (static_cast<std::size_t>(std::abs(arg.strides[d])) == run)
        run *= arg.extents[d];
  return arg.rank == 0 || run == static_cast<std::size_t>(place.end - place.lowest);
}

/// Copies a view's elements in its first `rank` dimensions. Both pointers are to element 0.
void copyElements(const kiln_arg &view, std::uint32_t rank, char *to, const char *from) {
  if (rank == 0 || (rank == 1 && view.strides[0] == static_cast<std::ptrdiff_t>(view.size))) {
    std::memcpy(to, from, rank == 0 ? view.size : view.size * view.extents[0]);
    return;
  }
  const std::ptrdiff_t stride = view.strides[rank - 1];
  for (std::ptrdiff_t i = 0; i < static_cast<std::ptrdiff_t>(view.extents[rank - 1]); ++i)
    copyElements(view, rank - 1, to + i * stride, from + i * stride);
}

} // namespace

Staging::~Staging() {
  for (Handle memory : allocations)
    queue.device->driver->deallocate(memory);
}

bool Staging::awaitsCopy(std::size_t index) const {
  return arguments.isOnHost(index) && !arguments.placements[index].isEmpty() && isCopied[index] == 0;
}

Status Staging::copyInGroupOf(std::size_t first) {
  std::uintptr_t low = hostAddress(arguments.given[first], arguments.placements[first].lowest);
  std::uintptr_t high = low + 1;
  std::uintptr_t alignment = 1;
  constexpr char inThisGroup = 1;
  constexpr char inEarlierGroup = 2;
  // Each array that joins widens the group, and may bring in one that was passed over.
  for (bool grew = true; grew;) {
    grew = false;
    for (std::size_t i = first; i < arguments.size(); ++i) {
      if (!awaitsCopy(i))
        continue;
      const std::uintptr_t start = hostAddress(arguments.given[i], arguments.placements[i].lowest);
      const std::uintptr_t end = hostAddress(arguments.given[i], arguments.placements[i].end);
      if (start < high && low < end) {
        low = std::min(low, start);
        high = std::max(high, end);
        alignment = std::max<std::uintptr_t>(alignment, arguments.kernel.args[i].align);
        isCopied[i] = inThisGroup;
        grew = true;
      }
    }
  }
  Driver &driver = *queue.device->driver;
  const std::size_t lead = low & (alignment - 1);
  Handle memory = nullptr;
  KILN_TRY(driver.allocate(lead + (high - low), memory));
  allocations.push_back(memory);
  for (std::size_t i = first; i < arguments.size(); ++i) {
    if (isCopied[i] == inThisGroup) {
      isCopied[i] = inEarlierGroup;
      arguments.placements[i].memory = memory;
      arguments.placements[i].offset = lead + (hostAddress(arguments.given[i], 0) - low);
    }
  }
  return driver.write(queue.handle, memory, lead, reinterpret_cast<const void *>(low), high - low);
}

Status Staging::copyIn() {
  isCopied.assign(arguments.size(), 0);
  for (std::size_t i = 0; i < arguments.size(); ++i)
    if (awaitsCopy(i))
      KILN_TRY(copyInGroupOf(i));
  return KILN_OK;
}

Status Staging::copyOutArray(std::size_t index) {
  const kiln_arg &arg = arguments.given[index];
  const Placement &place = arguments.placements[index];
  const auto bytes = static_cast<std::size_t>(place.end - place.lowest);
  char *host = static_cast<char *>(const_cast<void *>(arg.data));
  std::string withGaps(hasNoGaps(arg, place) ? 0 : bytes, '\0');
  Driver &driver = *queue.device->driver;
  KeptFailure failure;
  failure.keep(driver.read(queue.handle, place.memory, place.offset + static_cast<std::size_t>(place.lowest),
                           withGaps.empty() ? host + place.lowest : withGaps.data(), bytes));
  failure.keep(driver.finish(queue.handle));
  KILN_TRY(failure.report());
  if (!withGaps.empty())
    copyElements(arg, arg.rank, host, withGaps.data() - place.lowest);
  return KILN_OK;
}

Status Staging::copyOut() {
  for (std::size_t i = 0; i < isCopied.size(); ++i)
    if (isCopied[i] != 0 && arguments.mayWrite(i))
      KILN_TRY(copyOutArray(i));
  return KILN_OK;
}

} // namespace kiln::stub
