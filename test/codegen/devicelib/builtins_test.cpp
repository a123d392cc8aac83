#include "test/codegen/devicelib/native.hpp"
#include "test/numerics/operands.hpp"
#include "test/numerics/ulp.hpp"

#include <catch2/catch_template_test_macros.hpp>
#include <complex>
#include <cstring>

namespace kiln::test {
namespace {

using Exact = std::complex<long double>;

/// The error of the worse part, in units of the last place of the larger one.
template <class T>
double complexError(std::complex<T> got, Exact exact) {
  const long double size = std::min<long double>(std::max(std::fabs(exact.real()), std::fabs(exact.imag())),
                                                 std::numeric_limits<T>::max());
  return std::max(ulpError(got.real(), exact.real(), size), ulpError(got.imag(), exact.imag(), size));
}

template <class T>
std::complex<T> finiteComplex(Operands<T> &operands) {
  while (true) {
    const std::complex<T> z{operands.next(), operands.next()};
    if (std::isfinite(z.real()) && std::isfinite(z.imag()) && z != T{0})
      return z;
  }
}

#define NAMED(name) {"c" #name, [](Exact z) { return std::name(z); }}
const std::pair<const char *, Exact (*)(Exact)> complexFunctions[] = {
    NAMED(sqrt), NAMED(exp),   NAMED(log),   NAMED(proj), NAMED(sin),  NAMED(cos),
    NAMED(tan),  NAMED(sinh),  NAMED(cosh),  NAMED(tanh), NAMED(asin), NAMED(acos),
    NAMED(atan), NAMED(asinh), NAMED(acosh), NAMED(atanh)};
#undef NAMED

int signOf(int x) { return static_cast<int>(x > 0) - static_cast<int>(x < 0); }

} // namespace

TEMPLATE_TEST_CASE("complex functions treat infinities and NaN as the host does", "[builtins]", float,
                   double) {
  using Complex = std::complex<TestType>;
  constexpr TestType infinity = std::numeric_limits<TestType>::infinity();
  const TestType parts[] = {0.0, -0.0, 1, -1, 2.5, -2.5, infinity, -infinity, NAN};
  // C leaves some signs open beside a NaN.
  const auto agrees = [](TestType got, long double exact, long double other) {
    if (std::isnan(exact) || std::isnan(got))
      return std::isnan(exact) && std::isnan(got);
    return (std::isnan(other) || std::signbit(got) == std::signbit(exact)) &&
           ulpError(std::fabs(got), std::fabs(exact)) <= 16;
  };
  for (const auto &[name, exact] : complexFunctions)
    for (const TestType x : parts)
      for (const TestType y : parts) {
        if (std::isfinite(x) && std::isfinite(y))
          continue;
        const Complex got = native<Complex(Complex)>(libmName<TestType>(name))({x, y});
        const Exact wanted = exact({x, y});
        CAPTURE(name, x, y, got, wanted);
        CHECK((agrees(got.real(), wanted.real(), wanted.imag()) &&
               agrees(got.imag(), wanted.imag(), wanted.real())));
      }
}

TEMPLATE_TEST_CASE("complex functions are within 16 ULP of the larger part", "[builtins]", float, double) {
  using Complex = std::complex<TestType>;
  for (const auto &[name, exact] : complexFunctions) {
    const auto function = native<Complex(Complex)>(libmName<TestType>(name));
    Operands<TestType> operands{3};
    double worst = 0;
    Exact worstAt;
    // Random operands never come close to the branch points.
    std::vector<Complex> points;
    for (const Complex point : {Complex{1, 0}, Complex{-1, 0}, Complex{0, 1}, Complex{0, -1}})
      for (const Complex side : {Complex{0, 1}, Complex{1, 0}, Complex{-1, 1}, Complex{1, -1}})
        for (TestType step = 0.4; step > 1e-7; step *= TestType(0.7))
          points.push_back(point + side * step);
    for (int i = 0; i < 5000; ++i)
      points.push_back(finiteComplex(operands));
    for (const Complex z : points) {
      if (const double error = complexError(function(z), exact(z)); error > worst)
        worst = error, worstAt = z;
    }
    CAPTURE(name, worstAt);
    CHECK(worst <= 16);
  }
  CHECK(native<TestType(Complex)>(libmName<TestType>("cabs"))({3, -4}) == 5);
  CHECK(ulpError(native<TestType(Complex)>(libmName<TestType>("carg"))({-1, 1}), atan2l(1, -1)) <= 6);
  const auto power = native<Complex(Complex, Complex)>(libmName<TestType>("cpow"));
  CHECK(complexError(power({1, 2}, {0.5, -1}), std::pow(Exact{1, 2}, Exact{0.5, -1})) <= 16);
}

TEMPLATE_TEST_CASE("complex products and quotients are right at any scale", "[builtins]", float, double) {
  using T = TestType;
  using Complex = std::complex<T>;
  const auto multiply = native<Complex(T, T, T, T)>(sizeof(T) == 4 ? "__mulsc3" : "__muldc3");
  const auto divide = native<Complex(T, T, T, T)>(sizeof(T) == 4 ? "__divsc3" : "__divdc3");
  Operands<T> operands{4};
  for (int i = 0; i < 20000; ++i) {
    const Complex a = finiteComplex(operands), b = finiteComplex(operands);
    const Exact product = Exact{a} * Exact{b}, quotient = Exact{a} / Exact{b};
    if (std::abs(product) < std::numeric_limits<T>::max() &&
        complexError(multiply(a.real(), a.imag(), b.real(), b.imag()), product) > 4)
      FAIL(a << " * " << b);
    if (std::abs(quotient) < std::numeric_limits<T>::max() &&
        complexError(divide(a.real(), a.imag(), b.real(), b.imag()), quotient) > 4)
      FAIL(a << " / " << b);
  }
  constexpr T infinity = std::numeric_limits<T>::infinity();
  CHECK(std::isinf(multiply(infinity, NAN, 1, 1).real()));
  CHECK(std::isinf(divide(1, 1, 0, 0).real()));
  CHECK(std::isinf(divide(infinity, NAN, 1, 1).real()));
  CHECK(divide(1, 1, infinity, infinity) == T{0});
}

TEMPLATE_TEST_CASE("128-bit conversions and integer powers match the host", "[builtins]", float, double) {
  using T = TestType;
  using Signed = __int128_t;
  using Unsigned = __uint128_t;
  const std::string mode = sizeof(T) == 4 ? "sf" : "df";
  const auto fromSigned = native<T(Signed)>("__floatti" + mode);
  const auto fromUnsigned = native<T(Unsigned)>("__floatunti" + mode);
  const auto toSigned = native<Signed(T)>("__fix" + mode + "ti");
  const auto toUnsigned = native<Unsigned(T)>("__fixuns" + mode + "ti");
  Operands<T> operands{5};
  for (int i = 0; i < 20000; ++i) {
    Unsigned bits = Unsigned{operands.integer()} << (i % 65);
    bits ^= operands.integer();
    const auto value = static_cast<Signed>(i % 2 == 0 ? bits : -bits);
    if (fromUnsigned(bits) != static_cast<T>(bits) || fromSigned(value) != static_cast<T>(value))
      FAIL("from " << static_cast<long double>(value));
    const T x = static_cast<T>(value) / 3;
    if (toSigned(x) != static_cast<Signed>(x) ||
        toUnsigned(std::fabs(x)) != static_cast<Unsigned>(std::fabs(x)))
      FAIL("to " << x);
  }
  const auto power = native<T(T, int)>("__powi" + mode + "2");
  CHECK(power(3, 5) == 243);
  CHECK(power(-2, -3) == T(-0.125));
  CHECK(power(0, 0) == 1);
}

TEST_CASE("integer functions", "[builtins]") {
  CHECK(native<int(int)>("abs")(-3) == 3);
  CHECK(native<long long(long long)>("llabs")(-(1LL << 40)) == 1LL << 40);
  const std::div_t small = native<std::div_t(int, int)>("div")(-7, 2);
  const std::ldiv_t large = native<std::ldiv_t(long, long)>("ldiv")(7, -2);
  CHECK((small.quot == -3 && small.rem == -1 && large.quot == -3 && large.rem == 1));
}

TEST_CASE("string functions match the host", "[builtins]") {
  using Text = const char *;
  const Text texts[] = {"", "a", "ab", "abcabd", "abd", "b\xE9", "cab", "dddd"};
  for (const Text a : texts)
    for (const Text b : texts) {
      CAPTURE(a, b);
      const std::size_t common = std::min(std::strlen(a), std::strlen(b)) + 1;
      CHECK(native<std::size_t(Text)>("strlen")(a) == std::strlen(a));
      CHECK(signOf(native<int(Text, Text)>("strcmp")(a, b)) == signOf(std::strcmp(a, b)));
      CHECK(signOf(native<int(Text, Text, std::size_t)>("strncmp")(a, b, 2)) ==
            signOf(std::strncmp(a, b, 2)));
      CHECK(signOf(native<int(Text, Text, std::size_t)>("memcmp")(a, b, common)) ==
            signOf(std::memcmp(a, b, common)));
      CHECK(native<const void *(Text, int, std::size_t)>("memchr")(a, *b, common) ==
            std::memchr(a, *b, common));
      CHECK(native<const void *(Text, int)>("strchr")(a, *b) == std::strchr(a, *b));
      CHECK(native<const void *(Text, int)>("strrchr")(a, *b) == std::strrchr(a, *b));
      CHECK(native<const void *(Text, Text)>("strstr")(a, b) == std::strstr(a, b));
      CHECK(native<const void *(Text, Text)>("strpbrk")(a, b) == std::strpbrk(a, b));
      CHECK(native<std::size_t(Text, Text)>("strspn")(a, b) == std::strspn(a, b));
      CHECK(native<std::size_t(Text, Text)>("strcspn")(a, b) == std::strcspn(a, b));

      std::string buffer(24, '#');
      native<char *(char *, Text)>("strcpy")(buffer.data(), a);
      native<char *(char *, Text)>("strcat")(buffer.data(), b);
      native<char *(char *, Text, std::size_t)>("strncat")(buffer.data(), a, 2);
      native<char *(char *, Text, std::size_t)>("strncpy")(buffer.data() + 18, b, 4);
      std::string expected = std::string{a} + b + std::string{a}.substr(0, 2) + '\0';
      expected.resize(18, '#');
      CHECK(buffer == expected + (b + std::string(4, '\0')).substr(0, 4) + "##");
    }
}

} // namespace kiln::test
