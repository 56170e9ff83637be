//! Chooses which source an instruction overwrites, where its operands can change places.
//!
//! `add a, b` destroys `a`. If `a` is needed later and `b` is not, `add b, a` saves a copy.

use crate::inst::{Commutes, Inst, Operand, Reg};

impl Inst {
    /// Makes the source with the highest merit the tied one, and adjusts the opcode to match. A draw changes nothing.
    pub(super) fn choose_tied_source(&mut self, merit: impl Fn(Reg) -> u8) {
        let Some(tied) = self.tied.filter(|_| self.commutes != Commutes::No && self.mask.is_none()) else { return };
        let second = if let Operand::Reg(reg) = self.second { Some(reg) } else { None };
        let others = [(self.first, false), (second, true)].into_iter().filter_map(|(reg, at)| Some((reg?, at)));
        let best = others.min_by_key(|other| std::cmp::Reverse(merit(other.0)));
        let Some((best, is_second)) = best.filter(|best| merit(best.0) > merit(tied)) else { return };
        self.tied = Some(best);
        if is_second {
            self.second = tied.into()
        } else {
            self.first = Some(tied)
        }
        match self.commutes {
            Commutes::No | Commutes::Freely => {}
            Commutes::InvertingCondition => self.opcode.bytes = self.opcode.bytes.map(|byte| byte ^ 1),
            // The upper half of the opcode says where the addend is: 9 for first, A for second and B for tied.
            Commutes::MovingAddend => {
                let other = if is_second { 0xA0 } else { 0x90 };
                let flip = if [0xB0, other].contains(&(self.opcode.bytes[0] & 0xF0)) { 0xB0 ^ other } else { 0 };
                self.opcode.bytes = self.opcode.bytes.map(|byte| byte ^ flip);
            }
            // In the truth table of `vpternlog`, exchange the rows in which the two operands differ.
            Commutes::PermutingTable => {
                let (rows, distance) = if is_second { (0x0A, 3) } else { (0x0C, 2) };
                self.immediate = self.immediate.map(|table| {
                    let differing = (table ^ table >> distance) & rows;
                    table ^ differing ^ differing << distance
                });
            }
        }
    }
}
