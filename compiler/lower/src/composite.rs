//! Building vectors, structs and arrays, and taking them apart. Unless they are large, this emits nothing.

use crate::body::{Body, Lowered, is_large};
use crate::memory::Pointer;
use crate::number::{Number, pick};
use smallvec::smallvec;
use std::ops::Range;
use weft_ir::{Compare, Values};
use weft_spirv::spirv::Op;
use weft_spirv::{Id, Inst, Result, Type, invalid};

/// A member of a member of a composite.
struct Part<'m> {
    ty: &'m Type,
    offset: u64,
    scalars: Range<usize>,
}

impl<'m> Body<'_, 'm> {
    pub fn composite(&mut self, inst: Inst<'m>) -> Lowered {
        let args = inst.args;
        Ok(Some(match inst.op {
            Op::CopyObject | Op::CopyLogical | Op::ExpectKHR | Op::ArithmeticFenceEXT => self.values(args[0])?,
            Op::CompositeConstruct | Op::SampledImage => self.construct(self.spirv.ty(inst.ty)?, args)?,
            Op::Image => self.values(args[0])?.into_iter().take(1).collect(),
            Op::CompositeExtract => {
                let (ty, values) = self.typed(args[0])?;
                let part = self.part(ty, &args[1..])?;
                if is_large(ty) {
                    let pointer = Pointer::private(values[0]).offset(&mut self.b, part.offset);
                    if is_large(part.ty) { smallvec![pointer.address] } else { self.load(part.ty, pointer)? }
                } else {
                    values[part.scalars].into()
                }
            }
            Op::CompositeInsert => {
                let (new, (ty, mut values)) = (self.values(args[0])?, self.typed(args[1])?);
                let part = self.part(ty, &args[2..])?;
                if is_large(ty) {
                    values[0] = self.private_copy(ty, Pointer::private(values[0]));
                    let pointer = Pointer::private(values[0]).offset(&mut self.b, part.offset);
                    self.store(part.ty, pointer, &new)?;
                    values
                } else {
                    [&values[..part.scalars.start], &new, &values[part.scalars.end..]].concat().into()
                }
            }
            Op::VectorShuffle => {
                let mut both = self.operand(args[0])?.values;
                both.extend(self.operand(args[1])?.values);
                // An index of all ones asks for any component.
                args[2..].iter().map(|&index| *both.get(index as usize).unwrap_or(&both[0])).collect()
            }
            Op::VectorExtractDynamic => {
                let (vector, index) = (self.operand(args[0])?, self.integer(args[1], Number::I32, false)?);
                smallvec![pick(&mut self.b, &vector.values, index)]
            }
            Op::VectorInsertDynamic => {
                let (index, mut position) = (self.integer(args[2], Number::I32, false)?, 0);
                self.map(args, |b, _, [old, new]| {
                    let is_here = b.compare_imm(Compare::Eq, index, position);
                    position += 1;
                    b.select(is_here, new, old)
                })?
            }
            Op::Select => {
                let (condition, (ty, yes), no) =
                    (self.condition(args[0])?, self.typed(args[1])?, self.values(args[2])?);
                let select = |(index, (&yes, no))| self.b.select(condition.component(index), yes, no);
                let chosen: Values = yes.iter().zip(no).enumerate().map(select).collect();
                match chosen[..] {
                    [copy] if is_large(ty) => self.load(ty, Pointer::private(copy))?,
                    _ => chosen,
                }
            }
            _ => return Ok(None),
        }))
    }

    pub fn construct(&mut self, ty: &Type, parts: &[Id]) -> Result<Values> {
        if is_large(ty) {
            let copy = self.slot(ty.size, ty.align);
            for (index, &part) in (0..).zip(parts) {
                let pointer = Pointer::private(copy).offset(&mut self.b, self.spirv.member(ty, index)?.offset);
                self.store_id(pointer, part)?;
            }
            return Ok(smallvec![copy]);
        }
        let mut values = Values::new();
        for &part in parts {
            values.extend(self.values(part)?);
            if values.len() as u64 > ty.scalars {
                return Err(invalid!("a composite has too many parts"));
            }
        }
        Ok(values)
    }

    fn part(&self, mut ty: &'m Type, indices: &[u32]) -> Result<Part<'m>> {
        let (mut offset, mut first) = (0, 0);
        for &index in indices {
            let member = self.spirv.member(ty, index.into())?;
            (ty, offset, first) = (self.spirv.ty(member.ty)?, offset + member.offset, first + member.first_scalar);
        }
        Ok(Part { ty, offset, scalars: first as usize..(first + ty.scalars) as usize })
    }
}
