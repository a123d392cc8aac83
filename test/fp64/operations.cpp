// The operations that fp64 emulation promises bit for bit.
#include "test/fp64/operations.hpp"

#include <kiln/kernel.hpp>

template <int operation>
[[kiln::kernel]] void apply(const double *a, const double *b, const double *c, Word *out) {
  const auto i = kiln::global_id(0);
  out[i] = evaluate<static_cast<Operation>(operation)>(a[i], b[i], c[i]);
}

#define INSTANTIATE(name)                                                                                    \
  template void apply<static_cast<int>(Operation::name)>(const double *, const double *, const double *,     \
                                                         Word *);
FOR_EACH_OPERATION(INSTANTIATE)
