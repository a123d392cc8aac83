// The engines of <random>, and distributions over them.
#include "test/conformance/case.hpp"

#include <random>

template <class Engine>
u64 draw(u32 seed) {
  Engine engine{seed};
  engine.discard(item() % 5);
  const auto first = engine();
  return mix(first, engine());
}

[[kiln::kernel]] void linear_congruential(const u32 *in, u64 *out) {
  using Wide = std::linear_congruential_engine<u64, 6364136223846793005, 1, 0x7FFFFFFFFFFFFFE7>;
  out[item()] = mix(draw<std::minstd_rand>(in[item()]), draw<Wide>(in[item()]));
}
KILN_CASE(linear_congruential);

[[kiln::kernel]] void mersenne_twister(const u32 *in, u64 *out) {
  out[item()] = draw<std::mt19937>(in[item()]);
}
KILN_CASE(mersenne_twister, .range = {32, 1, 1});

[[kiln::kernel]] void mersenne_twister_64(const u32 *in, u64 *out) {
  out[item()] = draw<std::mt19937_64>(in[item()]);
}
KILN_CASE(mersenne_twister_64, .range = {32, 1, 1});

[[kiln::kernel]] void subtract_with_carry(const u32 *in, u64 *out) {
  const u32 seed = in[item()] % 1000000;
  out[item()] = mix(draw<std::ranlux24>(seed), draw<std::ranlux48_base>(seed));
}
KILN_CASE(subtract_with_carry);

[[kiln::kernel]] void distributions(const u32 *in, i32 *whole, float *real) {
  std::minstd_rand engine{in[item()]};
  whole[item()] = std::uniform_int_distribution{-5, 1000}(engine);
  real[item()] = std::uniform_real_distribution{0.0F, 2.0F}(engine);
}
KILN_CASE(distributions, .ulps = {3});

// std::generate_canonical counts an engine's bits in long double, and loops until it has enough of them.
[[kiln::kernel]] void canonical_from_several_draws(const u32 *in, u64 *out) {
  std::minstd_rand small{in[item()]}, other{in[item() + 1]};
  std::independent_bits_engine<std::minstd_rand, 8, u32> bytes{in[item()]};
  std::linear_congruential_engine<u64, 6364136223846793005, 1, 0> wide{in[item()]};
  out[item()] =
      mix(std::bernoulli_distribution{0.3}(small), std::bernoulli_distribution{0.6}(wide),
          std::generate_canonical<double, 32>(bytes) * 0x1p32, std::geometric_distribution{0.2}(other));
}
KILN_CASE(canonical_from_several_draws, .needsDouble = true);

[[kiln::kernel]] void distributions_that_reject(const u32 *in, float *out) {
  std::minstd_rand engine{in[item()]};
  const double normal = std::normal_distribution{10.0, 1.0}(engine);
  out[item()] = static_cast<float>(normal + std::gamma_distribution{2.5, 1.0}(engine));
}
KILN_CASE(distributions_that_reject, .range = {64, 1, 1}, .ulps = {1}, .needsDouble = true);
