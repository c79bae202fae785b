"""What resilient classes cost a client, and whether a real library survives an upgrade."""

import shutil
from pathlib import Path

from bench import build, callgrind, debian
from bench.process import Failure, progress, run
from bench.results import Comparison
from bench.startup import Probe
from bench.variants import RELVT, STOCK, Variant
from bench.workspace import Workspace

METHODS = (1_000, 4_000)
CALLS = 10_000
VARIANTS = (STOCK, RELVT)


def measure(workspace: Workspace) -> list[Comparison]:
    progress("resilient")
    probe, rows = Probe(workspace), []
    for count in METHODS:
        clients = {it.name: _client(workspace, it, count) for it in VARIANTS}
        title = f"Start-up with {count:,} methods in use, µs"
        rows.append(Comparison(title=title, figures=probe.microseconds(clients)))
    passes = {name: callgrind.inside("hot_loop", [it]) / CALLS for name, it in clients.items()}
    rows.append(Comparison(title="Instructions in one pass of a loop of calls", figures=passes))
    survives = {it.name: float(_tinyxml2_survives(workspace, it)) for it in VARIANTS}
    rows.append(Comparison(title="Runs of tinyxml2's old test that pass, of 1", figures=survives))
    return rows


def _library(workspace: Workspace, variant: Variant, source: Path) -> Path:
    # The stock build's own devirtualisation is right only for hidden classes.
    flags: list[str | Path] = ["-shared", "-fPIC", "-fvisibility=default", source]
    flags += ["-Wl,--relvt-resilient=*"] if variant.uses_relvt else []
    build.link(workspace, variant, flags, source.with_suffix(".so"))
    return source.with_suffix(".so")


def _program(workspace: Workspace, variant: Variant, source: Path, library: Path) -> Path:
    build.link(
        workspace, variant, ["-fvisibility=default", source, library], source.with_suffix("")
    )
    return source.with_suffix("")


def _client(workspace: Workspace, variant: Variant, count: int) -> Path:
    def each(text: str) -> str:
        return "".join(text.replace("#", str(index)) for index in range(count))

    directory = workspace.empty_directory("build", "resilient", f"{variant.name}-{count}")
    files = {
        "wide.h": f"struct Wide {{ {each('virtual int method#();')} }}; Wide *make();",
        "wide.cpp": f"""#include "wide.h"
            {each("int Wide::method#() { return #; }")} Wide *make() {{ return new Wide; }}""",
        "client.cpp": f"""#include "wide.h"
            extern "C" [[gnu::noinline]] void hot_loop(Wide *it) {{
              #pragma nounroll
              for (int turn = 0; turn < {CALLS}; ++turn) it->method1();
            }}
            int main() {{ Wide *it = make(); hot_loop(it); {each("it->method#();")} }}""",
    }
    for name, text in files.items():
        (directory / name).write_text(text)
    library = _library(workspace, variant, directory / "wide.cpp")
    return _program(workspace, variant, directory / "client.cpp", library)


def _tinyxml2_survives(workspace: Workspace, variant: Variant) -> bool:
    directory = workspace.empty_directory("build", "resilient", f"{variant.name}-tinyxml2")
    shutil.copytree(debian.source_tree(workspace, "tinyxml2"), directory, dirs_exist_ok=True)
    (directory / "resources/out").mkdir(exist_ok=True)
    library = _library(workspace, variant, directory / "tinyxml2.cpp")
    test = _program(workspace, variant, directory / "xmltest.cpp", library)
    run([test], directory)

    header, first = directory / "tinyxml2.h", "virtual ~XMLVisitor() {}"
    if first not in header.read_text():
        raise Failure(f"{header} no longer has {first}")
    inserted = f"virtual bool Inserted() {{ return true; }} {first}"
    header.write_text(header.read_text().replace(first, inserted))
    _library(workspace, variant, directory / "tinyxml2.cpp")
    try:
        return ", Fail 0" in run([test], directory, cpu_limit=60).output
    except Failure:
        if variant.uses_relvt:
            raise
        return False
