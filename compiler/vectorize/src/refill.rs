//! Gives a lane that has left a loop another work-item, in place of letting it idle until the last lane leaves.
//!
//! In `while (n != 1) n = step(n);` one work-item may need ten times the iterations of its neighbours. So the kernel is
//! wrapped in a loop of *rounds*, and one tile runs a whole row of the range:
//!
//! ```c
//! next = first;
//! do {
//!     each lane that is not busy takes the next id, and runs the code ahead of the loop;
//!     the loop runs, for those and for the busy lanes, until half of the lanes have left it;
//!     the lanes that have left run the code after the loop, and the others are busy;
//! } while (next < end || some lane is busy);
//! ```
//!
//! The result is still code for one lane, which counts its neighbours with sub-group operations. Nothing in the loop is
//! the same in all lanes any more, and no access is contiguous. Only a launch can tell whether that pays, so the
//! [style](crate::Style::refills) must ask for it.
//!
//! **This assumes that no work-item can tell which others run beside it**: the kernel ignores its work-group and waits
//! for nobody. The snapshot `refilled.cl` shows it fire and stand down, and the case `divergence/refilled.cl` checks values.

use crate::Header;
use crate::analysis::{Body, Divergence, Stride};
use crate::frame::load_prefix;
use crate::prepare::{pass_as_parameters, rewrite};
use std::mem::offset_of;
use weft_ir::analysis::{Cfg, LoopData};
use weft_ir::*;

const COORDINATE: Op = Op::Query(Query::Axis(Axis::Lane, 0));

/// An outermost loop that lanes leave at times which depend on their data.
pub struct RefillableLoop {
    pub header: Block,
    preheader: Block,
    latch: Block,
    /// Where the kernel returns.
    last: Block,
}

impl RefillableLoop {
    /// The largest such loop, if there is one. `divergence` is for a row of lanes along dimension 0.
    pub fn find(body: &Body, divergence: &Divergence) -> Option<Self> {
        let Body { func, flow, .. } = body;
        // With `j = id; j < n; j += size`, all lanes leave within one iteration of each other.
        let depends_on_data = |condition: Value| match func[condition].op {
            Op::Compare(_) => func[condition].args.iter().any(|&arg| !divergence.stride(arg).is_exact()),
            _ => divergence.stride(condition) != Stride::UNIFORM,
        };
        let outermost = flow.loops.loops.iter().filter(|(_, data)| data.parent.is_none());
        let candidates = outermost.filter(|&(id, data)| {
            let leaves = |&&block: &&Block| func.successors(block).any(|to| !flow.loops.contains(id, to));
            func[data.header].hint != Hint::Cold
                && data
                    .blocks
                    .iter()
                    .filter(leaves)
                    .filter_map(|&block| func[block].terminator.operand())
                    .any(depends_on_data)
        });
        let size = |data: &LoopData| data.blocks.iter().map(|&block| func[block].insts.len()).sum::<usize>();
        let header = candidates.map(|(_, data)| data).max_by_key(|data| size(data))?.header;
        Some(Self {
            header,
            preheader: flow.cfg.entries(header).next()?.0,
            latch: flow.cfg.back_edges(header).next()?.0,
            last: flow.order.iter().copied().find(|&block| func.successors(block).next().is_none())?,
        })
    }

    /// Rewrites a copy of the body's function for a tile of `lanes`. Returns the header of the loop of rounds.
    pub fn refill(&self, func: &mut Function, lanes: u16) -> Block {
        let start = split_off_shared_work(func);
        let params = func[self.header].params.clone();
        let mut b = Builder::new(func, Function::ENTRY);
        let frame = b.query(Query::Fact(Fact::Frame));
        let [first, end] = [offset_of!(Header, first), offset_of!(Header, end)].map(|offset| {
            let id = load_prefix(&mut b, frame, offset as i64);
            b.convert(Convert::Wrap, Scalar::I32, id)
        });
        // A lane's state is whether it is busy, and then what the loop's header would get.
        let (yes, no) = (b.bool(true), b.bool(false));
        let idle: Values = [no].into_iter().chain(params.iter().map(|&param| b.int(b.ty(param), 0))).collect();
        let (round, carried) = b.block_like(&[&[first], &idle[..]].concat());
        let (round_end, next_state) = b.block_like(&idle);
        b.jump(round, &[&[first], &idle[..]].concat());

        b.block = round;
        let (next, is_busy, saved) = (carried[0], carried[1], &carried[2..]);
        let is_idle = b.not(is_busy);
        let [zero, one] = [0, 1].map(|count| b.int(Type::I32, count));
        let wanted = b.select(is_busy, zero, one);
        let rank = b.inst(Op::SubGroup(Collective::ExclusiveScan(Binary::Add)), Type::I32, &[wanted]);
        let id = b.binary(Binary::Add, next, rank);
        let id = b.convert(Convert::ZExt, Scalar::I64, id);
        let left = b.binary(Binary::Sub, end, next);
        let has_item = b.compare(Compare::SLt, rank, left);
        let idle_lanes = count_lanes(&mut b, is_idle);
        let taken = b.binary(Binary::SMin, idle_lanes, left);
        let next = b.binary(Binary::Add, next, taken);
        let has_more = b.compare(Compare::Ne, next, end);
        let half = b.int(Type::I32, (lanes / 2).into());
        let too_few = b.select(has_more, half, zero);
        let [fetch, again] = [(); 2].map(|()| b.func.add_block());
        b.branch(is_busy, Edge::new(self.preheader, saved), fetch);
        b.block = fetch;
        b.branch(has_item, start, Edge::new(round_end, &idle));

        b.block = self.latch;
        let repeat = b.func[self.latch].terminator.edges()[0].clone();
        let staying = count_lanes(&mut b, yes);
        let are_enough = b.compare(Compare::SLt, too_few, staying);
        b.branch(are_enough, repeat.clone(), Edge::new(round_end, &[&[yes], &repeat.args[..]].concat()));
        b.block = self.last;
        b.jump(round_end, &idle);

        b.block = round_end;
        let busy_lanes = count_lanes(&mut b, next_state[0]);
        let some_are_busy = b.compare_imm(Compare::Ne, busy_lanes, 0);
        let goes_on = b.binary(Binary::Or, has_more, some_are_busy);
        let done = b.func.add_block();
        b.branch(goes_on, again, done);
        b.block = again;
        b.jump(round, &[&[next], &next_state[..]].concat());

        // A busy lane gets a new `id` in each round, so its own must be a value from the round in which it started.
        let own_id = b.func.add_param(start, Type::I64);
        b.func[fetch].terminator.edges_mut()[0].args.push(id);
        rewrite(func, |b, inst| (b.func[inst].op == COORDINATE).then_some(own_id));
        pass_as_parameters(func);
        round
    }
}

/// Leaves in the entry block only what does not depend on the work-item, and gathers all such arithmetic there. Otherwise it
/// would be kept for each lane. Returns the block in which the rest starts.
fn split_off_shared_work(func: &mut Function) -> Block {
    let start = func.split_block(Function::ENTRY, 0);
    let mut is_shared = EntitySet::new();
    for block in Cfg::new(func).order.into_iter().skip(1) {
        let (shared, own): (Vec<_>, _) = func[block].insts.iter().partition(|&&inst| {
            let Inst { op, ref args, .. } = func[inst];
            let is_ready = args.iter().all(|&arg| is_shared.contains(arg) || func[arg].op.is_constant());
            is_ready && op.effect() == Effect::Pure && op != COORDINATE && is_shared.insert(inst)
        });
        func[block].insts = own;
        func[Function::ENTRY].insts.extend(shared);
    }
    start
}

/// An `i32`: for how many of the active lanes `condition` holds.
fn count_lanes(b: &mut Builder<'_>, condition: Value) -> Value {
    let bits = b.inst(Op::SubGroup(Collective::Ballot), Type::I64, &[condition]);
    let count = b.unary(Unary::Popcount, bits);
    b.convert(Convert::Wrap, Scalar::I32, count)
}
