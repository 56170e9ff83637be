//! The scalars that a kernel reads from its arguments.

use super::split_offset;
use crate::{Access, Function, Op, Space, Value};
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// A scalar argument, or a scalar at a fixed place in a larger one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Field {
    pub argument: u32,
    pub offset: u32,
    pub size: u32,
}

impl Field {
    /// The whole of an argument that is a pointer.
    pub fn pointer(argument: u32) -> Self {
        Self { argument, offset: 0, size: 8 }
    }

    /// The field that `value` is loaded from.
    pub fn of(func: &Function, value: Value) -> Option<Self> {
        let Op::Load(access @ Access { space: Space::Launch, .. }) = func[value].op else { return None };
        let (base, offset) = split_offset(func, func[value].args[0]);
        let (Op::Argument(argument), 1) = (func[base].op, func.ty(value).lanes) else { return None };
        Some(Self { argument, offset: offset.try_into().ok()?, size: access.lane_bytes(func.ty(value)) })
    }

    /// Its place within its argument.
    pub fn bytes(self) -> Range<usize> {
        self.offset as usize..self.offset as usize + self.size as usize
    }
}
