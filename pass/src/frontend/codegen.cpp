// Reaches Clang's code generator, which a plugin has no public way to do.
//
// An internal class has an anonymous type id, and its mangled name depends on the order in which
// the code generator met it. Only the code generator can say which id is which class. The two
// classes below are declared in Clang's private headers. Nothing here depends on their layout, and
// `parts.rs` names any of the symbols that a Clang lacks, before the compilation starts.

#include "frontend.h"

#include "clang/CodeGen/ModuleBuilder.h"
#include "clang/Frontend/MultiplexConsumer.h"

#include <cstring>

namespace clang {
class BackendConsumer {
public:
  CodeGenerator *getCodeGenerator();
};

class CodeGen::CodeGenModule {
public:
  llvm::Metadata *CreateMetadataIdentifierForType(QualType type);
};
} // namespace clang

extern const void *const backendVtable[] asm("_ZTVN5clang15BackendConsumerE");
extern const void *const multiplexVtable[] asm("_ZTVN5clang17MultiplexConsumerE");

using namespace clang;

namespace {

/// Clang is often built without RTTI, so the vptr is the only sign of a consumer's class.
bool hasVtable(const ASTConsumer &consumer, const void *const *vtable) {
  const void *vptr;
  std::memcpy(&vptr, static_cast<const void *>(&consumer), sizeof vptr);
  return vptr == vtable + 2;
}

/// An explicit instantiation may name a private member.
using Consumers = std::vector<std::unique_ptr<ASTConsumer>>;
Consumers &consumersOf(MultiplexConsumer &consumer);
template <Consumers MultiplexConsumer::*member> struct Access {
  friend Consumers &consumersOf(MultiplexConsumer &consumer) { return consumer.*member; }
};
template struct Access<&MultiplexConsumer::Consumers>;

} // namespace

CodeGenerator *relvt::findCodeGenerator(ASTConsumer &consumer) {
  if (hasVtable(consumer, backendVtable))
    return reinterpret_cast<BackendConsumer &>(consumer).getCodeGenerator();
  if (hasVtable(consumer, multiplexVtable))
    for (auto &inner : consumersOf(static_cast<MultiplexConsumer &>(consumer)))
      if (CodeGenerator *found = findCodeGenerator(*inner))
        return found;
  return nullptr;
}

llvm::Metadata *relvt::typeId(CodeGenerator &generator, QualType type) {
  return generator.CGM().CreateMetadataIdentifierForType(type);
}
