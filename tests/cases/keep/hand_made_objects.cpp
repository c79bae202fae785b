// Each way in which a mock gets a vtable of its own. Plain storage for an object is no such way.
#include <new>
#include <stdlib.h>
#include <string.h>

#define INTERFACE(Name)                                                                            \
  struct Name {                                                                                    \
    virtual int get() { return 1; }                                                                \
  }
INTERFACE(ByStruct);
INTERFACE(ByNestedStruct);
INTERFACE(ByArray);
INTERFACE(ByVoid);
INTERFACE(ByHeap);
INTERFACE(ByCopy);
INTERFACE(Patched);
INTERFACE(Placed);

int fake(void *) { return 40; }
void *slots[] = {reinterpret_cast<void *>(fake)};

struct Table {
  void **first = slots;
};
struct Outer : Table {};
struct Holder {
  Outer inner[1];
};

template <class T> int both(T *mock) { return hide(mock)->get() + hide(new T)->get(); }

int main() {
  Table table;
  SHOW(both(&reinterpret_cast<ByStruct &>(table)));
  SHOW(both(reinterpret_cast<ByNestedStruct *>(new Holder)));
  void *words[] = {slots};
  SHOW(both(reinterpret_cast<ByArray *>(words)));
  SHOW(both(static_cast<ByVoid *>(static_cast<void *>(&table))));

  void *heap = malloc(sizeof(void *));
  *static_cast<void ***>(heap) = slots;
  SHOW(both(static_cast<ByHeap *>(heap)));

  alignas(void *) char bytes[sizeof(void *)];
  memcpy(bytes, &table.first, sizeof bytes);
  SHOW(both(reinterpret_cast<ByCopy *>(bytes)));

  Patched patched;
  memcpy(static_cast<void *>(&patched), &table.first, sizeof table.first);
  SHOW(both(&patched));

  alignas(Placed) char storage[sizeof(Placed)];
  new (storage) Placed;
  SHOW(both(reinterpret_cast<Placed *>(storage)));
}
