"""Counts instructions with callgrind. Unlike times, the counts repeat."""

import re
import tempfile
from pathlib import Path

from bench.process import Command, Failure, run


def around_main(command: Command, cwd: Path) -> tuple[int, int]:
    """The instructions before `main`, the dynamic loader's included, and those of the whole run."""
    *before, rest = _dumps("--dump-before=main", command, cwd)
    if not before:
        raise Failure(f"callgrind saw no main in {command[0]}")
    return before[0], sum(before) + rest


def inside(function: str, command: Command) -> int:
    """The instructions of a function and of all that it calls."""
    count = sum(_dumps(f"--toggle-collect={function}", command))
    if not count:
        raise Failure(f"callgrind saw no {function} in {command[0]}")
    return count


def _dumps(option: str, command: Command, cwd: Path | None = None) -> list[int]:
    """Callgrind numbers the dumps that it was asked for, and gives the last one no number."""
    with tempfile.TemporaryDirectory() as directory:
        last = Path(directory, "dump")
        # The loader's work grows with the environment, so it is the same for everyone.
        valgrind = ["env", "-i", "valgrind", "--tool=callgrind", f"--callgrind-out-file={last}"]
        run([*valgrind, option, *command], cwd)
        numbered = sorted(last.parent.glob("dump.*"), key=lambda path: int(path.suffix[1:]))
        return [total(path.read_text(errors="replace")) for path in [*numbered, last]]


def total(dump: str) -> int:
    match = re.search(r"^totals: (\d+)", dump, re.MULTILINE)
    if not match:
        raise Failure("callgrind wrote no total")
    return int(match[1])
