// `kiln-rt tune`: times each way of running a flat kernel, and records the fastest.
#include "runtime-stub/format/tuning.hpp"
#include "runtime-stub/kiln-rt/call.hpp"
#include "runtime-stub/kiln-rt/replace_file.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <set>
#include <tuple>

namespace kiln::rt {
namespace {

using Group = std::array<std::uint32_t, 3>;

struct Candidate {
  std::uint32_t itemsPerThread;
  Group group;
  std::vector<double> seconds{};

  double median() {
    std::ranges::sort(seconds);
    return seconds[seconds.size() / 2];
  }
};

std::vector<Group> groupShapes(const kiln_launch_config &config, const detail::Variant &variant) {
  std::vector<Group> shapes{Group{}};
  if (variant.general.groupSize[0] != 0 || config.group[0] != 0)
    return shapes;
  for (std::uint32_t threads = 64; threads <= 1024; threads *= 2)
    for (std::uint32_t rows = 1; rows <= (config.rank > 1 ? 16 : 1) && threads / rows >= 16; rows *= 2)
      shapes.push_back({threads / rows, rows, 1});
  return shapes;
}

/// Floats may differ by rounding, since fusing and the order of atomic additions may differ.
template <class Real>
bool nearlyEqual(const std::string &a, const std::string &b, Real tolerance) {
  std::vector<Real> left(a.size() / sizeof(Real));
  std::vector<Real> right(left.size());
  std::memcpy(left.data(), a.data(), a.size());
  std::memcpy(right.data(), b.data(), b.size());
  return std::ranges::equal(left, right, [&](Real x, Real y) {
    return x == y || (std::isnan(x) && std::isnan(y)) || std::fabs(x - y) <= tolerance * std::fabs(x);
  });
}

/// Runs the call on device memory, so that no copy is timed.
class Bench {
public:
  explicit Bench(Call &call) : call(call), given(call.config) {
    kiln_device *found = nullptr;
    try {
      found = call.loaded.current_device().handle();
    } catch (const error &) {
      detail::check(kiln_device_find_for_kernel(nullptr, call.loaded.handle(), call.index, &found));
    }
    work.emplace(device{found});
    call.config.queue = work->handle();
    for (std::size_t i = 0; i < call.args.size(); ++i) {
      const bool isArray = call.kernel().args[i].isArray();
      buffers.emplace_back(device{found}, isArray ? call.values[i].array().data.size() : 0);
      if (!isArray)
        continue;
      call.args[i].kind = KILN_ARG_BUFFER;
      call.args[i].buffer = buffers[i].handle();
      restore(i);
    }
  }

  event launch(const Candidate &candidate) {
    call.config.items_per_thread = candidate.itemsPerThread;
    std::copy_n(candidate.group[0] != 0 ? candidate.group.data() : given.group, 3, call.config.group);
    return call.launch();
  }

  /// Runs once from the given values. Returns the entry point's symbol, and leaves the results in `written`.
  std::string runOnce(const Candidate &candidate, std::vector<std::string> &written) {
    for (std::size_t i = 0; i < buffers.size(); ++i)
      if (call.mayWrite(i))
        restore(i);
    const event done = launch(candidate);
    done.wait();
    target = done.target();
    written.assign(buffers.size(), {});
    for (std::size_t i = 0; i < buffers.size(); ++i)
      if (call.mayWrite(i)) {
        written[i].resize(buffers[i].size());
        buffers[i].copy_to(written[i]);
      }
    return done.entry();
  }

  double time(const Candidate &candidate, int launches) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < launches; ++i)
      launch(candidate);
    work->wait();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / launches;
  }

  device where() const { return work->device(); }
  std::string target;

private:
  void restore(std::size_t arg) { buffers[arg].copy_from(call.values[arg].array().data); }

  Call &call;
  kiln_launch_config given;
  std::optional<queue> work;
  std::vector<buffer<char>> buffers;
};

void checkAgreement(const Call &call, const Candidate &candidate, const std::vector<std::string> &expected,
                    const std::vector<std::string> &got) {
  for (std::size_t i = 0; i < got.size(); ++i) {
    const detail::Argument &parameter = call.kernel().args[i];
    using enum detail::ElementType;
    const bool isFloat = parameter.element == F32 || parameter.element == C64;
    const bool isDouble = parameter.element == F64 || parameter.element == C128;
    if (got[i] != expected[i] && !(isFloat && nearlyEqual(expected[i], got[i], 1e-4F)) &&
        !(isDouble && nearlyEqual(expected[i], got[i], 1e-12)))
      throw InputError(
          "kernel '" + call.kernel().name + "' gives another '" + parameter.name + "' with " +
          std::to_string(candidate.itemsPerThread) + " items a thread in groups of " +
          std::to_string(candidate.group[0]) + "x" + std::to_string(candidate.group[1]) +
          ", so nothing was written. Do its items race, or does its result depend on their order?");
  }
}

/// Those that the launch can use, each checked against the plainest.
std::vector<Candidate> findCandidates(Call &call, Bench &bench) {
  std::vector<std::string> expected;
  std::vector<std::string> got;
  bench.runOnce({1, {}}, expected);
  const detail::Variant &variant =
      *std::ranges::find(call.kernel().variants, bench.target, &detail::Variant::target);
  if (variant.grouped)
    throw InputError("kernel '" + call.kernel().name +
                     "' uses its group, so its source fixes what could be tuned");

  std::set<std::uint32_t> counts{1};
  for (const detail::EntryPoint &version : variant.versions)
    counts.insert(version.itemsPerThread[0]);
  std::vector<Candidate> candidates;
  const std::vector<Group> shapes = groupShapes(call.config, variant);
  for (const std::uint32_t count : counts)
    for (const Group &group : shapes) {
      std::string entry;
      try {
        entry = bench.runOnce({count, group}, got);
      } catch (const error &failure) {
        if (failure.status() != KILN_ERROR_INVALID_ARGUMENT) // Such as a group that is too large.
          throw;
        continue;
      }
      const auto version = std::ranges::find(variant.versions, entry, &detail::EntryPoint::symbol);
      if ((version == variant.versions.end() ? 1 : version->itemsPerThread[0]) == count)
        checkAgreement(call, candidates.emplace_back(Candidate{count, group}), expected, got);
    }
  return candidates;
}

/// The file's other lines stay.
std::string withLine(const std::string &path, const detail::Tuned &best) {
  std::string old;
  if (!detail::readTuningFile(path.c_str(), old) && errno != ENOENT)
    throw InputError("cannot read " + path + ": " + std::strerror(errno));
  if (old.empty())
    old.append(detail::tuningHeader)
        .append("# library, kernel, target, device, items per thread, group x, y, z\n");
  if (!old.ends_with('\n'))
    old += '\n';
  const auto key = [](const detail::Tuned &each) {
    return std::tie(each.library, each.kernel, each.target, each.device);
  };
  std::string text;
  std::size_t taken = 0;
  detail::TuningReader reader(old);
  for (detail::Tuned other; reader.next(other);)
    if (key(other) == key(best)) {
      const auto start = static_cast<std::size_t>(other.library.data() - old.data());
      text.append(old, taken, start - taken);
      taken = old.find_first_of("\r\n", start) + 1;
      taken += old.compare(taken - 1, 2, "\r\n") == 0 ? 1 : 0;
    }
  if (!reader.problem().empty())
    throw InputError(path + ": " + reader.problem());
  return text.append(old, taken) + print(best);
}

} // namespace

int tuneKernel(const RunOptions &options) {
  unsetenv("KILN_TUNING");
  Call call(options);
  Bench bench(call);
  std::vector<Candidate> candidates = findCandidates(call, bench);

  // The candidates take turns, so that a drifting clock or a busy machine treats them alike.
  constexpr int rounds = 7;
  constexpr double batchSeconds = 0.004;
  const int launches =
      static_cast<int>(std::clamp(batchSeconds / bench.time(candidates.front(), 1), 1.0, 200.0));
  for (int round = 0; round < rounds; ++round)
    for (Candidate &candidate : candidates)
      candidate.seconds.push_back(bench.time(candidate, launches));

  Candidate &best = *std::ranges::min_element(candidates, {}, [](Candidate &each) { return each.median(); });
  std::printf("%s on %s, target %s\nitems a thread  group       ms\n", call.kernel().name.c_str(),
              bench.where().name().c_str(), bench.target.c_str());
  for (Candidate &each : candidates) {
    const std::string group =
        each.group[0] == 0 ? "default" : std::to_string(each.group[0]) + "x" + std::to_string(each.group[1]);
    std::printf("%14u  %-7s %8.4f%s\n", each.itemsPerThread, group.c_str(), 1e3 * each.median(),
                &each == &best ? "  fastest" : "");
  }
  replaceFile(options.out, withLine(options.out, {call.manifest.library, call.kernel().name, bench.target,
                                                  bench.where().name(), best.itemsPerThread, best.group}));
  return 0;
}

} // namespace kiln::rt
