"""Describes the hardware and tools that the figures come from."""

import os
import platform
import re
from pathlib import Path

from bench.process import run
from bench.workspace import Workspace


def describe(workspace: Workspace) -> str:
    cpuinfo = Path("/proc/cpuinfo").read_text()
    model = re.search(r"^model name\s*: (.*)", cpuinfo, re.MULTILINE)
    virtual = " in a virtual machine" if " hypervisor" in cpuinfo else ""
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    system = platform.freedesktop_os_release()["PRETTY_NAME"]
    clang = workspace.clang_version.split(" (")[0]
    relvt = run([workspace.relvt, "--version"]).output.strip()
    return (
        f"{model[1] if model else 'Unknown processor'} ({platform.machine()}), "
        f"{os.cpu_count()} cores and {memory_gib:.0f} GiB{virtual}. {system}, {clang}, {relvt}."
    )
