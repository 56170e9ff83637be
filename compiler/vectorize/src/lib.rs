//! Turns the code of one work-item into a function that runs many, one in each lane of a vector.
//!
//! ```c
//! if (id < n) out[id] = 2 * in[id];
//! ```
//!
//! becomes, in outline:
//!
//! ```c
//! for (first = start; first < end; first += 8) {
//!     mask = first + (0, 1, ..., 7) < n;
//!     masked_store(out + first, mask, 2 * masked_load(in + first, mask));
//! }
//! ```
//!
//! The steps are:
//!
//! 1. [`prepare`] rewrites the scalar code into [prepared form](form): ids come from loop coordinates, addresses are
//!    32-bit indices, and each work-item has its own copy of each private variable.
//! 2. [`regions`] cuts that at its barriers, since all work-items must finish one region before any starts the next.
//! 3. [`plan`] picks a [`Tile`] for each region: how many work-items run at once, and along which dimensions.
//! 4. [`analysis`] finds how each value varies within that tile, and which blocks need masks.
//! 5. [`emit`] writes the region's code for one tile, and [`driver`] the loops around it.
//!
//! Kernels that were written for CPUs have two more sources of lanes: the [`iterations`] of a work-item's own loops, and
//! the [`components`] of the source's vector types. Where work-items leave a loop at very different times, [`refill`] keeps
//! the lanes busy.
//!
//! A region may be emitted twice. The *general* tile is one register wide and handles every case. The *fast* tile is
//! larger, is always full, and speculates: that `id < n` holds for all of its work-items, say. It tests each such
//! *guess* before its first side effect, so when one fails, general tiles run the same work-items from the start.

mod analysis;
mod components;
mod driver;
mod emit;
mod form;
mod frame;
mod iterations;
mod plan;
mod precompute;
mod prepare;
mod refill;
mod regions;
mod tile;

pub use frame::{Frame, Header, MARGIN, Symbol};
pub use plan::{Preference, Style};
pub use precompute::may_precompute;
pub use prepare::{Counter, Needs, is_flat, offset_fields};
pub use tile::Tile;

use weft_ir::analysis::Field;
use weft_ir::{Func, Location, Module, Target};

/// What holds for every launch that the code will serve. The caller checks each launch against it.
pub struct Request<'a> {
    pub target: &'a dyn Target,
    pub arguments: &'a [Parameter],
    /// Pointers within structures that are passed by value, which are [`small`](Parameter::small).
    pub small_fields: &'a [Field],
    /// Pointers into memory that no other argument reaches. Few loops can put their iterations in lanes without that.
    pub unaliased: &'a [Field],
    pub range: Range,
    /// The local size, for a kernel that asks about its work-group but [`is_flat`], and so runs as [`Range::Items`].
    pub flat_groups: Option<[u32; 3]>,
    /// The global size along dimension 0, for a few work-items that take turns in a loop, which steps by it.
    pub global_size: Option<u32>,
    /// Every global id fits an `i32`.
    pub small_ids: bool,
    pub sub_group_size: u16,
    pub style: Style,
    /// The vectorizer gives up once its code passes this [size](weft_ir::Function::size).
    pub max_instructions: usize,
    /// Whether to make [`Remark`]s.
    pub explain: bool,
}

impl Request<'_> {
    /// [`Self::unaliased`], for the optimizer's alias analysis.
    fn aliasing(&self) -> weft_opt::Known {
        let mut known = weft_opt::Known::default();
        self.unaliased.iter().for_each(|&pointer| known.set_unaliased(pointer));
        known
    }
}

/// What is known of one of the kernel's arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Parameter {
    /// The size of the argument itself, such as 8 for a pointer.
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
    /// Work-items, for a kernel that never notices its work-group. The global size is at least this.
    Items([u32; 3]),
    /// Work-groups, all of this size.
    Groups([u32; 3]),
    /// Work-groups of any size.
    AnyGroups,
}

impl Range {
    /// Whether a thread has so few work-items side by side that other sources of lanes are worth a look at once.
    pub fn has_few_items(self) -> bool {
        let at_most = |size: [u32; 3], limit: u64| size.into_iter().map(u64::from).product::<u64>() <= limit;
        match self {
            Self::Items(extents) => at_most(extents, tile::MAX_LANES.into()),
            Self::Groups(size) => at_most(size, FEW_ITEMS_IN_A_GROUP),
            Self::AnyGroups => false,
        }
    }
}

/// No kernel that was written for a GPU has so small a work-group.
const FEW_ITEMS_IN_A_GROUP: u64 = 8;

/// The most work-items in a work-group.
pub const MAX_GROUP_SIZE: u32 = 4096;

pub struct Vectorized {
    /// In [group form](weft_ir::Form::Group).
    pub module: Module,
    /// Takes the frame's address, runs the part of the range that the [`Header`] names, and returns a status.
    pub entry: Func,
    pub frame: Frame,
    /// A part of the range runs best when it is made of whole blocks of this size.
    pub block: [u64; 3],
    /// The dimensions, from the innermost loop out.
    pub nesting: [usize; 3],
    /// The tile that most work-items run, in each region and its versions, and then in each function that was not inlined.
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
    let planned = driver::Planned::new(module, prepared, request, &mut frame);
    let vectorized = planned.and_then(|planned| planned.assemble(frame)).ok_or(Refusal::TooMuchCode)?;
    let bytes = vectorized.frame.bytes.saturating_add(vectorized.frame.local_bytes);
    if bytes > SMALL_OBJECT { Err(Refusal::TooMuchMemory(bytes)) } else { Ok(vectorized) }
}

/// The cycles per work-item that the cost model expects of the code from [`vectorize`], unless there would be too much
/// of it. That ranks two forms of one kernel, and means little by itself.
pub fn estimate(module: &Module, kernel: Func, request: &Request<'_>) -> Option<f32> {
    let mut frame = Frame::new(request.arguments);
    let prepared = prepare::prepare(module, kernel, request, &mut frame);
    Some(driver::Planned::new(module, prepared, request, &mut frame)?.cost())
}
