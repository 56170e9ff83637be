//! Facts about a function that several passes need. Each is a snapshot: an edit to the function outdates it.

mod address;
mod bound;
mod cfg;
mod dominators;
mod field;
mod induction;
mod lanes;
mod linear;
mod loops;

pub use address::{Address, root, split_offset};
pub use bound::largest;
pub use cfg::{Cfg, defining_blocks, edge, unanimous, use_counts};
pub use dominators::Dominators;
pub use field::Field;
pub use induction::{Induction, steps_to};
pub use lanes::before_shuffle;
pub use linear::{Affine, Linear, without_resizing};
pub use loops::{Loop, LoopData, Loops};
