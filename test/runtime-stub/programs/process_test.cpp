// usage: kiln-process-test [SCENARIO]
// Without a scenario, lists them.
// What a process may do around the stub, on the device of KILN_DEVICE. A scenario that exits or forks needs a
// process of its own. Each step must give the right result, or on a driver's device an error that says why.
#include <kiln-sample-kernels.kiln.hpp>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <optional>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace {

using Ints = std::vector<int>;
constexpr std::size_t count = 1 << 18;

void expect(bool holds, const char *what) {
  if (!holds) {
    std::fprintf(stderr, "FAIL: %s\n", what);
    std::_Exit(1);
  }
}

kiln::device chosenDevice() { return sample::library().current_device(); }

void launchOnArrays() {
  Ints y(count, 1);
  sample::axpy(kiln::range{count}, 2, y, y);
  expect(y == Ints(count, 3), "a launch on host arrays");
}

void launchOnBuffers(const kiln::device &device) {
  const kiln::buffer<int> y{device, count, 1};
  sample::axpy(kiln::range{count}, 2, y, y).wait();
  expect(y.to_vector() == Ints(count, 3), "a launch on buffers");
}

void launchAnotherKernel() {
  Ints y(3);
  sample::write_then_read(kiln::range{3}, y, y);
  expect(y == Ints(3, 6), "a kernel's first launch");
}

/// What the program made earlier, with 3 in each element once its launch is done.
struct Holdings {
  kiln::queue queue{chosenDevice(), kiln::timing::on};
  kiln::buffer<int> y{queue.device(), count, 1};
  kiln::event launched = sample::axpy(kiln::range{count}.on(queue), 2, y, y);
};

/// Runs each step, and accepts an error from it that has `reason` in its message. The host gives none.
void tryEverything(const Holdings *held, const char *reason) {
  const auto attempt = [&](const auto &step) {
    try {
      step();
    } catch (const kiln::error &error) {
      const std::string_view message = error.what();
      expect(std::string_view(std::getenv("KILN_DEVICE")).find("host") == std::string_view::npos &&
                 message.find(reason) != std::string_view::npos,
             error.what());
    }
  };
  attempt(launchOnArrays);
  attempt(launchAnotherKernel);
  attempt([] { launchOnBuffers(chosenDevice()); });
  attempt([] { chosenDevice().wait(); });
  if (held != nullptr) {
    attempt([&] { held->queue.wait(); });
    attempt([&] { expect(held->launched.seconds() > 0, "an earlier launch's time"); });
    attempt([&] { expect(held->y.to_vector() == Ints(count, 3), "an earlier launch's result"); });
  }
  launchOnBuffers(kiln::device{"host"});
}

struct AtItsEnd {
  bool isArmed = false;
  std::optional<Holdings> held;

  ~AtItsEnd() {
    if (isArmed)
      tryEverything(held ? &*held : nullptr, "exiting");
  }
};
AtItsEnd global;

void useInGlobal() {
  global.isArmed = true;
  global.held.emplace();
}

void useInLocalStatics() {
  static AtItsEnd beforeCompiling{true, Holdings{}};
  std::atexit([] { tryEverything(nullptr, "exiting"); });
  launchOnArrays();
  static AtItsEnd afterCompiling{true, Holdings{}};
}

/// Nothing may fail at the end of a thread other than the main one.
void useInThreadLocals() {
  struct Launcher {
    ~Launcher() {
      launchOnArrays();
      launchAnotherKernel();
    }
  };
  [[maybe_unused]] thread_local const AtItsEnd ofMainThread{true, {}};
  launchOnArrays();
  std::thread([] {
    [[maybe_unused]] thread_local const Launcher launcher;
    launchOnArrays();
  }).join();
}

void exitFromThread() {
  std::thread([] {
    useInGlobal();
    launchOnArrays();
    std::exit(0);
  }).join();
}

void forkChild(const Holdings *held, bool launches) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    if (launches)
      tryEverything(held, "forked");
    std::exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  expect(status == 0, "a child of fork ends well");
}

void forkWithWorkInFlight() {
  static const Holdings held;
  forkChild(&held, false);
  forkChild(&held, true);
  expect(held.y.to_vector() == Ints(count, 3), "the parent goes on");
}

void forkBesideThreads() {
  const kiln::device device = chosenDevice();
  launchOnBuffers(device);
  std::atomic<bool> isDone = false;
  const auto keepBusy = [&](const kiln::device &where) {
    while (!isDone)
      launchOnBuffers(where);
  };
  const std::jthread first(keepBusy, device), second(keepBusy, kiln::device{"host"});
  for (int round = 0; round < 20; ++round)
    forkChild(nullptr, round % 2 == 0);
  isDone = true;
}

} // namespace

int main(int, char **argv) {
  const std::map<std::string_view, void (*)()> scenarios{
      {"global", useInGlobal},
      {"first-use-at-exit", [] { global.isArmed = true; }},
      {"local-statics", useInLocalStatics},
      {"thread-locals", useInThreadLocals},
      {"exit-from-thread", exitFromThread},
      {"fork", forkWithWorkInFlight},
      {"fork-beside-threads", forkBesideThreads},
  };
  if (argv[1] != nullptr)
    scenarios.at(argv[1])();
  else
    for (const auto &[name, run] : scenarios)
      std::puts(std::string(name).c_str());
}
