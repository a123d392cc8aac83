// Passes that turn optimized IR into the small subset that SPIR-V can express.
#pragma once

#include "codegen/base/ir.hpp"

namespace kiln {

/// Leaves no operation on vectors and no switch.
llvm::Error scalarize(Unit &unit);

/// Drops what has become redundant, and makes no new instruction.
llvm::Error tidy(Unit &unit);

/// Replaces division of integers of over 64 bits with a loop.
llvm::Error expandWideDivision(Unit &unit);

/// Replaces integer intrinsics and is.fpclass with plain instructions, and drops the optimizer's hints.
/// Expects no vector operations. Leaves ctlz and ctpop of 32 and 64 bits.
llvm::Error expandIntrinsics(Unit &unit);
/// The same for is.fpclass alone.
llvm::Error expandClassTests(Unit &unit);

/// Leaves no value of a struct, array or vector type, but for the result of a compare-exchange and wide
/// accesses, which stay whole as vectors of 32-bit words.
llvm::Error splitComposites(Unit &unit);

/// Makes each address computation a chain of steps over a scalar type, and each variable an array of
/// scalars, so that no layout depends on the target.
llvm::Error flattenAddresses(Unit &unit);

/// Widens integers of odd widths, and splits those of over 64 bits. Expects no switch and no intrinsic on
/// them.
llvm::Error legalizeIntegers(Unit &unit);

/// Leaves only logic, selects and phis on booleans, and comparisons that make them.
llvm::Error legalizeBooleans(Unit &unit);

/// Moves doubles and halves as integers in a module that never computes with them, which then needs no
/// support for them.
llvm::Error moveUnusedFloatsAsBits(Unit &unit);

/// Removes freeze and undefined values, which SPIR-V cannot express, and with them the ways in which a
/// driver's own LLVM could make poison again.
llvm::Error dropPoison(Unit &unit);

/// Puts all constants into one array in the constant space, with the pointers among them already tagged.
llvm::Error packConstants(Unit &unit);

/// Merges the variables whose addresses are used for more than accesses into one, and returns it (or null).
/// Such an address can then be an offset: Intel's CPU driver gets real ones wrong when it vectorizes.
llvm::AllocaInst *poolPrivateMemory(llvm::Function &function);

/// Gives every access a pointer of the right address space. Expects each parameter and global to be cast
/// from its own space to space 0, and leaves space 0 to private memory. A pointer whose space is not one
/// known space becomes an integer: a generic address if `mayUseGeneric` and that serves, otherwise an
/// address with a tag, on which each access branches. A tagged private or constant address is an offset into
/// that space's pool.
llvm::Error resolvePointers(Unit &unit, bool mayUseGeneric);

/// The tag stands in the top three bits, which are all equal in a global address.
inline constexpr unsigned tagShift = 61;
constexpr std::uint64_t tagOf(AddressSpace space) {
  return space == PrivateSpace ? 1 : space == LocalSpace ? 2 : space == ConstantSpace ? 3 : 0;
}
/// Marks the array of constants if some of them are pointers.
inline constexpr llvm::StringLiteral holdsPointersAttribute = "kiln.holds_pointers";

/// Gives each loop one entry.
llvm::Error makeLoopsReducible(Unit &unit);

/// Orders the blocks so that each comes after those that dominate it.
llvm::Error sortBlocks(Unit &unit);

} // namespace kiln
