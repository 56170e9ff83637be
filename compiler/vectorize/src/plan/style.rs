//! The choices that the cost model cannot be sure of. All give the same results, so a caller may try them and time them.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Style {
    pub preference: Preference,
    /// 1 for fast tiles of twice the size that seems best, and -1 for half.
    pub doublings: i8,
    /// Tiles may be several times as large as suits a first launch, which has to wait for their compilation.
    pub allows_large_tiles: bool,
    /// Each tile fetches what a later one will access.
    pub prefetches: bool,
    /// Lanes that leave a loop early are [given other work-items](crate::refill).
    pub refills: bool,
    /// What a fast tile gives up goes to an *edge* tile first. That is more code, and suits a range that is largely edge.
    pub masks_edges: bool,
    /// Stores may bypass the caches.
    pub streams: bool,
    /// No table is made of the work that is the same in every work-group, since nothing would read it twice.
    pub is_for_one_group: bool,
}

/// Which kind of code to make.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Preference {
    /// Whichever the cost model rates best.
    #[default]
    Cheapest,
    /// Scalar code, unless vectors win by more than the model can be wrong.
    Scalar,
    /// The other way round.
    Vector,
    /// Lanes from the [iterations](crate::iterations) of loops, unless that loses by more than the model can be wrong.
    Iterations,
    /// The least code, whatever it costs to run: one work-item at a time, or one sub-group if the kernel uses them.
    Plain,
    /// Tiles picked by a hash, for tests.
    Arbitrary,
}
