"""Prints, as JSON, where relvt's files are and which Clang it picks."""

import json
import shlex
import subprocess


def relvt(*arguments: str) -> str:
    return subprocess.check_output(["relvt", *arguments], text=True).strip()


files = f"{relvt('prefix')}/lib/relvt"
found = {
    "plugin": f"{files}/librelvt.so",
    "headers": f"{files}/include",
    "link_flags": shlex.split(relvt("flags", "--link")),
    "clang": shlex.quote(relvt("c++", "-print-prog-name=clang++")),
    "archiver": shlex.quote(relvt("c++", "-print-prog-name=llvm-ar")),
}
print(json.dumps(found))
