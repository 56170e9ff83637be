//! Blocks, phis and branches.
//!
//! A block is translated once an edge leads to it, so its dominators come first whatever their order in the module,
//! and unreachable code is never looked at.

use crate::body::{Body, Origin, is_large};
use crate::memory::Pointer;
use crate::number::Number;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use weft_ir::{Binary, Block, Builder, Compare, Edge, Fault, Function, Hint, Terminator, Value, Values};
use weft_spirv::spirv::{LoopControl, Op};
use weft_spirv::{Id, Inst, Result, invalid};

#[derive(Default)]
pub(crate) struct Blocks {
    by_label: FxHashMap<Id, Block>,
    pending: Vec<(Id, Block)>,
    /// By an edge's source and target, what the target's phis take.
    incoming: FxHashMap<(Id, Id), SmallVec<[Id; 4]>>,
}

/// The values from `first` to `last` of a switch's selector, and where they lead.
pub(crate) struct Case {
    pub first: u64,
    pub last: u64,
    pub edge: Edge,
}

impl<'m> Body<'_, 'm> {
    pub fn lower_blocks(&mut self, function: Id) -> Result<()> {
        let entry = self.spirv.following(function).find(|inst| inst.op == Op::Label);
        let entry = entry.ok_or_else(|| invalid!("the function %{function} has no body"))?.id;
        self.source = function;
        self.blocks.by_label.insert(entry, Function::ENTRY);
        self.blocks.pending.push((entry, Function::ENTRY));
        while let Some((label, block)) = self.blocks.pending.pop() {
            self.b.block = block;
            self.forget_location();
            if block != Function::ENTRY {
                self.define_phis(label)?;
            }
            self.lower_block(label, block)?;
        }
        Ok(())
    }

    fn lower_block(&mut self, label: Id, block: Block) -> Result<()> {
        for inst in self.spirv.following(label) {
            let args = inst.args;
            if self.program.options.stepping {
                self.mark_start(inst);
            }
            let terminator = match inst.op {
                Op::Branch => Terminator::Jump(self.edge(label, args[0])?),
                Op::BranchConditional => self.branch(label, args)?,
                Op::Switch => return self.switch(label, args),
                Op::Return => Terminator::Return(None),
                Op::ReturnValue => Terminator::Return(self.return_value(args[0])?),
                Op::Unreachable => Terminator::Fault(Fault::Unreachable),
                Op::Label => break,
                _ => {
                    self.statement(inst, block)?;
                    continue;
                }
            };
            self.b.terminate(terminator);
            return Ok(());
        }
        Err(invalid!("the block %{label} has no end"))
    }

    /// Ends the work-item in the middle of a block, the rest of which becomes unreachable.
    pub fn fault(&mut self, fault: Fault) {
        self.b.terminate(Terminator::Fault(fault));
        self.b.block = self.b.func.add_block();
    }

    fn statement(&mut self, inst: Inst<'m>, block: Block) -> Result<()> {
        match inst.op {
            Op::Line if self.spirv.definition(inst.args[0])?.op == Op::String => {
                self.set_line(Some(inst.args[0]), inst.args[1], inst.args[2]);
            }
            Op::Line | Op::NoLine => self.set_line(None, 0, 0),
            _ if let Some(set) = self.spirv.debug_set(inst) => self.debug_instruction(set, inst)?,
            Op::LoopMerge if inst.args[2] & LoopControl::UNROLL.bits() != 0 => self.b.func[block].hint = Hint::Unroll,
            Op::LoopMerge if inst.args[2] & LoopControl::DONT_UNROLL.bits() != 0 => {
                self.b.func[block].hint = Hint::Rolled;
            }
            Op::Phi | Op::Nop | Op::LoopMerge | Op::SelectionMerge | Op::LoopControlINTEL => {}
            Op::LifetimeStart | Op::LifetimeStop | Op::AssumeTrueKHR => {}
            Op::AliasDomainDeclINTEL | Op::AliasScopeDeclINTEL | Op::AliasScopeListDeclINTEL => {}
            _ => self.instruction(inst)?,
        }
        Ok(())
    }

    fn phis(&self, label: Id) -> impl Iterator<Item = Inst<'m>> + use<'m> {
        let head = self.spirv.following(label);
        let head = head.take_while(|inst| matches!(inst.op, Op::Phi | Op::Line | Op::NoLine | Op::ExtInst));
        head.filter(|inst| inst.op == Op::Phi)
    }

    fn define_phis(&mut self, label: Id) -> Result<()> {
        let (mut next, mut large) = (0, Vec::new());
        for phi in self.phis(label) {
            let ty = self.spirv.ty(phi.ty)?;
            let count = self.registers(ty)?.len();
            let params = Values::from_slice(&self.b.func[self.b.block].params[next..][..count]);
            next += count;
            if is_large(ty) {
                large.push((phi, ty, self.load(ty, Pointer::private(params[0]))?));
            } else {
                self.define(phi, &params, Origin::Unknown)?;
            }
        }
        // The copy that a phi was given may be made anew while the phi lives, even by another phi here.
        for (phi, ty, staged) in large {
            let copy = self.load(ty, Pointer::private(staged[0]))?;
            self.define(phi, &copy, Origin::Unknown)?;
        }
        Ok(())
    }

    fn block(&mut self, label: Id) -> Result<Block> {
        if let Some(&block) = self.blocks.by_label.get(&label) {
            return Ok(block);
        }
        if self.spirv.definition(label)?.op != Op::Label {
            return Err(invalid!("a branch leads to %{label}, which is no block"));
        }
        let block = self.b.func.add_block();
        for (index, phi) in self.phis(label).enumerate() {
            for ty in self.registers(self.spirv.ty(phi.ty)?)? {
                self.b.func.add_param(block, ty);
            }
            for &[value, source] in phi.args.as_chunks().0 {
                let values = self.blocks.incoming.entry((source, label)).or_default();
                // A switch with several edges to one block is listed once for each.
                values.extend((values.len() == index).then_some(value));
            }
        }
        self.blocks.by_label.insert(label, block);
        self.blocks.pending.push((label, block));
        Ok(block)
    }

    fn edge(&mut self, from: Id, label: Id) -> Result<Edge> {
        let mut edge = Edge::from(self.block(label)?);
        if !self.b.func[edge.to].params.is_empty() {
            for id in self.blocks.incoming.get(&(from, label)).cloned().unwrap_or_default() {
                edge.args.extend(self.values(id)?);
            }
        }
        Ok(edge)
    }

    fn branch(&mut self, from: Id, args: &[Id]) -> Result<Terminator> {
        let condition = self.condition(args[0])?;
        if let Some(known) = self.b.func.as_const(condition) {
            return Ok(Terminator::Jump(self.edge(from, args[2 - known as usize])?));
        }
        // The pending blocks are a stack, and this has them translated in the order of the source.
        let otherwise = self.edge(from, args[2])?;
        Ok(Terminator::Branch(condition, [self.edge(from, args[1])?, otherwise]))
    }

    fn switch(&mut self, from: Id, args: &[Id]) -> Result<()> {
        let selector = self.operand(args[0])?;
        let literal_words = selector.number.bits().div_ceil(32) as usize;
        let read = |words: &[u32]| {
            let literal = words[..literal_words].iter().rev().fold(0, |bits, &word| bits << 32 | u64::from(word));
            (literal & selector.number.ones() as u64, words[literal_words])
        };
        let mut targets: Vec<(u64, Id)> = args[2..].chunks_exact(literal_words + 1).map(read).collect();
        targets.retain(|&(_, label)| label != args[1]);
        targets.sort_unstable();
        if !matches!(selector.number, Number::Int(_)) || targets.windows(2).any(|pair| pair[0].0 == pair[1].0) {
            return Err(invalid!("a switch is not on distinct integers"));
        }
        let mut cases = Vec::new();
        for run in targets.chunk_by(|one, next| one.1 == next.1 && one.0 + 1 == next.0) {
            cases.push(Case { first: run[0].0, last: run[run.len() - 1].0, edge: self.edge(from, run[0].1)? });
        }
        let default = self.edge(from, args[1])?;
        let root = decide(&mut self.b, selector.values[0], &cases, &default, (0, selector.number.ones() as u64));
        self.b.terminate(Terminator::Jump(root));
        Ok(())
    }
}

/// An edge into a balanced tree of tests, for a selector that is known to lie within `bounds`.
pub(crate) fn decide(b: &mut Builder, selector: Value, cases: &[Case], default: &Edge, bounds: (u64, u64)) -> Edge {
    let edges = match cases {
        [] => return default.clone(),
        [case] if (case.first, case.last) == bounds => return case.edge.clone(),
        [case] => [case.edge.clone(), default.clone()],
        _ => {
            let (low, high) = cases.split_at(cases.len() / 2);
            let halves = [(low, (bounds.0, high[0].first - 1)), (high, (high[0].first, bounds.1))];
            halves.map(|(cases, bounds)| decide(b, selector, cases, default, bounds))
        }
    };
    let block = b.func.add_block();
    let mut b = Builder { block, location: b.location, func: b.func };
    let condition = match *cases {
        [Case { first, last, .. }] if first == last => b.compare_imm(Compare::Eq, selector, first as i64),
        [Case { first, last, .. }] => {
            let distance = b.binary_imm(Binary::Sub, selector, first as i64);
            b.compare_imm(Compare::ULe, distance, (last - first) as i64)
        }
        _ => b.compare_imm(Compare::ULt, selector, cases[cases.len() / 2].first as i64),
    };
    b.terminate(Terminator::Branch(condition, edges));
    block.into()
}
