//! Each thread's private copy of the buffers that a kernel only [counts into](Counter).
//!
//! `atomic_inc(&histogram[x])` from many cores fights over a few cache lines. Where the vectorizer has found that nothing
//! else can see such a buffer while the kernel runs, it makes the updates plain ones, and this module does the rest:
//!
//! 1. A thread borrows a copy that starts as the operation's identity, and the frame points the kernel at that.
//! 2. When the launch ends, each element that has changed is merged into the real buffer by one atomic update.
//!
//! Only specialized code has private counters. It [assumes](crate::argument) that the buffer has the size that the
//! copies get, and that no other argument reaches it.

use crate::Argument;
use std::sync::atomic::{
    AtomicU32, AtomicU64,
    Ordering::{Relaxed, Release},
};
use weft_ir::{Op, Type, eval};
use weft_os::Lock;
use weft_vectorize::Counter;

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

    /// # Safety
    /// The buffer must be alive.
    unsafe fn absorb(&self, copy: &[u64]) {
        let (ty, blank) = (self.element(), self.blank());
        let combine = |total: u64, own: u64| eval::lane(Op::Binary(self.counter.combine), ty, ty, &[total, own]);
        for (index, &word) in copy.iter().enumerate().filter(|&(_, &word)| word != blank) {
            let address = self.address + 8 * index;
            // SAFETY: an element that is not blank is one that the kernel took for a valid atomic.
            unsafe {
                if ty == Type::I64 {
                    let _ =
                        AtomicU64::from_ptr(address as _).fetch_update(Release, Relaxed, |total| combine(total, word));
                    continue;
                }
                let halves = [(address, word as u32), (address + 4, (word >> 32) as u32)];
                for (address, own) in halves.into_iter().filter(|&(_, own)| own != blank as u32) {
                    let update = |total: u32| combine(total.into(), own.into()).map(|sum| sum as u32);
                    let _ = AtomicU32::from_ptr(address as _).fetch_update(Release, Relaxed, update);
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
        for copies in self.idle.lock().drain(..) {
            // SAFETY: the caller vouches for that.
            self.buffers.iter().zip(&copies).for_each(|(buffer, copy)| unsafe { buffer.absorb(copy) });
        }
    }
}
