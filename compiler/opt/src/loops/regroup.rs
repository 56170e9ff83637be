//! Regroups `(x + a) + b` as `x + (a + b)` where only `x` changes in a loop, so that one operation can leave it.
//!
//! It does the same for the other associative integer operations, and only if nothing else uses `x + a`. That is left
//! dead, for a clean-up to remove.

use crate::flow::Flow;
use weft_ir::analysis::use_counts;
use weft_ir::*;

/// Returns whether it regrouped any.
pub fn regroup(func: &mut Function, flow: &Flow) -> bool {
    use Binary::*;
    let counts = use_counts(func, &flow.cfg);
    let mut changed = false;
    // The depth of the innermost loop in which each value changes, and the block that defines it.
    let mut facts = SecondaryMap::<Value, (u32, PackedOption<Block>)>::with_capacity(func.values.len());
    for &block in flow.cfg.order.iter().filter(|&&block| flow.loops.depth(block) > 0) {
        let depth = flow.loops.depth(block);
        func[block].params.iter().for_each(|&param| facts[param].0 = depth);
        let mut insts = Vec::with_capacity(func[block].insts.len());
        for inst in std::mem::take(&mut func[block].insts) {
            let Inst { op, ty, ref args, .. } = func[inst];
            if let (Op::Binary(Add | Mul | And | Or | Xor), &[left, right]) = (op, &args[..])
                && ty.is_int()
                && let Some((inner, b)) = [(left, right), (right, left)].into_iter().find(|&(inner, b)| {
                    func[inner].op == op
                        && counts[inner] == 1
                        && facts[inner] == (depth, block.into())
                        && facts[b].0 < depth
                })
                && let Some(fixed) = func[inner].args.iter().position(|&arg| facts[arg].0 < depth)
            {
                let (x, a) = (func[inner].args[1 - fixed], func[inner].args[fixed]);
                let args = if func[a].op.is_constant() { [b, a] } else { [a, b] };
                let both = func.add_value(op, ty, &args, func[inst].location);
                func[inst].args = Values::from_slice(&[x, both]);
                facts[both].0 = facts[a].0.max(facts[b].0);
                insts.push(both);
                changed = true;
            }
            let of_operands = func[inst].args.iter().map(|&arg| facts[arg].0).max().unwrap_or(0);
            facts[inst] = (if op.effect() == Effect::Pure { of_operands.min(depth) } else { depth }, block.into());
            insts.push(inst);
        }
        func[block].insts = insts;
    }
    changed
}
