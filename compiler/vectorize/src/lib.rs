//! From the code of one work-item to a function that runs a box of them, one per vector lane.
//!
//! 1. [`prepare`] rewrites the scalar code: ids become coordinates, addresses become 32-bit indices, and private
//!    arrays are interleaved among work-items.
//! 2. [`regions`] cuts it at its barriers.
//! 3. [`plan`] picks a [`Tile`] for each region: how many work-items run at once, and along which dimensions.
//! 4. [`analysis`] finds how each value varies within that tile, and orders the blocks for running under masks.
//! 5. [`emit`] writes the region's code for one tile, and [`driver`] the loops around it.
//!
//! A region may be emitted twice. The *general* tile is one register wide and handles every case. The *fast* tile is
//! larger, is always full, and speculates: that a bounds check holds for all of its work-items, say, or that `clamp`
//! changes nothing. It tests each such guess before its first side effect, so when one fails, general tiles simply
//! run the same work-items from the start.

mod analysis;
mod driver;
mod emit;
mod frame;
mod plan;
mod prepare;
mod regions;
mod tile;

pub use frame::{Frame, Header, MARGIN, Symbol};
pub use plan::{Lean, Style};
pub use prepare::{Needs, Tally, is_flat, offset_fields};
pub use tile::Tile;

use weft_ir::analysis::Field;
use weft_ir::{Func, Location, Module, Target};

/// What is known of the launches that the code will serve.
pub struct Request<'a> {
    pub target: &'a dyn Target,
    pub arguments: &'a [Parameter],
    /// Pointers into small objects, within arguments that are not small as a whole.
    pub small_fields: &'a [Field],
    pub range: Range,
    /// With a range of items, the size of the work-groups of a kernel that notices them but [`is_flat`].
    pub flat_groups: Option<[u32; 3]>,
    /// Every global id fits an `i32`.
    pub small_ids: bool,
    pub sub_group_size: u16,
    pub style: Style,
    /// The vectorizer gives up once its code passes this [size](weft_ir::Function::size).
    pub max_instructions: usize,
    /// Whether to make [`Remark`]s.
    pub explain: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Parameter {
    pub bytes: u32,
    /// Any pointer in it points into an object of at most [`SMALL_OBJECT`] bytes, and none of the kernel's
    /// [`offset_fields`] is larger than that.
    pub small: bool,
    /// It points to the start of a buffer of this size, which no other argument reaches.
    pub own_bytes: Option<u64>,
}

/// Offsets into an object of this size fit 32 bits with room to spare.
pub const SMALL_OBJECT: u64 = 1 << 30;

/// What the function loops over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Range {
    /// Work-items, for a kernel that never notices its work-group. The range is at least this large.
    Items([u32; 3]),
    /// Work-groups, all of this size.
    Groups([u32; 3]),
    /// Work-groups of any size.
    AnyGroups,
}

/// The most work-items in a work-group.
pub const MAX_GROUP_SIZE: u32 = 4096;

pub struct Vectorized {
    /// In group form.
    pub module: Module,
    /// Takes the frame's address, runs the box that the [`Header`] names, and returns a status.
    pub entry: Func,
    pub frame: Frame,
    /// Boxes run best when they are made of blocks of this size.
    pub block: [u64; 3],
    /// The dimensions, from the innermost loop out.
    pub nesting: [usize; 3],
    /// The tile that most work-items run, in each region.
    pub tiles: Vec<Tile>,
    pub remarks: Vec<Remark>,
}

/// What became of a source line, for its author.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Remark {
    pub location: Location,
    pub text: String,
}

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("a work-group needs {0} bytes of private and local memory, and the limit is {SMALL_OBJECT}")]
    TooMuchMemory(u64),
    #[error("the code would have more instructions than the request allows")]
    TooMuchCode,
}

/// `kernel` and the functions that it calls must have been through [`weft_opt::scalarize_kernel`].
pub fn vectorize(module: &Module, kernel: Func, request: &Request<'_>) -> Result<Vectorized, Refusal> {
    let mut frame = Frame::new(request.arguments);
    let prepared = prepare::prepare(module, kernel, request, &mut frame);
    let vectorized = driver::assemble(module, prepared, request, frame).ok_or(Refusal::TooMuchCode)?;
    let bytes = vectorized.frame.bytes.saturating_add(vectorized.frame.local_bytes);
    if bytes > SMALL_OBJECT { Err(Refusal::TooMuchMemory(bytes)) } else { Ok(vectorized) }
}
