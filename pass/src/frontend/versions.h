// What differs between the versions of Clang that relvt supports.

#pragma once

#include "clang/AST/ASTContext.h"
#include "clang/AST/DeclCXX.h"
#include "clang/Basic/Version.h"

namespace relvt {

inline clang::QualType typeOf(const clang::CXXRecordDecl *record) {
#if CLANG_VERSION_MAJOR >= 22
  return record->getASTContext().getCanonicalTagType(record);
#else
  return record->getASTContext().getRecordType(record).getCanonicalType();
#endif
}

inline auto bindingsOf(const clang::DecompositionDecl *variable) {
#if CLANG_VERSION_MAJOR >= 21
  return variable->flat_bindings();
#else
  return variable->bindings();
#endif
}

template <class Compiler> decltype(auto) diagnosticOptions(Compiler &compiler) {
#if CLANG_VERSION_MAJOR >= 21
  return compiler.getDiagnosticOpts();
#else
  return &compiler.getDiagnosticOpts();
#endif
}

/// Tells the types of member pointers that the source spelled from those that the code generator
/// makes for each slot of a vtable.
class WrittenTypes {
public:
#if CLANG_VERSION_MAJOR >= 22
  void note(const clang::ASTContext &, bool) {}
  bool has(const clang::MemberPointerType *type) const {
    return !type->getQualifier().isCanonical();
  }
#else
  /// The two look alike, so this goes by when each was made. Call it before the code generator
  /// sees each event, and say whether the event can make it emit vtables.
  void note(const clang::ASTContext &context, bool isVtable) {
    if (inVtable)
      generated.insert(context.getTypes().begin() + known, context.getTypes().end());
    known = context.getTypes().size();
    inVtable = isVtable;
  }
  bool has(const clang::MemberPointerType *type) const { return !generated.contains(type); }

private:
  llvm::DenseSet<const clang::Type *> generated;
  size_t known = 0;
  bool inVtable = false;
#endif
};

} // namespace relvt
