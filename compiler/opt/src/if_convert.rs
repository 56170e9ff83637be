//! Replaces branches around a few pure instructions with selects, and chains of tests with one `and` or `or`.
//!
//! Only pure instructions run ahead of their guard, and work-items can only meet sooner than they did.

use crate::straighten::absorb;
use weft_ir::analysis::Cfg;
use weft_ir::*;

/// What may run needlessly to save one branch, in simple operations.
const MAX_COST: usize = 12;

/// Returns whether it converted any.
pub fn if_convert(func: &mut Function) -> bool {
    if func.blocks.len() == 1 {
        return false;
    }
    let cfg = Cfg::new(func);
    let mut entries = SecondaryMap::new();
    cfg.order.iter().for_each(|&block| entries[block] = cfg.incoming(block).len());
    let mut converter = Converter { b: Builder::new(func, Function::ENTRY), entries, renames: Renames::default() };
    let mut changed = false;
    for &block in cfg.order.iter().rev() {
        converter.b.block = block;
        while let Terminator::Branch(condition, edges) = converter.b.func[block].terminator.clone()
            && converter.diamond(condition, &edges).or_else(|| converter.chain(condition, &edges)).is_some()
        {
            changed = true;
        }
    }
    if changed {
        let renames = converter.renames;
        func.rename(&renames);
    }
    changed
}

fn cost(op: Op) -> Option<usize> {
    use Binary::*;
    (op.effect() == Effect::Pure).then_some(match op {
        Op::Binary(SDiv | UDiv | SRem | URem) => MAX_COST + 1,
        Op::Binary(FDiv | SMulHi | UMulHi) | Op::Unary(Unary::Sqrt) => MAX_COST / 2,
        Op::Convert(Convert::Bitcast) | Op::Argument(_) | Op::Slot(_) | Op::Global(_) => 0,
        _ => 1,
    })
}

struct Converter<'f> {
    b: Builder<'f>,
    /// The number of edges into each block.
    entries: SecondaryMap<Block, usize>,
    renames: Renames,
}

impl Converter<'_> {
    /// What it costs to run the target of an edge whether or not the edge is taken, if that can be done.
    fn arm_cost(&self, edge: &Edge) -> Option<usize> {
        let BlockData { params, insts, hint, .. } = &self.b.func[edge.to];
        if self.entries[edge.to] != 1 || !params.is_empty() || *hint == Hint::Cold || insts.len() > 2 * MAX_COST {
            return None;
        }
        insts.iter().map(|&inst| cost(self.b.func[inst].op)).sum()
    }

    fn take_arm(&mut self, arm: Block) {
        absorb(self.b.func, self.b.block, arm);
    }

    /// An edge that stands for two with the same target.
    fn either(&mut self, condition: Value, [yes, no]: [&Edge; 2]) -> Edge {
        self.entries[yes.to] -= 1;
        Edge {
            to: yes.to,
            args: yes.args.iter().zip(&no.args).map(|(&x, &y)| self.b.select(condition, x, y)).collect(),
        }
    }

    fn diamond(&mut self, condition: Value, edges: &[Edge; 2]) -> Option<()> {
        let through = edges.each_ref().map(|edge| match &self.b.func[edge.to].terminator {
            Terminator::Jump(onward) => Some((self.arm_cost(edge)?, onward)),
            _ => None,
        });
        let (taken, onward) =
            [[false, false], [true, false], [false, true], [true, true]].into_iter().find_map(|taken| {
                let way = |side: usize| if taken[side] { through[side] } else { Some((0, &edges[side])) };
                let ((yes_cost, yes), (no_cost, no)) = (way(0)?, way(1)?);
                let fits = yes.to == no.to && yes_cost + no_cost + selects(yes, no) <= MAX_COST;
                fits.then(|| (taken, [yes.clone(), no.clone()]))
            })?;
        (0..2).filter(|&side| taken[side]).for_each(|side| self.take_arm(edges[side].to));
        let edge = self.either(condition, onward.each_ref());
        // A small join is taken in too, so that the whole can be the arm of an outer branch.
        if self.entries[edge.to] == 1
            && self.b.func[edge.to].insts.len() <= MAX_COST
            && self.b.func[self.b.block].insts.len() <= 2 * MAX_COST
        {
            let params = std::mem::take(&mut self.b.func[edge.to].params);
            params.into_iter().zip(edge.args).for_each(|(param, arg)| self.renames.insert(param, arg));
            self.take_arm(edge.to);
        } else {
            self.b.terminate(Terminator::Jump(edge));
        }
        Some(())
    }

    /// One edge leads to a second test, which shares a target with the other edge.
    fn chain(&mut self, condition: Value, edges: &[Edge; 2]) -> Option<()> {
        let (side, second, inner, shared) = (0..2).find_map(|side| {
            let Terminator::Branch(second, inner) = &self.b.func[edges[side].to].terminator else { return None };
            let other = &edges[1 - side];
            let shared = inner.iter().position(|edge| edge.to == other.to)?;
            let fits = self.arm_cost(&edges[side])? + selects(other, &inner[shared]) <= MAX_COST;
            fits.then(|| (side, *second, inner.clone(), shared))
        })?;
        self.take_arm(edges[side].to);
        let mut ways = [&inner[shared], &edges[1 - side]];
        ways.rotate_left(side);
        let mut merged = inner.clone();
        merged[shared] = self.either(condition, ways);
        // The new branch keeps the sense of the second test: `and` leads on by its first edge, `or` by its second.
        let first = if side == 1 - shared { condition } else { self.b.not(condition) };
        let both = self.b.binary(if shared == 1 { Binary::And } else { Binary::Or }, first, second);
        self.b.terminate(Terminator::Branch(both, merged));
        Some(())
    }
}

fn selects(one: &Edge, other: &Edge) -> usize {
    one.args.iter().zip(&other.args).filter(|(x, y)| x != y).count()
}
