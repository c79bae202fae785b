"""Measures a process from a preloaded library: what it costs before `main`, and as it exits."""

import os
import re
import signal
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from subprocess import DEVNULL, Popen

from bench.build import plugin
from bench.process import Command, Failure, run
from bench.workspace import Workspace

COPIES = 20
ROUNDS = 1000


class Probe:
    def __init__(self, workspace: Workspace) -> None:
        self.library = plugin(workspace, "probe")
        self.at_exit = plugin(workspace, "at_exit")

    def private_kib(self, program: Path, module: Path | None = None) -> int:
        """The pages of the executable, or of a module of it, that loading has copied.

        The libraries' constructors have run by then, and the executable's have not.
        """
        module = module or program
        with _stopped(self._spawn(program, "loaded"), program) as pid:
            smaps = Path(f"/proc/{pid}/smaps").read_text()
        if f" {module}\n" not in smaps:
            raise Failure(f"{program} does not load {module}")
        return copied_kib(smaps, module)

    def private_at_exit_kib(
        self, command: Command, cwd: Path, libraries: Path | None = None
    ) -> int:
        """The private pages of the executable, and of its libraries under that directory.

        Zeroed data counts, and so do the pages built on demand.
        """
        result = self.at_exit.with_suffix(".txt")
        result.unlink(missing_ok=True)
        settings = [f"LD_PRELOAD={self.at_exit}", f"AT_EXIT={result}"]
        run(
            ["env", *settings, *([f"AT_EXIT_UNDER={libraries}/"] if libraries else []), *command],
            cwd,
        )
        return int(result.read_text())

    def pss_kib(self, command: Command, cwd: Path) -> int:
        """The proportional set sizes of `COPIES` processes, each at the end of its work."""
        environment = {"LD_PRELOAD": str(self.at_exit), "AT_EXIT_STOP": "1"}
        with ExitStack() as stack:
            start = partial(
                Popen, command, cwd=cwd, env=environment, stdout=DEVNULL, stderr=DEVNULL
            )
            pids = [stack.enter_context(_stopped(start().pid, command[0])) for _ in range(COPIES)]
            rollups = "".join(Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in pids)
        return sum(map(int, re.findall(r"^Pss: +(\d+) kB", rollups, re.MULTILINE)))

    def microseconds(self, programs: Mapping[str, Path]) -> dict[str, float]:
        """The median CPU time of a process that exits at `main`. The programs take turns."""
        samples: dict[str, list[float]] = {name: [] for name in programs}
        for _ in range(ROUNDS):
            for name, program in programs.items():
                _, status, usage = os.wait4(self._spawn(program, "never"), 0)
                if status:
                    raise Failure(f"{program} did not reach main")
                samples[name].append((usage.ru_utime + usage.ru_stime) * 1e6)
        return {name: median(times) for name, times in samples.items()}

    def _spawn(self, program: Path, stop: str) -> int:
        environment = {"LD_PRELOAD": str(self.library), "PROBE_STOP": stop}
        return os.posix_spawn(program, (program,), environment)


@contextmanager
def _stopped(pid: int, program: str | Path) -> Iterator[int]:
    if not os.WIFSTOPPED(os.waitpid(pid, os.WUNTRACED)[1]):
        raise Failure(f"{program} ended before the probe could stop it")
    try:
        yield pid
    finally:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)


def copied_kib(smaps: str, file: Path) -> int:
    """Sums `Anonymous`: `Private_Dirty` also counts a fresh file's pages until they are on disk."""
    total, in_file = 0, False
    for line in smaps.splitlines():
        key, *fields = line.split(maxsplit=5)
        if not key.endswith(":"):
            in_file = fields[4:] == [str(file)]
        elif in_file and key == "Anonymous:":
            total += int(fields[0])
    return total
