//! Plans each part of a prepared kernel, and writes the functions that run them.
//!
//! For a kernel with one barrier, and so two [regions](crate::regions), the entry function is:
//!
//! ```c
//! for (each work-group that the header names) {
//!     for (each tile of the group) region 0;
//!     for (each tile of the group) region 1;
//! }
//! return status;
//! ```
//!
//! A kernel that never notices its work-group has only the loop over tiles, which then spans all that the header
//! names. This module writes the outer levels, [`versions`] the choice among those of a region, and [`tile_loops`] the loops
//! over tiles.

mod prologue;
mod tile_loops;
mod versions;

use crate::analysis::Body;
use crate::components::{has_vectors, pad};
use crate::emit::{self, Context, SCRATCH_BYTES};
use crate::frame::{CACHE_LINE, PRIVATE, load_prefix};
use crate::plan::{Plan, Planner, remarks};
use crate::prepare::{Prepared, header_field};
use crate::regions::{self, Busy, END, Next, Transition};
use crate::{Frame, Header, Range, Remark, Request, Tile, Vectorized};
use prologue::PlannedPrologue;
use std::mem::offset_of;
use tile_loops::{Bounds, each_tile};
use versions::{Versions, run_region};
use weft_ir::*;

/// A region, or a function that was not inlined, with its tiles chosen.
struct Part {
    body: Body,
    plan: Plan,
    busy: Option<Busy>,
    /// Where each private variable lies in the frame. It has a copy for each work-item of a tile.
    slots: PrimaryMap<Slot, i64>,
    versions: Option<Versions>,
}

impl Part {
    fn new(body: Body, plan: Plan, frame: &mut Frame) -> Self {
        Self {
            slots: frame.allocate_slots(&body.func, plan.main_tile().items()),
            body,
            plan,
            busy: None,
            versions: None,
        }
    }

    /// That of the part itself, and then those of its versions.
    fn main_tiles(&self) -> impl Iterator<Item = Tile> {
        let versions = self.versions.iter().flat_map(|versions| &versions.parts).map(|(_, part)| part);
        [self].into_iter().chain(versions).map(|part| part.plan.main_tile())
    }
}

/// A kernel whose parts all have their tiles.
pub struct Planned<'a> {
    planner: Planner<'a>,
    name: String,
    /// The regions, and then the functions that were not inlined.
    parts: Vec<Part>,
    /// One for each region.
    transitions: Vec<Transition>,
    prologue: Option<PlannedPrologue>,
}

impl<'a> Planned<'a> {
    /// Gives nothing if the regions pass the request's limit.
    pub fn new(source: &'a Module, prepared: Prepared, request: &'a Request<'a>, frame: &mut Frame) -> Option<Self> {
        let Prepared { kernel, callees, calls, prologue, needs, geometry } = prepared;
        let name = kernel.name.clone();
        let machine = request.target.description();
        let planner = Planner { module: source, request, machine, geometry, calls, waits: needs.waits };
        let regions = regions::split(kernel, calls, needs.waits, &geometry, frame, request.max_instructions)?;
        let (functions, busy, transitions): (Vec<_>, Vec<_>, _) =
            regions.into_iter().map(|region| (region.func, region.busy, region.transition)).collect();
        let owns_private_memory = !needs.barriers;
        let versions_of = |(func, busy): (_, &Option<Busy>)| {
            callees.is_empty().then(|| Versions::plan(&planner, func, busy.as_ref(), owns_private_memory, frame))?
        };
        let versions: Vec<Option<Versions>> = functions.iter().zip(&busy).map(versions_of).collect();
        let planned: Vec<(Body, Plan)> = if callees.is_empty() {
            let plan = |(func, busy): (_, &Option<Busy>)| {
                planner.plan_refilled(&func).unwrap_or_else(|| planner.plan(func, busy.as_ref(), owns_private_memory))
            };
            functions.into_iter().zip(&busy).map(plan).collect()
        } else {
            // Functions that call each other pass values lane for lane, so all must share one tile.
            let regions = functions.into_iter().map(|func| planner.body(func, owns_private_memory));
            planner.plan_together(regions.chain(callees.into_iter().map(|func| planner.body(func, false))).collect())
        };
        let mut parts: Vec<Part> = planned.into_iter().map(|(body, plan)| Part::new(body, plan, frame)).collect();
        for (part, (busy, versions)) in parts.iter_mut().zip(busy.into_iter().zip(versions)) {
            part.busy = busy;
            part.versions = versions;
        }
        let prologue = prologue.map(|prologue| PlannedPrologue::new(prologue, &planner, frame));
        Some(Self { planner, name, parts, transitions, prologue })
    }

    pub fn cost(&self) -> f32 {
        self.parts.iter().map(|part| part.plan.cost).sum()
    }

    /// Gives nothing if the code passes the request's limit.
    pub fn assemble(self, mut frame: Frame) -> Option<Vectorized> {
        let Self { planner, name, parts, transitions, prologue } = &self;
        let (regions, callees) = parts.split_at(transitions.len());
        let scratch = frame.allocate(SCRATCH_BYTES, CACHE_LINE);
        let room = planner.request.max_instructions;
        let mut writer = Writer { module: Module::default(), planner, frame: &frame, scratch, room };
        // A call names its callee by position, so these come first.
        for callee in callees {
            writer.define(&callee.body.func.name, Type::VOID, |b, context| run_callee(b, callee, context))?;
        }
        let entry = writer.define(name, Type::I32, |b, context| {
            prologue.iter().for_each(|prologue| prologue.run(b, context, planner.geometry.linear));
            run_kernel(b, planner, regions, transitions, context);
        })?;
        let mut module = writer.module;
        if parts.iter().any(|part| has_vectors(&part.body.func)) {
            module.functions.values_mut().for_each(|func| pad(func, planner.machine.lanes));
        }

        let outermost =
            if let Range::Items(_) = planner.geometry.range { regions[0].plan.main_tile() } else { Tile::SCALAR };
        Some(Vectorized {
            module,
            entry,
            frame,
            tiles: parts.iter().flat_map(Part::main_tiles).collect(),
            block: outermost.size(),
            nesting: outermost.nesting(),
            remarks: if planner.request.explain { self.remarks() } else { Vec::new() },
        })
    }

    fn remarks(&self) -> Vec<Remark> {
        let of_part = |part: &Part| remarks(&self.planner, &part.body, &part.plan, part.busy.as_ref());
        let does_something = |part: &&Part| !part.busy.as_ref().is_some_and(|busy| busy.is_idle);
        let mut all: Vec<Remark> = self.parts.iter().filter(does_something).flat_map(of_part).collect();
        all.extend(self.parts.iter().filter_map(|part| part.versions.as_ref()).map(Versions::remark));
        all.extend(self.prologue.iter().flat_map(|prologue| &prologue.remarks).cloned());
        all.sort();
        all.dedup();
        all
    }
}

/// Adds functions to the new module, as long as the limit on its size allows.
struct Writer<'a> {
    module: Module,
    planner: &'a Planner<'a>,
    frame: &'a Frame,
    scratch: i64,
    /// The instructions that may still be added.
    room: usize,
}

impl Writer<'_> {
    /// Defines a function whose first parameter is the frame's address.
    fn define(&mut self, name: &str, result: Type, fill: impl FnOnce(&mut Builder<'_>, Context<'_>)) -> Option<Func> {
        let Planner { request, geometry, machine, .. } = self.planner;
        let runs_groups = !matches!(geometry.range, Range::Items(_));
        let mut func = Function::new(name, result);
        let entry = func.add_block();
        let frame = func.add_param(entry, Type::I64);
        let zeros = [func.constant(Type::I64, 0); 3];
        let context = Context {
            machine,
            frame,
            layout: self.frame,
            scratch: self.scratch,
            sub_group_size: geometry.sub_group_size,
            small_coordinates: request.small_ids || runs_groups,
            prefetch_along: request.style.prefetches.then_some(if runs_groups { Axis::GroupId } else { Axis::Lane }),
            copies_loops: request.style.allows_large_tiles,
            max_values: self.room,
            // The loops fill these in on the way to a tile.
            slots: &PrimaryMap::new(),
            group_id: zeros,
            local_size: zeros,
            origin: zeros,
        };
        fill(&mut Builder::new(&mut func, entry), context);
        self.room = self.room.checked_sub(func.size())?;
        Some(self.module.define_function(func))
    }
}

fn run_kernel(
    b: &mut Builder<'_>,
    planner: &Planner<'_>,
    regions: &[Part],
    transitions: &[Transition],
    context: Context<'_>,
) {
    let geometry = planner.geometry;
    let mut corner = |offset: usize| [0, 1, 2].map(|axis| load_prefix(b, context.frame, (offset + 8 * axis) as i64));
    let bounds = Bounds { first: corner(offset_of!(Header, first)), end: corner(offset_of!(Header, end)) };
    match geometry.range {
        Range::Items(_) => run_region(b, &regions[0], context, bounds),
        // A tile of size one visits each group id.
        _ => each_tile(b, Tile::SCALAR, bounds, &mut |b, group_id| {
            let local_size = [0, 1, 2].map(|axis| local_size(b, geometry.range, context.frame, group_id[axis], axis));
            run_group(b, regions, transitions, Context { group_id, local_size, ..context }, geometry.linear);
        }),
    }
    let status = b.ptr_add_imm(context.frame, offset_of!(Header, status) as i64);
    let status = b.load(Access { volatile: true, ..PRIVATE }, Type::I32, status);
    b.terminate(Terminator::Return(Some(status)));
}

/// The last group of a dimension may be smaller than the others.
fn local_size(b: &mut Builder<'_>, range: Range, frame: Value, group_id: Value, dimension: usize) -> Value {
    if let Range::Groups(size) = range {
        return b.int(Type::I64, size[dimension].into());
    }
    let [global_size, enqueued] = [Axis::GlobalSize, Axis::EnqueuedLocalSize]
        .map(|axis| load_prefix(b, frame, header_field(Query::Axis(axis, dimension as u8)).unwrap_or_default()));
    let before = b.binary(Binary::Mul, group_id, enqueued);
    let left = b.binary(Binary::Sub, global_size, before);
    b.binary(Binary::UMin, enqueued, left)
}

/// A callee runs one tile. Its second parameter is its caller's mask, with a bit for each lane.
fn run_callee(b: &mut Builder<'_>, callee: &Part, context: Context<'_>) {
    let bits = b.func.add_param(Function::ENTRY, Type::I64);
    let lanes = callee.plan.general_tile().lanes;
    let mask = if lanes == 1 {
        b.bool(true)
    } else {
        let all_bits = b.splat(bits, lanes);
        let own_bit = b.func.lane_constant(Type::I64.by(lanes), |lane| 1 << lane);
        let set = b.binary(Binary::And, all_bits, own_bit);
        b.compare(Compare::Eq, set, own_bit)
    };
    emit::tile(b, &callee.body, &callee.plan.general, Context { slots: &callee.slots, ..context }, mask, None);
}

/// Runs one work-group through its regions. If it is `linear`, its work-items form one long row.
fn run_group(b: &mut Builder<'_>, regions: &[Part], transitions: &[Transition], context: Context<'_>, linear: bool) {
    let [zero, one] = [0, 1].map(|number| b.int(Type::I64, number));
    let mut bounds = Bounds { first: [zero; 3], end: context.local_size };
    if linear {
        let items = context.local_size.into_iter().fold(one, |items, size| b.binary(Binary::Mul, items, size));
        bounds.end = [items, one, one];
    }
    // Where each region starts. The first starts right here, and its entry in this list is the group's `END`.
    let starts: Vec<Block> = regions.iter().map(|_| b.func.add_block()).collect();
    for (number, (region, transition)) in regions.iter().zip(transitions).enumerate() {
        if number > 0 {
            b.block = starts[number];
        }
        if let Next::Chosen { cell, .. } = transition.next {
            // If no work-item reaches a barrier, the group is done.
            let cell = b.ptr_add_imm(context.frame, cell);
            let end = b.int(Type::I32, END as i64);
            b.store(PRIVATE, cell, end);
        }
        run_region(b, region, context, bounds);
        leave_region(b, transition, context.frame, &starts);
    }
    b.block = starts[END];
}

/// Publishes the group's new uniform values, and jumps to the next region.
fn leave_region(b: &mut Builder<'_>, transition: &Transition, frame: Value, starts: &[Block]) {
    for &(cells, ty) in &transition.updates {
        let [current, next] = [cells.current, cells.next].map(|offset| b.ptr_add_imm(frame, offset));
        let value = b.load(PRIVATE, ty, next);
        b.store(PRIVATE, current, value);
    }
    match &transition.next {
        Next::Always(next) => b.jump(starts[*next], &[]),
        Next::Chosen { cell, candidates } => {
            let cell = b.ptr_add_imm(frame, *cell);
            let choice = b.load(PRIVATE, Type::I32, cell);
            for &next in candidates.iter().filter(|&&next| next != END) {
                let is_chosen = b.compare_imm(Compare::Eq, choice, next as i64);
                let otherwise = b.func.add_block();
                b.branch(is_chosen, starts[next], otherwise);
                b.block = otherwise;
            }
            b.jump(starts[END], &[]);
        }
    }
}
