#include "zoo.h"
#include <cstdio>

int main() {
  File file;
  fwrite(&file, sizeof file, 1, stdout);
}
