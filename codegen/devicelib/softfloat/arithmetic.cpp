// IEEE 754 arithmetic on bit patterns, with integers of at most 64 bits.
#include "codegen/devicelib/softfloat/rounding.hpp"

namespace kiln::devicelib {
namespace {

using F = Binary64;

struct Wide {
  u64 high, low;
};

Wide multiplyWide(u64 a, u64 b) {
  constexpr u64 mask = 0xFFFFFFFF;
  const u64 low = (a & mask) * (b & mask);
  const u64 first = (a >> 32) * (b & mask) + (low >> 32);
  const u64 second = (a & mask) * (b >> 32) + (first & mask);
  return {(a >> 32) * (b >> 32) + (first >> 32) + (second >> 32), (second << 32) | (low & mask)};
}

Wide shiftWideRightSticky(Wide x, int count) {
  if (count >= 64)
    return {0, shiftRightSticky(x.high, count - 64) | static_cast<u64>(x.low != 0)};
  return {x.high >> count, (x.high << 1 << (63 - count)) | shiftRightSticky(x.low, count)};
}

Wide addWide(Wide a, Wide b) {
  const u64 low = a.low + b.low;
  return {a.high + b.high + static_cast<u64>(low < a.low), low};
}

Wide negateIf(bool condition, Wide x) { return condition ? addWide({~x.high, ~x.low}, {0, 1}) : x; }

/// Finite and not zero.
template <class G>
bool isOrdinary(typename G::Bits x) {
  return (x & ~G::sign) - 1 < G::infinity - 1;
}

/// The product where a factor is zero, infinite or NaN.
template <class G>
typename G::Bits specialProduct(typename G::Bits a, typename G::Bits b) {
  const bool zero = G::isZero(a) || G::isZero(b), finite = G::isFinite(a) && G::isFinite(b);
  if (G::isNan(a) || G::isNan(b) || (zero && !finite))
    return nanFrom<G>(a, b);
  return ((a ^ b) & G::sign) | (zero ? 0 : G::infinity);
}

/// a * b + c where a factor is zero or any operand is infinite or NaN.
template <class G>
typename G::Bits specialFma(typename G::Bits a, typename G::Bits b, typename G::Bits c) {
  const typename G::Bits product = isOrdinary<G>(a) && isOrdinary<G>(b) ? 0 : specialProduct<G>(a, b);
  if (G::isZero(product))
    return G::isZero(c) ? product & c : G::isNan(c) ? c | G::quiet : c;
  return G::isNan(product) || G::isNan(c) || (product ^ c) == G::sign ? nanFrom<G>(product, c) : product;
}

/// Maps numbers to integers in the same order, with both zeros at 0.
i64 rank(u64 x) {
  const auto magnitude = static_cast<i64>(x & ~F::sign);
  return (x & F::sign) != 0 ? -magnitude : magnitude;
}

} // namespace

extern "C" {

u64 __kiln_f64_add(u64 a, u64 b) {
  const bool swap = (a & ~F::sign) < (b & ~F::sign);
  const u64 large = swap ? b : a, small = swap ? a : b;
  if (!F::isFinite(large)) [[unlikely]]
    return F::isNan(large) || (a ^ b) == F::sign ? nanFrom<F>(a, b) : large;
  const Magnitude x = unpack<F>(large), y = unpack<F>(small);
  const u64 aligned = shiftRightSticky(y.significand >> 1, x.exponent - y.exponent);
  const u64 sum = (x.significand >> 1) + (((a ^ b) & F::sign) != 0 ? -aligned : aligned);
  if (sum == 0)
    return a & b & F::sign;
  return (large & F::sign) | pack<F>({sum, x.exponent + 1});
}

u64 __kiln_f64_sub(u64 a, u64 b) { return __kiln_f64_add(a, b ^ F::sign); }

u64 __kiln_f64_mul(u64 a, u64 b) {
  if (!isOrdinary<F>(a) || !isOrdinary<F>(b)) [[unlikely]]
    return specialProduct<F>(a, b);
  const Magnitude x = normalize(unpack<F>(a)), y = normalize(unpack<F>(b));
  const Wide product = multiplyWide(x.significand, y.significand);
  return ((a ^ b) & F::sign) |
         pack<F>({product.high | static_cast<u64>(product.low != 0), x.exponent + y.exponent + 1});
}

u64 __kiln_f64_div(u64 a, u64 b) {
  if (!isOrdinary<F>(a) || !isOrdinary<F>(b)) [[unlikely]]
    return specialProduct<F>(a, isOrdinary<F>(b) || F::isNan(b) ? b : b ^ F::infinity);
  const Magnitude x = normalize(unpack<F>(a)), y = normalize(unpack<F>(b));
  const u64 divisor = y.significand >> 11;
  // Long division in two digits of 27 bits. The reciprocal errs low, by under 2^-30, so a digit is at most
  // one short. The remainder is then below 2^54, and wrapping arithmetic gives it exactly.
  const u64 reciprocal = F::sign / ((divisor >> 21) + 1);
  u64 remainder = x.significand >> 11, quotient = 0;
  for (int step = 0; step < 2; ++step) {
    const u64 digit = ((remainder >> 22) * reciprocal) >> 35;
    remainder = (remainder << 27) - digit * divisor;
    quotient = (quotient << 27) + digit;
  }
  if (remainder >= divisor) {
    remainder -= divisor;
    ++quotient;
  }
  return ((a ^ b) & F::sign) |
         pack<F>({(quotient << 9) | static_cast<u64>(remainder != 0), x.exponent - y.exponent});
}

u64 __kiln_f64_sqrt(u64 a) {
  if (a - 1 >= F::infinity - 1) [[unlikely]]
    return F::isZero(a) || a == F::infinity ? a : nanFrom<F>(a, a);
  const Magnitude x = normalize(unpack<F>(a));
  // With an even exponent the radicand is in [1, 4). The comments give each value's fraction bits.
  const u64 radicand = (x.significand >> 11) << (x.exponent & 1); // 52
  const auto top = static_cast<u32>(radicand >> 22);              // 30
  u32 inverse = 0x8D38EF34 - top / 3;                             // 31: a line within 13% of 1 / sqrt
  for (int step = 0; step < 4; ++step) {
    const auto square = static_cast<u32>((u64{inverse} * inverse) >> 32);
    const u32 correction = (3U << 30) - static_cast<u32>((u64{square} * top) >> 30);
    inverse = static_cast<u32>((u64{inverse} * correction) >> 31);
  }
  const u64 estimate = (u64{top} * inverse) >> 31; // 30
  const auto excess = static_cast<i64>((radicand << 8) - estimate * estimate);
  u64 root = (estimate << 23) + static_cast<u64>(((excess >> 4) * inverse) >> 35); // 53: off by at most 1
  const auto remainder = [&] { return static_cast<i64>((radicand << 54) - root * root); };
  const i64 rest = remainder();
  root += static_cast<u64>(rest > static_cast<i64>(2 * root)) - static_cast<u64>(rest < 0);
  return pack<F>({(root << 10) | static_cast<u64>(remainder() != 0), x.exponent >> 1});
}

u64 __kiln_f64_fma(u64 a, u64 b, u64 c) {
  if (!isOrdinary<F>(a) || !isOrdinary<F>(b) || !F::isFinite(c)) [[unlikely]]
    return specialFma<F>(a, b, c);
  const Magnitude x = normalize(unpack<F>(a)), y = normalize(unpack<F>(b)), z = unpack<F>(c);
  // Both terms leave two bits free at the top, for the carry and the sign.
  const Wide product = multiplyWide(x.significand >> 1, y.significand >> 1), addend{z.significand >> 2, 0};
  const int distance = x.exponent + y.exponent + 1 - z.exponent;
  const bool productLeads = distance >= 0;
  const Wide trailing = shiftWideRightSticky(productLeads ? addend : product, __builtin_abs(distance));
  Wide sum = addWide(productLeads ? product : addend, negateIf(((a ^ b ^ c) & F::sign) != 0, trailing));
  const u64 sign = ((productLeads ? a ^ b : c) ^ sum.high) & F::sign;
  sum = negateIf((sum.high & F::sign) != 0, sum);
  if ((sum.high | sum.low) == 0)
    return 0;
  const int shift = __builtin_clzl(sum.high | 1);
  const u64 significand = (sum.high << shift) | shiftRightSticky(sum.low, 64 - shift);
  const int exponent = z.exponent + (productLeads ? distance : 0) + 2;
  return sign | pack<F>(sum.high != 0 ? Magnitude{significand, exponent - shift}
                                      : Magnitude{sum.low, exponent - 64});
}

u32 __kiln_f32_fma(u32 a, u32 b, u32 c) {
  using G = Binary32;
  if (!isOrdinary<G>(a) || !isOrdinary<G>(b) || !G::isFinite(c)) [[unlikely]]
    return specialFma<G>(a, b, c);
  const Magnitude x = normalize(unpack<G>(a)), y = normalize(unpack<G>(b)), z = unpack<G>(c);
  const u64 product = (x.significand >> 33) * (y.significand >> 33), addend = z.significand >> 2;
  const int distance = x.exponent + y.exponent + 1 - z.exponent;
  const bool productLeads = distance >= 0;
  const u64 trailing = shiftRightSticky(productLeads ? addend : product, __builtin_abs(distance));
  const auto sum = static_cast<i64>((productLeads ? product : addend) +
                                    (((a ^ b ^ c) & G::sign) != 0 ? -trailing : trailing));
  if (sum == 0)
    return 0;
  const u32 sign = ((productLeads ? a ^ b : c) & G::sign) ^ (sum < 0 ? G::sign : 0);
  return sign |
         pack<G>({static_cast<u64>(__builtin_labs(sum)), z.exponent + (productLeads ? distance : 0) + 2});
}

/// One of 1 (equal), 2 (greater), 4 (less) and 8 (unordered), the bits of LLVM's predicates.
unsigned __kiln_f64_compare(u64 a, u64 b) {
  const i64 x = rank(a), y = rank(b);
  return F::isNan(a) || F::isNan(b) ? 8 : x == y ? 1 : x > y ? 2 : 4;
}

u64 __kiln_f64_min(u64 a, u64 b) { return F::isNan(a) || __kiln_f64_compare(a, b) == 2 ? b : a; }
u64 __kiln_f64_max(u64 a, u64 b) { return F::isNan(a) || __kiln_f64_compare(a, b) == 4 ? b : a; }

} // extern "C"
} // namespace kiln::devicelib
