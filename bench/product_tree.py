"""One build of a product, by its own build system. Each step resumes where a run was stopped."""

import shutil
from pathlib import Path

from bench import debian
from bench.process import Failure, progress, run
from bench.product_recipe import ProductRecipe, expand
from bench.variants import PACKED, Variant
from bench.workspace import CLANG, WORKLOADS, Workspace

TEST_SECONDS = 600


class Tree:
    def __init__(self, workspace: Workspace, recipe: ProductRecipe, variant: Variant) -> None:
        self.workspace, self.recipe, self.variant = workspace, recipe, variant
        self.home = workspace.directory("products", recipe.name)
        self.directory = workspace.directory("products", recipe.name, variant.name)
        self.contract = self.home / "app.relvt"
        self.source = debian.source_tree(workspace, recipe.package) if recipe.package else WORKLOADS
        flags = ["-O2", *recipe.flags, "-flto=full"]
        if variant.uses_relvt:
            cc, cxx = (str(workspace.relvt.with_name(f"relvt-{it}")) for it in ("cc", "c++"))
            link_flags = ["-Wl,-z,pack-relative-relocs", f"-Wl,--relvt-product={self.contract}"]
        else:
            cc, cxx = CLANG.replace("++", ""), CLANG
            flags.append("-fwhole-program-vtables")
            link_flags = ["-fuse-ld=lld-22", *PACKED.link_flags]
        self.values = {
            "cc": [cc],
            "cxx": [cxx],
            "flags": flags,
            "link_flags": link_flags,
            "jobs": [str(workspace.jobs)],
            "source": [str(self.source)],
            "build": [str(self.directory)],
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
            self._make("building")
            return
        relvt = self.workspace.relvt_digest
        written = self._stamp("contract")
        if written is None or (written != relvt and not keep_contract):
            self._set_stamp("contract", None)
            self.contract.write_text("")
            self._link("building with no contract", relvt)
            files = self.modules() + self._find(self.recipe.unmeasured)
            verdicts = run([self.workspace.relvt, "product", *files, "-o", self.contract]).output
            (self.home / "product.log").write_text(verdicts)
            progress(verdicts.rstrip())
            self._set_stamp("contract", relvt)
        self._link("linking with the contract", relvt)

    def test(self) -> str:
        self._progress("testing")
        output = run(self.expand(self.recipe.test), self.directory, TEST_SECONDS).output
        (self.home / f"{self.variant.name}.test.log").write_text(output)
        if self.recipe.expect not in output:
            raise Failure("the test does not report success", output)
        return output

    def install(self) -> list[Path]:
        """Returns stripped copies of the measured modules. With relvt, all must verify as such."""
        name = f"{self.variant.name}.stripped"
        directory = self.workspace.empty_directory("products", self.recipe.name, name)
        for module in self.modules() + self._find(self.recipe.unmeasured):
            run(["llvm-strip-22", module, "-o", directory / module.name])
        stripped = [directory / module.name for module in self.modules()]
        if self.variant.uses_relvt:
            run([self.workspace.relvt, "verify", directory])
        return stripped

    def modules(self) -> list[Path]:
        for pattern in self.recipe.modules:
            if not self._find([pattern]):
                raise Failure(f"no module matches {self.directory / pattern}")
        return self._find(self.recipe.modules)

    def _find(self, patterns: list[str]) -> list[Path]:
        return [it for glob in patterns for it in sorted(self.directory.glob(glob)) if is_elf(it)]

    def _configure(self) -> None:
        recipe = self.recipe
        command = self.expand(recipe.configure)
        settings = self.expand(["{cxx}", "{flags}", "{link_flags}"])
        key = "\n".join([self.workspace.clang_version, *settings, *command])
        before = self._stamp("configured")
        if before == key:
            return
        self._progress("configuring")
        if before is not None:
            self.workspace.empty_directory("products", recipe.name, self.variant.name)
        if recipe.in_source:
            shutil.copytree(self.source, self.directory, dirs_exist_ok=True)
        if self.variant.uses_relvt:
            self.contract.write_text("")
        if command:
            run(command, self.directory)
        self._set_stamp("configured", key)

    def _link(self, step: str, relvt: str) -> None:
        """The build system tracks neither relvt nor the contract, so stale modules are removed."""
        key = f"{relvt}\n{self.contract.read_text()}"
        if self._stamp("linked") != key:
            for module in self._find(self.recipe.modules + self.recipe.unmeasured):
                module.unlink()
            self._set_stamp("linked", key)
        self._make(step)

    def _make(self, step: str) -> None:
        self._progress(step)
        for command in self.recipe.build:
            run(self.expand(command), self.directory)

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


def is_elf(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"
