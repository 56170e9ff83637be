//! What each name means at the current point. A look-up is one index; leaving a scope undoes what it declared.

use super::Parser;
use crate::builtins;
use crate::constant::Bits;
use crate::diagnostics::{Result, fail};
use crate::names::{Name, NameMap};
use crate::source::Pos;
use crate::tree::{Function, Variable};
use crate::types::{Qualified, Record, Scalar, Type};
use std::cell::Cell;

#[derive(Clone, Copy)]
pub enum Symbol<'a> {
    Variable(&'a Variable<'a>),
    Function(&'a Function<'a>),
    Typedef(Qualified<'a>),
    Enumerator(Scalar, Bits),
}

#[derive(Clone, Copy)]
pub enum Tag<'a> {
    Record(&'a Record<'a>),
    Enum(Scalar),
}

/// A meaning, with the level of the scope that gave it.
type Entry<T> = Option<(T, u32)>;

/// One of C's name spaces.
pub struct Table<T> {
    entries: NameMap<Entry<T>>,
    /// What each declaration in an open block replaced, with that block's level.
    hidden: Vec<(Name, Entry<T>, u32)>,
    level: u32,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { entries: NameMap::default(), hidden: Vec::new(), level: 0 }
    }
}

impl<T: Copy> Table<T> {
    pub fn get(&self, name: Name) -> Option<T> {
        self.entries.get(name).map(|entry| entry.0)
    }

    /// The meaning that the innermost scope itself gave.
    pub fn get_here(&self, name: Name) -> Option<T> {
        self.entries.get(name).filter(|entry| entry.1 == self.level).map(|entry| entry.0)
    }

    pub fn set(&mut self, name: Name, meaning: T) {
        if self.level > 0 {
            self.hidden.push((name, self.entries.get(name), self.level));
        }
        self.entries.set(name, Some((meaning, self.level)));
    }

    fn leave(&mut self) {
        while let Some((name, entry, _)) = self.hidden.pop_if(|undo| undo.2 == self.level) {
            self.entries.set(name, entry);
        }
        self.level -= 1;
    }
}

#[derive(Default)]
pub struct Scopes<'a> {
    pub symbols: Table<Symbol<'a>>,
    pub tags: Table<Tag<'a>>,
    /// Functions and variables with linkage, in whichever scope they were declared.
    pub linked: NameMap<Option<Symbol<'a>>>,
    /// The last name that was looked for in the language's tables, and what they said. A type's is asked about twice or more.
    last_predefined: Cell<(Name, Option<Symbol<'a>>)>,
}

impl Scopes<'_> {
    pub fn is_at_program_scope(&self) -> bool {
        self.symbols.level == 0
    }
}

impl<'a> Parser<'a, '_> {
    pub(super) fn scoped<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.scopes.symbols.level += 1;
        self.scopes.tags.level += 1;
        let outcome = inner(self);
        self.scopes.symbols.leave();
        self.scopes.tags.leave();
        outcome
    }

    /// What the source has declared `name` to be, or else what the language has.
    pub(super) fn lookup(&self, name: Name) -> Option<Symbol<'a>> {
        self.scopes.symbols.get(name).or_else(|| match self.scopes.last_predefined.get() {
            (last, symbol) if last == name => symbol,
            _ => {
                let text = self.text(name);
                let ty = Type::predefined(text).or_else(|| self.check.enqueue_type(text));
                let ty = ty.map(|ty| Symbol::Typedef(ty.unqualified()));
                let symbol =
                    ty.or_else(|| builtins::enumerator(text).map(|value| Symbol::Enumerator(Scalar::Int, value)));
                self.scopes.last_predefined.set((name, symbol));
                symbol
            }
        })
    }

    /// Declares a name that may be declared once only in its scope.
    pub(super) fn declare(&mut self, name: Name, symbol: Symbol<'a>, pos: Pos) -> Result<()> {
        match (self.scopes.symbols.get_here(name), symbol) {
            (Some(Symbol::Typedef(old)), Symbol::Typedef(new)) if old == new => {}
            (Some(_), _) => fail!(pos, "'{}' is already declared", self.text(name)),
            (None, _) => self.scopes.symbols.set(name, symbol),
        }
        Ok(())
    }
}
