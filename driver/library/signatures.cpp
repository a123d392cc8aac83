#include "driver/library/signatures.hpp"

#include <llvm/ADT/Twine.h>

#include <algorithm>

namespace kiln {
namespace {

std::string spell(const detail::Argument &argument) {
  std::string element =
      (argument.isConst ? "const " : "") + llvm::StringRef(argument.cppType).ltrim(':').str();
  switch (argument.kind) {
  case detail::ArgKind::Pointer:
    return element + " *";
  case detail::ArgKind::Span:
    return "std::span<" + element + ">";
  case detail::ArgKind::View:
    return "kiln::view<" + element + ", " + std::to_string(argument.rank) + ">";
  default:
    return element;
  }
}

/// Reads "PATH TYPE BIT_OFFSET".
std::string spellField(const detail::Argument &argument, size_t index) {
  if (index == argument.layout.size())
    return "no further field";
  const auto [path, rest] = llvm::StringRef(argument.layout[index]).split(' ');
  const auto [type, offset] = rest.split(' ');
  return ("the field '" + path + "' (" + type + " at bit " + offset + ")").str();
}

} // namespace

std::optional<SignatureDifference> compareSignatures(const detail::Kernel &first,
                                                     std::string_view firstTarget,
                                                     const detail::Kernel &second,
                                                     std::string_view secondTarget) {
  const auto contrast = [&](const std::string &one, const std::string &other) {
    return one + " for '" + std::string(firstTarget) + "' and " + other + " for '" +
           std::string(secondTarget) + "'";
  };
  if (first.args.size() != second.args.size())
    return SignatureDifference{std::nullopt, "kernel '" + first.name + "' takes " +
                                                 contrast(std::to_string(first.args.size()) + " parameters",
                                                          std::to_string(second.args.size()))};
  for (size_t i = 0; i < first.args.size(); ++i) {
    const detail::Argument &a = first.args[i];
    const detail::Argument &b = second.args[i];
    const auto differs = [&](const char *what, const std::string &how) {
      return SignatureDifference{i, std::string("the ") + what + " of parameter '" + a.name +
                                        "' of kernel '" + first.name + "' differs between targets: " + how};
    };
    if (spell(a) != spell(b))
      return differs("type", "it is " + contrast("'" + spell(a) + "'", "'" + spell(b) + "'"));
    if (a.layout != b.layout) {
      const size_t field = std::ranges::mismatch(a.layout, b.layout).in1 - a.layout.begin();
      return differs("layout", "it has " + contrast(spellField(a, field), spellField(b, field)));
    }
    const auto shape = [](const detail::Argument &each) {
      return each.type + " of " + std::to_string(each.size) + " bytes, aligned to " +
             std::to_string(each.align) + ",";
    };
    if (shape(a) != shape(b))
      return differs("layout", "it is " + contrast(shape(a), shape(b)));
  }
  return std::nullopt;
}

void keepCommonDefaults(detail::Kernel &kernel, const detail::Kernel &other) {
  for (size_t i = 0; i < kernel.args.size(); ++i)
    if (kernel.args[i].byDefault != other.args[i].byDefault)
      kernel.args[i].byDefault.clear();
}

} // namespace kiln
