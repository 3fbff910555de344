"""Sums, extremes and statistics."""

import numpy as np

from programs.program import Arguments, Array, Program, Random


def softmax(scores: Array) -> Array:
    shifted = np.exp(scores - np.max(scores, axis=-1, keepdims=True))
    return shifted / np.sum(shifted, axis=-1, keepdims=True)


def attention_scores(rng: Random, n: int) -> Arguments:
    return (rng.standard_normal((n, 2, 8, 128), np.float32),)


def standardize(samples: Array) -> Array:
    deviation = samples.std(axis=0)
    deviation[deviation < 1e-6] = 1.0
    return (samples - samples.mean(axis=0)) / deviation


def table(rng: Random, n: int) -> Arguments:
    samples = rng.normal(3, 2, (n, 200))
    samples[:, 7] = 0
    return (samples,)


def accelerations(position: Array, mass: Array) -> Array:
    x, y, z = position[:, 0:1], position[:, 1:2], position[:, 2:3]
    dx, dy, dz = x.T - x, y.T - y, z.T - z
    pull = dx**2 + dy**2 + dz**2
    pull[pull > 0] = (pull[pull > 0] + 0.01) ** -1.5
    return np.hstack(((dx * pull) @ mass, (dy * pull) @ mass, (dz * pull) @ mass))


def n_body(steps: int, position: Array, velocity: Array, mass: Array, dt: float) -> Array:
    velocity -= np.mean(mass * velocity, axis=0) / np.mean(mass)
    energy = np.ndarray(steps, dtype=np.float64)
    for step in range(steps):
        velocity += dt * accelerations(position, mass)
        position += dt * velocity
        energy[step] = 0.5 * np.sum(mass * velocity**2)
    return energy


def stars(rng: Random, n: int) -> Arguments:
    return 5, rng.standard_normal((n, 3)), rng.standard_normal((n, 3)), rng.uniform(1, 2, (n, 1)) / n, 0.01


def nearest_centres(points: Array, centres: Array) -> tuple[Array, float]:
    distances = ((points[:, np.newaxis, :] - centres[np.newaxis, :, :]) ** 2).sum(axis=2)
    return distances.argmin(axis=1), distances.min(axis=1).sum()


def clusters(rng: Random, n: int) -> Arguments:
    return rng.random((n, 4)), rng.random((16, 4))


def shift_by_diagonal(a: Array) -> Array:
    total = 0.0
    for i in range(a.shape[0]):
        total += np.tanh(a[i, i])
    return a + total


def square(rng: Random, n: int) -> Arguments:
    return (rng.random((n, n)),)


def radial_profile(intensity: Array, radius: Array, rings: int) -> Array:
    width = radius.max() / rings
    profile = np.zeros(rings)
    for ring in range(rings):
        within = np.logical_and(ring * width <= radius, radius < (ring + 1) * width)
        profile[ring] = intensity[within].mean()
    return profile


def radial_histogram(intensity: Array, radius: Array, rings: int) -> Array:
    pixels = np.histogram(radius, rings)[0]
    return np.histogram(radius, rings, weights=intensity)[0] / pixels


def detector(rng: Random, n: int) -> Arguments:
    return rng.random(n), rng.random(n), 16


def log_likelihood(x: Array, means: Array, deviations: Array, weights: Array) -> float:
    """Of a mixture of Gaussians."""
    z = (x[:, None] - means) / deviations
    terms = np.log(weights / deviations) - 0.5 * z**2 - 0.5 * np.log(2 * np.pi)
    largest = terms.max(axis=1)
    return np.sum(largest + np.log(np.exp(terms - largest[:, None]).sum(axis=1)))


def mixture(rng: Random, n: int) -> Arguments:
    return rng.standard_normal(n), rng.standard_normal(8), rng.uniform(0.5, 2, 8), rng.dirichlet(np.ones(8))


PROGRAMS = [
    Program(softmax, attention_scores, "reduction", (2, 1_200, 10_000)),
    Program(standardize, table, "reduction", (9, 12_000, 89_000)),
    Program(n_body, stars, "reduction", (9, 390, 2_600)),
    Program(nearest_centres, clusters, "reduction", (37, 17_000, 610_000)),
    Program(shift_by_diagonal, square, "reduction", (9, 2_600, 6_000)),
    Program(radial_profile, detector, "reduction", (300, 350_000, 10_000_000)),
    Program(log_likelihood, mixture, "reduction", (37, 87_000, 6_600_000)),
    Program(radial_histogram, detector, "other", (300, 550_000, 39_000_000)),
]
