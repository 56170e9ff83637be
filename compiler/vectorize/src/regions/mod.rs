//! Cuts a kernel at its barriers.
//!
//! A *region* is all the code that can run from the kernel's start, or from one barrier, up to the next barriers.
//! Every work-item of a group runs one region, and then all go on to the same next one. Code that several barriers
//! reach is copied into each of their regions, so a barrier may stand anywhere in a loop or a branch.

mod crossing;

use crate::Frame;
use crate::analysis::{Analysis, Callees, Flow, Shape, is_poll, is_shared};
use crate::prepare::index::access_at;
use crate::prepare::{Geometry, in_frame};
use crossing::{Crossing, Keep};
use rustc_hash::{FxHashMap, FxHashSet};
use weft_ir::*;
use weft_opt::{Variable, Variables};

const PRIVATE: Access = Access::new(Space::Private);

/// A shared value has two cells, since later tiles must still read the old one. This is where the new one is.
pub const NEW_CELL: i64 = 8;

pub struct Region {
    pub func: Function,
    pub next: Next,
    /// The shared values that it writes, to be moved to their first cell once all tiles have run.
    pub updates: Vec<(i64, Type)>,
}

/// Regions are numbered from 0, where the kernel starts. As a successor, 0 stands for its end.
pub enum Next {
    Always(usize),
    /// The one of these whose number a work-item has stored in the `i32` at this offset, or the end.
    Chosen(i64, Vec<usize>),
}

/// Gives nothing if the copies come to more than `room` instructions.
pub fn split(
    mut kernel: Function,
    calls: Callees,
    geometry: &Geometry,
    frame: &mut Frame,
    mut room: usize,
) -> Option<Vec<Region>> {
    let resumes = isolate_barriers(&mut kernel);
    if resumes.is_empty() {
        return Some(vec![Region { func: kernel, next: Next::Always(0), updates: Vec::new() }]);
    }
    let flow = Flow::new(&mut kernel);
    let analysis = Analysis::of_group(&kernel, &flow, &loads_after_polls(&kernel, calls, &resumes));
    let starts: Vec<Block> = [Function::ENTRY].into_iter().chain(resumes).collect();
    let items = u64::from(geometry.capacity().unwrap_or(1));
    let splitter = Splitter {
        crossing: Crossing::new(&kernel, &analysis, &starts, items, frame),
        numbers: starts.iter().enumerate().skip(1).map(|(number, &block)| (block, number)).collect(),
        alive: some_return_early(&kernel, &flow, &analysis, &starts[1..]).then(|| frame.allocate(4 * items, 64)),
        choice: frame.allocate(4, 4),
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
fn some_return_early(func: &Function, flow: &Flow, analysis: &Analysis, resumes: &[Block]) -> bool {
    let cfg = analysis::Cfg::new(func);
    let (mut leads_to_barrier, mut pending) = (EntitySet::new(), resumes.to_vec());
    while let Some(block) = pending.pop() {
        pending.extend(cfg.predecessors(block).filter(|&from| leads_to_barrier.insert(from)));
    }
    flow.order.iter().any(|&block| {
        func[block].terminator.operand().is_some_and(|condition| analysis.shape(condition) != Shape::UNIFORM)
            && leads_to_barrier.contains(block)
            && func.successors(block).any(|to| !leads_to_barrier.contains(to))
    })
}

struct Splitter<'a> {
    kernel: &'a Function,
    geometry: &'a Geometry,
    crossing: Crossing,
    /// The region that starts at each block after a barrier.
    numbers: FxHashMap<Block, usize>,
    alive: Option<i64>,
    choice: i64,
}

/// The copy of each of the kernel's values. One that a region both inherits and redefines needs a variable.
#[derive(Default)]
struct Copies {
    values: FxHashMap<Value, Value>,
    redefined: FxHashMap<Value, Variable>,
    variables: Variables,
}

impl Copies {
    fn define(&mut self, b: &Builder<'_>, original: Value, copy: Value) {
        match self.redefined.get(&original) {
            Some(&variable) => self.variables.define(variable, b.block, copy),
            None => drop(self.values.insert(original, copy)),
        }
    }

    fn get(&mut self, b: &mut Builder<'_>, kernel: &Function, original: Value) -> Value {
        match self.redefined.get(&original) {
            Some(&variable) => self.variables.get(b.func, variable, b.block),
            None => b.func.import_constant(kernel, original).unwrap_or_else(|| self.values[&original]),
        }
    }

    fn copy(&mut self, b: &mut Builder<'_>, kernel: &Function, original: Value) {
        let Inst { op, ty, ref args, location } = kernel[original];
        let args: Values = args.iter().map(|&arg| self.get(b, kernel, arg)).collect();
        b.location = location;
        let copy = b.inst(op, ty, &args);
        self.define(b, original, copy);
    }
}

impl Splitter<'_> {
    /// The blocks of the region, each after one of its predecessors, and the regions that follow it.
    fn extent(&self, start: Block) -> (Vec<Block>, Vec<usize>) {
        let (mut blocks, mut seen, mut next) = (Vec::new(), FxHashSet::default(), Vec::new());
        let mut pending = vec![start];
        while let Some(block) = pending.pop() {
            blocks.push(block);
            next.extend(self.kernel.successors(block).next().is_none().then_some(0));
            for to in self.kernel.successors(block).rev().filter(|&to| seen.insert(to)) {
                self.numbers.get(&to).map_or_else(|| pending.push(to), |&number| next.push(number));
            }
        }
        (blocks, next)
    }

    fn region(&self, start: Block) -> Region {
        let kernel = self.kernel;
        let (blocks, next) = self.extent(start);
        let defined: FxHashSet<Value> =
            blocks.iter().flat_map(|&block| kernel[block].params.iter().chain(&kernel[block].insts)).copied().collect();
        let mut func = Function::new(kernel.name.clone(), Type::VOID);
        func.flushes_denormals = kernel.flushes_denormals;
        let entry = func.add_block();
        let b = &mut Builder::new(&mut func, entry);
        let copied: FxHashMap<Block, Block> = blocks.iter().map(|&block| (block, b.func.add_block())).collect();
        let item = self.geometry.item(b);
        let mut copies = Copies::default();
        if start != Function::ENTRY {
            self.resume(b, &mut copies, start, item, &defined);
        }
        b.jump(copied[&start], &[]);

        let mut updates = Vec::new();
        for &block in &blocks {
            b.block = copied[&block];
            b.func[b.block].hint = kernel[block].hint;
            for &param in &kernel[block].params {
                let copy = b.func.add_param(b.block, kernel.ty(param));
                copies.define(b, param, copy);
            }
            kernel[block].insts.iter().for_each(|&inst| copies.copy(b, kernel, inst));
            let to = kernel.successors(block).next();
            let following = to.and_then(|to| self.numbers.get(&to));
            if let Some(cell) = self.alive.filter(|_| to.is_none() || (following.is_some() && start == Function::ENTRY))
            {
                let alive = b.int(Type::I32, to.is_some().into());
                own_cell(b, cell, item, Type::I32, Some(alive));
            }
            if let Some((to, &number)) = to.zip(following) {
                self.suspend(b, &mut copies, to, item, &defined, &mut updates);
                if next.len() > 1 {
                    let (cell, number) = (in_frame(b, self.choice), b.int(Type::I32, number as i64));
                    b.store(PRIVATE, cell, number);
                }
            } else {
                let mut terminator = kernel[block].terminator.clone();
                terminator.map_uses(|value| copies.get(b, kernel, value));
                terminator.edges_mut().iter_mut().for_each(|edge| edge.to = copied[&edge.to]);
                b.terminate(terminator);
            }
        }
        copies.variables.finish(&mut func);
        // Starting in the middle of a loop can enter another cycle sideways.
        weft_opt::make_reducible(&mut func);
        weft_opt::clean_up(&mut func);
        let next = if let [only] = next[..] { Next::Always(only) } else { Next::Chosen(self.choice, next) };
        Region { func, next, updates }
    }

    fn resume(&self, b: &mut Builder<'_>, copies: &mut Copies, start: Block, item: Value, defined: &FxHashSet<Value>) {
        if let Some(cell) = self.alive {
            let alive = own_cell(b, cell, item, Type::I32, None);
            let (alive, go_on, gone) = (b.unpack(Type::BOOL, alive), b.func.add_block(), b.func.add_block());
            b.branch(alive, go_on, gone);
            b.block = go_on;
        }
        for (value, keep) in self.crossing.at(start) {
            let ty = self.kernel.ty(value);
            if defined.contains(&value) {
                copies.redefined.insert(value, copies.variables.declare(ty));
            }
            let stored = match keep {
                Keep::Recomputed => {
                    copies.copy(b, self.kernel, value);
                    continue;
                }
                Keep::Shared(cell) => {
                    let cell = in_frame(b, cell);
                    b.load(PRIVATE, ty.storable(), cell)
                }
                Keep::Own(cells) => own_cell(b, cells, item, ty.storable(), None),
            };
            let restored = b.unpack(ty, stored);
            copies.define(b, value, restored);
        }
    }

    fn suspend(
        &self,
        b: &mut Builder<'_>,
        copies: &mut Copies,
        resume: Block,
        item: Value,
        defined: &FxHashSet<Value>,
        updates: &mut Vec<(i64, Type)>,
    ) {
        for (value, keep) in self.crossing.at(resume).filter(|(value, _)| defined.contains(value)) {
            let (Keep::Shared(cell) | Keep::Own(cell)) = keep else { continue };
            let current = copies.get(b, self.kernel, value);
            let (stored, ty) = (b.pack(current), b.ty(current).storable());
            if keep == Keep::Own(cell) {
                own_cell(b, cell, item, ty, Some(stored));
                continue;
            }
            let address = in_frame(b, cell + NEW_CELL);
            b.store(PRIVATE, address, stored);
            if !updates.contains(&(cell, ty)) {
                updates.push((cell, ty));
            }
        }
    }
}

/// Loads or stores the work-item's element of an array in the frame.
fn own_cell(b: &mut Builder<'_>, cells: i64, item: Value, ty: Type, stored: Option<Value>) -> Value {
    let base = in_frame(b, cells);
    access_at(b, PRIVATE, ty, base, Some((item, ty.lane_bytes() as u8)), stored)
}
