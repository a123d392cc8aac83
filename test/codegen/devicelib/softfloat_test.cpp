#include "test/codegen/devicelib/native.hpp"
#include "test/numerics/operands.hpp"

#include <cmath>
#include <cstdlib>
#include <sstream>
#include <tuple>

namespace kiln::test {
namespace {

int softSamples() {
  const char *count = std::getenv("KILN_TEST_SAMPLES");
  return count != nullptr ? std::atoi(count) : 200000;
}

template <class T>
using Passed = std::conditional_t<std::is_floating_point_v<T>, BitsOf<T>, T>;

/// Holds an emulated operation against `hardware` on the operands that `draw` gives as a tuple.
template <class Operand = double, class Draw, class Result, class... Args>
void checkSoft(const std::string &name, const Draw &draw, Result (*hardware)(Args...)) {
  const auto soft = native<Passed<Result>(Passed<Args>...)>("__kiln_" + name);
  Operands<Operand> operands{2};
  const auto check = [&](Args... args) {
    const auto got = std::bit_cast<Result>(soft(std::bit_cast<Passed<Args>>(args)...));
    if (identical(got, hardware(args...)))
      return;
    std::ostringstream text;
    ((text << std::hexfloat << args << " "), ...);
    FAIL(name << " of " << text.str() << "is " << std::hexfloat << got << ", not " << hardware(args...));
  };
  for (int i = softSamples(); i > 0; --i)
    std::apply(check, draw(operands));
  SUCCEED();
}

constexpr auto drawOne = [](auto &operands) { return std::tuple{operands.next()}; };
constexpr auto drawTwo = [](auto &operands) {
  const auto a = operands.next();
  return std::tuple{a, operands.against(a)};
};
constexpr auto drawThree = [](auto &operands) {
  const auto a = operands.next(), b = operands.next();
  return std::tuple{a, b, operands.against(a * b)};
};

} // namespace

TEST_CASE("emulated arithmetic matches the hardware bit for bit", "[softfloat]") {
  checkSoft("f64_add", drawTwo, +[](double a, double b) { return a + b; });
  checkSoft("f64_sub", drawTwo, +[](double a, double b) { return a - b; });
  checkSoft("f64_mul", drawTwo, +[](double a, double b) { return a * b; });
  checkSoft("f64_div", drawTwo, +[](double a, double b) { return a / b; });
  checkSoft("f64_sqrt", drawOne, +[](double a) { return std::sqrt(a); });
  const auto drawSquare = [](auto &operands) {
    const double root = operands.next();
    return std::tuple{std::fabs(operands.against(root * root))};
  };
  checkSoft("f64_sqrt", drawSquare, +[](double a) { return std::sqrt(a); });
  checkSoft("f64_fma", drawThree, +[](double a, double b, double c) { return std::fma(a, b, c); });
  checkSoft<float>("f32_fma", drawThree, +[](float a, float b, float c) { return std::fma(a, b, c); });
}

TEST_CASE("emulated comparisons match the hardware", "[softfloat]") {
  checkSoft(
      "f64_compare", drawTwo, +[](double a, double b) {
        return a == b ? 1U : a > b ? 2U : a < b ? 4U : 8U;
      });
  checkSoft("f64_min", drawTwo, +[](double a, double b) { return std::isnan(a) || b < a ? b : a; });
  checkSoft("f64_max", drawTwo, +[](double a, double b) { return std::isnan(a) || b > a ? b : a; });
}

TEST_CASE("emulated rounding and conversions match the hardware", "[softfloat]") {
  checkSoft("f64_floor", drawOne, +[](double a) { return std::floor(a); });
  checkSoft("f64_ceil", drawOne, +[](double a) { return std::ceil(a); });
  checkSoft("f64_trunc", drawOne, +[](double a) { return std::trunc(a); });
  checkSoft("f64_rint", drawOne, +[](double a) { return std::rint(a); });
  checkSoft("f64_to_f32", drawOne, +[](double a) { return static_cast<float>(a); });
  checkSoft(
      "f64_to_f16", drawOne,
      +[](double a) { return std::bit_cast<std::uint16_t>(static_cast<_Float16>(a)); });
  checkSoft<float>("f64_from_f32", drawOne, +[](float a) { return static_cast<double>(a); });

  const auto drawBetween = [](double low, double high) {
    return [=](auto &operands) {
      const double a = operands.next();
      return std::tuple{a > low && a < high ? a : 0};
    };
  };
  checkSoft(
      "f64_to_i64", drawBetween(-0x1.0000000000001p63, 0x1p63),
      +[](double a) { return static_cast<std::int64_t>(a); });
  checkSoft("f64_to_u64", drawBetween(-1, 0x1p64), +[](double a) { return static_cast<std::uint64_t>(a); });
  const auto drawInteger = [](auto &operands) {
    const std::uint64_t bits = operands.integer();
    return std::tuple{operands.integer() % 2 == 0 ? bits : -bits};
  };
  checkSoft("f64_from_i64", drawInteger, +[](std::int64_t a) { return static_cast<double>(a); });
  checkSoft("f64_from_u64", drawInteger, +[](std::uint64_t a) { return static_cast<double>(a); });
}

} // namespace kiln::test
