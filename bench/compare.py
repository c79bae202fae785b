"""Takes one program or product through its variants, and measures the builds that pass."""

from collections.abc import Callable
from functools import partial
from typing import TypedDict

from bench.journal import Journal
from bench.process import Failure, progress
from bench.results import Figures
from bench.variants import Variant

# Builds and tests a variant. Gives a digest of what must be the same in every build, and a way to
# measure it.
Attempt = Callable[[Variant], tuple[str, Callable[[], Figures]]]


class Outcome(TypedDict, total=False):
    output: str
    figures: Figures
    failure: str
    """In place of those, for a build that may fail."""


def compare(
    journal: Journal, name: str, variants: list[Variant], attempt: Attempt
) -> tuple[dict[str, Figures], dict[str, str]]:
    """By variant: the figures of the builds that pass, and the causes for those that may fail."""
    builds: dict[str, Figures] = {}
    failures: dict[str, str] = {}
    # By processor, the output of the first build. That is a stock one.
    outputs: dict[bool, str] = {}

    def outcome(variant: Variant) -> Outcome:
        try:
            output, measure = attempt(variant)
            if output != outputs.get(variant.is_emulated, output):
                raise Failure("the output differs from the stock build's")
        except Failure as failure:
            if not variant.may_fail:
                raise Failure(f"{name}, {variant.name}: {failure}") from failure
            progress(f"{name} does not survive: {failure}")
            return Outcome(failure=failure.cause)
        return Outcome(output=output, figures=measure())

    for variant in variants:
        found = journal.step(f"{name}, {variant.name}", partial(outcome, variant))
        if "failure" in found:
            failures[variant.name] = found["failure"]
        else:
            builds[variant.name] = found["figures"]
            outputs.setdefault(variant.is_emulated, found["output"])
    return builds, failures
