//! What the planner and the emitter need to know of a region.
//!
//! Some of it holds for any tile, and is found once, as a [`Body`]. The rest depends on the tile, and is found for each
//! that the planner tries, as a [`Divergence`].

mod bulk;
mod butterfly;
mod cluster;
mod divergence;
mod drift;
mod flow;
mod odds;
mod origins;
mod pattern;
mod periodic;
mod progress;
mod propagation;
mod slope;
mod speculation;
mod uniform;
mod variation;
mod waits;
mod window;

pub use bulk::{Bulk, Interleaving, Method, Side};
pub use butterfly::Butterfly;
pub use cluster::{Cluster, adjacent_runs, clusters};
pub use divergence::Divergence;
pub use drift::lies_nearby;
pub use flow::{Flow, MANY_EDGES};
pub use origins::{Origins, Reach};
pub use pattern::AccessPattern;
pub use periodic::Periodic;
pub use slope::{Product, Slope};
pub use uniform::{Uniform, offset_in_frame};
pub use variation::{Rows, Stride, Variation, View, coordinate};
pub use waits::{Callees, is_poll, is_shared, waiting_blocks};
pub use window::Window;

use crate::form::{self, Stage};
use rustc_hash::FxHashMap;
use weft_ir::analysis::{Induction, edge, unanimous};
use weft_ir::*;
use weft_opt::Known;

/// An edge, as its source and its index there.
pub type EdgeId = (Block, usize);

/// Code without barriers, and the facts about it that hold for any tile.
pub struct Body {
    pub func: Function,
    pub flow: Flow,
    /// The loads and stores of each block, by its position in the flow.
    pub clusters: Vec<Vec<Cluster>>,
    /// The integer induction variables of all loops, by parameter.
    pub inductions: FxHashMap<Value, Induction>,
    /// The value of each parameter whose block has only one way in.
    pub passed: FxHashMap<Value, Value>,
    /// The instructions that a fast tile may [guess](speculation) at.
    guessable: speculation::Guessable,
    /// The values that something reads.
    pub used: EntitySet<Value>,
    /// The number of instructions and terminators.
    pub size: usize,
}

impl Body {
    /// If it `owns_private_memory`, nothing reads that memory before or after it, so writing there is no side effect.
    /// `object_size` gives the bytes in the object that starts at an address, where that is known.
    pub fn new(
        mut func: Function,
        owns_private_memory: bool,
        known: &Known,
        object_size: impl Fn(&Function, Value) -> Option<u64>,
    ) -> Self {
        speculation::hoist_early_values(&mut func);
        let flow = Flow::new(&mut func);
        form::debug_verify(&func, Stage::InRegions);

        let mut clusters: Vec<_> = flow.order.iter().map(|&block| clusters(&func, block, known, |_| true)).collect();
        for cluster in clusters.iter_mut().flatten() {
            cluster.table = object_size(&func, cluster.sites[0].base).and_then(|size| cluster.table_in(&func, size));
        }
        let inductions = flow.loops.loops.values().flat_map(|data| Induction::all(&func, &flow.cfg, data.header));
        let inductions =
            inductions.filter(|found| !found.is_pointer(&func)).map(|found| (found.param, found)).collect();
        let only_ways_in = flow.order.iter().filter_map(|&block| unanimous(flow.cfg.incoming(block)));
        let pairs = |edge: &Edge| Vec::from_iter(func[edge.to].params.iter().copied().zip(edge.args.iter().copied()));
        let passed = only_ways_in.flat_map(|way| pairs(edge(&func, way))).collect();
        let guessable = speculation::guessable(&func, &flow, &inductions, owns_private_memory);
        let size = flow.order.iter().map(|&block| func[block].insts.len() + 1).sum();
        let mut used = EntitySet::new();
        used.extend(flow.order.iter().flat_map(|&block| operands(&func, block)));
        Self { func, flow, clusters, inductions, passed, guessable, used, size }
    }

    pub fn analyze(&self, view: View) -> Divergence {
        Divergence::of_tile(&self.func, &self.flow, view, &self.guessable)
    }

    pub fn insts(&self) -> impl Iterator<Item = Value> {
        self.flow.order.iter().flat_map(|&block| self.func[block].insts.iter().copied())
    }
}

/// All that a block's instructions and its terminator read.
pub fn operands(func: &Function, block: Block) -> impl Iterator<Item = Value> {
    let of_insts = func[block].insts.iter().flat_map(|&inst| func[inst].args.iter().copied());
    of_insts.chain(func[block].terminator.uses())
}

/// For each block parameter of type `i64`, and so each that may hold an address, what the edges pass to it.
pub fn wide_arguments(func: &Function, blocks: &[Block]) -> SecondaryMap<Value, Values> {
    let mut arguments = SecondaryMap::<Value, Values>::new();
    for edge in blocks.iter().flat_map(|&block| func[block].terminator.edges()) {
        for (&param, &arg) in func[edge.to].params.iter().zip(&edge.args) {
            if func.ty(param) == Type::I64 {
                arguments[param].push(arg);
            }
        }
    }
    arguments
}
