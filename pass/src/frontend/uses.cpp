// Finds the expressions that read a vtable without saying, in the IR, whose it is: `typeid`,
// `dynamic_cast<void *>`, `::delete` and member pointers. Also casts that expose a vptr.

#include "frontend.h"

#include "clang/AST/DeclTemplate.h"
#include "clang/AST/ExprCXX.h"
#include "clang/AST/RecursiveASTVisitor.h"
#include "clang/AST/VTableBuilder.h"
#include "clang/Basic/Builtins.h"

using namespace clang;
using namespace relvt;
namespace json = llvm::json;

namespace {

const CXXRecordDecl *dynamicClass(QualType type) {
  const CXXRecordDecl *record = type.isNull() ? nullptr : type->getAsCXXRecordDecl();
  return record && record->hasDefinition() && record->isDynamicClass() ? record : nullptr;
}

/// The type of the object that an operand or result of a cast designates.
QualType objectType(const Expr *expr, bool byPointer) {
  return byPointer ? expr->getType()->getPointeeType() : expr->getType();
}

QualType firstFieldType(QualType type) {
  const RecordDecl *record = type.isNull() ? nullptr : type->getAsRecordDecl();
  record = record ? record->getDefinition() : nullptr;
  return record && !record->field_empty() ? record->field_begin()->getType() : QualType();
}

/// Whether `type` is C's picture of an object: it starts with a pointer to function pointers.
bool imitatesObject(QualType type) {
  QualType vptr = firstFieldType(type);
  if (vptr.isNull() || !vptr->isPointerType())
    return false;
  QualType slot = firstFieldType(vptr->getPointeeType());
  return (slot.isNull() ? vptr->getPointeeType() : slot)->isFunctionPointerType();
}

class UseFinder : public RecursiveASTVisitor<UseFinder> {
public:
  UseFinder(ASTContext &context, Classes &classes) : context(context), classes(classes) {}

  bool shouldVisitTemplateInstantiations() const { return true; }
  bool shouldVisitImplicitCode() const { return true; }

  json::Array uses;
  Methods called;

  bool TraverseDecl(Decl *decl) {
    if (auto *function = dyn_cast_or_null<FunctionDecl>(decl))
      if (function->isDependentContext() || !seen.insert(function).second)
        return true; // A template's code counts where it is instantiated.
    if (auto *record = dyn_cast_or_null<CXXRecordDecl>(decl))
      if (!seen.insert(record).second)
        return true;
    return RecursiveASTVisitor::TraverseDecl(decl);
  }

  /// A lambda that is instantiated inside a type hangs off no declaration, but it has a type.
  void traverseLocalClasses() {
    for (size_t next = 0; next < context.getTypes().size(); ++next) // The walk can add types.
      if (const auto *type = dyn_cast<RecordType>(context.getTypes()[next]))
        if (CXXRecordDecl *record = type->getAsCXXRecordDecl())
          if ((record->isLambda() || record->isLocalClass()) && !record->isDependentContext())
            TraverseDecl(record);
  }

  /// A net under the walk. Each `&C::f` leaves its type behind, so where the walk met no expression
  /// for such a type, any virtual that has the type may be taken.
  void addUnexplainedMemberPointers(const WrittenTypes &written) {
    for (size_t next = 0; next < context.getTypes().size(); ++next) {
      const auto *type = dyn_cast<MemberPointerType>(context.getTypes()[next]);
      if (!type || type->isDependentType() || !written.has(type) ||
          !type->isMemberFunctionPointer())
        continue;
      const CXXRecordDecl *record = type->getMostRecentCXXRecordDecl()->getDefinition();
      if (!record || !record->isDynamicClass())
        continue;
      SmallVector<const CXXMethodDecl *> methods;
      for (const CXXMethodDecl *method : record->methods())
        if (!isa<CXXConstructorDecl, CXXDestructorDecl>(method) &&
            context.hasSameFunctionTypeIgnoringExceptionSpec(method->getType(),
                                                             type->getPointeeType()))
          methods.push_back(method);
      if (llvm::none_of(methods, [&](auto *it) { return taken.contains(it->getCanonicalDecl()); }))
        for (const CXXMethodDecl *method : methods)
          addMemberPointer(method);
    }
  }

  bool VisitPackIndexingExpr(PackIndexingExpr *expr) {
    return expr->isInstantiationDependent() || TraverseStmt(expr->getSelectedExpr());
  }

  bool VisitCXXTypeidExpr(CXXTypeidExpr *expr) {
    if (!expr->isInstantiationDependent() && expr->isPotentiallyEvaluated())
      add("type_id", dynamicClass(expr->getExprOperand()->getType()));
    return true;
  }

  bool VisitCXXDeleteExpr(CXXDeleteExpr *expr) {
    if (expr->isGlobalDelete() && !expr->isInstantiationDependent())
      add("top", dynamicClass(expr->getDestroyedType()));
    return true;
  }

  bool VisitUnaryOperator(UnaryOperator *expr) {
    if (expr->getOpcode() == UO_AddrOf)
      if (const auto *operand = dyn_cast<DeclRefExpr>(expr->getSubExpr()->IgnoreParens()))
        addMemberPointer(operand->getDecl());
    return true;
  }

  bool VisitDeclRefExpr(DeclRefExpr *expr) {
    if (const auto *object = dyn_cast<TemplateParamObjectDecl>(expr->getDecl()))
      addMemberPointers(object->getValue());
    return true;
  }

  bool VisitConstantExpr(ConstantExpr *expr) {
    if (expr->getResultStorageKind() == ConstantResultStorageKind::APValue)
      addMemberPointers(expr->getAPValueResult());
    return true;
  }

  bool VisitCallExpr(CallExpr *expr) {
    if (const auto *method = dyn_cast_or_null<CXXMethodDecl>(expr->getCalleeDecl()))
      if (method->isVirtual())
        called.insert(method->getCanonicalDecl());
#if CLANG_VERSION_MAJOR >= 22
    if (!expr->isInstantiationDependent() &&
        expr->getBuiltinCallee() == Builtin::BI__builtin_get_vtable_pointer)
      add("raw_access", dynamicClass(expr->getArg(0)->getType()->getPointeeType()));
#endif
    return true;
  }

  bool VisitCastExpr(CastExpr *expr) {
    if (expr->isInstantiationDependent())
      return true;
    switch (expr->getCastKind()) {
    case CK_DerivedToBaseMemberPointer:
    case CK_ReinterpretMemberPointer:
      addMemberCast(expr->getSubExpr()->getType(), expr->getType());
      break;
    case CK_Dynamic:
    case CK_BaseToDerived:
    case CK_BitCast:
    case CK_LValueBitCast:
      addObjectCast(expr);
      break;
    default:
      break;
    }
    return true;
  }

private:
  void add(json::Value kind, const CXXRecordDecl *record) {
    if (record && !record->isDependentContext())
      uses.push_back(json::Object{{"class", classes.name(record)}, {"kind", std::move(kind)}});
  }

  void addMemberPointer(const ValueDecl *member) {
    const auto *method = dyn_cast_or_null<CXXMethodDecl>(member);
    if (!method || method->isDependentContext())
      return;
    taken.insert(method->getCanonicalDecl());
    if (!VTableContextBase::hasVtableSlot(method))
      return;
    auto *vtables = cast<ItaniumVTableContext>(context.getVTableContext());
    add(json::Object{{"member_pointer", vtables->getMethodVTableIndex(method)}},
        method->getParent());
  }

  void addMemberPointers(const APValue &value) {
    if (value.isMemberPointer()) {
      addMemberPointer(value.getMemberPointerDecl());
    } else if (value.isUnion()) {
      addMemberPointers(value.getUnionValue());
    } else if (value.isArray()) {
      for (unsigned i = 0; i < value.getArrayInitializedElts(); ++i)
        addMemberPointers(value.getArrayInitializedElt(i));
      if (value.hasArrayFiller())
        addMemberPointers(value.getArrayFiller());
    } else if (value.isStruct()) {
      for (unsigned i = 0; i < value.getStructNumBases(); ++i)
        addMemberPointers(value.getStructBase(i));
      for (unsigned i = 0; i < value.getStructNumFields(); ++i)
        addMemberPointers(value.getStructField(i));
    }
  }

  void addMemberCast(QualType from, QualType to) {
    if (!from->isMemberFunctionPointerType() || !to->isMemberFunctionPointerType())
      return;
    auto classOf = [](QualType type) {
      return type->castAs<MemberPointerType>()->getMostRecentCXXRecordDecl();
    };
    add(json::Object{{"member_cast", classes.name(classOf(to))}}, classOf(from));
  }

  void addObjectCast(const CastExpr *expr) {
    bool byPointer = !expr->isGLValue();
    QualType from = objectType(expr->getSubExpr(), byPointer), to = objectType(expr, byPointer);
    if (from.isNull() || to.isNull())
      return;
    const CXXRecordDecl *source = dynamicClass(from), *target = dynamicClass(to);
    if (target && outermostNamespace(target) == "__cxxabiv1")
      add("type_info_internals", target);

    if (expr->getCastKind() == CK_Dynamic) {
      // A cast to a final class may compare the vptr of the complete object.
      bool exact = target && target->isEffectivelyFinal();
      if (exact || to->isVoidType())
        add("top", source);
    } else if (expr->getCastKind() != CK_BaseToDerived && exposesVptr(from, to)) {
      add("raw_access", source);
      add("raw_access", target);
    }
  }

  bool exposesVptr(QualType from, QualType to) {
    const CXXRecordDecl *source = dynamicClass(from), *target = dynamicClass(to);
    if (source && target)
      return !declaresSameEntity(source, target) && !source->isDerivedFrom(target) &&
             !target->isDerivedFrom(source);
    if (target)
      return imitatesObject(from);
    bool word =
        to->isPointerType() ||
        (to->isIntegerType() && context.getTypeSize(to) == context.getTypeSize(context.VoidPtrTy));
    return source && (word || imitatesObject(to));
  }

  ASTContext &context;
  Classes &classes;
  llvm::DenseSet<const Decl *> seen, taken;
};

} // namespace

json::Array relvt::findUses(ASTContext &context, const std::vector<Decl *> &instantiated,
                            const WrittenTypes &written, Classes &classes, Methods &called) {
  UseFinder finder(context, classes);
  finder.TraverseDecl(context.getTranslationUnitDecl());
  size_t next = 0;
  do { // Walking loads more of a precompiled header, which adds to the list.
    while (next < instantiated.size())
      finder.TraverseDecl(instantiated[next++]);
    finder.traverseLocalClasses();
  } while (next < instantiated.size());
  finder.addUnexplainedMemberPointers(written);
  called = std::move(finder.called);
  return std::move(finder.uses);
}
