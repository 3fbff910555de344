"""The embeddings example beside NumPy, ONNX Runtime and PyTorch."""

import inspect
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial

import numpy as np

from benches.reference_model import onnx_embedder
from benches.timing import duration, median_seconds, print_row
from examples.embeddings import Array, Weights, embed, load_weights
from programs.program import assert_agree

# Sentences, and tokens in each.
BATCHES = [(1, 16), (1, 128), (32, 32)]


def torch_seconds(python: str, weights: Weights, tokens: Array, is_token: Array, expected: Array) -> float:
    with tempfile.NamedTemporaryFile(suffix=".npz") as file:
        np.savez(file, allow_pickle=False, tokens=tokens, is_token=is_token, expected=expected, **weights)
        file.flush()
        return float(subprocess.check_output([python, "-m", "benches.sentences_in_torch", file.name]))


def report(torch_python: str) -> None:
    has_torch = subprocess.run([torch_python, "-c", "import torch"], capture_output=True, check=False).returncode == 0
    if not has_torch:
        print("PyTorch is left out. Name an interpreter that has it with --torch.")
    weights, reference = load_weights(), onnx_embedder()
    ways: list[Callable[..., Array]] = [
        partial(embed, weights=weights),
        partial(inspect.unwrap(embed), weights=weights),
        reference,
    ]
    print_row("Embeddings", "Surestep", "NumPy", "ONNX", "PyTorch" if has_torch else "")
    for batch, length in BATCHES:
        tokens = np.random.default_rng(0).integers(1000, 30000, (batch, length))
        is_token = np.ones(tokens.shape, bool)
        expected, seconds = reference(tokens, is_token), []
        for way in ways:
            assert_agree([way(tokens, is_token)], [expected])
            seconds.append(median_seconds(partial(way, tokens, is_token)))
        if has_torch:
            seconds.append(torch_seconds(torch_python, weights, tokens, is_token, expected))
        print_row(f"{batch} x {length} tokens", *map(duration, seconds))
