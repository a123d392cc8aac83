// double in arguments, memory and arithmetic, which the fp64 policies must all get right.
#include "test/conformance/case.hpp"
#include "test/conformance/kernels/parameter_types.hpp"

#include <bit>
#include <cstring>
#include <span>

[[kiln::kernel]] void triad(double a, std::span<const double> x, std::span<const double> y,
                            std::span<double> out) {
  out[item()] = x[item()] + a * y[item()];
}
KILN_CASE(triad, .inPlace = true);

[[kiln::kernel]] void rounded_operations(const double *in, double *out) {
  const double a = in[item()], b = in[item() + 1];
  out[4 * item()] = a + b;
  out[4 * item() + 1] = a - b;
  out[4 * item() + 2] = a * b;
  out[4 * item() + 3] = -a / b;
}
KILN_CASE(rounded_operations, .inputs = Inputs::Any, .needsDouble = true);

[[kiln::kernel]] void stray_literal(const float *in, float *out) {
  out[item()] = static_cast<float>(in[item()] * 0.375);
}
KILN_CASE(stray_literal);

[[kiln::kernel]] void double_in_structs(Weighted one, const Weighted *many, Weighted *out) {
  Weighted sum = item() % 2 == 0 ? one : many[item()];
  sum.weight += many[item() + 1].weight * sizeof(Weighted);
  out[item()].tag = sum.tag;
  out[item()].weight = sum.weight;
}
KILN_CASE(double_in_structs);

[[kiln::kernel]] void double_tables(const double *in, double *out) {
  static constexpr double weights[] = {0.5, -1.25, 3, 1e3};
  double own[6] = {1.5};
  std::memcpy(own + 1, in + item(), item() % 6 * sizeof(double));
  double sum = 0;
  for (u32 j = 0; j <= item() % 6; ++j)
    sum += own[j] * weights[(item() + j) % 4];
  out[item()] = sum;
}
KILN_CASE(double_tables);

[[kiln::kernel]] void double_bits(const double *in, u64 *bits, double *out) {
  bits[item()] = std::bit_cast<u64>(in[item()] * 2);
  out[item()] = std::bit_cast<double>((item() + 1000) << 52);
}
KILN_CASE(double_bits, .range = {100, 1, 1});

[[kiln::kernel]] void double_conversions(const double *in, const i128 *wide, double *results, u64 *whole,
                                         float *narrow) {
  const double x = in[item()], size = x < 0 ? -x : x;
  const i128 n = wide[item()];
  double *out = results + 7 * item();
  *out++ = static_cast<i32>(n);
  *out++ = static_cast<u32>(n);
  *out++ = static_cast<double>(static_cast<i64>(n));
  *out++ = static_cast<double>(static_cast<u64>(n));
  *out++ = static_cast<double>(n);
  *out++ = static_cast<double>(static_cast<u128>(n));
  *out++ = narrow[item()];
  narrow[item()] = static_cast<float>(x / 3);
  whole[item()] =
      mix(static_cast<i8>(x * 30), static_cast<i32>(x * 0x1p28), static_cast<u32>(size * 0x1p30),
          static_cast<i64>(x * 0x1p60), static_cast<u64>(size * 0x1p62), static_cast<i128>(x * 0x1p90) >> 40);
}
KILN_CASE(double_conversions, .inputs = Inputs::Moderate, .needsDouble = true);

[[kiln::kernel]] void double_in_groups(const double *in, double *out, double *totals) {
  [[kiln::local]] double tile[32];
  tile[kiln::local_id(0)] = in[item()];
  kiln::barrier();
  out[item()] = kiln::group_inclusive_scan(tile[31 - kiln::local_id(0)]);
  kiln::atomic_ref{totals[item() % 3]}.fetch_add(in[item()]);
  kiln::atomic_ref{totals[3]}.fetch_max(in[item()] + 100);
}
KILN_CASE(double_in_groups, .group = {32, 1, 1});

[[kiln::kernel]] void print_double(const double *in) { kiln::print("{} {:.4f}\n", item(), in[item()]); }
KILN_CASE(print_double, .range = {8, 1, 1});
