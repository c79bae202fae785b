// The second base has an address point of its own, whose slot leads to a thunk.
//
// show: tables File
struct Reader {
  virtual int read() { return 1; }
};
struct Writer {
  virtual int write() { return 2; }
};
struct File : Reader, Writer {
  int position = 30;
  int read() override { return position + 1; }
  int write() override { return position + 2; }
};

int main() {
  File file;
  Reader *readers[] = {new Reader, &file};
  Writer *writers[] = {new Writer, &file};
  for (Reader *reader : readers)
    SHOW(hide(reader)->read());
  for (Writer *writer : writers)
    SHOW(hide(writer)->write());
}
