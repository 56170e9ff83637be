//! One load for lanes that lie side by side in memory, though they were loaded into several vectors. That is the case for
//! `vload16(0, p + 1)` beside `vload16(0, p)`, since the two share their loads once they are split into scalars.

use super::Merger;
use super::trace::{Pick, Picks};
use weft_ir::analysis::{split_offset, unanimous};
use weft_ir::*;

/// How deep two addresses are compared.
const MAX_DEPTH: u32 = 6;

/// Whether two values are computed alike. The vectorizer computes an address anew for each access.
fn are_equal(func: &Function, x: Value, y: Value, depth: u32) -> bool {
    let is_arithmetic = matches!(func[x].op, Op::PtrAdd | Op::Binary(_) | Op::Convert(_));
    let operands = || func[x].args.iter().zip(&func[y].args).all(|(&x, &y)| are_equal(func, x, y, depth - 1));
    x == y || (depth > 0 && is_arithmetic && (func[x].op, func.ty(x)) == (func[y].op, func.ty(y)) && operands())
}

impl Merger<'_> {
    /// It reads only bytes that were read before, with no write in between.
    pub(super) fn contiguous_load(&mut self, picks: &Picks) -> Option<Value> {
        let picks: Vec<Pick> = picks.iter().copied().collect::<Option<_>>()?;
        let ty = self.b.ty(picks[0].value).by(picks.len() as u16);
        let mut loads: Values = picks.iter().map(|pick| pick.value).collect();
        loads.dedup();
        let (access, base, offset) = self.address(picks[0]).filter(|_| loads.len() > 1)?;
        for (lane, &pick) in (0..).zip(&picks) {
            let (own_access, own_base, own_offset) = self.address(pick)?;
            let follows = own_offset.wrapping_sub(offset) == lane * i64::from(access.lane_bytes(ty));
            if !follows || own_access != access || !are_equal(self.b.func, own_base, base, MAX_DEPTH) {
                return None;
            }
        }

        unanimous(loads.iter().map(|&load| self.places[load].map(|place| place.epoch)))?;
        Some(self.after(loads.into_iter(), |b| {
            let address = b.ptr_add_imm(base, offset);
            b.load(access, ty, address)
        }))
    }

    /// Where a lane was loaded from: how, and at which offset from which address.
    fn address(&self, Pick { value, lane }: Pick) -> Option<(Access, Value, i64)> {
        let func = &*self.b.func;
        let (Inst { op, ty, args, .. }, lane) = (&func[value], usize::from(lane));
        let access = op.access().filter(|access| !access.volatile)?;
        let within = match *op {
            _ if args.get(1).is_some_and(|&mask| func.const_lane(mask, lane) != Some(1)) => return None,
            Op::Gather(_, scale) => func.ty(args[2]).signed(func.const_lane(args[2], lane)?).wrapping_mul(scale.into()),
            _ => lane as i64 * i64::from(access.lane_bytes(*ty)),
        };
        let (base, offset) = split_offset(func, args[0]);
        Some((access, base, offset.wrapping_add(within)))
    }
}
