"""Counts off the steps of a run, and lets a run that was interrupted go on where it stopped."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from bench.process import progress

T = TypeVar("T")


class Journal:
    def __init__(self, path: Path, key: str) -> None:
        """Earlier steps count only under the same `key`, which stands for all their inputs."""
        self.path, self.key = path, key
        earlier = json.loads(path.read_text()) if path.exists() else {}
        self.steps: dict[str, Any] = earlier["steps"] if earlier.get("key") == key else {}

    def step(self, name: str, measure: Callable[[], T]) -> T:
        """The result must be fit for JSON."""
        if name in self.steps:
            progress(f"{name}: kept from the interrupted run")
        else:
            self.steps[name] = measure()
            write_whole(self.path, json.dumps({"key": self.key, "steps": self.steps}))
        return cast(T, self.steps[name])

    def finish(self) -> None:
        """The next run measures everything again."""
        self.path.unlink(missing_ok=True)


def write_whole(path: Path, text: str) -> None:
    """An interruption leaves the old file or the new one, never a part."""
    partial = path.with_suffix(".partial")
    partial.write_text(text)
    partial.replace(path)
