"""Runs AArch64 programs under QEMU, which counts their instructions."""

from pathlib import Path

from bench.build import plugin
from bench.process import Command, run
from bench.workspace import Workspace

EMULATOR = ("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu")


def instructions(workspace: Workspace, command: Command, cwd: Path) -> int:
    """Those of the whole run, the dynamic loader's included."""
    counter = plugin(workspace, "count")
    result = counter.with_suffix(".txt")
    result.unlink(missing_ok=True)
    run(["env", "-i", *EMULATOR, "-plugin", f"{counter},to={result}", *command], cwd)
    return int(result.read_text())
