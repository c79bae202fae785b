// The caller counts on registers that a stub would overwrite, so the call stays inline.
//
// flags: -mgeneral-regs-only
// link: -Wl,--relvt-calls=stub
// show: code probe
volatile int sink;

struct Handler {
  [[gnu::no_caller_saved_registers]] virtual void run() { sink = 1; }
};
struct Timer : Handler {
  [[gnu::no_caller_saved_registers]] void run() override { sink = 2; }
};

PROBE int probe(Handler *handler, int kept) {
  handler->run();
  return kept;
}

int main() { SHOW(probe(hide(new Handler), 3) + probe(hide(new Timer), 4) + sink); }
