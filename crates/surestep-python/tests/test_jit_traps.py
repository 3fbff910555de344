"""Cases that catch tools of this kind."""

import multiprocessing
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import surestep

SCALE = 2.0


def helper(x):
    return x + 1


def test_the_next_call_sees_a_changed_global_cell_or_helper(monkeypatch):
    offset = 10.0
    jitted, x = surestep.jit(lambda x: helper(x) * SCALE + offset), np.ones(2)
    assert jitted(x)[0] == 14
    monkeypatch.setitem(globals(), "SCALE", 3.0)
    assert jitted(x)[0] == 16
    offset = 20.0
    assert jitted(x)[0] == 26
    monkeypatch.setitem(globals(), "helper", np.negative)
    assert jitted(x)[0] == 17


@pytest.mark.parametrize("size", [3, 300_000])
def test_the_old_contents_of_an_array_from_elsewhere_count(size):
    elsewhere = np.ones(size)

    @surestep.jit
    def use_twice(x):
        first = x + elsewhere
        elsewhere[:] = 100
        return first, x + elsewhere

    first, second = use_twice(np.ones(size))
    assert (first == 2).all() and (second == 101).all()


SHARED = {
    "twice": lambda a: (a, a),
    "shifted": lambda a: (a[1:], a[:-1]),
    "transposed": lambda a: (a, a.T),
    "interleaved": lambda a: (a[::2], a[1::2]),
    "other type": lambda a: (a, a.view(np.uint64)),
}


@pytest.mark.parametrize("replay", [False, True])
@pytest.mark.parametrize("views", SHARED.values(), ids=SHARED)
def test_arguments_that_overlap_give_numpy_s_result(views, replay):
    def update(x, y):
        x += 1
        y *= 2
        x[0] = y[-1]
        return x + y

    jitted = surestep.jit(update, replay=replay)
    actual, expected = np.arange(36).reshape(6, 6), np.arange(36).reshape(6, 6)
    jitted(*views(actual.copy())[:1], views(actual.copy())[1])
    assert_array_equal(jitted(*views(actual)), update(*views(expected)))
    assert_array_equal(actual, expected)


def test_an_array_that_escapes_is_usable():
    history, holder = [], SimpleNamespace()

    @surestep.jit
    def record(x):
        history.append(x * 2)
        holder.last = x + 1

    record(np.arange(3.0))
    assert_array_equal(history[0] + holder.last, [1, 4, 7])
    assert np.asarray(holder.last).tolist() == [1, 2, 3]
    history[0][0] = 5
    assert history[0].sum() == 11 and history[0].shape == (3,)
    assert_array_equal(surestep.jit(np.negative)(history[0]), [-5, -2, -4])


def test_another_thread_sees_plain_numpy():
    plain, seen = type(np.zeros(1)), []

    def look():
        made = [np.zeros(3), np.empty(3), np.ndarray(3), np.arange(3) + 1]
        seen.extend(type(array) is plain and isinstance(array, np.ndarray) for array in made)

    @surestep.jit
    def wait(x):
        thread = threading.Thread(target=look)
        thread.start()
        thread.join()
        return x + np.zeros(3)

    assert_array_equal(wait(np.ones(3)), [1, 1, 1])
    assert seen == [True] * 4


@pytest.mark.parametrize("replay", [False, True])
def test_assigning_to_a_read_only_argument_changes_nothing(replay):
    @surestep.jit(replay=replay)
    def update(x, y):
        x += 1
        y[0] = 5

    update(np.zeros(2), np.zeros(2))
    x, y = np.zeros(2), np.zeros(2)
    y.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        update(x, y)
    assert not x.any() and not y.any()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("make", [lambda a: np.ma.masked_greater(a, 2), np.matrix], ids=["masked", "matrix"])
def test_a_subclass_keeps_its_meaning_or_is_refused(make):
    def square_and_sum(x):
        return (x * x).sum()

    x = make(np.arange(4.0).reshape(2, 2))
    try:
        assert surestep.jit(square_and_sum)(x) == square_and_sum(x)
    except TypeError as error:
        assert type(x).__name__ in str(error)


@pytest.mark.parametrize("replay", [False, True])
def test_another_rate_or_batch_size_compiles_nothing(replay):
    @surestep.jit(replay=replay)
    def descend(w, batch, rate):
        w -= rate * np.tanh(batch * w).mean(axis=0)

    w, rng = np.ones(64), np.random.default_rng(0)
    for rows in [40, 41]:
        descend(w, rng.random((rows, 64)), rows / 1000)
    compiled = surestep._native.compiled_kernels()
    for rows in range(42, 60):
        descend(w, rng.random((rows, 64)), rows / 1000)
    assert 0 < compiled == surestep._native.compiled_kernels()


@surestep.jit
def wave(x):
    return np.sin(x).sum()


def wave_and_threads(size):
    return wave(np.arange(float(size))), len(os.listdir("/proc/self/task"))


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_works_on_all_its_threads():
    expected, _ = wave_and_threads(4_000_000)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        total, threads = pool.apply_async(wave_and_threads, [4_000_000]).get(timeout=60)
    assert total == expected
    assert threads >= surestep.get_num_threads()


def test_callers_on_many_threads_get_their_own_results():
    inputs = [np.linspace(0, end, 200_000) for end in range(1, 17)]
    with ThreadPoolExecutor(8) as pool:
        totals = list(pool.map(wave, inputs))
    assert totals == [wave(x) for x in inputs]
    assert_allclose(totals, [np.sin(x).sum() for x in inputs])


def test_one_jitted_function_calls_another():
    @surestep.jit
    def double(x):
        x *= 2

    @surestep.jit
    def double_and_take_root(x):
        double(x)
        return np.sqrt(x)

    x = np.array([2.0, -8.0])
    with pytest.raises(surestep.Refused):
        double_and_take_root(x)
    assert_array_equal(x, [2, -8])
    assert_array_equal(double_and_take_root(abs(x)), [2, 4])
