"""Runs a command, and accounts for the CPU time and memory of it and its children."""

import os
import resource
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

Command = Sequence[str | Path]

QUIET_SECONDS = 30


class Failure(Exception):
    """Something did not work. `cause` is a few words, fit for a table."""

    def __init__(self, cause: str, detail: str = "") -> None:
        super().__init__(f"{cause}\n{detail}".rstrip())
        self.cause = cause


@dataclass(frozen=True)
class Finished:
    output: str
    cpu_seconds: float
    peak_kib: int
    """The resident size of the largest process."""


def run(command: Command, cwd: Path | None = None, cpu_limit: int | None = None) -> Finished:
    """Raises `Failure` unless the command succeeds. Its two output streams are merged."""
    name = Path(command[0]).name
    try:
        child = subprocess.Popen(
            command,
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
    except OSError as error:
        raise Failure(f"cannot run {command[0]}: {error.strerror}") from error
    with child:
        if cpu_limit:
            resource.prlimit(child.pid, resource.RLIMIT_CPU, (cpu_limit, cpu_limit))
        assert child.stdout
        output = _read_aloud(name, child.stdout).decode(errors="replace")
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        last_lines = "\n".join(output.splitlines()[-20:])
        raise Failure(f"{name} {ending(child.returncode)}", last_lines)
    return Finished(output, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)


def _read_aloud(name: str, stream: IO[bytes]) -> bytes:
    """Shows a line of a long command now and then. Those of Ninja and CTest say how far it is."""
    lines, shown = [], time.monotonic()
    for line in stream:
        lines.append(line)
        if time.monotonic() - shown > QUIET_SECONDS:
            progress(f"  {name}: {line.decode(errors='replace').strip()[:100]}")
            shown = time.monotonic()
    return b"".join(lines)


def ending(code: int) -> str:
    return f"ends with {signal.Signals(-code).name}" if code < 0 else f"exits with status {code}"


def progress(message: str) -> None:
    print(f"bench: {message}", file=sys.stderr, flush=True)
