//! Runs the code that fills the [tables](crate::precompute), unless the header says that they are filled.

use super::{Part, run_group};
use crate::analysis::View;
use crate::emit::Context;
use crate::frame::load_prefix;
use crate::plan::{Plan, Planner};
use crate::precompute::Prologue;
use crate::regions::{END, Next, Transition};
use crate::{Frame, Header, Range, Remark, Tile};
use std::mem::offset_of;
use weft_ir::*;

pub struct PlannedPrologue {
    part: Part,
    /// It runs as one work-group of this size.
    size: [u32; 3],
    pub remarks: Vec<Remark>,
}

impl PlannedPrologue {
    pub fn new(prologue: Prologue, planner: &Planner<'_>, frame: &mut Frame) -> Self {
        let ((body, plan), size) = match planner.geometry.range {
            Range::Groups(size) if prologue.is_per_item => (planner.plan(prologue.func, None, false), size),
            _ => {
                let body = planner.body(prologue.func, false);
                let plan = Plan::general(body.analyze(View::General(Tile::SCALAR)), 0.0);
                ((body, plan), [1; 3])
            }
        };
        Self { part: Part::new(body, plan, frame), size, remarks: prologue.remarks }
    }

    pub fn run(&self, b: &mut Builder<'_>, context: Context<'_>, linear: bool) {
        let are_filled = load_prefix(b, context.frame, offset_of!(Header, tables_are_filled) as i64);
        let are_empty = b.compare_imm(Compare::Eq, are_filled, 0);
        b.if_else(are_empty, Hint::None, |b, are_empty| {
            if are_empty {
                let local_size = self.size.map(|size| b.int(Type::I64, size.into()));
                let ends = [Transition { updates: Vec::new(), next: Next::Always(END) }];
                run_group(b, std::slice::from_ref(&self.part), &ends, Context { local_size, ..context }, linear);
            }
            Values::new()
        });
    }
}
