//! Loads, stores, atomics and calls.

use super::convert::TO_NEAREST;
use super::gather::{gathers_by_lanes, scatters_by_lanes};
use super::integer::alu;
use super::{Selector, passes_in_registers};
use crate::inst::{Base, Class, Constraint, Format, Inst, Length, Mem};
use crate::opcodes::*;
use smallvec::SmallVec;
use weft_ir::{Atomic, Binary, Convert, Function, Marker, Op, Space, Type, Value, Width};

/// 4, 8 or 16 bytes of an AVX2 register, at a multiple of that size.
#[derive(Clone, Copy)]
pub struct Piece {
    start: usize,
    bytes: usize,
}

/// The fewest pieces that make up the set lanes of `mask`, if it is a constant.
pub fn pieces(func: &Function, mask: Value) -> Option<SmallVec<[Piece; 4]>> {
    const REGISTER: usize = 32;
    let lane_bytes = REGISTER / usize::from(func.ty(mask).lanes);
    let is_set = |byte: usize| func.const_lane(mask, byte / lane_bytes) == Some(1);
    let mut pieces = SmallVec::new();
    let mut start = 0;
    while start < REGISTER {
        let fits = |&bytes: &usize| start % bytes == 0 && (start..start + bytes).all(is_set);
        let bytes = [16, 8, 4].into_iter().find(fits);
        pieces.extend(bytes.map(|bytes| Piece { start, bytes }));
        start += bytes.unwrap_or(4);
    }
    (func[mask].op.is_constant() && !pieces.is_empty()).then_some(pieces)
}

impl Selector<'_> {
    pub fn access(&mut self, value: Value) -> Option<Inst> {
        let inst = &self.func[value];
        let (ty, avx512) = (inst.ty, self.target.avx512);
        Some(match (inst.op, &inst.args[..]) {
            (Op::Load(access), &[address]) => self.load(ty, access.width, address),
            (Op::Store(access), &[address, value]) if access.streaming => {
                Inst { opcode: VMOVNT, ..self.store(access.width, address, value) }
            }
            (Op::Store(access), &[address, value]) => self.store(access.width, address, value),
            (Op::MaskedLoad(access), &[address, mask]) if let Some((0, format)) = self.part(ty, access.width, mask) => {
                VLOAD.unary(format, self.address(address))
            }
            (Op::MaskedStore(access), &[address, mask, value])
                if let Some((0, format)) = self.part(self.func.ty(value), access.width, mask) =>
            {
                VSTORE.binary(format, self.reg(value), self.address(address))
            }
            (Op::MaskedStore(access), &[address, mask, value])
                if let Some((part, format)) = self.part(self.func.ty(value), access.width, mask) =>
            {
                let opcode = if format.length == Length::Xmm { VEXTRACT128 } else { VEXTRACT256 };
                let place = self.address_of_part(address, part, format);
                opcode
                    .binary(self.format(self.func.ty(value)).with_32_bit_lanes(), self.reg(value), place)
                    .immediate(part)
            }
            (Op::MaskedStore(access), &[address, mask, value])
                if !avx512
                    && (self.target.slow_masked_stores || access.space.is_unshared())
                    && let Some(pieces) = pieces(self.func, mask) =>
            {
                self.store_pieces(address, value, &pieces)?
            }
            (Op::MaskedLoad(access), &[address, mask]) if avx512 => {
                self.load(ty, access.width, address).zero_masked(self.reg(mask))
            }
            (Op::MaskedLoad(_), &[address, mask]) => {
                VMASKLOAD.unary(self.format(ty), self.address(address)).masked(self.reg(mask))
            }
            (Op::MaskedStore(access), &[address, mask, value]) => {
                let store = self.store(access.width, address, value).masked(self.reg(mask));
                if avx512 { store } else { Inst { opcode: VMASKSTORE, ..store } }
            }
            (Op::Gather(access, scale), &[base, mask, ref indices @ ..])
                if gathers_by_lanes(self.target, self.func, mask) =>
            {
                self.gather_by_lanes(ty, access.width, scale, base, indices)
            }
            (Op::Gather(_, scale), &[base, mask, ref indices @ ..]) => self.gather(ty, scale, base, mask, indices),
            (Op::Scatter(access, scale), &[base, mask, value, ref indices @ ..])
                if scatters_by_lanes(self.target, self.func, mask, access.width) =>
            {
                self.scatter_by_lanes(value, access.width, scale, base, indices)?
            }
            (Op::Scatter(_, scale), &[base, mask, value, ref indices @ ..]) => {
                self.scatter(value, scale, base, mask, indices)
            }
            (Op::Atomic(op, space, _), &[address, ref operands @ ..]) => {
                self.atomic(op, space, ty, address, operands)?
            }
            // A locked instruction orders ordinary accesses as `mfence` does, and sooner.
            (Op::Fence(_), _) => {
                let idle = Alu::Or.with_immediate().unary(Format::BITS32, Mem::new(Base::Stack, -64)).immediate(0);
                Inst { locked: true, ..idle }
            }
            (Op::Marker(Marker::Statement(_)), &[record]) => {
                MOV_STORE.extract(Format::BITS64, self.reg(record)).constraint(Constraint::Statement)
            }
            (Op::Marker(Marker::Trap), _) => CALL.nullary(Format::BITS32).constraint(Constraint::Trap),
            (Op::Zeros, _) => LEA.unary(Format::BITS64, self.pool.add(8, [0])),
            (Op::Prefetch, &[address]) => PREFETCH.unary(Format::BITS32, self.address(address)),
            (Op::Call(callee), args) => {
                let number = self.functions.number(callee) as i32;
                self.call(CALL.nullary(Format::BITS32).immediate(number), args, ty)?
            }
            (Op::CallHost, &[address, ref args @ ..]) => {
                let call = CALL.unary(Format::BITS32, self.reg_or_memory(address));
                self.call(call, args, ty)?
            }
            _ => return None,
        })
    }

    fn call(&mut self, call: Inst, args: &[Value], result: Type) -> Option<Inst> {
        passes_in_registers(self.func, args, result).then(|| {
            let args = self.regs(args);
            self.machine.arguments.push(args);
            call.constraint(Constraint::Call(self.machine.arguments.len() as u32 - 1))
        })
    }

    /// If `mask` is a constant that picks a half or a quarter of a register, and no less than 16 bytes: the number of that
    /// part, and the format of a plain move of it. Such a move touches no cache line that a masked one needlessly would.
    fn part(&self, ty: Type, width: Width, mask: Value) -> Option<(i32, Format)> {
        let lanes = 0..usize::from(ty.lanes);
        let first = lanes.clone().find(|&lane| self.func.const_lane(mask, lane) == Some(1))?;
        let with_length = |length: Length| {
            let count = (length.bytes() / ty.lane_bytes()) as usize;
            let agrees = |lane: usize| self.func.const_lane(mask, lane) == Some((lane / count == first / count).into());
            lanes.clone().all(agrees).then(|| ((first / count) as i32, self.format(ty).with_length(length)))
        };
        [Length::Xmm, Length::Ymm].into_iter().find_map(with_length).filter(|_| width == Width::Full)
    }

    /// `mask ? loaded : other`, where `loaded` is a masked load of just that [part](Self::part).
    pub fn insert_loaded_part(&mut self, mask: Value, loaded: Value, other: Value) -> Option<Inst> {
        let weft_ir::Inst { op: Op::MaskedLoad(access), ty, ref args, .. } = self.func[loaded] else { return None };
        let (part, format) = self.part(ty, access.width, args[1])?;
        let is_movable = self.is_foldable(loaded) && self.info[loaded].epoch == self.epoch && !access.volatile;
        if !is_movable || self.part(ty, access.width, mask) != Some((part, format)) || format == self.format(ty) {
            return None;
        }
        let opcode = if format.length == Length::Xmm { VINSERT128 } else { VINSERT256 };
        let place = self.address_of_part(args[0], part, format);
        Some(opcode.binary(self.format(ty).with_32_bit_lanes(), self.reg(other), place).immediate(part))
    }

    fn address_of_part(&mut self, address: Value, part: i32, format: Format) -> Mem {
        let whole = self.address_with_room(address);
        Mem { offset: whole.offset + part * format.length.bytes() as i32, ..whole }
    }

    /// An address to whose offset the size of a register can be added.
    fn address_with_room(&mut self, address: Value) -> Mem {
        let address = self.address(address);
        match address.offset > i32::MAX / 2 {
            true => Mem::new(Base::Reg(self.general(LEA.unary(Format::BITS64, address))), 0),
            false => address,
        }
    }

    fn store_pieces(&mut self, address: Value, value: Value, pieces: &[Piece]) -> Option<Inst> {
        let address = self.address_with_room(address);
        let low = self.reg(value);
        let whole = Format::BITS32.with_length(Length::Ymm);
        let mut high = None;
        let mut last = None;
        for &Piece { start, bytes } in pieces {
            last.take().into_iter().for_each(|store| self.emit(store));
            let place = Mem { offset: address.offset + start as i32, ..address };
            let format = if bytes == 8 { Format::BITS64 } else { Format::BITS32 };
            last = Some(match (bytes, start) {
                (16, 0) => VSTORE.binary(format.with_length(Length::Xmm), low, place),
                (16, _) => VEXTRACT128.binary(whole, low, place).immediate(1),
                _ => {
                    let half =
                        if start < 16 { low } else { *high.get_or_insert_with(|| self.vector(self.upper_half(low))) };
                    match start % 16 / bytes {
                        0 => VSTORE.binary(format, half, place),
                        lane => VPEXTR.binary(format, half, place).immediate(lane as i32),
                    }
                }
            });
        }
        last
    }

    fn load(&mut self, ty: Type, width: Width, address: Value) -> Inst {
        let forms = if self.class(ty) == Class::General {
            [MOV, MOVZX_BYTE, MOVZX_SHORT]
        } else {
            [VLOAD, VPMOVZXBD, VPMOVZXWD]
        };
        forms[width as usize].unary(self.format(ty), self.address(address))
    }

    fn store(&mut self, width: Width, address: Value, value: Value) -> Inst {
        let ty = self.func.ty(value);
        let (format, place) = (self.format(ty), self.address(address));
        if self.class(ty) == Class::General {
            return match (width, self.immediate(value), self.update(address, value)) {
                (Width::Full, Some(immediate), _) => MOV_IMMEDIATE.unary(format, place).immediate(immediate),
                (Width::Full, _, Some((alu, y))) => match self.immediate(y) {
                    Some(immediate) => alu.with_immediate().unary(format, place).immediate(immediate),
                    None => alu.to_memory().binary(format, self.reg(y), place),
                },
                _ => {
                    [MOV_STORE, MOV_STORE_BYTE, MOV_STORE_SHORT][width as usize].binary(format, self.reg(value), place)
                }
            };
        }
        match width {
            Width::Short if ty.is_vector() && self.func[value].op == Op::Convert(Convert::ToHalf) => {
                let singles = self.reg(self.func[value].args[0]);
                VCVTPS2PH.binary(format, singles, place).immediate(TO_NEAREST)
            }
            _ if self.target.avx512 => {
                [VSTORE, VPMOVDB, VPMOVDW][width as usize].binary(format, self.reg(value), place)
            }
            Width::Full => VSTORE.binary(format, self.reg(value), place),
            Width::Byte => VSTORE.binary(Format::BITS64, self.pack(value, width), place),
            Width::Short => VSTORE.binary(format.with_length(Length::Xmm), self.pack(value, width), place),
        }
    }

    /// If `value` is what is at `address`, combined with something else: the operation and that other operand. One
    /// instruction then loads, computes and stores.
    fn update(&self, address: Value, value: Value) -> Option<(Alu, Value)> {
        let Op::Binary(op) = self.func[value].op else { return None };
        let (x, y) = self.foldable_binary(value, op)?;
        let (x, y) = if op.is_commutative() && self.foldable_load(y) == Some(address) { (y, x) } else { (x, y) };
        (self.foldable_load(x) == Some(address)).then_some((alu(op)?, y))
    }

    fn atomic(&mut self, op: Atomic, space: Space, ty: Type, address: Value, operands: &[Value]) -> Option<Inst> {
        let format = Format::scalar(ty);
        let inst = match (op, operands) {
            (Atomic::Load, _) => return Some(self.load(ty, Width::Full, address)),
            (Atomic::Store, &[value]) => return Some(self.store(Width::Full, address, value)),
            (Atomic::Exchange, &[value]) => {
                return Some(XCHG.unary(format, self.address(address)).tied(self.reg(value)));
            }
            (Atomic::CompareExchange, &[expected, desired]) => {
                let exchange = CMPXCHG.binary(format, self.reg(desired), self.address(address));
                exchange.tied(self.reg(expected)).constraint(Constraint::TiedInRax)
            }
            (Atomic::Update(Binary::Add), &[y]) => XADD.unary(format, self.address(address)).tied(self.reg(y)),
            (Atomic::Update(Binary::Sub), &[y]) => {
                let negated = NEG.nullary(format).tied(self.reg(y));
                XADD.unary(format, self.address(address)).tied(self.general(negated))
            }
            _ => return None,
        };
        // A work-group runs on one thread.
        Some(Inst { locked: !space.is_unshared(), ..inst })
    }
}
