"""The command line of ci/bench."""

import argparse
import dataclasses
import hashlib
import os
import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench import (
    calls,
    casts,
    links,
    machine,
    mapped,
    product_recipe,
    products,
    programs,
    recipe,
    resilient,
    scaling,
    sizes,
    tables,
)
from bench.journal import Journal
from bench.process import Failure, progress
from bench.product_tree import Tree
from bench.publish import publish
from bench.results import Store
from bench.variants import (
    CLANG_RELATIVE,
    FOR_PRODUCTS,
    FOR_PROGRAMS,
    ON_AARCH64,
    ON_DEMAND,
    OPEN,
    RELVT,
    Variant,
)
from bench.workspace import PACKAGE, Workspace

# The parts that build real programs, and the names of those.
PROGRAMS = {
    "large": product_recipe.names(large=True),
    "programs": recipe.names(),
    "products": [*product_recipe.names(large=False), products.CASTS.name],
}
PARTS = (*PROGRAMS, "calls", "casts", "sizes", "scaling", "links", "resilient", "mapped", "docs")
OPTIONAL = (CLANG_RELATIVE.name, ON_DEMAND.name, OPEN.name, "aarch64", "own-tests")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="ci/bench",
        description="Benchmarks relvt, and rewrites the figures in docs/.",
        epilog="After an interruption, the same command goes on where it stopped.",
    )
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    names = sorted({name for part in PROGRAMS.values() for name in part})
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)} (default: all)")
    add("--program", "--product", action="append", choices=names, help="only this; repeatable")
    add("--without", action="append", choices=OPTIONAL, default=[], help="leave out; repeatable")
    add("--lto", choices=("full", "thin"), help="for the programs (default: as each recipe says)")
    add("--recompile", action="store_true", help="compile the products again with this relvt")
    add("--keep-contract", action="store_true", help="relink the products once, not twice")
    add("--classes", type=int, default=links.CLASSES, help="for the links (default: %(default)s)")
    add("--jobs", type=int, default=os.cpu_count(), help="compiles at once (default: %(default)s)")
    add("--cache", type=Path, default=caches / "relvt-bench", help="(default: %(default)s)")
    arguments = parser.parse_intermixed_args()
    for part in set(arguments.parts) - set(PARTS):
        parser.error(f"no part is named {part!r}: choose from {', '.join(PARTS)}")
    arguments.parts = arguments.parts or list(PROGRAMS if arguments.program else PARTS)
    for name in arguments.program or []:
        if not any(name in PROGRAMS.get(part, []) for part in arguments.parts):
            parser.error(f"{name} is not in {' or '.join(arguments.parts)}")
    if arguments.jobs < 1:
        parser.error("--jobs must be at least 1")
    if arguments.classes < links.FEWEST_CLASSES:
        parser.error(f"--classes must be at least {links.FEWEST_CLASSES}")
    return arguments


def tool(variable: str, default: str | Path) -> Path:
    name = os.environ.get(variable) or default
    # Not resolved: build trees record this path, and a link may later lead to a newer relvt.
    return Path(shutil.which(name) or name).absolute()


@dataclasses.dataclass(frozen=True)
class Run:
    """Each step measures something, stores it, and returns its table."""

    arguments: argparse.Namespace
    workspace: Workspace
    journal: Journal
    store: Store

    def steps(self) -> dict[str, Callable[[], str]]:
        workspace, store, arguments = self.workspace, self.store, self.arguments
        steps: dict[str, Callable[[], str]] = {}
        for part in filter(arguments.parts.__contains__, PROGRAMS):
            measure = self.program if part == "programs" else self.product
            for name in PROGRAMS[part]:
                if name in (arguments.program or [name]):
                    steps[f"{part}: {name}"] = partial(measure, name)
        others: dict[str, Callable[[], str]] = {
            "calls": lambda: tables.calls(store.calls.save(calls.measure(workspace))),
            "casts": lambda: tables.casts(store.casts.save(casts.measure(workspace))),
            "sizes": lambda: tables.sizes(store.sizes.save(sizes.measure(workspace))),
            "scaling": lambda: tables.scaling(store.scaling.save(scaling.measure(workspace))),
            "links": lambda: tables.links(
                store.links.save(links.measure(workspace, arguments.classes))
            ),
            "resilient": lambda: tables.comparisons(
                store.resilient.save(resilient.measure(workspace))
            ),
            "mapped": lambda: tables.comparisons(store.mapped.save(mapped.measure(workspace))),
        }
        return steps | {part: it for part, it in others.items() if part in arguments.parts}

    def program(self, name: str) -> str:
        chosen = recipe.load(name)
        chosen = dataclasses.replace(chosen, lto=self.arguments.lto or chosen.lto)
        variants = self.wanted(FOR_PROGRAMS + ON_AARCH64)
        result = programs.measure(self.workspace, self.journal, chosen, variants)
        return tables.program(self.store.program(name).save(result))

    def product(self, name: str) -> str:
        workspace, journal, arguments = self.workspace, self.journal, self.arguments
        if name == products.CASTS.name:
            result = self.store.shared_casts.save(products.measure_casts(workspace))
            return tables.shared_casts(result)
        if arguments.recompile:
            clear = partial(workspace.empty_directory, "products", name, RELVT.name)
            journal.step(f"clearing {name}", lambda: str(clear()))
        chosen, variants = product_recipe.load(name), self.wanted(FOR_PRODUCTS)
        figures = products.measure(workspace, journal, chosen, variants, arguments.keep_contract)
        if "own-tests" not in arguments.without:
            Tree(workspace, chosen, RELVT).run_own_tests()
        return tables.product(self.store.product(name).save(figures))

    def wanted(self, variants: tuple[Variant, ...]) -> list[Variant]:
        without = self.arguments.without
        return [it for it in variants if ("aarch64" if it.is_emulated else it.name) not in without]


def main() -> None:
    arguments = parse_arguments()
    parts = set(arguments.parts)
    relvt = tool("RELVT", "relvt")
    fuzzer = tool("RELVT_FUZZ", relvt.resolve().with_name("relvt-fuzz"))
    if parts & {"scaling", "links"} and not fuzzer.is_file():
        raise Failure(f"scaling and links need {fuzzer}", ">>> build it, or name it in RELVT_FUZZ")
    workspace = Workspace(arguments.cache.resolve(), relvt, fuzzer, arguments.jobs)
    store = Store(workspace.directory("results-2"))

    if parts != {"docs"}:
        store.machine.save(machine.describe(workspace))
        # Each command line has a journal of its own, so that a short run does not undo a long one.
        name = hashlib.sha256(repr(arguments).encode()).hexdigest()[:16]
        key = " ".join([workspace.clang_version, workspace.relvt_digest, workspace.bench_digest])
        journal = Journal(workspace.directory("journals") / f"{name}.json", key)
        steps = Run(arguments, workspace, journal, store).steps()
        for number, (title, measure) in enumerate(steps.items(), 1):
            progress(f"[{number}/{len(steps)}] {title}")
            print(journal.step(title, measure), end="\n\n", flush=True)
        journal.finish()
    if "docs" in parts:
        publish(store, PACKAGE.parent / "docs")


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        sys.exit(f"bench: error: {failure}")
    except KeyboardInterrupt:
        sys.exit("bench: interrupted\n>>> run the same command to go on")
