// Stops a process in which the modules of a product disagree about a class, before any of this
// module's own constructors runs.
//
// Each module that follows a contract has a note, which `abi/src/product/note.rs` describes. As it
// loads, it holds that note against every module that is mapped by then.
#include "shim.h"

using uint16_t = __UINT16_TYPE__;
using uint32_t = __UINT32_TYPE__;
using uint64_t = __UINT64_TYPE__;

namespace {

struct [[gnu::packed, gnu::aligned(4)]] Root {
  uint64_t key;
  enum : uint32_t { Standard, Shared, Private } layout;
  uint32_t name;
};

struct [[gnu::packed, gnu::aligned(4)]] Note {
  uint32_t ownerBytes, bodyBytes, version;
  char owner[8];
  uint64_t digest, build;
  uint32_t count;

  const Root *begin() const { return reinterpret_cast<const Root *>(this + 1); }
  const Root *end() const { return begin() + count; }
  /// It starts with the module's own name.
  const char *text() const { return reinterpret_cast<const char *>(end()); }
};

/// ELF's program header.
struct Segment {
  enum : uint32_t { Dynamic = 2, Notes = 4 } type;
#if __SIZEOF_POINTER__ == 8
  uint32_t flags;
  uintptr_t offset, address, physical, fileBytes, bytes, alignment;
#else
  uintptr_t offset, address, physical, fileBytes, bytes, flags, alignment;
#endif
};

struct DynamicEntry {
  enum : intptr_t { End = 0, Needed = 1, Strings = 5, StringBytes = 10 } tag;
  uintptr_t value;
};

/// The start of `dl_phdr_info`.
struct Module {
  uintptr_t base;
  const char *path;
  const Segment *segments;
  uint16_t count;

  const Segment *begin() const { return segments; }
  const Segment *end() const { return segments + count; }
};

constexpr uintptr_t ProgramHeaders = 3, ExecutablePath = 31; // AT_PHDR and AT_EXECFN

} // namespace

extern "C" [[gnu::visibility("hidden")]] const Note relvt_note;
extern "C" int dl_iterate_phdr(int (*)(const Module *, size_t, void *), void *);
extern "C" uintptr_t getauxval(uintptr_t);
extern "C" intptr_t readlink(const char *, char *, size_t);

namespace {

template <class... Text> [[noreturn, gnu::cold]] void refuse(Text... texts) {
  const char *pieces[] = {"relvt: ", texts...};
  for (const char *piece : pieces)
    write(2, piece, __builtin_strlen(piece));
  abort();
}

/// What follows `start` in `text`, or null if it starts otherwise.
const char *after(const char *text, const char *start) {
  for (; *start; ++text, ++start)
    if (*text != *start)
      return nullptr;
  return text;
}

const char *next(const char *name) {
  while (*name++) {
  }
  return name;
}

/// A module's name is its file's, less the version of a library.
bool isModule(const char *path, const char *name) {
  const char *file = path;
  for (; *path; ++path)
    file = *path == '/' ? path + 1 : file;
  const char *rest = after(file, name);
  return rest && (!*rest || (*rest == '.' && rest - file > 3 && after(rest - 3, ".so")));
}

/// Moves `list` past its end, unless it has the module.
bool isListed(const char *path, const char *&list) {
  for (; *list; list = next(list))
    if (isModule(path, list))
      return true;
  ++list;
  return false;
}

/// It may have been started through a symbolic link.
[[gnu::noinline]] bool isRealProgramListed(const char *list) {
  char path[4096];
  const intptr_t length = readlink("/proc/self/exe", path, sizeof path - 1);
  path[length < 0 ? 0 : length] = 0;
  return isListed(path, list);
}

const Note *findNote(const Module &module) {
  for (const Segment &segment : module) {
    if (segment.type != Segment::Notes)
      continue;
    const uintptr_t mask = segment.alignment == 8 ? 7 : 3, start = module.base + segment.address;
    for (uintptr_t at = start; at + sizeof(Note) <= start + segment.bytes;) {
      const auto *note = reinterpret_cast<const Note *>(at);
      if (note->ownerBytes == sizeof "relvt" && after(note->owner, "relvt"))
        return note;
      at = (((at + 12 + note->ownerBytes + mask) & ~mask) + note->bodyBytes + mask) & ~mask;
    }
  }
  return nullptr;
}

void compare(const Note &own, const Note &other) {
  const char *layouts[] = {"standard", "shared", "private"};
  const Root *theirs = other.begin();
  for (const Root &root : own) {
    while (theirs != other.end() && theirs->key < root.key)
      ++theirs;
    if (theirs == other.end() || theirs->key != root.key)
      continue;
    if (theirs->layout != root.layout || (root.layout == Root::Private && own.build != other.build))
      refuse("class '", own.text() + root.name, "' is ", layouts[root.layout], " in ", own.text(),
             ", and ", layouts[theirs->layout], " in ", other.text(),
             "\n>>> link both with one contract\n");
  }
}

/// Whether the module links `library`, and has a sign of C++ in its dynamic symbols or libraries.
bool isCxxClient(const Module &module, const char *library) {
  const DynamicEntry *entries = nullptr;
  for (const Segment &segment : module)
    if (segment.type == Segment::Dynamic)
      entries = reinterpret_cast<const DynamicEntry *>(module.base + segment.address);
  uintptr_t start = 0, bytes = 0;
  for (const DynamicEntry *it = entries; it && it->tag != DynamicEntry::End; ++it) {
    start = it->tag == DynamicEntry::Strings ? it->value : start;
    bytes = it->tag == DynamicEntry::StringBytes ? it->value : bytes;
  }
  // glibc has added the base already on most processors, and other loaders never do.
  const auto *strings = reinterpret_cast<const char *>(start + (start < module.base) * module.base);
  bool isClient = false;
  for (const DynamicEntry *it = entries; it && it->tag != DynamicEntry::End; ++it)
    isClient |= it->tag == DynamicEntry::Needed && isModule(strings + it->value, library);
  for (const char *name = strings; isClient && name < strings + bytes; name = next(name))
    if (after(name, "_Z") || after(name, "libstdc++.") || after(name, "libc++."))
      return true;
  return false;
}

int check(const Module *module, size_t, void *visited) {
  const bool isFirst = !(*static_cast<size_t *>(visited))++;
  const Note &own = relvt_note;
  if (const Note *other = findNote(*module)) {
    // A module with a later version of the note does the comparing. Under one contract, only two
    // modules of one name can both take a root for their own.
    if (other != &own && other->version == own.version &&
        (!own.digest || other->digest != own.digest || isModule(other->text(), own.text())))
      compare(own, *other);
    return 0;
  }
  const Root *shared = own.begin();
  while (shared != own.end() && shared->layout != Root::Shared)
    ++shared;
  if (shared == own.end())
    return 0;

  const char *path = module->path, *list = next(own.text());
  // glibc gives the program no name. musl gives it one, and none to the kernel's vDSO.
  const bool isProgram =
      isFirst && (!path || !*path || uintptr_t(module->begin()) == getauxval(ProgramHeaders));
  if (isProgram)
    path = reinterpret_cast<const char *>(getauxval(ExecutablePath));
  path = path ? path : "the program";
  const bool isMember = isListed(path, list);
  const char *outside = list;
  if (isMember || (isCxxClient(*module, own.text()) && !isListed(path, list) &&
                   !(isProgram && isRealProgramListed(outside))))
    refuse("class '", own.text() + shared->name, "' is shared in ", own.text(), ", and ", path,
           " was linked without the contract\n>>> link it with -Wl,--relvt-product=FILE",
           isMember ? "\n" : ", or show it to 'relvt product'\n");
  return 0;
}

#pragma clang diagnostic ignored "-Wunknown-warning-option"
#pragma clang diagnostic ignored "-Wprio-ctor-dtor"
[[gnu::constructor(1)]] void checkModules() {
  size_t visited = 0;
  dl_iterate_phdr(check, &visited);
}

} // namespace
