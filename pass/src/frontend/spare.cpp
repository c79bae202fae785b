// Compiles, on the side, the inline virtual functions that a library may have to lend its clients.
//
// A class with no key function has its vtable only where it is constructed. So a library can call a
// new inline virtual and have no body for it, which an old client's subclass must yet inherit. Only
// the link knows whether the class is resilient. A module of their own keeps these bodies from
// changing any other link.

#include "frontend.h"

#include "clang/AST/GlobalDecl.h"
#include "clang/CodeGen/ModuleBuilder.h"
#include "clang/Frontend/CompilerInstance.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/Base64.h"

using namespace clang;
using namespace relvt;

namespace {

/// Each round finds the inline functions that those of the round before call.
constexpr int mostRounds = 32;

bool mayBeCalled(const CXXMethodDecl *method, const Methods &called) {
  return called.contains(method->getCanonicalDecl()) ||
         llvm::any_of(method->overridden_methods(),
                      [&](const CXXMethodDecl *base) { return mayBeCalled(base, called); });
}

std::vector<const FunctionDecl *> wanted(ASTContext &context, const Classes &classes,
                                         const Methods &called) {
  std::vector<const FunctionDecl *> found;
  for (const CXXRecordDecl *record : classes.named()) {
    if (!record->hasDefinition() || !record->isDynamicClass() || !record->isExternallyVisible() ||
        record->getTemplateInstantiationPattern() || !isInHeader(record) ||
        context.getSourceManager().isInSystemHeader(record->getLocation()) ||
        context.getCurrentKeyFunction(record))
      continue;
    for (const CXXMethodDecl *method : record->methods())
      if (method->isVirtual() && !isa<CXXDestructorDecl>(method) && !method->isPureVirtual() &&
          !method->isConsteval() && method->hasBody() && mayBeCalled(method, called))
        found.push_back(method->getDefinition());
  }
  return found;
}

/// The definition of `decl`, if every file that uses it must emit it.
Decl *emittedOnUse(ASTContext &context, const Decl *decl) {
  const Decl *definition = nullptr;
  GVALinkage linkage = GVA_StrongExternal;
  if (const auto *function = dyn_cast_or_null<FunctionDecl>(decl)) {
    if (function->hasBody(function))
      definition = function, linkage = context.GetGVALinkageForFunction(function);
  } else if (const auto *variable = dyn_cast_or_null<VarDecl>(decl)) {
    if ((variable = variable->getDefinition()))
      definition = variable, linkage = context.GetGVALinkageForVariable(variable);
  }
  return linkage == GVA_Internal || linkage == GVA_DiscardableODR ? const_cast<Decl *>(definition)
                                                                  : nullptr;
}

} // namespace

std::string relvt::compileSpare(CompilerInstance &compiler, DiagnosticsEngine &quiet,
                                const Classes &classes, const Methods &called) {
  ASTContext &context = compiler.getASTContext();
  if (!context.getLangOpts().PICLevel || context.getLangOpts().PIE)
    return "";
  const std::vector<const FunctionDecl *> roots = wanted(context, classes, called);
  if (roots.empty())
    return "";

  CodeGenOptions options = compiler.getCodeGenOpts();
  options.WholeProgramVTables = options.LTOUnit = options.CoverageMapping = false;
  options.setDebugInfo(llvm::codegenoptions::NoDebugInfo);
  options.setProfileInstr({});
  options.setProfileUse({});

  llvm::SetVector<Decl *> given;
  for (const FunctionDecl *root : roots)
    given.insert(const_cast<FunctionDecl *>(root));
  for (int round = 0; round < mostRounds; ++round) {
    llvm::LLVMContext ir;
    std::unique_ptr<CodeGenerator> generator(CreateLLVMCodeGen(
        quiet, "relvt.spare", &compiler.getVirtualFileSystem(), compiler.getHeaderSearchOpts(),
        compiler.getPreprocessorOpts(), options, ir));
    generator->Initialize(context);
    for (Decl *decl : given)
      generator->HandleTopLevelDecl(DeclGroupRef(decl));
    for (const FunctionDecl *root : roots)
      generator->GetAddrOfGlobal(root, false);
    generator->HandleTranslationUnit(context);
    const llvm::Module *module = generator->GetModule();
    if (!module)
      break;

    const size_t before = given.size();
    for (const llvm::GlobalValue &global : module->global_values())
      if (global.isDeclaration())
        if (Decl *more = emittedOnUse(context, generator->GetDeclForMangledName(global.getName())))
          given.insert(more);
    if (given.size() == before) {
      std::string bytes;
      llvm::raw_string_ostream out(bytes);
      llvm::WriteBitcodeToFile(*module, out);
      return llvm::encodeBase64(bytes);
    }
  }
  return "";
}
