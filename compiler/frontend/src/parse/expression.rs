//! The grammar of expressions. What they mean is for `check`.

use super::Parser;
use super::scope::Symbol;
use super::spelling::Role;
use crate::check::{Callee, Node, known_truth};
use crate::diagnostics::{Result, fail};
use crate::limits::{self, Recursive};
use crate::literal;
use crate::source::Pos;
use crate::token::{Infix, Keyword, Kind};
use crate::tree::{BinaryOp, ExprKind, LogicalOp, Part, Stmt, Storage};
use crate::types::{Qualified, Type};
use smallvec::SmallVec;

pub type Arguments<'a> = SmallVec<[Node<'a>; 4]>;

/// The truth of a condition whose value is known, even if it must be evaluated, as `x && 0` must.
pub fn settled_truth(condition: Node) -> Option<bool> {
    match condition.kind {
        ExprKind::Logical(op, _, right) => known_truth(right).filter(|&holds| holds == (op == LogicalOp::Or)),
        _ => known_truth(condition),
    }
}

impl<'a> Parser<'a, '_> {
    pub(super) fn expression(&mut self) -> Result<Node<'a>> {
        let mut left = self.assignment()?;
        while self.kind() == Kind::Comma {
            let (pos, right) = (self.advance().pos, self.assignment()?);
            left = self.check.comma(left, right, pos)?;
        }
        Ok(left)
    }

    pub(super) fn assignment(&mut self) -> Result<Node<'a>> {
        let left = self.conditional()?;
        let compound = self.kind().compound_assignment();
        if compound.is_none() && self.kind() != Kind::Assign {
            return Ok(left);
        }
        let (pos, right) = (self.advance().pos, self.nested_assignment()?);
        match compound {
            Some(op) => self.check.update(op, left, right, false, pos),
            None => self.check.assign(left, right, pos),
        }
    }

    pub(super) fn nested_assignment(&mut self) -> Result<Node<'a>> {
        self.nested(self.pos(), Self::assignment)
    }

    pub(super) fn integer_constant(&mut self) -> Result<i128> {
        let expr = self.nested(self.pos(), Self::conditional)?;
        self.check.integer_constant(expr)
    }

    fn conditional(&mut self) -> Result<Node<'a>> {
        let (test, _) = self.binary(1)?;
        if self.kind() != Kind::Question {
            return Ok(test);
        }
        let pos = self.advance().pos;
        let test = self.check.value(test)?;
        self.nested(pos, |this| {
            if this.eat(Kind::Colon) {
                let otherwise = this.operand_if(test, false, Self::conditional)?;
                return this.first_or_else(test, otherwise, pos);
            }
            let then = this.operand_if(test, true, Self::expression)?;
            this.expect(Kind::Colon)?;
            let otherwise = this.operand_if(test, false, Self::conditional)?;
            this.check.conditional([test, then, otherwise], pos)
        })
    }

    /// The value of an operand that is evaluated only if the truth of `test` is `wanted`.
    fn operand_if(
        &mut self,
        test: Node<'a>,
        wanted: bool,
        read: impl FnOnce(&mut Self) -> Result<Node<'a>>,
    ) -> Result<Node<'a>> {
        let value = |this: &mut Self| read(this).and_then(|operand| this.check.value(operand));
        Ok(self.guarded(settled_truth(test) != Some(!wanted), value)?.0)
    }

    /// GNU's `value ?: otherwise`, which evaluates `value` once.
    fn first_or_else(&mut self, value: Node<'a>, otherwise: Node<'a>, pos: Pos) -> Result<Node<'a>> {
        if value.constant().is_some() {
            return self.check.conditional([value, value, otherwise], pos);
        }
        let variable = self.check.variable("", value.ty.unqualified(), Storage::Automatic, pos);
        let kept = self.check.place(ExprKind::Variable(variable), variable.ty.get(), pos);
        let result = self.check.conditional([kept, kept, otherwise], pos)?;
        let declaration = self.slice(&[Stmt::Declare(variable, Some(self.slice(&[Part { offset: 0, value }])))]);
        Ok(self.check.node(ExprKind::Statements(declaration, Some(result)), result.ty, pos))
    }

    /// Also gives the outermost operator, unless the expression is in parentheses.
    fn binary(&mut self, weakest: u8) -> Result<(Node<'a>, Option<Kind>)> {
        let (mut left, mut outermost) = (self.unary()?, None);
        while let Some((infix, strength)) = self.kind().infix().filter(|&(_, strength)| strength >= weakest) {
            let operator = self.advance();
            let (right, inner) = match infix {
                Infix::Logical(op) => {
                    left = self.check.value(left)?;
                    (self.operand_if(left, op == LogicalOp::And, |this| Ok(this.binary(strength + 1)?.0))?, None)
                }
                _ => self.binary(strength + 1)?,
            };
            self.check_precedence(operator, [outermost, inner]);
            (left, outermost) = (self.check.infix(infix, left, right, operator.pos)?, Some(operator.kind));
        }
        Ok((left, outermost))
    }

    fn operand(&mut self) -> Result<Node<'a>> {
        self.nested(self.pos(), Self::unary)
    }

    fn unary(&mut self) -> Result<Node<'a>> {
        let (kind, pos) = (self.kind(), self.pos());
        match kind {
            Kind::OpenParen if self.starts_type(1) => {
                let ty = self.parenthesized(Self::type_name)?;
                self.after_type(ty, pos)
            }
            Kind::Keyword(keyword @ (Keyword::Sizeof | Keyword::Alignof | Keyword::VecStep)) => self.measure(keyword),
            Kind::Plus
            | Kind::Minus
            | Kind::Tilde
            | Kind::Not
            | Kind::And
            | Kind::Star
            | Kind::PlusPlus
            | Kind::MinusMinus
            | Kind::Keyword(Keyword::Extension) => {
                self.advance();
                let operand = self.operand()?;
                match kind {
                    Kind::And => self.check.address_of(operand, pos),
                    Kind::Star => self.check.dereference(operand, pos),
                    Kind::PlusPlus | Kind::MinusMinus => self.increment(kind, operand, false, pos),
                    Kind::Keyword(_) => Ok(operand),
                    _ => self.check.unary(kind, operand, pos),
                }
            }
            _ => {
                let primary = self.primary()?;
                self.postfix(primary)
            }
        }
    }

    fn increment(&mut self, operator: Kind, place: Node<'a>, yields_old: bool, pos: Pos) -> Result<Node<'a>> {
        let op = if operator == Kind::PlusPlus { BinaryOp::Add } else { BinaryOp::Subtract };
        self.check.update(op, place, self.check.constant(1, Type::INT, pos), yields_old, pos)
    }

    /// What follows `(type)`: a compound literal, a vector literal or the operand of a cast.
    fn after_type(&mut self, mut ty: Qualified<'a>, pos: Pos) -> Result<Node<'a>> {
        let literal = match (self.kind(), self.ahead(1).kind) {
            (Kind::OpenBrace, _) => {
                let parts = self.initializer(&mut ty.ty)?;
                if !ty.ty.is_complete() {
                    fail!(pos, "a literal cannot have the incomplete type '{}'", ty.ty);
                }
                self.check.temporary(parts, ty, pos)
            }
            (Kind::OpenParen, next) if ty.ty.is_vector() && next != Kind::OpenBrace && !self.starts_type(1) => {
                match self.arguments()?[..] {
                    [only] if !matches!(only.ty, Type::Arithmetic(_, 1)) => {
                        let operand = self.postfix(only)?;
                        return self.check.cast(operand, ty.ty, pos);
                    }
                    [scalar] => self.check.cast(scalar, ty.ty, pos)?,
                    ref operands => self.check.vector(operands, ty.ty, pos)?,
                }
            }
            _ => {
                let operand = self.operand()?;
                return self.check.cast(operand, ty.ty, pos);
            }
        };
        self.postfix(literal)
    }

    /// `sizeof`, `_Alignof` or `vec_step`.
    fn measure(&mut self, keyword: Keyword) -> Result<Node<'a>> {
        let pos = self.advance().pos;
        let of_expression = |expr: Node<'a>| expr.ty.qualified(expr.place.unwrap_or_default());
        let measured = if self.kind() == Kind::OpenParen && self.starts_type(1) {
            let ty = self.parenthesized(Self::type_name)?;
            if self.kind() == Kind::OpenBrace { of_expression(self.after_type(ty, pos)?) } else { ty }
        } else {
            of_expression(self.unevaluated(Self::operand)?)
        };
        let ty = measured.ty;
        Ok(match keyword {
            _ if !ty.is_complete() && ty != Type::Void => fail!(pos, "type '{ty}' is incomplete"),
            Keyword::Sizeof => self.check.constant(ty.size(), Type::ULONG, pos),
            Keyword::Alignof => self.check.constant(measured.align().into(), Type::ULONG, pos),
            _ => self.check.constant(ty.lanes().next_power_of_two().into(), Type::INT, pos),
        })
    }

    pub(super) fn postfix(&mut self, mut expr: Node<'a>) -> Result<Node<'a>> {
        loop {
            let (kind, pos) = (self.kind(), self.pos());
            expr = match kind {
                Kind::OpenBracket => {
                    self.advance();
                    let index = self.nested(pos, Self::expression)?;
                    self.expect(Kind::CloseBracket)?;
                    self.check.subscript(expr, index, pos)?
                }
                Kind::Dot | Kind::Arrow => {
                    self.advance();
                    let base = if kind == Kind::Arrow { self.check.dereference(expr, pos)? } else { expr };
                    let (pos, name) = (self.pos(), self.identifier()?);
                    self.check.member(base, name, pos)?
                }
                Kind::PlusPlus | Kind::MinusMinus => {
                    self.advance();
                    self.increment(kind, expr, true, pos)?
                }
                Kind::OpenParen if let Type::Block(_) = expr.ty => {
                    let arguments = self.arguments()?;
                    self.check.call_block(expr, &arguments, pos)?
                }
                Kind::OpenParen => fail!(pos, "a value of type '{}' cannot be called", expr.ty),
                _ => return Ok(expr),
            };
        }
    }

    /// A list of expressions in parentheses.
    pub(super) fn arguments(&mut self) -> Result<Arguments<'a>> {
        self.parenthesized(|this| {
            let mut arguments = Arguments::new();
            while this.kind() != Kind::CloseParen || !arguments.is_empty() {
                if arguments.len() == limits::ARGUMENTS {
                    fail!(this.pos(), "there are more than the limit of {} arguments", limits::ARGUMENTS);
                }
                arguments.push(this.assignment()?);
                if !this.eat(Kind::Comma) {
                    break;
                }
            }
            Ok(arguments)
        })
    }

    /// Adjacent string literals, joined.
    pub(super) fn string_bytes(&mut self) -> Result<Vec<u8>> {
        if self.kind() != Kind::String {
            return self.expected("a string");
        }
        let mut bytes = Vec::new();
        while self.kind() == Kind::String {
            let token = self.advance();
            bytes.extend(literal::string(self.check.cx, token)?);
            self.string_total += token.spelling(&self.check.cx.names).len();
            if self.string_total > limits::SOURCE_BYTES {
                fail!(token.pos, "strings are longer in all than the limit of {} MiB", limits::SOURCE_BYTES >> 20);
            }
        }
        Ok(bytes)
    }

    fn primary(&mut self) -> Result<Node<'a>> {
        let token = self.token();
        let (ty, bits) = match token.kind {
            Kind::Identifier => return self.name_expression(),
            Kind::Keyword(Keyword::Generic) => return self.generic_selection(),
            Kind::OpenParen => return self.group(),
            Kind::Caret => return self.block_literal(),
            Kind::String => {
                let bytes = self.string_bytes()?;
                return self.check.string(&bytes, token.pos);
            }
            Kind::Number => literal::number(self.check.cx, token).map(|(scalar, bits)| (Type::of(scalar), bits))?,
            Kind::Character => (Type::INT, literal::character(self.check.cx, token)?),
            Kind::Keyword(Keyword::True) => (Type::BOOL, 1),
            Kind::Keyword(Keyword::False) => (Type::BOOL, 0),
            _ => return self.expected("an expression"),
        };
        self.advance();
        self.check.require_arithmetic(ty, token.pos)?;
        let constant = self.check.constant(bits, ty, token.pos);
        if ty.element().is_float() {
            self.check.float_literal = Some(constant);
        }
        Ok(constant)
    }

    /// Whatever starts with `(` and is no cast.
    fn group(&mut self) -> Result<Node<'a>> {
        match [1, 2, 3].map(|distance| self.ahead(distance).kind) {
            [Kind::OpenBrace, ..] => self.parenthesized(Self::statement_expression),
            // `(min)(a, b)` keeps a macro of that name from expanding.
            [Kind::Identifier, Kind::CloseParen, Kind::OpenParen] => {
                self.tokens[self.at + 2] = self.ahead(1);
                self.at += 2;
                self.name_expression()
            }
            _ => self.parenthesized(Self::expression),
        }
    }

    fn statement_expression(&mut self) -> Result<Node<'a>> {
        let pos = self.advance().pos;
        if self.function.current.is_none() {
            fail!(pos, "a statement expression must be inside a function");
        }
        Ok(match self.scoped(Self::block_items)? {
            [before @ .., Stmt::Expression(last)] => {
                self.check.node(ExprKind::Statements(before, Some(last)), last.ty, pos)
            }
            all => self.check.node(ExprKind::Statements(all, None), Type::Void, pos),
        })
    }

    fn name_expression(&mut self) -> Result<Node<'a>> {
        let (name, pos) = (self.token().name, self.pos());
        let is_call = self.ahead(1).kind == Kind::OpenParen;
        let symbol = if is_call { self.scopes.symbols.get(name) } else { self.lookup(name) };
        let declared = match symbol {
            Some(Symbol::Variable(variable)) => {
                self.advance();
                return self.variable_expression(name, variable, pos);
            }
            Some(Symbol::Enumerator(scalar, bits)) => {
                self.advance();
                return Ok(self.check.constant(bits, Type::of(scalar), pos));
            }
            Some(Symbol::Typedef(_)) => return self.expected("an expression"),
            Some(Symbol::Function(_)) if !is_call => fail!(pos, "a function can only be called; it has no address"),
            Some(Symbol::Function(function)) => Some(function),
            None if super::is_special_form(self.text(name)) => return self.special_form(),
            None if !is_call => return Err(self.unknown_name(self.token(), Role::Value)),
            None => None,
        };
        let (start, token, callee) = (self.at, self.advance(), Callee { name: self.text(name), declared });
        let call = self.arguments().and_then(|arguments| self.check.call(callee, &arguments, pos));
        // Asking the tables first would make every call of a built-in function look it up twice.
        if call.is_err() && declared.is_none() && !self.is_builtin_function(callee.name) {
            self.at = start;
            return Err(self.unknown_name(token, Role::Function));
        }
        call
    }
}
