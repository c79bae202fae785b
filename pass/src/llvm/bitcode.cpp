// Reads and writes bitcode and object files. `bridge.rs` declares these functions.
#include "sink.h"

#include "llvm/Analysis/ModuleSummaryAnalysis.h"
#include "llvm/Analysis/ProfileSummaryInfo.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Object/IRObjectFile.h"
#include "llvm/Object/IRSymtab.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Utils/NameAnonGlobals.h"

using namespace llvm;

namespace {

std::unique_ptr<Module> readLazily(const char *data, size_t length, LLVMContext &context,
                                   bool lazyMetadata) {
  auto module = getLazyBitcodeModule(MemoryBufferRef(StringRef(data, length), "relvt"), context,
                                     lazyMetadata);
  return errorToBool(module.takeError()) ? nullptr : std::move(*module);
}

} // namespace

extern "C" {

/// With `onlyHeader`, the result has the file's target and flags, and nothing else.
LLVMModuleRef relvt_parse(LLVMModuleRef beside, const char *data, size_t length, bool onlyHeader) {
  std::unique_ptr<Module> module =
      readLazily(data, length, unwrap(beside)->getContext(), onlyHeader);
  if (!module || errorToBool(onlyHeader ? module->materializeMetadata() : module->materializeAll()))
    return nullptr;
  if (!onlyHeader)
    return wrap(module.release());
  auto *header = new Module("relvt", module->getContext());
  header->setTargetTriple(module->getTargetTriple());
  header->setDataLayout(module->getDataLayout());
  SmallVector<Module::ModuleFlagEntry> flags;
  module->getModuleFlagsMetadata(flags);
  for (const Module::ModuleFlagEntry &flag : flags)
    header->addModuleFlag(flag.Behavior, flag.Key->getString(), flag.Val);
  return wrap(header);
}

void relvt_write_thin(LLVMModuleRef module, Sink sink, void *state) {
  // A summary knows each global by its name.
  ModuleAnalysisManager analyses;
  NameAnonGlobalPass().run(*unwrap(module), analyses);
  ProfileSummaryInfo profile(*unwrap(module));
  ModuleSummaryIndex summary = buildModuleSummaryIndex(*unwrap(module), nullptr, &profile);
  std::string bytes;
  raw_string_ostream out(bytes);
  WriteBitcodeToFile(*unwrap(module), out, false, &summary, /*GenerateHash=*/true);
  give(sink, state, bytes);
}

/// With the options that lld gives LTO. Each function names its own processor and features.
void relvt_write_object(LLVMModuleRef raw, Sink sink, void *state) {
  Module &module = *unwrap(raw);
  std::string error;
  const Target *target = TargetRegistry::lookupTarget(module.getTargetTriple(), error);
  if (!target)
    return;
  TargetOptions options;
  options.EmitAddrsig = options.FunctionSections = options.DataSections = true;
  const bool isPic = module.getPICLevel() != PICLevel::NotPIC;
  const std::unique_ptr<TargetMachine> machine(
      target->createTargetMachine(module.getTargetTriple(), "", "", options,
                                  isPic ? Reloc::PIC_ : Reloc::Static, module.getCodeModel()));
  SmallString<0> bytes;
  raw_svector_ostream out(bytes);
  legacy::PassManager passes;
  if (machine->addPassesToEmitFile(passes, out, nullptr, CodeGenFileType::ObjectFile))
    return;
  passes.run(module);
  give(sink, state, bytes);
}

/// Gives the bytes of one constant in a bitcode file, without reading any function.
void relvt_read_constant(const char *data, size_t length, const char *name, Sink sink,
                         void *state) {
  LLVMContext context;
  const std::unique_ptr<Module> module = readLazily(data, length, context, true);
  if (GlobalVariable *global = module ? module->getNamedGlobal(name) : nullptr;
      global && global->hasInitializer())
    if (auto *bytes = dyn_cast<ConstantDataArray>(global->getInitializer()))
      give(sink, state, bytes->getRawDataValues());
}

/// Gives the DWARF language of each function that a bitcode file defines, in two bytes. It is 0 for
/// a function without debug information, and for what cannot be read.
void relvt_read_languages(const char *data, size_t length, Sink sink, void *state) {
  auto report = [&](uint16_t language) {
    give(sink, state, StringRef(reinterpret_cast<const char *>(&language), sizeof language));
  };
  LLVMContext context;
  const std::unique_ptr<Module> module = readLazily(data, length, context, false);
  if (!module)
    return report(0);
  for (Function &function : *module) {
    if (function.isDeclaration())
      continue;
    DISubprogram *debug = errorToBool(function.materialize()) ? nullptr : function.getSubprogram();
    if (!debug || !debug->getUnit())
      return report(0);
#if LLVM_VERSION_MAJOR >= 22
    DISourceLanguageName language = debug->getUnit()->getSourceLanguage();
    report(language.hasVersionedName() ? 0 : language.getUnversionedName());
#else
    report(debug->getUnit()->getSourceLanguage());
#endif
  }
}

/// Reports a bitcode file's symbol table.
void relvt_read_bitcode(const char *data, size_t length, Sink sink, void *state) {
  auto report = [&](StringRef text, Piece piece) { give(sink, state, text, piece); };
  auto file = object::readIRSymtab(MemoryBufferRef(StringRef(data, length), "bitcode"));
  if (!file)
    return report(toString(file.takeError()), Piece::Failure);
  for (BitcodeModule &module : file->Mods) {
    auto info = module.getLTOInfo();
    if (!info)
      return report(toString(info.takeError()), Piece::Failure);
    if (info->IsThinLTO)
      report("", Piece::Thin);
  }
  report(file->TheReader.getSourceFileName(), Piece::Source);
  for (const auto &symbol : file->TheReader.symbols()) {
    report(symbol.getName(), symbol.isUndefined() ? Piece::Undefined : Piece::Defined);
    if (symbol.isUsed())
      report(symbol.getName(), Piece::Used);
  }
}
}
