"""The command line of ci/bench."""

import argparse
import dataclasses
import os
import shutil
import sys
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
from bench.process import Failure
from bench.publish import publish
from bench.results import Store
from bench.variants import RELVT, Lto
from bench.workspace import PACKAGE, Workspace

PARTS = (
    "programs",
    "products",
    "calls",
    "casts",
    "sizes",
    "scaling",
    "links",
    "resilient",
    "mapped",
    "docs",
)
PRODUCTS = (*product_recipe.names(), products.CASTS.name)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="ci/bench", description="Benchmarks relvt, and rewrites the figures in docs/."
    )
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)} (default: all)")
    add("--program", action="append", choices=recipe.names(), help="build only this; repeatable")
    add("--lto", choices=("full", "thin"), help="for the programs (default: as each recipe says)")
    add("--product", action="append", choices=PRODUCTS, help="build only this; repeatable")
    add("--recompile", action="store_true", help="compile the products again with this relvt")
    add("--keep-contract", action="store_true", help="relink the products once, not twice")
    add("--classes", type=int, default=links.CLASSES, help="for the links (default: %(default)s)")
    add("--jobs", type=int, default=os.cpu_count(), help="compiles at once (default: %(default)s)")
    add("--cache", type=Path, default=caches / "relvt-bench", help="(default: %(default)s)")
    arguments = parser.parse_intermixed_args()
    for part in set(arguments.parts) - set(PARTS):
        parser.error(f"no part is named {part!r}: choose from {', '.join(PARTS)}")
    if arguments.jobs < 1:
        parser.error("--jobs must be at least 1")
    if arguments.classes < links.FEWEST_CLASSES:
        parser.error(f"--classes must be at least {links.FEWEST_CLASSES}")
    return arguments


def tool(variable: str, default: str | Path) -> Path:
    name = os.environ.get(variable) or default
    # Not resolved: build trees record this path, and a link may later lead to a newer relvt.
    return Path(shutil.which(name) or name).absolute()


def run_programs(workspace: Workspace, store: Store, names: list[str], lto: Lto | None) -> None:
    for name in names:
        chosen = recipe.load(name)
        result = programs.measure(workspace, dataclasses.replace(chosen, lto=lto or chosen.lto))
        store.program(name).save(result)
        show(tables.programs([result]))


def run_products(workspace: Workspace, store: Store, arguments: argparse.Namespace) -> None:
    for name in arguments.product or PRODUCTS:
        if name == products.CASTS.name:
            show(tables.shared_casts(store.shared_casts.save(products.measure_casts(workspace))))
            continue
        if arguments.recompile:
            workspace.empty_directory("products", name, RELVT.name)
        result = products.measure(workspace, product_recipe.load(name), arguments.keep_contract)
        show(tables.products([store.product(name).save(result)]))


def show(table: str) -> None:
    print(table, end="\n\n", flush=True)


def main() -> None:
    arguments = parse_arguments()
    parts = set(arguments.parts or PARTS)
    relvt = tool("RELVT", "relvt")
    fuzzer = tool("RELVT_FUZZ", relvt.resolve().with_name("relvt-fuzz"))
    if parts & {"scaling", "links"} and not fuzzer.is_file():
        raise Failure(f"scaling and links need {fuzzer}", ">>> build it, or name it in RELVT_FUZZ")
    workspace = Workspace(arguments.cache.resolve(), relvt, fuzzer, arguments.jobs)
    store = Store(workspace.directory("results"))

    if parts != {"docs"}:
        store.machine.save(machine.describe(workspace))
    if "programs" in parts:
        run_programs(workspace, store, arguments.program or recipe.names(), arguments.lto)
    if "products" in parts:
        run_products(workspace, store, arguments)
    if "calls" in parts:
        show(tables.calls(store.calls.save(calls.measure(workspace))))
    if "casts" in parts:
        show(tables.casts(store.casts.save(casts.measure(workspace))))
    if "sizes" in parts:
        show(tables.sizes(store.sizes.save(sizes.measure(workspace))))
    if "scaling" in parts:
        show(tables.scaling(store.scaling.save(scaling.measure(workspace))))
    if "links" in parts:
        show(tables.links(store.links.save(links.measure(workspace, arguments.classes))))
    if "resilient" in parts:
        show(tables.comparisons(store.resilient.save(resilient.measure(workspace))))
    if "mapped" in parts:
        show(tables.comparisons(store.mapped.save(mapped.measure(workspace))))
    if "docs" in parts:
        publish(store, PACKAGE.parent / "docs")


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        sys.exit(f"bench: error: {failure}")
