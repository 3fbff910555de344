"""Complex arithmetic, and calls into LAPACK, FFT and sorting."""

import numpy as np
import scipy.linalg

from programs.linear_algebra import system
from programs.program import Arguments, Array, Program, Random


def complex_normal(rng: Random, *shape: int) -> Array:
    return rng.standard_normal(shape) + 1j * rng.standard_normal(shape)


def contour_moments(coefficients: Array, probe: Array, nodes: Array) -> tuple[Array, Array]:
    """Integrates the inverse of a matrix polynomial around a contour."""
    zeroth = np.zeros(probe.shape, dtype=np.complex128)
    first = np.zeros_like(zeroth)
    for z in nodes:
        matrix = np.zeros(coefficients.shape[1:], dtype=np.complex128)
        for power, coefficient in enumerate(coefficients):
            matrix += np.power(z, power) * coefficient
        solution = np.linalg.solve(matrix, probe)
        if abs(z) < 1.0:
            solution[:] = -solution
        zeroth += solution
        first += z * solution
    return zeroth, first


def matrix_polynomial(rng: Random, n: int) -> Arguments:
    return complex_normal(rng, 3, n, n), complex_normal(rng, n, n // 2), complex_normal(rng, 8)


def gaussian_process(kernel: Array, y: Array) -> tuple[Array, float]:
    lower = np.linalg.cholesky(kernel + 0.1 * np.eye(len(y)))
    whitened = scipy.linalg.solve_triangular(lower, y, lower=True)
    kernel[:] = lower + np.triu(kernel, k=1)
    return whitened, -0.5 * whitened @ whitened - np.log(np.diag(lower)).sum()


def split_step(steps: int, psi: Array, dt: float) -> Array:
    """The nonlinear Schrödinger equation."""
    k = 2 * np.pi * np.fft.fftfreq(psi.size)
    drift = np.exp(-0.5j * dt * k**2)
    for _ in range(steps):
        psi = psi * np.exp(1j * dt * np.abs(psi) ** 2)
        psi = np.fft.ifft(drift * np.fft.fft(psi))
    return psi


def wave_packet(rng: Random, n: int) -> Arguments:
    return 10, complex_normal(rng, 2**n), 0.01


def fourier_transform(x: Array, out: Array) -> None:
    """Radix 2, in Stockham's order, which needs no bit reversal."""
    spectra = np.reshape(x, (1, -1))
    while spectra.shape[1] > 1:
        done, half = spectra.shape[0], spectra.shape[1] // 2
        twiddle = np.exp(-1j * np.pi * np.arange(done) / done)
        even, odd = spectra[:, :half], twiddle[:, np.newaxis] * spectra[:, half:]
        spectra = np.concatenate([even + odd, even - odd])
    out[:] = spectra.ravel()


def signal(rng: Random, n: int) -> Arguments:
    return complex_normal(rng, 2**n), np.zeros(2**n, np.complex128)


def self_energy(green: Array, coupling: Array, neighbours: Array, sigma: Array) -> None:
    """Many products of tiny complex matrices, chosen through a table."""
    for energy in range(1, green.shape[0]):
        for atom in range(neighbours.shape[0]):
            for bond in range(neighbours.shape[1]):
                hop = coupling[atom, bond]
                sigma[energy, atom] += hop @ green[energy - 1, neighbours[atom, bond]] @ hop.conj().T


def lattice(rng: Random, n: int) -> Arguments:
    green, coupling = complex_normal(rng, 4, n, 3, 3), complex_normal(rng, n, 2, 3, 3)
    return green, coupling, rng.integers(0, n, (n, 2), np.int32), np.zeros_like(green)


def clip_outliers(x: Array) -> tuple[Array, float]:
    centre = np.median(x)
    spread = 1.4826 * np.median(np.abs(x - centre))
    kept = np.sort(x[np.abs(x - centre) < 3 * spread])
    return kept, kept.mean()


def measurements(rng: Random, n: int) -> Arguments:
    return (5 + rng.standard_t(2, n),)


PROGRAMS = [
    Program(contour_moments, matrix_polynomial, "other", (6, 150, 890)),
    Program(gaussian_process, system, "other", (9, 780, 3_600)),
    Program(split_step, wave_packet, "other", (5, 13, 19)),
    Program(fourier_transform, signal, "other", (5, 17, 22)),
    Program(self_energy, lattice, "other", (5, 320, 28_000)),
    Program(clip_outliers, measurements, "other", (37, 250_000, 8_300_000)),
]
