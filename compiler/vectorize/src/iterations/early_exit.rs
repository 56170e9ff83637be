//! Loops that read until they find something, such as `while (text[i] != '\n') i++`, or that do something only then.
//!
//! An iteration is *idle* if it takes a path on which it stores nothing, and changes only induction variables. Such
//! iterations can be skipped a vector at a time, for as long as none of them would leave that path. The first one that
//! would is run as it was written, and so is one near the end of a page:
//!
//! ```text
//! round:     if a load would cross a page, go to the original
//!            for each way off the path in turn: if the first lane would take it, go to the original
//!            if no lane would take any, advance by a vector's iterations, and repeat
//!            advance to the first lane that would, and go to the original
//! original:  run one iteration; unless it leaves the loop, go to round
//! ```
//!
//! **Precondition.** Lanes read ahead of the iteration that leaves, perhaps past the end of the buffer. That cannot
//! fault if they stay in the page that the first lane reads, since the first lane's load is one that the original makes.
//! So the path must walk through memory by small constant strides. The text case `loops/searches.cl` ends such searches at
//! the last byte before an unmapped page.

use super::dataflow::set_of;
use super::footprint::Counters;
use super::independent::{Walk, address};
use super::nest::{Iteration, Nest, advanced};
use super::{Trips, lane_id};
use crate::prepare::index::Site;
use rustc_hash::FxHashMap;
use weft_ir::*;
use weft_opt::Duplicate;

/// No system has smaller pages.
const PAGE: i64 = 4096;
/// With a longer stride, too many rounds would cross a page.
const MAX_STRIDE: i64 = 16;
/// The most blocks in an idle path.
const MAX_BLOCKS: usize = 8;

pub struct EarlyExit {
    /// The edges off the idle path.
    departures: Vec<(Block, usize)>,
    /// The loads that walk, each with its stride in bytes.
    walks: Vec<(Site, i64)>,
    /// Whether some iterations are neither idle nor the last.
    pub has_busy_iterations: bool,
}

/// The start of an idle path.
#[derive(Clone, Default)]
struct Path {
    /// Each block but the last, with the edge that the path takes.
    edges: Vec<(Block, usize)>,
    /// What the path brings to the parameters of its blocks.
    brought: FxHashMap<Value, Value>,
}

impl Path {
    /// Goes on from `block` to the latch, if it can.
    fn complete(&self, func: &Function, nest: &Nest, block: Block) -> Option<Self> {
        let resolved = |value: &Value| *self.brought.get(value).unwrap_or(value);
        let edges = func[block].terminator.edges();
        if block == nest.latch {
            let is_induction = |param: &Value| nest.inductions.iter().any(|induction| induction.param == *param);
            let mut handed_on = func[nest.header].params.iter().zip(&edges[0].args);
            return handed_on
                .all(|(param, next)| is_induction(param) || resolved(next) == *param)
                .then(|| self.clone());
        }
        let only_reads = func[block].insts.iter().all(|&inst| func[inst].op.effect() <= Effect::Reads);
        let may_go_on = only_reads && nest.own_blocks.contains(block) && self.edges.len() < MAX_BLOCKS;
        let paths = edges.iter().enumerate().filter(|_| may_go_on).filter_map(|(index, edge)| {
            let mut longer = self.clone();
            longer.edges.push((block, index));
            longer.brought.extend(func[edge.to].params.iter().copied().zip(edge.args.iter().map(resolved)));
            longer.complete(func, nest, edge.to)
        });
        paths.min_by_key(|path| path.edges.len())
    }
}

impl EarlyExit {
    pub fn of(func: &Function, nest: &Nest, counters: &Counters<'_>) -> Option<Self> {
        let path = Path::default().complete(func, nest, nest.header)?;
        let mut moving = set_of(nest.inductions.iter().map(|induction| induction.param));
        let mut walks = Vec::new();
        for (block, inst) in
            path.edges.iter().flat_map(|&(block, _)| func[block].insts.iter().map(move |&inst| (block, inst)))
        {
            if !func[inst].args.iter().any(|arg| moving.contains(*path.brought.get(arg).unwrap_or(arg))) {
                continue;
            }
            moving.insert(inst);
            if func[inst].op.effect() == Effect::Reads {
                let site = Site::of(func, inst)?;
                let stride = Walk::of(func, nest, counters, &site, block)?.stride;
                walks.push((site, Some(stride).filter(|stride| (1..=MAX_STRIDE).contains(&stride.abs()))?));
            }
        }
        let branches = path.edges.iter().filter(|&&(block, _)| func.successors(block).count() == 2);
        let departures: Vec<_> = branches.map(|&(block, taken)| (block, 1 - taken)).collect();
        let has_busy_iterations = departures.iter().any(|departure| !nest.exits.contains(departure));
        (!walks.is_empty()).then_some(Self { departures, walks, has_busy_iterations })
    }

    /// Rewrites `trips` to match.
    pub fn skip_ahead(&self, func: &mut Function, nest: &Nest, lanes: u16, trips: &mut Trips) {
        let b = &mut Builder::new(func, nest.preheader);
        let steps = nest.steps(b);
        let (round, state) = b.block_like(&nest.starts);
        b.jump(round, &nest.starts);
        b.func[nest.latch].terminator.edges_mut()[0].to = round;
        if !self.has_busy_iterations {
            b.func[nest.header].hint = Hint::Cold;
        }
        let unless = |b: &mut Builder<'_>, gives_way: Value, onward: Edge| {
            b.branch(gives_way, Edge::new(nest.header, &state), onward);
        };

        b.block = round;
        let mut first = Iteration::with(b.func, nest, &state);
        let crosses = self.crosses_a_page(b, &mut first, lanes);
        let lane = lane_id(b);
        let own = advanced(b, nest, &state, &steps, lane);
        let copy = Duplicate::of(b.func, &nest.blocks);
        unless(b, crosses, Edge::new(copy.blocks[&nest.header], &own));
        let mut leaving = b.int(Type::I64, 0);
        for &(block, exit) in &self.departures {
            b.block = copy.blocks[&block];
            let Terminator::Branch(condition, edges) = b.func[b.block].terminator.clone() else { continue };
            let leaves = if exit == 0 { condition } else { b.not(condition) };
            let ballot = |b: &mut Builder<'_>| b.inst(Op::SubGroup(Collective::Ballot), Type::I64, &[leaves]);
            // Whether any lane leaves is much cheaper to find out than which do.
            let any = ballot(b);
            let all_stay = b.compare_imm(Compare::Eq, any, 0);
            leaving = b.if_else(all_stay, Hint::Cold, |b, all_stay| {
                let mut leaving = leaving;
                if !all_stay {
                    let own = ballot(b);
                    let (first_lane, onward) = (b.binary_imm(Binary::And, own, 1), b.func.add_block());
                    let first_leaves = b.compare_imm(Compare::Ne, first_lane, 0);
                    unless(b, first_leaves, onward.into());
                    b.block = onward;
                    leaving = b.binary(Binary::Or, leaving, own);
                }
                [leaving].into_iter().collect()
            })[0];
            b.terminate(Terminator::Jump(edges[1 - exit].clone()));
        }
        b.block = copy.blocks[&nest.latch];
        let width = b.int(Type::I64, lanes.into());
        let (next, found) = (advanced(b, nest, &state, &steps, width), b.func.add_block());
        let all_stay = b.compare_imm(Compare::Eq, leaving, 0);
        b.branch(all_stay, Edge::new(round, &next), found);

        b.block = found;
        let staying = b.unary(Unary::Ctz, leaving);
        let last = advanced(b, nest, &state, &steps, staying);
        b.jump(nest.header, &last);

        // Each iteration whose loads would cross a page takes a round of its own.
        let crossing: i64 = self.walks.iter().map(|(_, stride)| stride.abs() * i64::from(lanes)).sum();
        trips.insert(round, trips[&nest.header] * (1.0 / f32::from(lanes) + crossing as f32 / PAGE as f32) + 1.0);
    }

    fn crosses_a_page(&self, b: &mut Builder<'_>, first: &mut Iteration<'_>, lanes: u16) -> Value {
        let mut differing = b.int(Type::I64, 0);
        for (site, stride) in &self.walks {
            let start = address(b, first, site);
            let reach = stride * i64::from(lanes - 1);
            let ends = [reach.min(0), reach.max(0) + site.bytes() - 1].map(|by| b.binary_imm(Binary::Add, start, by));
            let own = b.binary(Binary::Xor, ends[0], ends[1]);
            differing = b.binary(Binary::Or, differing, own);
        }
        let within = b.compare_imm(Compare::ULt, differing, PAGE);
        b.not(within)
    }
}
