//! The bounds of every integer, through loops too.
//!
//! The sweep knows nothing of a loop's parameter unless it is a counter. This assumes that such a parameter has the
//! smallest of C's narrow types that holds its first value, and tries a larger one whenever a back edge disagrees. A
//! [sum](super::sums) in a counted loop is bounded by its terms instead.

use super::sums::Sums;
use super::{magnitude_of, operands_of};
use crate::simplify::Bounds;
use weft_ir::analysis::{Cfg, edge};
use weft_ir::*;

/// After so many passes, nothing is assumed of a loop's parameters.
const MAX_PASSES: u32 = 6;

pub struct Ranges(Vec<Bounds>);

impl Ranges {
    pub fn new(func: &Function, cfg: &Cfg) -> Self {
        let initial = |(value, inst): (Value, &Inst)| match inst.op.is_constant() {
            true => Bounds::derive(func, value, |_| Bounds::any(inst.ty)),
            false if inst.ty.is_int() => Bounds::any(inst.ty),
            false => Bounds::any(Type::I64),
        };
        let mut ranges = Self(func.values.iter().map(initial).collect());
        let sums = Sums::new(func, cfg);
        for pass in 0..=MAX_PASSES {
            cfg.order.iter().for_each(|&block| ranges.visit(func, cfg, &sums, block, pass));
            if cfg.order.iter().all(|&block| ranges.holds_on_back_edges(func, cfg, &sums, block)) {
                break;
            }
        }
        ranges
    }

    pub fn of(&self, value: Value) -> Bounds {
        self.0[value.index()]
    }

    /// Whether an integer of so many bits holds the value.
    pub fn fits(&self, value: Value, bits: u32, signed: bool) -> bool {
        let bounds = self.of(value);
        if signed { bounds.fits_signed(bits) } else { bounds.is_natural() && bounds.max >> bits == 0 }
    }

    fn visit(&mut self, func: &Function, cfg: &Cfg, sums: &Sums, block: Block, pass: u32) {
        let is_header = cfg.back_edges(block).next().is_some();
        for (position, &param) in func[block].params.iter().enumerate() {
            if func.ty(param).scalar != Scalar::I32 {
                continue;
            }
            let visited = cfg.incoming(block).filter(|&(from, _)| pass > 0 || !cfg.is_back_edge(from, block));
            let received = visited.map(|incoming| self.of(edge(func, incoming).args[position])).reduce(Bounds::union);
            self.0[param.index()] = match received {
                Some(bounds) if !is_header => bounds,
                Some(bounds) if pass == 0 => smallest_type(bounds),
                Some(bounds) if pass < MAX_PASSES => sums.bounds(param, self).unwrap_or_else(|| smallest_type(bounds)),
                _ => Bounds::any(Type::I32),
            };
        }
        for &inst in func[block].insts.iter().filter(|&&inst| func.ty(inst).is_int()) {
            let bounds = Bounds::derive(func, inst, |operand| self.of(operand));
            let least = if self.is_distance(func, inst) { bounds.min.max(0) } else { bounds.min };
            self.0[inst.index()] = Bounds::new(func.ty(inst), least.into(), bounds.max.into(), bounds.bits);
        }
    }

    /// Whether it is `abs` or `abs_diff` of small numbers, which the bounds of its operands do not show to be natural.
    fn is_distance(&self, func: &Function, value: Value) -> bool {
        let is_small = |x: Value| self.of(x).fits_signed(func.ty(x).lane_bits() - 1);
        let between = |max: Binary, min: Binary| {
            let [high, low] = operands_of(func, value, Binary::Sub)?;
            operands_of(func, high, max).filter(|&pair| operands_of(func, low, min) == Some(pair))
        };
        let is_small_natural = |x: Value| is_small(x) && self.of(x).is_natural();
        magnitude_of(func, value).is_some_and(is_small)
            || between(Binary::SMax, Binary::SMin).is_some_and(|pair| pair.into_iter().all(is_small))
            || between(Binary::UMax, Binary::UMin).is_some_and(|pair| pair.into_iter().all(is_small_natural))
    }

    fn holds_on_back_edges(&self, func: &Function, cfg: &Cfg, sums: &Sums, block: Block) -> bool {
        let covers = |(&param, &arg): (&Value, &Value)| {
            let assumed = self.of(param);
            func.ty(param).scalar != Scalar::I32
                || assumed.union(self.of(arg)) == assumed
                || sums.bounds(param, self) == Some(assumed)
        };
        cfg.back_edges(block).all(|incoming| func[block].params.iter().zip(&edge(func, incoming).args).all(covers))
    }
}

/// The bounds of the first of `uchar`, `char`, `ushort`, `short` and `int` that covers these.
fn smallest_type(bounds: Bounds) -> Bounds {
    let ranges = [Type::I8, Type::I16].into_iter().flat_map(|ty| [ty.range(false), ty.range(true)]);
    let mut types = ranges.map(|(min, max)| Bounds::new(Type::I32, min, max, u64::MAX));
    types.find(|&ty| ty.union(bounds) == ty).unwrap_or(Bounds::any(Type::I32))
}
