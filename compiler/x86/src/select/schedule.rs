//! The order of a block's instructions.
//!
//! The vectorizer interleaves independent chains, and that order stays. Only what would hold a register for no gain
//! waits for its first use: loads, splats, a loop's steps, and the scalar arithmetic of addresses. No load passes a
//! write.

use super::Selector;
use weft_ir::{Binary, Block, Effect, Op, Value};

/// A longer chain stays where it is, since interleaving may be hiding its latency.
const LONGEST_CHAIN: u8 = 8;

/// Of an instruction that is waiting.
#[derive(Clone, Copy)]
pub struct Wait {
    /// The length of the longest chain of waiting instructions that ends in it.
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
            self.facts[value].block = block.into();
        }
        for &value in &func[block].insts {
            let inst = &func[value];
            let mut wait = Wait { chain: 1, reads: matches!(inst.op, Op::Load(_)) };
            for earlier in inst.args.iter().filter_map(|&arg| self.facts[arg].wait) {
                wait = Wait { chain: wait.chain.max(earlier.chain + 1), reads: wait.reads || earlier.reads };
            }
            if wait.chain <= LONGEST_CHAIN && self.can_wait(value) {
                self.facts[value].wait = Some(wait);
                readers.extend(wait.reads.then_some(value));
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

    /// Whether waiting keeps no more values alive than it saves.
    fn can_wait(&self, value: Value) -> bool {
        let inst = &self.func[value];
        match inst.op {
            Op::Load(access) => !access.volatile,
            Op::Splat => true,
            Op::Compare(_) if self.func[self.block].terminator.operand() == Some(value) => true,
            Op::Binary(Binary::Add | Binary::Sub) if inst.ty.is_vector() => {
                self.func[inst.args[0]].op == Op::Param && !self.is_local(inst.args[1])
            }
            Op::Convert(_) if self.peel(value) != value => true,
            Op::Binary(_) | Op::PtrAdd | Op::Convert(_) if inst.ty.is_int() && !inst.ty.is_vector() => {
                let is_computed = |&&arg: &&Value| self.is_local(arg) && self.func[arg].op != Op::Param;
                inst.args.iter().filter(is_computed).count() <= 1
            }
            _ => false,
        }
    }

    fn release(&mut self, value: Value) {
        if self.facts[value].wait.take().is_some() {
            self.place(value);
        }
    }

    fn place(&mut self, value: Value) {
        let (func, is_transparent) = (self.func, self.peel(value) != value);
        self.has_vectors |= func.ty(value).is_vector();
        for &arg in &func[value].args {
            self.release(arg);
            self.has_vectors |= func.ty(arg).is_vector();
            let arg = self.peel(arg);
            self.facts[arg].uses += u32::from(!is_transparent);
        }
        self.facts[value].epoch = self.epoch;
        self.order.push(value);
    }
}
