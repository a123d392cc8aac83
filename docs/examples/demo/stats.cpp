#include <kiln/kernel.hpp>
#include <span>

// A flat kernel: exactly the items of its range run, so it needs no bounds check.
[[kiln::kernel]] void saxpy(float a, std::span<const float> x, std::span<float> y) {
  const auto i = kiln::global_id(0);
  y[i] += a * x[i];
}

// A grouped kernel. kiln::real is double on the targets that have fp64, and float on the others.
[[kiln::kernel, kiln::work_group_size(256)]] void group_sums(std::span<const float> values,
                                                             std::span<float> sums) {
  [[kiln::local]] kiln::real partial[256];
  const auto i = kiln::global_id(0);
  const auto lane = kiln::local_id(0);
  partial[lane] = i < values.size() ? values[i] : 0.0f;
  for (kiln::size_t half = 128; half > 0; half /= 2) {
    kiln::barrier();
    if (lane < half)
      partial[lane] += partial[lane + half];
  }
  if (lane == 0)
    sums[kiln::group_id(0)] = static_cast<float>(partial[0]);
}
