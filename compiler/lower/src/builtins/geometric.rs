//! Geometric functions. Halves are computed as singles and rounded once.

use super::float::reciprocal;
use crate::body::{Body, Lowered, first};
use crate::number::{Number, float_like, multiply_add};
use smallvec::smallvec;
use weft_ir::{Binary, Builder, Compare, Hint, Type, Unary, Value, Values};
use weft_spirv::spirv::OpenclStd100Op as Std;
use weft_spirv::{Id, Inst, Result, invalid};

impl<'m> Body<'_, 'm> {
    pub(super) fn geometric_function(&mut self, op: Std, inst: Inst<'m>) -> Lowered {
        use Std::*;
        let (number, point) = match op {
            cross => return self.cross(inst.args).map(Some),
            length | fast_length | normalize | fast_normalize => self.unpacked(first::<1>(inst.args)?[0])?,
            distance | fast_distance => {
                let (number, [from, to]) = self.unpacked_pair(inst.args)?;
                (number, from.iter().zip(to).map(|(&x, y)| self.b.binary(Binary::FSub, x, y)).collect())
            }
            _ => return Ok(None),
        };
        let (b, options) = (&mut self.b, self.program.options);
        let vector = Vector { fused: options.fuse_mad, components: &point };
        let square = vector.dot(b, &point);
        let is_length = !matches!(op, normalize | fast_normalize);
        let direct =
            |b: &mut Builder| if is_length { smallvec![b.unary(Unary::Sqrt, square)] } else { vector.unit(b, square) };
        let is_fast = options.relaxed_math || matches!(op, fast_length | fast_distance | fast_normalize);
        let results = if is_fast || (is_length && number == Number::HALF) {
            direct(b)
        } else {
            let limits = Limits::new(b, square);
            let (is_large, is_finite) =
                (b.compare(Compare::FLe, limits.tiny, square), b.compare(Compare::FLt, square, limits.infinity));
            let is_safe = b.binary(Binary::And, is_large, is_finite);
            b.if_else(is_safe, Hint::Cold, |b, is_safe| {
                if is_safe {
                    return direct(b);
                }
                let scale = limits.scale(b, square);
                if is_length {
                    smallvec![vector.careful_length(b, scale)]
                } else {
                    vector.careful_unit(b, scale, limits.infinity)
                }
            })
        };
        Ok(Some(results.into_iter().map(|x| number.pack(b, x)).collect()))
    }

    fn unpacked(&mut self, id: Id) -> Result<(Number, Values)> {
        let operand = self.operand(id)?;
        Ok((operand.number, operand.values.iter().map(|&x| operand.number.unpack(&mut self.b, x)).collect()))
    }

    fn unpacked_pair(&mut self, args: &[Id]) -> Result<(Number, [Values; 2])> {
        let [x, y] = first(args)?;
        let ((number, x), (_, y)) = (self.unpacked(x)?, self.unpacked(y)?);
        Ok((number, [x, y]))
    }

    pub fn dot(&mut self, args: &[Id]) -> Result<Values> {
        let (number, [x, y]) = self.unpacked_pair(args)?;
        let sum = Vector { fused: self.program.options.fuse_mad, components: &x }.dot(&mut self.b, &y);
        Ok(smallvec![number.pack(&mut self.b, sum)])
    }

    /// Not fused, so that the product of a vector with itself is exactly zero.
    fn cross(&mut self, args: &[Id]) -> Result<Values> {
        let (number, [x, y]) = self.unpacked_pair(args)?;
        if x.len() < 3 || y.len() < 3 {
            return Err(invalid!("a cross product needs three components"));
        }
        let b = &mut self.b;
        let component = |(one, other): (usize, usize)| {
            let (plus, minus) = (b.binary(Binary::FMul, x[one], y[other]), b.binary(Binary::FMul, x[other], y[one]));
            let difference = b.binary(Binary::FSub, plus, minus);
            number.pack(b, difference)
        };
        let mut product: Values = [(1, 2), (2, 0), (0, 1)].into_iter().map(component).collect();
        product.resize(x.len(), b.int(number.ty(), 0));
        Ok(product)
    }
}

/// A sum of squares is accurate from `tiny` up to, but not at, `infinity`. Outside, one of two `scales` brings it
/// there. Scaling down is as slight as it can be, to spare the small components.
#[derive(Clone, Copy)]
struct Limits {
    tiny: Value,
    infinity: Value,
    scales: [f64; 2],
}

impl Limits {
    fn new(b: &mut Builder, square: Value) -> Self {
        let (tiny, scales) = if b.ty(square) == Type::F32 { (-100, [100, -66]) } else { (-960, [600, -514]) };
        let [tiny, infinity] = [2f64.powi(tiny), f64::INFINITY].map(|value| float_like(b, square, value));
        Self { tiny, infinity, scales: scales.map(|exponent| 2f64.powi(exponent)) }
    }

    /// It is one for the lanes that only come along on the cold path, whose squares would be subnormal and slow.
    fn scale(self, b: &mut Builder, square: Value) -> Value {
        let [up, down] = self.scales.map(|value| float_like(b, square, value));
        let one = float_like(b, square, 1.0);
        let is_tiny = b.compare(Compare::FLt, square, self.tiny);
        let is_finite = b.compare(Compare::FLt, square, self.infinity);
        let unless_tiny = b.select(is_finite, one, down);
        b.select(is_tiny, up, unless_tiny)
    }
}

#[derive(Clone, Copy)]
struct Vector<'v> {
    fused: bool,
    components: &'v [Value],
}

impl Vector<'_> {
    fn dot(self, b: &mut Builder, other: &[Value]) -> Value {
        let first = b.binary(Binary::FMul, self.components[0], other[0]);
        self.components.iter().zip(other).skip(1).fold(first, |sum, (&x, &y)| multiply_add(b, self.fused, [x, y, sum]))
    }

    fn times(self, b: &mut Builder, factor: Value) -> Values {
        self.components.iter().map(|&x| b.binary(Binary::FMul, x, factor)).collect()
    }

    /// The vector at length one, given its squared length. The zero vector stays as it is.
    fn unit(self, b: &mut Builder, square: Value) -> Values {
        let (length, zero, one) =
            (b.unary(Unary::Sqrt, square), float_like(b, square, 0.0), float_like(b, square, 1.0));
        let (is_zero, inverse) = (b.compare(Compare::FEq, square, zero), reciprocal(b, length));
        let factor = b.select(is_zero, one, inverse);
        self.times(b, factor)
    }

    fn careful_length(self, b: &mut Builder, scale: Value) -> Value {
        let scaled = self.times(b, scale);
        let square = Vector { components: &scaled, ..self }.dot(b, &scaled);
        let length = b.unary(Unary::Sqrt, square);
        b.binary(Binary::FDiv, length, scale)
    }

    /// Where there are infinities, they count as one and all else as zero.
    fn careful_unit(self, b: &mut Builder, scale: Value, infinity: Value) -> Values {
        let mut scaled = self.times(b, scale);
        let square = Vector { components: &scaled, ..self }.dot(b, &scaled);
        let has_infinity = b.compare(Compare::FEq, square, infinity);
        let [zero, one] = [0.0, 1.0].map(|value| float_like(b, scale, value));
        for x in &mut scaled {
            let magnitude = b.unary(Unary::FAbs, *x);
            let is_infinite = b.compare(Compare::FEq, magnitude, infinity);
            let weight = b.select(is_infinite, one, zero);
            let signed = Number::Float(b.ty(scale).lane_bits().max(32)).copy_sign(b, weight, *x);
            *x = b.select(has_infinity, signed, *x);
        }
        let vector = Vector { components: &scaled, ..self };
        let square = vector.dot(b, &scaled);
        vector.unit(b, square)
    }
}
