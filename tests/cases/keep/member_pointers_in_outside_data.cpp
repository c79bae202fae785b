// An object has no code and names no class, but its data holds the offsets of slots.
#include "button.h"

int main() { SHOW((hide(new Button)->*actions[1])()); }

//--- header button.h
struct Button {
  virtual int release() { return 1; }
  virtual int press() { return 2; }
};
extern int (Button::*actions[2])();

//--- native actions.cpp
#include "button.h"

int (Button::*actions[2])() = {&Button::release, &Button::press};
