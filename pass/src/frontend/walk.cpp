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
#include "clang/AST/StmtOpenMP.h"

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

/// The bounds of a variable-length array hang off its type, and OpenMP makes up code for clauses.
bool hidesExpressions(const Stmt *statement) {
  if (const auto *size = dyn_cast<UnaryExprOrTypeTraitExpr>(statement))
    return size->getTypeOfArgument()->isVariablyModifiedType();
  if (const auto *expr = dyn_cast<Expr>(statement))
    return !expr->getType().isNull() && expr->getType()->isVariablyModifiedType();
  return isa<OMPExecutableDirective>(statement);
}

} // namespace

const Decl *relvt::canonical(const Decl *decl) { return decl ? decl->getCanonicalDecl() : nullptr; }

void Walk::add(const Decl *decl) {
  if (decl && !decl->isTemplated())
    roots.insert(canonical(decl));
}

void Walk::run(llvm::function_ref<void(const Decl *, Expressions, bool)> visit) {
  std::vector<const Expr *> found;
  llvm::DenseSet<const Stmt *> seen;
  for (size_t next = 0; next < roots.size(); ++next) { // Walking adds roots.
    const Decl *root = roots[next];
    isWhole = true;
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
      isWhole &= !hidesExpressions(statement);
      expand(statement);
    }
    visit(root, found, isWhole);
    found.clear();
    seen.clear();
  }
}

void Walk::enter(const Decl *decl) {
  if (const auto *variable = dyn_cast<VarDecl>(decl)) {
    pending.push_back(variable->getAnyInitializer());
  } else if (const auto *function = dyn_cast<FunctionDecl>(decl)) {
    pending.push_back(function->getBody(function));
    for (const ParmVarDecl *parameter : function->parameters())
      isWhole &= !parameter->getOriginalType()->isVariablyModifiedType();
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
  } else if (const auto *binding = dyn_cast_or_null<BindingDecl>(decl)) {
    follow(binding->getDecomposedDecl());
  }
}

/// What the declaration of a local variable or type evaluates besides its initialiser.
void Walk::expand(const Decl *local) {
  if (const auto *alias = dyn_cast<TypedefNameDecl>(local))
    isWhole &= !alias->getUnderlyingType()->isVariablyModifiedType();
  if (const auto *variable = dyn_cast<VarDecl>(local))
    isWhole &= !variable->getType()->isVariablyModifiedType();
  if (const auto *parts = dyn_cast<DecompositionDecl>(local))
    for (const BindingDecl *binding : bindingsOf(parts))
      if (const VarDecl *holder = binding->getHoldingVar())
        enter(holder);
}

void Walk::expand(const Stmt *statement) {
  if (const auto *lambda = dyn_cast<LambdaExpr>(statement)) { // Its body is a function of its own.
    llvm::append_range(pending, lambda->capture_inits());
    return;
  }
  llvm::append_range(pending, statement->children());

  // Variadic arguments cannot be passed on, so Clang emits such a constructor in its caller.
  auto construct = [&](const CXXConstructorDecl *it) {
    it->isInheritingConstructor() && it->isVariadic() ? enter(it) : follow(it);
  };

  // What follows is evaluated too, but is no child.
  if (const auto *reference = dyn_cast<DeclRefExpr>(statement)) {
    follow(reference->getDecl());
  } else if (const auto *member = dyn_cast<MemberExpr>(statement)) {
    follow(member->getMemberDecl());
  } else if (const auto *construction = dyn_cast<CXXConstructExpr>(statement)) {
    construct(construction->getConstructor());
  } else if (const auto *inherited = dyn_cast<CXXInheritedCtorInitExpr>(statement)) {
    construct(inherited->getConstructor());
  } else if (const auto *declarations = dyn_cast<DeclStmt>(statement)) {
    for (const Decl *local : declarations->decls())
      expand(local);
  } else if (const auto *handler = dyn_cast<CXXCatchStmt>(statement)) {
    if (const VarDecl *caught = handler->getExceptionDecl())
      enter(caught);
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
    for (const BlockDecl::Capture &capture : block->getBlockDecl()->captures())
      pending.push_back(capture.getCopyExpr());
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
