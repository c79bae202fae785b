"""One build of a product, by its own build system. Each step resumes where a run was stopped."""

import csv
import shlex
import shutil
from pathlib import Path

from bench import debian
from bench.process import Command, Failure, Finished, progress, run
from bench.product_recipe import PRODUCTS, ProductRecipe, expand
from bench.variants import PACKED, Variant
from bench.workspace import CLANG, WORKLOADS, Workspace

TEST_SECONDS = 600
# A link's summary describes the program before the optimiser, so the first link needs none.
FOR_SUMMARY = ["-Wl,--lto-O0", "-Wl,--lto-CGO0"]


class Tree:
    def __init__(self, workspace: Workspace, recipe: ProductRecipe, variant: Variant) -> None:
        self.workspace, self.recipe, self.variant = workspace, recipe, variant
        self.home = workspace.directory("products", recipe.name)
        self.directory = workspace.directory("products", recipe.name, variant.name)
        self.contract = self.home / "app.relvt"
        self.source = debian.source_tree(workspace, recipe.package) if recipe.package else WORKLOADS
        # The link's flags are in a file, so that they can change with no new configuration.
        self.response = self.directory / "bench-link.rsp"
        self.costs = self.directory / "bench-links.csv"
        self.link_flags = [*recipe.link_flags, f"-fproc-stat-report={self.costs}"]
        flags = ["-O2", *recipe.flags, "-flto=full", *variant.flags]
        if variant.uses_relvt:
            cc, cxx = (str(workspace.relvt.with_name(f"relvt-{it}")) for it in ("cc", "c++"))
            self.link_flags += ["-Wl,-z,pack-relative-relocs", *recipe.relvt_flags]
            self.link_flags.append(f"-Wl,--relvt-product={self.contract}")
        else:
            cc, cxx = CLANG.replace("++", ""), CLANG
            flags.append("-fwhole-program-vtables")
            self.link_flags += ["-fuse-ld=lld-22", *PACKED.link_flags]
        self.values = {
            "cc": [cc],
            "cxx": [cxx],
            "flags": flags,
            "link_flags": [f"@{self.response}"],
            "cmake": _cmake_options(cc, cxx, flags, self.response),
            "jobs": [str(workspace.jobs)],
            "source": [str(self.source)],
            "build": [str(self.directory)],
            "recipes": [str(PRODUCTS)],
            "workloads": [str(WORKLOADS)],
            "input": [str(self.home / "input")],
        }

    def expand(self, words: list[str]) -> list[str]:
        return expand(words, self.values)

    def build(self, keep_contract: bool = False) -> None:
        """A new relvt links the objects again, but does not compile them again."""
        self._configure()
        (self.home / "input").write_text(*self.expand([self.recipe.input.text()]))
        if not self.variant.uses_relvt:
            self._link("building", self.link_flags)
            return
        relvt = self.workspace.relvt_digest
        written = self._stamp("contract")
        if written is None or (written != relvt and not keep_contract):
            self._set_stamp("contract", None)
            self.contract.write_text("")
            self._link("building with no contract", [*self.link_flags, *FOR_SUMMARY], relvt)
            given: Command = [*self._all_modules(), *self._trust(), "-o", self.contract]
            verdicts = run([self.workspace.relvt, "product", *given]).output
            (self.home / "product.log").write_text(verdicts)
            progress(verdicts.rstrip())
            self._set_stamp("contract", relvt)
        self._link("linking with the contract", self.link_flags, relvt + self.contract.read_text())

    def test(self) -> str:
        self._progress("testing")
        output = run(self.expand(self.recipe.test), self.directory, TEST_SECONDS).output
        (self.home / f"{self.variant.name}.test.log").write_text(output)
        if self.recipe.expect not in output:
            raise Failure("the test does not report success", output)
        return output

    def run_own_tests(self) -> None:
        for command in map(self.expand, self.recipe.own_tests):
            self._progress(f"its own tests: {Path(command[0]).name} … {command[-1]}")
            run(command, self.directory)

    def install(self) -> list[Path]:
        """Returns stripped copies of the measured modules. With relvt, all must verify as such."""
        name = f"{self.variant.name}.stripped"
        directory = self.workspace.empty_directory("products", self.recipe.name, name)
        for module in self._all_modules():
            run(["llvm-strip-22", module, "-o", directory / module.name])
        stripped = [directory / module.name for module in self.modules()]
        if self.variant.uses_relvt:
            run([self.workspace.relvt, "verify", directory, *self._trust()])
        return stripped

    def modules(self) -> list[Path]:
        patterns = self.recipe.modules + self.recipe.plugins
        for pattern in patterns:
            if not self.find([pattern]):
                raise Failure(f"no module matches {self.directory / pattern}")
        return self.find(patterns)

    def links(self) -> list[Finished]:
        """What the last link of each measured module took."""
        costs = link_costs(self.costs.read_text())
        return [costs[it.name] for it in self.modules()]

    def find(self, patterns: list[str]) -> list[Path]:
        return [it for glob in patterns for it in sorted(self.directory.glob(glob)) if is_elf(it)]

    def _all_modules(self) -> list[Path]:
        return self.modules() + self.find(self.recipe.unmeasured)

    def _trust(self) -> list[str]:
        return [f"--trust={it}" for it in self.recipe.trust]

    def configuration(self) -> str:
        """A build tree is thrown away if this changes."""
        settings = self.expand(["{cxx}", "{flags}", *self.recipe.configure])
        return "\n".join([self.workspace.clang_version, *settings])

    def _configure(self) -> None:
        recipe, before = self.recipe, self._stamp("configured")
        if before == self.configuration():
            return
        self._progress("configuring")
        if before is not None:
            self.workspace.empty_directory("products", recipe.name, self.variant.name)
        if recipe.in_source:
            shutil.copytree(self.source, self.directory, dirs_exist_ok=True)
        for place, tree in recipe.copies.items():
            shutil.copytree(tree, self.directory / place, dirs_exist_ok=True)
        if self.variant.uses_relvt:
            self.contract.write_text("")
        self.response.write_text(shlex.join(self.link_flags))
        if recipe.configure:
            run(self.expand(recipe.configure), self.directory)
        self._set_stamp("configured", self.configuration())

    def _link(self, step: str, flags: list[str], inputs: str = "") -> None:
        """The build system tracks neither the flags nor `inputs`, so stale modules are removed."""
        recipe, key = self.recipe, "\n".join([*flags, inputs])
        if self._stamp("linked") != key:
            for module in self.find(recipe.modules + recipe.plugins + recipe.unmeasured):
                module.unlink()
            self.response.write_text(shlex.join(flags))
            self._set_stamp("built", None)
            self._set_stamp("linked", key)
        # A second run of a build system is not always idle: Qt's compiles much of Widgets again.
        if self._stamp("built") != self.workspace.bench_digest:
            self._progress(step)
            for command in recipe.build:
                run(self.expand(command), self.directory)
            self._set_stamp("built", self.workspace.bench_digest)

    def _stamp(self, name: str) -> str | None:
        path = self.directory / f"bench-{name}.stamp"
        return path.read_text() if path.exists() else None

    def _set_stamp(self, name: str, key: str | None) -> None:
        path = self.directory / f"bench-{name}.stamp"
        if key is None:
            path.unlink(missing_ok=True)
        else:
            path.write_text(key)

    def _progress(self, step: str) -> None:
        progress(f"{self.recipe.name}, {self.variant.title}: {step}")


def _cmake_options(cc: str, cxx: str, flags: list[str], response: Path) -> list[str]:
    settings = {"C_COMPILER": cc, "CXX_COMPILER": cxx}
    settings |= {f"{it}_FLAGS": " ".join(flags) for it in ("C", "CXX")}
    settings |= {f"{it}_LINKER_FLAGS": f"@{response}" for it in ("EXE", "SHARED", "MODULE")}
    settings |= {it.upper(): f"/usr/bin/llvm-{it}-22" for it in ("ar", "ranlib")}
    return ["-GNinja", *(f"-DCMAKE_{key}={value}" for key, value in settings.items())]


def link_costs(report: str) -> dict[str, Finished]:
    """Reads Clang's `-fproc-stat-report`. The last line for each output's name counts."""
    return {
        Path(output).name: Finished("", int(microseconds) / 1e6, int(peak_kib))
        for _, output, microseconds, _, peak_kib in csv.reader(report.splitlines())
    }


def is_elf(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"
