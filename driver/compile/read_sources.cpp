#include "driver/compile/job.hpp"

#include <llvm/ADT/StringSet.h>
#include <llvm/Support/Path.h>

#include <deque>

namespace kiln {
namespace {

struct Parse {
  size_t source;
  size_t target;
  ParsedSource result;
};

class SourceReader {
public:
  SourceReader(const Job &job, Report &report) : job(job), report(report) {}

  /// Which facts a source reads shows only once it is parsed, so this goes in rounds.
  llvm::Error parseAll() {
    for (size_t done = 0; planRound(), done < parses.size(); done = parses.size()) {
      forEachIndex(job, "parsing", parses.size() - done, [&](size_t index) {
        Parse &parse = parses[done + index];
        parse.result = parseSource(job.sources[parse.source], job.targets[parse.target].stated, job.frontend,
                                   job.options);
      });
      bool failed = false;
      for (const Parse &parse : llvm::drop_begin(parses, done)) {
        show(parse);
        report.filesParsed.insert(parse.result.dependencies.begin(), parse.result.dependencies.end());
        failed |= parse.result.failed;
      }
      if (failed)
        return llvm::make_error<InputError>();
    }
    return llvm::Error::success();
  }

  /// One source may instantiate a template that others only include.
  void warnOfUnusedTemplates() {
    // Sources may spell a header's path differently.
    const auto keyOf = [](const ParsedSource::KernelTemplate &pattern) {
      return std::tuple(pattern.name, llvm::sys::path::filename(pattern.location.file).str(),
                        pattern.location.line, pattern.location.column);
    };
    std::map<decltype(keyOf({})), ParsedSource::KernelTemplate> templates;
    for (const Parse &parse : parses)
      for (const ParsedSource::KernelTemplate &pattern : parse.result.templates)
        templates.try_emplace(keyOf(pattern), pattern).first->second.isInstantiated |= pattern.isInstantiated;
    for (const ParsedSource::KernelTemplate &pattern : llvm::make_second_range(templates)) {
      if (pattern.isInstantiated)
        continue;
      Diagnostic warning(pattern.location, "kernel template '" + pattern.name +
                                               "' has no explicit instantiation, so nothing is built for it");
      warning.isWarning = true;
      report.show(warning);
    }
  }

  const ParsedSource *find(size_t source, size_t target) const {
    for (const Parse &parse : parses)
      if (parse.source == source &&
          agreeOn(parse.result.factsRead, job.targets[parse.target].stated, job.targets[target].stated))
        return &parse.result;
    return nullptr;
  }

private:
  /// Adds one target for each way in which those without a parse differ in what the source has read so far.
  void planRound() {
    std::vector<Parse> planned;
    for (size_t source = 0; source < job.sources.size(); ++source) {
      FactMask read = 0;
      for (const Parse &parse : parses)
        read |= parse.source == source ? parse.result.factsRead : 0;
      for (size_t target = 0; target < job.targets.size(); ++target)
        if (!find(source, target) && llvm::none_of(planned, [&](const Parse &other) {
              return other.source == source &&
                     agreeOn(read, job.targets[other.target].stated, job.targets[target].stated);
            }))
          planned.push_back({source, target, {}});
    }
    parses.insert(parses.end(), planned.begin(), planned.end());
  }

  void show(const Parse &parse) {
    if (!shown.insert(parse.result.messages.text).second)
      return;
    llvm::errs() << parse.result.messages.text;
    llvm::append_range(report.diagnostics, parse.result.messages.diagnostics);
    if (parse.result.failed && parse.result.factsRead != 0 && job.targets.size() > 1)
      llvm::errs() << "note: while compiling for the target '" << job.targets[parse.target].stated.name
                   << "'\n";
  }

  const Job &job;
  Report &report;
  std::deque<Parse> parses;
  llvm::StringSet<> shown;
};

} // namespace

llvm::Expected<std::vector<Reading>> readSources(const Job &job, Report &report) {
  SourceReader reader(job, report);
  if (llvm::Error error = reader.parseAll())
    return error;
  reader.warnOfUnusedTemplates();

  std::vector<Reading> readings;
  std::map<std::vector<const ParsedSource *>, size_t> known;
  for (size_t target = 0; target < job.targets.size(); ++target) {
    std::vector<const ParsedSource *> sources(job.sources.size());
    for (size_t source = 0; source < sources.size(); ++source)
      sources[source] = reader.find(source, target);
    const auto [place, isNew] = known.try_emplace(sources, readings.size());
    if (isNew) {
      Reading &reading = readings.emplace_back();
      if (llvm::Error error = linkKernels(sources).moveInto(reading.kernels))
        return error;
      for (const ParsedSource *source : sources)
        llvm::append_range(reading.doubleOrigins, source->doubleOrigins);
    }
    readings[place->second].targets.push_back(target);
  }
  return readings;
}

} // namespace kiln
