//! Replaces branches around a few pure instructions with selects, and chains of tests with one `and` or `or`.
//!
//! Where both arms store to one address, one store of a selected value is left.
//! Only pure instructions run ahead of their guard, and work-items can only meet sooner than they did.

use crate::size::scalar_size;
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
    let mut converter =
        Converter { b: Builder::new(func, Function::ENTRY), cfg: &cfg, entries, renames: Renames::default() };
    let mut changed = false;
    for &block in cfg.order.iter().rev() {
        converter.b.block = block;
        while let Terminator::Branch(condition, edges) = converter.b.func[block].terminator.clone()
            && [Converter::diamond, Converter::twin_stores, Converter::chain]
                .iter()
                .any(|rule| rule(&mut converter, condition, &edges).is_some())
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

fn cost(func: &Function, inst: Value) -> Option<usize> {
    use Binary::*;
    let Inst { op, ref args, .. } = func[inst];
    let each = match op {
        _ if op.effect() != Effect::Pure => return None,
        Op::Binary(SDiv | UDiv | SRem | URem) => match func.as_const(args[1]) {
            Some(divisor) if divisor.is_power_of_two() => 2,
            Some(_) => MAX_COST / 2,
            None => MAX_COST + 1,
        },
        Op::Binary(FDiv | SMulHi | UMulHi) | Op::Unary(Unary::Sqrt) => MAX_COST / 2,
        Op::Convert(Convert::Bitcast) | Op::Argument(_) | Op::Slot(_) | Op::Global(_) => 0,
        _ => 1,
    };
    Some(each * scalar_size(func, inst))
}

struct Converter<'f> {
    b: Builder<'f>,
    /// As it was before any conversion.
    cfg: &'f Cfg,
    /// The number of edges into each block.
    entries: SecondaryMap<Block, usize>,
    renames: Renames,
}

impl Converter<'_> {
    /// What it costs to run the target of an edge whether or not the edge is taken, if that can be done.
    fn arm_cost(&self, edge: &Edge) -> Option<usize> {
        self.arm(edge)?.iter().map(|&inst| cost(self.b.func, inst)).sum()
    }

    /// The instructions of the edge's target, if they are few and nothing else leads to them.
    fn arm(&self, edge: &Edge) -> Option<&[Value]> {
        let BlockData { params, insts, hint, .. } = &self.b.func[edge.to];
        (self.entries[edge.to] == 1 && params.is_empty() && *hint != Hint::Cold && insts.len() <= 2 * MAX_COST)
            .then_some(insts)
    }

    /// Two arms that meet again, and whose only effects are stores to the same addresses in the same order.
    fn twin_stores(&mut self, condition: Value, edges: &[Edge; 2]) -> Option<()> {
        let func = &*self.b.func;
        let arms = [self.arm(&edges[0])?, self.arm(&edges[1])?];
        let [Terminator::Jump(yes), Terminator::Jump(no)] = edges.each_ref().map(|edge| &func[edge.to].terminator)
        else {
            return None;
        };
        let stores =
            arms.map(|insts| insts.iter().copied().filter(|&inst| cost(func, inst).is_none()).collect::<Values>());
        let twins = |(&one, &other): (&Value, &Value)| {
            let (one, other) = (&func[one], &func[other]);
            matches!(one.op, Op::Store(access) if !access.volatile)
                && (one.op, one.args.first()) == (other.op, other.args.first())
                && func.ty(one.args[1]) == func.ty(other.args[1])
        };
        let total: usize = arms.iter().copied().flatten().filter_map(|&inst| cost(func, inst)).sum();
        let alike = stores[0].len() == stores[1].len() && stores[0].iter().zip(&stores[1]).all(twins);
        if yes.to != no.to || !alike || total + selects(yes, no) > MAX_COST {
            return None;
        }
        let onward = [yes.clone(), no.clone()];
        for (edge, stores) in edges.iter().zip(&stores) {
            self.b.func[edge.to].insts.retain(|inst| !stores.contains(inst));
            self.take_arm(edge.to);
        }
        for (&kept, &dropped) in stores[0].iter().zip(&stores[1]) {
            self.b.func[kept].args[1] =
                self.b.select(condition, self.b.func[kept].args[1], self.b.func[dropped].args[1]);
            self.b.func[self.b.block].insts.push(kept);
        }
        self.join(condition, onward);
        Some(())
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
        self.join(condition, onward);
        Some(())
    }

    fn join(&mut self, condition: Value, onward: [Edge; 2]) {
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
    }

    /// One edge leads to a second test, which shares a target with the other edge.
    fn chain(&mut self, condition: Value, edges: &[Edge; 2]) -> Option<()> {
        let (side, second, inner, shared) = (0..2).find_map(|side| {
            let Terminator::Branch(second, inner) = &self.b.func[edges[side].to].terminator else { return None };
            let other = &edges[1 - side];
            let shared = inner.iter().position(|edge| edge.to == other.to)?;
            let selects = selects(other, &inner[shared]);
            // Every iteration of a loop would pay for choosing what only the last one leaves with.
            let repeats = self.cfg.is_back_edge(edges[side].to, inner[1 - shared].to);
            let fits = self.arm_cost(&edges[side])? + selects <= MAX_COST && !(repeats && selects > 0);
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
