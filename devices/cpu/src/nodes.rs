//! Keeps work and its memory on one NUMA node.
//!
//! The system puts a page on the node of the thread that first touches it. So every range, whether of work-items or of
//! bytes, is cut among a device's nodes in the same way: the first node has its first part, in proportion to its threads,
//! and so on. A kernel that goes through a buffer in order then finds each part where the fill or the write left it.
//!
//! This assumes that work-item `i` of `n` uses about byte `i / n` of a buffer. Other kernels only lose speed.

use crate::share::Share;
use smallvec::SmallVec;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::thread;

/// The smallest page of any system.
const PAGE: usize = 4 << 10;

/// The parts of a device's share, by node. There is at least one.
pub struct Nodes(Vec<Share>);

impl Nodes {
    pub fn of(share: &Share) -> Self {
        Self(Some(share.by_node()).filter(|parts| !parts.is_empty()).unwrap_or_else(|| vec![share.clone()]))
    }

    pub fn are_several(&self) -> bool {
        self.0.len() > 1
    }

    /// The node that this thread is on, or else the first.
    pub fn current(&self) -> usize {
        let cpu = self.are_several().then(weft_os::current_cpu).flatten();
        cpu.and_then(|cpu| self.0.iter().position(|node| node.has(cpu))).unwrap_or(0)
    }

    /// Each node's part of `0..count`.
    fn cut(&self, count: usize) -> impl Iterator<Item = Range<usize>> {
        let (total, mut counted) = (self.0.iter().map(|node| node.threads).sum::<usize>(), 0);
        self.0.iter().map(move |node| {
            let start = count * counted / total;
            counted += node.threads;
            start..count * counted / total
        })
    }

    pub fn seats(&self, count: usize) -> Seats {
        Seats(self.cut(count).map(|all| NodeSeats { free: all.clone(), all }).collect())
    }

    /// Has a thread on each node touch that node's part of some new memory.
    ///
    /// The threads are made for this, since the device's own may be busy for any time. If the system refuses one, its pages
    /// are left to their next user.
    pub fn touch(&self, mut memory: &mut [MaybeUninit<u8>]) {
        let parts = self.cut(memory.len());
        thread::scope(|scope| {
            for (node, part) in self.0.iter().zip(parts) {
                let bytes = memory.split_off_mut(..part.len()).unwrap_or_default();
                let touch = || {
                    weft_os::confine_thread(&node.cpus);
                    // The value is never read, so a plain write could be removed.
                    bytes.iter_mut().step_by(PAGE).for_each(|byte| _ = std::hint::black_box(byte.write(0)));
                };
                _ = weft_os::with_signals_blocked(|| thread::Builder::new().spawn_scoped(scope, touch));
            }
        });
    }
}

/// The seats of a [team](crate::team), by node.
pub struct Seats(SmallVec<[NodeSeats; 2]>);

struct NodeSeats {
    all: Range<usize>,
    free: Range<usize>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Seat {
    pub index: usize,
    /// All the seats of its node.
    pub neighbours: Range<usize>,
}

impl Seats {
    pub fn free(&self) -> usize {
        self.0.iter().map(|node| node.free.len()).sum()
    }

    /// A seat for a thread on `node`: one of that node's while there are any, and then of the emptiest other.
    pub fn take(&mut self, node: usize) -> Option<Seat> {
        let node = match self.0[node].free.is_empty() {
            false => &mut self.0[node],
            true => self.0.iter_mut().max_by_key(|other| other.free.len())?,
        };
        Some(Seat { index: node.free.next()?, neighbours: node.all.clone() })
    }
}

impl Seat {
    /// The order in which its holder works on the parts of `count` seats: its own, its node's, and then the others.
    pub fn tour(&self, count: usize) -> impl Iterator<Item = usize> {
        let Range { start, end } = self.neighbours;
        (self.index..end).chain(start..self.index).chain(end..count).chain(0..start)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn nodes(threads: &[usize]) -> Nodes {
        Nodes(threads.iter().map(|&threads| Share { threads, cpus: Vec::new() }).collect())
    }

    #[test]
    fn a_node_gets_the_same_part_whoever_comes_first() {
        for arrivals in [[0, 0, 0, 1], [1, 0, 0, 0], [0, 1, 0, 0]] {
            let mut seats = nodes(&[6, 2]).seats(4);
            for node in arrivals {
                assert_eq!(seats.take(node).unwrap().neighbours, [0..3, 3..4][node]);
            }
            assert_eq!((seats.free(), seats.take(0)), (0, None));
        }
        assert_eq!(Vec::from_iter(nodes(&[6, 2]).cut(4000)), [0..3000, 3000..4000]);
    }

    #[test]
    fn every_seat_is_taken_even_if_all_threads_are_on_one_node() {
        let mut seats = nodes(&[2, 2, 2]).seats(5);
        let mut taken = Vec::from_iter(std::iter::from_fn(|| seats.take(1)).map(|seat| seat.index));
        assert_eq!(taken[..2], [1, 2]);
        taken.sort_unstable();
        assert_eq!(taken, [0, 1, 2, 3, 4]);
    }

    #[test]
    fn a_thread_helps_its_own_node_first() {
        assert_eq!(Vec::from_iter(Seat { index: 3, neighbours: 2..4 }.tour(6)), [3, 2, 4, 5, 0, 1]);
    }
}
