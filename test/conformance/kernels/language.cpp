// Classes, templates, lambdas, constants, unions and bit-fields.
#include "test/conformance/case.hpp"
#include "test/conformance/kernels/parameter_types.hpp"

#include <compare>
#include <concepts>
#include <initializer_list>
#include <new>

class Vector3 {
public:
  Vector3(float x, float y, float z) : x_(x), y_(y), z_(z) {}
  explicit Vector3(const float *parts) : Vector3(parts[0], parts[1], parts[2]) {}
  Vector3 operator+(Vector3 o) const { return {x_ + o.x_, y_ + o.y_, z_ + o.z_}; }
  Vector3 cross(Vector3 o) const {
    return {y_ * o.z_ - z_ * o.y_, z_ * o.x_ - x_ * o.z_, x_ * o.y_ - y_ * o.x_};
  }
  friend float dot(const Vector3 &a, const Vector3 &b) { return a.x_ * b.x_ + a.y_ * b.y_ + a.z_ * b.z_; }

private:
  float x_, y_, z_;
};

[[kiln::kernel]] void classes(const float *in, float *out) {
  const Vector3 a{in + 3 * item()}, b{in + 3 * item() + 3};
  out[item()] = dot(a.cross(b) + a, b + Vector3{1, 2, 3}) + 1;
}
KILN_CASE(classes);

struct Tracer {
  u64 &log;
  u32 id;
  Tracer(u64 &log, u32 id) : log(log), id(id) { log = mix(log, 1, id); }
  Tracer(const Tracer &other) : log(other.log), id(other.id + 1) { log = mix(log, 2, id); }
  ~Tracer() { log = mix(log, 3, id); }
};

[[kiln::kernel]] void destructors(const u32 *in, u64 *out) {
  const Tracer outer{out[item()], in[item()]};
  for (u32 j = 0; j < 4; ++j) {
    const Tracer copies[2] = {outer, {out[item()], j}};
    if ((in[item()] + copies[1].id) % 5 == 0)
      return;
  }
}
KILN_CASE(destructors);

struct Left {
  u16 left;
};
struct Right {
  u64 right;
};
struct Empty {};
struct Both : Left, Empty, Right {
  [[no_unique_address]] Empty nothing;
  u8 own;
};

[[kiln::kernel]] void inheritance(const u64 *in, u64 *out) {
  Both both{{static_cast<u16>(in[item()])}, {}, {in[item() + 1]}, {}, 7};
  Right &base = both;
  base.right += sizeof both;
  out[item()] = mix(static_cast<Both &>(base).left, both.right, both.own);
}
KILN_CASE(inheritance);

struct Shape {
  virtual u32 area() const = 0;
};
struct Square : Shape {
  u32 side;
  explicit Square(u32 side) : side(side) {}
  u32 area() const override { return side * side; }
};
inline u32 areaOf(const Shape &shape) { return shape.area(); }
inline u32 triple(u32 x) { return 3 * x; }
inline u32 twice(u32 (*function)(u32), u32 x) { return function(function(x)); }

[[kiln::kernel]] void calls_that_resolve(const u32 *in, u32 *out) {
  out[item()] = areaOf(Square{in[item()]}) + twice(triple, in[item()]);
}
KILN_CASE(calls_that_resolve);

[[kiln::kernel]] void member_pointers(const Rgb *in, u8 *out) {
  constexpr u8 Rgb::*channels[] = {&Rgb::b, &Rgb::r, &Rgb::g};
  out[item()] = in[item()].*channels[item() % 3];
}
KILN_CASE(member_pointers);

struct Counted {
  u32 count;
  u32 doubled(u32 x) const { return count * 2 + x; }
  u32 masked(u32 x) const { return count & x; }
};
struct Padding {
  u8 byte;
};
struct Derived : Padding, Counted {
  u32 shifted(u32 x) const { return (count >> 3) + x + byte; }
};

[[kiln::kernel]] void chosen_member_functions(const u32 *in, u64 *out) {
  using Method = u32 (Derived::*)(u32) const;
  static constexpr Method table[] = {&Derived::doubled, &Derived::shifted, &Derived::masked};
  const u32 x = in[item()];
  const Derived object{{3}, {in[item() + 1]}};
  const Method either = x % 2 != 0 ? Method{&Derived::masked} : &Derived::shifted;
  Method own[] = {&Derived::masked, &Derived::doubled, &Derived::shifted};
  own[x % 3] = either;
  const auto *inMemory = reinterpret_cast<const Counted *>(in) + item();
  out[item()] = mix((object.*either)(x), (object.*table[x % 3])(x), (object.*own[x / 3 % 3])(x),
                    (inMemory->*(x % 5 != 0 ? &Counted::doubled : &Counted::masked))(7));
}
KILN_CASE(chosen_member_functions);

struct Machine {
  void (Machine::*state)(u32) = &Machine::idle;
  u64 total = 0;

  void idle(u32 x) { state = x % 2 != 0 ? &Machine::adding : &Machine::idle; }
  void adding(u32 x) { total += x, state = &Machine::scaling; }
  void scaling(u32 x) { total *= x % 7 + 1, state = &Machine::idle; }
};

[[kiln::kernel]] void state_machine(const u32 *in, u64 *out) {
  Machine machine;
  for (u32 i = 0; i < 12; ++i)
    (machine.*machine.state)(in[item() + i]);
  out[item()] = machine.total;
}
KILN_CASE(state_machine);

struct Filter {
  u32 strength = 5;
  virtual u64 apply(u16 x) const { return x + strength; }
  u64 bypass(u16 x) const { return x ^ strength; }
};
struct Amplifier final : Filter {
  u64 apply(u16 x) const override { return u64{x} * strength; }
};

[[kiln::kernel]] void chosen_virtual_members(const u16 *in, u64 *out) {
  const u16 x = in[item()];
  const Filter plain;
  const Amplifier amplifier;
  const Filter &filter = x % 2 != 0 ? amplifier : plain;
  out[item()] = mix(filter.apply(x), (filter.*(x % 3 != 0 ? &Filter::apply : &Filter::bypass))(x));
}
KILN_CASE(chosen_virtual_members);

template <int N, class T>
T horner(T x) {
  if constexpr (N == 0)
    return 1;
  else
    return horner<N - 1>(x) * x + N;
}
u64 widen(std::signed_integral auto x) { return static_cast<u64>(x) * 3; }
u64 widen(std::unsigned_integral auto x) { return x + u64{1}; }

[[kiln::kernel]] void templates_and_concepts(const u32 *in, u64 *out) {
  const auto sum = [](auto... values) { return (widen(values) + ...); };
  out[item()] = sum(horner<6>(in[item()]), static_cast<i8>(in[item()]), static_cast<u16>(in[item()]), -5L);
}
KILN_CASE(templates_and_concepts);

[[kiln::kernel]] void lambdas(const u32 *in, u32 *out) {
  u32 total = 0;
  auto counter = [state = in[item()], &total]() mutable { return total += state = state * 5 + 1; };
  const auto compose = [](auto f, auto g) { return [=](u32 x) { return f(g(x)); }; };
  const auto both = compose([&](u32 x) { return x ^ counter(); }, [=](u32 x) { return x + in[item() + 1]; });
  const u32 value = both(both(1));
  out[item()] = value + total;
}
KILN_CASE(lambdas);

struct CrcTable {
  u32 entries[256]{};
  constexpr CrcTable() {
    for (u32 i = 0; i < 256; ++i) {
      entries[i] = i;
      for (int bit = 0; bit < 8; ++bit)
        entries[i] = (entries[i] >> 1) ^ ((entries[i] & 1) != 0 ? 0xEDB88320 : 0);
    }
  }
};
constexpr CrcTable crcTable;

[[kiln::kernel]] void constexpr_table(const u8 *in, u32 *out) {
  u32 crc = ~0U;
  for (int j = 0; j < 7; ++j)
    crc = crcTable.entries[(crc ^ in[item() + j]) & 0xFF] ^ (crc >> 8);
  out[item()] = crc;
}
KILN_CASE(constexpr_table);

struct Unit {
  const char *name;
  i16 power;
  float factor;
};
constexpr Unit units[] = {{"milli", -3, 0.25F}, {"kilo", 3, 8}, {"mega", 6, 64}};

[[kiln::kernel]] void table_with_pointers(const u32 *in, u64 *out) {
  static const u16 grid[2][3] = {{1, 20, 300}, {4000, 50000, 6}};
  const Unit &unit = units[in[item()] % 3];
  out[item()] =
      mix(unit.name[item() % 4], unit.power, static_cast<int>(unit.factor * 4), grid[item() % 2][item() % 3]);
}
KILN_CASE(table_with_pointers);

struct Extended {
  long double unread;
  i32 value;
};
constexpr Extended extended[] = {{1.5L, 20}, {-3, 41}, {0, 0}};
thread_local constexpr i32 perThread[] = {4, 5, 60};

[[kiln::kernel]] void unusual_tables(const u32 *in, i32 *out) {
  out[item()] = extended[in[item()] % 3].value + perThread[item() % 3];
}
KILN_CASE(unusual_tables);

constexpr float operator""_km(long double value) { return static_cast<float>(value * 1000); }

[[kiln::kernel]] void long_double_literal(const float *in, float *out) { out[item()] = in[item()] * 1.5_km; }
KILN_CASE(long_double_literal);

inline u32 &larger(u32 &a, u32 &b) { return a < b ? b : a; }

[[kiln::kernel]] void references(const u32 *in, u32 *out) {
  u32 own = in[item()];
  larger(own, out[item()]) /= 3;
  const auto &[first, second] = TailPadded{static_cast<int>(own >> 1), 'k'};
  out[item()] ^= static_cast<u32>(first) + second;
}
KILN_CASE(references);

[[kiln::kernel]] void unions(const u64 *in, u64 *out) {
  union {
    u64 whole;
    u16 quarters[4];
    u8 bytes[8];
    float halves[2];
  } value{in[item()]};
  value.bytes[item() % 8] ^= 0x5A;
  value.halves[item() / 8 % 2] = static_cast<float>(value.quarters[item() % 4]);
  out[item()] = value.whole;
}
KILN_CASE(unions);

[[kiln::kernel]] void bit_fields(const Flags *in, Flags *out) {
  Flags flags = in[item()];
  flags.low += 5;
  flags.middle = flags.middle / 3 - static_cast<int>(flags.low);
  flags.wide ^= static_cast<u64>(flags.high) << 20;
  flags.rest = -(flags.rest / 2);
  out[2 * item()] = flags;
  out[2 * item() + 1].high = flags.middle;
}
KILN_CASE(bit_fields);

[[kiln::kernel]] void odd_bit_fields(const u64 *in, u64 *out) {
  struct [[gnu::packed]] Odd {
    u64 a : 5;
    i64 b : 62;
    u32 c : 21;
  } items[3]{};
  for (int j = 0; j < 6; ++j) {
    Odd &odd = items[in[item() + j] % 3];
    odd.a = odd.a + 9;
    odd.b = odd.b ^ static_cast<i64>(in[item() + j]);
    odd.c = static_cast<u32>(odd.b >> 7);
  }
  const Odd last = items[item() % 3];
  out[item()] = mix(last.a, last.b, last.c);
}
KILN_CASE(odd_bit_fields);

[[kiln::kernel]] void packed_structs(const Packed *in, Packed *out) {
  Packed value = in[item()];
  value.wide += value.value;
  out[2 * item()] = value;
  out[2 * item() + 1].value = value.count * 3U + value.tag;
}
KILN_CASE(packed_structs);

inline Rgb rotated(Rgb colour) { return {colour.g, colour.b, colour.r}; }

[[kiln::kernel]] void odd_sized_structs(const Rgb *in, Rgb *out) {
  struct Seven {
    Rgb colours[2];
    u8 turns;
  };
  const auto turn = [](Seven s) {
    return Seven{{rotated(s.colours[1]), s.colours[0]}, static_cast<u8>(s.turns - 1)};
  };
  Seven seven{{in[item()], in[item() + 1]}, static_cast<u8>(item() % 5)};
  while (seven.turns != 0)
    seven = turn(seven);
  out[item()] = seven.colours[0];
}
KILN_CASE(odd_sized_structs);

struct Version {
  u8 major;
  i16 minor;
  auto operator<=>(const Version &) const = default;
};

[[kiln::kernel]] void three_way_comparison(const u8 *in, const float *reals, u8 *out) {
  const Version a{static_cast<u8>(in[item()] % 3), static_cast<i8>(in[item() + 1])},
      b{1, static_cast<i8>(in[item() + 2])};
  const auto order = reals[item()] <=> reals[item() + 1];
  out[item()] =
      (a < b) + 2 * (a == b) + 4 * std::is_gt(order) + 8 * (order == std::partial_ordering::unordered);
}
KILN_CASE(three_way_comparison, .inputs = Inputs::Any);

[[kiln::kernel]] void placement_new_and_lists(const u32 *in, u32 *out) {
  alignas(Square) unsigned char storage[sizeof(TailPadded)];
  auto *made = new (storage) TailPadded{};
  for (const u32 value : {in[item()], 17U, in[item() + 1]})
    made->a ^= static_cast<int>(value >> ++made->b);
  out[item()] = made->a;
}
KILN_CASE(placement_new_and_lists);

[[kiln::kernel]] void vector_extensions(const u32 *in, u32 *out) {
  using Lanes [[gnu::vector_size(16)]] = u32;
  const Lanes a{in[item()], in[item() + 1], 3, 4}, b = (a << 3) + a * a;
  const Lanes larger = a > b ? a : b;
  out[item()] = larger[item() % 4] + b[0];
}
KILN_CASE(vector_extensions);

[[kiln::kernel]] void half_precision(const _Float16 *in, _Float16 *out, float *wide) {
  const _Float16 product = in[item()] * in[item() + 1];
  out[2 * item()] = product < in[item() + 2] ? product : -in[item()];
  out[2 * item() + 1] = static_cast<_Float16>(wide[item()] * 33.25F);
  wide[item()] = product;
}
KILN_CASE(half_precision, .optional = true);

// No kernel reaches this, so it is no error.
int hostOnly(int n) {
  static int calls = 0;
  const int *const copy = new int{n};
  delete copy;
  return n < 0 ? throw n : n == 0 ? ++calls : hostOnly(n - 1);
}
