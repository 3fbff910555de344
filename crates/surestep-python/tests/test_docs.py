"""The first Python example of a page runs, and does what the page says."""

import re
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[3]


def run_first_example(page):
    source = re.search(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)[1]
    names = {"__name__": "example"}
    exec(compile(source, page, "exec"), names)
    return source, names


def test_the_readme_prints_what_its_comment_says(capsys):
    source, _ = run_first_example("README.md")
    assert capsys.readouterr().out == source.rpartition("# ")[2]


def test_the_manuals_solver_relaxes_as_in_numpy():
    _, names = run_first_example("docs/python.md")
    expected = np.zeros((200, 200))
    expected[0] = 1
    names["relax"].__wrapped__(expected, 1e-3)
    np.testing.assert_array_equal(names["u"], expected)
