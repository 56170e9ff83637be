//! From a kernel in [thread form](weft_ir::Form::Thread) to PTX, the assembly language that NVIDIA's driver compiles.
//!
//! PTX is close to the IR: it has any number of registers, and the driver schedules and allocates. So each pass
//! here only rewrites what PTX lacks, or says what the driver cannot find out, until one instruction of the IR is one or
//! two of PTX.
//!
//! | pass | job |
//! |---|---|
//! | `regrid` | Gives a kernel that has no use for its work-groups better blocks, and several work-items for each thread. |
//! | `bases` | Gives accesses that are a constant distance apart one base address. |
//! | `unroll` | Unrolls short loops, so that several loads are under way at once. |
//! | `bind` | Ids, sizes, local arguments and `printf`, from the hardware's registers and the launch's [`Interface`] |
//! | `read_only` | Marks the loads that may use the read-only cache. |
//! | `accesses` | Splits misaligned accesses, and writes loops for copies and for the atomics that PTX lacks. |
//! | `merge` | Joins neighbouring accesses into vectors of up to 16 bytes. |
//! | `textures` | Joins the lookups of one texel's channels. |
//! | `windows` | Gives accesses to local and private memory their short addresses. |
//! | `masks` | Finds which work-items of a warp take part in each collective. |
//! | `collectives` | Makes reductions and scans of shuffles. |
//! | `arithmetic` | Mends the corner cases in which PTX differs from the IR, and divides by constants. |
//! | `print` | Writes the text. |
//!
//! From `merge` on, the code is in none of the IR's forms. Each pass says how it departs from them.

mod accesses;
mod alignment;
mod arithmetic;
mod bases;
mod bind;
mod collectives;
mod divide;
mod interface;
pub mod mailbox;
mod masks;
mod merge;
mod print;
mod read_only;
mod regrid;
mod rewrite;
mod textures;
mod unroll;
mod variables;
mod windows;

pub use interface::{
    Class, Dimension, Header, Interface, LOCAL_ALIGNMENT, MAX_PARAMETER_BYTES, POINTER_ALIGNMENT, Shape,
};
pub use variables::Variables;

use serde::{Deserialize, Serialize};
use weft_ir::{Func, Function};
use weft_pipeline::{Error, Optimized};

pub const WARP: u32 = 32;
/// A sub-group is a warp, or an aligned part of one if its kernel requires that.
pub const SUB_GROUP_SIZES: [u32; 4] = [4, 8, 16, WARP];
pub const MAX_GROUP_SIZE: u32 = 1024;

/// A GPU's compute capability, as ten times its major number plus its minor one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Capability(pub u32);

impl Capability {
    /// The first whose threads make progress on their own, and whose atomics have orders.
    pub const OLDEST: Self = Self(70);
    /// The first that reduces integers across a warp in one instruction.
    const WITH_REDUCTIONS: Self = Self(80);
    /// The first whose grids can start before those ahead of them have ended.
    const WITH_EARLY_STARTS: Self = Self(90);
}

/// All that a kernel's code depends on, besides its IR.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub capability: Capability,
    /// How many threads it takes to keep the GPU busy. A range is regridded only if so many are left.
    pub least_threads: u32,
    pub interface: &'a Interface,
    pub variables: &'a Variables,
    pub class: Class,
}

/// What a launch must know of compiled code.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub name: String,
    /// The bytes of shared memory that the kernel's own variables take. Its local arguments lie after them.
    pub local_bytes: u64,
    /// Whether it prints or may fault, and so needs a [`mailbox`].
    pub reports: bool,
    /// Whether it waits by itself for the grids ahead of it on its stream, so that the driver need not.
    pub awaits_earlier_grids: bool,
    /// The grid to launch, if that is not one of the range's own work-groups.
    pub shape: Option<Shape>,
}

/// The text of a module with one kernel. The kernel must have been [told](Class::tell) of the request's class.
pub fn compile(kernel: &Optimized, request: Request) -> Result<(String, Entry), Error> {
    let module = kernel.module()?;
    let regridded = regrid::regrid(module, kernel.entry, request);
    let shape = regridded.as_ref().map(|&(_, shape)| shape);
    let local_size = shape.map(|shape| shape.threads).or(request.class.local_size);
    let request = Request { class: Class { local_size, groups: None, ..request.class }, ..request };
    let with_shared_bases = || {
        let mut function = module[kernel.entry].clone();
        bases::share_bases(&mut function, request);
        function
    };
    // The kernel comes first.
    let mut new_kernel = Some(regridded.map_or_else(with_shared_bases, |(function, _)| function));
    let lower = |func: Func| {
        let mut function = new_kernel.take().unwrap_or_else(|| module[func].clone());
        unroll::unroll_loops(&mut function);
        bind::bind(&mut function, module, request);
        if func == kernel.entry {
            read_only::mark_loads(&mut function, &kernel.known);
        }
        accesses::legalize(&mut function, module, request);
        merge::merge_accesses(&mut function);
        textures::join_channels(&mut function);
        windows::shorten_addresses(&mut function);
        masks::add_masks(&mut function, request);
        collectives::expand(&mut function, request);
        arithmetic::legalize(&mut function);
        weft_opt::remove_dead_code(&mut function);
        (func, function)
    };
    let functions: Vec<(Func, Function)> = module.reachable(kernel.entry).into_iter().map(lower).collect();
    print::module(module, &functions, request).map(|(text, entry)| (text, Entry { shape, ..entry }))
}
