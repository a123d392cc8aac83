// Indices and addresses as polynomials, which shows how they change from one item to the next.
#pragma once

#include "codegen/base/ir.hpp"

#include <map>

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
  /// `item` is the id in dimension 0, and below 2^31 as all ids are.
  explicit PolynomialAnalysis(llvm::Value &item) { numberOf(&item); }

  /// For a pointer, the array that it points into is one of the atoms.
  Polynomial of(llvm::Value *value);
  llvm::Value *atom(unsigned number) const { return atoms[number]; }
  static constexpr unsigned itemAtom = 0;

  /// How much the value grows from one item to the next, if that is a constant.
  std::optional<std::int64_t> strideOf(const Polynomial &polynomial,
                                       llvm::function_ref<bool(const llvm::Value *)> varies) const;

private:
  unsigned numberOf(llvm::Value *atom);
  std::optional<Polynomial> expand(llvm::Instruction &instruction);

  llvm::SmallVector<llvm::Value *> atoms;
  llvm::DenseMap<const llvm::Value *, Polynomial> known;
};

} // namespace kiln
