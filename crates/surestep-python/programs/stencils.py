"""Finite differences and image filters, written with slices."""

import numpy as np

from programs.program import Arguments, Array, Program, Random


def heat_rod(steps: int, a: Array, b: Array) -> None:
    for _ in range(steps):
        b[1:-1] = 0.25 * a[:-2] + 0.5 * a[1:-1] + 0.25 * a[2:]
        a[1:-1] = 0.25 * b[:-2] + 0.5 * b[1:-1] + 0.25 * b[2:]


def rod(rng: Random, n: int) -> Arguments:
    return 50, rng.random(n), rng.random(n)


def heat_plate(steps: int, u: Array, r: float) -> None:
    for _ in range(steps):
        u[1:-1, 1:-1] += r * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1])
        u[0, :] = u[1, :]
        u[-1, :] = 1.0


def plate(rng: Random, n: int) -> Arguments:
    return 40, rng.random((n, n + 2)), 0.2


def diffuse(old: Array, new: Array) -> None:
    centre = old[1:-1, 1:-1, 1:-1]
    along_x = old[2:, 1:-1, 1:-1] - 2.0 * centre + old[:-2, 1:-1, 1:-1]
    along_y = old[1:-1, 2:, 1:-1] - 2.0 * centre + old[1:-1, :-2, 1:-1]
    along_z = old[1:-1, 1:-1, 2:] - 2.0 * centre + old[1:-1, 1:-1, :-2]
    new[1:-1, 1:-1, 1:-1] = centre + 0.1 * (along_x + along_y + along_z)


def heat_block(steps: int, a: Array, b: Array) -> None:
    for _ in range(steps):
        diffuse(a, b)
        diffuse(b, a)


def block(rng: Random, n: int) -> Arguments:
    return 10, rng.random((n, n, n)), rng.random((n, n, n))


def maxwell(ez: Array, hx: Array, hy: Array, source: Array) -> None:
    for t in range(len(source)):
        hx[:, :-1] -= 0.5 * (ez[:, 1:] - ez[:, :-1])
        hy[:-1, :] += 0.5 * (ez[1:, :] - ez[:-1, :])
        ez[1:, 1:] += 0.5 * (hy[1:, 1:] - hy[:-1, 1:] - hx[1:, 1:] + hx[1:, :-1])
        ez[0, :] = source[t]


def fields(rng: Random, n: int) -> Arguments:
    return *(rng.random((n, n + 5)) for _ in range(3)), np.sin(0.3 * np.arange(30))


def periodic_laplacian(a: Array) -> Array:
    return np.roll(a, 1, 0) + np.roll(a, -1, 0) + np.roll(a, 1, 1) + np.roll(a, -1, 1) - 4 * a


def gray_scott(steps: int, u: Array, v: Array, feed: float, kill: float) -> tuple[Array, Array]:
    for _ in range(steps):
        reaction = u * v * v
        u = u + 0.16 * periodic_laplacian(u) - reaction + feed * (1 - u)
        v = v + 0.08 * periodic_laplacian(v) + reaction - (feed + kill) * v
    return u, v


def chemicals(rng: Random, n: int) -> Arguments:
    return 20, rng.uniform(0.5, 1, (n, n)), rng.uniform(0, 0.25, (n, n)), 0.035, 0.06


def limited(flux: Array, slope: Array) -> Array:
    return np.where(flux * slope > 0, 0, flux)


def horizontal_diffusion(q: Array, out: Array, weight: Array) -> None:
    """Fourth-order smoothing of a weather field, with no flux up the gradient."""
    lap = 4.0 * q[1:-1, 1:-1] - (q[2:, 1:-1] + q[:-2, 1:-1] + q[1:-1, 2:] + q[1:-1, :-2])
    fx = limited(lap[1:, 1:-1] - lap[:-1, 1:-1], q[2:-1, 2:-2] - q[1:-2, 2:-2])
    fy = limited(lap[1:-1, 1:] - lap[1:-1, :-1], q[2:-2, 2:-1] - q[2:-2, 1:-2])
    out[:, :, :] = q[2:-2, 2:-2] - weight * (fx[1:] - fx[:-1] + fy[:, 1:] - fy[:, :-1])


def atmosphere(rng: Random, n: int) -> Arguments:
    return rng.random((n + 4, n + 4, 40)), np.zeros((n, n, 40)), rng.random((n, n, 40))


def box_sum(a: Array) -> Array:
    rows = a[:-2] + a[1:-1] + a[2:]
    return rows[:, :-2] + rows[:, 1:-1] + rows[:, 2:]


def corner_response(image: Array) -> Array:
    dx = (image[1:-1, 2:] - image[1:-1, :-2]) / 2
    dy = (image[2:, 1:-1] - image[:-2, 1:-1]) / 2
    xx, yy, xy = box_sum(dx * dx), box_sum(dy * dy), box_sum(dx * dy)
    return xx * yy - xy**2 - 0.05 * (xx + yy) ** 2


def photograph(rng: Random, n: int) -> Arguments:
    return (rng.random((n, n + 7), np.float32),)


def life(steps: int, cells: Array) -> None:
    for _ in range(steps):
        around = box_sum(cells) - cells[1:-1, 1:-1]
        cells[1:-1, 1:-1] = (around == 3) | ((around == 2) & (cells[1:-1, 1:-1] == 1))


def board(rng: Random, n: int) -> Arguments:
    return 20, rng.integers(0, 2, (n, n), np.uint8)


def relax(u: Array, tolerance: float) -> tuple[int, float]:
    sweeps = 0
    while True:
        new = 0.25 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2])
        change = np.abs(new - u[1:-1, 1:-1]).max()
        u[1:-1, 1:-1] = new
        sweeps += 1
        if change < tolerance:
            return sweeps, change


def hot_edge(rng: Random, n: int) -> Arguments:
    u = np.zeros((n, n))
    u[0] = 1 + rng.random(n) / 10
    return u, 4e-3


PROGRAMS = [
    Program(heat_rod, rod, "stencil", (37, 78_000, 1_500_000)),
    Program(heat_plate, plate, "stencil", (11, 280, 1_400)),
    Program(heat_block, block, "stencil", (7, 43, 110)),
    Program(maxwell, fields, "stencil", (11, 260, 1_500)),
    Program(gray_scott, chemicals, "stencil", (11, 230, 1_300)),
    Program(horizontal_diffusion, atmosphere, "stencil", (5, 110, 490)),
    Program(corner_response, photograph, "stencil", (11, 720, 3_400)),
    Program(life, board, "stencil", (19, 1_100, 6_400)),
    Program(relax, hot_edge, "stencil", (11, 250, 1_600)),
]
