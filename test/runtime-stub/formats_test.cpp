// The small formats that the stub and kiln-rt read and write themselves.
#include "runtime-stub/core/report.hpp"
#include "runtime-stub/format/manifest/sha256.hpp"
#include "runtime-stub/kiln-rt/npy.hpp"

#include <catch2/catch_test_macros.hpp>

#include <bit>

namespace kiln {
namespace {

std::string field(const char *text, const char *type, std::uint64_t bits) {
  return stub::formatMessage(text, type, {&bits, 1});
}
std::string floatField(const char *text, float value) {
  return field(text, "f", std::bit_cast<std::uint32_t>(value));
}

detail::Result<rt::NpyArray> npy(const std::string &header, const std::string &data) {
  return rt::parseNpy(std::string("\x93NUMPY\2\0", 8) + static_cast<char>(header.size()) +
                      std::string(3, '\0') + header + data);
}

} // namespace

TEST_CASE("Messages are formatted as std::format does") {
  CHECK(field("{{{}}}", "i", -5UL) == "{-5}");
  CHECK(field("{:#06x}", "u", 255) == "0x00ff");
  CHECK(field("{:*^7b}", "u", 5) == "**101**");
  CHECK(field("{0:+5}|{0:<3}|", "i", 7) == "   +7|7  |");
  CHECK(field("{:6}|", "b", 1) == "true  |");
  CHECK(field("{0}{0:d}", "c", 'A') == "A65");
  CHECK(floatField("{}", 0.1F) == "0.1");
  CHECK(floatField("{}", 100) == "100");
  CHECK(floatField("{}", 1e20F) == "1e+20");
  CHECK(floatField("{:08.3f}", -1.5F) == "-001.500");
  CHECK(floatField("{:05}", 1 / 0.0F) == "  inf");
  CHECK(field("{}", "d", std::bit_cast<std::uint64_t>(0.1 + 0.2)) == "0.30000000000000004");
}

TEST_CASE("SHA-256 gives the standard's examples") {
  CHECK(detail::sha256("abc") == "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  CHECK(detail::sha256("abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq") ==
        "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1");
  CHECK(detail::sha256(std::string(1'000'000, 'a')) ==
        "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0");
}

TEST_CASE(".npy files load in any byte order and array order") {
  const auto array =
      std::get<rt::NpyArray>(npy("{'shape': (2, 3), 'descr': '>i2', 'fortran_order': True}", "AaDdBbEeCcFf"));
  CHECK(array.type() == "i16");
  CHECK(array.data == "aAbBcCdDeEfF");
  CHECK(printNpy(array).size() == 128 + 12);
  CHECK(std::get<rt::NpyArray>(rt::parseNpy(printNpy(array))) == array);
  CHECK(
      std::get<rt::NpyArray>(npy("{'descr': [('shape', '<i2')], 'fortran_order': False, 'shape': ()}", "ab"))
          .itemSize == 2);
}

TEST_CASE("A record's size comes from its fields, whose names are kept in UTF-8") {
  const std::string header =
      "{'descr': [('\xe9', '<f4'), (('a title', 'b\\']'), [('c', '|u1', (2, 3))], (2,))], "
      "'fortran_order': False, 'shape': (2,)}";
  const auto array = std::get<rt::NpyArray>(npy(header, std::string(50, 'x')));
  CHECK(array.itemSize == 16);
  CHECK(array.data.size() == 32);
  CHECK(array.descr.starts_with("[('é'"));
  CHECK(npy(header, std::string(31, 'x')).index() == 1);
  CHECK(npy("{'descr': [('a', '>i2')], 'fortran_order': False, 'shape': ()}", "ab").index() == 1);
}

TEST_CASE("A damaged .npy file is refused") {
  CHECK(rt::parseNpy("not an array at all").index() == 1);
  CHECK(npy("{'descr': '<f4', 'fortran_order': False, 'shape': (2,)}", "1234").index() == 1);
  CHECK(npy("{'descr': '|O', 'fortran_order': False, 'shape': ()}", "12345678").index() == 1);
  CHECK(npy("{'descr': '<f4', 'fortran_order': False, 'shape': (4294967296, 4294967296)}", "").index() == 1);
}

} // namespace kiln
