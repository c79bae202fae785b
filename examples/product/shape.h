// The library defines these, the program calls them, and the plugin derives from them.
struct Shape {
  virtual ~Shape();
  virtual int area() const = 0;
};

Shape *makeSquare(int side);
