//! Runs a loop twice, for half of its vectors each time, where it carries more of them than there are registers.
//!
//! A hash with 25 words of 64 bits has 50 registers of state in a tile of 16 lanes. But the lower eight lanes never meet
//! the upper eight, so each can go through all the rounds alone:
//!
//! ```text
//! for (r = 0; r < 24; r++) {               for (r = 0; r < 24; r++) low = mix(low);
//!     low = mix(low);                =>    for (r = 0; r < 24; r++) high = mix(high);
//!     high = mix(high);
//! }
//! ```
//!
//! The same goes for the 64 sums of a blocked matrix product. The loop is copied whole, and dead code is then removed.
//!
//! **Precondition.** The loop writes nothing, so both runs see the same memory and take the same ways. The snapshots
//! `fission*.ir` have a loop that stores, and one whose vectors mix.

use crate::flow::Flow;
use crate::{Duplicate, remove_dead_code};
use rustc_hash::{FxHashMap, FxHashSet};
use weft_ir::analysis::{Loop, edge};
use weft_ir::*;

/// The most loops that are split in one function. Each split takes a new analysis.
const MAX_SPLITS: usize = 8;
/// A loop is crowded if it carries this many vectors, in percent of the registers. With fewer, the chains that run side by
/// side gain more than their spills lose.
const CROWDED: usize = 150;
/// A vector that has no register costs a load and a store in each iteration.
const SPILL_COST: usize = 2;

/// Runs on legal form.
pub fn split_crowded_loops(func: &mut Function, registers: usize) {
    for _ in 0..MAX_SPLITS {
        let is_crowded =
            |func: &Function, header: Block| carried_vectors(func, header).count() * 100 >= CROWDED * registers;
        let flow = func.blocks.keys().any(|block| is_crowded(func, block)).then(|| Flow::of_loops(func));
        let Some(flow) = flow.flatten() else { return };
        let mut crowded = flow.loops.loops.keys().filter(|&id| is_crowded(func, flow.loops[id].header));
        let Some((id, first_half)) = crowded.find_map(|id| Some((id, first_half(func, &flow, id, registers)?))) else {
            return;
        };
        run_ahead(func, &flow, id, &first_half);
        remove_dead_code(func);
    }
}

fn carried_vectors(func: &Function, header: Block) -> impl Iterator<Item = Value> {
    func[header].params.iter().copied().filter(|&param| func.ty(param).is_vector() && !func.ty(param).is_bool())
}

/// A loop's values, each with those that it is computed from.
struct Sources(FxHashMap<Value, Values>);

impl Sources {
    fn of(func: &Function, flow: &Flow, id: Loop) -> Self {
        let mut sources = FxHashMap::<Value, Values>::default();
        for &block in &flow.loops[id].blocks {
            sources.extend(func[block].insts.iter().map(|&inst| (inst, func[inst].args.iter().copied().collect())));
            for edge in func[block].terminator.edges().iter().filter(|edge| flow.loops.contains(id, edge.to)) {
                let passed = func[edge.to].params.iter().zip(&edge.args);
                passed.for_each(|(&param, &arg)| sources.entry(param).or_default().push(arg));
            }
        }
        Self(sources)
    }

    /// Adds to `needed` all that it takes to compute these values.
    fn need(&self, needed: &mut FxHashSet<Value>, values: impl IntoIterator<Item = Value>) {
        let mut pending = Vec::from_iter(values);
        while let Some(value) = pending.pop() {
            pending.extend(self.0.get(&value).filter(|_| needed.insert(value)).into_iter().flatten());
        }
    }
}

/// The values that a first run of the loop should compute, if two runs are quicker than one.
fn first_half(func: &Function, flow: &Flow, id: Loop, registers: usize) -> Option<FxHashSet<Value>> {
    let (header, blocks) = (flow.loops[id].header, &flow.loops[id].blocks);
    let insts = || blocks.iter().flat_map(|&block| func[block].insts.iter().copied());
    if insts().any(|inst| func[inst].op.effect() > Effect::Reads) || flow.exits(func, id).count() != 1 {
        return None;
    }
    let sources = Sources::of(func, flow, id);
    let mut control = FxHashSet::default();
    sources.need(&mut control, blocks.iter().filter_map(|&block| func[block].terminator.operand()));
    let carried: Vec<Value> = carried_vectors(func, header).collect();
    let held_by = |run: &FxHashSet<Value>| carried.iter().filter(|vector| run.contains(vector)).count();

    // As many equal shares as it takes for each to fit. The second run is split again later.
    let share = carried.len() / carried.len().div_ceil(registers);
    let (mut first, mut second) = (control.clone(), control);
    for &vector in &carried {
        if held_by(&first) < share {
            sources.need(&mut first, [vector]);
        }
    }
    sources.need(&mut second, carried.iter().copied().filter(|vector| !first.contains(vector)));
    let cost_of = |inst: Value| match func[inst].op {
        Op::Gather(..) => func.ty(inst).lanes.into(),
        _ => usize::from(func.ty(inst).is_vector()),
    };
    let repeated: usize = insts().filter(|inst| first.contains(inst) && second.contains(inst)).map(cost_of).sum();
    let spilled = |held: usize| held.saturating_sub(registers);
    let [in_first, in_second] = [&first, &second].map(held_by);
    let relief = spilled(carried.len()).saturating_sub(spilled(in_first) + spilled(in_second));
    (in_first + in_second == carried.len() && repeated < SPILL_COST * relief).then_some(first)
}

/// Puts a copy of the loop ahead of it, from which the code after both takes the `values`.
fn run_ahead(func: &mut Function, flow: &Flow, id: Loop, values: &FxHashSet<Value>) {
    let (exiting, exit) = flow.exits(func, id).next().expect("it has one exit");
    let preheader = flow.make_preheader(func, id);
    let entry = edge(func, (preheader, 0)).clone();
    let outside: Vec<Block> = func.blocks.keys().filter(|block| !flow.loops[id].blocks.contains(block)).collect();

    let copy = Duplicate::of(func, &flow.loops[id].blocks);
    func[preheader].terminator.edges_mut()[0].to = copy.blocks[&entry.to];
    func[copy.blocks[&exiting]].terminator.edges_mut()[exit] = entry;

    let result = |value: Value| if values.contains(&value) { copy.value(value) } else { value };
    outside.into_iter().for_each(|block| func.map_uses(block, result));
    func[exiting].terminator.edges_mut()[exit].args.iter_mut().for_each(|arg| *arg = result(*arg));
}
