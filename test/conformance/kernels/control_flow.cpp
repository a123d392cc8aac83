// Branches, loops, switch and goto, with items that take different paths.
#include "test/conformance/case.hpp"

[[kiln::kernel]] void switch_on_low_bits(const u32 *in, u32 *out) {
  switch (item() & 3) {
  case 0:
    out[item()] = in[item()] + 7;
    break;
  case 1:
    out[item()] *= in[item()];
    break;
  case 2:
    out[item()] = in[item() + 1] >> 3;
    break;
  case 3:
    out[item() + 256] = 1;
    break;
  }
}
KILN_CASE(switch_on_low_bits);

[[kiln::kernel]] void switch_as_table(const u8 *in, i32 *out) {
  out[item()] = [](int key) {
    switch (key) {
    case 0:
      return 31;
    case 1:
      return -28;
    case 2:
      return 500;
    case 3:
      return 30;
    case 5:
      return 77;
    case 6:
      return -1;
    default:
      return 0;
    }
  }(in[item()] % 9);
}
KILN_CASE(switch_as_table);

[[kiln::kernel]] void switch_falls_through(const i64 *in, u64 *out) {
  u64 value = item();
  switch (in[item()] % 4 * 0x100000001) {
  case -0x100000001:
    value += 11;
    [[fallthrough]];
  default:
    value *= 3;
    [[fallthrough]];
  case 0x300000003:
    value ^= 0x55;
    break;
  case 0:
    return;
  }
  out[item()] = value;
}
KILN_CASE(switch_falls_through);

[[kiln::kernel]] void duffs_device(const u16 *in, u16 *out) {
  const u16 *from = in + item();
  u16 *to = out + 16 * item();
  const auto count = item() % 15 + 1;
  auto rounds = (count + 3) / 4;
  switch (count % 4) {
  case 0:
    do {
      *to++ = *from++;
      [[fallthrough]];
    case 3:
      *to++ = *from++;
      [[fallthrough]];
    case 2:
      *to++ = *from++;
      [[fallthrough]];
    case 1:
      *to++ = *from++;
    } while (--rounds > 0);
  }
}
KILN_CASE(duffs_device);

[[kiln::kernel]] void sum_of_squares(u32 *narrow, u64 *wide) {
  u32 squares = 0;
  u64 cubes = 0;
  for (u32 j = 0; j < item(); ++j)
    squares += j * j;
  for (u64 j = 0; j < item(); ++j)
    cubes += j * j * j;
  narrow[item()] = squares;
  wide[item()] = cubes;
}
KILN_CASE(sum_of_squares);

[[kiln::kernel]] void goto_into_loop(const u32 *in, u32 *out) {
  u32 value = in[item()], j = 0;
  if ((value & 1) != 0)
    goto middle;
  for (; j < item() % 7; ++j) {
    value = value * 3 + 1;
  middle:
    value ^= value >> 5;
  }
  out[item()] = value + j;
}
KILN_CASE(goto_into_loop);

[[kiln::kernel]] void state_machine(const u8 *in, u32 *out) {
  const u8 *next = in + item(), *const end = next + 24;
  u32 score = 0;
  if (*next % 3 == 0)
    goto word;
  if (*next % 3 == 1)
    goto number;
space:
  score += 1;
  if (++next == end)
    goto done;
  if (*next < 64)
    goto number;
word:
  score *= 3;
  if (++next == end)
    goto done;
  if (*next % 2 == 0)
    goto space;
number:
  score ^= *next;
  if (++next != end) {
    if (*next > 128)
      goto word;
    goto space;
  }
done:
  out[item()] = score;
}
KILN_CASE(state_machine);

[[kiln::kernel]] void exits_from_nested_loops(const u8 *in, u64 *out) {
  u32 a = 0, b = 0, c = 0, visits = 0;
  for (a = 0; a < 4; ++a)
    for (b = 0; b < 4; ++b) {
      for (c = 0; c < 4; ++c) {
        const u8 value = in[item() + 16 * a + 4 * b + c];
        if (value % 61 == 7)
          goto found;
        if (value % 53 == 9)
          return;
        if (value % 5 == 0)
          continue;
        if (value % 7 == 0)
          break;
        ++visits;
      }
      if (c == 1)
        break;
    }
found:
  out[item()] = mix(a, b, c, visits);
}
KILN_CASE(exits_from_nested_loops);

[[kiln::kernel]] void divergent_loop(u32 *out) {
  u32 steps = 0;
  for (u64 n = item() + 1; n != 1; ++steps)
    n = n % 2 == 0 ? n / 2 : 3 * n + 1;
  out[item()] = steps;
}
KILN_CASE(divergent_loop);

[[kiln::kernel]] void short_circuits(const u32 *in, u32 *out) {
  u32 calls = 0;
  const auto test = [&](u32 bit) { return calls = calls * 8 + bit, (in[item()] >> bit & 1) != 0; };
  const bool result = (test(1) && !test(2)) || (test(3) ? test(4) : test(5) && test(6));
  out[item()] = 2 * calls + result;
}
KILN_CASE(short_circuits);

[[kiln::kernel]] void switch_in_loop(const u8 *program, u32 *out) {
  u32 stack[8] = {1, 2}, depth = 2;
  for (u32 pc = 0; pc < 16; ++pc) {
    const u8 code = program[item() + pc];
    switch (code % 5) {
    case 0:
      if (depth == 8)
        continue;
      stack[depth++] = code;
      break;
    case 1:
      if (depth > 1)
        --depth, stack[depth - 1] += stack[depth];
      break;
    case 2:
      pc += stack[depth - 1] % 3;
      continue;
    default:
      stack[depth - 1] *= code | 1;
    }
    stack[0] ^= pc;
  }
  out[item()] = stack[0] + stack[depth - 1];
}
KILN_CASE(switch_in_loop);

[[kiln::kernel]] void values_swapped_in_loop(const u32 *in, u64 *out) {
  u32 a = in[item()], b = in[item() + 1], previous = 0;
  while (b != 0) {
    previous = a;
    a = b;
    b = previous % b;
  }
  out[item()] = mix(a, previous);
}
KILN_CASE(values_swapped_in_loop);

[[kiln::kernel]] void hints(const u32 *in, u32 *out) {
  const u32 value = in[item()] % 3;
  if (value > 2)
    __builtin_unreachable();
  __builtin_prefetch(in + item() + 1);
  const auto *aligned = static_cast<const u32 *>(__builtin_assume_aligned(in, 4));
  out[item()] = __builtin_expect(value, 0) != 0 ? aligned[item() + 1] : value;
}
KILN_CASE(hints);
