//! Estimates the vector work of a function, to compare it before and after some stores are merged.

use super::{Facts, Merger};
use crate::lanes::demand::roots;
use crate::lanes::{frequency, has_narrow_memory, parameter_homes};
use weft_ir::analysis::edge;
use weft_ir::*;

/// What a shuffle costs for each register, where arithmetic costs one.
const SHUFFLE: f32 = 2.0;
/// The share of its registers that integer work on bytes or shorts is taken to keep, once it has narrow lanes.
const NARROWED: f32 = 0.4;

impl Merger<'_> {
    /// Of all that is live, with the stores as they are now.
    pub(super) fn cost(&self, target: &Description) -> f64 {
        let (func, Facts { cfg, loops, .. }) = (&*self.b.func, self.facts);
        // What is made of splats and constants alone is likely to leave the loop over the tiles.
        let mut uniform = EntitySet::new();
        for (value, Inst { op, args, .. }) in func.values.iter() {
            let is_derived = !args.is_empty() && args.iter().all(|&arg| uniform.contains(arg));
            if op.is_constant() || *op == Op::Splat || is_derived {
                uniform.insert(value);
            }
        }
        let homes = parameter_homes(func, cfg);
        let (mut live, mut sum) = (EntitySet::new(), 0.0);
        let mut pending: Vec<Value> = roots(func, cfg).collect();
        while let Some(value) = pending.pop() {
            let Some(place) = self.places[value].filter(|_| live.insert(value)) else { continue };
            if let Some((block, position)) = homes[value] {
                pending.extend(cfg.incoming(block).map(|incoming| edge(func, incoming).args[position]));
                continue;
            }
            pending.extend(&func[value].args);
            let ty = func.data_type(value);
            if ty.is_vector() && !uniform.contains(value) {
                let is_store = func.ty(value) == Type::VOID;
                let has_parts = match is_store {
                    true => has_narrow_memory(func, value) && !self.is_original(func[value].args[1]),
                    false => ty.lanes > func.ty(place.anchor).lanes && !self.is_original(value),
                };
                let share = if target.has_narrow_lanes && has_parts && !ty.is_float() { NARROWED } else { 1.0 };
                sum += f64::from(cost(func, value, target) * share * frequency(func, loops, place.block));
            }
        }
        sum
    }
}

fn cost(func: &Function, inst: Value, target: &Description) -> f32 {
    let (Inst { op, args, .. }, ty) = (&func[inst], func.data_type(inst));
    let per_register = usize::from(target.lanes) / if ty.lane_bits() == 64 { 2 } else { 1 };
    let registers_where = |lanes: &[u64], works: &dyn Fn(&[u64]) -> bool| {
        lanes.chunks(per_register).filter(|register| works(register)).count() as f32
    };
    let is_whole = |lanes: &[u64]| {
        (lanes[0] as usize).is_multiple_of(per_register) && lanes.is_sorted_by(|low, high| low + 1 == *high)
    };
    match *op {
        Op::Shuffle(pattern) => SHUFFLE * registers_where(&func[pattern], &|lanes| !is_whole(lanes)),
        Op::Select if let Op::Lanes(mask) = func[args[0]].op => {
            registers_where(&func[mask], &|lanes| lanes.contains(&0) && lanes.contains(&1))
        }
        Op::Gather(..) => ty.lanes.into(),
        _ => usize::from(ty.lanes).div_ceil(per_register) as f32,
    }
}
