//! Adds up neighbouring lanes while they are still narrow, where only a vector's [total](crate::lanes::totals) matters.
//!
//! | term | of | becomes |
//! |---|---|---|
//! | `x * y` | an unsigned and a signed byte, if the target multiplies those | [`Op::DotQuads`] |
//! | `x * y` | shorts or bytes | [`Op::DotPairs`] |
//! | `abs(x - y)` | unsigned bytes | [`Op::SumDistances`] |
//! | `x` | unsigned bytes, as in a count | its distances from zero |
//! | `x` | shorts | its products with one |
//!
//! The result is shorter than the term, and zeros make up the rest. Its operands are still `i32` here, and are narrowed
//! with all else. The snapshot `dot_products.ir` has each row, and sums whose lanes do matter.

use super::step::is_uniform;
use crate::lanes::ranges::Ranges;
use crate::lanes::totals::totalled;
use crate::lanes::{magnitude_of, operands_of, span_of};
use weft_ir::analysis::{Cfg, use_counts};
use weft_ir::*;

/// How far a term is followed back to its loads.
const MAX_DEPTH: u32 = 6;

/// The size of lane in which an operation takes its operands, if that is not that of its result.
pub fn operand_bits(op: Op) -> Option<u32> {
    match op {
        Op::DotPairs => Some(16),
        Op::DotQuads | Op::SumDistances => Some(8),
        _ => None,
    }
}

pub fn add_neighbours(
    func: &mut Function,
    cfg: &Cfg,
    target: &Description,
    fills_registers: &dyn Fn(Type, u32) -> bool,
) {
    let is_sum = |func: &Function, inst: Value| func[inst].op == Op::Binary(Binary::Add) && func.ty(inst).is_vector();
    if !func.insts().any(|inst| matches!(func[inst].op, Op::Extract(_))) {
        return;
    }
    count_unconditionally(func, cfg);
    let totalled = totalled(func, cfg);
    if !func.insts().any(|inst| is_sum(func, inst) && totalled.contains(inst)) {
        return;
    }
    let ranges = Ranges::new(func, cfg);
    let mut renames = Renames::default();
    for &block in &cfg.order {
        let mut b = Builder::new(func, block);
        for term in std::mem::take(&mut b.func[block].insts) {
            b.func[block].insts.push(term);
            let finder = Finder { func: b.func, ranges: &ranges, target, fills_registers };
            // A sum of 64 bits has its terms folded in 32.
            let is_extended = matches!(b.func[term].op, Op::Convert(Convert::SExt | Convert::ZExt));
            let word = if is_extended { b.func[term].args[0] } else { term };
            let Some((op, x, y)) = totalled.contains(term).then(|| finder.folding(word)).flatten() else { continue };
            let Some(signed) = finder.sign_of_pairs(term, word) else { continue };
            b.location = b.func[term].location;
            let folded = fold(&mut b, word, op, x, y);
            renames.insert(term, b.resize(folded, b.ty(term).scalar, signed));
        }
    }
    func.rename(&renames);
}

/// Rewrites `c ? sum + 1 : sum` as `sum + (c ? 1 : 0)`, where `c` compares bytes.
fn count_unconditionally(func: &mut Function, cfg: &Cfg) {
    let uses = use_counts(func, cfg);
    for &block in &cfg.order {
        let mut b = Builder::new(func, block);
        for inst in std::mem::take(&mut b.func[block].insts) {
            if let (Op::Select, &[condition, x, y]) = (b.func[inst].op, &b.func[inst].args[..])
                && let Some((sum, raised)) = [(y, x), (x, y)].into_iter().find(|&(sum, raised)| {
                    operands_of(b.func, raised, Binary::Add).is_some_and(|[first, _]| first == sum) && uses[raised] == 1
                })
                && let term = b.func[raised].args[1]
                && b.func.ty(condition).is_vector()
                && [condition, term].iter().all(|&value| is_made_of(b.func, value, 8, MAX_DEPTH))
            {
                let zero = b.int(b.ty(term), 0);
                let term = if raised == x { b.select(condition, term, zero) } else { b.select(condition, zero, term) };
                (b.func[inst].op, b.func[inst].args) = (Op::Binary(Binary::Add), [sum, term].into_iter().collect());
            }
            b.func[block].insts.push(inst);
        }
    }
    crate::remove_dead_code(func);
}

/// Whether a value is computed only from uniform ones and from memory of at most so many bits. Anything else would cost
/// more to narrow than folding it saves.
fn is_made_of(func: &Function, value: Value, bits: u32, depth: u32) -> bool {
    let Inst { op, ref args, .. } = func[value];
    match op {
        _ if is_uniform(func, value) => true,
        Op::Load(access) => 8 * access.lane_bytes(Type::I32) <= bits,
        Op::LookUpByte(_) => true,
        Op::Unary(_) | Op::Binary(_) | Op::Compare(_) | Op::Select | Op::Shuffle(_) if depth > 0 => {
            args.iter().all(|&arg| is_made_of(func, arg, bits, depth - 1))
        }
        _ => false,
    }
}

struct Finder<'a> {
    func: &'a Function,
    ranges: &'a Ranges,
    target: &'a Description,
    fills_registers: &'a dyn Fn(Type, u32) -> bool,
}

impl Finder<'_> {
    /// The operation and its operands. Without a second one, the term is to be added as it is.
    fn folding(&self, term: Value) -> Option<(Op, Value, Option<Value>)> {
        let func = self.func;
        let suit = |values: &[Value], bits: u32| {
            let suits = |&x: &Value| self.ranges.fits(x, bits, bits == 16) && is_made_of(func, x, bits, MAX_DEPTH);
            (self.fills_registers)(func.ty(term), bits) && values.iter().all(suits)
        };
        let are_mixed_bytes = |&[x, y]: &[Value; 2]| {
            self.target.has_byte_products
                && suit(&[x], 8)
                && self.ranges.fits(y, 8, true)
                && is_made_of(func, y, 8, MAX_DEPTH)
        };
        let subtracted = magnitude_of(func, term).and_then(|difference| operands_of(func, difference, Binary::Sub));
        match (subtracted.or(span_of(func, term)), operands_of(func, term, Binary::Mul)) {
            // The operands of a sum or a shuffle may be folded themselves, and so pass the range that they had.
            _ if func.ty(term).scalar != Scalar::I32 => None,
            _ if is_uniform(func, term) || matches!(func[term].op, Op::Binary(Binary::Add) | Op::Shuffle(_)) => None,
            (Some([x, y]), _) if suit(&[x, y], 8) => Some((Op::SumDistances, x, Some(y))),
            (_, Some([x, y])) if let Some([x, y]) = [[x, y], [y, x]].into_iter().find(are_mixed_bytes) => {
                Some((Op::DotQuads, x, Some(y)))
            }
            _ if suit(&[term], 8) => Some((Op::SumDistances, term, None)),
            (_, Some([x, y])) if suit(&[x, y], 16) => Some((Op::DotPairs, x, Some(y))),
            _ => suit(&[term], 16).then_some((Op::DotPairs, term, None)),
        }
    }

    /// If `term` is `word` extended: whether it is by its sign that a folded sum is extended, unless it may have overflowed.
    fn sign_of_pairs(&self, term: Value, word: Value) -> Option<bool> {
        let is_square = operands_of(self.func, word, Binary::Mul).is_some_and(|[x, y]| x == y);
        match self.func[term].op {
            _ if term == word || is_square || self.ranges.of(word).is_natural() => Some(false),
            op => (op == Op::Convert(Convert::SExt) && self.ranges.fits(word, 31, true)).then_some(true),
        }
    }
}

/// A vector of the term's type, with the same total.
fn fold(b: &mut Builder<'_>, term: Value, op: Op, mut x: Value, y: Option<Value>) -> Value {
    let ty = b.ty(term);
    // The term itself may be about to be renamed, so a copy of it is the operand.
    if x == term {
        x = b.func.values.push(b.func[term].clone());
        b.func[b.block].insts.push(x);
    }
    let y = y.unwrap_or_else(|| b.int(ty, (op == Op::DotPairs).into()));
    let lanes = ty.lanes / if op == Op::DotPairs { 2 } else { 4 };
    let sums = b.func.add_value(op, ty.by(lanes), &[x, y], b.location);
    b.func[b.block].insts.push(sums);
    let (zeros, lanes) = (b.int(ty.by(lanes), 0), u64::from(lanes));
    let pattern: Vec<u64> =
        (0..ty.lanes.into()).map(|lane| if lane < lanes { lane } else { lanes + lane % lanes }).collect();
    b.shuffle(sums, zeros, &pattern)
}
