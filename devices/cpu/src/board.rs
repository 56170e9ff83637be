//! The work that waits for a thread: jobs that nobody has started, and running jobs' teams that have free seats.

use crate::nodes::{Seat, Seats};
use crate::team::Team;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::thread::{self, ThreadId};
use std::time::Instant;
use weft_runtime::Job;

/// Which job some work belongs to.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Owner {
    pub queue: u64,
    pub sequence: u64,
}

pub enum Assignment {
    /// Start a job, and see it to its end.
    Lead(Job, Owner),
    /// Take a seat in a team.
    Help(Arc<Team>, Seat),
}

#[derive(Default)]
pub struct Board {
    /// By their order of arrival, in which workers take them.
    jobs: BTreeMap<u64, Posted>,
    /// The keys of `jobs`, for a waiting thread, which takes only what it waits for.
    by_owner: BTreeMap<Owner, u64>,
    arrivals: u64,
    /// At most one for each thread that is running a job.
    openings: Vec<Opening>,
}

struct Posted {
    job: Job,
    owner: Owner,
    by: ThreadId,
    grace_ends: Instant,
}

struct Opening {
    team: Arc<Team>,
    owner: Owner,
    seats: Seats,
}

impl Board {
    /// Until `grace_ends`, other workers leave the job to this thread.
    pub fn post(&mut self, job: Job, owner: Owner, grace_ends: Instant) {
        self.arrivals += 1;
        self.by_owner.insert(owner, self.arrivals);
        self.jobs.insert(self.arrivals, Posted { job, owner, by: thread::current().id(), grace_ends });
    }

    pub fn offer_seats(&mut self, team: &Arc<Team>, owner: Owner, seats: Seats) {
        self.openings.push(Opening { team: team.clone(), owner, seats });
    }

    pub fn withdraw_seats(&mut self, team: &Arc<Team>) {
        self.openings.retain(|opening| !Arc::ptr_eq(&opening.team, team));
    }

    /// How many threads there is work for.
    pub fn demand(&self) -> usize {
        self.jobs.len() + self.openings.iter().map(|opening| opening.seats.free()).sum::<usize>()
    }

    /// When any worker may take the oldest job.
    pub fn next_job_due(&self) -> Option<Instant> {
        self.jobs.values().next().map(|posted| posted.grace_ends)
    }

    pub fn take_for_worker(&mut self, worker: ThreadId, node: usize, now: Instant) -> Option<Assignment> {
        self.take_seat(node, |_| true).or_else(|| {
            // This passes over only what has been posted within the last microseconds.
            let (&arrival, _) = self.jobs.iter().find(|(_, posted)| posted.by == worker || now >= posted.grace_ends)?;
            self.take_job(arrival)
        })
    }

    pub fn take_for_waiter(&mut self, wanted: &RangeInclusive<Owner>, node: usize) -> Option<Assignment> {
        self.take_seat(node, |owner| wanted.contains(&owner)).or_else(|| {
            let (_, &arrival) = self.by_owner.range(wanted.clone()).next()?;
            self.take_job(arrival)
        })
    }

    fn take_seat(&mut self, node: usize, is_wanted: impl Fn(Owner) -> bool) -> Option<Assignment> {
        self.openings.iter_mut().filter(|opening| is_wanted(opening.owner)).find_map(|opening| {
            let seat = opening.seats.take(node)?;
            opening.team.admit();
            Some(Assignment::Help(opening.team.clone(), seat))
        })
    }

    fn take_job(&mut self, arrival: u64) -> Option<Assignment> {
        let Posted { job, owner, .. } = self.jobs.remove(&arrival)?;
        self.by_owner.remove(&owner);
        Some(Assignment::Lead(job, owner))
    }
}
