// Reads and writes bitcode files, and demangles. `bridge.rs` declares these functions.

#include "llvm/Analysis/ModuleSummaryAnalysis.h"
#include "llvm/Analysis/ProfileSummaryInfo.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Module.h"
#include "llvm/Object/IRObjectFile.h"
#include "llvm/Object/IRSymtab.h"

using namespace llvm;

using TextSink = void (*)(void *state, const char *text, size_t length, int tag);

extern "C" {

void relvt_demangle(const char *name, size_t length, TextSink sink, void *state) {
  std::string text = demangle(std::string_view(name, length));
  sink(state, text.data(), text.size(), 0);
}

/// Writes a module as ThinLTO takes it: with a summary, and a hash for the cache.
void relvt_write_thin(LLVMModuleRef module, TextSink sink, void *state) {
  ProfileSummaryInfo profile(*unwrap(module));
  ModuleSummaryIndex summary = buildModuleSummaryIndex(*unwrap(module), nullptr, &profile);
  std::string bytes;
  raw_string_ostream out(bytes);
  WriteBitcodeToFile(*unwrap(module), out, false, &summary, /*GenerateHash=*/true);
  sink(state, bytes.data(), bytes.size(), 0);
}

/// Gives the bytes of one constant in a bitcode file, without reading any function.
void relvt_read_constant(const char *data, size_t length, const char *name, TextSink sink,
                         void *state) {
  LLVMContext context;
  auto module = getLazyBitcodeModule(MemoryBufferRef(StringRef(data, length), "bitcode"), context,
                                     /*ShouldLazyLoadMetadata=*/true);
  if (!module)
    return consumeError(module.takeError());
  if (GlobalVariable *global = (*module)->getNamedGlobal(name); global && global->hasInitializer())
    if (auto *bytes = dyn_cast<ConstantDataArray>(global->getInitializer()))
      sink(state, bytes->getRawDataValues().data(), bytes->getRawDataValues().size(), 0);
}

/// Gives the DWARF language of each function that a bitcode file defines, as the tag of an empty
/// text. It is 0 for a function without debug information, and for what cannot be read.
void relvt_read_languages(const char *data, size_t length, TextSink sink, void *state) {
  auto report = [&](int language) { sink(state, "", 0, language); };
  LLVMContext context;
  auto module = getLazyBitcodeModule(MemoryBufferRef(StringRef(data, length), "bitcode"), context);
  if (errorToBool(module.takeError()))
    return report(0);
  for (Function &function : **module) {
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

/// Reports a bitcode file's symbol table. `bridge.rs` lists the tags.
void relvt_read_bitcode(const char *data, size_t length, TextSink sink, void *state) {
  enum { Failure, Source, Thin, Defined, Undefined, Used };
  auto report = [&](StringRef text, int tag) { sink(state, text.data(), text.size(), tag); };
  auto file = object::readIRSymtab(MemoryBufferRef(StringRef(data, length), "bitcode"));
  if (!file)
    return report(toString(file.takeError()), Failure);
  for (BitcodeModule &module : file->Mods) {
    auto info = module.getLTOInfo();
    if (!info)
      return report(toString(info.takeError()), Failure);
    if (info->IsThinLTO)
      report("", Thin);
  }
  report(file->TheReader.getSourceFileName(), Source);
  for (const auto &symbol : file->TheReader.symbols()) {
    report(symbol.getName(), symbol.isUndefined() ? Undefined : Defined);
    if (symbol.isUsed())
      report(symbol.getName(), Used);
  }
}
}
