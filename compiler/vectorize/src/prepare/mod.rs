//! Rewrites the scalar code into [prepared form](crate::form), which leaves the later stages less to know.
//!
//! The passes run in this order:
//!
//! | pass | does |
//! |---|---|
//! | [`counters`] | Gives each thread its own copy of a histogram |
//! | [`ids`] | Derives every id from the coordinates of the loops around a tile |
//! | [`induction`] | Turns a stepped pointer into a fixed one plus a distance |
//! | [`iterations::forward_stores`], [`iterations::keep_best_so_far`] | Keep in registers what one iteration would load from another |
//! | [`many_edges`] | Moves variables to memory where very many edges meet |
//! | [`precompute`] | Moves the work that is the same in every work-group to a prologue |
//! | [`turns`] | Lets the lanes of a sub-group take turns at a lock |
//! | [`columns`] | Lays a local array of structs out as one array for each member |
//! | [`index`], [`private`], [`bulk`] | Turn addresses into 32-bit indices, and give each work-item its own private variables |
//! | [`pack`] | Joins adjacent bytes into words |
//! | [`bind`] | Gives variables, calls and faults their places in the frame |
//!
//! A pass that rewrites one work-item's code, and needs no tile, belongs here, ahead of `index` if it adds accesses.

mod bind;
pub mod bulk;
mod columns;
mod counters;
mod far;
mod flat;
mod ids;
pub mod index;
mod induction;
mod many_edges;
mod offset;
mod pack;
mod private;
mod reroute;
mod turns;

pub use bind::{header_field, is_global_size};
pub use counters::Counter;
pub use far::offset_fields;
pub use flat::is_flat;
pub use ids::Geometry;
pub use pack::pack_narrow_accesses;
pub use reroute::pass_as_parameters;

use crate::analysis::{Callees, waiting_blocks};
use crate::form::{self, Stage};
use crate::precompute::{Prologue, precompute};
use crate::{Frame, Preference, Request, iterations};
use std::cell::OnceCell;
use weft_ir::*;

/// What a kernel asks of the work-items around it.
#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Needs {
    /// It can tell how work-items are grouped.
    pub groups: bool,
    /// The work-items of a group work together: through local memory, barriers, sub-groups or waits.
    pub cooperation: bool,
    pub barriers: bool,
    pub sub_groups: bool,
    /// A work-item may wait for another, or for the host. So they must start in order, a group at a time.
    pub waits: bool,
    /// It has a loop, so even a few work-items may be worth many threads.
    pub loops: bool,
}

impl Needs {
    pub fn of(module: &Module, kernel: &Function) -> Self {
        let mut needs = Self::default();
        for inst in kernel.insts() {
            match kernel[inst].op {
                Op::Barrier => needs.barriers = true,
                Op::SubGroup(_) => needs.sub_groups = true,
                Op::Query(Query::Fact(fact)) => needs.sub_groups |= !matches!(fact, Fact::WorkDim | Fact::Host),
                Op::Query(Query::Axis(Axis::LocalId | Axis::GroupId | Axis::LocalSize, _)) => needs.groups = true,
                Op::Global(global) => needs.cooperation |= module[global].space == Space::Local,
                _ => {}
            }
        }
        let callees = module.function(&kernel.name).map(|func| Callees::of(module, func)).unwrap_or_default();
        needs.waits = !waiting_blocks(kernel, callees).is_empty();
        needs.cooperation |= needs.barriers || needs.sub_groups || needs.waits;
        needs.groups |= needs.cooperation;
        needs.loops = has_loops(kernel);
        needs
    }
}

pub struct Prepared {
    pub kernel: Function,
    /// The functions that were not inlined. A call names one by its position, and passes values in the frame.
    pub callees: Vec<Function>,
    /// What calling them may do.
    pub calls: Callees,
    pub prologue: Option<Prologue>,
    pub needs: Needs,
    pub geometry: Geometry,
}

pub fn prepare(module: &Module, kernel: Func, request: &Request<'_>, frame: &mut Frame) -> Prepared {
    let needs = Needs::of(module, &module[kernel]);
    let geometry = Geometry::new(request, needs);
    let calls = Callees::of(module, kernel);
    let reached = module.reachable(kernel);
    let mut binder = bind::Binder::new(module, &reached, frame);
    let mut functions: Vec<Function> = reached.iter().map(|&func| module[func].clone()).collect();
    let counters = counters::privatize(&mut functions[0], request);
    let mut prologue = None;
    for (position, func) in functions.iter_mut().enumerate() {
        // Private memory that outlives a barrier is kept for the whole group, and other private memory for one tile.
        let group_wide = position == 0 && needs.barriers;
        if ids::lower(func, &geometry) {
            weft_opt::clean_up(func);
        }
        induction::rebase(func, group_wide);
        if needs.loops && request.style.preference != Preference::Plain {
            carry_loads(func, module, request);
        }
        bind::record_faults(func);
        many_edges::simplify(func);
        if position == 0 {
            prologue = precompute(func, module, request, &geometry, binder.frame);
        }
        if needs.waits && uses_sub_groups(func) {
            turns::take_turns(func, calls, request.sub_group_size);
        }
        if reached.len() == 1 {
            columns::transpose_local_arrays(func, module);
        }
        place_in_memory(func, module, request, &mut binder, group_wide.then_some(&geometry));
    }
    if let Some(prologue) = &mut prologue {
        place_in_memory(&mut prologue.func, module, request, &mut binder, None);
    }
    frame.counters = counters;
    Prepared { kernel: functions.remove(0), callees: functions, calls, prologue, needs, geometry }
}

/// Keeps in registers what one iteration of a loop would load from another.
fn carry_loads(func: &mut Function, module: &Module, request: &Request<'_>) {
    let objects = OnceCell::new();
    let is_small = |func: &Function, address: Value| {
        objects.get_or_init(|| index::SmallObjects::new(func, module, request)).hold_all_origins(func, address)
    };
    if iterations::forward_stores(func, &request.aliasing(), is_small) | iterations::keep_best_so_far(func) {
        weft_opt::clean_up(func);
    }
}

/// Private variables have a copy for each work-item of a group, if its geometry is given, or else for each of a tile.
fn place_in_memory(
    func: &mut Function,
    module: &Module,
    request: &Request<'_>,
    binder: &mut bind::Binder<'_>,
    group: Option<&Geometry>,
) {
    let copies = private::Copies::new(func, group);
    index::index_accesses(func, module, request, copies);
    pack::pack_narrow_accesses(func, &request.aliasing());
    binder.bind(func, group.and_then(Geometry::capacity));
    weft_opt::remove_dead_code(func);
    form::debug_verify(func, Stage::WithBarriers);
}

pub fn has_loops(func: &Function) -> bool {
    let cfg = analysis::Cfg::new(func);
    cfg.order.iter().any(|&block| cfg.back_edges(block).next().is_some())
}

/// Whether the work-items of a sub-group must be the lanes of one vector.
pub fn uses_sub_groups(func: &Function) -> bool {
    func.insts().any(|inst| matches!(func[inst].op, Op::SubGroup(_) | Op::Query(Query::Fact(Fact::SubGroupLocalId))))
}

/// Rebuilds each block in reverse postorder. `rule` sees each instruction, with its operands already replaced, and
/// may emit others ahead of it. It returns a replacement, or `None` to keep the instruction.
pub fn rewrite(func: &mut Function, mut rule: impl FnMut(&mut Builder<'_>, Value) -> Option<Value>) {
    let mut renames = Renames::default();
    for block in analysis::Cfg::new(func).order {
        let insts = std::mem::take(&mut func[block].insts);
        let mut b = Builder::new(func, block);
        for inst in insts {
            b.func[inst].args.iter_mut().for_each(|arg| *arg = renames.resolve(*arg));
            b.location = b.func[inst].location;
            match rule(&mut b, inst) {
                Some(replacement) => renames.insert(inst, replacement),
                None => b.func[block].insts.push(inst),
            }
        }
        func[block].terminator.map_uses(|value| renames.resolve(value));
    }
}

/// Emits instructions at the start of a block.
pub fn prepend<T>(func: &mut Function, block: Block, emit: impl FnOnce(&mut Builder<'_>) -> T) -> T {
    let rest = std::mem::take(&mut func[block].insts);
    let result = emit(&mut Builder::new(func, block));
    func[block].insts.extend(rest);
    result
}

/// The address of the byte at `offset` in the frame.
pub fn in_frame(b: &mut Builder<'_>, offset: i64) -> Value {
    let frame = b.query(Query::Fact(Fact::Frame));
    b.ptr_add_imm(frame, offset)
}
