# Z3's templates compile only if Clang parses them late, except in this file. It has
# `using namespace std`, which would then make Z3's own `vector` ambiguous.
cmake_language(
  DEFER CALL set_source_files_properties src/math/polynomial/upolynomial_factorization.cpp
  TARGET_DIRECTORY polynomial
  PROPERTIES COMPILE_OPTIONS -fno-delayed-template-parsing)
