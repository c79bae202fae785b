// The identity of the schema that a program was linked with, by -Wl,--relvt-schema=FILE.
//
// Store `relvt::schema()` in each file of mapped objects, and pass it to `relvt::check_schema` when
// opening one, before any virtual call. That covers the vptrs alone. It stays your job to keep the
// layout of data members the same, and to link objects by offsets and not by pointers.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef RELVT_MAPPED_H
#define RELVT_MAPPED_H

#include <stdint.h>

// The link defines it: the number of entries, then a digest for each length from zero to that.
extern "C" __attribute__((visibility("hidden"))) const uint64_t relvt_mapped_schema[];

namespace relvt {

/// Plain data, to be written into a file as it is.
struct schema_id {
  uint64_t entries;
  uint64_t digest;
};

enum class schema_status {
  /// This program's schema, or an earlier state of it.
  ok,
  /// It has more entries than this program's: a later state of it, or another schema.
  newer,
  /// Its numbers mean other classes.
  foreign,
};

inline schema_id schema() noexcept {
  return {relvt_mapped_schema[0], relvt_mapped_schema[1 + relvt_mapped_schema[0]]};
}

inline schema_status check_schema(const schema_id &stored) noexcept {
  if (stored.entries > relvt_mapped_schema[0])
    return schema_status::newer;
  const bool known = stored.digest == relvt_mapped_schema[1 + stored.entries];
  return known ? schema_status::ok : schema_status::foreign;
}

inline const char *describe(schema_status status) noexcept {
  return status == schema_status::ok      ? "the schema matches"
         : status == schema_status::newer ? "written with a newer schema than this program's"
                                          : "written with a foreign schema";
}

} // namespace relvt

#endif
