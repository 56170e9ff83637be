//! How far an index moves from one row of a tile to the next, or from one tile to a later one.
//!
//! Unlike a stride, a slope may depend on uniform values, such as the width of a matrix. It is taken modulo 2³²,
//! as indices are.

use super::{Analysis, Body, Rows, Shape};
use smallvec::{SmallVec, smallvec};
use weft_ir::*;

/// How far an expression is followed, which bounds the work per access.
const DEPTH: u32 = 9;

/// A sum of products, each of a constant and some uniform values.
#[derive(Clone, Default)]
pub struct Slope(pub SmallVec<[(i64, Values); 2]>);

impl Slope {
    fn of(constant: i64) -> Self {
        if constant == 0 { Self::default() } else { Self(smallvec![(constant, Values::new())]) }
    }

    pub fn constant(&self) -> Option<i64> {
        let mut terms = self.0.iter().map(|(constant, values)| values.is_empty().then_some(*constant as i32));
        terms.try_fold(0i32, |sum, term| Some(sum.wrapping_add(term?))).map(i64::from)
    }

    fn times(mut self, factor: i64) -> Self {
        self.0.iter_mut().for_each(|(constant, _)| *constant = constant.wrapping_mul(factor));
        self
    }

    fn plus(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    /// Exact, if it is found.
    pub fn between_rows(body: &Body, analysis: &Analysis, index: Value) -> Option<Self> {
        let tile = analysis.view.tile()?;
        let known = |value: Value| match body.func[value].op {
            _ if analysis.shape(value).rows == Rows::Same => Some(0),
            Op::Query(Query::Axis(Axis::Lane, _)) => Some(tile.row_pitch().into()),
            Op::Query(Query::Fact(Fact::TileItem)) => Some(tile.lanes.into()),
            _ => None,
        };
        Tracer { body, analysis, known: &known, exact: true }.trace(index, DEPTH)
    }

    /// A guess at the change when `query` rises by one.
    pub fn along(body: &Body, analysis: &Analysis, index: Value, query: Query) -> Self {
        let known = |value: Value| (body.func[value].op == Op::Query(query)).then_some(1);
        Tracer { body, analysis, known: &known, exact: false }.trace(index, DEPTH).unwrap_or_default()
    }
}

struct Tracer<'a> {
    body: &'a Body,
    analysis: &'a Analysis,
    known: &'a dyn Fn(Value) -> Option<i64>,
    /// Otherwise what is not understood is taken to stand still.
    exact: bool,
}

impl Tracer<'_> {
    fn trace(&self, value: Value, depth: u32) -> Option<Slope> {
        let found = (self.known)(value).map(Slope::of).or_else(|| self.follow(value, depth.checked_sub(1)?));
        found.or_else(|| (!self.exact).then(Slope::default))
    }

    fn follow(&self, value: Value, depth: u32) -> Option<Slope> {
        let func = &self.body.func;
        let Inst { op, ty, ref args, .. } = func[value];
        let operand = |position: usize| self.trace(args[position], depth);
        match op {
            Op::Convert(Convert::SExt | Convert::ZExt | Convert::Wrap) => operand(0),
            Op::Binary(Binary::Add) => Some(operand(0)?.plus(operand(1)?)),
            Op::Binary(Binary::Sub) => Some(operand(0)?.plus(operand(1)?.times(-1))),
            Op::Binary(Binary::Shl) => Some(operand(0)?.times(1 << (func.as_const(args[1])? as u32 % ty.lane_bits()))),
            Op::Binary(Binary::Mul) if let Some(factor) = func.as_signed(args[1]) => Some(operand(0)?.times(factor)),
            Op::Binary(Binary::Mul) => {
                let (x, y) = (operand(0)?, operand(1)?);
                let (mut slope, still, factor) = if y.0.is_empty() { (x, y, args[1]) } else { (y, x, args[0]) };
                slope.0.iter_mut().for_each(|(_, values)| values.push(factor));
                (still.0.is_empty() && self.analysis.shape(factor) == Shape::UNIFORM).then_some(slope)
            }
            Op::Binary(Binary::SMin | Binary::SMax | Binary::UMin | Binary::UMax) if !self.exact => {
                Some(operand(0)?.plus(operand(1)?))
            }
            Op::Param => {
                let &(start, step) = self.body.counters.get(&value)?;
                self.trace(step, depth).filter(|step| step.0.is_empty()).and_then(|_| self.trace(start, depth))
            }
            _ => None,
        }
    }
}
