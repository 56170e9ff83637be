//! What the emitter and the planner need to know of a region.

mod cluster;
mod divergence;
mod flow;
mod layout;
mod progress;
mod restart;
mod shape;
mod slope;
mod waits;

pub use cluster::{Cluster, clusters, runs};
pub use divergence::Analysis;
pub use flow::{Flow, MANY_EDGES};
pub use layout::Layout;
pub use shape::{Rows, Shape, Stride, View, coordinate};
pub use slope::Slope;
pub use waits::{Callees, is_poll, is_shared, waiting_blocks};

use rustc_hash::FxHashMap;
use weft_ir::*;

/// Barrier-free code, with the facts that hold for any tile.
pub struct Body {
    pub func: Function,
    pub flow: Flow,
    /// By position in the flow.
    pub clusters: Vec<Vec<Cluster>>,
    /// The loop parameters that only grow by addition, each with its start and its step.
    pub counters: FxHashMap<Value, (Value, Value)>,
    /// Where a fast tile may still give up.
    restartable: EntitySet<Value>,
    /// The values that something reads.
    pub used: EntitySet<Value>,
    pub size: usize,
}

impl Body {
    /// If private memory is `scratch`, it is dead before and after the body, so writing it is no side effect.
    /// `extent` gives the size of the object at an address, where that is known.
    pub fn new(mut func: Function, scratch: bool, extent: impl Fn(&Function, Value) -> Option<u64>) -> Self {
        restart::hoist_early_values(&mut func);
        let flow = Flow::new(&mut func);
        let mut clusters: Vec<_> = flow.order.iter().map(|&block| clusters(&func, block, |_| true)).collect();
        for cluster in clusters.iter_mut().flatten() {
            cluster.table = extent(&func, cluster.sites[0].base).and_then(|extent| cluster.reach(&func, extent));
        }
        let counters = flow.counters(&func);
        let restartable = restart::restartable(&func, &flow, scratch);
        let size = flow.order.iter().map(|&block| func[block].insts.len() + 1).sum();
        let mut used = EntitySet::new();
        used.extend(func.insts().flat_map(|inst| func[inst].args.iter().copied()));
        used.extend(flow.order.iter().flat_map(|&block| func[block].terminator.uses()));
        Self { func, flow, clusters, counters, restartable, used, size }
    }

    pub fn analyze(&self, view: View) -> Analysis {
        Analysis::of_tile(&self.func, &self.flow, view, &self.restartable)
    }

    pub fn insts(&self) -> impl Iterator<Item = Value> {
        self.flow.order.iter().flat_map(|&block| self.func[block].insts.iter().copied())
    }
}
