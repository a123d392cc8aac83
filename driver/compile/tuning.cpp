#include "driver/compile/tuning.hpp"

#include "codegen/base/diagnostic.hpp"

#include <cstring>

namespace kiln {

llvm::Expected<Tuning> Tuning::read(const std::string &path) {
  const auto text = std::make_shared<std::string>();
  if (!detail::readTuningFile(path.c_str(), *text))
    return inputError("cannot read " + path + ": " + std::strerror(errno));
  Tuning tuning;
  tuning.text = text;
  detail::TuningReader reader(*text);
  for (detail::Tuned tuned; reader.next(tuned);)
    tuning.lines[{tuned.library, tuned.kernel, tuned.target}] = tuned;
  if (!reader.problem().empty())
    return inputError(path + ": " + reader.problem());
  return tuning;
}

std::optional<detail::Tuned> Tuning::find(std::string_view library, std::string_view kernel,
                                          std::string_view target) const {
  const auto line = lines.find({library, kernel, target});
  return line == lines.end() ? std::nullopt : std::optional(line->second);
}

} // namespace kiln
