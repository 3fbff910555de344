"""The GIL, the pool of threads, and the choice of instruction set."""

import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import surestep

WAYS = {
    "jit": surestep.jit(lambda x: np.sin(x).sum()),
    "replay": surestep.jit(lambda x: np.sin(x).sum(), replay=True),
    "evaluate": lambda x: surestep.evaluate("sum(sin(x))", x=x),
}


@pytest.fixture
def no_preemption():
    """Another thread then runs only where this one lets go of the GIL."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    yield
    sys.setswitchinterval(interval)


@pytest.mark.usefixtures("no_preemption")
@pytest.mark.parametrize("compute", WAYS.values(), ids=WAYS)
def test_the_gil_is_released_while_kernels_run(compute):
    x, go, ran = np.ones(4_000_000), threading.Event(), []
    compute(x)
    thread = threading.Thread(target=lambda: ran.append(go.wait()))
    thread.start()
    go.set()
    deadline = time.monotonic() + 20
    while not ran and time.monotonic() < deadline:
        compute(x)
    assert ran
    thread.join()


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
@pytest.mark.parametrize("compute", WAYS.values(), ids=WAYS)
def test_callers_on_many_threads_share_one_pool(compute):
    x = np.ones(1_000_000)
    expected, before = compute(x), len(os.listdir("/proc/self/task"))
    with ThreadPoolExecutor(8) as callers:
        assert list(callers.map(compute, [x] * 32)) == [expected] * 32
        assert len(os.listdir("/proc/self/task")) <= before + 8


def test_the_number_of_threads_changes_no_bit():
    x, most = np.linspace(0, 9, 1_000_000), surestep.get_num_threads()
    expected = surestep.evaluate("sum(sin(x))", x=x)
    assert surestep.set_num_threads(1) == most
    try:
        assert surestep.get_num_threads() == 1
        assert surestep.evaluate("sum(sin(x))", x=x) == expected
    finally:
        surestep.set_num_threads(most)
    with pytest.raises(ValueError):
        surestep.set_num_threads(0)


def test_an_unknown_instruction_set_is_an_error():
    command = [sys.executable, "-c", "import surestep"]
    done = subprocess.run(command, env=os.environ | {"SURESTEP_ISA": "mmx"}, capture_output=True, check=False)
    assert b"ValueError: SURESTEP_ISA" in done.stderr and b"interpreter" in done.stderr
