"""Runs the test suite that is installed with numexpr, and gives each of its calls of `evaluate` to Surestep's too.

`pytest -s` prints how many agree, and why the rest do not.
"""

import contextlib
import re
import sys
import unittest
from collections import Counter, defaultdict

import numexpr
import numpy as np
import pytest
from numexpr.tests import test_numexpr as suite

import surestep

# The rest are about numexpr's own threads and processes.
CLASSES = "test_numexpr test_evaluate test_int64 test_int32_int64 test_uint32_int64 test_strings test_irregular_stride"
CLASSES += " test_zerodim"
NUMPY = vars(np) | {"complex": lambda real, imaginary: real + 1j * imaginary}
UNEXPLAINED = "unexplained"


def attempt(function, *arguments, **keywords):
    try:
        return np.asarray(function(*arguments, **keywords))
    except Exception as error:  # noqa: BLE001
        return error


def have_same_values(ours, theirs, inputs):
    """Within some roundings in the narrowest float type that took part."""
    if isinstance(ours, Exception) or isinstance(theirs, Exception) or ours.shape != theirs.shape:
        return False
    if ours.dtype.kind not in "fc" and theirs.dtype.kind not in "fc":
        return np.array_equal(ours, theirs)
    tolerance = 64 * max(np.finfo(each.dtype).eps for each in (ours, theirs, *inputs) if each.dtype.kind in "fc")
    return np.allclose(ours, theirs, rtol=tolerance, atol=tolerance, equal_nan=True)


def verdict(text, names, ours, theirs):
    we_fail, they_fail = isinstance(ours, Exception), isinstance(theirs, Exception)
    if we_fail and they_fail:
        return "both raise"
    inputs = [np.asarray(names[name]) for name in re.findall(r"\w+", text) if name in names]
    if we_fail and ("'" in text or '"' in text or any(each.dtype.kind in "SU" for each in inputs)):
        return "strings"
    agrees_on_values = have_same_values(ours, theirs, inputs)
    if agrees_on_values and ours.dtype == theirs.dtype:
        return "agree"
    numpy = attempt(eval, text.strip(), dict(NUMPY), names)
    if not have_same_values(ours, numpy, inputs) or ours.dtype != numpy.dtype:
        return UNEXPLAINED
    if they_fail:
        return "only numexpr raises"
    return "same values, in NumPy's type" if agrees_on_values else "NumPy's values, where numexpr's differ"


@pytest.mark.filterwarnings("ignore")
def test_every_difference_from_numexpr_is_explained(monkeypatch):
    calls = defaultdict(list)

    def evaluate_both(text, local_dict=None, global_dict=None, **options):
        caller = sys._getframe(1)
        names = dict(caller.f_globals if global_dict is None else global_dict)
        names |= caller.f_locals if local_dict is None else local_dict
        if "out" not in options and options.get("truediv") is not False:
            ours, theirs = (attempt(module.evaluate, text, names, {}, **options) for module in (surestep, numexpr))
            with np.errstate(all="ignore"):
                calls[verdict(text, names, ours, theirs)].append((text, ours, theirs))
        return numexpr.evaluate(text, names, {}, **options)

    monkeypatch.setattr(suite, "evaluate", evaluate_both)
    threads = numexpr.get_num_threads()
    for name in CLASSES.split():
        unittest.defaultTestLoader.loadTestsFromTestCase(getattr(suite, name)).run(unittest.TestResult())
    (cases,) = [mark.args[1] for mark in suite.test_expressions.pytestmark if mark.name == "parametrize"]
    # The others differ only in numexpr's level of optimization.
    for case in dict.fromkeys(case for case in cases if "aggressive" in case):
        with contextlib.suppress(pytest.skip.Exception):
            suite.test_expressions(*case)
    numexpr.set_num_threads(threads)

    for kind, found in sorted(calls.items(), key=lambda item: -len(item[1])):
        examples = Counter(text for text, *_ in found).most_common(4)
        print(f"{len(found):5} {kind}, such as", ", ".join(repr(text) for text, _ in examples))
    assert len(calls["agree"]) > 1000
    assert not calls[UNEXPLAINED]
