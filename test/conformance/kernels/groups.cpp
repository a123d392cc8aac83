// Local memory, barriers, and operations of a whole group.
#include "test/conformance/case.hpp"
#include "test/conformance/kernels/parameter_types.hpp"

[[kiln::kernel]] void group_ids(u64 *out) {
  const auto at = kiln::global_id(0) + 16 * (kiln::global_id(1) + 16 * kiln::global_id(2));
  for (unsigned d = 0; d < 4; ++d)
    out[at] = mix(out[at], kiln::local_id(d), kiln::local_size(d), kiln::group_id(d), kiln::group_count(d),
                  kiln::global_size(d));
}
KILN_CASE(group_ids, .range = {12, 6, 4}, .group = {4, 3, 2});

template <class T>
[[kiln::kernel, kiln::work_group_size(64)]] void mirror(const T *in, T *out) {
  [[kiln::local]] T tile[64];
  tile[kiln::local_id(0)] = in[item()];
  kiln::barrier();
  out[item()] = tile[63 - kiln::local_id(0)];
}
template void mirror<float>(const float *, float *);
template void mirror<Rgb>(const Rgb *, Rgb *);
KILN_CASE(mirror<float>, .group = {64, 1, 1});
KILN_CASE(mirror<Rgb>, .group = {64, 1, 1});

[[kiln::kernel, kiln::work_group_size(128)]] void reduction(const float *in, float *sums) {
  [[kiln::local]] float partial[128];
  const auto l = kiln::local_id(0);
  partial[l] = in[item()];
  kiln::barrier();
  for (unsigned half = 64; half > 0; half /= 2) {
    if (l < half)
      partial[l] += partial[l + half];
    kiln::barrier();
  }
  if (l == 0)
    sums[kiln::group_id(0)] = partial[0];
}
KILN_CASE(reduction, .range = {512, 1, 1}, .group = {128, 1, 1});

[[kiln::kernel, kiln::work_group_size(8, 8)]] void tiled_multiply(const float *a, const float *b, float *c) {
  [[kiln::local]] float left[8][8];
  [[kiln::local]] float right[8][8];
  const auto n = kiln::global_size(0), column = kiln::global_id(0), row = kiln::global_id(1);
  const auto x = kiln::local_id(0), y = kiln::local_id(1);
  float sum = 0;
  for (kiln::size_t base = 0; base < n; base += 8) {
    left[y][x] = a[row * n + base + x];
    right[y][x] = b[(base + y) * n + column];
    kiln::barrier();
    for (int k = 0; k < 8; ++k)
      sum += left[y][k] * right[k][x];
    kiln::barrier();
  }
  c[row * n + column] = sum;
}
KILN_CASE(tiled_multiply, .range = {24, 24, 1}, .group = {8, 8, 1});

[[kiln::kernel]] void swapped_buffers(const u32 *in, u32 *out) {
  [[kiln::local]] u32 first[32];
  [[kiln::local]] u32 second[32];
  u32 *from = first, *to = second;
  const auto l = kiln::local_id(0);
  from[l] = in[item()];
  for (kiln::size_t distance = 1; distance < kiln::local_size(0); distance *= 2) {
    kiln::barrier();
    to[l] = from[l] + (l >= distance ? from[l - distance] : 0);
    u32 *const previous = from;
    from = to;
    to = previous;
  }
  out[item()] = from[l];
}
KILN_CASE(swapped_buffers, .group = {32, 1, 1});

inline u32 fromNeighbour(u32 value) {
  [[kiln::local]] u32 slots[32];
  slots[kiln::local_id(0)] = value;
  kiln::barrier();
  value = slots[(kiln::local_id(0) + 1) % 32];
  kiln::barrier();
  return value;
}

[[kiln::kernel]] void barriers_in_helpers_and_branches(const u32 *in, u32 *out) {
  u32 history[4] = {in[item()]};
  const auto group = kiln::group_id(0);
  if (group == 5)
    return;
  for (u32 round = 1; round <= group % 4; ++round)
    history[round] =
        (round + group) % 2 == 0 ? fromNeighbour(history[round - 1]) + 1 : fromNeighbour(round * history[0]);
  out[item()] = history[in[item()] % 4];
}
KILN_CASE(barriers_in_helpers_and_branches, .group = {32, 1, 1});

[[kiln::kernel]] void loop_until_group_agrees(const u8 *in, u32 *out) {
  [[kiln::local]] u32 busy;
  u32 value = in[item()], rounds = 0;
  while (true) {
    if (kiln::local_id(0) == 0)
      busy = 0;
    kiln::barrier();
    if ((value /= 3) != 0)
      kiln::atomic_ref{busy}.store(1);
    kiln::barrier();
    if (busy == 0)
      break;
    ++rounds;
    kiln::barrier();
  }
  out[item()] = rounds;
}
KILN_CASE(loop_until_group_agrees, .range = {64, 1, 1}, .group = {4, 1, 1});

[[kiln::kernel]] void barrier_orders_global_memory(u32 *scratch, u32 *out) {
  scratch[item()] *= 3;
  kiln::barrier();
  out[item()] = scratch[item() ^ 17];
}
KILN_CASE(barrier_orders_global_memory, .group = {32, 1, 1});

[[kiln::kernel]] void narrow_local_stores(const u16 *in, u64 *out) {
  [[kiln::local]] u8 bytes[33];
  [[kiln::local]] u16 shorts[32];
  [[kiln::local]] Packed packed[32];
  const auto l = kiln::local_id(0);
  bytes[l] = static_cast<u8>(in[item()]);
  shorts[l] = in[item()];
  packed[l] = {1, in[item()] * 65537U, 3, mix(l)};
  kiln::barrier();
  out[item()] = mix(bytes[l ^ 1], shorts[l ^ 3], packed[l ^ 5].value, packed[l ^ 7].wide);
}
KILN_CASE(narrow_local_stores, .group = {32, 1, 1});

[[kiln::kernel]] void dynamic_local_memory(const u32 *in, u64 *out) {
  [[kiln::local]] u8 fixed[5];
  u64 *const slots = kiln::dynamic_local<u64>();
  const auto count = kiln::dynamic_local_bytes() / sizeof(u64), l = kiln::local_id(0);
  for (auto j = l; j < count; j += kiln::local_size(0))
    slots[j] = mix(in[j], kiln::group_id(0));
  if (l < 5)
    fixed[l] = static_cast<u8>(l + 1);
  kiln::barrier();
  out[item()] = slots[in[item()] % count] + fixed[l % 5] + count;
}
KILN_CASE(dynamic_local_memory, .group = {16, 1, 1}, .localBytes = 800);

[[kiln::kernel]] void group_reductions(const i32 *in, const float *reals, u64 *out) {
  const i64 sum = kiln::group_reduce(i64{in[item()]});
  const i32 least = kiln::group_reduce(in[item()], kiln::minimum{});
  out[item()] = mix(sum, least, static_cast<i32>(4 * kiln::group_reduce(reals[item()])));
}
KILN_CASE(group_reductions, .range = {200, 1, 1}, .group = {50, 1, 1});

// Composing linear maps is associative but does not commute.
struct Linear {
  u32 factor, offset;
};

[[kiln::kernel]] void group_scans(const u32 *in, u64 *out) {
  const auto at = kiln::global_id(0) + 24 * kiln::global_id(1);
  const auto then = [](Linear f, Linear g) {
    return Linear{f.factor * g.factor, f.offset * g.factor + g.offset};
  };
  const Linear map = kiln::group_inclusive_scan(Linear{in[at] | 1, in[at + 1]}, then);
  out[at] = mix(map.factor, map.offset, kiln::group_exclusive_scan(in[at], 9U));
}
KILN_CASE(group_scans, .range = {24, 10, 1}, .group = {12, 5, 1});

[[kiln::kernel]] void scan_of_large_group(const u32 *in, u32 *out) {
  out[item()] = kiln::group_exclusive_scan(in[item()]);
}
KILN_CASE(scan_of_large_group, .range = {640, 1, 1}, .group = {320, 1, 1});

// It runs long enough that a processor's threads work on several groups at once.
[[kiln::kernel]] void groups_keep_their_own_locals(const u32 *in, u32 *out) {
  [[kiln::local]] u32 tile[2];
  tile[kiln::local_id(0)] = in[item()];
  kiln::barrier();
  u32 hash = tile[1 - kiln::local_id(0)];
  for (int round = 0; round < 60000; ++round)
    hash = (hash ^ hash >> 15) * 2654435761U + 1;
  kiln::barrier();
  out[item()] = hash + tile[kiln::local_id(0)];
}
KILN_CASE(groups_keep_their_own_locals, .group = {2, 1, 1});

// Only the first item reads between the barriers. A load ahead of that test would race with its write.
[[kiln::kernel]] void guarded_read(u32 *out) {
  [[kiln::local]] u32 total;
  if (kiln::local_id(0) == 0)
    total = 1;
  kiln::barrier();
  const u32 old = kiln::local_id(0) == 0 ? total : 0;
  if (item() % 64 == 0)
    total = 5;
  kiln::barrier();
  out[item()] = old * 100 + total;
}
KILN_CASE(guarded_read, .group = {64, 1, 1});

inline u32 readIf(bool wanted, const u32 &shared, const u32 &own) { return *(wanted ? &shared : &own); }

[[kiln::kernel]] void guarded_read_of_reference(u32 *data, u32 *out) {
  u32 &total = data[kiln::group_id(0)];
  const u32 old = readIf(kiln::local_id(0) == 0, total, 7);
  if (item() % 64 == 0)
    total = 5;
  kiln::barrier();
  out[item()] = old * 100 + total;
}
KILN_CASE(guarded_read_of_reference, .group = {64, 1, 1});

[[kiln::kernel]] void barrier_in_different_turns(const u32 *in, u32 *out) {
  [[kiln::local]] u32 slots[2][64];
  const auto l = kiln::local_id(0);
  u32 value = in[item()];
  for (u32 turn = 0, met = 0; met < 4; ++turn) {
    value += turn;
    if ((turn + l) % 3 != 0)
      continue;
    slots[met % 2][l] = value;
    kiln::barrier();
    value ^= slots[met++ % 2][63 - l];
  }
  out[item()] = value;
}
KILN_CASE(barrier_in_different_turns, .group = {64, 1, 1});
