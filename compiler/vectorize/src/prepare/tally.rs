//! Finds the buffers that a kernel only counts into, such as a histogram's bins.
//!
//! Nothing in the kernel can tell when those updates land, and their order does not matter. So each thread may count
//! into a copy of its own, without locks, and the host adds the copies up when the launch ends.

use super::index::pointer_argument;
use crate::Parameter;
use serde::{Deserialize, Serialize};
use weft_ir::analysis::{Cfg, use_counts};
use weft_ir::*;

/// The host must pass a copy, filled with the identity of `combine`, in place of this argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub argument: usize,
    pub combine: Binary,
    pub element: Scalar,
}

/// Makes the atomics on each tally the work-group's own.
pub fn privatize(func: &mut Function, arguments: &[Parameter]) -> Vec<Tally> {
    let is_shared_atomic = |inst: Value| matches!(func[inst].op, Op::Atomic(_, Space::Global, _));
    if arguments.iter().all(|argument| argument.own_bytes.is_none()) || !func.insts().any(is_shared_atomic) {
        return Vec::new();
    }
    let cfg = Cfg::new(func);
    let uses = use_counts(func, &cfg);
    let mut roots = SecondaryMap::<Value, Option<usize>>::new();
    let mut is_tally: Vec<bool> = arguments.iter().map(|argument| argument.own_bytes.is_some()).collect();
    let mut updates = Vec::<(Value, Tally)>::new();
    for &block in &cfg.order {
        for &inst in &func[block].insts {
            let Inst { op, ty, ref args, .. } = func[inst];
            let combine = combining(op).filter(|_| uses[inst] == 0);
            if combine.is_none() && may_wait(op) {
                return Vec::new();
            }
            roots[inst] = if op == Op::PtrAdd { roots[args[0]] } else { pointer_argument(func, inst) };
            if let Some(combine) = combine
                && let Some(argument) = roots[args[0]]
            {
                updates.push((inst, Tally { argument, combine, element: ty.scalar }));
            }
            let addresses = usize::from(op == Op::PtrAdd || combine.is_some());
            args.iter().skip(addresses).filter_map(|&arg| roots[arg]).for_each(|argument| is_tally[argument] = false);
        }
        func[block].terminator.uses().filter_map(|arg| roots[arg]).for_each(|argument| is_tally[argument] = false);
    }
    let mut tallies = vec![None; arguments.len()];
    for &(_, tally) in &updates {
        is_tally[tally.argument] &= *tallies[tally.argument].get_or_insert(tally) == tally;
    }
    for (inst, _) in updates.into_iter().filter(|(_, tally)| is_tally[tally.argument]) {
        if let Op::Atomic(_, space, _) = &mut func[inst].op {
            *space = Space::Local;
        }
    }
    tallies.into_iter().flatten().filter(|tally| is_tally[tally.argument]).collect()
}

/// For an update whose order does not matter, how the results of two series of them combine.
fn combining(op: Op) -> Option<Binary> {
    use Binary::*;
    match op {
        Op::Atomic(Atomic::Update(Sub), Space::Global, _) => Some(Add),
        Op::Atomic(Atomic::Update(op @ (Add | And | Or | Xor | SMin | SMax | UMin | UMax)), Space::Global, _) => {
            Some(op)
        }
        _ => None,
    }
}

/// Whether it could be part of waiting for someone who in turn waits for an update.
fn may_wait(op: Op) -> bool {
    match op {
        Op::Atomic(_, space, _) => !matches!(space, Space::Local | Space::Private),
        Op::Load(access) => access.volatile && access.space.may_alias(Space::Global),
        Op::Call(_) => true,
        _ => false,
    }
}
