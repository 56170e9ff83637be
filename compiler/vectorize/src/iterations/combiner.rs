//! The operation of a reduction or a scan, whose terms may be combined in any order.
//!
//! A `uchar` or a `short` is kept in 32 bits, so its sum is cut down in each iteration: `sum = (sum + x) & 255`. The low
//! bits of a sum, a product or a bitwise operation depend only on the low bits of its terms, so partial results can still be
//! combined, and then cut down. **That assumes that the first value fits too**, which is tested ahead of the loop. The text
//! case `loops/narrow_recurrences.cl` has one that does not.

use super::dataflow::{Dataflow, set_of};
use weft_ir::Binary::*;
use weft_ir::*;

#[derive(Clone, Copy)]
pub struct Combiner {
    pub op: Binary,
    /// The low bits that are kept, unless all are.
    mask: Option<u64>,
}

impl Combiner {
    /// `chain` starts with the header's parameter at `position`. Each other link must be that, combined with what does not
    /// depend on it.
    pub fn of(flow: &Dataflow<'_>, position: usize, chain: &[Value]) -> Option<Self> {
        let func = flow.func;
        let members = set_of(chain.iter().copied());
        let (mut op, mut kept_bits) = (None, None::<u32>);
        for &link in &chain[1..] {
            let Inst { op: own, ref args, .. } = func[link];
            if let Some(bits) = low_bits_kept(flow, link, chain) {
                kept_bits = Some(kept_bits.map_or(bits, |kept| kept.min(bits)));
                continue;
            }
            // For each operand, whether it is the running result (`true`) or something else (`false`).
            let is_running: Vec<bool> = args.iter().map(|&arg| members.contains(arg)).collect();
            let own = match (own, &is_running[..]) {
                // A join or a select only chooses among running results.
                (Op::Param, _) if flow.choices(link)?.iter().all(|&choice| members.contains(choice)) => continue,
                (Op::Select, [false, true, true]) => continue,
                (Op::Binary(Sub), [true, false]) => Add,
                (Op::Binary(own @ (Add | Mul | And | Or | Xor | SMin | SMax | UMin | UMax)), [x, y]) if x != y => own,
                _ => return None,
            };
            if *op.get_or_insert(own) != own {
                return None;
            }
        }
        let this = Self { op: op?, mask: kept_bits.map(|bits| (1 << bits) - 1) };
        let wraps = matches!(this.op, Add | Mul | And | Or | Xor);
        this.mask.is_none_or(|mask| wraps && ends_with_mask(flow, position, mask)).then_some(this)
    }

    pub fn identity(self, func: &mut Function, ty: Type) -> Value {
        func.constant(ty, self.op.identity(ty).expect("an operation that combines has one"))
    }

    pub fn apply(self, b: &mut Builder<'_>, x: Value, y: Value) -> Value {
        let both = b.binary(self.op, x, y);
        self.wrap(b, both)
    }

    pub fn wrap(self, b: &mut Builder<'_>, value: Value) -> Value {
        self.mask.map_or(value, |mask| b.binary_imm(And, value, mask as i64))
    }
}

/// The number of bits, if `link` only clears the others or takes part in `x << n >> n`.
fn low_bits_kept(flow: &Dataflow<'_>, link: Value, chain: &[Value]) -> Option<u32> {
    let func = flow.func;
    let with_constant = |value: Value, op: Binary| {
        let args = &func[value].args;
        (func[value].op == Op::Binary(op)).then(|| Some((args[0], func.as_const(args[1])?))).flatten()
    };
    let extension = |value: Value| {
        let (raised, count) = with_constant(value, AShr)?;
        let is_undone = with_constant(raised, Shl)?.1 == count && count < func.ty(value).lane_bits().into();
        (is_undone && count > 0).then(|| func.ty(value).lane_bits() - count as u32)
    };
    match func[link].op {
        _ if !func.ty(link).is_int() => None,
        Op::Binary(And) => {
            let (_, mask) = with_constant(link, And)?;
            mask.checked_add(1).filter(|end| end.is_power_of_two()).map(u64::ilog2)
        }
        Op::Binary(Shl) => {
            let is_user = |&&user: &&Value| {
                func[user].args.contains(&link) || flow.choices(user).is_some_and(|choices| choices.contains(&link))
            };
            chain.iter().filter(is_user).map(|&user| extension(user)).min()?
        }
        _ => extension(link),
    }
}

/// Whether each iteration either leaves the parameter as it was, or masks it last of all.
fn ends_with_mask(flow: &Dataflow<'_>, position: usize, mask: u64) -> bool {
    let func = flow.func;
    flow.chosen_among(flow.latch_param(position)).into_iter().all(|end| {
        let masks = func[end].op == Op::Binary(And) && func.as_const(func[end].args[1]) == Some(mask);
        masks || end == flow.param(position)
    })
}
