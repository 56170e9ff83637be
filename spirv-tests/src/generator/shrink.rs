//! Makes a failing program smaller, one edit at a time, for as long as it keeps failing in the same way.

use super::tree::*;

/// Makes the edit with a given number, and returns whether there are that many.
type Edit = fn(&mut Program, usize) -> bool;

/// Those that remove the most come first.
const EDITS: [Edit; 7] =
    [reduce_launch, clear_block, remove_statement, unwrap_statement, simplify_value, inline_function, drop_case];

/// The last program that `still_fails` accepts is the smallest. It must refuse any that has a flaw.
pub fn shrink(mut program: Program, may_go_on: impl Fn() -> bool, mut still_fails: impl FnMut(&Program) -> bool) {
    loop {
        let mut has_shrunk = false;
        for edit in EDITS {
            let mut number = 0;
            while may_go_on() {
                let mut candidate = program.clone();
                if !edit(&mut candidate, number) {
                    break;
                }
                candidate.tidy();
                if size(&candidate) < size(&program) && still_fails(&candidate) {
                    (program, has_shrunk) = (candidate, true);
                } else {
                    number += 1;
                }
            }
        }
        if !has_shrunk {
            return;
        }
    }
}

/// Every accepted edit lowers this, so shrinking ends.
fn size(program: &Program) -> usize {
    let launch = &program.launch;
    let extents = [&launch.global, &launch.local, &launch.offset].into_iter().flatten();
    let mut size = program.runs().map(|run| run.1).sum::<usize>()
        + usize::from(program.is_restricted)
        + extents.map(|extent| extent + 1).sum::<usize>();
    for function in &program.functions {
        size += usize::from(function.is_noinline);
        visit_statements(&function.body, &mut |statement| size += 1 + statement.blocks.len());
        visit_expressions(&function.body, &mut |node| {
            size += if matches!(node.kind, ExprKind::Constant(_)) { 1 } else { 2 }
        });
    }
    size
}

/// Counts down through the places where an edit could be made.
struct Countdown(Option<usize>);

impl Countdown {
    /// Passes `count` places, and returns the one among them that is wanted.
    fn among(&mut self, count: usize) -> Option<usize> {
        let left = self.0?;
        self.0 = left.checked_sub(count);
        (left < count).then_some(left)
    }
}

/// Runs `edit` on each block, and returns whether it counted as far as `number`.
fn in_blocks(program: &mut Program, number: usize, edit: impl Fn(&mut Block, &mut Countdown)) -> bool {
    let mut countdown = Countdown(Some(number));
    program.edit_blocks(&mut |block| edit(block, &mut countdown));
    countdown.0.is_none()
}

fn reduce_launch(program: &mut Program, number: usize) -> bool {
    let launch = &mut program.launch;
    let rank = launch.global.len();
    let (change, axis) = (number / rank, number % rank);
    let local = launch.local.get(axis).copied().unwrap_or(1);
    let extent = launch.global[axis];
    match change {
        0 => launch.times = launch.times.div_ceil(2),
        1 => launch.offset.clear(),
        2 => launch.global[axis] = local.min(extent),
        3 => launch.global[axis] = extent.div_ceil(2),
        4 => launch.global[axis] = extent.saturating_sub(1).max(1),
        5 => launch.local.iter_mut().zip(&launch.global).for_each(|(local, &global)| *local = global.min(*local)),
        6 => program.encore = None,
        7 => program.is_restricted = false,
        _ => return false,
    }
    true
}

/// Removes the first or the second half of a block.
fn clear_block(program: &mut Program, number: usize) -> bool {
    in_blocks(program, number, |block, countdown| {
        let halves = [0..block.len() / 2, block.len() / 2..block.len()];
        if let Some(half) = countdown.among(if block.len() > 3 { 2 } else { 0 }) {
            block.drain(halves[half].clone());
        }
    })
}

/// Goes from the end of a block, since a use must go before its definition can.
fn remove_statement(program: &mut Program, number: usize) -> bool {
    in_blocks(program, number, |block, countdown| {
        if let Some(index) = countdown.among(block.len()) {
            block.remove(block.len() - 1 - index);
        }
    })
}

/// Replaces a statement with one of its blocks, or a call or collective with a constant.
fn unwrap_statement(program: &mut Program, number: usize) -> bool {
    in_blocks(program, number, |block, countdown| {
        for index in 0..block.len() {
            let target = block[index].target.clone().filter(|target| target.ty.is_number());
            let constant = target.map(|target| vec![Statement::assign(target.clone(), Expr::number(target.ty, 1))]);
            if let Some(choice) = countdown.among(block[index].blocks.len() + usize::from(constant.is_some())) {
                let replacement = block[index].blocks.get(choice).cloned().or(constant);
                block.splice(index..=index, replacement.unwrap_or_default());
                return;
            }
        }
    })
}

fn drop_case(program: &mut Program, number: usize) -> bool {
    in_blocks(program, number, |block, countdown| {
        for Statement { kind, blocks, .. } in block {
            if let StatementKind::Switch(labels) = kind
                && let Some(index) = countdown.among(labels.len())
            {
                labels.remove(index);
                blocks.remove(index);
            }
        }
    })
}

/// Replaces a value with a constant, or with a part of itself.
fn simplify_value(program: &mut Program, number: usize) -> bool {
    let mut countdown = Countdown(Some(number));
    program.edit_values(&mut |value| {
        let constants =
            if value.ty.is_number() { vec![Expr::number(value.ty, 0), Expr::number(value.ty, 1)] } else { vec![] };
        let mut choices: Vec<_> = constants.iter().collect();
        let near = parts(value).iter().flat_map(|operand| [operand].into_iter().chain(parts(operand)));
        choices.extend(
            near.filter(|part| {
                part.ty == value.ty || part.ty.is_number() && value.ty == part.ty.with(value.ty.scalar())
            }),
        );
        if let Some(choice) = countdown.among(choices.len()) {
            *value = choices[choice].clone().cast(value.ty);
        }
    });
    countdown.0.is_none()
}

/// The operands that could stand for an expression. A table of pointers must never be read as numbers.
fn parts(value: &Expr) -> &[Expr] {
    if value.kind == ExprKind::StoredPointer { &[] } else { &value.operands }
}

fn inline_function(program: &mut Program, number: usize) -> bool {
    program.functions.get_mut(number).map(|function| function.is_noinline = false).is_some()
}
