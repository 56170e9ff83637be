//! What the emitter and the planner need to know of a region.

mod cluster;
mod divergence;
mod flow;
mod layout;
mod restart;
mod shape;

pub use cluster::{Cluster, clusters, runs};
pub use divergence::Analysis;
pub use flow::Flow;
pub use layout::Layout;
pub use shape::{Rows, Shape, Stride, View, coordinate};

use weft_ir::*;

/// Barrier-free code, with the facts that hold for any tile.
pub struct Body {
    pub func: Function,
    pub flow: Flow,
    /// By position in the flow.
    pub clusters: Vec<Vec<Cluster>>,
    /// Where a fast tile may still give up.
    restartable: EntitySet<Value>,
    pub size: usize,
}

impl Body {
    /// If private memory is `scratch`, it is dead before and after the body, so writing it is no side effect.
    pub fn new(mut func: Function, scratch: bool) -> Self {
        restart::hoist_early_values(&mut func);
        let flow = Flow::new(&mut func);
        let clusters = flow.order.iter().map(|&block| clusters(&func, block, |_| true)).collect();
        let restartable = restart::restartable(&func, &flow, scratch);
        let size = flow.order.iter().map(|&block| func[block].insts.len() + 1).sum();
        Self { func, flow, clusters, restartable, size }
    }

    pub fn analyze(&self, view: View) -> Analysis {
        Analysis::new(&self.func, &self.flow, view, &self.restartable)
    }

    pub fn insts(&self) -> impl Iterator<Item = Value> {
        self.flow.order.iter().flat_map(|&block| self.func[block].insts.iter().copied())
    }
}
