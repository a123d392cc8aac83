// The layout of IEEE 754 numbers.
#pragma once

namespace kiln::devicelib {

using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long;
using i64 = long;

template <class Word, int FractionBits, int ExponentBits>
struct Format {
  using Bits = Word;
  static constexpr int fractionBits = FractionBits;
  static constexpr int maxField = (1 << ExponentBits) - 1;
  static constexpr int bias = maxField / 2;
  static constexpr Bits hidden = Bits{1} << FractionBits;
  static constexpr Bits sign = hidden << ExponentBits;
  static constexpr Bits infinity = sign - hidden;
  static constexpr Bits quiet = hidden / 2;

  /// The biased exponent.
  static constexpr int field(Bits x) { return static_cast<int>(x >> FractionBits) & maxField; }
  static constexpr bool isZero(Bits x) { return (x & ~sign) == 0; }
  static constexpr bool isFinite(Bits x) { return field(x) != maxField; }
  static constexpr bool isNan(Bits x) { return (x & ~sign) > infinity; }
};

using Binary16 = Format<u32, 10, 5>;
using Binary32 = Format<u32, 23, 8>;
using Binary64 = Format<u64, 52, 11>;

Binary32 formatOf(float);
Binary64 formatOf(double);
template <class T>
using FormatOf = decltype(formatOf(T{}));

template <class T>
constexpr T clamp(T x, T low, T high) {
  return x < low ? low : x > high ? high : x;
}

} // namespace kiln::devicelib
