// A type_info that is made on first use has its bases, so a handler for any of them matches.
//
// show: symbols _ZTI
#include <cxxabi.h>
#include <new>
#include <typeinfo>

struct Cause {
  int code = 5;
};
struct Error {
  virtual ~Error() {}
};
struct Hidden {};
struct Late : Error, private Hidden, virtual Cause {};
struct VeryLate : Late {};

[[noreturn]] void raise(const Error &model) {
  void *thrown = new (abi::__cxa_allocate_exception(sizeof(VeryLate))) VeryLate;
  abi::__cxa_throw(thrown, const_cast<std::type_info *>(&typeid(model)), nullptr);
}

int main() {
  try {
    raise(*hide(new VeryLate));
  } catch (Hidden &) {
    puts("a private base");
  } catch (Cause &cause) {
    SHOW(cause.code);
  }
}
