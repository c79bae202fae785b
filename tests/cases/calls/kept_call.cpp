// A call in a kept hierarchy is the standard one, even with one target: no marker is left.
//
// link: -Wl,--relvt-keep=Task
// show: code run
// show: symbols relvt
struct Task {
  virtual int stop() { return 0; }
  virtual int run() { return 1; }
};

PROBE int run(Task *task) { return task->run(); }

int main() { SHOW(run(hide(new Task))); }
