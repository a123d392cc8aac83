// Writes seeded random kernels, as a source for the conformance runner.
#include "test/random/source.hpp"

#include <cstdio>
#include <cstdlib>

int main(int count, char **words) {
  const bool grouped = count == 4 && std::string(words[3]) == "grouped";
  if (count != 3 && !grouped) {
    std::fputs("usage: kiln-random-kernels FIRST-SEED COUNT [grouped]\n", stderr);
    return 2;
  }
  const std::uint64_t first = std::strtoull(words[1], nullptr, 10),
                      kernels = std::strtoull(words[2], nullptr, 10);
  std::puts("#pragma clang diagnostic ignored \"-Weverything\"");
  std::printf("#include \"test/random/%s.hpp\"\n", grouped ? "group_operations" : "operations");
  for (std::uint64_t seed = first; seed < first + kernels; ++seed)
    std::fputs((grouped ? kiln::test::randomGroupedKernel : kiln::test::randomKernel)(seed).c_str(), stdout);
}
