//! How far an index moves from one row of a tile to the next, or from one tile to a later one.
//!
//! For `y * width + x`, with rows along y, that is `width`. With it, each row's address is the last one's plus a
//! distance, and no row but the first computes its index. A [`Stride`](super::Stride) cannot say this, since it is a
//! constant, and neither can an [`Affine`](weft_ir::analysis::Affine) sum, whose factors are.
//!
//! A slope is the derivative of the index's expression, taken by the sum and product rules. It holds modulo 2³², as
//! indices do.

use super::{Body, Divergence, Rows, Variation};
use smallvec::{SmallVec, smallvec};
use weft_ir::analysis::Linear;
use weft_ir::*;

/// How far an expression is followed, which bounds the work per access.
const MAX_DEPTH: u32 = 9;

/// A sum of products. The default is zero.
#[derive(Clone, Default)]
pub struct Slope {
    pub terms: SmallVec<[Product; 2]>,
}

/// A constant times some uniform values.
#[derive(Clone)]
pub struct Product {
    pub constant: i64,
    pub factors: Values,
}

impl Slope {
    /// The exact change in `index` from one row of the tile to the next, if that can be found.
    pub fn between_rows(body: &Body, divergence: &Divergence, index: Value) -> Option<Self> {
        let tile = divergence.tile();
        let known = |value: Value| match body.func[value].op {
            _ if divergence.variation(value).rows == Rows::Same => Some(0),
            Op::Query(Query::Axis(Axis::Lane, _)) => Some(tile.row_pitch().into()),
            Op::Query(Query::Fact(Fact::TileItem)) => Some(tile.lanes.into()),
            Op::Query(Query::Fact(Fact::SubGroupLocalId)) if tile.is_one_item => Some(1),
            _ => None,
        };
        Derivative { body, divergence, known: &known, is_exact: true }.of(index, MAX_DEPTH)
    }

    /// An estimate of the change in `index` when `query` rises by one. It is good enough for prefetching.
    pub fn along(body: &Body, divergence: &Divergence, index: Value, query: Query) -> Self {
        let known = |value: Value| (body.func[value].op == Op::Query(query)).then_some(1);
        Derivative { body, divergence, known: &known, is_exact: false }.of(index, MAX_DEPTH).unwrap_or_default()
    }

    pub fn is_zero(&self) -> bool {
        self.terms.is_empty()
    }

    /// Its value, if it depends on nothing.
    pub fn constant(&self) -> Option<i64> {
        let mut terms = self.terms.iter().map(|term| term.factors.is_empty().then_some(term.constant as i32));
        terms.try_fold(0i32, |sum, term| Some(sum.wrapping_add(term?))).map(i64::from)
    }

    fn from_constant(constant: i64) -> Self {
        Self {
            terms: if constant == 0 { smallvec![] } else { smallvec![Product { constant, factors: Values::new() }] },
        }
    }

    fn times(mut self, factor: i64) -> Self {
        self.terms.iter_mut().for_each(|term| term.constant = term.constant.wrapping_mul(factor));
        self
    }

    fn plus(mut self, other: Self) -> Self {
        self.terms.extend(other.terms);
        self
    }
}

struct Derivative<'a> {
    body: &'a Body,
    divergence: &'a Divergence,
    /// The slopes of the expression's leaves.
    known: &'a dyn Fn(Value) -> Option<i64>,
    /// Otherwise what is not understood is taken to stand still.
    is_exact: bool,
}

impl Derivative<'_> {
    fn of(&self, value: Value, depth: u32) -> Option<Slope> {
        let known = (self.known)(value).map(Slope::from_constant);
        let found = known.or_else(|| self.of_operation(value, depth.checked_sub(1)?));
        found.or_else(|| (!self.is_exact).then(Slope::default))
    }

    fn of_operation(&self, value: Value, depth: u32) -> Option<Slope> {
        let Inst { op, ref args, .. } = self.body.func[value];
        if let Some(Linear { terms, .. }) = Linear::of(&self.body.func, value) {
            let add = |sum: Slope, (term, factor)| Some(sum.plus(self.of(term, depth)?.times(factor)));
            return terms.into_iter().try_fold(Slope::default(), add);
        }
        let operand = |position: usize| self.of(args[position], depth);
        match op {
            Op::Convert(Convert::SExt | Convert::ZExt | Convert::Wrap) => operand(0),
            // One side must be a uniform factor.
            Op::Binary(Binary::Mul) => {
                let (x, y) = (operand(0)?, operand(1)?);
                let (mut slope, factor) =
                    if y.is_zero() { (x, args[1]) } else { x.is_zero().then_some((y, args[0]))? };
                slope.terms.iter_mut().for_each(|term| term.factors.push(factor));
                (self.divergence.variation(factor) == Variation::UNIFORM).then_some(slope)
            }
            // A clamp seldom bites.
            Op::Binary(Binary::SMin | Binary::SMax | Binary::UMin | Binary::UMax) if !self.is_exact => {
                Some(operand(0)?.plus(operand(1)?))
            }
            Op::Param if self.divergence.left_unevenly.contains(value) => None,
            // This may lead out of any other loop, which all the rows of a tile leave in the same iteration.
            Op::Param if let Some(&passed) = self.body.passed.get(&value) => self.of(passed, depth),
            // If all take the same steps, an induction variable keeps the slope that it starts with.
            Op::Param => {
                let induction = self.body.inductions.get(&value)?;
                self.of(induction.step()?, depth).filter(Slope::is_zero)?;
                self.of(induction.start?, depth)
            }
            _ => None,
        }
    }
}
