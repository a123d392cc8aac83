// Stands between the stub and a driver, and makes one call fail. Devices are found once in a process, so each
// fault gets a process of its own.
#pragma once

#include <kiln/runtime.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <map>
#include <string_view>
#include <sys/wait.h>
#include <tuple>
#include <type_traits>
#include <unistd.h>
#include <vector>

namespace kiln::test {

struct Fault {
  std::string_view call;
  int countdown; ///< The calls of that function that succeed first.
  int code;

  bool hasStruck() const { return countdown < 0; }
};
inline Fault fault;

/// The calls of each function that reached the driver.
inline std::map<std::string_view, int> callsPassed;

struct Wrapped {
  const char *name;
  void *address;
  void **real;
  bool canFail;
};

inline bool releases(std::string_view call) {
  return std::ranges::any_of(std::array{"Destroy", "Free", "Release", "Unload", "Pop"},
                             [&](const char *word) { return call.find(word) != std::string_view::npos; });
}

template <int Number, class Function>
struct Wrapper;

template <int Number, class Result, class... Args>
struct Wrapper<Number, Result (*)(Args...)> {
  static constexpr bool returnsCode = std::is_same_v<Result, int> || std::is_enum_v<Result>;
  /// OpenCL returns an object, and the code through the last argument.
  static constexpr bool passesCode =
      std::is_pointer_v<Result> &&
      std::is_same_v<std::tuple_element_t<sizeof...(Args), std::tuple<Result *, Args...>>, int *>;
  static inline const char *name = nullptr;
  static inline void *real = nullptr;

  static Result call(Args... args) {
    const auto pass = [&] {
      ++callsPassed[name];
      return reinterpret_cast<Result (*)(Args...)>(real)(args...);
    };
    if (fault.call != name || fault.countdown-- != 0)
      return pass();
    if constexpr (returnsCode) {
      // The stub cannot know what became of an object whose release failed, so here it is gone.
      if (releases(name))
        pass();
      return static_cast<Result>(fault.code);
    } else if constexpr (passesCode) {
      *std::get<sizeof...(Args) - 1>(std::tie(args...)) = fault.code;
      return nullptr;
    } else {
      return pass();
    }
  }

  static Wrapped describe(const char *function) {
    return {name = function, reinterpret_cast<void *>(&call), &real, returnsCode || passesCode};
  }
};

/// The entry for a list of Wrapped.
#define KILN_WRAP(name, ...)                                                                                 \
  ::kiln::test::Wrapper<__COUNTER__, std::add_pointer_t<__VA_ARGS__>>::describe(#name),

/// The wrapper of `symbol` around `real`; null unless there are both.
inline void *wrap(const std::vector<Wrapped> &wrappers, std::string_view symbol, void *real) {
  const auto found = std::ranges::find_if(wrappers, [&](const Wrapped &each) { return each.name == symbol; });
  if (found == wrappers.end() || real == nullptr)
    return nullptr;
  *found->real = real;
  return found->address;
}

enum Verdict : std::uint8_t { Survived, Misbehaved, NotReached };

template <class Judge>
int verdictOfChild(Judge judge) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    const Verdict verdict = judge();
    std::fflush(nullptr);
    _exit(verdict);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : Misbehaved;
}

struct Tally {
  int survived = 0;
  int failed = 0;

  /// Makes the first call of a function fail, then the second, and so on up to `most`. `behaves` runs in the
  /// child.
  void inject(const char *call, int code, int most, bool (*behaves)()) {
    for (int countdown = 0; countdown < most; ++countdown) {
      const int verdict = verdictOfChild([&] {
        fault = {call, countdown, code};
        return !behaves() ? Misbehaved : fault.hasStruck() ? Survived : NotReached;
      });
      if (verdict == NotReached && countdown > 0)
        return;
      if (verdict != Survived) {
        ++failed;
        std::printf("FAIL: %s gives %d at call %d: %s\n", call, code, countdown,
                    verdict == NotReached ? "never called" : "the stub misbehaves");
        return;
      }
      ++survived;
    }
  }

  /// For a fault that is no error code, which `behaves` brings about itself.
  void endure(const char *what, bool (*behaves)()) {
    const bool passes = verdictOfChild([&] { return behaves() ? Survived : Misbehaved; }) == Survived;
    ++(passes ? survived : failed);
    if (!passes)
      std::printf("FAIL: %s: the stub misbehaves\n", what);
  }

  int report() const {
    std::printf("%d faults survived, %d not\n", survived, failed);
    return failed == 0 && survived > 0 ? 0 : 1;
  }
};

} // namespace kiln::test
