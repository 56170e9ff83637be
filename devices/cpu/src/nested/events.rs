//! The events of one tree, and the commands that wait for them.
//!
//! An event counts the commands that must end before it completes. At first that is its own. When a command ends, its
//! children take its place in the count of its [scope](Child::scope). A child with an event of its own stays in that
//! count until its event completes.

use super::{Child, Children};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use weft_jit::builtins::enqueue::Refusal;
use weft_runtime::{OnDeviceQueue, host_time};

/// Each tree starts its numbers this far after the last, so that an event which a kernel left in memory is not valid later.
const NUMBERS_PER_TREE: u64 = 1 << 32;

pub(super) struct Events {
    table: FxHashMap<u64, Event>,
    /// Each with the number of events that it still waits for.
    blocked: FxHashMap<u64, (Box<Child>, usize)>,
    /// The last key of either table.
    last: u64,
}

#[derive(Default)]
struct Event {
    /// Those of kernels, and of the wait lists of children whose parents are still running.
    references: u64,
    unfinished: usize,
    has_failed: bool,
    /// The scope that its command was enqueued in. A user event has none.
    outer: Option<u64>,
    /// Keys of blocked commands.
    waiters: SmallVec<[u64; 2]>,
    ran: Range<u64>,
    completed: u64,
    /// The address for its durations, or zero.
    times_go_to: usize,
}

impl Event {
    fn deliver_times(&mut self) {
        if self.unfinished == 0 && self.times_go_to != 0 {
            let times = [self.ran.end, self.completed].map(|time| time.saturating_sub(self.ran.start).max(1));
            // SAFETY: the kernel answers for the address, as for any that it writes to.
            unsafe { (std::mem::take(&mut self.times_go_to) as *mut [u64; 2]).write_unaligned(times) };
        }
    }
}

impl Events {
    pub fn new() -> Self {
        static NEXT_START: AtomicU64 = AtomicU64::new(0);
        // The numbers must stay positive as a kernel sees them.
        let last = NEXT_START.fetch_add(NUMBERS_PER_TREE, Relaxed) % (1 << 62);
        Self { table: FxHashMap::default(), blocked: FxHashMap::default(), last }
    }

    /// The event of a command in the scope `outer`, or a user event.
    pub fn create(&mut self, outer: Option<u64>) -> Option<u64> {
        if self.table.len() >= OnDeviceQueue::MAX_EVENTS as usize {
            return None;
        }
        self.last += 1;
        self.table.insert(self.last, Event { references: 1, unfinished: 1, outer, ..Event::default() });
        Some(self.last)
    }

    pub fn is_valid(&self, event: u64) -> bool {
        self.table.get(&event).is_some_and(|event| event.references > 0)
    }

    pub fn retain(&mut self, event: u64) {
        self.table.entry(event).and_modify(|event| event.references += 1);
    }

    pub fn release(&mut self, id: u64) {
        let Some(event) = self.table.get_mut(&id) else { return };
        event.references = event.references.saturating_sub(1);
        let is_idle = event.unfinished == 0 || (event.outer.is_none() && event.waiters.is_empty());
        if event.references == 0 && is_idle {
            self.table.remove(&id);
        }
    }

    /// Gives a new command its event, and keeps those that it waits for.
    pub fn enter(&mut self, child: &mut Child) -> Result<(), Refusal> {
        if !child.wait_list.iter().all(|&event| self.is_valid(event)) {
            return Err(Refusal::InvalidEventWaitList);
        } else if child.has_own_event {
            child.scope = self.create(Some(child.scope)).ok_or(Refusal::EventAllocationFailure)?;
        }
        child.wait_list.iter().for_each(|&event| self.retain(event));
        Ok(())
    }

    /// Takes a command whose parent has ended.
    pub fn admit(&mut self, mut child: Box<Child>, ready: &mut Children) {
        let (key, mut blockers) = (self.last + 1, 0);
        for &id in &child.wait_list {
            match self.table.get_mut(&id) {
                Some(event) if event.unfinished > 0 => {
                    event.waiters.push(key);
                    blockers += 1;
                }
                Some(event) => child.is_doomed |= event.has_failed,
                None => {}
            }
            self.release(id);
        }
        if blockers == 0 {
            return ready.push(child);
        }
        self.last = key;
        self.blocked.insert(key, (child, blockers));
    }

    pub fn note_run(&mut self, event: u64, times: Range<u64>) {
        self.table.entry(event).and_modify(|event| event.ran = times);
    }

    /// A command of `scope` has ended and left `children`. That may complete any number of ancestors.
    pub fn end_command(&mut self, mut scope: u64, mut children: usize, mut has_failed: bool, ready: &mut Children) {
        while let Some(event) = self.table.get_mut(&scope) {
            event.has_failed |= has_failed;
            event.unfinished = event.unfinished + children - 1;
            if event.unfinished > 0 {
                return;
            }
            event.completed = host_time();
            event.deliver_times();
            let (waiters, outer) = (std::mem::take(&mut event.waiters), event.outer.unwrap_or(0));
            (has_failed, children) = (event.has_failed, 0);
            if event.references == 0 {
                self.table.remove(&scope);
            }
            waiters.into_iter().for_each(|key| self.unblock(key, has_failed, ready));
            scope = outer;
        }
    }

    fn unblock(&mut self, key: u64, has_failed: bool, ready: &mut Children) {
        let Some((child, blockers)) = self.blocked.get_mut(&key) else { return };
        child.is_doomed |= has_failed;
        *blockers -= 1;
        if *blockers == 0 {
            ready.extend(self.blocked.remove(&key).map(|(child, _)| child));
        }
    }

    pub fn set_user_status(&mut self, id: u64, status: i32, ready: &mut Children) {
        if status <= 0 && self.table.get(&id).is_some_and(|event| event.outer.is_none() && event.unfinished > 0) {
            self.end_command(id, 0, status < 0, ready);
        }
    }

    pub fn capture_times(&mut self, event: u64, address: usize) {
        if let Some(event) = self.table.get_mut(&event).filter(|event| event.outer.is_some()) {
            event.times_go_to = address;
            event.deliver_times();
        }
    }

    pub fn take_blocked(&mut self) -> Children {
        self.blocked.drain().map(|(_, (child, _))| child).collect()
    }
}
