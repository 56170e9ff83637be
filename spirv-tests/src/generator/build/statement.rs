//! Builds blocks, and the statements that compute and communicate.

use super::atomic::takes_atomics;
use super::function::mix;
use super::*;
use crate::number::Scalar::*;

/// Builds a few statements, unless they cannot stand in this context.
type Maker = fn(&mut Builder, Context) -> Option<Block>;

/// Each with its usual weight. The first never fails.
pub(super) const MAKERS: [(usize, Maker); 26] = [
    (6, Builder::trace),
    (8, Builder::assignment),
    (8, Builder::store),
    (3, Builder::set_flag),
    (1, Builder::copy_structure),
    (2, Builder::move_pointer),
    (3, Builder::atomic),
    (3, Builder::barrier),
    (8, Builder::phase),
    (2, Builder::tree_reduction),
    (2, Builder::sorting_network),
    (4, Builder::collective),
    (3, Builder::call),
    (8, Builder::branch),
    (8, Builder::repeat),
    (2, Builder::slide),
    (1, Builder::walk),
    (2, Builder::switch),
    (9, Builder::exit),
    (2, Builder::tangle),
    (1, Builder::guarded_store),
    (2, Builder::stencil),
    (2, Builder::record),
    (1, Builder::dot_product),
    (1, Builder::induction),
    (1, Builder::bounds_check),
];
/// How many at the end of [`MAKERS`] build the idioms of regular kernels.
pub(super) const REGULAR_MAKERS: usize = 5;

/// The largest sorting network, whose spans go beyond a register's lanes.
const MOST_KEYS: usize = 64;

impl Builder {
    pub(super) fn statements(&mut self, context: Context, count: usize) -> Block {
        let mut block = Vec::new();
        for _ in 0..count {
            if self.budget == 0 {
                return if block.is_empty() { self.trace(context).unwrap_or_default() } else { block };
            }
            self.budget -= 1;
            block.extend(loop {
                let mut draw = self.below(self.weights.iter().sum());
                let passes = |weight: &&usize| draw.checked_sub(**weight).map(|rest| draw = rest).is_some();
                let chosen = self.weights.iter().take_while(passes).count();
                if let Some(statements) = MAKERS[chosen].1(self, context) {
                    break statements;
                }
            });
        }
        block
    }

    pub(super) fn block(&mut self, context: Context) -> Block {
        let count = self.pick(&[1, 1, 2, 2, 3, 4]);
        self.statements(context, count)
    }

    /// Leaves a mark in the result, by which the path taken can be told.
    fn trace(&mut self, _: Context) -> Option<Block> {
        let value =
            if self.chance(50) { Expr::number(UInt, self.below(100) as u64) } else { self.value(UInt.into(), 1) };
        Some(self.traced(value))
    }

    pub(super) fn traced(&mut self, value: Expr) -> Block {
        let is_fit = |named: &Named| named.place.ty == UInt.into() && named.is_writable && !named.is_uniform;
        Vec::from_iter(self.find(|scope| &scope.named, is_fit).map(|named| mix(&named.place, value)))
    }

    /// Makes the result of a call or a collective count.
    pub(super) fn keep_result(&mut self, statement: Statement, ty: Type) -> Block {
        let is_fit = |named: &Named| named.place.ty == ty && named.is_writable && !named.is_uniform;
        if let Some(named) = self.find(|scope| &scope.named, is_fit) {
            return vec![statement.to(named.place)];
        }
        if !ty.is_number() {
            return vec![statement];
        }
        let result = self.declare(ty, Vec::new());
        let lane = result.clone().lane(self.below(ty.lanes()));
        [vec![statement.to(result)], self.traced(lane)].concat()
    }

    fn assignment(&mut self, context: Context) -> Option<Block> {
        let is_fit = |named: &Named| {
            named.place.ty.is_number() && named.is_writable && (context.is_converged || !named.is_uniform)
        };
        let Named { mut place, is_uniform, .. } = self.find(|scope| &scope.named, is_fit)?;
        if self.chance(25) {
            let (lanes, lane) = (place.ty.lanes(), self.below(place.ty.lanes()));
            place = if lanes > 3 && self.chance(40) {
                let half = (0..lanes / 2).map(|index| lane % 2 * lanes / 2 + index).collect();
                Expr::new(ExprKind::Swizzle(half), Type::Number(place.ty.scalar(), lanes / 2), [place])
            } else {
                place.lane(lane)
            };
        }
        // A uniform value that is assigned under a divergent branch stops being one.
        let is_uniform = is_uniform || self.chance(20);
        Some(vec![self.uniformly(is_uniform, |builder| builder.update(place))])
    }

    pub(super) fn update(&mut self, place: Expr) -> Statement {
        let depth = self.below(4);
        let (value, scalar) = (self.value(place.ty, depth), place.ty.scalar());
        let op = if scalar.is_signed() { Op::Xor } else { Op::Add };
        let accumulates = self.chance(40) && (!self.wants_uniform || place.kind != ExprKind::Element);
        let value = if accumulates { place.clone().op(op, value) } else { value };
        Statement::assign(place, value)
    }

    fn store(&mut self, _: Context) -> Option<Block> {
        let window = self.window(|window| matches!(window.access, Access::Private | Access::Owned { .. }))?;
        Some(self.store_to(window))
    }

    fn store_to(&mut self, window: Window) -> Block {
        if self.chance(15)
            && let Some(block) = self.record_in(window.clone())
        {
            return block;
        }
        let (lanes, is_uniform) = (self.number_type().lanes(), self.chance(10));
        let place = self.element(window, lanes, 1);
        vec![self.uniformly(is_uniform, |builder| builder.update(place))]
    }

    fn guarded_store(&mut self, _: Context) -> Option<Block> {
        let window = self.window(|window| matches!(window.access, Access::Private))?;
        let index = self.affine().value;
        let store = self.update(window.pointer.element(index.clone()));
        Some(vec![Statement::when(self.is_within(index, window.length), vec![store])])
    }

    fn set_flag(&mut self, _: Context) -> Option<Block> {
        let (flag, is_uniform) = (self.find(|scope| &scope.flags, |_| true)?, self.chance(25));
        Some(vec![Statement::assign(flag, self.uniformly(is_uniform, |builder| builder.condition(1)).cast(Type::Bool))])
    }

    fn copy_structure(&mut self, _: Context) -> Option<Block> {
        let [target, one, other] = [self.structure()?, self.structure()?, self.structure()?];
        Some(vec![Statement::assign(target, if self.chance(50) { one } else { self.condition(1).choose(one, other) })])
    }

    fn move_pointer(&mut self, _: Context) -> Option<Block> {
        let (pointer, targets) = self.find(|scope| &scope.pointers, |_| true)?;
        let [one, other] = [self.pick(&targets), self.pick(&targets)];
        Some(vec![Statement::assign(pointer, if self.chance(50) { one } else { self.condition(1).choose(one, other) })])
    }

    /// The work-item's local id, if a barrier may stand here.
    fn synchronizing(&self, context: Context) -> Option<Expr> {
        self.scope.local_id.clone().filter(|_| context.is_converged)
    }

    fn barrier(&mut self, context: Context) -> Option<Block> {
        self.synchronizing(context).map(|_| vec![barrier()])
    }

    fn shared_window(&mut self) -> Option<Window> {
        self.window(|window| matches!(window.access, Access::Shared))
    }

    /// Writes to the group's memory between two barriers, and then reads what the others wrote.
    fn phase(&mut self, context: Context) -> Option<Block> {
        let (local_id, shared) = (self.synchronizing(context)?, self.shared_window()?);
        let position = self.scope.windows.iter().position(|window| window.pointer == shared.pointer)?;
        let owners = self.group_size();
        let inner = context.inside(true).without_exits();
        let mut block = vec![barrier()];
        if self.chance(15) {
            // One work-item has all of it, at addresses that are often uniform.
            let is_chosen = local_id.clone().op(Op::Eq, self.small(owners - 1).cast(local_id.ty));
            self.scope.windows[position].access = Access::Private;
            let window = self.scope.windows[position].clone();
            let store = self.uniformly(true, |builder| builder.store_to(window));
            block.push(Statement::when(is_chosen, [store, self.block(inner.inside(false))].concat()));
        } else {
            let is_atomic = takes_atomics(&shared) && self.chance(25);
            let access = if is_atomic { Access::Atomic(self.commuting()) } else { self.ownership(local_id, owners) };
            self.scope.windows[position].access = access;
            let window = self.scope.windows[position].clone();
            let write = if is_atomic { self.atomic_on(window) } else { self.store_to(window) };
            block.extend(if self.chance(30) { vec![Statement::when(self.condition(1), write)] } else { write });
            let count = self.pick(&[0, 0, 1, 2]);
            block.extend(self.statements(inner, count));
        }
        self.scope.windows[position].access = Access::Shared;
        let read = self.element(shared, 1, 1);
        Some([block, vec![barrier()], self.traced(read)].concat())
    }

    /// Its steps halve, and the lowest work-items are busy. Or they double, and the busy ones thin out.
    fn tree_reduction(&mut self, context: Context) -> Option<Block> {
        let (local_id, Window { pointer, length, .. }) = (self.synchronizing(context)?, self.shared_window()?);
        let step = self.declare(local_id.ty, Vec::new());
        let partner = local_id.clone().op(Op::Add, step.clone());
        let period = step.clone().by(Op::Mul, 2);
        let halves = self.chance(60);
        let mut is_active = match (halves, self.chance(50)) {
            (true, true) => local_id.clone().op(Op::Lt, step.clone()),
            (true, false) => step.clone().by(Op::Sub, 1).op(Op::Ge, local_id.clone()),
            (false, true) => local_id.clone().op(Op::Rem, period).by(Op::Eq, 0),
            (false, false) => local_id.clone().op(Op::And, period.by(Op::Sub, 1)).by(Op::Eq, 0),
        };
        if !length.is_power_of_two() {
            is_active = is_active.op(Op::Both, partner.clone().by(Op::Lt, length as u64));
        }
        let mine = pointer.clone().element(local_id.clone());
        let op = if mine.ty.scalar().is_signed() { Op::Xor } else { Op::Add };
        let add = Statement::assign(mine.clone(), mine.op(op, pointer.clone().element(partner)));
        let last = length.next_power_of_two() as u64 / 2;
        let (first, goes_on, next) = match halves {
            true => (last, step.clone().by(Op::Gt, 0), step.clone().by(Op::Shr, 1)),
            false => (1, step.clone().by(Op::Le, last), step.clone().by(Op::Shl, 1)),
        };
        let steps = Statement::new(StatementKind::For, [Expr::number(step.ty, first), goes_on, next]);
        let steps = steps.to(step).around(vec![vec![Statement::when(is_active, vec![add]), barrier()]]);
        let mut result = self.traced(pointer.element(Expr::number(Int, 0)));
        if self.chance(50) {
            result = vec![Statement::when(local_id.by(Op::Eq, 0), result), barrier()];
        }
        Some([vec![barrier(), steps], result].concat())
    }

    /// Two nested loops of exchanges at ever shorter spans, with the barrier ahead of each exchange or after it.
    fn sorting_network(&mut self, context: Context) -> Option<Block> {
        let (id, Window { pointer, length, .. }) = (self.synchronizing(context)?, self.shared_window()?);
        if pointer.clone().element(id.clone()).ty.scalar().is_real() {
            return None;
        }
        let keys = 1u64 << length.min(MOST_KEYS).checked_ilog2().filter(|&exponent| exponent > 1)?;
        let [size, span] = [(); 2].map(|()| self.declare(id.ty, Vec::new()));
        let (low, high, is_active) = if self.chance(50) {
            let partner = id.clone().op(Op::Xor, span.clone());
            let is_lower = id.clone().op(Op::Lt, partner.clone());
            (id.clone(), partner, is_lower.op(Op::Both, id.clone().by(Op::Lt, keys)))
        } else {
            let within = match self.chance(50) {
                true => id.clone().op(Op::And, span.clone().by(Op::Sub, 1)),
                false => id.clone().op(Op::Rem, span.clone()),
            };
            let low = id.clone().by(Op::Mul, 2).op(Op::Sub, within);
            (low.clone(), low.op(Op::Add, span.clone()), id.clone().by(Op::Lt, keys / 2))
        };
        let [low, high] = [low, high].map(|index| pointer.clone().element(index));
        let mix = |(to, from): (&Expr, &Expr)| Statement::assign(to.clone(), to.clone().op(Op::Xor, from.clone()));
        let swap = [(&low, &high), (&high, &low), (&low, &high)].map(mix).into();
        let exchange = Statement::when(is_active, vec![Statement::when(low.op(Op::Gt, high), swap)]);
        let step = if self.chance(50) { vec![barrier(), exchange] } else { vec![exchange, barrier()] };
        let spans = [size.clone().by(Op::Shr, 1), span.clone().by(Op::Gt, 0), span.clone().by(Op::Shr, 1)];
        let spans = Statement::new(StatementKind::For, spans).to(span).around(vec![step]);
        let sizes = [Expr::number(id.ty, 2), size.clone().by(Op::Le, keys), size.clone().by(Op::Shl, 1)];
        let sizes = Statement::new(StatementKind::For, sizes).to(size).around(vec![vec![spans]]);
        Some([vec![barrier(), sizes, barrier()], self.traced(pointer.element(id)), vec![barrier()]].concat())
    }

    fn collective(&mut self, context: Context) -> Option<Block> {
        use Collective::*;
        self.synchronizing(context)?;
        let group = if self.has_sub_groups {
            self.pick(&[Group::Work, Group::Sub, Group::Sub, Group::Sub])
        } else {
            Group::Work
        };
        if !self.has_sub_groups && self.chance(70) {
            return None;
        }
        let fetch = if group == Group::Sub { Shuffle } else { Broadcast };
        let collective = self.pick(&[Reduce, Reduce, InclusiveScan, ExclusiveScan, Any, All, Broadcast, fetch]);
        let scalar = self.pick(&[UInt, UInt, Int, ULong]);
        let combine = if scalar.is_signed() {
            self.pick(&[Combine::Min, Combine::Max])
        } else {
            self.pick(&[Combine::Add, Combine::Max])
        };
        let combine = matches!(collective, Reduce | InclusiveScan | ExclusiveScan).then_some(combine);
        let kind = StatementKind::Collective(group, collective, combine);
        let is_uniform = self.chance(15);
        let value = self.uniformly(is_uniform, |builder| builder.value(scalar.into(), 1));
        let mut block = match collective {
            Any | All => {
                // Any value but zero stands for true.
                let verdict = self.declare(Int.into(), Vec::new());
                let vote = Statement::new(kind, [self.condition(1)]).to(verdict.clone());
                [vec![vote], self.traced(verdict.by(Op::Ne, 0))].concat()
            }
            Broadcast | Shuffle => {
                let reach = if group == Group::Sub {
                    Expr::query(Query::SubGroupSize, None)
                } else {
                    Expr::query(Query::LocalSize, Some(0))
                };
                let source = if collective == Broadcast { self.small(20) } else { self.affine().value };
                self.keep_result(Statement::new(kind, [value, source.cast(reach.ty).op(Op::Rem, reach)]), scalar.into())
            }
            _ => self.keep_result(Statement::new(kind, [value]), scalar.into()),
        };
        if group == Group::Sub && self.chance(25) {
            block = vec![Statement::when(Expr::query(Query::SubGroupId, None).by(Op::Rem, 3).by(Op::Ne, 1), block)];
        }
        Some(block)
    }
}

pub(super) fn barrier() -> Statement {
    Statement::new(StatementKind::Barrier, [])
}
