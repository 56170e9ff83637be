//! Tells a kernel's author how it was vectorized, and what stood in the way.

use super::{Plan, Planner};
use crate::Remark;
use crate::analysis::{Analysis, Body, Layout, View};
use weft_ir::*;

pub fn remarks(planner: &Planner<'_>, body: &Body, plan: &Plan, out: &mut Vec<Remark>) {
    let (func, tile, lanes) = (&body.func, plan.main_tile(), planner.request.target.lanes());
    let effects =
        || body.insts().filter(|&inst| func[inst].op.effect() != Effect::Pure).map(|inst| func[inst].location);
    let Some(location) = effects().find(|location| location.line > 0).or(effects().next()) else { return };
    let mut verdict = |reason: &str| out.push(Remark { location, text: format!("runs as {tile}{reason}") });
    if tile.lanes > 1 {
        verdict("");
        costs(body, plan.main(), lanes, out);
    } else if let Some(obstacle) = planner.obstacle(&[body]) {
        verdict(&format!(", since {obstacle}"));
    } else {
        verdict(", since vector code would be slower");
        let first = out.len();
        costs(body, &body.analyze(View::General(planner.seeds(&[body])[0])), lanes, out);
        out[first..].iter_mut().for_each(|remark| remark.text.insert_str(0, "in vector code, "));
    }
}

/// The places where vector code does more than scalar code would.
fn costs(body: &Body, analysis: &Analysis, register_lanes: u16, out: &mut Vec<Remark>) {
    let func = &body.func;
    let mut remark = |inst: Value, text: String| out.push(Remark { location: func[inst].location, text });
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
                Layout::Table(_) => "load is from a small table, which is held in registers".into(),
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
