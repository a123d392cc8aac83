// What a benchmark computes: seeded arguments, a range, and a check of the result.
#pragma once

#include <cstring>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace bench {

/// A scalar, or an array's first contents.
struct Data {
  std::vector<std::byte> bytes;
  std::size_t count = 0; ///< 0 for a scalar.
  bool isResult = false;

  template <class T>
  std::span<const T> as() const {
    return {reinterpret_cast<const T *>(bytes.data()), bytes.size() / sizeof(T)};
  }
};

/// The arguments before a launch and, with only the results filled in, after it.
struct Outcome {
  const std::vector<Data> &before, &after;
  double doubleTolerance;
};

struct Problem {
  std::vector<Data> arguments;
  std::size_t range[2];
  std::function<bool(const Outcome &)> isRight;
  std::size_t group[2] = {};     ///< Zeros for a flat kernel.
  std::size_t streamedBytes = 0; ///< What a streaming kernel reads and writes.
  const char *rival = nullptr;   ///< A further version that a peer may have.
};

struct Benchmark {
  const char *kernel;
  Problem (*make)(bool gpu); ///< A streaming kernel's arrays exceed the caches of either kind of device.
};

std::span<const Benchmark> suite();
std::span<const Benchmark> fp64Suite();
Benchmark deviceCopy();

} // namespace bench
