//! Puts a bug into a program that has none, for a checker to find.

use fastrand::Rng;

use super::interpret::{self, Bug};
use super::tree::*;

/// Most edits leave a program right, or wrong in some other way.
const ATTEMPTS: usize = 40;

/// An edit of the program in which the interpreter finds a bug of this kind before any other flaw.
pub fn inject(program: &Program, wanted: Bug, rng: &mut Rng) -> Option<Program> {
    let attempt = |_| {
        let mut edited = program.clone();
        match (wanted, rng.bool()) {
            (Bug::OutOfBounds, _) => {
                let step = [1, -1, 3, 50][rng.usize(..4)];
                edit_index(&mut edited, rng, |index| index.by(Op::Add, step));
            }
            (Bug::Race, true) => edit_index(&mut edited, rng, |index| index.by(Op::Div, 2)),
            (Bug::Race, false) => edit_statement(&mut edited, rng, |kind| *kind == StatementKind::Barrier, |_| None),
            (Bug::Unwritten, true) => {
                let variables = edited.functions.iter_mut().flat_map(|own| &mut own.variables);
                // A constant without a value would not compile.
                let mut variables: Vec<_> =
                    variables.filter(|variable| !matches!(variable.ty, Type::Array(Space::Constant, ..))).collect();
                let chosen = rng.usize(..variables.len().max(1));
                variables.get_mut(chosen)?.initial.clear();
            }
            (Bug::Unwritten, false) => {
                edit_statement(&mut edited, rng, |kind| *kind == StatementKind::Assign, |_| None)
            }
            (Bug::Divergence, _) => {
                let is_spared = Expr::query(Query::LocalLinearId, None).by(Op::Ne, rng.u8(..3));
                let meets = |kind: &StatementKind| match kind {
                    // Any part of a sub-group may shuffle.
                    StatementKind::Collective(_, collective, _) => *collective != Collective::Shuffle,
                    _ => *kind == StatementKind::Barrier,
                };
                edit_statement(&mut edited, rng, meets, |statement| {
                    Some(Statement::when(is_spared.clone(), vec![statement]))
                });
            }
        }
        (interpret::bug_in(&edited) == Some(wanted)).then_some(edited)
    };
    (0..ATTEMPTS).find_map(attempt)
}

/// Changes the index of one access.
fn edit_index(program: &mut Program, rng: &mut Rng, edit: impl Fn(Expr) -> Expr) {
    fn each_index(node: &mut Expr, visit: &mut impl FnMut(&mut Expr)) {
        if matches!(node.kind, ExprKind::Element | ExprKind::Vector { .. }) {
            visit(&mut node.operands[1]);
        }
        node.operands.iter_mut().for_each(|operand| each_index(operand, visit));
    }
    let mut for_each = |mut visit: &mut dyn FnMut(&mut Expr)| {
        program.edit_blocks(&mut |block| {
            let parts =
                block.iter_mut().flat_map(|statement| statement.target.iter_mut().chain(&mut statement.operands));
            parts.for_each(|node| each_index(node, &mut visit));
        });
    };
    let mut count = 0;
    for_each(&mut |_| count += 1);
    let mut countdown = rng.isize(0..count.max(1));
    for_each(&mut |index| {
        if countdown == 0 {
            *index = edit(index.clone());
        }
        countdown -= 1;
    });
}

/// Replaces or removes one statement of the kinds that suit.
fn edit_statement(
    program: &mut Program,
    rng: &mut Rng,
    suits: impl Fn(&StatementKind) -> bool,
    edit: impl Fn(Statement) -> Option<Statement>,
) {
    let mut count = 0;
    program.edit_blocks(&mut |block| count += block.iter().filter(|statement| suits(&statement.kind)).count() as isize);
    let mut countdown = rng.isize(0..count.max(1));
    program.edit_blocks(&mut |block| {
        let edited = std::mem::take(block).into_iter().filter_map(|statement| {
            countdown -= isize::from(suits(&statement.kind));
            if countdown == -1 && suits(&statement.kind) { edit(statement) } else { Some(statement) }
        });
        *block = edited.collect();
    });
}
