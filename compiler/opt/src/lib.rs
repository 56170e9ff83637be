//! Weft's scalar optimizer.
//!
//! [`optimize_kernel`] optimizes a kernel in source form, for any device. [`scalarize_kernel`] then takes it to the scalar
//! form that the vectorizer wants. The other functions are single passes, which the later stages run on vectors too.
//!
//! No pass fuses or reorders float operations, changes which work-items reach a barrier or a collective together,
//! recurses on the size of its input, or takes much more than linear time.

mod alias;
mod alone;
mod bulk;
mod dead_code;
mod duplicate;
mod flow;
mod if_convert;
mod inline;
mod known;
mod lanes;
mod loops;
mod pipeline;
mod pressure;
mod promote;
mod rebase;
mod reducible;
mod scalarize;
mod simplify;
mod sink;
mod size;
mod spaces;
mod straighten;
mod stream;
mod sweep;
mod thread;
mod tree;
mod variables;

pub use alias::Region;
pub use bulk::{access_of, integer_for, repeat_byte};
pub use dead_code::remove_dead_code;
pub use duplicate::Duplicate;
pub use inline::inline_everything;
pub use known::Known;
pub use lanes::{LaneBits, merge_fields, narrow_lanes};
pub use loops::{
    GridStride, Limit, count_shifts, grid_strides, hoist_invariants, keep_sums_in_registers, split_crowded_loops,
    split_exit_tests, step_addresses, trip_counts,
};
pub use pipeline::{Findings, optimize_kernel, optimize_library, scalarize_kernel};
pub use pressure::relieve_pressure;
pub use promote::promote_slots;
pub use reducible::make_reducible;
pub use scalarize::{erase_casts, gather_lanes, split_vectors, widen};
pub use sink::sink;
pub use stream::stream_stores;
pub use sweep::{clean_up, expand_divisions, tidy};
pub use variables::{Variable, Variables};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{function} calls itself, directly or through other functions, and OpenCL has no recursion")]
    Recursion { function: String },
    #[error("{function} needs more than {} instructions inlined into it", inline::MAX_INLINED)]
    TooLarge { function: String },
}
