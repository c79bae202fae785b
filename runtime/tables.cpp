// Reads of a vtable whose class is unknown: `typeid`, offset-to-top and calls through member
// pointers. One site may meet every layout. It tells a private table by its address, and a shared
// one by the word before its address point.

#include "shared.h"

// The plugin defines the bounds of the converted tables.
extern "C" [[gnu::visibility("hidden")]] const char relvt_tables_start[], relvt_tables_end[];
extern "C" const void *relvt_make_type_info(const char *found);

// For each number of a mapped class: its table, or else a function that stops the program.
extern "C" [[gnu::visibility("hidden")]] const char relvt_mapped_tables[], relvt_mapped_stops[];

namespace {

bool isConverted(const char *vptr) {
  auto start = uintptr_t(relvt_tables_start);
  return uintptr_t(vptr) - start < uintptr_t(relvt_tables_end) - start;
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

/// As `relvt_typeid`, in a program where some type_info is made on first use.
const void *relvt_typeid_or_make(const char *vptr) {
  auto *found = static_cast<const char *>(relvt_typeid(vptr));
  return isConverted(vptr) ? relvt_make_type_info(found) : found;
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

// The same reads, at a site that can meet a shared table and no private one...

const void *relvt_typeid_if_shared(const char *vptr) {
  if (isShared(vptr))
    return relvt_shared_type_info(recordOf(vptr));
  return reinterpret_cast<const void *const *>(vptr)[-1];
}

intptr_t relvt_offset_to_top_if_shared(const char *vptr) {
  return isShared(vptr) ? sharedTop(vptr) : reinterpret_cast<const intptr_t *>(vptr)[-2];
}

const void *relvt_member_if_shared(const char *vptr, uintptr_t offset) {
  if (isShared(vptr))
    return follow(vptr, offset / (sizeof(void *) / 4));
  return *reinterpret_cast<const void *const *>(vptr + offset);
}

// ...and at one that can meet both.

const void *relvt_typeid_or_shared(const char *vptr) {
  return isConverted(vptr) ? relvt_typeid(vptr) : relvt_typeid_if_shared(vptr);
}

const void *relvt_typeid_or_make_or_shared(const char *vptr) {
  return isConverted(vptr) ? relvt_typeid_or_make(vptr) : relvt_typeid_if_shared(vptr);
}

intptr_t relvt_offset_to_top_or_shared(const char *vptr) {
  return isConverted(vptr) ? relvt_offset_to_top(vptr) : relvt_offset_to_top_if_shared(vptr);
}

const void *relvt_member_or_shared(const char *vptr, uintptr_t offset) {
  return isConverted(vptr) ? relvt_member(vptr, offset) : relvt_member_if_shared(vptr, offset);
}

/// Fills `out` with `count` entries of a VTT, each stored as a distance from itself.
[[gnu::noinline]] void relvt_expand_vtt(const void **out, const char *entries, size_t count) {
#pragma clang loop unroll(disable) vectorize(disable)
  do {
    *out++ = follow(entries, 0);
    entries += 4;
  } while (--count);
}
}
