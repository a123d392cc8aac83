// Conversions to and from binary64, and rounding to whole numbers, on bit patterns.
#include "codegen/devicelib/softfloat/rounding.hpp"

namespace kiln::devicelib {
namespace {

constexpr u64 one = u64{Binary64::bias} << Binary64::fractionBits;
constexpr u64 oneHalf = one - Binary64::hidden;

template <class To>
typename To::Bits narrow(u64 a) {
  using Bits = typename To::Bits;
  using From = Binary64;
  const Bits sign = (a & From::sign) != 0 ? To::sign : 0;
  // A subnormal binary64 is far below half of the least narrower number.
  if (From::field(a) == 0)
    return sign;
  if (From::isNan(a)) [[unlikely]]
    return sign | To::infinity | To::quiet |
           static_cast<Bits>((a & (From::hidden - 1)) >> (From::fractionBits - To::fractionBits));
  return sign | pack<To>({(a << 11) | From::sign, From::field(a) - From::bias});
}

enum class Direction { Down, Up, Zero, Nearest };

template <Direction direction>
u64 roundToWhole(u64 a) {
  using F = Binary64;
  const int exponent = F::field(a) - F::bias;
  if (exponent >= F::fractionBits)
    return F::isNan(a) ? a | F::quiet : a;
  const u64 sign = a & F::sign;
  const bool away = direction == (sign != 0 ? Direction::Down : Direction::Up);
  if (exponent < 0) {
    const bool reachesOne = direction == Direction::Nearest ? (a ^ sign) > oneHalf : away && !F::isZero(a);
    return sign | (reachesOne ? one : 0);
  }
  // In [1, 2) the units bit is the exponent's lowest, which is odd like the hidden bit.
  const u64 unit = F::hidden >> exponent, fraction = unit - 1;
  if (direction == Direction::Nearest)
    return (a + (fraction >> 1) + static_cast<u64>((a & unit) != 0)) & ~fraction;
  return (a + (away ? fraction : 0)) & ~fraction;
}

} // namespace

extern "C" {

u64 __kiln_f64_floor(u64 a) { return roundToWhole<Direction::Down>(a); }
u64 __kiln_f64_ceil(u64 a) { return roundToWhole<Direction::Up>(a); }
u64 __kiln_f64_trunc(u64 a) { return roundToWhole<Direction::Zero>(a); }
u64 __kiln_f64_rint(u64 a) { return roundToWhole<Direction::Nearest>(a); }

/// As in C++, a value out of range has no defined result.
u64 __kiln_f64_to_u64(u64 a) {
  const int exponent = Binary64::field(a) - Binary64::bias;
  return exponent < 0 ? 0 : ((a << 11) | Binary64::sign) >> ((63 - exponent) & 63);
}

i64 __kiln_f64_to_i64(u64 a) {
  const u64 magnitude = __kiln_f64_to_u64(a);
  return static_cast<i64>((a & Binary64::sign) != 0 ? -magnitude : magnitude);
}

u64 __kiln_f64_from_u64(u64 a) { return a == 0 ? 0 : pack<Binary64>({a, 63}); }

u64 __kiln_f64_from_i64(i64 a) {
  const auto bits = static_cast<u64>(a);
  return (bits & Binary64::sign) | __kiln_f64_from_u64(a < 0 ? -bits : bits);
}

u32 __kiln_f64_to_f32(u64 a) { return narrow<Binary32>(a); }
u16 __kiln_f64_to_f16(u64 a) { return static_cast<u16>(narrow<Binary16>(a)); }

u64 __kiln_f64_from_f32(u32 a) {
  using From = Binary32;
  using To = Binary64;
  constexpr int widening = To::fractionBits - From::fractionBits;
  const u64 sign = u64{a & From::sign} << 32;
  const u32 magnitude = a & ~From::sign;
  if (magnitude == 0)
    return sign;
  if (!From::isFinite(a)) [[unlikely]]
    return sign | To::infinity | (u64{magnitude} << widening) | (From::isNan(a) ? To::quiet : 0);
  // Shifting a subnormal's first bit into the exponent field makes it a normal number.
  const int shift = From::field(a) == 0 ? __builtin_clz(magnitude) - 8 : 0;
  const auto rebias = static_cast<u64>(To::bias - From::bias - shift);
  return sign | ((u64{magnitude << shift} << widening) + (rebias << To::fractionBits));
}

} // extern "C"
} // namespace kiln::devicelib
