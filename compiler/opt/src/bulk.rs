//! Turns `copy` and `fill` into loads and stores: a straight run for a small constant size, and otherwise a loop
//! over words and one over the bytes that are left.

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
    let is_bulk = |func: &Function, inst: Value| matches!(func[inst].op, Op::Copy(..) | Op::Fill(_));
    let mut any = false;
    for block in func.blocks.keys() {
        if !func[block].insts.iter().any(|&inst| is_bulk(func, inst)) {
            continue;
        }
        any = true;
        let (insts, terminator) = (std::mem::take(&mut func[block].insts), func[block].terminator.clone());
        let mut b = Builder::new(func, block);
        for inst in insts {
            if is_bulk(b.func, inst) { expand(&mut b, inst) } else { b.func[b.block].insts.push(inst) }
        }
        b.terminate(terminator);
    }
    any
}

fn expand(b: &mut Builder, inst: Value) {
    let Inst { op, ref args, location, .. } = b.func[inst];
    let (to, source, size) = (args[0], args[1], args[2]);
    b.location = location;
    let (to_space, from_space) = match op {
        Op::Copy(to, from) => (to, Some(from)),
        Op::Fill(to) => (to, None),
        _ => return,
    };
    let step = |b: &mut Builder, offset: Value, bytes: i64| {
        let value = match from_space {
            Some(space) => {
                // A computed offset may be out of bounds where it does not run.
                let guarded = space == Space::Launch && b.func.as_const(offset).is_none();
                let address = b.ptr_add(source, offset);
                b.load(access_of(if guarded { Space::Constant } else { space }, bytes), integer_for(bytes), address)
            }
            None => repeat_byte(b, source, bytes),
        };
        let address = b.ptr_add(to, offset);
        b.store(access_of(to_space, bytes), address, value);
    };
    // Most members are 32 bits wide, and a load can only take the value of a store that has its width.
    let word = if to_space == Space::Private || from_space == Some(Space::Private) { 4 } else { 8 };
    let (zero, words_end) = (b.int(Type::I64, 0), b.binary_imm(Binary::And, size, -word));
    for (start, end, bytes) in [(zero, words_end, word), (words_end, size, 1)] {
        if let (Some(mut at), Some(end)) = (b.func.as_signed(start), b.func.as_signed(end))
            && (0..=MAX_STRAIGHT_WORDS * word).contains(&end.wrapping_sub(at))
        {
            while let Some(bytes) = [word, 4, 2, 1].into_iter().find(|&bytes| bytes <= end - at) {
                let offset = b.int(Type::I64, at);
                step(b, offset, bytes);
                at += bytes;
            }
            continue;
        }
        let any = b.compare(Compare::ULt, start, end);
        b.if_else(any, Hint::None, |b, taken| {
            if taken {
                b.do_while(&[start], |b, offset| {
                    step(b, offset[0], bytes);
                    let next = b.binary_imm(Binary::Add, offset[0], bytes);
                    (b.compare(Compare::ULt, next, end), Values::from_slice(&[next]))
                });
            }
            Values::new()
        });
    }
}
