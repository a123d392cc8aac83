// The facts about its target that a source can read, as `kiln::target::NAME` or `KILN_TARGET_NAME`.
#pragma once

#include "runtime-stub/format/descriptor.hpp"

namespace kiln {

/// A set of facts, with a bit for each.
using FactMask = std::uint32_t;

/// The fact behind a member of `kiln::target` or behind a macro; none for any other name.
FactMask factOfConstant(std::string_view name);
FactMask factOfMacro(std::string_view name);

/// "NAME=VALUE" for each macro that describes the target.
std::vector<std::string> targetMacros(const detail::Descriptor &target);

/// Whether a source that reads only `facts` sees the same in both targets.
bool agreeOn(FactMask facts, const detail::Descriptor &a, const detail::Descriptor &b);

/// Adds what a device must offer so that the facts that a source has read hold on it.
void requireFacts(FactMask facts, const detail::Descriptor &target, detail::Requirements &requirements);

} // namespace kiln
