"""What each part measures, and its file in the cache, so that a part can be run again alone."""

import json
from pathlib import Path
from typing import Generic, TypedDict, TypeVar, cast

from bench.journal import write_whole
from bench.variants import Lto

Figures = dict[str, float]


class Program(TypedDict):
    name: str
    lto: Lto
    builds: dict[str, Figures]
    """By variant, for those that passed the test."""
    failures: dict[str, str]
    """The cause, for the others."""


class Product(TypedDict):
    name: str
    title: str
    builds: dict[str, Figures]
    failures: dict[str, str]
    targets: Figures
    """For relvt, as multiples of stock."""


class SharedCast(TypedDict):
    kind: str
    place: str
    """The module that casts the other's object."""
    instructions: Figures


class Call(TypedDict):
    case: str
    nanoseconds: Figures
    instructions: Figures


class Cast(TypedDict):
    kind: str
    depth: int
    instructions: Figures


class Sizes(TypedDict):
    target: str
    standard_site: int
    relative_site: int
    stub_site: int
    stub: int
    standard_slot: int
    relative_slot: int


class Scale(TypedDict):
    shape: str
    classes: int
    own_seconds: float
    link_seconds: Figures
    peak_kib: Figures


class Link(TypedDict):
    title: str
    lto: Lto
    classes: int
    seconds: Figures
    most: float
    """The target for relvt, as a multiple of stock."""


class Comparison(TypedDict):
    title: str
    figures: Figures


T = TypeVar("T")


class Stored(Generic[T]):
    def __init__(self, path: Path) -> None:
        self.path = path

    def save(self, value: T) -> T:
        write_whole(self.path, json.dumps(value, indent=2) + "\n")
        return value

    def load(self) -> T | None:
        return cast(T, json.loads(self.path.read_text())) if self.path.exists() else None


class Store:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.machine = Stored[str](directory / "machine.json")
        self.calls = Stored[list[Call]](directory / "calls.json")
        self.casts = Stored[list[Cast]](directory / "casts.json")
        self.shared_casts = Stored[list[SharedCast]](directory / "shared-casts.json")
        self.sizes = Stored[list[Sizes]](directory / "sizes.json")
        self.scaling = Stored[list[Scale]](directory / "scaling.json")
        self.links = Stored[list[Link]](directory / "links.json")
        self.resilient = Stored[list[Comparison]](directory / "resilient.json")
        self.mapped = Stored[list[Comparison]](directory / "mapped.json")

    def program(self, name: str) -> Stored[Program]:
        return Stored(self.directory / f"program-{name}.json")

    def product(self, name: str) -> Stored[Product]:
        return Stored(self.directory / f"product-{name}.json")
