#include "runtime-stub/core/staging.hpp"

#include "runtime-stub/core/addresses.hpp"

#include <cstdlib>
#include <cstring>
#include <emmintrin.h>

namespace kiln::stub {
namespace {

std::uintptr_t hostAddress(const kiln_arg &arg, std::ptrdiff_t offset) {
  return reinterpret_cast<std::uintptr_t>(arg.data) + static_cast<std::uintptr_t>(offset);
}

void storeChangedBytes(char *to, const char *before, const char *after, std::size_t bytes) {
  for (std::size_t at = 0; at < bytes; ++at)
    if (after[at] != before[at])
      to[at] = after[at];
}

void storeChanges(char *to, const char *before, const char *after, std::size_t bytes) {
  // A masked store needs the right to write all of its block, so none may reach into another page.
  std::size_t at = std::min(bytes, -reinterpret_cast<std::uintptr_t>(to) % sizeof(__m128i));
  storeChangedBytes(to, before, after, at);
  for (; at + sizeof(__m128i) <= bytes; at += sizeof(__m128i)) {
    const __m128i values = _mm_loadu_si128(reinterpret_cast<const __m128i *>(after + at));
    const __m128i same =
        _mm_cmpeq_epi8(values, _mm_loadu_si128(reinterpret_cast<const __m128i *>(before + at)));
    if (const int sameBits = _mm_movemask_epi8(same); sameBits == 0)
      _mm_storeu_si128(reinterpret_cast<__m128i *>(to + at), values);
    else if (sameBits != 0xffff)
      _mm_maskmoveu_si128(values, ~same, to + at);
  }
  storeChangedBytes(to + at, before + at, after + at, bytes - at);
  _mm_sfence(); // Masked stores are not ordered with others.
}

Status outOfHostMemory() { return fail(KILN_ERROR_OUT_OF_MEMORY, "no host memory for the copy of an array"); }

} // namespace

Staging::~Staging() {
  for (const Copy &copy : copies) {
    if (copy.memory != nullptr)
      queue.device->driver->deallocate(copy.memory);
    std::free(copy.sent);
    std::free(copy.backing);
  }
}

bool Staging::awaitsCopy(std::size_t index) const {
  return arguments.isOnHost(index) && !arguments.placements[index].isEmpty() && isCopied[index] == 0;
}

Status Staging::copyInGroupOf(std::size_t first) {
  std::uintptr_t low = hostAddress(arguments.given[first], arguments.placements[first].lowest);
  std::uintptr_t high = low + 1;
  std::uintptr_t alignment = 1;
  bool mayWrite = false;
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
        mayWrite |= arguments.mayWrite(i);
        isCopied[i] = inThisGroup;
        grew = true;
      }
    }
  }
  copies.push_back(
      {reinterpret_cast<char *>(low), high - low, nullptr, low & (alignment - 1), nullptr, nullptr});
  Copy &copy = copies.back();
  KILN_TRY(send(copy, mayWrite));
  for (std::size_t i = first; i < arguments.size(); ++i) {
    if (isCopied[i] == inThisGroup) {
      isCopied[i] = inEarlierGroup;
      arguments.placements[i].memory = copy.memory;
      arguments.placements[i].offset = copy.lead + (hostAddress(arguments.given[i], 0) - low);
    }
  }
  return KILN_OK;
}

Status Staging::send(Copy &copy, bool mayWrite) {
  Driver &driver = *queue.device->driver;
  // With one byte more, an address just behind this copy cannot be the start of another.
  const std::size_t room = copy.lead + copy.bytes + (arguments.holdsAddresses ? 1 : 0);
  Handle memory = nullptr;
  if (arguments.holdsAddresses && !driver.facts.hasAddresses && driver.facts.reachesAllMemory) {
    if (posix_memalign(&copy.backing, 4096, room) != 0)
      return outOfHostMemory();
    KILN_TRY(driver.allocateAt(copy.backing, room, memory));
  } else {
    KILN_TRY(driver.allocate(room, memory));
  }
  copy.memory = memory;
  if (mayWrite) {
    if ((copy.sent = static_cast<char *>(std::malloc(copy.bytes))) == nullptr)
      return outOfHostMemory();
    std::memcpy(copy.sent, copy.host, copy.bytes);
  }
  return driver.write(queue.handle, memory, copy.lead, mayWrite ? copy.sent : copy.host, copy.bytes);
}

Status Staging::copyIn() {
  isCopied.assign(arguments.size(), 0);
  for (std::size_t i = 0; i < arguments.size(); ++i)
    if (awaitsCopy(i))
      KILN_TRY(copyInGroupOf(i));
  return KILN_OK;
}

Status Staging::copyOutArray(std::size_t index, const Copy &copy) {
  const Placement &place = arguments.placements[index];
  const std::size_t first = place.offset - copy.lead + static_cast<std::size_t>(place.lowest);
  const auto bytes = static_cast<std::size_t>(place.end - place.lowest);
  // In parts that stay in the processor's cache until they are compared.
  std::string part(std::min(bytes, std::size_t{1} << 20), '\0');
  Driver &driver = *queue.device->driver;
  for (std::size_t at = first; at < first + bytes; at += part.size()) {
    const std::size_t size = std::min(part.size(), first + bytes - at);
    KeptFailure failure;
    failure.keep(driver.read(queue.handle, copy.memory, copy.lead + at, part.data(), size));
    failure.keep(driver.finish(queue.handle));
    KILN_TRY(failure.report());
    storeChanges(copy.host + at, copy.sent + at, part.data(), size);
  }
  return KILN_OK;
}

Status Staging::copyOut() {
  for (const Copy &copy : copies)
    for (std::size_t i = 0; i < isCopied.size(); ++i)
      if (isCopied[i] != 0 && arguments.mayWrite(i) && arguments.placements[i].memory == copy.memory)
        KILN_TRY(copyOutArray(i, copy));
  for (const Copy &copy : copies) {
    const auto start = reinterpret_cast<std::uintptr_t>(copy.backing != nullptr ? copy.backing : copy.memory);
    if (arguments.holdsAddresses)
      relocateStoredAddresses(arguments,
                              {start + copy.lead, reinterpret_cast<std::uintptr_t>(copy.host), copy.bytes});
  }
  return KILN_OK;
}

} // namespace kiln::stub
