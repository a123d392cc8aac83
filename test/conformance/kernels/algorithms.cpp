// <algorithm>, <numeric> and <ranges>.
#include "test/conformance/case.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>
#include <ranges>
#include <span>

template <kiln::size_t Size>
std::array<u16, Size> window(const u16 *in) {
  std::array<u16, Size> values;
  std::copy_n(in + item(), Size, values.begin());
  return values;
}

u64 digest(auto &&range) {
  u64 hash = 0;
  for (const auto value : range)
    hash = mix(hash, value);
  return hash;
}

// Over 16 elements, std::sort recurses.
[[kiln::kernel]] void sort_private(const u16 *in, u64 *out) {
  auto values = window<70>(in);
  std::sort(values.begin(), values.begin() + item() % 71);
  out[item()] = digest(values);
}
KILN_CASE(sort_private);

[[kiln::kernel]] void sort_global(std::span<i32> values) {
  std::ranges::sort(values.subspan(100 * item(), 100), std::greater{});
}
KILN_CASE(sort_global, .range = {40, 1, 1});

[[kiln::kernel]] void selection(const u16 *in, u64 *out) {
  auto values = window<21>(in), top = values;
  std::nth_element(values.begin(), values.begin() + 10, values.end());
  std::partial_sort(top.begin(), top.begin() + 3, top.end());
  out[item()] = mix(values[10], top[0], top[1], top[2]);
}
KILN_CASE(selection);

[[kiln::kernel]] void heaps(const u16 *in, u64 *out) {
  auto values = window<12>(in);
  std::make_heap(values.begin(), values.end() - 1);
  std::push_heap(values.begin(), values.end());
  std::pop_heap(values.begin(), values.end());
  std::sort_heap(values.begin(), values.end() - 1);
  out[item()] = mix(digest(values), std::is_sorted(values.begin(), values.end()));
}
KILN_CASE(heaps);

[[kiln::kernel]] void searches(const u16 *in, u64 *out) {
  static constexpr u16 steps[] = {3, 50, 700, 700, 9000, 40000};
  const u16 *const first = in + item(), *const last = first + item() % 14 + 1;
  const auto odd = [](u16 x) { return x % 2 == 1; };
  const auto [least, most] = std::minmax_element(first, last);
  out[item()] = mix(least - first, most - first, std::find_if(first, last, odd) - first,
                    std::count_if(first, last, odd), std::all_of(first, last, odd),
                    std::lower_bound(steps, steps + 6, *first) - steps, std::equal(first, last, in),
                    std::adjacent_find(first, last, std::greater{}) - first,
                    std::lexicographical_compare(first, last, steps, steps + 6),
                    std::clamp(*first, steps[1], steps[4]), std::max({first[0], first[1], steps[2]}));
}
KILN_CASE(searches);

[[kiln::kernel]] void rearrangements(const u16 *in, u64 *out) {
  auto values = window<11>(in);
  std::ranges::transform(values, values.begin(), [](u16 x) { return x % 5; });
  std::rotate(values.begin(), values.begin() + item() % 11, values.end());
  std::reverse(values.begin() + 2, values.end());
  std::next_permutation(values.begin(), values.end());
  auto *const end = std::remove(values.begin(), std::unique(values.begin(), values.end()), 3);
  std::fill(end, values.end(), 9);
  std::copy_backward(values.begin(), values.begin() + item() % 8, values.end() - 1);
  out[item()] = digest(values);
}
KILN_CASE(rearrangements);

[[kiln::kernel]] void merges(const u16 *in, u16 *out) {
  static constexpr u16 fixed[] = {0, 1, 255, 30000, 65535};
  auto values = window<5>(in);
  std::ranges::sort(values);
  u16 *const rest = std::merge(values.begin(), values.end(), fixed, fixed + 5, out + 16 * item());
  std::set_intersection(values.begin(), values.end(), fixed, fixed + 5, rest);
}
KILN_CASE(merges);

[[kiln::kernel]] void numeric(const u32 *in, u64 *out) {
  std::array<u32, 9> ramp, sums, steps;
  const u32 *const first = in + item();
  std::iota(ramp.begin(), ramp.end(), *first);
  std::partial_sum(first, first + 9, sums.begin());
  std::adjacent_difference(first, first + 9, steps.begin());
  std::exclusive_scan(steps.begin(), steps.end(), steps.begin(), 5U, std::bit_xor{});
  out[item()] =
      mix(std::accumulate(first, first + item() % 10, u64{0}), std::reduce(sums.begin(), sums.end()),
          std::inner_product(ramp.begin(), ramp.end(), first, 0U), digest(steps));
}
KILN_CASE(numeric);

[[kiln::kernel]] void range_pipeline(std::span<const u16> in, u64 *out) {
  namespace views = std::views;
  out[item()] =
      digest(in.subspan(item(), 20) | views::reverse | views::filter([](u16 x) { return x % 3 != 0; }) |
             views::transform([](u16 x) { return x * 7U; }) | views::drop(1) | views::take(6));
}
KILN_CASE(range_pipeline);

[[kiln::kernel]] void nested_ranges(const u8 *in, u64 *out) {
  namespace views = std::views;
  auto triangle = views::iota(0, in[item()] % 6) | views::transform([](int n) { return views::iota(0, n); }) |
                  views::join;
  auto squares = views::iota(0UL) | views::take_while([](u64 n) { return n * n < item(); });
  out[item()] =
      mix(digest(triangle), digest(squares), std::ranges::max(std::span{in + item(), 5}, {}, std::negate{}));
}
KILN_CASE(nested_ranges);
