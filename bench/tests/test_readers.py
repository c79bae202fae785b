"""Reading recipes, and what other tools write."""

import json
import tempfile
import unittest
from pathlib import Path

from bench import callgrind, product_recipe, product_tree, recipe, scaling, startup, tables
from bench.process import Failure, run

RECIPE = """
packages = ["p"]
sources = ["{p}/*.cc"]
exclude = ["*_test.cc"]
test = []
expect = "ok"
workload = []
"""

SMAPS = """\
55d0-55d1 r--p 00001000 fe:00 7      /a b/program
Private_Dirty:        40 kB
Anonymous:             8 kB
55d1-55d2 rw-p 00000000 00:00 0
Anonymous:           100 kB
7f00-7f01 rw-p 00002000 fe:00 9      /lib/libc.so.6
Anonymous:            16 kB
"""


class Recipes(unittest.TestCase):
    def test_all_load(self) -> None:
        self.assertIn("xerces", [recipe.load(name).name for name in recipe.names()])

    def test_mistakes_are_named(self) -> None:
        for line, word in [("flgas = []", "flgas"), ('lto = "fat"', "lto")]:
            with self.assertRaisesRegex(Failure, word):
                recipe.parse("r", RECIPE + line)

    def test_sources_are_globbed_and_excluded(self) -> None:
        parsed = recipe.parse("r", RECIPE)
        with tempfile.TemporaryDirectory() as directory:
            tree = Path(directory)
            with self.assertRaisesRegex(Failure, "no file matches"):
                parsed.source_files({"p": tree})
            for name in ("db.cc", "db_test.cc", "db.h"):
                (tree / name).touch()
            self.assertEqual(parsed.source_files({"p": tree}), [tree / "db.cc"])


class ProductRecipes(unittest.TestCase):
    def test_all_load_and_have_targets_for_known_figures(self) -> None:
        large, small = (product_recipe.names(large=it) for it in (True, False))
        self.assertEqual(large, ["protobuf", "qt", "z3"])
        self.assertIn("xerces", small)
        for name in large + small:
            targets = product_recipe.load(name).targets
            self.assertLessEqual(set(targets), {it.key for it in tables.PRODUCT_METRICS})

    def test_mistakes_are_named(self) -> None:
        for text, word in [("flgas = []", "flgas"), ("[input]\nitmes = 1", "itmes")]:
            with self.assertRaisesRegex(Failure, word):
                product_recipe.parse("r", text)

    def test_flags_are_words_alone_and_joined_inside_a_word(self) -> None:
        words = product_recipe.expand(["{flags}", "F={flags}"], {"flags": ["-a", "-b"]})
        self.assertEqual(words, ["-a", "-b", "F=-a -b"])

    def test_an_input_numbers_its_items(self) -> None:
        self.assertEqual(product_recipe.Input("<", "{number},", 2, ">").text(), "<0,1,>")


class ToolOutput(unittest.TestCase):
    def test_only_the_copied_pages_of_the_program_count(self) -> None:
        self.assertEqual(startup.copied_kib(SMAPS, Path("/a b/program")), 8)

    def test_the_last_link_of_a_module_counts(self) -> None:
        report = '"ld","a,b/x.so",9000000,1,7\n"clang","x.o",1,1,1\n"ld","a,b/x.so",2500000,1,8\n'
        link = product_tree.link_costs(report)["x.so"]
        self.assertEqual((link.cpu_seconds, link.peak_kib), (2.5, 8))

    def test_callgrind_total(self) -> None:
        self.assertEqual(callgrind.total("events: Ir\n0 5\n\ntotals: 1234\n"), 1234)

    def test_own_share_counts_each_pass_once(self) -> None:
        times = {"relvt": 20, "Total relvt": 20, "Total relvt-fold": 5, "Total ExecuteLinker": 100}
        events = [{"name": name, "dur": time} for name, time in times.items()]
        self.assertEqual(scaling.own_share(json.dumps({"traceEvents": events})), 0.25)

    def test_a_crash_is_named_by_its_signal(self) -> None:
        with self.assertRaises(Failure) as caught:
            run(["sh", "-c", "kill -TERM $$"])
        self.assertEqual(caught.exception.cause, "sh ends with SIGTERM")
