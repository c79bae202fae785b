"""Going on after an interruption."""

import tempfile
import unittest
from pathlib import Path

from bench.journal import Journal


class Resuming(unittest.TestCase):
    def setUp(self) -> None:
        self.path = Path(self.enterContext(tempfile.TemporaryDirectory()), "journal.json")
        self.first = Journal(self.path, "one relvt")
        self.first.step("done", lambda: {"figure": 1})
        with self.assertRaises(ZeroDivisionError):
            self.first.step("cut short", lambda: 1 / 0)

    def test_only_the_unfinished_steps_run_again(self) -> None:
        second = Journal(self.path, "one relvt")
        self.assertEqual(second.step("done", lambda: {"figure": 2}), {"figure": 1})
        self.assertEqual(second.step("cut short", lambda: 3), 3)

    def test_a_new_relvt_is_measured_again(self) -> None:
        self.assertEqual(Journal(self.path, "another").step("done", lambda: 2), 2)

    def test_a_finished_run_is_measured_again(self) -> None:
        self.first.finish()
        self.assertEqual(Journal(self.path, "one relvt").step("done", lambda: 2), 2)
