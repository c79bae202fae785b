// `dynamic_cast` and `typeid` for shared classes. The object may come from any module, even one
// that was built after this one, so both work from the records that its table leads to.
#include "shared.h"
#include "type_info.h"

namespace {

/// Clang tells the optimiser that no ordinary type aliases a vptr, so this copies its bytes.
const char *vptrOf(const char *object) {
  const char *vptr;
  __builtin_memcpy(&vptr, object, sizeof vptr);
  return vptr;
}

/// The subobjects of the wanted class that a search has met.
struct Found {
  const char *address = nullptr;
  bool isAmbiguous = false, isPublic = false;

  void add(const char *at, bool publicly) {
    isAmbiguous |= address && address != at;
    address = at;
    isPublic |= publicly;
  }
  const char *only() const { return isPublic && !isAmbiguous ? address : nullptr; }
};

/// Follows [expr.dynamic.cast] through every path from the whole object to its bases.
struct Search {
  const char *source;
  uint64_t from, to;
  /// Whether the whole object has at most one subobject of the wanted class, so that the first
  /// answer is final.
  bool isUnique;
  /// Those that have the source as a base, and those of the whole object.
  Found down = {}, across = {};
  bool isSourcePublic = false;

  /// The first virtual bases that were searched, so that a lattice of them takes linear time.
  struct Visit {
    const Record *record;
    const char *target;
    unsigned access;
  };
  Visit *const first, *last = first;
  static constexpr int MostVisits = 32;

  enum : unsigned { PublicInWhole = 1, PublicInTarget = 2 };

  const char *result() const {
    return down.only() ? down.only() : isSourcePublic ? across.only() : nullptr;
  }

  bool isNew(const Visit &visit) {
    for (const Visit *it = last; it-- != first;)
      if (it->record == visit.record && it->target == visit.target && !(visit.access & ~it->access))
        return false;
    if (last != first + MostVisits)
      *last++ = visit;
    return true;
  }

  /// `target` is the subobject of the wanted class that this path has come through, if any. Returns
  /// whether the answer is known.
  bool walk(const Record *record, const char *at, const char *target, unsigned access) {
    for (;; record = record->of(*record->begin())) {
      // The wanted class is no base of the source's, or the compiler would have done the cast.
      if (record->id == from) {
        if (at != source)
          return false;
        isSourcePublic |= access & PublicInWhole;
        if (target)
          down.add(target, access & PublicInTarget);
        return isUnique && result();
      }
      if (record->id == to) {
        across.add(at, access & PublicInWhole);
        if (isUnique && result())
          return true;
        target = at;
        access |= PublicInTarget;
      }
      if (!(record->flags & Record::SingleBase))
        break;
    }
    for (const Record::Base &base : *record) {
      const unsigned left = base.record & Record::Base::Public ? access : 0;
      intptr_t offset = base.offset;
      if (base.record & Record::Base::Virtual) {
        if (!isNew({record->of(base), target, left}))
          continue;
        offset = *reinterpret_cast<const intptr_t *>(vptrOf(at) + offset);
      }
      if (walk(record->of(base), at + offset, target, left))
        return true;
    }
    return false;
  }
};

} // namespace

/// `hint` is that of `__dynamic_cast`: unless negative, the offset of the one public base of class
/// `from` within class `to`.
extern "C" [[gnu::noinline]] const void *relvt_shared_cast(const char *source, uint64_t from,
                                                           uint64_t to, intptr_t hint) {
  const char *whole = source + sharedTop(vptrOf(source));
  const Record *record = recordOf(vptrOf(source));
  if (!record)
    return nullptr;
  // While one base of an object is built, another that is finished has the wrong whole object.
  if (whole != source) {
    const Record *primary = recordOf(vptrOf(whole));
    if (!primary || primary->id != record->id)
      return nullptr;
  }
  // Most casts are decided before the first class that has several bases.
  for (; record->id != to; record = record->of(*record->begin())) {
    if (record->id == from)
      return nullptr;
    if (!(record->flags & Record::SingleBase))
      break;
  }
  if (record->id == to && hint >= 0 && whole + hint == source)
    return whole;

  Search::Visit visits[Search::MostVisits];
  const bool isUnique = record->id == to || !(record->flags & Record::RepeatsBase);
  Search search = {source, from, to, isUnique, {}, {}, false, visits};
  search.walk(record, whole, nullptr, Search::PublicInWhole);
  return search.result();
}

extern "C" [[gnu::noinline]] const void *relvt_shared_type_info(const Record *record) {
  if (!record)
    return nullptr;
  auto *found = reinterpret_cast<char *>(record->at(record->typeInfo & ~3));
  if (record->typeInfo & Record::ThroughPointer)
    return *reinterpret_cast<const void **>(found);
  if (!(record->typeInfo & Record::ToBeMade) || isMade(found))
    return found;

  char *cursor = found + sizeof(void *);
  auto *name = reinterpret_cast<const char *>(record->at(record->name));
  if (record->flags & Record::NameThroughPointer)
    name = *reinterpret_cast<const char *const *>(name);
  setOnce(cursor, name);

  const uint32_t count = record->flags / Record::FirstCount;
  const bool isSingle = record->flags & Record::SingleBase;
  if (count && !isSingle) {
    setOnce(cursor, record->flags & 3);
    setOnce(cursor, count);
  }
#pragma clang loop unroll(disable)
  for (const Record::Base &base : *record) {
    setOnce(cursor, relvt_shared_type_info(record->of(base)));
    if (!isSingle)
      setOnce(cursor, intptr_t(base.offset) * 256 + (base.record & 3));
  }
  cursor = found;
  setOnce(cursor, (!count ? classKind : isSingle ? singleKind : severalKind) + 2);
  return found;
}
