// Kernels that need what only some Vulkan devices have.
#include <cstdint>
#include <kiln/kernel.hpp>

[[kiln::kernel, kiln::fp64("emulate")]] void halve_anywhere(double *value) { *value *= 0.5; }
[[kiln::kernel, kiln::fp64("skip")]] void halve_natively(double *value) { *value *= 0.5; }

[[kiln::kernel, kiln::subgroup_size(8)]] void count_eight(int *lanes) {
  lanes[kiln::global_id(0)] = kiln::subgroup_reduce(1);
}

[[kiln::kernel]] void count_globally(std::uint64_t *count) { kiln::atomic_ref{*count}.fetch_add(1); }

[[kiln::kernel]] void count_locally(std::uint64_t *count) {
  [[kiln::local]] std::uint64_t own;
  if (kiln::local_id(0) == 0)
    own = 0;
  kiln::barrier();
  kiln::atomic_ref{own}.fetch_add(1);
  kiln::barrier();
  if (kiln::local_id(0) == 0)
    *count = own;
}
