//! Taking addresses apart.

use crate::{Binary, Function, Op, Value};

/// The pointer that `address` was derived from by `ptr_add` and casts.
pub fn root(func: &Function, mut address: Value) -> Value {
    while let Op::PtrAdd | Op::Cast(..) = func[address].op {
        address = func[address].args[0];
    }
    address
}

/// `value` as another value plus a constant, which wraps as the type does.
pub fn split_offset(func: &Function, mut value: Value) -> (Value, i64) {
    let mut offset = 0i64;
    while let Op::PtrAdd | Op::Binary(Binary::Add) = func[value].op
        && let Some(step) = func.as_signed(func[value].args[1])
    {
        (value, offset) = (func[value].args[0], offset.wrapping_add(step));
    }
    (value, offset)
}

/// A scalar address as `base + (index << shift) + offset`, with a shift of at most 3.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    pub base: Value,
    pub index: Option<(Value, u8)>,
    pub offset: i32,
}

impl Address {
    pub fn of(func: &Function, address: Value) -> Self {
        let (base, offset) = split_offset(func, address);
        let Ok(offset) = i32::try_from(offset) else {
            return Self { base: address, index: None, offset: 0 };
        };
        if func[base].op != Op::PtrAdd {
            return Self { base, index: None, offset };
        }
        let (base, index) = (func[base].args[0], func[base].args[1]);
        let (index, shift) = match (func[index].op, func[index].args.get(1).and_then(|&by| func.as_const(by))) {
            (Op::Binary(Binary::Shl), Some(shift @ 0..=3)) => (func[index].args[0], shift as u8),
            _ => (index, 0),
        };
        let (inner, extra) = split_offset(func, base);
        match i32::try_from(extra.wrapping_add(offset.into())) {
            Ok(offset) => Self { base: inner, index: Some((index, shift)), offset },
            Err(_) => Self { base, index: Some((index, shift)), offset },
        }
    }
}
