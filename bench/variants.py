"""The ways in which a program is built."""

from dataclasses import dataclass, replace
from typing import Literal

from bench.workspace import CLANG, Workspace

Lto = Literal["full", "thin"]


@dataclass(frozen=True)
class Variant:
    name: str
    title: str
    uses_relvt: bool = False
    flags: tuple[str, ...] = ()
    link_flags: tuple[str, ...] = ()
    may_fail: bool = False
    is_emulated: bool = False

    @property
    def objects(self) -> str:
        """Variants that differ only in the link share their objects."""
        return self.name if self.flags else "relvt" if self.uses_relvt else "stock"

    def compiler(self, workspace: Workspace, lto: Lto = "full") -> list[str]:
        stock = [CLANG, "-fwhole-program-vtables"]
        driver = [str(workspace.relvt), "c++"] if self.uses_relvt else stock
        return [*driver, f"-flto={lto}", "-O2", "-fPIE", "-fvisibility=hidden", *self.flags]

    def linker(self, workspace: Workspace, lto: Lto = "full") -> list[str]:
        lld = [] if self.uses_relvt else ["-fuse-ld=lld-22"]
        threads = f"-Wl,--threads={workspace.jobs}"
        return [*self.compiler(workspace, lto), *lld, threads, *self.link_flags]


STOCK = Variant("stock", "stock")
# Branch funnels are used only with retpolines, but LLVM emits them regardless.
PACKED = Variant(
    "packed",
    "stock, packed",
    link_flags=(
        "-Wl,-z,pack-relative-relocs",
        "-Wl,-mllvm,-wholeprogramdevirt-branch-funnel-threshold=0",
    ),
)
# The C++ runtime has the standard layout, so this ABI breaks wherever the two meet.
CLANG_RELATIVE = Variant(
    "clang-relative",
    "Clang relative",
    flags=("-fexperimental-relative-c++-abi-vtables",),
    may_fail=True,
)
RELVT = Variant("relvt", "relvt", uses_relvt=True)
INLINE = Variant(
    "inline", "relvt, inline", uses_relvt=True, link_flags=("-Wl,--relvt-calls=inline",)
)
STUB = Variant("stub", "relvt, stub", uses_relvt=True, link_flags=("-Wl,--relvt-calls=stub",))

ON_DEMAND = Variant(
    "on-demand", "on demand", uses_relvt=True, link_flags=("-Wl,--relvt-on-demand",)
)
OPEN = Variant(
    "open", "open, on demand", uses_relvt=True, link_flags=("-rdynamic", *ON_DEMAND.link_flags)
)

_AARCH64 = ("--target=aarch64-linux-gnu",)
PACKED_AARCH64 = replace(PACKED, name="packed-aarch64", flags=_AARCH64, is_emulated=True)
RELVT_AARCH64 = replace(RELVT, name="relvt-aarch64", flags=_AARCH64, is_emulated=True)

# Each list starts with the build that the others are held against.
ON_AARCH64 = (PACKED_AARCH64, RELVT_AARCH64)
FOR_PRODUCTS = (PACKED, RELVT, CLANG_RELATIVE)
FOR_PROGRAMS = (PACKED, CLANG_RELATIVE, RELVT, ON_DEMAND, OPEN)
