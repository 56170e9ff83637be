//! How many low bits of each `i32` can affect what the function does. A sum that is only stored as a byte has eight, and
//! so have its terms.

use super::ranges::Ranges;
use super::{parameter_homes, shift_count};
use weft_ir::analysis::{Cfg, edge};
use weft_ir::*;

/// The demand on a value of which every bit matters, whatever its type.
pub const ALL: u32 = 32;

/// Zero for a value that is dead.
pub struct Demand(SecondaryMap<Value, u32>);

impl Demand {
    pub fn new(func: &Function, cfg: &Cfg, ranges: &Ranges) -> Self {
        let homes = parameter_homes(func, cfg);
        let mut demand = Self(SecondaryMap::with_capacity(func.values.len()));
        let mut pending: Vec<(Value, u32)> = roots(func, cfg).map(|root| (root, ALL)).collect();
        while let Some((value, bits)) = pending.pop() {
            if bits <= demand.0[value] {
                continue;
            }
            demand.0[value] = bits;
            if let Some((block, position)) = homes[value] {
                pending.extend(cfg.incoming(block).map(|incoming| (edge(func, incoming).args[position], bits)));
            }
            let operands = func[value].args.iter().enumerate();
            pending.extend(operands.map(|(index, &arg)| (arg, demand.on_operand(func, ranges, value, index))));
        }
        demand
    }

    pub fn of(&self, value: Value) -> u32 {
        self.0[value]
    }

    /// What one instruction demands of one of its operands.
    pub fn on_operand(&self, func: &Function, ranges: &Ranges, inst: Value, index: usize) -> u32 {
        use Binary::*;
        let (Inst { op, args, .. }, bits) = (&func[inst], self.of(inst));
        let demanded = match (*op, index) {
            _ if func.ty(args[index]).scalar != Scalar::I32 => ALL,
            (Op::Binary(Add | Sub | Mul | Or | Xor) | Op::Select | Op::Shuffle(_), _) | (Op::Permute, 0) => bits,
            (Op::DotPairs, _) => 16,
            (Op::DotQuads | Op::SumDistances, _) | (Op::LookUpByte(_), 1) => 8,
            (Op::Permute, _) => func.ty(args[0]).lanes.ilog2(),
            // Only a constant's zeros are sure to be there, as any other operand may have lost its upper bits too.
            (Op::Binary(And), 0) if func[args[1]].op.is_constant() => {
                bits.min(u64::BITS - ranges.of(args[1]).bits.leading_zeros())
            }
            (Op::Binary(And), _) => bits,
            (Op::Binary(Shl), 0) => bits.saturating_sub(shift_count(func, inst).unwrap_or(0)),
            (Op::Binary(LShr | AShr), 0) => bits + shift_count(func, inst).unwrap_or(ALL),
            (Op::Store(access), 1) | (Op::MaskedStore(access) | Op::Scatter(access, _), 2) => {
                8 * access.lane_bytes(Type::I32)
            }
            _ => ALL,
        };
        demanded.clamp(1, ALL)
    }
}

/// The instructions that have an effect, the conditions of branches and the results.
pub fn roots(func: &Function, cfg: &Cfg) -> impl Iterator<Item = Value> {
    cfg.order.iter().flat_map(|&block| {
        let effects = func[block].insts.iter().copied().filter(|&inst| func[inst].op.effect() >= Effect::Writes);
        effects.chain(func[block].terminator.operand())
    })
}
