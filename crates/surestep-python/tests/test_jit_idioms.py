"""Small pieces of NumPy code, each of which must do under `jit` what it does without."""

import copy
import functools
import math
import numbers
import pickle
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.ndimage
import scipy.optimize
import scipy.sparse
import scipy.special
from numpy.lib.stride_tricks import as_strided, sliding_window_view

import surestep
from programs.program import assert_agree, leaves

pytestmark = pytest.mark.filterwarnings("ignore::surestep.FallbackWarning")

# Each is the body of a function of a (6 x 6), b (6 x 6, column-major), v (6), k (6 integers) and z (6 complex).
IDIOMS = """
a[a > 0.5] = a[a > 0.5] ** 2 + 1; return a[a > 1].mean(), a[a > 1].size
m = a > 0.5; a[m] += b[m]; m[0] = False; b[m] = 7; return a[m], len(a[m])
picked = a[a > 0.5]; a[:] = 0; return picked, picked.sum(), np.sort(picked)
first = a[a > 0.5]; a[0] = 1; a[a > 0.5] = 3; return first * 2
a[v > 0.5] = 0; b[:, v > 0.5] *= 2; return a[v < 0.5], b[v > 0.2].sum(axis=0)
a[a > 0.5] = np.arange((a > 0.5).sum()); return np.nonzero(a > 1), np.where(a > 2)
return np.log(a - 0.5, where=a > 0.5, out=np.zeros_like(a)), np.log((a - 0.5)[a > 0.5])
return a[0, :0] @ b[:0, 0], a[:0].sum(), a[:, :0] @ b[:0], np.dot(v[:1], v[:1])
a[:0, 1] += 2 * v[:0]; a[2:2] = 5; return a[3:1]
a[1:, 0] = a[0, 1:] = v[1:] @ b[1:, 1:]; return a[::-1, ::2].T
a[:] = np.minimum(a, np.add.outer(a[:, 2], a[2, :])); return np.multiply.outer(k, k)
a[:] = a.T; b[1:] = b[:-1]; v[::-1] += v; k[:3], k[3:] = k[3:].copy(), k[:3].copy()
a[[0, 2]] = a[[2, 0]]; v[k % 3] = k; np.add.at(b, (k % 2, k % 3), 1.5); return a[k % 6, ::-1]
return np.histogram(v, 3), np.histogram(v, 3, weights=v), np.bincount(k), np.unique(k)
a[:] = np.linalg.cholesky(a @ a.T + np.eye(6)) + np.triu(a, k=1); return np.linalg.slogdet(a + np.eye(6))
i, j = np.mgrid[0:2, 0:3]; w = v[i] + 1j * v[j]; i.shape = w.shape = 6; return w * i, i
np.multiply(z, z, z); np.add(z, 1j, z); m = abs(z) > 1; np.logical_not(m, m); return z[m]
z.real *= 2; z.imag[1:] = v[:-1]; z[0] += 1; return z.conj().real, np.angle(z), z.view(float)
return np.repeat(np.reshape(z, (2, 3, 1)), 2, axis=2), np.exp(-2j * np.pi * k / 6), np.transpose(a, axes=(1, 0))
return np.clip(k, 2, 4) * np.int64(3) + k // 2 - k % 4, k.astype(np.uint8) << 1, k / 2, -k, ~k, k**2
r = a.reshape(4, 9); r[1] = 0; f = b.reshape(-1); f[0] = 9; g = a[:, 1].ravel(); g[:] = 5; return r, f
t = (a + 1).reshape(2, 3, 6)[1, ::2, 1:].T; return t * 2, (a * 2).ravel()[3:33].reshape(5, 6)[1:3]
c = a.copy(); a[0, 0] = -1; d = c.copy(); c[1] = 2; return c, d, np.copy(b), copy.deepcopy(v)
row = a[np.argmax(v)]; row *= 2; return a[k[1]], v[k[0] : k[1] + 2], a[np.int32(1), np.uint8(2)]
return [x * 2 for x in a], [float(x) for x in reversed(v)], list(zip(k, v)), sum(v), max(v), 0.5 in a
return a.sum() > 1, int(k.sum()), round(v.max(), 2), f"{v.min():.3f}" == f"{float(v.min()):.3f}", math.sqrt(v[0])
return isinstance(a, np.ndarray), isinstance(v.sum(), float), isinstance(k.sum(), numbers.Integral), np.isscalar(v.sum())
return a.shape, a.ndim, a.size, a.nbytes, a.strides, a.dtype == float, b.flags.f_contiguous, np.ndim(v), np.size(a, 0)
return np.asarray(a) is a, np.array(a) is a, np.ascontiguousarray(b), np.array([v.sum(), 1]), np.array([v, v * 2])
return np.zeros(k[1] + 1), np.ones((2, k.max())), np.full(3, v.mean()), np.arange(1, 2, 0.25), np.linspace(0, v[0], 4)
w = np.zeros((2, 3), order="F"); w[0] = v[:3]; e = np.empty(3, "U2"); e[:] = "ab"; return w, len(e[0])
w = np.array([[1, 2], [3, 4]]); w[0] += k[:2]; return w, np.array(range(3)) + v[:3], v + [1, 2, 3, 4, 5, 6]
a.sort(axis=0); v.fill(2); np.fill_diagonal(b, 0); np.put(k, [0], 9); np.copyto(z, z.conj())
a.flat[::7] = 0; np.putmask(v, v > 0.5, 0); np.rot90(b)[0] = 1; np.atleast_2d(k)[0, 0] = 8
a.view(np.int64)[0] = 0; a += 1; np.random.default_rng(0).shuffle(v); return a * 2
np.random.default_rng(0).shuffle(a); row = a[0]; row += 1; return a * 2
np.random.RandomState(0).shuffle(a); return a * 2
d = a.T.copy() + a.T; e = a.T @ a; f = a.T * 2; d.ravel()[1] = e.ravel()[1] = f.ravel()[1] = 9; return d, e, f
d = a * a; np.fill_diagonal(d, np.inf); np.fill_diagonal(a[:, 1:], 2); return d.min(axis=1)
w = np.zeros(6).view(np.int64); w += k; out = np.random.default_rng(0).random(6); out += v; return w, out
return as_strided(v, (3, 4), (8, 8)) * 1, sliding_window_view(a * 2, 3, axis=0).sum(-1), np.broadcast_to(v, (2, 6))
return np.einsum("ij,kj->ik", a, b), np.tensordot(a, b, 1), np.outer(v, k), np.trace(a), np.diag(a), np.kron(v, k)
return np.concatenate([v, k, [1.0]]), np.stack((a, b), axis=-1), np.split(a, 2), np.pad(v, 1, "wrap"), np.meshgrid(v, k)
return np.roll(a, 1, 0), np.diff(a), np.gradient(v), np.cumsum(a, 1), np.cross(v[:3], v[3:]), np.interp(v, k.cumsum(), v)
return np.add.reduce(a), np.maximum.accumulate(v), np.median(a), np.argsort(v), np.linalg.norm(a, axis=1), divmod(k, 4)
return np.modf(a), np.frexp(v), np.isclose(a, b).any(), np.allclose(a, a), np.array_equal(a, b), a == None
np.sin(a, out=a); np.add(v, 1, out=v[::-1]); a.sum(axis=0, out=b[0]); np.matmul(a, a, out=b); a @= a
return v.astype(np.float32) * 0.1, np.float32(2) * k.astype(np.float32), np.float32(v), v.astype("int16"), 2**k, 2.0**v
return np.where(v > 0.5, v, -np.inf).max(), np.minimum(v, np.inf), np.nan_to_num(np.log(v - 0.5)).size
return scipy.special.erf(v), scipy.special.gamma(v + 1), scipy.ndimage.uniform_filter(a), scipy.sparse.eye(6) @ v
return scipy.optimize.brentq(lambda x: (v * x).sum() - 1, 0, 9), np.apply_along_axis(np.sum, 0, a), np.vectorize(abs)(v)
return pickle.loads(pickle.dumps(a * 2)), a.tolist(), v.item(0), a.tobytes() == a.copy().tobytes(), str(k) == str(k + 0)
return list(ThreadPoolExecutor(3).map(lambda row: (row * 2).sum(), a))
s = v.sum(); t = s; s += 1; p = a[0, 0, ...]; p += 1; return s, t, p, s[None], {k.sum(): 1}[k.sum()]
k[0] = 2.7; v[0] = k[1]; a[0, 0] = True; z[1] = 2; k[1] = np.float32(3.5); b[-1, -1] = v[:1].sum()
""".strip().splitlines()


def arguments():
    rng = np.random.default_rng(3)
    a, b, v = rng.random((6, 6)), np.asfortranarray(rng.random((6, 6))), rng.random(6)
    return a, b, v, np.array([1, 3, 0, 5, 3, 2]), rng.random(6) + 1j * rng.random(6)


@functools.cache
def function_of(body):
    names = dict(globals(), copy=copy, math=math, numbers=numbers, pickle=pickle, scipy=scipy)
    names |= {"as_strided": as_strided, "sliding_window_view": sliding_window_view, "pool": ThreadPoolExecutor}
    exec(f"def idiom(a, b, v, k, z):\n    {body}", names)
    return names["idiom"]


@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::DeprecationWarning")
@pytest.mark.parametrize("replay", [False, True], ids=["plain", "replay"])
@pytest.mark.parametrize("body", IDIOMS, ids=lambda body: body[:40])
def test_it_does_what_numpy_does(body, replay):
    plain, jitted = arguments(), surestep.jit(function_of(body), replay=replay)
    expected = leaves(function_of(body)(*plain))
    for _ in range(2):
        changed = arguments()
        actual = leaves(jitted(*changed))
        assert_agree(actual + list(changed), expected + list(plain))
        assert list(map(type, actual)) == list(map(type, expected))


Pair = namedtuple("Pair", "left right")


@pytest.mark.parametrize("replay", [False, True])
def test_arrays_inside_arguments_are_part_of_the_step(replay):
    @surestep.jit(replay=replay)
    def advance(state, pair, history):
        state["u"] += 1
        state["v"] = np.sqrt(pair.left - state["u"])
        history.append(state["v"].sum())
        return state, Pair(pair.right, pair.left * 2)

    u, pair, history = np.zeros(2), Pair(np.full(2, 2.0), np.ones(2)), [np.zeros(1)]
    state = {"u": u}
    for total in [2, 0]:
        same, swapped = advance(state, pair, history)
        assert same is state and state["u"] is u and type(swapped) is Pair and swapped.left is pair.right
        assert type(state["v"]) is np.ndarray and history[-1] == total
    with pytest.raises(surestep.Refused):
        advance(state, pair, history)
    assert u.tolist() == [2, 2] and state["v"].tolist() == [0, 0] and len(history) == 3


def test_an_argument_is_also_seen_under_its_other_name():
    x = np.ones(10_000)

    @surestep.jit
    def twice(y):
        y *= 3
        return y + x

    assert (twice(x) == 6).all()


def test_arrays_of_other_byte_orders_and_types_are_all_or_nothing_too():
    @surestep.jit
    def update(x, names):
        names[0] = "b"
        x -= 1
        x[:] = np.sqrt(x)

    x, names = np.array([5.0, 1.0], ">f8"), np.array(["a"])
    update(x, names)
    names[0] = "a"
    with pytest.raises(surestep.Refused):
        update(x, names)
    assert (x.tolist(), names[0]) == ([2, 0], "a")


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_nan_from_a_loop_over_elements_is_refused_and_undone():
    @surestep.jit
    def roots(x):
        for i in range(len(x)):
            x[i] = np.sqrt(x[i] - 1)

    for size in [3, 5000]:
        x = np.full(size, 5.0)
        x[-1] = 0
        with pytest.raises(surestep.Refused):
            roots(x)
        assert (x[:-1] == 5).all()
    with pytest.raises(surestep.Refused):
        surestep.jit(lambda x: np.sqrt(x[0] - 9))(np.ones(1))


def test_guards_may_look_at_nan_but_a_branch_may_not():
    gaps = np.array([1.0, np.nan, 3.0])
    assert surestep.jit(lambda x: sum(value for value in x if not np.isnan(value)))(gaps) == 4
    assert surestep.jit(lambda x: np.nanmedian(x) + x[~np.isnan(x)].sum())(gaps) == 6
    with pytest.raises(surestep.Refused):
        surestep.jit(lambda x: 1 if x.sum() < 9 else 2)(gaps)


def test_equal_masks_need_no_value():
    def invert(x):
        x[(x > 0) & (x < 9)] = 1 / x[(x > 0) & (x < 9)]

    assert "asked for a value: nothing" in surestep.jit(invert).explain(np.arange(4.0))


def test_memory_stays_flat():
    resource = pytest.importorskip("resource")

    @surestep.jit
    def relax(u, rounds):
        for i in range(rounds):
            u[1:-1] = 0.5 * (u[2:] + u[:-2])
            u[i % 7] = np.sort(u[:9])[4]
        return u * 2

    u, peaks = np.linspace(0, 1, 3000), []
    for _ in range(3):
        for _ in range(300):
            relax(u, 10)
        relax(u, 5000)
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    assert peaks[2] - peaks[0] < 2048
