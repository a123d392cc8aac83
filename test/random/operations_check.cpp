// Only generated sources include operations.hpp. This one checks its edge cases and shows it to the linter.
#include "test/random/group_operations.hpp"
#include "test/random/operations.hpp"

static_assert(divide<i32>(-2147483647 - 1, -1) == -715827882 && modulo<u8>(7, 0) == 1);
static_assert(multiply<u16>(65535, 65535) == 1 && add<i8>(127, 1) == -128);
static_assert(shiftLeft<i64>(-1, 127) < 0 && shiftRight<i16>(-32768, -1) == -1 && rotate<u8>(0x81, 9) == 3);
