//! Indexed form: an access to a small object as a one-lane `gather` or `scatter`, at `base + index * scale`.
//!
//! A valid offset into a small object fits 32 bits, so it can be computed modulo 2³², where extending, truncating
//! and wrapping all vanish. That makes a stride in the index a stride in the address, whatever the source's types
//! and with nothing to check, and it lets a true gather use 32-bit indices.

use super::far::far_addresses;
use super::private::{self, Owner};
use super::rewrite;
use super::sum::{MAX_DISPLACEMENT, Sum, Terms};
use crate::{Parameter, Request, SMALL_OBJECT};
use rustc_hash::FxHashMap;
use weft_ir::analysis::{Field, split_offset};
use weft_ir::*;

/// A scalar load or store, indexed or plain.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    pub inst: Value,
    pub access: Access,
    pub base: Value,
    /// With its scale.
    pub index: Option<(Value, u8)>,
    pub offset: i64,
    /// What a store writes.
    pub stored: Option<Value>,
    pub ty: Type,
    /// In a cluster that spans the rows of a tile, whose it is.
    pub row: u16,
}

impl Site {
    pub fn of(func: &Function, inst: Value) -> Option<Self> {
        let (access, address, index, stored) = match (func[inst].op, &func[inst].args[..]) {
            (Op::Load(access), &[address]) => (access, address, None, None),
            (Op::Store(access), &[address, value]) => (access, address, None, Some(value)),
            (Op::Gather(access, scale), &[base, _, index]) => (access, base, Some((index, scale)), None),
            (Op::Scatter(access, scale), &[base, _, value, index]) => (access, base, Some((index, scale)), Some(value)),
            _ => return None,
        };
        let (base, mut offset) = split_offset(func, address);
        let index = index.map(|(index, scale)| match split_offset(func, index) {
            (rest, constant) if constant.unsigned_abs() < MAX_DISPLACEMENT / 8 => {
                offset += constant * i64::from(scale);
                (rest, scale)
            }
            _ => (index, scale),
        });
        Some(Self { inst, access, base, index, offset, stored, ty: func.ty(stored.unwrap_or(inst)), row: 0 })
    }

    pub fn bytes(&self) -> i64 {
        self.access.lane_bytes(self.ty).into()
    }

    /// The value that makes the address differ among work-items, and the bytes that it counts.
    pub fn driver(&self) -> (Value, i64) {
        self.index.map_or((self.base, 1), |(index, scale)| (index, scale.into()))
    }

    pub fn emit(&self, b: &mut Builder<'_>) -> Value {
        let base = b.ptr_add_imm(self.base, self.offset);
        access_at(b, self.access, self.ty, base, self.index, self.stored)
    }
}

pub fn access_at(
    b: &mut Builder<'_>,
    access: Access,
    ty: Type,
    base: Value,
    index: Option<(Value, u8)>,
    stored: Option<Value>,
) -> Value {
    let always = b.bool(true);
    match (index, stored) {
        (None, None) => b.load(access, ty, base),
        (None, Some(value)) => b.inst(Op::Store(access), Type::VOID, &[base, value]),
        (Some((index, scale)), None) => b.inst(Op::Gather(access, scale), ty, &[base, always, index]),
        (Some((index, scale)), Some(value)) => {
            b.inst(Op::Scatter(access, scale), Type::VOID, &[base, always, value, index])
        }
    }
}

pub fn index_accesses(func: &mut Function, module: &Module, request: &Request<'_>, owner: Owner) {
    let grains = private::grains(func);
    for (slot, data) in &mut func.slots {
        data.size = data.size.checked_next_multiple_of(grains[slot].unwrap_or(1).into()).unwrap_or(u64::MAX);
    }
    let far = far_addresses(func, request.small_ids);
    // Accesses at one index must share its value, to be seen as neighbours.
    let mut indices = FxHashMap::<(Block, Terms), Value>::default();
    rewrite(func, |b, inst| {
        if let Op::Slot(slot) = b.func[inst].op {
            return grains[slot].is_none().then(|| owner.whole(b, slot));
        }
        let site = Site::of(b.func, inst)?;
        let sum = Sum::of(b.func, b.func[inst].args[0]);
        let (base, index, scale) = match b.func[sum.root].op {
            Op::Slot(slot) if let Some(grain) = grains[slot] => owner.interleaved(b, &sum, site.bytes() as u32, grain),
            _ if sum.terms.is_empty() || !is_small(b.func, sum.root, module, request) => return None,
            _ if far.contains(b.func[inst].args[0]) && is_outside_frame(b.func, sum.root, site.access) => return None,
            _ => {
                let scale = sum.terms.scale();
                let index = *indices.entry((b.block, sum.terms)).or_insert_with_key(|key| key.1.emit(b, scale));
                (b.ptr_add_imm(sum.root, sum.constant), index, scale)
            }
        };
        Some(access_at(b, site.access, site.ty, base, Some((index, scale as u8)), site.stored))
    });
}

/// The frame is small as a whole, so no offset from one place in it to another is far.
fn is_outside_frame(func: &Function, root: Value, access: Access) -> bool {
    !matches!(func[root].op, Op::Slot(_) | Op::Argument(_)) && !matches!(access.space, Space::Local | Space::Private)
}

fn is_small(func: &Function, root: Value, module: &Module, request: &Request<'_>) -> bool {
    match func[root].op {
        Op::Slot(_) | Op::Argument(_) => true,
        Op::Global(global) => module[global].size <= SMALL_OBJECT,
        _ => Field::of(func, root).is_some_and(|field| {
            request.arguments[field.argument as usize].small || request.small_fields.contains(&field)
        }),
    }
}

/// The size of the object that starts at `base`, if all of its words can be read.
pub fn extent(func: &Function, base: Value, module: &Module, arguments: &[Parameter]) -> Option<u64> {
    match func[base].op {
        Op::Global(global) => Some(module[global].size).filter(|&size| size <= SMALL_OBJECT),
        _ => arguments[pointer_argument(func, base)?].own_bytes.filter(|bytes| bytes % 4 == 0),
    }
}

/// The argument whose first bytes `value` is.
pub fn pointer_argument(func: &Function, value: Value) -> Option<usize> {
    Field::of(func, value).filter(|field| field.offset == 0).map(|field| field.argument as usize)
}
