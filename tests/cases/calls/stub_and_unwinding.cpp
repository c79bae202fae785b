// A stub leaves no frame: exceptions pass, and a backtrace is as deep as in the stock build.
//
// flags: -funwind-tables
// link: -Wl,--relvt-calls=stub
#include <unwind.h>
static int depth() {
  int frames = 0;
  _Unwind_Backtrace([](_Unwind_Context *, void *it) { return ++*(int *)it, _URC_NO_REASON; }, &frames);
  return frames;
}

struct Task {
  [[gnu::noinline]] virtual int run() { throw 7; }
};
struct Trace : Task {
  [[gnu::noinline]] int run() override { return depth(); }
};

int main() {
  try {
    SHOW(hide<Task>(new Trace)->run() - depth());
    hide(new Task)->run();
  } catch (int thrown) {
    SHOW(thrown);
  }
}
