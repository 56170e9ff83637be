//! The limits on a source, and the guard that keeps recursion within them and within the thread's stack.

use crate::diagnostics::{Result, fail};
use crate::source::Pos;

/// Bytes of source, counting a header each time that it is included.
pub const SOURCE_BYTES: usize = 64 << 20;
pub const INCLUDE_DEPTH: usize = 200;
pub const INCLUDES: usize = 1 << 15;
/// Tokens that macro expansion may read or write, intermediate results included.
pub const EXPANSION_TOKENS: usize = 1 << 25;
/// Bytes that `#` and `##` may make.
pub const EXPANSION_BYTES: usize = 64 << 20;
/// Tokens after preprocessing.
pub const TOKENS: usize = 1 << 24;
pub const NAME_BYTES: usize = 16 << 10;
/// Brackets, statements, prefix operators and macro arguments inside one another.
pub const NESTING: u32 = 2048;
/// The height of an expression's tree, to which each operator of a chain such as `a + b + c` adds one.
pub const TREE_HEIGHT: u32 = 100_000;
/// Pointers, arrays and structures inside one another.
pub const TYPE_DEPTH: u32 = 128;
pub const ARGUMENTS: usize = 4096;
pub const MEMBERS: usize = 8000;
/// Over all blocks. A variable counts in each block that passes it on to one inside.
pub const CAPTURES: usize = 1 << 18;
pub const OVERLOADS: usize = 1024;
pub const OBJECT_BYTES: u64 = 1 << 40;
/// Bytes of static data up to the last one that is initialized explicitly, over all variables.
pub const INITIALIZED_BYTES: u64 = 256 << 20;
/// Values that GNU's `low ... high` may stand for, over all cases and designators.
pub const RANGE_VALUES: u64 = 1 << 20;
pub const WARNINGS: usize = 100;
pub const ERRORS: usize = 20;
/// Statements and declarations that fail, those whose errors are not shown included.
pub const SKIPPED_ITEMS: usize = 1000;

/// How much of the caller's stack is used without asking how large it is. Asking reads `/proc` on a main thread,
/// which takes longer than compiling a small kernel.
const UNCHECKED_STACK: usize = 24 << 10;
const STACK_MARGIN: usize = 128 << 10;
const STACK_SEGMENT: usize = 2 << 20;

/// The state of one recursive walk.
pub struct Depth {
    level: u32,
    limit: u32,
    stack_base: usize,
}

impl Depth {
    pub fn new(limit: u32) -> Self {
        Self { level: 0, limit, stack_base: stack_address() }
    }
}

#[inline(always)]
fn stack_address() -> usize {
    let marker = 0u8;
    (&raw const marker).addr()
}

/// A recursive walk. Every cycle of calls in it passes through `nested`, or through `with_stack` if
/// something else bounds its depth.
pub trait Recursive: Sized {
    fn depth(&mut self) -> &mut Depth;

    /// Runs `step` one level deeper.
    #[inline]
    fn nested<T>(&mut self, pos: Pos, step: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let depth = self.depth();
        if depth.level == depth.limit {
            return too_deep(pos, depth.limit);
        }
        depth.level += 1;
        let outcome = self.with_stack(step);
        self.depth().level -= 1;
        outcome
    }

    /// Runs `step`, on a new stack segment if need be.
    #[inline]
    fn with_stack<T>(&mut self, step: impl FnOnce(&mut Self) -> T) -> T {
        let is_shallow = self.depth().stack_base.abs_diff(stack_address()) < UNCHECKED_STACK;
        if is_shallow { step(self) } else { with_room(|| step(self)) }
    }
}

#[cold]
fn with_room<T>(step: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(STACK_MARGIN, STACK_SEGMENT, step)
}

#[cold]
fn too_deep<T>(pos: Pos, limit: u32) -> Result<T> {
    fail!(pos, "nesting is deeper than the limit of {limit} levels")
}
