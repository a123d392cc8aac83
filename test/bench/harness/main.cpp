// Times Kiln against a peer on each matching device, and prints the ratios.
#include "test/bench/harness/kiln_side.hpp"
#include "test/bench/harness/measure.hpp"

#include <cmath>
#include <dlfcn.h>
#include <filesystem>
#include <memory>

namespace bench {
namespace {

constexpr const char *usage = R"(usage: kiln-bench DEVICE-PREFIX FOLDER PEER|fp64 [KERNEL...]
Runs FOLDER/suite.manifest.json against the library PEER, or the fp64 policies against each other, on each
device whose filter starts with DEVICE-PREFIX. With PEER=PREFIX, the peer runs on each device with that prefix
instead. KILN_BENCH_ROUNDS sets the number of samples.
)";

struct Session {
  kiln::device device;
  std::string folder;
  std::vector<std::string> only;
  int rounds;

  bool isGpu() const { return device.device_type() == "gpu"; }
  bool wants(const Benchmark &benchmark) const {
    return only.empty() || std::ranges::count(only, benchmark.kernel) > 0;
  }
};

std::unique_ptr<Peer> openPeer(const std::string &path, const kiln::device &device) {
  void *const library = dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW);
  void *const entry = library != nullptr ? dlsym(library, "kiln_bench_peer") : nullptr;
  if (entry == nullptr)
    fail("cannot load the peer", dlerror());
  return std::unique_ptr<Peer>{reinterpret_cast<decltype(&kiln_bench_peer)>(entry)(device.name().c_str())};
}

/// In bytes a second, read and written; 0 if the peer cannot copy.
double copyBandwidth(const Session &session, Peer &peer) {
  if (!peer.has(deviceCopy().kernel))
    return 0;
  const Problem problem = deviceCopy().make(session.isGpu());
  const double seconds = measure(problem, {{&peer, deviceCopy().kernel}}, session.rounds)[0].seconds;
  const double bandwidth = static_cast<double>(problem.streamedBytes) / seconds;
  std::printf("A device copy moves %.0f GB/s.\n", bandwidth / 1e9);
  return bandwidth;
}

/// Kiln's CUDA back end on the same card, which Vulkan is also held against.
std::unique_ptr<KilnSide> cudaTwin(const Session &session) {
  for (const kiln::device &device : kiln::devices())
    if (session.device.backend() == "vulkan" && device.backend() == "cuda" &&
        device.same_hardware(session.device))
      return std::make_unique<KilnSide>(session.folder + "/../cuda/suite.manifest.json", device);
  return nullptr;
}

void compareWithPeer(const Session &session, Peer &peer) {
  KilnSide own{session.folder + "/suite.manifest.json", session.device};
  const double copy = copyBandwidth(session, peer);
  std::printf("%-14s %9s %9s ms %7s %6s %7s\n", "kernel", "Kiln ms", peer.name(), "group", "speed", "spread");
  const std::unique_ptr<KilnSide> twin = cudaTwin(session);
  double logSum = 0, twinLogSum = 0, worst = INFINITY;
  int count = 0;
  for (const Benchmark &benchmark : suite()) {
    if (!session.wants(benchmark) || !peer.has(benchmark.kernel))
      continue;
    const Problem problem = benchmark.make(session.isGpu());
    std::vector<Entrant> entrants{{&own, benchmark.kernel}, {&peer, benchmark.kernel}};
    if (problem.rival != nullptr)
      if (const std::string rival = benchmark.kernel + std::string{" "} + problem.rival;
          peer.has(rival.c_str()))
        entrants.push_back({&peer, rival});
    const bool hasRival = entrants.size() > 2;
    if (twin)
      entrants.push_back({twin.get(), benchmark.kernel});
    const std::vector<Timing> times = measure(problem, entrants, session.rounds);

    const double speed = times[1].seconds / times[0].seconds;
    const auto &shape = times[1].group;
    const std::string group =
        shape[0] == 0 ? "default" : std::to_string(shape[0]) + "x" + std::to_string(shape[1]);
    std::printf("%-14s %9.3f %12.3f %7s %6.2f %6.1f%%", benchmark.kernel, 1e3 * times[0].seconds,
                1e3 * times[1].seconds, group.c_str(), speed,
                100 * std::max(times[0].spread, times[1].spread));
    if (problem.streamedBytes != 0 && copy != 0)
      std::printf("  %.0f%% of a copy;",
                  100 * static_cast<double>(problem.streamedBytes) / times[0].seconds / copy);
    if (hasRival)
      std::printf("  %s: %.3f ms", problem.rival, 1e3 * times[2].seconds);
    if (twin) {
      std::printf("  %.2f of Kiln on CUDA", times.back().seconds / times[0].seconds);
      twinLogSum += std::log(times.back().seconds / times[0].seconds);
    }
    std::puts("");
    logSum += std::log(speed);
    worst = std::min(worst, speed);
    ++count;
  }
  if (count > 0)
    std::printf("Kiln's speed over the peer's: geometric mean %.2f, worst %.2f\n", std::exp(logSum / count),
                worst);
  if (twin && count > 0)
    std::printf("Its speed over Kiln's on CUDA: geometric mean %.2f\n", std::exp(twinLogSum / count));
}

void comparePolicies(const Session &session) {
  KilnSide native{session.folder + "/fp64_native.manifest.json", session.device},
      emulated{session.folder + "/fp64_emulate.manifest.json", session.device},
      demoted{session.folder + "/fp64_demote.manifest.json", session.device};
  std::printf("%-16s %10s %9s %9s  (times the native time)\n", "kernel", "native ms", "emulate", "demote");
  for (const Benchmark &benchmark : fp64Suite()) {
    if (!session.wants(benchmark))
      continue;
    const char *const kernel = benchmark.kernel;
    const std::vector<Timing> times =
        measure(benchmark.make(session.isGpu()),
                {{&native, kernel}, {&emulated, kernel}, {&demoted, kernel, 1e-5}}, session.rounds);
    std::printf("%-16s %10.3f %9.2f %9.2f\n", kernel, 1e3 * times[0].seconds,
                times[1].seconds / times[0].seconds, times[2].seconds / times[0].seconds);
  }
}

void compareWithPeers(const Session &session, const std::string &peer) {
  const std::size_t split = peer.rfind(".so=");
  if (split == std::string::npos)
    return compareWithPeer(session, *openPeer(peer, session.device));
  for (const kiln::device &other : kiln::devices())
    if (other.filter().starts_with(peer.substr(split + 4))) {
      std::printf("Against %s: %s\n", other.filter().c_str(), other.name().c_str());
      compareWithPeer(session, *openPeer(peer.substr(0, split + 3), other));
    }
}

int run(const std::vector<std::string> &words) {
  for (const std::string &name : std::span(words).subspan(3))
    if (std::ranges::count(suite(), name, &Benchmark::kernel) +
            std::ranges::count(fp64Suite(), name, &Benchmark::kernel) ==
        0)
      fail("there is no such section or kernel", name.c_str());
  const char *const rounds = std::getenv("KILN_BENCH_ROUNDS");
  bool found = false;
  for (const kiln::device &device : kiln::devices()) {
    if (!device.filter().starts_with(words[0]))
      continue;
    found = true;
    std::printf("\n%s: %s\n", device.filter().c_str(), device.name().c_str());
    const Session session{device,
                          words[1],
                          {words.begin() + 3, words.end()},
                          rounds != nullptr ? std::max(std::atoi(rounds), 1) : 15};
    if (words[2] == "fp64")
      comparePolicies(session);
    else
      compareWithPeers(session, words[2]);
  }
  if (!found)
    std::printf("\nskipped: no %s device\n", words[0].c_str());
  return found ? 0 : 77;
}

} // namespace
} // namespace bench

int main(int count, char **words) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  if (count < 4) {
    std::fputs(bench::usage, stderr);
    return 2;
  }
  try {
    return bench::run({words + 1, words + count});
  } catch (const std::exception &error) {
    bench::fail("Kiln", error.what());
  }
}
