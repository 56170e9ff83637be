//! The values of constants, which array lengths, execution modes and scopes are made of.
//!
//! An `OpSpecConstantOp` computes a constant from earlier ones, so a length may be `OpCompositeExtract` of a vector that
//! two others were added to make. The reader evaluates each declaration in turn, and keeps the lanes of those that are
//! integers or such operations. Structs and arrays, which can be huge, are never built: an extraction walks back through
//! the instructions that made its operand.
//!
//! This file only says what each opcode means. The arithmetic is [`weft_ir::eval`]'s.
//!
//! A constant has no value here if it depends on a variable's address, on an integer of more than 64 bits, on a division
//! by zero, or on a conversion with a rounding mode or saturation. That is an error only where a number is needed.

use crate::{Id, Inst, Kind, Module, Result, invalid};
use smallvec::{SmallVec, smallvec};
use spirv::{Decoration, Op};
use weft_ir::eval::{self, Number};
use weft_ir::{Binary, Compare, Type, Unary};

/// The zero-extended bits of a scalar, or of each lane of a vector.
pub(crate) type Lanes = SmallVec<[u64; 1]>;

/// The longest vector that OpenCL has.
const LANE_LIMIT: u32 = 16;
/// How many instructions one extraction may walk back through, and how many indices it may gather on the way.
const WALK_LIMIT: usize = 1024;

/// The type of a lane.
#[derive(Clone, Copy)]
struct Element {
    bits: u32,
    /// What it is evaluated as. That is wider for a boolean or an integer of an unusual width.
    ty: Type,
}

impl Element {
    fn truncate(self, value: u64) -> u64 {
        value & u64::MAX >> (64 - self.bits)
    }

    /// The same number, as a lane of `self.ty`.
    fn extend(self, value: u64, is_signed: bool) -> u64 {
        let unused = 64 - self.bits;
        if is_signed { ((value << unused) as i64 >> unused) as u64 & self.ty.ones() } else { value }
    }
}

impl Inst<'_> {
    /// The low 64 bits of an `OpConstant` or `OpSpecConstant`.
    pub fn literal(self) -> u64 {
        self.args.iter().take(2).rev().fold(0, |bits, &word| bits << 32 | u64::from(word))
    }
}

impl Module {
    /// The value of an integer or boolean constant, zero-extended.
    pub fn integer(&self, id: Id) -> Result<u64> {
        let is_integer = || self.type_of(id).is_ok_and(|ty| matches!(ty.kind, Kind::Bool | Kind::Int(_)));
        let value = self.evaluated.get(&id).filter(|_| is_integer()).map(|lanes| lanes[0]);
        value.ok_or_else(|| invalid!("%{id} is not an integer constant"))
    }

    /// The members of a constant composite, which may go on in the instructions after it.
    pub fn constituents<'m>(&'m self, composite: Inst<'m>) -> impl Iterator<Item = Id> {
        let continues = |inst: &Inst| {
            matches!(inst.op, Op::ConstantCompositeContinuedINTEL | Op::SpecConstantCompositeContinuedINTEL)
        };
        let rest = self.following(composite.id).take_while(continues).flat_map(|inst| inst.args);
        composite.args.iter().chain(rest).copied()
    }

    /// The value of a declaration, if it is one to keep and follows from those before it.
    pub(crate) fn evaluate(&self, inst: Inst) -> Option<Lanes> {
        inst.op.is_constant().then_some(())?;
        let (element, count) = self.lane_type(inst.ty)?;
        let lanes = match inst.op {
            Op::SpecConstantOp => self.operation(inst.wrapped().ok()?, element, count)?,
            _ if matches!(self.ty(inst.ty).ok()?.kind, Kind::Bool | Kind::Int(_)) => {
                smallvec![self.part(inst.id, &[])?]
            }
            _ => return None,
        };
        (lanes.len() == count as usize).then(|| lanes.into_iter().map(|lane| element.truncate(lane)).collect())
    }

    /// The element and the number of lanes of a scalar or vector type. A pointer counts as its address.
    fn lane_type(&self, ty: Id) -> Option<(Element, u32)> {
        let (ty, count) = match self.ty(ty).ok()?.kind {
            Kind::Vector { element, count: count @ ..=LANE_LIMIT } => (element, count),
            _ => (ty, 1),
        };
        let (bits, ty) = match self.ty(ty).ok()?.kind {
            Kind::Bool => (1, Type::I64),
            Kind::Int(bits @ ..=64) => (bits, Type::int(bits).unwrap_or(Type::I64)),
            Kind::Pointer { .. } => (64, Type::I64),
            Kind::Float(16) => (16, Type::F16),
            Kind::Float(32) => (32, Type::F32),
            Kind::Float(64) => (64, Type::F64),
            _ => return None,
        };
        Some((Element { bits, ty }, count))
    }

    /// The lanes of the scalar or vector with `count` lanes that `indices` lead to within a constant.
    fn parts(&self, id: Id, indices: &[u32], count: u32) -> Option<Lanes> {
        match count {
            1 => Some(smallvec![self.part(id, indices)?]),
            _ => (0..count).map(|lane| self.part(id, &[indices, &[lane]].concat())).collect(),
        }
    }

    /// The scalar that `indices` lead to within a constant.
    fn part(&self, mut id: Id, indices: &[u32]) -> Option<u64> {
        let mut path = SmallVec::<[u32; 4]>::from_slice(indices);
        for _ in 0..WALK_LIMIT {
            if let Some(lanes) = self.evaluated.get(&id) {
                return lanes.get(path.first().map_or(0, |&lane| lane as usize)).copied();
            }
            let inst = self.definition(id).ok()?;
            id = match inst.op {
                Op::Constant | Op::SpecConstant => return Some(inst.literal()),
                Op::ConstantTrue | Op::SpecConstantTrue => return Some(1),
                Op::ConstantFalse | Op::SpecConstantFalse | Op::ConstantNull | Op::Undef => return Some(0),
                Op::ConstantComposite | Op::SpecConstantComposite if !path.is_empty() => {
                    self.constituents(inst).nth(path.remove(0) as usize)?
                }
                Op::SpecConstantOp => self.source_of_part(inst.wrapped().ok()?, &mut path)?,
                _ => return None,
            };
        }
        None
    }

    /// The operand of an operation on composites that holds the part at `path`, which becomes the path within that.
    fn source_of_part(&self, Inst { op, args, .. }: Inst, path: &mut SmallVec<[u32; 4]>) -> Option<Id> {
        match op {
            Op::CompositeExtract if args.len() + path.len() <= WALK_LIMIT => {
                path.insert_from_slice(0, &args[1..]);
                Some(args[0])
            }
            Op::CompositeInsert if path.starts_with(&args[2..]) => {
                path.drain(..args.len() - 2);
                Some(args[0])
            }
            Op::CompositeInsert => Some(args[1]),
            Op::Select => Some(if self.integer(args[0]).ok()? != 0 { args[1] } else { args[2] }),
            _ => None,
        }
    }

    /// An operand that is a scalar or a vector.
    fn operand(&self, id: Id) -> Option<(Element, Lanes)> {
        let (element, count) = self.lane_type(self.definition(id).ok()?.ty)?;
        Some((element, self.parts(id, &[], count)?.into_iter().map(|lane| element.truncate(lane)).collect()))
    }

    /// The `count` lanes of an operation's result, which may have bits beyond those of `result`.
    fn operation(&self, inst: Inst, result: Element, count: u32) -> Option<Lanes> {
        let Inst { op, id, args, .. } = inst;
        let lanes_of = |index: usize| Some(self.operand(args[index])?.1);
        match op {
            Op::CompositeExtract | Op::CompositeInsert => self.parts(id, &[], count),
            Op::VectorShuffle => {
                let both = [lanes_of(0)?, lanes_of(1)?].concat();
                // A lane that is left undefined is zero.
                Some(args[2..].iter().map(|&lane| both.get(lane as usize).copied().unwrap_or(0)).collect())
            }
            Op::Select => {
                let conditions = lanes_of(0)?;
                let choose = |lane: u32| {
                    let holds = *conditions.get(lane as usize).unwrap_or(&conditions[0]) != 0;
                    self.part(args[if holds { 1 } else { 2 }], &[lane][..usize::from(count > 1)])
                };
                (0..count).map(choose).collect()
            }
            Op::Bitcast => {
                let (from, lanes) = self.operand(args[0])?;
                let bits: Vec<u64> =
                    lanes.iter().flat_map(|lane| (0..from.bits).map(move |at| lane >> at & 1)).collect();
                let join = |chunk: &[u64]| chunk.iter().rev().fold(0, |lane, bit| lane << 1 | bit);
                Some(bits.chunks(result.bits as usize).map(join).collect())
            }
            Op::AccessChain | Op::InBoundsAccessChain => Some(smallvec![self.address(args[0], None, &args[1..])?]),
            Op::PtrAccessChain | Op::InBoundsPtrAccessChain => {
                Some(smallvec![self.address(args[0], Some(args[1]), &args[2..])?])
            }
            _ if [Decoration::FPRoundingMode, Decoration::SaturatedConversion]
                .into_iter()
                .any(|decoration| self.is_decorated(id, decoration)) =>
            {
                None
            }
            _ => match *args {
                [only] => {
                    let (from, lanes) = self.operand(only)?;
                    lanes.into_iter().map(|x| unary(op, from, result, x)).collect()
                }
                [left, right] => {
                    let ((element, left), (_, right)) = (self.operand(left)?, self.operand(right)?);
                    left.into_iter().zip(right).map(|(x, y)| binary(op, element, x, y)).collect()
                }
                _ => None,
            },
        }
    }

    /// Where an access chain leads from a pointer whose address is known, as it is from null in C's `offsetof`.
    fn address(&self, base: Id, element: Option<Id>, indices: &[Id]) -> Option<u64> {
        let Kind::Pointer { pointee, .. } = self.type_of(base).ok()?.kind else { return None };
        let signed = |index: Id| {
            let (element, lanes) = self.operand(index)?;
            Some(element.ty.signed(element.extend(lanes[0], true)) as u64)
        };
        let mut ty = self.ty(pointee).ok()?;
        let mut address = self.part(base, &[])?.wrapping_add(element.map_or(Some(0), signed)?.wrapping_mul(ty.size));
        for &index in indices {
            let offset;
            (offset, ty) = match ty.kind {
                // These may be indexed beyond their ends.
                Kind::Array { element, .. } | Kind::Vector { element, .. } => {
                    let element = self.ty(element).ok()?;
                    (signed(index)?.wrapping_mul(element.size), element)
                }
                _ => {
                    let member = self.member(ty, signed(index)?).ok()?;
                    (member.offset, self.ty(member.ty).ok()?)
                }
            };
            address = address.wrapping_add(offset);
        }
        Some(address)
    }
}

fn unary(op: Op, from: Element, to: Element, x: u64) -> Option<u64> {
    let convert = |is_signed: bool| {
        let [source, target] = [from, to].map(|element| Number { ty: element.ty, is_signed });
        Some(eval::cast(source, target, from.extend(x, is_signed && !from.ty.is_float())))
    };
    match op {
        Op::SConvert | Op::FConvert | Op::ConvertFToS | Op::ConvertSToF => convert(true),
        Op::UConvert | Op::ConvertFToU | Op::ConvertUToF | Op::ConvertPtrToU | Op::ConvertUToPtr => convert(false),
        Op::PtrCastToGeneric | Op::GenericCastToPtr => Some(x),
        Op::SNegate => binary(Op::ISub, from, 0, x),
        Op::Not | Op::LogicalNot => binary(Op::BitwiseXor, from, x, from.truncate(u64::MAX)),
        Op::FNegate => Some(eval::unary(Unary::FNeg, from.ty, x)),
        _ => None,
    }
}

fn binary(op: Op, element: Element, x: u64, y: u64) -> Option<u64> {
    let ty = element.ty;
    let [signed_x, signed_y] = [x, y].map(|value| element.extend(value, true));
    let plain = |op| eval::binary(op, ty, x, y);
    let signed = |op| eval::binary(op, ty, signed_x, signed_y);
    let holds = |op, x, y| u64::from(eval::compare(op, ty, x, y));
    // The IR has no remainder of floats. Rust's is exact.
    let float_remainder = || ty.float_bits(ty.float_value(x) % ty.float_value(y));
    // A modulus is a remainder that has been given the divisor's sign, by adding the divisor if the signs differ.
    let signs_differ = |remainder: u64| (remainder ^ y) >> (element.bits - 1) & 1 != 0;
    Some(match op {
        Op::UDiv | Op::UMod | Op::SDiv | Op::SRem | Op::SMod if y == 0 => return None,
        Op::IAdd => plain(Binary::Add),
        Op::ISub => plain(Binary::Sub),
        Op::IMul => plain(Binary::Mul),
        Op::UDiv => plain(Binary::UDiv),
        Op::UMod => plain(Binary::URem),
        Op::SDiv => signed(Binary::SDiv),
        Op::SRem => signed(Binary::SRem),
        Op::SMod => match signed(Binary::SRem) {
            remainder if remainder != 0 && signs_differ(remainder) => eval::binary(Binary::Add, ty, remainder, y),
            remainder => remainder,
        },
        Op::ShiftLeftLogical => plain(Binary::Shl),
        Op::ShiftRightLogical => plain(Binary::LShr),
        Op::ShiftRightArithmetic => eval::binary(Binary::AShr, ty, signed_x, y),
        Op::BitwiseAnd | Op::LogicalAnd => plain(Binary::And),
        Op::BitwiseOr | Op::LogicalOr => plain(Binary::Or),
        Op::BitwiseXor => plain(Binary::Xor),
        Op::FAdd => plain(Binary::FAdd),
        Op::FSub => plain(Binary::FSub),
        Op::FMul => plain(Binary::FMul),
        Op::FDiv => plain(Binary::FDiv),
        Op::FRem => float_remainder(),
        Op::FMod => match float_remainder() {
            remainder if ty.float_value(remainder) != 0.0 && signs_differ(remainder) => {
                eval::binary(Binary::FAdd, ty, remainder, y)
            }
            remainder => remainder,
        },
        Op::IEqual | Op::LogicalEqual => holds(Compare::Eq, x, y),
        Op::INotEqual | Op::LogicalNotEqual => holds(Compare::Ne, x, y),
        Op::ULessThan => holds(Compare::ULt, x, y),
        Op::ULessThanEqual => holds(Compare::ULe, x, y),
        Op::UGreaterThan => holds(Compare::ULt, y, x),
        Op::UGreaterThanEqual => holds(Compare::ULe, y, x),
        Op::SLessThan => holds(Compare::SLt, signed_x, signed_y),
        Op::SLessThanEqual => holds(Compare::SLe, signed_x, signed_y),
        Op::SGreaterThan => holds(Compare::SLt, signed_y, signed_x),
        Op::SGreaterThanEqual => holds(Compare::SLe, signed_y, signed_x),
        _ => return None,
    })
}
