// usage: kiln-driver-order BACKEND...
// Opens the back ends in this order, and then has each of their devices compile and run a kernel.
#include <kiln-sample-kernels.kiln.hpp>

#include <cstdio>

int main(int count, char **backends) {
  const std::vector<std::string> order(backends + 1, backends + count);
  for (const std::string &backend : order)
    if (kiln_device *found = nullptr; kiln_device_find(backend.c_str(), nullptr, &found) != KILN_OK)
      return 77;
  for (const kiln::device &device : kiln::devices()) {
    if (!sample::library().explain("axpy", device).front().chosen())
      continue;
    const kiln::device_scope scope{device};
    std::vector<int> y(100, 1);
    sample::axpy(kiln::range{y.size()}, 2, y, y);
    std::printf("%s: %d\n", device.filter().c_str(), y.back());
    if (y != std::vector<int>(y.size(), 3))
      return 1;
  }
}
