//! Finds the block parameter that each value flows into. If both get the same register, the edge needs no move.
//!
//! In `b1(v1): v2 = v1 + 1; v3 = v2 ^ 5; jump b1(v3)`, `v3` is passed to `v1`, and overwrites `v2`. So both have the
//! destination `v1`, and the whole loop works in one register.

use super::liveness::Liveness;
use crate::inst::Reg;
use crate::machine::{Exit, Machine};

impl Liveness {
    /// Goes backward, so that a result's destination is known before that of the source which it overwrites.
    pub fn find_destinations(&mut self, machine: &mut Machine) {
        for (index, block) in machine.blocks.iter().enumerate().rev() {
            let exit = self.starts[index + 1] - 1;
            if let Exit::Jump(args) = &block.exit {
                let target = block.successors[0] as usize;
                for (&arg, &param) in args.iter().zip(&machine.blocks[target].params) {
                    // Of several destinations, that of a back edge wins: a move there would run on each iteration.
                    if arg != param && !self.is_live(arg, exit) && (self[arg].destination.is_none() || target <= index)
                    {
                        self.set_destination(arg, param);
                    }
                }
            }
            for (inst, position) in machine.insts[block.insts.clone()].iter_mut().rev().zip((0..exit).rev()) {
                let destination = inst.result.and_then(|result| self[result].destination);
                // Best overwrite the destination itself, then a value that dies here, then a constant.
                inst.choose_tied_source(|reg| match self.is_live(reg, position) {
                    true => u8::from(self[reg].constant.is_some()),
                    false => 2 + u8::from(Some(reg) == destination),
                });
                if let (Some(tied), Some(destination)) = (inst.tied, destination)
                    && tied != destination
                    && !self.is_live(tied, position)
                {
                    self.set_destination(tied, destination);
                }
            }
        }
    }

    fn set_destination(&mut self, reg: Reg, destination: Reg) {
        self.ranges[reg].destination = Some(destination);
        if self[reg].start > self[destination].start {
            self.ranges[destination].next_value_at = self[reg].start;
        }
    }
}
