//! Statements. Chains of labels and of `else if` are read by loops, so their length is not nesting.

use super::Parser;
use super::attributes::Attributes;
use crate::check::Node;
use crate::constant::{Bits, fold};
use crate::diagnostics::{Result, fail};
use crate::limits::Recursive;
use crate::source::Pos;
use crate::token::{Keyword, Kind};
use crate::tree::{Label, Loop, Stmt, Switch, Unroll};
use crate::types::{Scalar, Type};

/// The labels of a `switch` that is being parsed.
pub struct Cases {
    scalar: Scalar,
    values: Vec<(Bits, Pos, Label)>,
    default: Option<Label>,
}

impl<'a> Parser<'a, '_> {
    /// What follows a `{`, through its `}`.
    pub(super) fn block_items(&mut self) -> Result<&'a [Stmt<'a>]> {
        let contracts = self.check.contracts;
        let mut statements = Vec::new();
        while self.kind() != Kind::CloseBrace {
            self.item(&mut statements)?;
        }
        self.obey_pragmas();
        self.advance();
        self.check.contracts = contracts;
        Ok(self.slice(&statements))
    }

    /// The body of a selection or a loop.
    fn substatement(&mut self) -> Result<Stmt<'a>> {
        let mut statements = Vec::new();
        self.nested(self.pos(), |this| this.scoped(|this| this.item(&mut statements)))?;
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
        if self.starts_type(0) || self.kind() == Kind::Keyword(Keyword::StaticAssert) {
            self.at = start;
            return self.declaration(into);
        }
        if !self.eat(Kind::Semicolon) {
            into.push(self.statement(attributes.unroll)?);
        }
        Ok(())
    }

    fn label(&mut self) -> Result<Option<Label>> {
        let token = self.token();
        let label = match token.kind {
            Kind::Identifier if self.ahead(1).kind == Kind::Colon => self.named_label(None)?,
            Kind::Keyword(Keyword::Case | Keyword::Default) => {
                let is_case = self.advance().kind == Kind::Keyword(Keyword::Case);
                let values = if is_case { Some(self.constant_range()?) } else { None };
                let label = self.function.new_label();
                let Some(cases) = self.function.switches.last_mut() else {
                    fail!(token.pos, "this label is in no switch")
                };
                let case = |value| (fold::wrap(cases.scalar, value as u64), token.pos, label);
                match values {
                    Some(values) => cases.values.extend(values.map(case)),
                    None if cases.default.is_some() => fail!(token.pos, "the switch already has a default"),
                    None => cases.default = Some(label),
                }
                label
            }
            _ => return Ok(None),
        };
        self.expect(Kind::Colon)?;
        Ok(Some(label))
    }

    /// Takes a label's name: in a `goto` at `used_at`, or else where it is defined.
    fn named_label(&mut self, used_at: Option<Pos>) -> Result<Label> {
        let (pos, name) = (self.pos(), self.identifier()?);
        let entry = match (self.function.labels.get(&name), used_at) {
            (Some(&entry), Some(_)) => entry,
            (Some((_, None)), None) => fail!(pos, "label '{}' is already defined", self.text(name)),
            (Some(&(label, _)), None) => (label, None),
            (None, _) => (self.function.new_label(), used_at),
        };
        self.function.labels.insert(name, entry);
        Ok(entry.0)
    }

    fn statement(&mut self, unroll: Option<Unroll>) -> Result<Stmt<'a>> {
        let token = self.advance();
        let statement = match token.kind {
            Kind::OpenBrace => return Ok(Stmt::Block(self.nested(token.pos, |this| this.scoped(Self::block_items))?)),
            Kind::Keyword(Keyword::If) => return self.if_chain(),
            Kind::Keyword(Keyword::Switch) => return self.switch(),
            Kind::Keyword(Keyword::For) => return self.scoped(|this| this.for_loop(unroll)),
            Kind::Keyword(Keyword::While) => {
                let (condition, body) = (Some(self.parenthesized(Self::condition)?), self.loop_body()?);
                return Ok(Stmt::Loop(self.alloc(Loop { tests_first: true, condition, step: None, body, unroll })));
            }
            Kind::Keyword(Keyword::Do) => {
                let body = self.loop_body()?;
                if !self.eat_keyword(Keyword::While) {
                    return self.expected("'while'");
                }
                let condition = Some(self.parenthesized(Self::condition)?);
                Stmt::Loop(self.alloc(Loop { tests_first: false, condition, step: None, body, unroll }))
            }
            Kind::Keyword(Keyword::Goto) => Stmt::Goto(self.named_label(Some(self.pos()))?),
            Kind::Keyword(Keyword::Break) if self.function.loops > 0 || !self.function.switches.is_empty() => {
                Stmt::Break
            }
            Kind::Keyword(Keyword::Continue) if self.function.loops > 0 => Stmt::Continue,
            Kind::Keyword(Keyword::Break) => fail!(token.pos, "'break' is in no loop or switch"),
            Kind::Keyword(Keyword::Continue) => fail!(token.pos, "'continue' is in no loop"),
            Kind::Keyword(Keyword::Return) => self.return_statement(token.pos)?,
            Kind::Keyword(Keyword::Asm) => fail!(token.pos, "inline assembly is not supported"),
            Kind::End => return self.expected("'}'"),
            _ => {
                self.at -= 1;
                Stmt::Expression(self.evaluated()?)
            }
        };
        self.expect(Kind::Semicolon)?;
        Ok(statement)
    }

    fn evaluated(&mut self) -> Result<Node<'a>> {
        let expr = self.expression()?;
        self.check.value(expr)
    }

    fn condition(&mut self) -> Result<Node<'a>> {
        let expr = self.expression()?;
        self.check.condition(expr)
    }

    fn if_chain(&mut self) -> Result<Stmt<'a>> {
        let mut arms = smallvec::SmallVec::<[_; 1]>::new();
        let otherwise = loop {
            arms.push((self.parenthesized(Self::condition)?, self.substatement()?));
            if !self.eat_keyword(Keyword::Else) {
                break None;
            } else if !self.eat_keyword(Keyword::If) {
                break Some(self.substatement()?);
            }
        };
        Ok(Stmt::If(self.slice(&arms), otherwise.map(|statement| self.alloc(statement))))
    }

    fn loop_body(&mut self) -> Result<Stmt<'a>> {
        self.function.loops += 1;
        let body = self.substatement();
        self.function.loops -= 1;
        body
    }

    fn for_loop(&mut self, unroll: Option<Unroll>) -> Result<Stmt<'a>> {
        let mut statements = Vec::new();
        let (condition, step) = self.parenthesized(|this| {
            if this.starts_type(0) {
                this.declaration(&mut statements)?;
            } else if !this.eat(Kind::Semicolon) {
                statements.push(Stmt::Expression(this.evaluated()?));
                this.expect(Kind::Semicolon)?;
            }
            let condition = (this.kind() != Kind::Semicolon).then(|| this.condition()).transpose()?;
            this.expect(Kind::Semicolon)?;
            Ok((condition, (this.kind() != Kind::CloseParen).then(|| this.evaluated()).transpose()?))
        })?;
        let body = self.loop_body()?;
        statements.push(Stmt::Loop(self.alloc(Loop { tests_first: true, condition, step, body, unroll })));
        Ok(Stmt::Block(self.slice(&statements)))
    }

    fn switch(&mut self) -> Result<Stmt<'a>> {
        let value = self.parenthesized(Self::evaluated)?;
        if !value.ty.is_integer() {
            fail!(value.pos, "a switch needs an integer, but the type is '{}'", value.ty);
        }
        let value = self.check.promote(value);
        self.function.switches.push(Cases { scalar: value.ty.element(), values: Vec::new(), default: None });
        let body = self.substatement()?;
        let (mut values, default) =
            self.function.switches.pop().map(|cases| (cases.values, cases.default)).unwrap_or_default();
        values.sort_by_key(|case| case.0);
        if let Some(pair) = values.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            fail!(pair[1].1, "the switch already has a case for {}", fold::to_i128(value.ty.element(), pair[0].0));
        }
        let cases = self.check.cx.arena.alloc_slice_fill_iter(values.iter().map(|&(bits, _, label)| (bits, label)));
        Ok(Stmt::Switch(self.alloc(Switch { value, cases, default, body })))
    }

    fn return_statement(&mut self, pos: Pos) -> Result<Stmt<'a>> {
        let result = self.function.current.map_or(Type::Void, |function| function.signature.result);
        let value = (self.kind() != Kind::Semicolon).then(|| self.evaluated()).transpose()?;
        match value {
            None if result != Type::Void => fail!(pos, "the function must return a value"),
            Some(value) if result == Type::Void && value.ty != result => fail!(pos, "the function returns no value"),
            _ => Ok(Stmt::Return(value.map(|value| self.check.coerce(value, result)).transpose()?)),
        }
    }
}
