import subprocess
import sys

import pytest

from loopscope.errors import InvalidInputError
from loopscope_cli.wrap.scores import score_pattern, share_passing, stated_score


@pytest.mark.parametrize(
    ("output", "score"),
    [
        ("score: 0.8", 0.8),
        ("Score = 12\r\n", 12),
        ("score: 0.1\nretrying\nSCORE: -1.5e-3.\n", -0.0015),
        ('{"ok": false, "score": 0.25, "n": 4}', 0.25),
        ("Final score: 80%", 80),
        ("score: 3/4 of the cases", 0.75),
        ("    assert result(score=3) == 4", None),
        ("f1_score: 0.4", None),
        ("score: pending", None),
    ],
)
def test_a_stated_score_is_read(output, score):
    assert stated_score(output, None) == score


@pytest.mark.parametrize("written", ["0,8", "1,234", "1.2.3", "1e999", "3/0"])
def test_a_score_that_could_be_misread_is_refused_by_name(written):
    with pytest.raises(InvalidInputError, match=written):
        stated_score(f"score: {written}\n", None)


@pytest.mark.parametrize(
    ("pattern", "score"), [(r"val_loss=(\S+)", 0.31), (r"^\d+$", 7), (r"top (\d)|loss=(\S+)", 0.31)]
)
def test_the_last_match_of_a_users_pattern_is_the_score(pattern, score):
    assert stated_score("val_loss=0.52\n7\nval_loss=0.31\n", score_pattern(pattern)) == score


@pytest.mark.parametrize(
    ("output", "share"),
    [
        ("===== 1 failed, 3 passed, 2 skipped, 1 xfailed, 4 warnings in 0.12s =====", 3 / 4),
        ("1 error in 65.10s (0:01:05)", 0),
        ("Test Suites: 1 failed, 1 total\nTests:       2 failed, 6 passed, 8 total", 6 / 8),
        (" Test Files  1 failed (1)\n      Tests  1 failed | 4 passed (5)", 4 / 5),
        ("  3 passing (12ms)\n  1 pending\n  2 failing\n", 3 / 5),
        ("test result: ok. 5 passed; 0 failed; 0 ignored\n\ntest result: FAILED. 1 passed; 2 failed; 1 ignored", 6 / 8),
        ("AssertionError: expected 3 passed, 1 failed", None),
        ("no tests ran in 0.01s", None),
    ],
)
def test_the_share_of_passing_tests_comes_from_a_runners_summary(output, share):
    assert share_passing(output) == share


def test_the_summary_of_the_real_unittest_is_read(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import unittest\n"
        "class T(unittest.TestCase):\n"
        "    def test_passes(self): pass\n"
        "    def test_fails(self): self.fail()\n"
        "    def test_breaks(self): 1 / 0\n"
        "    def test_skips(self): self.skipTest('')\n"
    )
    ran = subprocess.run([sys.executable, "-m", "unittest"], cwd=tmp_path, capture_output=True, text=True)
    assert share_passing(ran.stderr) == 1 / 3
