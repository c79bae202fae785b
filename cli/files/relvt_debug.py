"""Adds `relvt-slots OBJECT` to gdb and lldb: it lists the functions in a converted vtable.

gdb:   source relvt_debug.py
lldb:  command script import relvt_debug.py
"""

import re
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

SECTION = "relvt_vtables"
# In a program with debug information, this word follows a table's last slot.
END = -2
# A linker script puts the tables among other constants. This and their size then follow them.
TRAILER = re.compile(rb"\xffrelvt\x01\xff(....)", re.DOTALL)


def is_converted(section: str, rest: Callable[[], bytes]) -> bool:
    """`section` holds the table, and `rest` reads from the address point to the section's end."""
    return section == SECTION or any(
        trailer.start() < int.from_bytes(trailer[1], "little")
        for trailer in TRAILER.finditer(rest())
    )


def slots(vptr: int, read: Callable[[int], int], name: Callable[[int], str | None]) -> str:
    """`read` gives END outside the vptr's table. `name` knows only the starts of functions."""

    def lines() -> Iterator[str]:
        index = 0
        while (distance := read(vptr + 4 * index)) != END:
            if function := name(vptr + distance):
                yield f"[{index}] {function}"
            index += 1

    return "\n".join(lines()) or "no slots: every call of this class is direct"


NOT_CONVERTED = "this object has no converted vtable"


def add_to_gdb(gdb: Any) -> None:
    def symbol(address: int) -> str:
        return str(gdb.execute(f"info symbol {address}", to_string=True)).splitlines()[0]

    def load(type_name: str, address: int) -> int:
        return int(gdb.Value(address).cast(gdb.lookup_type(type_name).pointer()).dereference())

    def name(address: int) -> str | None:
        function, _, section = symbol(address).rpartition(" in section ")
        inside = function.rpartition(" + ")[2].isdigit()
        return function if section.startswith(".text") and not inside else None

    def is_in_tables(vptr: int) -> bool:
        files = gdb.execute("info files", to_string=True)
        sections = re.findall(r"(0x\w+) - (0x\w+) is (\S+)", files)
        return any(
            is_converted(section, partial(read_up_to, vptr, int(end, 16)))
            for start, end, section in sections
            if int(start, 16) <= vptr < int(end, 16)
        )

    def read_up_to(start: int, end: int) -> bytes:
        return bytes(gdb.selected_inferior().read_memory(start, end - start))

    def invoke(_: object, argument: str, _from_terminal: bool) -> None:
        value = gdb.parse_and_eval(argument)
        is_pointer = value.type.strip_typedefs().code == gdb.TYPE_CODE_PTR
        vptr = load("unsigned long", int(value if is_pointer else value.address))
        if not is_in_tables(vptr):
            raise gdb.GdbError(f"{NOT_CONVERTED}: try 'info vtbl'")
        table = symbol(vptr).split(" in section ")[0].split(" + ")[0]
        print(slots(vptr, lambda at: load("int", at) if table in symbol(at) else END, name))

    members = {"invoke": invoke, "__doc__": "List the slots of an object's converted vtable."}
    type("Slots", (gdb.Command,), members)("relvt-slots", gdb.COMMAND_DATA)


def in_lldb(_debugger: Any, argument: str, context: Any, result: Any, _state: Any) -> None:
    """List the slots of an object's converted vtable."""
    target, process, error = context.target, context.process, sys.modules["lldb"].SBError()
    value = context.frame.EvaluateExpression(argument).GetStaticValue()
    if value.error.fail:
        result.SetError(value.error)
        return
    address = value.unsigned if value.TypeIsPointerType() else value.load_addr
    vptr = process.ReadPointerFromMemory(address, error)
    point = target.ResolveLoadAddress(vptr)

    def rest() -> bytes:
        return process.ReadMemory(vptr, point.section.size - point.offset, error) or b""

    if not point.section or not is_converted(point.section.name, rest):
        result.SetError(NOT_CONVERTED)
        return

    def read(at: int) -> int:
        inside = at < point.symbol.end_addr.GetLoadAddress(target)
        word = process.ReadMemory(at, 4, error)
        return int.from_bytes(word, "little", signed=True) if inside else END

    def name(at: int) -> str | None:
        place = target.ResolveLoadAddress(at)
        starts = place.section.name == ".text" and place.symbol.addr == place
        return str(place.symbol.name) if starts else None

    result.AppendMessage(slots(vptr, read, name))


def __lldb_init_module(debugger: Any, _state: Any) -> None:
    debugger.HandleCommand(f"command script add -f {__name__}.in_lldb relvt-slots")


if "gdb" in sys.modules:
    add_to_gdb(sys.modules["gdb"])
