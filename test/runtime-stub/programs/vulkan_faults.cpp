// Makes each Vulkan call that can fail do so, at each of its first calls, over a real driver. The stub must
// report that, and work at the next try; after a lost device it must go on failing. Devices are found once in
// a process, so each fault gets a process of its own.
#include "runtime-stub/vulkan/api.hpp"

#include <kiln-sample-kernels.kiln.hpp>

#include <cstdio>
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

namespace {

struct Fault {
  std::string_view call;
  int countdown;
  VkResult result;
};
Fault fault;
bool hasTimedOut = false;

template <int Number, class Function>
struct Wrapper;

template <int Number, class Result, class... Args>
struct Wrapper<Number, Result (*)(Args...)> {
  static constexpr bool canFail = std::is_same_v<Result, VkResult>;
  static inline const char *name = nullptr;

  static Result call(Args... args) {
    if constexpr (canFail) {
      if (fault.call == name && fault.countdown-- == 0)
        return fault.result;
      // The counter is read only after a wait that timed out.
      if (name == std::string_view("vkWaitSemaphores") && (hasTimedOut = !hasTimedOut))
        return VK_TIMEOUT;
    }
    static const auto real =
        reinterpret_cast<Result (*)(Args...)>(dlsym(dlopen("libvulkan.so.1", RTLD_NOW), name));
    return real(args...);
  }
};

struct Wrapped {
  const char *name;
  void *address;
  bool canFail;
};

template <class W>
Wrapped wrapped(const char *name) {
  W::name = name;
  return {name, reinterpret_cast<void *>(&W::call), W::canFail};
}

const std::vector<Wrapped> &wrappers() {
#define WRAP(name) wrapped<Wrapper<__COUNTER__, PFN_##name>>(#name),
  static const std::vector<Wrapped> all{KILN_VK_FUNCTIONS(WRAP)};
  return all;
}

void *resolve(const char *, const char *symbol) {
  for (const Wrapped &each : wrappers())
    if (each.name == std::string_view(symbol))
      return each.address;
  return nullptr;
}

kiln_status attempt() {
  try {
    const kiln::queue queue{kiln::device{"vulkan"}, kiln::timing::on};
    std::vector<float> values{1 + 0x1p-20F, 1 - 0x1p-20F, -1};
    sample::fuse(kiln::range{1}.on(queue), values).seconds();
    // Command buffers are reset only once all of them have been used.
    const kiln::buffer<int> count{queue.device(), 1, 0};
    const kiln::buffer<int> one{queue.device(), 1, 1};
    const int launches = fault.call == "vkResetCommandBuffer" ? 300 : 1;
    for (int i = 0; i < launches; ++i)
      sample::axpy(kiln::range{1}, 1, one, count);
    if (values[0] != -0x1p-40F || count.to_vector()[0] != launches)
      _exit(3);
    return KILN_OK;
  } catch (const kiln::error &error) {
    return error.status();
  }
}

bool behaves() {
  kiln_set_driver_resolver(resolve);
  const kiln_status first = attempt();
  if (fault.countdown >= 0)
    return first == KILN_OK;
  if (fault.result == VK_ERROR_DEVICE_LOST)
    return first == KILN_ERROR_DRIVER && attempt() == KILN_ERROR_DRIVER;
  if (fault.call == "vkCreateInstance" || fault.call.starts_with("vkEnumerate"))
    return first == KILN_ERROR_NO_DEVICE || first == KILN_OK; // Another device may take its place.
  return first == KILN_ERROR_OUT_OF_MEMORY && attempt() == KILN_OK;
}

enum Verdict : std::uint8_t { Survived, Misbehaved, NotReached };

int inChild(const Fault &planned) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    fault = planned;
    const Verdict verdict = !behaves() ? Misbehaved : fault.countdown >= 0 ? NotReached : Survived;
    std::fflush(nullptr);
    _exit(verdict);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : Misbehaved;
}

} // namespace

int main() {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  int survived = 0;
  int failed = 0;
  const auto inject = [&](const char *call, VkResult result) {
    for (const int countdown : {0, 1, 2}) {
      const int verdict = inChild({call, countdown, result});
      if (verdict == NotReached && countdown > 0)
        return;
      ++(verdict == Survived ? survived : failed);
      if (verdict != Survived)
        std::printf("FAIL: %s gives %d at call %d: verdict %d\n", call, result, countdown, verdict);
    }
  };
  for (const Wrapped &each : wrappers())
    if (each.canFail)
      inject(each.name, VK_ERROR_OUT_OF_HOST_MEMORY);
  for (const char *call : {"vkQueueSubmit", "vkWaitSemaphores", "vkGetSemaphoreCounterValue"})
    inject(call, VK_ERROR_DEVICE_LOST);
  std::printf("%d faults survived, %d not\n", survived, failed);
  return failed == 0 ? 0 : 1;
}
