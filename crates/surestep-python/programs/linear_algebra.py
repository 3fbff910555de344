"""Products, and factorizations that go by rows or by single elements."""

import numpy as np

from programs.program import Arguments, Array, Program, Random


def matrices(rng: Random, n: int) -> Arguments:
    return rng.random((n, n)), rng.random((n, n + 3)), rng.random((n + 3, n))


def definite(rng: Random, n: int) -> Arguments:
    a = rng.random((n, n))
    return (a + a.T + 2 * n * np.eye(n),)


def system(rng: Random, n: int) -> Arguments:
    return *definite(rng, n), rng.random(n)


def tall(rng: Random, n: int) -> Arguments:
    return (rng.standard_normal((2 * n, n)),)


def accumulate_product(c: Array, a: Array, b: Array) -> None:
    c[:] = 1.5 * a @ b + 0.5 * c


def update_and_apply(a: Array, x: Array) -> Array:
    a += np.outer(x, x[::-1])
    return (a @ x) @ a


def lower_gram(c: Array, a: Array, b: Array) -> None:
    for i in range(a.shape[0]):
        c[i, : i + 1] *= 0.5
        for k in range(a.shape[1]):
            c[i, : i + 1] += a[i, k] * b[k, : i + 1]


def rotate_tensor(t: Array, basis: Array) -> None:
    p, q, r = t.shape
    t[:] = np.reshape(np.reshape(t, (p, q, 1, r)) @ basis, (p, q, r))


def tensor(rng: Random, n: int) -> Arguments:
    return rng.random((n, n + 1, 48)), rng.random((48, 48))


def correlation(samples: Array) -> Array:
    count, n = samples.shape
    samples -= np.mean(samples, axis=0)
    samples /= np.sqrt(count) * np.std(samples, axis=0)
    out = np.eye(n, dtype=samples.dtype)
    for i in range(n - 1):
        out[i + 1 :, i] = out[i, i + 1 :] = samples[:, i] @ samples[:, i + 1 :]
    return out


def lu(a: Array) -> None:
    n = len(a)
    for k in range(n):
        for j in range(k, n):
            a[k, j] -= a[k, :k] @ a[:k, j]
        for i in range(k + 1, n):
            a[i, k] = (a[i, k] - a[i, :k] @ a[:k, k]) / a[k, k]


def cholesky(a: Array) -> None:
    for j in range(len(a)):
        a[j, j] = np.sqrt(a[j, j] - np.dot(a[j, :j], a[j, :j]))
        for i in range(j + 1, len(a)):
            a[i, j] -= np.dot(a[i, :j], a[j, :j])
            a[i, j] /= a[j, j]


def eliminate(a: Array, b: Array) -> Array:
    """Gaussian elimination with row pivoting, then back substitution."""
    n = len(b)
    for k in range(n - 1):
        pivot = k + int(np.argmax(np.abs(a[k:, k])))
        if pivot != k:
            a[[k, pivot]] = a[[pivot, k]]
            b[k], b[pivot] = b[pivot], b[k]
        factors = a[k + 1 :, k] / a[k, k]
        a[k + 1 :, k:] -= factors[:, None] * a[k, k:]
        b[k + 1 :] -= factors * b[k]
    x = np.empty_like(b)
    for i in reversed(range(n)):
        x[i] = (b[i] - a[i, i + 1 :] @ x[i + 1 :]) / a[i, i]
    return x


def shuffled_system(rng: Random, n: int) -> Arguments:
    a, b = system(rng, n)
    return rng.permutation(a), b


def gram_schmidt(a: Array) -> tuple[Array, Array]:
    n = a.shape[1]
    q, r = np.zeros_like(a), np.zeros((n, n))
    for k in range(n):
        r[k, k] = np.linalg.norm(a[:, k])
        q[:, k] = a[:, k] / r[k, k]
        for j in range(k + 1, n):
            r[k, j] = np.dot(q[:, k], a[:, j])
            a[:, j] -= r[k, j] * q[:, k]
    return q, r


def sparse_product(starts: Array, columns: Array, values: Array, x: Array) -> Array:
    y = np.empty(starts.size - 1, values.dtype)
    for row in range(starts.size - 1):
        first, end = starts[row], starts[row + 1]
        y[row] = values[first:end] @ x[columns[first:end]]
    return y


def sparse_rows(rng: Random, n: int) -> Arguments:
    starts = np.concatenate([[0], np.cumsum(rng.integers(0, 12, n))]).astype(np.uint32)
    return starts, rng.integers(0, n, starts[-1], np.uint32), rng.random(starts[-1]), rng.random(n)


def conjugate_gradients(a: Array, b: Array) -> Array:
    x, residual, direction = np.zeros_like(b), b.copy(), b.copy()
    error = residual @ residual
    while np.sqrt(error) > 1e-12:
        image = a @ direction
        length = error / (direction @ image)
        x += length * direction
        residual -= length * image
        error, previous = residual @ residual, error
        direction = residual + error / previous * direction
    return x


PROGRAMS = [
    Program(accumulate_product, matrices, "other", (9, 560, 2_600)),
    Program(update_and_apply, system, "other", (9, 2_100, 9_000)),
    Program(lower_gram, matrices, "other", (9, 65, 630)),
    Program(rotate_tensor, tensor, "other", (3, 170, 1_200)),
    Program(correlation, tall, "other", (9, 350, 1_500)),
    Program(lu, definite, "other", (9, 73, 650)),
    Program(cholesky, definite, "other", (9, 110, 920)),
    Program(eliminate, shuffled_system, "other", (9, 230, 1_500)),
    Program(gram_schmidt, tall, "other", (9, 69, 350)),
    Program(sparse_product, sparse_rows, "other", (37, 3_200, 220_000)),
    Program(conjugate_gradients, system, "other", (9, 1_900, 12_000)),
]
