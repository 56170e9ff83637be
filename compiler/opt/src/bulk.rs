//! Turns each `copy` and `fill` of a small constant size into loads and stores, which the other passes see through.
//! The rest stay whole, for the vectorizer to move a register at a time.

use weft_ir::*;

const MAX_STRAIGHT_WORDS: i64 = 16;

/// An access of 1, 2, 4 or 8 bytes.
pub fn access_of(space: Space, bytes: i64) -> Access {
    let width = match bytes {
        1 => Width::Byte,
        2 => Width::Short,
        _ => Width::Full,
    };
    Access { width, ..Access::new(space) }
}

/// The smallest integer type that holds this many bytes.
pub fn integer_for(bytes: i64) -> Type {
    if bytes <= 4 { Type::I32 } else { Type::I64 }
}

/// An integer whose low `count` bytes are each the low byte of `byte`.
pub fn repeat_byte(b: &mut Builder, byte: Value, count: i64) -> Value {
    let mut byte = b.binary_imm(Binary::And, byte, 0xff);
    if count == 8 {
        byte = b.convert(Convert::ZExt, Scalar::I64, byte);
    }
    b.binary_imm(Binary::Mul, byte, 0x0101_0101_0101_0101 >> (64 - 8 * count))
}

/// Returns whether there were any.
pub fn expand_copies(func: &mut Function) -> bool {
    let mut any = false;
    for block in func.blocks.keys() {
        let mut b = Builder::new(func, block);
        for inst in std::mem::take(&mut b.func[block].insts) {
            match expand(&mut b, inst) {
                Some(()) => any = true,
                None => b.func[block].insts.push(inst),
            }
        }
    }
    any
}

fn expand(b: &mut Builder, inst: Value) -> Option<()> {
    let Inst { op, ref args, location, .. } = b.func[inst];
    let (to_space, from_space) = match op {
        Op::Copy(to, from) => (to, Some(from)),
        Op::Fill(to) => (to, None),
        _ => return None,
    };
    let (to, source) = (args[0], args[1]);
    // Most members are 32 bits wide, and a load can only take the value of a store that has its width.
    let word = if to_space == Space::Private || from_space == Some(Space::Private) { 4 } else { 8 };
    let size = b.func.as_signed(args[2]).filter(|size| (0..(MAX_STRAIGHT_WORDS + 1) * word).contains(size))?;
    b.location = location;
    let mut offset = 0;
    while let Some(bytes) = [word, 4, 2, 1].into_iter().find(|&bytes| bytes <= size - offset) {
        let value = match from_space {
            Some(space) => {
                let address = b.ptr_add_imm(source, offset);
                b.load(access_of(space, bytes), integer_for(bytes), address)
            }
            None => repeat_byte(b, source, bytes),
        };
        let address = b.ptr_add_imm(to, offset);
        b.store(access_of(to_space, bytes), address, value);
        offset += bytes;
    }
    Some(())
}
