//! Math and common functions. The short ones are emitted in place, and the rest are the library's.

use crate::body::{Body, Lowered};
use crate::memory::Pointer;
use crate::number::{Number, float_like, is_nan, multiply_add};
use smallvec::{SmallVec, smallvec};
use std::f64::consts::PI;
use weft_ir::{Binary, Builder, Compare, Unary, Value, Values};
use weft_spirv::spirv::{Op, OpenclStd100Op as Std};
use weft_spirv::{Id, Inst, Result, invalid};

pub(super) fn reciprocal(b: &mut Builder, x: Value) -> Value {
    let one = float_like(b, x, 1.0);
    b.binary(Binary::FDiv, one, x)
}

pub(super) fn times(b: &mut Builder, x: Value, factor: f64) -> Value {
    let factor = float_like(b, x, factor);
    b.binary(Binary::FMul, x, factor)
}

impl<'m> Body<'_, 'm> {
    pub(super) fn float_function(&mut self, op: Std, inst: Inst<'m>) -> Lowered {
        use Std::*;
        let (args, fused, finite) = (inst.args, self.program.options.fuse_mad, self.program.options.relaxed_math);
        let (min, max) = if finite { (Binary::FLesser, Binary::FGreater) } else { (Binary::FMin, Binary::FMax) };
        // A constant is no NaN, and only the second operand has to be tested for one.
        let bound = |b: &mut Builder, op, x: Value, y| match b.func[x].op.is_constant() {
            true => b.binary(op, y, x),
            false => b.binary(op, x, y),
        };
        let mut unary = |op| self.map(args, |b, _, [x]| b.unary(op, x));
        let values = match op {
            sqrt | half_sqrt | native_sqrt => unary(Unary::Sqrt),
            floor => unary(Unary::Floor),
            ceil => unary(Unary::Ceil),
            trunc => unary(Unary::Trunc),
            rint => unary(Unary::Nearest),
            rsqrt | half_rsqrt | native_rsqrt => self.map_floats(args, |b, [x]| {
                let root = b.unary(Unary::Sqrt, x);
                reciprocal(b, root)
            }),
            half_recip | native_recip => self.map_floats(args, |b, [x]| reciprocal(b, x)),
            half_divide | native_divide => self.map(args, |b, _, [x, y]| b.binary(Binary::FDiv, x, y)),
            fabs => unary(Unary::FAbs),
            copysign => self.map(args, |b, number, [x, y]| number.copy_sign(b, x, y)),
            mad => self.map_floats(args, |b, operands| multiply_add(b, fused, operands)),
            fma => self.fma(inst, args),
            fmin => self.map(args, |b, _, [x, y]| bound(b, min, x, y)),
            fmax => self.map(args, |b, _, [x, y]| bound(b, max, x, y)),
            fmin_common => self.map_floats(args, |b, [x, y]| b.binary(Binary::FLesser, y, x)),
            fmax_common => self.map_floats(args, |b, [x, y]| b.binary(Binary::FGreater, y, x)),
            fclamp => self.map_floats(args, |b, [x, low, high]| {
                let raised = bound(b, max, x, low);
                bound(b, min, raised, high)
            }),
            nan => {
                let (to, _) = self.shape(inst)?;
                let quiet = match to.bits() {
                    16 => 0x7e00,
                    32 => 0x7fc0_0000,
                    _ => 0x7ff8 << 48,
                };
                self.map(args, |b, from, [code]| {
                    let code = from.resize(b, code, to.int(), false);
                    let bits = b.binary_imm(Binary::Or, code, quiet);
                    to.with_bits(b, bits)
                })
            }
            degrees => self.map_floats(args, |b, [x]| times(b, x, 180.0 / PI)),
            radians => self.map_floats(args, |b, [x]| times(b, x, PI / 180.0)),
            mix => self.map_floats(args, |b, [x, y, share]| {
                let difference = b.binary(Binary::FSub, y, x);
                multiply_add(b, fused, [difference, share, x])
            }),
            step => self.map_floats(args, |b, [edge, x]| {
                let (is_below, zero, one) =
                    (b.compare(Compare::FLt, x, edge), float_like(b, x, 0.0), float_like(b, x, 1.0));
                b.select(is_below, zero, one)
            }),
            smoothstep => self.map_floats(args, |b, operands| smooth_step(b, fused, operands)),
            sign => self.map_floats(args, |b, [x]| sign_of(b, x)),
            _ => return Ok(None),
        };
        values.map(Some)
    }

    pub fn fma(&mut self, inst: Inst, args: &[Id]) -> Result<Values> {
        match self.shape(inst)?.0 {
            Number::HALF => self.call_math("fma", inst, args),
            _ => self.map(args, |b, _, operands| multiply_add(b, true, operands)),
        }
    }

    /// A math function that the library defines. Only singles have `half_` and `native_` forms.
    pub(super) fn library_function(&mut self, op: Std, inst: Inst) -> Result<Values> {
        use Std::*;
        let (name, (number, _)) = (format!("{op:?}"), self.shape(inst)?);
        let is_single = number == Number::SINGLE;
        let may_relax = matches!(op, sin | cos | tan | exp | exp2 | exp10 | log | log2 | log10 | powr);
        let name = match name.strip_prefix("half_").or_else(|| name.strip_prefix("native_")) {
            Some(plain) if !is_single => plain.to_owned(),
            _ if is_single && may_relax && self.program.options.relaxed_math => format!("native_{name}"),
            _ if matches!(op, sin | cos) && number != Number::HALF && self.pairs_sines() => format!("paired_{name}"),
            _ => name,
        };
        self.call_math(&name, inst, inst.args)
    }

    /// The library's paired forms of `sin` and `cos` share nearly all their work when their arguments are equal.
    fn pairs_sines(&mut self) -> bool {
        let (spirv, source, set) = (self.spirv, self.source, self.standard_set);
        let uses = |op: Std| spirv.following(source).any(|i| i.op == Op::ExtInst && i.args[..2] == [set, op as u32]);
        *self.pairs_sines.get_or_insert_with(|| uses(Std::sin) && uses(Std::cos))
    }

    /// Calls `__weft_NAME_TYPE` for each component. A second result comes back through a private variable.
    pub fn call_math(&mut self, name: &str, inst: Inst, args: &[Id]) -> Result<Values> {
        // Nothing checks a call against the library later, so its operands are checked here.
        let signature = match name {
            "ldexp" | "pown" | "rootn" => "fi",
            "frexp" | "lgamma_r" => "fI",
            "fract" | "modf" | "sincos" => "fF",
            "remquo" => "ffI",
            "fma" => "fff",
            "atan2" | "atan2pi" | "fdim" | "fmod" | "hypot" | "maxmag" | "minmag" | "nextafter" | "pow" | "powr"
            | "remainder" | "half_powr" | "native_powr" => "ff",
            _ => "f",
        };
        let mismatch = || invalid!("the operands of {name} have the wrong types");
        if args.len() != signature.len() {
            return Err(mismatch());
        }
        let inputs = signature.bytes().filter(u8::is_ascii_lowercase).count();
        let (kinds, operands): (SmallVec<[Number; 3]>, Values) = self.alike(&args[..inputs])?.into_iter().unzip();
        let float @ Number::Float(bits) = kinds[0] else { return Err(mismatch()) };
        let mut numbers = signature.bytes().map(|letter| if b"fF".contains(&letter) { float } else { Number::I32 });
        let result = if name == "ilogb" { Number::I32 } else { float };
        if self.shape(inst)?.0 != result || kinds.iter().any(|&kind| Some(kind) != numbers.next()) {
            return Err(mismatch());
        }
        let (name, lanes) = (format!("{name}_f{bits}"), self.b.ty(operands[0]).lanes);
        let Some(second) = numbers.next() else {
            return Ok(smallvec![self.call_library(&name, result.ty().by(lanes), &operands)]);
        };
        let (mut results, mut seconds) = (Values::new(), Values::new());
        for lane in 0..lanes {
            let mut call: Values = operands.iter().map(|&operand| self.b.extract(operand, lane)).collect();
            call.push(self.slot(second.bytes().into(), second.bytes()));
            results.push(self.call_library(&name, result.ty(), &call));
            seconds.push(Pointer::private(call[inputs]).load(&mut self.b, second));
        }
        let seconds = self.b.assemble(&seconds);
        self.pointer(args[inputs])?.store(&mut self.b, second, seconds);
        Ok(results)
    }
}

fn smooth_step(b: &mut Builder, fused: bool, [start, end, x]: [Value; 3]) -> Value {
    let [zero, one, three, minus_two] = [0.0, 1.0, 3.0, -2.0].map(|value| float_like(b, x, value));
    let (way, span) = (b.binary(Binary::FSub, x, start), b.binary(Binary::FSub, end, start));
    let share = b.binary(Binary::FDiv, way, span);
    let share = b.binary(Binary::FGreater, share, zero);
    let share = b.binary(Binary::FLesser, share, one);
    let (square, slope) = (b.binary(Binary::FMul, share, share), multiply_add(b, fused, [share, minus_two, three]));
    b.binary(Binary::FMul, square, slope)
}

/// One or zero with the sign of `x`, and plain zero for a NaN.
fn sign_of(b: &mut Builder, x: Value) -> Value {
    let (number, zero) = (Number::Float(b.ty(x).lane_bits().max(32)), float_like(b, x, 0.0));
    let nan = is_nan(b, x);
    let x = b.select(nan, zero, x);
    let (is_zero, one) = (b.compare(Compare::FEq, x, zero), float_like(b, x, 1.0));
    let unit = number.copy_sign(b, one, x);
    b.select(is_zero, x, unit)
}
