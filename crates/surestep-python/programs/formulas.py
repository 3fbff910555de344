"""Formulas that treat each element alone."""

import numpy as np
from scipy.special import erf

from programs.program import Arguments, Array, Program, Random


def normal_cdf(x: Array) -> Array:
    return 0.5 * (1 + erf(x / np.sqrt(2)))


def option_prices(spot: Array, strike: Array, years: Array, rate: float, volatility: float) -> tuple[Array, Array]:
    spread = volatility * np.sqrt(years)
    d1 = (np.log(spot / strike) + (rate + 0.5 * volatility**2) * years) / spread
    d2 = d1 - spread
    discounted = strike * np.exp(-rate * years)
    call = spot * normal_cdf(d1) - discounted * normal_cdf(d2)
    return call, call - spot + discounted


def options(rng: Random, n: int) -> Arguments:
    return rng.uniform(10, 50, n), rng.uniform(10, 50, n), rng.uniform(0.25, 2, n), 0.03, 0.2


def great_circle(lat1: Array, lon1: Array, lat2: Array, lon2: Array) -> Array:
    h = np.sin((lat2 - lat1) / 2) ** 2 + np.cos(lat1) * np.cos(lat2) * np.sin((lon2 - lon1) / 2) ** 2
    return 2 * 6371.0 * np.arctan2(np.sqrt(h), np.sqrt(1 - h))


def places(rng: Random, n: int) -> Arguments:
    return tuple(rng.uniform(-1.4, 1.4, n) for _ in range(4))


def blend_counts(first: Array, second: Array, gain: np.int64, offset: np.int64) -> Array:
    return np.clip(first, 16, 235) * gain + second * 3 + offset


def counts(rng: Random, n: int) -> Arguments:
    return rng.integers(0, 256, (n, n)), rng.integers(0, 256, (n, n)), np.int64(5), np.int64(-7)


def adam(weights: Array, gradient: Array, mean: Array, variance: Array, rate: float) -> None:
    mean *= 0.9
    mean += 0.1 * gradient
    variance[:] = 0.999 * variance + 0.001 * gradient**2
    weights -= rate * mean / (np.sqrt(variance) + 1e-8)


def optimizer_state(rng: Random, n: int) -> Arguments:
    weights, gradient, mean = (rng.standard_normal(n, np.float32) for _ in range(3))
    return weights, gradient, mean, rng.random(n, np.float32) + 0.1, 1e-3


def mandelbrot(width: int, height: int, rounds: int) -> Array:
    c = np.linspace(-2.0, 0.6, width) + 1j * np.linspace(-1.2, 1.2, height)[:, None]
    z = np.zeros(c.shape, dtype=np.complex128)
    escape = np.zeros(c.shape, dtype=np.int64)
    for n in range(rounds):
        inside = np.less(abs(z), 2.0)
        escape[inside] = n
        z[inside] = z[inside] ** 2 + c[inside]
    escape[escape == rounds - 1] = 0
    return escape


def julia(width: int, height: int, rounds: int) -> Array:
    """Drops each point as it escapes, so the arrays shrink."""
    rows, columns = np.mgrid[0:height, 0:width]
    z = np.linspace(-1.5, 1.5, width)[columns] + 1j * np.linspace(-1.0, 1.0, height)[rows]
    escape = np.zeros(z.shape, dtype=np.int32)
    rows.shape = columns.shape = z.shape = width * height
    for n in range(rounds):
        if not len(z):
            break
        np.multiply(z, z, z)
        np.add(z, -0.4 + 0.6j, z)
        gone = abs(z) > 2.0
        escape[rows[gone], columns[gone]] = n + 1
        np.logical_not(gone, gone)
        z, rows, columns = z[gone], rows[gone], columns[gone]
    return escape.T


def picture(rng: Random, n: int) -> Arguments:
    return n + 3, n, 30


PROGRAMS = [
    Program(option_prices, options, "elementwise", (37, 93_000, 6_800_000)),
    Program(great_circle, places, "elementwise", (37, 130_000, 7_400_000)),
    Program(blend_counts, counts, "elementwise", (9, 1_300, 2_900)),
    Program(adam, optimizer_state, "elementwise", (37, 1_100_000, 11_000_000)),
    Program(mandelbrot, picture, "elementwise", (12, 230, 1_800)),
    Program(julia, picture, "other", (12, 290, 2_400)),
]
