// The standard library's value types and strings.
#include "test/conformance/case.hpp"

#include <array>
#include <bitset>
#include <cstring>
#include <limits>
#include <optional>
#include <string_view>
#include <tuple>
#include <variant>

[[kiln::kernel]] void arrays(const u16 *in, u64 *out) {
  std::array<u16, 5> a{}, b{};
  a.fill(in[item()] % 4);
  b = std::to_array<u16>({1, 1, static_cast<u16>(in[item() + 1] % 4), 2, 3});
  a.at(item() % 5) = 1;
  if (a < b)
    a.swap(b);
  out[item()] = mix(a.front(), a.back(), std::get<2>(b), b[item() % 5], a == b);
}
KILN_CASE(arrays);

[[kiln::kernel]] void tuples(const u32 *in, u64 *out) {
  const auto split = [](u32 x) {
    return std::tuple{static_cast<u8>(x % 3), x >> 8, static_cast<float>(x & 255)};
  };
  auto [low, high, real] = split(in[item()]);
  const bool less = split(in[item()]) < split(in[item() + 1]);
  std::tie(high, low) = std::pair{high + low, u8{9}};
  out[item()] = std::apply([](auto... parts) { return mix(parts...); },
                           std::tuple_cat(std::tie(low, high), std::tuple{real, less}));
}
KILN_CASE(tuples);

[[kiln::kernel]] void optionals(const u32 *in, u64 *out) {
  const auto half = [](u32 x) { return x % 2 == 0 ? std::optional{x / 2} : std::nullopt; };
  std::optional<u32> first = half(in[item()]), second = half(in[item() + 1]);
  if (!second)
    first.swap(second);
  out[item()] = mix(first.value_or(7), second ? second.value() : 0, first < second, first == 0U);
}
KILN_CASE(optionals);

using Value = std::variant<u8, float, u64, std::array<u16, 3>>;

inline Value valueFrom(u32 x) {
  switch (x % 4) {
  case 0:
    return static_cast<u8>(x >> 2);
  case 1:
    return static_cast<float>(x >> 12);
  case 2:
    return u64{x} << 20;
  default:
    return std::array<u16, 3>{1, static_cast<u16>(x), 3};
  }
}

struct Weigh {
  u64 operator()(auto number) const { return static_cast<u64>(number) + sizeof number; }
  u64 operator()(const std::array<u16, 3> &parts) const { return parts[1] + parts[2]; }
};

[[kiln::kernel]] void variants(const u32 *in, u64 *out) {
  Value value = valueFrom(in[item()]);
  if (const u8 *small = std::get_if<u8>(&value))
    value = u64{*small} * 3;
  out[item()] = mix(value.index(), std::visit(Weigh{}, value), value == valueFrom(in[item() + 1]),
                    std::holds_alternative<float>(value) ? std::get<float>(value) : 0);
}
KILN_CASE(variants);

// With two variants, the library calls through a table of functions.
[[kiln::kernel]] void visit_two_variants(const u32 *in, u64 *out) {
  out[item()] = std::visit([](const auto &a, const auto &b) { return mix(Weigh{}(a), Weigh{}(b), sizeof a); },
                           valueFrom(in[item()]), valueFrom(in[item() + 1]));
}
KILN_CASE(visit_two_variants);

[[kiln::kernel]] void bitsets(const u64 *in, u64 *out) {
  std::bitset<150> bits{in[item()]};
  bits <<= item() % 100;
  bits.flip(item() % 150).set(3).reset(70);
  bits ^= bits >> 67;
  out[item()] = mix(bits.count(), bits.test(in[item() + 1] % 150), bits.all(),
                    (bits & std::bitset<150>{~0UL}).to_ullong());
}
KILN_CASE(bitsets);

[[kiln::kernel]] void limits(const float *in, float *out) {
  using Limits = std::numeric_limits<float>;
  const float special[] = {Limits::max(),     Limits::lowest(),   Limits::min(),
                           Limits::epsilon(), Limits::infinity(), Limits::quiet_NaN()};
  out[item()] = in[item()] < 0 ? special[item() % 6] : Limits::digits;
}
KILN_CASE(limits);

/// Fills `text` with a terminated word of the letters a to d.
template <kiln::size_t Size>
void spell(char (&text)[Size], const u8 *letters) {
  const kiln::size_t length = letters[0] % Size;
  for (kiln::size_t j = 0; j < Size; ++j)
    text[j] = j < length ? static_cast<char>('a' + letters[j + 1] % 4) : '\0';
}

[[kiln::kernel]] void string_views(const u8 *in, u64 *out) {
  using namespace std::string_view_literals;
  char letters[12];
  spell(letters, in + item());
  const std::string_view text{letters}, other = item() % 2 == 0 ? "abacus"sv : text.substr(text.size() / 2);
  out[item()] = mix(text.size(), text.find("ab"), text.rfind('c'), text.find_first_not_of("ad"), text < other,
                    text == other, text.starts_with("a"), text.ends_with(other), other.find('c'));
}
KILN_CASE(string_views);

[[kiln::kernel]] void searching_c_strings(const u8 *in, u64 *out) {
  char a[12], b[4];
  spell(a, in + item());
  spell(b, in + item() + 12);
  const auto place = [&](const void *found) {
    return found != nullptr ? static_cast<const char *>(found) - a : -1;
  };
  out[item()] =
      mix(std::strlen(a), std::strcmp(a, b) < 0, std::strncmp(a, b, 2) > 0, place(std::strchr(a, 'c')),
          place(std::strrchr(a, 'a')), place(std::strstr(a, b)), place(std::strpbrk(a, "cd")),
          std::strspn(a, b), std::strcspn(a, "b"), place(std::memchr(a, 'd', item() % 12)),
          std::memcmp(in + item(), in + 2 * item(), item() % 5) < 0, std::memcmp(a, "ab", 2) == 0);
}
KILN_CASE(searching_c_strings);

[[kiln::kernel]] void copying_c_strings(const u8 *in, char *out) {
  char word[4];
  spell(word, in + item());
  char *const text = out + 16 * item();
  std::strcpy(text, word);
  std::strcat(text, "-");
  std::strncat(text, word, 2);
  std::strncpy(text + 9, word, 6);
}
KILN_CASE(copying_c_strings);

[[kiln::kernel]] void large_table(const u32 *in, u32 *out) {
  static constexpr auto table = [] {
    std::array<u32, 40000> values{};
    for (u32 i = 0; i < values.size(); ++i)
      values[i] = i * 2654435761U;
    return values;
  }();
  out[item()] = table[in[item()] % table.size()] + table.back();
}
KILN_CASE(large_table);

// Shaders keep the two larger arrays in a buffer, and the smallest in the thread.
[[kiln::kernel]] void large_variables(const u32 *in, u64 *out) {
  u32 words[6000];
  u8 bytes[9001];
  u64 few[512];
  const u32 seed = in[item()];
  for (u32 i = 0; i < 9001; ++i) {
    words[(i + seed % 7) % 6000] = i * seed;
    bytes[i] = static_cast<u8>(i ^ seed);
    few[i % 512] = u64{i} + seed;
  }
  const u32 *either = seed % 2 == 0 ? words : in;
  out[item()] = words[seed % 6000] + bytes[seed % 9001] * few[seed % 512] + either[seed % 64];
}
KILN_CASE(large_variables);

[[kiln::kernel]] void largest_variables_in_a_thread(const u32 *in, u32 *out) {
  u32 words[2048];
  for (u32 i = 0; i < 2048; ++i)
    words[(i + in[item()]) % 2048] = i;
  out[item()] = words[in[item() + 1] % 2048];
}
KILN_CASE(largest_variables_in_a_thread);

// On Vulkan this takes several dispatches.
[[kiln::kernel]] void large_variables_in_three_dimensions(u32 *out) {
  const auto x = kiln::global_id(0), y = kiln::global_id(1), z = kiln::global_id(2);
  const auto rank = static_cast<u32>((z * 16 + y) * 32 + x);
  u32 words[64 * 384];
  for (u32 i = 0; i < 64; ++i)
    words[(i + rank) % 64 * 384] = i + rank;
  kiln::barrier();
  out[rank] = words[out[rank] % 64 * 384];
}
KILN_CASE(large_variables_in_three_dimensions, .range = {32, 16, 8}, .group = {4, 2, 2});
