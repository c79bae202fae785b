// Hooks the front end into Clang, and leaves its facts in the module for the marking pass:
//
//   !relvt.frontend = !{!{!"<JSON>", !"<internal class>", <its type id>, ...}}
#include "frontend.h"

#include "clang/AST/ExprCXX.h"
#include "clang/Basic/TargetInfo.h"
#include "clang/CodeGen/ModuleBuilder.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/FrontendPluginRegistry.h"

#include "clang/Lex/Preprocessor.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/xxhash.h"

using namespace clang;
using namespace relvt;
namespace json = llvm::json;

namespace {

constexpr StringRef factsName = "relvt.frontend";

/// The option, if any, under which Clang reads vtables in ways that relvt does not follow.
const char *unsupportedOption(const CompilerInstance &compiler) {
  const LangOptions &language = compiler.getLangOpts();
  if (compiler.getCodeGenOpts().SanitizeCfiCrossDso)
    return "-fsanitize-cfi-cross-dso";
  if (language.Sanitize.has(SanitizerKind::Vptr))
    return "-fsanitize=vptr";
  if (language.RelativeCXXABIVTables)
    return "-fexperimental-relative-c++-abi-vtables";
#if CLANG_VERSION_MAJOR >= 19
  if (language.PointerAuthCalls)
    return "-fptrauth-calls";
#endif
  if (compiler.getCodeGenOpts().VirtualFunctionElimination)
    return "-fvirtual-function-elimination";
  if (compiler.getTarget().isBigEndian())
    return "a big-endian target";
  return nullptr;
}

/// Tells apart the objects that one source file gives under different options.
uint64_t digestOfMacros(const CompilerInstance &compiler) {
  uint64_t sum = 0;
  for (StringRef line : llvm::split(compiler.getPreprocessor().getPredefines(), '\n'))
    sum += line.starts_with("#define") ? llvm::xxh3_64bits(line) : 0;
  return sum;
}

/// Tells apart those that differ in any text that was read.
uint64_t digestOfFiles(const SourceManager &sources) {
  uint64_t sum = 0;
  for (const auto &[file, contents] :
       llvm::make_range(sources.fileinfo_begin(), sources.fileinfo_end()))
    sum += llvm::xxh3_64bits(contents->getBufferDataIfLoaded().value_or(""));
  return sum;
}

/// `relvt_abi::digest`, by which the link knows the source file wherever that lies.
uint64_t digestOfText(StringRef text) {
  constexpr uint64_t prime = 0x100000001b3;
  uint64_t hash = 0xcbf29ce484222325;
  for (unsigned char byte : text)
    hash = (hash ^ byte) * prime;
  return hash * prime;
}

/// Whether the source says that it is exported, so that `-fvisibility=hidden` would leave it so.
bool isMarkedExport(const NamedDecl *decl) {
  const LinkageInfo found = decl->getLinkageAndVisibility();
  return found.isVisibilityExplicit() && found.getVisibility() != HiddenVisibility &&
         decl->isExternallyVisible() && !isRuntime(decl);
}

class Consumer : public ASTConsumer {
public:
  explicit Consumer(CompilerInstance &compiler) : compiler(compiler) {}

  void Initialize(ASTContext &context) override {
    CodeGenOptions &options = compiler.getCodeGenOpts();
    const LangOptions &language = compiler.getLangOpts();
    unsupported = unsupportedOption(compiler);
    // The driver splits a unit for the sake of type tests, and marking leaves only those of CFI.
    if (options.PrepareForThinLTO && language.Sanitize.hasOneOf(SanitizerKind::CFI))
      return noteThinCfi();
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
    if (!(generator = findCodeGenerator(compiler.getASTConsumer())))
      return;

    // Clang calls this after it has generated all code, and before it runs any pass.
    options.PassBuilderCallbacks.push_back([this](llvm::PassBuilder &) { report(); });
    options.ClearASTBeforeBackend = false;
    if (unsupported)
      return;
    // Type tests name the class of each virtual call. Asking for them here, not in the driver,
    // means that no compilation has them unless the marking pass is there to take them out.
    wantsLooseChecks =
        !options.WholeProgramVTables && !language.Sanitize.has(SanitizerKind::CFICastStrict);
    options.WholeProgramVTables = options.LTOUnit = true;
    // The compiler's own options do not say so when its input is a precompiled module.
    if (context.getLangOpts().CPlusPlus)
      generator->GetModule()->getContext().setDiscardValueNames(false);
  }

  void HandleVTable(CXXRecordDecl *) override { written.note(compiler.getASTContext(), true); }

  bool HandleTopLevelDecl(DeclGroupRef) override {
    written.note(compiler.getASTContext(), false);
    return true;
  }

  void HandleTranslationUnit(ASTContext &context) override { written.note(context, true); }

private:
  /// Lets the link say why this file was not marked: `THIN_CFI` in `symbols.rs`.
  void noteThinCfi() {
    CodeGenerator *found = findCodeGenerator(compiler.getASTConsumer());
    if (!found)
      return;
    llvm::Module &module = *found->GetModule();
    llvm::Type *byte = llvm::Type::getInt8Ty(module.getContext());
    auto *sign = cast<llvm::GlobalVariable>(module.getOrInsertGlobal("relvt.split_for_cfi", byte));
    sign->setInitializer(llvm::Constant::getNullValue(byte));
    sign->setLinkage(llvm::GlobalValue::WeakAnyLinkage);
    sign->setVisibility(llvm::GlobalValue::HiddenVisibility);
  }

  void report() {
    llvm::Module &module = *generator->GetModule();
    if (module.getNamedMetadata(factsName)) // Another copy of the plugin was here first.
      return;
    const CodeGenOptions &options = compiler.getCodeGenOpts();
    const SourceManager &sources = compiler.getSourceManager();
    const OptionalFileEntryRef file = sources.getFileEntryRefForID(sources.getMainFileID());
    json::Object facts{
        {"path", storedPath(compiler.getASTContext(), file ? file->getName() : "")},
        {"text", digestOfText(sources.getBufferDataOrNone(sources.getMainFileID()).value_or(""))},
        {"thin", bool(options.PrepareForThinLTO)},
        {"macros", digestOfMacros(compiler)},
        {"files", digestOfFiles(compiler.getSourceManager())},
        {"debug_types", options.hasReducedDebugInfo()},
        {"unsupported", unsupported ? json::Value(unsupported) : nullptr},
        {"code", nullptr}};
    SmallVector<llvm::Metadata *> operands{nullptr};
    if (!unsupported && compiler.getASTContext().getLangOpts().CPlusPlus) {
      // Clang lays out only the classes that it needs, and doing so for the rest can fail.
      DiagnosticsEngine &diagnostics = compiler.getDiagnostics();
      const bool wasQuiet = diagnostics.getSuppressAllDiagnostics();
      diagnostics.setSuppressAllDiagnostics(true);
      facts["code"] = describeCode(module, operands);
      diagnostics.setSuppressAllDiagnostics(wasQuiet);
    }
    llvm::LLVMContext &ir = module.getContext();
    if (checksClasses(compiler.getLangOpts())) // `CHECKED_FILES` in `symbols.rs`.
      module.getOrInsertNamedMetadata("relvt.checked")
          ->addOperand(llvm::MDTuple::get(ir, llvm::MDString::get(ir, module.getSourceFileName())));
    operands[0] =
        llvm::MDString::get(ir, llvm::formatv("{0}", json::Value(std::move(facts))).str());
    module.getOrInsertNamedMetadata(factsName)->addOperand(llvm::MDTuple::get(ir, operands));
  }

  json::Object describeCode(llvm::Module &module, SmallVectorImpl<llvm::Metadata *> &typeIds) {
    ASTContext &context = compiler.getASTContext();
    written.note(context, false);
    DiagnosticsEngine quiet(compiler.getDiagnostics().getDiagnosticIDs(),
                            diagnosticOptions(compiler), new IgnoringDiagConsumer);
    quiet.setSourceManager(&compiler.getSourceManager());
    Classes classes(context, quiet);
    MemberPointers memberPointers(classes);
    Crossings crossings(classes);

    Walk walk;
    json::Array markedExports;
    const bool exportsByDefault =
        context.getLangOpts().getValueVisibilityMode() != HiddenVisibility;
    for (const llvm::GlobalValue &global : module.global_values()) {
      const Decl *decl = generator->GetDeclForMangledName(global.getName());
      if (!global.isDeclaration())
        walk.add(decl);
      const auto *value = dyn_cast_or_null<ValueDecl>(decl);
      if (value && !global.isDiscardableIfUnused()) {
        crossings.findInType(value, global.getName());
        if (exportsByDefault && !global.isDeclaration() && isMarkedExport(value))
          markedExports.push_back(escape(global.getName()));
      }
    }

    const VptrLoads loads = tagVptrLoads(module, compiler.getCodeGenOpts().DiscardValueNames);
    auto declOf = [&](const llvm::Function *it) {
      return generator->GetDeclForMangledName(it->getName());
    };
    llvm::DenseMap<const Decl *, json::Array> reads;
    for (const llvm::Function *function : loads.functions)
      reads.try_emplace(canonical(declOf(function)));

    json::Array rawAccesses;
    Methods called;
    walk.run([&](const Decl *owner, Expressions expressions, bool isWhole) {
      if (auto wanted = reads.find(owner); wanted != reads.end()) {
        // Reads in dead code could make up the count for those that were missed.
        if (isWhole)
          wanted->second = findReads(expressions, classes);
        noteVirtualCalls(expressions, called);
      }
      nameCastTargets(expressions, classes);
      memberPointers.find(owner, expressions);
      findRawAccesses(context, expressions, classes, rawAccesses);
      crossings.findInCode(owner, expressions);
    });

    json::Array readers;
    for (const llvm::Function *function : loads.functions) {
      const Decl *decl = declOf(function);
      readers.push_back(json::Object{
          {"place", decl ? json::Value(describePlace(context, decl->getLocation())) : nullptr},
          {"reads", json::Array(reads[canonical(decl)])}});
    }
    json::Object code{{"readers", std::move(readers)},
                      {"member_pointers", std::move(memberPointers.taken)},
                      {"member_pointers_by_type",
                       memberPointers.findByType(context, written, loads.memberPointerSlots)},
                      {"member_casts", std::move(memberPointers.casts)},
                      {"raw_accesses", std::move(rawAccesses)},
                      {"crossings", std::move(crossings.found)}};
    nameDynamicClasses(context, classes);
    code["classes"] = classes.describe([&](const CXXRecordDecl *record) {
      if (exportsByDefault && isMarkedExport(record))
        markedExports.push_back("_ZTV" + classes.name(record));
      if (record->isExternallyVisible())
        return;
      typeIds.push_back(llvm::MDString::get(module.getContext(), classes.name(record)));
      typeIds.push_back(typeId(*generator, typeOf(record)));
    });
    if (exportsByDefault)
      code["marked_exports"] = std::move(markedExports);
    if (wantsLooseChecks)
      loosenCheckedLoads(module, *generator, classes);
    code["spare"] = compileSpare(compiler, quiet, classes, called);
    return code;
  }

  static void noteVirtualCalls(Expressions expressions, Methods &called) {
    for (const Expr *expr : expressions)
      if (const auto *call = dyn_cast<CallExpr>(expr))
        if (const auto *method = dyn_cast_or_null<CXXMethodDecl>(call->getCalleeDecl()))
          if (method->isVirtual())
            called.insert(method->getCanonicalDecl());
  }

  /// A cast can lead to a class with no vptr.
  static void nameCastTargets(Expressions expressions, Classes &classes) {
    for (const Expr *expr : expressions)
      if (const auto *cast = dyn_cast<CXXDynamicCastExpr>(expr))
        if (const CXXRecordDecl *target = cast->isGLValue()
                                              ? cast->getType()->getAsCXXRecordDecl()
                                              : cast->getType()->getPointeeCXXRecordDecl())
          classes.name(target);
  }

  /// Even a class that this file never uses can join two hierarchies, if outside code makes one.
  static void nameDynamicClasses(ASTContext &context, Classes &classes) {
    if (context.getExternalSource())
      loadClasses(context.getTranslationUnitDecl());
    for (size_t next = 0; next < context.getTypes().size(); ++next) { // Naming can add types.
      const auto *type = dyn_cast<RecordType>(context.getTypes()[next]);
      const CXXRecordDecl *record = type ? type->getAsCXXRecordDecl() : nullptr;
      if (record && record->isCompleteDefinition() && !record->isDependentContext() &&
          !record->isInvalidDecl() && record->isDynamicClass())
        classes.name(record);
    }
  }

  /// A precompiled header or a module gives up a class only when something asks for it.
  static void loadClasses(const DeclContext *scope) {
    for (const Decl *decl : scope->decls())
      if (isa<NamespaceDecl, LinkageSpecDecl, ExportDecl, CXXRecordDecl>(decl) && !isRuntime(decl))
        loadClasses(cast<DeclContext>(decl));
  }

  CompilerInstance &compiler;
  CodeGenerator *generator = nullptr;
  const char *unsupported = nullptr;
  bool wantsLooseChecks = false;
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
