// The integer functions of <cstdlib>, integer powers, and conversions between floats and 128-bit integers.
// As in the host's calling convention, such an integer is passed and returned as its low and high halves.
#include "codegen/devicelib/bits.hpp"

namespace kiln::devicelib {

struct Halves {
  u64 low, high;
};

struct IntDivision {
  int quotient, remainder;
};
struct LongDivision {
  long quotient, remainder;
};

namespace {

Halves negated(Halves x) { return {-x.low, -x.high - static_cast<u64>(x.low != 0)}; }

template <class T>
T fromUnsigned(Halves x) {
  using F = FormatOf<T>;
  if (x.high == 0)
    return static_cast<T>(x.low);
  // The top 64 bits, with the lowest set if any below is, round as the whole does.
  const int shift = __builtin_clzl(x.high);
  const u64 top = (x.high << shift) | (x.low >> 1 >> (63 - shift)) | static_cast<u64>(x.low << shift != 0);
  const auto factor = static_cast<typename F::Bits>(F::bias + 64 - shift) << F::fractionBits;
  return static_cast<T>(top) * __builtin_bit_cast(T, factor);
}

template <class T>
T fromSigned(Halves x) {
  const bool negative = static_cast<i64>(x.high) < 0;
  const T magnitude = fromUnsigned<T>(negative ? negated(x) : x);
  return negative ? -magnitude : magnitude;
}

template <class T>
Halves toHalves(T x) {
  constexpr T word = 0x1p64F;
  const T magnitude = __builtin_elementwise_abs(x),
          high = __builtin_elementwise_trunc(magnitude * (1 / word));
  const Halves result{static_cast<u64>(magnitude - high * word), static_cast<u64>(high)};
  return x < 0 ? negated(result) : result;
}

template <class T>
T integerPower(T base, int exponent) {
  T result = 1;
  for (u32 rest = exponent < 0 ? -static_cast<u32>(exponent) : exponent; rest != 0; rest >>= 1, base *= base)
    if ((rest & 1) != 0)
      result *= base;
  return exponent < 0 ? 1 / result : result;
}

} // namespace

extern "C" {

int abs(int x) { return x < 0 ? -x : x; }
long labs(long x) { return x < 0 ? -x : x; }
long long llabs(long long x) { return labs(x); }
long imaxabs(long x) { return labs(x); }
IntDivision div(int a, int b) { return {a / b, a % b}; }
LongDivision ldiv(long a, long b) { return {a / b, a % b}; }
LongDivision lldiv(long long a, long long b) { return ldiv(a, b); }
LongDivision imaxdiv(long a, long b) { return ldiv(a, b); }

float __powisf2(float base, int exponent) { return integerPower(base, exponent); }
double __powidf2(double base, int exponent) { return integerPower(base, exponent); }

float __floattisf(Halves x) { return fromSigned<float>(x); }
double __floattidf(Halves x) { return fromSigned<double>(x); }
float __floatuntisf(Halves x) { return fromUnsigned<float>(x); }
double __floatuntidf(Halves x) { return fromUnsigned<double>(x); }
Halves __fixsfti(float x) { return toHalves(x); }
Halves __fixdfti(double x) { return toHalves(x); }
Halves __fixunssfti(float x) { return toHalves(x); }
Halves __fixunsdfti(double x) { return toHalves(x); }

} // extern "C"
} // namespace kiln::devicelib
