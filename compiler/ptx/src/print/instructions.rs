//! The PTX of each instruction that does not touch memory.

use super::{Printer, emit, list, untyped};
use crate::WARP;
use crate::arithmetic::is_large_enough;
use std::fmt::Write;
use weft_ir::*;

/// A mnemonic, and the letter of its type. An explicit rounding keeps the driver from fusing a product and a sum.
fn binary(op: Binary) -> (&'static str, char) {
    use Binary::*;
    match op {
        Add => ("add", 's'),
        Sub => ("sub", 's'),
        Mul => ("mul.lo", 's'),
        SMulHi => ("mul.hi", 's'),
        UMulHi => ("mul.hi", 'u'),
        SDiv => ("div", 's'),
        UDiv => ("div", 'u'),
        SRem => ("rem", 's'),
        URem => ("rem", 'u'),
        And => ("and", 'b'),
        Or => ("or", 'b'),
        Xor => ("xor", 'b'),
        Shl => ("shl", 'b'),
        LShr => ("shr", 'u'),
        AShr => ("shr", 's'),
        Rotl => ("shf.l.wrap", 'b'),
        SMin => ("min", 's'),
        SMax => ("max", 's'),
        UMin => ("min", 'u'),
        UMax => ("max", 'u'),
        FAdd => ("add.rn", 'f'),
        FSub => ("sub.rn", 'f'),
        FMul => ("mul.rn", 'f'),
        FDiv => ("div.rn", 'f'),
        FMin | FLesser => ("min", 'f'),
        FMax | FGreater => ("max", 'f'),
    }
}

/// The same operation in an atomic or in a warp's reduction.
pub(super) fn combining(op: Binary, bits: u32) -> String {
    match op {
        Binary::Add => format!("add.u{bits}"),
        Binary::FAdd => format!("add.f{bits}"),
        _ => format!("{}.{}{bits}", binary(op).0, binary(op).1),
    }
}

fn comparison(op: Compare) -> &'static str {
    match op {
        Compare::Eq => "eq.s",
        Compare::Ne => "ne.s",
        Compare::SLt => "lt.s",
        Compare::SLe => "le.s",
        Compare::ULt => "lt.u",
        Compare::ULe => "le.u",
        Compare::FEq => "eq.f",
        Compare::FNe => "neu.f",
        Compare::FLt => "lt.f",
        Compare::FLe => "le.f",
    }
}

fn conversion(op: Convert, to: u32, from: u32) -> String {
    match op {
        Convert::SExt => "cvt.s64.s32".into(),
        Convert::ZExt => "cvt.u64.u32".into(),
        Convert::Wrap => "cvt.u32.u64".into(),
        Convert::FExtend => "cvt.f64.f32".into(),
        Convert::FRound => "cvt.rn.f32.f64".into(),
        Convert::SToF => format!("cvt.rn.f{to}.s{from}"),
        Convert::UToF => format!("cvt.rn.f{to}.u{from}"),
        Convert::FToS | Convert::FToSOrMin => format!("cvt.rzi.s{to}.f{from}"),
        Convert::FToU | Convert::FToUOrMax => format!("cvt.rzi.u{to}.f{from}"),
        Convert::Bitcast => format!("mov.b{to}"),
        Convert::FromHalf => "cvt.f32.f16".into(),
        Convert::ToHalf => "cvt.rn.f16.f32".into(),
    }
}

fn on_floats(op: Unary, bits: u32) -> String {
    let rounding = match op {
        Unary::FNeg => return format!("neg.f{bits}"),
        Unary::FAbs => return format!("abs.f{bits}"),
        Unary::Sqrt => return format!("sqrt.rn.f{bits}"),
        Unary::Floor => "rmi",
        Unary::Ceil => "rpi",
        Unary::Trunc => "rzi",
        _ => "rni",
    };
    format!("cvt.{rounding}.f{bits}.f{bits}")
}

fn estimate(op: Estimate) -> &'static str {
    match op {
        Estimate::Reciprocal => "rcp",
        Estimate::Sqrt => "sqrt",
        Estimate::ReciprocalSqrt => "rsqrt",
        Estimate::Exp2 => "ex2",
        Estimate::Log2 => "lg2",
        Estimate::Sin => "sin",
        Estimate::Cos => "cos",
    }
}

fn special_register(query: Query) -> String {
    let (name, dimension) = match query {
        Query::Fact(Fact::Host) => return "%mailbox".into(),
        Query::Fact(_) => return "%laneid".into(),
        Query::Axis(Axis::LocalId, dimension) => ("tid", dimension),
        Query::Axis(Axis::LocalSize, dimension) => ("ntid", dimension),
        Query::Axis(Axis::GroupId, dimension) => ("ctaid", dimension),
        Query::Axis(_, dimension) => ("nctaid", dimension),
    };
    format!("%{name}.{}", ['x', 'y', 'z'][usize::from(dimension)])
}

impl Printer<'_> {
    pub(super) fn instruction(&mut self, inst: Value) {
        let func = self.func;
        let Inst { op, ty, ref args, .. } = func[inst];
        let (own, bits) = (self.operand(inst), ty.lane_bits());
        let operand_bits = args.first().map_or(0, |&arg| func.ty(arg).lane_bits());
        let raw = |indices: &[usize]| list(indices.iter().map(|&index| self.operand(args[index])));
        let numbers = || list(args.iter().map(|&arg| self.number(arg)));
        let (mnemonic, operands) = match op {
            Op::Binary(op) if ty.is_bool() => (format!("{}.pred", binary(op).0), numbers()),
            Op::Binary(Binary::Rotl) => ("shf.l.wrap.b32".into(), raw(&[0, 0, 1])),
            Op::Binary(op @ (Binary::Mul | Binary::Shl))
                if let Some(wide) = self.widening_product(op, args[0], args[1]) =>
            {
                wide
            }
            Op::Binary(op) => (format!("{}.{}{bits}", binary(op).0, binary(op).1), numbers()),
            Op::PtrAdd => ("add.s64".into(), numbers()),
            Op::Fma => (format!("fma.rn.f{bits}"), numbers()),
            // The driver would fold a constant, to other bits than the hardware gives a variant that does not know it.
            // It cannot know that the variables' address is even.
            Op::Estimate(op) if func[args[0]].op.is_constant() => {
                let bits = raw(&[0]);
                emit!(
                    self.text,
                    "cvt.u32.u64 {own}, %variables;\nand.b32 {own}, {own}, 1;\nor.b32 {own}, {own}, {bits};"
                );
                (format!("{}.approx.f32", estimate(op)), own.clone())
            }
            // The same bits, without the three instructions that would scale a denormal.
            Op::Estimate(op @ (Estimate::Sqrt | Estimate::ReciprocalSqrt | Estimate::Log2))
                if is_large_enough(func, args[0]) =>
            {
                (format!("{}.approx.ftz.f32", estimate(op)), numbers())
            }
            Op::Estimate(op) => (format!("{}.approx.f32", estimate(op)), numbers()),
            Op::Unary(op @ (Unary::Clz | Unary::Ctz | Unary::Popcount)) => return self.count_bits(inst, op),
            Op::Unary(op) => (on_floats(op, bits), numbers()),
            Op::Compare(op) => (format!("setp.{}{operand_bits}", comparison(op)), numbers()),
            Op::Select => (format!("selp.b{bits}"), raw(&[1, 2, 0])),
            Op::Convert(Convert::Bitcast) => (format!("mov.b{bits}"), raw(&[0])),
            Op::Convert(op) => (conversion(op, bits, operand_bits), numbers()),
            Op::Extract(lane) => (format!("mov.{}", untyped(ty)), format!("%{}_{lane}", args[0])),
            Op::Query(query) => (format!("mov.u{bits}"), special_register(query)),
            Op::Clock => ("mov.u64".into(), "%globaltimer".into()),
            Op::SubGroup(Collective::Ballot) => ("vote.sync.ballot.b32".into(), numbers()),
            Op::SubGroup(Collective::Shuffle) => {
                ("shfl.sync.idx.b32".into(), format!("{}, {}, {}", raw(&[0, 1]), WARP - 1, raw(&[2])))
            }
            Op::SubGroup(Collective::Reduce(op, _)) => (format!("redux.sync.{}", combining(op, bits)), numbers()),
            Op::SubGroup(Collective::Barrier) => {
                let mask = numbers();
                return emit!(self.text, "bar.warp.sync {mask};");
            }
            Op::Barrier => return emit!(self.text, "bar.sync 0;"),
            Op::Call(callee) => return self.call(inst, callee),
            Op::Texture(geometry, ..) | Op::SurfaceLoad(geometry, _) | Op::SurfaceStore(geometry, _) => {
                return self.image(inst, geometry);
            }
            _ => return self.memory(inst),
        };
        emit!(self.text, "{mnemonic} {own}, {operands};");
    }

    /// An index times the size of an element, in one instruction.
    fn widening_product(&self, op: Binary, x: Value, y: Value) -> Option<(String, String)> {
        let letter = match self.func[x].op {
            Op::Convert(Convert::SExt) => 's',
            Op::Convert(Convert::ZExt) => 'u',
            _ => return None,
        };
        let constant = self.func.as_const(y)?;
        let factor = Some(if op == Binary::Shl { 1 << constant } else { constant })
            .filter(|&factor| factor <= i32::MAX as u64)?;
        Some((format!("mul.wide.{letter}32"), format!("{}, {factor}", self.operand(self.func[x].args[0]))))
    }

    /// The count has 32 bits, whatever the operand has.
    fn count_bits(&mut self, inst: Value, op: Unary) {
        let (own, bits, number) = (self.operand(inst), self.func.ty(inst).lane_bits(), inst.index());
        let mut operand = self.operand(self.func[inst].args[0]);
        if op == Unary::Ctz {
            emit!(self.text, "brev.b{bits} {own}, {operand};");
            operand.clone_from(&own);
        }
        emit!(self.text, "{}.b{bits} %r{number}, {operand};", if op == Unary::Popcount { "popc" } else { "clz" });
        if bits == 64 {
            emit!(self.text, "cvt.u64.u32 {own}, %r{number};");
        }
    }
}
