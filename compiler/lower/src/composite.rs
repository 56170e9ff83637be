//! Building vectors, structs and arrays, and taking them apart. For small structs and arrays this emits nothing.

use crate::body::{Body, Lowered, is_large};
use crate::memory::Pointer;
use crate::number::Number;
use smallvec::{SmallVec, smallvec};
use std::ops::Range;
use weft_ir::{Builder, Compare, Value, Values};
use weft_spirv::spirv::Op;
use weft_spirv::{Id, Inst, Kind, Result, Type, invalid};

/// A member of a member of a composite.
struct Part<'m> {
    ty: &'m Type,
    offset: u64,
    /// Which of the composite's scalars it holds, with a vector's components counted one by one.
    scalars: Range<usize>,
    is_component: bool,
}

impl Part<'_> {
    /// Which of a small composite's `values` hold it, and at which lane of the first one it starts.
    fn locate(&self, b: &Builder, values: &[Value]) -> (Range<usize>, u16) {
        let mut ends = values.iter().scan(0, |end, &value| {
            *end += usize::from(b.ty(value).lanes);
            Some(*end)
        });
        let before = ends.clone().take_while(|&end| end <= self.scalars.start);
        let (first, start) = (before.clone().count(), before.last().unwrap_or(0));
        let last = ends.position(|end| end >= self.scalars.end).filter(|_| !self.scalars.is_empty());
        (first..last.map_or(first, |last| last + 1), (self.scalars.start - start) as u16)
    }
}

impl<'m> Body<'_, 'm> {
    pub fn composite(&mut self, inst: Inst<'m>) -> Lowered {
        let args = inst.args;
        Ok(Some(match inst.op {
            Op::CopyObject | Op::CopyLogical | Op::ExpectKHR | Op::ArithmeticFenceEXT => self.values(args[0])?,
            Op::CompositeConstruct | Op::SampledImage => self.construct(self.spirv.ty(inst.ty)?, args)?,
            Op::Image => self.values(args[0])?.into_iter().take(1).collect(),
            Op::CompositeExtract => self.extract(args[0], &args[1..])?,
            Op::CompositeInsert => self.insert(args[0], args[1], &args[2..])?,
            Op::VectorShuffle => {
                let [(_, x), (_, y)] = [self.whole(args[0])?, self.whole(args[1])?];
                if !(1..=16).contains(&(args.len() - 2)) {
                    return Err(invalid!("a shuffle has {} components", args.len() - 2));
                }
                smallvec![shuffle(&mut self.b, [x, y], &args[2..])]
            }
            Op::VectorExtractDynamic => {
                let (vector, index) = (self.operand(args[0])?, self.integer(args[1], Number::I32, false)?);
                smallvec![self.b.pick(&vector.values, index)]
            }
            Op::VectorInsertDynamic => {
                let index = self.integer(args[2], Number::I32, false)?;
                self.map(args, |b, _, [old, new]| {
                    let indices = b.splat(index, b.ty(old).lanes);
                    let positions = b.func.lane_constant(b.ty(indices), |lane| lane);
                    let is_here = b.compare(Compare::Eq, indices, positions);
                    b.select(is_here, new, old)
                })?
            }
            Op::Select => {
                let (condition, (ty, yes), no) =
                    (self.condition(args[0])?, self.typed(args[1])?, self.values(args[2])?);
                let chosen: Values = yes.iter().zip(no).map(|(&yes, no)| self.b.select(condition, yes, no)).collect();
                match chosen[..] {
                    [copy] if is_large(ty) => self.load(ty, Pointer::private(copy))?,
                    _ => chosen,
                }
            }
            _ => return Ok(None),
        }))
    }

    fn extract(&mut self, composite: Id, indices: &[u32]) -> Result<Values> {
        let (ty, values) = self.typed(composite)?;
        let part = self.part(ty, indices)?;
        if is_large(ty) {
            let pointer = Pointer::private(values[0]).offset(&mut self.b, part.offset);
            return if is_large(part.ty) { Ok(smallvec![pointer.address]) } else { self.load(part.ty, pointer) };
        }
        let (registers, lane) = part.locate(&self.b, &values);
        Ok(if part.is_component {
            smallvec![self.b.extract(values[registers.start], lane)]
        } else {
            values[registers].into()
        })
    }

    fn insert(&mut self, object: Id, composite: Id, indices: &[u32]) -> Result<Values> {
        let (mut new, (ty, mut values)) = (self.values(object)?, self.typed(composite)?);
        let part = self.part(ty, indices)?;
        if is_large(ty) {
            values[0] = self.private_copy(ty, Pointer::private(values[0]));
            let pointer = Pointer::private(values[0]).offset(&mut self.b, part.offset);
            self.store(part.ty, pointer, &new)?;
            return Ok(values);
        }
        let (registers, lane) = part.locate(&self.b, &values);
        if let ([item], true) = (&mut new[..], part.is_component)
            && let vector = values[registers.start]
            && self.b.ty(vector).is_vector()
        {
            *item = self.b.inst(weft_ir::Op::Insert(lane), self.b.ty(vector), &[vector, *item]);
        }
        Ok([&values[..registers.start], &new, &values[registers.end..]].concat().into())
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
            values.extend(if let Kind::Vector { .. } = ty.kind {
                self.operand(part)?.values
            } else {
                self.values(part)?
            });
            if values.len() as u64 > ty.scalars {
                return Err(invalid!("a composite has too many parts"));
            }
        }
        Ok(values)
    }

    fn part(&self, mut ty: &'m Type, indices: &[u32]) -> Result<Part<'m>> {
        let (mut offset, mut first, mut is_component) = (0, 0, false);
        for &index in indices {
            let member = self.spirv.member(ty, index.into())?;
            is_component = matches!(ty.kind, Kind::Vector { .. });
            (ty, offset, first) = (self.spirv.ty(member.ty)?, offset + member.offset, first + member.first_scalar);
        }
        Ok(Part { ty, offset, scalars: first as usize..(first + ty.scalars) as usize, is_component })
    }
}

/// Components of two vectors laid end to end. An index past them, which SPIR-V writes as all ones, asks for any.
fn shuffle(b: &mut Builder, sources: [Value; 2], indices: &[u32]) -> Value {
    let [first, second] = sources.map(|source| u64::from(b.ty(source).lanes));
    // The IR's operands have one length, so the shorter is padded.
    let longer = first.max(second);
    let [x, y] = sources.map(|source| match u64::from(b.ty(source).lanes) {
        own if own == longer => source,
        own => b.shuffle(source, source, &(0..longer).map(|lane| lane % own).collect::<SmallVec<[u64; 16]>>()),
    });
    let lane = |&index: &u32| match u64::from(index) {
        index if index < first => index,
        index if index < first + second => index - first + longer,
        _ => 0,
    };
    b.shuffle(x, y, &indices.iter().map(lane).collect::<SmallVec<[u64; 16]>>())
}
