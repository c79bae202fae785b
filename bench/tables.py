"""Sets results as Markdown tables. A figure that misses its target is bold."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from bench import calls as call_bench
from bench.results import (
    Call,
    Cast,
    Comparison,
    Figures,
    Link,
    Product,
    Program,
    Scale,
    SharedCast,
    Sizes,
)
from bench.sizes import break_even
from bench.variants import (
    FOR_PRODUCTS,
    FOR_PROGRAMS,
    INLINE,
    ON_AARCH64,
    PACKED,
    RELVT,
    STOCK,
    STUB,
    Variant,
)

MOST_CALL_TIME = 1.03
MOST_CAST_INSTRUCTIONS = 12
MOST_GROWTH = 11


class Metric(NamedTuple):
    key: str
    title: str
    unit: float = 1
    decimals: int = 0
    ratio_decimals: int = 2
    most: float = math.inf
    """The target for relvt, as a multiple of the packed stock build."""


METRICS = (
    Metric("relocations", "Relocations"),
    Metric("private_kib", "Private memory, KiB"),
    Metric("exit_kib", "Private memory at exit, KiB", most=1.05),
    Metric("pss_kib", "PSS of 20 copies, MiB", 1024, 1),
    Metric("text_bytes", "`.text`, KiB", 1024, most=1),
    Metric("file_bytes", "Stripped file, KiB", 1024),
    Metric("instructions", "Instructions, millions", 1e6, 1, ratio_decimals=3, most=1),
    Metric("startup_instructions", "Instructions before `main`, thousands", 1e3),
    Metric("startup_microseconds", "Start-up, µs"),
    Metric("link_seconds", "Link time, s", 1, 1, most=1.1),
    Metric("link_peak_kib", "Link memory, MiB", 1024, most=1.1),
)

# A recipe gives its product's other targets.
PRODUCT_METRICS = (
    Metric("relocations", "Relocations"),
    Metric("plt_slots", "PLT slots"),
    Metric("private_kib", "Private memory, KiB"),
    Metric("exit_kib", "Private memory at exit, KiB"),
    Metric("pss_kib", "PSS of 20 copies, MiB", 1024, 1),
    Metric("instructions", "Instructions from `main` on, millions", 1e6, 1, ratio_decimals=3),
    Metric("startup_instructions", "Instructions before `main`, thousands", 1e3, most=1),
    Metric("text_bytes", "`.text`, KiB", 1024, ratio_decimals=3),
    Metric("file_bytes", "Stripped files, KiB", 1024, ratio_decimals=3),
    Metric("link_seconds", "Link time, s", 1, 1),
    Metric("link_peak_kib", "Link memory, MiB", 1024),
)


def markdown(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """The first column is set left and the others right, in the source as in the page."""
    widths = [max(3, *map(len, column)) for column in zip(header, *rows, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]

    def line(cells: Sequence[str]) -> str:
        padded = [cells[0].ljust(widths[0]), *map(str.rjust, cells[1:], widths[1:])]
        return f"| {' | '.join(padded)} |"

    return "\n".join(map(line, [header, rule, *rows]))


def label(program: Program) -> str:
    return program["name"] + (" (ThinLTO)" if program["lto"] == "thin" else "")


def program(result: Program) -> str:
    """A table for each processor that it was built for."""
    parts = [
        _builds(label(result), result["builds"], FOR_PROGRAMS, METRICS),
        _failures(label(result), result["failures"]),
        _builds(f"{label(result)} on AArch64", result["builds"], ON_AARCH64, METRICS),
    ]
    return "\n\n".join(filter(None, parts))


def product(result: Product) -> str:
    targets = result["targets"]
    metrics = [it._replace(most=targets.get(it.key, it.most)) for it in PRODUCT_METRICS]
    title = f"{result['title']} ({result['builds'][RELVT.name]['modules']:.0f} modules)"
    parts = [
        _builds(title, result["builds"], FOR_PRODUCTS, metrics),
        _failures(result["title"], result["failures"]),
    ]
    return "\n\n".join(filter(None, parts))


def _builds(
    title: str, builds: dict[str, Figures], wanted: Sequence[Variant], metrics: Sequence[Metric]
) -> str:
    """Ratios are to the first variant, which is the packed stock build."""
    variants = [it for it in wanted if it.name in builds]
    if not variants:
        return ""
    stock = builds[variants[0].name]

    def cell(metric: Metric, variant: Variant) -> str:
        value = builds[variant.name][metric.key]
        text = f"{value / metric.unit:,.{metric.decimals}f}"
        if variant == variants[0]:
            return text
        ratio = round(value / stock[metric.key], metric.ratio_decimals)
        missed = variant.uses_relvt and ratio > metric.most
        return _judged(f"{text} ({ratio:.{metric.ratio_decimals}f})", missed)

    rows = [[m.title, *(cell(m, it) for it in variants)] for m in metrics if m.key in stock]
    return markdown([title, *(it.title for it in variants)], rows)


def _failures(title: str, failures: dict[str, str]) -> str:
    return "\n".join(
        f"{title} does not survive the *{it.title}* build: {failures[it.name]}."
        for it in FOR_PROGRAMS
        if it.name in failures
    )


def shared_casts(results: list[SharedCast]) -> str:
    def row(cast: SharedCast) -> list[str]:
        stock, relvt = (round(cast["instructions"][it.name]) for it in (PACKED, RELVT))
        return [cast["kind"], cast["place"], str(stock), _judged(str(relvt), relvt > stock)]

    return markdown(["Cast", "In the", STOCK.title, RELVT.title], [row(cast) for cast in results])


def calls(results: list[Call]) -> str:
    def time(times: Figures, name: str) -> str:
        ratio = times[name] / times[STOCK.name]
        return _judged(f"{ratio:.3f}", missed=name == RELVT.name and ratio > MOST_CALL_TIME)

    def row(call: Call) -> list[str]:
        times, counts = call["nanoseconds"], call["instructions"]
        return [
            call["case"],
            f"{times[STOCK.name]:.2f} ns / {counts[STOCK.name]:.1f}",
            *(f"{time(times, it.name)} / {counts[it.name]:.1f}" for it in (RELVT, INLINE, STUB)),
            time(times, call_bench.CONTROL),
        ]

    header = ["Targets", *(it.title for it in (STOCK, RELVT, INLINE, STUB)), "stock again"]
    return markdown(header, [row(call) for call in results])


def casts(results: list[Cast]) -> str:
    def row(cast: Cast) -> list[str]:
        stock, relvt = (round(cast["instructions"][it.name]) for it in (STOCK, RELVT))
        missed = relvt > MOST_CAST_INSTRUCTIONS
        return [cast["kind"], str(cast["depth"]), str(stock), _judged(str(relvt), missed)]

    return markdown(["Cast", "Depth", STOCK.title, RELVT.title], [row(cast) for cast in results])


def sizes(results: list[Sizes]) -> str:
    def rows(it: Sizes) -> list[list[str]]:
        def form(name: str, site: int, stub: int) -> list[str]:
            saved = it["standard_slot"] - it["relative_slot"] - stub
            sites = break_even(saved, site - it["standard_site"])
            even = "never" if sites is None else f"{sites:.1f}"
            return [name, str(site), str(it["relative_slot"]), str(stub or ""), even]

        target = it["target"]
        return [
            [f"{target}, standard", str(it["standard_site"]), str(it["standard_slot"]), "", ""],
            form(f"{target}, relative", it["relative_site"], 0),
            form(f"{target}, stub", it["stub_site"], it["stub"]),
        ]

    header = ["Bytes", "Call site", "Slot", "Stub", "Break-even, sites per slot"]
    return markdown(header, [row for target in results for row in rows(target)])


def scaling(results: list[Scale]) -> str:
    def figures(it: Scale) -> list[float]:
        seconds, peak = it["link_seconds"], it["peak_kib"]
        stock_mib, relvt_mib = peak[STOCK.name] / 1024, peak[RELVT.name] / 1024
        times = [it["own_seconds"], seconds[RELVT.name], seconds[STOCK.name]]
        return [*times, relvt_mib - stock_mib, relvt_mib, stock_mib]

    # The title, the decimals, and whether the target applies.
    lines = [
        ("relvt's passes, s", 2, True),
        ("Whole link, s", 1, True),
        ("Stock link, s", 1, False),
        ("Memory above stock, MiB", 0, True),
        ("Whole link, MiB", 0, True),
        ("Stock link, MiB", 0, False),
    ]
    header, rows = ["Classes"], [[title] for title, _, _ in lines]
    for small, large in zip(results[::2], results[1::2], strict=True):
        shape = {"one": "one hierarchy", "many": "many"}[small["shape"]]
        header += [f"{small['classes']:,} in {shape}", f"{large['classes']:,}", "Growth"]
        for row, line, before, after in zip(
            rows, lines, figures(small), figures(large), strict=True
        ):
            _, decimals, judged = line
            row += [
                f"{before:,.{decimals}f}",
                f"{after:,.{decimals}f}",
                growth(before, after, judged),
            ]
    return markdown(header, rows)


def links(results: list[Link]) -> str:
    def row(it: Link) -> list[str]:
        stock, relvt = (it["seconds"][variant.name] for variant in (STOCK, RELVT))
        ratio = _judged(f"{relvt / stock:.2f}", missed=relvt > it["most"] * stock)
        figures = [f"{it['classes']:,}", f"{stock:.2f}", f"{relvt:.2f}", ratio, f"{it['most']:g}"]
        return [it["title"], it["lto"], *figures]

    header = ["Link CPU, s", "LTO", "Classes", STOCK.title, RELVT.title, "Ratio", "Target"]
    return markdown(header, [row(it) for it in results])


def comparisons(results: list[Comparison]) -> str:
    rows = [
        [it["title"], *(f"{it['figures'][v.name]:,.0f}" for v in (STOCK, RELVT))] for it in results
    ]
    return markdown(["", STOCK.title, RELVT.title], rows)


def growth(before: float, after: float, judged: bool) -> str:
    """A difference from stock can be negative, and then has no ratio."""
    if after <= 0:
        return "none"
    if before <= 0:
        return _judged("from none", judged)
    return _judged(f"{after / before:.1f}", judged and after / before > MOST_GROWTH)


def _judged(text: str, missed: bool) -> str:
    return f"**{text}**" if missed else text
