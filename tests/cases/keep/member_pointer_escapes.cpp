// Outside code knows only a base with no vptr, yet calls a virtual of an internal class.
#include "handler.h"

namespace {
struct Button : Handler {
  virtual int release() { return 1; }
  virtual int press() { return 2; }
};
} // namespace

int main() { SHOW(fire(new Button, static_cast<int (Handler::*)()>(&Button::press))); }

//--- header handler.h
struct Handler {};
int fire(Handler *handler, int (Handler::*action)());

//--- native fire.cpp
#include "handler.h"

int fire(Handler *handler, int (Handler::*action)()) { return (handler->*action)(); }
