//! Macro expansion.
//!
//! An expansion is pushed on `pending` above a `MacroEnd` marker, and its macro is off until that marker is read.
//! A token of a macro's body takes the position of the invocation; a token of an argument keeps its own.

use super::define::{Macro, Piece, Role, Text};
use super::{Meaning, Preprocessor};
use crate::diagnostics::{Result, fail};
use crate::lexer;
use crate::limits::{self, Recursive};
use crate::names::Name;
use crate::source::Pos;
use crate::token::{Kind, Token};
use smallvec::SmallVec;
use std::ops::Range;

/// The arguments of one invocation, as written and, once needed, as expanded.
#[derive(Default)]
struct Arguments {
    tokens: Vec<Token>,
    written: SmallVec<[Range<usize>; 4]>,
    expanded: SmallVec<[Option<Range<usize>>; 4]>,
}

impl<'a> Preprocessor<'a, '_> {
    pub(super) fn next_unexpanded(&mut self) -> Result<Token> {
        while let Some(mut token) = self.pending.pop() {
            match token.kind {
                Kind::MacroEnd => self.set_expanding(token.name, false),
                Kind::Identifier => {
                    token.is_painted |= self.meanings.get(token.name).is_expanding;
                    return Ok(token);
                }
                _ => return Ok(token),
            }
        }
        self.next_from_file()
    }

    pub(super) fn next_expanded(&mut self) -> Result<Token> {
        loop {
            let token = self.next_unexpanded()?;
            if token.kind != Kind::Identifier || token.is_painted {
                return Ok(token);
            }
            let (kind, spelling) = match self.meaning(token.name)?.definition {
                None | Some(Macro::Query) => return Ok(token),
                Some(Macro::Text(text)) if self.expand(token, text)? => continue,
                Some(Macro::Text(_)) => return Ok(token),
                Some(Macro::Line) => (Kind::Number, self.cx.sources.locate(token.pos).line.to_string()),
                Some(Macro::File) => {
                    let file = self.cx.sources.locate(token.pos).file;
                    (Kind::String, format!("\"{}\"", file.replace('\\', "\\\\").replace('"', "\\\"")))
                }
                Some(Macro::Counter) => {
                    self.counter += 1;
                    (Kind::Number, (self.counter - 1).to_string())
                }
            };
            return self.make_token(kind, spelling.as_bytes(), token);
        }
    }

    /// Makes `tokens` the next to be read, with an `End` after them.
    pub(super) fn isolate(&mut self, tokens: &[Token], end: Pos) {
        self.pending.push(Token::new(Kind::End, Name::NONE, end));
        self.pending.extend(tokens.iter().rev());
    }

    /// Expands `tokens` as if nothing followed them.
    pub(super) fn expand_all(&mut self, tokens: &[Token], pos: Pos) -> Result<Vec<Token>> {
        let mut expanded = Vec::new();
        self.isolate(tokens, pos);
        self.expand_isolated(&mut expanded)?;
        Ok(expanded)
    }

    fn expand_isolated(&mut self, expanded: &mut Vec<Token>) -> Result<()> {
        loop {
            match self.next_expanded()? {
                Token { kind: Kind::End, .. } => return Ok(()),
                token => expanded.push(token),
            }
        }
    }

    fn set_expanding(&mut self, name: Name, is_expanding: bool) {
        self.meanings.set(name, Meaning { is_expanding, ..self.meanings.get(name) });
    }

    fn charge(&mut self, tokens: usize, pos: Pos) -> Result<()> {
        self.expansion_tokens += tokens;
        if self.expansion_tokens > limits::EXPANSION_TOKENS {
            fail!(pos, "macro expansion takes more than the limit of {} tokens", limits::EXPANSION_TOKENS);
        }
        Ok(())
    }

    /// A new token in the place of `like`.
    fn make_token(&mut self, kind: Kind, spelling: &[u8], like: Token) -> Result<Token> {
        self.charge_bytes(spelling.len(), like.pos)?;
        let name = match kind.punctuator() {
            Some(_) => Name::NONE,
            None => self.cx.names.intern(self.cx.arena.alloc_slice_copy(spelling)),
        };
        Ok(Token { kind, name, is_painted: false, ..like })
    }

    fn charge_bytes(&mut self, bytes: usize, pos: Pos) -> Result<()> {
        self.expansion_bytes += bytes;
        if self.expansion_bytes > limits::EXPANSION_BYTES {
            fail!(pos, "macro expansion makes more than the limit of {} MiB of text", limits::EXPANSION_BYTES >> 20);
        }
        Ok(())
    }

    /// Expands the macro that `head` names, unless it needs arguments and has none.
    fn expand(&mut self, head: Token, text: &Text<'a>) -> Result<bool> {
        let mut arguments = Arguments::default();
        if let Some(count) = text.parameter_count {
            let next = self.next_unexpanded()?;
            if next.kind != Kind::OpenParen {
                self.pending.push(next);
                return Ok(false);
            }
            self.collect_arguments(head, count, text.is_variadic, &mut arguments)?;
        }
        // Expanding an argument leaves `pending` as it was, so the result can be built on top of it.
        let start = self.pending.len() + 1;
        self.pending.push(Token::new(Kind::MacroEnd, head.name, head.pos));
        self.substitute(text, text.body, &mut arguments, head.pos, None)?;
        if let Some(first) = self.pending.get_mut(start) {
            first.follows_space = head.follows_space;
        }
        self.pending[start..].reverse();
        self.set_expanding(head.name, true);
        Ok(true)
    }

    fn collect_arguments(&mut self, head: Token, count: usize, is_variadic: bool, into: &mut Arguments) -> Result<()> {
        let (mut depth, mut start) = (0, 0);
        loop {
            let token = self.next_unexpanded()?;
            match token.kind {
                Kind::End => fail!(head.pos, "the arguments of macro '{}' have no ')'", self.cx.names.text(head.name)),
                Kind::OpenParen => depth += 1,
                Kind::CloseParen if depth == 0 => break,
                Kind::CloseParen => depth -= 1,
                Kind::Comma if depth == 0 && !(is_variadic && into.written.len() + 1 == count) => {
                    into.written.push(start..into.tokens.len());
                    start = into.tokens.len();
                    continue;
                }
                _ => {}
            }
            into.tokens.push(token);
        }
        let end = into.tokens.len();
        if count > 0 || end > 0 || !into.written.is_empty() {
            into.written.push(start..end);
        }
        if is_variadic && into.written.len() + 1 == count {
            into.written.push(end..end);
        }
        if into.written.len() != count {
            let name = self.cx.names.text(head.name);
            fail!(head.pos, "macro '{name}' takes {count} arguments, but has {}", into.written.len());
        }
        into.expanded.resize(count, None);
        self.charge(end + count, head.pos)
    }

    fn expanded_argument(&mut self, arguments: &mut Arguments, index: usize, pos: Pos) -> Result<Range<usize>> {
        if let Some(range) = &arguments.expanded[index] {
            return Ok(range.clone());
        }
        let start = arguments.tokens.len();
        self.isolate(&arguments.tokens[arguments.written[index].clone()], pos);
        self.nested(pos, |this| this.expand_isolated(&mut arguments.tokens))?;
        Ok(arguments.expanded[index].insert(start..arguments.tokens.len()).clone())
    }

    /// Pushes `body` on `pending`, first token first, with the arguments in place.
    ///
    /// `pasted_to` is where the left operand starts if `##` comes before the body.
    fn substitute(
        &mut self,
        text: &Text<'a>,
        mut body: &[Piece],
        arguments: &mut Arguments,
        pos: Pos,
        pasted_to: Option<usize>,
    ) -> Result<()> {
        let mut operand_start = pasted_to.unwrap_or(self.pending.len());
        let mut follows_paste = pasted_to.is_some();
        while let Some(piece) = body.split_off_first() {
            let start = self.pending.len();
            let is_pasted = piece.is_pasted || std::mem::take(&mut follows_paste);
            if !is_pasted {
                operand_start = start;
            }
            let mut joins = is_pasted && start > operand_start;
            let here = Token { pos, ..piece.token };
            match piece.role {
                Role::Literal => self.pending.push(here),
                Role::Stringified(index) => {
                    let string = self.stringify(&arguments.tokens[arguments.written[index].clone()], here)?;
                    self.pending.push(string);
                }
                Role::Parameter(index) => {
                    let is_operand = is_pasted || body.first().is_some_and(|next| next.is_pasted);
                    let written = arguments.written[index].clone();
                    let range = if is_operand { written } else { self.expanded_argument(arguments, index, pos)? };
                    let is_variadic = text.is_variadic && index + 1 == arguments.written.len();
                    // In GNU's `, ## __VA_ARGS__` nothing is joined, and the comma goes if there is no argument.
                    if joins && is_variadic && self.pending[start - 1].kind == Kind::Comma {
                        joins = false;
                        self.pending.truncate(start - usize::from(range.is_empty()));
                    }
                    self.pending.extend_from_slice(&arguments.tokens[range]);
                    if let Some(first) = self.pending.get_mut(start) {
                        first.follows_space = here.follows_space;
                    }
                }
                Role::Optional(length) => {
                    let (inner, rest) = body.split_at(length);
                    body = rest;
                    if !self.expanded_argument(arguments, arguments.written.len() - 1, pos)?.is_empty() {
                        self.substitute(text, inner, arguments, pos, is_pasted.then_some(operand_start))?;
                    }
                    continue;
                }
            }
            self.charge(self.pending.len().saturating_sub(start).max(1), pos)?;
            if joins && self.pending.len() > start {
                let right = self.pending.remove(start);
                self.pending[start - 1] = self.paste(self.pending[start - 1], right)?;
            }
        }
        Ok(())
    }

    fn paste(&mut self, left: Token, right: Token) -> Result<Token> {
        let mut spelling = SmallVec::<[u8; 64]>::from_slice(left.spelling(&self.cx.names));
        spelling.extend_from_slice(right.spelling(&self.cx.names));
        let (kind, length) = lexer::scan(&spelling);
        if length > limits::NAME_BYTES {
            fail!(left.pos, "'##' makes a token longer than the limit of {} bytes", limits::NAME_BYTES);
        } else if length != spelling.len() {
            fail!(left.pos, "'##' makes '{}', which is not one token", String::from_utf8_lossy(&spelling));
        }
        self.make_token(kind, &spelling, left)
    }

    fn stringify(&mut self, tokens: &[Token], like: Token) -> Result<Token> {
        let mut spelling = vec![b'"'];
        for (index, token) in tokens.iter().enumerate() {
            if token.follows_space && index > 0 {
                spelling.push(b' ');
            }
            let is_quoted = matches!(token.kind, Kind::String | Kind::Character);
            for &byte in token.spelling(&self.cx.names) {
                if byte == b'"' || (is_quoted && byte == b'\\') {
                    spelling.push(b'\\');
                }
                spelling.push(byte);
            }
            if spelling.len() > limits::EXPANSION_BYTES {
                break;
            }
        }
        spelling.push(b'"');
        self.make_token(Kind::String, &spelling, like)
    }
}
