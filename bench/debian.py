"""Fetches Debian 12 source packages, with apt lists of its own: the system's are left alone."""

from pathlib import Path

from bench.process import progress, run
from bench.workspace import Workspace

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
SOURCES = f"deb-src [signed-by={KEYRING}] http://deb.debian.org/debian bookworm main\n"


def source_tree(workspace: Workspace, package: str) -> Path:
    """The unpacked package, with Debian's patches applied."""
    tree = workspace.directory("sources") / package
    if not tree.exists():
        progress(f"fetching {package}")
        download = workspace.empty_directory("apt", "download")
        apt_get = _apt_get(workspace)
        run([*apt_get, "update", "--error-on=any"])
        run([*apt_get, "source", "--only-source", package], cwd=download)
        (unpacked,) = (path for path in download.iterdir() if path.is_dir())
        unpacked.rename(tree)
    return tree


def _apt_get(workspace: Workspace) -> list[str]:
    sources = workspace.directory("apt") / "sources.list"
    sources.write_text(SOURCES)
    options = {
        "Dir::Etc::SourceList": sources,
        "Dir::Etc::SourceParts": workspace.directory("apt", "no-parts"),
        "Dir::State::Lists": workspace.directory("apt", "lists"),
        "Dir::Cache": workspace.directory("apt", "cache"),
    }
    return ["apt-get", "-qq", *(f"--option={key}={value}" for key, value in options.items())]
