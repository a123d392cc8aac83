// One run of `kiln compile`: what was asked for, and the steps that carry it out.
#pragma once

#include "frontend/frontend.hpp"

#include <llvm/ADT/STLFunctionalExtras.h>

#include <map>

namespace kiln {

struct JobTarget {
  detail::Descriptor stated;   ///< As the user gave it, and as the source and the manifest see it.
  detail::Descriptor complete; ///< With what its back end implies.
  /// In the portable set, double is emulated with a warning unless a policy is chosen.
  bool isPortable = false;
};

struct Job {
  std::vector<std::string> sources;
  std::string outputFolder;
  std::string name;
  std::string cppNamespace;
  std::string depfile;
  std::vector<JobTarget> targets;       ///< Sorted by name.
  std::vector<std::string> otherInputs; ///< Descriptors and the tuning file.
  std::string tuning;                   ///< That file's text, which is valid; empty for none.
  std::optional<Fp64Policy> fp64Policy;
  bool skipUnfit = false;
  bool showRemarks = false;
  unsigned threads = 1;
  FrontendOptions frontend;
  Options options;
};

/// The library as some targets see it, which the source cannot tell apart.
struct Reading {
  std::vector<size_t> targets;
  std::vector<SourceKernel> kernels;
  std::vector<DoubleOrigin> doubleOrigins;
};

struct Readings {
  std::vector<Reading> all;
  std::vector<std::string> dependencies;
};

struct Library {
  detail::Manifest manifest;
  std::map<std::string, std::string> binaries; ///< By their paths in the manifest.
};

llvm::Error compile(const Job &job);

/// Parses each source once for each group of targets that it tells apart.
llvm::Expected<Readings> readSources(const Job &job);

/// Gives the kernels their final names, checks that all targets agree on their signatures, and starts the
/// manifest. Its kernels are sorted by name.
llvm::Expected<detail::Manifest> declareKernels(const Job &job, std::vector<Reading> &readings);

/// Builds every kernel for every target, and reports each kernel that fails.
llvm::Error buildVariants(const Job &job, const std::vector<Reading> &readings, Library &library);

/// Calls `work` for each index below `count`, on up to `threads` threads.
void forEachIndex(size_t count, unsigned threads, llvm::function_ref<void(size_t)> work);

} // namespace kiln
