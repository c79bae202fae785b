// Binds a client to the resilient classes of its libraries, once, before any constructor runs.
//
// It fills the client's offset table, builds its subclasses' vtables in the layout that the library
// has now, and makes both read-only. The plugin writes all the records below, as constants.

#include "shim.h"

namespace {

/// A distance from the word itself. Zero is null.
template <class T> struct Relative {
  int32_t distance;
  T *get() const {
    auto *self = reinterpret_cast<const char *>(this);
    return distance ? reinterpret_cast<T *>(uintptr_t(follow(self, 0))) : nullptr;
  }
};

/// An address that may lie in another library.
struct Target {
  Relative<const void> place;
  enum : int32_t { Direct, ThroughPointer, Trap } kind;
  const void *get() const {
    return kind == ThroughPointer ? *static_cast<const void *const *>(place.get()) : place.get();
  }
};

// What a library exports as `relvt.class.NAME`. Users keep libraries, so this is a stored format.

constexpr int32_t libraryFormat = 1;

struct Key {
  Relative<const char> name;
  int32_t slot;
};

struct LibraryPart {
  int32_t offset, slots;
  Relative<const Key> keys;         // One for each slot, in the order of their names.
  Relative<const Target> functions; // One for each slot.
};

struct LibraryClass {
  int32_t format, parts;
  Relative<const LibraryPart> first;
};

// What the client has.

/// A slot by its key, or with none, by its distance past the library's slots.
struct Position {
  Relative<const char> key;
  int32_t after;
};

/// A call reads the slot at `(vptr & mask) + offset`. For a method that is gone, that is
/// `function`.
struct OffsetEntry {
  uintptr_t mask, offset;
  const void *function;
};

struct Provider {
  Target described; // Null if no library has a share in this part.
  int32_t offset;
  Relative<const char> name;
};

struct Method {
  Provider provider;
  Position position;
  Relative<const void> trap;
};

struct Call {
  Method method;
  Relative<OffsetEntry> entry;
};

/// The client's type_info of a library's class. It has the name of the library's, and so is the
/// same type, and has that one as its only base.
struct SameType {
  Target original, kind;
  Relative<const void *> storage;
};

struct Function {
  Position position;
  Target target;
  int32_t overrides;
};

struct Part {
  Provider provider;
  Relative<const void *> point;
  int32_t room, top;
  Target typeInfo;
  int32_t count;
  Relative<const Function> functions;
};

struct Bindings {
  Relative<char> region;
  int32_t regionBytes, callCount, typeCount, partCount;
  int32_t copiesLibraryTables;
  Relative<const Call> calls;
  Relative<const SameType> types;
  Relative<const Part> parts;
};

struct LoadedFile { // Dl_info
  const char *path;
  const void *rest[3];
};

enum { PROT_READ = 1, RTLD_LAZY = 1, RTLD_NOLOAD = 4, RTLD_NODELETE = 0x1000 };

} // namespace

extern "C" {
[[gnu::visibility("hidden")]] extern const Bindings relvt_bindings;
int mprotect(void *, size_t, int);
[[gnu::weak]] int dladdr(const void *, LoadedFile *);
[[gnu::weak]] void *dlopen(const char *, int);
}

namespace {

constexpr LibraryPart noPart{};

/// No other library can be called during relocation, so a failure waits for the constructor.
struct {
  const char *name, *why;
} failure;

const LibraryPart &fail(const Provider &provider, const char *why) {
  failure = {provider.name.get(), why};
  return noPart;
}

const LibraryPart &partOf(const Provider &provider) {
  auto *described = static_cast<const LibraryClass *>(provider.described.get());
  if (!described)
    return noPart;
  if (described->format != libraryFormat)
    return fail(provider, "' is from a library that a newer relvt linked\n");
  for (int32_t index = 0; index < described->parts; ++index)
    if (described->first.get()[index].offset == provider.offset)
      return described->first.get()[index];
  return fail(provider, "' has other bases than when this client was built\n");
}

[[clang::no_builtin]] int compare(const char *left, const char *right) {
  while (*left && *left == *right)
    ++left, ++right;
  return (unsigned char)*left - (unsigned char)*right;
}

/// Negative if the library no longer has it.
int32_t slotOf(const LibraryPart &part, const Position &position) {
  if (!position.key.get())
    return part.slots + position.after;
  for (int32_t low = 0, high = part.slots; low < high;) {
    const int32_t middle = (low + high) / 2;
    const Key &key = part.keys.get()[middle];
    const int order = compare(key.name.get(), position.key.get());
    if (order == 0)
      return key.slot;
    (order < 0 ? low : high) = order < 0 ? middle + 1 : middle;
  }
  return -1;
}

void bind(const Call &call) {
  const int32_t slot = slotOf(partOf(call.method.provider), call.method.position);
  OffsetEntry &entry = *call.entry.get();
  if (slot < 0)
    entry = {0, uintptr_t(&entry.function), call.method.trap.get()};
  else
    entry = {~uintptr_t(0), slot * sizeof(void *), nullptr};
}

void fill(const SameType &type) {
  const auto *original = static_cast<const void *const *>(type.original.get());
  const void **words = type.storage.get();
  words[0] = type.kind.get(), words[1] = original[1], words[2] = original;
}

void build(const Part &part) {
  const LibraryPart &inherited = partOf(part.provider);
  if (inherited.slots > part.room) {
    fail(part.provider, "' has gained too many virtual functions since this client was built\n"
                        ">>> rebuild the client\n");
    return;
  }
  const void **point = part.point.get();
  point[-2] = reinterpret_cast<const void *>(intptr_t(part.top));
  point[-1] = part.typeInfo.get();
  for (int32_t slot = 0; slot < inherited.slots; ++slot)
    point[slot] = inherited.functions.get()[slot].get();
  for (int32_t index = 0; index < part.count; ++index) {
    const Function &function = part.functions.get()[index];
    const int32_t slot = slotOf(inherited, function.position);
    if (slot >= 0 && (function.overrides || slot >= inherited.slots ||
                      inherited.functions.get()[slot].kind == Target::Trap))
      point[slot] = function.target.get();
  }
}

[[gnu::constructor(0)]] void finish() {
  const Bindings &all = relvt_bindings;
  if (failure.why)
    stop("class '", failure.name, failure.why);
  // This fails only with pages larger than the target's largest, and then they stay writable.
  mprotect(all.region.get(), all.regionBytes, PROT_READ);
  // An object of the library's own class must be able to outlive the plugin that constructed it.
  if (LoadedFile self; all.copiesLibraryTables && dlopen && dladdr(&all, &self))
    dlopen(self.path, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

} // namespace

/// The library's function for a direct call, wherever among the class's bases it is by now.
extern "C" const void *relvt_find_method(const Method &method) {
  const LibraryPart &part = partOf(method.provider);
  const int32_t slot = slotOf(part, method.position);
  return slot < 0 ? method.trap.get() : part.functions.get()[slot].get();
}

/// The resolver of an indirect function that nothing calls. The loader runs it as it relocates this
/// module, which is after the libraries that it needs, and before the constructors of any.
extern "C" void (*relvt_bind())() {
  const Bindings &all = relvt_bindings;
  for (int32_t index = 0; index < all.callCount; ++index)
    bind(all.calls.get()[index]);
  for (int32_t index = 0; index < all.typeCount; ++index)
    fill(all.types.get()[index]);
  for (int32_t index = 0; index < all.partCount; ++index)
    build(all.parts.get()[index]);
  return finish;
}
