"""Jitted functions and refusals travel to other processes."""

import pickle
import subprocess
import sys

import cloudpickle
import dask.array as da
import numpy as np
import pytest
import xarray as xr
from dask.base import tokenize
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal

import surestep


@surestep.jit
def decorated(x):
    return np.exp(-x) * np.sin(x)


@pytest.fixture(scope="module")
def client():
    cluster = LocalCluster(host="127.0.0.1", n_workers=2, threads_per_worker=2, dashboard_address=None)
    with cluster, Client(cluster) as client:
        yield client


@pytest.fixture
def field():
    return np.random.default_rng(0).uniform(0.1, 9, (60, 40))


def test_a_jitted_function_pickles_with_its_options(field):
    assert_array_equal(pickle.loads(pickle.dumps(decorated))(field), decorated(field))
    assert np.isnan(pickle.loads(pickle.dumps(surestep.jit(np.sqrt, nonfinite="allow")))(-field)).all()
    scale = 3
    assert_array_equal(cloudpickle.loads(cloudpickle.dumps(surestep.jit(lambda x: scale * x)))(field), 3 * field)


def test_the_token_depends_on_the_function_and_its_options_alone(field):
    jitted = surestep.jit(np.sqrt, replay=True)
    token = tokenize(jitted, ensure_deterministic=True)
    jitted(field)
    assert token == tokenize(jitted) == tokenize(surestep.jit(np.sqrt, replay=True))
    assert token != tokenize(surestep.jit(np.cbrt, replay=True))
    assert token != tokenize(surestep.jit(np.sqrt, replay=True, nonfinite="allow"))
    script = "import dask.base, numpy, surestep; print(dask.base.tokenize(surestep.jit(numpy.sqrt, replay=True)))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == token


def test_a_refusal_pickles():
    with pytest.raises(surestep.Refused) as caught:
        surestep.jit(lambda x: np.sqrt(x))(np.array([1.0, -4.0]))
    copy = pickle.loads(pickle.dumps(caught.value))
    assert type(copy) is surestep.Refused and str(copy) == str(caught.value)
    assert (copy.element, copy.operation, copy.operands, copy.file) == ((1,), "sqrt", (-4,), __file__)


def test_map_blocks_gives_the_same_bits_on_every_worker(client, field):
    jitted = surestep.jit(lambda x: np.exp(-x) * np.sin(x))
    assert_array_equal(da.from_array(field, (7, 13)).map_blocks(jitted).compute(), jitted(field))
    answers = [client.submit(jitted, field, workers=[worker], pure=False) for worker in client.nthreads()]
    assert [answer.tobytes() for answer in client.gather(answers)] == [jitted(field).tobytes()] * 2


@pytest.mark.usefixtures("client")
def test_map_overlap_runs_a_stencil(field):
    def laplacian(u):
        return np.roll(u, 1, 0) + np.roll(u, -1, 0) + np.roll(u, 1, 1) + np.roll(u, -1, 1) - 4 * u

    result = da.from_array(field, 20).map_overlap(surestep.jit(laplacian), depth=1, boundary="periodic")
    assert_array_equal(result.compute(), laplacian(field))


@pytest.mark.usefixtures("client")
def test_apply_ufunc_reduces_a_core_dimension(field):
    data = xr.DataArray(field, dims=["place", "time"]).chunk(place=16)
    spread = surestep.jit(lambda x: x.std(axis=-1))
    result = xr.apply_ufunc(spread, data, input_core_dims=[["time"]], dask="parallelized", output_dtypes=[float])
    assert_array_equal(result.values, spread(field))
    assert_allclose(result.values, field.std(axis=-1))


@pytest.mark.usefixtures("client")
def test_a_refusal_on_a_worker_reaches_the_caller(field):
    field[45, 3] = -1
    with pytest.raises(surestep.Refused) as caught:
        da.from_array(field, 20).map_blocks(surestep.jit(lambda x: np.log(x)), dtype=float).compute()
    assert (caught.value.element, caught.value.operation) == ((5, 3), "log")
