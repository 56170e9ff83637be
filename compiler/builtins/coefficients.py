#!/usr/bin/env python3
"""Derives the math library's polynomials and constants, and writes library/math/coefficients_*.h. Needs mpmath."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from mpmath import mp  # type: ignore[import-not-found]

T = TypeVar("T")
Real = Any
Curve = Callable[[Real], Real]

mp.prec = 256
GRID = 400


@dataclass(frozen=True)
class Precision:
    name: str
    bits: int
    suffix: str

    def choose(self, single: T, double: T) -> T:
        return single if self.bits == 24 else double

    def round(self, x: Real, mode: str = "n") -> Real:
        return mp.fadd(x, 0, prec=self.bits, rounding=mode)

    def literal(self, x: Real) -> str:
        digits, exponent = float(self.round(x)).hex().split("p")
        return f"{digits.rstrip('0').rstrip('.')}p{exponent}{self.suffix}"


@dataclass(frozen=True)
class Fit:
    """A polynomial for `curve` on `interval`. An error in it counts `weight` times, or relatively without one."""

    name: str
    meaning: str
    terms: int
    interval: tuple[Real, Real]
    curve: Curve
    weight: Curve | None = None
    # For a sine: the polynomial's argument at the crest, and the sine there from the polynomial's value.
    crest: tuple[Real, Curve] | None = None


def peaks(errors: list[Real], count: int) -> list[int]:
    """The places of `count` alternating extremes."""
    found: list[int] = []
    for place, error in enumerate(errors):
        if not found or (error > 0) != (errors[found[-1]] > 0):
            found.append(place)
        elif abs(error) > abs(errors[found[-1]]):
            found[-1] = place
    while len(found) > count:
        found.pop(0 if abs(errors[found[0]]) < abs(errors[found[-1]]) else -1)
    return found


def remez(xs: list[Real], ys: list[Real], weights: list[Real], terms: int) -> list[Real]:
    """The coefficients, lowest first, with the least weighted error at the points, by Remez's exchange."""
    nodes = [(2 * n + 1) * len(xs) // (2 * terms + 3) for n in range(terms + 1)]
    for _ in range(20):
        rows = [[xs[i] ** power for power in range(terms)] + [(-1) ** n / weights[i]] for n, i in enumerate(nodes)]
        best = list(mp.lu_solve(rows, [ys[i] for i in nodes]))[:terms]
        errors = [(y - horner(best, x)) * weight for x, y, weight in zip(xs, ys, weights)]
        previous, nodes = nodes, peaks(errors, terms + 1)
        if nodes == previous or len(nodes) <= terms:
            break
    return best


def horner(coefficients: list[Real], x: Real, rounded: Curve = mp.mpf) -> Real:
    total = mp.zero
    for coefficient in reversed(coefficients):
        total = rounded(total * x + coefficient)
    return total


def lower_crest(coefficients: list[Real], place: Real, sine: Curve, precision: Precision) -> list[Real]:
    """Moves the last coefficient to where the crest only just rounds to 1, so that little near it rounds higher."""
    step = mp.ldexp(1, -precision.bits - 4) / place ** (len(coefficients) - 1)
    tried = ([*coefficients[:-1], precision.round(coefficients[-1] + n * step)] for n in range(-64, 64))
    return next(moved for moved in tried if precision.round(sine(horner(moved, place, precision.round))) == 1)


def solve(fit: Fit, precision: Precision) -> tuple[list[Real], Real]:
    """Rounded coefficients and their error. The first few are rounded in turn, so that the rest make up for it."""
    low, high = fit.interval
    xs = [(low + high) / 2 - (high - low) / 2 * mp.cospi(mp.mpf(2 * i + 1) / (2 * GRID)) for i in range(GRID)]
    ys = [fit.curve(x) for x in xs]
    weights = [abs(fit.weight(x) if fit.weight else 1 / y) for x, y in zip(xs, ys)]

    def error(coefficients: list[Real]) -> Real:
        return max(abs(y - horner(coefficients, x)) * weight for x, y, weight in zip(xs, ys, weights))

    fixed: list[Real] = []
    candidates = []
    for done in range(min(3, fit.terms)):
        rest = [(y - horner(fixed, x)) / x**done for x, y in zip(xs, ys)]
        scaled = [weight * abs(x) ** done for x, weight in zip(xs, weights)]
        candidates.append(fixed + [precision.round(c) for c in remez(xs, rest, scaled, fit.terms - done)])
        fixed = candidates[-1][: done + 1]
    best = min(candidates, key=error)
    if fit.crest:
        best = lower_crest(best, *fit.crest, precision)
    return best, error(best)


def exponential(name: str, meaning: str, terms: int, base: Real) -> Fit:
    reach = mp.log(2, base) * 0.5002
    return Fit(name, meaning, terms, (-reach, reach), lambda r: (base**r - 1) / r, lambda r: r / base**r)


def odd(name: str, terms: int, reach: Real, function: Curve, slope: Real = 1) -> Fit:
    """For function(x) = slope x + x^3 p(x^2)."""
    return Fit(
        name,
        "(f(x) - f'(0) x) / x^3, of x^2",
        terms,
        (mp.zero, reach**2),
        lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - slope) / z,
        lambda z: z * mp.sqrt(z) / function(mp.sqrt(z)),
    )


def even(name: str, terms: int, reach: Real, function: Curve) -> Fit:
    """For function(x) = 1 + x^2 p(x^2)."""
    return Fit(
        name,
        "(f(x) - 1) / x^2, of x^2",
        terms,
        (mp.zero, reach**2),
        lambda z: (function(mp.sqrt(z)) - 1) / z,
        lambda z: z / function(mp.sqrt(z)),
    )


def special_constants(precision: Precision) -> dict[str, Real]:
    """How each function maps its argument, and the limit past which its rounded result stays the same."""
    return {
        "ERF_POLE": mp.mpf(precision.choose(14, 22)),
        "ERF_CENTRE": mp.mpf(precision.choose(0.25, 0.375)),
        "ERF_SQUARED_LIMIT": mp.mpf(precision.choose(15, 35)),
        "ERFC_POLE": mp.mpf(precision.choose(3, 3.75)),
        "ERFC_LIMIT": mp.mpf(precision.choose(10.125, 27.25)),
        "GAMMA_POLE": mp.mpf(precision.choose(0.25, 0.5)),
        "GAMMA_CENTRE": mp.mpf(0.375),
        "GAMMA_LIMIT": mp.mpf(precision.choose(36, 172)),
        "LGAMMA_OFFSET": (mp.log(2 * mp.pi) - 1) / 2,
    }


def fits(precision: Precision) -> Iterator[Fit]:
    terms = precision.choose
    half_ln2 = mp.ln2 * 0.5002
    yield exponential("exp", "(e^r - 1) / r", terms(5, 11), mp.e)
    yield exponential("exp2", "(2^r - 1) / r", terms(5, 11), mp.mpf(2))
    yield exponential("exp10", "(10^r - 1) / r", terms(6, 11), mp.mpf(10))
    yield Fit(
        "expm1",
        "(e^r - 1 - r) / r^2",
        terms(5, 10),
        (-half_ln2, half_ln2),
        lambda r: (mp.expm1(r) - r) / r**2,
        lambda r: r**2 / mp.expm1(r),
    )
    yield odd("sinh", terms(2, 5), half_ln2, mp.sinh)
    yield even("cosh", terms(3, 5), half_ln2, mp.cosh)

    significands = (mp.sqrt(0.5) - 1, mp.sqrt(2) - 1)
    ratio = (mp.sqrt(2) - 1) / (mp.sqrt(2) + 1)
    if precision.bits == 24:
        meaning = "(log(1 + f) - f) / f^2"
        yield Fit("log", meaning, 8, significands, lambda f: (mp.log1p(f) - f) / f**2, lambda f: f**2 / mp.log1p(f))
        yield Fit("log2", "log2(1 + f) / f", 8, significands, lambda f: mp.log(1 + f, 2) / f, lambda f: f)
    else:
        yield odd("log_ratio", 7, ratio, lambda s: 2 * mp.atanh(s), 2)
    yield odd("log2_ratio", terms(3, 8), ratio, lambda s: 2 * mp.atanh(s) / mp.ln2, 2 / mp.ln2)
    yield Fit("inverse_cbrt", "(1 + f)^(-1/3)", terms(5, 6), significands, lambda f: 1 / mp.cbrt(1 + f))

    # A large argument's quotient is a little off, so its remainder reaches further.
    slack = precision.choose(1.06, 1.00001)
    right = precision.round(mp.pi / 2)
    square = precision.round(right**2)
    crest = (square, lambda value: right + precision.round(right * square) * value)
    yield replace(odd("sin", terms(4, 8), mp.pi / 2 * slack, mp.sin), crest=crest)
    yield odd("sin_octant", terms(3, 6), mp.pi / 4 * slack, mp.sin)
    yield even("cos_octant", terms(4, 6), mp.pi / 4 * slack, mp.cos)
    yield Fit(
        "sinpi",
        "sin(pi x) / x, of x^2",
        terms(5, 9),
        (mp.zero, mp.mpf(0.25)),
        lambda z: mp.sinpi(mp.sqrt(z)) / mp.sqrt(z),
        crest=(mp.mpf(0.25), lambda value: value / 2),
    )
    yield Fit(
        "tanpi",
        "tan(pi x) / x - PI, of x^2",
        terms(7, 15),
        (mp.zero, mp.mpf(1 / 16)),
        lambda z: mp.tan(mp.pi * mp.sqrt(z)) / mp.sqrt(z) - precision.round(+mp.pi),
        lambda z: mp.sqrt(z) / mp.tan(mp.pi * mp.sqrt(z)),
    )
    yield odd("asin", terms(5, 12), mp.mpf(0.5), mp.asin)
    yield odd("atan", terms(8, 19), mp.one, mp.atan)

    yield from error_function_fits(precision)
    yield from gamma_fits(precision)


def gamma_fits(precision: Precision) -> Iterator[Fit]:
    terms, named = precision.choose, special_constants(precision)
    pole, limit, centre = named["GAMMA_POLE"], named["GAMMA_LIMIT"], named["GAMMA_CENTRE"]

    def beyond_stirling(v: Real) -> Real:
        x = 1 / (v + centre) - pole
        return mp.gamma(x) * mp.sqrt(x) * (mp.e / x) ** x

    meaning = "gamma(x) sqrt(x) (e / x)^x, of 1 / (x + pole) - centre"
    interval = (1 / (limit + pole) - centre, 1 / (1 + pole) - centre)
    yield Fit("gamma", meaning, terms(6, 17), interval, beyond_stirling)

    def without_zeros(q: Real) -> Real:
        x = 1.75 * (1 + q) / (1 - q)
        return mp.loggamma(x) / ((x - 1) * (x - 2))

    meaning = "lgamma(x) / ((x - 1) (x - 2)), of (x - 1.75) / (x + 1.75)"
    yield Fit("lgamma_near", meaning, terms(8, 18), (mp.mpf(-3) / 11, mp.mpf(5) / 19), without_zeros)

    def remainder(z: Real) -> Real:
        x = 1 / mp.sqrt(z)
        return (mp.loggamma(x) - (x - 0.5) * (mp.log(x) - 1) - named["LGAMMA_OFFSET"]) * x

    meaning = "x times what lgamma(x) has beyond Stirling's formula, of 1 / x^2"
    yield Fit("lgamma_far", meaning, terms(3, 10), (mp.zero, mp.one / 9), remainder, mp.sqrt)


def error_function_fits(precision: Precision) -> Iterator[Fit]:
    terms, named = precision.choose, special_constants(precision)
    pole, limit, centre = named["ERF_POLE"], named["ERF_SQUARED_LIMIT"], named["ERF_CENTRE"]

    def erf_ratio(v: Real) -> Real:
        x = mp.sqrt(pole * (v + centre) / (1 - v - centre))
        return mp.erf(x) / x

    meaning = "erf(x) / x, of x^2 / (x^2 + pole) - centre"
    yield Fit("erf", meaning, terms(9, 24), (-centre, limit / (limit + pole) - centre), erf_ratio)

    tail_pole, tail_limit = named["ERFC_POLE"], named["ERFC_LIMIT"]

    def erfc_scaled(q: Real) -> Real:
        x = tail_pole * (1 + q) / (1 - q)
        return mp.erfc(x) * mp.exp(x * x) * (x + tail_pole)

    meaning = "erfc(x) e^(x^2) (x + pole), of (x - pole) / (x + pole)"
    yield Fit(
        "erfc", meaning, terms(8, 21), (-mp.one, (tail_limit - tail_pole) / (tail_limit + tail_pole)), erfc_scaled
    )


def constants(precision: Precision) -> Iterator[tuple[str, Real]]:
    def parts(name: str, value: Real, suffixes: list[str], mode: str = "n") -> Iterator[tuple[str, Real]]:
        for suffix in suffixes:
            part = precision.round(value, mode)
            yield name + suffix, part
            value -= part

    yield from {"PI": mp.pi, "INVERSE_PI": 1 / mp.pi, "SQRT_HALF": mp.sqrt(0.5), "THIRD": mp.one / 3}.items()
    yield from {"LOG2_10": mp.log(10, 2), "CBRT_2": mp.cbrt(2), "CBRT_HALF": mp.cbrt(0.5)}.items()
    for name, value in {"LN2": mp.ln2, "LOG2_E": 1 / mp.ln2, "LOG10_2": mp.log10(2), "LOG10_E": 1 / mp.ln10}.items():
        yield from parts(name, value, ["", "_LOW"])
    # Rounded down: subtracting zero times each positive part leaves the sign of a zero alone.
    yield from parts("PI", +mp.pi, ["_HIGH", "_MIDDLE", "_LOW"], "d")
    # Short enough that its product with any exponent is exact.
    short = mp.fadd(mp.ln2, 0, prec=precision.choose(16, 42))
    yield from {"LN2_SHORT": short, "LN2_SHORT_LOW": mp.ln2 - short}.items()
    yield from special_constants(precision).items()


def turn_tables(precision: Precision) -> Iterator[str]:
    """The tables of large_angles.h: the fraction of a turn that each power of two leaves, in four parts."""
    limit, step, rows, part_places = precision.choose((20, 16, 8, 25), (32, 32, 32, 52))

    def fraction(exponent: int) -> list[str]:
        parts = []
        with mp.workprec(1500):
            turns = mp.ldexp(1 / (2 * mp.pi), exponent)
            rest = turns - mp.nint(turns)
            for places in range(part_places, 5 * part_places, part_places):
                parts.append(mp.ldexp(mp.nint(mp.ldexp(rest, places)), -places))
                rest -= parts[-1]
        return [precision.literal(part) for part in parts]

    table = [fraction(limit - (precision.bits - 1) + row * step) for row in range(rows)]
    yield from (f"#define LARGE_EXPONENT {limit}", f"#define ROW_EXPONENTS {step}", f"#define ROWS {rows}")
    if precision.bits > 24:
        yield "#define TURNS(row, part) __weft_turns[row][part]"
        yield "static constant real __weft_turns[ROWS][4] = {"
        yield from (f"    {{{', '.join(row)}}}," for row in table)
        yield "};"
        return
    # Each part has a table of its own, which is small enough to be looked up in one register.
    yield "#define TURNS(row, part) __weft_turns_##part[row]"
    for part, column in enumerate(zip(*table)):
        yield f"static constant real __weft_turns_{part}[ROWS] = {{"
        yield from (f"    {', '.join(column[first : first + 4])}," for first in range(0, rows, 4))
        yield "};"


def header(precision: Precision) -> Iterator[str]:
    yield "// Written by coefficients.py. A constant's parts add up to it, and errors are in units of the last bit of 1."
    yield ""
    for name, value in constants(precision):
        yield f"#define {name} ({precision.literal(value)})"
    yield ""
    yield from turn_tables(precision)
    for fit in fits(precision):
        coefficients, error = solve(fit, precision)
        yield ""
        yield f"// {fit.meaning}, with an error of {float(error * 2 ** (precision.bits - 1)):.3f}."
        yield f"static real {fit.name}_polynomial(real x) {{"
        yield f"    real sum = {precision.literal(coefficients[-1])};"
        for coefficient in reversed(coefficients[1:-1]):
            yield f"    sum = fma(sum, x, {precision.literal(coefficient)});"
        yield f"    return fma(sum, x, {precision.literal(coefficients[0])});"
        yield "}"


if __name__ == "__main__":
    for each in (Precision("f32", 24, "f"), Precision("f64", 53, "")):
        path = Path(__file__).parent / f"library/math/coefficients_{each.name}.h"
        path.write_text("\n".join(header(each)) + "\n")
