"""Loops in which each row, column or element needs the one before."""

import numpy as np

from programs.program import Arguments, Array, Program, Random


def smooth_recursively(image: Array, sharpness: float) -> Array:
    """A second-order filter, run down the rows and then back along the columns."""
    pole = np.exp(-sharpness)
    gain, b1, b2 = (1 - pole) ** 2, 2 * pole, -(pole**2)
    down = np.empty_like(image)
    down[:2] = image[:2]
    for i in range(2, image.shape[0]):
        down[i, :] = gain * image[i, :] + b1 * down[i - 1, :] + b2 * down[i - 2, :]
    back = np.empty_like(image)
    back[:, -2:] = down[:, -2:]
    for j in range(image.shape[1] - 3, -1, -1):
        back[:, j] = gain * down[:, j] + b1 * back[:, j + 1] + b2 * back[:, j + 2]
    return back


def noisy_image(rng: Random, n: int) -> Arguments:
    return rng.random((n, n + 4)), 0.25


def vertical_advection(q: Array, wind: Array, dt: float) -> None:
    """An implicit step along the last axis: one tridiagonal system for each column of air."""
    levels = q.shape[2]
    upper = np.ndarray(q.shape, dtype=q.dtype)
    right = np.ndarray(q.shape, dtype=q.dtype)
    upper[:, :, 0] = 0.5 * dt * wind[:, :, 0]
    right[:, :, 0] = q[:, :, 0]
    for k in range(1, levels):
        courant = 0.5 * dt * wind[:, :, k]
        scale = 1.0 / (1.0 + courant * upper[:, :, k - 1])
        upper[:, :, k] = courant * scale
        right[:, :, k] = (q[:, :, k] + courant * right[:, :, k - 1]) * scale
    q[:, :, -1] = right[:, :, -1]
    for k in range(levels - 2, -1, -1):
        q[:, :, k] = right[:, :, k] - upper[:, :, k] * q[:, :, k + 1]


def air_columns(rng: Random, n: int) -> Arguments:
    return rng.random((n, n, 40)), rng.uniform(-1, 1, (n, n, 40)), 0.5


def implicit_sweep(u: Array, r: float) -> None:
    n = u.shape[0]
    explicit = u[:, 1:-1] + r * (u[:, 2:] - 2 * u[:, 1:-1] + u[:, :-2])
    p, q = np.zeros(n), np.empty_like(explicit)
    q[0] = u[0, 1:-1]
    for i in range(1, n - 1):
        pivot = 1 + 2 * r - r * p[i - 1]
        p[i] = r / pivot
        q[i] = (explicit[i] + r * q[i - 1]) / pivot
    for i in range(n - 2, 0, -1):
        u[i, 1:-1] = p[i] * u[i + 1, 1:-1] + q[i]


def alternating_directions(steps: int, u: Array) -> None:
    for _ in range(steps):
        implicit_sweep(u, 0.8)
        implicit_sweep(u.T, 0.8)


def gauss_seidel(steps: int, u: Array) -> None:
    for _ in range(steps):
        for i in range(1, u.shape[0] - 1):
            u[i, 1:-1] = u[i - 1, 1:-1] + u[i + 1, 1:-1] + u[i, 2:]
            for j in range(1, u.shape[1] - 1):
                u[i, j] += u[i, j - 1]
                u[i, j] /= 4.0


def grid(rng: Random, n: int) -> Arguments:
    return 4, rng.random((n, n))


def autoregression(covariance: Array) -> tuple[Array, float]:
    """Levinson's recursion."""
    coefficients = np.zeros(len(covariance) - 1)
    error = covariance[0]
    for k in range(len(coefficients)):
        reflection = (covariance[k + 1] - np.dot(coefficients[:k], np.flip(covariance[1 : k + 1]))) / error
        coefficients[:k] -= reflection * np.flip(coefficients[:k])
        coefficients[k] = reflection
        error *= 1 - reflection * reflection
    return coefficients, error


def covariances(rng: Random, n: int) -> Arguments:
    return (1 / (1 + rng.uniform(1, 2) * np.arange(n)),)


PROGRAMS = [
    Program(smooth_recursively, noisy_image, "other", (9, 490, 6_600)),
    Program(vertical_advection, air_columns, "other", (3, 90, 450)),
    Program(alternating_directions, grid, "other", (9, 190, 2_400)),
    Program(gauss_seidel, grid, "other", (7, 65, 600)),
    Program(autoregression, covariances, "other", (13, 1_500, 44_000)),
]
