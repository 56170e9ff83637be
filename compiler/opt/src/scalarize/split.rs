//! Splits each vector into one scalar for each lane.
//!
//! ```text
//! v1: f32x2 = load.global v0              v1: f32 = load.global v0
//! v2: f32x2 = shuffle <1 0> v1, v1   =>   v2: f32 = load.global (v0 + 4)
//! v3: f32x2 = fadd v1, v2                 v3: f32 = fadd v1, v2
//!                                         v4: f32 = fadd v2, v1
//! ```
//!
//! What only moves lanes leaves no instruction. For component form, the vectors that it has stay whole, and are taken
//! apart only for calls and for the operations that it lacks.

use super::live_blocks;
use smallvec::{SmallVec, smallvec};
use std::ops::Range;
use weft_ir::*;

type Lanes = SmallVec<[Value; 16]>;

/// The function must not return a vector.
pub fn split_vectors(func: &mut Function, form: Form) {
    if func.is_declaration() {
        return;
    }
    let order = live_blocks(func);
    let mut splitter =
        Splitter { b: Builder::new(func, Function::ENTRY), form, places: SecondaryMap::new(), pool: Vec::new() };
    for block in order {
        splitter.block(block);
    }
}

struct Splitter<'f> {
    b: Builder<'f>,
    form: Form,
    /// Where in `pool` a value's replacements are. One that stays whole has one, or else stands for itself.
    places: SecondaryMap<Value, Range<u32>>,
    pool: Vec<Value>,
}

impl Splitter<'_> {
    fn block(&mut self, block: Block) {
        self.b.block = block;
        let insts = std::mem::take(&mut self.b.func[block].insts);
        for param in std::mem::take(&mut self.b.func[block].params) {
            let ty = self.b.ty(param);
            if !self.stays_whole(ty) || (ty.is_vector() && block == Function::ENTRY) {
                let lanes: Lanes = (0..ty.lanes).map(|_| self.b.func.add_param(block, ty.lane())).collect();
                self.replace(param, &lanes);
            } else {
                self.b.func[block].params.push(param);
            }
        }
        for inst in insts {
            self.inst(inst);
        }
        let mut terminator = std::mem::replace(&mut self.b.func[block].terminator, Terminator::Return(None));
        if let Terminator::Branch(operand, _) | Terminator::Return(Some(operand)) = &mut terminator {
            *operand = self.whole(*operand);
        }
        for edge in terminator.edges_mut() {
            for arg in std::mem::take(&mut edge.args) {
                edge.args.extend(if self.stays_whole(self.b.ty(arg)) {
                    smallvec![self.whole(arg)]
                } else {
                    self.lanes(arg)
                });
            }
        }
        self.b.terminate(terminator);
    }

    fn stays_whole(&self, ty: Type) -> bool {
        self.form.has_type(ty.of(Scalar::I32))
    }

    fn replace(&mut self, value: Value, lanes: &[Value]) {
        let (ty, start) = (self.b.ty(value), self.pool.len() as u32);
        if ty.is_vector() && self.stays_whole(ty) {
            let words: Lanes = lanes.iter().map(|&lane| self.b.pack(lane)).collect();
            let vector = self.b.assemble(&words);
            self.pool.push(self.b.unpack(ty, vector));
        } else {
            self.pool.extend(lanes);
        }
        self.places[value] = start..self.pool.len() as u32;
    }

    fn whole(&self, value: Value) -> Value {
        self.places[value].clone().next().map_or(value, |place| self.pool[place as usize])
    }

    /// A scalar stands for a vector of any length.
    fn lane(&mut self, value: Value, lane: u16) -> Value {
        let (ty, places) = (self.b.ty(value), self.places[value].clone());
        if !ty.is_vector() {
            return self.whole(value);
        } else if places.len() > 1 {
            return self.pool[places.start as usize + usize::from(lane)];
        }
        let words = self.b.pack(self.whole(value));
        let word = self.b.extract(words, lane);
        self.b.unpack(ty.lane(), word)
    }

    fn lanes(&mut self, value: Value) -> Lanes {
        (0..self.b.ty(value).lanes).map(|lane| self.lane(value, lane)).collect()
    }

    fn flattened(&mut self, values: &[Value]) -> Values {
        values.iter().flat_map(|&value| self.lanes(value)).collect()
    }

    fn inst(&mut self, inst: Value) {
        let Inst { op, ty, args, location } = self.b.func[inst].clone();
        self.b.location = location;
        let moves_bools = ty.is_bool() && matches!(op, Op::Extract(_) | Op::Insert(_) | Op::Shuffle(_));
        let types_stay = args.iter().map(|&arg| self.b.ty(arg)).chain([ty]).all(|ty| self.stays_whole(ty));
        if op == Op::Reinterpret && types_stay && ty.is_vector() && self.b.ty(args[0]).is_vector() {
            let whole = self.whole(args[0]);
            let result = reinterpret_whole(&mut self.b, whole, ty);
            self.places[inst] = self.pool.len() as u32..self.pool.len() as u32 + 1;
            return self.pool.push(result);
        }
        let needs_scalars = matches!(op, Op::Call(_) | Op::CallEach(_) | Op::Reinterpret) || moves_bools;
        if types_stay && !needs_scalars && self.b.func.is_on_vectors(inst) {
            self.b.func[inst].args = args.iter().map(|&arg| self.whole(arg)).collect();
            return self.b.func[self.b.block].insts.push(inst);
        }
        let lanes = match op {
            Op::Extract(lane) => smallvec![self.lane(args[0], lane)],
            Op::Splat => smallvec![self.lane(args[0], 0); ty.lanes.into()],
            Op::Insert(lane) => {
                let mut lanes = self.lanes(args[0]);
                lanes[usize::from(lane)] = self.lane(args[1], 0);
                lanes
            }
            Op::Shuffle(pattern) => {
                let both = self.flattened(&args);
                self.b.func[pattern].iter().map(|&from| both[from as usize]).collect()
            }
            Op::Permute => {
                let table = self.lanes(args[0]);
                self.lanes(args[1]).into_iter().map(|index| self.b.pick(&table, index)).collect()
            }
            Op::Any => {
                self.lanes(args[0]).into_iter().reduce(|x, y| self.b.binary(Binary::Or, x, y)).into_iter().collect()
            }
            Op::Reinterpret => {
                let from = self.lanes(args[0]);
                reinterpret(&mut self.b, &from, ty.lane())
            }
            _ if matches!(op, Op::Call(_)) || !self.b.func.data_type(inst).is_vector() => {
                self.b.func[inst].args = self.flattened(&args);
                return self.b.func[self.b.block].insts.push(inst);
            }
            _ => (0..self.b.func.data_type(inst).lanes).map(|lane| self.one_lane(inst, lane)).collect(),
        };
        self.replace(inst, &lanes);
    }

    /// One lane of an operation whose lanes do not depend on each other.
    fn one_lane(&mut self, inst: Value, lane: u16) -> Value {
        let Inst { mut op, ty, mut args, .. } = self.b.func[inst].clone();
        args.iter_mut().for_each(|arg| *arg = self.lane(*arg, lane));
        match &mut op {
            Op::Load(access) | Op::Store(access) => {
                let offset = u32::from(lane) * access.lane_bytes(self.b.func.data_type(inst));
                access.align = access.align.at_offset(offset.into());
                args[0] = self.b.ptr_add_imm(args[0], offset.into());
            }
            Op::CallEach(callee) => op = Op::Call(*callee),
            _ => {}
        }
        self.b.inst(op, ty.lane(), &args)
    }
}

/// The bits of `from`, laid end to end and cut into scalars of type `to`.
fn reinterpret(b: &mut Builder, from: &[Value], to: Type) -> Lanes {
    let source = b.ty(from[0]);
    if source.lane_bits() <= to.lane_bits() {
        return from.chunks((to.lane_bits() / source.lane_bits()) as usize).map(|parts| join(b, parts, to)).collect();
    }
    let shifts = (0..source.lane_bits().into()).step_by(to.lane_bits() as usize);
    let pieces = from.iter().flat_map(|&wide| shifts.clone().map(move |shift| (wide, shift)));
    let piece = |(wide, shift): (Value, i64)| {
        let shift = b.int(source.as_int(), shift);
        cut(b, wide, shift, to)
    };
    pieces.map(piece).collect()
}

/// The same from one vector that stays whole to another, by shuffles.
fn reinterpret_whole(b: &mut Builder, from: Value, to: Type) -> Value {
    let (source, lanes) = (b.ty(from), 0..u64::from(to.lanes));
    if source.lanes >= to.lanes {
        let ratio = u64::from(source.lanes / to.lanes);
        let part = |part: u64| b.shuffle(from, from, &Vec::from_iter(lanes.clone().map(|lane| lane * ratio + part)));
        let parts: Lanes = (0..ratio).map(part).collect();
        return join(b, &parts, to);
    }
    let ratio = u64::from(to.lanes / source.lanes);
    let repeated = b.shuffle(from, from, &Vec::from_iter(lanes.map(|lane| lane / ratio)));
    let shifts = b.func.lane_constant(source.as_int().by(to.lanes), |lane| lane % ratio * u64::from(to.lane_bits()));
    cut(b, repeated, shifts, to)
}

/// A value of type `to`, whose lowest bits are the first of `parts`.
fn join(b: &mut Builder, parts: &[Value], to: Type) -> Value {
    let source = b.ty(parts[0]).as_int();
    let mut whole = b.int(to.as_int(), 0);
    for (position, &part) in (0..).zip(parts) {
        let bits = b.convert(Convert::Bitcast, source.scalar, part);
        let extended = b.resize(bits, to.as_int().scalar, false);
        let raised = b.binary_imm(Binary::Shl, extended, position * i64::from(source.lane_bits()));
        whole = b.binary(Binary::Or, whole, raised);
    }
    b.convert(Convert::Bitcast, to.scalar, whole)
}

/// The value of type `to` that starts at bit `shift` of `wide`.
fn cut(b: &mut Builder, wide: Value, shift: Value, to: Type) -> Value {
    let bits = b.convert(Convert::Bitcast, b.ty(shift).scalar, wide);
    let lowered = b.binary(Binary::LShr, bits, shift);
    let piece = b.resize(lowered, to.as_int().scalar, false);
    b.convert(Convert::Bitcast, to.scalar, piece)
}
