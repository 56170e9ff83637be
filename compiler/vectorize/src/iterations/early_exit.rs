//! Loops that read until they find something, such as `while (text[i] != '\n') i++`.
//!
//! Their iterations cannot be counted, but they can be skipped a vector at a time for as long as none of them would
//! leave. The first one that would is run as it was written, and so is one near the end of a page:
//!
//! ```text
//! round:     if a load would cross a page, go to the original
//!            for each exit in turn: if the first lane would take it, go to the original
//!            if no lane would take any, advance by a vector's iterations, and repeat
//!            advance to the first lane that would, and go to the original
//! original:  run one iteration; unless it leaves, go to round
//! ```
//!
//! **Precondition.** Lanes read ahead of the iteration that leaves, perhaps past the end of the buffer. That cannot
//! fault if they stay in the page that the first lane reads, since the first lane's load is one that the original makes.
//! So the loop must be one chain of blocks, store nothing, and walk through memory by small constant strides. The text
//! case `loops/searches.cl` ends such searches at the last byte before an unmapped page.

use super::footprint::Counters;
use super::independent::{Walk, address};
use super::nest::{Duplicate, Iteration, Nest, advanced};
use super::{Trips, lane_id};
use crate::prepare::index::Site;
use weft_ir::*;

/// No system has smaller pages.
const PAGE: i64 = 4096;
/// With a longer stride, too many rounds would cross a page.
const MAX_STRIDE: i64 = 16;

pub struct EarlyExit {
    /// The loads that walk, each with its stride in bytes.
    walks: Vec<(Site, i64)>,
}

impl EarlyExit {
    pub fn of(func: &Function, nest: &Nest, counters: &Counters<'_>) -> Option<Self> {
        let stays_on_one_path = |&block: &Block| {
            let exits = nest.exits.iter().filter(|exit| exit.0 == block).count();
            nest.own_blocks.contains(block) && func.successors(block).count() == 1 + exits
        };
        if nest.inductions.len() != func[nest.header].params.len() || !nest.blocks.iter().all(stays_on_one_path) {
            return None;
        }
        let mut walks = Vec::new();
        for (block, inst) in nest.insts(func).filter(|&(_, inst)| func[inst].op.effect() != Effect::Pure) {
            let site = Site::of(func, inst).filter(|_| func[inst].op.effect() == Effect::Reads)?;
            if !func[inst].args.iter().all(|&arg| nest.is_invariant(arg)) {
                let stride = Walk::of(func, nest, counters, &site, block)?.stride;
                walks.push((site, Some(stride).filter(|stride| (1..=MAX_STRIDE).contains(&stride.abs()))?));
            }
        }
        (!walks.is_empty()).then_some(Self { walks })
    }

    /// Rewrites `trips` to match.
    pub fn skip_ahead(&self, func: &mut Function, nest: &Nest, lanes: u16, trips: &mut Trips) {
        let b = &mut Builder::new(func, nest.preheader);
        let steps = nest.steps(b);
        let (round, state) = b.block_like(&nest.starts);
        b.jump(round, &nest.starts);
        b.func[nest.latch].terminator.edges_mut()[0].to = round;
        b.func[nest.header].hint = Hint::Cold;
        let unless = |b: &mut Builder<'_>, gives_way: Value, onward: Edge| {
            b.branch(gives_way, Edge::new(nest.header, &state), onward);
        };

        b.block = round;
        let mut first = Iteration::with(b.func, nest, &state);
        let crosses = self.crosses_a_page(b, &mut first, lanes);
        let lane = lane_id(b);
        let own = advanced(b, nest, &state, &steps, lane);
        let copy = Duplicate::of(b.func, nest);
        unless(b, crosses, Edge::new(copy.blocks[&nest.header], &own));
        let mut leaving = b.int(Type::I64, 0);
        for &(block, exit) in &nest.exits {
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
