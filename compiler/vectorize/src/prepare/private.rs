//! Gives each work-item its own copy of each private variable.
//!
//! Lanes mostly use the same element of their arrays at once. So a variable is *interleaved*, which makes that one vector.
//! For `int a[2]` and three work-items:
//!
//! ```text
//! interleaved:  a[0] of 0, a[0] of 1, a[0] of 2, a[1] of 0, a[1] of 1, a[1] of 2
//! whole:        a[0] of 0, a[1] of 0, a[0] of 1, a[1] of 1, a[0] of 2, a[1] of 2
//! ```
//!
//! The pieces that alternate, called *grains*, are as large as the variable's largest access. **Interleaving needs every
//! access to be seen and aligned**, so a variable is laid out whole if its address is stored, passed on or chosen
//! between, or if an access may straddle two grains. The snapshot `private.cl` has both layouts.

use super::offset::Offset;
use super::{Geometry, bulk, prepend};
use weft_ir::*;

/// How many copies of a variable there are, and which is the work-item's. Both are `i32`.
#[derive(Clone, Copy)]
pub struct Copies {
    pub item: Value,
    pub items: Value,
}

impl Copies {
    /// There are copies for a whole group, if its geometry is given, or else for one tile.
    pub fn new(func: &mut Function, group: Option<&Geometry>) -> Self {
        prepend(func, Function::ENTRY, |b| match group.zip(group.and_then(Geometry::capacity)) {
            Some((geometry, items)) => Self { item: geometry.item(b), items: b.int(Type::I32, items.into()) },
            None => Self { item: tile_fact(b, Fact::TileItem), items: tile_fact(b, Fact::TileItems) },
        })
    }

    /// The address of the item's whole copy.
    pub fn whole(self, b: &mut Builder<'_>, slot: Slot) -> Value {
        let data = &mut b.func[slot];
        data.size = data.size.checked_next_multiple_of(data.align.into()).unwrap_or(u64::MAX);
        let size = data.size as i64;
        let first = b.inst(Op::Slot(slot), Type::I64, &[]);
        let item = b.convert(Convert::SExt, Scalar::I64, self.item);
        let offset = b.binary_imm(Binary::Mul, item, size);
        b.ptr_add(first, offset)
    }

    /// The base, index and scale for `bytes` at `place`, in a variable that is interleaved in pieces of `grain` bytes.
    pub fn interleaved(self, b: &mut Builder<'_>, place: &Offset, bytes: u32, grain: u32) -> (Value, Value, u32) {
        // In the usual case, the place within a grain is a constant.
        if bytes == grain || place.terms.scale() >= grain {
            let within = place.constant.rem_euclid(grain.into());
            let items = b.convert(Convert::SExt, Scalar::I64, self.items);
            let skipped = b.binary_imm(Binary::Mul, items, place.constant - within);
            let base = b.ptr_add(place.root, skipped);
            let element = place.terms.emit(b, grain);
            let row = b.binary(Binary::Mul, element, self.items);
            return (b.ptr_add_imm(base, within), b.binary(Binary::Add, row, self.item), grain);
        }
        let offset = place.terms.emit(b, 1);
        let offset = b.binary_imm(Binary::Add, offset, place.constant);
        let piece = b.binary_imm(Binary::And, offset, -i64::from(grain));
        let within = b.binary(Binary::Sub, offset, piece);
        let row = b.binary(Binary::Mul, piece, self.items);
        let column = b.binary_imm(Binary::Mul, self.item, grain.into());
        let start = b.binary(Binary::Add, row, within);
        (place.root, b.binary(Binary::Add, start, column), 1)
    }
}

pub fn tile_fact(b: &mut Builder<'_>, fact: Fact) -> Value {
    let value = b.query(Query::Fact(fact));
    b.convert(Convert::Wrap, Scalar::I32, value)
}

/// For each variable that can be interleaved, the size of its largest access.
pub fn grains(func: &Function) -> SecondaryMap<Slot, Option<u32>> {
    let mut grains = SecondaryMap::with_default(Some(1));
    if func.slots.is_empty() {
        return grains;
    }
    let mut roots = SecondaryMap::<Value, Option<Slot>>::new();
    for block in analysis::Cfg::new(func).order {
        for &inst in &func[block].insts {
            let Inst { op, ref args, .. } = func[inst];
            match op {
                Op::Slot(slot) => roots[inst] = Some(slot),
                Op::PtrAdd => roots[inst] = roots[args[0]],
                Op::Load(access) | Op::Store(access) => {
                    if let Some(slot) = roots[args[0]] {
                        let bytes = access.lane_bytes(func.ty(*args.get(1).unwrap_or(&inst)));
                        let place = Offset::of(func, args[0]);
                        let aligned = func[place.root].op == Op::Slot(slot) && place.is_multiple_of(bytes);
                        grains[slot] = grains[slot]
                            .filter(|_| aligned && !func.is_on_vectors(inst))
                            .map(|grain: u32| grain.max(bytes));
                    }
                }
                _ => {}
            }
            // Any use but as the address of these lets the variable's address out of sight.
            let addresses = usize::from(matches!(op, Op::PtrAdd | Op::Load(_) | Op::Store(_))) + bulk::addresses(op);
            args.iter().skip(addresses).filter_map(|&arg| roots[arg]).for_each(|slot| grains[slot] = None);
        }
        func[block].terminator.uses().filter_map(|arg| roots[arg]).for_each(|slot| grains[slot] = None);
    }
    bulk::settle_grains(func, &roots, &mut grains);
    grains
}
