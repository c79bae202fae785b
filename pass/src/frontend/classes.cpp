// Describes a class: where it is defined, who can see it, its bases and the slots that it adds.

#include "frontend.h"

#include "clang/AST/Attr.h"
#include "clang/AST/DeclTemplate.h"
#include "clang/AST/RecordLayout.h"
#include "clang/AST/VTableBuilder.h"
#include "clang/Basic/Module.h"
#include "clang/Basic/SourceManager.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"

using namespace clang;
using namespace relvt;
namespace json = llvm::json;

static std::string asText(StringRef bytes) {
  return json::isUTF8(bytes) ? bytes.str() : json::fixUTF8(bytes);
}

bool relvt::isRuntime(const Decl *decl) {
  StringRef space;
  const auto *scope = isa<NamespaceDecl>(decl) ? cast<DeclContext>(decl) : decl->getDeclContext();
  for (; scope; scope = scope->getParent())
    if (const auto *outer = dyn_cast<NamespaceDecl>(scope))
      space = outer->getName();
  return space == "std" || space == "__cxxabiv1" || space.starts_with("__gnu_");
}

bool relvt::isLtoPublic(const CXXRecordDecl *record) {
  return record->hasAttr<LTOVisibilityPublicAttr>() || record->hasAttr<UuidAttr>() ||
         isSkippedByCfi(record);
}

const CXXRecordDecl *relvt::dynamicClass(QualType type) {
  const CXXRecordDecl *record = type.isNull() ? nullptr : type->getAsCXXRecordDecl();
  return record && record->hasDefinition() && record->isDynamicClass() ? record : nullptr;
}

std::string relvt::escape(StringRef name) {
  std::string text;
  for (char byte : name)
    if (llvm::isAlnum(byte) || byte == '_')
      text += byte;
    else
      text += '%' + llvm::toHex(StringRef(&byte, 1));
  return text;
}

std::string relvt::storedPath(const ASTContext &context, StringRef file) {
  SmallString<256> path(file);
  context.getSourceManager().getFileManager().makeAbsolutePath(path);
  llvm::sys::path::remove_dots(path, /*remove_dot_dot=*/true);
  context.getLangOpts().remapPathPrefix(path);
  return asText(path);
}

std::string relvt::describePlace(const ASTContext &context, SourceLocation place) {
  const PresumedLoc presumed = context.getSourceManager().getPresumedLoc(place);
  if (presumed.isInvalid())
    return "an unknown place";
  SmallString<256> path(presumed.getFilename());
  context.getLangOpts().remapPathPrefix(path);
  return asText(path) + ":" + std::to_string(presumed.getLine());
}

namespace {

/// The name of a conversion spells out its type, whose text can double with each back reference.
std::string nameOf(const CXXMethodDecl *method, StringRef signature) {
  constexpr size_t mostBackReferences = 16;
  const bool isVast = isa<CXXConversionDecl>(method) && signature.count('S') > mostBackReferences;
  return isVast ? "operator" : asText(method->getNameAsString());
}

/// Adds identifiers that every mangled name that mentions `tag` must spell out.
void addIdentifiers(const TagDecl *tag, json::Array &out) {
  if (isRuntime(tag)) // Mangling abbreviates some of these.
    return;
  for (const DeclContext *scope = tag; scope && !scope->isFunctionOrMethod();
       scope = scope->getParent()) {
    const auto *named = dyn_cast<NamedDecl>(scope);
    if (const auto *inner = dyn_cast<TagDecl>(scope); inner && !inner->getIdentifier())
      named = inner->getTypedefNameForAnonDecl();
    if (named && named->getIdentifier() && !scope->isInlineNamespace())
      out.push_back(named->getName());
  }
}

json::Array argumentIdentifiers(const CXXRecordDecl *record) {
  json::Array out;
  if (const auto *instance = dyn_cast<ClassTemplateSpecializationDecl>(record))
    for (const TemplateArgument &argument : instance->getTemplateArgs().asArray())
      if (argument.getKind() == TemplateArgument::Type)
        if (const TagDecl *tag = argument.getAsType()->getAsTagDecl())
          addIdentifiers(tag, out);
  return out;
}

bool isSourceFile(StringRef path) {
  return llvm::is_contained({".cpp", ".cc", ".cxx", ".c++", ".cp", ".C", ".CPP", ".c", ".mm"},
                            llvm::sys::path::extension(path));
}

StringRef fileAt(const SourceManager &sources, SourceLocation place) {
  PresumedLoc presumed = sources.getPresumedLoc(place);
  return presumed.isValid() ? presumed.getFilename() : "";
}

/// Adds the declarations that `type` is made of.
void addNamed(QualType type, SmallVectorImpl<const NamedDecl *> &out) {
  llvm::SmallSetVector<const Type *, 8> parts;
  auto add = [&](QualType it) { parts.insert(it.getCanonicalType().getTypePtr()); };
  add(type);
  for (size_t next = 0; next < parts.size(); ++next) {
    const Type *part = parts[next];
    out.push_back(part->getAsTagDecl());
    if (const auto *member = dyn_cast<MemberPointerType>(part))
      out.push_back(member->getMostRecentCXXRecordDecl());
    if (!part->getPointeeType().isNull()) {
      add(part->getPointeeType());
    } else if (const auto *array = dyn_cast<ArrayType>(part)) {
      add(array->getElementType());
    } else if (const auto *function = dyn_cast<FunctionProtoType>(part)) {
      add(function->getReturnType());
      llvm::for_each(function->getParamTypes(), add);
    }
  }
}

void addNamed(ArrayRef<TemplateArgument> arguments, SmallVectorImpl<const NamedDecl *> &out) {
  for (const TemplateArgument &argument : arguments) {
    if (argument.getKind() == TemplateArgument::Pack)
      addNamed(argument.pack_elements(), out);
    else if (argument.getKind() == TemplateArgument::Type)
      addNamed(argument.getAsType(), out);
    else if (argument.getKind() == TemplateArgument::Integral)
      addNamed(argument.getIntegralType(), out);
    else if (argument.getKind() == TemplateArgument::Declaration)
      out.push_back(argument.getAsDecl());
    else if (argument.getKind() == TemplateArgument::Template)
      out.push_back(argument.getAsTemplate().getAsTemplateDecl());
  }
}

/// The template's declaration for an instance of one, wherever that was instantiated.
const NamedDecl *patternOf(const NamedDecl *decl) {
  const NamedDecl *pattern = nullptr;
  if (const auto *record = dyn_cast<CXXRecordDecl>(decl))
    pattern = record->getTemplateInstantiationPattern();
  else if (const auto *function = dyn_cast<FunctionDecl>(decl))
    pattern = function->getTemplateInstantiationPattern();
  return pattern ? pattern : decl;
}

/// The source file to which an internal class is confined, by its own text or by a template
/// argument. Empty if other files may have it too, from a header or a module's interface.
StringRef confiningFile(const CXXRecordDecl *record) {
  const SourceManager &sources = record->getASTContext().getSourceManager();
  SmallVector<const NamedDecl *> pending{record};
  llvm::SmallPtrSet<const NamedDecl *, 8> seen;
  while (!pending.empty()) {
    const NamedDecl *decl = pending.pop_back_val();
    if (!decl || decl->isExternallyVisible() || !seen.insert(decl).second)
      continue;
    const NamedDecl *text = patternOf(decl);
    const StringRef file = fileAt(sources, sources.getExpansionLoc(text->getLocation()));
    const Module *owner = text->getOwningModule();
    if (isSourceFile(file) && (!owner || owner->isModuleImplementation()))
      return file;
    pending.push_back(dyn_cast<TagDecl>(decl->getDeclContext()));
    pending.push_back(dyn_cast<FunctionDecl>(decl->getDeclContext()));
    if (const auto *instance = dyn_cast<ClassTemplateSpecializationDecl>(decl))
      addNamed(instance->getTemplateArgs().asArray(), pending);
    else if (const auto *function = dyn_cast<FunctionDecl>(decl))
      if (const TemplateArgumentList *arguments = function->getTemplateSpecializationArgs())
        addNamed(arguments->asArray(), pending);
  }
  return "";
}

/// The file that holds the text of `record`, and whether other source files can include it.
std::pair<StringRef, bool> spellingFile(const CXXRecordDecl *record) {
  if (const CXXRecordDecl *pattern = record->getTemplateInstantiationPattern())
    record = pattern;
  const SourceManager &sources = record->getASTContext().getSourceManager();
  SourceLocation place = record->getBraceRange().getBegin();
  if (place.isInvalid())
    place = record->getLocation();
  StringRef file = fileAt(sources, sources.getExpansionLoc(place));
  if (isSourceFile(file)) // A macro from a header can be expanded anywhere.
    file = fileAt(sources, sources.getSpellingLoc(place));
  return {file, !isSourceFile(file) || record->getOwningModule()};
}

/// The file that other code needs to have `record`, and whether other source files can include it.
std::pair<std::string, bool> definingFile(const CXXRecordDecl *record) {
  const StringRef confining = confiningFile(record);
  const auto [file, inHeader] =
      confining.empty() ? spellingFile(record) : std::pair(confining, false);
  return {storedPath(record->getASTContext(), file), inHeader};
}

StringRef visibility(const CXXRecordDecl *record) {
  if (!record->isExternallyVisible())
    return "internal";
  return record->getVisibility() == HiddenVisibility ? "hidden" : "default";
}

ItaniumVTableContext &vtables(ASTContext &context) {
  return *cast<ItaniumVTableContext>(context.getVTableContext());
}

/// Calls `visit` with each virtual function that `record` declares, once for each of its slots.
void forEachSlot(const CXXRecordDecl *record,
                 llvm::function_ref<void(const CXXMethodDecl *, uint64_t)> visit) {
  ItaniumVTableContext &context = vtables(record->getASTContext());
  for (const CXXMethodDecl *method : record->methods()) {
    if (!VTableContextBase::hasVtableSlot(method))
      continue;
    if (const auto *destructor = dyn_cast<CXXDestructorDecl>(method)) {
      visit(method, context.getMethodVTableIndex({destructor, Dtor_Complete}));
      visit(method, context.getMethodVTableIndex({destructor, Dtor_Deleting}));
    } else {
      visit(method, context.getMethodVTableIndex(method));
    }
  }
}

} // namespace

bool relvt::isInHeader(const CXXRecordDecl *record) { return definingFile(record).second; }

Classes::Classes(ASTContext &context, DiagnosticsEngine &quiet)
    : context(context), mangler(ItaniumMangleContext::create(context, quiet)) {}

std::string Classes::mangle(QualType type) {
  std::string name;
  llvm::raw_string_ostream out(name);
  mangler->mangleCXXRTTIName(type, out);
  return name.substr(StringRef("_ZTS").size());
}

std::string Classes::name(const CXXRecordDecl *record) {
  record = record->hasDefinition() ? record->getDefinition() : record->getCanonicalDecl();
  std::string &name = names[record];
  if (name.empty())
    name = escape(mangle(typeOf(record))) + (record->isExternallyVisible() ? "" : "@");
  return name;
}

json::Array Classes::describe(llvm::function_ref<void(const CXXRecordDecl *)> onDynamic) {
  json::Array out;
  for (size_t next = 0; next < names.size(); ++next) { // Describing a class names its bases.
    const CXXRecordDecl *record = names.begin()[next].first;
    out.push_back(describe(record));
    if (record->hasDefinition() && record->isDynamicClass())
      onDynamic(record);
  }
  return out;
}

json::Object Classes::describe(const CXXRecordDecl *record) {
  auto [file, inHeader] = definingFile(record);
  json::Array identifiers;
  addIdentifiers(record, identifiers);
  json::Object out{{"name", name(record)},
                   {"identifiers", std::move(identifiers)},
                   {"argument_identifiers", argumentIdentifiers(record)},
                   {"file", std::move(file)},
                   {"in_header", inHeader},
                   {"visibility", visibility(record)},
                   {"runtime", isRuntime(record)},
                   {"lto_public", isLtoPublic(record)}};

  const bool isComplete = record->hasDefinition();
  const bool isDynamic = isComplete && record->isDynamicClass();
  const bool isOwn = isDynamic && !isRuntime(record);
  json::Array virtualBases;
  if (isComplete)
    for (const CXXBaseSpecifier &specifier : record->vbases()) {
      const CXXRecordDecl *base = specifier.getType()->getAsCXXRecordDecl();
      CharUnits at = vtables(context).getVirtualBaseOffsetOffset(record, base);
      virtualBases.push_back(json::Object{{"name", name(base)}, {"offset_at", at.getQuantity()}});
    }
  out["dynamic"] = isDynamic;
  out["bases"] = isComplete ? bases(record) : json::Array();
  out["virtual_bases"] = std::move(virtualBases);
  out["size"] = isComplete ? context.getASTRecordLayout(record).getSize().getQuantity() : 0;
  out["slots"] = isDynamic ? slotCount(record) : 0;
  out["is_final"] = isDynamic && record->isEffectivelyFinal();
  out["has_key_function"] = isDynamic && context.getCurrentKeyFunction(record);
  out["methods"] = isOwn ? newSlots(record) : json::Array();
  out["functions"] =
      isOwn && inHeader && record->isExternallyVisible() ? functions(record) : json::Array();
  return out;
}

json::Array Classes::bases(const CXXRecordDecl *record) {
  json::Array out;
  const ASTRecordLayout &layout = context.getASTRecordLayout(record);
  for (const CXXBaseSpecifier &specifier : record->bases()) {
    const CXXRecordDecl *base = specifier.getType()->getAsCXXRecordDecl();
    json::Object described{{"name", name(base)},
                           {"public", specifier.getAccessSpecifier() == AS_public},
                           {"offset", nullptr}};
    if (!specifier.isVirtual())
      described["offset"] = layout.getBaseClassOffset(base).getQuantity();
    out.push_back(std::move(described));
  }
  return out;
}

json::Array Classes::functions(const CXXRecordDecl *record) {
  json::Array out;
  forEachSlot(record, [&](const CXXMethodDecl *method, uint64_t slot) {
    if (isa<CXXDestructorDecl>(method))
      return;
    json::Object described{{"slot", slot}, {"symbol", nullptr}};
    if (!method->isPureVirtual() && !method->isDeleted()) {
      std::string symbol;
      llvm::raw_string_ostream text(symbol);
      mangler->mangleName(method, text);
      described["symbol"] = asText(symbol);
      if (vtables(context).getThunkInfo(method))
        described["has_thunks"] = true;
    }
    if (method->hasAttr<FinalAttr>())
      described["is_final"] = true;
    out.push_back(std::move(described));
  });
  return out;
}

uint64_t Classes::slotCount(const CXXRecordDecl *record) {
  if (!record)
    return 0;
  if (auto known = slotCounts.find(record); known != slotCounts.end())
    return known->second;
  uint64_t count = slotCount(context.getASTRecordLayout(record).getPrimaryBase());
  forEachSlot(record, [&](auto *, uint64_t slot) { count = std::max(count, slot + 1); });
  return slotCounts[record] = count;
}

json::Array Classes::newSlots(const CXXRecordDecl *record) {
  uint64_t inherited = slotCount(context.getASTRecordLayout(record).getPrimaryBase());
  json::Array out;
  forEachSlot(record, [&](const CXXMethodDecl *method, uint64_t slot) {
    if (slot < inherited)
      return;
    // `noexcept` is part of a type only since C++17, and one link may mix standards.
    QualType type = context.getFunctionTypeWithExceptionSpec(method->getType(), {EST_None});
    std::string signature = asText(mangle(type.getCanonicalType()));
    out.push_back(json::Object{
        {"slot", slot}, {"name", nameOf(method, signature)}, {"signature", signature}});
  });
  return out;
}
