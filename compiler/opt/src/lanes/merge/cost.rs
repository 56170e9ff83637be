//! Compares a block's merged instructions with those that it had.

use rustc_hash::{FxHashMap, FxHashSet};
use weft_ir::*;

/// What a shuffle costs for each register, where arithmetic costs one.
const SHUFFLE: f32 = 2.0;
/// The share of its registers that integer work on bytes or shorts is taken to keep, once it has narrow lanes.
const NARROWED: f32 = 0.4;

/// `uses` are those of the function as it was.
pub fn is_cheaper(
    func: &Function,
    block: Block,
    old: &[Value],
    uses: &SecondaryMap<Value, u32>,
    target: &Description,
) -> bool {
    let mut local_uses = FxHashMap::<Value, u32>::default();
    old.iter().flat_map(|&inst| &func[inst].args).for_each(|&arg| *local_uses.entry(arg).or_default() += 1);
    let is_root = |inst: Value| {
        func[inst].op.effect() >= Effect::Writes || uses[inst] > local_uses.get(&inst).copied().unwrap_or(0)
    };
    let old_lanes = old.iter().map(|&inst| func.data_type(inst).lanes).max().unwrap_or(1);
    let total = |insts: &[Value]| {
        // What is made of splats and constants alone is likely to leave the loop over the tiles.
        let mut uniform = FxHashSet::default();
        for &inst in insts.iter().filter(|&&inst| func[inst].op.effect() == Effect::Pure) {
            let is_uniform =
                |arg: &Value| func[*arg].op.is_constant() || func[*arg].op == Op::Splat || uniform.contains(arg);
            if func[inst].op == Op::Splat || func[inst].args.iter().all(is_uniform) {
                uniform.insert(inst);
            }
        }
        let (mut live, mut sum) = (FxHashSet::default(), 0.0);
        for &inst in insts.iter().rev() {
            if !is_root(inst) && !live.contains(&inst) {
                continue;
            }
            live.extend(func[inst].args.iter().copied());
            let ty = func.data_type(inst);
            if ty.is_vector() && !uniform.contains(&inst) {
                let narrows = target.has_narrow_lanes && ty.lanes > old_lanes && !ty.is_float();
                sum += cost(func, inst, target) * if narrows { NARROWED } else { 1.0 };
            }
        }
        sum
    };
    total(&func[block].insts) < total(old)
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
