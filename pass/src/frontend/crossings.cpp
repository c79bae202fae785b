// Finds the classes whose objects pass through a symbol that does not name them.
//
// A mangled name has the types of a function's parameters, but not that of its result, nor what a
// struct holds. The name of a C function or of a variable has no type at all.
#include "frontend.h"

#include "clang/AST/DeclTemplate.h"
#include "clang/AST/ExprCXX.h"

using namespace clang;
using namespace relvt;
namespace json = llvm::json;

namespace {

/// The dynamic class that `expr` turns into a `void *`, or makes out of one.
const CXXRecordDecl *classBehindVoid(const Expr *expr) {
  const auto *cast = dyn_cast<CastExpr>(expr);
  if (!cast || cast->getCastKind() != CK_BitCast)
    return nullptr;
  const CXXRecordDecl *source = dynamicClass(cast->getSubExpr()->getType()->getPointeeType());
  return source ? source : dynamicClass(cast->getType()->getPointeeType());
}

const FunctionDecl *asCFunction(const Decl *decl) {
  const auto *function = dyn_cast_or_null<FunctionDecl>(decl);
  const bool isC =
      function && function->getIdentifier() && !function->getBuiltinID() && function->isExternC();
  return isC ? function : nullptr;
}

const FunctionDecl *calledCFunction(const Expr *expr) {
  const auto *call = dyn_cast<CallExpr>(expr);
  return call ? asCFunction(call->getCalleeDecl()) : nullptr;
}

void addArguments(ArrayRef<TemplateArgument> arguments, SmallVectorImpl<QualType> &types) {
  for (const TemplateArgument &argument : arguments)
    if (argument.getKind() == TemplateArgument::Type)
      types.push_back(argument.getAsType());
    else if (argument.getKind() == TemplateArgument::Pack)
      addArguments(argument.pack_elements(), types);
}

} // namespace

/// The dynamic classes that code can reach from a value of `start`, by pointers and public fields.
const Crossings::Records &Crossings::reachedBy(QualType start) {
  auto [known, isNew] = reached.try_emplace(start.getCanonicalType().getTypePtr());
  SmallVector<QualType> pending(isNew, start);
  llvm::SmallPtrSet<const Type *, 16> seen;
  while (!pending.empty()) {
    const Type *type = pending.pop_back_val().getCanonicalType().getTypePtr();
    if (!seen.insert(type).second)
      continue;
    if (const auto *member = dyn_cast<MemberPointerType>(type))
      pending.push_back(typeOf(member->getMostRecentCXXRecordDecl()));
    if (!type->getPointeeType().isNull()) {
      pending.push_back(type->getPointeeType());
    } else if (const auto *array = dyn_cast<ArrayType>(type)) {
      pending.push_back(array->getElementType());
    } else if (const auto *function = dyn_cast<FunctionProtoType>(type)) {
      pending.push_back(function->getReturnType());
      llvm::append_range(pending, function->getParamTypes());
    } else if (const CXXRecordDecl *record = type->getAsCXXRecordDecl()) {
      if (const auto *instance = dyn_cast<ClassTemplateSpecializationDecl>(record))
        addArguments(instance->getTemplateArgs().asArray(), pending);
      if (!record->hasDefinition() || isRuntime(record))
        continue;
      if (record->isDynamicClass())
        known->second.insert(record);
      else
        for (const FieldDecl *field : record->getDefinition()->fields())
          if (field->getAccess() == AS_public)
            pending.push_back(field->getType());
    }
  }
  return known->second;
}

void Crossings::findInType(const ValueDecl *decl, StringRef symbol) {
  if (!isRuntime(decl))
    for (const CXXRecordDecl *record : reachedBy(decl->getType()))
      add(record, symbol);
}

void Crossings::findInCode(const Decl *owner, Expressions expressions) {
  const FunctionDecl *self = asCFunction(owner);
  for (const Expr *expr : expressions) {
    if (const CXXRecordDecl *record = classBehindVoid(expr)) {
      if (self)
        add(record, self->getName());
      if (const FunctionDecl *source = calledCFunction(expr->IgnoreParenCasts()))
        add(record, source->getName());
    } else if (const FunctionDecl *callee = calledCFunction(expr)) {
      for (const Expr *argument : cast<CallExpr>(expr)->arguments())
        add(dynamicClass(argument->IgnoreParenCasts()->getType()->getPointeeType()),
            callee->getName());
    }
  }
}

void Crossings::add(const CXXRecordDecl *record, StringRef symbol) {
  if (record && !isRuntime(record))
    found.push_back(json::Object{{"class", classes.name(record)}, {"symbol", escape(symbol)}});
}
