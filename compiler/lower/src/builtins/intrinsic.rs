//! What the library's source cannot say in OpenCL C. `library/intrinsics.h` declares these.

use crate::body::Body;
use crate::memory::Pointer;
use crate::number::Number;
use weft_ir::*;
use weft_spirv::{Error, Result};

impl Body<'_, '_> {
    pub fn intrinsic(&mut self, name: &str, args: &[Value]) -> Result<Values> {
        let b = &mut self.b;
        let mut launch = |number, address| Pointer::new(address, Space::Launch).load(b, number);
        let value = match (name, args) {
            ("launch_u8", &[address]) => {
                let byte = launch(Number::Int(8), address);
                b.resize(byte, Scalar::I32, false)
            }
            ("launch_i32", &[address]) => launch(Number::I32, address),
            ("launch_i64", &[address]) => launch(Number::I64, address),
            ("fmin_f32" | "fmin_f64", &[x, y]) => b.binary(Binary::FLesser, x, y),
            ("fmax_f32" | "fmax_f64", &[x, y]) => b.binary(Binary::FGreater, x, y),
            _ => on_texels(b, name, args).ok_or_else(|| Error::Undefined(format!("__weft_intrinsic_{name}")))?,
        };
        Ok((b.ty(value) != Type::VOID).then_some(value).into_iter().collect())
    }
}

/// The first operands are constants, which become a part of the operation.
fn on_texels(b: &mut Builder, name: &str, args: &[Value]) -> Option<Value> {
    let constant = |position: usize| Some(b.func.as_const(*args.get(position)?)? as u8);
    let geometry = *Geometry::ALL.get(usize::from(constant(0)?))?;
    let (op, ty, operands) = match name {
        "texture" => {
            let lookup = *Lookup::ALL.get(usize::from(constant(1)?))?;
            (Op::Texture(geometry, lookup, constant(2)?), Type::I32, &args[3..])
        }
        "surface_load" => (Op::SurfaceLoad(geometry, constant(1)?), Type::I32, &args[2..]),
        "surface_store" => (Op::SurfaceStore(geometry, constant(1)?), Type::VOID, &args[2..]),
        _ => return None,
    };
    Some(b.inst(op, ty, operands))
}
