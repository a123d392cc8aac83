// kiln::atomic_ref. Every result is one that does not depend on the order of the items.
#include "test/conformance/case.hpp"
#include "test/conformance/kernels/parameter_types.hpp"

using kiln::atomic_ref;
using kiln::memory_order;
using kiln::memory_scope;

template <class T>
void combine(T value, T *cells) {
  atomic_ref{cells[0]}.fetch_add(value);
  atomic_ref{cells[1]}.fetch_sub(value);
  atomic_ref{cells[2]}.fetch_min(value);
  atomic_ref{cells[3]}.fetch_max(value);
  if constexpr (requires { value % value; }) {
    atomic_ref{cells[4]}.fetch_and(value | ~T{0xFF0});
    atomic_ref{cells[5]}.fetch_or(value & 0xFF0);
    atomic_ref{cells[6]}.fetch_xor(value);
  }
}

#define ATOMICS(T)                                                                                           \
  [[kiln::kernel]] void atomics_##T(const T *in, T *out) { combine(in[item()], out + item() % 32 * 8); }     \
  KILN_CASE(atomics_##T)
ATOMICS(i32);
ATOMICS(u32);
ATOMICS(i64);
ATOMICS(u64);
ATOMICS(float);

[[kiln::kernel]] void fetched_values_are_distinct(u32 *counter, u32 *seen) {
  const u32 ticket = atomic_ref{*counter}.fetch_add(1);
  seen[ticket % 1024] = ticket;
  ++atomic_ref{counter[1]};
  atomic_ref { counter[2] }
  --;
}
KILN_CASE(fetched_values_are_distinct);

// The values that leave a cell, and the last one, are all those that entered it.
[[kiln::kernel]] void exchanges(const u32 *in, u32 *out) {
  [[kiln::local]] u32 cell;
  if (kiln::local_id(0) == 0)
    cell = 0;
  kiln::barrier();
  atomic_ref{out[kiln::group_id(0)]} += atomic_ref{cell}.exchange(in[item()]);
  kiln::barrier();
  if (kiln::local_id(0) == 0)
    atomic_ref{out[kiln::group_id(0)]} += cell;
}
KILN_CASE(exchanges, .group = {32, 1, 1});

template <class T>
void multiply(T &cell, T factor) {
  const atomic_ref atomic{cell};
  T old = atomic.load();
  while (!atomic.compare_exchange_weak(old, old * factor)) {
  }
}

[[kiln::kernel]] void compare_exchange(const u32 *in, u32 *narrow, u64 *wide, float *real) {
  multiply(narrow[item() % 8], in[item()] | 1);
  multiply(wide[item() % 8], u64{in[item()] | 1});
  multiply(real[item() % 32], -2.0F);
  u32 guess = narrow[8 + item()] + item() % 2;
  const bool stored = atomic_ref{narrow[8 + item()]}.compare_exchange_strong(guess, 5);
  wide[8 + item()] = mix(stored, guess);
}
KILN_CASE(compare_exchange);

[[kiln::kernel]] void local_histogram(const u8 *in, u32 *counts, float *weights) {
  [[kiln::local]] u32 bins[16];
  [[kiln::local]] float sums[16];
  const auto l = kiln::local_id(0);
  if (l < 16)
    bins[l] = 0, sums[l] = 0;
  kiln::barrier();
  atomic_ref<u32, memory_order::relaxed, memory_scope::group>{bins[in[item()] % 16]}.fetch_add(1);
  atomic_ref<float, memory_order::relaxed, memory_scope::group>{sums[in[item()] % 16]}.fetch_add(in[item()]);
  kiln::barrier();
  if (l < 16) {
    atomic_ref{counts[l]}.fetch_add(bins[l]);
    atomic_ref{weights[l]}.fetch_add(sums[l]);
  }
}
KILN_CASE(local_histogram, .group = {64, 1, 1});

[[kiln::kernel]] void atomic_on_local_or_global(const u32 *in, u64 *out) {
  [[kiln::local]] u64 shared;
  if (kiln::local_id(0) == 0)
    shared = 0;
  kiln::barrier();
  atomic_ref{in[item()] % 2 == 0 ? shared : out[0]}.fetch_add(in[item()]);
  kiln::barrier();
  out[1 + item()] = shared;
}
KILN_CASE(atomic_on_local_or_global, .group = {32, 1, 1});

// The group that finishes last sees what the others released.
[[kiln::kernel]] void last_group_sums(const u32 *in, u32 *partial, Zeroed *tickets, u32 *total) {
  const u32 sum = kiln::group_reduce(in[item()]);
  if (kiln::local_id(0) != 0)
    return;
  partial[kiln::group_id(0)] = sum;
  const auto groups = static_cast<u32>(kiln::group_count(0));
  if (atomic_ref{tickets->value}.fetch_add(1, memory_order::acq_rel) == groups - 1)
    for (u32 g = 0; g < groups; ++g)
      *total += partial[g];
}
KILN_CASE(last_group_sums, .group = {16, 1, 1});

[[kiln::kernel]] void orders_and_fences(const u32 *in, u32 *out) {
  const atomic_ref<u32, memory_order::seq_cst> own{out[1 + item()]};
  own.store(in[item()], memory_order::release);
  kiln::atomic_fence(memory_order::seq_cst);
  own.fetch_add(own.load(memory_order::acquire, memory_scope::group) / 2);
  kiln::atomic_fence(memory_order::release, memory_scope::group);
  atomic_ref{out[0]}.fetch_xor(own.load(), item() % 2 == 0 ? memory_order::relaxed : memory_order::seq_cst);
}
KILN_CASE(orders_and_fences);

[[kiln::kernel]] void only_loaded(u32 *cells, const u32 *other, u32 *out) {
  out[item()] = atomic_ref{cells[item() % 8]}.load() + other[item()];
}
KILN_CASE(only_loaded);

// Of two items that each set a flag and then read the other's, at least one sees it set.
[[kiln::kernel]] void store_then_load(u32 *flags, u32 *out) {
  const auto pair = item() % 1024, side = item() / 1024;
  using Flag = kiln::atomic_ref<u32, kiln::memory_order::seq_cst>;
  constexpr u32 set = 0x5E7F1A65;
  Flag{flags[1024 * side + pair]}.store(set);
  if (Flag{flags[1024 * (1 - side) + pair]}.load() == set)
    Flag{out[pair]}.store(1);
}
KILN_CASE(store_then_load, .range = {2048, 1, 1}, .group = {32, 1, 1});
