// The classes of a library, which its client extends.
//
//   Root <- Middle <- Leaf        Leaf, Side <- Mixed        Root <- Other
//   Top <- virtual Left, virtual Right <- Diamond

#pragma once

struct Root {
  virtual ~Root();
};
struct Middle : Root {
  ~Middle() override;
};
struct Leaf : Middle {
  ~Leaf() override;
};
struct Side {
  virtual ~Side();
};
struct Mixed : Leaf, Side {
  ~Mixed() override;
};
struct Other : Root {
  ~Other() override;
};

struct Top {
  virtual ~Top();
  long field = 0;
};
struct Left : virtual Top {
  ~Left() override;
};
struct Right : virtual Top {
  ~Right() override;
};
struct Diamond : Left, Right {
  ~Diamond() override;
};

struct Objects {
  Leaf *leaf;
  Mixed *mixed;
  Diamond *diamond;
};
Objects libraryObjects();

// Each module has its own copy of the casts, named after it.
#define CASTS(MODULE, EACH)                                                                        \
  EACH(MODULE##_down, Root, Middle)                                                                \
  EACH(MODULE##_across, Root, Side)                                                                \
  EACH(MODULE##_virtual_base, Top, Right)                                                          \
  EACH(MODULE##_failing, Root, Other)
#define DECLARE(NAME, FROM, TO) extern "C" [[gnu::noinline]] TO *NAME(FROM *object);
#define DEFINE(NAME, FROM, TO)                                                                     \
  TO *NAME(FROM *object) { return dynamic_cast<TO *>(object); }

CASTS(library, DECLARE)
CASTS(client, DECLARE)
