// The tables of shared classes, and the records that stand for their type_info objects.
// `abi/src/product/tables.rs` has the layout of a table.
#pragma once
#include "shim.h"

using uint32_t = __UINT32_TYPE__;
using uint64_t = __UINT64_TYPE__;

/// Each distance in it counts from the record's start. Its bases follow it.
struct [[gnu::packed, gnu::aligned(4)]] Record {
  /// The same for one class in every module.
  uint64_t id;
  /// The low bits say what it leads to: a type_info, a pointer to one, or storage to make one in.
  int32_t typeInfo;
  int32_t name;
  uint32_t flags;

  enum : int32_t { ThroughPointer = 1, ToBeMade = 2 };
  /// The two lowest are those of `__vmi_class_type_info`.
  enum : uint32_t { RepeatsBase = 1, NameThroughPointer = 4, SingleBase = 8, FirstCount = 16 };

  struct Base {
    /// The low bits are those of `__base_class_type_info`.
    int32_t record;
    /// For a virtual base, where the vtable holds its offset.
    int32_t offset;

    enum : int32_t { Virtual = 1, Public = 2 };
  };

  const Base *begin() const { return reinterpret_cast<const Base *>(this + 1); }
  const Base *end() const { return begin() + flags / FirstCount; }
  uintptr_t at(int32_t distance) const { return uintptr_t(this) + distance; }
  const Record *of(const Base &base) const {
    return reinterpret_cast<const Record *>(at(base.record & ~3));
  }
};

/// A standard table has an aligned pointer here, or null.
inline bool isShared(const char *vptr) {
  return *reinterpret_cast<const int32_t *>(vptr - sizeof(void *)) & 1;
}

inline intptr_t sharedTop(const char *vptr) {
  return reinterpret_cast<const int32_t *>(vptr)[-2] >> (sizeof(void *) == 8);
}

/// Null for a class that was compiled without RTTI.
inline const Record *recordOf(const char *vptr) {
  const int32_t distance = reinterpret_cast<const int32_t *>(vptr)[-1] - 1;
  return distance ? reinterpret_cast<const Record *>(uintptr_t(vptr) + distance) : nullptr;
}

extern "C" const void *relvt_shared_type_info(const Record *record);
