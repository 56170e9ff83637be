//! Rules for casts between address spaces.
//!
//! A cast to the generic space is moved outward, past offsets and selections, until it meets an access, a test or a cast
//! back. Those then use the original pointer. Only a generic pointer that is stored, passed on or merged keeps its cast.

use super::Simplifier;
use weft_ir::*;

impl Simplifier<'_> {
    /// The space and the pointer that a generic one was cast from.
    fn made_generic(&self, address: Value) -> Option<(Space, Value)> {
        let Inst { op: Op::Cast(from, Space::Generic), ref args, .. } = self.func[address] else { return None };
        Some((from, args[0]))
    }

    /// The same for two pointers of one space, of which one may be null.
    fn both_made_generic(&self, addresses: [Value; 2]) -> Option<(Space, [Value; 2])> {
        let (space, _) = addresses.into_iter().find_map(|address| self.made_generic(address))?;
        let original = |address: Value| match self.made_generic(address) {
            Some((own, pointer)) => (own == space).then_some(pointer),
            None => (self.func.as_const(address) == Some(0)).then_some(address),
        };
        Some((space, [original(addresses[0])?, original(addresses[1])?]))
    }

    /// Has an operation on generic memory name the spaces that its addresses were cast from.
    pub fn uncast_addresses(&self, op: &mut Op, args: &mut [Value]) {
        let only_reads = matches!(op, Op::Load(_));
        for (space, address) in op.spaces_mut().into_iter().flatten().zip(args) {
            if *space == Space::Generic
                && let Some(original) = self.made_generic(*address)
                && (only_reads || !original.0.is_read_only())
            {
                (*space, *address) = original;
            }
        }
    }

    pub(super) fn past_casts(&mut self, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
        let (space, pointer) = match (op, args) {
            (Op::Cast(_, to), &[address]) => {
                return self.made_generic(address).filter(|own| own.0 == to).map(|own| own.1);
            }
            (Op::InSpace(space), &[address]) => {
                let (own, _) = self.made_generic(address).filter(|(own, _)| !own.is_read_only())?;
                return Some(self.constant(ty, (own == space).into()));
            }
            (Op::Compare(_) | Op::Binary(Binary::Sub), &[x, y]) => {
                let (_, pointers) = self.both_made_generic([x, y])?;
                let is_exact = matches!(op, Op::Compare(_)) || pointers[0] != x && pointers[1] != y;
                return is_exact.then(|| self.emit(op, ty, &pointers));
            }
            (Op::PtrAdd, &[address, bytes]) => {
                let (space, pointer) = self.made_generic(address)?;
                (space, self.emit(op, ty, &[pointer, bytes]))
            }
            (Op::Select, &[condition, x, y]) => {
                let (space, [x, y]) = self.both_made_generic([x, y])?;
                (space, self.select(condition, x, y))
            }
            _ => return None,
        };
        Some(self.emit(Op::Cast(space, Space::Generic), ty, &[pointer]))
    }
}
