//! Replays command buffers.
//!
//! Steps are cut into waves: runs of steps that do not wait for each other. A wave of brief steps is shared between
//! threads step by step, and a brief launch is prepared once and kept.

use crate::kernel;
use crate::queue::{self, BRIEF, Executor};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};
use weft_runtime::{Batch, Command, Lock, Result, Step, trace};

/// Kept launches are not timed, so they are made afresh on replays 0, 1, 2, 4, ... and then this often.
const REVIEW_INTERVAL: u64 = 256;

#[derive(Default)]
struct Replays {
    /// Whether one replay's time is a guide to the next's.
    predictable: bool,
    count: AtomicU64,
    /// Of the last replay, if it is and that followed a plan; else zero.
    nanoseconds: AtomicU64,
    plan: Lock<Option<std::sync::Arc<Plan>>>,
}

struct Plan {
    /// By step, the launches that are brief.
    launches: Vec<Option<weft_jit::Launch>>,
    /// The steps of each wave, and its time if all of them are brief.
    waves: Vec<(Range<usize>, Option<Duration>)>,
}

fn replays(batch: &Batch) -> &Replays {
    let waits = |step: &Step| matches!(&step.command, Command::Launch(launch) if kernel::may_wait_for_host(launch));
    let first = || Box::new(Replays { predictable: !batch.steps.iter().any(waits), ..Replays::default() }) as _;
    batch.prepared.get_or_init(first).downcast_ref().expect("a batch runs on one device")
}

/// A review takes longer than the replays after it, and says more about the steps than about the whole.
pub fn expected_time(batch: &Batch) -> Option<Duration> {
    match replays(batch).nanoseconds.load(Relaxed) {
        0 => batch.steps.iter().map(|step| queue::expected_time(&step.command)).sum(),
        time => Some(Duration::from_nanos(time)),
    }
}

impl Plan {
    fn new(batch: &Batch) -> Result<Self> {
        let mut plan = Self { launches: Vec::new(), waves: Vec::new() };
        for (index, step) in batch.steps.iter().enumerate() {
            let time = queue::expected_time(&step.command).filter(|&time| time <= BRIEF);
            plan.launches.push(match (&step.command, time) {
                (Command::Launch(launch), Some(_)) => Some(kernel::prepare(launch)?),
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
        Ok(plan)
    }

    fn run(&self, executor: Executor, batch: &Batch) -> Result {
        let run_step = |executor: Executor, index: usize| {
            let command = &batch.steps[index].command;
            trace::step(command, || {
                self.launches[index].as_ref().map_or_else(|| executor.run(command), kernel::run_prepared)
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
    let (count, start) = (replays.count.fetch_add(1, Relaxed), Instant::now());
    let review = count.is_multiple_of(REVIEW_INTERVAL) || (count < REVIEW_INTERVAL && count.is_power_of_two());
    let plan = replays.plan.lock().clone().filter(|_| !review);
    match &plan {
        Some(plan) => plan.run(executor, batch)?,
        None => {
            batch.steps.iter().try_for_each(|Step { command, .. }| trace::step(command, || executor.run(command)))?
        }
    }
    if replays.predictable {
        replays.nanoseconds.store(plan.as_ref().map_or(0, |_| start.elapsed().as_nanos() as u64), Relaxed);
    }
    if plan.is_none() && count > 0 {
        *replays.plan.lock() = Some(Plan::new(batch)?.into());
    }
    Ok(())
}
