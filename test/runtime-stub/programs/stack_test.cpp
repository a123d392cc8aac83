// usage: kiln-stack-test [SCENARIO]
// Without a scenario, lists them.
// Items with large variables on the CPU device of KILN_DEVICE, whatever stacks the process has.
#include <kiln-stack-kernels.kiln.hpp>

#include <cstdio>
#include <map>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

namespace {

template <unsigned Kilobytes, bool Grouped>
bool spreads(const kiln::launch &items, std::size_t count) {
  const kiln::buffer<unsigned> values{stacks::library().current_device(), count, 0};
  stacks::spread<Kilobytes, Grouped>(items, values);
  const std::vector<unsigned> result = values.to_vector();
  for (std::size_t i = 0; i < count; ++i)
    if (result[i] != i % 64)
      return false;
  return true;
}

/// A driver may have no room for this launch, but must then say so.
template <unsigned Kilobytes, bool Grouped>
bool spreadsOrExplains(const kiln::launch &items, std::size_t count) {
  try {
    return spreads<Kilobytes, Grouped>(items, count);
  } catch (const kiln::error &error) {
    const std::string_view message = error.what();
    return stacks::library().current_device().backend() != "host" &&
           (message.find("stack") != std::string_view::npos ||
            message.find("too large") != std::string_view::npos);
  }
}

bool runsAll() {
  return spreads<2, false>(kiln::range{1 << 19}, 1 << 19) &&
         spreads<64, true>(kiln::range{256}.group(64), 256) &&
         spreadsOrExplains<64, true>(kiln::range{1024}.group(1024), 1024) &&
         spreadsOrExplains<4000, false>(kiln::range{256}.group(64), 256) &&
         spreads<4000, false>(kiln::range{4096}, 4096);
}

bool runsOnSmallThread() {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 64 << 10);
  bool isRight = false;
  pthread_t thread{};
  const auto run = [](void *result) -> void * {
    *static_cast<bool *>(result) = runsAll();
    return nullptr;
  };
  return pthread_create(&thread, &attributes, run, &isRight) == 0 && pthread_join(thread, nullptr) == 0 &&
         isRight;
}

/// The C library reads the limit when a program starts.
bool restartsWithLimit(rlim_t bytes) {
  rlimit limit{};
  getrlimit(RLIMIT_STACK, &limit);
  limit.rlim_cur = std::min(bytes, limit.rlim_max);
  return setrlimit(RLIMIT_STACK, &limit) == 0 &&
         execl("/proc/self/exe", "kiln-stack-test", "as-started", nullptr) == 0;
}

} // namespace

int main(int, char **argv) {
  const std::map<std::string_view, bool (*)()> scenarios{
      {"as-started", runsAll},
      {"small-thread", runsOnSmallThread},
      {"small-limit", [] { return restartsWithLimit(256 << 10); }},
      {"no-limit", [] { return restartsWithLimit(RLIM_INFINITY); }},
  };
  if (argv[1] != nullptr)
    return scenarios.at(argv[1])() ? 0 : 1;
  for (const auto &[name, run] : scenarios)
    std::puts(std::string(name).c_str());
}
