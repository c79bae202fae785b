"""Links generated programs of two sizes, to see how relvt's time and memory grow.

The baseline is a stock link of the same objects. Marking has left them no type tests, so LLVM's
devirtualisation has nothing to do: on one large hierarchy its time would hide relvt's growth.
"""

import json
from pathlib import Path
from statistics import fmean

from bench import build
from bench.process import progress, run
from bench.results import Scale
from bench.variants import RELVT, STOCK
from bench.workspace import Workspace

SHAPES = ("one", "many")
# How often each size is linked, for the mean. Each gets the same time: the fastest of several short
# links would escape the machine's noise, as one long link cannot.
CLASSES = {2_000: 10, 20_000: 1}
# The cheapest levels at which all of relvt's passes do their work.
OPTIMISE = "-O1"
LINK_FLAGS = [OPTIMISE, "-Wl,--lto-CGO0"]


def measure(workspace: Workspace) -> list[Scale]:
    return [_program(workspace, shape, classes) for shape in SHAPES for classes in CLASSES]


def _program(workspace: Workspace, shape: str, classes: int) -> Scale:
    progress(f"scaling: {classes:,} classes, shape {shape}")
    name = f"scale-{shape}-{classes}"
    directory = workspace.empty_directory("build", name)
    run([workspace.fuzzer, "scale", f"--classes={classes}", f"--shape={shape}", directory])
    sources = {source: [OPTIMISE] for source in sorted(directory.glob("*.cpp"))}
    headers = "".join(header.read_text() for header in sorted(directory.glob("*.h")))
    objects = build.compile_all(workspace, RELVT, name, sources, context=headers)

    trace = directory / "trace.json"
    inputs: list[str | Path] = [*objects, *LINK_FLAGS, f"-Wl,--time-trace={trace}"]
    stock, relvt, own = [], [], []
    for _ in range(CLASSES[classes]):
        stock.append(build.link(workspace, STOCK, inputs, directory / STOCK.name))
        relvt.append(build.link(workspace, RELVT, inputs, directory / RELVT.name))
        own.append(own_share(trace.read_text()) * relvt[-1].cpu_seconds)
    links = {STOCK.name: stock, RELVT.name: relvt}
    return Scale(
        shape=shape,
        classes=classes,
        own_seconds=fmean(own),
        link_seconds={name: fmean(it.cpu_seconds for it in runs) for name, runs in links.items()},
        peak_kib={name: min(it.peak_kib for it in runs) for name, runs in links.items()},
    )


def own_share(trace: str) -> float:
    """The part of a link that relvt's passes take. The trace's own times are wall times."""
    durations = {it["name"]: it.get("dur", 0) for it in json.loads(trace)["traceEvents"]}
    own: int = sum(time for name, time in durations.items() if name.startswith("Total relvt"))
    return own / int(durations["Total ExecuteLinker"])
