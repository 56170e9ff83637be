//! Each thread's private copy of the buffers that a kernel only [counts into](Counter).
//!
//! `atomic_inc(&histogram[x])` from many cores fights over a few cache lines. Where the vectorizer has found that nothing
//! else can see such a buffer while the kernel runs, it makes the updates plain ones, and this module does the rest:
//!
//! 1. A thread borrows a copy that starts as the operation's identity, and the frame points the kernel at that.
//! 2. When the launch ends, the copies are added up, and each element that has changed is merged into the real buffer by one atomic update.
//!
//! Only specialized code has private counters. It [assumes](crate::argument) that the buffer has the size that the
//! copies get, and that no other argument reaches it.

use crate::{Argument, NdRange};
use std::sync::atomic::{
    AtomicU32, AtomicU64,
    Ordering::{Relaxed, Release},
};
use weft_ir::{Binary, Type, eval};
use weft_os::Lock;
use weft_vectorize::Counter;

/// The most bytes in a buffer that is copied, and in all threads' copies of it.
const MAX_BYTES: usize = 2 << 20;
const MAX_TOTAL_BYTES: usize = 32 << 20;
/// How many updates a work-item with loops is taken to make.
const UPDATES_IN_LOOPS: usize = 64;

/// The largest buffer whose copies could pay in this launch: one that gets an update for each of its words.
pub(crate) fn max_bytes(range: &NdRange, has_loops: bool, threads: usize) -> usize {
    let per_item = size_of::<u32>() * if has_loops { UPDATES_IN_LOOPS } else { 1 };
    range.global.into_iter().fold(per_item, usize::saturating_mul).min(MAX_BYTES).min(MAX_TOTAL_BYTES / threads)
}

/// One copy of each buffer.
pub(crate) type Copies = Vec<Vec<u64>>;

pub(crate) struct PrivateCounters {
    buffers: Vec<Buffer>,
    /// Those that no thread is counting into. There are as many as threads have run at once.
    idle: Lock<Vec<Copies>>,
}

struct Buffer {
    counter: Counter,
    address: usize,
    bytes: usize,
}

impl Buffer {
    fn element(&self) -> Type {
        Type::new(self.counter.element, 1)
    }

    /// A word of elements that have counted nothing.
    fn blank(&self) -> u64 {
        let identity = self.counter.combine.identity(self.element()).unwrap_or_default();
        if self.element() == Type::I32 { identity << 32 | identity } else { identity }
    }

    /// Adds up the threads' copies, and then updates the buffer by their total.
    ///
    /// # Safety
    /// The buffer must be alive.
    unsafe fn absorb(&self, copies: Vec<Vec<u64>>) {
        let (op, ty) = (self.counter.combine, self.element());
        // SAFETY: the caller vouches for the buffer.
        unsafe {
            // Most counters are sums, and with the operation in sight their loops become vector code.
            match op {
                Binary::Add => self.absorb_by(copies, u64::wrapping_add),
                _ => self.absorb_by(copies, |x, y| eval::binary(op, ty, x, y)),
            }
        }
    }

    unsafe fn absorb_by(&self, copies: Vec<Vec<u64>>, combine: impl Fn(u64, u64) -> u64) {
        let (is_wide, blank) = (self.element() == Type::I64, self.blank());
        let combine_halves = |x: u32, y: u32| combine(x.into(), y.into()) as u32;
        let combine_words = |x: u64, y: u64| match is_wide {
            true => combine(x, y),
            false => {
                let [low, high] = [0, 32].map(|shift| combine_halves((x >> shift) as u32, (y >> shift) as u32));
                u64::from(high) << 32 | u64::from(low)
            }
        };
        let total = copies.into_iter().reduce(|mut total, copy| {
            total.iter_mut().zip(copy).for_each(|(word, own)| *word = combine_words(*word, own));
            total
        });
        for (index, word) in total.into_iter().flatten().enumerate().filter(|&(_, word)| word != blank) {
            let address = self.address + 8 * index;
            // SAFETY: an element that is not blank is one that the kernel took for a valid atomic.
            unsafe {
                if is_wide {
                    _ = AtomicU64::from_ptr(address as _)
                        .fetch_update(Release, Relaxed, |old| Some(combine(old, word)));
                    continue;
                }
                let halves = [(address, word as u32), (address + 4, (word >> 32) as u32)];
                for (address, own) in halves.into_iter().filter(|&(_, own)| own != blank as u32) {
                    let update = |old: u32| Some(combine_halves(old, own));
                    _ = AtomicU32::from_ptr(address as _).fetch_update(Release, Relaxed, update);
                }
            }
        }
    }
}

impl PrivateCounters {
    pub fn new(counters: &[Counter], arguments: &[Argument<'_>]) -> Option<Box<Self>> {
        let buffer = |&counter: &Counter| {
            let memory = arguments[counter.argument].buffer().expect("the code is specialized on its size");
            Buffer { counter, address: memory.start, bytes: memory.len() }
        };
        let all = || Self { buffers: counters.iter().map(buffer).collect(), idle: Lock::default() };
        (!counters.is_empty()).then(|| Box::new(all()))
    }

    pub fn borrow(&self) -> Copies {
        let blank = |buffer: &Buffer| vec![buffer.blank(); buffer.bytes.div_ceil(8)];
        let idle = self.idle.lock().pop();
        idle.unwrap_or_else(|| self.buffers.iter().map(blank).collect())
    }

    pub fn give_back(&self, copies: Copies) {
        self.idle.lock().push(copies);
    }

    /// # Safety
    /// The buffers must be alive.
    pub unsafe fn merge(&self) {
        let mut all = std::mem::take(&mut *self.idle.lock());
        for (index, buffer) in self.buffers.iter().enumerate() {
            let copies = all.iter_mut().map(|copies| std::mem::take(&mut copies[index])).collect();
            // SAFETY: the caller vouches for that.
            unsafe { buffer.absorb(copies) };
        }
    }
}
