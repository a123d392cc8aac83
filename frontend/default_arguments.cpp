// A default argument is stored as its bytes, because host code cannot see the names that it uses.
#include "codegen/base/llvm_version/clang.hpp"
#include "frontend/ast.hpp"

#include <clang/AST/RecordLayout.h>
#include <llvm/ADT/Sequence.h>
#include <llvm/ADT/StringExtras.h>

namespace kiln {
using namespace clang;
namespace {

class ValueBits {
public:
  ValueBits(const ASTContext &context, QualType type)
      : context(context), bits(context.getTypeSize(type), 0) {}

  /// Fails for an address that is not null.
  bool add(const APValue &value, QualType type, std::uint64_t offset, const FieldDecl *field = nullptr) {
    if (value.isInt() || value.isFloat()) {
      const llvm::APInt own = value.isInt() ? llvm::APInt(value.getInt()) : value.getFloat().bitcastToAPInt();
      bits.insertBits(field && field->isBitField() ? own.zextOrTrunc(compat::bitWidthOf(*field)) : own,
                      offset);
      return true;
    }
    if (value.isComplexFloat())
      return add(APValue(value.getComplexFloatReal()), type, offset) &&
             add(APValue(value.getComplexFloatImag()), type, offset + context.getTypeSize(type) / 2);
    if (value.isArray() || value.isVector())
      return addElements(value, type, offset);
    if (value.isUnion())
      return !value.getUnionField() ||
             add(value.getUnionValue(), value.getUnionField()->getType(), offset, value.getUnionField());
    if (value.isStruct())
      return addMembers(value, *type->getAsCXXRecordDecl(), offset);
    return !value.hasValue() || (value.isLValue() && value.isNullPointer());
  }

  bool isZero() const { return bits.isZero(); }

  std::string inHex() const {
    std::vector<std::uint8_t> bytes(bits.getBitWidth() / 8);
    llvm::StoreIntToMemory(bits, bytes.data(), bytes.size());
    return llvm::toHex(bytes, true);
  }

private:
  bool addElements(const APValue &value, QualType type, std::uint64_t offset) {
    const QualType element = value.isArray() ? context.getAsArrayType(type)->getElementType()
                                             : type->castAs<VectorType>()->getElementType();
    return !type->isExtVectorBoolType() &&
           llvm::all_of(llvm::seq(value.isArray() ? value.getArraySize() : value.getVectorLength()),
                        [&](unsigned i) {
                          return add(value.isVector()                      ? value.getVectorElt(i)
                                     : i < value.getArrayInitializedElts() ? value.getArrayInitializedElt(i)
                                                                           : value.getArrayFiller(),
                                     element, offset + i * context.getTypeSize(element));
                        });
  }

  bool addMembers(const APValue &value, const CXXRecordDecl &record, std::uint64_t offset) {
    const ASTRecordLayout &layout = context.getASTRecordLayout(&record);
    for (const auto &[index, base] : llvm::enumerate(record.bases()))
      if (!add(value.getStructBase(index), base.getType(),
               offset + context.toBits(layout.getBaseClassOffset(base.getType()->getAsCXXRecordDecl()))))
        return false;
    return llvm::all_of(record.fields(), [&](const FieldDecl *field) {
      const unsigned index = field->getFieldIndex();
      return add(value.getStructField(index), field->getType(), offset + layout.getFieldOffset(index), field);
    });
  }

  const ASTContext &context;
  llvm::APInt bits;
};

/// A template's default may be ill-formed for these arguments, which is no error until a call uses it.
bool instantiateQuietly(Sema &sema, FunctionDecl &function, ParmVarDecl &parameter) {
  sema.getDiagnostics().setSuppressAllDiagnostics(true);
  const bool failed = sema.InstantiateDefaultArgument(parameter.getLocation(), &function, &parameter);
  sema.getDiagnostics().setSuppressAllDiagnostics(false);
  return !failed;
}

} // namespace

std::string describeDefault(Sema &sema, const FunctionDecl &kernel, unsigned index, bool isArray) {
  FunctionDecl &function = *const_cast<FunctionDecl &>(kernel).getMostRecentDecl();
  ParmVarDecl &parameter = *function.getParamDecl(index);
  if (!parameter.hasDefaultArg() ||
      (parameter.hasUninstantiatedDefaultArg() && !instantiateQuietly(sema, function, parameter)))
    return "";
  const ASTContext &context = sema.getASTContext();
  const Expr *given = parameter.getInit();
  Expr::EvalResult result;
  ValueBits bits(context, parameter.getType());
  if (given && !given->containsErrors() && given->EvaluateAsRValue(result, context, true) &&
      !result.HasSideEffects && bits.add(result.Val, parameter.getType(), 0) && (!isArray || bits.isZero()))
    return isArray ? detail::noArray : bits.inHex();
  report(sema.getDiagnostics(), parameter.getLocation(),
         "the host function has no default for '" + parameter.getName() + "', because this one is not " +
             (isArray ? "null or empty" : "a constant expression"),
         DiagnosticsEngine::Warning);
  return "";
}

} // namespace kiln
