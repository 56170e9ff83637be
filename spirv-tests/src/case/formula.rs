//! The formulas that give a buffer's elements: C's operators, on 128-bit integers and on doubles.

use anyhow::{Context, Result, bail, ensure};

use super::Memory;
use crate::number::Number::{self, Integer, Real};
use crate::number::Scalar;

/// Binary operators, from the loosest to the tightest.
const OPERATORS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", "<=", ">", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

type RealFunction = fn(f64) -> f64;

const REAL_FUNCTIONS: [(&str, RealFunction); 6] = [
    ("sqrt", f64::sqrt),
    ("exp", f64::exp),
    ("log", f64::ln),
    ("sin", f64::sin),
    ("cos", f64::cos),
    ("floor", f64::floor),
];

/// The words of a directive, and how far they have been read.
pub(super) struct Tokens<'a> {
    rest: &'a str,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text.trim() }
    }

    /// The next token, which is empty at the end.
    pub fn peek(&self) -> &'a str {
        let is_number = self.rest.starts_with(|c: char| c.is_ascii_digit()) && !self.rest.starts_with("0x");
        let ends_word = |&(at, c): &(usize, char)| {
            let in_exponent = is_number && matches!(c, '+' | '-') && self.rest[..at].ends_with('e');
            !(c.is_alphanumeric() || c == '_' || c == '.' || in_exponent)
        };
        match self.rest.char_indices().find(ends_word) {
            Some((0, c)) => {
                let mut operators = OPERATORS.iter().copied().flatten();
                let pair = operators.find(|operator| operator.len() == 2 && self.rest.starts_with(**operator));
                &self.rest[..pair.map_or(c.len_utf8(), |pair| pair.len())]
            }
            Some((end, _)) => &self.rest[..end],
            None => self.rest,
        }
    }

    pub fn take(&mut self) -> &'a str {
        let token = self.peek();
        self.rest = self.rest[token.len()..].trim_start();
        token
    }

    pub fn take_rest(&mut self) -> &'a str {
        std::mem::take(&mut self.rest)
    }

    pub fn eat(&mut self, token: &str) -> bool {
        self.peek() == token && self.take() == token
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        ensure!(self.eat(token), "expected `{token}`, found `{}`", self.peek());
        Ok(())
    }

    /// One or more items with commas between them.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub fn formula(&mut self) -> Result<Formula<'a>> {
        let condition = self.binary(0)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        let then = self.formula()?;
        self.expect(":")?;
        Ok(Formula { head: "?", operands: vec![condition, then, self.formula()?], literal: None })
    }

    /// A formula that names nothing.
    pub fn constant(&mut self) -> Result<Number> {
        self.formula()?.evaluate(&mut Vec::new(), &[])?.context("`_` is not a number")
    }

    fn binary(&mut self, loosest: usize) -> Result<Formula<'a>> {
        let mut left = self.operand()?;
        loop {
            let head = self.peek();
            let Some(level) = (loosest..OPERATORS.len()).find(|&level| OPERATORS[level].contains(&head)) else {
                return Ok(left);
            };
            self.take();
            left = Formula { head, operands: vec![left, self.binary(level + 1)?], literal: None };
        }
    }

    fn operand(&mut self) -> Result<Formula<'a>> {
        let head = self.take();
        if head == "(" {
            let inner = self.formula()?;
            return self.expect(")").map(|()| inner);
        }
        if matches!(head, "-" | "!" | "~") {
            return Ok(Formula { head, operands: vec![self.operand()?], literal: None });
        }
        ensure!(head.starts_with(|c: char| c.is_alphanumeric() || c == '_'), "expected a value, found `{head}`");
        let Some((_, close)) = [("(", ")"), ("[", "]")].into_iter().find(|(open, _)| self.eat(open)) else {
            return Ok(Formula { head, operands: Vec::new(), literal: literal(head) });
        };
        let operands = self.list(Self::formula)?;
        self.expect(close).map(|()| Formula { head, operands, literal: None })
    }
}

/// A number, name, operator, function or buffer, with what it is applied to.
pub(super) struct Formula<'a> {
    head: &'a str,
    operands: Vec<Formula<'a>>,
    /// Its value, if it is a number.
    literal: Option<Number>,
}

impl<'a> Formula<'a> {
    /// The value, or `None` where any will do. A buffer's name stands for its first contents.
    pub fn evaluate(&self, variables: &mut Vec<(&'a str, i128)>, memory: &[Memory]) -> Result<Option<Number>> {
        if self.literal.is_some() {
            return Ok(self.literal);
        }
        let mut value = |formula: &Self| formula.evaluate(variables, memory)?.context("`_` cannot be an operand");
        let number = match (self.head, &self.operands[..]) {
            ("_", []) => return Ok(None),
            ("?", [condition, then, otherwise]) => {
                return if value(condition)?.real() != 0.0 { then } else { otherwise }.evaluate(variables, memory);
            }
            ("sum", [counter, from, to, term]) => {
                let mut total = Integer(0);
                for count in value(from)?.integer()..value(to)?.integer() {
                    variables.push((counter.head, count));
                    total = binary("+", total, term.evaluate(variables, memory)?.context("`_` cannot be summed")?)?;
                    variables.pop();
                }
                total
            }
            (head, [left, right]) => binary(head, value(left)?, value(right)?)?,
            (head, [operand]) => unary(head, value(operand)?, memory)?,
            (head, []) => match variables.iter().rfind(|variable| variable.0 == head) {
                Some(variable) => Integer(variable.1),
                None => bail!("`{head}` is neither a number nor a variable"),
            },
            (head, operands) => bail!("`{head}` does not take {} operands", operands.len()),
        };
        Ok(Some(number))
    }
}

fn literal(text: &str) -> Option<Number> {
    match text.strip_prefix("0x") {
        Some(digits) => i128::from_str_radix(digits, 16).ok().map(Integer),
        None => text.parse().map(Integer).or_else(|_| text.parse().map(Real)).ok(),
    }
}

fn unary(head: &str, operand: Number, memory: &[Memory]) -> Result<Number> {
    if let Some(buffer) = memory.iter().find(|buffer| buffer.name == head) {
        let index = operand.integer();
        ensure!((0..buffer.count() as i128).contains(&index), "`{head}` has no element {index}");
        return Ok(buffer.scalar.decode(buffer.scalar.read(&buffer.bytes[index as usize * buffer.scalar.size()..])));
    }
    if let Some(scalar) = Scalar::named(head) {
        return Ok(scalar.decode(scalar.encode(operand)));
    }
    if let Some((_, function)) = REAL_FUNCTIONS.iter().find(|row| row.0 == head) {
        return Ok(Real(function(operand.real())));
    }
    Ok(match (head, operand) {
        ("-", Integer(value)) => Integer(-value),
        ("-", Real(value)) => Real(-value),
        ("~", Integer(value)) => Integer(!value),
        ("!", _) => Integer((operand.real() == 0.0).into()),
        _ => bail!("`{head}` cannot be applied to {}", operand.real()),
    })
}

fn binary(head: &str, left: Number, right: Number) -> Result<Number> {
    let order = match (left, right) {
        (Integer(left), Integer(right)) => Some(left.cmp(&right)),
        _ => left.real().partial_cmp(&right.real()),
    };
    let truth = |holds: bool| Integer(holds.into());
    let ordered = |test: fn(std::cmp::Ordering) -> bool| order.is_some_and(test);
    Ok(match (head, left, right) {
        ("==", ..) => truth(ordered(|order| order.is_eq())),
        ("!=", ..) => truth(!ordered(|order| order.is_eq())),
        ("<", ..) => truth(ordered(|order| order.is_lt())),
        ("<=", ..) => truth(ordered(|order| order.is_le())),
        (">", ..) => truth(ordered(|order| order.is_gt())),
        (">=", ..) => truth(ordered(|order| order.is_ge())),
        ("&&", ..) => truth(left.real() != 0.0 && right.real() != 0.0),
        ("||", ..) => truth(left.real() != 0.0 || right.real() != 0.0),
        ("min" | "max", ..) => [left, right][usize::from(ordered(|order| order.is_lt()) == (head == "max"))],
        ("+", Integer(a), Integer(b)) => Integer(a.wrapping_add(b)),
        ("-", Integer(a), Integer(b)) => Integer(a.wrapping_sub(b)),
        ("*", Integer(a), Integer(b)) => Integer(a.wrapping_mul(b)),
        ("/", Integer(a), Integer(b)) => Integer(a.checked_div(b).context("division by zero")?),
        ("%", Integer(a), Integer(b)) => Integer(a.checked_rem(b).context("division by zero")?),
        ("&", Integer(a), Integer(b)) => Integer(a & b),
        ("|", Integer(a), Integer(b)) => Integer(a | b),
        ("^", Integer(a), Integer(b)) => Integer(a ^ b),
        ("<<", Integer(a), Integer(b @ 0..128)) => Integer(a << b),
        (">>", Integer(a), Integer(b @ 0..128)) => Integer(a >> b),
        ("+", ..) => Real(left.real() + right.real()),
        ("-", ..) => Real(left.real() - right.real()),
        ("*", ..) => Real(left.real() * right.real()),
        ("/", ..) => Real(left.real() / right.real()),
        _ => bail!("`{head}` cannot be applied to {} and {}", left.real(), right.real()),
    })
}
