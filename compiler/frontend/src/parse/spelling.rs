//! Errors about names that are not declared, with what was probably meant.

use super::Parser;
use super::scope::Symbol;
use crate::builtins;
use crate::check::EnqueueFunction;
use crate::diagnostics::{Cause, Error, consequence, error_at};
use crate::names::Name;
use crate::spelling::{self, hint};
use crate::token::{Keyword, Kind, Token};
use crate::types::Type;
use crate::{parse, preprocess};

/// What a name would have to be, where it stands.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// A type, or a keyword that starts a declaration or a statement.
    Type,
    Value,
    Function,
}

impl<'a> Parser<'a, '_> {
    fn keyword(&self, text: &str) -> Option<Keyword> {
        Keyword::from_spelling(text.as_bytes(), self.check.cx.dialect.version.major >= 2)
    }

    pub(super) fn is_builtin_function(&self, text: &str) -> bool {
        builtins::lookup(text, &self.check.cx.dialect).is_some()
            || text.strip_prefix("as_").and_then(Type::predefined).is_some()
            || parse::is_special_form(text)
            || (self.check.cx.dialect.has_device_enqueue && EnqueueFunction::named(text).is_some())
    }

    /// Whether the language itself has `text` in this role.
    fn is_predefined(&self, text: &str, role: Role) -> bool {
        use Keyword::{False, For, If, Return, Sizeof, Switch, True, While};
        match role {
            Role::Type => self.keyword(text).is_some() || Type::predefined(text).is_some(),
            Role::Value => {
                builtins::enumerator(text).is_some()
                    || preprocess::is_predefined(text, &self.check.cx.dialect)
                    || Type::predefined(text).is_some()
                    || matches!(self.keyword(text), Some(True | False | Return | Keyword::Break | Keyword::Continue))
            }
            Role::Function => {
                self.is_builtin_function(text)
                    || matches!(self.keyword(text), Some(If | While | For | Switch | Return | Sizeof))
            }
        }
    }

    fn is_declared(&self, name: Name, role: Role) -> bool {
        match self.scopes.symbols.get(name) {
            Some(Symbol::Typedef(_)) => role == Role::Type,
            Some(Symbol::Function(_)) => role == Role::Function,
            Some(Symbol::Variable(_) | Symbol::Enumerator(..)) => role == Role::Value,
            None => role != Role::Type && self.check.cx.macros.get(name),
        }
    }

    fn suggest(&self, text: &str, role: Role) -> Option<String> {
        let declared = self.check.cx.names.all().filter(|&name| self.is_declared(name, role));
        let declared = declared.map(|name| self.text(name).to_owned());
        let predefined = spelling::slips(text).filter(|slip| self.is_predefined(slip, role));
        spelling::closest(text, declared.chain(predefined))
    }

    /// The error for an identifier that is not declared in `role`.
    #[cold]
    pub(super) fn unknown_name(&mut self, token: Token, role: Role) -> Error {
        let name = self.text(token.name);
        if self.recovery.doubts(token.name) {
            return consequence(token.pos);
        }
        self.doubt(token.name);
        if let Some(feature) = builtins::unsupported_feature(name) {
            return error_at(token.pos, format_args!("'{name}' is part of an unsupported feature: {feature}"));
        }
        let hint = hint(self.suggest(name, role));
        match role {
            Role::Type => Cause::UnknownType.error_at(token.pos, format_args!("'{name}' is not a type{hint}")),
            Role::Value => Cause::UnknownOperand.error_at(token.pos, format_args!("'{name}' is not declared{hint}")),
            Role::Function => {
                Cause::UnknownOperand.error_at(token.pos, format_args!("function '{name}' is not declared{hint}"))
            }
        }
    }

    /// Reports the current identifier, which stands where a type or a keyword should, and puts what was probably meant
    /// in its place. Fails if nothing is close enough.
    #[cold]
    pub(super) fn correct_type(&mut self) -> Result<(), Error> {
        let token = self.token();
        if !self.recovery.corrections.contains_key(&token.name) {
            let error = self.unknown_name(token, Role::Type);
            let meant = (error.cause == Cause::UnknownType).then(|| self.suggest(self.text(token.name), Role::Type));
            let Some(meant) = meant.flatten() else { return Err(error) };
            let kind = self.keyword(&meant).map_or(Kind::Identifier, Kind::Keyword);
            let name = self.check.cx.names.intern(self.check.cx.arena.alloc_str(&meant).as_bytes());
            if kind == Kind::Identifier && !matches!(self.lookup(name), Some(Symbol::Typedef(_))) {
                return Err(error);
            }
            self.report(error)?;
            self.recovery.corrections.insert(token.name, (kind, name));
        }
        let (kind, name) = self.recovery.corrections[&token.name];
        self.tokens[self.at] = Token { kind, name, ..token };
        self.recovery.last_guess = Some(self.at);
        Ok(())
    }
}
