// A pointer to a virtual is cast to a member of a base with no vptr, and called from there.
struct Handler {};
struct Other {
  virtual int other() { return 0; }
};
struct Button : Handler {
  virtual int release() { return 1; }
  virtual int press() { return 2; }
};
struct Toggle : Other, Button {
  int press() override { return 3; }
};

using Action = int (Handler::*)();
[[gnu::noinline]] int fire(Handler *handler, Action action) {
  return (hide(handler)->**hide(&action))();
}

int main() {
  SHOW(fire(new Button, static_cast<Action>(&Button::press)));
  SHOW(fire(static_cast<Button *>(new Toggle), static_cast<Action>(&Button::press)));
}
