// A plugin for QEMU that counts the instructions of the emulated program, and writes the total to the
// file that its one argument, `to=PATH`, names. Debian has no header for it, so this declares what it uses.

#include <stdint.h>
#include <stdio.h>
#include <string.h>

typedef uint64_t Plugin;
struct Block;
enum Operation { Add };
size_t qemu_plugin_tb_n_insns(const struct Block *);
void qemu_plugin_register_vcpu_tb_exec_inline(struct Block *, enum Operation, void *, uint64_t);
void qemu_plugin_register_vcpu_tb_trans_cb(Plugin, void (*)(Plugin, struct Block *));
void qemu_plugin_register_atexit_cb(Plugin, void (*)(Plugin, void *), void *);

int qemu_plugin_version = 1;
static uint64_t count;

static void translated(Plugin plugin, struct Block *block) {
  qemu_plugin_register_vcpu_tb_exec_inline(block, Add, &count, qemu_plugin_tb_n_insns(block));
}

static void report(Plugin plugin, void *path) {
  FILE *output = fopen(path, "w");
  fprintf(output, "%lu\n", count);
  fclose(output);
}

int qemu_plugin_install(Plugin plugin, const void *about, int argc, char **argv) {
  qemu_plugin_register_vcpu_tb_trans_cb(plugin, translated);
  qemu_plugin_register_atexit_cb(plugin, report, strdup(argv[0] + strlen("to=")));
  return 0;
}
