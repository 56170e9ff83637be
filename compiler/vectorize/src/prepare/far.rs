//! Finds the addresses whose offsets may not fit 32 bits, and so cannot be put in [indexed form](super::index).
//!
//! C lets an offset lead only to another place in the same object. But programs do compute `base + (other - base)`
//! with the difference kept in a `long`, and other drivers let them. Such an offset is *far*. A 64-bit value is taken to
//! be far if it comes from memory, from an address or from a large constant, and nothing has cut it down since.
//!
//! Ids and arguments are the stuff of ordinary indices, so they are taken to be near. The caller checks that of each
//! launch, for the arguments that [`offset_fields`] names. The case `memory/far_offsets.cl` has offsets of each kind.

use crate::SMALL_OBJECT;
use crate::analysis::wide_arguments;
use weft_ir::analysis::{Cfg, Field, largest};
use weft_ir::*;

/// The 64-bit arguments that the kernel computes offsets from.
pub fn offset_fields(kernel: &Function) -> Vec<Field> {
    let mut fields = Offsets::new(kernel, &Cfg::new(kernel), true).fields;
    fields.sort_unstable();
    fields.dedup();
    fields
}

/// The results of `ptr_add` that may lie far from the pointer that they were derived from.
pub fn far_addresses(func: &Function, small_ids: bool) -> EntitySet<Value> {
    let cfg = Cfg::new(func);
    let Offsets { users, far_sources: mut pending, .. } = Offsets::new(func, &cfg, small_ids);
    let mut far_offsets = EntitySet::new();
    while let Some(value) = pending.pop() {
        if far_offsets.insert(value) {
            pending.extend(&users[value]);
        }
    }
    let mut far = EntitySet::new();
    for &inst in cfg.order.iter().flat_map(|&block| &func[block].insts) {
        let Inst { op, ref args, .. } = func[inst];
        if op == Op::PtrAdd && (far.contains(args[0]) || far_offsets.contains(args[1])) {
            far.insert(inst);
        }
    }
    far
}

/// The backward slice of all offsets, as far as it has 64 bits.
#[derive(Default)]
struct Offsets {
    /// For each value, those that are far if it is.
    users: SecondaryMap<Value, Values>,
    far_sources: Vec<Value>,
    fields: Vec<Field>,
}

impl Offsets {
    fn new(func: &Function, cfg: &Cfg, small_ids: bool) -> Self {
        let arguments = wide_arguments(func, &cfg.order);
        let additions = func.insts().filter(|&inst| func[inst].op == Op::PtrAdd);
        let mut pending: Vec<Value> = additions.map(|inst| func[inst].args[1]).collect();
        let mut seen = EntitySet::new();
        let mut this = Self::default();
        while let Some(value) = pending.pop() {
            if !seen.insert(value) || largest(func, value) <= u32::MAX.into() {
                continue;
            }
            let Inst { op, ref args, .. } = func[value];
            let operands: &[Value] = match op {
                Op::Const(bits) if (bits as i64).unsigned_abs() <= SMALL_OBJECT => &[],
                Op::Convert(Convert::SExt) => &[],
                Op::Query(Query::Axis(Axis::GlobalId | Axis::GlobalOffset | Axis::Lane, _)) if !small_ids => {
                    this.far_sources.push(value);
                    continue;
                }
                Op::Query(_) => &[],
                Op::Load(_) if let Some(field) = Field::of(func, value) => {
                    this.fields.push(field);
                    continue;
                }
                Op::Binary(Binary::URem | Binary::SRem) => &args[1..],
                Op::Binary(_) | Op::Select | Op::SubGroup(_) if !fills_high_half(func, value) => args,
                Op::Param if !arguments[value].is_empty() => &arguments[value],
                _ => {
                    this.far_sources.push(value);
                    continue;
                }
            };
            operands.iter().for_each(|&operand| this.users[operand].push(value));
            pending.extend(operands);
        }
        this
    }
}

/// As in `(long)high << 32 | low`.
fn fills_high_half(func: &Function, value: Value) -> bool {
    func[value].op == Op::Binary(Binary::Shl) && func.as_const(func[value].args[1]).is_some_and(|count| count >= 32)
}
