#include "driver/compile_request.hpp"

#include "targets/backend.hpp"
#include "targets/descriptor/presets.hpp"
#include "targets/descriptor/tuning.hpp"

#include <clang/Basic/IdentifierTable.h>
#include <clang/Basic/LangOptions.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>

namespace kiln {
using namespace llvm;
namespace {

bool isIdentifier(StringRef text) {
  if (text.empty() || isDigit(text.front()) ||
      !all_of(text, [](char each) { return isAlnum(each) || each == '_'; }))
    return false;
  clang::LangOptions language;
  language.CPlusPlus = language.CPlusPlus11 = language.CPlusPlus20 = true;
  language.Bool = language.WChar = language.Char8 = language.CXXOperatorNames = true;
  return clang::IdentifierTable(language).get(text).getTokenID() == clang::tok::identifier;
}

Error chooseNames(Job &job) {
  if (job.name.empty())
    job.name = sys::path::stem(job.sources.front());
  if (job.name.empty() || job.name.front() == '.' || job.name.find_first_of("/\\\"\n") != std::string::npos)
    return inputError(
        "'" + job.name +
        "' cannot be a library's name, which is part of its files' names; give one with --name");
  if (!job.cppNamespace.empty()) {
    if (!all_of(split(job.cppNamespace, "::"), isIdentifier))
      return inputError("--namespace takes C++ identifiers joined by '::', not '" + job.cppNamespace + "'");
    return Error::success();
  }
  for (const char letter : job.name)
    job.cppNamespace += isAlnum(letter) ? letter : '_';
  // The header's namespace would collide with the program's own main().
  if (!isIdentifier(job.cppNamespace) || job.cppNamespace == "main")
    job.cppNamespace = "kernels_" + job.cppNamespace;
  return Error::success();
}

Error addTargets(Job &job, const std::string &text, bool &wrongUsage) {
  detail::Result<detail::ParsedTargets> parsed = detail::parseTargets(text);
  if (const auto *problem = std::get_if<detail::Problem>(&parsed)) {
    wrongUsage = !sys::fs::exists(text) && !StringRef(text).ends_with_insensitive(".json");
    return inputError(problem->message);
  }
  const auto &[targets, file] = std::get<detail::ParsedTargets>(parsed);
  if (!file.empty())
    job.otherInputs.push_back(file);
  for (const detail::Descriptor &target : targets) {
    Expected<const Backend &> backend = backendFor(target.device.backend);
    if (!backend)
      return backend.takeError();
    Expected<detail::Descriptor> complete = backend->complete(target);
    if (!complete)
      return complete.takeError();
    if (none_of(job.targets, [&](const JobTarget &other) { return other.stated.name == target.name; }))
      job.targets.push_back(
          {target, *complete, StringRef(text).trim().equals_insensitive(detail::portableSetName)});
  }
  return Error::success();
}

Error readTuning(Job &job, const std::string &path) {
  if (!detail::readTuningFile(path.c_str(), job.tuning))
    return inputError("cannot read " + path + ": " + std::strerror(errno));
  detail::TuningReader reader(job.tuning);
  for (detail::Tuned tuned; reader.next(tuned);)
    continue;
  job.otherInputs.push_back(path);
  return reader.problem().empty() ? Error::success() : inputError(path + ": " + reader.problem());
}

std::string defaultCacheFolder() {
  if (const char *named = std::getenv("KILN_CACHE_DIR"))
    return named;
  SmallString<128> folder;
  return sys::path::cache_directory(folder) ? (folder + "/kiln").str() : "";
}

std::string absoluteFolder(StringRef folder) {
  SmallString<128> path(folder);
  (void)sys::fs::make_absolute(path).value();
  sys::path::remove_dots(path, true);
  return path.str().rtrim('/').str();
}

} // namespace

Expected<Job> makeJob(const CompileRequest &request, bool &wrongUsage) {
  Job job = request.job;
  wrongUsage = true;
  if (Error error = chooseNames(job))
    return error;
  wrongUsage = false;
  for (const std::string &text :
       request.targets.empty() ? std::vector<std::string>{detail::portableSetName} : request.targets)
    if (Error error = addTargets(job, text, wrongUsage))
      return error;
  sort(job.targets, [](const JobTarget &a, const JobTarget &b) { return a.stated.name < b.stated.name; });
  if (job.options.checked && none_of(job.targets, [](const JobTarget &target) {
        return target.stated.device.backend == detail::Backend::Host;
      })) {
    Diagnostic warning({}, "--checked affects only the host back end; add --target host:cpu");
    warning.isWarning = true;
    print(warning, errs());
  }

  if (!request.tuningFile.empty())
    if (Error error = readTuning(job, request.tuningFile))
      return error;
  for (const std::string &source : job.sources) {
    if (!sys::fs::is_regular_file(source))
      return inputError("cannot read the source " + source +
                        (sys::fs::exists(source) ? ": it is not a file" : ": no such file"));
    job.options.sourceRoots.push_back(absoluteFolder(sys::path::parent_path(source)));
  }
  for (const std::string &folder : job.frontend.includeFolders)
    job.options.sourceRoots.push_back(absoluteFolder(folder));
  if (request.noCache)
    job.frontend.cacheFolder.clear();
  else if (job.frontend.cacheFolder.empty())
    job.frontend.cacheFolder = defaultCacheFolder();
  if (!job.frontend.cacheFolder.empty())
    job.frontend.cacheFolder = absoluteFolder(job.frontend.cacheFolder);
  job.frontend.colour = errs().colors_enabled();
  return job;
}

} // namespace kiln
