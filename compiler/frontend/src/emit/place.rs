//! Places: their addresses, and reading and writing them.

use super::{Binding, Emitter};
use crate::AddressSpace;
use crate::diagnostics::{Result, fail};
use crate::limits::Recursive;
use crate::tree::{Expr, ExprKind, Part, Storage, Variable};
use crate::types::{Qualified, Qualifiers, Scalar, Type};
use smallvec::SmallVec;
use spirv::{Decoration, MemoryAccess, Op, StorageClass, Word};
use weft_spirv::Id;

#[derive(Clone, Copy)]
pub struct Address<'a> {
    pub pointer: Id,
    pub ty: Type<'a>,
    pub space: AddressSpace,
    align: u32,
    is_volatile: bool,
}

impl<'a> Address<'a> {
    pub fn new(pointer: Id, object: Qualified<'a>) -> Self {
        let Qualified { ty, qualifiers } = object;
        Self { pointer, ty, space: qualifiers.space(), align: object.align(), is_volatile: qualifiers.is_volatile }
    }

    fn access(self) -> [Word; 2] {
        let volatility = if self.is_volatile { MemoryAccess::VOLATILE } else { MemoryAccess::NONE };
        [(MemoryAccess::ALIGNED | volatility).bits(), self.align]
    }
}

/// Something that can be assigned to, with its address computed.
#[derive(Clone, Copy)]
pub enum Target<'a> {
    Whole(Address<'a>),
    Lanes(Address<'a>, &'a [u8]),
    Lane(Address<'a>, Id),
}

/// The place of an `Update`, which is read when its value is first needed.
#[derive(Clone, Copy)]
pub struct Current<'a> {
    pub target: Target<'a>,
    pub value: Option<Id>,
}

fn object<'a>(place: &Expr<'a>) -> Qualified<'a> {
    place.ty.qualified(place.place.unwrap_or_default())
}

/// The place that `place` is a field or an element of.
fn container<'a>(place: &Expr<'a>) -> Option<&'a Expr<'a>> {
    match place.kind {
        ExprKind::Member(outer, _) => Some(outer),
        ExprKind::Dereference(Expr {
            kind: ExprKind::Offset(Expr { kind: ExprKind::Address(array), .. }, _), ..
        }) => Some(*array).filter(|array| matches!(array.ty, Type::Array(elements) if elements.element == place.ty)),
        _ => None,
    }
}

impl<'a> Emitter<'a, '_> {
    /// A new private object.
    pub(super) fn allocate(&mut self, object: Qualified<'a>, initializer: Option<Id>) -> Address<'a> {
        let (ty, id) = (self.pointer_type(object.ty, AddressSpace::Private), self.module.id());
        self.code.variables.push(Op::Variable, &[ty, id, StorageClass::Function as Word], initializer.as_slice());
        if object.ty.is_aggregate() || object.align() > object.ty.align() {
            self.module.decorate(id, Decoration::Alignment, &[object.align()]);
        }
        Address::new(id, object)
    }

    pub(super) fn variable_address(&mut self, variable: &'a Variable<'a>) -> Result<Address<'a>> {
        let object = variable.ty.get();
        let binding = match self.bindings[variable.index] {
            _ if variable.storage != Storage::Automatic => self.static_variable(variable)?,
            Binding::Unmet => {
                let table = variable.constant.get().filter(|_| Self::is_table(variable));
                let initializer = table.map(|data| self.composite(object.ty, data, 0, variable.pos)).transpose()?;
                let pointer = self.allocate(object, initializer).pointer;
                if self.cx.dialect.flags.contains(crate::Flags::QUOTE_SOURCE) {
                    self.module.name(pointer, variable.name);
                }
                self.bindings[variable.index] = Binding::Pointer(pointer);
                self.bindings[variable.index]
            }
            known => known,
        };
        self.bound_address(binding, object, variable)
    }

    fn bound_address(&mut self, binding: Binding, object: Qualified<'a>, variable: &Variable) -> Result<Address<'a>> {
        match binding {
            Binding::Pointer(id) => Ok(Address::new(id, object)),
            Binding::Disguised(id) => {
                let ty = self.pointer_type(object.ty, object.qualifiers.space());
                Ok(Address::new(self.raw(Op::Bitcast, ty, &[id]), object))
            }
            _ => fail!(variable.pos, "'{}' has no address", variable.name),
        }
    }

    /// The address of the copy in constant memory of a private table.
    pub(super) fn table_address(&mut self, variable: &'a Variable<'a>) -> Result<Address<'a>> {
        let own = variable.ty.get();
        let object = own.ty.qualified(Qualifiers::in_space(AddressSpace::Constant).union(own.qualifiers));
        if !self.tables.contains_key(&variable.index) {
            let binding = self.global(object, variable.constant.get(), variable)?;
            self.tables.insert(variable.index, binding);
        }
        self.bound_address(self.tables[&variable.index], object, variable)
    }

    /// The address of a place that is no part of a vector. If `only_reads`, it may be that of a copy.
    pub(super) fn address(&mut self, place: &Expr<'a>, only_reads: bool) -> Result<Address<'a>> {
        self.nested(place.pos, |this| match (place.kind, container(place)) {
            (ExprKind::Variable(variable), _) if only_reads && Self::is_table(variable) => this.table_address(variable),
            (ExprKind::Variable(variable), _) => {
                // An array may have been given its length after this use.
                let whole = this.variable_address(variable)?;
                Ok(this.retyped(whole, place.ty))
            }
            (ExprKind::Member(outer, index), _) => {
                let whole = this.address(outer, only_reads)?;
                Ok(Address {
                    align: place.align(),
                    is_volatile: object(place).qualifiers.is_volatile,
                    ..this.field(whole, index)
                })
            }
            (ExprKind::Dereference(&Expr { kind: ExprKind::Offset(_, index), .. }), Some(array)) => {
                let mut whole = this.address(array, only_reads)?;
                whole.pointer = this.confined(whole, array, Some(index));
                let index = this.index(index, place.ty)?;
                Ok(Address { align: place.align(), ..this.inside(whole, place.ty, index) })
            }
            (ExprKind::Dereference(pointer), _) => Ok(Address::new(this.value(pointer)?, object(place))),
            (ExprKind::Temporary(parts), _) => {
                let address = this.allocate(object(place), None);
                this.initialize(address, place.ty, parts).map(|()| address)
            }
            _ => fail!(place.pos, "this expression has no address"),
        })
    }

    /// The element, lane or member of type `ty` at `index`.
    pub(super) fn inside(&mut self, whole: Address<'a>, ty: Type<'a>, index: Id) -> Address<'a> {
        let pointer_type = self.pointer_type(ty, whole.space);
        let pointer = self.raw(Op::InBoundsAccessChain, pointer_type, &[whole.pointer, index]);
        Address { pointer, ty, align: whole.align.min(ty.align()), ..whole }
    }

    fn field(&mut self, whole: Address<'a>, index: usize) -> Address<'a> {
        let Type::Record(record) = whole.ty else { return whole };
        let (structure, field) = (self.structure(record), record.fields()[index]);
        let Some(&Some(member)) = structure.indices.get(index) else {
            return self.at_offset(whole, field.ty.ty, field.offset);
        };
        let index = self.word(member);
        let address = self.inside(whole, structure.members[member as usize].0, index);
        self.retyped(address, field.ty.ty)
    }

    pub(super) fn retyped(&mut self, address: Address<'a>, ty: Type<'a>) -> Address<'a> {
        if address.ty == ty {
            return address;
        }
        let (from, to) = (self.pointer_type(address.ty, address.space), self.pointer_type(ty, address.space));
        let pointer = if from == to { address.pointer } else { self.raw(Op::Bitcast, to, &[address.pointer]) };
        Address { pointer, ty, ..address }
    }

    fn at_offset(&mut self, mut address: Address<'a>, ty: Type<'a>, offset: u64) -> Address<'a> {
        if offset != 0 {
            address = self.retyped(address, Type::CHAR);
            let (bytes, count) = (self.pointer_type(Type::CHAR, address.space), self.scalar(Scalar::ULong, offset));
            address.pointer = self.raw(Op::InBoundsPtrAccessChain, bytes, &[address.pointer, count]);
            address.align = 1 << offset.trailing_zeros().min(address.align.ilog2());
        }
        self.retyped(address, ty)
    }

    pub(super) fn load(&mut self, address: Address<'a>) -> Id {
        let [access, align] = address.access();
        self.instruction(Op::Load, address.ty, &[address.pointer, access, align])
    }

    pub(super) fn store(&mut self, address: Address<'a>, value: Id) {
        let [access, align] = address.access();
        self.effect(Op::Store, &[address.pointer, value, access, align]);
    }

    /// Stores a value. An aggregate that is in memory is copied from there.
    pub(super) fn assign(&mut self, to: Address<'a>, value: &Expr<'a>) -> Result<()> {
        match value.kind {
            ExprKind::Load(_) if value.ty.size() == 0 => {}
            ExprKind::Load(place) if value.ty.is_aggregate() => {
                let (from, size) = (self.address(place, true)?, self.scalar(Scalar::ULong, value.ty.size()));
                let both =
                    Address { align: from.align.min(to.align), is_volatile: from.is_volatile || to.is_volatile, ..to };
                let [access, align] = both.access();
                self.effect(Op::CopyMemorySized, &[to.pointer, from.pointer, size, access, align]);
            }
            _ => {
                let value = self.value(value)?;
                self.store(to, value);
            }
        }
        Ok(())
    }

    pub(super) fn initialize(&mut self, address: Address<'a>, ty: Type<'a>, parts: &[Part<'a>]) -> Result<()> {
        let covered = parts.iter().try_fold(0, |end, part| (part.offset == end).then(|| end + part.value.ty.size()));
        if covered != Some(ty.size()) {
            let zero = self.null(ty);
            self.store(address, zero);
        }
        parts.iter().try_for_each(|part| {
            let destination = match ty {
                Type::Array(array) if array.element == part.value.ty && array.element.size() > 0 => {
                    let index = self.scalar(Scalar::ULong, part.offset / array.element.size());
                    self.inside(address, array.element, index)
                }
                _ => self.at_offset(address, part.value.ty, part.offset),
            };
            self.assign(destination, part.value)
        })
    }

    pub(super) fn target(&mut self, place: &Expr<'a>, only_reads: bool) -> Result<Target<'a>> {
        Ok(match place.kind {
            ExprKind::Swizzle(vector, lanes) => Target::Lanes(self.address(vector, only_reads)?, lanes),
            ExprKind::Lane(vector, index) => Target::Lane(self.address(vector, only_reads)?, self.value(index)?),
            _ => Target::Whole(self.address(place, only_reads)?),
        })
    }

    /// The address of one lane, if other work-items may be using the vector's other lanes.
    fn shared_lane(&mut self, target: Target<'a>) -> Option<Address<'a>> {
        let (vector, index) = match target {
            Target::Lanes(vector, _) | Target::Lane(vector, _) if vector.space == AddressSpace::Private => return None,
            Target::Lanes(vector, &[lane]) if lane < vector.ty.lanes() => (vector, self.word(lane.into())),
            Target::Lane(vector, index) => (vector, index),
            _ => return None,
        };
        Some(self.inside(vector, Type::of(vector.ty.element()), index))
    }

    pub(super) fn read(&mut self, target: Target<'a>) -> Id {
        match self.shared_lane(target).map_or(target, Target::Whole) {
            Target::Whole(address) => self.load(address),
            Target::Lanes(vector, lanes) => {
                let whole = self.load(vector);
                self.swizzle(whole, vector.ty, lanes)
            }
            Target::Lane(vector, index) => {
                let whole = self.load(vector);
                self.instruction(Op::VectorExtractDynamic, Type::of(vector.ty.element()), &[whole, index])
            }
        }
    }

    pub(super) fn write(&mut self, target: Target<'a>, value: Id) {
        let (vector, op, operands): (_, _, SmallVec<[Word; 18]>) = match self
            .shared_lane(target)
            .map_or(target, Target::Whole)
        {
            Target::Whole(address) => return self.store(address, value),
            Target::Lanes(vector, &[lane]) if lane >= vector.ty.lanes() => return,
            Target::Lanes(vector, lanes) if vector.space != AddressSpace::Private => {
                for (index, lane) in lanes.iter().enumerate() {
                    let part =
                        self.instruction(Op::CompositeExtract, Type::of(vector.ty.element()), &[value, index as Word]);
                    self.write(Target::Lanes(vector, std::slice::from_ref(lane)), part);
                }
                return;
            }
            Target::Lanes(vector, &[lane]) => {
                (vector, Op::CompositeInsert, [value, self.load(vector), lane.into()][..].into())
            }
            Target::Lanes(vector, lanes) => {
                let count = vector.ty.lanes();
                let source = |lane| lanes.iter().position(|&set| set == lane).map_or(lane, |at| count + at as u8);
                let picks = (0..count).map(|lane| Word::from(source(lane)));
                (vector, Op::VectorShuffle, [self.load(vector), value].into_iter().chain(picks).collect())
            }
            Target::Lane(vector, index) => {
                (vector, Op::VectorInsertDynamic, [self.load(vector), value, index][..].into())
            }
        };
        let whole = self.instruction(op, vector.ty, &operands);
        self.store(vector, whole);
    }
}
