//! One loop with its inner ones: its blocks, and how each of its values changes from one iteration to the next.

use crate::analysis::Flow;
use rustc_hash::FxHashMap;
use weft_ir::analysis::{Affine, Induction, Linear, Loop};
use weft_ir::*;

/// How far an expression is followed, which bounds the work for each.
const DEPTH: u32 = 8;

pub struct Nest {
    pub preheader: Block,
    pub header: Block,
    pub latch: Block,
    /// In the flow's order, so the header is first.
    pub blocks: Vec<Block>,
    /// The blocks that are in no inner loop.
    pub own_blocks: EntitySet<Block>,
    /// The edges out of it.
    pub exits: Vec<(Block, usize)>,
    /// The one edge into the latch, if there is only one.
    pub into_latch: Option<(Block, usize)>,
    /// What the header's parameters start as.
    pub starts: Values,
    /// The scalar ones whose steps are invariant.
    pub inductions: Vec<Induction>,
    defined: EntitySet<Value>,
    /// The values that may differ between iterations.
    changing: EntitySet<Value>,
}

impl Nest {
    pub fn new(func: &Function, flow: &Flow, id: Loop) -> Self {
        let Flow { cfg, loops, positions, .. } = flow;
        let header = loops[id].header;
        let mut blocks = loops[id].blocks.clone();
        blocks.sort_by_key(|&block| positions[block]);
        let (mut defined, mut changing, mut own_blocks) = (EntitySet::new(), EntitySet::new(), EntitySet::new());
        let mut exits = Vec::new();
        for &block in &blocks {
            changing.extend(func[block].params.iter().copied());
            defined.extend(func[block].params.iter().chain(&func[block].insts).copied());
            for &inst in &func[block].insts {
                if func[inst].op.effect() != Effect::Pure || func[inst].args.iter().any(|&arg| changing.contains(arg)) {
                    changing.insert(inst);
                }
            }
            own_blocks.extend((loops.innermost(block) == Some(id)).then_some(block));
            let leaving = func.successors(block).enumerate().filter(|&(_, to)| !loops.contains(id, to));
            exits.extend(leaving.map(|(index, _)| (block, index)));
        }
        let (preheader, _) = cfg.entries(header).next().expect("the flow gives each loop a preheader");
        let (latch, _) = cfg.back_edges(header).next().expect("and a latch");
        let only_edge_into = |block: Block| cfg.incoming(block).next().filter(|_| cfg.incoming(block).len() == 1);
        // A constant start must show as one, so the preheader's parameters are looked through.
        let start = |&passed: &Value| match func[preheader].params.iter().position(|&param| param == passed) {
            Some(position) if let Some(edge) = only_edge_into(preheader) => analysis::edge(func, edge).args[position],
            _ => passed,
        };
        let is_regular = |induction: &Induction| {
            !func.ty(induction.param).is_vector() && induction.steps.iter().all(|&step| !changing.contains(step))
        };
        Self {
            starts: func[preheader].terminator.edges()[0].args.iter().map(start).collect(),
            inductions: Induction::all(func, cfg, header).filter(is_regular).collect(),
            into_latch: only_edge_into(latch),
            preheader,
            header,
            latch,
            blocks,
            own_blocks,
            exits,
            defined,
            changing,
        }
    }

    pub fn defines(&self, value: Value) -> bool {
        self.defined.contains(value)
    }

    pub fn is_invariant(&self, value: Value) -> bool {
        !self.changing.contains(value)
    }

    /// Each with its block.
    pub fn insts(&self, func: &Function) -> impl Iterator<Item = (Block, Value)> {
        self.blocks.iter().flat_map(|&block| func[block].insts.iter().map(move |&inst| (block, inst)))
    }

    /// The blocks that every iteration runs exactly once, unless it leaves the loop.
    pub fn unavoidable_blocks(&self, func: &Function) -> EntitySet<Block> {
        let positions: FxHashMap<Block, usize> = self.blocks.iter().copied().zip(0..).collect();
        let mut unavoidable = EntitySet::new();
        // Edges lead forward, so a block can be avoided only if an earlier one leads past it.
        let mut furthest = 0;
        for (position, &block) in self.blocks.iter().enumerate() {
            unavoidable.extend((furthest <= position && self.own_blocks.contains(block)).then_some(block));
            furthest = func.successors(block).filter_map(|to| positions.get(&to).copied()).fold(furthest, usize::max);
        }
        unavoidable
    }

    /// Whether the first iteration comes to this block, once it has passed any test in the header. A header with a test must
    /// only read, so that the test can be made ahead of the loop.
    pub fn is_sure_to_reach(&self, func: &Function, block: Block) -> bool {
        let earlier = self.blocks.iter().take_while(|&&other| other != block).skip(1);
        let is_exiting = |&other: &Block| self.exits.iter().any(|exit| exit.0 == other);
        let test = func[self.header].terminator.operand().filter(|_| is_exiting(&self.header));
        let only_reads = |&inst: &Value| func[inst].op.effect() <= Effect::Reads;
        self.unavoidable_blocks(func).contains(block)
            && !earlier.into_iter().any(is_exiting)
            && (test.is_none() || func[self.header].insts.iter().all(only_reads))
    }

    /// Replaces `value`, which is computed in a block that the loop [is sure to reach](Self::is_sure_to_reach), by a new
    /// parameter. That starts as what `value` would be, and `next` emits in the latch what it becomes. `value` must be made
    /// of the header's parameters and of loads that nothing in the first iteration has changed.
    pub fn carry(
        &mut self,
        func: &mut Function,
        value: Value,
        next: impl FnOnce(&mut Builder<'_>, Value) -> Value,
    ) -> Value {
        let ty = func.ty(value);
        let mut b = Builder::new(func, self.preheader);
        let entry = b.func[self.preheader].terminator.edges()[0].clone();
        let mut first = Iteration { repeats_loads: true, ..Iteration::with(b.func, self, &entry.args) };
        let in_header = b.func[self.header].insts.contains(&value);
        let is_entered = match self.exits.iter().find(|exit| exit.0 == self.header && !in_header) {
            Some(&(_, exit)) if let Some(test) = b.func[self.header].terminator.operand() => {
                let test = first.value(&mut b, test);
                if exit == 0 { b.not(test) } else { test }
            }
            _ => b.bool(true),
        };
        let start = b.if_else(is_entered, Hint::None, |b, is_entered| {
            [if is_entered { first.value(b, value) } else { b.int(ty, 0) }].into_iter().collect()
        });
        b.jump(self.header, &[&entry.args[..], &start].concat());
        self.preheader = b.block;

        let param = b.func.add_param(self.header, ty);
        b.block = self.latch;
        let next = next(&mut b, param);
        b.func[self.latch].terminator.edges_mut()[0].args.push(next);
        param
    }

    /// Emits the whole step of each induction variable, ahead of the loop.
    pub fn steps(&self, b: &mut Builder<'_>) -> Vec<Value> {
        let mut first = Iteration::with(b.func, self, &self.starts);
        let sum = |induction: &Induction| {
            induction.steps.iter().fold(b.int(b.ty(induction.param), 0), |sum, &step| {
                let step = first.value(b, step);
                b.binary(Binary::Add, sum, step)
            })
        };
        self.inductions.iter().map(sum).collect()
    }

    /// The value that the header's parameter at `position` has in the next iteration.
    pub fn next(&self, func: &Function, position: usize) -> Value {
        let passed = func[self.latch].terminator.edges()[0].args[position];
        match func[self.latch].params.iter().position(|&param| param == passed).zip(self.into_latch) {
            Some((position, edge)) => analysis::edge(func, edge).args[position],
            None => passed,
        }
    }

    /// `value` as a sum of multiples of others, modulo the range of its type.
    pub fn sum(func: &Function, value: Value) -> Affine {
        let mut sum = Affine::default();
        Self::add_to(&mut sum, func, value, 1, func.ty(value));
        sum
    }

    /// Adds `factor * value` to such a sum of type `ty`.
    pub fn add_to(sum: &mut Affine, func: &Function, value: Value, factor: i64, ty: Type) {
        let parts = |part: Value| match func[part].op {
            // Modulo 2³², converting between 32 and 64 bits changes nothing.
            Op::Convert(Convert::Wrap | Convert::SExt | Convert::ZExt) if ty == Type::I32 => {
                Some(Linear { terms: [(func[part].args[0], 1)].into_iter().collect(), constant: 0 })
            }
            _ => Linear::of(func, part),
        };
        sum.add(func, value, factor, DEPTH, &parts);
    }

    /// What a sum of type `ty` grows by in each iteration, if it is a *progression*: one of invariants and induction
    /// variables.
    pub fn growth(&self, func: &Function, sum: &Affine, ty: Type) -> Option<i64> {
        let mut growth = 0i64;
        for &(term, factor) in sum.terms.iter().filter(|&&(term, _)| !self.is_invariant(term)) {
            let step = self.inductions.iter().find(|induction| induction.param == term)?.constant_step(func)?;
            growth = growth.wrapping_add(step.wrapping_mul(factor));
        }
        Some(ty.signed(growth as u64))
    }
}

/// Values of the header's parameters, with the induction variables moved on by an `i64` number of iterations.
pub fn advanced(b: &mut Builder<'_>, nest: &Nest, params: &[Value], steps: &[Value], iterations: Value) -> Vec<Value> {
    let mut params = params.to_vec();
    for (induction, &step) in nest.inductions.iter().zip(steps) {
        let iterations = b.resize(iterations, b.ty(step).scalar, true);
        let distance = b.binary(Binary::Mul, iterations, step);
        params[induction.position] =
            b.inst(b.func[induction.next].op, b.ty(step), &[params[induction.position], distance]);
    }
    params
}

/// Computes, outside a loop, what its invariants and [progressions](Nest::growth) are in one iteration.
pub struct Iteration<'n> {
    nest: &'n Nest,
    copies: FxHashMap<Value, Value>,
    repeats_loads: bool,
}

impl<'n> Iteration<'n> {
    /// The iteration in which the header's parameters have these values.
    pub fn with(func: &Function, nest: &'n Nest, params: &[Value]) -> Self {
        let copies = func[nest.header].params.iter().copied().zip(params.iter().copied()).collect();
        Self { nest, copies, repeats_loads: false }
    }

    pub fn value(&mut self, b: &mut Builder<'_>, value: Value) -> Value {
        // A stack, since a chain of invariants may be as long as the loop.
        let mut pending = vec![value];
        while let Some(&top) = pending.last() {
            let Inst { op, ty, args, .. } = b.func[top].clone();
            if self.copy_of(top).is_some() {
                pending.pop();
            } else if let Some(args) = args.iter().map(|&arg| self.copy_of(arg)).collect::<Option<Values>>() {
                // What cancels out of a progression may be anything, and any value will do for it.
                let is_computable = op != Op::Param && (op.effect() == Effect::Pure || self.repeats_loads);
                self.copies.insert(top, if is_computable { b.inst(op, ty, &args) } else { b.int(ty, 0) });
            } else {
                pending.extend(args);
            }
        }
        self.copy_of(value).expect("the stack has emptied")
    }

    fn copy_of(&self, value: Value) -> Option<Value> {
        if self.nest.defines(value) { self.copies.get(&value).copied() } else { Some(value) }
    }
}
