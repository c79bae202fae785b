// One header for every version of the library: the macros of `matrix.rs` choose the change.
#pragma once
#include <cstdio>
#include <stdexcept>
#include <typeinfo>

#ifdef KEYLESS // Every virtual is inline, so each client has weak copies of the tables.
#define BODY(value) { return value; }
#define DESTRUCTOR = default;
#else
#define BODY(value) ;
#define DESTRUCTOR ;
#endif

#ifdef MOVE
struct Measurable {
  virtual int scale() const BODY(9) //
      virtual int area() const BODY(1)
};
#define BASE : Measurable
#else
#define BASE
#endif

struct Shape BASE {
#ifdef INSERT
  virtual int added() const BODY(7)
#endif
#ifdef PURE
  virtual int added() const = 0;
#endif
#ifdef REORDER
  virtual int sides() const BODY(2)
#endif
#ifndef REMOVE
  virtual int unused() const BODY(3)
#endif
#if !defined(MOVE) && !defined(REMOVE_CALLED)
  virtual int area() const BODY(1)
#endif
#ifndef REORDER
  virtual int sides() const BODY(2)
#endif
  virtual ~Shape() DESTRUCTOR
#ifdef APPEND
  virtual int added() const BODY(7)
#endif
};

struct Named {
#ifdef INSERT
  virtual int length() const BODY(8)
#endif
  virtual const char *name() const BODY("named")
};

struct Square : Shape, Named {
  int sides() const override;
  const char *name() const override;
#ifdef PURE
  int added() const override { return 7; }
#endif
};

struct Error : std::runtime_error {
  Error();
#ifdef INSERT
  virtual int added() const;
#endif
  virtual int code() const;
};

Shape *makeSquare();
/// Calls each virtual function, prints what does not depend on the version, and deletes the shape.
void inspect(Shape *shape);
int codeOf(void (*thrower)());
