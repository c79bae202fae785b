"""Compiles and links. An object is reused until its command, source or compiler changes."""

import hashlib
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.process import Command, Finished, progress, run
from bench.variants import Lto, Variant
from bench.workspace import CLANG, WORKLOADS, Workspace

FILES_PER_MESSAGE = 50


def compile_all(
    workspace: Workspace,
    variant: Variant,
    program: str,
    sources: Mapping[Path, Sequence[str]],
    lto: Lto = "full",
    context: str = "",
) -> list[Path]:
    """`sources` gives each file its flags. Headers are not tracked: `context` stands for them."""
    directory = workspace.directory("objects", program, f"{variant.objects}-{lto}")
    tools = [workspace.clang_version, workspace.relvt_digest if variant.uses_relvt else ""]

    def compile_one(source: Path) -> Path:
        output = directory / f"{source.stem}-{_digest([str(source)])[:8]}.o"
        command = [*variant.compiler(workspace, lto), *sources[source], "-c", str(source)]
        key = _digest([*tools, context, *command, source.read_text("latin-1")])
        stamp = output.with_suffix(".key")
        if not (output.exists() and stamp.exists() and stamp.read_text() == key):
            stamp.unlink(missing_ok=True)
            run([*command, "-o", output])
            stamp.write_text(key)
        return output

    with ThreadPoolExecutor(workspace.jobs) as pool:
        objects = []
        for output in pool.map(compile_one, sources):
            objects.append(output)
            if len(objects) % FILES_PER_MESSAGE == 0:
                progress(f"  {len(objects)} of {len(sources)} files are compiled")
        return objects


def link(
    workspace: Workspace, variant: Variant, inputs: Command, output: Path, lto: Lto = "full"
) -> Finished:
    """Never cached, because the link itself is measured."""
    return run([*variant.linker(workspace, lto), *inputs, "-o", output])


def workload(
    workspace: Workspace, variant: Variant, name: str, flags: Command, output: Path
) -> Path:
    """Builds one file of workloads/ by itself."""
    link(workspace, variant, ["-std=c++20", *flags, WORKLOADS / f"{name}.cpp"], output)
    return output


def plugin(workspace: Workspace, name: str) -> Path:
    """Builds a C file of workloads/ as a library to load into a process."""
    library = workspace.directory("build") / f"{name}.so"
    flags = ["-O2", "-shared", "-fPIC", "-nostdlib++", "-xc"]
    run([CLANG, *flags, WORKLOADS / f"{name}.c", "-o", library])
    return library


def _digest(parts: Sequence[str]) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()
