"""What `jit` promises of every call."""

import inspect
import signal
import warnings

import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose, assert_array_equal

import surestep
from programs.stencils import relax


def line_of(function, text):
    lines, first = inspect.getsourcelines(function)
    return first + next(offset for offset, line in enumerate(lines) if text in line)


def test_it_decorates_with_or_without_parentheses():
    def double(x, *, by=2):
        """Doubles."""
        return x * by

    for jitted in [surestep.jit(double), surestep.jit()(double), surestep.jit(replay=True, threads=1)(double)]:
        assert_array_equal(jitted(np.arange(3.0)), [0, 2, 4])
        assert_array_equal(jitted(by=3, x=np.arange(3.0)), [0, 3, 6])
        assert (jitted.__name__, jitted.__doc__) == ("double", "Doubles.")
        assert inspect.signature(jitted) == inspect.signature(double)


def test_it_decorates_a_method():
    class Spring:
        stiffness = 3.0

        @surestep.jit
        def force(self, x):
            return -self.stiffness * x

    assert_array_equal(Spring().force(np.ones(2)), [-3, -3])


@pytest.mark.parametrize("options", [{"nonfinite": "ignore"}, {"threads": 0}])
def test_a_bad_option_is_an_error(options):
    with pytest.raises(ValueError):
        surestep.jit(np.negative, **options)


def test_the_python_runs_on_every_call():
    signs = []

    @surestep.jit
    def make_positive(x):
        signs.append(bool(x.sum() > 0))
        return x if signs[-1] else -x

    for value in [1.0, -1.0, 2.0]:
        assert_array_equal(make_positive(np.full(3, value)), np.full(3, abs(value)))
    assert signs == [True, False, True]


@pytest.mark.parametrize("maker", ["zeros", "empty", "ndarray"])
def test_it_fills_arrays_of_its_own(maker):
    @surestep.jit(strict=True)
    def table(x):
        out = getattr(np, maker)((2, len(x)), dtype=np.float32)
        out[0], out[1] = x, x * x
        return out

    assert_array_equal(table(np.arange(3.0)), np.array([[0, 1, 2], [0, 1, 4]], np.float32), strict=True)


def test_results_are_real_also_inside_containers():
    result = surestep.jit(lambda x: ([x + 1, x.sum()], {"largest": (x.argmax(),)}, "text"))(np.arange(3.0))
    assert type(result) is tuple and type(result[0]) is list and result[2] == "text"
    assert [type(item) for item in result[0]] == [np.ndarray, np.float64]
    assert type(result[1]["largest"][0]) is np.int64


def test_an_argument_that_is_returned_is_itself():
    @surestep.jit
    def increment(x):
        x += 1
        return x, x[1:]

    x = np.zeros(3)
    whole, tail = increment(x)
    assert whole is x and np.shares_memory(tail, x)
    assert_array_equal(x, [1, 1, 1])


LAYOUTS = {
    "rows": lambda a: a,
    "columns": lambda a: a.T,
    "gaps": lambda a: a[::2, 1::3],
    "reversed": lambda a: a[::-1, ::-1],
    "field": lambda a: a.view(np.complex128).imag,
    "empty": lambda a: a[:0],
    "no axes": lambda a: a[2, 3, ...],
}


@pytest.mark.parametrize("view", LAYOUTS.values(), ids=LAYOUTS)
def test_an_argument_of_any_layout_is_changed_in_place(view):
    def update(x):
        x[...] = 2 * x + 1
        return x.sum()

    actual, expected = np.arange(48.0).reshape(6, 8), np.arange(48.0).reshape(6, 8)
    assert surestep.jit(update)(view(actual)) == update(view(expected))
    assert_array_equal(actual, expected)


def test_an_argument_is_not_copied():
    # A copy would take eight terabytes.
    huge = np.broadcast_to(np.arange(4.0), (2**38, 4))
    assert_array_equal(surestep.jit(lambda x: x[-1] + x[5])(huge), [0, 2, 4, 6])


def refuse(x):
    x[1:2] = np.log(-x[:1])


def fail(x):
    raise KeyError("lost")


def interrupt(x):
    signal.raise_signal(signal.SIGINT)


@pytest.mark.parametrize("size", [5, 300_000])
@pytest.mark.parametrize("asks", [False, True], ids=["pending", "run"])
@pytest.mark.parametrize(
    ("ending", "error"), [(refuse, surestep.Refused), (fail, KeyError), (interrupt, KeyboardInterrupt)]
)
def test_a_call_that_does_not_end_well_changes_nothing(ending, error, asks, size):
    @surestep.jit
    def update(x, y):
        x *= 3
        y[::2] = 7
        if asks:
            assert x.min() >= 3
        ending(x)

    x, y = np.linspace(1, 2, size), np.arange(size)
    before = x.tobytes(), y.tobytes()
    with pytest.raises(error):
        update(x, y)
    assert (x.tobytes(), y.tobytes()) == before


@pytest.mark.parametrize("replay", [False, True])
def test_a_refusal_says_where_it_began(replay):
    def entropy(p):
        terms = p * np.log(p)
        return -terms.sum(axis=0)

    jitted, p = surestep.jit(entropy, replay=replay), np.full((4, 5), 0.25)
    jitted(p)
    p[2, 3] = -0.5
    with pytest.raises(FloatingPointError) as caught:
        jitted(p)
    refusal = caught.value
    assert type(refusal) is surestep.Refused
    assert (refusal.element, refusal.operation, refusal.operands) == ((2, 3), "log", (-0.5,))
    assert (refusal.file, refusal.line) == (__file__, line_of(entropy, "np.log"))


def test_nan_passes_where_it_is_allowed():
    assert_array_equal(surestep.jit(np.sqrt, nonfinite="allow")(np.array([4.0, -1.0])), [2, np.nan])


MISTAKES = {
    "broadcast": lambda x: x + x[:, :2],
    "index": lambda x: x[7],
    "indices": lambda x: x[np.array([0, 7])],
    "axis": lambda x: x.sum(axis=2),
    "reshape": lambda x: x.reshape(5),
    "product": lambda x: x @ x,
    "empty": lambda x: x[:0].max(),
    "truth": lambda x: bool(x),
    "type": lambda x: x & x,
    "cast": lambda x: x.astype(int).__iadd__(0.5),
    "overflow": lambda x: x.astype(np.int8) + 1000,
    "attribute": lambda x: x.nothing,
    "singular": lambda x: np.linalg.inv(x[:, :2]),
}


@pytest.mark.filterwarnings("ignore:.*NumPy")
@pytest.mark.parametrize("mistake", MISTAKES.values(), ids=MISTAKES)
def test_other_errors_have_numpy_s_type(mistake):
    with pytest.raises(Exception) as expected:
        mistake(np.ones((2, 3)))
    public = next(kind for kind in expected.type.__mro__ if "._" not in kind.__module__)
    with pytest.raises(public):
        surestep.jit(mistake)(np.ones((2, 3)))


LACKING = {
    "solve": lambda a: np.linalg.solve(a + 1, a[0]) * 2,
    "sort": lambda a: np.sort(-a) * 2,
    "fft": lambda a: np.fft.fft(a + 1) * 2,
}


@pytest.mark.parametrize("name", LACKING)
def test_numpy_does_what_is_lacking_with_one_warning(name):
    jitted, a = surestep.jit(LACKING[name]), np.eye(3)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(2):
            assert_allclose(jitted(a), LACKING[name](a))
    assert len(caught) == 1 and name in str(caught[0].message)


@pytest.mark.parametrize("name", LACKING)
def test_strict_makes_what_is_lacking_an_error(name):
    with pytest.raises(Exception, match=name):
        surestep.jit(LACKING[name], strict=True)(np.eye(3))


@pytest.mark.filterwarnings("ignore:.*NumPy")
def test_scipy_takes_deferred_arrays():
    def exponential(a):
        return scipy.linalg.expm(a / 2) + 1

    assert_allclose(surestep.jit(exponential)(np.eye(3)), exponential(np.eye(3)))


@pytest.mark.filterwarnings("ignore")
def test_what_numpy_gives_is_checked():
    @surestep.jit
    def transform(x, out):
        out[:] = np.fft.fft(x).real

    out = np.zeros(4)
    with pytest.raises(surestep.Refused):
        transform(np.full(4, 1e308), out)
    assert not out.any()


def test_replay_skips_the_python_for_arguments_of_the_same_form():
    shapes = []

    @surestep.jit(replay=True)
    def decay(x, rate):
        shapes.append(x.shape)
        x *= rate
        return x.sum()

    x = np.ones(4)
    assert [decay(x, 0.5), decay(x, 0.25), decay(np.ones(4), 2.0)] == [2, 0.5, 8]
    assert shapes == [(4,)]
    assert decay(np.ones((2, 3)), 2.0) == 12


def test_replay_follows_a_number_that_python_looks_at():
    @surestep.jit(replay=True)
    def halve(x, times, floor):
        for _ in range(times):
            x = x / 2
        return x + floor if floor > 0 else x

    assert [halve(np.full(1, 8.0), *rest)[0] for rest in [(1, 0.0), (2, 0.0), (2, 0.5)]] == [4, 2, 2.5]


def test_a_call_that_asked_for_a_value_is_not_replayed():
    magnitude = surestep.jit(lambda x: x if x[0] > 0 else -x, replay=True)
    assert [magnitude(np.full(2, value))[0] for value in [1.0, -2.0, 3.0]] == [1, 2, 3]


def test_explain_tells_kernels_memory_and_each_request_for_a_value():
    u = np.pad(np.zeros((30, 30)), 1, constant_values=1)
    told = str(surestep.jit(relax).explain(u, 1e-2))
    assert "kernel" in told and "memory" in told.lower()
    assert f"stencils.py:{line_of(relax, 'if change < tolerance')}" in told


@pytest.mark.filterwarnings("ignore:.*NumPy")
def test_explain_tells_what_was_left_to_numpy():
    assert "sort" in str(surestep.jit(LACKING["sort"]).explain(np.eye(3)))
