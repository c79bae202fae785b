// dynamic_cast across modules: the client casts the library's objects, and the library casts
// objects of the client's subclasses.
//
// Exits with 1 if a cast gives a wrong answer. Usage: client REPEATS

#include <cstdlib>

#include "classes.h"

template <class Base> struct Own : Base {};

CASTS(client, DEFINE)

// Hides an object's class from the optimiser.
template <class T> T *hide(T *object) {
  T *volatile hidden = object;
  return hidden;
}

#define ARE_RIGHT(MODULE, OBJECTS)                                                                 \
  (MODULE##_down(hide(OBJECTS.leaf)) == OBJECTS.leaf &&                                            \
   MODULE##_across(hide(OBJECTS.mixed)) == OBJECTS.mixed &&                                        \
   MODULE##_virtual_base(hide(OBJECTS.diamond)) == OBJECTS.diamond &&                              \
   !MODULE##_failing(hide(OBJECTS.leaf)))

int main(int argc, char **argv) {
  if (argc != 2)
    return 2;
  Objects theirs = libraryObjects();
  Objects ours = {new Own<Leaf>, new Own<Mixed>, new Own<Diamond>};
  for (int repeats = std::atoi(argv[1]); repeats > 0; --repeats)
    if (!ARE_RIGHT(client, theirs) || !ARE_RIGHT(library, ours))
      return 1;
}
