//! Turns an access to a small object into *indexed form*: a one-lane `gather` or `scatter` at `base + index * scale`.
//!
//! With `int i`, the address of `a[i + 1]` is `a + 4 * (long)(i + 1)`. Neighbouring values of `i` give neighbouring
//! addresses only if the sum does not wrap, which would need a test. But a valid offset into an object of at most
//! [`SMALL_OBJECT`] bytes fits 32 bits, so it can be computed modulo 2³², where extending, truncating and wrapping all
//! vanish. The access becomes base `a + 4`, index `i` and scale 4. A stride in the index is then a stride in the address
//! with nothing to check, and a true gather has twice as many indices in a register.
//!
//! **This assumes that the access stays within the object that its base points into, and that the object is small.** The
//! caller checks sizes at each launch ([`Parameter::small`]). A pointer of unknown origin, or one with a
//! [far](super::far) offset, keeps its 64-bit address. The snapshot `offsets.cl` has each of these.

use super::far::far_addresses;
use super::offset::{MAX_DISPLACEMENT, MAX_SCALE, Offset, Terms};
use super::private::{self, Copies};
use super::rewrite;
use crate::analysis::Origins;
use crate::{Parameter, Request, SMALL_OBJECT};
use rustc_hash::FxHashMap;
use weft_ir::analysis::{Field, root, split_offset};
use weft_ir::*;

/// One load or store, taken apart. Its address is `base + index * scale + offset`.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    pub inst: Value,
    pub access: Access,
    pub base: Value,
    /// With its scale. An access that is not in indexed form has none.
    pub index: Option<(Value, u8)>,
    pub offset: i64,
    /// What a store writes.
    pub stored: Option<Value>,
    pub ty: Type,
    /// In a cluster that spans the rows of a tile, whose it is.
    pub row: u16,
}

impl Site {
    /// An access to one of the [source's own vectors](crate::components) is none, and is emitted as it stands.
    pub fn of(func: &Function, inst: Value) -> Option<Self> {
        Self::of_any_type(func, inst).filter(|site| !site.ty.is_vector())
    }

    pub fn of_any_type(func: &Function, inst: Value) -> Option<Self> {
        let (access, address, index, stored) = match (func[inst].op, &func[inst].args[..]) {
            (Op::Load(access), &[address]) => (access, address, None, None),
            (Op::Store(access), &[address, value]) => (access, address, None, Some(value)),
            (Op::Gather(access, scale), &[base, _, index]) => (access, base, Some((index, scale)), None),
            (Op::Scatter(access, scale), &[base, _, value, index]) => (access, base, Some((index, scale)), Some(value)),
            _ => return None,
        };
        let (base, mut offset) = split_offset(func, address);
        let spelled_out = func.is_on_vectors(inst).then(|| indexed_address(func, base)).flatten();
        let (base, index) = spelled_out.map_or((base, index), |(base, index)| (base, Some(index)));
        let index = index.map(|(index, scale)| match split_offset(func, index) {
            (rest, constant) if constant.unsigned_abs() < MAX_DISPLACEMENT / MAX_SCALE => {
                offset += constant * i64::from(scale);
                (rest, scale)
            }
            _ => (index, scale),
        });
        Some(Self { inst, access, base, index, offset, stored, ty: func.ty(stored.unwrap_or(inst)), row: 0 })
    }

    pub fn bytes(&self) -> i64 {
        i64::from(self.access.lane_bytes(self.ty)) * i64::from(self.ty.lanes)
    }

    /// The value that makes the address differ among work-items: the index, or else the whole address.
    pub fn position(&self) -> Value {
        self.index.map_or(self.base, |(index, _)| index)
    }

    /// The bytes by which the address moves when the position rises by one.
    pub fn unit(&self) -> i64 {
        self.index.map_or(1, |(_, scale)| scale.into())
    }

    pub fn emit(&self, b: &mut Builder<'_>) -> Value {
        let base = b.ptr_add_imm(self.base, self.offset);
        access_at(b, self.access, self.ty, base, self.index, self.stored)
    }
}

/// The address that an index stands for. Without a base, the position is the address.
pub fn locate(b: &mut Builder<'_>, base: Option<Value>, position: Value, unit: i64) -> Value {
    let Some(base) = base else { return position };
    let index = b.convert(Convert::SExt, Scalar::I64, position);
    let bytes = b.binary_imm(Binary::Shl, index, unit.ilog2().into());
    b.ptr_add(base, bytes)
}

/// The base, the index and the scale of an address that is `base + ((long)index << shift)`.
fn indexed_address(func: &Function, address: Value) -> Option<(Value, (Value, u8))> {
    let (Op::PtrAdd, &[base, bytes]) = (func[address].op, &func[address].args[..]) else { return None };
    let (wide, shift) = match (func[bytes].op, &func[bytes].args[..]) {
        (Op::Binary(Binary::Shl), &[wide, shift]) => (wide, func.as_const(shift)?),
        _ => (bytes, 0),
    };
    let is_indexed = func[wide].op == Op::Convert(Convert::SExt) && shift <= MAX_SCALE.ilog2().into();
    is_indexed.then(|| (base, (func[wide].args[0], 1 << shift)))
}

/// Emits a store if there is a value to be `stored`, and else a load.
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

pub fn index_accesses(func: &mut Function, module: &Module, request: &Request<'_>, copies: Copies) {
    let grains = private::grains(func);
    for (slot, data) in &mut func.slots {
        data.size = data.size.checked_next_multiple_of(grains[slot].unwrap_or(1).into()).unwrap_or(u64::MAX);
    }
    let objects = SmallObjects::new(func, module, request);
    // Lanes of many work-items are better off with the stride of a whole address, than with a base that varies.
    let follows_choices = request.range.has_few_items();
    let is_small = |func: &Function, root: Value| {
        objects.hold(func, root, MAX_DEPTH) || (follows_choices && objects.hold_all_origins(func, root))
    };
    // Accesses at one index must share its value, to be seen as neighbours.
    let mut indices = FxHashMap::<(Block, Terms), Value>::default();
    rewrite(func, |b, inst| {
        if let Op::Slot(slot) = b.func[inst].op {
            return grains[slot].is_none().then(|| copies.whole(b, slot));
        }
        if let Some(interleaved) = super::bulk::interleave(b, inst, &grains, copies) {
            return Some(interleaved);
        }
        let site = Site::of_any_type(b.func, inst).filter(|_| matches!(b.func[inst].op, Op::Load(_) | Op::Store(_)))?;
        let offset = Offset::of(b.func, b.func[inst].args[0]);
        let (base, index, scale) = match b.func[offset.root].op {
            Op::Slot(slot) if let Some(grain) = grains[slot] => {
                copies.interleaved(b, &offset, site.bytes() as u32, grain)
            }
            _ if offset.terms.is_empty() || !is_small(b.func, offset.root) => return None,
            _ if objects.far.contains(b.func[inst].args[0]) && is_outside_frame(b.func, offset.root, site.access) => {
                return None;
            }
            _ => {
                let scale = offset.terms.scale();
                let index = *indices.entry((b.block, offset.terms)).or_insert_with_key(|key| key.1.emit(b, scale));
                (b.ptr_add_imm(offset.root, offset.constant), index, scale)
            }
        };
        if site.ty.is_vector() {
            // A vector's components are contiguous, so it is no gather. Its neighbours can still share its index.
            let element = locate(b, Some(offset.root), index, scale.into());
            let address = b.ptr_add_imm(element, offset.constant);
            return Some(access_at(b, site.access, site.ty, address, None, site.stored));
        }
        Some(access_at(b, site.access, site.ty, base, Some((index, scale as u8)), site.stored))
    });
}

/// The frame is small as a whole, so no offset from one place in it to another is far.
fn is_outside_frame(func: &Function, root: Value, access: Access) -> bool {
    !matches!(func[root].op, Op::Slot(_) | Op::Argument(_)) && !access.space.is_unshared()
}

/// How deep a choice of pointers is followed.
const MAX_DEPTH: u32 = 6;

pub struct SmallObjects<'a> {
    module: &'a Module,
    request: &'a Request<'a>,
    far: EntitySet<Value>,
    origins: Origins,
}

impl<'a> SmallObjects<'a> {
    pub fn new(func: &Function, module: &'a Module, request: &'a Request<'a>) -> Self {
        let origins = Origins::new(func, &Vec::from_iter(func.blocks.keys()));
        Self { module, request, far: far_addresses(func, request.small_ids), origins }
    }

    /// Whether `pointer` leads into one of them, whichever way it was chosen.
    pub fn hold_all_origins(&self, func: &Function, pointer: Value) -> bool {
        let origins = self.origins.of(func, pointer, |address| !self.far.contains(address));
        origins.into_iter().all(|origin| self.hold(func, origin, 1))
    }

    /// Whether `pointer` leads into one of them. It may be one that the launch's arguments choose, as SYCL's libraries do
    /// between an accessor and a plain pointer.
    fn hold(&self, func: &Function, pointer: Value, depth: u32) -> bool {
        let Some(depth) = depth.checked_sub(1) else { return false };
        let is_arm = |arm: Value| match func[arm].op {
            Op::PtrAdd => {
                !self.far.contains(arm) && is_fixed(func, arm, depth) && self.hold(func, root(func, arm), depth)
            }
            Op::Slot(_) => false,
            _ => func.as_const(arm) == Some(0) || self.hold(func, arm, depth),
        };
        match (func[pointer].op, &func[pointer].args[..]) {
            (Op::Slot(_) | Op::Argument(_), _) => true,
            (Op::Global(global), _) => self.module[global].size <= SMALL_OBJECT,
            (Op::Select, &[condition, x, y]) => is_fixed(func, condition, depth) && is_arm(x) && is_arm(y),
            _ => Field::of(func, pointer).is_some_and(|field| {
                self.request.arguments[field.argument as usize].small || self.request.small_fields.contains(&field)
            }),
        }
    }
}

/// Whether `value` is plainly the same for all work-items of a launch.
fn is_fixed(func: &Function, value: Value, depth: u32) -> bool {
    let Inst { op, ref args, .. } = func[value];
    let is_own = matches!(op, Op::Param | Op::Query(_) | Op::Slot(_)) || op.effect() != Effect::Pure;
    !is_own && args.iter().all(|&arg| depth > 0 && is_fixed(func, arg, depth - 1))
}

/// The size of the object that starts at `base`, if all of its words can be read.
pub fn object_size(func: &Function, base: Value, module: &Module, arguments: &[Parameter]) -> Option<u64> {
    match func[base].op {
        Op::Global(global) => Some(module[global].size).filter(|&size| size <= SMALL_OBJECT),
        _ => arguments[pointer_argument(func, base)?].own_bytes.filter(|bytes| bytes % 4 == 0),
    }
}

/// The argument whose first bytes `value` is.
pub fn pointer_argument(func: &Function, value: Value) -> Option<usize> {
    Field::of(func, value).filter(|field| field.offset == 0).map(|field| field.argument as usize)
}
