//! What instrumented code and the checker agree on.

use bytemuck::Zeroable;
use weft_ir::{Collective, Global, Location, Ordering, Type};

/// The size of the widest type, `long16`, and the alignment of all memory that the checker provides.
pub const WIDEST: usize = 128;

/// What is known of a value beside its bits, or of a byte of private or local memory.
///
/// | tag | meaning |
/// |---|---|
/// | 0 | An ordinary value. As a pointer, it is looked up by its address. |
/// | positive | A pointer that was derived from the object of this number |
/// | [`UNWRITTEN`] | Memory that was never written, or a mere copy of some |
/// | below that | A value that depends on such memory, which [this site](read_at) read |
///
/// So the tag of an operation's result is the least of its operands'.
pub type Tag = i32;

pub const UNWRITTEN: Tag = -1;
/// In place of a stored vector's tag: each lane has its own, in [`Registers::tags`].
pub const TAG_PER_LANE: Tag = Tag::MAX;

/// In place of the object that a copy reads: the kernel's arguments, which need no check.
pub const IN_ARGUMENTS: Tag = Tag::MAX;

/// Is added to an address that has left the member that it was derived from. That puts it outside every object.
pub const STRAY: u64 = 0xa5a5 << 48;

/// The address itself, if it has [`STRAY`] added.
pub fn strayed_to(address: u64) -> Option<u64> {
    address.checked_sub(STRAY).filter(|&own| own < 1 << STRAY.trailing_zeros())
}

pub const NO_ITEM: u64 = 1;

pub fn read_at(site: u32) -> Tag {
    Tag::MIN + site as Tag
}

/// The inverse of [`read_at`].
pub fn site_of(tag: Tag) -> Option<u32> {
    (tag < UNWRITTEN).then(|| tag.abs_diff(Tag::MIN))
}

/// The checker's functions. Each takes the address of the [`Registers`] and then the operands that are listed, all as
/// 64 bits. An `object` is the tag of the address.
#[derive(Clone, Copy)]
pub enum Routine {
    /// Gives the address of the next work-item's memory, which starts with an [`Item`]. If there is none to run, it adds
    /// [`NO_ITEM`] to that of any, and the code returns.
    Next,
    /// `[site, object, address]`: gives the address to read. It leaves the tag of each lane in [`Registers::tags`].
    Read,
    /// `[site, object, address, tag]`: gives the address to write. The value is in [`Registers::value`].
    Write,
    /// As `Read`, for any atomic.
    Atomic,
    /// `[site, objects, to, from, bytes]`: does the copy. The site is that of its read, and the next is that of its
    /// write. The object that is read is in the high half.
    Copy,
    /// `[site, object, address, byte, bytes]`: does the fill.
    Fill,
    /// `[site, object, x and y, z, sampler]`, with `y` in the high half.
    Texel,
    /// `[site]`
    Fence,
    /// `[object]`: a private variable begins to exist.
    Declare,
    /// `[address, object]`: gives the object that holds the address. That is `object` if it does, or if none does.
    Find,
    /// `[site, tag]`: a value that depends on unwritten memory has been used.
    Misuse,
    /// A loop repeats while [`Registers::has_skipped`] is set. Gives 1 if the work-item must return.
    Overtime,
}

impl Routine {
    pub const COUNT: usize = Self::Overtime as usize + 1;
}

/// What the code finds at [`Fact::Host`](weft_ir::Fact::Host).
#[repr(C, align(128))]
#[derive(Clone, Copy, Zeroable)]
pub struct Registers {
    /// The value that is about to be stored, unless to private memory.
    pub value: [u8; WIDEST],
    pub tags: [Tag; 16],
    pub routines: [u64; Routine::COUNT],
    /// The address of the running work-item's memory.
    pub item: u64,
    /// The tag of a byte of private memory is at this plus four times its address.
    pub tag_bias: u64,
    /// The bounds of the group's local memory. All private memory follows it.
    pub local_start: u64,
    pub local_end: u64,
    pub private_end: u64,
    /// The address of a [`Window`] for each of [`Tables::objects`].
    pub windows: u64,
    /// What the library's host functions take.
    pub output: u64,
    /// Whether some access was not carried out. A loop that depends on it may now never end.
    pub has_skipped: u64,
    pub group_id: [u64; 3],
    pub local_size: [u64; 3],
    pub num_sub_groups: u64,
    pub global_offset: [u64; 3],
    pub global_size: [u64; 3],
    pub enqueued_local_size: [u64; 3],
    pub num_groups: [u64; 3],
    pub work_dim: u64,
    pub sub_group_max_size: u64,
    pub num_enqueued_sub_groups: u64,
}

/// The bytes of an object that can be read without telling the checker, since nothing writes to them in this launch.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Window {
    pub start: u64,
    pub size: u64,
}

/// The start of a work-item's memory. Its private variables follow, and then the values that it keeps while it pauses.
#[repr(C)]
#[derive(Clone, Copy, Zeroable)]
pub struct Item {
    /// 0 before its first run and after its last, and else 1 more than its place in [`Tables::pauses`].
    pub paused_at: u32,
    /// The tag of the first operand, and then of the result.
    pub tag: Tag,
    /// Those of the barrier or collective that it is paused at. The result takes the place of the first.
    pub operands: [u64; 2],
    pub global_id: [u64; 3],
    pub local_id: [u64; 3],
    pub sub_group_id: u64,
    pub sub_group_local_id: u64,
    pub sub_group_size: u64,
}

/// What the numbers in instrumented code stand for.
#[derive(Default)]
pub struct Tables {
    pub sites: Vec<Site>,
    /// The first is [`Place::Unknown`], and the kernel's arguments follow it. The checker numbers further objects.
    pub objects: Vec<Object>,
    pub pauses: Vec<Pause>,
    /// Whether the kernel may write to global memory that is none of `objects`, or not known to be one.
    pub writes_anywhere: bool,
    /// The size of a work-item's memory, and that of the local variables. Both keep [`Tables::alignment`].
    pub item_bytes: u64,
    pub local_bytes: u64,
    pub alignment: u64,
}

#[derive(Clone)]
pub struct Object {
    pub place: Place,
    /// Empty if the module does not say.
    pub name: String,
    /// Of a variable.
    pub size: u64,
    pub is_written: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Unknown,
    /// What the argument of this index points to.
    Argument(u32),
    Global(Global),
    Constant(Global),
    /// At this offset in local memory.
    Local(u64),
    /// The same, for what the compiler has added to implement collectives.
    Scratch(u64),
    /// At this offset in a work-item's memory.
    Private(u64),
}

/// A place in the kernel that a finding can name.
#[derive(Clone)]
pub struct Site {
    pub location: Location,
    pub kind: SiteKind,
}

#[derive(Clone)]
pub enum SiteKind {
    Access(Access),
    /// A read of a private variable that lives in registers.
    Variable {
        name: String,
        size: u64,
        offset: u64,
        bytes: u32,
    },
    Texel(Texel),
    Fence(Ordering),
    Use(Use),
    Pause,
}

#[derive(Clone, Copy)]
pub struct Access {
    pub action: Action,
    /// Zero for a copy or a fill.
    pub bytes: u32,
    pub lane_bytes: u32,
    pub alignment: u32,
    /// Of an atomic.
    pub ordering: Ordering,
    /// Of an atomic: what it leaves does not depend on what it found.
    pub replaces: bool,
    /// It may synchronize in the ways of OpenCL 1.x, which had no memory model: it is `volatile`, or an atomic without
    /// an order, or the plain read that a compare-exchange starts from.
    pub is_legacy: bool,
    /// It moves bytes that may mean nothing, such as a structure's padding, or the other lanes of a vector.
    pub only_moves: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Action {
    Read,
    Write,
    AtomicLoad,
    AtomicStore,
    AtomicUpdate,
}

#[derive(Clone, Copy)]
pub struct Texel {
    pub is_write: bool,
    pub is_sampled: bool,
    pub has_float_coordinates: bool,
    /// Without that of an array's layers.
    pub dimensions: usize,
    pub is_arrayed: bool,
}

/// What a value must not be used for if it depends on unwritten memory. A store to global memory is one more such use.
#[derive(Clone, Copy)]
pub enum Use {
    Condition,
    Operand,
}

/// A place where a work-item stops, and leaves it to the checker when to go on.
#[derive(Clone, Copy)]
pub struct Pause {
    pub kind: PauseKind,
    pub site: u32,
    /// Of the places where a sub-group's work-items are paused, the one with the least rank goes on first. They then
    /// meet wherever they would as the lanes of a vector.
    pub rank: u32,
}

#[derive(Clone, Copy, PartialEq)]
pub enum PauseKind {
    /// The operand is SPIR-V's memory semantics.
    Barrier,
    /// A barrier that is part of a work-group's collective, with the same operand.
    GroupCollective,
    SubGroup(Collective, Type),
    /// Ahead of a collective that the whole sub-group must reach.
    WholeSubGroup,
    /// The end of an iteration of a loop that has any of the last two.
    Iteration,
}

impl PauseKind {
    pub fn is_for_group(self) -> bool {
        matches!(self, Self::Barrier | Self::GroupCollective)
    }
}
