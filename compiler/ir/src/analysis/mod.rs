//! Facts about a function that several passes need. Each is a snapshot: an edit to the function outdates it.

mod address;
mod bound;
mod cfg;
mod dominators;
mod field;
mod loops;

pub use address::{Address, root, split_offset};
pub use bound::largest;
pub use cfg::{Cfg, defining_blocks, use_counts};
pub use dominators::Dominators;
pub use field::Field;
pub use loops::{Loop, LoopData, Loops};
