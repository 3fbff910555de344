"""Every program that is one step has the same bits on a device as on the host."""

import os

import numpy as np
import pytest

import surestep
from programs import PROGRAMS
from programs.program import outcome

LOOK_AT_VALUES = {
    "channel_flow", "checksum", "conjugate_gradients", "contour_moments", "eliminate", "fold_rna", "julia",
    "parities", "primes_below", "relax", "sparse_product",
}  # fmt: skip
NEED_NUMPY = {"clip_outliers", "gaussian_process", "n_body", "split_step", "vertical_advection"}


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.name)
def test_it_has_the_hosts_bits_or_is_an_error(program):
    on_device = surestep.jit(program.function, device=os.environ.get("SURESTEP_TEST_DEVICE", "simulator"))
    size = program.sizes[0]
    if program.name in LOOK_AT_VALUES | NEED_NUMPY:
        with pytest.raises((TypeError, ValueError, AttributeError, NotImplementedError)):
            on_device(*program.arguments(size))
        return
    expected = outcome(surestep.jit(program.function), program.arguments(size))
    for found, wanted in zip(outcome(on_device, program.arguments(size)), expected, strict=True):
        np.testing.assert_array_equal(np.asarray(found), wanted, strict=True)
