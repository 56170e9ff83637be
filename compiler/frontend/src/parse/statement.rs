//! Statements. Chains of labels and of `else if` are read by loops, so their length is not nesting.

use super::Parser;
use super::attributes::Attributes;
use super::expression::settled_truth;
use super::labels::Cases;
use crate::check::{Arm, Node};
use crate::constant::fold;
use crate::diagnostics::{Result, fail};
use crate::limits::Recursive;
use crate::source::Pos;
use crate::token::{Keyword, Kind};
use crate::tree::{ExprKind, Loop, Stmt, Switch, Unroll};
use crate::types::Type;

impl<'a> Parser<'a, '_> {
    /// What follows a `{`, through its `}`.
    pub(super) fn block_items(&mut self) -> Result<&'a [Stmt<'a>]> {
        let contracts = self.check.contracts;
        let mut statements = Vec::new();
        self.with_local_labels(|this| {
            while this.kind() != Kind::CloseBrace {
                this.recovering(|this| this.item(&mut statements))?;
            }
            Ok(())
        })?;
        self.obey_pragmas();
        self.advance();
        self.check.contracts = contracts;
        Ok(self.slice(&statements))
    }

    /// The body of a selection or a loop.
    fn substatement(&mut self) -> Result<Stmt<'a>> {
        let mut statements = Vec::new();
        self.nested(self.pos(), |this| this.scoped(|this| this.recovering(|this| this.item(&mut statements))))?;
        Ok(if let [only] = statements[..] { only } else { Stmt::Block(self.slice(&statements)) })
    }

    /// A statement or a declaration, with its labels.
    fn item(&mut self, into: &mut Vec<Stmt<'a>>) -> Result<()> {
        while let Some(label) = self.label()? {
            into.push(Stmt::Label(label));
            if self.kind() == Kind::CloseBrace {
                return Ok(());
            }
        }
        let mut attributes = Attributes { unroll: self.obey_pragmas(), ..Attributes::default() };
        while self.eat_keyword(Keyword::Extension) {}
        let start = self.at;
        self.attributes(&mut attributes)?;
        if self.starts_declaration()? || self.kind() == Kind::Keyword(Keyword::StaticAssert) {
            self.at = start;
            return self.declaration(into);
        }
        // A jump has no position, but a debugger must be able to stop there.
        if self.check.cx.dialect.flags.contains(crate::Flags::DEBUG_INFO)
            && let Kind::Keyword(Keyword::Break | Keyword::Continue | Keyword::Goto | Keyword::Return) = self.kind()
        {
            into.push(Stmt::Expression(self.check.constant(0, Type::Void, self.pos())));
        }
        if !self.eat(Kind::Semicolon) {
            into.push(self.statement(attributes.unroll)?);
        }
        Ok(())
    }

    /// Whether a declaration starts here, once a misspelled type or keyword has been corrected.
    fn starts_declaration(&mut self) -> Result<bool> {
        if self.starts_type(0) {
            return Ok(true);
        } else if !self.looks_like_type(self.at) {
            return Ok(false);
        }
        self.correct_type()?;
        Ok(self.starts_type(0))
    }

    fn statement(&mut self, unroll: Option<Unroll>) -> Result<Stmt<'a>> {
        let token = self.advance();
        let statement = match token.kind {
            Kind::OpenBrace => return Ok(Stmt::Block(self.nested(token.pos, |this| this.scoped(Self::block_items))?)),
            Kind::Keyword(Keyword::If) => return self.if_chain(),
            Kind::Keyword(Keyword::Switch) => return self.switch(),
            Kind::Keyword(Keyword::For) => return self.scoped(|this| this.for_loop(unroll)),
            Kind::Keyword(Keyword::While) => {
                return self.in_loop(|this| {
                    let condition = this.header(Self::condition)?;
                    this.loop_body(condition, None, unroll)
                });
            }
            Kind::Keyword(Keyword::Do) => self.in_loop(|this| this.do_loop(unroll))?,
            Kind::Keyword(Keyword::Goto) => Stmt::Goto(self.label_target()?),
            Kind::Keyword(Keyword::Break) if self.check.flow.loops > 0 || !self.function.switches.is_empty() => {
                self.function.breaks |= !self.check.flow.is_unreachable;
                Stmt::Break
            }
            Kind::Keyword(Keyword::Continue) if self.check.flow.loops > 0 => {
                self.function.continues |= !self.check.flow.is_unreachable;
                Stmt::Continue
            }
            Kind::Keyword(Keyword::Break) => fail!(token.pos, "'break' is in no loop or switch"),
            Kind::Keyword(Keyword::Continue) => fail!(token.pos, "'continue' is in no loop"),
            Kind::Keyword(Keyword::Return) => self.return_statement(token.pos)?,
            Kind::Keyword(Keyword::Asm) => fail!(token.pos, "inline assembly is not supported"),
            Kind::End => return self.expected("'}'"),
            _ => {
                self.at -= 1;
                Stmt::Expression(self.discarded()?)
            }
        };
        if matches!(statement, Stmt::Goto(_) | Stmt::Break | Stmt::Continue | Stmt::Return(_)) {
            self.check.flow.jump();
        }
        self.semicolon()?;
        Ok(statement)
    }

    fn evaluated(&mut self) -> Result<Node<'a>> {
        let expr = self.expression()?;
        self.check.value(expr)
    }

    /// An expression that is evaluated for its effects.
    fn discarded(&mut self) -> Result<Node<'a>> {
        let (start, expr) = (self.at, self.evaluated()?);
        if matches!(self.kind(), Kind::Semicolon | Kind::CloseParen) {
            self.check_effect(expr, start);
        }
        Ok(expr)
    }

    fn condition(&mut self) -> Result<Node<'a>> {
        let (start, expr) = (self.at, self.expression()?);
        if matches!(expr.kind, ExprKind::Assign(..)) {
            self.check_assigned_condition(start);
        }
        self.check.condition(expr)
    }

    /// Stands in for an expression that has an error.
    fn placeholder(&self) -> Node<'a> {
        self.check.node(ExprKind::Current, Type::LONG, self.pos())
    }

    fn if_chain(&mut self) -> Result<Stmt<'a>> {
        let mut arms = smallvec::SmallVec::<[_; 1]>::new();
        let (start, jumps) = (self.check.flow.now(), self.check.flow.jumps);
        let (mut first, mut may_run, mut any_falls_through) = (None, true, false);
        let (otherwise, last) = loop {
            let before = self.check.flow.now();
            // Each condition but the first runs only if those before it fail.
            let header = |this: &mut Self| this.header(Self::condition);
            let condition = if arms.is_empty() { header(self)? } else { self.guarded(may_run, header)?.0 };
            let condition = condition.unwrap_or_else(|| self.placeholder());
            self.check.flow.trust_writes(before);
            let truth = settled_truth(condition);
            let (then, falls_through) = self.guarded(may_run && truth != Some(false), Self::substatement)?;
            arms.push((condition, then));
            may_run &= truth != Some(true);
            any_falls_through |= falls_through;
            let (condition, edge) = (condition.pos, self.check.flow.now());
            first.get_or_insert(Arm { condition, edge, falls_through });
            if !self.eat_keyword(Keyword::Else) {
                break (None, Arm { condition, edge, falls_through: may_run && !self.check.flow.is_unreachable });
            } else if !self.eat_keyword(Keyword::If) {
                let (otherwise, falls_through) = self.guarded(may_run, Self::substatement)?;
                break (Some(self.alloc(otherwise)), Arm { condition, edge, falls_through });
            }
        };
        let flow = &mut self.check.flow;
        flow.is_unreachable = !(any_falls_through || last.falls_through);
        if let Some(first) = first.filter(|_| flow.jumps == jumps) {
            flow.join(start, first, last);
        }
        Ok(Stmt::If(self.slice(&arms), otherwise))
    }

    /// Runs `read` on the parts of a loop that repeat.
    fn in_loop<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = (std::mem::take(&mut self.function.breaks), std::mem::take(&mut self.function.continues));
        self.check.flow.loops += 1;
        self.check.flow.jumps += 1;
        let outcome = read(self);
        self.check.flow.loops -= 1;
        self.check.flow.is_unreachable &= !self.function.breaks;
        self.check.report_early_reads();
        (self.function.breaks, self.function.continues) = outer;
        outcome
    }

    /// The body of a loop that tests first.
    fn loop_body(
        &mut self,
        condition: Option<Node<'a>>,
        step: Option<Node<'a>>,
        unroll: Option<Unroll>,
    ) -> Result<Stmt<'a>> {
        let truth = condition.map_or(Some(true), settled_truth);
        let (body, _) = self.guarded(truth != Some(false), Self::substatement)?;
        self.check.flow.is_unreachable |= truth == Some(true);
        Ok(Stmt::Loop(self.alloc(Loop { tests_first: true, condition, step, body, unroll })))
    }

    fn do_loop(&mut self, unroll: Option<Unroll>) -> Result<Stmt<'a>> {
        let body = self.substatement()?;
        if !self.eat_keyword(Keyword::While) {
            return self.expected("'while'");
        }
        self.check.flow.is_unreachable &= !self.function.continues;
        let condition = self.header(Self::condition)?;
        self.check.flow.is_unreachable |= condition.and_then(settled_truth) == Some(true);
        Ok(Stmt::Loop(self.alloc(Loop { tests_first: false, condition, step: None, body, unroll })))
    }

    fn for_loop(&mut self, unroll: Option<Unroll>) -> Result<Stmt<'a>> {
        let mut statements = Vec::new();
        let header = self.header(|this| {
            if this.starts_declaration()? {
                this.declaration(&mut statements)?;
            } else if !this.eat(Kind::Semicolon) {
                statements.push(Stmt::Expression(this.discarded()?));
                this.expect(Kind::Semicolon)?;
            }
            // The rest repeats, though it is read before the loop is entered.
            this.check.flow.loops += 1;
            let rest = this.condition_and_step();
            this.check.flow.loops -= 1;
            rest
        })?;
        let (condition, step) = header.unwrap_or_default();
        let repeated = self.in_loop(|this| this.loop_body(condition, step, unroll))?;
        statements.push(repeated);
        Ok(Stmt::Block(self.slice(&statements)))
    }

    fn condition_and_step(&mut self) -> Result<(Option<Node<'a>>, Option<Node<'a>>)> {
        let condition = (self.kind() != Kind::Semicolon).then(|| self.condition()).transpose()?;
        self.expect(Kind::Semicolon)?;
        if self.kind() == Kind::CloseParen {
            return Ok((condition, None));
        }
        let (step, _) = self.guarded(condition.and_then(settled_truth) != Some(false), Self::discarded)?;
        Ok((condition, Some(step)))
    }

    fn switch(&mut self) -> Result<Stmt<'a>> {
        let value = self.header(Self::evaluated)?.unwrap_or_else(|| self.placeholder());
        if !value.ty.is_integer() {
            fail!(value.pos, "a switch needs an integer, but the type is '{}'", value.ty);
        }
        let may_be_enumeration = self.has_enumeration_of[value.ty.element() as usize];
        let value = self.check.promote(value);
        let is_reached = !self.check.flow.is_unreachable;
        self.function.switches.push(Cases::new(value, is_reached, may_be_enumeration));
        let outer_breaks = std::mem::take(&mut self.function.breaks);
        let body = self.guarded(false, Self::substatement);
        let cases = self.function.switches.pop().expect("it was pushed above");
        let breaks = std::mem::replace(&mut self.function.breaks, outer_breaks);
        let (body, falls_through) = body?;
        let is_skipped = cases.default.is_none() && cases.may_match_nothing();
        self.check.flow.is_unreachable = !(falls_through || breaks || is_skipped);
        let Cases { mut values, default, .. } = cases;
        values.sort_by_key(|case| case.0);
        if let Some(pair) = values.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            fail!(pair[1].1, "the switch already has a case for {}", fold::to_i128(value.ty.element(), pair[0].0));
        }
        let cases = self.check.cx.arena.alloc_slice_fill_iter(values.iter().map(|&(bits, _, label)| (bits, label)));
        Ok(Stmt::Switch(self.alloc(Switch { value, cases, default, body })))
    }

    fn return_statement(&mut self, pos: Pos) -> Result<Stmt<'a>> {
        let value = (self.kind() != Kind::Semicolon).then(|| self.evaluated()).transpose()?;
        let given = value.map_or(Type::Void, |value| value.ty);
        let result = *self.function.result.get_or_insert(given);
        match value {
            _ if matches!(given, Type::Block(_)) => fail!(pos, "a block cannot be returned"),
            _ if self.function.infers_result && !given.is_compatible(result) => {
                fail!(pos, "the block returns '{given}' here, and '{result}' earlier")
            }
            None if result != Type::Void => fail!(pos, "the function must return a value"),
            Some(value) if result == Type::Void && value.ty != result => fail!(pos, "the function returns no value"),
            _ => Ok(Stmt::Return(value.map(|value| self.check.coerce(value, result)).transpose()?)),
        }
    }
}
