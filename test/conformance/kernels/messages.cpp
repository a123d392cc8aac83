// kiln::print, assert, and the standard library's failure paths, with its assertions on.
#define _GLIBCXX_ASSERTIONS 1
#undef NDEBUG

#include "test/conformance/case.hpp"

#include <array>
#include <cassert>
#include <optional>
#include <span>
#include <string_view>
#include <variant>

[[kiln::kernel]] void print_values(const i64 *in, const float *reals) {
  const i64 x = in[item()];
  kiln::print("item {}: {} {} {:x} {} {:.3f} {} {}\n", item(), x, static_cast<i16>(x), static_cast<u32>(x),
              x < 0, reals[item()], static_cast<char>('a' + item()), "text");
}
KILN_CASE(print_values, .range = {20, 1, 1});

[[kiln::kernel]] void print_in_branches(const u8 *in) {
  for (u32 j = 0; j < in[item()] % 3U; ++j)
    kiln::print("{:4} round {}\n", item(), j);
  if (item() == 7)
    kiln::print("no fields\n");
}
KILN_CASE(print_in_branches, .range = {32, 1, 1});

[[kiln::kernel]] void assert_fails(const u32 *in, u32 *out) {
  assert(item() != 17);
  out[item()] = in[item()];
}
KILN_CASE(assert_fails, .failure = "messages.cpp:30");

[[kiln::kernel]] void assert_fails_before_barriers(const u32 *in, u32 *out) {
  [[kiln::local]] u32 tile[32];
  u32 value = in[item()];
  for (u32 round = 0; round < 3; ++round) {
    assert(round == 0 || item() % 50 != 3);
    tile[kiln::local_id(0)] = value;
    kiln::barrier();
    value += tile[31 - kiln::local_id(0)];
    kiln::barrier();
  }
  out[item()] = value;
}
KILN_CASE(assert_fails_before_barriers, .group = {32, 1, 1}, .failure = "item() % 50 != 3");

[[kiln::kernel]] void at_out_of_range(u32 *out) { out[item()] = std::array<u32, 3>{4, 5, 6}.at(item() % 4); }
KILN_CASE(at_out_of_range, .failure = "messages.cpp");

[[kiln::kernel]] void span_index_out_of_range(std::span<u32> out) { out.first(200)[item()] = 1; }
KILN_CASE(span_index_out_of_range, .failure = "messages.cpp");

[[kiln::kernel]] void empty_optional(u32 *out) {
  out[item()] = (item() == 9 ? std::nullopt : std::optional{1U}).value();
}
KILN_CASE(empty_optional, .failure = "messages.cpp");

[[kiln::kernel]] void wrong_alternative(u32 *out) {
  using Either = std::variant<u32, float>;
  out[item()] = std::get<u32>(item() == 9 ? Either{1.0F} : Either{2U});
}
KILN_CASE(wrong_alternative, .failure = "messages.cpp");

[[kiln::kernel]] void substring_out_of_range(u64 *out) {
  out[item()] = std::string_view{"kiln"}.substr(item()).size();
}
KILN_CASE(substring_out_of_range, .failure = "messages.cpp");

// Runs after the failures, so it also shows that they left the device usable.
[[kiln::kernel]] void assertions_that_hold(std::span<const u32> in, std::span<u32> out) {
  std::array<u32, 4> values{1, 2, 3, 4};
  values[in[item()] % 4] = in[item() + 1];
  assert(item() < out.size());
  out[item()] = values[item() % 4] + *std::optional{values.front()};
}
KILN_CASE(assertions_that_hold);

[[kiln::kernel]] void assertion_among_collectives(const u32 *in, u32 *out) {
  [[kiln::local]] u32 total;
  if (kiln::local_id(0) == 0)
    total = 0;
  kiln::barrier();
  const u32 lanes = kiln::subgroup_reduce(1U);
  kiln::atomic_ref{total}.fetch_add(in[item()]);
  assert(lanes == kiln::subgroup_size());
  kiln::barrier();
  out[item()] = total;
}
KILN_CASE(assertion_among_collectives, .group = {64, 1, 1});
