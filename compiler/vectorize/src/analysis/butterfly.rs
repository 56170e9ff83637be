//! Finds the indices of sorting networks and FFTs, which move the bits of an id by a uniform *span*.
//!
//! | index | lanes 0 to 3, with a span of 2 | with a span of 256 |
//! |---|---|---|
//! | `id ^ span` | 2 3 0 1 | 256 257 258 259 |
//! | `2 * id - (id & (span - 1))` | 0 1 4 5 | 0 1 2 3 |
//!
//! No one piece of code is good for all spans. So a region gets a *version* for each small one, in which the span is a
//! constant and the index [periodic](super::periodic). What is left is for large spans, and its fast tile guesses that they
//! keep the lanes in order.
//!
//! Such an index has many spellings, so it is recognized by its values: they are evenly spaced for a large span, and for
//! a small one they are distinct and close together. A wrong match costs only code, since the [driver](crate::driver)
//! tests the span and the tile its guesses. The snapshot `butterflies.cl` has indices that match and some that do not,
//! and the case `memory/butterflies.cl` runs them with spans of all kinds.

use super::Uniform;
use crate::prepare::index::Site;
use weft_ir::*;

/// How deep in an index the span is looked for.
const MAX_DEPTH: u32 = 8;
/// The exponents of a span that is larger than any tile, and of the sample's first id.
const LARGE_SPAN: u32 = 8;
const ORIGIN: u32 = 12;

/// One such index.
pub struct Butterfly {
    /// The span, or the count of the shift that makes it.
    pub span: Value,
    is_count: bool,
    /// The operation that combines it with the id.
    pub mixer: Value,
    /// Whether a large span lets that keep its stride. If not, all lanes get the same.
    pub keeps_stride: bool,
}

impl Butterfly {
    /// Those of a region.
    pub fn all(func: &Function) -> Vec<Self> {
        Self::all_given(func, &|value| Uniform::of(func, value).is_some())
    }

    pub fn all_given(func: &Function, is_uniform: &dyn Fn(Value) -> bool) -> Vec<Self> {
        let mut search = Search { func, is_uniform, seen: EntitySet::new(), found: Vec::new() };
        for (index, _) in func.insts().filter_map(|inst| Site::of(func, inst)?.index) {
            search.visit(index, index, MAX_DEPTH);
        }
        search.found
    }

    /// The value of [`span`](Self::span) that stands for a span of 2 to this power.
    pub fn bits_for(&self, exponent: u32) -> u64 {
        if self.is_count { exponent.into() } else { 1 << exponent }
    }

    /// Follows the uniform `operand` of `mixer` back through operations with constants, as from `(1 << n) - 1` to `n`.
    fn behind(func: &Function, mixer: Value, operand: Value) -> Self {
        let (mut user, mut span) = (mixer, operand);
        let mut is_count = false;
        loop {
            let is_shift = matches!(func[user].op, Op::Binary(Binary::Shl | Binary::LShr | Binary::AShr));
            is_count |= is_shift && func[user].args[1] == span;
            let mut variables = func[span].args.iter().filter(|&&arg| !func[arg].op.is_constant());
            match (func[span].op, variables.next(), variables.next()) {
                (Op::Binary(Binary::LShr | Binary::AShr | Binary::UDiv | Binary::SDiv), ..) => break,
                (Op::Binary(_) | Op::Convert(_), Some(&only), None) => (user, span) = (span, only),
                _ => break,
            }
        }
        Self { span, is_count, mixer, keeps_stride: true }
    }
}

struct Search<'a> {
    func: &'a Function,
    is_uniform: &'a dyn Fn(Value) -> bool,
    seen: EntitySet<Value>,
    found: Vec<Butterfly>,
}

impl Search<'_> {
    /// Tries each operation in `value`, a part of `index`, that combines the bits of a varying value with a uniform one.
    fn visit(&mut self, index: Value, value: Value, depth: u32) {
        use Binary::*;
        let Inst { op, ref args, .. } = self.func[value];
        if depth == 0 || !matches!(op, Op::Binary(_) | Op::Convert(_)) || !self.seen.insert(value) {
            return;
        }
        if let (Op::Binary(And | Or | Xor | LShr | AShr | SDiv | UDiv | SRem | URem), &[x, y]) = (op, &args[..])
            && !args.iter().any(|&arg| self.func[arg].op.is_constant())
            && let [is_first @ true, false] | [is_first @ false, true] = [x, y].map(self.is_uniform)
            && let candidate = Butterfly::behind(self.func, value, if is_first { x } else { y })
            && self.shapes(&candidate, index) == Some(true)
        {
            let [first, second] = [0, 1].map(|lane| self.sample(&candidate, value, LARGE_SPAN, lane, MAX_DEPTH));
            self.found.push(Butterfly { keeps_stride: op != Op::Binary(And) || first != second, ..candidate });
        }
        args.iter().for_each(|&arg| self.visit(index, arg, depth - 1));
    }

    /// Whether a large span spaces the lanes of `index` evenly, and a small one leaves them as close, but in another order.
    fn shapes(&self, candidate: &Butterfly, index: Value) -> Option<bool> {
        const LANES: i64 = 16;
        let lanes_with = |exponent: u32| -> Option<Vec<i64>> {
            let bits = |lane: i64| self.sample(candidate, index, exponent, lane, MAX_DEPTH);
            (0..LANES).map(|lane| Some(self.func.ty(index).signed(bits(lane)?))).collect()
        };
        let (large, mut small) = (lanes_with(LARGE_SPAN)?, lanes_with(2)?);
        let step = large[1].checked_sub(large[0]).filter(|&step| step > 0)?;
        let is_even = |lanes: &[i64]| lanes.windows(2).all(|pair| pair[1].wrapping_sub(pair[0]) == step);
        let is_reordered = is_even(&large) && !is_even(&small);
        small.sort_unstable();
        let are_distinct = small.windows(2).all(|pair| pair[0] != pair[1]);
        Some(is_reordered && are_distinct && small.last()?.checked_sub(small[0])? / step < 2 * LANES)
    }

    /// The bits of `value` in one lane, if the span is 2 to this `exponent` and all else that is uniform is zero.
    fn sample(&self, candidate: &Butterfly, value: Value, exponent: u32, lane: i64, depth: u32) -> Option<u64> {
        let Inst { op, ty, ref args, .. } = self.func[value];
        match op {
            _ if value == candidate.span => Some(candidate.bits_for(exponent)),
            Op::Const(bits) => Some(bits),
            Op::Query(Query::Axis(Axis::Lane, 0)) => Some(((1 << ORIGIN) + lane) as u64),
            Op::Query(_) => Some(0),
            Op::Load(_) | Op::Param => (self.is_uniform)(value).then_some(0),
            Op::Binary(_) | Op::Convert(_) if depth > 0 && !ty.is_vector() => {
                let operand = |&arg: &Value| self.sample(candidate, arg, exponent, lane, depth - 1);
                eval::lane(op, ty, self.func.ty(args[0]), &args.iter().map(operand).collect::<Option<Vec<_>>>()?)
            }
            _ => None,
        }
    }
}
