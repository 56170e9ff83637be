//! Lets a private variable be [interleaved](super::private) although a `copy` or a `fill` touches it.
//!
//! That takes a constant size, and a start and a size that are whole grains of the variable. The instruction then gets
//! four more operands, which [`Bulk`](crate::analysis::Bulk) reads:
//!
//! ```text
//! [to, from, bytes, grain bytes of `to`, grain bytes of `from`, item, items]
//! ```
//!
//! A side that is not interleaved has grains of zero bytes. The address of one that is leads into the first item's
//! copy.

use super::offset::Offset;
use super::private::Copies;
use weft_ir::*;

/// For each variable that can be interleaved, the size of its grains.
type Grains = SecondaryMap<Slot, Option<u32>>;

/// How many of an operation's first operands are addresses that it copies or fills.
pub fn addresses(op: Op) -> usize {
    match op {
        Op::Copy(..) => 2,
        Op::Fill(_) => 1,
        _ => 0,
    }
}

/// Takes the grains that loads and stores ask for, and makes them suit the copies and fills too. `roots` gives the
/// variable that each address leads into.
pub fn settle_grains(func: &Function, roots: &SecondaryMap<Value, Option<Slot>>, grains: &mut Grains) {
    let sides = |inst: Value| {
        let addresses = func[inst].args[..addresses(func[inst].op)].iter();
        addresses.filter_map(|&address| Some((address, roots[address]?)))
    };
    // Variables that are copied to each other need the same grains. They are few, so one size serves all.
    let linked: Vec<Slot> =
        func.insts().filter(|&inst| sides(inst).count() == 2).flat_map(sides).map(|(_, slot)| slot).collect();
    let largest = linked.iter().filter_map(|&slot| grains[slot]).max();
    linked.iter().for_each(|&slot| grains[slot] = grains[slot].and(largest));
    for inst in func.insts() {
        for (address, slot) in sides(inst) {
            let place = Offset::of(func, address);
            let size = func.as_const(func[inst].args[2]).filter(|&size| size <= func[slot].size);
            let is_whole =
                |&grain: &u32| place.is_multiple_of(grain) && size.is_some_and(|size| size % u64::from(grain) == 0);
            grains[slot] = grains[slot].filter(is_whole).filter(|_| func[place.root].op == Op::Slot(slot));
        }
    }
}

/// The instruction with its further operands, if it is a copy or a fill with an interleaved side.
pub fn interleave(b: &mut Builder<'_>, inst: Value, grains: &Grains, copies: Copies) -> Option<Value> {
    let op = b.func[inst].op;
    let mut operands = (addresses(op) > 0).then(|| b.func[inst].args.clone())?;
    let mut grain_bytes = [0; 2];
    for side in 0..addresses(op) {
        let place = Offset::of(b.func, operands[side]);
        let Op::Slot(slot) = b.func[place.root].op else { continue };
        let Some(grain) = grains[slot] else { continue };
        let computed = place.terms.emit(b, 1);
        let own_offset = b.binary_imm(Binary::Add, computed, place.constant);
        let offset = b.binary(Binary::Mul, own_offset, copies.items);
        let offset = b.convert(Convert::SExt, Scalar::I64, offset);
        operands[side] = b.ptr_add(place.root, offset);
        grain_bytes[side] = grain;
    }
    if grain_bytes == [0; 2] {
        return None;
    }
    operands.extend(grain_bytes.map(|bytes| b.int(Type::I32, bytes.into())));
    operands.extend([copies.item, copies.items]);
    Some(b.inst(op, Type::VOID, &operands))
}
