#include <kiln/kernel.hpp>

[[kiln::kernel]] void fade(float gain, float *samples) {
  const auto i = kiln::global_id(0);
  samples[i] = gain * static_cast<float>(i) + samples[i];
}
