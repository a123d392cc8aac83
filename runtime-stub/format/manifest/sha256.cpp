// FIPS 180-4.
#include "runtime-stub/format/manifest/sha256.hpp"

#include "runtime-stub/format/text.hpp"

#include <array>
#include <bit>

namespace kiln::detail {
namespace {

using HashState = std::array<std::uint32_t, 8>;

/// The first 32 bits after the point in the square or cube roots of the first primes.
template <std::size_t Count>
consteval std::array<std::uint32_t, Count> rootsOfPrimes(unsigned degree) {
  std::array<std::uint32_t, Count> words{};
  for (unsigned found = 0, number = 2; found < Count; ++number) {
    unsigned divisor = 2;
    while (number % divisor != 0)
      ++divisor;
    if (divisor != number)
      continue;
    __uint128_t root = 0;
    for (int bit = 35; bit >= 0; --bit) {
      const __uint128_t trial = root | __uint128_t{1} << bit;
      if (trial * trial * (degree == 3 ? trial : 1) <= __uint128_t{number} << (32 * degree))
        root = trial;
    }
    words[found++] = static_cast<std::uint32_t>(root);
  }
  return words;
}

void compressBlock(HashState &state, std::string_view block) {
  using std::rotr;
  static constexpr auto constants = rootsOfPrimes<64>(3);
  std::array<std::uint32_t, 64> w{};
  for (std::size_t i = 0; i < 64; ++i)
    w[i / 4] = w[i / 4] << 8 | static_cast<unsigned char>(block[i]);
  for (std::size_t i = 16; i < 64; ++i)
    w[i] = w[i - 16] + (rotr(w[i - 15], 7) ^ rotr(w[i - 15], 18) ^ w[i - 15] >> 3) + w[i - 7] +
           (rotr(w[i - 2], 17) ^ rotr(w[i - 2], 19) ^ w[i - 2] >> 10);
  HashState v = state;
  for (std::size_t i = 0; i < 64; ++i) {
    const auto [a, b, c, d, e, f, g, h] = v;
    const std::uint32_t t1 =
        h + (rotr(e, 6) ^ rotr(e, 11) ^ rotr(e, 25)) + ((e & f) ^ (~e & g)) + constants[i] + w[i];
    const std::uint32_t t2 = (rotr(a, 2) ^ rotr(a, 13) ^ rotr(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
    v = {t1 + t2, a, b, c, d + t1, e, f, g};
  }
  for (std::size_t i = 0; i < state.size(); ++i)
    state[i] += v[i];
}

} // namespace

std::string sha256(std::string_view bytes) {
  HashState state = rootsOfPrimes<8>(2);
  const std::uint64_t bits = bytes.size() * 8;
  for (; bytes.size() >= 64; bytes.remove_prefix(64))
    compressBlock(state, bytes);
  std::string tail = std::string(bytes) + '\x80';
  tail.resize(tail.size() <= 56 ? 56 : 120);
  for (int shift = 56; shift >= 0; shift -= 8)
    tail += static_cast<char>(bits >> shift);
  for (std::size_t start = 0; start < tail.size(); start += 64)
    compressBlock(state, std::string_view(tail).substr(start));
  std::string digits;
  for (const std::uint32_t word : state)
    detail::appendFormatted(digits, "%08x", word);
  return digits;
}

} // namespace kiln::detail
