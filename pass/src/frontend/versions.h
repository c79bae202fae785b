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

/// Whether the source spelled this type. The code generator makes such types too.
inline bool mayBeWritten([[maybe_unused]] const clang::MemberPointerType *type) {
#if CLANG_VERSION_MAJOR >= 22
  return !type->getQualifier().isCanonical();
#else
  return true;
#endif
}

} // namespace relvt
