"""Builds a real program in each variant, runs its test, and measures the builds that pass."""

import hashlib
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench import build, callgrind, debian, qemu
from bench.compare import compare
from bench.journal import Journal
from bench.process import Failure, Finished, progress, run
from bench.recipe import Recipe, expand
from bench.results import Figures, Program
from bench.startup import Probe
from bench.variants import Variant
from bench.workspace import WORKLOADS, Workspace

TEST_SECONDS = 600


def measure(
    workspace: Workspace, journal: Journal, recipe: Recipe, variants: list[Variant]
) -> Program:
    subject, probe = Subject(workspace, recipe), Probe(workspace)

    def attempt(variant: Variant) -> tuple[str, Callable[[], Figures]]:
        progress(f"{recipe.name}: {variant.name}")
        link, output = subject.build(variant), subject.test(variant)
        return output if recipe.same_output else "", partial(subject.figures, variant, link, probe)

    builds, failures = compare(journal, recipe.name, variants, attempt)
    native = [it for it in variants if it.name in builds and not it.is_emulated]
    for name, time in probe.microseconds({it.name: subject.binary(it) for it in native}).items():
        builds[name]["startup_microseconds"] = time
    return Program(name=recipe.name, lto=recipe.lto, builds=builds, failures=failures)


class Subject:
    """A recipe whose sources are fetched and configured."""

    def __init__(self, workspace: Workspace, recipe: Recipe) -> None:
        self.workspace, self.recipe = workspace, recipe
        self.places = {name: debian.source_tree(workspace, name) for name in recipe.packages}
        self.places["workloads"] = WORKLOADS
        self.places["configured"] = workspace.directory("configured", recipe.name)
        self.directory = Path(*self._expand([recipe.directory]))
        self._configure()

    def binary(self, variant: Variant) -> Path:
        return self.workspace.directory("build", self.recipe.name, variant.name) / self.recipe.name

    def build(self, variant: Variant) -> Finished:
        workspace, recipe = self.workspace, self.recipe
        c_flags = self._expand(["-xc", *recipe.flags])
        cxx_flags = self._expand([*recipe.flags, *recipe.cxx_flags])
        files = recipe.source_files(self.places)
        sources = {file: c_flags if file.suffix == ".c" else cxx_flags for file in files}
        context = " ".join(recipe.configure)
        objects = build.compile_all(workspace, variant, recipe.name, sources, recipe.lto, context)
        flags = self._expand(recipe.link_flags)
        if variant.uses_relvt:
            flags.append(f"-Wl,--relvt-report={self.binary(variant).with_name('report.json')}")
        link = build.link(workspace, variant, [*objects, *flags], self.binary(variant), recipe.lto)
        if link.output:
            progress(link.output.rstrip())
        return link

    def test(self, variant: Variant) -> str:
        """Returns a digest of what it printed."""
        emulator = qemu.EMULATOR if variant.is_emulated else ()
        command = [*emulator, str(self.binary(variant)), *self._expand(self.recipe.test)]
        output = run(command, self.directory, cpu_limit=TEST_SECONDS).output
        if self.recipe.expect not in output:
            raise Failure("the test does not report success", output)
        return hashlib.sha256(output.encode()).hexdigest()

    def figures(self, variant: Variant, link: Finished, probe: Probe) -> Figures:
        binary = self.binary(variant)
        stripped = binary.with_name("stripped")
        run(["llvm-strip-22", binary, "-o", stripped])
        size = self.workspace.size(stripped)
        workload = [str(binary), *self._expand(self.recipe.workload)]
        sizes = {
            "relocations": size["relocations"]["total"],
            "text_bytes": size["sections"][".text"],
            "file_bytes": size["file_bytes"],
        }
        if variant.is_emulated:
            count = qemu.instructions(self.workspace, workload, self.directory)
            return sizes | {"instructions": count}
        before_main, instructions = callgrind.around_main(workload, self.directory)
        return sizes | {
            "private_kib": probe.private_kib(binary),
            "exit_kib": probe.private_at_exit_kib(workload, self.directory),
            "pss_kib": probe.pss_kib(workload, self.directory),
            "instructions": instructions,
            "startup_instructions": before_main,
            "link_seconds": link.cpu_seconds,
            "link_peak_kib": link.peak_kib,
        }

    def _configure(self) -> None:
        command = self._expand(self.recipe.configure)
        stamp = self.places["configured"] / "command"
        if command and not (stamp.exists() and stamp.read_text() == repr(command)):
            progress(f"{self.recipe.name}: configuring")
            run(command, self.workspace.empty_directory("configured", self.recipe.name))
            stamp.write_text(repr(command))

    def _expand(self, words: list[str]) -> list[str]:
        return expand(words, self.places)
