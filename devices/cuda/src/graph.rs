//! Command buffers as CUDA graphs, each one chain of its plan's operations.
//!
//! A graph takes longer to make than its steps take to submit, so it is made at the second submission. It is built node
//! by node: capturing a stream would fail another thread's `cuCtxSynchronize` meanwhile, and that thread may be PyTorch's.

use crate::cu::{self, Outcome};
use crate::gpu::{Current, Gpu};
use crate::plan::{Op, Plan, Site};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use weft_gpu::{Rows, or_log};
use weft_runtime::{Batch, Domain, Result};

pub struct Graph {
    gpu: &'static Gpu,
    executable: cu::GraphExec,
    _plan: Plan,
}

/// What a batch keeps for this device.
#[derive(Default)]
struct Prepared {
    was_submitted: AtomicBool,
    graph: OnceLock<Option<Arc<Graph>>>,
}

fn prepared(batch: &Batch) -> &Prepared {
    batch.prepared.get_or_init(|| Box::<Prepared>::default()).downcast_ref().expect("a command buffer has one device")
}

pub fn is_ready(batch: &Batch) -> bool {
    prepared(batch).graph.get().is_some_and(Option::is_some)
}

/// Gives nothing if this submission is to go step by step.
pub fn of(current: &Current, batch: &Batch, domain: Domain) -> Option<Arc<Graph>> {
    let Prepared { was_submitted, graph } = prepared(batch);
    let record = || or_log("a command buffer runs step by step", Graph::new(current, batch, domain))?.map(Arc::new);
    was_submitted.swap(true, Ordering::Relaxed).then(|| graph.get_or_init(record).clone())?
}

impl Graph {
    /// Gives nothing if the host has a part in each run.
    fn new(current: &Current, batch: &Batch, domain: Domain) -> Result<Option<Self>> {
        let mut plan = Plan::default();
        batch.steps.iter().try_for_each(|step| plan.add(current, &step.command, domain))?;
        if plan.blocks || !plan.sequels.is_empty() {
            return Ok(None);
        }
        // SAFETY: the context is current. The batch outlives its graph, which keeps the rest of what the nodes use.
        let executable = unsafe {
            let graph = cu::get(|graph| cu::cuGraphCreate(graph, 0))?;
            let last = plan.ops.iter().try_fold(None, |previous, op| append(current, graph, previous, op));
            let executable =
                last.and_then(|_| cu::get(|executable| cu::cuGraphInstantiateWithFlags(executable, graph, 0)));
            cu::Failure::log(cu::cuGraphDestroy(graph));
            executable?
        };
        Ok(Some(Self { gpu: current.gpu, executable, _plan: plan }))
    }

    /// The driver runs the launches of one graph in turn.
    ///
    /// # Safety
    /// No other thread is launching it, and its batch is kept until the stream has passed it.
    pub unsafe fn launch(&self, _: &Current, stream: cu::Stream) -> Outcome {
        // SAFETY: the context is current, and the caller vouches for the rest.
        unsafe { cu::cuGraphLaunch(self.executable, stream) }
    }
}

/// Returns the new end of the chain.
///
/// # Safety
/// What the operation refers to lives as long as the graph is launched.
unsafe fn append(
    current: &Current,
    graph: cu::Graph,
    previous: Option<cu::GraphNode>,
    op: &Op,
) -> Outcome<Option<cu::GraphNode>> {
    let (after, count) = (previous.as_ref().map_or(std::ptr::null(), std::ptr::from_ref), previous.iter().len());
    // SAFETY: the context is current, and the caller vouches for the rest.
    let add = |node: &mut _| unsafe {
        match *op {
            Op::Launch(ref grid) => {
                grid.describe(|launch| cu::cuGraphAddKernelNode_v2(node, graph, after, count, launch))
            }
            Op::Set(ref set) => cu::cuGraphAddMemsetNode(node, graph, after, count, set, current.context),
            Op::CopyRows(ref copy) => cu::cuGraphAddMemcpyNode(node, graph, after, count, copy, current.context),
            Op::Copy { to, from, size } => {
                // The driver refuses a side that is left empty.
                let [to, from] = [to, from].map(|address| {
                    Site::Linear(Rows { address, strides: [size; 2] }).for_driver([size, 1, 1]).unwrap_or_default()
                });
                cu::cuGraphAddMemcpyNode(
                    node,
                    graph,
                    after,
                    count,
                    &cu::Copy3D { from, to, extent: [size, 1, 1] },
                    current.context,
                )
            }
            Op::Prefetch(..) | Op::Replay(_) => unreachable!("a command buffer cannot record these"),
        }
    };
    cu::get(add).map(Some)
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: no submission has it any more.
        cu::Failure::log(self.gpu.enter().and_then(|_current| unsafe { cu::cuGraphExecDestroy(self.executable) }));
    }
}
