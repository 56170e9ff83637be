//! Puts a copy of a loop ahead of it, which runs a vector's worth of iterations in each round.
//!
//! ```text
//! preheader:  count the rounds, and test the pointers' distances; if either fails, go to the original
//! round:      give each lane its iteration's values, by probes if need be; run the copy; advance; repeat
//! finish:     combine the lanes' results; go to the original, which runs the iterations that are left
//! ```
//!
//! With 64 lanes, the 40 iterations that are left of 1,000 would take longer than all the rounds. So if no harm comes of
//! running an iteration twice, one more round runs the last 64 instead. **That needs a loop that carries only its counters,
//! and loads nothing that it stores.** The snapshot `iterations_last_round.cl` has both kinds, and the case
//! `loops/last_round.cl` runs them at many lengths.

use super::counted::Counted;
use super::dataflow::set_of;
use super::independent::Independence;
use super::lookahead::{Lookahead, Round};
use super::nest::{Iteration, Nest, advanced};
use super::recurrence::Recurrences;
use super::search::Search;
use super::{Trips, lane_id, of_lane, reduce};
use rustc_hash::FxHashMap;
use weft_ir::*;
use weft_opt::Duplicate;

/// A search numbers its iterations in 32 bits. The original loop runs any beyond this many.
const MAX_SEARCHED: i64 = i32::MAX as i64;

/// So many iterations take less time one by one than in a round.
const FEW_LEFT: u64 = 1;

/// A counted loop whose iterations can share a vector.
pub struct Parallel {
    pub counted: Counted,
    pub recurrences: Recurrences,
    pub independence: Independence,
    /// Its number of iterations, if that is a constant.
    pub trips: Option<u64>,
}

impl Parallel {
    /// Rewrites `trips` to match.
    pub fn strip_mine(&self, func: &mut Function, nest: &Nest, lanes: u16, trips: &mut Trips) {
        let b = Builder::new(func, nest.preheader);
        let round = Miner { b, nest, parallel: self, lanes, trips, computed: FxHashMap::default() }.run();
        let left_over = self.trips.map_or(f32::from(lanes - 1) / 2.0, |trips| (trips % u64::from(lanes)) as f32);
        let whole_rounds = (trips[&nest.header] - left_over).max(0.0) / f32::from(lanes);
        let overlaps = self.ends_in_lanes(nest, lanes);
        // A loop of unknown length may not fill one round, and then stays scalar.
        let risk = if self.trips.is_some() { 0.0 } else { (f32::from(lanes) / trips[&nest.header]).min(1.0) };
        trips.insert(round, whole_rounds + f32::from(overlaps));
        trips.insert(nest.header, if overlaps { risk * left_over } else { left_over });
    }

    /// Whether the last iterations get a round too, which overlaps the one before it.
    pub fn ends_in_lanes(&self, nest: &Nest, lanes: u16) -> bool {
        self.independence.is_repeatable
            && self.independence.in_order.is_empty()
            && nest.inductions.len() == nest.starts.len()
            && self.trips.is_none_or(|trips| trips % u64::from(lanes) > FEW_LEFT)
    }
}

struct Miner<'a, 'f> {
    b: Builder<'f>,
    nest: &'a Nest,
    parallel: &'a Parallel,
    lanes: u16,
    trips: &'a mut Trips,
    /// What the round's probes have computed, for each of the loop's values.
    computed: FxHashMap<Value, Value>,
}

/// What one round hands to the next.
#[derive(Clone)]
struct State {
    /// For each of the header's parameters. All but reductions and searches are those of the first lane.
    carried: Vec<Value>,
    /// For each search, the number of the iteration that gave a lane its best, counted from 1. It is 0 at first.
    found_in: Vec<Value>,
    /// The iterations that have run, as an `i64`.
    done: Value,
}

impl State {
    fn flattened(&self) -> Vec<Value> {
        [&self.carried[..], &self.found_in, &[self.done]].concat()
    }

    fn like(&self, values: &[Value]) -> Self {
        let (carried, rest) = values.split_at(self.carried.len());
        Self { carried: carried.into(), found_in: rest[..self.found_in.len()].into(), done: rest[self.found_in.len()] }
    }
}

impl Miner<'_, '_> {
    /// Returns the header of the new loop.
    fn run(&mut self) -> Block {
        let (nest, Parallel { counted, recurrences, independence, .. }) = (self.nest, self.parallel);
        let b = &mut self.b;
        let mut first = Iteration::with(b.func, nest, &nest.starts);
        let mut iterations = counted.whole_iterations(b, &mut first);
        if !recurrences.searches.is_empty() {
            iterations = b.binary_imm(Binary::UMin, iterations, MAX_SEARCHED);
        }
        let in_lanes = b.binary_imm(Binary::And, iterations, -i64::from(self.lanes));
        let fills_a_vector = b.compare_imm(Compare::Ne, in_lanes, 0);
        let overlaps = self.parallel.ends_in_lanes(nest, self.lanes);
        let is_safe = independence.test(b, &mut first, self.lanes, if overlaps { iterations } else { in_lanes });
        let mut goes_ahead = b.binary(Binary::And, fills_a_vector, is_safe);
        for (position, combiner) in recurrences.combiners() {
            let wrapped = combiner.wrap(b, nest.starts[position]);
            if wrapped != nest.starts[position] {
                let fits = b.compare(Compare::Eq, wrapped, nest.starts[position]);
                goes_ahead = b.binary(Binary::And, goes_ahead, fits);
            }
        }
        let steps = nest.steps(b);

        let found_in = vec![b.int(Type::I32, 0); recurrences.searches.len()];
        let mut start = State { carried: nest.starts.to_vec(), found_in, done: b.int(Type::I64, 0) };
        for &(position, combiner) in &recurrences.reductions {
            start.carried[position] = combiner.identity(b.func, b.func.ty(nest.starts[position]));
        }
        let (round, params) = b.block_like(&start.flattened());
        let skipped = Edge::new(nest.header, &nest.starts);
        // A *pass* runs rounds from one number of iterations to another. The overlapping round is a second pass.
        let pass = overlaps.then(|| b.block_like(&[start.done, in_lanes]));
        let mut end = in_lanes;
        if let Some((pass, bounds)) = &pass {
            b.branch(goes_ahead, Edge::new(*pass, &[start.done, in_lanes]), skipped);
            self.trips.insert(*pass, 1.0);
            b.block = *pass;
            (start.carried, start.done, end) =
                (advanced(b, nest, &nest.starts, &steps, bounds[0]), bounds[0], bounds[1]);
            b.jump(round, &start.flattened());
        } else {
            b.branch(goes_ahead, Edge::new(round, &start.flattened()), skipped);
        }

        b.block = round;
        let state = start.like(&params);
        let lane = lane_id(b);
        let mut own = advanced(b, nest, &state.carried, &steps, lane);
        let mut carried = state.carried.clone();
        recurrences.lookaheads.iter().for_each(|lookahead| self.look_ahead(lookahead, lane, &mut own, &mut carried));
        let copy = self.run_copy(&own, nest.latch);
        let in_order = set_of(independence.in_order.iter().map(|&access| copy.value(access)));
        self.drop_stores(&copy, |store| in_order.contains(store));
        let next = self.next_state(&copy, &State { carried, ..state }, &steps, lane);
        let b = &mut self.b;
        let (repeats, finish) = (b.compare(Compare::Ne, next.done, end), b.func.add_block());
        b.branch(repeats, Edge::new(round, &next.flattened()), finish);

        b.block = finish;
        if let Some((pass, _)) = pass {
            let left = b.binary(Binary::Sub, iterations, end);
            let are_few = b.compare_imm(Compare::ULe, left, FEW_LEFT as i64);
            let last_round = b.binary_imm(Binary::Sub, iterations, self.lanes.into());
            let after = b.func.add_block();
            b.branch(are_few, after, Edge::new(pass, &[last_round, iterations]));
            b.block = after;
        }
        let mut results = self.combined(&next);
        // Nothing then needs a counter that only fed addresses, once those are stepped themselves.
        let counters = advanced(&mut self.b, nest, &nest.starts, &steps, end);
        nest.inductions.iter().for_each(|own| results[own.position] = counters[own.position]);
        self.leave(&results, &steps);
        round
    }

    /// Jumps to a new copy of the loop, takes its tests out, and goes on at the end of its `last_block`.
    fn run_copy(&mut self, args: &[Value], last_block: Block) -> Duplicate {
        let nest = self.nest;
        let copy = Duplicate::reusing(self.b.func, &nest.blocks, &self.computed);
        for (original, &block) in copy.blocks.iter().filter(|(original, _)| **original != nest.header) {
            self.trips.extend(self.trips.get(original).map(|&count| (block, count)));
        }
        self.b.jump(copy.blocks[&nest.header], args);
        for &(test, exit) in &nest.exits {
            let terminator = &mut self.b.func[copy.blocks[&test]].terminator;
            *terminator = Terminator::Jump(terminator.edges()[1 - exit].clone());
        }
        self.b.block = copy.blocks[&last_block];
        copy
    }

    fn drop_stores(&mut self, copy: &Duplicate, is_unwanted: impl Fn(Value) -> bool) {
        let Function { blocks, values, .. } = &mut *self.b.func;
        for &block in copy.blocks.values() {
            blocks[block].insts.retain(|&inst| values[inst].op.effect() < Effect::Writes || !is_unwanted(inst));
        }
    }

    fn look_ahead(&mut self, lookahead: &Lookahead, lane: Value, own: &mut [Value], carried: &mut [Value]) {
        let arguments = lookahead.probe_arguments(self.b.func, own);
        let probe = self.run_copy(&arguments, lookahead.last_block);
        self.drop_stores(&probe, |_| true);
        self.computed.extend(lookahead.results.iter().map(|&value| (value, probe.value(value))));
        let lane = self.b.convert(Convert::Wrap, Scalar::I32, lane);
        lookahead.find(&mut Round { b: &mut self.b, nest: self.nest, lanes: self.lanes, lane }, &probe, own, carried);
    }

    fn next_state(&mut self, copy: &Duplicate, state: &State, steps: &[Value], lane: Value) -> State {
        let (nest, recurrences) = (self.nest, &self.parallel.recurrences);
        let lanes = self.b.int(Type::I64, self.lanes.into());
        let mut carried = advanced(&mut self.b, nest, &state.carried, steps, lanes);
        let searched = recurrences.searches.iter().flat_map(Search::positions);
        for position in recurrences.reductions.iter().map(|&(position, _)| position).chain(searched) {
            carried[position] = copy.value(nest.next(self.b.func, position));
        }
        (0..self.lanes).for_each(|lane| recurrences.serial.take_steps(&mut self.b, nest, copy, &mut carried, lane));

        let mut found_in = state.found_in.clone();
        for (search, found_in) in recurrences.searches.iter().zip(&mut found_in) {
            let b = &mut self.b;
            let is_taken = search.is_taken(b, copy, &state.carried, &carried);
            let number = b.binary(Binary::Add, state.done, lane);
            let number = b.convert(Convert::Wrap, Scalar::I32, number);
            let number = b.binary_imm(Binary::Add, number, 1);
            *found_in = b.select(is_taken, number, *found_in);
        }
        State { carried, found_in, done: self.b.binary(Binary::Add, state.done, lanes) }
    }

    /// What the header's parameters would be after the same iterations of the original.
    fn combined(&mut self, state: &State) -> Vec<Value> {
        let (nest, recurrences) = (self.nest, &self.parallel.recurrences);
        let (b, mut results) = (&mut self.b, state.carried.clone());
        for &(position, combiner) in &recurrences.reductions {
            let partial = b.pack(results[position]);
            let total = reduce(b, combiner.op, partial);
            let total = b.unpack(b.ty(results[position]), total);
            results[position] = combiner.apply(b, nest.starts[position], total);
        }
        for (search, &found_in) in recurrences.searches.iter().zip(&state.found_in) {
            let winner = search.winning_lane(b, &results, found_in);
            for position in search.positions() {
                results[position] = of_lane(b, results[position], winner);
            }
        }
        results
    }

    /// If the last iteration that has run was the loop's last, its test says so, and the original must not start.
    fn leave(&mut self, results: &[Value], steps: &[Value]) {
        let nest = self.nest;
        let (test, exit) = nest.exits[0];
        let (Terminator::Branch(condition, mut edges), true) =
            (self.b.func[test].terminator.clone(), self.parallel.counted.tests_last)
        else {
            return self.b.jump(nest.header, results);
        };
        let back = self.b.int(Type::I64, -1);
        let last = advanced(&mut self.b, nest, results, steps, back);
        let condition = Iteration::with(self.b.func, nest, &last).value(&mut self.b, condition);
        let handed_on = std::mem::replace(&mut edges[1 - exit], Edge::new(nest.header, results)).args;
        for arg in edges[exit].args.iter_mut().filter(|arg| nest.defines(**arg)) {
            *arg = results[handed_on.iter().position(|next| next == arg).expect("`tests_last` says so")];
        }
        self.b.terminate(Terminator::Branch(condition, edges));
    }
}
