// The front end: a Clang plugin that records what the IR does not say about classes.
//
// It is a library of its own because lld cannot load one that refers to Clang's symbols. It runs
// once Clang has generated all code, so it starts from that code and changes none of it. The JSON
// that it writes is read by `abi/src/front_end.rs`.
#pragma once

#include "versions.h"

#include "clang/AST/DeclCXX.h"
#include "clang/AST/Mangle.h"
#include "clang/Basic/Diagnostic.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SmallPtrSet.h"
#include "llvm/Support/JSON.h"

namespace clang {
class CodeGenerator;
class CompilerInstance;
} // namespace clang

namespace llvm {
class Function;
class Metadata;
class Module;
} // namespace llvm

namespace relvt {

/// The classes that a source file's facts mention, in the order of first mention.
class Classes {
public:
  /// The mangler reports to `quiet`: Clang never mangles some of these classes, and cannot.
  Classes(clang::ASTContext &context, clang::DiagnosticsEngine &quiet);

  /// The mangled name of `record`, which is described from now on. An internal class's ends in '@'.
  std::string name(const clang::CXXRecordDecl *record);

  /// Describes every class named so far and its bases. `onDynamic` gets each that has a vptr.
  llvm::json::Array describe(llvm::function_ref<void(const clang::CXXRecordDecl *)> onDynamic);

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
  llvm::DenseMap<const clang::CXXRecordDecl *, uint64_t> slotCounts;
};

/// The class of `type`, if that has a vptr.
const clang::CXXRecordDecl *dynamicClass(clang::QualType type);

/// Whether `decl` belongs to the C++ runtime.
bool isRuntime(const clang::Decl *decl);

/// Whether Clang leaves the virtual calls of `record` without a type test.
bool isLtoPublic(const clang::CXXRecordDecl *record);
/// Whether control-flow integrity checks vptrs.
bool checksClasses(const clang::LangOptions &language);
/// Whether it leaves this class unchecked. Under cfi-vcall, its calls then have no type test.
bool isSkippedByCfi(const clang::CXXRecordDecl *record);

/// Whether other source files can include the definition of `record`.
bool isInHeader(const clang::CXXRecordDecl *record);

/// Absolute, and then changed by any `-ffile-prefix-map`.
std::string storedPath(const clang::ASTContext &context, llvm::StringRef file);

/// `file:line`
std::string describePlace(const clang::ASTContext &context, clang::SourceLocation place);

/// Writes each byte that is not a letter or a digit as `%XX`. JSON cannot hold every name.
std::string escape(llvm::StringRef name);

using Expressions = llvm::ArrayRef<const clang::Expr *>;

/// Visits the expressions that reach a file's code, each once for each declaration that has it.
class Walk {
public:
  /// Adds a function or a variable to those whose code is wanted.
  void add(const clang::Decl *decl);

  /// Walks them, and the constants and `constexpr` functions that they use. `isWhole` is false if
  /// the declaration's code may evaluate more than `found`.
  void run(llvm::function_ref<void(const clang::Decl *, Expressions found, bool isWhole)>);

private:
  void enter(const clang::Decl *decl);
  void expand(const clang::Stmt *statement);
  void expand(const clang::Decl *local);
  void follow(const clang::Decl *decl);

  llvm::SetVector<const clang::Decl *> roots;
  std::vector<const clang::Stmt *> pending;
  bool isWhole = true;
};

/// The declaration that stands for all those of one entity in a `Walk`.
const clang::Decl *canonical(const clang::Decl *decl);

using Methods = llvm::DenseSet<const clang::CXXMethodDecl *>;
using Slots = llvm::DenseSet<uint64_t>;

/// What the IR shows while its values still have Clang's names.
struct VptrLoads {
  /// The functions that load a vptr. Each load is tagged with its function's index here.
  std::vector<const llvm::Function *> functions;
  /// The slots for which the module has something that looks like a member pointer.
  Slots memberPointerSlots;
};

VptrLoads tagVptrLoads(llvm::Module &module, bool dropNames);

/// The reads of a vtable among `expressions` that do not say, in the IR, whose it is.
llvm::json::Array findReads(Expressions expressions, Classes &classes);

/// Finds the virtual functions whose address is taken, and the casts of such pointers.
class MemberPointers {
public:
  explicit MemberPointers(Classes &classes) : classes(classes) {}

  void find(const clang::Decl *owner, Expressions expressions);

  /// A second way to the same answer, in case the walk has missed an expression.
  llvm::json::Array findByType(clang::ASTContext &context, const WrittenTypes &written,
                               const Slots &slots);

  llvm::json::Array taken, casts;

private:
  void add(const clang::ValueDecl *member);
  void add(const clang::APValue &value);
  void addCast(const clang::CXXRecordDecl *from, const clang::CXXRecordDecl *to);
  llvm::json::Object describe(const clang::CXXMethodDecl *method);

  Classes &classes;
  Methods seen;
};

/// Adds the places among `expressions` where a vptr is read or written by hand.
void findRawAccesses(clang::ASTContext &context, Expressions expressions, Classes &classes,
                     llvm::json::Array &found);

/// Finds the classes whose objects pass through a symbol that does not name them.
class Crossings {
public:
  explicit Crossings(Classes &classes) : classes(classes) {}

  /// For a function or a variable that the module has as `symbol`.
  void findInType(const clang::ValueDecl *decl, llvm::StringRef symbol);

  /// For objects that pass through a C function as `void *`.
  void findInCode(const clang::Decl *owner, Expressions expressions);

  llvm::json::Array found;

private:
  using Records = llvm::SmallSetVector<const clang::CXXRecordDecl *, 2>;
  const Records &reachedBy(clang::QualType type);
  void add(const clang::CXXRecordDecl *record, llvm::StringRef symbol);

  Classes &classes;
  llvm::DenseMap<const clang::Type *, Records> reached;
};

/// The `spare` of a unit's facts, which is mostly empty.
std::string compileSpare(clang::CompilerInstance &compiler, clang::DiagnosticsEngine &quiet,
                         const Classes &classes, const Methods &called);

/// The code generator behind `consumer`, or null if this compilation generates no code.
clang::CodeGenerator *findCodeGenerator(clang::ASTConsumer &consumer);

/// The id that stands for `type` in `!type` metadata and in type tests.
llvm::Metadata *typeId(clang::CodeGenerator &generator, clang::QualType type);

/// With the type tests that relvt asks for, Clang checks a call against its exact class. Without
/// them it accepts a base of the same layout, and so must the program that relvt builds.
void loosenCheckedLoads(llvm::Module &module, clang::CodeGenerator &generator,
                        const Classes &classes);

} // namespace relvt
