//! A program's statements laid end to end with jumps between them, so that a work-item can stop at any one.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use crate::generator::tree::*;

#[derive(Clone, Copy)]
pub enum Action<'a> {
    /// Does what the statement says, its blocks aside.
    Perform,
    /// Gives the statement's target this value.
    Assign(&'a Expr),
    /// Jumps to a mark.
    Jump(usize),
    JumpUnless(&'a Expr, usize),
    JumpIfEqual(&'a Expr, i32, usize),
}

pub struct Code<'a> {
    /// `None` is the end of a function.
    pub instructions: Vec<Option<(&'a Statement, Action<'a>)>>,
    /// Where each mark is.
    pub marks: Vec<usize>,
    /// The instructions of each function.
    pub functions: Vec<RangeInclusive<usize>>,
    /// For each backward jump, from where it leads to where it is.
    pub loops: Vec<RangeInclusive<usize>>,
    labels: HashMap<usize, usize>,
}

/// The marks that `break` and `continue` lead to.
#[derive(Clone, Copy, Default)]
struct Exits {
    leave: Option<usize>,
    next: Option<usize>,
}

impl<'a> Code<'a> {
    /// Fails if a `break` or `continue` has nowhere to go.
    pub fn new(program: &'a Program) -> Option<Self> {
        let mut code =
            Self { instructions: vec![], marks: vec![], functions: vec![], loops: vec![], labels: HashMap::new() };
        for function in &program.functions {
            let start = code.instructions.len();
            code.block(&function.body, Exits::default())?;
            code.functions.push(start..=code.instructions.len());
            code.instructions.push(None);
        }
        for (at, instruction) in code.instructions.iter().enumerate() {
            if let Some((_, Action::Jump(mark))) = *instruction
                && code.marks[mark] <= at
            {
                code.loops.push(code.marks[mark]..=at);
            }
        }
        Some(code)
    }

    fn mark(&mut self) -> usize {
        self.marks.push(self.instructions.len());
        self.marks.len() - 1
    }

    fn place(&mut self, mark: usize) {
        self.marks[mark] = self.instructions.len();
    }

    fn label(&mut self, label: usize) -> usize {
        let fresh = self.mark();
        *self.labels.entry(label).or_insert(fresh)
    }

    fn block(&mut self, block: &'a Block, exits: Exits) -> Option<()> {
        block.iter().try_for_each(|statement| self.statement(statement, exits))
    }

    fn statement(&mut self, statement: &'a Statement, exits: Exits) -> Option<()> {
        let Statement { kind, operands, blocks, .. } = statement;
        let emit = |code: &mut Self, action| code.instructions.push(Some((statement, action)));
        let end = self.mark();
        match kind {
            StatementKind::Assign => emit(self, Action::Assign(&operands[0])),
            StatementKind::If => {
                let otherwise = self.mark();
                emit(self, Action::JumpUnless(&operands[0], otherwise));
                self.block(&blocks[0], exits)?;
                emit(self, Action::Jump(end));
                self.place(otherwise);
                self.block(&blocks[1], exits)?;
            }
            StatementKind::For | StatementKind::While | StatementKind::DoWhile => {
                let (before, test_first, after) = match (kind, &operands[..]) {
                    (_, [first, test, next]) => (Some(first), Some(test), Some(Action::Assign(next))),
                    (StatementKind::While, _) => (None, Some(&operands[0]), None),
                    _ => (None, None, Some(Action::JumpUnless(&operands[0], end))),
                };
                before.into_iter().for_each(|first| emit(self, Action::Assign(first)));
                let (top, next) = (self.mark(), self.mark());
                test_first.into_iter().for_each(|test| emit(self, Action::JumpUnless(test, end)));
                self.block(&blocks[0], Exits { leave: Some(end), next: Some(next) })?;
                self.place(next);
                after.into_iter().chain([Action::Jump(top)]).for_each(|action| emit(self, action));
            }
            StatementKind::Switch(labels) => {
                let marks: Vec<_> = labels.iter().map(|_| self.mark()).collect();
                let mut default = end;
                for (label, &mark) in labels.iter().zip(&marks) {
                    match *label {
                        Some(value) => emit(self, Action::JumpIfEqual(&operands[0], value, mark)),
                        None => default = mark,
                    }
                }
                emit(self, Action::Jump(default));
                for (block, mark) in blocks.iter().zip(marks) {
                    self.place(mark);
                    self.block(block, Exits { leave: Some(end), ..exits })?;
                }
            }
            StatementKind::Break => emit(self, Action::Jump(exits.leave?)),
            StatementKind::Continue => emit(self, Action::Jump(exits.next?)),
            &StatementKind::Label(label) => {
                let mark = self.label(label);
                self.place(mark);
            }
            &StatementKind::Goto(label) => {
                let mark = self.label(label);
                emit(self, Action::Jump(mark));
            }
            StatementKind::Ticket { .. } => {
                emit(self, Action::Perform);
                self.block(&blocks[0], Exits::default())?;
            }
            _ => emit(self, Action::Perform),
        }
        self.place(end);
        Some(())
    }
}
