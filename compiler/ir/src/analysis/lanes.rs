//! Following the lanes of vectors.

use crate::{Function, Inst, Op, Value};

/// Where a lane was before the shuffle that made its vector, if one did.
pub fn before_shuffle(func: &Function, (vector, lane): (Value, usize)) -> (Value, usize) {
    let Inst { op: Op::Shuffle(pattern), ref args, .. } = func[vector] else { return (vector, lane) };
    let (from, width) = (func[pattern][lane] as usize, usize::from(func.ty(args[0]).lanes));
    (args[from / width], from % width)
}
