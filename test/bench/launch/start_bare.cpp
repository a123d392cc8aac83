// From start to a first result, with the driver alone. Takes the path of a cubin.
#include "test/bench/launch/bare_cuda.hpp"

int main(int count, char **words) {
  if (count != 2)
    return 2;
  bench::BareSaxpy saxpy{words[1]};
  saxpy.launch(3);
  return saxpy.result().back() == 5 ? 0 : 1;
}
