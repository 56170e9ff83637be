//! Variables, pointers, loads and stores.

use crate::body::{Body, Origin, Register, is_large};
use crate::notes;
use crate::number::{Number, element, unless};
use smallvec::smallvec;
use weft_ir::{Access, Alignment, Binary, Builder, Op, SlotData, Space, Value, Values};
use weft_spirv::spirv::{self, BuiltIn, Decoration, MemoryAccess, MemorySemantics};
use weft_spirv::{Id, Inst, Kind, Result, StorageClass, Type, invalid, unsupported};

#[derive(Clone, Copy)]
pub(crate) struct Pointer {
    pub address: Value,
    pub space: Space,
    align: Alignment,
    volatile: bool,
}

/// The space that a pointer's type names.
pub(crate) fn space(pointer: &Type) -> Result<Space> {
    let Kind::Pointer { class, .. } = pointer.kind else { return Err(invalid!("an operand is not a pointer")) };
    Ok(match class {
        StorageClass::Function => Space::Private,
        StorageClass::Workgroup => Space::Local,
        StorageClass::CrossWorkgroup | StorageClass::DeviceOnlyINTEL | StorageClass::HostOnlyINTEL => Space::Global,
        StorageClass::UniformConstant | StorageClass::Input => Space::Constant,
        StorageClass::Generic | StorageClass::CodeSectionINTEL => Space::Generic,
        _ => return Err(unsupported!("the storage class {class:?}")),
    })
}

/// The accesses that cover an integer, each as its offset and its size. Only odd widths have more than one.
fn pieces(number: Number) -> impl Iterator<Item = (i64, Number)> {
    let bytes = number.bytes();
    let sizes = [8, 4, 2, 1].into_iter().filter(move |size| bytes & size != 0);
    sizes.map(move |size| ((bytes & !(2 * size - 1)).into(), Number::Int(8 * size)))
}

impl Pointer {
    pub fn new(address: Value, space: Space) -> Self {
        Self { address, space, align: Alignment::ANY, volatile: false }
    }

    pub fn private(address: Value) -> Self {
        Self::new(address, Space::Private)
    }

    pub fn offset(self, b: &mut Builder, bytes: u64) -> Self {
        Self { address: b.ptr_add_imm(self.address, bytes as i64), align: self.align.at_offset(bytes), ..self }
    }

    pub fn element(self, b: &mut Builder, index: Value, size: u64) -> Self {
        Self { address: element(b, self.address, index, size), align: self.align.at_offset(size), ..self }
    }

    pub fn aligned_to(self, bytes: u32) -> Self {
        Self { align: Alignment::of(bytes.max(1).into()), ..self }
    }

    fn access(self) -> Access {
        Access { align: self.align, volatile: self.volatile, ..Access::new(self.space) }
    }

    pub fn load(self, b: &mut Builder, number: Number) -> Value {
        if number.is_plain() {
            return b.load(self.access(), number.ty(), self.address);
        }
        let whole = Number::Int(8 * number.bytes());
        let mut bits = b.int(whole.ty(), 0);
        for (offset, piece) in pieces(number) {
            let part = self.offset(b, offset as u64).load(b, piece);
            let part = piece.resize(b, part, whole, false);
            let part = b.binary_imm(Binary::Shl, part, 8 * offset);
            bits = b.binary(Binary::Or, bits, part);
        }
        if number == Number::Bool { number.with_bits(b, bits) } else { number.wrap(b, bits) }
    }

    pub fn store(self, b: &mut Builder, number: Number, value: Value) {
        if number.is_plain() {
            return b.store(self.access(), self.address, value);
        }
        let bits = number.bits_of(b, value);
        for (offset, piece) in pieces(number) {
            let part = b.binary_imm(Binary::LShr, bits, 8 * offset);
            let part = number.int().resize(b, part, piece, false);
            self.offset(b, offset as u64).store(b, piece, part);
        }
    }

    /// A vector, or a scalar if `lanes` is 1.
    pub fn load_lanes(self, b: &mut Builder, number: Number, lanes: u16) -> Value {
        if number.is_plain() {
            return b.load(self.access(), number.ty().by(lanes), self.address);
        }
        let lanes: Values = (0..lanes).map(|lane| self.lane(b, number, lane).load(b, number)).collect();
        b.assemble(&lanes)
    }

    pub fn store_lanes(self, b: &mut Builder, number: Number, value: Value) {
        if number.is_plain() {
            return self.store(b, number, value);
        }
        for (lane, component) in (0..).zip(b.lanes_of(value)) {
            self.lane(b, number, lane).store(b, number, component);
        }
    }

    fn lane(self, b: &mut Builder, number: Number, lane: u16) -> Self {
        self.offset(b, u64::from(lane) * u64::from(number.bytes().next_power_of_two()))
    }

    /// Copies to here.
    pub fn copy(self, b: &mut Builder, from: Self, size: u64) {
        let size = b.int(weft_ir::Type::I64, size as i64);
        b.inst(Op::Copy(self.space, from.space), weft_ir::Type::VOID, &[self.address, from.address, size]);
    }

    pub fn clear(self, b: &mut Builder, size: u64) {
        let args = [self.address, b.int(weft_ir::Type::I32, 0), b.int(weft_ir::Type::I64, size as i64)];
        b.inst(Op::Fill(self.space), weft_ir::Type::VOID, &args);
    }

    /// With what the memory operands of a load or a store say. Unless they give an alignment, it is that of `ty`.
    fn with_access(self, operands: &[u32], ty: &Type) -> Self {
        let mask = MemoryAccess::from_bits_truncate(operands.first().copied().unwrap_or(0));
        let align = operands.get(1).filter(|_| mask.contains(MemoryAccess::ALIGNED)).unwrap_or(&ty.align);
        Self { volatile: mask.contains(MemoryAccess::VOLATILE), ..self.aligned_to(*align) }
    }
}

impl<'m> Body<'_, 'm> {
    /// Translates the instruction if it is one of these. They define their own results, with a pointer's origin.
    pub fn memory(&mut self, inst: Inst<'m>) -> Result<bool> {
        use spirv::Op::*;
        let args = inst.args;
        let (values, origin) = match inst.op {
            Variable => self.variable(inst)?,
            Load => {
                let (ty, entry) = (self.spirv.ty(inst.ty)?, self.entry(args[0])?);
                let values = if let Origin::BuiltIn(built_in) = entry.origin {
                    self.load_built_in(built_in, self.held(entry)[0], ty)?
                } else {
                    let pointer = self.pointer(args[0])?.with_access(&args[1..], ty);
                    self.load(ty, pointer)?
                };
                (values, Origin::Unknown)
            }
            Store => {
                let pointer = self.pointer(args[0])?.with_access(&args[2..], self.pointee(args[0])?);
                return self.store_id(pointer, args[1]).map(|()| true);
            }
            CopyMemory => {
                let (to, from, size) = (self.pointer(args[0])?, self.pointer(args[1])?, self.pointee(args[0])?.size);
                to.copy(&mut self.b, from, size);
                return Ok(true);
            }
            CopyMemorySized => {
                let (to, from) = (self.pointer(args[0])?, self.pointer(args[1])?);
                let size = self.integer(args[2], Number::I64, false)?;
                self.b.inst(Op::Copy(to.space, from.space), weft_ir::Type::VOID, &[to.address, from.address, size]);
                return Ok(true);
            }
            AccessChain | InBoundsAccessChain => self.access_chain(args[0], None, &args[1..])?,
            PtrAccessChain | InBoundsPtrAccessChain => self.access_chain(args[0], Some(args[1]), &args[2..])?,
            // llvm-spirv writes CLK_NULL_RESERVE_ID and CLK_NULL_EVENT as if they were pointers.
            GenericCastToPtr
                if matches!(self.spirv.ty(inst.ty)?.kind, Kind::Opaque(TypeReserveId | TypeDeviceEvent)) =>
            {
                (self.values(args[0])?, Origin::Unknown)
            }
            PtrCastToGeneric | GenericCastToPtr => self.cast(args[0], space(self.spirv.ty(inst.ty)?)?)?,
            Bitcast | CopyObject if self.is_pointer(args[0])? && space(self.spirv.ty(inst.ty)?).is_ok() => {
                let (mut values, origin) = self.cast(args[0], space(self.spirv.ty(inst.ty)?)?)?;
                values[0] = self.note_member(inst.id, values[0]);
                (values, origin)
            }
            GenericCastToPtrExplicit => {
                let (pointer, wanted) = (self.pointer(args[0])?, space(self.spirv.ty(inst.ty)?)?);
                let inside = self.is_in(pointer, wanted);
                let null = self.b.int(weft_ir::Type::I64, 0);
                let address = self.cast(args[0], wanted)?.0[0];
                (smallvec![self.b.select(inside, address, null)], Origin::Unknown)
            }
            GenericPtrMemSemantics => {
                let pointer = self.pointer(args[0])?;
                let is_local = self.is_in(pointer, Space::Local);
                let global = self.b.int(weft_ir::Type::I32, MemorySemantics::CROSS_WORKGROUP_MEMORY.bits().into());
                let semantics = unless(&mut self.b, global, is_local, MemorySemantics::WORKGROUP_MEMORY.bits().into());
                (smallvec![semantics], Origin::Unknown)
            }
            PtrDiff => {
                let (size, (to, _)) = (self.pointee(args[0])?.size, self.shape(inst)?);
                let values = self.map(args, |b, _, [x, y]| {
                    let bytes = b.binary(Binary::Sub, x, y);
                    let count = b.binary_imm(Binary::SDiv, bytes, size as i64);
                    Number::I64.resize(b, count, to, true)
                })?;
                (values, Origin::Unknown)
            }
            SizeOf => {
                let (size, (to, _)) = (self.pointee(args[0])?.size, self.shape(inst)?);
                (smallvec![self.b.int(to.ty(), size as i64)], Origin::Unknown)
            }
            _ => return Ok(false),
        };
        self.define(inst, &values, origin).map(|()| true)
    }

    pub fn slot(&mut self, size: u64, align: u32) -> Value {
        let slot = self.b.func.slots.push(SlotData { size, align });
        self.b.inst(Op::Slot(slot), weft_ir::Type::I64, &[])
    }

    pub fn private_copy(&mut self, ty: &Type, from: Pointer) -> Value {
        let copy = self.slot(ty.size, ty.align);
        Pointer::private(copy).copy(&mut self.b, from, ty.size);
        copy
    }

    fn variable(&mut self, inst: Inst) -> Result<(Values, Origin)> {
        if inst.args[0] == StorageClass::Function as u32 {
            let (ty, align) = self.program.variable_type(inst)?;
            let address = self.slot(ty.size, align);
            if self.program.options.notes {
                self.note(&(notes::VARIABLE.to_owned() + &self.program.source_name(inst.id)), &[address]);
            }
            if let Some(&initializer) = inst.args.get(1) {
                self.store_id(Pointer::private(address), initializer)?;
            }
            return Ok((smallvec![address], Origin::Unknown));
        }
        if let Some(number) = self.spirv.decoration(inst.id, Decoration::BuiltIn) {
            let built_in = BuiltIn::from_u32(number).ok_or_else(|| unsupported!("the built-in variable {number}"))?;
            return Ok((smallvec![self.b.int(weft_ir::Type::I64, 0)], Origin::BuiltIn(built_in)));
        }
        let global = self.program.variable(inst.id)?;
        Ok((smallvec![self.b.inst(Op::Global(global), weft_ir::Type::I64, &[])], Origin::Unknown))
    }

    fn is_pointer(&mut self, id: Id) -> Result<bool> {
        Ok(matches!(self.entry(id)?.ty.kind, Kind::Pointer { .. }))
    }

    pub fn pointee(&mut self, pointer: Id) -> Result<&'m Type> {
        match self.entry(pointer)?.ty.kind {
            Kind::Pointer { pointee, .. } => self.spirv.ty(pointee),
            _ => Err(invalid!("%{pointer} is not a pointer")),
        }
    }

    /// A pointer's address and origin, for a result that points into the same object.
    fn same_pointer(&mut self, id: Id) -> Result<(Values, Origin)> {
        let entry = self.entry(id)?;
        let is_code = |pointee| self.spirv.ty(pointee).is_ok_and(|ty| ty.kind == Kind::Opaque(spirv::Op::TypeFunction));
        let origin = match (space(entry.ty)?, entry.origin) {
            _ if matches!(entry.ty.kind, Kind::Pointer { pointee, .. } if is_code(pointee)) => Origin::Code,
            (Space::Generic, origin) | (_, origin @ (Origin::BuiltIn(_) | Origin::Code)) => origin,
            (space, _) => Origin::Space(space),
        };
        Ok((self.held(entry).into(), origin))
    }

    /// A cast to the generic space is put off; see [`Origin::Space`].
    fn cast(&mut self, id: Id, to: Space) -> Result<(Values, Origin)> {
        let (mut values, origin) = self.same_pointer(id)?;
        if origin == Origin::Unknown && to != Space::Generic {
            values[0] = self.b.inst(Op::Cast(Space::Generic, to), weft_ir::Type::I64, &values);
        }
        Ok((values, origin))
    }

    pub fn pointer(&mut self, id: Id) -> Result<Pointer> {
        match self.same_pointer(id)? {
            (values, Origin::Space(space)) => Ok(Pointer::new(values[0], space)),
            (values, Origin::Unknown) => Ok(Pointer::new(values[0], Space::Generic)),
            (_, Origin::Code) => Err(invalid!("%{id} points to a function, and is used as a pointer to data")),
            (_, Origin::BuiltIn(built_in)) => Err(unsupported!("this use of the built-in variable {built_in:?}")),
        }
    }

    /// The pointer that a call goes through.
    pub fn address_of_code(&mut self, id: Id) -> Result<Value> {
        Ok(self.same_pointer(id)?.0[0])
    }

    fn is_in(&mut self, pointer: Pointer, space: Space) -> Value {
        match pointer.space {
            Space::Generic => self.b.inst(Op::InSpace(space), weft_ir::Type::BOOL, &[pointer.address]),
            known => self.b.bool(known == space),
        }
    }

    /// The constant part of the offset is added last, where an addressing mode can take it.
    fn access_chain(&mut self, base: Id, step: Option<Id>, indices: &[Id]) -> Result<(Values, Origin)> {
        let (mut values, origin) = self.same_pointer(base)?;
        let (mut ty, mut constant) = (self.pointee(base)?, 0u64);
        for (position, &index) in step.iter().chain(indices).enumerate() {
            match ty.kind {
                _ if position == 0 && step.is_some() => {}
                Kind::Array { element, .. } | Kind::Vector { element, .. } => ty = self.spirv.ty(element)?,
                _ => {
                    let member = self.spirv.member(ty, self.spirv.integer(index)?)?;
                    (ty, constant) = (self.spirv.ty(member.ty)?, constant.wrapping_add(member.offset));
                    continue;
                }
            }
            let index = self.integer(index, Number::I64, true)?;
            match self.b.func.as_const(index) {
                Some(index) => constant = constant.wrapping_add(index.wrapping_mul(ty.size)),
                None => values[0] = element(&mut self.b, values[0], index, ty.size),
            }
        }
        values[0] = self.b.ptr_add_imm(values[0], constant as i64);
        Ok((values, origin))
    }

    pub fn load(&mut self, ty: &Type, pointer: Pointer) -> Result<Values> {
        if is_large(ty) {
            return Ok(smallvec![self.private_copy(ty, pointer)]);
        }
        let layout = self.layout(ty)?;
        let b = &mut self.b;
        Ok(layout
            .iter()
            .map(|&Register { number, lanes, offset }| pointer.offset(b, offset).load_lanes(b, number, lanes))
            .collect())
    }

    pub fn store(&mut self, ty: &Type, pointer: Pointer, values: &[Value]) -> Result<()> {
        if !values.iter().map(|&value| self.b.ty(value)).eq(self.registers(ty)?) {
            return Err(invalid!("a value does not have the type of the place that it goes to"));
        }
        if is_large(ty) {
            pointer.copy(&mut self.b, Pointer::private(values[0]), ty.size);
            return Ok(());
        }
        for (&Register { number, offset, .. }, &value) in self.layout(ty)?.iter().zip(values) {
            pointer.offset(&mut self.b, offset).store_lanes(&mut self.b, number, value);
        }
        Ok(())
    }

    /// Stores a value. A large constant goes straight to its place, without a private copy.
    pub fn store_id(&mut self, pointer: Pointer, id: Id) -> Result<()> {
        if self.spirv.is_declaration(id)
            && let inst = self.spirv.definition(id)?
            && inst.op != spirv::Op::SpecConstantOp
            && is_large(self.spirv.ty(inst.ty)?)
        {
            return self.store_large_constant(pointer, inst);
        }
        let (ty, values) = self.typed(id)?;
        self.store(ty, pointer, &values)
    }
}
