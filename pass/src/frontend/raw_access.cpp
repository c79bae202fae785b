// Finds code that reads or writes a vptr by hand, as mocking and hooking libraries do.
//
// The standard does not allow it, but the ABI makes it work. It shows as a cast or a copy between
// a dynamic class and something that starts with a pointer to function pointers. Casts of plain
// bytes, as for placement `new`, and of opaque handles are not such code.
#include "frontend.h"

#include "clang/AST/ExprCXX.h"
#include "clang/Basic/Builtins.h"

using namespace clang;
using namespace relvt;
namespace json = llvm::json;

namespace {

/// The type of the scalar at the start of an object. Null if it is unknown, or a real vptr.
QualType firstScalar(QualType type) {
  while (!type.isNull()) {
    if (const ArrayType *array = type->getAsArrayTypeUnsafe()) {
      type = array->getElementType();
      continue;
    }
    const CXXRecordDecl *record = type->getAsCXXRecordDecl();
    if (!record)
      return type;
    if (!(record = record->getDefinition()) || record->isDynamicClass())
      break;
    const auto base = llvm::find_if(record->bases(), [](const CXXBaseSpecifier &it) {
      return !it.getType()->getAsCXXRecordDecl()->isEmpty();
    });
    type = base != record->bases_end() ? base->getType()
           : record->field_empty()     ? QualType()
                                       : record->field_begin()->getType();
  }
  return QualType();
}

/// Whether a value of `type` can be an address that the code made itself.
bool isWord(const ASTContext &context, QualType type) {
  return !type.isNull() && (type->isPointerType() ||
                            (type->isIntegerType() && !type->isIncompleteType() &&
                             context.getTypeSize(type) == context.getTypeSize(context.VoidPtrTy)));
}

/// Whether an object of `type` starts with what could be the address of a table of functions.
bool startsWithVptr(const ASTContext &context, QualType type) {
  QualType vptr = firstScalar(type);
  if (vptr.isNull() || !vptr->isPointerType())
    return false;
  QualType slot = firstScalar(vptr->getPointeeType());
  return !slot.isNull() &&
         (slot->isVoidType() || slot->isFunctionPointerType() || slot->isVoidPointerType() ||
          (slot->isIntegerType() && isWord(context, slot)));
}

/// What a pointer pointed to before any casts of it, through `void *` or an integer too.
struct Origin {
  QualType type;
  /// The variable or field that it is, or that holds it.
  const ValueDecl *storage = nullptr;
};

bool reinterprets(const CastExpr *cast) {
  return llvm::is_contained({CK_BitCast, CK_LValueBitCast, CK_LValueToRValueBitCast,
                             CK_PointerToIntegral, CK_IntegralToPointer},
                            cast->getCastKind());
}

/// `isObject` says that `expr` is the object itself, and not a pointer to it.
Origin originOf(const Expr *expr, bool isObject) {
  for (const CastExpr *cast; (cast = dyn_cast<CastExpr>(expr = expr->IgnoreParens()));) {
    if (!reinterprets(cast) && cast->getCastKind() != CK_NoOp)
      break;
    expr = cast->getSubExpr();
  }
  Origin origin{isObject ? expr->getType() : expr->getType()->getPointeeType()};
  expr = expr->IgnoreParenImpCasts();
  if (const auto *address = dyn_cast<UnaryOperator>(expr); address && !isObject)
    expr = address->getOpcode() == UO_AddrOf ? address->getSubExpr()->IgnoreParens() : expr;
  if (const auto *reference = dyn_cast<DeclRefExpr>(expr))
    origin.storage = reference->getDecl();
  else if (const auto *member = dyn_cast<MemberExpr>(expr))
    origin.storage = member->getMemberDecl();
  return origin;
}

class Finder {
public:
  Finder(ASTContext &context, Classes &classes, json::Array &found)
      : context(context), classes(classes), found(found) {}

  void visit(const Expr *expr) {
    if (const auto *cast = dyn_cast<CastExpr>(expr); cast && reinterprets(cast))
      visitCast(cast);
    else if (const auto *call = dyn_cast<CallExpr>(expr))
      visitCall(call);
    else if (const auto *store = dyn_cast<BinaryOperator>(expr);
             store && store->getOpcode() == BO_Assign)
      visitStore(store);
  }

  /// Untyped storage is a hand-made object if the same function also puts a table into it.
  void finish() {
    for (auto [storage, record, expr] : untypedCasts)
      if (holdsTable.contains(storage))
        add(record, expr);
  }

private:
  void visitCast(const CastExpr *cast) {
    const bool isObject = cast->isGLValue() || cast->getCastKind() == CK_LValueToRValueBitCast;
    const QualType to = isObject ? cast->getType() : cast->getType()->getPointeeType();
    const Origin from = originOf(cast->getSubExpr(), isObject);
    if (to.isNull() || from.type.isNull())
      return;
    const CXXRecordDecl *source = dynamicClass(from.type), *target = dynamicClass(to);
    if (source && target) {
      if (!declaresSameEntity(source, target) && !source->isDerivedFrom(target) &&
          !target->isDerivedFrom(source))
        add(source, cast, target), add(target, cast, source);
    } else if (source) {
      if (isWord(context, to) || startsWithVptr(context, to))
        add(source, cast);
    } else if (target) {
      if (startsWithVptr(context, from.type))
        add(target, cast);
      else if (from.storage)
        untypedCasts.emplace_back(from.storage, target, cast);
    }
  }

  /// `*(void **)storage = table`, `((void **)storage)[0] = table` or `((Fake *)storage)->vptr =
  /// table`
  void visitStore(const BinaryOperator *store) {
    const Expr *place = store->getLHS()->IgnoreParens(), *pointer = nullptr;
    if (const auto *dereference = dyn_cast<UnaryOperator>(place))
      pointer = dereference->getSubExpr();
    else if (const auto *element = dyn_cast<ArraySubscriptExpr>(place))
      pointer = element->getBase();
    else if (const auto *field = dyn_cast<MemberExpr>(place); field && field->isArrow())
      pointer = field->getBase();
    // Code that writes an object to a file wipes its vptr.
    if (pointer && startsWithVptr(context, pointer->getType()->getPointeeType()) &&
        !store->getRHS()->IgnoreParenCasts()->isNullPointerConstant(
            context, Expr::NPC_ValueDependentIsNotNull))
      holdsTable.insert(originOf(pointer, false).storage);
  }

  void visitCall(const CallExpr *call) {
    const FunctionDecl *callee = call->getDirectCallee();
    const unsigned builtin = callee ? callee->getBuiltinID() : 0;
#if CLANG_VERSION_MAJOR >= 21
    if (builtin == Builtin::BI__builtin_get_vtable_pointer)
      add(dynamicClass(call->getArg(0)->getType()->getPointeeType()), call);
#endif
    if (!llvm::is_contained({Builtin::BImemcpy, Builtin::BI__builtin_memcpy, Builtin::BImemmove,
                             Builtin::BI__builtin_memmove},
                            builtin))
      return;
    const Origin to = originOf(call->getArg(0), false), from = originOf(call->getArg(1), false);
    if (isWord(context, to.type) || startsWithVptr(context, to.type))
      add(dynamicClass(from.type), call);
    if (isWord(context, from.type) || startsWithVptr(context, from.type))
      add(dynamicClass(to.type), call);
    if (startsWithVptr(context, from.type))
      holdsTable.insert(to.storage);
  }

  /// `other` is the dynamic class that the object is only taken for.
  void add(const CXXRecordDecl *record, const Expr *expr, const CXXRecordDecl *other = nullptr) {
    if (!record)
      return;
    json::Object access{{"class", classes.name(record)},
                        {"place", describePlace(context, expr->getExprLoc())}};
    if (other)
      access["other"] = classes.name(other);
    found.push_back(std::move(access));
  }

  ASTContext &context;
  Classes &classes;
  json::Array &found;
  SmallVector<std::tuple<const ValueDecl *, const CXXRecordDecl *, const Expr *>> untypedCasts;
  llvm::SmallPtrSet<const ValueDecl *, 4> holdsTable;
};

} // namespace

void relvt::findRawAccesses(ASTContext &context, Expressions expressions, Classes &classes,
                            json::Array &found) {
  Finder finder(context, classes, found);
  for (const Expr *expr : expressions)
    finder.visit(expr);
  finder.finish();
}
