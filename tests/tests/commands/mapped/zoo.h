#pragma once
#include <relvt/mapped.h>

struct Animal {
#ifdef LATER
  virtual int added() const;
#endif
  virtual int legs() const = 0;
  virtual int age() const;
  int years = 3;
};

struct Named {
  virtual const char *name() const;
};

struct Bird : Animal {
  int legs() const override;
};

struct Dog final : Animal, Named {
  int legs() const override;
  int age() const override;
  const char *name() const override;
};

#ifdef LATER
struct Ant : Animal {
  int legs() const override;
};
#endif

struct File {
  relvt::schema_id schema = relvt::schema();
  Bird bird;
  Dog dog;
};
