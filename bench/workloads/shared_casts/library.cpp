#include "classes.h"

Root::~Root() = default;
Middle::~Middle() = default;
Leaf::~Leaf() = default;
Side::~Side() = default;
Mixed::~Mixed() = default;
Other::~Other() = default;
Top::~Top() = default;
Left::~Left() = default;
Right::~Right() = default;
Diamond::~Diamond() = default;

Objects libraryObjects() { return {new Leaf, new Mixed, new Diamond}; }

CASTS(library, DEFINE)
