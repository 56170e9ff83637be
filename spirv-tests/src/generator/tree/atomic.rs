//! The ways in which work-items update shared memory and wait for each other.
//!
//! A retry loop or a lock is one statement of the tree. The printer writes its loop out, and the interpreter does what
//! the loop achieves. So no edit of the shrinker's can leave half a lock.

spelled! { Order {
    Relaxed = "relaxed", Acquire = "acquire", Release = "release", AcquireRelease = "acq_rel", Sequential = "seq_cst",
}}

spelled! { MemoryScope {
    SubGroup = "sub_group", WorkGroup = "work_group", Device = "device", AllDevices = "all_svm_devices",
}}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ordering {
    pub order: Order,
    pub scope: MemoryScope,
}

/// How an update is made indivisible.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Means {
    /// OpenCL 1.2's `atomic_add` and its like.
    Legacy,
    /// `atomic_fetch_add_explicit` and its like.
    Explicit(Ordering),
    Retry(Retry),
    /// A plain load and store under a lock. The statement's last operand points to the lock's two words.
    Locked(Lock),
}

/// A loop that tries a compare-exchange until it succeeds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Retry {
    /// Loads the old value anew for each try.
    Reloading,
    /// Tries again with the value that the failed exchange found.
    Reusing,
    /// Also ends if the update would change nothing.
    EndingEarly,
    /// Uses `atomic_compare_exchange_weak_explicit`.
    Weak(Ordering),
}

/// How a lock is taken.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lock {
    Exchange,
    Or,
    CompareExchange,
    /// Draws a number from the first word, and waits until the second shows it.
    Ticket,
    /// Does its work inside the loop, as code for GPUs must.
    InsideLoop,
}

/// How a waiting loop reads its flag.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Poll {
    Volatile,
    AtomicLoad,
    AddZero,
}
