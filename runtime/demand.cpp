// Builds the pages of constant data when code first needs them. `abi/src/demand/encode.rs` has the
// format of their contents.
//
// A page is filled aside, made read-only, and moved into place by one system call. So no thread
// ever sees a part of one, and no lock is needed: two threads that race, or a thread and its own
// signal handler, build equal pages. Nothing here uses the C library, for the reasons in
// `abi/src/demand/kernel.rs`.
#include "shim.h"

using uint8_t = __UINT8_TYPE__;
using uint32_t = __UINT32_TYPE__;

extern "C" {
/// A distance to the contents of each module of the link.
[[gnu::weak, gnu::visibility("hidden")]] extern const char __start_relvt_chunks[],
    __stop_relvt_chunks[];

[[gnu::visibility("hidden")]] extern const struct Kernel {
  int32_t map, protect, remap, write, pageSize;
} relvt_kernel;

[[gnu::visibility("hidden")]] uintptr_t relvt_system_call(uintptr_t, uintptr_t, uintptr_t,
                                                          uintptr_t, uintptr_t, uintptr_t number);
}

namespace {

constexpr uintptr_t Word = sizeof(uintptr_t), Slice = 4096, LargestPage = 65536;
constexpr uintptr_t FirstError = -4095, Invalid = -22;
constexpr uintptr_t Read = 1, Write = 2, PrivateAnonymous = 0x22, MoveToFixed = 3;

enum Run : uint8_t { Zero, Near, Cell, Narrow, Wide };

template <class T> T load(uintptr_t at) {
  T value;
  __builtin_memcpy(&value, reinterpret_cast<const void *>(at), sizeof value);
  return value;
}

uintptr_t target(uintptr_t at) { return at + load<int32_t>(at); }
uintptr_t least(uintptr_t a, uintptr_t b) { return a < b ? a : b; }

template <size_t Size> void say(const char (&text)[Size]) {
  relvt_system_call(2, uintptr_t(text), Size - 1, 0, 0, relvt_kernel.write);
}

[[noreturn, gnu::noinline]] void refused(int32_t call) {
  say("relvt: cannot build a page of constant data: the kernel refused ");
  call == relvt_kernel.map     ? say("mmap")
  : call == relvt_kernel.remap ? say("mremap")
                               : say("mprotect");
  say("\n>>> call relvt_build_all() before a sandbox closes, or raise vm.max_map_count\n");
  __builtin_trap();
}

uintptr_t ask(int32_t call, uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d = 0,
              uintptr_t e = 0) {
  const uintptr_t result = relvt_system_call(a, b, c, d, e, call);
  if (result >= FirstError)
    refused(call);
  return result;
}

/// To protect no bytes does nothing, but is invalid unless they start a page.
uintptr_t pageSize() {
  // Threads that race here store the same value.
  static uintptr_t known;
  uintptr_t size = relvt_kernel.pageSize ?: __atomic_load_n(&known, __ATOMIC_RELAXED);
  if (size)
    return size;
  size = Slice;
  while (size < LargestPage &&
         relvt_system_call(size, 0, Read, 0, 0, relvt_kernel.protect) == Invalid)
    size *= 2;
  __atomic_store_n(&known, size, __ATOMIC_RELAXED);
  return size;
}

/// Reads one value, and moves `code` past it.
uintptr_t next(Run kind, uintptr_t &code) {
  const uintptr_t at = code;
  code += kind == Zero ? 0 : kind == Wide ? 8 : 4;
  return kind == Near     ? target(at)
         : kind == Cell   ? load<uintptr_t>(target(at))
         : kind == Narrow ? uintptr_t(intptr_t(load<int32_t>(at)))
         : kind == Wide   ? load<uintptr_t>(at)
                          : 0;
}

struct Page {
  uintptr_t start, size;
  uintptr_t *draft = nullptr;

  /// Writes the words of one module that lie in the page. Returns false if it is built already.
  bool fill(uintptr_t contents) {
    const uintptr_t storage = target(contents);
    const uintptr_t end = least(storage + load<uint32_t>(contents + 4), start + size);
    if (end <= start || end <= storage)
      return true;
    const uintptr_t slice = start > storage ? (start - storage) / Slice : 0;
    uintptr_t code = contents + load<uint32_t>(contents + 8 + 4 * slice);
    for (uintptr_t at = storage + slice * Slice; at < end;) {
      const uint8_t head = load<uint8_t>(code++);
      const uintptr_t last = least(at + Word * (head % 32 + 1), end);
      // Most words are these.
      if (head / 32 == Near && draft && at >= start)
#pragma clang loop unroll(disable) vectorize(disable)
        for (; at < last; at += Word, code += 4)
          draft[(at - start) / Word] = target(code);
#pragma clang loop unroll(disable) vectorize(disable)
      for (; at < last; at += Word) {
        const uintptr_t value = next(Run(head / 32), code);
        if (!value || at < start)
          continue;
        if (!draft && !begin(at))
          return false;
        draft[(at - start) / Word] = value;
      }
    }
    return true;
  }

  /// The word at `witness` is to be other than zero, so it shows whether the page is built.
  [[gnu::noinline]] bool begin(uintptr_t witness) {
    if (__atomic_load_n(reinterpret_cast<const uintptr_t *>(witness), __ATOMIC_ACQUIRE))
      return false;
    draft = reinterpret_cast<uintptr_t *>(
        ask(relvt_kernel.map, 0, size, Read | Write, PrivateAnonymous, -1));
    return true;
  }

  void build() {
    for (const char *entry = __start_relvt_chunks; entry < __stop_relvt_chunks; entry += 4)
      if (!fill(target(uintptr_t(entry))))
        return;
    if (!draft)
      return;
    ask(relvt_kernel.protect, uintptr_t(draft), size, Read);
    ask(relvt_kernel.remap, uintptr_t(draft), size, size, MoveToFixed, start);
  }
};

/// Takes a distance to some storage, with its size after it.
[[gnu::noinline]] void buildRange(uintptr_t range) {
  const uintptr_t size = pageSize(), start = target(range), end = start + load<uint32_t>(range + 4);
  for (uintptr_t page = start & -size; page < end; page += size)
    Page{page, size}.build();
}

void buildRecord(uintptr_t record) {
  auto *flag = reinterpret_cast<uint8_t *>(target(record));
  if (__atomic_load_n(flag, __ATOMIC_ACQUIRE))
    return;
  const uintptr_t end = record + 8 + 8 * load<uint32_t>(record + 4);
  for (uintptr_t range = record + 8; range < end; range += 8)
    load<uint32_t>(range + 4) ? buildRange(range) : buildRecord(target(range));
  __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
}

} // namespace

/// What a test calls while its flag is clear. The calls come after the optimiser has run.
extern "C" [[gnu::used]] void relvt_build(uintptr_t record) { buildRecord(record); }

extern "C" void relvt_build_all_pages() {
  for (const char *entry = __start_relvt_chunks; entry < __stop_relvt_chunks; entry += 4)
    buildRange(target(uintptr_t(entry)));
}
