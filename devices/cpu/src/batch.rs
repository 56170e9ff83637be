//! Replays command buffers.
//!
//! Steps are cut into waves: runs of steps that do not wait for each other. A wave of brief steps is shared between
//! threads step by step, and a brief launch is prepared once and kept. That is the *plan*.
//!
//! Kept launches are not timed, and would never meet better code. So now and then a replay is a *review*, which
//! prepares and times each step afresh, and makes a new plan.

use crate::kernel;
use crate::queue::{self, BRIEF, Executor, MAX_INLINE_INSTRUCTIONS};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};
use weft_runtime::{Batch, Command, Launch, Lock, Result, Step, trace};

/// Replays 0, 1, 2, 4, ... are reviews, and then one in this many.
const REVIEW_INTERVAL: u64 = 256;

#[derive(Default)]
struct Replays {
    count: AtomicU64,
    /// Of the last replay, if that followed a plan; else zero.
    nanoseconds: AtomicU64,
    plan: Lock<Option<Arc<Plan>>>,
}

struct Plan {
    /// By step, the launches that are brief.
    launches: Vec<Option<Box<weft_jit::Launch>>>,
    /// The steps of each wave, and its time if all of them are brief.
    waves: Vec<(Range<usize>, Option<Duration>)>,
    /// Whether every step is brief, and together they cannot run long.
    is_bounded: bool,
}

fn replays(batch: &Batch) -> &Replays {
    batch.prepared.get_or_init(|| Box::new(Replays::default())).downcast_ref().expect("a batch runs on one device")
}

impl Replays {
    /// The plan for the next replay, unless that is a review.
    fn next_plan(&self) -> Option<Arc<Plan>> {
        let count = self.count.load(Relaxed);
        let review = count.is_multiple_of(REVIEW_INTERVAL) || (count < REVIEW_INTERVAL && count.is_power_of_two());
        self.plan.lock().clone().filter(|_| !review)
    }

    fn follow(&self, plan: &Plan, executor: Executor, batch: &Batch) -> Result {
        self.count.fetch_add(1, Relaxed);
        let start = Instant::now();
        plan.run(executor, batch)?;
        self.nanoseconds.store(start.elapsed().as_nanos() as u64, Relaxed);
        Ok(())
    }

    /// Runs the steps in order, by `run_step`.
    fn review(&self, batch: &Batch, run_step: impl Fn(usize, &Command) -> Result) -> Result {
        self.count.fetch_add(1, Relaxed);
        self.nanoseconds.store(0, Relaxed);
        let mut steps = batch.steps.iter().enumerate();
        steps.try_for_each(|(index, Step { command, .. })| trace::step(command, || run_step(index, command)))
    }

    fn keep(&self, plan: Plan) {
        // The old plan is dropped once the lock is released.
        let _old = self.plan.lock().replace(Arc::new(plan));
    }
}

/// A review takes longer than the replays after it, and says more about the steps than about the whole.
pub fn expected_time(batch: &Batch) -> Option<Duration> {
    match replays(batch).nanoseconds.load(Relaxed) {
        0 => batch.steps.iter().map(|step| queue::expected_time(&step.command)).sum(),
        time => Some(Duration::from_nanos(time)),
    }
}

impl Plan {
    fn new<E>(batch: &Batch, prepare: impl Fn(&Launch) -> Result<Box<weft_jit::Launch>, E>) -> Result<Self, E> {
        let mut plan = Self { launches: Vec::new(), waves: Vec::new(), is_bounded: false };
        for (index, step) in batch.steps.iter().enumerate() {
            let time = queue::expected_time(&step.command).filter(|&time| time <= BRIEF);
            plan.launches.push(match (&step.command, time) {
                (Command::Launch(launch), Some(_)) => Some(prepare(launch)?),
                _ => None,
            });
            match (plan.waves.last_mut(), time) {
                (Some((steps, Some(total))), Some(time))
                    if step.after.iter().all(|&earlier| (earlier as usize) < steps.start) =>
                {
                    (steps.end, *total) = (index + 1, *total + time);
                }
                _ => plan.waves.push((index..index + 1, time)),
            }
        }
        let add = |total: u64, launch: &weft_jit::Launch| total.checked_add(launch.worst_case()?);
        let worst_case = plan.launches.iter().flatten().map(Box::as_ref).try_fold(0, add);
        plan.is_bounded = plan.waves.iter().all(|(_, time)| time.is_some())
            && worst_case.is_some_and(|instructions| instructions <= MAX_INLINE_INSTRUCTIONS);
        Ok(plan)
    }

    fn run(&self, executor: Executor, batch: &Batch) -> Result {
        let run_step = |executor: Executor, index: usize| {
            let command = &batch.steps[index].command;
            trace::step(command, || {
                self.launches[index].as_deref().map_or_else(|| executor.run(command), kernel::run_untimed)
            })
        };
        self.waves.iter().try_for_each(|(steps, time)| {
            if time.is_none_or(|time| time <= BRIEF) {
                return steps.clone().try_for_each(|index| run_step(executor, index));
            }
            let alone = Executor { threads: 1, ..executor };
            let work = |mut steps: Range<u64>| steps.try_for_each(|index| run_step(alone, index as usize));
            executor.share(steps.start as u64..steps.end as u64, *time, &work).map(drop)
        })
    }
}

pub fn run(executor: Executor, batch: &Batch) -> Result {
    let replays = replays(batch);
    if let Some(plan) = replays.next_plan() {
        return replays.follow(&plan, executor, batch);
    }
    replays.review(batch, |_, command| executor.run(command))?;
    // Many command buffers run only once.
    if replays.count.load(Relaxed) > 1 {
        replays.keep(Plan::new(batch, kernel::prepare)?);
    }
    Ok(())
}

/// Runs a batch that is expected to be brief, if that needs no compile and cannot take long.
pub fn run_if_bounded(executor: Executor, batch: &Batch) -> Option<Result> {
    let replays = replays(batch);
    if let Some(plan) = replays.next_plan() {
        return plan.is_bounded.then(|| replays.follow(&plan, executor, batch));
    }
    let plan = Plan::new(batch, |launch| kernel::prepare_if_bounded(launch).ok_or(()));
    let plan = plan.ok().filter(|plan| plan.is_bounded)?;
    let result = replays.review(batch, |index, command| match (command, &plan.launches[index]) {
        (Command::Launch(launch), Some(prepared)) => kernel::run(executor, launch, prepared),
        _ => executor.run(command),
    });
    replays.keep(plan);
    Some(result)
}
