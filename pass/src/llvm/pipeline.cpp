// Puts the plugin's steps into LLVM's pipelines. `bridge.rs` declares these functions.

#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/Signals.h"
#include "llvm/Transforms/IPO/GlobalDCE.h"
#include "llvm/Transforms/Utils/RelLookupTableConverter.h"

using namespace llvm;

enum class Step {
  StartObject,
  FinishObject,
  FinishNative,
  BeforeLink,
  StartLink,
  FinishLink,
  StartThinBackend,
  FinishThinBackend,
};

/// Each returns whether it changed anything.
struct Hooks {
  bool (*module)(Step, LLVMModuleRef);
  bool (*peephole)(LLVMValueRef);
};

namespace {

struct ModuleHook : PassInfoMixin<ModuleHook> {
  Hooks hooks;
  Step step;
  static StringRef name() { return "relvt"; }
  static bool isRequired() { return true; }
  PreservedAnalyses run(Module &module, ModuleAnalysisManager &) {
    return hooks.module(step, wrap(&module)) ? PreservedAnalyses::none() : PreservedAnalyses::all();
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
    passes.addPass(ModuleHook{{}, hooks, Step::StartObject});
  });
  builder->registerPeepholeEPCallback([=](FunctionPassManager &passes, OptimizationLevel) {
    passes.addPass(FunctionHook{{}, hooks.peephole});
  });
  builder->registerFullLinkTimeOptimizationEarlyEPCallback([=](ModulePassManager &passes, auto) {
    passes.addPass(ModuleHook{{}, hooks, Step::BeforeLink});
    passes.addPass(GlobalDCEPass()); // Dead code must not veto a live hierarchy.
    passes.addPass(ModuleHook{{}, hooks, Step::StartLink});
    passes.addPass(GlobalDCEPass());
  });
  builder->registerFullLinkTimeOptimizationLastEPCallback([=](ModulePassManager &passes, auto) {
    passes.addPass(ModuleHook{{}, hooks, Step::FinishLink});
    passes.addPass(GlobalDCEPass());
  });
  auto startThinBackend = [=](ModulePassManager &passes) {
    passes.addPass(ModuleHook{{}, hooks, Step::StartThinBackend});
    passes.addPass(GlobalDCEPass()); // That step has inlined the markers.
  };
  auto finishThinBackend = [=](ModulePassManager &passes) {
    // LLVM is about to run these two. Each leaves less to build on demand.
    passes.addPass(GlobalDCEPass());
    passes.addPass(RelLookupTableConverterPass());
    passes.addPass(ModuleHook{{}, hooks, Step::FinishThinBackend});
  };

#if LLVM_VERSION_MAJOR >= 20
  builder->registerOptimizerLastEPCallback(
      [=](ModulePassManager &passes, auto, ThinOrFullLTOPhase phase) {
        if (phase == ThinOrFullLTOPhase::ThinLTOPostLink)
          return finishThinBackend(passes);
        passes.addPass(ModuleHook{{}, hooks, Step::FinishObject});
        if (phase == ThinOrFullLTOPhase::None)
          passes.addPass(ModuleHook{{}, hooks, Step::FinishNative});
      });
  builder->registerPipelineEarlySimplificationEPCallback(
      [=](ModulePassManager &passes, auto, ThinOrFullLTOPhase phase) {
        if (phase == ThinOrFullLTOPhase::ThinLTOPostLink)
          startThinBackend(passes);
      });
#else
  // These points do not say what the pipeline is for. lld reaches them only in a ThinLTO backend.
  // Clang reaches the first once more for the native half of a fat object.
  builder->registerOptimizerLastEPCallback(
      [=, passed = false](ModulePassManager &passes, auto) mutable {
        if (inClang)
          passes.addPass(ModuleHook{
              {}, hooks, std::exchange(passed, true) ? Step::FinishNative : Step::FinishObject});
        else
          finishThinBackend(passes);
      });
  builder->registerPipelineEarlySimplificationEPCallback([=](ModulePassManager &passes, auto) {
    if (!inClang)
      startThinBackend(passes);
  });
#endif
  return true;
}

void relvt_remove_temporary_files() { sys::RunInterruptHandlers(); }
}
