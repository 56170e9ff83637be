//! Where in the source an instruction comes from.

use crate::{Func, Module, PackedOption};
use cranelift_entity::entity_impl;
use std::fmt::{self, Display};

/// A place in one of [`Module::files`]. Line 0 is nowhere, and column 0 is the whole line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location {
    pub file: u32,
    pub line: u32,
    pub column: u32,
    /// The call whose place the instruction has taken, if its function was inlined.
    pub inlined_at: PackedOption<InlinedCall>,
}

/// One of [`Module::inlined_calls`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InlinedCall(u32);
entity_impl!(InlinedCall, "call");

#[derive(Clone, Copy, Debug)]
pub struct InlinedCallData {
    pub callee: Func,
    /// Where the call stood, which may itself be in an inlined function.
    pub location: Location,
}

impl Location {
    pub fn is_known(self) -> bool {
        self.line != 0
    }
}

impl Module {
    /// The inlined calls that lead to a location, from the innermost out.
    pub fn calls_leading_to(&self, location: Location) -> impl Iterator<Item = InlinedCallData> {
        let call_of = |location: Location| location.inlined_at.map(|call| self.inlined_calls[call]);
        std::iter::successors(call_of(location), move |call| call_of(call.location))
    }

    /// For example `util.h:3:12, inlined at blur.cl:20:9`.
    pub fn display_location(&self, location: Location) -> impl Display {
        let place = |f: &mut fmt::Formatter<'_>, Location { file, line, column, .. }| {
            write!(f, "{}:{line}:{column}", self.files.get(file as usize).map_or("", String::as_str).escape_debug())
        };
        fmt::from_fn(move |f| {
            place(f, location)?;
            self.calls_leading_to(location).try_for_each(|call| {
                f.write_str(", inlined at ")?;
                place(f, call.location)
            })
        })
    }
}
