"""Large updates, which the end of a call checks first and then writes straight into the arguments."""

import numpy as np
import pytest

import surestep

SIZE = 600_001


def descend(x, gradient):
    x -= 0.25 * gradient
    return (gradient * gradient).max()


def keep_the_old(x, gradient):
    old = x.copy()
    x += gradient
    return old


def return_a_view(x, gradient):
    x *= 2
    return x[1:]


def return_an_unchecked_view(x, gradient):
    x *= 2
    return gradient[1:]


def store_and_return(x, gradient):
    total = x + gradient
    x[:] = total
    return total


def shift(x, gradient):
    x[1:] += x[:-1]
    return gradient.min()


FUNCTIONS = [descend, keep_the_old, return_a_view, return_an_unchecked_view, store_and_return, shift]


@pytest.mark.parametrize("replay", [False, True])
@pytest.mark.parametrize("function", FUNCTIONS)
def test_every_call_is_whole_or_nothing(function, replay):
    jitted, rng = surestep.jit(function, replay=replay), np.random.default_rng(3)
    for is_spoiled in [False, False, True, False]:
        x, gradient = rng.random(SIZE), rng.random(SIZE)
        expected = x.copy()
        if is_spoiled:
            (x if function is return_a_view else gradient)[-1] = np.nan
            before = x.tobytes()
            with pytest.raises(surestep.Refused):
                jitted(x, gradient)
            assert x.tobytes() == before
        else:
            np.testing.assert_array_equal(jitted(x, gradient), function(expected, gradient))
            np.testing.assert_array_equal(x, expected)


@pytest.mark.parametrize("replay", [False, True])
def test_arguments_that_overlap_have_numpys_meaning(replay):
    def accumulate(x, y):
        x += y

    jitted = surestep.jit(accumulate, replay=replay)
    for overlaps in [False, True, False, True]:
        whole = np.arange(2.0 * SIZE)
        expected, start = whole.copy(), 1 if overlaps else SIZE
        jitted(whole[start : start + SIZE], whole[:SIZE])
        accumulate(expected[start : start + SIZE], expected[:SIZE])
        np.testing.assert_array_equal(whole, expected)
