// Puts the plugin's steps into LLVM's pipelines. `bridge.rs` declares these functions.

#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/Signals.h"
#include "llvm/Transforms/IPO/GlobalDCE.h"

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
}
