#include "test/fp64/operations.hpp"
#include "test/numerics/operands.hpp"

#include <catch2/catch_test_macros.hpp>
#include <emulated.kiln.hpp>
#include <vector>

namespace {

constexpr std::size_t operandCount = 1'000'000;

struct Columns {
  std::vector<double> a, b, c;
};

/// Every triple of edge values, and then seeded operands.
Columns drawOperands(Operation operation) {
  using kiln::test::Operands;
  Columns columns;
  const auto add = [&](double a, double b, double c) {
    columns.a.push_back(a);
    columns.b.push_back(b);
    columns.c.push_back(c);
  };
  std::vector<double> edges;
  for (const double edge : Operands<double>::edges)
    edges.insert(edges.end(), {edge, -edge});
  for (const double a : edges)
    for (const double b : edges)
      for (const double c : edges)
        add(a, b, c);

  Operands<double> doubles{static_cast<Word>(operation)};
  Operands<float> floats{1};
  for (std::size_t i = 0; i < operandCount; ++i) {
    double a = doubles.next();
    if (operation == Operation::FromFloat)
      a = std::bit_cast<double>(Word{std::bit_cast<unsigned>(floats.next())});
    else if (operation >= Operation::FromSigned)
      a = std::bit_cast<double>(i % 2 == 0 ? doubles.integer() : -doubles.integer());
    const double b = doubles.against(i % 2 == 0 ? a : -a);
    add(a, b, operation == Operation::Fma ? doubles.against(a * b) : 0);
  }
  return columns;
}

template <Operation operation>
void checkOperation(const char *name, const std::vector<kiln::device> &devices) {
  const auto [a, b, c] = drawOperands(operation);
  for (const kiln::device &device : devices) {
    const kiln::device_scope scope{device};
    std::vector<Word> out(a.size());
    emulated::apply<static_cast<int>(operation)>(kiln::range{out.size()}, a, b, c, out);
    std::size_t i = 0;
    while (i + 1 < out.size() && out[i] == evaluate<operation>(a[i], b[i], c[i]))
      ++i;
    INFO(name << " on " << device.name() << " of " << std::hexfloat << a[i] << ", " << b[i] << ", " << c[i]);
    CHECK(out[i] == evaluate<operation>(a[i], b[i], c[i]));
  }
}

void checkBackend(const std::string &backend) {
  std::vector<kiln::device> devices = kiln::devices();
  std::erase_if(devices, [&](const kiln::device &device) { return device.backend() != backend; });
  if (devices.empty())
    SKIP("needs a " << backend << " device");
#define CHECK_OPERATION(name) checkOperation<Operation::name>(#name, devices);
  FOR_EACH_OPERATION(CHECK_OPERATION)
}

} // namespace

TEST_CASE("emulation matches the hardware on a million operands, through OpenCL") { checkBackend("opencl"); }
TEST_CASE("emulation matches the hardware on a million operands, through CUDA") { checkBackend("cuda"); }
