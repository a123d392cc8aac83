#include "test/conformance/runner/launch.hpp"
#include "test/numerics/operands.hpp"
#include "test/numerics/ulp.hpp"

#include <cstring>
#include <iomanip>
#include <set>
#include <sstream>

namespace conformance {
namespace {

template <class T>
T scalarAt(const Memory &memory, std::size_t at) {
  T value;
  std::memcpy(&value, &memory.bytes[at], sizeof value);
  return value;
}

/// Both parts of a complex number are measured against the larger.
template <class T>
bool realsAgree(const Memory &got, const Memory &expected, std::size_t at, double bound, double floor,
                bool demoted) {
  const std::size_t end = at + got.type->size;
  long double scale = floor;
  for (std::size_t part = at; part < end; part += sizeof(T))
    scale =
        std::fmax(scale, std::fmin(std::fabs(scalarAt<T>(expected, part)), std::numeric_limits<T>::max()));
  for (std::size_t part = at; part < end; part += sizeof(T)) {
    const T a = scalarAt<T>(got, part), b = scalarAt<T>(expected, part);
    if (kiln::test::identical(a, b))
      continue;
    // Demoted division and square roots have float's bound of 3.
    if (demoted && sizeof(T) == 8
            ? kiln::test::ulpError(static_cast<float>(a), b, scale) > std::max(bound, 3.0)
            : bound == 0 || kiln::test::ulpError(a, b, scale) > bound)
      return false;
  }
  return true;
}

std::string showElement(const Memory &memory, std::size_t at) {
  std::ostringstream text;
  const std::size_t end = at + memory.type->size;
  if (memory.type->element == Element::Float)
    for (; at < end; at += sizeof(float))
      text << ' ' << std::setprecision(9) << scalarAt<float>(memory, at);
  else if (memory.type->element == Element::Double)
    for (; at < end; at += sizeof(double))
      text << ' ' << std::setprecision(17) << scalarAt<double>(memory, at);
  else
    for (std::size_t i = end; i > at; --i)
      text << (i == end ? " 0x" : "") << std::hex << std::setw(2) << std::setfill('0')
           << static_cast<int>(memory.bytes[i - 1]);
  return text.str();
}

std::optional<std::string> memoryDifference(const Memory &got, const Memory &expected, const Options &options,
                                            bool demoted) {
  const std::size_t size = got.type->size;
  std::size_t wrong = 0;
  std::string examples;
  for (std::size_t at = 0; at < got.bytes.size(); at += size) {
    if (std::memcmp(&got.bytes[at], &expected.bytes[at], size) == 0)
      continue;
    const auto index = static_cast<std::ptrdiff_t>(at - got.start) / static_cast<std::ptrdiff_t>(size);
    const double bound = options.ulps.ulps[static_cast<std::size_t>(index) % options.ulps.count];
    const Element element = got.type->element;
    if ((element == Element::Float && realsAgree<float>(got, expected, at, bound, options.floor, demoted)) ||
        (element == Element::Double && realsAgree<double>(got, expected, at, bound, options.floor, demoted)))
      continue;
    if (++wrong <= 3)
      examples += "\n    [" + std::to_string(index) + "] is" + showElement(got, at) + ", expected" +
                  showElement(expected, at);
  }
  return wrong == 0 ? std::nullopt : std::optional{std::to_string(wrong) + " wrong elements" + examples};
}

/// Items print in any order.
std::multiset<std::string> linesOf(const std::string &text) {
  std::multiset<std::string> lines;
  std::istringstream stream{text};
  for (std::string line; std::getline(stream, line);)
    lines.insert(line);
  return lines;
}

template <class T>
void excuseZeros(const Launch &got, Launch &expected, Element element, T limit) {
  for (std::size_t i = 0; i < got.memories.size(); ++i) {
    const Memory &memory = got.memories[i];
    for (std::size_t at = 0; memory.type->element == element && at < memory.bytes.size(); at += sizeof limit)
      if (scalarAt<T>(memory, at) == 0 && scalarAt<T>(expected.memories[i], at) != 0 &&
          std::fabs(scalarAt<T>(expected.memories[i], at)) < limit)
        std::memcpy(&expected.memories[i].bytes[at], &memory.bytes[at], sizeof limit);
  }
}

} // namespace

void excuseFlushedFloats(const Launch &got, Launch &expected) {
  excuseZeros(got, expected, Element::Float, std::numeric_limits<float>::min());
}

void excuseFlushedDoubles(const Launch &got, Launch &expected) {
  // A function may halve its argument on the way, so the smallest normal results go too.
  excuseZeros(got, expected, Element::Double, 2 * std::numeric_limits<double>::min());
}

std::optional<std::string> difference(const Launch &got, const Launch &expected, bool demoted) {
  for (std::size_t i = 0; i < got.memories.size(); ++i)
    if (const auto found =
            memoryDifference(got.memories[i], expected.memories[i], got.entry->options, demoted))
      return "argument " + std::to_string(i) + " has " + *found;
  if (linesOf(got.printed) != linesOf(expected.printed))
    return "it printed\n" + got.printed.substr(0, 300) + "\n  expected\n" + expected.printed.substr(0, 300);
  return std::nullopt;
}

} // namespace conformance
