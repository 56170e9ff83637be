//! Rules for addresses. A constant offset costs nothing in an access, so it is brought out even from a sum that has
//! other uses: then neighbouring accesses share one base, and their distance shows.

use super::{Bounds, Simplifier};
use weft_ir::Binary::*;
use weft_ir::*;

/// How deep in an offset constants are looked for.
const MAX_SEARCH: u32 = 5;

impl Simplifier<'_> {
    pub(super) fn address(&mut self, mut address: Value, bytes: Value) -> Option<Value> {
        let ty = self.ty(address);
        let mut offset = 0;
        if self.func[address].op == Op::PtrAdd
            && let Some(constant) = self.func.as_const(self.func[address].args[1])
        {
            (address, offset) = (self.func[address].args[0], constant);
        }
        let (rest, constant) = match self.func.as_const(bytes) {
            Some(_) if offset == 0 => return None,
            Some(constant) => (self.constant(ty, 0), constant),
            None => self.split_constant(bytes, None, MAX_SEARCH).or((offset != 0).then_some((bytes, 0)))?,
        };
        let base = self.emit(Op::PtrAdd, ty, &[address, rest]);
        let offset = self.constant(ty, offset.wrapping_add(constant));
        Some(self.emit(Op::PtrAdd, ty, &[base, offset]))
    }

    /// `condition ? p + x : p + y` as `p + (condition ? x : y)`, which shows what object it points into.
    pub(super) fn choice_of_addresses(&mut self, condition: Value, addresses: [Value; 2]) -> Option<Value> {
        // A choice between two places in a private variable is better left, since loads see through it to their values.
        let is_in_slot = self.bases(addresses[0]).any(|base| matches!(self.func[base].op, Op::Slot(_)));
        let base = self.common_base(addresses).filter(|_| !is_in_slot)?;
        let [x, y] = addresses.map(|address| self.offset_from(base, address));
        let offset = self.select(condition, x, y);
        Some(self.emit(Op::PtrAdd, Type::I64, &[base, offset]))
    }

    /// How far into one slot two addresses are, if they are in the same.
    pub(super) fn offsets_in_slot(&mut self, addresses: [Value; 2]) -> Option<[Value; 2]> {
        let roots = addresses.map(|address| self.bases(address).last().unwrap_or(address));
        let [one, other] = roots.map(|root| self.func[root].op);
        (one == other && matches!(one, Op::Slot(_)))
            .then(|| [0, 1].map(|at| self.offset_from(roots[at], addresses[at])))
    }

    /// An address, and then each that it is an offset from.
    fn bases(&self, address: Value) -> impl Iterator<Item = Value> {
        let inward = |&at: &Value| (self.func[at].op == Op::PtrAdd).then(|| self.func[at].args[0]);
        std::iter::successors(Some(address), inward).take(MAX_SEARCH as usize)
    }

    fn common_base(&self, [one, other]: [Value; 2]) -> Option<Value> {
        self.bases(one).find(|&base| self.ty(base) == Type::I64 && self.bases(other).any(|own| own == base))
    }

    /// `base` must be among the address's [bases](Self::bases).
    fn offset_from(&mut self, base: Value, address: Value) -> Value {
        let terms: Values = self.bases(address).take_while(|&at| at != base).map(|at| self.func[at].args[1]).collect();
        let zero = self.constant(Type::I64, 0);
        terms.into_iter().rfold(zero, |sum, term| self.binary(Add, sum, term))
    }

    /// `value` as a 64-bit value plus a constant, if it holds one. A 32-bit value comes with its extension.
    fn split_constant(&mut self, value: Value, extension: Option<Convert>, search: u32) -> Option<(Value, u64)> {
        let search = search.checked_sub(1)?;
        if let Some((extension, narrow)) = self.extended(value) {
            return self.split_constant(narrow, Some(extension), search);
        }
        let (op, x, y) = self.as_binary(value).filter(|parts| matches!(parts.0, Add | Sub | Mul | Shl))?;
        let ty = self.ty(value);
        if let Some(extension) = extension {
            let (min, max) = Bounds::unwrapped(op, ty, self.bounds(x), self.bounds(y))?;
            let lowest = if extension == Convert::SExt { i32::MIN } else { 0 };
            if min < lowest.into() || max > i32::MAX.into() {
                return None;
            }
        }
        // Nothing wraps from here down, so the signed reading of each part is its true value.
        let extension = extension.map(|_| Convert::SExt);
        let widened = |this: &mut Self, part| extension.map_or(part, |op| this.convert(op, Scalar::I64, part));
        let constant = self.func.as_signed(y).map(|constant| constant as u64);
        let left = self.split_constant(x, extension, search);
        match (op, constant) {
            (Add, Some(constant)) => {
                let (rest, inner) = left.unwrap_or_else(|| (widened(self, x), 0));
                Some((rest, inner.wrapping_add(constant)))
            }
            (Mul, Some(factor)) => left.map(|(rest, c)| (self.binary_imm(Mul, rest, factor), c.wrapping_mul(factor))),
            (Shl, Some(count @ 0..64)) => left.map(|(rest, c)| (self.binary_imm(Shl, rest, count), c << count)),
            (Add | Sub, None) => {
                let right = self.split_constant(y, extension, search);
                left.or(right)?;
                let (x, x_constant) = left.unwrap_or_else(|| (widened(self, x), 0));
                let (y, y_constant) = right.unwrap_or_else(|| (widened(self, y), 0));
                let y_constant = if op == Add { y_constant } else { y_constant.wrapping_neg() };
                Some((self.binary(op, x, y), x_constant.wrapping_add(y_constant)))
            }
            _ => None,
        }
    }
}
