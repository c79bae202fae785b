// The front end: a Clang AST consumer that records what the IR does not say about classes.
//
// It is a library of its own because lld cannot load one that refers to Clang's symbols. It only
// reports. The JSON that it writes is read by `relvt_abi::facts`, which documents each field.

#pragma once

#include "versions.h"

#include "clang/AST/DeclCXX.h"
#include "clang/AST/Mangle.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Support/JSON.h"

namespace clang {
class CodeGenerator;
class CompilerInstance;
} // namespace clang
namespace llvm {
class Metadata;
}

namespace relvt {

/// The classes that a source file's facts mention, in the order of first mention.
class Classes {
public:
  explicit Classes(clang::ASTContext &context);

  /// The mangled name of `record`, which is described from now on. An internal class's ends in '@'.
  std::string name(const clang::CXXRecordDecl *record);

  /// Describes every class named so far and its bases. `onInternal` gets each internal dynamic one.
  llvm::json::Array describe(llvm::function_ref<void(const clang::CXXRecordDecl *)> onInternal);

  auto named() const { return llvm::make_first_range(names); }

private:
  llvm::json::Object describe(const clang::CXXRecordDecl *record);
  llvm::json::Array bases(const clang::CXXRecordDecl *record);
  llvm::json::Array newSlots(const clang::CXXRecordDecl *record);
  llvm::json::Array functions(const clang::CXXRecordDecl *record);
  uint64_t slotCount(const clang::CXXRecordDecl *record);
  std::string mangle(clang::QualType type);

  clang::ASTContext &context;
  std::unique_ptr<clang::MangleContext> mangler;
  llvm::MapVector<const clang::CXXRecordDecl *, std::string> names;
};

/// The name of the outermost namespace around `decl`, or nothing.
llvm::StringRef outermostNamespace(const clang::Decl *decl);

/// Whether other source files can include the definition of `record`.
bool isInHeader(const clang::CXXRecordDecl *record);

using Methods = llvm::DenseSet<const clang::CXXMethodDecl *>;

/// Finds what the code does with classes besides calling them. `instantiated` lists definitions
/// that may hang off no declaration in the tree. `called` gets the virtuals that the code calls.
llvm::json::Array findUses(clang::ASTContext &context,
                           const std::vector<clang::Decl *> &instantiated,
                           const WrittenTypes &written, Classes &classes, Methods &called);

/// The `spare` of a unit's facts, which is mostly empty.
std::string compileSpare(clang::CompilerInstance &compiler, const Classes &classes,
                         const Methods &called);

/// The code generator behind `consumer`, or null if this compilation generates no code.
clang::CodeGenerator *findCodeGenerator(clang::ASTConsumer &consumer);

/// The id that stands for `type` in `!type` metadata and in type tests.
llvm::Metadata *typeId(clang::CodeGenerator &generator, clang::QualType type);

} // namespace relvt
