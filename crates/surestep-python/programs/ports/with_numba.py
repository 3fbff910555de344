"""Ports to Numba, as explicit loops with fast math and no temporary arrays. Each is called as its program is."""

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from programs.program import Array

PORTS: dict[str, Callable[..., Any]] = {}
compiled: Any = numba.njit(fastmath=True, error_model="numpy")
f32 = np.float32


def port(function: Callable[..., Any]) -> Any:
    PORTS[function.__name__] = compiled(function)
    return PORTS[function.__name__]


@port
def option_prices(spot: Array, strike: Array, years: Array, rate: float, volatility: float) -> Any:
    call, put = np.empty_like(spot), np.empty_like(spot)
    for i in range(len(spot)):
        spread = volatility * math.sqrt(years[i])
        d1 = (math.log(spot[i] / strike[i]) + (rate + 0.5 * volatility**2) * years[i]) / spread
        discounted = strike[i] * math.exp(-rate * years[i])
        n1, n2 = 1 + math.erf(d1 * 0.5**0.5), 1 + math.erf((d1 - spread) * 0.5**0.5)
        call[i] = 0.5 * (spot[i] * n1 - discounted * n2)
        put[i] = call[i] - spot[i] + discounted
    return call, put


@port
def great_circle(lat1: Array, lon1: Array, lat2: Array, lon2: Array) -> Any:
    out = np.empty_like(lat1)
    for i in range(len(out)):
        across = math.cos(lat1[i]) * math.cos(lat2[i]) * math.sin((lon2[i] - lon1[i]) / 2) ** 2
        h = math.sin((lat2[i] - lat1[i]) / 2) ** 2 + across
        out[i] = 2 * 6371.0 * math.atan2(math.sqrt(h), math.sqrt(1 - h))
    return out


@port
def blend_counts(first: Array, second: Array, gain: int, offset: int) -> Any:
    out = np.empty_like(first)
    for i in range(first.shape[0]):
        for j in range(first.shape[1]):
            out[i, j] = min(max(first[i, j], 16), 235) * gain + second[i, j] * 3 + offset
    return out


@port
def adam(weights: Array, gradient: Array, mean: Array, variance: Array, rate: float) -> None:
    for i in range(len(weights)):
        m = mean[i] = f32(0.9) * mean[i] + f32(0.1) * gradient[i]
        v = variance[i] = f32(0.999) * variance[i] + f32(0.001) * gradient[i] * gradient[i]
        weights[i] -= f32(rate) * m / (np.sqrt(v) + f32(1e-8))


@port
def mandelbrot(width: int, height: int, rounds: int) -> Any:
    cx, cy = np.linspace(-2.0, 0.6, width), np.linspace(-1.2, 1.2, height)
    escape = np.zeros((height, width), np.int64)
    for i in range(height):
        for j in range(width):
            x, y, n = 0.0, 0.0, 0
            while n < rounds and x * x + y * y < 4:
                x, y, n = x * x - y * y + cx[j], 2 * x * y + cy[i], n + 1
            escape[i, j] = 0 if n == rounds else n - 1
    return escape


@compiled
def smooth_rod(old: Array, new: Array) -> None:
    left, centre, right, inside = old[:-2], old[1:-1], old[2:], new[1:-1]
    for i in range(len(inside)):
        inside[i] = 0.25 * left[i] + 0.5 * centre[i] + 0.25 * right[i]


@port
def heat_rod(steps: int, a: Array, b: Array) -> None:
    for _ in range(steps):
        smooth_rod(a, b)
        smooth_rod(b, a)


@compiled
def copy_row(source: Array, target: Array) -> None:
    """Several times faster than Numba's assignment to a slice."""
    for j in range(len(source)):
        target[j] = source[j]


@port
def heat_plate(steps: int, u: Array, r: float) -> None:
    above, here = np.empty(u.shape[1]), np.empty(u.shape[1])
    for _ in range(steps):
        copy_row(u[0], above)
        for i in range(1, u.shape[0] - 1):
            row, below = u[i], u[i + 1]
            copy_row(row, here)
            for j in range(len(row) - 2):
                row[j + 1] = here[j + 1] + r * (below[j + 1] + above[j + 1] + here[j + 2] + here[j] - 4 * here[j + 1])
            above, here = here, above
        copy_row(u[1], u[0])
        u[-1] = 1.0


@port
def heat_block(steps: int, a: Array, b: Array) -> None:
    for _ in range(2 * steps):
        for i in range(1, a.shape[0] - 1):
            for j in range(1, a.shape[1] - 1):
                out, c, w, e, s, n = b[i, j], a[i, j], a[i - 1, j], a[i + 1, j], a[i, j - 1], a[i, j + 1]
                for k in range(len(c) - 2):
                    out[k + 1] = 0.4 * c[k + 1] + 0.1 * (w[k + 1] + e[k + 1] + s[k + 1] + n[k + 1] + c[k] + c[k + 2])
        a, b = b, a


@port
def maxwell(ez: Array, hx: Array, hy: Array, source: Array) -> None:
    rows, columns = ez.shape
    for value in source:
        for i in range(rows):
            for j in range(columns - 1):
                hx[i, j] -= 0.5 * (ez[i, j + 1] - ez[i, j])
            if i < rows - 1:
                for j in range(columns):
                    hy[i, j] += 0.5 * (ez[i + 1, j] - ez[i, j])
            if i > 0:
                for j in range(columns - 1):
                    ez[i, j + 1] += 0.5 * (hy[i, j + 1] - hy[i - 1, j + 1] - hx[i, j + 1] + hx[i, j])
        ez[0] = value


@compiled
def wrap_halo(a: Array) -> None:
    copy_row(a[-2], a[0])
    copy_row(a[1], a[-1])
    for row in a:
        row[0], row[-1] = row[-2], row[1]


@compiled
def laplacian(a: Array, i: int, j: int) -> float:
    """At `[i + 1, j + 1]`. Indices that cannot be negative let the loop vectorize."""
    return a[i, j + 1] + a[i + 2, j + 1] + a[i + 1, j] + a[i + 1, j + 2] - 4 * a[i + 1, j + 1]


@port
def gray_scott(steps: int, first_u: Array, first_v: Array, feed: float, kill: float) -> Any:
    rows, columns = first_u.shape
    grids = np.zeros((4, rows + 2, columns + 2))
    u, v, new_u, new_v = grids[0], grids[1], grids[2], grids[3]
    u[1:-1, 1:-1], v[1:-1, 1:-1] = first_u, first_v
    for _ in range(steps):
        wrap_halo(u)
        wrap_halo(v)
        for i in range(rows):
            for j in range(columns):
                a, b = u[i + 1, j + 1], v[i + 1, j + 1]
                new_u[i + 1, j + 1] = a + 0.16 * laplacian(u, i, j) - a * b * b + feed * (1 - a)
            for j in range(columns):
                a, b = u[i + 1, j + 1], v[i + 1, j + 1]
                new_v[i + 1, j + 1] = b + 0.08 * laplacian(v, i, j) + a * b * b - (feed + kill) * b
        u, v, new_u, new_v = new_u, new_v, u, v
    return u[1:-1, 1:-1], v[1:-1, 1:-1]


@compiled
def limited(flux: float, slope: float) -> float:
    return 0.0 if flux * slope > 0 else flux


@port
def horizontal_diffusion(q: Array, out: Array, weight: Array) -> None:
    rows, columns, levels = out.shape
    lap = np.empty((3, columns + 2, levels))
    for i in range(rows + 2):
        south, here, north = lap[(i + 1) % 3], lap[(i + 2) % 3], lap[i % 3]
        for j in range(columns + 2):
            for k in range(levels):
                around = q[i + 2, j + 1, k] + q[i, j + 1, k] + q[i + 1, j + 2, k] + q[i + 1, j, k]
                north[j, k] = 4.0 * q[i + 1, j + 1, k] - around
        if i < 2:
            continue
        for j in range(columns):
            for k in range(levels):
                c, value = here[j + 1, k], q[i, j + 2, k]
                total = limited(north[j + 1, k] - c, q[i + 1, j + 2, k] - value)
                total -= limited(c - south[j + 1, k], value - q[i - 1, j + 2, k])
                total += limited(here[j + 2, k] - c, q[i, j + 3, k] - value)
                total -= limited(c - here[j, k], value - q[i, j + 1, k])
                out[i - 2, j, k] = value - weight[i - 2, j, k] * total


@port
def corner_response(image: Array) -> Any:
    rows, columns = image.shape
    out = np.empty((rows - 4, columns - 4), f32)
    xx, yy, xy = np.empty(columns - 2, f32), np.empty(columns - 2, f32), np.empty(columns - 2, f32)
    for i in range(rows - 4):
        for j in range(columns - 2):
            a = b = c = f32(0)
            for k in range(3):
                dx = f32(0.5) * (image[i + k + 1, j + 2] - image[i + k + 1, j])
                dy = f32(0.5) * (image[i + k + 2, j + 1] - image[i + k, j + 1])
                a, b, c = a + dx * dx, b + dy * dy, c + dx * dy
            xx[j], yy[j], xy[j] = a, b, c
        for j in range(columns - 4):
            a, b, c = xx[j] + xx[j + 1] + xx[j + 2], yy[j] + yy[j + 1] + yy[j + 2], xy[j] + xy[j + 1] + xy[j + 2]
            out[i, j] = a * b - c * c - f32(0.05) * (a + b) * (a + b)
    return out


@port
def life(steps: int, cells: Array) -> None:
    above, sums = np.empty(cells.shape[1], np.uint8), np.empty(cells.shape[1], np.uint8)
    for _ in range(steps):
        copy_row(cells[0], above)
        for i in range(1, len(cells) - 1):
            row, below = cells[i], cells[i + 1]
            for j in range(len(row)):
                sums[j], above[j] = above[j] + row[j] + below[j], row[j]
            for j in range(len(row) - 2):
                row[j + 1] = np.uint8((sums[j] + sums[j + 1] + sums[j + 2] - row[j + 1]) | row[j + 1]) == np.uint8(3)


@compiled
def gradient(f: Array, i: int, j: int, scale: float) -> tuple[float, float]:
    return (f[i + 1, j + 2] - f[i + 1, j]) * scale, (f[i + 2, j + 1] - f[i, j + 1]) * scale


@compiled
def transport(out: Array, f: Array, u: Array, v: Array, p: Array, axis: int, h: float, dt: float, nu: float) -> None:
    for i in range(f.shape[0] - 2):
        for j in range(f.shape[1] - 2):
            c = f[i + 1, j + 1]
            advection = u[i + 1, j + 1] * (c - f[i + 1, j]) + v[i + 1, j + 1] * (c - f[i, j + 1])
            px, py = gradient(p, i, j, 0.5 / h)
            slope = py if axis else px
            out[i + 1, j + 1] = c - dt / h * advection + nu * dt / h**2 * laplacian(f, i, j) - dt * slope
    out[0] = out[-1] = out[:, 0] = out[:, -1] = 0


@port
def cavity_flow(steps: int, sweeps: int, u: Array, v: Array, p: Array, h: float, dt: float, nu: float) -> None:
    rows, columns = p.shape
    source, spare, un, vn = np.empty((rows - 2, columns - 2)), np.empty_like(p), np.empty_like(u), np.empty_like(v)
    for _ in range(steps):
        for i in range(rows - 2):
            for j in range(columns - 2):
                (ux, uy), (vx, vy) = gradient(u, i, j, 0.5 / h), gradient(v, i, j, 0.5 / h)
                source[i, j] = h * h * ((ux + vy) / dt - ux * ux - 2 * uy * vx - vy * vy)
        old, new = p, spare
        for _ in range(sweeps):
            for i in range(rows - 2):
                for j in range(columns - 2):
                    around = old[i + 1, j + 2] + old[i + 1, j] + old[i + 2, j + 1] + old[i, j + 1]
                    new[i + 1, j + 1] = 0.25 * (around - source[i, j])
                new[i + 1, 0], new[i + 1, -1] = new[i + 1, 1], new[i + 1, -2]
            copy_row(new[1], new[0])
            new[-1] = 0
            old, new = new, old
        if sweeps % 2:
            copy_row(old.ravel(), p.ravel())
        copy_row(u.ravel(), un.ravel())
        copy_row(v.ravel(), vn.ravel())
        transport(u, un, un, vn, p, 0, h, dt, nu)
        transport(v, vn, un, vn, p, 1, h, dt, nu)
        u[-1] = 1


@port
def dam_break(steps: int, depth: Array, discharge: Array, ratio: float) -> None:
    n = len(depth)
    speed, momentum, mass_flux, momentum_flux = np.empty(n), np.empty(n), np.empty(n - 1), np.empty(n - 1)
    for _ in range(steps):
        for i in range(n):
            velocity = discharge[i] / depth[i]
            speed[i] = abs(velocity) + math.sqrt(9.81 * depth[i])
            momentum[i] = discharge[i] * velocity + 0.5 * 9.81 * depth[i] ** 2
        for i in range(n - 1):
            fastest = max(speed[i + 1], speed[i])
            mass_flux[i] = discharge[i + 1] + discharge[i] - fastest * (depth[i + 1] - depth[i])
            momentum_flux[i] = momentum[i + 1] + momentum[i] - fastest * (discharge[i + 1] - discharge[i])
        for i in range(n - 2):
            depth[i + 1] -= 0.5 * ratio * (mass_flux[i + 1] - mass_flux[i])
            discharge[i + 1] -= 0.5 * ratio * (momentum_flux[i + 1] - momentum_flux[i])
        depth[0], depth[-1] = depth[1], depth[-2]
        discharge[0], discharge[-1] = -discharge[1], -discharge[-2]


@port
def softmax(scores: Array) -> Any:
    rows = scores.reshape(-1, scores.shape[-1])
    out = np.empty_like(rows)
    for i in range(len(rows)):
        largest, total = rows[i].max(), f32(0)
        for j in range(rows.shape[1]):
            out[i, j] = np.exp(rows[i, j] - largest)
            total += out[i, j]
        for j in range(rows.shape[1]):
            out[i, j] /= total
    return out.reshape(scores.shape)


@port
def standardize(samples: Array) -> Any:
    count, n = samples.shape
    mean, scale, out = np.zeros(n), np.zeros(n), np.empty_like(samples)
    for i in range(count):
        for j in range(n):
            mean[j] += samples[i, j] / count
    for i in range(count):
        for j in range(n):
            scale[j] += (samples[i, j] - mean[j]) ** 2
    for j in range(n):
        deviation = math.sqrt(scale[j] / count)
        scale[j] = 1.0 if deviation < 1e-6 else 1 / deviation
    for i in range(count):
        for j in range(n):
            out[i, j] = (samples[i, j] - mean[j]) * scale[j]
    return out


@port
def n_body(steps: int, position: Array, velocity: Array, mass: Array, dt: float) -> Any:
    velocity -= (mass * velocity).sum(axis=0) / mass.sum()
    energy, m = np.empty(steps), mass.ravel()
    for step in range(steps):
        x, y, z = position[:, 0].copy(), position[:, 1].copy(), position[:, 2].copy()
        for i in range(len(m)):
            ax = ay = az = 0.0
            for j in range(len(m)):
                dx, dy, dz = x[j] - x[i], y[j] - y[i], z[j] - z[i]
                squared = dx * dx + dy * dy + dz * dz + 0.01
                pull = m[j] / (squared * math.sqrt(squared))
                ax, ay, az = ax + dx * pull, ay + dy * pull, az + dz * pull
            velocity[i, 0] += dt * ax
            velocity[i, 1] += dt * ay
            velocity[i, 2] += dt * az
        position += dt * velocity
        energy[step] = 0.5 * np.sum(mass * velocity**2)
    return energy


@port
def nearest_centres(points: Array, centres: Array) -> Any:
    labels, total = np.empty(len(points), np.int64), 0.0
    for i in range(len(points)):
        nearest, label = 1e300, 0
        for c in range(len(centres)):
            distance = 0.0
            for k in range(points.shape[1]):
                distance += (points[i, k] - centres[c, k]) ** 2
            if distance < nearest:
                nearest, label = distance, c
        labels[i] = label
        total += nearest
    return labels, total


@port
def shift_by_diagonal(a: Array) -> Any:
    total = 0.0
    for i in range(len(a)):
        total += math.tanh(a[i, i])
    return a + total


@port
def radial_profile(intensity: Array, radius: Array, rings: int) -> Any:
    width, profile = radius.max() / rings, np.empty(rings)
    for ring in range(rings):
        low, high, total, count = ring * width, (ring + 1) * width, 0.0, 0
        for i in range(len(radius)):
            within = (low <= radius[i]) & (radius[i] < high)
            total += intensity[i] * within
            count += within
        profile[ring] = total / count
    return profile


@port
def log_likelihood(x: Array, means: Array, deviations: Array, weights: Array) -> Any:
    offsets = np.log(weights / deviations) - 0.5 * math.log(2 * math.pi)
    terms, total = np.empty(len(means)), 0.0
    for value in x:
        largest, inner = -1e300, 0.0
        for k in range(len(means)):
            terms[k] = offsets[k] - 0.5 * ((value - means[k]) / deviations[k]) ** 2
            largest = max(largest, terms[k])
        for term in terms:
            inner += math.exp(term - largest)
        total += largest + math.log(inner)
    return total


@port
def blur(image: Array, kernel: Array) -> Any:
    (rows, columns), half = image.shape, len(kernel) // 2
    out, padded = np.zeros_like(image), np.empty(columns + 2 * half, f32)
    for row in range(rows):
        for i in range(len(kernel)):
            source = image[min(max(row + i - half, 0), rows - 1)]
            copy_row(source, padded[half:])
            padded[:half], padded[columns + half :] = source[0], source[-1]
            for j in range(len(kernel)):
                weight, shifted = kernel[i, j], padded[j:]
                for column in range(columns):
                    out[row, column] += weight * shifted[column]
    return out


@port
def shortest_paths(distance: Array) -> None:
    for via in range(len(distance)):
        onwards = distance[via].copy()
        for i in range(len(distance)):
            row, first = distance[i], distance[i, via]
            for j in range(len(row)):
                row[j] = min(row[j], np.int32(first + onwards[j]))


@port
def perceptron(x: Array, w1: Array, b1: Array, w2: Array, b2: Array) -> Any:
    hidden = x @ w1
    for i in range(hidden.shape[0]):
        for j in range(hidden.shape[1]):
            hidden[i, j] = max(hidden[i, j] + b1[j], f32(0))
    return softmax(hidden @ w2 + b2)


@port
def convolve(images: Array, kernel: Array) -> Any:
    (batch, rows, columns, channels), k = images.shape, len(kernel)
    out = np.empty((batch, rows - k + 1, columns - k + 1, kernel.shape[3]), f32)
    patches, taps = np.empty((columns - k + 1, k * k * channels), f32), kernel.reshape(k * k * channels, -1)
    lines = images.reshape(batch, rows, -1)
    for n in range(batch):
        for i in range(rows - k + 1):
            for j in range(columns - k + 1):
                for di in range(k):
                    for at in range(k * channels):
                        patches[j, di * k * channels + at] = lines[n, i + di, j * channels + at]
            np.dot(patches, taps, out[n, i])
    return out


@port
def accumulate_product(c: Array, a: Array, b: Array) -> None:
    product = a @ b
    for i in range(c.shape[0]):
        for j in range(c.shape[1]):
            c[i, j] = 1.5 * product[i, j] + 0.5 * c[i, j]


@port
def update_and_apply(a: Array, x: Array) -> Any:
    out, reversed_x = np.zeros_like(x), x[::-1].copy()
    for i in range(len(x)):
        row, scale, total = a[i], x[i], 0.0
        for j in range(len(x)):
            row[j] += scale * reversed_x[j]
            total += row[j] * x[j]
        for j in range(len(x)):
            out[j] += total * row[j]
    return out


@port
def smooth_recursively(image: Array, sharpness: float) -> Any:
    pole = math.exp(-sharpness)
    gain, b1, b2 = (1 - pole) ** 2, 2 * pole, -(pole**2)
    (rows, columns), out = image.shape, np.empty_like(image)
    out[:2] = image[:2]
    for i in range(rows - 2):
        for j in range(columns):
            out[i + 2, j] = gain * image[i + 2, j] + b1 * out[i + 1, j] + b2 * out[i, j]
    for row in out:
        last, before = row[-2], row[-1]
        for j in range(columns - 3, -1, -1):
            last, before = gain * row[j] + b2 * before + b1 * last, last
            row[j] = last
    return out


@port
def vertical_advection(q: Array, wind: Array, dt: float) -> None:
    rows, columns, levels = q.shape
    upper, right = np.zeros((levels + 1, columns)), np.zeros((levels + 2, columns))
    for i in range(rows):
        for k in range(levels):
            for j in range(columns):
                courant = 0.5 * dt * wind[i, j, k]
                scale = 1 / (1 + courant * upper[k, j])
                upper[k + 1, j], right[k + 1, j] = courant * scale, (q[i, j, k] + courant * right[k, j]) * scale
        for k in range(levels - 1, -1, -1):
            for j in range(columns):
                right[k + 1, j] -= upper[k + 1, j] * right[k + 2, j]
                q[i, j, k] = right[k + 1, j]
