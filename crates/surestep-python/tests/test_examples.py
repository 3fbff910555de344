"""The examples, as a user runs them."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import surestep
from benches.reference_model import onnx_embedder
from examples import climate, embeddings

ROOT = Path(__file__).parent.parent


def run(*arguments, **variables):
    return subprocess.check_output([sys.executable, *arguments], cwd=ROOT, env=os.environ | variables, text=True)


@pytest.fixture(scope="module")
def weights():
    return embeddings.load_weights()


@pytest.fixture(scope="module")
def vectors(weights):
    return embeddings.embed(*embeddings.tokenize(embeddings.SENTENCES), weights)


def test_embeddings_match_the_reference_model(vectors):
    expected = onnx_embedder()(*embeddings.tokenize(embeddings.SENTENCES))
    assert_allclose(vectors, expected, rtol=0, atol=2e-6, strict=True)


def test_a_sentence_has_the_same_bits_alone(weights, vectors):
    for sentence, vector in zip(embeddings.SENTENCES, vectors, strict=True):
        assert embeddings.embed(*embeddings.tokenize([sentence]), weights).tobytes() == vector.tobytes()


@pytest.mark.parametrize("isa", surestep._native.instruction_sets())
def test_a_sentence_has_the_same_bits_on_every_instruction_set(isa, weights):
    # One word, since the interpreter is slow.
    script = "from examples.embeddings import *; print(embed(*tokenize(['step']), load_weights()).tobytes().hex())"
    expected = embeddings.embed(*embeddings.tokenize(["step"]), weights)
    assert run("-c", script, SURESTEP_ISA=isa).strip() == expected.tobytes().hex()


def test_the_embeddings_example_pairs_sentences_by_meaning():
    similarities = np.array([line.split()[:4] for line in run("examples/embeddings.py").splitlines()], float)
    assert (similarities - np.eye(4)).argmax(axis=1).tolist() == [1, 0, 3, 2]


def test_the_climate_example_outgrows_a_worker_and_places_the_bad_reading():
    printed = run("examples/climate.py")
    megabytes, mean = map(float, re.match(r"(\d+) MB give a mean dew point of (\S+) C", printed).groups())
    assert megabytes * 1e6 > 1.5 * climate.WORKER_BYTES
    celsius, humidity = np.meshgrid(np.linspace(0, 30, 2000), np.linspace(20, 100, 2000))
    assert mean == pytest.approx(climate.dew_point.__wrapped__(celsius, humidity).mean(), abs=0.02)
    assert "log" in printed and "climate.py" in printed
    assert "at time=2020-10-27T00:00:00, lat=51.25, lon=7.5" in printed
