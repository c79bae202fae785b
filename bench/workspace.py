"""The tools that a run uses, and the directory where it keeps things."""

import hashlib
import json
import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from bench.process import run

PACKAGE = Path(__file__).resolve().parent
WORKLOADS = PACKAGE / "workloads"
CLANG = "clang++-22"


@dataclass(frozen=True)
class Workspace:
    cache: Path
    relvt: Path
    fuzzer: Path
    jobs: int

    def directory(self, *names: str) -> Path:
        path = self.cache.joinpath(*names)
        path.mkdir(parents=True, exist_ok=True)
        return path

    def empty_directory(self, *names: str) -> Path:
        shutil.rmtree(self.directory(*names))
        return self.directory(*names)

    def size(self, binary: Path) -> Any:
        """What `relvt size` says of any ELF file."""
        return json.loads(run([self.relvt, "size", "--json", binary]).output)

    @cached_property
    def clang_version(self) -> str:
        return run([CLANG, "--version"]).output.splitlines()[0]

    @cached_property
    def bench_digest(self) -> str:
        """Changes with the benchmark's own code, recipes and workloads."""
        files = sorted(it for it in PACKAGE.rglob("*.*") if it.suffix != ".pyc")
        return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()

    @cached_property
    def relvt_digest(self) -> str:
        """Changes with the command, and with the plugin that is built or installed with it."""
        relvt = self.relvt.resolve()
        places = [relvt.parent, relvt.parent.parent / "lib" / "relvt"]
        files = [relvt, *(it for place in places for it in sorted(place.glob("librelvt*.so")))]
        return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
