//! Does the work that is the same in every work-group once, and keeps its results in tables.
//!
//! ```c
//! float weight = 0.5f - 0.5f * cos(2 * M_PI_F * get_local_id(0) / get_local_size(0));
//! out[get_global_id(0)] = weight * in[get_global_id(0)];
//! ```
//!
//! Here `weight` becomes a load from a table in the frame, with a cell for each work-item of a group. A *prologue*
//! fills the table before a thread runs its first group of a launch. It has the kernel's own operations, so the bits
//! are the same.
//!
//! A value must be [invariant](invariance): computed only from arguments, sizes, constant memory, the local id and the
//! counters of loops with a constant trip count. Nothing writes those during a launch. The host must clear
//! [`Header::tables_are_filled`](crate::Header) for the first box that a thread runs of a launch, and whenever the
//! frame has served another since.
//!
//! The steps:
//!
//! 1. [`invariance`] finds the invariant values, and how surely each block runs.
//! 2. [`choice`] picks those that cost much more than a load, and that the kernel computes in any case.
//! 3. [`prologue`] copies their computation into a function that stores them.
//! 4. The kernel loads them, and what only served to compute them goes.
//!
//! The snapshot `precomputed.cl` has kernels on both sides of each condition, and the case `ranges/precomputed.cl`
//! checks values, also when arguments and constant buffers change between launches.

mod choice;
mod invariance;
mod prologue;

pub use choice::may_precompute;

use crate::analysis::Flow;
use crate::frame::{CACHE_LINE, PRIVATE};
use crate::prepare::index::{self, access_at};
use crate::prepare::{Geometry, in_frame, prepend, rewrite};
use crate::{Frame, Preference, Remark, Request};
use invariance::Invariance;
use weft_ir::analysis::Loop;
use weft_ir::*;

/// The analysis can take time in the square of the blocks.
const MAX_BLOCKS: usize = 1000;
/// Longer loops are not counted.
const MAX_TRIPS: usize = 1024;

pub struct Prologue {
    pub func: Function,
    /// Whether it runs for each work-item of a group, rather than once.
    pub is_per_item: bool,
    pub remarks: Vec<Remark>,
}

/// The cells of one value. Those of the work-items are adjacent.
struct Table {
    value: Value,
    home: Block,
    /// The loops in whose iterations the value differs, from the outside in, with their trip counts.
    loops: Vec<(Loop, usize)>,
    /// The work-items in a group, if the value differs among them.
    items: Option<u32>,
    bytes: u64,
}

/// A table with its place in the frame.
struct Placed {
    table: Table,
    offset: i64,
}

impl Placed {
    /// Loads the value, or stores it. `iterations` has the number of each loop's current iteration, as an `i32`.
    fn access(
        &self,
        b: &mut Builder<'_>,
        geometry: &Geometry,
        iterations: &SecondaryMap<Loop, Option<Value>>,
        ty: Type,
        stored: Option<Value>,
    ) -> Value {
        let mut digits: Vec<(Value, i64)> = Vec::new();
        for &(id, trips) in &self.table.loops {
            digits.push((iterations[id].expect("the loops of a table have counters"), trips as i64));
        }
        digits.extend(self.table.items.map(|items| (geometry.item(b), items.into())));
        let index = digits.into_iter().fold(None, |index, (digit, radix)| {
            let Some(index) = index else { return Some(digit) };
            let higher = b.binary_imm(Binary::Mul, index, radix);
            Some(b.binary(Binary::Add, higher, digit))
        });
        let base = in_frame(b, self.offset);
        access_at(b, PRIVATE, ty, base, index.map(|index| (index, ty.lane_bytes() as u8)), stored)
    }
}

/// `kernel` must have had its ids lowered and its faults recorded. It stays as it is unless there is a prologue.
pub fn precompute(
    kernel: &mut Function,
    module: &Module,
    request: &Request<'_>,
    geometry: &Geometry,
    frame: &mut Frame,
) -> Option<Prologue> {
    let is_wanted = request.style.preference != Preference::Plain && !request.style.is_for_one_group;
    if !is_wanted || kernel.blocks.len() > MAX_BLOCKS || !may_precompute(kernel) {
        return None;
    }
    let trips = weft_opt::trip_counts(kernel, MAX_TRIPS);
    let mut func = kernel.clone();
    let flow = Flow::new(&mut func);
    let object_size = |base: Value| index::object_size(&func, base, module, request.arguments);
    let invariance = Invariance::new(&func, &flow, &trips, geometry, &object_size);
    let place = |table: Table| Placed { offset: frame.allocate(table.bytes, CACHE_LINE), table };
    let tables: Vec<Placed> = choice::choose(&invariance).into_iter().map(place).collect();
    if tables.is_empty() {
        return None;
    }
    let mut prologue = prologue::write(&invariance, &tables, geometry);
    let remark = |placed: &Placed| Remark {
        location: choice::location(&invariance, placed.table.value),
        text: format!("is the same in every work-group, and comes from a table of {} bytes", placed.table.bytes),
    };
    let remarks = tables.iter().filter(|_| request.explain).map(remark).collect();
    load_from_tables(&mut func, &flow, &tables, geometry);
    for func in [&mut func, &mut prologue] {
        remove_idle_branches(func);
        weft_opt::clean_up(func);
    }
    *kernel = func;
    frame.has_tables = true;
    let is_per_item = prologue.insts().any(|inst| matches!(prologue[inst].op, Op::Query(Query::Axis(Axis::Lane, _))));
    Some(Prologue { func: prologue, is_per_item, remarks })
}

fn load_from_tables(func: &mut Function, flow: &Flow, tables: &[Placed], geometry: &Geometry) {
    let mut iterations = SecondaryMap::<Loop, Option<Value>>::new();
    for &(id, _) in tables.iter().flat_map(|placed| &placed.table.loops) {
        iterations[id].get_or_insert_with(|| count_iterations(func, flow, id));
    }
    let load = |b: &mut Builder<'_>, placed: &Placed| {
        let ty = b.ty(placed.table.value);
        let stored = placed.access(b, geometry, &iterations, ty.storable(), None);
        b.unpack(ty, stored)
    };
    let mut table_of = SecondaryMap::<Value, Option<&Placed>>::new();
    let mut renames = Renames::default();
    for placed in tables {
        let Table { value, home, .. } = placed.table;
        match func[value].op {
            Op::Param => renames.insert(value, prepend(func, home, |b| load(b, placed))),
            _ => table_of[value] = Some(placed),
        }
    }
    func.rename(&renames);
    rewrite(func, |b, inst| Some(load(b, table_of[inst]?)));
}

/// Gives a loop a parameter that counts its iterations from zero.
fn count_iterations(func: &mut Function, flow: &Flow, id: Loop) -> Value {
    let header = flow.loops[id].header;
    let counter = func.add_param(header, Type::I32);
    for &from in &flow.order {
        // Only the preheader and the latch lead there, and both only jump.
        if func.successors(from).any(|to| to == header) {
            let mut b = Builder::new(func, from);
            let repeats = flow.loops.contains(id, from);
            let next = if repeats { b.binary_imm(Binary::Add, counter, 1) } else { b.int(Type::I32, 0) };
            func[from].terminator.edges_mut()[0].args.push(next);
        }
    }
    counter
}

/// Removes dead code, and the branches that it leaves with nothing on either side, such as a sine's test for a large
/// angle.
fn remove_idle_branches(func: &mut Function) {
    loop {
        weft_opt::remove_dead_code(func);
        let cfg = analysis::Cfg::new(func);
        // Where each empty block leads.
        let mut onward = SecondaryMap::<Block, Option<Edge>>::new();
        let mut changed = false;
        for &block in cfg.order.iter().rev() {
            let follow = |edge: &Edge| onward[edge.to].clone().unwrap_or_else(|| edge.clone());
            let ends: Vec<Edge> = func[block].terminator.edges().iter().map(follow).collect();
            let Some(end) = analysis::unanimous(ends.iter()) else { continue };
            let data = &mut func[block];
            if ends.len() > 1 {
                data.terminator = Terminator::Jump(end.clone());
                changed = true;
            }
            if data.params.is_empty() && data.insts.is_empty() && !cfg.is_back_edge(block, end.to) {
                onward[block] = Some(end.clone());
            }
        }
        if !changed {
            return;
        }
    }
}
