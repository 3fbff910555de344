"""all-MiniLM-L6-v2 as exported from its reference implementation, under ONNX Runtime."""

from collections.abc import Callable

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download

from examples.embeddings import Array, unit_mean


def onnx_embedder() -> Callable[[Array, Array], Array]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    path = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])

    def embed(tokens: Array, is_token: Array) -> Array:
        feed = {"input_ids": tokens, "attention_mask": is_token.astype(np.int64)}
        (states,) = session.run(None, feed | {"token_type_ids": np.zeros_like(tokens)})
        return unit_mean(states, is_token)

    return embed
