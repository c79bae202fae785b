"""Times the links that are hardest for relvt, each against the stock link of the same sources.

Two have hierarchies whose casts could cost the square of their size. The third is a ThinLTO link
with a warm cache, where relvt decides everything again and stock has almost nothing to do.
"""

from collections.abc import Callable
from pathlib import Path

from bench import build
from bench.process import Failure, progress, run
from bench.results import Link
from bench.scaling import LINK_FLAGS, OPTIMISE
from bench.variants import RELVT, STOCK, Lto, Variant
from bench.workspace import Workspace

CLASSES = 500
LATTICE_LEVELS = 4
# A narrower ring would lead back to the same bases.
FEWEST_CLASSES = LATTICE_LEVELS**2
# The cached program has this many times the classes of the others.
CACHED_FACTOR = 4
CACHED_FILES = 20
# The fastest link counts.
RUNS = 3
MOST_SHAPE_RATIO = 2
MOST_RELINK_RATIO = 1.5

# LLVM's own devirtualisation is slow on these shapes too, and would hide relvt's time.
PLAIN = Variant("plain", STOCK.title, flags=("-fno-whole-program-vtables",))
VARIANTS = {STOCK.name: PLAIN, RELVT.name: RELVT}
LTOS: tuple[Lto, ...] = ("full", "thin")


def measure(workspace: Workspace, classes: int) -> list[Link]:
    shapes = {"deep casts": deep_casts, "lattice of virtual bases": lattice}
    links = [
        _shape(workspace, title, source, classes, lto)
        for title, source in shapes.items()
        for lto in LTOS
    ]
    return [*links, _relink(workspace, CACHED_FACTOR * classes)]


def deep_casts(classes: int) -> str:
    """One chain, in which the last class has all others as bases."""
    return _program([[f"C{it - 1}" if it else "Root"] for it in range(classes)], classes)


def lattice(classes: int) -> str:
    """Rings of classes, each with two neighbours of the ring before as its virtual bases."""
    width = classes // LATTICE_LEVELS
    bases = [["virtual Root"]] * width
    for above in range(0, (LATTICE_LEVELS - 1) * width, width):
        bases += [[f"virtual C{above + (it + by) % width}" for by in (0, 1)] for it in range(width)]
    # A class of the last ring is one class there, two in the ring before, and so on.
    return _program(bases, sum(range(LATTICE_LEVELS + 1)))


def _program(bases: list[list[str]], matches: int) -> str:
    """Makes every class, and casts the last to each. It fails unless `matches` casts succeed."""
    lines = ["struct Root { virtual int get() { return 0; } };"]
    for index, own in enumerate(bases):
        name = f"C{index}"
        lines += [
            f"struct {name} : {', '.join(own)} {{",
            f"  [[gnu::noinline]] {name}() {{ value = get(); }}",
            f"  int get() override {{ return {index + 1}; }}",
            "  int value;",
            "};",
            f"Root *make{index}() {{ return new {name}; }}",
            f"int cast{index}(Root *it) {{",
            f"  auto *found = dynamic_cast<{name} *>(it);",
            "  return found ? found->get() : 0;",
            "}",
        ]
    makes, casts = (", ".join(f"{it}{n}" for n in range(len(bases))) for it in ("make", "cast"))
    lines += [
        f"Root *(*volatile makes[])() = {{{makes}}};",
        f"int (*volatile casts[])(Root *) = {{{casts}}};",
        "int main() {",
        "  Root *last = nullptr;",
        "  for (auto make : makes) last = make();",
        "  int sum = 0;",
        "  for (auto cast : casts) sum += cast(last);",
        f"  return sum != {matches * len(bases)};",
        "}",
    ]
    return "\n".join(lines) + "\n"


def _shape(
    workspace: Workspace, title: str, source: Callable[[int], str], classes: int, lto: Lto
) -> Link:
    progress(f"links: {title}, {lto} LTO")
    name = f"links-{source.__name__}"
    directory = workspace.empty_directory("build", name)
    file = directory / "main.cpp"
    file.write_text(source(classes))
    seconds = {}
    for key, variant in VARIANTS.items():
        objects = build.compile_all(workspace, variant, name, {file: [OPTIMISE]}, lto)
        output, inputs = directory / key, [*map(str, objects), *LINK_FLAGS]
        runs = [build.link(workspace, variant, inputs, output, lto) for _ in range(RUNS)]
        seconds[key] = min(it.cpu_seconds for it in runs)
        _check(workspace, variant, output)
    return Link(title=title, lto=lto, classes=classes, seconds=seconds, most=MOST_SHAPE_RATIO)


def _relink(workspace: Workspace, classes: int) -> Link:
    """Each edit changes a constant in a function that uses no class, and that nothing imports."""
    title, name = "cached, after an edit", "links-cached"
    progress(f"links: {title}")
    directory = workspace.empty_directory("build", name)
    size = [f"--classes={classes}", f"--files={CACHED_FILES}"]
    run([workspace.fuzzer, "scale", *size, "--shape=many", directory])
    edited = directory / "f0.cpp"
    original, header = edited.read_text(), (directory / "common.h").read_text()
    sources = {source: [OPTIMISE] for source in sorted(directory.glob("*.cpp"))}

    def link(key: str, variant: Variant, version: int) -> float:
        edited.write_text(f"{original}[[gnu::used]] int edited() {{ return {version}; }}\n")
        objects = build.compile_all(workspace, variant, name, sources, "thin", header)
        flags = [OPTIMISE, f"-Wl,--thinlto-cache-dir={directory / f'{key}.cache'}"]
        output = directory / key
        return build.link(workspace, variant, [*objects, *flags], output, "thin").cpu_seconds

    seconds = {}
    for key, variant in VARIANTS.items():
        _cold, *warm = (link(key, variant, version) for version in range(1 + RUNS))
        seconds[key] = min(warm)
    if len({_check(workspace, it, directory / key) for key, it in VARIANTS.items()}) > 1:
        raise Failure("the relinked program's output differs from the stock build's")
    return Link(title=title, lto="thin", classes=classes, seconds=seconds, most=MOST_RELINK_RATIO)


def _check(workspace: Workspace, variant: Variant, program: Path) -> str:
    """Returns what the program prints. A link that converts nothing would be fast for no merit."""
    if variant.uses_relvt and "relvt_vtables" not in workspace.size(program)["sections"]:
        raise Failure(f"{program} has no converted vtables")
    return run([program]).output
