// A call with one possible target is direct, and its slot goes.
//
// show: code run
// show: tables
struct Task {
  virtual int run() = 0;
};
struct Only : Task {
  int runs = 0;
  [[gnu::noinline]] int run() override { return ++runs; }
};

PROBE int run(Task *task) { return task->run(); }

int main() { SHOW(run(hide(new Only))); }
