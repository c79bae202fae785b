// Finds the virtual functions whose address is taken.
//
// Such a pointer is just the slot's offset, so in the IR it is a pair of integers with no class.
#include "frontend.h"

#include "clang/AST/DeclTemplate.h"
#include "clang/AST/ExprCXX.h"
#include "clang/AST/VTableBuilder.h"

using namespace clang;
using namespace relvt;
namespace json = llvm::json;

namespace {

uint64_t slotOf(const CXXMethodDecl *method) {
  return cast<ItaniumVTableContext>(method->getASTContext().getVTableContext())
      ->getMethodVTableIndex(method);
}

const CXXRecordDecl *classOfMember(QualType pointer) {
  return pointer->castAs<MemberPointerType>()->getMostRecentCXXRecordDecl();
}

} // namespace

void MemberPointers::find(const Decl *owner, Expressions expressions) {
  if (const auto *variable = dyn_cast<VarDecl>(owner))
    if (variable->getAnyInitializer(variable) && variable->getEvaluatedValue())
      add(*variable->getEvaluatedValue());

  for (const Expr *expr : expressions) {
    if (const auto *address = dyn_cast<UnaryOperator>(expr)) {
      if (address->getType()->isMemberFunctionPointerType())
        if (const auto *operand = dyn_cast<DeclRefExpr>(address->getSubExpr()->IgnoreParens()))
          add(operand->getDecl());
    } else if (const auto *reference = dyn_cast<DeclRefExpr>(expr)) {
      if (const auto *object = dyn_cast<TemplateParamObjectDecl>(reference->getDecl()))
        add(object->getValue());
    } else if (const auto *constant = dyn_cast<ConstantExpr>(expr)) {
      if (constant->getResultStorageKind() == ConstantResultStorageKind::APValue)
        add(constant->getAPValueResult());
    } else if (const auto *cast = dyn_cast<CastExpr>(expr)) {
      QualType from = cast->getSubExpr()->getType(), to = cast->getType();
      const bool leavesClass = cast->getCastKind() == CK_DerivedToBaseMemberPointer ||
                               cast->getCastKind() == CK_ReinterpretMemberPointer;
      if (leavesClass && from->isMemberFunctionPointerType() && to->isMemberFunctionPointerType())
        addCast(classOfMember(from), classOfMember(to));
    }
  }
}

/// Each `&C::f` leaves its type in the compiler and its offset in the IR. So any virtual that has
/// both such a type and such an offset may be taken.
json::Array MemberPointers::findByType(ASTContext &context, const WrittenTypes &written,
                                       const Slots &slots) {
  json::Array out;
  for (size_t next = 0; next < context.getTypes().size() && !slots.empty(); ++next) {
    const auto *type = dyn_cast<MemberPointerType>(context.getTypes()[next]);
    if (!type || type->isDependentType() || !written.has(type) || !type->isMemberFunctionPointer())
      continue;
    const CXXRecordDecl *record = type->getMostRecentCXXRecordDecl()->getDefinition();
    if (!record || !record->isDynamicClass() || record->isInvalidDecl())
      continue;
    for (const CXXMethodDecl *method : record->methods())
      if (VTableContextBase::hasVtableSlot(method) && !isa<CXXDestructorDecl>(method) &&
          context.hasSameFunctionTypeIgnoringExceptionSpec(method->getType(),
                                                           type->getPointeeType()) &&
          slots.contains(slotOf(method)))
        out.push_back(describe(method));
  }
  return out;
}

json::Object MemberPointers::describe(const CXXMethodDecl *method) {
  return json::Object{{"class", classes.name(method->getParent())}, {"slot", slotOf(method)}};
}

void MemberPointers::add(const ValueDecl *member) {
  const auto *method = dyn_cast_or_null<CXXMethodDecl>(member);
  if (method && VTableContextBase::hasVtableSlot(method) &&
      seen.insert(method->getCanonicalDecl()).second)
    taken.push_back(describe(method));
}

void MemberPointers::addCast(const CXXRecordDecl *from, const CXXRecordDecl *to) {
  casts.push_back(json::Object{{"from", classes.name(from)}, {"to", classes.name(to)}});
}

void MemberPointers::add(const APValue &value) {
  if (value.isMemberPointer()) {
    const auto *method = dyn_cast_or_null<CXXMethodDecl>(value.getMemberPointerDecl());
    add(method);
    // A template argument keeps no expression. Its path is all that is left of its casts.
    if (method && value.isMemberPointerToDerivedMember() && !value.getMemberPointerPath().empty())
      addCast(method->getParent(), value.getMemberPointerPath().back());
  } else if (value.isLValue()) {
    const ValueDecl *target = value.getLValueBase().dyn_cast<const ValueDecl *>();
    if (const auto *object = dyn_cast_or_null<TemplateParamObjectDecl>(target))
      add(object->getValue());
  } else if (value.isUnion()) {
    add(value.getUnionValue());
  } else if (value.isArray()) {
    for (unsigned i = 0; i < value.getArrayInitializedElts(); ++i)
      add(value.getArrayInitializedElt(i));
    if (value.hasArrayFiller())
      add(value.getArrayFiller());
  } else if (value.isStruct()) {
    for (unsigned i = 0; i < value.getStructNumBases(); ++i)
      add(value.getStructBase(i));
    for (unsigned i = 0; i < value.getStructNumFields(); ++i)
      add(value.getStructField(i));
  }
}
