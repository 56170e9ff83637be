//! A recursive-descent parser that resolves names and checks types as it goes, so each token is read once.

mod attributes;
mod closure;
mod declaration;
mod declarator;
mod expression;
mod function;
mod initializer;
mod kernel;
mod labels;
mod records;
mod recovery;
mod scope;
mod special;
mod specifiers;
mod spelling;
mod statement;
mod suspicious;

pub use attributes::is_known_attribute;
pub use special::is_special_form;

use crate::check::Checker;
use crate::context::Context;
use crate::diagnostics::{Result, consequence, fail};
use crate::limits::{self, Depth, Recursive};
use crate::names::Name;
use crate::preprocess::{Pragma, Tokens};
use crate::source::Pos;
use crate::token::{Keyword, Kind, Token};
use crate::tree::{Unit, Unroll};
use crate::types::Scalar;
use closure::Closures;
use function::FunctionState;
use recovery::Recovery;
use scope::Scopes;
use std::iter::Peekable;

struct Parser<'a, 'c> {
    tokens: Vec<Token>,
    /// Never passes the `End` token.
    at: usize,
    pragmas: Peekable<std::vec::IntoIter<(usize, Pragma)>>,
    check: Checker<'a, 'c>,
    scopes: Scopes<'a>,
    function: FunctionState<'a>,
    closures: Closures<'a>,
    unit: Unit<'a>,
    /// The state of `#pragma pack`.
    packing: Option<u32>,
    range_values: u64,
    string_total: usize,
    /// By scalar. An enumeration is its underlying type, so this is all that tells of a value that it may be of one.
    has_enumeration_of: [bool; Scalar::ALL.len()],
    recovery: Recovery,
    depth: Depth,
}

impl Recursive for Parser<'_, '_> {
    fn depth(&mut self) -> &mut Depth {
        &mut self.depth
    }
}

pub fn run<'a>(cx: &mut Context<'a>, Tokens { tokens, pragmas }: Tokens) -> Result<Unit<'a>> {
    let unit = Unit {
        functions: Vec::new(),
        variables: Vec::new(),
        function_count: 0,
        variable_count: 0,
        kernels: Vec::new(),
    };
    // The preprocessor has left them as the last pragma did.
    cx.warnings = cx.dialect.warnings;
    let mut parser = Parser {
        tokens,
        at: 0,
        pragmas: pragmas.into_iter().peekable(),
        check: Checker::new(cx),
        scopes: Scopes::default(),
        function: FunctionState::default(),
        closures: Closures::default(),
        unit,
        packing: None,
        range_values: 0,
        string_total: 0,
        has_enumeration_of: Default::default(),
        recovery: Recovery::default(),
        depth: Depth::new(limits::NESTING),
    };
    while parser.kind() != Kind::End {
        parser.obey_pragmas();
        if !parser.eat(Kind::Semicolon) {
            parser.recovering(|this| this.declaration(&mut Vec::new()))?;
        }
    }
    if parser.recovery.failures > 0 {
        return Err(consequence(parser.pos()));
    }
    Ok(Unit { variable_count: parser.check.variable_count, ..parser.unit })
}

impl<'a> Parser<'a, '_> {
    fn token(&self) -> Token {
        self.tokens[self.at]
    }

    fn kind(&self) -> Kind {
        self.token().kind
    }

    fn pos(&self) -> Pos {
        self.token().pos
    }

    /// The token that is `distance` after the current one.
    fn ahead(&self, distance: usize) -> Token {
        self.tokens[(self.at + distance).min(self.tokens.len() - 1)]
    }

    fn advance(&mut self) -> Token {
        let token = self.token();
        self.at += usize::from(token.kind != Kind::End);
        token
    }

    fn eat(&mut self, kind: Kind) -> bool {
        let is_next = self.kind() == kind;
        self.at += usize::from(is_next);
        is_next
    }

    fn eat_keyword(&mut self, keyword: Keyword) -> bool {
        self.eat(Kind::Keyword(keyword))
    }

    fn expect(&mut self, kind: Kind) -> Result<()> {
        if self.eat(kind) { Ok(()) } else { self.expected(&format!("'{}'", kind.punctuator().unwrap_or_default())) }
    }

    #[cold]
    fn expected<T>(&self, what: &str) -> Result<T> {
        let token = self.token();
        match (token.kind, token.spelling(&self.check.cx.names)) {
            (Kind::Stray, [b'"' | b'\'', ..]) => fail!(token.pos, "this quotation mark is not closed"),
            _ => fail!(token.pos, "expected {what}, but found {}", token.describe(&self.check.cx.names)),
        }
    }

    fn identifier(&mut self) -> Result<Name> {
        if self.kind() == Kind::Identifier { Ok(self.advance().name) } else { self.expected("an identifier") }
    }

    fn parenthesized<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect(Kind::OpenParen)?;
        let value = self.nested(self.pos(), inner)?;
        self.expect(Kind::CloseParen)?;
        Ok(value)
    }

    fn text(&self, name: Name) -> &'a str {
        self.check.cx.names.text(name)
    }

    fn alloc<T>(&self, value: T) -> &'a T {
        self.check.cx.arena.alloc(value)
    }

    fn slice<T: Copy>(&self, values: &[T]) -> &'a [T] {
        self.check.cx.arena.alloc_slice_copy(values)
    }

    /// Obeys the pragmas before the current token, and returns the hint among them for a loop that starts here.
    fn obey_pragmas(&mut self) -> Option<Unroll> {
        let mut unroll = None;
        while let Some((index, pragma)) = self.pragmas.next_if(|&(index, _)| index <= self.at) {
            match pragma {
                Pragma::Pack(packing) => self.packing = packing,
                Pragma::Contract(is_on) => self.check.contracts = is_on,
                Pragma::Warnings(levels) => self.check.cx.warnings = levels,
                Pragma::Unroll(hint) => unroll = Some(hint).filter(|_| index == self.at),
            }
        }
        unroll
    }

    /// Runs `read` on code that is run only on a condition, or never unless `may_run`. Gives its result, and whether
    /// its end can be reached.
    #[inline]
    fn guarded<T>(&mut self, may_run: bool, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<(T, bool)> {
        let flow = &mut self.check.flow;
        let outer = (flow.is_unreachable, flow.region);
        (flow.is_unreachable, flow.region) = (outer.0 || !may_run, self.at);
        let outcome = read(self);
        let flow = &mut self.check.flow;
        let falls_through = !flow.is_unreachable;
        (flow.is_unreachable, flow.region) = outer;
        Ok((outcome?, falls_through))
    }

    /// Runs `read` on code of which only the type matters.
    fn unevaluated<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        Ok(self.guarded(false, read)?.0)
    }

    /// A constant, or GNU's `low ... high`.
    fn constant_range(&mut self) -> Result<std::ops::RangeInclusive<i128>> {
        let (pos, low) = (self.pos(), self.integer_constant()?);
        let high = if self.eat(Kind::Ellipsis) { self.integer_constant()? } else { low };
        self.charge_range((high - low).max(0) as u64, pos)?;
        Ok(low..=high)
    }

    fn charge_range(&mut self, values: u64, pos: Pos) -> Result<()> {
        self.range_values = self.range_values.saturating_add(values);
        if self.range_values > limits::RANGE_VALUES {
            fail!(pos, "ranges stand for more than the limit of {} values", limits::RANGE_VALUES);
        }
        Ok(())
    }
}
