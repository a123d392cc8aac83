// Writes seeded random kernels, as a source for the conformance runner.
#include "test/random/source.hpp"

#include <cstdio>
#include <cstdlib>

int main(int count, char **words) {
  if (count != 3) {
    std::fputs("usage: kiln-random-kernels FIRST-SEED COUNT\n", stderr);
    return 2;
  }
  const std::uint64_t first = std::strtoull(words[1], nullptr, 10),
                      kernels = std::strtoull(words[2], nullptr, 10);
  std::puts("#pragma clang diagnostic ignored \"-Weverything\"");
  std::puts("#include \"test/random/operations.hpp\"");
  for (std::uint64_t seed = first; seed < first + kernels; ++seed)
    std::fputs(kiln::test::randomKernel(seed).c_str(), stdout);
}
