//! Finds which space each generic pointer points into, makes its accesses say so, and answers `in_space`.
//!
//! Every 64-bit value gets the set of spaces that it may point into. One of unknown origin may be global, and
//! private or local only if the kernel has such an address to give. Null belongs to whatever it is merged with.

use crate::alias::Spaces;
use crate::known::Known;
use crate::promote::Uses;
use weft_ir::analysis::{Cfg, Field, edge};
use weft_ir::*;

/// Each round carries sets around the loops once more. Where that is not enough, pointers stay generic.
const MAX_ROUNDS: usize = 16;

fn is_generic(mut op: Op) -> bool {
    matches!(op, Op::InSpace(_)) || op.spaces_mut().into_iter().flatten().any(|space| *space == Space::Generic)
}

/// Returns whether anything changed.
pub fn infer_spaces(func: &mut Function, module: &Module, known: &Known, is_kernel: bool) -> bool {
    let generic: Vec<Value> = func.insts().filter(|&inst| is_generic(func[inst].op)).collect();
    if generic.is_empty() {
        return false;
    }
    let cfg = Cfg::new(func);
    let unknown = if is_kernel { reachable_spaces(func, &cfg, module, known) } else { Spaces::ALL };
    let Some(sets) = propagate(func, &cfg, module, known, unknown) else { return false };
    let only = |address: Value| Spaces::EACH.into_iter().find(|&space| Spaces::of(space) == sets[address]);
    let mut renames = Renames::default();
    let mut changed = false;
    for inst in generic {
        let Inst { op, args, .. } = &mut func[inst];
        if let Op::InSpace(space) = *op {
            let possible = sets[args[0]].meets(Spaces::of(space));
            if only(args[0]).is_some() || (!possible && sets[args[0]] != Spaces::NONE) {
                renames.insert(inst, func.constant(Type::BOOL, possible.into()));
                changed = true;
            }
            continue;
        }
        for (space, &address) in op.spaces_mut().into_iter().flatten().zip(&*args) {
            if let (Space::Generic, Some(only)) = (*space, only(address)) {
                *space = only;
                changed = true;
            }
        }
    }
    func.rename(&renames);
    changed
}

fn reachable_spaces(func: &Function, cfg: &Cfg, module: &Module, known: &Known) -> Spaces {
    let may_be_local = |inst: Value| match func[inst].op {
        Op::Global(global) => module[global].space == Space::Local,
        Op::Argument(index) => known.space(index).is_none_or(|space| space == Space::Local),
        _ => false,
    };
    let private = Uses::new(func, cfg).slots.values().any(|slot| slot.escapes);
    let reachable = [private, func.insts().any(may_be_local), true].into_iter().zip(Spaces::EACH);
    reachable.filter(|pair| pair.0).fold(Spaces::NONE, |all, (_, space)| all | Spaces::of(space))
}

type Sets = SecondaryMap<Value, Spaces>;

fn propagate(func: &Function, cfg: &Cfg, module: &Module, known: &Known, unknown: Spaces) -> Option<Sets> {
    let mut sets = Sets::new();
    for (value, inst) in func.values.iter() {
        sets[value] = if matches!(inst.op, Op::Const(1..)) { unknown } else { Spaces::NONE };
    }
    func.params().iter().for_each(|&param| sets[param] = unknown);
    let of = |space: Option<Space>| space.filter(|space| !space.is_read_only()).map_or(unknown, Spaces::of);
    for _ in 0..MAX_ROUNDS {
        let mut changed = false;
        let mut grow = |sets: &mut Sets, value: Value, by: Spaces| {
            changed |= sets[value] | by != sets[value];
            sets[value] = sets[value] | by;
        };
        for &block in &cfg.order {
            for incoming in cfg.incoming(block) {
                for (&param, &arg) in func[block].params.iter().zip(&edge(func, incoming).args) {
                    let by = sets[arg];
                    grow(&mut sets, param, by);
                }
            }
            for &inst in func[block].insts.iter().filter(|&&inst| func.ty(inst) == Type::I64) {
                let args = &func[inst].args;
                let by = match func[inst].op {
                    Op::Slot(_) => Spaces::of(Space::Private),
                    Op::Global(global) => of(Some(module[global].space)),
                    Op::PtrAdd if func.as_const(args[0]).is_none() => sets[args[0]],
                    Op::Binary(Binary::Add | Binary::And) if func.as_const(args[1]).is_some() => sets[args[0]],
                    Op::Select => sets[args[1]] | sets[args[2]],
                    _ => of(Field::of(func, inst).and_then(|field| known.space(field.argument))),
                };
                grow(&mut sets, inst, by);
            }
        }
        if !changed {
            return Some(sets);
        }
    }
    None
}
