//! OpenCL C's built-in functions: the `OpenCL.std` instructions, and the core instructions that stand for others.

mod atomic;
mod enqueue;
mod estimate;
mod float;
mod geometric;
mod image;
mod integer;
mod intrinsic;
mod printf;
mod vector;
mod work_item;

pub(crate) use atomic::{order_of, scope_of};
pub use enqueue::DEVICE_SIDE_PREFIX;
pub(crate) use estimate::divide_loosely;
pub(crate) use integer::multiply_high;
pub(crate) use work_item::{fact, local_linear_id, local_linear_size, sub_group_mask};

use crate::body::{Body, Lowered};
use crate::number::Number;
use smallvec::smallvec;
use weft_ir::{Type, Values};
use weft_spirv::spirv::{Op, OpenclStd100Op as Std};
use weft_spirv::{Id, Inst, Result, invalid, unsupported};

impl<'m> Body<'_, 'm> {
    pub fn extended(&mut self, inst: Inst<'m>) -> Lowered {
        if !matches!(inst.op, Op::ExtInst | Op::ExtInstWithForwardRefsKHR) {
            return Ok(None);
        }
        if !self.is_standard(inst.args[0])? {
            return Ok(Some(Values::new()));
        }
        let unknown = || unsupported!("the OpenCL.std instruction {}", inst.args[1]);
        let op = Std::from_u32(inst.args[1]).ok_or_else(unknown)?;
        let inst = Inst { args: &inst.args[2..], ..inst };
        let families: [fn(&mut Self, Std, Inst<'m>) -> Lowered; _] = [
            Self::estimate,
            Self::float_function,
            Self::integer_function,
            Self::geometric_function,
            Self::vector_function,
        ];
        for family in families {
            if let Some(values) = family(self, op, inst)? {
                return Ok(Some(values));
            }
        }
        if op == Std::printf { self.printf(inst.args) } else { self.library_function(op, inst) }.map(Some)
    }

    /// Every scope has the device's clock.
    pub fn clock(&mut self, inst: Inst<'m>) -> Lowered {
        if inst.op != Op::ReadClockKHR {
            return Ok(None);
        }
        let (number, lanes) = self.shape(inst)?;
        if !matches!((number, lanes), (Number::I64, 1) | (Number::I32, 2)) {
            return Err(invalid!("a clock does not give %{} its type", inst.id));
        }
        let time = match self.program.options.for_gpu {
            true => self.b.inst(weft_ir::Op::Clock, Type::I64, &[]),
            false => self.call_library("host_clock", Type::I64, &[]),
        };
        Ok(Some(smallvec![self.b.reinterpret(time, number.ty().by(lanes as u16))]))
    }

    /// Whether an instruction set is `OpenCL.std`. The only others that are accepted have no effect.
    fn is_standard(&mut self, set: Id) -> Result<bool> {
        if set != self.standard_set {
            match self.spirv.definition(set)?.string(0) {
                name if name == "OpenCL.std" => self.standard_set = set,
                name if name.starts_with("NonSemantic.") || name.contains("Debug") || name == "SPIRV.debug" => {
                    return Ok(false);
                }
                name => return Err(unsupported!("the instruction set `{name}`")),
            }
        }
        Ok(true)
    }
}
