//! Finds better code for a hot kernel, by trying it.
//!
//! No cost model knows whether prefetching will pay, and code for `n == 40` is worth its compile only if launches keep
//! coming with that `n`. But all variants of a kernel give the same bits, so real launches can serve as measurements.
//! The variant in use is the *champion*, and the tuner goes through a short list of [changes](Change) to it:
//!
//! 1. The champion runs until its time, the *credit*, is a few times what it took to compile.
//! 2. A background thread compiles the next change that gives other code, the *challenger*. Launches do not wait.
//! 3. The two take turns in a [`Duel`]. A challenger that wins is the new champion. One that loses raises the credit
//!    that the next needs.
//!
//! A specialized variant is right only while its [`Assumptions`] hold, so every launch is checked against them. One that
//! breaks them brings back the last champion that had none, and the changes from the first that specializes are tried
//! again on what still holds. That is less each time, so the tuning ends.
//!
//! A [script](steering) can take the clock's place. `tests/jit/tuner.rs` drives both.

mod duel;
mod recipe;
mod steering;

pub(crate) use recipe::Recipe;
pub use steering::Steering;

use crate::argument::{Assumptions, Inputs};
use crate::generator::Generator;
use crate::kernel::FamilyKey;
use crate::memo::Compiling;
use crate::variant::Variant;
use crate::{Error, NdRange, Timing};
use duel::{Duel, Verdict};
use recipe::Change;
use rustc_hash::FxHashSet;
use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use steering::Step;
use weft_os::{Lock, rank};
use weft_vectorize::Preference;

/// How many compile times of credit earn the first challenger, and how many more each one that loses adds.
const PATIENCE: u32 = 3;
/// A compile takes one thread however many the launches have, so credit counts the time of at most this many.
const CREDITED_THREADS: u32 = 2;
/// A shorter row of the range has too few work-items to refill lanes with.
const LONG_ROW: usize = 256;
/// Counted loops that have once ended within this time are bounded well enough to run inside an enqueue.
const QUICK: Duration = Duration::from_micros(50);
/// How many such trip counts are remembered. When they are forgotten, each is timed once more.
const MAX_QUICK_TRIP_COUNTS: usize = 1024;

#[derive(Clone)]
pub(crate) struct Contender {
    pub variant: Arc<Variant>,
    pub recipe: Recipe,
}

/// The code for a launch, and what is known of its time.
pub(crate) struct Choice {
    pub variant: Arc<Variant>,
    /// See [`Launch::worst_case`](crate::Launch::worst_case).
    pub worst_case: Option<u64>,
    /// The launch's [trip counts](crate::work::Work::trip_counts), unless they are known to be quick.
    pub untimed_trip_counts: Option<u64>,
    /// Whether to [record](Tuner::record) the launch.
    pub wants_time: bool,
}

pub(crate) struct Tuner {
    generator: Arc<Generator>,
    pub first_compile_time: Duration,
    /// Empty unless a test steers.
    script: Arc<[Step]>,
    /// Only a script compiles with this locked.
    state: Lock<State, rank::Driver>,
}

struct State {
    champion: Contender,
    /// The last champion that assumed nothing.
    fallback: Contender,
    /// What has held for every launch so far.
    observed: Assumptions,
    /// Those under which a champion was [`QUICK`].
    quick_trip_counts: FxHashSet<u64>,
    /// Absent if the clock has no say.
    search: Option<Search>,
    next_step: usize,
}

struct Search {
    untried: VecDeque<Change>,
    /// The [hashes](Variant::code_hash) of the variants that have lost. Another change often gives the same code again.
    losers: Vec<u64>,
    phase: Phase,
    credit: Duration,
    patience: u32,
    /// The champion's last launch, which is its first turn in a duel that starts with the next.
    last_launch: Option<(NdRange, Duration)>,
    /// Its last one that did not share the cores with a compile.
    undisturbed_launch: Option<(NdRange, Duration)>,
}

enum Phase {
    Earning,
    Compiling(Arc<Order>),
    Duelling(Change, Box<Contender>, Duel),
}

/// Work for the background thread, which drops it unseen if the tuner already has.
struct Order {
    generator: Arc<Generator>,
    champion: Contender,
    candidates: Vec<(Change, Recipe)>,
    losers: Vec<u64>,
    /// The first candidate that gave new code, if any did.
    outcome: OnceLock<Option<(Change, Contender)>>,
}

impl Order {
    fn carry_out(&self) {
        let general = &self.generator.general;
        let compile = |(change, recipe): &(Change, Recipe)| {
            let challenger = self.generator.challenger(&self.champion, recipe.clone(), false);
            let report = |error: &Error| general.program.host.observer.challenger_failed(general.ir.name(), error);
            let challenger = challenger.inspect_err(report).ok()??;
            (!self.losers.contains(&challenger.variant.code_hash())).then_some((*change, challenger))
        };
        self.outcome.get_or_init(|| self.candidates.iter().find_map(compile));
    }
}

impl Tuner {
    /// Compiles the first champion.
    pub fn new(generator: Generator, observed: Assumptions) -> Result<Self, Error> {
        let champion = generator.first()?;
        let program = &generator.general.program;
        let script = program.host.steering.script.clone().filter(|_| !program.lowered.options.unoptimized);
        // Plain code was either asked for, or all that fitted the budget.
        let is_timed = script.is_none()
            && program.host.background.is_some()
            && champion.recipe.style.preference != Preference::Plain;
        let search = is_timed.then(|| Search {
            untried: Change::timed_for(generator.general.survey.needs, &generator.family),
            losers: Vec::new(),
            phase: Phase::Earning,
            credit: Duration::ZERO,
            patience: PATIENCE,
            last_launch: None,
            undisturbed_launch: None,
        });
        Ok(Self {
            first_compile_time: champion.variant.compile_time,
            generator: Arc::new(generator),
            script: script.unwrap_or_default(),
            state: Lock::new(State {
                fallback: champion.clone(),
                champion,
                observed,
                quick_trip_counts: FxHashSet::default(),
                search,
                next_step: 0,
            }),
        })
    }

    pub fn choose(&self, range: &NdRange, inputs: &Inputs<'_>, compiling: Compiling) -> Result<Choice, Error> {
        if compiling == Compiling::Forbidden && !self.script.is_empty() {
            return Err(Error::WouldBlock);
        }
        let work = self.generator.general.survey.work.as_ref();
        let trip_counts = work.and_then(|work| work.trip_counts(range, inputs.arguments));

        let mut state = self.state.lock();
        let falls_back = !state.champion.recipe.assumptions.hold(inputs);
        if falls_back {
            state.fall_back(&self.script, &self.generator.family);
        }
        let is_searching = state.search.as_ref().is_some_and(|search| !search.untried.is_empty());
        if is_searching || !self.script.is_empty() {
            state.observed.narrow(inputs);
        }
        let order = if is_searching { state.advance_search(&self.generator, range, inputs) } else { None };
        let variant = match self.script.get(state.next_step) {
            Some(step) if !falls_back => state.take_step(step, &self.generator)?,
            _ => state.whose_turn(range).variant.clone(),
        };
        let untimed_trip_counts = trip_counts.filter(|counts| !state.quick_trip_counts.contains(counts));
        drop(state);

        if let Some((order, background)) = order.zip(self.generator.general.program.host.background) {
            let order = Arc::downgrade(&order);
            background(Box::new(move || order.upgrade().iter().for_each(|order| order.carry_out())));
        }
        let worst_case = work.filter(|_| untimed_trip_counts.is_none()).map(|work| work.worst_case(range));
        let wants_time = is_searching || untimed_trip_counts.is_some();
        Ok(Choice { variant, worst_case, untimed_trip_counts, wants_time })
    }

    pub fn record(&self, choice: &Choice, range: &NdRange, timing: Timing) {
        // A script's launches never run inside an enqueue, and another thread may be compiling one with the lock held.
        if !self.script.is_empty() {
            return;
        }
        let state = &mut *self.state.lock();
        let by_champion = Arc::ptr_eq(&choice.variant, &state.champion.variant);
        // A challenger may have folded away a loop that the champion still runs, but never the other way round.
        if let Some(counts) = choice.untimed_trip_counts.filter(|_| by_champion && timing.processor <= QUICK) {
            if state.quick_trip_counts.len() >= MAX_QUICK_TRIP_COUNTS {
                state.quick_trip_counts.clear();
            }
            state.quick_trip_counts.insert(counts);
        }
        let Some(search) = &mut state.search else { return };
        search.credit += timing.processor.min(timing.wall.saturating_mul(CREDITED_THREADS));
        search.last_launch = by_champion.then_some((*range, timing.processor));
        if search.last_launch.is_some() && !matches!(search.phase, Phase::Compiling(_)) {
            search.undisturbed_launch = search.last_launch;
        }
        let Phase::Duelling(change, challenger, duel) = &mut search.phase else { return };
        let by_challenger = Arc::ptr_eq(&choice.variant, &challenger.variant);
        if (by_champion || by_challenger)
            && let Some(verdict) = duel.record(by_challenger, range, timing.processor)
        {
            let (change, challenger) = (*change, Contender::clone(challenger));
            search.conclude(change, verdict);
            let loser = if verdict == Verdict::Win { &state.champion } else { &challenger };
            search.losers.push(loser.variant.code_hash());
            if verdict == Verdict::Win {
                state.promote(challenger);
            }
        }
    }
}

impl State {
    fn promote(&mut self, challenger: Contender) {
        if challenger.recipe.assumptions.is_empty() {
            self.fallback = challenger.clone();
        }
        self.champion = challenger;
    }

    fn fall_back(&mut self, script: &[Step], family: &FamilyKey) {
        self.champion = self.fallback.clone();
        self.quick_trip_counts.clear();
        self.next_step = script.iter().position(Step::specializes).unwrap_or(self.next_step);
        if let Some(search) = &mut self.search {
            let changes = Change::timed_for(self.champion.variant.source.survey.needs, family);
            search.untried = changes.into_iter().skip_while(|change| !change.specializes()).collect();
            search.losers.clear();
            search.phase = Phase::Earning;
            search.last_launch = None;
            search.undisturbed_launch = None;
        }
    }

    fn whose_turn(&self, range: &NdRange) -> &Contender {
        match self.search.as_ref().map(|search| &search.phase) {
            Some(Phase::Duelling(_, challenger, duel)) if duel.is_challengers_turn(range) => challenger,
            _ => &self.champion,
        }
    }

    fn take_step(&mut self, step: &Step, generator: &Generator) -> Result<Arc<Variant>, Error> {
        self.next_step += 1;
        if step.changes.is_empty() {
            return Ok(self.champion.variant.clone());
        }
        let with = |recipe: Recipe, &change| recipe.with(change, &self.observed);
        let recipe = step.changes.iter().fold(self.champion.recipe.clone(), with);
        let Some(challenger) = generator.challenger(&self.champion, recipe, true)? else {
            return Ok(self.champion.variant.clone());
        };
        let variant = challenger.variant.clone();
        if step.verdict == Verdict::Win {
            self.promote(challenger);
        }
        Ok(variant)
    }

    /// Moves on to the next phase if its time has come. That may give an order for the background thread.
    fn advance_search(
        &mut self,
        generator: &Arc<Generator>,
        range: &NdRange,
        inputs: &Inputs<'_>,
    ) -> Option<Arc<Order>> {
        let Self { champion, observed, search: Some(search), .. } = self else { return None };
        if let Phase::Compiling(order) = &search.phase {
            let outcome = order.outcome.get()?.clone();
            search.receive(outcome, range);
        }
        match &search.phase {
            // Its change stays first among the untried, and is compiled again on what still holds.
            Phase::Duelling(_, challenger, _) if !challenger.recipe.assumptions.hold(inputs) => {
                search.phase = Phase::Earning;
                search.patience = search.patience.saturating_mul(2);
                search.undisturbed_launch = None;
                None
            }
            Phase::Earning
                if !search.untried.is_empty()
                    && search.credit > champion.variant.compile_time.saturating_mul(search.patience) =>
            {
                let hopeful = search.untried.iter().filter(|&&change| may_gain(change, champion, range));
                let candidates = hopeful.map(|&change| (change, champion.recipe.clone().timed_with(change, observed)));
                let order = Arc::new(Order {
                    generator: generator.clone(),
                    champion: champion.clone(),
                    candidates: candidates.collect(),
                    losers: search.losers.clone(),
                    outcome: OnceLock::new(),
                });
                search.phase = Phase::Compiling(order.clone());
                search.credit = Duration::ZERO;
                Some(order)
            }
            _ => None,
        }
    }
}

impl Search {
    /// Takes what the background thread has made of an order. A change counts as untried until its duel is over.
    fn receive(&mut self, outcome: Option<(Change, Contender)>, range: &NdRange) {
        let Some((change, challenger)) = outcome else {
            self.untried.clear();
            self.phase = Phase::Earning;
            return;
        };
        while self.untried.pop_front_if(|passed| *passed != change).is_some() {}
        let mut duel = Duel::new(*range);
        if let Some((last_range, time)) = self.last_launch {
            let earlier = self.undisturbed_launch.filter(|&(earlier_range, _)| earlier_range == last_range);
            duel.record(false, &last_range, earlier.map_or(time, |(_, earlier)| earlier.min(time)));
        }
        self.phase = Phase::Duelling(change, Box::new(challenger), duel);
    }

    fn conclude(&mut self, change: Change, verdict: Verdict) {
        self.phase = Phase::Earning;
        self.untried.retain(|&other| other != change);
        if verdict == Verdict::Lose {
            self.patience = self.patience.saturating_add(PATIENCE);
        }
    }
}

fn may_gain(change: Change, champion: &Contender, range: &NdRange) -> bool {
    let host = &champion.variant.source.program.host;
    let items = range.global.into_iter().fold(1, usize::saturating_mul);
    // Cores come before lanes, so such work-items never share a tile.
    let has_a_thread_for_each_item =
        champion.variant.source.survey.needs.loops && !champion.variant.runs_groups && items <= host.threads;
    match change {
        // Where the caches could have kept the output, a duel would not see what its next reader loses.
        Change::Streaming => range.exceeds_caches(),
        Change::Components => !champion.recipe.components && champion.variant.source.survey.has_components(),
        Change::Iterations => champion.variant.source.survey.needs.loops,
        Change::Refilled => {
            let Contender { variant, recipe } = champion;
            variant.source.survey.needs.loops
                && !variant.runs_groups
                && !recipe.components
                && range.global[0] >= LONG_ROW
        }
        Change::Vector => !has_a_thread_for_each_item,
        Change::Masked => champion.variant.vector_tiles() > 0 && !has_a_thread_for_each_item,
        Change::Prefetching => champion.variant.vector_tiles() > 0,
        Change::Narrow => {
            let target = &host.isa.0.target;
            let has_few_items = champion.variant.source.survey.needs.loops
                && !champion.variant.has_iterations_in_lanes()
                && (2 * host.threads..host.threads * usize::from(target.lanes())).contains(&items);
            let has_narrow_groups =
                champion.variant.runs_groups && !range.local[0].is_multiple_of(target.lanes().into());
            let has_short_vectors = champion.recipe.components
                && champion.variant.source.survey.largest_vector < Some(target.description().register_bytes());
            (has_narrow_groups || has_short_vectors || has_few_items) && target.narrower().is_some()
        }
        Change::Larger | Change::Smaller => champion.recipe.style.doublings == 0,
        _ => true,
    }
}
