//! Derives every id from the coordinates of the loops around a tile, which the query `lane` gives.
//!
//! What those count depends on the [`Range`]:
//!
//! | the loops run | `lane` is | the global id is |
//! |---|---|---|
//! | work-items | the global id | `lane` |
//! | work-groups | the local id | `group_id * size + offset + lane` |
//! | work-groups, each as one *linear* row | the linear local id | the same, with local ids found by division |
//!
//! The later stages then need to know of only one thing that differs from lane to lane.

use super::{Needs, rewrite};
use crate::{MAX_GROUP_SIZE, Range, Request};
use weft_ir::*;

/// The local size to plan for when it is not known.
const ASSUMED_GROUP: [u32; 3] = [16, 1, 1];

/// What the `lane` coordinates mean: global ids, local ids, or the linear local id alone.
#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    pub range: Range,
    /// A work-group's rows would leave lanes idle or cut sub-groups, so it is run as one long row.
    pub linear: bool,
    pub sub_group_size: u16,
    flat_groups: Option<[u32; 3]>,
    global_size: Option<u32>,
}

impl Geometry {
    pub fn new(request: &Request<'_>, needs: Needs) -> Self {
        let Request { range, sub_group_size, flat_groups, global_size, .. } = *request;
        let linear = match range {
            Range::Items(_) => false,
            Range::AnyGroups => needs.sub_groups,
            Range::Groups([_, 1, 1]) => false,
            Range::Groups([x, ..]) if needs.sub_groups => x % u32::from(sub_group_size) != 0,
            Range::Groups([x, y, z]) => 2 * x.max(y).max(z) < request.target.lanes().into(),
        };
        Self { range, linear, sub_group_size, flat_groups, global_size }
    }

    /// The most work-items in a group.
    pub fn capacity(&self) -> Option<u32> {
        match self.range {
            Range::Items(_) => None,
            Range::Groups(size) => Some(size.iter().product()),
            Range::AnyGroups => Some(MAX_GROUP_SIZE),
        }
    }

    /// How far the coordinates are known, or may be expected, to run.
    pub fn extents(&self) -> [u32; 3] {
        match self.range {
            Range::Groups(size) if self.linear => [size.iter().product(), 1, 1],
            Range::Items(extents) | Range::Groups(extents) => extents,
            Range::AnyGroups => ASSUMED_GROUP,
        }
    }

    fn known_size(&self, dimension: u8) -> Option<i64> {
        let size = if let Range::Groups(size) = self.range { size } else { self.flat_groups? };
        Some(size[usize::from(dimension)].into())
    }

    fn size(&self, b: &mut Builder<'_>, axis: Axis, dimension: u8) -> Value {
        match self.known_size(dimension) {
            Some(size) => b.int(Type::I64, size),
            None => b.query(Query::Axis(axis, dimension)),
        }
    }

    /// The product of the sizes.
    fn volume(&self, b: &mut Builder<'_>, axis: Axis) -> Value {
        let [x, y, z] = [0, 1, 2].map(|dimension| self.size(b, axis, dimension));
        let plane = b.binary(Binary::Mul, x, y);
        b.binary(Binary::Mul, plane, z)
    }

    fn local_id(&self, b: &mut Builder<'_>, dimension: u8) -> Value {
        if self.known_size(dimension) == Some(1) {
            return b.int(Type::I64, 0);
        }
        if !self.linear {
            return b.query(Query::Axis(Axis::Lane, dimension));
        }
        let mut id = self.item(b);
        for step in 0..=dimension {
            let size = self.size(b, Axis::LocalSize, step);
            let size = b.convert(Convert::Wrap, Scalar::I32, size);
            id = b.binary(if step < dimension { Binary::UDiv } else { Binary::URem }, id, size);
        }
        b.convert(Convert::ZExt, Scalar::I64, id)
    }

    fn linear_id(&self, b: &mut Builder<'_>) -> Value {
        if self.linear {
            return b.query(Query::Axis(Axis::Lane, 0));
        }
        [1, 0].into_iter().fold(self.local_id(b, 2), |outer, dimension| {
            let (size, id) = (self.size(b, Axis::LocalSize, dimension), self.local_id(b, dimension));
            let before = b.binary(Binary::Mul, outer, size);
            b.binary(Binary::Add, before, id)
        })
    }

    /// The work-item's index in its group, as an `i32`.
    pub fn item(&self, b: &mut Builder<'_>) -> Value {
        let id = self.linear_id(b);
        b.convert(Convert::Wrap, Scalar::I32, id)
    }

    fn global_id(&self, b: &mut Builder<'_>, dimension: u8) -> Value {
        if let Range::Items(_) = self.range {
            return b.query(Query::Axis(Axis::Lane, dimension));
        }
        let [group, offset] = [Axis::GroupId, Axis::GlobalOffset].map(|axis| b.query(Query::Axis(axis, dimension)));
        let size = self.size(b, Axis::EnqueuedLocalSize, dimension);
        let before = b.binary(Binary::Mul, group, size);
        let first = b.binary(Binary::Add, before, offset);
        let local = self.local_id(b, dimension);
        b.binary(Binary::Add, first, local)
    }

    /// The linear id of the sub-group's first work-item, in a form that is plainly the same for all of them.
    fn sub_group_start(&self, b: &mut Builder<'_>) -> Value {
        let id = self.linear_id(b);
        let lane = b.query(Query::Fact(Fact::SubGroupLocalId));
        b.binary(Binary::Sub, id, lane)
    }

    fn whole_sub_groups(&self, b: &mut Builder<'_>, items: Value) -> Value {
        b.binary_imm(Binary::LShr, items, self.sub_group_size.ilog2().into())
    }

    fn count_sub_groups(&self, b: &mut Builder<'_>, axis: Axis) -> Value {
        let items = self.volume(b, axis);
        let padded = b.binary_imm(Binary::Add, items, i64::from(self.sub_group_size) - 1);
        self.whole_sub_groups(b, padded)
    }

    fn derive(&self, b: &mut Builder<'_>, query: Query) -> Option<Value> {
        let width = i64::from(self.sub_group_size);
        let all_full =
            self.capacity().is_some_and(|items| i64::from(items) % width == 0) && self.known_size(0).is_some();
        Some(match query {
            Query::Axis(Axis::GlobalId, dimension) => self.global_id(b, dimension),
            Query::Axis(axis @ (Axis::GroupId | Axis::LocalId), dimension) if self.flat_groups.is_some() => {
                // One of the two stands for the global id and the other is 0. In groups of one, the local id is.
                if (axis == Axis::GroupId) != (self.known_size(dimension) == Some(1)) {
                    return Some(b.int(Type::I64, 0));
                }
                let [id, offset] = [Axis::Lane, Axis::GlobalOffset].map(|axis| b.query(Query::Axis(axis, dimension)));
                b.binary(Binary::Sub, id, offset)
            }
            Query::Axis(Axis::GlobalSize, 0) => b.int(Type::I64, self.global_size?.into()),
            Query::Axis(Axis::NumGroups, 0) => b.int(Type::I64, i64::from(self.global_size?) / self.known_size(0)?),
            Query::Axis(Axis::LocalId, dimension) => self.local_id(b, dimension),
            Query::Axis(Axis::LocalSize | Axis::EnqueuedLocalSize, dimension) => {
                b.int(Type::I64, self.known_size(dimension)?)
            }
            Query::Fact(Fact::SubGroupId) => {
                let start = self.sub_group_start(b);
                self.whole_sub_groups(b, start)
            }
            Query::Fact(Fact::SubGroupSize) if all_full => b.int(Type::I64, width),
            Query::Fact(Fact::SubGroupSize) => {
                let items = self.volume(b, Axis::LocalSize);
                let start = self.sub_group_start(b);
                let left = b.binary(Binary::Sub, items, start);
                b.binary_imm(Binary::UMin, left, width)
            }
            Query::Fact(Fact::SubGroupMaxSize) => b.int(Type::I64, width),
            Query::Fact(Fact::NumSubGroups) => self.count_sub_groups(b, Axis::LocalSize),
            Query::Fact(Fact::NumEnqueuedSubGroups) => self.count_sub_groups(b, Axis::EnqueuedLocalSize),
            _ => return None,
        })
    }
}

/// Says whether a query became a constant, which may let more fold.
pub fn lower(func: &mut Function, geometry: &Geometry) -> bool {
    let mut folded = false;
    rewrite(func, |b, inst| {
        let Op::Query(query) = b.func[inst].op else { return None };
        geometry.derive(b, query).inspect(|&value| folded |= b.func.as_const(value).is_some())
    });
    folded
}
