#include "runtime-stub/core/private_memory.hpp"

#include <cinttypes>
#include <cstring>

namespace kiln::stub {
namespace {

// From the SPIR-V specification.
enum Opcode : std::uint8_t {
  OpTypeBool = 20,
  OpTypeInt = 21,
  OpTypeFloat = 22,
  OpTypeVector = 23,
  OpTypeArray = 28,
  OpTypeStruct = 30,
  OpTypePointer = 32,
  OpConstant = 43,
  OpFunction = 54,
  OpVariable = 59
};
constexpr std::uint32_t privateClass = 6, functionClass = 7;

class VariableCounter {
public:
  explicit VariableCounter(std::string_view spirv) : spirv(spirv), numbers(spirv.size() / 2 + 2) {}

  std::uint64_t count() {
    constexpr std::size_t headerWords = 5;
    for (at = headerWords; word(0) >> 16 != 0; at += word(0) >> 16)
      visit();
    return ofModule + largest;
  }

private:
  std::uint32_t word(std::size_t index) const {
    std::uint32_t value = 0;
    if (4 * (at + index + 1) <= spirv.size())
      std::memcpy(&value, spirv.data() + 4 * (at + index), 4);
    return value;
  }

  /// Of the id in that word: a type's size, or a constant's value.
  std::uint64_t &number(std::size_t index) {
    return numbers[2 * std::min<std::size_t>(word(index), spirv.size() / 4)];
  }
  std::uint64_t &pointeeBytes(std::size_t index) { return (&number(index))[1]; }

  void visit() {
    switch (word(0) & 0xffff) {
    case OpTypeBool:
      number(1) = 1;
      break;
    case OpTypeInt:
    case OpTypeFloat:
      number(1) = word(2) / 8;
      break;
    case OpTypeVector:
      number(1) = number(2) * (word(3) + word(3) % 2);
      break;
    case OpTypeArray:
      number(1) = number(2) * number(3);
      break;
    case OpTypeStruct:
      // A type's alignment divides its size, which bounds the padding.
      for (std::size_t member = 2; member < word(0) >> 16; ++member) {
        const std::uint64_t bytes = number(member);
        const std::uint64_t alignment = (bytes | 8) & -(bytes | 8);
        number(1) = ((number(1) + alignment - 1) & -alignment) + bytes;
      }
      break;
    case OpTypePointer:
      number(1) = 8;
      pointeeBytes(1) = number(3);
      break;
    case OpConstant:
      number(2) = word(3);
      break;
    case OpFunction:
      ofFunction = 0;
      break;
    case OpVariable:
      // One with an initializer holds a shader's tables, which are read from a buffer.
      ofModule += word(3) == privateClass && word(0) >> 16 == 4 ? pointeeBytes(1) : 0;
      ofFunction += word(3) == functionClass ? pointeeBytes(1) : 0;
      largest = std::max(largest, ofFunction);
      break;
    default:
      break;
    }
  }

  std::string_view spirv;
  std::vector<std::uint64_t> numbers; ///< Two for each id.
  std::size_t at = 0;
  std::uint64_t ofModule = 0, ofFunction = 0, largest = 0;
};

} // namespace

std::uint64_t privateBytesOf(std::string_view spirv) { return VariableCounter(spirv).count(); }

Status fitGroupsToStack(const kiln_device &device, std::uint64_t privateBytes, Function &function) {
  // The rest is for the driver's own frames, and the values that it keeps across barriers.
  const std::uint64_t room =
      device.threadStackBytes - std::min<std::size_t>(device.threadStackBytes / 2, 1 << 20);
  const std::uint64_t items = room / std::max<std::uint64_t>(privateBytes, 1);
  const std::uint32_t atOnce = device.driver->facts.itemsOnStack;
  if (items < (atOnce == wholeGroup ? 1 : atOnce))
    return fail(KILN_ERROR_NO_VARIANT,
                "an item's variables take %" PRIu64 " bytes, too many for the stacks of the driver's threads",
                privateBytes);
  if (atOnce == wholeGroup && items < function.maxGroupSize) {
    function.maxGroupSize = static_cast<std::uint32_t>(items);
    function.isLimitedByStack = true;
  }
  return KILN_OK;
}

} // namespace kiln::stub
