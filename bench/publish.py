"""Puts the stored results into docs/. A section with no stored results stays as it is."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from bench import chart, product_recipe, recipe, tables
from bench.process import Failure, progress
from bench.results import Store

T = TypeVar("T")


def publish(store: Store, docs: Path) -> None:
    page = docs / "benchmarks.md"
    text = page.read_text()

    def section(name: str, results: T | None, render: Callable[[T], str]) -> None:
        nonlocal text
        if results is None:
            progress(f"{name}: not measured, so left as it is in {page.name}")
        else:
            text = replace_section(text, name, render(results))

    section("machine", store.machine.load(), str)
    for name in recipe.names():
        section(f"program-{name}", store.program(name).load(), tables.program)
    for name in product_recipe.names(large=True) + product_recipe.names(large=False):
        section(f"product-{name}", store.product(name).load(), tables.product)
    section("shared-casts", store.shared_casts.load(), tables.shared_casts)
    section("calls", store.calls.load(), tables.calls)
    section("casts", store.casts.load(), tables.casts)
    section("sizes", store.sizes.load(), tables.sizes)
    section("scaling", store.scaling.load(), tables.scaling)
    section("links", store.links.load(), tables.links)
    section("resilient", store.resilient.load(), tables.comparisons)
    section("mapped", store.mapped.load(), tables.comparisons)
    page.write_text(text)
    large = [store.product(name).load() for name in product_recipe.names(large=True)]
    if all(large):
        (docs / "chart.svg").write_text(chart.draw([it for it in large if it]))


def replace_section(text: str, name: str, body: str) -> str:
    begin, end = f"<!-- begin {name} -->", f"<!-- end {name} -->"
    before, _, rest = text.partition(begin)
    _, found, after = rest.partition(end)
    if not found:
        raise Failure(f"the page has no {begin} followed by {end}")
    return f"{before}{begin}\n\n{body}\n\n{end}{after}"
