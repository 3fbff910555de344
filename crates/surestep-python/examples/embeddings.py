"""Sentence embeddings from all-MiniLM-L6-v2, as plain NumPy under `surestep.jit`.

    pip install scipy huggingface_hub safetensors "tokenizers>=1"
    python examples/embeddings.py

A sentence has the same bits alone or in a batch, and on every CPU. The first run downloads 90 MB of weights.
"""

import math
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors.numpy import load_file
from scipy.special import erf
from tokenizers import Padding, Tokenizer, Truncation

import surestep

Array = NDArray[Any]
Weights = dict[str, Array]

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
LAYERS, HEADS, MOST_TOKENS = 6, 12, 256
SENTENCES = [
    "The solver diverged after forty steps.",
    "Our simulation blew up and filled the grid with NaN.",
    "Bake the bread until its crust is dark and it sounds hollow.",
    "A loaf is done when it is brown.",
]


def linear(x: Array, weights: Weights, name: str) -> Array:
    return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]


def layer_norm(x: Array, weights: Weights, name: str) -> Array:
    centred = x - x.mean(axis=-1, keepdims=True)
    deviation = np.sqrt((centred**2).mean(axis=-1, keepdims=True) + 1e-12)
    return centred / deviation * weights[f"{name}.weight"] + weights[f"{name}.bias"]


def attention(x: Array, is_token: Array, weights: Weights, name: str) -> Array:
    batch, length, width = x.shape
    query, key, value = (
        linear(x, weights, f"{name}.{part}").reshape(batch, length, HEADS, -1).swapaxes(1, 2)
        for part in ("query", "key", "value")
    )
    scores = np.where(is_token[:, None, None, :], query @ key.mT / math.sqrt(width // HEADS), -1e30)
    shares = np.exp(scores - scores.max(axis=-1, keepdims=True))
    shares = shares / shares.sum(axis=-1, keepdims=True)
    return (shares @ value).swapaxes(1, 2).reshape(x.shape)


def encoder_layer(x: Array, is_token: Array, weights: Weights, name: str) -> Array:
    attended = attention(x, is_token, weights, f"{name}.attention.self")
    x = x + linear(attended, weights, f"{name}.attention.output.dense")
    x = layer_norm(x, weights, f"{name}.attention.output.LayerNorm")
    hidden = linear(x, weights, f"{name}.intermediate.dense")
    hidden = 0.5 * hidden * (1 + erf(hidden * math.sqrt(0.5)))
    return layer_norm(x + linear(hidden, weights, f"{name}.output.dense"), weights, f"{name}.output.LayerNorm")


def unit_mean(x: Array, is_token: Array) -> Array:
    total = np.where(is_token[:, :, None], x, 0).sum(axis=1)
    return total / np.linalg.norm(total, axis=-1, keepdims=True)


@surestep.jit(replay=True, strict=True)
def embed(tokens: Array, is_token: Array, weights: Weights) -> Array:
    x = weights["embeddings.word_embeddings.weight"][tokens]
    x = x + weights["embeddings.token_type_embeddings.weight"][0]
    x = x + weights["embeddings.position_embeddings.weight"][: tokens.shape[1]]
    x = layer_norm(x, weights, "embeddings.LayerNorm")
    for layer in range(LAYERS):
        x = encoder_layer(x, is_token, weights, f"encoder.layer.{layer}")
    return unit_mean(x, is_token)


def load_weights() -> Weights:
    return load_file(hf_hub_download(MODEL, "model.safetensors"))


def tokenize(sentences: list[str]) -> tuple[Array, Array]:
    """The tokens of each sentence, padded to the longest, and which of them are not padding."""
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).compile()
    encodings = tokenizer.encode_batch(sentences, padding=Padding(), truncation=Truncation(MOST_TOKENS))
    return np.array([each.ids for each in encodings]), np.array([each.attention_mask for each in encodings], bool)


def main() -> None:
    vectors = embed(*tokenize(SENTENCES), load_weights())
    for sentence, similarities in zip(SENTENCES, vectors @ vectors.T, strict=True):
        print(*(f"{similarity:5.2f}" for similarity in similarities), sentence)


if __name__ == "__main__":
    main()
