// Audit mode: stops the program, by class name, when outside code meets a converted hierarchy.
//
// A vptr then points not at its table but at a decoy. Code that relvt compiled maps the decoy to
// the real table. Other code reads the decoy itself, which faults:
//
//   | head: readable                 | no access                           |
//   |  ... virtual-base offsets      | offset-to-top, type_info | slots ... |
//                                                              ^ vptr
//
// Virtual-base offsets are the same in both layouts, so anyone may read them.

#include "shim.h"

struct Entry {
  const char *table; // The real address point.
  const char *name;
  size_t offsetBytes;
};

struct Audit {
  char *decoys;
  size_t count, stride, head;
  const Entry *entries;
};

// Linux's types, as glibc and musl lay them out.
struct SignalInfo {
  int number, error, code;
  char *address;
};
struct SignalAction {
  void (*handler)(int, SignalInfo *, void *);
  unsigned long mask[128 / sizeof(long)];
  int flags;
  void (*restorer)();
};
enum { SIGSEGV = 11, SA_SIGINFO = 4, SA_ONSTACK = 0x8000000, PROT_NONE = 0 };

extern "C" {
extern const Audit relvt_audit; // The plugin defines it.
int sigaction(int, const SignalAction *, SignalAction *);
int raise(int);
int mprotect(void *, size_t, int);
}

namespace {

constexpr size_t prefixBytes = 2 * sizeof(void *);
SignalAction previous;

const Entry *entryAt(const char *address) {
  size_t index = (uintptr_t(address) - uintptr_t(relvt_audit.decoys)) / relvt_audit.stride;
  return index < relvt_audit.count ? &relvt_audit.entries[index] : nullptr;
}

/// Each audited module installs a handler that calls the one before it. This in the mask, which
/// blocks only real-time signals, tells such a handler from the program's own.
constexpr unsigned long signature = 0x2d4b0000;
constexpr size_t signatureWord = 4 / sizeof(long);
constexpr int signatureShift = 8 * sizeof(long) - 32;

bool isAudit(const SignalAction &action) {
  return action.mask[signatureWord] == signature << signatureShift;
}

/// A request to take the handler `leaving` out of the chain. No signal has this number.
enum { Unlink = -1 };
struct Unlinking {
  void (*leaving)(int, SignalInfo *, void *);
  const SignalAction *successor;
};

void onFault(int number, SignalInfo *info, void *context) {
  if (number == Unlink) {
    const auto &request = *static_cast<const Unlinking *>(context);
    if (previous.handler == request.leaving)
      previous = *request.successor;
    else if (isAudit(previous))
      previous.handler(number, info, context);
    return;
  }
  if (const Entry *entry = entryAt(info->address))
    stop("audit: outside code used the converted vtable of '", entry->name,
         "' through the standard layout\n"
         ">>> narrow --relvt-private or --relvt-trust, or name the class in --relvt-keep\n");
  if (uintptr_t(previous.handler) > 1) // Neither SIG_DFL nor SIG_IGN.
    return previous.handler(number, info, context);
  sigaction(SIGSEGV, &previous, nullptr);
  raise(number);
}

[[gnu::constructor(0)]] void start() {
  for (size_t index = 0; index < relvt_audit.count; ++index) {
    const Entry &entry = relvt_audit.entries[index];
    char *decoy = relvt_audit.decoys + index * relvt_audit.stride;
    size_t open = entry.offsetBytes ? relvt_audit.head : 0;
    __builtin_memcpy(decoy + open - entry.offsetBytes,
                     entry.table - prefixBytes - entry.offsetBytes, entry.offsetBytes);
    if (mprotect(decoy + open, relvt_audit.stride - open, PROT_NONE) != 0)
      stop("audit: cannot protect the decoy of '", entry.name, "'\n>>> raise vm.max_map_count\n");
  }
  SignalAction action{onFault, {}, SA_SIGINFO | SA_ONSTACK, nullptr};
  action.mask[signatureWord] = signature << signatureShift;
  sigaction(SIGSEGV, &action, &previous);
}

/// After `dlclose` the handler's code is gone, so nothing may be left that leads to it.
[[gnu::destructor(0)]] void finish() {
  SignalAction current;
  sigaction(SIGSEGV, nullptr, &current);
  Unlinking request{onFault, &previous};
  if (current.handler == onFault)
    sigaction(SIGSEGV, &previous, nullptr);
  else if (isAudit(current))
    current.handler(Unlink, nullptr, &request);
}

} // namespace

extern "C" {

/// The table behind a vptr of any class.
const char *relvt_audit_any(const char *vptr) {
  const Entry *entry = entryAt(vptr);
  return entry ? entry->table : vptr;
}

/// The table behind a vptr of the converted class `name`.
const char *relvt_audit_converted(const char *vptr, const char *name) {
  if (const Entry *entry = entryAt(vptr))
    return entry->table;
  stop("audit: an object of the converted class '", name,
       "' has a standard vtable from outside code\n"
       ">>> narrow --relvt-private or --relvt-trust, or name the class in --relvt-keep\n");
}
}
