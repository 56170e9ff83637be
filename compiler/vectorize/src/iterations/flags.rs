//! Gives the type `bool` to a loop's parameters that are only ever 0 or 1.
//!
//! ```c
//! if (c == ' ') in_word = 0; else if (!in_word) { in_word = 1; words++; }
//! ```
//!
//! The next `in_word` is `c == ' ' ? 0 : in_word ? in_word : 1`, which seems to need the last one. On conditions, a clean-up
//! finds that it does not, and a [delay](super::lookahead) is left. Likewise `if (x < 0) bad = 1` becomes a reduction. The
//! snapshot `iterations_ahead.cl` has such flags, and a state that is none.

use weft_ir::analysis::{Cfg, edge};
use weft_ir::*;

/// How many selects a value is followed through.
const MAX_DEPTH: u32 = 4;

pub fn spell_out_flags(func: &mut Function) {
    let cfg = Cfg::new(func);
    for &header in cfg.order.iter().filter(|&&block| cfg.back_edges(block).next().is_some()) {
        for position in 0..func[header].params.len() {
            let flag = func[header].params[position];
            let mut brought = cfg.incoming(header).map(|from| edge(func, from).args[position]);
            if func.ty(flag) != Type::I32 || !brought.all(|value| is_zero_or_one(func, value, flag, MAX_DEPTH)) {
                continue;
            }
            let param = func.add_value(Op::Param, Type::BOOL, &[], Location::default());
            func[header].params[position] = param;
            for (from, index) in cfg.incoming(header) {
                let passed = edge(func, (from, index)).args[position];
                let condition = as_condition(&mut Builder::new(func, from), passed, param);
                func[from].terminator.edges_mut()[index].args[position] = condition;
            }
            // The old parameter becomes a select, so that its users need not change.
            let args = [param, func.constant(Type::I32, 1), func.constant(Type::I32, 0)];
            (func[flag].op, func[flag].args) = (Op::Select, args.into_iter().collect());
            func[header].insts.insert(0, flag);
        }
    }
}

/// For a value that [`is_zero_or_one`], where `flag` stands for the parameter.
fn as_condition(b: &mut Builder<'_>, value: Value, flag: Value) -> Value {
    match b.func[value].clone() {
        Inst { op: Op::Const(bit), .. } => b.bool(bit == 1),
        Inst { op: Op::Select, args, .. } => {
            let [yes, no] = [args[1], args[2]].map(|arm| as_condition(b, arm, flag));
            b.select(args[0], yes, no)
        }
        _ => flag,
    }
}

/// Given that `flag` is.
fn is_zero_or_one(func: &Function, value: Value, flag: Value, depth: u32) -> bool {
    match func[value].op {
        Op::Const(bits) => bits <= 1,
        Op::Select if depth > 0 => func[value].args[1..].iter().all(|&arm| is_zero_or_one(func, arm, flag, depth - 1)),
        _ => value == flag,
    }
}
