//! Orders the instructions of a block.
//!
//! The vectorizer interleaves independent chains to hide their latency, and that order stays. But it also emits loads
//! and addresses long before their uses, where they hold registers for no gain:
//!
//! ```text
//! a = load p; b = load q; x = a * c; y = b * c     becomes     a = load p; x = a * c; b = load q; y = b * c
//! ```
//!
//! So loads, splats, the steps of a loop's counters and the arithmetic of addresses are *delayed* until their first
//! use. A write to memory first places the loads that are delayed, since none may pass it.

use super::Selector;
use weft_ir::{Binary, Block, Effect, Op, Value};

/// A longer chain stays where it is, since interleaving may be hiding its latency.
const LONGEST_CHAIN: u8 = 8;

/// What is known of a delayed instruction.
#[derive(Clone, Copy)]
pub struct Delay {
    /// The length of the longest chain of delayed instructions that ends in it.
    chain: u8,
    /// Whether one of those is a load.
    reads: bool,
}

impl Selector<'_> {
    /// Appends the instructions of `block` to the schedule.
    pub fn schedule(&mut self, block: Block) {
        let (func, mut readers) = (self.func, Vec::new());
        self.block = block;
        for &value in func[block].params.iter().chain(&func[block].insts) {
            self.info[value].block = block.into();
        }
        for &value in &func[block].insts {
            let inst = &func[value];
            let mut delay = Delay { chain: 1, reads: matches!(inst.op, Op::Load(_)) };
            for earlier in inst.args.iter().filter_map(|&arg| self.info[arg].delay) {
                delay = Delay { chain: delay.chain.max(earlier.chain + 1), reads: delay.reads || earlier.reads };
            }
            if delay.chain <= LONGEST_CHAIN && self.can_delay(value) {
                self.info[value].delay = Some(delay);
                readers.extend(delay.reads.then_some(value));
            } else if inst.op.effect() >= Effect::Writes {
                readers.drain(..).for_each(|reader| self.release(reader));
                self.place(value);
                self.epoch += 1;
            } else {
                self.place(value);
            }
        }
        func[block].insts.iter().for_each(|&value| self.release(value));
    }

    /// Whether delaying it keeps no more values alive than it saves.
    fn can_delay(&self, value: Value) -> bool {
        let inst = &self.func[value];
        match inst.op {
            Op::Load(access) => !access.volatile,
            Op::Splat => true,
            Op::Compare(_) if self.func[self.block].terminator.operand() == Some(value) => true,
            Op::Binary(Binary::Add | Binary::Sub) if inst.ty.is_vector() => {
                self.func[inst.args[0]].op == Op::Param && !self.is_in_this_block(inst.args[1])
            }
            Op::Convert(_) if self.without_bitcasts(value) != value => true,
            Op::Binary(_) | Op::PtrAdd | Op::Convert(_) if inst.ty.is_int() && !inst.ty.is_vector() => {
                let is_computed = |&&arg: &&Value| self.is_in_this_block(arg) && self.func[arg].op != Op::Param;
                inst.args.iter().filter(is_computed).count() <= 1
            }
            _ => false,
        }
    }

    /// Places an instruction if it is still delayed.
    fn release(&mut self, value: Value) {
        if self.info[value].delay.take().is_some() {
            self.place(value);
        }
    }

    /// Appends an instruction to the order, after its delayed operands.
    fn place(&mut self, value: Value) {
        let (func, is_transparent) = (self.func, self.without_bitcasts(value) != value);
        self.has_vectors |= func.ty(value).is_vector();
        for &arg in &func[value].args {
            self.release(arg);
            self.has_vectors |= func.ty(arg).is_vector();
            let arg = self.without_bitcasts(arg);
            self.info[arg].uses += u32::from(!is_transparent);
        }
        self.info[value].epoch = self.epoch;
        self.order.push(value);
    }
}
