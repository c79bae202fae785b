// Follows what Clang does for the checks of classes under -fsanitize=cfi.

#include "frontend.h"

#include "clang/Basic/NoSanitizeList.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"

using namespace clang;
using namespace relvt;

bool relvt::checksClasses(const LangOptions &language) {
  return language.Sanitize.hasOneOf(SanitizerKind::CFI & ~SanitizerKind::CFIICall);
}

/// The class that Clang checks in place of `record`, which adds nothing to it.
static const CXXRecordDecl *leastDerivedWithSameLayout(const CXXRecordDecl *record) {
  auto isNew = [](const CXXMethodDecl *it) {
    return it->isVirtual() && !(isa<CXXDestructorDecl>(it) && it->isImplicit());
  };
  while (record->field_empty() && !record->getNumVBases() && record->getNumBases() == 1 &&
         llvm::none_of(record->methods(), isNew))
    record = record->bases_begin()->getType()->getAsCXXRecordDecl();
  return record;
}

bool relvt::isSkippedByCfi(const CXXRecordDecl *record) {
  const ASTContext &context = record->getASTContext();
  if (!checksClasses(context.getLangOpts()) || !record->hasDefinition() ||
      !record->isDynamicClass())
    return false;
  auto isSkipped = [&](const CXXRecordDecl *it) {
    const bool isHidden = !it->isExternallyVisible() || it->getVisibility() == HiddenVisibility;
    return !isHidden || context.getNoSanitizeList().containsType(SanitizerKind::CFIVCall,
                                                                 it->getQualifiedNameAsString());
  };
  return isSkipped(record) || isSkipped(leastDerivedWithSameLayout(record));
}

void relvt::loosenCheckedLoads(llvm::Module &module, CodeGenerator &generator,
                               const Classes &classes) {
  llvm::Function *intrinsic = module.getFunction("llvm.type.checked.load");
  if (!intrinsic)
    return;
  llvm::DenseMap<llvm::Metadata *, const CXXRecordDecl *> bases;
  for (const CXXRecordDecl *record : classes.named())
    if (record->hasDefinition() && record->isDynamicClass())
      if (const CXXRecordDecl *base = leastDerivedWithSameLayout(record); base != record)
        bases[typeId(generator, typeOf(record))] = base;

  llvm::LLVMContext &ir = module.getContext();
  for (llvm::User *user : intrinsic->users()) {
    auto *load = cast<llvm::CallInst>(user);
    const CXXRecordDecl *base =
        bases.lookup(cast<llvm::MetadataAsValue>(load->getArgOperand(2))->getMetadata());
    if (!base)
      continue;
    if (!isLtoPublic(base)) {
      load->setArgOperand(2, llvm::MetadataAsValue::get(ir, typeId(generator, typeOf(base))));
      continue;
    }
    for (llvm::User *part : load->users())
      if (part->getType()->isIntegerTy(1))
        part->replaceAllUsesWith(llvm::ConstantInt::getTrue(ir));
  }
}
