//! Built-in variables. They are queries, however their pointers are cast and offset.

use crate::body::{Body, Operand};
use crate::convert::reinterpret;
use crate::number::{Number, negate, wrap_long};
use smallvec::smallvec;
use weft_ir::{Axis, Binary, Builder, Fact, Query, Type, Value, Values};
use weft_spirv::spirv::BuiltIn;
use weft_spirv::{Result, invalid, unsupported};

fn axes(b: &mut Builder, axis: Axis) -> [Value; 3] {
    [0, 1, 2].map(|dimension| b.query(Query::Axis(axis, dimension)))
}

/// As an `i32`.
pub(crate) fn fact(b: &mut Builder, fact: Fact) -> Value {
    let value = b.query(Query::Fact(fact));
    wrap_long(b, value)
}

fn linear(b: &mut Builder, position: [Value; 3], size: Axis) -> Value {
    [1, 0].into_iter().fold(position[2], |outer, dimension| {
        let size = b.query(Query::Axis(size, dimension));
        let start = b.binary(Binary::Mul, outer, size);
        b.binary(Binary::Add, start, position[usize::from(dimension)])
    })
}

pub(crate) fn local_linear_id(b: &mut Builder) -> Value {
    let position = axes(b, Axis::LocalId);
    linear(b, position, Axis::LocalSize)
}

pub(crate) fn local_linear_size(b: &mut Builder) -> Value {
    let [x, y, z] = axes(b, Axis::LocalSize);
    let area = b.binary(Binary::Mul, x, y);
    b.binary(Binary::Mul, area, z)
}

/// The places in a full sub-group that stand in this relation to this work-item, as an `i64`. Any other variable
/// means all of them.
pub(crate) fn sub_group_mask(b: &mut Builder, relation: BuiltIn) -> Value {
    let mut below = |first: i64, position: Fact| {
        let (first, position) = (b.int(Type::I64, first), b.query(Query::Fact(position)));
        let bit = b.binary(Binary::Shl, first, position);
        b.binary_imm(Binary::Add, bit, -1)
    };
    let (less, up_to) = (below(1, Fact::SubGroupLocalId), below(2, Fact::SubGroupLocalId));
    let (ones, size) = (b.int(Type::I64, -1), b.query(Query::Fact(Fact::SubGroupMaxSize)));
    let absent = negate(b, size);
    let all = b.binary(Binary::LShr, ones, absent);
    match relation {
        BuiltIn::SubgroupLtMask => less,
        BuiltIn::SubgroupLeMask => up_to,
        BuiltIn::SubgroupEqMask => b.binary(Binary::Xor, up_to, less),
        BuiltIn::SubgroupGeMask => b.binary(Binary::Xor, all, less),
        BuiltIn::SubgroupGtMask => b.binary(Binary::Xor, all, up_to),
        _ => all,
    }
}

/// A variable's contents, as 64-bit words.
fn words(b: &mut Builder, variable: BuiltIn) -> Result<Values> {
    use BuiltIn::*;
    let axis = |b: &mut Builder, axis| Values::from_slice(&axes(b, axis));
    let fact = |b: &mut Builder, fact| smallvec![b.query(Query::Fact(fact))];
    Ok(match variable {
        GlobalInvocationId => axis(b, Axis::GlobalId),
        LocalInvocationId => axis(b, Axis::LocalId),
        WorkgroupId => axis(b, Axis::GroupId),
        GlobalOffset => axis(b, Axis::GlobalOffset),
        GlobalSize => axis(b, Axis::GlobalSize),
        WorkgroupSize => axis(b, Axis::LocalSize),
        EnqueuedWorkgroupSize => axis(b, Axis::EnqueuedLocalSize),
        NumWorkgroups => axis(b, Axis::NumGroups),
        WorkDim => fact(b, Fact::WorkDim),
        SubgroupLocalInvocationId => fact(b, Fact::SubGroupLocalId),
        SubgroupId => fact(b, Fact::SubGroupId),
        SubgroupSize => fact(b, Fact::SubGroupSize),
        SubgroupMaxSize => fact(b, Fact::SubGroupMaxSize),
        NumSubgroups => fact(b, Fact::NumSubGroups),
        NumEnqueuedSubgroups => fact(b, Fact::NumEnqueuedSubGroups),
        LocalInvocationIndex => smallvec![local_linear_id(b)],
        GlobalLinearId => {
            let (ids, offsets) = (axes(b, Axis::GlobalId), axes(b, Axis::GlobalOffset));
            let position = [0, 1, 2].map(|dimension| b.binary(Binary::Sub, ids[dimension], offsets[dimension]));
            smallvec![linear(b, position, Axis::GlobalSize)]
        }
        SubgroupEqMask | SubgroupGeMask | SubgroupGtMask | SubgroupLeMask | SubgroupLtMask => {
            smallvec![sub_group_mask(b, variable), b.int(Type::I64, 0)]
        }
        _ => return Err(unsupported!("the built-in variable {variable:?}")),
    })
}

impl Body<'_, '_> {
    pub fn load_built_in(&mut self, variable: BuiltIn, offset: Value, ty: &weft_spirv::Type) -> Result<Values> {
        let (number, b) = (self.number(ty)?, &mut self.b);
        if !matches!(number, Number::Int(8 | 16 | 32 | 64)) {
            return Err(invalid!("the built-in variable {variable:?} is read as something other than integers"));
        }
        let words = Operand { number: Number::I64, values: words(b, variable)? };
        let parts = reinterpret(b, &words, number)?;
        let first = b.binary_imm(Binary::LShr, offset, number.bytes().ilog2().into());
        let component = |component| {
            let index = b.binary_imm(Binary::Add, first, component as i64);
            b.pick(&parts, index)
        };
        Ok((0..ty.scalars).map(component).collect())
    }
}
