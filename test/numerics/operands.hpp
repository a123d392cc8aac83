// Seeded floating-point operands that favour the cases in which arithmetic goes wrong.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <random>
#include <type_traits>

namespace kiln::test {

template <class T>
using BitsOf = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

template <class T>
class Operands {
  using Limits = std::numeric_limits<T>;
  using Bits = BitsOf<T>;
  static constexpr int fractionBits = Limits::digits - 1, bias = Limits::max_exponent - 1;

public:
  static constexpr T edges[] = {0,
                                1,
                                2,
                                3,
                                T(0.5),
                                T(1.5),
                                T(2.5),
                                1 + Limits::epsilon(),
                                1 - Limits::epsilon() / 2,
                                T(0.5) - Limits::epsilon() / 4,
                                1 / Limits::epsilon(),
                                Limits::denorm_min(),
                                Limits::min() - Limits::denorm_min(),
                                Limits::min(),
                                Limits::max(),
                                Limits::infinity(),
                                Limits::quiet_NaN()};

  explicit Operands(std::uint64_t seed) : random_(seed) {}

  /// An integer of any length, often with long runs of ones or zeros, which make ties and carries.
  std::uint64_t integer() {
    const std::uint64_t bits = pattern();
    return bits >> below(64);
  }

  T next() {
    const T sign = below(2) == 0 ? 1 : -1;
    switch (below(8)) {
    case 0:
      return sign * edges[below(std::size(edges))];
    case 1:
      return sign * withField(below(3));
    case 2:
    case 3:
      return sign * withField(below(2 * bias + 1));
    case 4:
      return sign * withField(bias - 160 * (sizeof(T) == 8) + below(sizeof(T) == 8 ? 320 : 64));
    case 5:
      return sign * withField(bias - 30 + below(96));
    default:
      return sign * withField(bias - 4 + below(12));
    }
  }

  /// Often a number that nearly cancels `other`.
  T against(T other) {
    return below(4) == 0 ? std::bit_cast<T>(static_cast<Bits>(std::bit_cast<Bits>(-other) + below(5) - 2))
                         : next();
  }

private:
  unsigned below(unsigned limit) { return static_cast<unsigned>(random_() % limit); }

  std::uint64_t pattern() {
    if (below(2) == 0)
      return random_();
    std::uint64_t bits = 0;
    for (unsigned runs = below(5); runs > 0; --runs)
      bits ^= ~std::uint64_t{0} >> below(64);
    return bits;
  }

  T withField(unsigned field) {
    return std::bit_cast<T>((Bits{field} << fractionBits) |
                            static_cast<Bits>(pattern() >> (64 - fractionBits)));
  }

  std::mt19937_64 random_;
};

/// Equal bit for bit. IEEE 754 leaves the sign and payload of a NaN open, so all NaNs count as one.
template <class T>
bool identical(T a, T b) {
  if constexpr (std::is_floating_point_v<T>)
    return std::bit_cast<BitsOf<T>>(a) == std::bit_cast<BitsOf<T>>(b) || (std::isnan(a) && std::isnan(b));
  else
    return a == b;
}

} // namespace kiln::test
