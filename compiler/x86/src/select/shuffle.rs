//! Moving lanes. A pattern is matched in 32-bit lanes, against the instructions from the cheapest up.

use super::Selector;
use crate::inst::{Inst, Length, Operand, Reg, Shape};
use crate::opcodes::*;
use smallvec::SmallVec;
use weft_ir::Value;

/// For each 32-bit lane of a result, a lane of the first source followed by the second.
pub type Lanes = SmallVec<[u8; 16]>;

/// The pattern in lanes that are `size` times as large, if it moves them whole.
fn coarser(lanes: &[u8], size: u8) -> Option<Lanes> {
    let is_whole = |group: &[u8]| group[0].is_multiple_of(size) && is_run(group, u8::MAX);
    lanes.chunks(size.into()).map(|group| is_whole(group).then_some(group[0] / size)).collect()
}

/// Whether the lanes count up, modulo `period`.
fn is_run(lanes: &[u8], period: u8) -> bool {
    (0..).zip(lanes).all(|(step, &lane)| lane == (lanes[0] + step) % period)
}

/// The pattern of four lanes that every 128-bit part follows on its own, where 4 to 7 are the second source's.
fn within_parts(lanes: &[u8]) -> Option<[u8; 4]> {
    let count = lanes.len() as u8;
    let repeats = (0..).zip(lanes).all(|(at, &lane)| lane == lanes[usize::from(at & 3)] + (at & !3));
    let first: [u8; 4] = *lanes.first_chunk()?;
    (repeats && first.iter().all(|lane| lane % count < 4)).then(|| first.map(|lane| lane % 4 + lane / count * 4))
}

/// Selectors of two bits each, as an immediate.
fn selectors(lanes: &[u8]) -> i32 {
    lanes.iter().rev().fold(0, |bits, &lane| bits << 2 | i32::from(lane & 3))
}

/// Whether four selectors take two from the first source and then two from the second.
fn is_two_and_two(lanes: &[u8]) -> bool {
    lanes[0].max(lanes[1]) < 4 && lanes[2].min(lanes[3]) >= 4
}

/// One instruction that needs no constant, for a pattern that uses both sources in this order.
fn by_immediate(shape: Shape, lanes: &[u8], x: Reg, y: Reg) -> Option<Inst> {
    let is_z = shape.length == Length::Z;
    Some(match (within_parts(lanes), coarser(lanes, 4)) {
        (Some([0, 4, 1, 5]), _) => VUNPCKLPS.binary(shape, x, y),
        (Some([2, 6, 3, 7]), _) => VUNPCKHPS.binary(shape, x, y),
        (Some(lanes), _) if is_two_and_two(&lanes) => VSHUFPS.binary(shape, x, y).immediate(selectors(&lanes)),
        (_, Some(parts)) if !is_z => VPERM2I128.binary(shape, x, y).immediate((parts[1] << 4 | parts[0]).into()),
        (_, Some(parts)) if is_two_and_two(&parts) => VSHUFI32X4.binary(shape, x, y).immediate(selectors(&parts)),
        _ if is_z && is_run(lanes, u8::MAX) => VALIGND.binary(shape, y, x).immediate(lanes[0].into()),
        _ => return None,
    })
}

fn by_immediate_either_way(shape: Shape, lanes: &[u8], x: Reg, y: Reg) -> Option<Inst> {
    let swapped: Lanes = lanes.iter().map(|lane| lane ^ lanes.len() as u8).collect();
    by_immediate(shape, lanes, x, y).or_else(|| by_immediate(shape, &swapped, y, x))
}

impl Selector<'_> {
    pub fn shuffle(&mut self, pattern: &[u64], x: Value, y: Value) -> Inst {
        let (size, count) = (self.func.ty(x).lane_bytes() as u8 / 4, pattern.len() as u64);
        let lanes = pattern.iter().flat_map(|&lane| (0..size).map(move |part| lane as u8 * size + part)).collect();
        let x = if pattern.iter().all(|&lane| lane >= count) { y } else { x };
        let first = self.reg(x);
        let second = if x == y || pattern.iter().all(|&lane| lane < count) { first } else { self.reg(y) };
        self.rearrange(&lanes, first, second)
    }

    pub fn rearrange(&mut self, lanes: &Lanes, x: Reg, y: Reg) -> Inst {
        let (shape, count) = (Shape::NARROW.of(self.length()), lanes.len() as u8);
        let wrapped: Lanes = lanes.iter().map(|lane| lane % count).collect();
        if x == y {
            return self.rearrange_one(&wrapped, x);
        }
        let from_second = lanes.iter().rev().fold(0, |bits, &lane| bits << 1 | u32::from(lane >= count));
        let is_blend = is_run(&wrapped, u8::MAX);
        if !is_blend && let Some(inst) = by_immediate_either_way(shape, lanes, x, y) {
            return inst;
        }
        if self.target.avx512 && !is_blend {
            return VPERMI2D.binary(shape, x, y).tied(self.indices(lanes));
        }
        // AVX2 takes even or odd lanes within the parts, and then exchanges the middle quarters.
        if !self.target.avx512
            && !is_blend
            && let Some(inst) = by_immediate_either_way(shape, &[0, 1, 4, 5, 2, 3, 6, 7].map(|at| lanes[at]), x, y)
        {
            return VPERMQ.unary(shape, self.vector(inst)).immediate(selectors(&[0, 2, 1, 3]));
        }
        let [x, y] = [(x, 0), (y, 1)].map(|(source, side)| {
            if (0..).zip(lanes).all(|(at, lane)| lane / count != side || lane % count == at) {
                return source;
            }
            let moved = self.rearrange_one(&wrapped, source);
            self.vector(moved)
        });
        self.blend_lanes(from_second, x, y)
    }

    /// The 32-bit lanes of `y` whose bits are set, and the others of `x`.
    fn blend_lanes(&mut self, bits: u32, x: Reg, y: Reg) -> Inst {
        let shape = Shape::NARROW.of(self.length());
        if !self.target.avx512 {
            return VPBLENDD.binary(shape, x, y).immediate(bits as i32);
        }
        VPBLENDM.binary(shape, x, y).masked(self.lane_mask(bits.into()))
    }

    fn rearrange_one(&mut self, lanes: &[u8], x: Reg) -> Inst {
        let (shape, avx512) = (Shape::NARROW.of(self.length()), self.target.avx512);
        match (within_parts(lanes), coarser(lanes, 2), coarser(lanes, 4)) {
            (Some([0, 1, 2, 3]), ..) => VLOAD.unary(shape, x),
            (Some(lanes), ..) => VPSHUFD.unary(shape, x).immediate(selectors(&lanes)),
            (_, Some(pairs), _) if !avx512 => VPERMQ.unary(shape, x).immediate(selectors(&pairs)),
            (_, Some(pairs), _) if pairs.iter().all(|&pair| pair == 0) => VBROADCAST.unary(shape.widened(), x),
            (.., Some(parts)) => VSHUFI32X4.binary(shape, x, x).immediate(selectors(&parts)),
            _ if lanes.iter().all(|&lane| lane == 0) => VBROADCAST.unary(shape, x),
            _ if avx512 && is_run(lanes, 16) => VALIGND.binary(shape, x, x).immediate(lanes[0].into()),
            _ => VPERM.binary(shape, self.indices(lanes), x),
        }
    }

    fn indices(&mut self, lanes: &[u8]) -> Reg {
        self.table(4, lanes.iter().map(|&lane| lane.into()))
    }

    pub fn permute(&mut self, table: Value, indices: Value) -> Inst {
        let (mut shape, mut indices) = (self.shape(self.func.ty(table)), self.reg(indices));
        // AVX2 permutes only 32-bit lanes, so an index `i` becomes the pair `2i, 2i + 1`.
        if shape.wide && !self.target.avx512 {
            let odd = self.repeated(shape, 1 << 32);
            shape = shape.narrow();
            let both = self.vector(VPSHUFD.unary(shape, indices).immediate(selectors(&[0, 0, 2, 2])));
            let doubled = self.vector(VPADD.binary(shape, both, both));
            indices = self.vector(VPOR.binary(shape, doubled, odd));
        }
        VPERM.binary(shape, indices, self.whole(table))
    }

    pub fn splat(&mut self, x: Value) -> Inst {
        let ty = self.func.ty(x);
        let shape = Shape::scalar(ty).of(self.length());
        let source: Operand = match self.reloadable(x) {
            Some(address) => self.address(address).into(),
            None if ty.is_float() => self.reg(x).into(),
            None if self.target.avx512 => return VBROADCAST_GENERAL.unary(shape, self.reg(x)),
            None => {
                let moved = VMOV_FROM_GENERAL.unary(Shape::scalar(ty), self.reg(x));
                self.vector(moved).into()
            }
        };
        VBROADCAST.unary(shape, source)
    }

    pub fn extract(&mut self, x: Value, lane: u32) -> Inst {
        let ty = self.func.ty(x);
        let (scalar, whole) = (Shape::scalar(ty), Shape::NARROW.of(self.length()));
        let (first, source) = (lane * ty.lane_bytes() / 4, self.reg(x));
        let (part, within) = (first as i32 / 4, first as i32 % 4);
        let part = match part {
            0 => source,
            _ if ty.is_float() && self.target.avx512 => {
                return VALIGND.binary(whole, source, source).immediate(first as i32);
            }
            _ if ty.is_float() && within == 0 => return self.upper_half(source),
            _ => self.vector(VEXTRACT128.extract(whole, source).immediate(part)),
        };
        match within {
            _ if ty.is_float() => VPSHUFD.unary(whole.of(Length::X), part).immediate(0xE4 >> (2 * within)),
            0 => VMOV_TO_GENERAL.extract(scalar, part),
            _ => VPEXTR.extract(scalar, part).immediate(within >> u8::from(scalar.wide)),
        }
    }

    pub fn insert(&mut self, x: Value, item: Value, lane: u32) -> Inst {
        let (everywhere, x) = (self.splat(item), self.reg(x));
        if self.target.avx512 {
            return everywhere.tied(x).masked(self.lane_mask(1 << lane));
        }
        let bits = if everywhere.shape.wide { 3 << (2 * lane) } else { 1 << lane };
        let everywhere = self.vector(everywhere);
        self.blend_lanes(bits, x, everywhere)
    }
}
