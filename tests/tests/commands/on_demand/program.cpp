// First uses of constant data, from each place where the shim may have to build a page.
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <memory>
#include <pthread.h>
#include <stdexcept>
#include <sys/wait.h>
#include <typeinfo>
#include <unistd.h>

extern "C" {
const char *early(int), *late(int), *signalled(int), *raced(int), *forked(int), *unused(int);
void walk(int);
}
static volatile int zero;

struct Left : virtual std::exception {
  const char *what() const noexcept override { return "left"; }
  ~Left() override { puts(what()); }
};
struct Right : virtual std::exception {
  virtual int side() const { return 2; }
};
struct Both : Left, Right {
  const char *what() const noexcept override { return "both"; }
};
struct Refusal : std::runtime_error {
  using runtime_error::runtime_error;
};

static struct Lifetime {
  Lifetime() { puts(early(zero)); }
  ~Lifetime() { puts(late(zero)); }
} lifetime;

static const char *volatile heard;

int main() {
  signal(SIGUSR1, [](int) { heard = signalled(zero); });
  errno = EDOM;
  raise(SIGUSR1);
  const bool keepsErrno = *(volatile int *)&errno == EDOM;
  printf("%s %d\n", heard, keepsErrno);

  static pthread_barrier_t start;
  pthread_t threads[4];
  pthread_barrier_init(&start, nullptr, 4);
  for (pthread_t &thread : threads)
    pthread_create(&thread, nullptr, [](void *) { return pthread_barrier_wait(&start), (void *)raced(zero); }, nullptr);
  for (pthread_t thread : threads) {
    void *result;
    pthread_join(thread, &result);
    puts((char *)result);
  }

  int status;
  fflush(stdout);
  if (!fork())
    _exit(*forked(zero));
  wait(&status);
  printf("%c %s\n", WEXITSTATUS(status), forked(zero));

  walk(zero);
  const std::shared_ptr<std::exception> shared = std::make_shared<Both>();
  std::exception *volatile unknown = shared.get(), *it = unknown;
  printf("%s %s %d\n", it->what(), typeid(*it).name(), dynamic_cast<Right *>(it)->side());
  try {
    throw Refusal(zero ? unused(zero) : "refused");
  } catch (const std::exception &caught) {
    puts(caught.what());
  }
}
