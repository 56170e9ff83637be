//! Evaluates expressions. They have no side effects, so a vector is evaluated one lane at a time.

use super::memory::{Pointer, Use};
use super::{Bug, Machine, WorkItem, arithmetic};
use crate::generator::tree::*;
use crate::number::Scalar;

/// The innermost number that has no defined value, if one is to blame.
pub type Undefined<'a> = Option<&'a Expr>;

impl<'a> Machine<'a> {
    /// A lane's bits, or for a pointer, array or structure the bits of a [`Pointer`].
    pub(super) fn value(&mut self, item: &WorkItem, node: &'a Expr, lane: usize) -> Result<u64, Undefined<'a>> {
        let bits = self.compute(item, node, lane).map_err(|inner| inner.or(node.ty.is_number().then_some(node)))?;
        // A variable or an element is judged where it is used, so that a result of `MayFlush` can be copied.
        let is_copy = matches!(node.kind, ExprKind::MayFlush | ExprKind::Variable(_) | ExprKind::Element);
        if is_copy { Ok(bits) } else { self.unflushed(node, bits) }
    }

    /// Refuses a denormal that the driver could take for zero.
    fn unflushed(&self, node: &'a Expr, bits: u64) -> Result<u64, Undefined<'a>> {
        let is_open = self.refuses_denormals && node.ty.is_number() && arithmetic::is_denormal(node.ty.scalar(), bits);
        if is_open { Err(Some(node)) } else { Ok(bits) }
    }

    fn compute(&mut self, item: &WorkItem, node: &'a Expr, lane: usize) -> Result<u64, Undefined<'a>> {
        let Expr { kind, ty, operands } = node;
        let from = operands.first().map_or(*ty, |operand| operand.ty);
        let mut operand = |index: usize, lane| {
            let bits = self.value(item, &operands[index], lane)?;
            self.unflushed(&operands[index], bits)
        };
        let bits = match *kind {
            ExprKind::Constant(bits) => Some(bits),
            ExprKind::Variable(_)
            | ExprKind::Global(_)
            | ExprKind::Field(_)
            | ExprKind::Element
            | ExprKind::Vector { .. }
            | ExprKind::StoredPointer => {
                let place = self.place(item, node)?;
                match ty {
                    Type::Array(..) | Type::Struct => Some(place.to_bits()),
                    _ => lane_of(place, *ty, lane).and_then(|(at, size)| self.memory.load(at, size, Use::Read)),
                }
            }
            ExprKind::Swizzle(ref lanes) => Some(operand(0, lanes[lane])?),
            ExprKind::Shuffle => {
                let sources = operands.len() - 1;
                let chosen = operand(sources, lane)? as usize % (sources * from.lanes());
                Some(operand(chosen / from.lanes(), chosen % from.lanes())?)
            }
            ExprKind::Compose => Some(operand(lane / from.lanes() % operands.len(), lane % from.lanes())?),
            ExprKind::MayFlush => {
                let outer = std::mem::take(&mut self.refuses_denormals);
                let bits = self.value(item, &operands[0], lane);
                self.refuses_denormals = outer;
                Some(bits?)
            }
            ExprKind::Address => {
                // To take an address is no access.
                Some(self.place(item, &operands[0]).inspect_err(|_| self.memory.bug = None)?.to_bits())
            }
            ExprKind::Offset => {
                let (pointer, bytes) = self.indexed(item, operands, 1)?;
                pointer.add(bytes).map(Pointer::to_bits)
            }
            ExprKind::Cast if *ty == Type::Bool => Some((operand(0, 0)? != 0).into()),
            ExprKind::Cast if !ty.is_number() => Some(operand(0, 0)?),
            ExprKind::Cast => arithmetic::cast(from.scalar(), ty.scalar(), operand(0, lane)?),
            ExprKind::Saturate => Some(arithmetic::saturate(from.scalar(), ty.scalar(), operand(0, lane)?)),
            ExprKind::Reinterpret if from.lanes() != ty.lanes() => {
                let (size, from_size) = (ty.scalar().size(), from.scalar().size());
                let mut bits = 0;
                for byte in (lane * size..(lane + 1) * size).rev() {
                    bits = bits << 8 | operand(0, byte / from_size)? >> (8 * (byte % from_size)) & 0xFF;
                }
                Some(bits)
            }
            ExprKind::Reinterpret => Some(operand(0, lane)?)
                .filter(|&bits| [from, *ty].iter().all(|ty| !ty.scalar().decode(bits).real().is_nan())),
            ExprKind::Query(query, dimension) => self.query(item, query, dimension.unwrap_or(0)).map(|id| id as u64),
            ExprKind::Apply(Op::Both) => Some((operand(0, 0)? != 0 && operand(1, 0)? != 0).into()),
            ExprKind::Apply(Op::Either) => Some((operand(0, 0)? != 0 || operand(1, 0)? != 0).into()),
            ExprKind::Apply(op @ (Op::Any | Op::All)) => {
                let signs = (0..from.lanes()).map(|lane| Ok(operand(0, lane)? >> (from.scalar().width() - 1)));
                let count = signs.sum::<Result<u64, Undefined>>()?;
                Some(if op == Op::Any { count > 0 } else { count == from.lanes() as u64 }.into())
            }
            ExprKind::Apply(op) => {
                let mut values = [0; 3];
                for (index, value) in values.iter_mut().enumerate().take(operands.len()) {
                    *value = operand(index, lane)?;
                }
                // Pointers into one object are in the order of their bits.
                let from = if let Type::Pointer(..) = from { Scalar::ULong.into() } else { from };
                arithmetic::apply(op, from, ty.scalar(), values)
            }
            ExprKind::Choose if from.lanes() == 1 => {
                let chosen = if operand(0, 0)? != 0 { 1 } else { 2 };
                Some(operand(chosen, lane)?)
            }
            ExprKind::Choose => {
                let sign = operand(0, lane)? >> (from.scalar().width() - 1);
                Some([operand(2, lane)?, operand(1, lane)?][sign as usize])
            }
        };
        bits.ok_or(None)
    }

    pub(super) fn place(&mut self, item: &WorkItem, node: &'a Expr) -> Result<Pointer, Undefined<'a>> {
        let (size, packed_size) = (self.program.size_of(node.ty), node.ty.scalar().size() * node.ty.lanes());
        match node.kind {
            ExprKind::Variable(variable) => Some(self.variable(item, item.function(), variable)),
            ExprKind::Global(variable) => Some(self.globals[variable]),
            ExprKind::Field(field) => {
                let whole = Pointer::from_bits(self.value(item, &node.operands[0], 0)?);
                whole.part(self.program.field_offset(field), size)
            }
            ExprKind::Swizzle(ref lanes) => {
                self.place(item, &node.operands[0])?.part(lanes[0] * node.ty.scalar().size(), size)
            }
            // A vector is loaded whole, even if only some of its lanes are wanted.
            ExprKind::Element => return self.accessed(item, &node.operands, 1, packed_size),
            ExprKind::Vector { .. } => return self.accessed(item, &node.operands, node.ty.lanes(), packed_size),
            ExprKind::StoredPointer => return self.accessed(item, &node.operands, 1, size),
            _ => None,
        }
        .ok_or(None)
    }

    /// The `size` bytes at an [index](Self::indexed). A pointer to them may move on within their array.
    fn accessed(
        &mut self,
        item: &WorkItem,
        operands: &'a [Expr],
        stride: usize,
        size: usize,
    ) -> Result<Pointer, Undefined<'a>> {
        let (pointer, bytes) = self.indexed(item, operands, stride)?;
        let place = pointer.add(bytes).filter(|place| place.range(size).is_some());
        self.memory.bug = place.is_none().then_some(Bug::OutOfBounds);
        place.ok_or(None)
    }

    /// A pointer, and the bytes in an index that counts in `stride` elements.
    fn indexed(
        &mut self,
        item: &WorkItem,
        operands: &'a [Expr],
        stride: usize,
    ) -> Result<(Pointer, i128), Undefined<'a>> {
        let pointer = Pointer::from_bits(self.value(item, &operands[0], 0)?);
        let index = operands[1].ty.scalar().decode(self.value(item, &operands[1], 0)?).integer();
        Ok((pointer, index * (stride * operands[0].ty.scalar().size()) as i128))
    }

    /// Stores what `lanes` holds. For a structure, that is the address to copy from.
    pub(super) fn store(&mut self, place: Pointer, ty: Type, lanes: [u64; MAX_LANES]) -> Result<(), Undefined<'a>> {
        if ty == Type::Struct {
            self.memory.copy(place, Pointer::from_bits(lanes[0]));
            return Ok(());
        }
        let mut lanes = lanes.into_iter().take(ty.lanes()).enumerate();
        let stored = lanes.try_for_each(|(lane, bits)| {
            let (at, size) = lane_of(place, ty, lane)?;
            self.memory.store(at, size, Use::Write, bits)
        });
        stored.ok_or(None)
    }

    pub(super) fn lanes(&mut self, item: &WorkItem, node: &'a Expr) -> Result<[u64; MAX_LANES], Undefined<'a>> {
        let mut lanes = [0; MAX_LANES];
        for (lane, bits) in lanes.iter_mut().enumerate().take(node.ty.lanes()) {
            *bits = self.value(item, node, lane)?;
        }
        Ok(lanes)
    }

    /// `None` where the answer is the driver's choice.
    fn query(&self, item: &WorkItem, query: Query, axis: usize) -> Option<usize> {
        let (range, group) = (&self.range, &self.group);
        let position = |axis: usize| group.id[axis] * range.local[axis] + item.local_id[axis];
        let sub_group_size = self.sub_group_size().filter(|_| range.has_groups);
        Some(match query {
            Query::GlobalId => range.offset[axis] + position(axis),
            Query::GlobalSize => range.global[axis],
            Query::GlobalOffset => range.offset[axis],
            Query::GlobalLinearId => (position(2) * range.global[1] + position(1)) * range.global[0] + position(0),
            _ if !range.has_groups => return None,
            Query::LocalId => item.local_id[axis],
            Query::LocalSize => group.size[axis],
            Query::GroupId => group.id[axis],
            Query::GroupCount => range.global[axis].div_ceil(range.local[axis]),
            Query::LocalLinearId => item.index,
            Query::SubGroupId => item.index / sub_group_size?,
            Query::SubGroupLocalId => item.index % sub_group_size?,
            Query::SubGroupSize => {
                let first = item.index - item.index % sub_group_size?;
                sub_group_size?.min(group.size.iter().product::<usize>() - first)
            }
        })
    }
}

/// The address and size of one lane of a number, or of a pointer or a `bool`.
fn lane_of(place: Pointer, ty: Type, lane: usize) -> Option<(Pointer, usize)> {
    let size = if ty.is_number() { ty.scalar().size() } else { size_of::<u64>() };
    Some((place.add((lane * size) as i128)?, size))
}
