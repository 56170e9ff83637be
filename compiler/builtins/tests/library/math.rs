//! The math functions against `libm`'s doubles, on seeded inputs and on every pair of special values.
//!
//! For halves and floats that reference is far wider. For doubles it has an error of its own, under one ulp, which
//! the library's margin has to cover as well.

use crate::kernel::{input, output, run};
use fastrand::Rng;
use half::f16;
use libm::*;
use std::f64::consts::{FRAC_PI_2, PI};

#[derive(Clone, Copy)]
struct Format {
    name: &'static str,
    digits: i32,
    max_exponent: i32,
    round: fn(f64) -> f64,
}

const HALF: Format = Format { name: "half", digits: 10, max_exponent: 15, round: |x| f16::from_f64(x).into() };
const FLOAT: Format = Format { name: "float", digits: 23, max_exponent: 127, round: |x| (x as f32).into() };
const DOUBLE: Format = Format { name: "double", digits: 52, max_exponent: 1023, round: |x| x };

/// An expression in `x`, `y` and `int n`, which may use `T t` and `int i` for second results; its bound in ulps for
/// float and double; and its reference.
type Case = (&'static str, f64, fn(f64, f64, i32) -> f64);

const CASES: &[Case] = &[
    ("exp(x)", 3.0, |x, _, _| exp(x)),
    ("exp2(x)", 3.0, |x, _, _| exp2(x)),
    ("exp10(x)", 3.0, |x, _, _| pow(10.0, x)),
    ("expm1(x)", 3.0, |x, _, _| expm1(x)),
    ("sinh(x)", 4.0, |x, _, _| sinh(x)),
    ("cosh(x)", 4.0, |x, _, _| cosh(x)),
    ("tanh(x)", 5.0, |x, _, _| tanh(x)),
    ("log(x)", 3.0, |x, _, _| log(x)),
    ("log2(x)", 3.0, |x, _, _| log2(x)),
    ("log10(x)", 3.0, |x, _, _| log10(x)),
    ("log1p(x)", 2.0, |x, _, _| log1p(x)),
    ("asinh(x)", 4.0, |x, _, _| asinh(x)),
    ("acosh(x)", 4.0, |x, _, _| if x < 1.0 { f64::NAN } else { acosh(x) }),
    ("atanh(x)", 5.0, |x, _, _| atanh(x)),
    ("pow(x, y)", 16.0, |x, y, _| pow(x, y)),
    // Small whole and half exponents are multiplied out, and the last of these is not.
    ("pow(x, n % 17 / (typeof(x))2)", 16.0, |x, _, n| pow(x, f64::from(n % 17) / 2.0)),
    ("pow(x, (typeof(x))-7.5f)", 16.0, |x, _, _| pow(x, -7.5)),
    ("powr(x, y)", 16.0, |x, y, _| if (y * log(x)).is_nan() { f64::NAN } else { pow(x.abs(), y) }),
    ("pown(x, n)", 16.0, |x, _, n| pow(x, n.into())),
    ("rootn(x, n)", 16.0, |x, _, n| rootn(x, n)),
    ("cbrt(x)", 2.0, |x, _, _| cbrt(x)),
    ("rsqrt(x)", 2.0, |x, _, _| 1.0 / sqrt(x)),
    ("hypot(x, y)", 4.0, |x, y, _| hypot(x, y)),
    ("sin(x)", 4.0, |x, _, _| sin(x)),
    ("cos(x)", 4.0, |x, _, _| cos(x)),
    ("tan(x)", 5.0, |x, _, _| tan(x)),
    ("(t = cos(x), sin(x))", 4.0, |x, _, _| sin(x)),
    ("(t = sin(x), cos(x))", 4.0, |x, _, _| cos(x)),
    ("sincos(x, &t)", 4.0, |x, _, _| sin(x)),
    ("(sincos(x, &t), t)", 4.0, |x, _, _| cos(x)),
    ("sinpi(x)", 4.0, |x, _, _| sinpi(x)),
    ("cospi(x)", 4.0, |x, _, _| cospi(x)),
    ("tanpi(x)", 6.0, |x, _, _| sinpi(x) / cospi(x)),
    ("asin(x)", 4.0, |x, _, _| asin(x)),
    ("acos(x)", 4.0, |x, _, _| acos(x)),
    ("atan(x)", 5.0, |x, _, _| atan(x)),
    ("atan2(x, y)", 6.0, |x, y, _| atan2(x, y)),
    ("asinpi(x)", 5.0, |x, _, _| asin(x) / PI),
    ("acospi(x)", 5.0, |x, _, _| acos(x) / PI),
    ("atanpi(x)", 5.0, |x, _, _| atan(x) / PI),
    ("atan2pi(x, y)", 6.0, |x, y, _| atan2(x, y) / PI),
    ("erf(x)", 16.0, |x, _, _| erf(x)),
    ("erfc(x)", 16.0, |x, _, _| erfc(x)),
    ("tgamma(x)", 16.0, |x, _, _| tgamma(x)),
    ("lgamma(x)", 16.0, |x, _, _| lgamma(x)),
    ("(lgamma_r(x, &i), i)", 0.0, |x, _, _| if x <= 0.0 && x == floor(x) { 0.0 } else { lgamma_r(x).1.into() }),
    ("round(x)", 0.0, |x, _, _| round(x)),
    ("fdim(x, y)", 0.0, |x, y, _| fdim(x, y)),
    ("fmod(x, y)", 0.0, |x, y, _| fmod(x, y)),
    ("remainder(x, y)", 0.0, |x, y, _| remainder(x, y)),
    ("(remquo(x, y, &i), i % 128)", 0.0, |x, y, _| (remquo(x, y).1 % 128).into()),
    ("ldexp(x, n)", 0.0, |x, _, n| ldexp(x, n)),
    ("frexp(x, &i)", 0.0, |x, _, _| frexp(x).0),
    ("(frexp(x, &i), i)", 0.0, |x, _, _| if x.is_finite() { frexp(x).1.into() } else { 0.0 }),
    ("logb(x)", 0.0, |x, _, _| if x.is_finite() && x != 0.0 { ilogb(x).into() } else { log(x.abs()) }),
    ("modf(x, &t)", 0.0, |x, _, _| modf(x).0),
    ("(fract(x, &t), t)", 0.0, |x, _, _| floor(x)),
];

/// Results that the specification, or common sense, gives exactly.
const EXACT: &[(&str, [f64; 2], f64)] = &[
    ("cos(x)", [0.0, 0.0], 1.0),
    ("sin(x)", [FRAC_PI_2, 0.0], 1.0),
    ("sinpi(x)", [0.5, 0.0], 1.0),
    ("cospi(x)", [0.0, 0.0], 1.0),
    ("sincos(x, &t) + t", [0.0, 0.0], 1.0),
    ("tgamma(x)", [8.0, 0.0], 5040.0),
    ("lgamma(x)", [1.0, 0.0], 0.0),
    ("cosh(x)", [0.0, 0.0], 1.0),
    ("exp(x)", [0.0, 0.0], 1.0),
    ("exp10(x) < 1385.4561", [PI, 0.0], 1.0),
    ("sizeof x == 2 || fabs(tanpi(x) - y) < 4e-8", [2.2345669269561768, 0.9074460336], 1.0),
    ("sizeof x == 2 || fabs(atan(x) - y) < 1e-7", [1.0884475708007812, 0.8277237401223422], 1.0),
    ("tanpi(x)", [1.0, 0.0], -0.0),
    ("tanpi(x)", [1.5, 0.0], f64::NEG_INFINITY),
    ("log2(x)", [1024.0, 0.0], 10.0),
    ("pow(x, y)", [2.0, 10.0], 1024.0),
    ("pow(x, y)", [-5.0, 3.0], -125.0),
    ("pow(x, y)", [9.0, 1.5], 27.0),
    ("pown(x, 5)", [3.0, 0.0], 243.0),
    ("tanh(x)", [f64::INFINITY, 0.0], 1.0),
    ("erf(x)", [f64::NEG_INFINITY, 0.0], -1.0),
    ("erfc(x)", [f64::NEG_INFINITY, 0.0], 2.0),
    ("atanpi(x)", [f64::INFINITY, 0.0], 0.5),
    ("atan2pi(x, y)", [f64::INFINITY, f64::NEG_INFINITY], 0.75),
    ("fract(x, &t)", [f64::NEG_INFINITY, 0.0], -0.0),
    ("fract(x, &t) < 1", [-1e-7, 0.0], 1.0),
    ("ilogb(x)", [0.3, 0.0], -2.0),
    ("ilogb(x) == FP_ILOGB0 && ilogb(y) == FP_ILOGBNAN", [0.0, f64::NAN], 1.0),
    ("nextafter(x, y) < 0 && nextafter(x, y) / 2 == 0", [0.0, -1.0], 1.0),
    ("nextafter(nextafter(x, y), -y) == x && nextafter(x, y) > x", [-2.0, 5.0], 1.0),
    ("maxmag(x, y)", [-3.0, 2.0], -3.0),
    ("minmag(x, y)", [f64::NAN, 2.0], 2.0),
    ("fma(x, x, y)", [1.0 + 1.0 / 1024.0, -1.0 - 1.0 / 512.0], 1.0 / 1048576.0),
];

fn sinpi(x: f64) -> f64 {
    let turn = remainder(x, 2.0);
    let size = turn.abs().min(1.0 - turn.abs());
    copysign(sin(size * PI), if size == 0.0 { x } else { turn })
}

fn cospi(x: f64) -> f64 {
    sin((0.5 - remainder(x, 2.0).abs()) * PI)
}

fn rootn(x: f64, n: i32) -> f64 {
    let (size, n, odd) = (x.abs(), f64::from(n), n % 2 != 0);
    if n == 0.0 || (x < 0.0 && !odd) {
        return f64::NAN;
    }
    // What rounding 1 / n loses would cost hundreds of ulps.
    let (root, lost) = (pow(size, 1.0 / n), fma(-1.0 / n, n, 1.0) / n * log(size));
    copysign(if root.is_normal() { fma(root, lost, root) } else { root }, if odd { x } else { 1.0 })
}

impl Format {
    fn specials(self) -> Vec<f64> {
        let (least, step) = (ldexp(1.0, 1 - self.max_exponent), ldexp(1.0, -self.digits));
        let extremes = [least * step, least, ldexp(2.0 - step, self.max_exponent), f64::INFINITY, f64::NAN];
        let plain = [0.0, 0.5, 1.0 - step / 2.0, 1.0, 1.0 + step, 1.5, 2.0, 3.0];
        extremes.into_iter().chain(plain).flat_map(|x| [x, -x]).collect()
    }

    fn random(self, rng: &mut Rng) -> f64 {
        let size = match rng.u8(..6) {
            0 => ldexp(1.0 + rng.f64(), rng.i32(-self.max_exponent - self.digits..=self.max_exponent)),
            1 => ldexp(rng.f64(), rng.i32(-30..34)),
            2 => rng.f64() * f64::from(self.max_exponent + self.digits),
            3 => f64::from(rng.u32(..) >> rng.u8(..32)) * FRAC_PI_2,
            4 => rng.f64() * 12.0,
            _ => rng.f64() * 2.0,
        };
        (self.round)(if rng.bool() { size } else { -size })
    }

    /// The error in ulps. It is infinite unless zeros, infinities and NaNs are the very ones expected.
    fn error(self, got: f64, exact: f64) -> f64 {
        let rounded = (self.round)(exact);
        if got.to_bits() == rounded.to_bits() || (got.is_nan() && exact.is_nan()) {
            return 0.0;
        }
        if !got.is_finite() || !exact.is_finite() || got == rounded || (exact == 0.0 && self.digits < 52) {
            return f64::INFINITY;
        }
        ldexp((got - exact).abs(), self.digits - ilogb(exact).max(1 - self.max_exponent))
    }

    fn evaluate(self, expression: &str, inputs: &[[f64; 3]]) -> Vec<f64> {
        let source = format!(
            "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
            kernel void test(global double *out, global const double *in) {{
                size_t at = get_global_id(0);
                {} x = in[3 * at], y = in[3 * at + 1], t;
                int n = in[3 * at + 2], i;
                out[at] = {expression};
            }}",
            self.name
        );
        let mut out = vec![0.0; inputs.len()];
        run(&source, inputs.len(), &[output(&mut out), input(inputs)]);
        out
    }

    fn check(self) {
        let (mut rng, specials) = (Rng::with_seed(1), self.specials());
        let pairs = specials.iter().flat_map(|&x| specials.iter().zip(-13..).map(move |(&y, n)| [x, y, n.into()]));
        let mut random = || [self.random(&mut rng), self.random(&mut rng), (rng.i32(..) >> rng.u8(..32)).into()];
        let inputs: Vec<[f64; 3]> = pairs.chain((0..20_000).map(|_| random())).collect();
        let mut failures = Vec::new();
        for &(expression, bound, reference) in CASES {
            // No half function is allowed less than one ulp.
            let bound = if self.digits == HALF.digits { bound.min(1.0) } else { bound };
            let results = inputs.iter().zip(self.evaluate(expression, &inputs));
            let mut errors =
                results.map(|(&[x, y, n], got)| (self.error(got, reference(x, y, n as i32)), x, y, n, got));
            if let Some((error, x, y, n, got)) = errors.find(|&(error, ..)| error > bound) {
                failures.push(format!("{expression} is {got:e}, {error} ulps off, at x = {x:e}, y = {y:e}, n = {n}"));
            }
        }
        for &(expression, [x, y], expected) in EXACT {
            let got = self.evaluate(expression, &[[x, y, 0.0]])[0];
            if got.to_bits() != expected.to_bits() {
                failures.push(format!("{expression} is {got:e} at x = {x}, y = {y}"));
            }
        }
        assert!(failures.is_empty(), "{}", failures.join("\n"));
    }
}

#[test]
fn halves() {
    HALF.check();
}

#[test]
fn floats() {
    FLOAT.check();
}

#[test]
fn doubles() {
    DOUBLE.check();
}

#[test]
fn sines_never_pass_one() {
    for format in [FLOAT, DOUBLE] {
        let step = ldexp(1.0, -format.digits / 2 - 12);
        let around =
            |crest: f64| (-20_000..20_000).map(|n| [crest + f64::from(n) * step, 0.0, 0.0]).collect::<Vec<_>>();
        for (expression, crest) in [("sin(x)", FRAC_PI_2), ("cos(x)", 0.0), ("cos(x)", PI), ("sinpi(x)", 0.5)] {
            assert!(format.evaluate(expression, &around(crest)).iter().all(|y| y.abs() <= 1.0), "{expression}");
        }
    }
}

/// Of the numbers with one exponent, those nearest to a multiple of pi / 2 lose the most digits when they are reduced.
/// Adding multiples of the ones before, as in a continued fraction, finds ever nearer ones.
fn nearest_to_quarter_turns(format: Format, exponent: i32) -> Vec<f64> {
    let unit = ldexp(1.0, exponent - format.digits);
    let distance = |multiple: f64| atan(tan(multiple * unit).abs().min(1.0 / tan(multiple * unit).abs()));
    let (mut far, mut near) = ((0.0, FRAC_PI_2), (1.0, distance(1.0)));
    let mut found = Vec::new();
    while near.0 < ldexp(2.0, format.digits) && found.len() < 80 {
        found.push(near.0 * unit);
        let next = far.0 + near.0 * (far.1 / near.1).floor().max(1.0);
        (far, near) = (near, (next, distance(next)));
    }
    found
}

#[test]
fn large_angles_keep_their_digits() {
    for format in [FLOAT, DOUBLE] {
        let mut rng = Rng::with_seed(2);
        let mut angles = Vec::new();
        for exponent in 18..=format.max_exponent {
            angles.extend(nearest_to_quarter_turns(format, exponent));
            angles.extend((0..100).map(|_| (format.round)(-ldexp(1.0 + 0.999 * rng.f64(), exponent))));
            angles.push(ldexp(1.0, exponent));
        }
        let closest = angles.iter().map(|&x| sin(x).abs().min(cos(x).abs())).fold(1.0, f64::min);
        assert!(closest < ldexp(1.0, -format.digits - 5), "the hard cases are missing");
        let inputs: Vec<[f64; 3]> = angles.iter().map(|&x| [x, 0.0, 0.0]).collect();
        let reduces =
            |case: &&Case| ["sin(x)", "cos(x)", "tan(x)", "sincos(x, &t)", "(sincos(x, &t), t)"].contains(&case.0);
        for &(expression, bound, reference) in CASES.iter().filter(reduces) {
            for (&x, got) in angles.iter().zip(format.evaluate(expression, &inputs)) {
                let error = format.error(got, reference(x, 0.0, 0));
                assert!(error <= bound, "{} {expression} is {error} ulps off at {x:e}", format.name);
            }
        }
    }
}

#[test]
fn native_functions_meet_the_relaxed_bounds() {
    let inputs: Vec<[f64; 3]> = (-3141..3142).map(|n| [(n as f32 / 1000.0).into(), 2.5, 0.0]).collect();
    let cases: [Case; 3] = [
        ("native_sin(x)", 1e-6, |x, _, _| sin(x)),
        ("native_cos(x)", 1e-6, |x, _, _| cos(x)),
        ("native_powr(fabs(x), y)", 1e-5, |x, y, _| pow(x.abs(), y)),
    ];
    for (expression, absolute, reference) in cases {
        for (&[x, y, _], got) in inputs.iter().zip(FLOAT.evaluate(expression, &inputs)) {
            assert!((got - reference(x, y, 0)).abs() <= absolute, "{expression} is {got} at {x}");
        }
    }
}
