//! The PTX of textures and surfaces.

use super::{Printer, emit, list};
use std::fmt::Write;
use weft_ir::*;

impl Printer<'_> {
    pub(super) fn image(&mut self, inst: Value, geometry: Geometry) {
        let Inst { op, ref args, .. } = self.func[inst];
        let operands: Vec<String> = args.iter().map(|&arg| self.in_register(arg)).collect();
        let [handle, x, y, z, words @ ..] = &operands[..] else { unreachable!("{op} has a handle and coordinates") };
        // A fourth coordinate is ignored.
        let (shape, coordinates) = match geometry {
            Geometry::Plane => ("2d", list([x, y])),
            Geometry::PlaneArray => ("a2d", list([z, x, y, y])),
            Geometry::Volume => ("3d", list([x, y, z, z])),
        };
        let place = format!("[{handle}, {{{coordinates}}}]");
        match op {
            Op::Texture(_, lookup, _) => {
                let types = match lookup {
                    Lookup::Integers => "u32.s32",
                    Lookup::Floats => "f32.s32",
                    Lookup::Filtered => "f32.f32",
                };
                let channels = list((0..4).map(|channel| format!("%{inst}_{channel}")));
                emit!(self.text, "tex.{shape}.v4.{types} {{{channels}}}, {place};");
            }
            // It must not come from a cache that the kernel's own stores leave stale.
            Op::SurfaceLoad(_, bytes) => {
                let own = self.operand(inst);
                emit!(self.text, "suld.b.{shape}.cv.b{}.zero {{{own}}}, {place};", 8 * bytes);
            }
            Op::SurfaceStore(_, bytes) => {
                let words = &words[..usize::from(bytes.div_ceil(4))];
                let ty = if bytes > 4 { format!("v{}.b32", words.len()) } else { format!("b{}", 8 * bytes) };
                emit!(self.text, "sust.b.{shape}.{ty}.zero {place}, {{{}}};", list(words));
            }
            _ => unreachable!("{op} is not on an image"),
        }
    }
}
