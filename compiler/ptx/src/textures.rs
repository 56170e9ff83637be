//! Joins a block's lookups of the channels of one texel, since the hardware gives all four at once.
//!
//! ```text
//! v1 = texture.plane.floats.0 v0, x, y, z         v9: i32x4 = texture.plane.floats.0 v0, x, y, z
//! v2 = texture.plane.floats.2 v0, x, y, z    =>   v1 = extract.0 v9
//!                                                 v2 = extract.2 v9
//! ```

use rustc_hash::FxHashMap;
use weft_ir::*;

const TEXEL: Type = Type::I32.by(4);

pub fn join_channels(func: &mut Function) {
    for block in func.blocks.keys() {
        let insts = std::mem::take(&mut func[block].insts);
        let (mut b, mut texels) = (Builder::new(func, block), FxHashMap::default());
        for inst in insts {
            if let Op::Texture(geometry, lookup, channel) = b.func[inst].op {
                let whole = (Op::Texture(geometry, lookup, 0), std::mem::take(&mut b.func[inst].args));
                let texel = *texels.entry(whole).or_insert_with_key(|(op, args)| b.inst(*op, TEXEL, args));
                (b.func[inst].op, b.func[inst].args) = (Op::Extract(channel.into()), Values::from_slice(&[texel]));
            }
            b.func[block].insts.push(inst);
        }
    }
}
