"""Holding each build against the stock one."""

import tempfile
import unittest
from pathlib import Path

from bench.compare import compare
from bench.journal import Journal
from bench.process import Failure
from bench.variants import CLANG_RELATIVE, PACKED, PACKED_AARCH64, RELVT


class Outputs(unittest.TestCase):
    def compare(self, outputs):
        journal = Journal(Path(self.enterContext(tempfile.TemporaryDirectory()), "j.json"), "")
        return compare(journal, "p", list(outputs), lambda it: (outputs[it], lambda: {"n": 1}))

    def test_a_build_that_may_fail_is_listed_and_each_processor_has_its_own_output(self) -> None:
        outputs = {PACKED: "a", CLANG_RELATIVE: "b", RELVT: "a", PACKED_AARCH64: "c"}
        builds, failures = self.compare(outputs)
        self.assertEqual(list(builds), ["packed", "relvt", "packed-aarch64"])
        self.assertEqual(failures, {"clang-relative": "the output differs from the stock build's"})

    def test_another_output_from_relvt_stops_the_run(self) -> None:
        with self.assertRaisesRegex(Failure, "p, relvt: the output differs"):
            self.compare({PACKED: "a", RELVT: "b"})
