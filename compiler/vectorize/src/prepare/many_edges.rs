//! Keeps the vector code small where very many edges meet, or leave one loop.
//!
//! ```c
//! for (...) {
//!     v1 += x; if (v1 == 7) break;
//!     v2 += x; if (v2 == 7) break;
//!     ...
//! }
//! ```
//!
//! In SSA form each of N breaks passes all N variables. Vector code would blend each of them at each break, and carry
//! one set for each break around the loop. Memory has no such cost: a variable is stored only where it changes, and the
//! store's mask keeps the values of the lanes that have left. So, for blocks and loops with [`MANY_EDGES`]:
//!
//! 1. A parameter that seldom differs from one edge to the next becomes a private variable.
//! 2. All the exits of a loop go through one [`Junction`], and the values that outlive the loop through memory.
//!
//! `tests/vectorize/growth.rs` counts the code for such shapes, and the case `divergence/many_exits.cl` runs them.

use super::reroute::{Cell, Junction, pass_through_memory};
use crate::analysis::{EdgeId, MANY_EDGES};
use rustc_hash::{FxHashMap, FxHashSet};
use weft_ir::analysis::{Cfg, Dominators, Loop, Loops};
use weft_ir::*;

/// With fewer parameters than this, each edge costs little.
const MANY_PARAMETERS: usize = 16;
/// A parameter goes to memory if, on average, this many edges in a row pass the same value.
const EDGES_PER_STORE: usize = 4;

pub fn simplify(func: &mut Function) {
    if func.blocks.len() >= MANY_EDGES / 2 {
        demote_parameters(func);
        merge_loop_exits(func);
    }
}

fn demote_parameters(func: &mut Function) {
    if func.blocks.values().all(|block| block.params.len() < MANY_PARAMETERS) {
        return;
    }
    let cfg = Cfg::new(func);
    let dominators = Dominators::new(&cfg);
    let mut edge_stores = Vec::new();
    for &target in &cfg.order {
        // A loop's back edges are merged apart from its entries, so that its counter can stay a parameter.
        let (backward, forward): (Vec<_>, Vec<_>) =
            cfg.incoming(target).partition(|&(from, _)| dominators.dominates(target, from));
        for edges in [forward, backward] {
            if edges.len() >= MANY_EDGES && func[target].params.len() >= MANY_PARAMETERS {
                Merge { cfg: &cfg, dominators: &dominators, target, edges }.demote(func, &mut edge_stores);
            }
        }
    }
    let mut blocks = FxHashMap::default();
    for ((from, index), cell, value) in edge_stores {
        let block = *blocks.entry((from, index)).or_insert_with(|| func.split_edge(from, index));
        cell.store(&mut Builder::new(func, block), value);
    }
}

/// Many edges into one block.
struct Merge<'a> {
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    target: Block,
    edges: Vec<EdgeId>,
}

/// Neighbouring edges that pass the same value to a parameter.
struct Run<'a> {
    edges: &'a [EdgeId],
    value: Value,
    /// The nearest block that dominates them all. One store at its end may serve them.
    dominator: Block,
}

impl Merge<'_> {
    /// Leads the edges to a new block with fewer parameters, which loads the others. The stores that need an edge to
    /// themselves are added to `edge_stores`.
    fn demote(&self, func: &mut Function, edge_stores: &mut Vec<(EdgeId, Cell, Value)>) {
        let merged = func.add_block();
        let mut new_edges = vec![Edge::from(merged); self.edges.len()];
        let mut passed_on = Vec::new();
        for position in 0..func[self.target].params.len() {
            let ty = func.ty(func[self.target].params[position]);
            let runs = self.runs(func, position);
            passed_on.push(if let [only] = &runs[..] {
                only.value
            } else if runs.len() * EDGES_PER_STORE <= self.edges.len() {
                let cell = Cell::new(func, ty);
                self.place_stores(func, cell, &runs, edge_stores);
                cell.load(&mut Builder::new(func, merged))
            } else {
                let values = runs.iter().flat_map(|run| run.edges.iter().map(|_| run.value));
                new_edges.iter_mut().zip(values).for_each(|(edge, value)| edge.args.push(value));
                func.add_param(merged, ty)
            });
        }
        func[merged].terminator = Terminator::Jump(Edge::new(self.target, &passed_on));
        for (&(from, index), edge) in self.edges.iter().zip(new_edges) {
            func[from].terminator.edges_mut()[index] = edge;
        }
    }

    fn runs(&self, func: &Function, position: usize) -> Vec<Run<'_>> {
        let value = |&(from, index): &EdgeId| func[from].terminator.edges()[index].args[position];
        let runs = self.edges.chunk_by(|one, next| value(one) == value(next)).map(|edges| {
            let dominator = edges.iter().fold(edges[0].0, |common, &(from, _)| self.dominators.common(common, from));
            Run { edges, value: value(&edges[0]), dominator }
        });
        runs.collect()
    }

    /// Stores each run's value at its dominator if nothing overwrites it on the way, and else on each of its edges.
    fn place_stores(&self, func: &mut Function, cell: Cell, runs: &[Run<'_>], late: &mut Vec<(EdgeId, Cell, Value)>) {
        let mut planned = FxHashMap::default();
        for run in runs {
            planned.entry(run.dominator).or_insert(run.value);
        }
        for run in runs {
            if self.reaches_its_edges(run, &planned) {
                cell.store(&mut Builder::new(func, run.dominator), run.value);
            } else {
                late.extend(run.edges.iter().map(|&edge| (edge, cell, run.value)));
            }
        }
    }

    /// Walks back from a run's edges to its dominator, and looks for another store on the way.
    fn reaches_its_edges(&self, run: &Run<'_>, planned: &FxHashMap<Block, Value>) -> bool {
        let mut pending: Vec<Block> = run.edges.iter().map(|&(from, _)| from).collect();
        let mut seen = FxHashSet::from_iter([run.dominator]);
        while let Some(block) = pending.pop() {
            if seen.insert(block) {
                // An edge into the target may have a store of its own.
                if block == self.target || planned.get(&block).is_some_and(|&other| other != run.value) {
                    return false;
                }
                pending.extend(self.cfg.predecessors(block));
            }
        }
        planned[&run.dominator] == run.value
    }
}

fn merge_loop_exits(func: &mut Function) {
    let cfg = Cfg::new(func);
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    let mut exits = SecondaryMap::<Loop, Vec<EdgeId>>::new();
    for &from in &cfg.order {
        for (index, to) in func.successors(from).enumerate() {
            loops.around(from).take_while(|&id| !loops.contains(id, to)).for_each(|id| exits[id].push((from, index)));
        }
    }
    // Outer loops come first, so an edge out of two loops passes the inner junction and then the outer one.
    let crowded: Vec<Loop> = loops.loops.keys().filter(|&id| exits[id].len() >= MANY_EDGES).collect();
    if crowded.is_empty() {
        return;
    }
    let mut headers = EntitySet::new();
    for id in crowded {
        Junction::new(func, &exits[id]);
        headers.insert(loops[id].header);
    }
    let cfg = Cfg::new(func);
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    pass_through_memory(func, |home, user| {
        loops.around(home).any(|id| headers.contains(loops[id].header) && !loops.contains(id, user))
    });
}
