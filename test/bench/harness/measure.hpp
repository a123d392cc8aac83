// Times several sides on one problem.
#pragma once

#include "test/bench/harness/problem.hpp"
#include "test/bench/peers/peer.hpp"

namespace bench {

struct Entrant {
  Peer *side;
  std::string kernel;
  double doubleTolerance = 1e-13;
};

struct Timing {
  double seconds; ///< The median for one launch.
  double spread;  ///< The distance between the quartiles, relative to the median.
  std::size_t group[2];
};

/// Checks each entrant's result, and ends the program if one is wrong. The entrants then take turns, so that
/// a change in the machine's load reaches them all. A sample is a batch of launches and one wait.
std::vector<Timing> measure(const Problem &problem, const std::vector<Entrant> &entrants, int rounds);

} // namespace bench
