// The runtime finds a virtual base of a thrown object through its converted table.
struct Error {
  int code = 3;
  virtual ~Error() { puts("~Error"); }
  virtual int kind() const { return 0; }
};
struct Located : virtual Error {
  long line = 40;
};
struct Named : virtual Error {};
struct Syntax : Named, Located {
  int kind() const override { return line + code; }
};

int main() {
  try {
    try {
      throw Syntax();
    } catch (const Located &error) {
      SHOW(error.line);
      throw;
    }
  } catch (const Error &error) {
    SHOW(hide(&error)->kind());
  }
  try {
    throw new Syntax;
  } catch (Error *error) {
    delete error;
  }
}
