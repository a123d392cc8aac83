// Eight threads launch, switch devices, share buffers and load libraries at once, under ThreadSanitizer.
#include "test/runtime-stub/test_library.hpp"

#include <algorithm>
#include <cstdio>
#include <thread>

namespace {

constexpr int threadCount = 8;
constexpr int roundCount = 40;

bool workOnThread(int thread, const kiln::library &shared, const kiln::buffer<int> &total,
                  const kiln::queue &common) {
  bool isRight = true;
  for (int round = 0; round < roundCount; ++round) {
    const kiln::device device{(thread + round) % 5};
    kiln::set_default_device(device);
    std::vector<int> y{round};
    isRight &= kiln::test::openLibrary().launch("axpy", kiln::range{1}, 1, y, y).device() == device;

    const std::string key = std::to_string(thread);
    kiln::add_scope_hook(key, [](const kiln::device &) {}, [](const kiln::device &) {});
    const kiln::device_scope scope{kiln::device{(thread * round) % 5}};
    kiln::remove_scope_hook(key);
    shared.launch("axpy", kiln::range{1}, 1, y, y);
    isRight &= y[0] == 4 * round;

    const kiln::buffer<int> one{total.device(), 1, 1};
    shared.launch("axpy", kiln::range{1}, 1, one, total);
    const kiln::event done = shared.launch("axpy", kiln::range{1}.on(common), 1, one, total);
    if (round % 8 == thread)
      done.wait();
  }
  return isRight;
}

} // namespace

int main() {
  std::array<bool, threadCount> isRight{};
  const kiln::library shared = kiln::test::openLibrary();
  const kiln::buffer<int> total{kiln::device{0}, 1, 0};
  const kiln::queue common{total.device()};
  {
    std::array<std::jthread, threadCount> threads;
    for (int i = 0; i < threadCount; ++i)
      threads[i] = std::jthread([&, i] { isRight[i] = workOnThread(i, shared, total, common); });
  }
  for (const std::string &violation : fake::machine().violations)
    std::puts(violation.c_str());
  const bool allCounted = total.to_vector()[0] == 2 * threadCount * roundCount;
  return allCounted && std::ranges::count(isRight, false) == 0 && fake::machine().violations.empty() ? 0 : 1;
}
