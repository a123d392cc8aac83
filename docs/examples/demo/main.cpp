// Runs the kernels of stats.cpp on the best device, checks them, and says which binaries ran and why.
#include <stats.kiln.hpp>

#include <iostream>
#include <numeric>

namespace {

void explain(const kiln::device &device) {
  std::cout << "Manifest: " << MANIFEST << "\n\nDevices:\n";
  for (const kiln::device &each : kiln::devices())
    std::cout << (each == device ? "  * " : "    ") << each << '\n';
  for (const std::string &kernel : stats::library().kernels()) {
    std::cout << "\nKernel " << kernel << ":\n";
    for (const kiln::verdict &variant : stats::library().explain(kernel, device))
      std::cout << (variant.chosen() ? "  ran  " : "       ") << variant.target << " (" << variant.format
                << ", fp64 " << variant.fp64 << "): " << variant.reason << '\n';
  }
}

bool run() {
  const std::size_t n = 100'003;
  std::vector<float> x(n), y(n, 1), sums((n + 255) / 256);
  double expected = 0;
  for (std::size_t i = 0; i < n; ++i) {
    x[i] = static_cast<float>(i % 100);
    expected += 2 * x[i] + 1;
  }

  stats::saxpy(kiln::range{n}, 2.0f, x, y);
  const kiln::event summed = stats::group_sums(kiln::cover{n}, y, sums);
  explain(summed.device());

  const double total = std::accumulate(sums.begin(), sums.end(), 0.0);
  std::cout << "\nThe sum of 2x + 1 over " << n << " values is " << static_cast<long>(total)
            << (total == expected ? ": correct.\n" : ": WRONG.\n");
  return total == expected;
}

} // namespace

int main() {
  try {
    return run() ? 0 : 1;
  } catch (const kiln::error &error) {
    std::cerr << "demo: " << error.what() << '\n';
    return 1;
  }
}
