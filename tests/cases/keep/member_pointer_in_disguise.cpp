// A pointer to a virtual reaches outside code through casts that are not plain to see: in a template
// argument, and by way of another base with no vptr.
#include "handler.h"

namespace {
struct InArgument : Handler {
  virtual int release() { return 1; }
  virtual int press() { return 2; }
};
struct Side {};
struct Middle : Side, Handler {};
struct InChain : Middle {
  virtual int release() { return 3; }
  virtual int press() { return 4; }
};
} // namespace

template <Entry entry> int fireWith(Handler *handler) { return fire(handler, entry); }

int main() {
  SHOW(fireWith<Entry{static_cast<Action>(&InArgument::press)}>(new InArgument));
  int (Middle::*middle)() = static_cast<int (Side::*)()>(&InChain::press);
  SHOW(fire(new InChain, {static_cast<Action>(middle)}));
}

//--- header handler.h
struct Handler {};
using Action = int (Handler::*)();
struct Entry {
  Action action;
};
int fire(Handler *, Entry);

//--- native fire.cpp
#include "handler.h"

int fire(Handler *handler, Entry entry) { return (handler->*entry.action)(); }
