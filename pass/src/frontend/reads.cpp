// Finds every load of a vptr in the IR, and the expressions that say whose table is read there.
//
// Clang names each load of a vptr `vtable`, and no other load. The marking pass must account for
// every one. A virtual call has a type test to name its class, but `typeid`, `dynamic_cast<void *>`
// and `::delete` have only their expression.
#include "frontend.h"

#include "clang/AST/ExprCXX.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"

using namespace clang;
using namespace relvt;
namespace json = llvm::json;

namespace {

/// Notes the slots of the constants that could be pointers to virtual members.
class MemberPointerConstants {
public:
  MemberPointerConstants(const llvm::Module &module, Slots &slots)
      : word(module.getDataLayout().getPointerSize()), slots(slots) {}

  void search(const llvm::Value *value) {
    const auto *aggregate = dyn_cast_or_null<llvm::ConstantAggregate>(value);
    if (!aggregate || !seen.insert(aggregate).second)
      return;
    // `{offset + 1, adjustment}`, or on ARM `{offset, 2 * adjustment + 1}`.
    if (aggregate->getNumOperands() == 2) {
      const auto *first = dyn_cast<llvm::ConstantInt>(aggregate->getOperand(0));
      const auto *second = dyn_cast<llvm::ConstantInt>(aggregate->getOperand(1));
      if (first && second && (first->getValue()[0] || second->getValue()[0]))
        add(first);
    }
    for (const llvm::Value *element : aggregate->operands())
      search(element);
  }

  void add(const llvm::Value *offset) {
    if (const auto *bytes = dyn_cast<llvm::ConstantInt>(offset))
      slots.insert(bytes->getLimitedValue() / word);
  }

private:
  uint64_t word;
  Slots &slots;
  llvm::DenseSet<const llvm::Value *> seen;
};

/// The class that a call through a vtable is made on, or null for any other expression.
const CXXRecordDecl *calledClass(const Expr *expr) {
  const Decl *callee = nullptr;
  if (const auto *call = dyn_cast<CallExpr>(expr)) {
    callee = call->getCalleeDecl();
  } else if (const auto *deletion = dyn_cast<CXXDeleteExpr>(expr)) {
    const CXXRecordDecl *record = dynamicClass(deletion->getDestroyedType());
    callee = record ? record->getDestructor() : nullptr;
  } else if (const auto *access = dyn_cast<BinaryOperator>(expr); access && access->isPtrMemOp()) {
    return access->getRHS()->getType()->castAs<MemberPointerType>()->getMostRecentCXXRecordDecl();
  }
  const auto *method = dyn_cast_or_null<CXXMethodDecl>(callee);
  return method && method->isVirtual() ? method->getParent() : nullptr;
}

} // namespace

VptrLoads relvt::tagVptrLoads(llvm::Module &module, bool dropNames) {
  llvm::LLVMContext &ir = module.getContext();
  const unsigned tag = ir.getMDKindID("relvt.vptr");
  VptrLoads found;
  MemberPointerConstants constants(module, found.memberPointerSlots);
  for (const llvm::GlobalVariable &variable : module.globals())
    constants.search(variable.hasInitializer() ? variable.getInitializer() : nullptr);

  auto forgetName = [&](llvm::Value &value) {
    if (dropNames && value.hasName())
      value.setName("");
  };
  for (llvm::Function &function : module) {
    if (function.isDeclaration())
      continue;
    llvm::MDNode *index = nullptr;
    llvm::for_each(function.args(), forgetName);
    for (llvm::BasicBlock &block : function) {
      forgetName(block);
      for (llvm::Instruction &instruction : block) {
        llvm::for_each(instruction.operands(), [&](llvm::Value *it) { constants.search(it); });
        auto *load = dyn_cast<llvm::LoadInst>(&instruction);
        if (load && load->getName().starts_with("vtable")) {
          if (!index) {
            index = llvm::MDTuple::get(
                ir, llvm::MDString::get(ir, std::to_string(found.functions.size())));
            found.functions.push_back(&function);
          }
          load->setMetadata(tag, index);
        } else if (load && load->getName().starts_with("memptr.virtualfn")) {
          // A constant that is called at once leaves only its offset.
          if (auto *slot = dyn_cast<llvm::GetElementPtrInst>(load->getPointerOperand()))
            constants.add(slot->getOperand(1));
        }
        forgetName(instruction);
      }
    }
  }
  ir.setDiscardValueNames(dropNames);
  return found;
}

json::Array relvt::findReads(Expressions expressions, Classes &classes) {
  json::Array reads;
  auto add = [&](StringRef kind, const CXXRecordDecl *record) {
    if (record)
      reads.push_back(json::Object{{"class", classes.name(record)}, {"kind", kind}});
  };
  for (const Expr *expr : expressions) {
    if (const auto *id = dyn_cast<CXXTypeidExpr>(expr)) {
      add("type_id", dynamicClass(id->getExprOperand()->getType()));
    } else if (const auto *deletion = dyn_cast<CXXDeleteExpr>(expr)) {
      if (deletion->isGlobalDelete())
        add("top", dynamicClass(deletion->getDestroyedType()));
    } else if (const auto *cast = dyn_cast<CXXDynamicCastExpr>(expr)) {
      auto object = [&](const Expr *it) {
        return cast->isGLValue() ? it->getType() : it->getType()->getPointeeType();
      };
      // A cast to a final class may compare the vptr of the complete object.
      const CXXRecordDecl *target = dynamicClass(object(cast));
      if (cast->getType()->isVoidPointerType() || (target && target->isEffectivelyFinal()))
        add("top", dynamicClass(object(cast->getSubExpr())));
    }
    if (const CXXRecordDecl *record = calledClass(expr); record && isLtoPublic(record))
      add("public_call", record);
  }
  return reads;
}
