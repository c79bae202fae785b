// Hooks the front end into Clang, and leaves its facts in the module for the marking pass:
//
//   !relvt.frontend = !{!{!"<JSON>", !"<internal class>", <its type id>, ...}}

#include "frontend.h"

#include "clang/Basic/TargetInfo.h"
#include "clang/CodeGen/ModuleBuilder.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/FrontendPluginRegistry.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/FormatVariadic.h"

using namespace clang;
using namespace relvt;
namespace json = llvm::json;

namespace {

constexpr StringRef factsName = "relvt.frontend";

/// The option, if any, under which Clang reads vtables in ways that relvt does not follow.
const char *unsupportedOption(const CompilerInstance &compiler) {
  const LangOptions &language = compiler.getLangOpts();
  if (language.Sanitize.hasOneOf(SanitizerKind::CFI))
    return "-fsanitize=cfi";
  if (language.Sanitize.has(SanitizerKind::Vptr))
    return "-fsanitize=vptr";
  if (language.RelativeCXXABIVTables)
    return "-fexperimental-relative-c++-abi-vtables";
  if (language.PointerAuthCalls)
    return "-fptrauth-calls";
  if (compiler.getCodeGenOpts().VirtualFunctionElimination)
    return "-fvirtual-function-elimination";
  if (compiler.getTarget().isBigEndian())
    return "a big-endian target";
  return nullptr;
}

class Consumer : public ASTConsumer {
public:
  explicit Consumer(CompilerInstance &compiler) : compiler(compiler) {}

  void Initialize(ASTContext &) override {
    CodeGenOptions &options = compiler.getCodeGenOpts();
    const LangOptions &language = compiler.getLangOpts();
    unsupported = unsupportedOption(compiler);
    // The driver splits a unit for the sake of type tests, and marking leaves none.
    if (options.PrepareForThinLTO && options.WholeProgramVTables && !unsupported)
      options.EnableSplitLTOUnit = false;
    if (!options.PrepareForLTO || options.UnifiedLTO ||
        (options.PrepareForThinLTO && options.EnableSplitLTOUnit) || language.CUDAIsDevice ||
        language.OpenMPIsTargetDevice || language.SYCLIsDevice)
      return;
    if (const llvm::Triple &target = compiler.getTarget().getTriple(); !target.isOSBinFormatELF()) {
      DiagnosticsEngine &diagnostics = compiler.getDiagnostics();
      diagnostics.Report(diagnostics.getCustomDiagID(
          DiagnosticsEngine::Error, "relvt supports only ELF targets; build '%0' without it"))
          << target.str();
      return;
    }
    generator = findCodeGenerator(compiler.getASTConsumer());
    // Type tests name the class of each virtual call. Asking for them here, not in the driver,
    // means that no compilation has them unless the marking pass is there to take them out.
    if (generator && !unsupported)
      options.WholeProgramVTables = options.LTOUnit = true;
  }

  void HandleVTable(CXXRecordDecl *) override { written.note(compiler.getASTContext(), true); }

  bool HandleTopLevelDecl(DeclGroupRef group) override {
    written.note(compiler.getASTContext(), false);
    for (Decl *decl : group)
      if (auto *function = dyn_cast<FunctionDecl>(decl); function && generator)
        if (function->isTemplateInstantiation())
          instantiated.push_back(decl);
    return true;
  }

  void HandleCXXStaticMemberVarInstantiation(VarDecl *decl) override {
    instantiated.push_back(decl);
  }

  void HandleTranslationUnit(ASTContext &context) override {
    if (!generator || compiler.getDiagnostics().hasErrorOccurred())
      return;
    written.note(context, false);
    llvm::Module &module = *generator->GetModule();
    if (module.getNamedMetadata(factsName)) // Another copy of the plugin was here first.
      return;
    llvm::LLVMContext &ir = module.getContext();
    SmallVector<llvm::Metadata *> operands{nullptr};
    const CodeGenOptions &options = compiler.getCodeGenOpts();
    json::Object facts{{"thin", bool(options.PrepareForThinLTO)},
                       {"debug_types", options.hasReducedDebugInfo()}};
    if (unsupported) {
      facts["unsupported"] = unsupported;
    } else if (context.getLangOpts().CPlusPlus) {
      // Laying out a class can warn, and Clang itself lays out only those that it needs.
      DiagnosticsEngine &diagnostics = compiler.getDiagnostics();
      const bool wasQuiet = diagnostics.getIgnoreAllWarnings();
      diagnostics.setIgnoreAllWarnings(true);
      Classes classes(context);
      // The walk also loads all that a precompiled header or a module holds, so it comes first.
      Methods called;
      facts["uses"] = findUses(context, instantiated, written, classes, called);
      nameDynamicClasses(context, classes);
      facts["classes"] = classes.describe([&](const CXXRecordDecl *record) {
        operands.push_back(llvm::MDString::get(ir, classes.name(record)));
        operands.push_back(typeId(*generator, typeOf(record)));
      });
      facts["spare"] = compileSpare(compiler, classes, called);
      diagnostics.setIgnoreAllWarnings(wasQuiet);
    }
    operands[0] =
        llvm::MDString::get(ir, llvm::formatv("{0}", json::Value(std::move(facts))).str());
    module.getOrInsertNamedMetadata(factsName)->addOperand(llvm::MDTuple::get(ir, operands));
  }

private:
  static void nameDynamicClasses(ASTContext &context, Classes &classes) {
    for (size_t next = 0; next < context.getTypes().size(); ++next) { // Naming can add types.
      const auto *type = dyn_cast<RecordType>(context.getTypes()[next]);
      const CXXRecordDecl *record = type ? type->getAsCXXRecordDecl() : nullptr;
      if (record && record->isCompleteDefinition() && !record->isDependentContext() &&
          !record->isInvalidDecl() && record->isDynamicClass())
        classes.name(record);
    }
  }

  CompilerInstance &compiler;
  CodeGenerator *generator = nullptr;
  const char *unsupported = nullptr;
  std::vector<Decl *> instantiated;
  WrittenTypes written;
};

class Action : public PluginASTAction {
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &compiler, StringRef) override {
    return std::make_unique<Consumer>(compiler);
  }
  bool ParseArgs(const CompilerInstance &, const std::vector<std::string> &) override {
    return true;
  }
  ActionType getActionType() override { return AddBeforeMainAction; }
};

FrontendPluginRegistry::Add<Action> registration("relvt", "record class facts for relvt");

} // namespace
