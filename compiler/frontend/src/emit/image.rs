//! Reading and querying images.

use super::Emitter;
use crate::builtins::ImageQuery;
use crate::diagnostics::{Result, fail};
use crate::preprocess::{FIRST_CHANNEL_ORDER, FIRST_CHANNEL_TYPE};
use crate::tree::Expr;
use crate::types::{Scalar, Type};
use spirv::{ImageOperands, Op};
use weft_spirv::Id;

impl<'a> Emitter<'a, '_> {
    pub(super) fn read_image(&mut self, arguments: &[&Expr<'a>], ty: Type<'a>) -> Result<Id> {
        let ids = self.values(arguments)?;
        let [image, sampler, coordinate] = ids[..] else { return Ok(self.instruction(Op::ImageRead, ty, &ids)) };
        let image_type = self.type_id(arguments[0].ty);
        let sampled_type = self.module.ty(Op::TypeSampledImage, &[image_type]);
        let (sampled, level) =
            (self.raw(Op::SampledImage, sampled_type, &[image, sampler]), self.scalar(Scalar::Float, 0));
        // Sampling gives four components even from a depth image.
        let texel = Type::Arithmetic(ty.element(), 4);
        let color = self.instruction(
            Op::ImageSampleExplicitLod,
            texel,
            &[sampled, coordinate, ImageOperands::LOD.bits(), level],
        );
        Ok(if ty.is_vector() { color } else { self.swizzle(color, texel, &[0]) })
    }

    pub(super) fn query_image(&mut self, query: ImageQuery, image: &Expr<'a>, ty: Type<'a>) -> Result<Id> {
        let Type::Image(shape, _) = image.ty else { fail!(image.pos, "expected an image") };
        let image = self.value(image)?;
        let lanes: &[u8] = match query {
            ImageQuery::ChannelOrder => return Ok(self.enumerated(Op::ImageQueryOrder, image, FIRST_CHANNEL_ORDER)),
            ImageQuery::ChannelType => return Ok(self.enumerated(Op::ImageQueryFormat, image, FIRST_CHANNEL_TYPE)),
            ImageQuery::Extent(axis) => &[axis],
            ImageQuery::Layers => &[shape.dimensions],
            ImageQuery::Dimensions => &[0, 1, 2, 3][..ty.lanes().into()],
        };
        let sizes = Type::Arithmetic(Scalar::UInt, shape.dimensions + u8::from(shape.is_array));
        let all = if shape.is_buffer {
            self.instruction(Op::ImageQuerySize, sizes, &[image])
        } else {
            let level = self.word(0);
            self.instruction(Op::ImageQuerySizeLod, sizes, &[image, level])
        };
        let mut value = self.swizzle(all, sizes, lanes);
        if lanes.len() == 4 {
            let zero = self.word(0);
            value = self.instruction(Op::CompositeInsert, ty, &[zero, value, 3]);
        }
        Ok(self.convert(value, Type::Arithmetic(Scalar::UInt, ty.lanes()), ty))
    }

    /// A query whose answer the API numbers from `first`, and SPIR-V from 0.
    fn enumerated(&mut self, op: Op, image: Id, first: u32) -> Id {
        let operands = [self.instruction(op, Type::INT, &[image]), self.word(first)];
        self.instruction(Op::IAdd, Type::INT, &operands)
    }
}
