"""Builds products of several modules with stock LTO and under a contract, and compares them."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import TypedDict

from bench import callgrind
from bench.casts import REPEATS, RETURN_INSTRUCTIONS
from bench.process import Failure, progress, run
from bench.product_recipe import ProductRecipe
from bench.product_tree import Tree
from bench.results import Figures, Product, SharedCast, Stored
from bench.startup import Probe
from bench.variants import PACKED, RELVT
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


class Outcome(TypedDict):
    key: str
    """A digest of the recipe and the modules."""
    output: str
    """A digest of what must be the same in every build."""
    figures: Figures


def measure(workspace: Workspace, recipe: ProductRecipe, keep_contract: bool) -> Product:
    outcomes = {}
    for variant in VARIANTS:
        tree = Tree(workspace, recipe, variant)
        try:
            tree.build(keep_contract)
            outcomes[variant.name] = _outcome(tree)
        except Failure as failure:
            raise Failure(f"{recipe.name}, {variant.title}: {failure}") from failure
    if len({it["output"] for it in outcomes.values()}) > 1:
        raise Failure(f"{recipe.name}: the output differs from the stock build's")
    builds = {name: it["figures"] for name, it in outcomes.items()}
    return Product(name=recipe.name, title=recipe.title, targets=recipe.targets, builds=builds)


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


def _outcome(tree: Tree) -> Outcome:
    """Tests and measures a build. That of stock is remembered, since relvt plays no part in it."""
    recipe = tree.recipe
    key = _digest([repr(recipe).encode(), *map(Path.read_bytes, tree.modules())])
    stored = Stored[Outcome](tree.directory / "bench-outcome.json")
    known = None if tree.variant.uses_relvt else stored.load()
    if known and known["key"] == key:
        return known
    test = tree.test()
    outputs = [test] if recipe.same_test_output else []
    if recipe.same_output:
        outputs += [run(command, tree.directory).output for command in _workload(tree)]
    output = _digest(map(str.encode, outputs))
    return stored.save(Outcome(key=key, output=output, figures=_figures(tree)))


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()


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
        "private_kib": sum(map(private_kib, tree.modules())),
        "instructions": instructions,
        "startup_instructions": loading[0],
        "text_bytes": sum(it["sections"][".text"] for it in sizes),
        "file_bytes": sum(it["file_bytes"] for it in sizes),
    }
