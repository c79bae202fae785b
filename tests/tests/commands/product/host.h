#include "zoo.h"

// The program defines it, and only -rdynamic lets a plugin derive from it.
struct API Keeper {
  virtual ~Keeper();
  virtual int shift() const;
  virtual Animal *adopt() = 0;
  virtual void panic() = 0;
};
