"""Measures the bytes of a call site, a stub and a slot on each main target.

The link's report has the first two, which relvt learns by compiling each form of call. A slot's
size is what further slots add to the tables and relocations of a linked file.
"""

import json

from bench import build
from bench.process import progress
from bench.results import Sizes
from bench.variants import RELVT, STOCK, Variant
from bench.workspace import Workspace

TARGETS = {
    "x86-64": ["--target=x86_64-linux-gnu"],
    "AArch64": ["--target=aarch64-linux-gnu"],
    "Thumb-2": ["--target=arm-linux-gnueabihf", "-mthumb"],
}
TABLE_SECTIONS = (".data.rel.ro", "relvt_vtables", ".rela.dyn", ".rel.dyn")
# What -DWIDE adds to workloads/slots.cpp.
FURTHER_SLOTS = 16


def measure(workspace: Workspace) -> list[Sizes]:
    return [_target(workspace, target, flags) for target, flags in TARGETS.items()]


def _target(workspace: Workspace, target: str, flags: list[str]) -> Sizes:
    progress(f"sizes: {target}")
    directory = workspace.directory("build", "sizes", target)
    report = directory / "report.json"

    def table_bytes(variant: Variant, *more: str) -> int:
        output = directory / variant.name
        build.workload(workspace, variant, "slots", [*flags, *more], output)
        sections = workspace.size(output)["sections"]
        return sum(sections.get(name, 0) for name in TABLE_SECTIONS)

    def slot(variant: Variant, *more: str) -> int:
        added = table_bytes(variant, "-DWIDE", *more) - table_bytes(variant, *more)
        return round(added / FURTHER_SLOTS)

    standard_slot, relative_slot = slot(STOCK), slot(RELVT, f"-Wl,--relvt-report={report}")
    code = json.loads(report.read_text())["dispatch"]["sizes"]
    return Sizes(
        target=target,
        standard_site=code["standard_site"],
        relative_site=code["relative_site"],
        stub_site=code["stub_site"],
        stub=code["stub"],
        standard_slot=standard_slot,
        relative_slot=relative_slot,
    )


def break_even(saved_once: int, added_per_site: int) -> float | None:
    """How many call sites use up a saving; None if no number of them does."""
    return saved_once / added_per_site if added_per_site > 0 else None
