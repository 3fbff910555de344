"""Inference with small neural networks. Images are [batch, row, column, channel]."""

import numpy as np

from programs.program import Arguments, Array, Program, Random
from programs.reductions import softmax


def weights(rng: Random, *shape: int) -> Array:
    return rng.standard_normal(shape, np.float32) / np.float32(np.sqrt(np.prod(shape[:-1])))


def relu(x: Array) -> Array:
    return np.maximum(x, 0)


def perceptron(x: Array, w1: Array, b1: Array, w2: Array, b2: Array) -> Array:
    return softmax(relu(x @ w1 + b1) @ w2 + b2)


def dense_layers(rng: Random, n: int) -> Arguments:
    layers = weights(rng, 256, 512), weights(rng, 512), weights(rng, 512, 64), weights(rng, 64)
    return rng.random((n, 256), np.float32), *layers


def convolve(images: Array, kernel: Array) -> Array:
    """A pixel of the result at a time."""
    k = kernel.shape[0]
    batch, rows, columns = images.shape[0], images.shape[1] - k + 1, images.shape[2] - k + 1
    out = np.empty((batch, rows, columns, kernel.shape[3]), dtype=np.float32)
    for i in range(rows):
        for j in range(columns):
            out[:, i, j, :] = np.sum(images[:, i : i + k, j : j + k, :, np.newaxis] * kernel, axis=(1, 2, 3))
    return out


def filter_bank(rng: Random, n: int) -> Arguments:
    return rng.random((4, n, n, 3), np.float32), weights(rng, 3, 3, 3, 16)


def blur(image: Array, kernel: Array) -> Array:
    """A tap of the kernel at a time."""
    rows, columns = image.shape
    padded = np.pad(image, kernel.shape[0] // 2, mode="edge")
    out = np.zeros_like(image)
    for i in range(kernel.shape[0]):
        for j in range(kernel.shape[1]):
            out += kernel[i, j] * padded[i : i + rows, j : j + columns]
    return out


def image_and_kernel(rng: Random, n: int) -> Arguments:
    return rng.random((n, n), np.float32), rng.random((5, 5), np.float32)


def pool(x: Array) -> Array:
    out = np.empty([x.shape[0], x.shape[1] // 2, x.shape[2] // 2, x.shape[3]], dtype=x.dtype)
    for i in range(out.shape[1]):
        for j in range(out.shape[2]):
            out[:, i, j, :] = np.max(x[:, 2 * i : 2 * i + 2, 2 * j : 2 * j + 2, :], axis=(1, 2))
    return out


def read_digits(images: Array, first: Array, second: Array, dense: Array, bias: Array) -> Array:
    x = pool(relu(convolve(images, first)))
    x = pool(relu(convolve(x, second)))
    return np.reshape(x, (len(images), -1)) @ dense + bias


def digits(rng: Random, n: int) -> Arguments:
    layers = weights(rng, 5, 5, 1, 6), weights(rng, 3, 3, 6, 12), weights(rng, 48, 10), weights(rng, 10)
    return rng.random((n, 16, 16, 1), np.float32), *layers


def batch_norm(x: Array) -> Array:
    return (x - np.mean(x, axis=(0, 1, 2), keepdims=True)) / np.sqrt(np.var(x, axis=(0, 1, 2), keepdims=True) + 1e-5)


def residual_block(x: Array, narrow: Array, middle: Array, widen: Array) -> Array:
    padded = np.zeros((x.shape[0], x.shape[1] + 2, x.shape[2] + 2, narrow.shape[3]), dtype=np.float32)
    padded[:, 1:-1, 1:-1, :] = relu(batch_norm(convolve(x, narrow)))
    y = relu(batch_norm(convolve(padded, middle)))
    return relu(batch_norm(convolve(y, widen)) + x)


def bottleneck(rng: Random, n: int) -> Arguments:
    layers = weights(rng, 1, 1, 32, 8), weights(rng, 3, 3, 8, 8), weights(rng, 1, 1, 8, 32)
    return rng.random((4, n, n, 32), np.float32), *layers


PROGRAMS = [
    Program(perceptron, dense_layers, "other", (3, 1_600, 120_000)),
    Program(blur, image_and_kernel, "stencil", (11, 880, 4_600)),
    Program(convolve, filter_bank, "other", (7, 32, 280)),
    Program(read_digits, digits, "other", (2, 52, 4_900)),
    Program(residual_block, bottleneck, "other", (4, 16, 200)),
]
