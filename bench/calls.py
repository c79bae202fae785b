"""Times a hot virtual call, and counts its instructions.

Other work on the machine only ever adds time, so the builds take many short turns, and each is
judged by its fastest. Stock runs twice, under two names: their ratio shows the noise that is left.
"""

from bench import build, callgrind
from bench.process import progress, run
from bench.results import Call
from bench.variants import INLINE, RELVT, STOCK, STUB
from bench.workspace import Workspace

VARIANTS = (STOCK, RELVT, INLINE, STUB)
CONTROL = "control"
# The classes that override the method, and how many of them the loop meets.
CASES = {"1": (1, 1), "3": (3, 3), "16": (16, 16), "1 of 16": (16, 1)}
ROUNDS = 600
SAMPLES = 40
CALLS = 20_000


def measure(workspace: Workspace) -> list[Call]:
    return [_case(workspace, case, *numbers) for case, numbers in CASES.items()]


def _case(workspace: Workspace, case: str, classes: int, used: int) -> Call:
    progress(f"calls: {case}")
    directory = workspace.directory("build", "calls", f"{used}-of-{classes}")
    flags = [f"-DCLASSES={classes}", "-falign-functions=64"]
    binaries = {
        variant.name: build.workload(workspace, variant, "calls", flags, directory / variant.name)
        for variant in VARIANTS
    }
    arguments = [str(used), str(CALLS)]
    instructions = {
        name: callgrind.inside("hot_loop", [binary, *arguments, "1"]) / CALLS
        for name, binary in binaries.items()
    }

    binaries[CONTROL] = binaries[STOCK.name]
    times: dict[str, list[float]] = {name: [] for name in binaries}
    for _ in range(ROUNDS):
        for name, binary in binaries.items():
            times[name].append(float(run([binary, *arguments, str(SAMPLES)]).output))
    fastest = {name: min(samples) for name, samples in times.items()}
    return Call(case=case, nanoseconds=fastest, instructions=instructions)
