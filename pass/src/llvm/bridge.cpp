// What LLVM's C API lacks. `bridge.rs` declares these functions.

#include "llvm/Analysis/BlockFrequencyInfo.h"
#include "llvm/Analysis/BranchProbabilityInfo.h"
#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ModuleSummaryAnalysis.h"
#include "llvm/Analysis/ProfileSummaryInfo.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/DIBuilder.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Operator.h"
#include "llvm/Object/IRObjectFile.h"
#include "llvm/Object/IRSymtab.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/Signals.h"
#include "llvm/Transforms/IPO/GlobalDCE.h"
#include "llvm/Transforms/Utils/CallPromotionUtils.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using namespace llvm;

/// Each returns whether it changed anything.
struct Hooks {
  bool (*mark)(LLVMModuleRef);
  bool (*fold)(LLVMValueRef);
  bool (*finishObject)(LLVMModuleRef);
  bool (*finishNative)(LLVMModuleRef);
  bool (*holdUnused)(LLVMModuleRef);
  bool (*link)(LLVMModuleRef);
  bool (*seal)(LLVMModuleRef);
  bool (*thinBackend)(LLVMModuleRef);
};

struct Frequency {
  double perEntry;
  unsigned loopDepth;
  bool profiled, hotInProfile;
};

using TextSink = void (*)(void *state, const char *text, size_t length, int tag);

namespace {

struct ModuleHook : PassInfoMixin<ModuleHook> {
  bool (*hook)(LLVMModuleRef);
  static StringRef name() { return "relvt"; }
  static bool isRequired() { return true; }
  PreservedAnalyses run(Module &module, ModuleAnalysisManager &) {
    return hook(wrap(&module)) ? PreservedAnalyses::none() : PreservedAnalyses::all();
  }
};

struct FunctionHook : PassInfoMixin<FunctionHook> {
  bool (*hook)(LLVMValueRef);
  static StringRef name() { return "relvt-fold"; }
  PreservedAnalyses run(Function &function, FunctionAnalysisManager &) {
    return hook(wrap(&function)) ? PreservedAnalyses::allInSet<CFGAnalyses>()
                                 : PreservedAnalyses::all();
  }
};

} // namespace

extern "C" {

/// Returns false, and registers nothing, if some copy of the plugin already has.
bool relvt_register(PassBuilder *builder, [[maybe_unused]] bool inClang, const Hooks *given) {
  ModulePassManager scratch;
  if (!errorToBool(builder->parsePassPipeline(scratch, "relvt-loaded")))
    return false;
  builder->registerPipelineParsingCallback(
      [](StringRef name, ModulePassManager &, auto) { return name == "relvt-loaded"; });

  Hooks hooks = *given;
  builder->registerPipelineStartEPCallback([=](ModulePassManager &passes, OptimizationLevel) {
    passes.addPass(ModuleHook{{}, hooks.mark});
  });
  builder->registerPeepholeEPCallback([=](FunctionPassManager &passes, OptimizationLevel) {
    passes.addPass(FunctionHook{{}, hooks.fold});
  });
  builder->registerFullLinkTimeOptimizationEarlyEPCallback([=](ModulePassManager &passes, auto) {
    passes.addPass(ModuleHook{{}, hooks.holdUnused});
    passes.addPass(GlobalDCEPass()); // Dead code must not veto a live hierarchy.
    passes.addPass(ModuleHook{{}, hooks.link});
    passes.addPass(GlobalDCEPass());
  });
  builder->registerFullLinkTimeOptimizationLastEPCallback([=](ModulePassManager &passes, auto) {
    passes.addPass(ModuleHook{{}, hooks.seal});
    passes.addPass(GlobalDCEPass());
  });
#if LLVM_VERSION_MAJOR >= 22
  builder->registerOptimizerLastEPCallback(
      [=](ModulePassManager &passes, auto, ThinOrFullLTOPhase phase) {
        passes.addPass(ModuleHook{{}, hooks.finishObject});
        if (phase == ThinOrFullLTOPhase::None)
          passes.addPass(ModuleHook{{}, hooks.finishNative});
      });
  builder->registerPipelineEarlySimplificationEPCallback(
      [=](ModulePassManager &passes, auto, ThinOrFullLTOPhase phase) {
        if (phase == ThinOrFullLTOPhase::ThinLTOPostLink)
          passes.addPass(ModuleHook{{}, hooks.thinBackend});
      });
#else
  // These points do not say what the pipeline is for. lld reaches them only in a ThinLTO backend.
  // Clang reaches the first once more for the native half of a fat object.
  builder->registerOptimizerLastEPCallback([=, passed = false](ModulePassManager &passes,
                                                               auto) mutable {
    if (inClang)
      passes.addPass(
          ModuleHook{{}, std::exchange(passed, true) ? hooks.finishNative : hooks.finishObject});
  });
  builder->registerPipelineEarlySimplificationEPCallback([=](ModulePassManager &passes, auto) {
    if (!inClang)
      passes.addPass(ModuleHook{{}, hooks.thinBackend});
  });
#endif
  return true;
}

void relvt_remove_temporary_files() { sys::RunInterruptHandlers(); }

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

/// Limits what a function or a call may do to memory. `value.rs` lists the kinds.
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

void relvt_demangle(const char *name, size_t length, TextSink sink, void *state) {
  std::string text = demangle(std::string_view(name, length));
  sink(state, text.data(), text.size(), 0);
}

/// Writes a module as ThinLTO takes it: with a summary, and a hash for the cache.
void relvt_write_thin(LLVMModuleRef module, TextSink sink, void *state) {
  ProfileSummaryInfo profile(*unwrap(module));
  ModuleSummaryIndex summary = buildModuleSummaryIndex(*unwrap(module), nullptr, &profile);
  std::string bytes;
  raw_string_ostream out(bytes);
  WriteBitcodeToFile(*unwrap(module), out, false, &summary, /*GenerateHash=*/true);
  sink(state, bytes.data(), bytes.size(), 0);
}

/// Gives the bytes of one constant in a bitcode file, without reading any function.
void relvt_read_constant(const char *data, size_t length, const char *name, TextSink sink,
                         void *state) {
  LLVMContext context;
  auto module = getLazyBitcodeModule(MemoryBufferRef(StringRef(data, length), "bitcode"), context,
                                     /*ShouldLazyLoadMetadata=*/true);
  if (!module)
    return consumeError(module.takeError());
  if (GlobalVariable *global = (*module)->getNamedGlobal(name); global && global->hasInitializer())
    if (auto *bytes = dyn_cast<ConstantDataArray>(global->getInitializer()))
      sink(state, bytes->getRawDataValues().data(), bytes->getRawDataValues().size(), 0);
}

/// Reports a bitcode file's symbol table. `bridge.rs` lists the tags.
void relvt_read_bitcode(const char *data, size_t length, TextSink sink, void *state) {
  enum { Failure, Source, Thin, Defined, Undefined, Used };
  auto report = [&](StringRef text, int tag) { sink(state, text.data(), text.size(), tag); };
  auto file = object::readIRSymtab(MemoryBufferRef(StringRef(data, length), "bitcode"));
  if (!file)
    return report(toString(file.takeError()), Failure);
  for (BitcodeModule &module : file->Mods) {
    auto info = module.getLTOInfo();
    if (!info)
      return report(toString(info.takeError()), Failure);
    if (info->IsThinLTO)
      report("", Thin);
  }
  report(file->TheReader.getSourceFileName(), Source);
  for (const auto &symbol : file->TheReader.symbols()) {
    report(symbol.getName(), symbol.isUndefined() ? Undefined : Defined);
    if (symbol.isUsed())
      report(symbol.getName(), Used);
  }
}
}
