//! Constants. None of the instructions that load one changes the flags.

use super::Selector;
use crate::inst::{Class, Format, Inst, Length, Mem, Reg};
use crate::machine::Constant;
use crate::opcodes::*;
use weft_ir::Value;

impl Selector<'_> {
    fn add_constant(&mut self, class: Class, load: Inst, memory: Option<Mem>) -> Reg {
        let reg = self.fresh(class);
        self.machine.constants.push(Constant { reg, load, memory });
        reg
    }

    pub fn constant(&mut self, value: Value) -> Reg {
        let (ty, bits) = (self.func.ty(value), self.func.as_const(value));
        let (class, format) = (self.class(ty), self.format(ty));
        let load = match (class, bits, self.immediate(value)) {
            (Class::General, Some(bits), _) if bits >> 32 == 0 => small_integer(bits as i32),
            (Class::General, _, Some(immediate)) => MOV_IMMEDIATE.nullary(format).immediate(immediate),
            (Class::Mask, Some(bits), _) => {
                [KXOR, KXNOR][bits as usize].nullary(Format::BITS32.with_length(Length::Ymm))
            }
            (Class::Mask, None, _) => {
                let lane = |lane: usize| self.func.const_lane(value, lane).unwrap_or(0) << lane;
                return self.lane_mask((0..ty.lanes.into()).map(lane).sum());
            }
            (Class::Vector, Some(0), _) => zero(),
            (Class::General, ..) => {
                let memory = self.lanes_in_pool(value, 1);
                return self.add_constant(class, MOV.unary(format, memory), Some(memory));
            }
            (Class::Vector, ..) => {
                let broadcast = self.target.avx512 && bits.is_some() && ty.is_vector() && !ty.is_narrow();
                let memory = self.lanes_in_pool(value, if broadcast { 1 } else { ty.lanes });
                return self.in_pool(format, Mem { broadcast, ..memory });
            }
        };
        self.add_constant(class, load, None)
    }

    /// Puts a constant's first lanes in the pool, in the form that a register holds them.
    fn lanes_in_pool(&mut self, value: Value, count: u16) -> Mem {
        let (func, ty) = (self.func, self.func.ty(value));
        let spread = if ty.is_bool() && ty.is_vector() { u64::MAX } else { 1 };
        let lanes = (0..count.into()).map(|lane| func.const_lane(value, lane).unwrap_or(0).wrapping_mul(spread));
        let lane_bytes = self.narrow_size(value).map_or(self.format(ty).lane_bytes(), |size| 1 << size);
        self.pool.add(lane_bytes, lanes)
    }

    /// The register for a vector or a float that is in the pool.
    fn in_pool(&mut self, format: Format, memory: Mem) -> Reg {
        let key = (memory.offset, format.length);
        self.pooled.get(&key).copied().unwrap_or_else(|| {
            let opcode = if memory.broadcast { VBROADCAST } else { VLOAD };
            let load = opcode.unary(format, Mem { broadcast: false, ..memory });
            let reg = self.add_constant(Class::Vector, load, Some(memory));
            self.pooled.insert(key, reg);
            reg
        })
    }

    /// A constant with these bits in every lane.
    pub fn splat_constant(&mut self, format: Format, bits: u64) -> Reg {
        let lanes = if self.target.avx512 { 1 } else { format.length.bytes() / format.lane_bytes() };
        let memory = self.pool.add(format.lane_bytes(), (0..lanes).map(|_| bits));
        self.in_pool(format, Mem { broadcast: self.target.avx512, ..memory })
    }

    /// A constant that fills a register with these lanes, of `lane_bytes` each.
    pub fn table(&mut self, lane_bytes: u32, lanes: impl IntoIterator<Item = u64>) -> Reg {
        let memory = self.pool.add(lane_bytes, lanes);
        self.in_pool(Format::BITS32.with_length(self.length()), memory)
    }

    /// An AVX-512 mask with these bits.
    pub fn lane_mask(&mut self, bits: u64) -> Reg {
        let load = KMOV.unary(Format::BITS32, self.pool.add(8, [bits]));
        self.add_constant(Class::Mask, load, None)
    }
}

pub fn zero() -> Inst {
    VXORP.nullary(Format::BITS32.with_length(Length::Xmm))
}

/// These 32 bits, zero-extended.
pub fn small_integer(bits: i32) -> Inst {
    MOV_IMMEDIATE.nullary(Format::BITS32).immediate(bits)
}
