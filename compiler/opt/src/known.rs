//! What the caller knows about every launch that the optimized kernel will serve.

use crate::loops::{GridStride, Limit};
use std::ops::RangeInclusive;
use weft_ir::analysis::Field;
use weft_ir::*;

/// No work-group is larger, on any device.
const MAX_GROUP_SIZE: u64 = 1 << 16;
const MAX_SUB_GROUP_SIZE: u64 = 64;

#[derive(Clone, Debug, Default, Hash)]
pub struct Known {
    queries: Vec<(Query, RangeInclusive<u64>)>,
    arguments: Vec<Argument>,
    unaliased: Vec<Field>,
    covered: Vec<GridStride>,
    pub(crate) is_hot: bool,
    /// Work-items are few, so loops that treat a private array as a vector are not unrolled.
    pub keeps_array_loops: bool,
}

#[derive(Clone, Debug, Default, Hash)]
struct Argument {
    bytes: Vec<Option<u8>>,
    space: Option<Space>,
}

impl Known {
    pub fn set_query(&mut self, query: Query, value: u64) {
        self.queries.push((query, value..=value));
    }

    /// The query never exceeds `max`.
    pub fn bound_query(&mut self, query: Query, max: u64) {
        self.queries.push((query, 0..=max));
    }

    pub fn set_bytes(&mut self, argument: u32, offset: usize, bytes: &[u8]) {
        let known = &mut self.argument_mut(argument).bytes;
        known.resize(known.len().max(offset + bytes.len()), None);
        known[offset..].iter_mut().zip(bytes).for_each(|(known, &byte)| *known = Some(byte));
    }

    /// Any address among the argument's bytes points into `space`.
    pub fn set_space(&mut self, argument: u32, space: Space) {
        self.argument_mut(argument).space = Some(space);
    }

    /// Nothing else among the arguments reaches the memory that this pointer does.
    pub fn set_unaliased(&mut self, pointer: Field) {
        self.unaliased.push(pointer);
    }

    /// The range [covers](GridStride::is_covered_by) the loops with this test.
    pub fn set_covered(&mut self, stride: GridStride) {
        self.covered.push(stride);
    }

    /// The kernel runs for long enough to pay for much more code.
    pub fn set_hot(&mut self) {
        self.is_hot = true;
    }

    fn argument_mut(&mut self, index: u32) -> &mut Argument {
        let index = index as usize;
        self.arguments.resize_with(self.arguments.len().max(index + 1), Argument::default);
        &mut self.arguments[index]
    }

    pub(crate) fn query(&self, query: Query) -> RangeInclusive<u64> {
        let local_size = |dimension| {
            let limit = |axis| *self.query(Query::Axis(axis, dimension)).end();
            limit(Axis::LocalSize).min(limit(Axis::EnqueuedLocalSize))
        };
        let always = match query {
            Query::Axis(Axis::LocalId, dimension) => 0..=local_size(dimension).saturating_sub(1),
            Query::Axis(Axis::LocalSize | Axis::EnqueuedLocalSize, _) => 1..=MAX_GROUP_SIZE,

            Query::Fact(Fact::WorkDim) => 1..=3,
            Query::Fact(Fact::SubGroupLocalId) => 0..=MAX_SUB_GROUP_SIZE - 1,
            Query::Fact(Fact::SubGroupSize | Fact::SubGroupMaxSize) => 1..=MAX_SUB_GROUP_SIZE,
            Query::Fact(Fact::SubGroupId | Fact::NumSubGroups | Fact::NumEnqueuedSubGroups) => 0..=MAX_GROUP_SIZE,
            _ => 0..=u64::MAX,
        };
        let stated = self.queries.iter().filter(|(about, _)| *about == query);
        stated.fold(always, |all, (_, one)| *all.start().max(one.start())..=*all.end().min(one.end()))
    }

    pub(crate) fn byte(&self, argument: u32, offset: usize) -> Option<u8> {
        *self.arguments.get(argument as usize)?.bytes.get(offset)?
    }

    pub(crate) fn is_alone_in_group(&self) -> bool {
        (0..3).all(|dimension| *self.query(Query::Axis(Axis::LocalId, dimension)).end() == 0)
    }

    pub fn space(&self, argument: u32) -> Option<Space> {
        self.arguments.get(argument as usize)?.space
    }

    pub fn is_unaliased(&self, pointer: Field) -> bool {
        self.unaliased.contains(&pointer)
    }

    pub(crate) fn has_covered_strides(&self) -> bool {
        !self.covered.is_empty()
    }

    /// A limit whose bytes are known has become a constant by now.
    pub(crate) fn covers(&self, stride: GridStride) -> bool {
        let folded = |limit| {
            let Limit::Field(field) = limit else { return None };
            let push = |word: u64, at| Some(word << 8 | u64::from(self.byte(field.argument, at)?));
            field.bytes().rev().try_fold(0, push).map(Limit::Constant)
        };
        self.covered.iter().any(|&own| GridStride { limit: folded(own.limit).unwrap_or(own.limit), ..own } == stride)
    }
}
