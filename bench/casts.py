"""Counts the instructions of a `dynamic_cast`, its test for null included."""

from bench import build, callgrind
from bench.process import progress
from bench.results import Cast
from bench.variants import RELVT, STOCK
from bench.workspace import Workspace

KINDS = ("down", "across", "failing")
DEPTHS = (2, 8)
REPEATS = 10_000
# Each cast is all that its function does, apart from this.
RETURN_INSTRUCTIONS = 1


def measure(workspace: Workspace) -> list[Cast]:
    rows = {
        (kind, depth): Cast(kind=kind, depth=depth, instructions={})
        for kind in KINDS
        for depth in DEPTHS
    }
    for depth in DEPTHS:
        progress(f"casts: depth {depth}")
        directory = workspace.directory("build", "casts", str(depth))
        # Lazy binding would charge the first cast for the look-up of `__dynamic_cast`.
        flags = [f"-DDEPTH={depth}", "-Wl,-z,now"]
        for variant in (STOCK, RELVT):
            binary = build.workload(workspace, variant, "casts", flags, directory / variant.name)
            for kind in KINDS:
                count = callgrind.inside(f"cast_{kind}", [binary, str(REPEATS)]) / REPEATS
                rows[kind, depth]["instructions"][variant.name] = count - RETURN_INSTRUCTIONS
    return list(rows.values())
