//! Builds control flow. Every loop and every `goto` has a counter of its own, so a program ends.

use super::*;
use crate::number::Scalar::*;

const DEEPEST: usize = 5;
/// A bound on how often a statement is run, over all work-items.
const MOST_VISITS: usize = 24_000;

impl Builder {
    /// Whether the next construct's conditions are to be uniform. Barriers can stand only in those.
    fn stays_uniform(&mut self, context: Context) -> bool {
        let percent = if context.is_converged { 55 } else { 25 };
        self.chance(if self.is_regular() { percent + 25 } else { percent })
    }

    pub(super) fn branch(&mut self, context: Context) -> Option<Block> {
        (context.depth < DEEPEST).then(|| {
            let is_uniform = self.stays_uniform(context);
            let condition = self.uniformly(is_uniform, |builder| builder.condition(1));
            let then = self.block(context.inside(is_uniform));
            let otherwise = if self.chance(45) { self.block(context.inside(is_uniform)) } else { Vec::new() };
            vec![Statement::new(StatementKind::If, [condition]).around(vec![then, otherwise])]
        })
    }

    /// How many iterations a loop may have here, if it may stand here at all.
    pub(super) fn trips(&mut self, context: Context) -> Option<usize> {
        let lanes = self.widths.iter().max().unwrap_or(&1);
        let affordable =
            MOST_VISITS / (context.visits * self.work_items() * self.program.launch.times * lanes.div_ceil(4));
        let trips = self.pick(&[2, 3, 3, 4, 5, 8, 9, 20]).min(affordable);
        (trips > 1 && context.depth < DEEPEST).then_some(trips)
    }

    /// A number of iterations in `0..=trips`.
    pub(super) fn trip_count(&mut self, trips: usize, is_uniform: bool) -> Expr {
        match (is_uniform, self.chance(50)) {
            (true, true) => Expr::number(Int, trips as u64),
            (true, false) => self.small(trips),
            (false, _) => self.index(trips + 1, 1),
        }
    }

    pub(super) fn repeat(&mut self, context: Context) -> Option<Block> {
        let trips = self.trips(context)?;
        // A loop whose own test is uniform may still be left early by some.
        let has_uniform_test = self.chance(if self.is_regular() { 75 } else { 55 });
        let inner = Context {
            visits: context.visits * trips,
            ..context.inside(has_uniform_test && self.stays_uniform(context))
        };
        let inner = inner.in_loop();
        let is_strided = !has_uniform_test && self.chance(40);
        let id = self.find(|scope| &scope.bounded, |one| !one.is_uniform).filter(|_| is_strided);
        let scalar = if id.is_some() {
            self.pick(&[Int, UInt, ULong])
        } else {
            self.pick(&[Int, Int, Int, UInt, ULong, UChar, Short])
        };
        let counter = self.declare(scalar.into(), vec![0]);
        let number = |value: usize| Expr::number(scalar, value as u64);
        let (bounds, highest) = match id {
            Some(Bounded { value, highest, .. }) => {
                let stride = highest + 1;
                let limit = stride * trips - self.below(stride);
                ([value.cast(scalar), number(limit), number(stride)], limit)
            }
            None => ([number(0), self.trip_count(trips, has_uniform_test).cast(scalar), number(1)], trips),
        };
        self.scope.bounded.push(Bounded {
            value: counter.clone(),
            highest,
            is_uniform: inner.is_converged,
            is_argument: false,
        });
        let body = self.block(inner);
        self.scope.bounded.pop();
        // What is left in the counter differs between work-items that left at different times.
        self.expose(counter.clone(), false, false);

        let mut statement = Statement::count(counter.clone(), bounds.clone(), body);
        let [first, limit, step] = bounds;
        if self.chance(25) {
            let also = self.uniformly(inner.is_converged, |builder| builder.condition(1));
            statement.operands[1] = statement.operands[1].clone().op(Op::Both, also);
        }
        let kind = match self.below(8) {
            0 => StatementKind::While,
            1 => StatementKind::DoWhile,
            2 if !is_strided => {
                statement.operands = vec![limit, counter.clone().by(Op::Gt, 0), counter.op(Op::Sub, step)];
                return Some(vec![statement]);
            }
            _ => return Some(vec![statement]),
        };
        let advance = Statement::assign(counter.clone(), statement.operands.remove(2));
        statement.blocks[0].insert(0, advance);
        Some(vec![
            Statement::assign(counter, first),
            Statement::new(kind, [statement.operands.remove(1)]).around(statement.blocks),
        ])
    }

    /// A loop over a window, which starts at an id or a counter and has the same length for all.
    pub(super) fn slide(&mut self, context: Context) -> Option<Block> {
        let (trips, start) = (self.trips(context)?, self.bounded()?);
        let scalar = self.pick(&[Int, Int, UInt, ULong]);
        let (counter, first) = (self.declare(scalar.into(), vec![0]), start.value.cast(scalar));
        let last = first.clone().op(Op::Add, self.trip_count(trips, true).cast(scalar));
        let step = self.pick(&[1, 1, 1, 2]);
        let [up, down] = [Op::Add, Op::Sub].map(|op| counter.clone().by(op, step));
        let operands = match self.below(3) {
            0 if step == 1 => [last, counter.clone().op(Op::Gt, first), down],
            1 => [first, counter.clone().op(Op::Le, last), up],
            _ => [first, counter.clone().op(Op::Lt, last), up],
        };
        let highest = start.highest + trips;
        self.scope.bounded.push(Bounded { value: counter.clone(), highest, is_uniform: false, is_argument: false });
        let body = self.block(Context { visits: context.visits * (trips + 1), ..context.inside(false) }.in_loop());
        self.scope.bounded.pop();
        Some(vec![Statement::new(StatementKind::For, operands).to(counter).around(vec![body])])
    }

    /// A loop that steps a pointer through memory.
    pub(super) fn walk(&mut self, context: Context) -> Option<Block> {
        let (trips, stride) = (self.trips(context)?, self.pick(&[1, 1, 2, 5]));
        let is_readable = |window: &Window| matches!(window.access, Access::Input | Access::Shared | Access::Private);
        let window = self.window(|window| is_readable(window) && window.length > trips * stride)?;
        let start = window.pointer.offset(self.index(window.length - trips * stride, 1));
        let [cursor, counter] = [start.ty, Int.into()].map(|ty| self.declare(ty, Vec::new()));
        let (current, is_uniform) = (cursor.clone().element(Expr::number(Int, 0)), self.chance(50));
        let advance = Statement::assign(cursor.clone(), cursor.clone().offset(Expr::number(Int, stride as u64)));
        let advance = if self.chance(30) { Statement::when(self.condition(1), vec![advance]) } else { advance };
        let bounds = [Expr::number(Int, 0), self.trip_count(trips, is_uniform).cast(Int), Expr::number(Int, 1)];
        let steps = Statement::count(counter, bounds, [self.traced(current.clone()), vec![advance]].concat());
        Some([vec![Statement::assign(cursor, start), steps], self.traced(current)].concat())
    }

    pub(super) fn switch(&mut self, context: Context) -> Option<Block> {
        (context.depth < DEEPEST).then(|| {
            let is_uniform = self.stays_uniform(context);
            let inner = Context { breaks: context.inside(is_uniform).exit(), ..context.inside(is_uniform) };
            let (count, spacing) = (2 + self.below(5), self.pick(&[1, 1, 1, -1, 1000]));
            let value =
                self.uniformly(is_uniform, |builder| builder.index(count + 1, 1)).cast(Int).by(Op::Mul, spacing);
            let mut labels: Vec<_> = (0..count as i32).map(|label| Some(label * spacing)).collect();
            if self.chance(70) {
                labels[self.below(count)] = None;
            }
            let mut arm = || {
                let count = self.pick(&[0, 1, 1, 2]);
                let mut block = self.statements(inner, count);
                block.extend(self.chance(65).then(|| Statement::new(StatementKind::Break, [])));
                block
            };
            let blocks = labels.iter().map(|_| arm()).collect();
            vec![Statement::new(StatementKind::Switch(labels), [value]).around(blocks)]
        })
    }

    /// A conditional `break`, `continue` or `return`.
    pub(super) fn exit(&mut self, context: Context) -> Option<Block> {
        let (statement, exit) = match self.below(8) {
            0..=3 => (Statement::new(StatementKind::Break, []), context.breaks),
            4..=6 => (Statement::new(StatementKind::Continue, []), context.continues),
            _ if context.depth == 0 && self.chance(70) => return None,
            _ => (self.return_statement(), context.returns),
        };
        context.allows(exit).then(|| {
            let is_uniform = exit == Exit::Together || self.chance(20);
            let condition = self.uniformly(is_uniform, |builder| builder.condition(1));
            let count = self.below(2);
            let before = self.statements(context.inside(is_uniform), count);
            vec![Statement::when(condition, [before, vec![statement]].concat())]
        })
    }

    /// A block with jumps from anywhere in it to anywhere else, which often makes its flow irreducible.
    pub(super) fn tangle(&mut self, context: Context) -> Option<Block> {
        let trips = self.trips(context)?.min(3);
        let inner = Context { visits: context.visits * trips, ..context.inside(self.stays_uniform(context)) };
        // Each piece is kept whole where the group must stay together, since it may hold a phase.
        let mut pieces: Vec<_> = (0..2 + self.below(3)).map(|_| self.statements(inner, 1)).collect();
        let mut jumps = Vec::new();
        for _ in 0..1 + self.below(3) {
            self.labels += 1;
            let label = self.labels;
            jumps.push(Statement::new(StatementKind::Label(label), []));
            for _ in 0..1 + self.below(2) {
                let fuel = self.declare(Int.into(), vec![0]);
                let is_uniform = inner.is_converged || self.chance(20);
                let condition = self.uniformly(is_uniform, |builder| builder.condition(1));
                let condition = fuel.clone().by(Op::Lt, 1 + self.below(trips) as u64).op(Op::Both, condition);
                let burn = Statement::assign(fuel.clone(), fuel.by(Op::Add, 1));
                jumps.push(Statement::when(condition, vec![burn, Statement::new(StatementKind::Goto(label), [])]));
            }
        }
        for jump in jumps {
            let chosen = self.below(pieces.len());
            if inner.is_converged {
                pieces.insert(chosen + self.below(2), vec![jump]);
            } else {
                self.insert_anywhere(&mut pieces[chosen], jump);
            }
        }
        Some(pieces.concat())
    }

    fn insert_anywhere(&mut self, block: &mut Block, statement: Statement) {
        let position = self.below(block.len() + 1);
        let is_jump = |inner: &Block| inner.last().is_some_and(|last| matches!(last.kind, StatementKind::Goto(_)));
        match block.get_mut(position).filter(|outer| !outer.blocks.is_empty() && !is_jump(&outer.blocks[0])) {
            Some(outer) if self.chance(75) => {
                let chosen = self.below(outer.blocks.len());
                self.insert_anywhere(&mut outer.blocks[chosen], statement);
            }
            _ => block.insert(position, statement),
        }
    }
}
