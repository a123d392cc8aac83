// Flat kernels whose items touch neighbouring bytes, which is what coarsening merges. The ranges are odd, so
// that aligned arrays also have a tail.
#include "test/conformance/case.hpp"

#include <algorithm>
#include <cassert>

namespace {
constexpr int pitch = 64;
int column() { return static_cast<int>(kiln::global_id(0)); }
int row() { return static_cast<int>(kiln::global_id(1)); }
} // namespace

[[kiln::kernel]] void clamped_blur(const u8 *in, u8 *out) {
  int sum = 0;
  for (int dy = -1; dy <= 1; ++dy)
    for (int dx = -1; dx <= 1; ++dx)
      sum += in[std::clamp(row() + dy, 0, 8) * pitch + std::clamp(column() + dx, 0, 60)];
  out[row() * pitch + column()] = sum / 9;
}
KILN_CASE(clamped_blur, .range = {61, 9, 1});

[[kiln::kernel]] void copied_border(const float *in, float *out) {
  const auto x = kiln::global_id(0), y = kiln::global_id(1);
  const auto width = kiln::global_size(0), at = y * width + x;
  if (x == 0 || y == 0 || x >= width - 1 || y == kiln::global_size(1) - 1) {
    out[at] = in[at];
    return;
  }
  out[at] = in[at - 1] + in[at + 1] + in[at - width] + in[at + width] - 4 * in[at];
}
KILN_CASE(copied_border, .range = {44, 7, 1});

[[kiln::kernel]] void wrapped_and_mirrored(const u16 *in, u16 *out) {
  const int x = column(), last = 202;
  out[x] = in[x == 0 ? last : x - 1] ^ in[x == last ? 0 : x + 1] ^ in[x < 2 ? 2 - x : x - 2];
}
KILN_CASE(wrapped_and_mirrored, .range = {203, 1, 1});

[[kiln::kernel]] void triangle(const i32 *in, i32 *out) {
  if (column() > row() + 5)
    return;
  out[row() * pitch + column()] = in[row() * pitch + column()] / 2;
}
KILN_CASE(triangle, .range = {37, 29, 1});

[[kiln::kernel]] void early_exit(const i16 *in, float *out) {
  const auto i = static_cast<unsigned>(item());
  if (i < 197)
    out[i] = static_cast<float>(in[i] + in[i + 1]);
}
KILN_CASE(early_exit, .range = {251, 1, 1});

[[kiln::kernel]] void reversed(const u32 *in, u32 *out) {
  out[item()] = in[1023 - item()] + (in + 512)[-column()];
}
KILN_CASE(reversed, .range = {255, 1, 1});

/// Every combination of element size, stride and offset cuts the bytes differently.
template <class T, int Stride, int Offset>
[[kiln::kernel]] void strided(const T *in, T *out) {
  const auto at = item() * Stride + Offset;
  out[at] = static_cast<T>(in[at] ^ in[at + Stride / 2 + 1]);
  if constexpr (Stride > 1)
    out[at + 1] = in[at + 2];
}
#define STRIDED(T, stride, offset)                                                                           \
  template void strided<T, stride, offset>(const T *, T *);                                                  \
  KILN_NAMED_CASE("strided<" #T ", " #stride ", " #offset ">", (strided<T, stride, offset>),                 \
                  .range = {211, 1, 1})
STRIDED(unsigned char, 1, 3);
STRIDED(unsigned char, 2, 0);
STRIDED(unsigned char, 3, 5);
STRIDED(short, 1, 1);
STRIDED(short, 3, 0);
STRIDED(int, 2, 1);
STRIDED(long, 1, 1);

[[kiln::kernel]] void rewrites_its_own_bytes(const u8 *in, u32 *out) {
  u8 *const bytes = reinterpret_cast<u8 *>(out + item());
  out[item()] = in[item()] * 0x01010101U;
  bytes[1] = 7;
  bytes[2] = static_cast<u8>(out[item()] >> 4);
  out[item()] += bytes[3];
}
KILN_CASE(rewrites_its_own_bytes, .range = {253, 1, 1});

[[kiln::kernel]] void diverges_in_the_middle(const u8 *in, const u8 *table, u8 *out, u8 *marks) {
  u8 value = in[item()];
  if (value % 3 == 0) {
    marks[item()] = value;
    value = table[value];
  }
  out[item()] = value + in[item() + 1];
}
KILN_CASE(diverges_in_the_middle, .range = {1001, 1, 1});

[[kiln::kernel]] void sums_columns(const i32 *in, u32 *out, u8 rows) {
  u32 sum = 0;
  for (int y = 0; y < rows % 32; ++y)
    sum += static_cast<u32>(in[y * pitch + column()]) + static_cast<u32>(in[y]);
  out[item()] = sum;
}
KILN_CASE(sums_columns, .range = {59, 1, 1});

[[kiln::kernel]] void transposes(const float *in, float *out) {
  out[row() * pitch + column()] = in[column() * pitch + row()];
}
KILN_CASE(transposes, .range = {43, 21, 1});

[[kiln::kernel]] void counts_as_it_copies(const u8 *in, u8 *out, u32 *counts) {
  kiln::atomic_ref{counts[in[item()] % 4]}.fetch_add(1);
  out[item()] = in[item()];
  kiln::atomic_ref{counts[4]}.fetch_add(1);
}
KILN_CASE(counts_as_it_copies, .range = {999, 1, 1});

[[kiln::kernel]] void fails_in_one_lane(const u8 *in, u8 *out) {
  assert(item() != 37);
  out[item()] = in[item()];
}
KILN_CASE(fails_in_one_lane, .failure = "item() != 37");
