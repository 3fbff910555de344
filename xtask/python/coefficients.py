"""Derive the constants of surestep-ir's math functions, and print them as Rust.

Each fit minimises the largest weighted error by Lawson's reweighted least squares. Coefficients are rounded to
their format one at a time, lowest order first, and the rest are fitted again to make up for it.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from mpmath import mp

T = TypeVar("T")
Real = Any
Function = Callable[[Real], Real]

mp.prec = 320
LAWSON_ROUNDS = 40
POINTS_PER_TERM = 8


@dataclass(frozen=True)
class Format:
    """A binary floating-point format."""

    digits: int
    exponent_bits: int

    def round(self, value: Real) -> float:
        with mp.workprec(self.digits):
            return float(+mp.mpf(value))

    def round_down(self, value: Real) -> float:
        return float(mp.fadd(value, 0, prec=self.digits, rounding="f"))

    def pick(self, single: T, double: T) -> T:
        return single if self == SINGLE else double


SINGLE = Format(digits=24, exponent_bits=8)
DOUBLE = Format(digits=53, exponent_bits=11)


@dataclass
class Constant:
    """A number or a list of them in one format. A fit also has its largest weighted error."""

    name: str
    doc: str
    value: float | list[float]
    error: Real = None


@dataclass
class Samples:
    """A function on Chebyshev points, with the factor that turns its error into the result's relative error."""

    points: list[Real]
    values: list[Real]
    weights: list[Real]


def sample(function: Function, weight: Function, low: Real, high: Real, terms: int) -> Samples:
    count = POINTS_PER_TERM * terms
    middle, radius = (mp.mpf(low) + high) / 2, (mp.mpf(high) - low) / 2
    points = [middle + radius * mp.cospi(mp.mpf(2 * i + 1) / (2 * count)) for i in range(count)]
    return Samples(points, [function(x) for x in points], [abs(weight(x)) for x in points])


def least_squares(columns: list[list[Real]], target: list[Real], scales: list[Real]) -> list[Real]:
    scaled = [[entry * scale for entry, scale in zip(column, scales)] for column in columns]
    gram = mp.matrix([[mp.fdot(left, right) for right in columns] for left in scaled])
    return list(mp.lu_solve(gram, mp.matrix([mp.fdot(left, target) for left in scaled])))


def fit(form: Format, samples: Samples, terms: int, divisor_terms: int = 0) -> tuple[list[float], list[float], Real]:
    """The numerator, the denominator with a constant term of 1, and the largest weighted error."""
    points, values, weights = samples.points, samples.values, samples.weights
    # A rational fit is linear once it is multiplied through by the last round's denominator.
    columns = [[x**i for x in points] for i in range(terms)]
    columns += [[-y * x ** (i + 1) for x, y in zip(points, values)] for i in range(divisor_terms)]
    emphasis = [mp.one] * len(points)
    divisors = [mp.one] * len(points)

    def solve(fixed: dict[int, Real]) -> list[Real]:
        free = [i for i in range(len(columns)) if i not in fixed]
        target = [y - mp.fsum(c * columns[i][row] for i, c in fixed.items()) for row, y in enumerate(values)]
        scales = [e * (w / d) ** 2 for e, w, d in zip(emphasis, weights, divisors)]
        found = fixed | dict(zip(free, least_squares([columns[i] for i in free], target, scales)))
        return [found[i] for i in range(len(columns))]

    def errors(solution: list[Real]) -> list[Real]:
        divisors[:] = [evaluate([1, *solution[terms:]], x) for x in points]
        fitted = [evaluate(solution[:terms], x) / d for x, d in zip(points, divisors)]
        return [abs(f - y) * w for f, y, w in zip(fitted, values, weights)]

    for _ in range(LAWSON_ROUNDS):
        missed = errors(solve({}))
        worst = max(missed)
        emphasis[:] = [e * (miss / worst + 0.05) for e, miss in zip(emphasis, missed)]
    fixed: dict[int, Real] = {}
    for index in sorted(range(len(columns)), key=lambda i: i if i < terms else i - terms + 0.5):
        fixed[index] = mp.mpf(form.round(solve(fixed)[index]))
    solution = [fixed[i] for i in range(len(columns))]
    return [float(c) for c in solution[:terms]], [1.0, *map(float, solution[terms:])], max(errors(solution))


def evaluate(coefficients: Sequence[Real], x: Real) -> Real:
    return mp.fsum(c * x**i for i, c in enumerate(coefficients))


def polynomial(
    form: Format, name: str, doc: str, terms: int, span: tuple[Real, Real], function: Function, weight: Function
) -> Constant:
    coefficients, _, error = fit(form, sample(function, weight, *span, terms), terms)
    return Constant(name, doc, coefficients, error)


def odd_polynomial(form: Format, name: str, symbol: str, terms: int, reach: Real, function: Function) -> Constant:
    return polynomial(
        form, name, f"`({symbol}(r) - r) / r³` in `r²`.", terms, (0, reach**2),
        lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z, lambda z: z * mp.sqrt(z) / function(mp.sqrt(z)),
    )  # fmt: skip


def low_part(form: Format, name: str, doc: str, value: Real) -> Constant:
    return Constant(name, f"What rounding drops of {doc}.", form.round(value - form.round(value)))


def split(form: Format, name: str, doc: str, value: Real) -> Constant:
    grid = 2 ** (form.digits - form.exponent_bits)
    high = mp.nint(value * grid) / grid
    doc = f"{doc} in two parts. The first times any exponent is exact."
    return Constant(name, doc, [float(high), form.round(value - high)])


def exponentials(form: Format) -> Iterator[Constant]:
    yield low_part(form, "LN_2_LOW", "ln 2", mp.ln2)
    reach = mp.ln2 / 2 + form.pick(1e-5, 1e-9)
    yield polynomial(
        form, "EXP", "`(exp(r) - 1 - r) / r²`.", form.pick(5, 10), (-reach, reach),
        lambda r: (mp.expm1(r) - r) / r**2, lambda r: r**2 / mp.exp(r) * (1 + 0.3 / (abs(r) + 0.01)),
    )  # fmt: skip
    yield polynomial(
        form, "EXP2", "`(2^r - 1) / r`.", form.pick(6, 12), (-0.5, 0.5), lambda r: (2**r - 1) / r, lambda r: r / 2**r
    )
    yield polynomial(
        form, "COTH", "`(s coth(s) - 1) / s²` in `s²`.", form.pick(2, 5), (0, (reach / 2) ** 2),
        lambda z: (mp.sqrt(z) * mp.coth(mp.sqrt(z)) - 1) / z, lambda z: z,
    )  # fmt: skip


def logarithms(form: Format) -> Iterator[Constant]:
    yield split(form, "LN_2_SPLIT", "ln 2", mp.ln2)
    yield split(form, "LOG10_2_SPLIT", "log10 2", mp.log10(2))
    yield low_part(form, "LOG2_E_LOW", "log2 e", 1 / mp.ln2)
    yield low_part(form, "LOG10_E_LOW", "log10 e", 1 / mp.ln10)
    yield low_part(form, "TWO_THIRDS_LOW", "2/3", mp.mpf(2) / 3)
    span = (0, (3 - 2 * mp.sqrt(2)) ** 2 + 1e-9)

    def series(z: Real) -> Real:
        return (2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 2) / z

    yield polynomial(form, "LOG", "`(2 artanh(s) - 2s) / s³` in `s²`.", form.pick(3, 7), span, series, lambda z: z / 2)
    yield polynomial(
        form, "POWER_LOG", "`(2 artanh(s) - 2s - 2s³/3) / s⁵` in `s²`.", form.pick(3, 8), span,
        lambda z: (series(z) - mp.mpf(2) / 3) / z, lambda z: z**2 / 2,
    )  # fmt: skip
    if form == SINGLE:
        yield polynomial(
            form, "LOG1P", "`(log(1 + f) - f) / f²`.", 9, (mp.sqrt(0.5) - 1, mp.sqrt(2) - 1),
            lambda f: (mp.log1p(f) - f) / f**2, lambda f: f**2 / mp.log1p(f),
        )  # fmt: skip


def circular(form: Format) -> Iterator[Constant]:
    parts: list[float] = []
    for _ in range(3):
        parts.append(form.round(mp.pi / 2 - mp.fsum(parts)))
    yield Constant("HALF_PI", "π/2 in three parts.", parts)
    parts = []
    for rounded in (form.round_down, form.round_down, form.round):
        parts.append(rounded(mp.pi - mp.fsum(parts)))
    yield Constant("PI", "π in three positive parts.", parts)
    # Counting the turns of a large argument with a rounded 2/π leaves a little more than the ideal range.
    overshoot = form.pick(2**-6, 2**-13)
    reach = mp.pi / 4 + overshoot
    yield odd_polynomial(form, "SIN", "sin", form.pick(4, 8), mp.pi / 2 + overshoot, mp.sin)
    if form == DOUBLE:
        with mp.workprec(2000):
            digits = [float(int(2 / mp.pi * 2 ** (48 * (i + 1))) % 2**48) for i in range(36)]
        yield Constant("TWO_OVER_PI_DIGITS", "2/π in base 2^48.", digits)
    tangent = sample(lambda z: mp.tan(mp.sqrt(z)) / mp.sqrt(z), lambda _: 1, 0, reach**2, 8)
    terms = form.pick(2, 4)
    numerator, denominator, error = fit(form, tangent, terms, terms)
    yield Constant("TAN_NUMERATOR", "Of `tan(r) / r` in `r²`.", numerator, error)
    yield Constant("TAN_DENOMINATOR", "Its denominator.", denominator)
    yield odd_polynomial(form, "ARCTAN", "arctan", form.pick(5, 13), mp.mpf(0.55) + 1e-9, mp.atan)
    yield odd_polynomial(form, "ARCSIN", "arcsin", form.pick(5, 12), mp.mpf(0.5), mp.asin)


def roots(form: Format) -> Iterator[Constant]:
    span = (mp.sqrt(0.5), mp.sqrt(2))
    yield polynomial(form, "INVERSE_CBRT", "`m^(-1/3)`.", form.pick(4, 6), span, lambda m: 1 / mp.cbrt(m), mp.cbrt)
    up, down = mp.cbrt(2), 1 / mp.cbrt(2)
    through = [1.0, form.round((down - up) / 2), form.round((down + up) / 2 - 1)]
    yield Constant("INVERSE_CBRT_OF_TWOS", "`2^(-n/3)` for `n` of -1, 0 and 1.", through)


def error_functions(form: Format) -> Iterator[Constant]:
    slope = 2 / mp.sqrt(mp.pi)
    if form == SINGLE:
        yield polynomial(
            form, "LOG_ERFC", "`-log(erfc(a)) / a - 1`.", 9, (0, 4),
            lambda a: -mp.log(mp.erfc(a)) / a - 1, lambda a: a * mp.erfc(a) / mp.erf(a),
        )  # fmt: skip
    else:
        yield low_part(form, "FRAC_2_SQRT_PI_LOW", "2/√π", slope)

        def rational(a: Real) -> Real:
            return ((-mp.log(mp.erfc(a)) - slope * a) / a**2 - float(2 / mp.pi)) / a

        samples = sample(rational, lambda a: a**3 * mp.erfc(a) / mp.erf(a), 0, 6, 24)
        numerator, denominator, error = fit(form, samples, 7, 7)
        yield Constant("ERF_NUMERATOR", "The numerator of `R` in `erf`.", numerator, error)
        yield Constant("ERF_DENOMINATOR", "Its denominator.", denominator)

    def scaled(q: Real) -> Real:
        a = 4 * (1 + q) / (1 - q)
        return (1 + 2 * a) * mp.exp(a**2) * mp.erfc(a)

    underflow = mp.mpf(form.pick(10.125, 27.5))
    span = (-1, (underflow - 4) / (underflow + 4))
    yield polynomial(
        form, "ERFC", "`P` in `erfc`.", form.pick(11, 23), span, lambda q: scaled(q) - 1, lambda q: 1 / scaled(q)
    )
    yield polynomial(
        form, "ERFC_SLOPE", "Its derivative.", form.pick(5, 6), span, lambda q: mp.diff(scaled, q), lambda _: 1
    )


def rust_type(value: float | list[float]) -> str:
    return f"[f64; {len(value)}]" if isinstance(value, list) else "f64"


def as_rust(by_format: dict[Format, Constant]) -> str:
    """One item, which is a `PerFormat` if both formats have the constant."""
    first, *others = by_format.values()
    errors = [
        f"2^{float(mp.log(constant.error, 2)):.1f} in {form.pick('float32', 'float64')}"
        for form, constant in by_format.items()
        if constant.error is not None
    ]
    doc = f"{first.doc} Error {' and '.join(errors)}." if errors else first.doc
    head = f"/// {doc}\npub(super) const {first.name}"
    if not others:
        return f"{head}: {rust_type(first.value)} = {first.value};\n"
    single, double = by_format[SINGLE].value, by_format[DOUBLE].value
    if rust_type(single) == rust_type(double):
        return f"{head}: PerFormat<{rust_type(single)}> = PerFormat {{ single: {single}, double: {double} }};\n"
    return f"{head}: PerFormat<&[f64]> = PerFormat {{ single: &{single}, double: &{double} }};\n"


def main() -> None:
    print("//! Written by `cargo xtask coefficients`. Polynomials start at the constant term.\n")
    print("#![allow(clippy::approx_constant)]\n")
    print("use super::format::PerFormat;\n")
    for group in (exponentials, logarithms, circular, roots, error_functions):
        by_name: dict[str, dict[Format, Constant]] = {}
        for form in (SINGLE, DOUBLE):
            for constant in group(form):
                by_name.setdefault(constant.name, {})[form] = constant
        for by_format in by_name.values():
            print(as_rust(by_format), flush=True)


if __name__ == "__main__":
    main()
