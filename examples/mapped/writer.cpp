// Puts shapes into the shared memory NAME, says so, and waits until a reader has used them.

#include "shapes.h"
#include <cstdio>

int main(int count, char **arguments) {
  if (count != 2)
    return std::fputs("usage: writer NAME\n", stderr), 2;
  ipc::managed_shared_memory memory(ipc::create_only, arguments[1], 1 << 16);
  ipc::remove_shared_memory_on_destroy remover(arguments[1]);
  auto *scene = memory.construct<shapes::Scene>("scene")();
  scene->first = memory.construct<shapes::Square>(ipc::anonymous_instance)(3);
  scene->first->next = memory.construct<shapes::Box>(ipc::anonymous_instance)(2, 5);
  std::puts("ready");
  std::fflush(stdout);
  const auto now = ipc::microsec_clock::universal_time();
  return scene->done.timed_wait(now + boost::posix_time::seconds(30)) ? 0 : 1;
}
