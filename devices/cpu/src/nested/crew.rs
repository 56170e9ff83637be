//! Shares a tree's ready commands between threads, by work stealing.
//!
//! While only one command is ready at a time, the root's thread runs it, and the pool is free to help with it or with other
//! jobs. Once there are two, each thread gets a deque. It runs its newest command first, which keeps the queue short and
//! the data in its cache. A thread with none steals the oldest of another's, which tend to be the largest subtrees, or else
//! helps with a large child. The tree is done when no thread has work.

use super::{Child, Children, Runner, Tree};
use crate::pool::Owner;
use crate::queue::Executor;
use crossbeam_deque::{Stealer, Worker};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize, fence};
use weft_runtime::{Condition, Lock, Result};

/// After so many commands that each led to exactly one more, a thread turns to its oldest. Otherwise a kernel that enqueues
/// itself until a sibling has run would never let it.
const MAX_STREAK: usize = 256;
/// The same after any commands. That is seldom, since it leaves a subtree half done, whose commands stay in the queue.
const MAX_RUN: usize = 1 << 16;

type Deque = Worker<Box<Child>>;

struct Crew<'a> {
    tree: &'a Tree<'a>,
    /// The deques that no member has taken, with their numbers. The last is number 0, which has the first commands.
    seats: Lock<Vec<(usize, Deque)>>,
    stealers: Vec<Stealer<Box<Child>>>,
    /// The seats that have work, or are about to steal some.
    working: AtomicUsize,
    has_sleepers: AtomicBool,
    sleep: Lock<()>,
    alarm: Condition,
}

/// Runs the commands that `runner` has ready, and all that follow from them.
pub(super) fn run_all(executor: Executor, mut runner: Runner) -> Result {
    while runner.nursery.ready.len() <= 1 {
        let Some(only) = runner.nursery.ready.pop() else { return Ok(()) };
        runner.run(executor, &only, &|| executor.threads > 1);
    }
    let seats: Vec<_> = (0..executor.threads).rev().map(|seat| (seat, Deque::new_lifo())).collect();
    push_all(&seats[seats.len() - 1].1, &mut runner.nursery.ready);
    let crew = Crew {
        tree: runner.nursery.tree,
        stealers: seats.iter().rev().map(|(_, deque)| deque.stealer()).collect(),
        seats: Lock::new(seats),
        working: AtomicUsize::new(1),
        has_sleepers: AtomicBool::new(false),
        sleep: Lock::default(),
        alarm: Condition::default(),
    };
    drop(runner);
    // An idle member looks for seats in the children's teams. Under the job's own name it would also take the crew's,
    // so the children get one that no queue has.
    let for_children = Executor { owner: Owner { queue: !executor.owner.queue, ..executor.owner }, ..executor };
    let join = |_| {
        crew.join(for_children);
        Ok(())
    };
    executor.share(0..executor.threads as u64, None, &join).map(drop)
}

/// The first of them will be popped first.
fn push_all(deque: &Deque, children: &mut Children) {
    children.drain(..).rev().for_each(|child| deque.push(child));
}

/// Takes a seat out of [`Crew::working`] when it is dropped, so that a panic does not leave the others waiting.
struct Working<'c, 'a>(&'c Crew<'a>);

impl Drop for Working<'_, '_> {
    fn drop(&mut self) {
        if self.0.working.fetch_sub(1, SeqCst) == 1 {
            self.0.wake_sleepers();
        }
    }
}

impl Crew<'_> {
    fn join(&self, executor: Executor) {
        let Some((seat, deque)) = self.seats.lock().pop() else { return };
        let mut runner = Runner::new(self.tree);
        let mut first = (seat == 0).then(|| Working(self));
        while let Some(_working) = first.take().or_else(|| self.steal(executor, seat, &deque)) {
            self.drain(executor, &mut runner, seat, &deque);
        }
    }

    fn drain(&self, executor: Executor, runner: &mut Runner, seat: usize, deque: &Deque) {
        let call_helpers = || {
            let has_idle = self.working.load(Relaxed) < self.stealers.len();
            if has_idle {
                self.wake_sleepers();
            }
            has_idle
        };
        let (mut next, mut streak, mut run) = (None, 0, 0);
        while let Some(child) = next.take().or_else(|| deque.pop()) {
            runner.run(executor, &child, &call_helpers);
            let ready = &mut runner.nursery.ready;
            streak = if ready.len() == 1 { (streak + 1) % MAX_STREAK } else { 0 };
            run = (run + 1) % MAX_RUN;
            if streak == MAX_STREAK - 1 || run == 0 {
                ready.splice(..0, self.stealers[seat].steal().success());
            }
            // One stays in hand, so that a chain is not passed from thread to thread.
            next = (!ready.is_empty()).then(|| ready.remove(0));
            if !ready.is_empty() {
                push_all(deque, ready);
                self.wake_sleepers();
            }
        }
    }

    /// Waits until it has moved some commands to `deque`, or the tree is done.
    fn steal(&self, executor: Executor, seat: usize, deque: &Deque) -> Option<Working<'_, '_>> {
        let (before, after) = self.stealers.split_at(seat);
        let victim = || after.iter().chain(before).find(|stealer| !stealer.is_empty());
        let is_done = || self.working.load(SeqCst) == 0;
        let has_news = || is_done() || victim().is_some();
        while !is_done() {
            if let Some(victim) = victim() {
                self.working.fetch_add(1, SeqCst);
                let working = Working(self);
                if victim.steal_batch(deque).is_success() {
                    return Some(working);
                }
                continue;
            }
            let Owner { queue, sequence } = executor.owner;
            executor.pool().lend_thread(queue, &(sequence..=sequence), &has_news);
            if !has_news() {
                let asleep = self.sleep.lock();
                self.has_sleepers.store(true, SeqCst);
                drop(self.alarm.wait_while(asleep, |()| self.has_sleepers.load(SeqCst) && !has_news()));
            }
        }
        None
    }

    fn wake_sleepers(&self) {
        // Either a thread that is falling asleep sees the news, or this sees that thread.
        fence(SeqCst);
        if self.has_sleepers.load(Relaxed) {
            let _asleep = self.sleep.lock();
            self.has_sleepers.store(false, SeqCst);
            self.alarm.notify_all();
        }
    }
}
