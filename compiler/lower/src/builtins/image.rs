//! Images. The library reads and writes four singles or 32-bit integers at three coordinates.

use crate::body::{Body, Lowered};
use crate::memory::Pointer;
use crate::number::Number;
use smallvec::smallvec;
use weft_ir::{Type, Value, Values};
use weft_spirv::spirv::Op;
use weft_spirv::{Dim, Id, Inst, Kind, Result, invalid, unsupported};

const LAYERS: i64 = 3;

struct Image {
    /// The descriptor's address, and the sampler if there is one.
    handles: Values,
    dimensions: i64,
    arrayed: bool,
}

/// What the library uses in place of a type, and its name there.
fn library_type(number: Number) -> Result<(Number, &'static str)> {
    match number {
        Number::HALF | Number::SINGLE => Ok((Number::SINGLE, "f32")),
        Number::I32 => Ok((Number::I32, "i32")),
        _ => Err(invalid!("a texel or a coordinate has {} bits", number.bits())),
    }
}

impl<'m> Body<'_, 'm> {
    pub fn image(&mut self, inst: Inst<'m>) -> Lowered {
        let Inst { op, args, .. } = inst;
        let values = match op {
            Op::ImageRead | Op::ImageSampleExplicitLod => {
                let (number, count) = self.shape(inst)?;
                let (texel, suffix) = library_type(number)?;
                let (mut call, coordinate) = self.texel_arguments(op, args)?;
                let name = match op {
                    Op::ImageRead => format!("image_read_{suffix}"),
                    _ => format!("image_sample_{suffix}_{coordinate}"),
                };
                let result = Pointer::private(self.slot(16, 4));
                call.push(result.address);
                self.call_library(&name, Type::VOID, &call);
                let b = &mut self.b;
                let channel = |index| {
                    let value = result.offset(b, 4 * index).load(b, texel);
                    number.pack(b, value)
                };
                (0..count.min(4) as u64).map(channel).collect()
            }
            Op::ImageWrite => {
                let ((mut call, _), (suffix, channels)) = (self.texel_arguments(op, args)?, self.padded(args[2], 4)?);
                call.extend(channels);
                self.call_library(&format!("image_write_{suffix}"), Type::VOID, &call);
                Values::new()
            }
            Op::ImageQuerySize | Op::ImageQuerySizeLod => {
                let (image, (number, count)) = (self.image_operand(args[0])?, self.shape(inst)?);
                let size = |axis| {
                    let axis = self.b.int(Type::I32, axis);
                    let size = self.call_library("image_size", Type::I32, &[image.handles[0], axis]);
                    Number::I32.resize(&mut self.b, size, number, false)
                };
                (0..image.dimensions).chain(image.arrayed.then_some(LAYERS)).take(count).map(size).collect()
            }
            Op::ImageQueryFormat | Op::ImageQueryOrder => {
                let name = if op == Op::ImageQueryFormat { "image_type" } else { "image_order" };
                let image = self.image_operand(args[0])?;
                smallvec![self.call_library(name, Type::I32, &image.handles[..1])]
            }
            Op::ImageQueryLevels | Op::ImageQuerySamples => smallvec![self.b.int(self.shape(inst)?.0.ty(), 1)],
            Op::SubgroupImageBlockReadINTEL | Op::SubgroupImageBlockWriteINTEL => self.image_block(inst)?,
            _ => return Ok(None),
        };
        Ok(Some(values))
    }

    fn image_operand(&mut self, id: Id) -> Result<Image> {
        let (ty, handles) = self.typed(id)?;
        let (Kind::Image(image) | Kind::SampledImage(image)) = ty.kind else {
            return Err(invalid!("%{id} is not an image"));
        };
        let dimensions = match image.dim {
            _ if image.multisampled => return Err(unsupported!("a multisampled image")),
            Dim::Dim1D | Dim::DimBuffer => 1,
            Dim::Dim2D => 2,
            Dim::Dim3D => 3,
            other => return Err(unsupported!("an image of {other:?}")),
        };
        Ok(Image { handles, dimensions, arrayed: image.arrayed })
    }

    /// An operand in the library's type, cut or filled with zeros to this many components.
    fn padded(&mut self, id: Id, count: usize) -> Result<(&'static str, Values)> {
        let operand = self.operand(id)?;
        let (number, suffix) = library_type(operand.number)?;
        let mut values: Values = operand.values.iter().map(|&x| operand.number.unpack(&mut self.b, x)).collect();
        values.resize(count, self.b.int(number.ty(), 0));
        Ok((suffix, values))
    }

    /// The arguments that name a texel, and the name of its coordinates' type.
    fn texel_arguments(&mut self, op: Op, args: &[Id]) -> Result<(Values, &'static str)> {
        let (image, (suffix, coordinates)) = (self.image_operand(args[0])?, self.padded(args[1], 3)?);
        let is_sampled = op == Op::ImageSampleExplicitLod;
        if is_sampled != (image.handles.len() == 2) || (!is_sampled && suffix != "i32") {
            return Err(invalid!("the operands of Op{op:?} have the wrong types"));
        }
        let shape = [image.dimensions, image.arrayed.into()].map(|value| self.b.int(Type::I32, value));
        Ok((image.handles.into_iter().chain(shape).chain(coordinates).collect(), suffix))
    }

    /// A sub-group's block of an image: an integer for each work-item, and a row for each component.
    fn image_block(&mut self, inst: Inst) -> Result<Values> {
        let (image, (suffix, place)) = (self.image_operand(inst.args[0])?, self.padded(inst.args[1], 2)?);
        let data = inst.args.get(2).map(|&id| self.operand(id)).transpose()?;
        let (number, rows) =
            data.as_ref().map_or_else(|| self.shape(inst), |data| Ok((data.number, data.values.len())))?;
        if !matches!(number, Number::Int(8 | 16 | 32 | 64)) || suffix != "i32" {
            return Err(unsupported!("an image block of other than integers"));
        }
        let size = self.b.int(Type::I32, number.bytes().into());
        let row = |row: usize| {
            let y = self.b.binary_imm(weft_ir::Binary::Add, place[1], row as i64);
            let call: [Value; 4] = [image.handles[0], place[0], y, size];
            if let Some(data) = &data {
                let bits = number.resize(&mut self.b, data.values[row], Number::I64, false);
                return self.call_library("image_block_write", Type::VOID, &[&call[..], &[bits]].concat());
            }
            let bits = self.call_library("image_block_read", Type::I64, &call);
            Number::I64.resize(&mut self.b, bits, number, false)
        };
        Ok((0..rows).map(row).collect())
    }
}
