//! Tells a kernel's author how it was vectorized, and what stood in the way.

use super::Plan;
use crate::Remark;
use crate::analysis::{Body, Layout};
use weft_ir::*;

pub fn remarks(body: &Body, plan: &Plan, register_lanes: u16, out: &mut Vec<Remark>) {
    let (func, analysis, tile) = (&body.func, plan.main(), plan.main_tile());
    let mut remark = |inst: Value, text: String| out.push(Remark { location: func[inst].location, text });
    let located = body.insts().filter(|&inst| func[inst].op.effect() != Effect::Pure && func[inst].location.line > 0);
    located.take(1).for_each(|inst| remark(inst, format!("runs as {tile}")));
    if tile.lanes == 1 {
        return;
    }
    for (position, &block) in body.flow.order.iter().enumerate() {
        for cluster in &body.clusters[position] {
            let site = &cluster.sites[0];
            let (verb, spread) = if site.stored.is_some() { ("store", "scatter") } else { ("load", "gather") };
            let text = match Layout::of(cluster, analysis, register_lanes) {
                Layout::Same | Layout::Contiguous if analysis.stride(site.driver().0).is_exact() => continue,
                Layout::Same | Layout::Contiguous => {
                    format!("{verb} is tested for neighbouring addresses, or is a {spread}")
                }
                Layout::Reversed => format!("{verb} runs backwards, and is shuffled"),
                Layout::Interleaved(fields) => format!("{verb} has a stride of {fields}, and is shuffled"),
                Layout::Scattered => format!("{verb} is a {spread}, as neighbouring work-items use distant addresses"),
            };
            remark(cluster.at, text);
        }
        for &inst in func[block].insts.iter().filter(|&&inst| matches!(func[inst].op, Op::Atomic(..) | Op::CallHost)) {
            remark(inst, "runs for one work-item at a time".into());
        }
        if let Some(condition) = func[block].terminator.operand().filter(|_| analysis.nodes[position].divergent) {
            let exits = func.successors(block).any(|to| body.flow.exits(block, to));
            let text =
                if exits { "loop runs until its last work-item leaves" } else { "both sides of the branch may run" };
            remark(condition, format!("work-items diverge: {text}"));
        }
    }
}
