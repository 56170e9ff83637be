//! The loops around the tiles: over a box of work-groups, from region to region, and over a box of work-items.

use crate::analysis::{Body, View};
use crate::emit::{self, Place, SCRATCH_BYTES, ramp};
use crate::frame::load_prefix;
use crate::plan::{Plan, Planner, remarks};
use crate::prepare::{Prepared, header_field};
use crate::regions::{self, NEW_CELL, Next};
use crate::{Frame, Header, Range, Request, Tile, Vectorized};
use std::mem::offset_of;
use weft_ir::*;

const PRIVATE: Access = Access::new(Space::Private);

struct Stage {
    body: Body,
    plan: Plan,
    slots: PrimaryMap<Slot, i64>,
}

impl Stage {
    fn new(body: Body, plan: Plan, frame: &mut Frame) -> Self {
        let copies = u64::from(plan.main_tile().items());
        let place = |slot: &SlotData| frame.allocate(slot.size.saturating_mul(copies), u64::from(slot.align).max(64));
        Self { slots: body.func.slots.values().map(place).collect(), body, plan }
    }
}

#[derive(Clone, Copy)]
struct Bounds {
    first: [Value; 3],
    end: [Value; 3],
}

/// Gives nothing if the code passes the request's limit.
pub fn assemble(source: &Module, prepared: Prepared, request: &Request<'_>, mut frame: Frame) -> Option<Vectorized> {
    let Prepared { kernel, callees, calls, needs, geometry } = prepared;
    let (name, planner) =
        (kernel.name.clone(), Planner { module: source, request, geometry, calls, waits: needs.waits });
    let (mut bodies, mut transitions) = (Vec::new(), Vec::new());
    for region in regions::split(kernel, calls, &geometry, &mut frame, request.max_instructions)? {
        bodies.push(planner.adapt(region.func, !needs.barriers));
        transitions.push((region.updates, region.next));
    }
    bodies.extend(callees.into_iter().map(|callee| planner.adapt(callee, false)));

    let shared = (bodies.len() > transitions.len()).then(|| planner.plan_together(&bodies.iter().collect::<Vec<_>>()));
    let stage = |body: Body| {
        let general = |tile| Plan { general: body.analyze(View::General(tile)), fast: None };
        let plan = shared.map_or_else(|| planner.plan(&body), general);
        Stage::new(body, plan, &mut frame)
    };
    let stages: Vec<Stage> = bodies.into_iter().map(stage).collect();
    let (regions, callees) = stages.split_at(transitions.len());

    let (scratch, register_lanes) = (frame.allocate(SCRATCH_BYTES, 64), request.target.lanes());
    let small_coordinates = request.small_ids || !matches!(geometry.range, Range::Items(_));
    let ahead = if let Range::Items(_) = geometry.range { Axis::Lane } else { Axis::GroupId };
    let ahead = request.style.prefetches.then_some(ahead);
    let mut module = Module::default();
    let mut room = request.max_instructions;
    let mut define = |name: &str, result: Type, body: &mut dyn FnMut(&mut Builder<'_>, Place<'_>)| {
        let mut func = Function::new(name, result);
        let entry = func.add_block();
        let layout = &frame;
        let (frame, zeros) = (func.add_param(entry, Type::I64), [func.constant(Type::I64, 0); 3]);
        let slots = &PrimaryMap::new();
        let place = Place {
            frame,
            layout,
            ahead,
            group_id: zeros,
            local_size: zeros,
            origin: zeros,
            slots,
            scratch,
            register_lanes,
            small_coordinates,
            max_values: room,
        };
        body(&mut Builder::new(&mut func, entry), place);
        room = room.checked_sub(func.size())?;
        Some(module.define_function(func))
    };
    for callee in callees {
        define(&callee.body.func.name, Type::VOID, &mut |b, place| run_callee(b, callee, place))?;
    }
    let entry = define(&name, Type::I32, &mut |b, place| {
        let mut field = |offset: usize| [0, 1, 2].map(|axis| load_prefix(b, place.frame, (offset + 8 * axis) as i64));
        let bounds = Bounds { first: field(offset_of!(Header, first)), end: field(offset_of!(Header, end)) };
        match geometry.range {
            Range::Items(_) => run_items(b, &regions[0], place, bounds),
            _ => each_tile(b, Tile::SCALAR, bounds, &mut |b, group_id| {
                let local_size = [0, 1, 2].map(|axis| local_size(b, geometry.range, place.frame, group_id, axis));
                run_group(b, regions, &transitions, Place { group_id, local_size, ..place }, geometry.linear);
            }),
        }
        let status = b.ptr_add_imm(place.frame, offset_of!(Header, status) as i64);
        let status = b.load(Access { volatile: true, ..PRIVATE }, Type::I32, status);
        b.terminate(Terminator::Return(Some(status)));
    })?;

    let mut notes = Vec::new();
    stages.iter().filter(|_| request.explain).for_each(|stage| remarks(&planner, &stage.body, &stage.plan, &mut notes));
    notes.sort();
    notes.dedup();
    let outermost = if let Range::Items(_) = geometry.range { regions[0].plan.main_tile() } else { Tile::SCALAR };
    let tiles = stages.iter().map(|stage| stage.plan.main_tile()).collect();
    Some(Vectorized {
        module,
        entry,
        frame,
        tiles,
        block: outermost.size(),
        nesting: outermost.nesting(),
        remarks: notes,
    })
}

/// The last group of a dimension may be smaller than the others.
fn local_size(b: &mut Builder<'_>, range: Range, frame: Value, group_id: [Value; 3], dimension: usize) -> Value {
    if let Range::Groups(size) = range {
        return b.int(Type::I64, size[dimension].into());
    }
    let [whole, enqueued] = [Axis::GlobalSize, Axis::EnqueuedLocalSize]
        .map(|axis| load_prefix(b, frame, header_field(Query::Axis(axis, dimension as u8)).unwrap_or_default()));
    let before = b.binary(Binary::Mul, group_id[dimension], enqueued);
    let left = b.binary(Binary::Sub, whole, before);
    b.binary(Binary::UMin, enqueued, left)
}

/// A callee takes the frame and its caller's mask, as bits.
fn run_callee(b: &mut Builder<'_>, callee: &Stage, place: Place<'_>) {
    let (bits, lanes) = (b.func.add_param(Function::ENTRY, Type::I64), callee.plan.general_tile().lanes);
    let mask = if lanes == 1 {
        b.bool(true)
    } else {
        let (all, own) = (b.splat(bits, lanes), b.func.lane_constant(Type::I64.by(lanes), |lane| 1 << lane));
        let set = b.binary(Binary::And, all, own);
        b.compare(Compare::Eq, set, own)
    };
    emit::tile(b, &callee.body, &callee.plan.general, Place { slots: &callee.slots, ..place }, mask, None);
}

type Transition = (Vec<(i64, Type)>, Next);

fn run_group(b: &mut Builder<'_>, regions: &[Stage], transitions: &[Transition], place: Place<'_>, linear: bool) {
    let (zero, one) = (b.int(Type::I64, 0), b.int(Type::I64, 1));
    let mut bounds = Bounds { first: [zero; 3], end: place.local_size };
    if linear {
        bounds.end =
            [place.local_size.into_iter().fold(one, |items, size| b.binary(Binary::Mul, items, size)), one, one];
    }
    // The first region is never returned to, so its number stands for the end.
    let blocks: Vec<Block> = regions.iter().map(|_| b.func.add_block()).collect();
    for (number, (stage, (updates, next))) in regions.iter().zip(transitions).enumerate() {
        if number > 0 {
            b.block = blocks[number];
        }
        if let Next::Chosen(cell, _) = *next {
            let (cell, end) = (b.ptr_add_imm(place.frame, cell), b.int(Type::I32, 0));
            b.store(PRIVATE, cell, end);
        }
        run_items(b, stage, place, bounds);
        for &(cell, ty) in updates {
            let [old, new] = [cell, cell + NEW_CELL].map(|offset| b.ptr_add_imm(place.frame, offset));
            let value = b.load(PRIVATE, ty, new);
            b.store(PRIVATE, old, value);
        }
        match next {
            Next::Always(next) => b.jump(blocks[*next], &[]),
            Next::Chosen(cell, candidates) => {
                let cell = b.ptr_add_imm(place.frame, *cell);
                let choice = b.load(PRIVATE, Type::I32, cell);
                for &next in candidates.iter().filter(|&&next| next != 0) {
                    let (chosen, otherwise) = (b.compare_imm(Compare::Eq, choice, next as i64), b.func.add_block());
                    b.branch(chosen, blocks[next], otherwise);
                    b.block = otherwise;
                }
                b.jump(blocks[0], &[]);
            }
        }
    }
    b.block = blocks[0];
}

fn run_items(b: &mut Builder<'_>, stage: &Stage, place: Place<'_>, bounds: Bounds) {
    let Stage { body, plan, slots } = stage;
    let place = Place { slots, ..place };
    let general = plan.general_tile();
    let axis = usize::from(general.lane_axis);
    let rows_are_whole = divides(b, general.width.into(), bounds, axis);
    let run_general = |b: &mut Builder<'_>, bounds: Bounds| {
        each_tile(b, general, bounds, &mut |b, origin| {
            let mut count = b.int(Type::I64, general.width.into());
            if !rows_are_whole {
                let left = b.binary(Binary::Sub, bounds.end[axis], origin[axis]);
                count = b.binary(Binary::UMin, left, count);
            }
            let mask = first_lanes(b, count, general.lanes);
            emit::tile(b, body, &plan.general, Place { origin, ..place }, mask, None);
        });
    };
    let Some(fast) = &plan.fast else { return run_general(b, bounds) };
    let tile = plan.main_tile();
    each_tile(b, tile, bounds, &mut |b, origin| {
        let give_up = b.func.add_block();
        let mut may_give_up = body.insts().any(|inst| fast.guessed.contains(inst));
        let mut end = [0, 1, 2].map(|axis| b.binary_imm(Binary::Add, origin[axis], tile.size()[axis] as i64));
        let ragged: Vec<usize> = (0..3).filter(|&axis| !divides(b, tile.size()[axis], bounds, axis)).collect();
        for &axis in &ragged {
            let left = b.binary(Binary::Sub, bounds.end[axis], origin[axis]);
            let (is_partial, whole) = (b.compare_imm(Compare::ULt, left, tile.size()[axis] as i64), b.func.add_block());
            b.branch(is_partial, give_up, whole);
            (b.block, may_give_up) = (whole, true);
        }
        let width = b.int(Type::I64, tile.width.into());
        let mask = first_lanes(b, width, tile.lanes);
        emit::tile(b, body, fast, Place { origin, ..place }, mask, Some(give_up));
        if may_give_up {
            let done = b.func.add_block();
            b.jump(done, &[]);
            b.block = give_up;
            for &axis in &ragged {
                let left = b.binary(Binary::Sub, bounds.end[axis], origin[axis]);
                let length = b.binary_imm(Binary::UMin, left, tile.size()[axis] as i64);
                end[axis] = b.binary(Binary::Add, origin[axis], length);
            }
            run_general(b, Bounds { first: origin, end });
            b.jump(done, &[]);
            b.block = done;
        }
    });
}

fn first_lanes(b: &mut Builder<'_>, count: Value, lanes: u16) -> Value {
    let (count, zero) = (b.convert(Convert::Wrap, Scalar::I32, count), b.int(Type::I32, 0));
    let (counts, ids) = (b.splat(count, lanes), ramp(b, zero, 1, lanes));
    b.compare(Compare::SLt, ids, counts)
}

fn known_length(b: &Builder<'_>, bounds: Bounds, axis: usize) -> Option<u64> {
    let [first, end] = [bounds.first, bounds.end].map(|corner| analysis::split_offset(b.func, corner[axis]));
    let distance = if first.0 == end.0 { 0 } else { b.func.as_signed(end.0)? - b.func.as_signed(first.0)? };
    Some((distance + end.1 - first.1) as u64)
}

fn divides(b: &Builder<'_>, size: u64, bounds: Bounds, axis: usize) -> bool {
    size == 1 || known_length(b, bounds, axis).is_some_and(|length| length % size == 0)
}

type Visit<'a> = &'a mut dyn FnMut(&mut Builder<'_>, [Value; 3]);

/// Emits `visit` in loops that give it the origin of each tile in a box that is not empty.
fn each_tile(b: &mut Builder<'_>, tile: Tile, bounds: Bounds, visit: Visit<'_>) {
    fn nest(b: &mut Builder<'_>, axes: &[usize], size: [u64; 3], bounds: Bounds, visit: Visit<'_>) {
        let Some((&axis, inner)) = axes.split_last() else { return visit(b, bounds.first) };
        if known_length(b, bounds, axis).is_some_and(|length| length <= size[axis]) {
            return nest(b, inner, size, bounds, visit);
        }
        b.do_while(&[bounds.first[axis]], |b, state| {
            let mut first = bounds.first;
            first[axis] = state[0];
            nest(b, inner, size, Bounds { first, ..bounds }, visit);
            let next = b.binary_imm(Binary::Add, state[0], size[axis] as i64);
            let again = if divides(b, size[axis], bounds, axis) {
                b.compare(Compare::Ne, next, bounds.end[axis])
            } else {
                // The distance, unlike the next position, cannot wrap.
                let beyond = b.binary(Binary::Sub, next, bounds.end[axis]);
                b.compare_imm(Compare::SLt, beyond, 0)
            };
            (again, [next][..].into())
        });
    }
    nest(b, &tile.nesting(), tile.size(), bounds, visit);
}
