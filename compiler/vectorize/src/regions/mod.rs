//! Cuts a kernel at its barriers.
//!
//! One thread runs a whole work-group, tile after tile, so no tile can stand at a barrier and wait for the others.
//! Instead, all tiles run up to the barrier, and then all run on from it. A *region* is the code that can run from the
//! kernel's start, or from one barrier, up to the next barriers:
//!
//! ```c
//! A;                          region 0:  A; if (more) { B; next is 1 } else { D; end }
//! while (more) {              region 1:  C; if (more) { B; next is 1 } else { D; end }
//!     B; barrier(); C;
//! }
//! D;
//! ```
//!
//! Code that several barriers reach is copied into each of their regions, so a barrier may stand anywhere in a loop or a
//! branch. The steps are:
//!
//! 1. End a block at each barrier, so that each region starts at a block.
//! 2. Find the values that are live across each barrier, and how each gets to the other side ([`crossing`]).
//! 3. Copy each region into a function of its own, which restores those values first and saves them last ([`extract`]).
//! 4. Find the work-items that are [`busy`] in it.

mod busy;
mod crossing;
mod extract;

pub use busy::{Busy, Ids};

use crate::Frame;
use crate::analysis::{Butterfly, Callees, Divergence, Flow, Variation, is_poll, is_shared};
use crate::frame::CACHE_LINE;
use crate::prepare::Geometry;
use crossing::{Crossing, SharedCells};
use extract::Splitter;
use weft_ir::*;

/// Regions are numbered from 0, where the kernel starts. None leads back there, so as a successor 0 means the end.
pub const END: usize = 0;

pub struct Region {
    pub func: Function,
    /// Nothing if all work-items may be.
    pub busy: Option<Busy>,
    pub transition: Transition,
}

/// What is left to do once all the tiles of a group have run a region.
pub struct Transition {
    /// The uniform values that the region has changed, whose next cell must be copied to the current one.
    pub updates: Vec<(SharedCells, Type)>,
    pub next: Next,
}

pub enum Next {
    Always(usize),
    /// The work-items store the number of one of the `candidates` in the `i32` at this offset in the frame.
    Chosen {
        cell: i64,
        candidates: Vec<usize>,
    },
}

/// Gives nothing if the copies come to more than `room` instructions.
pub fn split(
    mut kernel: Function,
    calls: Callees,
    waits: bool,
    geometry: &Geometry,
    frame: &mut Frame,
    mut room: usize,
) -> Option<Vec<Region>> {
    let mut resumes = isolate_barriers(&mut kernel);
    if resumes.is_empty() {
        return Some(vec![Region {
            func: kernel,
            busy: None,
            transition: Transition { next: Next::Always(END), updates: Vec::new() },
        }]);
    }
    let analyze = |kernel: &mut Function, resumes: &[Block]| {
        let flow = Flow::new(kernel);
        let divergence = Divergence::of_group(kernel, &flow, &loads_after_polls(kernel, calls, resumes));
        (flow, divergence)
    };
    let (mut flow, mut divergence) = analyze(&mut kernel, &resumes);
    let headers = headers_of_spans(&kernel, &flow, &divergence, &resumes);
    if !headers.is_empty() {
        resumes.extend(headers.into_iter().map(|header| kernel.split_block(header, 0)));
        (flow, divergence) = analyze(&mut kernel, &resumes);
    }
    let starts: Vec<Block> = [Function::ENTRY].into_iter().chain(resumes).collect();
    let items = u64::from(geometry.capacity().unwrap_or(1));
    let splitter = Splitter {
        crossing: Crossing::new(&kernel, &divergence, &starts, items, frame),
        numbers: starts.iter().enumerate().skip(1).map(|(number, &block)| (block, number)).collect(),
        alive: some_return_early(&kernel, &flow, &divergence, &starts[1..])
            .then(|| frame.allocate(4 * items, CACHE_LINE)),
        choice: frame.allocate(4, 4),
        waits,
        kernel: &kernel,
        geometry,
    };
    let region = |&start: &Block| {
        let region = splitter.region(start);
        room = room.checked_sub(region.func.size())?;
        Some(region)
    };
    starts.iter().map(region).collect()
}

/// Replaces each barrier with a jump to a block that nothing else jumps to, and returns those blocks.
fn isolate_barriers(func: &mut Function) -> Vec<Block> {
    let mut resumes = Vec::new();
    for block in analysis::Cfg::new(func).order {
        let first = resumes.len();
        while let Some(position) = func[block].insts.iter().rposition(|&inst| func[inst].op == Op::Barrier) {
            resumes.push(func.split_block(block, position + 1));
            func[block].insts.pop();
        }
        resumes[first..].reverse();
    }
    resumes
}

/// The inner loops with a barrier that step the span of a [`Butterfly`], and that all work-items enter together. A
/// region that starts at such a header knows its span at once, and holds no part of the loops around it.
fn headers_of_spans(func: &Function, flow: &Flow, divergence: &Divergence, resumes: &[Block]) -> Vec<Block> {
    let loops = resumes.iter().filter_map(|&resume| flow.loops.innermost(resume)).map(|id| &flow.loops[id]);
    let is_entered_by_all = |header: &Block| divergence.blocks[flow.positions[*header] as usize].parked.is_empty();
    let mut headers: Vec<Block> =
        loops.filter(|data| data.depth > 1).map(|data| data.header).filter(is_entered_by_all).collect();
    if !headers.is_empty() {
        let butterflies = Butterfly::all_given(func, &|value| divergence.variation(value) == Variation::UNIFORM);
        headers.retain(|&header| butterflies.iter().any(|butterfly| func[header].params.contains(&butterfly.span)));
        headers.sort_unstable();
        headers.dedup();
    }
    headers
}

/// The loads of shared memory that can follow a poll with no barrier between.
///
/// Elsewhere, work-items that load from one address get one value, or else the kernel has a race. But a poll can order
/// them, as in `lock(); mine = next++; unlock();`, and then each may see another value.
fn loads_after_polls(func: &Function, calls: Callees, resumes: &[Block]) -> EntitySet<Value> {
    let cfg = analysis::Cfg::new(func);
    let uses = analysis::use_counts(func, &cfg);
    let polls = |&inst: &Value| match func[inst].op {
        Op::Call(_) => calls.polls,
        Op::Fence(..) => true,
        op => is_poll(op) && uses[inst] > 0,
    };
    let reads_shared = |&inst: &Value| func[inst].op.access().is_some_and(|access| is_shared(access.space));
    // Each block, with the position from which its instructions follow a poll.
    let mut pending: Vec<(Block, usize)> =
        cfg.order.iter().filter_map(|&block| Some((block, func[block].insts.iter().position(polls)?))).collect();
    let mut seen = EntitySet::new();
    seen.extend(resumes.iter().copied());
    let mut loads = EntitySet::new();
    while let Some((block, position)) = pending.pop() {
        loads.extend(func[block].insts[position..].iter().copied().filter(reads_shared));
        pending.extend(func.successors(block).filter(|&to| seen.insert(to)).map(|to| (to, 0)));
    }
    loads
}

/// Whether some work-items may return while others wait at a barrier. The language forbids that, but GPUs allow it
/// and programs rely on it, so such work-items are remembered and skipped.
fn some_return_early(func: &Function, flow: &Flow, divergence: &Divergence, resumes: &[Block]) -> bool {
    let cfg = analysis::Cfg::new(func);
    let (mut leads_to_barrier, mut pending) = (EntitySet::new(), resumes.to_vec());
    while let Some(block) = pending.pop() {
        pending.extend(cfg.predecessors(block).filter(|&from| leads_to_barrier.insert(from)));
    }
    flow.order.iter().any(|&block| {
        func[block].terminator.operand().is_some_and(|condition| divergence.variation(condition) != Variation::UNIFORM)
            && leads_to_barrier.contains(block)
            && func.successors(block).any(|to| !leads_to_barrier.contains(to))
    })
}
