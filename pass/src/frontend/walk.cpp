// Lists the expressions that reach a file's code.
//
// It starts from what Clang emitted, so a header costs only what the file uses of it. A value can
// also arrive through a constant that was folded, so it follows those too. It keeps its own stack
// and visits no node twice: the syntax tree is deep in places, and shares subtrees.
#include "frontend.h"

#include "clang/AST/Attr.h"
#include "clang/AST/ExprCXX.h"
#include "clang/AST/ExprConcepts.h"
#include "clang/AST/StmtCXX.h"

using namespace clang;
using namespace relvt;

namespace {

bool isUnevaluated(const Stmt *statement) {
  if (const auto *size = dyn_cast<UnaryExprOrTypeTraitExpr>(statement))
    return !size->getTypeOfArgument()->isVariablyModifiedType();
  if (const auto *id = dyn_cast<CXXTypeidExpr>(statement))
    return !id->isPotentiallyEvaluated();
  return isa<CXXNoexceptExpr, RequiresExpr, ConceptSpecializationExpr>(statement);
}

} // namespace

const Decl *relvt::canonical(const Decl *decl) { return decl ? decl->getCanonicalDecl() : nullptr; }

void Walk::add(const Decl *decl) {
  if (decl && !decl->isTemplated())
    roots.insert(canonical(decl));
}

void Walk::run(llvm::function_ref<void(const Decl *, Expressions)> visit) {
  std::vector<const Expr *> found;
  llvm::DenseSet<const Stmt *> seen;
  for (size_t next = 0; next < roots.size(); ++next) { // Walking adds roots.
    const Decl *root = roots[next];
    enter(root);
    while (!pending.empty()) {
      const Stmt *statement = pending.back();
      pending.pop_back();
      if (!statement || !seen.insert(statement).second)
        continue;
      const auto *expr = dyn_cast<Expr>(statement);
      if ((expr && (expr->isTypeDependent() || expr->isValueDependent())) ||
          isUnevaluated(statement))
        continue;
      if (expr)
        found.push_back(expr);
      expand(statement);
    }
    visit(root, found);
    found.clear();
    seen.clear();
  }
}

void Walk::enter(const Decl *decl) {
  if (const auto *variable = dyn_cast<VarDecl>(decl)) {
    pending.push_back(variable->getAnyInitializer());
  } else if (const auto *function = dyn_cast<FunctionDecl>(decl)) {
    pending.push_back(function->getBody(function));
    if (const auto *constructor = dyn_cast<CXXConstructorDecl>(function))
      for (const CXXCtorInitializer *initializer : constructor->inits())
        pending.push_back(initializer->getInit());
  }
}

/// Whatever else the code uses is emitted, and so is a root already.
void Walk::follow(const Decl *decl) {
  if (const auto *function = dyn_cast_or_null<FunctionDecl>(decl)) {
    if (function->isConstexpr())
      add(function);
  } else if (const auto *variable = dyn_cast_or_null<VarDecl>(decl)) {
    QualType type = variable->getType();
    if (!isa<ParmVarDecl>(variable) && (type.isConstQualified() || type->isReferenceType()) &&
        !type->isArithmeticType())
      add(variable);
  }
}

void Walk::expand(const Stmt *statement) {
  if (const auto *lambda = dyn_cast<LambdaExpr>(statement)) { // Its body is a function of its own.
    llvm::append_range(pending, lambda->capture_inits());
    return;
  }
  llvm::append_range(pending, statement->children());

  // What follows is evaluated too, but is no child.
  if (const auto *reference = dyn_cast<DeclRefExpr>(statement)) {
    follow(reference->getDecl());
  } else if (const auto *member = dyn_cast<MemberExpr>(statement)) {
    follow(member->getMemberDecl());
  } else if (const auto *construction = dyn_cast<CXXConstructExpr>(statement)) {
    follow(construction->getConstructor());
  } else if (const auto *inherited = dyn_cast<CXXInheritedCtorInitExpr>(statement)) {
    follow(inherited->getConstructor());
  } else if (const auto *argument = dyn_cast<CXXDefaultArgExpr>(statement)) {
    pending.push_back(argument->getExpr());
  } else if (const auto *initializer = dyn_cast<CXXDefaultInitExpr>(statement)) {
    pending.push_back(initializer->getExpr());
  } else if (const auto *list = dyn_cast<InitListExpr>(statement)) {
    pending.push_back(list->getArrayFiller());
  } else if (const auto *list = dyn_cast<CXXParenListInitExpr>(statement)) {
    pending.push_back(list->getArrayFiller());
  } else if (const auto *opaque = dyn_cast<OpaqueValueExpr>(statement)) {
    pending.push_back(opaque->getSourceExpr());
  } else if (const auto *block = dyn_cast<BlockExpr>(statement)) {
    pending.push_back(block->getBody());
  } else if (const auto *captured = dyn_cast<CapturedStmt>(statement)) {
    pending.push_back(captured->getCapturedStmt());
#if CLANG_VERSION_MAJOR >= 19
  } else if (const auto *indexing = dyn_cast<PackIndexingExpr>(statement)) {
    pending.push_back(indexing->getSelectedExpr());
  } else if (const auto *attributed = dyn_cast<AttributedStmt>(statement)) {
    for (const Attr *attribute : attributed->getAttrs())
      if (const auto *assumed = dyn_cast<CXXAssumeAttr>(attribute))
        pending.push_back(assumed->getAssumption());
#endif
  }
}
