//! Builds atomics, and the idioms in which work-items count together, take locks and wait for each other.

use super::idiom::{Idiom, idiom};
use super::statement::barrier;
use super::*;
use crate::number::Scalar::*;

const ORDERS: [Order; 7] = {
    use Order::*;
    [Relaxed, Relaxed, Relaxed, Acquire, Release, AcquireRelease, Sequential]
};
/// From the narrowest.
const SCOPES: [MemoryScope; 5] = {
    use MemoryScope::*;
    [SubGroup, WorkGroup, Device, Device, AllDevices]
};
const LOCKS: [Lock; 5] = [Lock::Exchange, Lock::Or, Lock::CompareExchange, Lock::Ticket, Lock::InsideLoop];
/// How often a statement may take a lock in one launch. On a busy machine, each turn may cost a slice of time.
const MOST_LOCKINGS: usize = 300;

pub(super) fn takes_atomics(window: &Window) -> bool {
    let ty = window.pointer.ty;
    let is_float_sum = ty.scalar() == Float && matches!(window.access, Access::Atomic(Combine::Add));
    (is_float_sum || matches!(ty.scalar(), Int | UInt | Long | ULong))
        && matches!(ty.space(), Space::Global | Space::Local)
}

impl Builder {
    /// An operation whose updates give one result in any order.
    pub(super) fn commuting(&mut self) -> Combine {
        use Combine::*;
        self.pick(&[Add, Add, Add, Add, Sub, Min, Max, And, Or, Xor, Mul])
    }

    fn ordering(&mut self, narrowest: MemoryScope) -> Ordering {
        let first = SCOPES.iter().position(|&scope| scope == narrowest).unwrap_or(0);
        Ordering { order: self.pick(&ORDERS), scope: self.pick(&SCOPES[first..]) }
    }

    /// Any but a lock.
    fn means(&mut self, combine: Combine, scalar: Scalar, narrowest: MemoryScope) -> Means {
        let ordering = self.ordering(narrowest);
        if combine == Combine::Mul || scalar.is_real() || self.chance(25) {
            return Means::Retry(self.pick(&[
                Retry::Reloading,
                Retry::Reusing,
                Retry::EndingEarly,
                Retry::Weak(ordering),
            ]));
        }
        self.pick(&[Means::Legacy, Means::Explicit(ordering), Means::Explicit(ordering)])
    }

    pub(super) fn atomic(&mut self, _: Context) -> Option<Block> {
        if self.chance(8) {
            return Some(vec![Statement::new(StatementKind::Fence(self.ordering(MemoryScope::SubGroup)), [])]);
        }
        let is_usable =
            |window: &Window| takes_atomics(window) && !matches!(window.access, Access::Input | Access::Shared);
        let window = self.window(is_usable)?;
        Some(self.atomic_on(window))
    }

    /// The result is used only where no other work-item can interfere.
    pub(super) fn atomic_on(&mut self, window: Window) -> Block {
        let (ty, access) = (window.pointer.ty, window.access.clone());
        let same_place = matches!(access, Access::Atomic(_)) && self.chance(30);
        let address = self.uniformly(same_place, |builder| builder.element(window, 1, 1)).address();
        let value = self.contribution(ty.scalar());
        if let Access::Atomic(combine) = access {
            let narrowest = if ty.space() == Space::Local { MemoryScope::WorkGroup } else { MemoryScope::Device };
            let means = self.means(combine, ty.scalar(), narrowest);
            return vec![Statement::new(StatementKind::Atomic(combine, means), [address, value])];
        }
        let scope = self.pick(&SCOPES);
        let mut ordering = |own| Ordering { order: self.pick(&[Order::Relaxed, own, Order::Sequential]), scope };
        let (for_load, for_store) = (ordering(Order::Acquire), ordering(Order::Release));
        let statement = match self.below(8) {
            0 => return vec![Statement::new(StatementKind::AtomicStore(for_store), [address, value])],
            1 => Statement::new(StatementKind::AtomicLoad(for_load), [address]),
            choice => {
                let combine = if choice == 2 { Combine::Exchange } else { self.commuting() };
                let means = self.means(combine, ty.scalar(), MemoryScope::SubGroup);
                Statement::new(StatementKind::Atomic(combine, means), [address, value])
            }
        };
        self.keep_result(statement, ty.scalar().into())
    }

    /// An atomic's operand. Floats are small whole numbers, which add up exactly in any order.
    fn contribution(&mut self, scalar: Scalar) -> Expr {
        let is_uniform = self.chance(30);
        self.uniformly(is_uniform, |builder| match scalar {
            Float => builder.value(UInt.into(), 1).by(Op::And, 3).cast(Float),
            _ => builder.value(scalar.into(), 1),
        })
    }

    /// A buffer that all work-items count into.
    pub(super) fn histogram(&mut self) -> Option<Idiom> {
        let (scalar, length) = (self.pick(&[Int, UInt, UInt, ULong, Float]), self.pick(&[1, 4, 32, 256]));
        let combine = if scalar == Float { Combine::Add } else { self.commuting() };
        let pointer = self.buffer_parameter(scalar, length);
        let window = Window { pointer, length, access: Access::Atomic(combine) };
        self.scope.windows.push(window.clone());
        if self.chance(25) {
            let pointer = self.second_path(&window.pointer);
            self.scope.windows.push(Window { pointer, ..window.clone() });
        }
        idiom(|builder, _| builder.atomic_on(window))
    }

    /// Each work-item counts into a bin of its own, and reads it back by another path. A compiler that sees only the
    /// first path may think that it can give each thread a copy of the bins.
    pub(super) fn own_counters(&mut self) -> Option<Idiom> {
        let (scalar, items) = (self.pick(&[Int, UInt, ULong]), self.work_items());
        let buffer = self.buffer(scalar, items);
        let bins = self.parameter(Type::Pointer(Space::Global, scalar), buffer.clone());
        let second = if self.chance(30) { self.alias(buffer) } else { self.second_path(&bins) };
        idiom(move |builder, context| {
            let combine = builder.pick(&[Combine::Add, Combine::Add, Combine::Max, Combine::Xor]);
            let relaxed = Means::Explicit(Ordering { order: Order::Relaxed, scope: MemoryScope::Device });
            let any = builder.means(combine, scalar, MemoryScope::Device);
            let kind = StatementKind::Atomic(combine, builder.pick(&[Means::Legacy, relaxed, any]));
            let id = builder.global_id();
            let mut count = Statement::new(kind, [bins.offset(id.clone()), builder.contribution(scalar)]);
            if let Some(trips) = builder.trips(context) {
                let bounds = [Expr::number(Int, 0), builder.trip_count(trips, true).cast(Int), Expr::number(Int, 1)];
                count = Statement::count(builder.declare(Int.into(), vec![0]), bounds, vec![count]);
            }
            [vec![count], builder.traced(second.element(id))].concat()
        })
    }

    fn zeros_parameter(&mut self, length: usize) -> Expr {
        let buffer = self.buffer_holding(UInt, length, "0".to_owned());
        self.parameter(Type::Pointer(Space::Global, UInt), buffer)
    }

    /// Plain updates under a lock: one for the whole range, or one in local memory for each group's part.
    pub(super) fn critical_section(&mut self) -> Option<Idiom> {
        let (scalar, length) = (self.pick(&[Int, UInt, ULong]), self.pick(&[1, 1, 4]));
        let is_local = !self.program.launch.local.is_empty() && self.chance(30);
        let data = self.buffer_parameter(scalar, length * if is_local { self.group_count() } else { 1 });
        let global_lock = (!is_local).then(|| self.zeros_parameter(2));
        idiom(move |builder, _| {
            let (mut block, mut place) = (Vec::new(), builder.index(length, 1).cast(ULong));
            let lock = global_lock.unwrap_or_else(|| {
                let lock = builder.declare(Type::Array(Space::Local, UInt, 2), Vec::new());
                let word = |index| lock.clone().element(Expr::number(Int, index));
                let clear = [0, 1].map(|index| Statement::assign(word(index), Expr::number(UInt, 0)));
                block = vec![Statement::when(is_first_of_group(), clear.into()), barrier()];
                let group = builder.linear(Query::GroupId, Query::GroupCount, ULong);
                place = group.by(Op::Mul, length as u64).op(Op::Add, place.clone());
                lock
            });
            let kind = StatementKind::Atomic(builder.commuting(), Means::Locked(builder.pick(&LOCKS)));
            let update = Statement::new(kind, [data.offset(place), builder.contribution(scalar), lock]);
            block.push(match builder.work_items().div_ceil(MOST_LOCKINGS) {
                1 => update,
                every => Statement::when(builder.global_id().by(Op::Rem, every as u64).by(Op::Eq, 0), vec![update]),
            });
            block
        })
    }

    /// Each work-item draws a number that is its alone, and often keeps it across a barrier.
    pub(super) fn tickets(&mut self) -> Option<Idiom> {
        let mark_count = self.work_items();
        let mut operands = vec![self.zeros_parameter(mark_count), self.zeros_parameter(1)];
        let means = if mark_count <= MOST_LOCKINGS && self.chance(60) {
            operands.push(self.zeros_parameter(2));
            Means::Locked(self.pick(&LOCKS))
        } else {
            self.means(Combine::Add, UInt, MemoryScope::Device)
        };
        idiom(move |builder, context| {
            let count = builder.below(2);
            let mut between = builder.statements(context.inside(true).without_exits(), count);
            between.extend((builder.scope.local_id.is_some() && builder.chance(70)).then(barrier));
            let kind = StatementKind::Ticket { means, mark_count };
            vec![Statement { kind, target: None, operands, blocks: vec![between] }]
        })
    }

    /// Each work-item, or the first of each group, waits for a number from an earlier one and passes one on.
    pub(super) fn relay(&mut self) -> Option<Idiom> {
        let launch = &self.program.launch;
        let has_groups = !launch.local.is_empty();
        // Without groups, only one dimension gives the work-items an order.
        if !has_groups && launch.global.len() > 1 {
            return None;
        }
        let is_between_groups = has_groups && self.chance(60);
        let cells = self.zeros_parameter(2 * if is_between_groups { self.group_count() } else { self.work_items() });
        idiom(move |builder, _| {
            let mut own = builder.global_id().cast(UInt);
            if has_groups {
                own = builder.linear(Query::GroupId, Query::GroupCount, UInt);
            }
            if has_groups && !is_between_groups {
                let local_id = Expr::query(Query::LocalLinearId, None).cast(UInt);
                own = own.by(Op::Mul, builder.group_size() as u64).op(Op::Add, local_id);
            }
            let distance = Expr::number(UInt, builder.pick(&[1, 1, 1, 2, 3, 16]));
            let kind = StatementKind::Relay(builder.pick(&[Poll::Volatile, Poll::AtomicLoad, Poll::AddZero]));
            let pass = Statement::new(kind, [cells, own, distance, builder.value(UInt.into(), 1)]);
            let block = builder.keep_result(pass, UInt.into());
            if is_between_groups { vec![Statement::when(is_first_of_group(), block)] } else { block }
        })
    }
}

fn is_first_of_group() -> Expr {
    Expr::query(Query::LocalLinearId, None).by(Op::Eq, 0)
}
