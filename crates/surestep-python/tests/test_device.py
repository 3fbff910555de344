"""`device=`, on the simulator, or on a GPU if SURESTEP_TEST_DEVICE is `cuda`."""

import gc
import os
import sys

import numpy as np
import pytest

import surestep
from surestep import DeviceArray, Refused, evaluate, jit, to_device

DEVICE = os.environ.get("SURESTEP_TEST_DEVICE", "simulator")
on_hardware = pytest.mark.skipif(DEVICE == "simulator", reason="it needs a GPU")


def random(*shape, dtype=np.float64):
    return np.random.default_rng(sum(shape)).uniform(0.1, 2, shape).astype(dtype)


def assert_same(found, expected):
    found, expected = np.asarray(found), np.asarray(expected)
    assert (found.dtype, found.shape, found.tobytes()) == (expected.dtype, expected.shape, expected.tobytes())


class Lender:
    """Another library's array, as far as Surestep can tell."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def softmax(x):
    e = np.exp(x - x.max(axis=-1, keepdims=True))
    return e / np.sum(e, axis=-1, keepdims=True)


def attention(x):
    t = np.arange(x.shape[0])
    return softmax(np.where(t[:, None] >= t, x @ x.T * 0.125, -np.inf)) @ x


def sweeps(x):
    y = np.zeros(x.shape, x.dtype)
    y[0, :2] = np.exp(np.array([0.3, 0.7]))
    for _ in range(3):
        y[1:-1, ::2] += 0.25 * abs(x[2:, ::2] - y[:-2, ::2]) ** 2.4
    return y**1.5 + np.tanh(y) ** 70


def mixed(x):
    left, right = np.split(x.astype(np.float32), 2, axis=1)
    total = before = left.sum()
    total += 1
    np.add.at(left, np.array([0, 0, 3]), -abs(right[1]))
    np.sqrt(right, out=right)
    rows = [2**row for row in np.pad(left, 1, mode="wrap")[:2]]
    return np.stack(rows)[..., None] * np.linalg.norm(right) + total / before + np.float32(len(left) * left.ndim)


@pytest.mark.parametrize("function", [softmax, attention, sweeps, mixed])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_function_has_the_bits_that_it_has_on_the_host(function, dtype):
    x = random(20, 36, dtype=dtype)
    result = jit(function, device=DEVICE)(x)
    assert isinstance(result, DeviceArray)
    assert_same(result, jit(function)(x))


def test_evaluate_takes_and_gives_arrays_on_the_device():
    x, text = random(9, 40), "e = exp(x*rate); e/sum(e, axis=0)"
    result = evaluate(text, {"x": to_device(x, DEVICE), "rate": 0.5}, device=DEVICE)
    assert (result.shape, result.dtype) == (x.shape, x.dtype)
    assert_same(result, evaluate(text, {"x": x, "rate": 0.5}))
    assert float(evaluate("x.max()", device=DEVICE)) == x.max()
    with pytest.raises(Refused):
        evaluate("log(-x)", device=DEVICE, nonfinite="refuse")
    with pytest.raises(TypeError, match="out"):
        evaluate("x + 1", out=x, device=DEVICE)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "int64", "float16", "complex64", "complex128"])
def test_arrays_of_any_type_and_strides_come_back_the_same(dtype):
    x = (random(6, 8) * 3).astype(dtype)
    for view in [x, x.T, x[::-2, 1::3], x[0, 0], x[:0], np.broadcast_to(x[0], (3, 8))]:
        array = to_device(view, DEVICE)
        assert_same(array, view)
        assert_same(to_device(Lender(array), DEVICE), view)


def test_a_shared_array_outlives_its_first_owner():
    shared = to_device(Lender(to_device(np.arange(5.0), DEVICE)), DEVICE)
    to_device(np.ones(5), DEVICE).__dlpack__()
    gc.collect()
    others = [to_device(np.zeros(5), DEVICE) for _ in range(3)]
    assert_same(evaluate("shared + other", shared=shared, other=others[0], device=DEVICE), np.arange(5.0))


def test_arguments_change_only_if_the_call_passes():
    @jit(device=DEVICE)
    def descend(state, g, rate):
        state["w"] -= rate * np.sqrt(g)
        return {"size": np.abs(state["w"]).max(), "g": g}

    line, w, g = sys._getframe().f_lineno - 3, np.array([4.0, 5.0]), np.array([4.0, 16.0])
    result = descend({"w": w}, g, 0.5)
    assert (w.tolist(), float(result["size"]), result["g"] is g) == ([3.0, 3.0], 3.0, True)
    with pytest.raises(Refused) as caught:
        descend({"w": w}, np.array([4.0, -1.0]), 0.25)
    refusal = caught.value
    assert (refusal.operation, refusal.element, refusal.file, refusal.line) == ("sqrt", (1,), __file__, line)
    with pytest.raises(Refused, match="`g`"):
        descend({"w": w}, np.array([4.0, np.nan]), 0.25)
    with pytest.raises(ValueError, match="read-only"):
        descend({"w": to_device(w, DEVICE)}, g, 0.5)
    assert w.tolist() == [3.0, 3.0]


def test_replay_skips_the_python_for_arguments_of_one_form():
    calls = []

    @jit(device=DEVICE, replay=True)
    def scale(x, by):
        calls.append(by)
        return jit(np.negative, device=DEVICE)(x) * by

    for x, by in [(random(3), 2.0), (random(3) + 1, 2.0), (random(3), 3.0), (random(4), 3.0)]:
        assert_same(scale(x, by), -x * by)
    assert calls == [2.0, 3.0, 3.0]


def into_the_hosts(x, y=np.zeros(3)):  # noqa: B008
    y += x


@pytest.mark.parametrize(
    ("function", "error"),
    [
        (lambda x: x if x.sum() > 0 else -x, TypeError),
        (into_the_hosts, TypeError),
        (np.sort, NotImplementedError),
        (np.fft.fft, NotImplementedError),
        (lambda x: np.pad(x, 1, mode="wrap'); y = ('"), TypeError),
        (lambda x: x + x[:2], ValueError),
        (lambda x: x[np.array([7])], IndexError),
    ],
)
def test_nothing_falls_back_to_the_host(function, error):
    with pytest.raises(error):
        jit(function, device=DEVICE)(random(3))


def test_a_device_that_is_not_there_is_an_error():
    with pytest.raises(RuntimeError, match="CUDA"):
        jit(softmax, device="cuda:999")(random(3))
    with pytest.raises(ValueError, match="device must be"):
        surestep.to_device(random(3), "tpu")


@on_hardware
@pytest.mark.parametrize("name", ["cupy", "torch"])
def test_arrays_are_shared_with(name):
    library, x = pytest.importorskip(name), random(300, 70, dtype=np.float32)
    own = library.asarray(x) if name == "cupy" else library.from_numpy(x).cuda()
    result = jit(softmax, device=DEVICE)(own.T[::2])
    shared = library.from_dlpack(result)
    del result
    assert_same(shared.get() if name == "cupy" else shared.cpu(), jit(softmax)(x.T[::2]))

    def double(x):
        x[1:] *= 2

    jit(double, device=DEVICE)(own)
    double(x)
    assert_same(to_device(own), x)
