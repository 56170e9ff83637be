//! Privatizes counters: the buffers that a kernel only counts into, such as a histogram's bins.
//!
//! Threads that run `atomic_inc(&bins[x])` fight over a few cache lines. Instead, each thread counts into a copy of
//! its own with plain instructions, and the host adds the copies to the buffer when the launch ends.
//!
//! That delays the updates, so nobody must be able to tell when they land:
//!
//! 1. The kernel uses the buffer's pointer only for atomic updates, with one commutative operation on one type, and
//!    reads none of their results.
//! 2. No other pointer reaches the buffer. The caller checks the arguments of each launch
//!    ([`Parameter::own_bytes`]), so every address in the kernel must come from an argument or a variable. One that is
//!    loaded from memory, made from an integer or moved by a [far](super::far) offset could point anywhere.
//! 3. The kernel neither waits for anyone nor tells anyone how far it has come. It has no fence, no volatile access to
//!    global memory, no call, and no global atomic but updates whose results are unused. These are relaxed, unless
//!    a work-item makes only one, which then has no other to be ordered with.
//!
//! The snapshot `counters.cl` breaks each of these in turn.

use super::far::far_addresses;
use super::index::pointer_argument;
use crate::analysis::wide_arguments;
use crate::{Parameter, Request};
use serde::{Deserialize, Serialize};
use weft_ir::analysis::{Cfg, Dominators, Field, Loops, use_counts};
use weft_ir::*;

/// The host must pass a copy, filled with the identity of `combine`, in place of this argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counter {
    pub argument: usize,
    pub combine: Binary,
    pub element: Scalar,
}

/// Finds the counters, and moves their atomics to the local space, where one thread has the memory to itself.
pub fn privatize(func: &mut Function, request: &Request<'_>) -> Vec<Counter> {
    let is_global_atomic = |inst: Value| matches!(func[inst].op, Op::Atomic(_, Space::Global, _));
    if request.arguments.iter().all(|argument| argument.own_bytes.is_none()) || !func.insts().any(is_global_atomic) {
        return Vec::new();
    }
    let cfg = Cfg::new(func);
    let uses = use_counts(func, &cfg);
    let counts = |inst: Value| combining(func[inst].op).filter(|_| uses[inst] == 0);
    let communicates = |inst: Value| counts(inst).is_none() && may_communicate(func[inst].op);
    if func.insts().any(communicates)
        || orders_updates(func, &cfg)
        || has_untraced_address(func, &cfg, request.small_ids)
    {
        return Vec::new();
    }
    let updates = sole_updates(func, &cfg, request.arguments, counts);
    let mut counters = Vec::new();
    for (inst, counter) in updates {
        if let Op::Atomic(_, space, _) = &mut func[inst].op {
            *space = Space::Local;
        }
        counters.push(counter);
    }
    counters.sort_unstable_by_key(|counter| counter.argument);
    counters.dedup();
    counters
}

/// The updates of those buffers that meet the first condition. `counts` gives the operation of an unused update.
fn sole_updates(
    func: &Function,
    cfg: &Cfg,
    arguments: &[Parameter],
    counts: impl Fn(Value) -> Option<Binary>,
) -> Vec<(Value, Counter)> {
    let mut qualifies: Vec<bool> = arguments.iter().map(|argument| argument.own_bytes.is_some()).collect();
    // The argument that each address is derived from.
    let mut roots = SecondaryMap::<Value, Option<usize>>::new();
    let mut first_updates = vec![None; arguments.len()];
    let mut updates = Vec::new();
    for &block in &cfg.order {
        for &inst in &func[block].insts {
            let Inst { op, ty, ref args, .. } = func[inst];
            roots[inst] = if op == Op::PtrAdd { roots[args[0]] } else { pointer_argument(func, inst) };
            if let Some(combine) = counts(inst)
                && let Some(argument) = roots[args[0]]
            {
                let counter = Counter { argument, combine, element: ty.scalar };
                qualifies[argument] &= *first_updates[argument].get_or_insert(counter) == counter;
                updates.push((inst, counter));
            }
            let other_operands = if op == Op::PtrAdd || counts(inst).is_some() { &args[1..] } else { args };
            other_operands.iter().filter_map(|&arg| roots[arg]).for_each(|argument| qualifies[argument] = false);
        }
        func[block].terminator.uses().filter_map(|arg| roots[arg]).for_each(|argument| qualifies[argument] = false);
    }
    updates.retain(|(_, counter)| qualifies[counter.argument]);
    updates
}

/// Whether a work-item may make two updates, of which one has an order that promises when the other is seen.
fn orders_updates(func: &Function, cfg: &Cfg) -> bool {
    let mut updates = Vec::new();
    for &block in &cfg.order {
        for &inst in &func[block].insts {
            if let Op::Atomic(_, Space::Global, ordering) = func[inst].op {
                updates.push((block, ordering.order));
            }
        }
    }
    match updates[..] {
        _ if updates.iter().all(|&(_, order)| order == Order::Relaxed) => false,
        [(block, _)] => Loops::new(cfg, &Dominators::new(cfg)).depth(block) > 0,
        _ => true,
    }
}

/// Whether some access to global memory has an address that cannot be traced back to arguments and variables.
fn has_untraced_address(func: &Function, cfg: &Cfg, small_ids: bool) -> bool {
    let arguments = wide_arguments(func, &cfg.order);
    let is_global = |&inst: &Value| match func[inst].op {
        Op::Atomic(_, space, _) | Op::Fill(space) => may_be_buffer(space),
        Op::Copy(to, from) => may_be_buffer(to) || may_be_buffer(from),
        op => op.access().is_some_and(|access| may_be_buffer(access.space)),
    };
    let far = far_addresses(func, small_ids);
    let mut pending: Vec<Value> =
        func.insts().filter(is_global).flat_map(|inst| func[inst].addresses()).copied().collect();
    let mut seen = EntitySet::new();
    while let Some(address) = pending.pop() {
        let Inst { op, ref args, .. } = func[address];
        match op {
            _ if !seen.insert(address) => {}
            Op::PtrAdd if !far.contains(address) => pending.push(args[0]),
            Op::Select => pending.extend(&args[1..]),
            Op::Param => pending.extend(&arguments[address]),
            Op::Global(_) | Op::Slot(_) | Op::Argument(_) => {}
            _ if Field::of(func, address).is_some() => {}
            _ => return true,
        }
    }
    false
}

fn may_be_buffer(space: Space) -> bool {
    matches!(space, Space::Global | Space::Generic | Space::Constant)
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

/// Whether `op` can be part of a conversation with the host or another work-group.
fn may_communicate(op: Op) -> bool {
    match op {
        Op::Atomic(_, space, _) => may_be_buffer(space),
        Op::Fence(..) | Op::Call(_) => true,
        _ => op.access().is_some_and(|access| access.volatile && may_be_buffer(access.space)),
    }
}
