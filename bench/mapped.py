"""Opens a file of polymorphic objects: mapped by relvt, and in a stock build that patches vptrs."""

from statistics import median

from bench import build
from bench.process import Failure, progress, run
from bench.results import Comparison
from bench.variants import RELVT, STOCK
from bench.workspace import Workspace

COUNTS = (1_000, 1_000_000)
ROUNDS = 51


def measure(workspace: Workspace) -> list[Comparison]:
    progress("mapped")
    directory = workspace.empty_directory("build", "mapped")
    flags = {
        STOCK: ["-DPATCH"],
        RELVT: [f"-Wl,--relvt-mapped=Shape,--relvt-schema={directory / 'schema'}"],
    }
    for variant, own in flags.items():
        for role in ("WRITER", "READER"):
            output = directory / f"{variant.name}-{role}"
            build.workload(workspace, variant, "mapped", [*own, f"-D{role}"], output)

    rows = []
    for count in COUNTS:
        expected = sum(((it % 100) ** 2, it % 100, 1)[it % 3] for it in range(count))
        times: dict[str, list[float]] = {variant.name: [] for variant in flags}
        copied = {}
        for name in times:
            run([directory / f"{name}-WRITER", directory / name, str(count)])
        for _ in range(ROUNDS):
            for name, samples in times.items():
                total, time, kib = run(
                    [directory / f"{name}-READER", directory / name]
                ).output.split()
                if int(total) != expected:
                    raise Failure(f"the {name} reader's sum is {total}, and not {expected}")
                samples.append(float(time))
                copied[name] = float(kib)
        medians = {name: median(samples) for name, samples in times.items()}
        rows.append(Comparison(title=f"Time to open {count:,} objects, µs", figures=medians))
        rows.append(Comparison(title=f"Private memory for {count:,}, KiB", figures=copied))
    return rows
