// The C++ runtime calls `what`. A mixin shares the fate of the class that it is mixed into.
#include <exception>

struct Coded {
  virtual int code() { return 7; }
};
struct Failure : std::exception, Coded {
  const char *what() const noexcept override { return "failure"; }
};

int main() {
  puts(hide<std::exception>(new Failure)->what());
  SHOW(hide(new Coded)->code());
}
