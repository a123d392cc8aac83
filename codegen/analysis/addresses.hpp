// Indices and addresses as polynomials of ids, loop counters and parameters. That shows how they change from
// one item to the next, along any dimension, and from one turn of a loop to the next.
#pragma once

#include "codegen/base/ir.hpp"

#include <map>

namespace llvm {
class Loop;
class LoopInfo;
} // namespace llvm

namespace kiln {

/// A sum of products of "atoms", which are values that are not looked into. Integers count as sign-extended.
struct Polynomial {
  /// The numbers of the atoms in one product, ascending. Empty for the constant term.
  using Product = llvm::SmallVector<unsigned, 2>;

  std::map<Product, std::uint64_t> terms;
  /// The value equals the polynomial modulo 2 to this power. Narrow arithmetic that may wrap lowers it.
  unsigned validBits = 64;

  std::int64_t coefficient(const Product &product) const;
  std::int64_t constant() const { return coefficient({}); }
};

class PolynomialAnalysis {
public:
  /// `item` is the id in dimension 0, and below 2^31 as all ids are. With `loops`, a value that moves by a
  /// fixed step in each turn is expressed by that loop's counter, an atom for which its header stands.
  explicit PolynomialAnalysis(llvm::Value &item, const llvm::LoopInfo *loops = nullptr) : loops(loops) {
    numberOf(&item);
  }

  /// For a pointer, the array that it points into is one of the atoms.
  Polynomial of(llvm::Value *value);
  llvm::Value *atom(unsigned number) const { return atoms[number]; }
  static constexpr unsigned itemAtom = 0;

  /// How much the value grows when the atom `axis` grows by one, if that is a constant. `varies` names the
  /// atoms that may change along with it.
  std::optional<std::int64_t> strideOf(const Polynomial &polynomial,
                                       llvm::function_ref<bool(const llvm::Value *)> varies,
                                       unsigned axis = itemAtom) const;
  unsigned numberOf(llvm::Value *atom);

private:
  std::optional<Polynomial> expand(llvm::Instruction &instruction);
  std::optional<Polynomial> expandInduction(llvm::PHINode &phi);

  const llvm::LoopInfo *loops;
  llvm::SmallVector<llvm::Value *> atoms;
  llvm::DenseMap<const llvm::Value *, Polynomial> known;
};

/// Whether a plain load reads an array that is an argument.
bool readsArgument(const llvm::Instruction &instruction);

/// Whether the loop reads such an array at places that it has itself loaded.
bool gathers(const llvm::Loop &loop);

} // namespace kiln
