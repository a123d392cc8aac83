// One side of a benchmark: Kiln, or a peer that another toolchain built. A peer is a shared library that may
// come from another compiler, so only plain data crosses this interface, and an error ends the program.
#pragma once

#include <cstddef>
#include <cstdio>
#include <cstdlib>

namespace bench {

struct Argument {
  void *array;       ///< From allocate; null for a scalar.
  const void *value; ///< A scalar's bytes.
  std::size_t bytes; ///< Of the scalar or the whole array.
  std::size_t count; ///< The array's elements.
};

struct Dispatch {
  const char *kernel;
  const Argument *arguments;
  std::size_t argumentCount;
  std::size_t range[2];
  std::size_t group[2]; ///< Zeros leave the choice to the side.
};

class Peer {
public:
  virtual ~Peer() = default;

  virtual const char *name() const = 0;
  /// A kernel of the suite, or a further version of one, such as "sgemm cuBLAS".
  virtual bool has(const char *kernel) const = 0;
  /// Whether the harness should search for a flat kernel's best group size.
  virtual bool wantsTuning() const = 0;

  virtual void *allocate(std::size_t bytes) = 0;
  virtual void release(void *array) = 0;
  virtual void upload(void *array, const void *from, std::size_t bytes) = 0;
  virtual void download(void *to, void *array, std::size_t bytes) = 0;
  /// Launches `times` times in order, and waits.
  virtual void run(const Dispatch &dispatch, int times) = 0;
};

[[noreturn]] inline void fail(const char *what, const char *why) {
  std::fprintf(stderr, "bench: %s: %s\n", what, why);
  std::exit(1);
}

} // namespace bench

/// What a peer's library exports: the peer on the device that its driver calls `deviceName`.
extern "C" bench::Peer *kiln_bench_peer(const char *deviceName);
