// Makes the type_info of a converted class on first use, so that it needs no relocation.
//
// The plugin leaves a record of 32-bit words. Each distance counts from the record's start, and an
// odd one to a type_info leads one byte into another record.
//
//   no base         storage + 0, name
//   one plain base  storage + 1, name, base
//   any other       storage + 2, name, flags, count, then each base and its offset and flags
#include "type_info.h"

/// The type_info that a distance led to, which is a standard one if `found` is even.
extern "C" [[gnu::noinline]] const void *relvt_make_type_info(const char *found) {
  if (!(uintptr_t(found) & 1))
    return found;
  const char *record = found - 1;
  const auto *words = reinterpret_cast<const int32_t *>(record);
  const int32_t kind = words[0] & 3;
  char *made = const_cast<char *>(follow(record, 0)) - kind;
  if (isMade(made))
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
  cursor = made;
  setOnce(cursor, (kind == 0 ? classKind : kind == 1 ? singleKind : severalKind) + 2);
  return made;
}
