"""Builds products of several modules with stock LTO and under a contract, and compares them."""

import hashlib
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench import callgrind
from bench.casts import REPEATS, RETURN_INSTRUCTIONS
from bench.compare import compare
from bench.journal import Journal
from bench.process import Failure, progress, run
from bench.product_recipe import ProductRecipe
from bench.product_tree import Tree
from bench.results import Figures, Product, SharedCast
from bench.startup import Probe
from bench.variants import PACKED, RELVT, Variant
from bench.workspace import Workspace

VARIANTS = (PACKED, RELVT)
CAST_KINDS = ("down", "across", "virtual base", "failing")
CAST_PLACES = ("client", "library")

# Lazy binding would charge the first cast for the look-up of `__dynamic_cast`.
_BUILD_CASTS = ["{cxx}", "{flags}", "{link_flags}", "-Wl,-z,now", "-Wl,-rpath,{build}"]
CASTS = ProductRecipe(
    name="casts",
    title="casts across modules",
    build=[
        [*_BUILD_CASTS, "{source}/shared_casts/library.cpp", "-fPIC", "-shared", "-olibcasts.so"],
        [*_BUILD_CASTS, "{source}/shared_casts/client.cpp", "-L.", "-lcasts", "-oclient"],
    ],
    modules=["libcasts.so", "client"],
    test=["./client", "1"],
)


def measure(
    workspace: Workspace,
    journal: Journal,
    recipe: ProductRecipe,
    variants: list[Variant],
    keep_contract: bool,
) -> Product:
    def attempt(variant: Variant) -> tuple[str, Callable[[], Figures]]:
        tree = Tree(workspace, recipe, variant)
        tree.build(keep_contract)
        return _test(tree), partial(_figures, tree)

    name, title, targets = recipe.name, recipe.title, recipe.targets
    builds, failures = compare(journal, f"product {name}", variants, attempt)
    return Product(name=name, title=title, targets=targets, builds=builds, failures=failures)


def measure_casts(workspace: Workspace) -> list[SharedCast]:
    workspace.empty_directory("products", CASTS.name)
    rows = [
        SharedCast(kind=kind, place=place, instructions={})
        for place in CAST_PLACES
        for kind in CAST_KINDS
    ]
    for variant in VARIANTS:
        tree = Tree(workspace, CASTS, variant)
        tree.build()
        tree.test()
        for module in tree.install():
            if variant.uses_relvt and "relvt_vtables" not in workspace.size(module)["sections"]:
                raise Failure(f"{module} has no converted vtables")
        for row in rows:
            function = f"{row['place']}_{row['kind']}".replace(" ", "_")
            count = callgrind.inside(function, [tree.directory / "client", str(REPEATS)])
            row["instructions"][variant.name] = count / REPEATS - RETURN_INSTRUCTIONS
    return rows


def _workload(tree: Tree) -> list[list[str]]:
    commands = map(tree.expand, tree.recipe.workload)
    return [[str(tree.directory / program), *arguments] for program, *arguments in commands]


def _test(tree: Tree) -> str:
    """Returns a digest of what must be the same in every build."""
    test = tree.test()
    outputs = [test] if tree.recipe.same_test_output else []
    if tree.recipe.same_output:
        outputs += [run(command, tree.directory).output for command in _workload(tree)]
    return hashlib.sha256("\0".join(outputs).encode()).hexdigest()


def _figures(tree: Tree) -> Figures:
    probe = Probe(tree.workspace)
    name = f"{tree.recipe.name}, {tree.variant.title}"
    sizes = [tree.workspace.size(module) for module in tree.install()]
    workload, loading, instructions = _workload(tree), [], 0
    for command in workload:
        before_main, whole = callgrind.around_main(command, tree.directory)
        words = " ".join(Path(word).name for word in command)
        progress(f"{name}: {words}: {before_main:,} + {whole - before_main:,} instructions")
        loading.append(before_main)
        instructions += whole - before_main

    def private_kib(module: Path) -> int:
        """A library counts once, as the workload's first program loads it."""
        program = Path(workload[0][0]) if ".so" in module.suffixes else module
        return probe.private_kib(program, module)

    return {
        "modules": len(sizes),
        "relocations": sum(it["relocations"]["total"] for it in sizes),
        "plt_slots": sum(it["relocations"]["plt"] for it in sizes),
        "private_kib": sum(map(private_kib, tree.find(tree.recipe.modules))),
        "exit_kib": probe.private_at_exit_kib(workload[0], tree.directory, tree.directory),
        "pss_kib": probe.pss_kib(workload[0], tree.directory),
        "instructions": instructions,
        "startup_instructions": loading[0],
        "text_bytes": sum(it["sections"][".text"] for it in sizes),
        "file_bytes": sum(it["file_bytes"] for it in sizes),
        "link_seconds": sum(it.cpu_seconds for it in tree.links()),
        "link_peak_kib": max(it.peak_kib for it in tree.links()),
    }
