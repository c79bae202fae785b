#include "zoo.h"

int Animal::age() const { return years; }
const char *Named::name() const { return "nameless"; }
int Bird::legs() const { return 2; }
#ifdef LATER
int Animal::added() const { return 0; }
int Ant::legs() const { return 6; }
#endif
