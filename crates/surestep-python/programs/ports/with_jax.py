"""Ports to JAX. Loops are `lax` loops, and an argument that the program changes is donated and returned."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

jax.config.update("jax_enable_x64", True)


@dataclass(frozen=True)
class Port:
    """`function` returns the program's results, and then the new value of each argument in `changes`."""

    function: Callable[..., Any]
    static: tuple[int, ...]
    changes: tuple[int, ...]


PORTS: dict[str, Port] = {}


def port(*, static: tuple[int, ...] = (), changes: tuple[int, ...] = ()) -> Callable[[Callable[..., Any]], Any]:
    def register(function: Callable[..., Any]) -> Any:
        compiled = jax.jit(function, static_argnums=static, donate_argnums=changes)
        PORTS[function.__name__] = Port(compiled, static, changes)
        return function

    return register


def repeat(steps: int, body: Callable[..., tuple[Array, ...]], *state: Array) -> tuple[Array, ...]:
    return lax.fori_loop(0, steps, lambda _, state: body(*state), state)


@port()
def option_prices(spot: Array, strike: Array, years: Array, rate: float, volatility: float) -> Any:
    spread = volatility * jnp.sqrt(years)
    d1 = (jnp.log(spot / strike) + (rate + 0.5 * volatility**2) * years) / spread
    discounted = strike * jnp.exp(-rate * years)
    call = 0.5 * (spot * (1 + lax.erf(d1 * 0.5**0.5)) - discounted * (1 + lax.erf((d1 - spread) * 0.5**0.5)))
    return call, call - spot + discounted


@port()
def great_circle(lat1: Array, lon1: Array, lat2: Array, lon2: Array) -> Any:
    h = jnp.sin((lat2 - lat1) / 2) ** 2 + jnp.cos(lat1) * jnp.cos(lat2) * jnp.sin((lon2 - lon1) / 2) ** 2
    return 2 * 6371.0 * jnp.arctan2(jnp.sqrt(h), jnp.sqrt(1 - h))


@port()
def blend_counts(first: Array, second: Array, gain: int, offset: int) -> Any:
    return jnp.clip(first, 16, 235) * gain + second * 3 + offset


@port(changes=(0, 2, 3))
def adam(weights: Array, gradient: Array, mean: Array, variance: Array, rate: float) -> Any:
    mean, variance = 0.9 * mean + 0.1 * gradient, 0.999 * variance + 0.001 * gradient**2
    return weights - rate * mean / (jnp.sqrt(variance) + 1e-8), mean, variance


@port(static=(0, 1, 2))
def mandelbrot(width: int, height: int, rounds: int) -> Any:
    cx, cy = jnp.linspace(-2.0, 0.6, width), jnp.linspace(-1.2, 1.2, height)[:, None]

    def advance(n: int, state: tuple[Array, Array, Array]) -> Any:
        x, y, escape = state
        inside = x * x + y * y < 4
        return jnp.where(inside, x * x - y * y + cx, x), jnp.where(inside, 2 * x * y + cy, y), escape + inside

    zeros = jnp.zeros((height, width))
    escape = lax.fori_loop(0, rounds, advance, (zeros, zeros, zeros.astype(int) - 1))[2]
    return jnp.where(escape == rounds - 1, 0, escape)


@port(static=(0,), changes=(1, 2))
def heat_rod(steps: int, a: Array, b: Array) -> Any:
    def step(a: Array, b: Array) -> Any:
        b = b.at[1:-1].set(0.25 * a[:-2] + 0.5 * a[1:-1] + 0.25 * a[2:])
        return a.at[1:-1].set(0.25 * b[:-2] + 0.5 * b[1:-1] + 0.25 * b[2:]), b

    return repeat(steps, step, a, b)


def inner(f: Array, value: Array) -> Array:
    """A slice update, which XLA does in place. `.at[...].set` is a scatter."""
    return lax.dynamic_update_slice(f, value, (1,) * f.ndim)


def neighbours(f: Array) -> Array:
    return f[1:-1, 2:] + f[1:-1, :-2] + f[2:, 1:-1] + f[:-2, 1:-1]


@port(static=(0,), changes=(1,))
def heat_plate(steps: int, u: Array, r: float) -> Any:
    def step(u: Array) -> Any:
        u = inner(u, u[1:-1, 1:-1] + r * (neighbours(u) - 4 * u[1:-1, 1:-1]))
        return (u.at[0].set(u[1]).at[-1].set(1.0),)

    return repeat(steps, step, u)


@port(static=(0,), changes=(1, 2))
def heat_block(steps: int, a: Array, b: Array) -> Any:
    def diffuse(old: Array, new: Array) -> Array:
        c = slice(1, -1)
        around = old[2:, c, c] + old[:-2, c, c] + old[c, 2:, c] + old[c, :-2, c] + old[c, c, 2:] + old[c, c, :-2]
        return inner(new, 0.4 * old[c, c, c] + 0.1 * around)

    def step(a: Array, b: Array) -> Any:
        b = diffuse(a, b)
        return diffuse(b, a), b

    return repeat(steps, step, a, b)


@port(changes=(0, 1, 2))
def maxwell(ez: Array, hx: Array, hy: Array, source: Array) -> Any:
    def step(t: int, state: tuple[Array, Array, Array]) -> Any:
        ez, hx, hy = state
        hx = hx - 0.5 * jnp.pad(ez[:, 1:] - ez[:, :-1], ((0, 0), (0, 1)))
        hy = hy + 0.5 * jnp.pad(ez[1:] - ez[:-1], ((0, 1), (0, 0)))
        ez = ez + 0.5 * jnp.pad(hy[1:, 1:] - hy[:-1, 1:] - hx[1:, 1:] + hx[1:, :-1], ((1, 0), (1, 0)))
        return ez.at[0].set(source[t]), hx, hy

    return lax.fori_loop(0, len(source), step, (ez, hx, hy))


@port(static=(0,))
def gray_scott(steps: int, u: Array, v: Array, feed: float, kill: float) -> Any:
    def laplacian(a: Array) -> Array:
        return neighbours(jnp.pad(a, 1, mode="wrap")) - 4 * a

    def step(u: Array, v: Array) -> Any:
        reaction = u * v * v
        new_u = u + 0.16 * laplacian(u) - reaction + feed * (1 - u)
        return new_u, v + 0.08 * laplacian(v) + reaction - (feed + kill) * v

    return repeat(steps, step, u, v)


@port(changes=(1,))
def horizontal_diffusion(q: Array, out: Array, weight: Array) -> Any:
    lap = 4.0 * q[1:-1, 1:-1] - neighbours(q)
    fx, fy = lap[1:, 1:-1] - lap[:-1, 1:-1], lap[1:-1, 1:] - lap[1:-1, :-1]
    fx = jnp.where(fx * (q[2:-1, 2:-2] - q[1:-2, 2:-2]) > 0, 0, fx)
    fy = jnp.where(fy * (q[2:-2, 2:-1] - q[2:-2, 1:-2]) > 0, 0, fy)
    return out.at[:].set(q[2:-2, 2:-2] - weight * (fx[1:] - fx[:-1] + fy[:, 1:] - fy[:, :-1]))


def box_sum(a: Array) -> Array:
    rows = a[:-2] + a[1:-1] + a[2:]
    return rows[:, :-2] + rows[:, 1:-1] + rows[:, 2:]


@port()
def corner_response(image: Array) -> Any:
    dx, dy = (image[1:-1, 2:] - image[1:-1, :-2]) / 2, (image[2:, 1:-1] - image[:-2, 1:-1]) / 2
    xx, yy, xy = box_sum(dx * dx), box_sum(dy * dy), box_sum(dx * dy)
    return xx * yy - xy**2 - 0.05 * (xx + yy) ** 2


@port(static=(0,), changes=(1,))
def life(steps: int, cells: Array) -> Any:
    def step(cells: Array) -> Any:
        around = box_sum(cells) - cells[1:-1, 1:-1]
        return (inner(cells, ((around | cells[1:-1, 1:-1]) == 3).astype(cells.dtype)),)

    return repeat(steps, step, cells)


@port(static=(0, 1), changes=(2, 3, 4))
def cavity_flow(steps: int, sweeps: int, u: Array, v: Array, p: Array, h: float, dt: float, nu: float) -> Any:
    def gradient(f: Array) -> tuple[Array, Array]:
        return (f[1:-1, 2:] - f[1:-1, :-2]) * (0.5 / h), (f[2:, 1:-1] - f[:-2, 1:-1]) * (0.5 / h)

    def step(u: Array, v: Array, p: Array) -> Any:
        (ux, uy), (vx, vy) = gradient(u), gradient(v)
        source = h**2 * ((ux + vy) / dt - ux**2 - 2 * uy * vx - vy**2)

        def sweep(p: Array) -> Any:
            p = inner(p, 0.25 * (neighbours(p) - source))
            p = p.at[:, -1].set(p[:, -2])
            p = p.at[:, 0].set(p[:, 1])
            return (p.at[0].set(p[1]).at[-1].set(0),)

        def advance(f: Array, slope: Array) -> Array:
            c = f[1:-1, 1:-1]
            advection = u[1:-1, 1:-1] * (c - f[1:-1, :-2]) + v[1:-1, 1:-1] * (c - f[:-2, 1:-1])
            return jnp.pad(c - dt / h * advection + nu * dt / h**2 * (neighbours(f) - 4 * c) - dt * slope, 1)

        (p,) = repeat(sweeps, sweep, p)
        px, py = gradient(p)
        return advance(u, px).at[-1].set(1), advance(v, py), p

    return repeat(steps, step, u, v, p)


@port(static=(0,), changes=(1, 2))
def dam_break(steps: int, depth: Array, discharge: Array, ratio: float) -> Any:
    def step(depth: Array, discharge: Array) -> Any:
        velocity = discharge / depth
        speed = jnp.abs(velocity) + jnp.sqrt(9.81 * depth)
        fastest = jnp.maximum(speed[1:], speed[:-1])
        momentum = discharge * velocity + 0.5 * 9.81 * depth**2
        h = depth[1:-1] - 0.5 * ratio * jnp.diff(discharge[1:] + discharge[:-1] - fastest * jnp.diff(depth))
        q = discharge[1:-1] - 0.5 * ratio * jnp.diff(momentum[1:] + momentum[:-1] - fastest * jnp.diff(discharge))
        return jnp.concatenate([h[:1], h, h[-1:]]), jnp.concatenate([-q[:1], q, -q[-1:]])

    return repeat(steps, step, depth, discharge)


@port()
def softmax(scores: Array) -> Any:
    return jax.nn.softmax(scores)


@port()
def standardize(samples: Array) -> Any:
    deviation = samples.std(axis=0)
    return (samples - samples.mean(axis=0)) / jnp.where(deviation < 1e-6, 1.0, deviation)


@port(static=(0,), changes=(1, 2))
def n_body(steps: int, position: Array, velocity: Array, mass: Array, dt: float) -> Any:
    def step(state: tuple[Array, Array], _: None) -> Any:
        position, velocity = state
        dx, dy, dz = (axis - axis[:, None] for axis in position.T)
        squared = dx**2 + dy**2 + dz**2
        pull = mass.T * lax.rsqrt(squared + 0.01) ** 3
        velocity += dt * jnp.stack([(d * pull).sum(axis=1) for d in (dx, dy, dz)], axis=1)
        return (position + dt * velocity, velocity), 0.5 * jnp.sum(mass * velocity**2)

    velocity -= jnp.mean(mass * velocity, axis=0) / jnp.mean(mass)
    state, energy = lax.scan(step, (position, velocity), length=steps)
    return energy, *state


@port()
def nearest_centres(points: Array, centres: Array) -> Any:
    distances = sum((points[:, k, None] - centres[:, k]) ** 2 for k in range(points.shape[1]))
    return jnp.argmin(distances, axis=1), jnp.min(distances, axis=1).sum()


@port()
def shift_by_diagonal(a: Array) -> Any:
    return a + jnp.tanh(jnp.diagonal(a)).sum()


@port(static=(2,))
def radial_profile(intensity: Array, radius: Array, rings: int) -> Any:
    width = radius.max() / rings
    return lax.map(
        lambda k: intensity.mean(where=(k * width <= radius) & (radius < (k + 1) * width)), jnp.arange(rings)
    )


@port()
def log_likelihood(x: Array, means: Array, deviations: Array, weights: Array) -> Any:
    z = (x - means[:, None]) / deviations[:, None]
    terms = (jnp.log(weights / deviations) - 0.5 * jnp.log(2 * jnp.pi))[:, None] - 0.5 * z**2
    return jax.nn.logsumexp(terms, axis=0).sum()


@port()
def blur(image: Array, kernel: Array) -> Any:
    (rows, columns), taps = image.shape, range(len(kernel))
    padded = jnp.pad(image, len(kernel) // 2, mode="edge")
    return sum(kernel[i, j] * padded[i : i + rows, j : j + columns] for i in taps for j in taps)


@port(changes=(0,))
def shortest_paths(distance: Array) -> Any:
    return lax.fori_loop(0, len(distance), lambda via, d: jnp.minimum(d, d[:, via, None] + d[via]), distance)


@port()
def perceptron(x: Array, w1: Array, b1: Array, w2: Array, b2: Array) -> Any:
    return jax.nn.softmax(jax.nn.relu(x @ w1 + b1) @ w2 + b2)


@port()
def convolve(images: Array, kernel: Array) -> Any:
    return lax.conv_general_dilated(images, kernel, (1, 1), "VALID", dimension_numbers=("NHWC", "HWIO", "NHWC"))


@port(changes=(0,))
def accumulate_product(c: Array, a: Array, b: Array) -> Any:
    return 1.5 * (a @ b) + 0.5 * c


@port(changes=(0,))
def update_and_apply(a: Array, x: Array) -> Any:
    a += jnp.outer(x, x[::-1])
    return (a @ x) @ a, a


@port()
def smooth_recursively(image: Array, sharpness: float) -> Any:
    pole = jnp.exp(-sharpness)

    def next_row(earlier: tuple[Array, Array], row: Array) -> Any:
        new = (1 - pole) ** 2 * row + 2 * pole * earlier[1] - pole**2 * earlier[0]
        return (earlier[1], new), new

    def downwards(a: Array) -> Array:
        return jnp.concatenate([a[:2], lax.scan(next_row, (a[0], a[1]), a[2:])[1]])

    return downwards(downwards(image).T[::-1])[::-1].T


@port(changes=(0,))
def vertical_advection(q: Array, wind: Array, dt: float) -> Any:
    def eliminate(below: tuple[Array, Array], level: tuple[Array, Array]) -> Any:
        value, courant = level
        scale = 1 / (1 + courant * below[0])
        row = courant * scale, (value + courant * below[1]) * scale
        return row, row

    def substitute(above: Array, row: tuple[Array, Array]) -> Any:
        value = row[1] - row[0] * above
        return value, value

    zeros = jnp.zeros(q.shape[:2])
    rows = lax.scan(eliminate, (zeros, zeros), (jnp.moveaxis(q, 2, 0), 0.5 * dt * jnp.moveaxis(wind, 2, 0)))[1]
    return jnp.moveaxis(lax.scan(substitute, zeros, rows, reverse=True)[1], 0, 2)
