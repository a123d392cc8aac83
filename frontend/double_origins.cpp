// The IR knows which operations in double survive, and the syntax tree knows why they are in double. This
// file records the reasons by source range, for the operations to be matched with later.
#include "frontend/ast.hpp"

#include <clang/Lex/Lexer.h>
#include <llvm/ADT/StringExtras.h>

namespace kiln {
using namespace clang;
namespace {

bool isDouble(const Expr &expression) {
  return !expression.getType().isNull() && expression.getType()->isDoubleType();
}

bool isPromotion(const Expr &expression) {
  const auto *cast = dyn_cast<ImplicitCastExpr>(expression.IgnoreParens());
  return cast && isDouble(*cast) && !isDouble(*cast->getSubExpr());
}

/// The first operand that is a double in its own right, and so forces the others.
const Expr *leadingOperand(const Expr &expression) {
  for (const Stmt *child : expression.children())
    if (const auto *operand = dyn_cast_or_null<Expr>(child);
        operand && isDouble(*operand) && !isPromotion(*operand))
      return operand;
  return nullptr;
}

class OriginFinder {
public:
  OriginFinder(const ASTContext &context, std::vector<DoubleOrigin> &origins)
      : context(context), sources(context.getSourceManager()), origins(origins) {}

  void visit(const Stmt *statement) {
    if (!statement)
      return;
    // A promotion is explained by the operation that asks for it, if that has a double of its own.
    if (const auto *expression = dyn_cast<Expr>(statement))
      if (const Expr *leader = leadingOperand(*expression); leader || isDouble(*expression)) {
        if (!isPromotion(*expression) || !explained.contains(expression))
          record(*expression);
        if (leader || isLibraryCall(*expression))
          explained.insert(expression->child_begin(), expression->child_end());
      }
    for (const Stmt *child : statement->children())
      visit(child);
  }

private:
  bool isLibraryCall(const Expr &expression) const {
    const auto *call = dyn_cast<CallExpr>(&expression);
    return call && call->getDirectCallee() &&
           sources.isInSystemHeader(call->getDirectCallee()->getLocation());
  }
  void record(const Expr &expression) {
    DoubleOrigin origin;
    origin.begin = locate(sources, expression.getBeginLoc());
    origin.end = locate(sources, sources.getExpansionRange(expression.getEndLoc()).getEnd());
    explain(expression, origin);
    origins.push_back(std::move(origin));
  }

  std::string textOf(const Expr &expression) const {
    return Lexer::getSourceText(CharSourceRange::getTokenRange(expression.getSourceRange()), sources,
                                context.getLangOpts())
        .str();
  }

  std::string nameOf(QualType type) const {
    return "'" + type.getAsString(context.getPrintingPolicy()) + "'";
  }

  void explain(const Expr &whole, DoubleOrigin &origin) const {
    const Expr &expression = *whole.IgnoreParens();
    origin.cause = locate(sources, expression.getBeginLoc());
    const Expr *leader = leadingOperand(expression);
    if (isa<FloatingLiteral>(expression))
      return explainLiteral(expression, origin);
    if (const auto *call = dyn_cast<CallExpr>(&expression);
        call && call->getDirectCallee() && (!leader || isa<CXXOperatorCallExpr>(call)))
      return explainCall(*call, origin);
    if (leader)
      return explain(*leader, origin);
    if (const auto *cast = dyn_cast<CastExpr>(&expression)) {
      origin.explanation =
          nameOf(cast->getSubExpr()->getType()) +
          (isa<ImplicitCastExpr>(cast) ? " is promoted to double here" : " is cast to double here");
      origin.advice = "use float, or kiln::real for the widest type that each target has";
      return;
    }
    const std::string text = textOf(expression);
    origin.explanation =
        (text.empty() || text.size() > 40 ? "this value" : "'" + text + "'") + " is a double";
    origin.advice = "use float, or kiln::real for the widest type that each target has";
  }

  void explainLiteral(const Expr &literal, DoubleOrigin &origin) const {
    const std::string text = textOf(literal);
    origin.explanation = (text.empty() ? "this literal" : "the literal " + text) + " is a double";
    if (literal.getBeginLoc().isMacroID()) {
      origin.advice = "cast it to float";
      return;
    }
    origin.advice = "write " + text + "f for a float";
    origin.fixIt = {static_cast<unsigned>(text.size()), text + "f"};
  }

  void explainCall(const CallExpr &call, DoubleOrigin &origin) const {
    const FunctionDecl &callee = *call.getDirectCallee();
    std::string overload = callee.getQualifiedNameAsString() + "(";
    for (const ParmVarDecl *parameter : callee.parameters())
      overload += (overload.back() == '(' ? "" : ", ") +
                  parameter->getType().getCanonicalType().getAsString(context.getPrintingPolicy());
    origin.explanation =
        "the overload '" + overload + ")' " + (isDouble(call) ? "returns" : "takes a") + " double";
    if (!sources.isInSystemHeader(callee.getLocation()) || isa<CXXMethodDecl>(callee))
      return;

    const std::string name = textOf(*call.getCallee());
    const bool allFloat = llvm::all_of(call.arguments(), [](const Expr *argument) {
      return argument->IgnoreImpCasts()->getType()->isSpecificBuiltinType(BuiltinType::Float);
    });
    if (allFloat && callee.isExternC() && name == callee.getNameAsString()) {
      origin.advice = "call std::" + name + ", which has an overload for float";
      origin.fixIt = {static_cast<unsigned>(name.size()), "std::" + name};
      return;
    }
    origin.advice = "pass a float for every argument, to call the overload for float";
    if (call.getNumArgs() > 0 && isa<IntegerLiteral>(call.getArg(call.getNumArgs() - 1)->IgnoreImpCasts())) {
      const std::string text = textOf(call);
      const std::string last = textOf(*call.getArg(call.getNumArgs() - 1));
      if (StringRef(text).ends_with(last + ")") && llvm::all_of(last, llvm::isDigit) &&
          !StringRef(text).contains('\n'))
        origin.fixIt = {static_cast<unsigned>(text.size()), text.substr(0, text.size() - 1) + ".0f)"};
    }
  }

  const ASTContext &context;
  const SourceManager &sources;
  std::vector<DoubleOrigin> &origins;
  llvm::SmallPtrSet<const Stmt *, 16> explained;
};

} // namespace

void findDoubleOrigins(const FunctionDecl &function, std::vector<DoubleOrigin> &origins) {
  OriginFinder(function.getASTContext(), origins).visit(function.getBody());
}

} // namespace kiln
