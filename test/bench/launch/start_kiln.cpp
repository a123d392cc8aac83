// From start to a first result, as a user would write it.
#include <bench_cuda.kiln.hpp>
#include <vector>

int main() {
  std::vector<float> x(256, 1), y(256, 2);
  bench_cuda::saxpy(kiln::range{y.size()}, 3.0F, x, y);
  return y.back() == 5 ? 0 : 1;
}
