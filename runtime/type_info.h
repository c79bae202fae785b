// What it takes to fill in a type_info of the Itanium C++ ABI.
#pragma once
#include "shim.h"

extern "C" const void *const classKind[] asm("_ZTVN10__cxxabiv117__class_type_infoE");
extern "C" const void *const singleKind[] asm("_ZTVN10__cxxabiv120__si_class_type_infoE");
extern "C" const void *const severalKind[] asm("_ZTVN10__cxxabiv121__vmi_class_type_infoE");

/// Threads that race here agree on every word, and only one of them writes it.
template <class T> static void setOnce(char *&cursor, T value) {
  T unset = {};
  __atomic_compare_exchange_n(reinterpret_cast<T *>(cursor), &unset, value, false, __ATOMIC_ACQ_REL,
                              __ATOMIC_ACQUIRE);
  cursor += sizeof value;
}

/// The vptr is written last, so it says that the rest is there.
static inline bool isMade(char *&storage) {
  // The optimiser must not learn the address, or it could use it without this call.
  asm volatile("" : "+r"(storage) : : "memory");
  return __atomic_load_n(reinterpret_cast<void **>(storage), __ATOMIC_ACQUIRE);
}
