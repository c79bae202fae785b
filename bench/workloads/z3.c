// Gives Z3 an SMT-LIB script, and prints its answers.

#include <stdio.h>
#include <z3.h>

int main(int argc, char **argv) {
  static char script[1 << 14];
  FILE *file = argc == 2 ? fopen(argv[1], "r") : NULL;
  if (!file || !fread(script, 1, sizeof script - 1, file) || !feof(file)) {
    fputs("usage: client SCRIPT, which must be smaller than 16 KiB\n", stderr);
    return 2;
  }
  Z3_config config = Z3_mk_config();
  Z3_context context = Z3_mk_context(config);
  fputs(Z3_eval_smtlib2_string(context, script), stdout);
  Z3_del_context(context);
  Z3_del_config(config);
}
