//! Plans a kernel whose lanes are [refilled](crate::refill).

use super::cost::CostModel;
use super::remarks::about_loop;
use super::{Plan, Planner};
use crate::analysis::{Body, View};
use crate::iterations::Trips;
use crate::refill::RefillableLoop;
use crate::{Range, Tile};
use weft_ir::Function;

impl Planner<'_> {
    /// Gives nothing unless the style asks for it, and the kernel allows it.
    pub fn plan_refilled(&self, func: &Function) -> Option<(Body, Plan)> {
        let Self { request, machine, .. } = self;
        if !(request.style.refills && request.small_ids && matches!(request.range, Range::Items(_))) {
            return None;
        }
        let body = self.body_as_written(func.clone(), false);
        let found = RefillableLoop::find(&body, &body.analyze(View::General(Tile::row(machine.lanes, 0))))?;
        if self.obstacle(std::slice::from_ref(&body)).is_some() {
            return None;
        }
        let remark = about_loop(&body.func, found.header, "gives new work-items to the lanes that have left it");

        // Such loops wait for gathers and for their own tests, which a second register hides.
        let lanes = machine.lanes << (1 + request.style.doublings);
        let mut func = body.func;
        let round = found.refill(&mut func, lanes);
        let body = self.body_as_written(func, false);
        let general = body.analyze(View::General(Tile { is_refilled: true, ..Tile::row(lanes, 0) }));
        // The loop of rounds takes the place of the loop over tiles.
        let cost = CostModel::new(&body, machine).with_trips(&Trips::from_iter([(round, 1.0)])).cost(&general);
        Some((body, Plan { general, fast: None, edge: None, cost, loop_remarks: remark.into_iter().collect() }))
    }
}
