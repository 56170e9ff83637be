//! Gives each test that can end a loop a branch of its own, where if-conversion has joined them:
//!
//! ```text
//! branch (i < n) & (j < m), again, done     =>            branch i < n, second, done
//!                                                 second: branch j < m, again, done
//! ```
//!
//! One branch suits the vectorizer. But a scalar comparison costs three more instructions as a value than as a branch,
//! and a core predicts a loop's tests well, since they all hold until the last iteration.

use crate::flow::Flow;
use weft_ir::*;

/// The most branches that one becomes.
const MAX_TESTS: usize = 4;

pub fn split_exit_tests(func: &mut Function) {
    let is_join = |func: &Function, value: Value| matches!(func[value].op, Op::Binary(Binary::And | Binary::Or));
    let has_joined_tests = |data: &BlockData| data.terminator.operand().is_some_and(|operand| is_join(func, operand));
    if !func.blocks.values().any(has_joined_tests) {
        return;
    }
    let Some(flow) = Flow::of_cycles(func) else { return };
    for &block in &flow.cfg.order {
        let (Terminator::Branch(condition, edges), Some(id)) =
            (func[block].terminator.clone(), flow.loops.innermost(block))
        else {
            continue;
        };
        let (joiner, staying) = match edges.each_ref().map(|edge| flow.loops.contains(id, edge.to)) {
            [true, false] => (Binary::And, 0),
            [false, true] => (Binary::Or, 1),
            _ => continue,
        };
        let (last, earlier) = separated(func, block, condition, joiner);
        let mut b = Builder::new(func, block);
        for test in earlier {
            let (mut own, next) = (edges.clone(), b.func.add_block());
            own[staying] = next.into();
            let test = repeated(&mut b, block, test);
            b.terminate(Terminator::Branch(test, own));
            b.block = next;
        }
        let test = repeated(&mut b, block, last);
        b.terminate(Terminator::Branch(test, edges));
    }
}

/// The tests that `joiner` combines into `condition` within the block: the last, and the others.
fn separated(func: &Function, block: Block, condition: Value, joiner: Binary) -> (Value, Values) {
    let mut tests: Values = [condition].into_iter().collect();
    let is_joined = |test: &Value| func[*test].op == Op::Binary(joiner) && func[block].insts.contains(test);
    while let Some(position) = tests.iter().position(is_joined).filter(|_| tests.len() < MAX_TESTS) {
        let joined = tests.remove(position);
        tests.insert_from_slice(position, &func[joined].args);
    }
    (tests.pop().expect("there is always one"), tests)
}

/// A back end branches on a comparison's flags only in the comparison's own block, so one from `home` is made again.
fn repeated(b: &mut Builder<'_>, home: Block, test: Value) -> Value {
    if b.block == home || !matches!(b.func[test].op, Op::Compare(_) | Op::Any) || !b.func[home].insts.contains(&test) {
        return test;
    }
    let copy = b.func.values.push(b.func[test].clone());
    b.func[b.block].insts.push(copy);
    copy
}
