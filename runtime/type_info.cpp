// Makes the type_info of a converted class on first use, so that it needs no relocation.
//
// The plugin leaves a record of 32-bit words. Each distance counts from the record's start, and an
// odd one to a type_info leads one byte into another record.
//
//   no base         storage + 0, name
//   one plain base  storage + 1, name, base
//   any other       storage + 2, name, flags, count, then each base and its offset and flags
#include "shim.h"

extern "C" const void *const classKind[] asm("_ZTVN10__cxxabiv117__class_type_infoE");
extern "C" const void *const singleKind[] asm("_ZTVN10__cxxabiv120__si_class_type_infoE");
extern "C" const void *const severalKind[] asm("_ZTVN10__cxxabiv121__vmi_class_type_infoE");

namespace {

/// Threads that race here agree on every word, and only one of them writes it.
template <class T> void setOnce(char *&cursor, T value) {
  T unset = {};
  __atomic_compare_exchange_n(reinterpret_cast<T *>(cursor), &unset, value, false, __ATOMIC_ACQ_REL,
                              __ATOMIC_ACQUIRE);
  cursor += sizeof value;
}

} // namespace

/// The type_info that a distance led to, which is a standard one if `found` is even.
extern "C" [[gnu::noinline]] const void *relvt_make_type_info(const char *found) {
  if (!(uintptr_t(found) & 1))
    return found;
  const char *record = found - 1;
  const auto *words = reinterpret_cast<const int32_t *>(record);
  const int32_t kind = words[0] & 3;
  char *made = const_cast<char *>(follow(record, 0)) - kind;
  // The optimiser must not learn the result, or it could use it without this call.
  asm volatile("" : "+r"(made) : : "memory");
  if (__atomic_load_n(reinterpret_cast<void **>(made), __ATOMIC_ACQUIRE))
    return made;

  char *cursor = made + sizeof(void *);
  setOnce(cursor, follow(record, 4));
  if (kind == 1) {
    setOnce(cursor, relvt_make_type_info(follow(record, 8)));
  } else if (kind == 2) {
    setOnce(cursor, words[2]);
    setOnce(cursor, words[3]);
#pragma clang loop unroll(disable)
    for (int32_t at = 4; at < 4 + 2 * words[3]; at += 2) {
      setOnce(cursor, relvt_make_type_info(follow(record, 4 * at)));
      setOnce(cursor, intptr_t(words[at + 1]));
    }
  }
  // The vptr comes last, because it says that the rest is there.
  cursor = made;
  setOnce(cursor, (kind == 0 ? classKind : kind == 1 ? singleKind : severalKind) + 2);
  return made;
}
