//! Emits the linearized control flow that the [`Divergence`](crate::analysis::Divergence) analysis has worked out.
//!
//! The blocks are emitted in order. Along each new edge travels a list of the blocks that have lanes *parked*, each
//! with the mask of those lanes and the arguments that they bring. Where more lanes are parked at a block, the masks
//! are or-ed and the arguments blended:
//!
//! ```text
//! A: if (c) B else C(0)       parks c at B; parks !c at C, bringing 0
//! B: x = ...; jump C(x)       if (any(c)) { x = ...; C now has !c | c, bringing select(c, x, 0) }
//! C(y): ...                   y is what they have brought
//! ```
//!
//! For each block the steps are:
//!
//! 1. Join the edges that arrive, with a block parameter for each mask or argument that they differ on.
//! 2. Take the block's own entry off the list. That is its mask and its parameters.
//! 3. If it is guarded, skip it when its mask is empty.
//! 4. Emit its instructions, put its successors on the list, and go to the earliest block on it.
//!
//! A loop needs nothing more. Its exit blocks come after it, so lanes stay parked there until none takes the back edge.

use super::{Emitter, any};
use crate::analysis::Stride;
use rustc_hash::FxHashMap;
use smallvec::smallvec;
use std::collections::BTreeMap;
use weft_ir::*;

/// By the position of each block with parked lanes: their mask, then the copies of each of its parameters.
pub(super) type Parked = BTreeMap<u32, Vec<Value>>;

pub(super) struct Edges {
    /// Unterminated blocks that go on to a position.
    pub arriving: FxHashMap<u32, Vec<(Block, Parked)>>,
    /// The new block for each loop header so far, which a latch jumps back to.
    headers: FxHashMap<u32, Block>,
    /// Where the tile ends.
    pub done: Block,
}

impl Edges {
    pub fn ending_at(done: Block) -> Self {
        Self { arriving: FxHashMap::default(), headers: FxHashMap::default(), done }
    }
}

impl Emitter<'_, '_> {
    pub(super) fn run(mut self) {
        let mut edges = Edges::ending_at(self.b.func.add_block());
        edges.arriving.insert(0, vec![(self.b.block, Parked::from([(0, vec![self.all_lanes])]))]);
        for position in 0..self.body.flow.order.len() as u32 {
            if self.b.func.values.len() > self.context.max_values {
                break;
            }
            self.unmasked_iterations(&mut edges, position);
            self.run_block(&mut edges, position);
        }
        self.b.block = edges.done;
    }

    pub(super) fn run_block(&mut self, edges: &mut Edges, position: u32) {
        if let Some(parked) = self.enter(edges, position) {
            self.block(position as usize);
            self.leave(edges, position, parked);
        }
    }

    /// Steps 1 to 3, unless nothing leads to the block. Returns the lanes that stay parked while it runs.
    pub(super) fn enter(&mut self, edges: &mut Edges, position: u32) -> Option<Parked> {
        let flow = &self.body.flow;
        let block = flow.order[position as usize];
        let is_header = flow.loops.headed_by(block).is_some();
        let mut parked = self.join(position, edges.arriving.remove(&position)?, is_header);
        if is_header {
            edges.headers.insert(position, self.b.block);
        }
        let mut own = parked.remove(&position).into_iter().flatten();
        self.mask = own.next().filter(|_| !parked.is_empty()).unwrap_or(self.all_lanes);
        for &param in &self.func[block].params {
            self.values[param] = own.by_ref().take(self.copy_types(param).len()).collect();
        }

        let facts = &self.divergence.blocks[position as usize];
        if facts.is_guarded {
            let some = any(self.b, self.mask);
            let [with_lanes, empty] = self.fork(some);
            self.b.block = empty;
            self.move_on(edges, parked.clone());
            self.b.block = with_lanes;
        }
        if self.func[block].hint == Hint::Cold && (facts.is_guarded || parked.is_empty()) {
            self.b.func[self.b.block].hint = Hint::Cold;
        }
        Some(parked)
    }

    /// Emits the block's terminator.
    pub(super) fn leave(&mut self, edges: &mut Edges, position: u32, mut parked: Parked) {
        match &self.func[self.body.flow.order[position as usize]].terminator {
            Terminator::Jump(edge) => {
                self.park(&mut parked, edge, self.mask, self.mask);
                self.move_on(edges, parked);
            }
            Terminator::Branch(condition, [yes, no]) if self.divergence.blocks[position as usize].diverges => {
                let holds = self.lanes_for_which(*condition, self.body.flow.order[position as usize]);
                let fails = self.b.not(holds);
                for (edge, lanes) in [(yes, holds), (no, fails)] {
                    let lanes = self.b.binary(Binary::And, self.mask, lanes);
                    // Blending all of this block's lanes is as good, and needs no new mask: those that take
                    // the other edge are blended again if they ever come to this target.
                    self.park(&mut parked, edge, lanes, if yes.to == no.to { lanes } else { self.mask });
                }
                self.move_on(edges, parked);
            }
            Terminator::Branch(..) if self.divergence.blocks[position as usize].is_uneven => {
                self.leave_uneven_header(edges, position, parked);
            }
            Terminator::Branch(condition, sides) => {
                let condition = self.get(*condition, 0);
                for (side, edge) in self.fork(condition).into_iter().zip(sides) {
                    self.b.block = side;
                    let mut parked = parked.clone();
                    self.park(&mut parked, edge, self.mask, self.mask);
                    self.move_on(edges, parked);
                }
            }
            Terminator::Return(_) | Terminator::Fault(_) => self.b.jump(edges.done, &[]),
        }
    }

    /// The mask for the condition that ends `block`. In `while (i < n && x[i] != key)`, the part that is the same for all
    /// lanes fails only once. A branch on it is cheaper than making it a mask in each iteration.
    fn lanes_for_which(&mut self, condition: Value, block: Block) -> Value {
        let Inst { op, ref args, .. } = self.func[condition];
        let flow = &self.body.flow;
        let leaves = |edge: &Edge| flow.loops.depth(edge.to) < flow.loops.depth(block);
        let (shared, leaves_if) = match (op, self.func[block].terminator.edges()) {
            (Op::Binary(Binary::And), [_, no]) if leaves(no) => {
                (args.iter().position(|&arg| self.is_uniform(arg)), false)
            }
            (Op::Binary(Binary::Or), [yes, _]) if leaves(yes) => {
                (args.iter().position(|&arg| self.is_uniform(arg)), true)
            }
            _ => (None, false),
        };
        let Some(shared) = shared else { return self.vector(condition, 0) };
        let (test, own) = (self.get(args[shared], 0), self.vector(args[1 - shared], 0));
        let goes_on = if leaves_if { self.b.not(test) } else { test };
        let for_all = self.b.int(self.b.ty(own), leaves_if.into());
        self.b.if_else(goes_on, Hint::Cold, |_, goes_on| smallvec![if goes_on { own } else { for_all }])[0]
    }

    fn is_uniform(&self, value: Value) -> bool {
        self.divergence.stride(value) == Stride::UNIFORM
    }

    pub(super) fn fork(&mut self, condition: Value) -> [Block; 2] {
        let [yes, no] = [(); 2].map(|()| self.b.func.add_block());
        self.b.branch(condition, yes, no);
        [yes, no]
    }

    /// Parks `lanes` at the edge's target. If others are there already, the edge's arguments replace theirs in the
    /// lanes of `blended`.
    pub(super) fn park(&mut self, parked: &mut Parked, edge: &Edge, lanes: Value, blended: Value) {
        let mut values = vec![lanes];
        for (&param, &arg) in self.func[edge.to].params.iter().zip(&edge.args) {
            values.extend((0..self.copy_types(param).len()).map(|copy| match self.rows_in_a_copy(param) {
                1 => self.as_form_of(arg, param, copy),
                _ => self.batch_of(arg, copy),
            }));
        }
        let position = self.body.flow.positions[edge.to];
        if let Some(earlier) = parked.get(&position) {
            values[0] = self.b.binary(Binary::Or, earlier[0], lanes);
            for (new, &old) in values.iter_mut().zip(earlier).skip(1) {
                *new = self.b.select(blended, *new, old);
            }
        }
        parked.insert(position, values);
    }

    /// Ends the current block by moving to the earliest block with parked lanes.
    pub(super) fn move_on(&mut self, edges: &mut Edges, parked: Parked) {
        let Some(&position) = parked.keys().next() else { return };
        match edges.headers.get(&position) {
            Some(&header) => {
                let args: Vec<Value> = self.complete(position, parked).into_values().flatten().collect();
                self.b.jump(header, &args);
            }
            None => edges.arriving.entry(position).or_default().push((self.b.block, parked)),
        }
    }

    /// Adds an empty entry for each block that only other ways to `position` park at, so that all ways bring the same.
    fn complete(&mut self, position: u32, mut parked: Parked) -> Parked {
        for &other in self.divergence.blocks[position as usize].parked.iter().chain([&position]) {
            parked.entry(other).or_insert_with(|| {
                let params = &self.func[self.body.flow.order[other as usize]].params;
                let types = params.iter().flat_map(|&param| self.copy_types(param));
                let types: Vec<Type> = [self.b.ty(self.mask)].into_iter().chain(types).collect();
                types.into_iter().map(|ty| self.b.int(ty, 0)).collect()
            });
        }
        parked
    }

    /// Continues in a block that all of `arriving` jump to, with a parameter for each value that they differ on.
    fn join(&mut self, position: u32, arriving: Vec<(Block, Parked)>, is_header: bool) -> Parked {
        let mut arriving: Vec<_> =
            arriving.into_iter().map(|(from, state)| (from, self.complete(position, state))).collect();
        if arriving.len() == 1 && !is_header {
            let (from, parked) = arriving.remove(0);
            self.b.block = from;
            return parked;
        }
        let block = self.b.func.add_block();
        let mut joined = arriving[0].1.clone();
        let mut edges = vec![Edge::from(block); arriving.len()];
        for (other, values) in &mut joined {
            for (index, value) in values.iter_mut().enumerate() {
                let brought = || arriving.iter().map(|(_, parked)| parked[other][index]);
                if is_header || brought().any(|brought| brought != *value) {
                    edges.iter_mut().zip(brought()).for_each(|(edge, brought)| edge.args.push(brought));
                    *value = self.b.func.add_param(block, self.b.ty(*value));
                }
            }
        }
        for ((from, _), edge) in arriving.iter().zip(edges) {
            self.b.func[*from].terminator = Terminator::Jump(edge);
        }
        self.b.block = block;
        joined
    }
}
