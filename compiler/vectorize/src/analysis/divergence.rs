//! Finds each value's [`Shape`] and each block's place in the linearized flow, together, as each depends on the other.
//!
//! This is partial linearization (Moll and Hack, PLDI 2018). Blocks run in [`Flow`] order. At a divergent branch
//! both successors start to *wait*, and control always moves to the earliest block that waits, so a uniform branch
//! stays a branch and skips what no lane waits for. Two facts follow from the waiting sets alone:
//!
//! - If no other block waits while one runs, that one has all the lanes and needs no mask.
//! - If an edge leads to a block that already waits, lanes reach it by different ways, so its parameters vary.
//!   That covers leaving a loop in different iterations too.

use super::{Flow, Rows, Shape, Stride, View};
use smallvec::SmallVec;
use weft_ir::*;

/// Positions in the flow's order, rising.
type Waiting = SmallVec<[u32; 4]>;

/// The most instructions that run under an empty mask rather than be jumped over.
const UNGUARDED: usize = 8;

#[derive(Clone, Default)]
pub struct Node {
    /// The other blocks that may have lanes waiting while this one runs.
    pub waiting: Waiting,
    /// It starts by skipping itself if it has no lanes. Otherwise it has some, or is harmless without.
    pub guarded: bool,
    pub divergent: bool,
    may_be_empty: bool,
}

pub struct Analysis {
    pub view: View,
    /// By position.
    pub nodes: Vec<Node>,
    /// Instructions whose shape holds only if a test passes.
    pub guessed: EntitySet<Value>,
    shapes: SecondaryMap<Value, Option<Shape>>,
}

impl Analysis {
    /// A fast tile may guess at the instructions in `restartable`.
    pub fn of_tile(func: &Function, flow: &Flow, view: View, restartable: &EntitySet<Value>) -> Self {
        Self::new(func, flow, view, restartable, &EntitySet::new())
    }

    /// Compares all the work-items of a group. The instructions in `varying` differ among them, whatever their operands.
    pub fn of_group(func: &Function, flow: &Flow, varying: &EntitySet<Value>) -> Self {
        Self::new(func, flow, View::Group, &EntitySet::new(), varying)
    }

    fn new(
        func: &Function,
        flow: &Flow,
        view: View,
        restartable: &EntitySet<Value>,
        varying: &EntitySet<Value>,
    ) -> Self {
        let nodes = vec![Node::default(); flow.order.len()];
        let mut this = Self { view, nodes, guessed: EntitySet::new(), shapes: SecondaryMap::new() };
        this.shapes.resize(func.values.len());
        let mut position = 0;
        while let Some(&block) = flow.order.get(position) {
            for &inst in &func[block].insts {
                let may_guess = matches!(view, View::Fast(_)) && restartable.contains(inst);
                let (shape, guessed) = (this.guess_choice(func, inst).filter(|_| may_guess).map(|shape| (shape, true)))
                    .unwrap_or_else(|| view.transfer(func, inst, |value| this.shape(value), may_guess));
                let stride = if varying.contains(inst) { Stride::Varying } else { shape.stride };
                this.shapes[inst] = Some(Shape { stride, ..shape });
                if guessed {
                    this.guessed.insert(inst)
                } else {
                    this.guessed.remove(inst)
                };
            }
            position = this.follow_edges(func, flow, position).unwrap_or(position + 1);
        }
        this
    }

    pub fn shape(&self, value: Value) -> Shape {
        self.shapes[value].unwrap_or(Shape::UNIFORM)
    }

    pub fn stride(&self, value: Value) -> Stride {
        self.shape(value).stride
    }

    pub fn has_divergence(&self) -> bool {
        self.nodes.iter().any(|node| node.divergent)
    }

    /// In `x < 0 ? 0 : x`, where the comparison is a guess, also guesses that the moving operand is chosen.
    fn guess_choice(&self, func: &Function, inst: Value) -> Option<Shape> {
        let (Op::Select, &[condition, x, y]) = (func[inst].op, &func[inst].args[..]) else { return None };
        let moving = match (self.stride(x), self.stride(y)) {
            (Stride::UNIFORM, Stride::UNIFORM) => return None,
            (Stride::Exact(_), Stride::UNIFORM) => x,
            (Stride::UNIFORM, Stride::Exact(_)) => y,
            _ => return None,
        };
        (self.guessed.contains(condition) && self.stride(condition) == Stride::UNIFORM).then(|| self.shape(moving))
    }

    /// Passes waiting lanes and shapes on to the successors. Returns a loop's header if it must be looked at again.
    fn follow_edges(&mut self, func: &Function, flow: &Flow, position: usize) -> Option<usize> {
        let data = &func[flow.order[position]];
        let divergent = data.terminator.operand().is_some_and(|condition| self.shape(condition) != Shape::UNIFORM);
        let node = &mut self.nodes[position];
        node.divergent = divergent;
        let may_be_empty = node.may_be_empty && !node.waiting.is_empty();
        node.guarded = may_be_empty && !is_harmless(func, flow, data);
        let (before, runs_empty) = (node.waiting.clone(), may_be_empty && !node.guarded);
        if node.guarded {
            self.advance(before.clone(), None);
        }
        let mut waiting = before.clone();
        let mut repeat = None;
        for edge in data.terminator.edges() {
            let to = flow.positions[edge.to];
            if !divergent {
                waiting.clone_from(&before);
            }
            let merges = !insert(&mut waiting, to);
            let mut changed = self.pass_arguments(func, edge, merges);
            if !divergent {
                changed |= self.advance(waiting.clone(), (!runs_empty).then_some(to));
            }
            repeat = (changed && to as usize <= position).then_some(to as usize);
        }
        if divergent {
            self.advance(waiting, None);
        }
        repeat
    }

    /// Moves to the earliest waiting block, which surely has lanes if it is `populated`.
    fn advance(&mut self, waiting: Waiting, populated: Option<u32>) -> bool {
        let node = &mut self.nodes[waiting[0] as usize];
        node.may_be_empty |= populated != Some(waiting[0]);
        waiting[1..].iter().fold(false, |changed, &other| changed | insert(&mut node.waiting, other))
    }

    fn pass_arguments(&mut self, func: &Function, edge: &Edge, merges: bool) -> bool {
        let mut changed = false;
        for (&param, &arg) in func[edge.to].params.iter().zip(&edge.args) {
            let mut shape = self.shape(arg);
            if merges {
                let rows = if self.view.tile().is_some_and(|tile| tile.rows > 1) { Rows::ByData } else { Rows::Same };
                shape = Shape { stride: shape.stride.blurred(), rows };
            }
            let met = self.shapes[param].map_or(shape, |old| old.meet(shape));
            changed |= self.shapes[param].replace(met) != Some(met);
        }
        changed
    }
}

fn insert(set: &mut Waiting, position: u32) -> bool {
    set.binary_search(&position).map_err(|at| set.insert(at, position)).is_err()
}

/// Whether running the block without lanes costs less than testing for them.
fn is_harmless(func: &Function, flow: &Flow, data: &BlockData) -> bool {
    let slow = |op| matches!(op, Op::Binary(Binary::SDiv | Binary::UDiv | Binary::SRem | Binary::URem));
    matches!(&data.terminator, Terminator::Jump(edge) if flow.loops.headed_by(edge.to).is_none())
        && data.insts.len() <= UNGUARDED
        && data.insts.iter().all(|&inst| func[inst].op.effect() == Effect::Pure && !slow(func[inst].op))
}
