//! Tells a kernel's author how it was vectorized, and what stood in the way.

use super::{Plan, Planner};
use crate::Remark;
use crate::analysis::{AccessPattern, Body, Bulk, Cluster, Divergence, Method, Periodic, View, lies_nearby};
use crate::regions::Busy;
use weft_ir::*;

pub fn remarks(planner: &Planner<'_>, body: &Body, plan: &Plan, busy: Option<&Busy>) -> Vec<Remark> {
    let Some(location) = first_effect(body) else { return Vec::new() };
    let mut remarks = about_tile(planner, body, plan, location);
    if busy.is_some_and(|busy| busy.narrows(plan.main_tile().items() == 1)) {
        remarks.push(Remark { location, text: "work-items that have nothing to do are skipped".into() });
    }
    remarks
}

fn about_tile(planner: &Planner<'_>, body: &Body, plan: &Plan, location: Location) -> Vec<Remark> {
    let bodies = std::slice::from_ref(body);
    let tile = plan.main_tile();
    let verdict = |reason: &str| Remark { location, text: format!("runs as {tile}{reason}") };
    if tile.lanes == 1 && tile.is_one_item {
        return vec![verdict(", each in the source's own vectors")];
    }
    if tile.lanes > 1 {
        let edge = plan.edge.as_ref().map(|edge| format!(", and at edges as {}", edge.tile())).unwrap_or_default();
        return [vec![verdict(&edge)], plan.loop_remarks.clone(), extra_work(body, plan.main(), &planner.machine)]
            .concat();
    }
    if let Some(obstacle) = planner.obstacle(bodies) {
        return vec![verdict(&format!(", since {obstacle}"))];
    }
    let rejected = body.analyze(View::General(planner.general_tiles(bodies)[0]));
    let mut reasons = extra_work(body, &rejected, &planner.machine);
    reasons.iter_mut().for_each(|remark| remark.text.insert_str(0, "in vector code, "));
    reasons.push(verdict(", since vector code would be slower"));
    if planner.tries_iterations(body, plan) {
        reasons.extend(serial_loops(planner, body));
    }
    reasons
}

/// The loops whose iterations cannot run in lanes.
fn serial_loops(planner: &Planner<'_>, body: &Body) -> Vec<Remark> {
    let (alone, survey) = planner.survey(&body.func);
    let remark = |(header, obstacle): (Block, &str)| {
        about_loop(&alone.func, header, &format!("runs one iteration at a time, since {obstacle}"))
    };
    survey.obstacles.into_iter().filter_map(remark).collect()
}

pub(super) fn about_loop(func: &Function, header: Block, text: &str) -> Option<Remark> {
    let location = func[header].insts.iter().map(|&inst| func[inst].location).find(|location| location.is_known())?;
    Some(Remark { location, text: format!("loop {text}") })
}

/// Where to put the remark about a body as a whole. One that does nothing gets none.
fn first_effect(body: &Body) -> Option<Location> {
    let insts = || body.insts().map(|inst| &body.func[inst]);
    let effects = || insts().filter(|inst| inst.op.effect() != Effect::Pure).map(|inst| inst.location);
    effects().find(|location| location.is_known()).or(effects().next())
}

/// The places where vector code does more than scalar code would.
fn extra_work(body: &Body, divergence: &Divergence, machine: &Description) -> Vec<Remark> {
    let func = &body.func;
    let lane = lane_name(divergence);
    let mut remarks = Vec::new();
    let mut remark = |inst: Value, text: String| remarks.push(Remark { location: func[inst].location, text });
    for (position, &block) in body.flow.order.iter().enumerate() {
        for cluster in body.clusters[position].iter().filter(|_| func[block].hint != Hint::Cold) {
            if let Some(text) = describe_access(func, cluster, divergence, machine) {
                remark(cluster.at, text);
            }
        }
        let is_serial =
            |&inst: &Value| matches!(func[inst].op, Op::Atomic(..) | Op::CallHost) && !divergence.tile().is_one_item;
        for inst in func[block].insts.iter().copied().filter(is_serial) {
            remark(inst, "runs for one work-item at a time".into());
        }
        for bulk in func[block].insts.iter().filter_map(|&inst| Bulk::of(func, inst)) {
            let how = match bulk.method(body, divergence, position) {
                Method::WholeTile => "whole registers, for all work-items at once",
                Method::EachLane => "whole registers, for one work-item at a time",
                Method::Grains(_) => "one element of each work-item at a time",
            };
            remark(bulk.inst, format!("copy or fill moves {how}"));
        }
        if let Some(condition) = func[block].terminator.operand().filter(|_| divergence.blocks[position].diverges) {
            let is_exiting = body.flow.is_exiting(func, block);
            // The kernel's outermost loops are within the loop of rounds, whose own branches have no line.
            let is_of_refilling =
                !func[condition].location.is_known() || (is_exiting && body.flow.loops.depth(block) == 2);
            if divergence.tile().is_refilled && is_of_refilling {
                continue;
            }
            let consequence = match is_exiting {
                true => format!("loop runs until its last {lane} leaves"),
                false => "both sides of the branch may run".into(),
            };
            remark(condition, format!("{lane}s diverge: {consequence}"));
        }
    }
    remarks
}

fn lane_name(divergence: &Divergence) -> &'static str {
    if divergence.tile().is_one_item { "iteration" } else { "work-item" }
}

/// Nothing for an access that is one plain instruction.
fn describe_access(
    func: &Function,
    cluster: &Cluster,
    divergence: &Divergence,
    machine: &Description,
) -> Option<String> {
    let site = &cluster.sites[0];
    let (access, slow_way) = if site.stored.is_some() { ("store", "scatter") } else { ("load", "gather") };
    Some(match AccessPattern::of(cluster, divergence, machine) {
        _ if Periodic::of(func, cluster, divergence).is_some() => {
            format!("{access} is tested for a repeating pattern, and then shuffled, or is a {slow_way}")
        }
        AccessPattern::Uniform | AccessPattern::Contiguous => {
            let is_tested = !divergence.stride(site.position()).is_exact();
            is_tested.then(|| format!("{access} is tested for neighbouring addresses, or is a {slow_way}"))?
        }
        AccessPattern::Reversed => format!("{access} runs backwards, and is shuffled"),
        AccessPattern::Strided(stride) => format!("{access} has a stride of {stride}, and is shuffled"),
        AccessPattern::Table(_) | AccessPattern::ByteTable(_) => {
            "load is from a small table, which is held in registers".into()
        }
        AccessPattern::Scattered if lies_nearby(func, cluster, divergence, machine) => {
            "load is tested for nearby addresses, and then permuted, or is a gather".into()
        }
        AccessPattern::Scattered => {
            format!("{access} is a {slow_way}, as neighbouring {}s use distant addresses", lane_name(divergence))
        }
    })
}
