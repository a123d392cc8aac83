// Kernels that show what the fp64 policies cost, from bound by memory to bound by arithmetic.
#include <cmath>
#include <kiln/kernel.hpp>

[[kiln::kernel]] void triad(double a, const double *x, const double *y, double *out) {
  const auto i = kiln::global_id(0);
  out[i] = x[i] + a * y[i];
}

[[kiln::kernel]] void polynomial(const double *in, double *out) {
  const double x = in[kiln::global_id(0)];
  double sum = 1;
  for (int k = 0; k < 32; ++k)
    sum = sum * x + 0.5;
  out[kiln::global_id(0)] = sum;
}

[[kiln::kernel]] void divide_and_root(const double *in, double *out) {
  const double x = in[kiln::global_id(0)];
  out[kiln::global_id(0)] = std::sqrt(x) / (x + 1);
}

[[kiln::kernel]] void exp_and_sin(const double *in, double *out) {
  const double x = in[kiln::global_id(0)];
  out[kiln::global_id(0)] = std::exp(x) * std::sin(x);
}
