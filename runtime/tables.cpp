// Reads of a vtable whose class is unknown: `typeid`, offset-to-top and calls through member
// pointers. One site may meet both layouts, and tells them apart by the table's address.

#include "shim.h"

// The plugin defines these: the bounds of the converted tables, and the vtable of the C++ runtime's
// `__cxxabiv1::__class_type_info`.
extern "C" [[gnu::visibility("hidden")]] const char relvt_tables_start[], relvt_tables_end[];
extern "C" const void *const relvt_class_type_info[];

// For each number of a mapped class: its table, or else a function that stops the program.
extern "C" [[gnu::visibility("hidden")]] const char relvt_mapped_tables[], relvt_mapped_stops[];

namespace {

bool isConverted(const char *vptr) {
  auto start = uintptr_t(relvt_tables_start);
  return uintptr_t(vptr) - start < uintptr_t(relvt_tables_end) - start;
}

struct TypeInfo {
  const void *vptr;
  const void *name;
};

void setOnce(const void **word, const void *value) {
  const void *unset = nullptr;
  __atomic_compare_exchange_n(word, &unset, value, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

/// Makes a type_info from a record of two distances: to its zeroed storage, and to its name.
/// Threads that race here agree on both words, and each word is written once.
[[gnu::noinline]] const void *makeTypeInfo(const char *record) {
  auto *made = reinterpret_cast<TypeInfo *>(const_cast<char *>(follow(record, 0)));
  // The optimiser must not learn the result, or it could use it without this call.
  asm volatile("" : "+r"(made) : : "memory");
  if (!__atomic_load_n(&made->vptr, __ATOMIC_ACQUIRE)) {
    setOnce(&made->name, follow(record, 4));
    setOnce(&made->vptr, relvt_class_type_info + 2);
  }
  return made;
}

} // namespace

extern "C" {

/// The table behind any vptr. Nothing is ever mapped in the first 64 KiB, so a number is no
/// address.
const char *relvt_mapped_table(const char *vptr) {
  const auto number = uintptr_t(vptr);
  if (number > 0xffff)
    return vptr;
  // It never returns. But callers think that they only read, so only a result keeps the call there.
  if (__builtin_expect(!reinterpret_cast<const int32_t *>(relvt_mapped_tables)[number], false))
    return reinterpret_cast<const char *(*)()>(uintptr_t(follow(relvt_mapped_stops, 4 * number)))();
  return follow(relvt_mapped_tables, 4 * number);
}

const void *relvt_typeid(const char *vptr) {
  if (isConverted(vptr))
    return follow(vptr, -4);
  return reinterpret_cast<const void *const *>(vptr)[-1];
}

/// As `relvt_typeid`, where an odd distance leads one byte past the start of a record.
const void *relvt_typeid_or_make(const char *vptr) {
  auto *found = static_cast<const char *>(relvt_typeid(vptr));
  return isConverted(vptr) && uintptr_t(found) & 1 ? makeTypeInfo(found - 1) : found;
}

intptr_t relvt_offset_to_top(const char *vptr) {
  if (isConverted(vptr))
    return reinterpret_cast<const int32_t *>(vptr)[-2];
  return reinterpret_cast<const intptr_t *>(vptr)[-2];
}

/// A member pointer keeps its standard value, so `offset` counts pointer-sized slots.
const void *relvt_member(const char *vptr, uintptr_t offset) {
  if (isConverted(vptr))
    return follow(vptr, offset / (sizeof(void *) / 4));
  return *reinterpret_cast<const void *const *>(vptr + offset);
}

/// Fills `out` with `count` entries of a VTT, each stored as a distance from itself.
void relvt_expand_vtt(const void **out, const char *entries, size_t count) {
#pragma clang loop unroll(disable) vectorize(disable)
  do {
    *out++ = follow(entries, 0);
    entries += 4;
  } while (--count);
}
}
