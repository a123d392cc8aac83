#include "test/codegen/devicelib/native.hpp"
#include "test/numerics/operands.hpp"
#include "test/numerics/ulp.hpp"

#include <catch2/catch_template_test_macros.hpp>

namespace kiln::test {
namespace {

constexpr int mathSamples = 20000;

/// Calls `check` on every pair of edge values and on seeded operands.
template <class T, class Check>
void forOperandPairs(const Check &check) {
  for (const T x : Operands<T>::edges)
    for (const T y : Operands<T>::edges)
      for (const int signs : {0, 1, 2, 3})
        check((signs & 1) != 0 ? -x : x, (signs & 2) != 0 ? -y : y);
  Operands<T> operands{1};
  for (int i = 0; i < mathSamples; ++i) {
    const T x = operands.next();
    check(x, operands.next());
    // A dense sweep over the range in which results overflow and underflow.
    check(static_cast<T>(i - mathSamples / 2.0) * (sizeof(T) == 4 ? T(0.0161) : T(0.1123)), x);
  }
}

template <class T, class Function, class Exact>
void checkBound(const std::string &name, double bound, const Function &function, const Exact &exact,
                long double floor = 0) {
  double worst = 0;
  T worstX = 0, worstY = 0;
  forOperandPairs<T>([&](T x, T y) {
    const T got = function(x, y);
    const long double want = exact(x, y);
    const bool wrongZero = got == 0 && want == 0 && std::signbit(got) != std::signbit(want);
    if (const double error = wrongZero ? HUGE_VAL : ulpError(got, want, floor); error > worst)
      worst = error, worstX = x, worstY = y;
  });
  CAPTURE(name, static_cast<long double>(worstX), static_cast<long double>(worstY));
  CHECK(worst <= bound);
}

template <class T, class Function, class Host>
void checkSame(const std::string &name, const Function &function, const Host &host) {
  forOperandPairs<T>([&](T x, T y) {
    if (!identical(function(x, y), host(x, y)))
      FAIL(name << std::hexfloat << " of " << x << ", " << y << " is " << function(x, y));
  });
}

} // namespace

TEMPLATE_TEST_CASE("functions of one argument keep OpenCL's bounds", "[math]", float, double) {
  using T = TestType;
  const struct {
    const char *name;
    long double (*exact)(long double);
    double bound;
    long double floor = 0;
  } functions[] = {{"acos", acosl, 4},        {"acosh", acoshl, 4}, {"asin", asinl, 4},
                   {"asinh", asinhl, 4},      {"atan", atanl, 5},   {"atanh", atanhl, 5},
                   {"cbrt", cbrtl, 2},        {"cos", cosl, 4},     {"cosh", coshl, 4},
                   {"erf", erfl, 16},         {"erfc", erfcl, 16},  {"exp", expl, 3},
                   {"exp10", exp10l, 3},      {"exp2", exp2l, 3},   {"expm1", expm1l, 3},
                   {"log", logl, 3},          {"log10", log10l, 3}, {"log1p", log1pl, 2},
                   {"log2", log2l, 3},        {"logb", logbl, 0},   {"nearbyint", nearbyintl, 0},
                   {"round", roundl, 0},      {"sin", sinl, 4},     {"sinh", sinhl, 4},
                   {"tan", tanl, 5},          {"tanh", tanhl, 5},   {"tgamma", tgammal, 16},
                   {"lgamma", lgammal, 16, 8}};
  for (const auto &f : functions)
    for (const auto function : nativeBuilds<T(T)>(libmName<T>(f.name)))
      checkBound<T>(
          f.name, f.bound, [&](T x, T) { return function(x); }, [&](T x, T) { return f.exact(x); }, f.floor);
}

TEMPLATE_TEST_CASE("functions of two arguments keep OpenCL's bounds", "[math]", float, double) {
  using T = TestType;
  const struct {
    const char *name;
    long double (*exact)(long double, long double);
    double bound;
  } functions[] = {{"atan2", atan2l, 6},
                   {"fmod", fmodl, 0},
                   {"hypot", hypotl, 4},
                   {"pow", powl, 16},
                   {"remainder", remainderl, 0}};
  for (const auto &f : functions)
    for (const auto function : nativeBuilds<T(T, T)>(libmName<T>(f.name)))
      checkBound<T>(f.name, f.bound, function, f.exact);
}

TEMPLATE_TEST_CASE("exact functions match the host", "[math]", float, double) {
  using T = TestType;
  const auto exponentFrom = [](T y) {
    return static_cast<int>(std::bit_cast<BitsOf<T>>(y) % 4999 % (sizeof(T) == 4 ? 601 : 4401)) -
           (sizeof(T) == 4 ? 300 : 2200);
  };
  checkSame<T>("fdim", native<T(T, T)>(libmName<T>("fdim")), [](T x, T y) { return std::fdim(x, y); });
  checkSame<T>("nextafter", native<T(T, T)>(libmName<T>("nextafter")),
               [](T x, T y) { return std::nextafter(x, y); });
  for (const char *name : {"ldexp", "scalbn"})
    checkSame<T>(
        name, [&, f = native<T(T, int)>(libmName<T>(name))](T x, T y) { return f(x, exponentFrom(y)); },
        [&](T x, T y) { return std::ldexp(x, exponentFrom(y)); });
  checkSame<T>(
      "ilogb", [f = native<int(T)>(libmName<T>("ilogb"))](T x, T) { return f(x); },
      [](T x, T) { return std::ilogb(x); });

  const auto scalbln = native<T(T, long)>(libmName<T>("scalbln"));
  CHECK(scalbln(3, 2) == 12);
  CHECK(std::isinf(scalbln(1, 1L << 40)));
  CHECK(scalbln(1, -(1L << 40)) == 0);
  CHECK(std::isnan(native<T(const char *)>(libmName<T>("nan"))("")));

  const auto inRange = [](T x) { return std::fabs(x) < T(0x1p62) ? x : 0; };
  for (const std::string prefix : {"l", "ll"}) {
    checkSame<T>(
        "lround", [&, f = native<long(T)>(libmName<T>(prefix + "round"))](T x, T) { return f(inRange(x)); },
        [&](T x, T) { return std::lround(inRange(x)); });
    checkSame<T>(
        "lrint", [&, f = native<long(T)>(libmName<T>(prefix + "rint"))](T x, T) { return f(inRange(x)); },
        [&](T x, T) { return std::lrint(inRange(x)); });
  }
}

TEMPLATE_TEST_CASE("functions with two results match the host", "[math]", float, double) {
  using T = TestType;
  const auto frexp = native<T(T, int *)>(libmName<T>("frexp"));
  const auto modf = native<T(T, T *)>(libmName<T>("modf"));
  const auto remquo = native<T(T, T, int *)>(libmName<T>("remquo"));
  const auto sincos = native<void(T, T *, T *)>(libmName<T>("sincos"));
  forOperandPairs<T>([&](T x, T y) {
    int got = 0, want = 0;
    T first = 0, second = 0;
    if (!identical(frexp(x, &got), std::frexp(x, &want)) || got != want)
      FAIL("frexp of " << std::hexfloat << x);
    if (!identical(modf(x, &first), std::modf(x, &second)) || !identical(first, second))
      FAIL("modf of " << std::hexfloat << x);
    // C promises three bits of the quotient.
    first = remquo(x, y, &got);
    if (!identical(first, std::remquo(x, y, &want)) || (!std::isnan(first) && (got - want) % 8 != 0))
      FAIL("remquo of " << std::hexfloat << x << ", " << y);
    sincos(x, &first, &second);
    if (ulpError(first, sinl(x)) > 4 || ulpError(second, cosl(x)) > 4)
      FAIL("sincos of " << std::hexfloat << x);
  });
}

} // namespace kiln::test
