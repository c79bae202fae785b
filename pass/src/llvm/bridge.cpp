// What LLVM's C API lacks for reading and changing IR. `bridge.rs` declares these functions.

#include "llvm/Analysis/BlockFrequencyInfo.h"
#include "llvm/Analysis/BranchProbabilityInfo.h"
#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ProfileSummaryInfo.h"
#include "llvm/IR/DIBuilder.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Operator.h"
#include "llvm/Transforms/Utils/CallPromotionUtils.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using namespace llvm;

struct Frequency {
  double perEntry;
  unsigned loopDepth;
  bool profiled, hotInProfile;
};

extern "C" {

bool relvt_is_dso_local(LLVMValueRef global) { return unwrap<GlobalValue>(global)->isDSOLocal(); }

void relvt_clear_dso_local(LLVMValueRef global) { unwrap<GlobalValue>(global)->setDSOLocal(false); }

void relvt_remove_dead_constant_users(LLVMValueRef constant) {
  unwrap<Constant>(constant)->removeDeadConstantUsers();
}

void relvt_erase_named_metadata(LLVMModuleRef module, const char *name) {
  if (NamedMDNode *node = unwrap(module)->getNamedMetadata(name))
    node->eraseFromParent();
}

LLVMValueRef relvt_add_function(LLVMModuleRef module, const char *name, LLVMTypeRef type) {
  return wrap(Function::createWithDefaultAttr(
      unwrap<FunctionType>(type), GlobalValue::InternalLinkage, 0, name, unwrap(module)));
}

/// The base of a `getelementptr` with a constant offset, or null for any other value.
LLVMValueRef relvt_split_offset(LLVMModuleRef module, LLVMValueRef value, int64_t *offset) {
  auto *gep = dyn_cast<GEPOperator>(unwrap(value));
  if (!gep || !gep->getType()->isPointerTy())
    return nullptr;
  const DataLayout &layout = unwrap(module)->getDataLayout();
  APInt sum(layout.getIndexTypeSizeInBits(gep->getType()), 0);
  if (!gep->accumulateConstantOffset(layout, sum))
    return nullptr;
  *offset = sum.getSExtValue();
  return wrap(gep->getPointerOperand());
}

LLVMValueRef relvt_fold_load(LLVMModuleRef module, LLVMValueRef pointer, int64_t offset,
                             LLVMTypeRef type) {
  const DataLayout &layout = unwrap(module)->getDataLayout();
  auto *base = unwrap<Constant>(pointer);
  APInt at(layout.getIndexTypeSizeInBits(base->getType()), offset, /*isSigned=*/true);
  return wrap(ConstantFoldLoadFromConstPtr(base, unwrap(type), at, layout));
}

/// Limits what a function or a call may do to memory. `attributes.rs` lists the kinds.
void relvt_set_memory(LLVMValueRef value, unsigned kind) {
  const MemoryEffects kinds[] = {MemoryEffects::none(), MemoryEffects::argMemOnly(ModRefInfo::Ref),
                                 MemoryEffects::readOnly()};
  if (auto *function = dyn_cast<Function>(unwrap(value)))
    function->setMemoryEffects(kinds[kind]);
  else
    unwrap<CallBase>(value)->setMemoryEffects(kinds[kind]);
}

/// How often each of some instructions of one function runs.
void relvt_frequencies(LLVMValueRef *instructions, size_t count, Frequency *out) {
  Function &function = *unwrap<Instruction>(*instructions)->getFunction();
  DominatorTree dominators(function);
  LoopInfo loops(dominators);
  BranchProbabilityInfo branches(function, loops, nullptr, &dominators);
  BlockFrequencyInfo blocks(function, branches, loops);
  // Reading the profile's summary is slow, and every function of the link has the same.
  static const ProfileSummaryInfo profile(*function.getParent());
  for (LLVMValueRef instruction : ArrayRef(instructions, count)) {
    const BasicBlock *block = unwrap<Instruction>(instruction)->getParent();
    std::optional<uint64_t> runs = blocks.getBlockProfileCount(block);
    *out++ = {double(blocks.getBlockFreq(block).getFrequency()) /
                  double(blocks.getEntryFreq().getFrequency()),
              loops.getLoopDepth(block), runs && profile.hasProfileSummary(),
              runs && profile.isHotCount(*runs)};
  }
}

/// Puts a test before an indirect call: if `vptr` is among `points`, call `target` instead.
void relvt_guard_call(LLVMValueRef call, LLVMValueRef vptr, LLVMValueRef target,
                      LLVMValueRef *points, size_t count) {
  promoteCallWithVTableCmp(*unwrap<CallBase>(call), unwrap<Instruction>(vptr),
                           unwrap<Function>(target),
                           ArrayRef(unwrap<Constant>(points, count), count), nullptr);
}

/// If the module has debug information, says that a function comes from line 1 of an imaginary
/// file.
void relvt_give_line(LLVMValueRef value, const char *file) {
  Function &function = *unwrap<Function>(value);
  auto units = function.getParent()->debug_compile_units();
  if (units.empty())
    return;
  DIBuilder builder(*function.getParent(), true, *units.begin());
  DIFile *source = builder.createFile(file, "");
  function.setSubprogram(builder.createFunction(
      source, function.getName(), "", source, 1,
      builder.createSubroutineType(builder.getOrCreateTypeArray({})), 1,
      DINode::FlagArtificial | DINode::FlagThunk, DISubprogram::SPFlagDefinition));
  for (Instruction &instruction : function.getEntryBlock())
    instruction.setDebugLoc(DILocation::get(function.getContext(), 1, 0, function.getSubprogram()));
  builder.finalizeSubprogram(function.getSubprogram());
}

void relvt_keep(LLVMModuleRef module, LLVMValueRef *globals, size_t count) {
  appendToCompilerUsed(*unwrap(module), ArrayRef(unwrap<GlobalValue>(globals, count), count));
}

void relvt_retain(LLVMModuleRef module, LLVMValueRef *globals, size_t count) {
  appendToUsed(*unwrap(module), ArrayRef(unwrap<GlobalValue>(globals, count), count));
}

void relvt_stop_keeping(LLVMModuleRef module, LLVMValueRef *globals, size_t count) {
  SmallPtrSet<Value *, 32> released(unwrap(globals), unwrap(globals) + count);
  removeFromUsedLists(*unwrap(module), [&](Constant *used) { return released.contains(used); });
}
}
