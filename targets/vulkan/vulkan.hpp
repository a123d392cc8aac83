// Shader SPIR-V for Vulkan 1.2. Unlike the other back ends it has no code generator to lean on. A shader has
// no pointers into its own memory, no free control flow and looser math, so passes remove all three, and a
// plain writer spells out what is left.
#pragma once

#include "targets/backend.hpp"

namespace kiln {

const Backend &vulkanBackend();

} // namespace kiln
