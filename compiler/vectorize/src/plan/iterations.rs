//! Chooses which of a work-item's loops to [put in lanes](crate::iterations), and how many lanes.
//!
//! In a nest, only one loop can have the lanes: the inner one is often where the unit stride is, and an outer one has
//! no partial sums to combine. So each candidate is rewritten alone and rated by the cost model. A loop is then taken if
//! it gains more than the best choice among the loops in it. Last, the lanes are doubled for as long as that pays.

use super::cost::CostModel;
use super::remarks::about_loop;
use super::{MAX_ROWS, MODEL_ERROR, Plan, Planner, Preference, WORTHWHILE, strips};
use crate::analysis::{AccessPattern, Body, Cluster, Divergence, View};
use crate::components::has_vectors;
use crate::iterations::{self, Candidate, Survey};
use crate::prepare::{rewrite, uses_sub_groups};
use crate::tile::MAX_LANES;
use crate::{Range, Tile};
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;
use weft_ir::analysis::{Affine, Loop};
use weft_ir::*;

/// Each candidate costs a copy and an analysis of the whole body. This bounds the instructions in all the copies.
const MAX_WORK: usize = 100_000;

/// The cost model does not see that a sum of bytes or shorts will have its neighbouring terms added while they are narrow.
/// That leaves about this share of its time, once there are enough lanes to fill a register with bytes.
const FOLDED_SHARE: f32 = 0.5;
const NARROWEST: u16 = 4;

/// How deep in an index a counter is looked for.
const INDEX_DEPTH: u32 = 4;

/// A body whose loops are in lanes.
struct InLanes {
    body: Body,
    divergence: Divergence,
    /// Its time, as a share of the time that scalar code takes.
    share: f32,
}

impl Planner<'_> {
    /// With many work-items, lanes `across` them are seldom beaten, unless each walks along a row of its own or
    /// has vectors of its own.
    pub(super) fn tries_iterations(&self, body: &Body, across: &Plan) -> bool {
        let func = &body.func;
        let is_wanted = match self.preference() {
            Preference::Iterations | Preference::Arbitrary => true,
            Preference::Cheapest if has_vectors(func) || self.walks_along_rows(body, across) => true,
            Preference::Cheapest | Preference::Vector => self.geometry.range.has_few_items(),
            Preference::Scalar | Preference::Plain => false,
        };
        is_wanted && self.machine.lanes > 1 && !self.waits && !uses_sub_groups(func)
    }

    /// Whether some access goes from element to element in a loop, and yet is not done in vectors.
    fn walks_along_rows(&self, body: &Body, across: &Plan) -> bool {
        let func = &body.func;
        let is_piecemeal = |cluster: &&Cluster| {
            let is_gathered = AccessPattern::of(cluster, across.main(), &self.machine) == AccessPattern::Scattered;
            cluster.sites.len() == 1 && (is_gathered || across.main_tile().lanes == 1)
        };
        let walks = |cluster: &Cluster| {
            let site = &cluster.sites[0];
            let is_step = |&(term, factor): &(Value, i64)| {
                let step = body.inductions.get(&term).and_then(|induction| induction.constant_step(func));
                step.is_some_and(|step| step.wrapping_mul(factor).wrapping_mul(site.unit()) == site.bytes())
            };
            Affine::of(func, site.position(), INDEX_DEPTH).terms.iter().any(is_step)
        };
        matches!(self.geometry.range, Range::Items(_)) && body.clusters.iter().flatten().filter(is_piecemeal).any(walks)
    }

    /// The body as it is for a work-item that has a tile to itself, and what its loops allow.
    pub(super) fn survey(&self, func: &Function) -> (Body, Survey) {
        let mut func = func.clone();
        // Private arrays are interleaved among a tile's work-items, and so are plain arrays now.
        rewrite(&mut func, |b, inst| match b.func[inst].op {
            Op::Query(Query::Fact(Fact::TileItem)) => Some(b.int(Type::I64, 0)),
            Op::Query(Query::Fact(Fact::TileItems)) => Some(b.int(Type::I64, 1)),
            _ => None,
        });
        weft_opt::count_shifts(&mut func);
        iterations::spell_out_flags(&mut func);
        weft_opt::clean_up(&mut func);
        iterations::make_sums_unconditional(&mut func);
        let mut body = self.body_as_written(func, false);
        if let Some(mut collapsed) = iterations::collapse_nests(&body) {
            weft_opt::clean_up(&mut collapsed);
            body = self.body_as_written(collapsed, false);
        }
        let survey = iterations::survey(&body, &self.request.aliasing());
        (body, survey)
    }

    /// Also gives its time, as a share of the time that scalar code takes.
    pub(super) fn plan_iterations(&self, func: &Function) -> Option<(Body, Plan, f32)> {
        let (scalar, survey) = self.survey(func);
        let style = self.request.style;
        let (tile_of, fewest, most): (fn(u16) -> Tile, _, _) = match has_vectors(&scalar.func) {
            true => (Tile::of_iterations_in_rows, 2, MAX_ROWS),
            false => (Tile::of_iterations, self.machine.lanes, MAX_LANES),
        };
        let one_at_a_time = scalar.analyze(View::General(Tile::SCALAR));
        let scalar_model = CostModel::new(&scalar, &self.machine);
        // Other plans know nothing of trip counts, so it is this figure that they can be compared with.
        let comparable_cost = scalar_model.cost(&one_at_a_time);
        let scalar_cost = scalar_model.with_trips(&survey.trips).cost(&one_at_a_time);
        let try_out = |chosen: &[&Candidate], lanes: u16| {
            let (mut func, mut trips) = (scalar.func.clone(), survey.trips.clone());
            chosen.iter().for_each(|candidate| candidate.put_in_lanes(&mut func, lanes, &mut trips));
            weft_opt::remove_dead_code(&mut func);
            let body = self.body_as_written(func, false);
            let divergence = body.analyze(View::General(tile_of(lanes)));
            let share = match style.preference {
                // All rows share one mask, so they cannot take different ways.
                _ if divergence.parts_rows() => f32::INFINITY,
                Preference::Arbitrary => (FxBuildHasher.hash_one((body.size, lanes)) % 1024) as f32 / 1024.0,
                _ => {
                    let folds = chosen.iter().all(|candidate| candidate.sums_narrow_terms(&scalar.func));
                    let cost = CostModel::new(&body, &self.machine).with_trips(&trips).cost(&divergence);
                    cost / scalar_cost * if folds && self.machine.has_narrow_lanes { FOLDED_SHARE } else { 1.0 }
                }
            };
            InLanes { body, divergence, share }
        };

        let usable = survey.candidates.iter().filter(|candidate| candidate.takes(tile_of(fewest)));
        let mut gains = SecondaryMap::<Loop, Option<(f32, &Candidate)>>::new();
        let tolerance = if style.preference == Preference::Iterations { MODEL_ERROR } else { 1.0 };
        // With few work-items, the first code has the loops that the model likes best, and a challenger should try others.
        // An outer loop is rated before its inner ones are cut into strips, and so may be better than it seems.
        let favours_outer = style.preference == Preference::Iterations && self.geometry.range.has_few_items();
        for candidate in affordable(&scalar, usable.collect()) {
            let share = try_out(&[candidate], fewest).share;
            let hoped_for = if favours_outer && candidate.has_inner_loops() { share / MODEL_ERROR } else { share };
            // Any loop in it that is sure to gain goes first.
            let gain = if candidate.hopes_for_idle_iterations() { 0.0 } else { 1.0 - hoped_for };
            gains[candidate.id] = (share < tolerance).then_some((gain.max(f32::EPSILON), candidate));
        }
        let chosen = best_choice(&scalar, &gains);
        if chosen.is_empty() {
            return None;
        }

        let fits = |lanes: u16| {
            let size: usize = chosen.iter().map(|candidate| candidate.size(&scalar.func)).sum();
            let is_small = size * usize::from(lanes / fewest) <= self.max_size();
            lanes <= most && is_small && chosen.iter().all(|candidate| candidate.takes(tile_of(lanes)))
        };
        let sums_narrow_terms = chosen.iter().all(|candidate| candidate.sums_narrow_terms(&scalar.func));
        let gains_unseen = |lanes: u16| {
            (sums_narrow_terms && lanes < NARROWEST * fewest)
                || chosen.iter().any(|candidate| candidate.outgrows(&scalar.func, lanes))
        };
        let (mut lanes, mut best) = (fewest, try_out(&chosen, fewest));
        while fits(2 * lanes)
            && let wider = try_out(&chosen, 2 * lanes)
            && (wider.share < WORTHWHILE * best.share || gains_unseen(lanes))
        {
            (lanes, best) = (2 * lanes, wider);
        }
        let InLanes { body, divergence, share } = match style.doublings {
            1.. if fits(2 * lanes) => try_out(&chosen, 2 * lanes),
            ..=-1 if lanes > fewest => try_out(&chosen, lanes / 2),
            _ => best,
        };
        let (body, general) = self.in_strips(&body, &divergence).unwrap_or((body, divergence));
        // A mere hope is no reason to prefer this form of the kernel to another.
        let sure_share = if chosen.iter().all(|candidate| candidate.hopes_for_idle_iterations()) { 1.0 } else { share };
        let explained = chosen.iter().filter(|_| self.request.explain);
        let loop_remarks = explained
            .filter_map(|candidate| about_loop(&scalar.func, candidate.header(), candidate.caveat()?))
            .collect();
        Some((body, Plan { general, fast: None, edge: None, cost: sure_share * comparable_cost, loop_remarks }, share))
    }

    /// Where the lanes are an outer loop's iterations, each may walk along a row of its own, and so gain from [`strips`].
    fn in_strips(&self, body: &Body, divergence: &Divergence) -> Option<(Body, Divergence)> {
        let is_gathered = |cluster| AccessPattern::of(cluster, divergence, &self.machine) == AccessPattern::Scattered;
        if divergence.tile().lanes == 1 || !body.clusters.iter().flatten().any(is_gathered) {
            return None;
        }
        let analyzed = |func: Function| {
            let body = self.body_as_written(func, false);
            (body.analyze(View::General(divergence.tile())), body)
        };
        // Each rewriting has added blocks that only jump, which hide a simple loop.
        let mut func = body.func.clone();
        weft_opt::clean_up(&mut func);
        let (divergence, body) = analyzed(func);
        let (divergence, body) = analyzed(strips::unroll_strips(&body, &divergence, &self.machine, true)?);
        Some((body, divergence))
    }
}

/// The candidates that there is time to rate. Where unrolling has left a crowd of inner loops, a few of them would gain
/// little, and the loops around them are kept instead.
fn affordable<'c>(body: &Body, mut candidates: Vec<&'c Candidate>) -> Vec<&'c Candidate> {
    let depth = |candidate: &Candidate| body.flow.loops[candidate.id].depth;
    candidates.sort_by_key(|candidate| depth(candidate));
    let most = MAX_WORK / body.size;
    let first_unaffordable = candidates.get(most).map(|candidate| depth(candidate));
    let shallower = candidates.partition_point(|candidate| Some(depth(candidate)) < first_unaffordable);
    candidates.truncate(if shallower > 0 { shallower } else { most });
    candidates
}

/// The loops, none of which is in another, whose gains add up to the most.
fn best_choice<'c>(body: &Body, gains: &SecondaryMap<Loop, Option<(f32, &'c Candidate)>>) -> Vec<&'c Candidate> {
    // The best choice among the loops in each loop, and among the outermost.
    let mut within = SecondaryMap::<Loop, (f32, Vec<&Candidate>)>::new();
    let mut overall = (0.0, Vec::new());
    for (id, data) in body.flow.loops.loops.iter().rev() {
        let (gain, chosen) = match (gains[id], std::mem::take(&mut within[id])) {
            (Some((own, candidate)), (inner, _)) if own > inner => (own, vec![candidate]),
            (_, inner) => inner,
        };
        let total = data.parent.map_or(&mut overall, |parent| &mut within[parent]);
        total.0 += gain;
        total.1.extend(chosen);
    }
    overall.1
}
