// Kernels whose items have large variables, for CPUs.
#include <kiln/kernel.hpp>

/// Leaves each element's index modulo 64 in it. They must start as 0.
template <unsigned Kilobytes, bool Grouped>
[[kiln::kernel]] void spread(unsigned *values) {
  constexpr unsigned step = Kilobytes * 4;
  const auto i = kiln::global_id(0);
  unsigned own[64 * step];
  for (unsigned j = 0; j < 64; ++j)
    own[j * step + values[i]] = j;
  if constexpr (Grouped)
    kiln::barrier();
  values[i] = own[i % 64 * step];
}
template void spread<2, false>(unsigned *);
template void spread<64, true>(unsigned *);
template void spread<4000, false>(unsigned *);
