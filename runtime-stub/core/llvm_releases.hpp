// Drivers such as PoCL and lavapipe each load a release of LLVM as a shared library. The dynamic linker mixes
// them up: it merges GNU unique symbols by name whatever their version, and PoCL makes Clang's symbols, which
// have no version, global. The driver that came second then crashes when it first compiles.
#pragma once

namespace kiln::stub {

/// Points each reference that has been bound to another release back to its own. This can go once LLVM's
/// libraries are built without unique symbols and PoCL opens its devices locally.
void separateLlvmReleases();

} // namespace kiln::stub
