"""Every program gives NumPy's results, and changes its arguments as NumPy does."""

import numpy as np
import pytest

import surestep
from programs import PROGRAMS
from programs.program import assert_agree, leaves, outcome

pytestmark = [
    pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.name),
    # Some call LAPACK, FFT or sorting.
    pytest.mark.filterwarnings("ignore:.*NumPy"),
]


@pytest.mark.parametrize("replay", [False, True], ids=["plain", "replay"])
def test_small_calls_agree(program, replay):
    jitted, size = surestep.jit(program.function, replay=replay), program.sizes[0]
    # Other values in arguments of the same form, and then another form.
    for case in [(size, 0), (size, 1), (size + 1, 2)]:
        actual = outcome(jitted, program.arguments(*case))
        assert_agree(actual, outcome(program.function, program.arguments(*case)))


def test_a_call_of_many_tiles_agrees(program):
    size = program.sizes[1]
    actual = outcome(surestep.jit(program.function), program.arguments(size))
    assert_agree(actual, outcome(program.function, program.arguments(size)))


def test_results_have_numpy_s_classes(program):
    size = program.sizes[0]
    actual = leaves(surestep.jit(program.function)(*program.arguments(size)))
    expected = leaves(program.function(*program.arguments(size)))
    assert list(map(type, actual)) == list(map(type, expected))
    assert all(result.flags.writeable for result in actual if isinstance(result, np.ndarray))
