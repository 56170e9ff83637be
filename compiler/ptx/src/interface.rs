//! What the host and a kernel's code agree on: one block of parameters, and what the code assumes of a launch.

use crate::WARP;
use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};
use weft_builtins::{ImageDescriptor, ImageHandles};
use weft_ir::{Axis, Fact, Query, Space};
use weft_opt::Known;
use weft_spirv::ArgumentKind;

/// The most that PTX 8.1 allows a kernel.
pub const MAX_PARAMETER_BYTES: usize = 32_764;
/// The size of the widest access.
pub const POINTER_ALIGNMENT: u64 = 16;
/// That of shared memory as a whole, and the most that any type needs.
pub const LOCAL_ALIGNMENT: u64 = 128;

/// The start of the parameters.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Header {
    /// The address of the program's [variables](crate::Variables).
    pub variables: u64,
    pub mailbox: u64,
    pub work_dim: u64,
    pub dimensions: [Dimension; 3],
}

/// One dimension of a range. A range may be launched in several pieces, each a grid of work-groups of one size.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Dimension {
    pub offset: u64,
    pub global_size: u64,
    pub enqueued_local_size: u64,
    pub groups: u64,
    /// Where this piece starts.
    pub first_group: u64,
}

/// The layout of the parameters: a [`Header`], and then the arguments. An image is an [`ImageDescriptor`] and its
/// [`ImageHandles`]. A local argument is its offset in shared memory, a multiple of [`POINTER_ALIGNMENT`].
#[derive(Debug)]
pub struct Interface {
    /// With their offsets.
    pub arguments: Vec<(ArgumentKind, usize)>,
    pub size: usize,
    pub sub_group_size: u32,
}

impl Interface {
    pub fn new(kernel: &weft_spirv::Kernel) -> Self {
        let mut end = size_of::<Header>();
        let place = |argument: &weft_spirv::Argument| {
            let size = match argument.kind {
                ArgumentKind::Image(_) => size_of::<ImageDescriptor>() + size_of::<ImageHandles>(),
                // Anything beyond the limit is refused, so its true size does not matter.
                _ => argument.size.min(MAX_PARAMETER_BYTES as u64) as usize,
            };
            let offset = end.next_multiple_of(size.next_power_of_two().min(POINTER_ALIGNMENT as usize));
            end = offset + size;
            (argument.kind, offset)
        };
        let sub_group_size = kernel.required_sub_group_size.unwrap_or(WARP);
        Self { arguments: kernel.arguments.iter().map(place).collect(), size: end, sub_group_size }
    }

    /// The number by which the IR reads the header, as if it were one more argument.
    pub(crate) fn header(&self) -> u32 {
        self.arguments.len() as u32
    }

    pub(crate) fn offset(&self, argument: u32) -> usize {
        self.arguments.get(argument as usize).map_or(0, |&(_, offset)| offset)
    }

    pub(crate) fn kind(&self, argument: u32) -> Option<ArgumentKind> {
        self.arguments.get(argument as usize).map(|&(kind, _)| kind)
    }
}

/// What code assumes of its launches. The device works this out from each launch and looks code up by it, so no launch
/// meets code that is wrong for it. The default assumes nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Class {
    /// The size of every work-group.
    pub local_size: Option<[u32; 3]>,
    /// The range is one grid with no offset, and each of its sizes fits an `i32`.
    pub is_plain: bool,
    /// Each pointer argument is a multiple of [`POINTER_ALIGNMENT`].
    pub has_aligned_pointers: bool,
    /// Each pointer argument and each image reaches only memory that is less than 1 GiB away.
    pub has_small_objects: bool,
    /// The number of work-groups, of a range that is plain and has a local size.
    pub groups: Option<[u32; 3]>,
}

impl Class {
    /// Tells the optimizer what follows from the class and from the kinds of the arguments.
    pub fn tell(self, interface: &Interface, known: &mut Known) {
        for (index, (kind, _)) in (0..).zip(&interface.arguments) {
            let space = match kind {
                ArgumentKind::Local => Space::Local,
                ArgumentKind::Constant => Space::Constant,
                _ => Space::Global,
            };
            known.set_space(index, space);
        }
        let width = u64::from(interface.sub_group_size);
        known.set_query(Query::Fact(Fact::SubGroupMaxSize), width);
        known.bound_query(Query::Fact(Fact::SubGroupLocalId), width - 1);
        if self.has_full_sub_groups(interface) {
            known.set_query(Query::Fact(Fact::SubGroupSize), width);
        }
        for (dimension, size) in (0..).zip(self.local_size.into_iter().flatten()) {
            known.set_query(Query::Axis(Axis::LocalSize, dimension), size.into());
            known.set_query(Query::Axis(Axis::EnqueuedLocalSize, dimension), size.into());
        }
        for dimension in (0..3).filter(|_| self.is_plain) {
            known.set_query(Query::Axis(Axis::GlobalOffset, dimension), 0);
            for axis in [Axis::GlobalId, Axis::GlobalSize, Axis::GroupId, Axis::NumGroups] {
                known.bound_query(Query::Axis(axis, dimension), i32::MAX as u64);
            }
        }
        self.shape().inspect(|shape| shape.tell(known));
    }

    /// The grid that has a block for each work-group.
    pub(crate) fn shape(self) -> Option<Shape> {
        Some(Shape { blocks: self.groups?, threads: self.local_size? })
    }

    pub(crate) fn has_full_sub_groups(self, interface: &Interface) -> bool {
        self.local_size.is_some_and(|size| size.iter().product::<u32>() % interface.sub_group_size == 0)
    }
}

/// A grid: its blocks, and the threads of each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    pub blocks: [u32; 3],
    pub threads: [u32; 3],
}

impl Shape {
    /// The threads along each axis of the whole grid.
    pub(crate) fn extent(self) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.blocks[axis] * self.threads[axis])
    }

    pub(crate) fn tell(self, known: &mut Known) {
        for (dimension, (blocks, extent)) in (0..).zip(self.blocks.into_iter().zip(self.extent())) {
            let query = |axis| Query::Axis(axis, dimension);
            known.set_query(query(Axis::NumGroups), blocks.into());
            known.bound_query(query(Axis::GroupId), u64::from(blocks) - 1);
            known.set_query(query(Axis::GlobalSize), extent.into());
            known.bound_query(query(Axis::GlobalId), u64::from(extent) - 1);
        }
    }
}
