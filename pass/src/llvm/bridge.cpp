// What LLVM's C API lacks for reading and changing IR. `bridge.rs` declares these functions.
#include "llvm/Analysis/BlockFrequencyInfo.h"
#include "llvm/Analysis/BranchProbabilityInfo.h"
#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ProfileSummaryInfo.h"
#include "llvm/IR/DIBuilder.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Operator.h"
#include "llvm/IR/ValueHandle.h"
#include "llvm/TargetParser/Triple.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/CallPromotionUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using namespace llvm;

struct Frequency {
  double perEntry;
  unsigned loopDepth;
  bool profiled, hotInProfile, ranInProfile;
};

struct Values {
  Value *const *start;
  size_t length;

  Value *const *begin() const { return start; }
  Value *const *end() const { return start + length; }

  SmallVector<GlobalValue *> globals() const {
    return to_vector(map_range(*this, [](Value *it) { return cast<GlobalValue>(it); }));
  }
};

/// `Queue` in `ir.rs`.
struct Queue {
  Values instructions, released, compilerUsed, used, replacements, erased;
};

extern "C" {

/// Returns false, and leaves the rest undone, at a value to erase that is still in use.
bool relvt_finish_edit(LLVMModuleRef raw, const Queue *queue) {
  Module &module = *unwrap(raw);
  // Each step below can free or remake values that a later one is given.
  const std::vector<WeakTrackingVH> replacements(queue->replacements.begin(),
                                                 queue->replacements.end());
  const std::vector<WeakVH> erased(queue->erased.begin(), queue->erased.end());
  for (Value *instruction : queue->instructions) {
    if (!instruction->use_empty())
      return false;
    instruction->deleteValue();
  }
  const SmallPtrSet<Value *, 32> released(queue->released.begin(), queue->released.end());
  if (!released.empty())
    removeFromUsedLists(module, [&](Constant *it) { return released.contains(it); });
  if (queue->compilerUsed.length)
    appendToCompilerUsed(module, queue->compilerUsed.globals());
  if (queue->used.length)
    appendToUsed(module, queue->used.globals());
  for (size_t at = 0; at < replacements.size(); at += 2)
    if (replacements[at] && replacements[at + 1] && replacements[at] != replacements[at + 1])
      replacements[at]->replaceAllUsesWith(replacements[at + 1]);
  for (const WeakVH &handle : erased)
    if (auto *global = cast_or_null<GlobalValue>(handle)) {
      global->removeDeadConstantUsers();
      if (!global->use_empty())
        return false;
      global->eraseFromParent();
    }
  return true;
}

void relvt_unlink(LLVMValueRef instruction) {
  unwrap<Instruction>(instruction)->removeFromParent();
  unwrap<Instruction>(instruction)->dropAllReferences();
}

void relvt_remove_dead_constants(LLVMModuleRef module) {
  for (GlobalValue &global : unwrap(module)->global_values())
    global.removeDeadConstantUsers();
}

/// Unlike LLVM's own pass for this, it computes no analysis and leaves the callers' attributes.
void relvt_inline_calls(LLVMModuleRef module, const char *attribute) {
  for (Function &function : *unwrap(module))
    if (!function.isDeclaration() && function.hasFnAttribute(attribute))
      for (User *user : make_early_inc_range(function.users()))
        if (auto *call = dyn_cast<CallBase>(user); call && call->getCalledFunction() == &function) {
          InlineFunctionInfo info;
          InlineFunction(*call, info);
        }
}

bool relvt_is_dso_local(LLVMValueRef global) { return unwrap<GlobalValue>(global)->isDSOLocal(); }

void relvt_set_dso_local(LLVMValueRef value, bool isLocal) {
  GlobalValue &global = *unwrap<GlobalValue>(value);
  global.setDSOLocal(isLocal || global.isImplicitDSOLocal());
}

LLVMValueRef relvt_dso_local_equivalent(LLVMValueRef global) {
  return wrap(DSOLocalEquivalent::get(unwrap<GlobalValue>(global)));
}

void relvt_exempt_from_sanitizers(LLVMValueRef variable) {
  GlobalValue::SanitizerMetadata exempt;
  exempt.NoAddress = exempt.NoHWAddress = true;
  unwrap<GlobalVariable>(variable)->setSanitizerMetadata(exempt);
}

bool relvt_can_be_omitted(LLVMValueRef global) {
  return unwrap<GlobalValue>(global)->canBeOmittedFromSymbolTable();
}

LLVMValueRef relvt_find_global(LLVMModuleRef module, const char *name, size_t length) {
  return wrap(unwrap(module)->getNamedValue(StringRef(name, length)));
}

void relvt_erase_named_metadata(LLVMModuleRef module, const char *name) {
  if (NamedMDNode *node = unwrap(module)->getNamedMetadata(name))
    unwrap(module)->eraseNamedMetadata(node);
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

LLVMValueRef relvt_word_of(LLVMModuleRef module, LLVMValueRef whole, uint64_t offset) {
  Type *pointer = PointerType::getUnqual(unwrap(module)->getContext());
  const DataLayout &layout = unwrap(module)->getDataLayout();
  APInt at(layout.getIndexTypeSizeInBits(pointer), offset);
  return wrap(ConstantFoldLoadFromConst(unwrap<Constant>(whole), pointer, at, layout));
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
  // Reading the profile's summary is slow, and every function of a module has the same.
  static thread_local std::optional<ProfileSummaryInfo> profile;
  static thread_local const Module *profiled;
  if (std::exchange(profiled, function.getParent()) != function.getParent())
    profile.emplace(*profiled);
  for (LLVMValueRef instruction : ArrayRef(instructions, count)) {
    const BasicBlock *block = unwrap<Instruction>(instruction)->getParent();
    std::optional<uint64_t> runs = blocks.getBlockProfileCount(block);
    *out++ = {double(blocks.getBlockFreq(block).getFrequency()) /
                  double(blocks.getEntryFreq().getFrequency()),
              loops.getLoopDepth(block), runs && profile->hasProfileSummary(),
              runs && profile->isHotCount(*runs), runs && *runs};
  }
}

/// LLVM's function copies the call under a comparison of its callee, which this replaces.
void relvt_version_call(LLVMValueRef call, LLVMValueRef condition, LLVMValueRef target) {
  CallBase &copy = versionCallSite(*unwrap<CallBase>(call), unwrap(target), nullptr);
  copy.setCalledOperand(unwrap(target));
  auto *branch = cast<BranchInst>(copy.getParent()->getSinglePredecessor()->getTerminator());
  auto *comparison = dyn_cast<Instruction>(branch->getCondition());
  branch->setCondition(unwrap(condition));
  if (comparison)
    comparison->eraseFromParent();
}

/// Adds a block before an instruction, which runs only while a byte is zero. Returns its last
/// instruction.
LLVMValueRef relvt_split_if_clear(LLVMValueRef before, LLVMValueRef flag) {
  Instruction *next = unwrap<Instruction>(before);
  // An allocation that leaves the first block would be made at run time.
  for (Instruction &it :
       make_early_inc_range(make_range(next->getIterator(), next->getParent()->end())))
    if (auto *slot = dyn_cast<AllocaInst>(&it); slot && slot->isStaticAlloca() && slot != next)
      slot->moveBefore(*next->getParent(), next->getIterator());

  IRBuilder<> builder(next);
  LoadInst *byte = builder.CreateLoad(builder.getInt8Ty(), unwrap(flag));
  // x86 keeps loads in order by itself, and can then compare the byte where it lies.
  if (!Triple(next->getModule()->getTargetTriple()).isX86())
    byte->setOrdering(AtomicOrdering::Acquire);
  MDNode *rarely = MDBuilder(next->getContext()).createBranchWeights(1, 1 << 20);
  return wrap(
      SplitBlockAndInsertIfThen(builder.CreateIsNull(byte), next->getIterator(), false, rarely));
}

void relvt_preserve_most(LLVMValueRef value) {
  if (auto *function = dyn_cast<Function>(unwrap(value)))
    function->setCallingConv(CallingConv::PreserveMost);
  else if (auto *call = dyn_cast<CallBase>(unwrap(value)))
    call->setCallingConv(CallingConv::PreserveMost);
}

void relvt_move_debug_info(LLVMValueRef variable, LLVMValueRef whole, unsigned offset) {
  SmallVector<DIGlobalVariableExpression *> all;
  unwrap<GlobalVariable>(variable)->getDebugInfo(all);
  for (DIGlobalVariableExpression *it : all)
    unwrap<GlobalVariable>(whole)->addDebugInfo(DIGlobalVariableExpression::get(
        it->getContext(), it->getVariable(),
        DIExpression::prepend(it->getExpression(), DIExpression::ApplyOffset, offset)));
}

void relvt_give_line(LLVMValueRef value, const char *file) {
  Function &function = *unwrap<Function>(value);
  Module &module = *function.getParent();
  auto units = module.debug_compile_units();
  DIBuilder builder(module, true, units.empty() ? nullptr : *units.begin());
  DIFile *source = builder.createFile(file, "");
  if (units.empty()) {
    builder.createCompileUnit(dwarf::DW_LANG_C99, source, "relvt", true, "", 0);
    if (!module.getModuleFlag("Debug Info Version"))
      module.addModuleFlag(Module::Warning, "Debug Info Version", DEBUG_METADATA_VERSION);
  }
  function.setSubprogram(builder.createFunction(
      source, function.getName(), "", source, 1,
      builder.createSubroutineType(builder.getOrCreateTypeArray({})), 1,
      DINode::FlagArtificial | DINode::FlagThunk, DISubprogram::SPFlagDefinition));
  for (Instruction &instruction : function.getEntryBlock())
    instruction.setDebugLoc(DILocation::get(function.getContext(), 1, 0, function.getSubprogram()));
  builder.finalizeSubprogram(function.getSubprogram());
}
}
