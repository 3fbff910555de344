"""Flow solvers, with helper functions and boundary conditions."""

import numpy as np

from programs.program import Arguments, Array, Program, Random


def ddx(f: Array, h: float) -> Array:
    return (f[1:-1, 2:] - f[1:-1, :-2]) / (2 * h)


def ddy(f: Array, h: float) -> Array:
    return (f[2:, 1:-1] - f[:-2, 1:-1]) / (2 * h)


def neighbours(f: Array) -> Array:
    return f[1:-1, 2:] + f[1:-1, :-2] + f[2:, 1:-1] + f[:-2, 1:-1]


def pressure_source(u: Array, v: Array, h: float, dt: float) -> Array:
    ux, uy, vx, vy = ddx(u, h), ddy(u, h), ddx(v, h), ddy(v, h)
    return (ux + vy) / dt - ux**2 - 2 * uy * vx - vy**2


def transported(f: Array, u: Array, v: Array, h: float, dt: float, nu: float) -> Array:
    """The inside of `f` after a step of upwind advection and of viscosity."""
    centre = f[1:-1, 1:-1]
    advection = u[1:-1, 1:-1] * (centre - f[1:-1, :-2]) + v[1:-1, 1:-1] * (centre - f[:-2, 1:-1])
    return centre - dt / h * advection + nu * dt / h**2 * (neighbours(f) - 4 * centre)


def solve_pressure(p: Array, source: Array, h: float, sweeps: int) -> None:
    for _ in range(sweeps):
        old = p.copy()
        p[1:-1, 1:-1] = (neighbours(old) - h**2 * source[1:-1, 1:-1]) / 4
        p[:, -1] = p[:, -2]
        p[:, 0] = p[:, 1]
        p[0, :] = p[1, :]
        p[-1, :] = 0


def cavity_flow(steps: int, sweeps: int, u: Array, v: Array, p: Array, h: float, dt: float, nu: float) -> None:
    source = np.zeros(p.shape)
    for _ in range(steps):
        un, vn = u.copy(), v.copy()
        source[1:-1, 1:-1] = pressure_source(u, v, h, dt)
        solve_pressure(p, source, h, sweeps)
        u[1:-1, 1:-1] = transported(un, un, vn, h, dt, nu) - dt * ddx(p, h)
        v[1:-1, 1:-1] = transported(vn, un, vn, h, dt, nu) - dt * ddy(p, h)
        for velocity in (u, v):
            velocity[0, :] = velocity[-1, :] = 0
            velocity[:, 0] = velocity[:, -1] = 0
        u[-1, :] = 1


def cavity(rng: Random, n: int) -> Arguments:
    h = 2 / (n - 1)
    return 10, 20, rng.random((n, n)) / 100, np.zeros((n, n)), np.zeros((n, n)), h, min(h * h, 1e-2), 0.1


def wrap(f: Array) -> None:
    f[:, 0] = f[:, -2]
    f[:, -1] = f[:, 1]


def channel_flow(u: Array, v: Array, p: Array, h: float, dt: float, force: float) -> int:
    """Pushes fluid between two walls until the flow rate has almost settled."""
    steps, growth = 0, 1.0
    while growth > 0.06:
        un, vn = u.copy(), v.copy()
        source = pressure_source(u, v, h, dt)
        for _ in range(10):
            p[1:-1, 1:-1] = (neighbours(p) - h**2 * source) / 4
            wrap(p)
            p[0, :], p[-1, :] = p[1, :], p[-2, :]
        u[1:-1, 1:-1] = transported(un, un, vn, h, dt, 0.1) - dt * ddx(p, h) + force * dt
        v[1:-1, 1:-1] = transported(vn, un, vn, h, dt, 0.1) - dt * ddy(p, h)
        wrap(u)
        wrap(v)
        growth = (np.sum(u) - np.sum(un)) / np.sum(u)
        steps += 1
    return steps


def channel(rng: Random, n: int) -> Arguments:
    h = 2 / (n - 1)
    dt = min(h * h, 1e-2)
    v = np.pad(rng.random((n - 2, n - 2)), 1) * dt / 100
    return np.zeros((n, n)), v, np.ones((n, n)), h, dt, 1.0


def dam_break(steps: int, depth: Array, discharge: Array, ratio: float) -> None:
    """Shallow water in one dimension, with Rusanov's flux and reflecting ends."""
    for _ in range(steps):
        speed = np.abs(discharge / depth) + np.sqrt(9.81 * depth)
        fastest = np.maximum(speed[1:], speed[:-1])
        momentum = discharge**2 / depth + 0.5 * 9.81 * depth**2
        mass_flux = 0.5 * (discharge[1:] + discharge[:-1] - fastest * np.diff(depth))
        momentum_flux = 0.5 * (momentum[1:] + momentum[:-1] - fastest * np.diff(discharge))
        depth[1:-1] -= ratio * np.diff(mass_flux)
        discharge[1:-1] -= ratio * np.diff(momentum_flux)
        depth[0], depth[-1] = depth[1], depth[-2]
        discharge[0], discharge[-1] = -discharge[1], -discharge[-2]


def reservoir(rng: Random, n: int) -> Arguments:
    return 30, np.where(np.arange(n) < n // 2, 2.0, 1.0) + rng.random(n) / 100, np.zeros(n), 0.1


PROGRAMS = [
    Program(cavity_flow, cavity, "stencil", (11, 120, 1_200)),
    Program(channel_flow, channel, "stencil", (11, 120, 1_200)),
    Program(dam_break, reservoir, "stencil", (37, 54_000, 1_500_000)),
]
