"""Prints the seconds that PyTorch's fused layers take to embed the batch in an .npz file. Needs only it and NumPy."""

import sys

import numpy as np
import torch
from torch.nn import functional

from benches.timing import median_seconds

LAYERS, HEADS = 6, 12
tensors = {name: torch.from_numpy(array) for name, array in np.load(sys.argv[1]).items()}


def linear(x: torch.Tensor, name: str) -> torch.Tensor:
    return functional.linear(x, tensors[f"{name}.weight"], tensors[f"{name}.bias"])


def layer_norm(x: torch.Tensor, name: str) -> torch.Tensor:
    return functional.layer_norm(x, x.shape[-1:], tensors[f"{name}.weight"], tensors[f"{name}.bias"], 1e-12)


@torch.inference_mode()
def embed() -> torch.Tensor:
    tokens, is_token = tensors["tokens"], tensors["is_token"]
    x = functional.embedding(tokens, tensors["embeddings.word_embeddings.weight"])
    x += tensors["embeddings.token_type_embeddings.weight"][0]
    x += tensors["embeddings.position_embeddings.weight"][: tokens.shape[1]]
    x = layer_norm(x, "embeddings.LayerNorm")
    for name in (f"encoder.layer.{layer}" for layer in range(LAYERS)):
        query, key, value = (
            linear(x, f"{name}.attention.self.{part}").unflatten(-1, (HEADS, -1)).transpose(1, 2)
            for part in ("query", "key", "value")
        )
        attended = functional.scaled_dot_product_attention(query, key, value, is_token[:, None, None, :])
        x += linear(attended.transpose(1, 2).flatten(2), f"{name}.attention.output.dense")
        x = layer_norm(x, f"{name}.attention.output.LayerNorm")
        x += linear(functional.gelu(linear(x, f"{name}.intermediate.dense")), f"{name}.output.dense")
        x = layer_norm(x, f"{name}.output.LayerNorm")
    return functional.normalize((x * is_token[:, :, None]).sum(dim=1))


torch.set_num_threads(1)
torch.testing.assert_close(embed(), tensors["expected"])
print(median_seconds(embed))
