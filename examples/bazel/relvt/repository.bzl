"""Makes a repository with a C++ toolchain, from the relvt and the Clang on the PATH."""

def _run(ctx, *command):
    result = ctx.execute(list(command))
    if result.return_code:
        fail(result.stderr)
    return result

def _include_directories(ctx, relvt):
    log = _run(ctx, relvt, "c++", "-E", "-v", "-xc++", "/dev/null").stderr
    listed = log.split("#include <...> search starts here:")[1].split("End of search list.")[0]
    paths = [line.strip() for line in listed.strip().splitlines()]
    return paths + [str(ctx.path(it).realpath) for it in paths]

def _relvt_repository(ctx):
    relvt = ctx.which("relvt") or fail("relvt is not on the PATH")
    files = _run(ctx, relvt, "prefix").stdout.strip() + "/lib/relvt"
    ctx.symlink(files + "/librelvt.so", "librelvt.so")
    ctx.symlink(files + "/include", "include")
    ctx.symlink(relvt, "ld.relvt")  # Under this name, relvt is the linker.
    tools = {
        name: _run(ctx, relvt, "c++", "-print-prog-name=" + program).stdout.strip()
        for name, program in _TOOLS.items()
    }
    ctx.file("BUILD", """load("{}", "relvt_toolchain")
relvt_toolchain(name = "toolchain", tools = {}, include_directories = {})
""".format(_RULES, tools, _include_directories(ctx, relvt)))

_RULES = Label("//relvt:toolchain.bzl")
_TOOLS = {
    "ar": "llvm-ar",
    "cpp": "clang",
    "gcc": "clang",
    "gcov": "llvm-cov",
    "ld": "ld.lld",
    "nm": "llvm-nm",
    "objcopy": "llvm-objcopy",
    "objdump": "llvm-objdump",
    "strip": "llvm-strip",
}

relvt_repository = repository_rule(
    implementation = _relvt_repository,
    environ = ["PATH", "RELVT_CLANG"],
    local = True,
)
