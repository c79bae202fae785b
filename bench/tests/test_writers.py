"""The tables, the page and the chart."""

import unittest
from xml.etree import ElementTree

from bench import chart, sizes, tables
from bench.process import Failure
from bench.publish import replace_section
from bench.results import Link, Product, Program, SharedCast

PROGRAM = Program(
    name="a&b",
    lto="thin",
    builds={
        "packed": {metric.key: 4000 for metric in tables.METRICS},
        "relvt": {metric.key: 1000 for metric in tables.METRICS},
        "packed-aarch64": {"text_bytes": 1024},
        "relvt-aarch64": {"text_bytes": 2048},
    },
    failures={"clang-relative": "it crashes"},
)
KEYS = ["modules", *(metric.key for metric in tables.PRODUCT_METRICS)]
PRODUCT = Product(
    name="a",
    title="a&b",
    builds={"packed": dict.fromkeys(KEYS, 8.0), "relvt": dict.fromkeys(KEYS, 2.0)},
    failures={},
    targets={"relocations": 0.2, "private_kib": 0.25},
)


class Tables(unittest.TestCase):
    def test_a_program_has_ratios_and_the_cause_of_a_failure(self) -> None:
        text = tables.program(PROGRAM)
        self.assertRegex(text, r"Relocations +\| +4,000 \| +1,000 \(0\.25\)")
        self.assertIn("does not survive the *Clang relative* build: it crashes.", text)

    def test_aarch64_has_a_table_of_the_figures_that_it_has(self) -> None:
        title, _, *rows = tables.program(PROGRAM).split("\n\n")[-1].splitlines()
        self.assertIn("a&b (ThinLTO) on AArch64", title)
        self.assertRegex("\n".join(rows), r"^\| `.text`, KiB +\| +1 \| \*\*2 \(2\.00\)\*\* \|$")

    def test_growth_past_the_target_is_bold(self) -> None:
        self.assertEqual(tables.growth(2, 22, judged=True), "11.0")
        self.assertEqual(tables.growth(2, 32, judged=True), "**16.0**")
        self.assertEqual(tables.growth(-2, 32, judged=True), "**from none**")
        self.assertEqual(tables.growth(-2, -32, judged=True), "none")

    def test_a_link_past_its_own_target_is_bold(self) -> None:
        seconds = {"stock": 2.0, "relvt": 3.5}
        links = [
            Link(title="a", lto="thin", classes=9, seconds=seconds, most=it) for it in (2, 1.5)
        ]
        within, past = tables.links(links).splitlines()[2:]
        self.assertIn(" 1.75 |", within)
        self.assertIn(" **1.75** |", past)

    def test_a_product_is_judged_by_its_own_targets(self) -> None:
        text = tables.product(PRODUCT)
        self.assertRegex(text, r"Relocations +\| +8 \| +\*\*2 \(0\.25\)\*\*")
        self.assertEqual(text.count("**"), 2)

    def test_a_shared_cast_slower_than_stock_is_bold(self) -> None:
        cast = SharedCast(kind="down", place="client", instructions={"packed": 9, "relvt": 10})
        self.assertIn("**10**", tables.shared_casts([cast]))

    def test_a_shorter_call_never_uses_up_the_saving(self) -> None:
        self.assertEqual(sizes.break_even(28, 4), 7)
        self.assertIsNone(sizes.break_even(28, -1))


class Page(unittest.TestCase):
    def test_only_the_section_changes(self) -> None:
        page = "a\n<!-- begin x -->\n\n{}\n\n<!-- end x -->\nb\n"
        self.assertEqual(replace_section(page.format("old"), "x", "new"), page.format("new"))

    def test_a_missing_marker_is_an_error(self) -> None:
        with self.assertRaises(Failure):
            replace_section("<!-- begin x -->", "x", "new")

    def test_the_chart_is_xml_with_a_figure_for_each_bar(self) -> None:
        texts = list(ElementTree.fromstring(chart.draw([PRODUCT])).itertext())
        self.assertIn("a&b", texts)
        self.assertEqual(texts.count("25%"), len(chart.PANELS))
