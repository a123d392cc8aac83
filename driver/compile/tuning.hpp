// The tuning file of a build.
#pragma once

#include "runtime-stub/format/tuning.hpp"

#include <llvm/Support/Error.h>

#include <map>
#include <memory>
#include <optional>

namespace kiln {

class Tuning {
public:
  static llvm::Expected<Tuning> read(const std::string &path);

  /// If several devices were tuned for one target, the last line counts.
  std::optional<detail::Tuned> find(std::string_view library, std::string_view kernel,
                                    std::string_view target) const;

private:
  std::shared_ptr<const std::string> text; ///< Which the lines point into.
  std::map<std::array<std::string_view, 3>, detail::Tuned> lines;
};

} // namespace kiln
