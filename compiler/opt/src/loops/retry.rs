//! Turns a loop that retries a compare-exchange into the atomic update that it stands for.
//!
//! That is how most programs add floats atomically:
//!
//! ```c
//! do old = *p; while (atomic_cmpxchg(p, as_int(old), as_int(old + x)) != as_int(old));
//! ```
//!
//! In vector code, lanes that share an address would defeat each other, and each iteration would finish only one.
//! As an update, they go one after another, or even share one exchange.
//!
//! The loop must do nothing else: it is one block with no other side effect, it expects the latest value that it has
//! seen, and neither the address nor the amount depends on that value. The case `atomics/retry_loops.cl` has the usual
//! spellings, and a loop that must stay one.

use weft_ir::*;

/// `do old = *address; while (compare_exchange(address, old, old op amount) != old)`, in one block.
struct Retry {
    exchange: Value,
    /// The block's parameter, or a load.
    old: Value,
    update: Value,
    amount: Value,
    exit: Edge,
}

/// Returns whether it found any.
pub fn fold_retries(func: &mut Function) -> bool {
    let mut renames = Renames::default();
    let mut found = false;
    for block in func.blocks.keys() {
        if let Some(retry) = Retry::of(func, block) {
            found |= retry.fold(func, block, &mut renames);
        }
    }
    if found {
        func.rename(&renames);
    }
    found
}

fn uncast(func: &Function, mut value: Value) -> Value {
    while func[value].op == Op::Convert(Convert::Bitcast) {
        value = func[value].args[0];
    }
    value
}

impl Retry {
    fn of(func: &Function, block: Block) -> Option<Self> {
        let BlockData { params, insts, terminator: Terminator::Branch(condition, edges), .. } = &func[block] else {
            return None;
        };
        let (exit, again) = match func[*condition].op {
            Op::Compare(Compare::Eq) => (&edges[0], &edges[1]),
            Op::Compare(Compare::Ne) => (&edges[1], &edges[0]),
            _ => return None,
        };
        let mut effects = insts.iter().copied().filter(|&inst| func[inst].op.effect() != Effect::Pure);
        let exchange = effects.next_back().filter(|_| again.to == block && exit.to != block)?;
        let (Op::Atomic(Atomic::CompareExchange, ..), &[address, expected, desired]) =
            (func[exchange].op, &func[exchange].args[..])
        else {
            return None;
        };
        let (old, update) = (uncast(func, expected), uncast(func, desired));
        let compared = [0, 1].map(|side| uncast(func, func[*condition].args[side]));
        let is_fresh = match (func[old].op, &params[..]) {
            (Op::Param, &[only]) => only == old && uncast(func, again.args[0]) == exchange,
            (Op::Load(Access { width: Width::Full, .. }) | Op::Atomic(Atomic::Load, ..), []) => {
                func[old].args[0] == address && insts.contains(&old)
            }
            _ => false,
        };
        let Op::Binary(op) = func[update].op else { return None };
        let amount = match func[update].args[..] {
            [x, y] if uncast(func, x) == old => y,
            [x, y] if uncast(func, y) == old && op.is_commutative() => x,
            _ => return None,
        };
        let only_reads = effects.all(|inst| inst == old || func[inst].op.effect() == Effect::Reads);
        (is_fresh && only_reads && compared.contains(&old) && compared.contains(&exchange)).then(|| Self {
            exchange,
            old,
            update,
            amount,
            exit: exit.clone(),
        })
    }

    /// Leaves the last iteration, in which the exchange succeeds. What depends on the old value follows the update.
    fn fold(self, func: &mut Function, block: Block, renames: &mut Renames) -> bool {
        let mut dependent = vec![self.old, self.exchange];
        let mut ahead = Vec::new();
        for &inst in func[block].insts.iter().filter(|&&inst| inst != self.old && inst != self.exchange) {
            let waits = func[inst].args.iter().any(|arg| dependent.contains(arg));
            if waits { dependent.push(inst) } else { ahead.push(inst) }
        }
        let (Inst { op: Op::Atomic(_, space, ordering), ref args, location, .. }, Inst { op: Op::Binary(op), ty, .. }) =
            (func[self.exchange].clone(), func[self.update].clone())
        else {
            return false;
        };
        let is_pure = |&inst: &Value| func[inst].op.effect() == Effect::Pure;
        if dependent.contains(&self.amount) || dependent.contains(&args[0]) || !dependent[2..].iter().all(is_pure) {
            return false;
        }
        func[block].insts = ahead;
        let mut b = Builder { func, block, location };
        let found = b.inst(Op::Atomic(Atomic::Update(op), space, ordering), ty, &[args[0], self.amount]);
        for replaced in [self.old, self.exchange] {
            renames.insert(replaced, b.convert(Convert::Bitcast, b.ty(replaced).scalar, found));
        }
        func[block].insts.extend(&dependent[2..]);
        func[block].terminator = Terminator::Jump(self.exit);
        true
    }
}
