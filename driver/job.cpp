#include "driver/job.hpp"

#include "driver/output.hpp"

#include <llvm/Support/thread.h>

#include <atomic>

namespace kiln {

llvm::Error compile(const Job &job) {
  llvm::Expected<Readings> readings = readSources(job);
  if (!readings)
    return readings.takeError();
  Library library;
  if (llvm::Error error = declareKernels(job, readings->all).moveInto(library.manifest))
    return error;
  if (llvm::Error error = buildVariants(job, readings->all, library))
    return error;
  llvm::append_range(readings->dependencies, job.otherInputs);
  if (!job.depfile.empty())
    if (llvm::Error error =
            writeDepfile(job.depfile, manifestPath(job.outputFolder, job.name), readings->dependencies))
      return error;
  return writeLibrary(job.outputFolder, library);
}

void forEachIndex(size_t count, unsigned threads, llvm::function_ref<void(size_t)> work) {
  std::atomic<size_t> next = 0;
  const auto worker = [&] {
    for (size_t index = next++; index < count; index = next++)
      work(index);
  };
  // Clang and LLVM recurse deeply, so each thread gets the stack that a main thread has.
  constexpr unsigned stackBytes = 8 << 20;
  std::vector<llvm::thread> helpers;
  for (size_t i = 1; i < std::min<size_t>(threads, count); ++i)
    helpers.emplace_back(std::optional(stackBytes), worker);
  worker();
  for (llvm::thread &helper : helpers)
    helper.join();
}

} // namespace kiln
