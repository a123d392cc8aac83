#include <blas.kiln.hpp>

#include <iostream>

int main() {
  const std::size_t n = 1003;
  std::vector<float> x(n, 1), y(n, 2);

  // Host arrays: both go to the device, y comes back, and the call waits.
  blas::saxpy(kiln::range{n}, 2.0f, x, y);

  // Buffers: the launch runs where they live, and does not wait.
  const kiln::device device = blas::best_device();
  kiln::buffer<float> dx{device, x}, dy{device, y};
  blas::saxpy(kiln::range{n}, 3.0f, dx, dy);
  dy.copy_to(y);

  std::cout << "y[0] = " << y[0] << " on " << device << '\n';
  return y == std::vector<float>(n, 7) ? 0 : 1;
}
