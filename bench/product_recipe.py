"""Reads recipes/products/NAME.toml, which says how to build and run one product.

In every string, `{source}` stands for the package's source tree, `{build}` for the build tree,
`{workloads}` for bench/workloads, `{recipes}` for the recipe's directory and `{input}` for the
generated file. `{cc}`, `{cxx}`, `{flags}`, `{link_flags}` and `{jobs}` are for the build system,
and `{cmake}` gives CMake the first four. Commands run in the build tree, with no shell.
"""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from bench.process import Failure
from bench.recipe import RECIPES

PRODUCTS = RECIPES / "products"
LARGE_TARGETS = {
    "relocations": 0.25,
    "exit_kib": 0.6,
    "instructions": 1.005,
    "text_bytes": 1.02,
    "link_seconds": 1.15,
    "link_peak_kib": 1.15,
}


@dataclass(frozen=True)
class Input:
    """A text file that is too long to keep: `item` is repeated, with `{number}` counting from 0."""

    head: str = ""
    item: str = ""
    items: int = 0
    tail: str = ""

    def text(self) -> str:
        body = "".join(self.item.replace("{number}", str(it)) for it in range(self.items))
        return self.head + body + self.tail


@dataclass(frozen=True)
class ProductRecipe:
    name: str
    title: str
    build: list[list[str]]
    """Commands that make whatever is missing."""
    modules: list[str]
    """Globs in the build tree for what is measured. Only ELF files match, and no symbolic links."""
    test: list[str]
    expect: str = ""
    """Text that the test must print."""
    workload: list[list[str]] = field(default_factory=list)
    """Short, deterministic runs. Each starts with a module's path in the build tree."""
    same_output: bool = False
    """Whether the workload must print exactly what the stock build's does."""
    same_test_output: bool = False
    """The same for the test."""
    own_tests: list[list[str]] = field(default_factory=list)
    """Commands that build and run a long test suite, for relvt's build alone."""
    large: bool = False
    """Whether it is one of the large programs, which have a table and targets of their own."""
    package: str | None = None
    """A Debian source package."""
    in_source: bool = False
    """Whether the build tree starts as a copy of the source tree."""
    copies: dict[str, str] = field(default_factory=dict)
    """By their place in the build tree, further directories to copy there."""
    configure: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    link_flags: list[str] = field(default_factory=list)
    relvt_flags: list[str] = field(default_factory=list)
    """For relvt's links alone."""
    trust: list[str] = field(default_factory=list)
    """Globs for `relvt product --trust`."""
    plugins: list[str] = field(default_factory=list)
    """As `modules`, for those that the workload loads as it runs."""
    unmeasured: list[str] = field(default_factory=list)
    """Globs for the other modules that the contract covers, such as tests."""
    input: Input = Input()
    targets: dict[str, float] = field(default_factory=dict)
    """By figure, as multiples of stock."""


def names(large: bool) -> list[str]:
    return sorted(it.stem for it in PRODUCTS.glob("*.toml") if load(it.stem).large == large)


def load(name: str) -> ProductRecipe:
    return parse(name, (PRODUCTS / f"{name}.toml").read_text())


def parse(name: str, text: str) -> ProductRecipe:
    try:
        keys = tomllib.loads(text)
        keys["input"] = Input(**keys.get("input", {}))
        keys.setdefault("targets", LARGE_TARGETS if keys.get("large") else {})
        return ProductRecipe(name, **keys)
    except (tomllib.TOMLDecodeError, TypeError) as error:
        raise Failure(f"product {name}: {error}") from error


def expand(words: Sequence[str], values: Mapping[str, Sequence[str]]) -> list[str]:
    """A value of several words stays several when its name is a whole word, and else is joined."""
    whole = {f"{{{name}}}": value for name, value in values.items()}

    def inside(word: str) -> str:
        for name, value in whole.items():
            word = word.replace(name, " ".join(value))
        return word

    return [it for word in words for it in whole.get(word, [inside(word)])]
