"""Reads recipes/NAME.toml, which says how to build and run one program.

In every string, `{PACKAGE}` stands for that package's source tree, `{configured}` for the directory
where `configure` ran, and `{workloads}` for bench/workloads. No shell runs the commands.
"""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from bench.process import Failure
from bench.variants import Lto
from bench.workspace import PACKAGE

RECIPES = PACKAGE / "recipes"


@dataclass(frozen=True)
class Recipe:
    name: str
    packages: list[str]
    """Debian source packages."""
    sources: list[str]
    """Globs, each of which must match. Files that end in `.c` are compiled as C."""
    test: list[str]
    """The program's arguments for its test."""
    expect: str
    """Text that the test must print."""
    workload: list[str]
    """The program's arguments for a short, deterministic run."""
    same_output: bool = False
    """Whether the test must also print exactly what the stock build's does."""
    configure: list[str] = field(default_factory=list)
    """A command that generates headers, run once for all builds."""
    exclude: list[str] = field(default_factory=list)
    """Patterns for the ends of paths that `sources` should not match."""
    flags: list[str] = field(default_factory=list)
    cxx_flags: list[str] = field(default_factory=list)
    """Flags that C files do not get."""
    link_flags: list[str] = field(default_factory=list)
    directory: str = "{configured}"
    """Where the program runs."""
    lto: Lto = "full"

    def source_files(self, places: Mapping[str, Path]) -> list[Path]:
        found: set[Path] = set()
        for pattern in expand(self.sources, places):
            matches = set(Path("/").glob(pattern.removeprefix("/")))
            if not matches:
                raise Failure(f"recipe {self.name}: no file matches {pattern}")
            found |= matches
        return sorted(path for path in found if not any(map(path.match, self.exclude)))


def names() -> list[str]:
    return sorted(path.stem for path in RECIPES.glob("*.toml"))


def load(name: str) -> Recipe:
    return parse(name, (RECIPES / f"{name}.toml").read_text())


def parse(name: str, text: str) -> Recipe:
    try:
        recipe = Recipe(name, **tomllib.loads(text))
    except (tomllib.TOMLDecodeError, TypeError) as error:
        raise Failure(f"recipe {name}: {error}") from error
    if recipe.lto not in ("full", "thin"):
        raise Failure(f"recipe {name}: lto must be 'full' or 'thin'")
    return recipe


def expand(words: list[str], places: Mapping[str, Path]) -> list[str]:
    for name, path in places.items():
        words = [word.replace(f"{{{name}}}", str(path)) for word in words]
    return words
