//! Keeps in a register what one iteration stores and the next one loads.
//!
//! ```text
//! for (i = 1; i < n; i++)                 last = sum[0];
//!     sum[i] = sum[i - 1] + x[i];   =>    for (i = 1; i < n; i++) sum[i] = last = last + x[i];
//! ```
//!
//! Scalar code then does not wait for memory, and in lanes the value is a [recurrence](super::recurrence) like any other.
//!
//! **Precondition.** Every iteration makes both accesses, and nothing else may write those bytes in between. Addresses are
//! compared modulo 2³², so their object must be [small](crate::SMALL_OBJECT). The snapshot `carried_loads.cl` and the text
//! case `loops/carried_loads.cl` have loops that fail each part.

use super::nest::Nest;
use crate::analysis::{Flow, Origins, Reach};
use crate::prepare::index::Site;
use rustc_hash::FxHashMap;
use weft_ir::analysis::Affine;
use weft_ir::*;
use weft_opt::Known;

/// Each load is compared with every access.
const MAX_ACCESSES: usize = 64;

/// An access, at an `offset` from an address that its `line` sums up.
struct Step {
    site: Site,
    block: Block,
    line: Affine,
    offset: i64,
    reach: Reach,
}

/// The line and the offset.
fn address_of(func: &Function, access: Value) -> (Affine, i64) {
    let mut line = Affine::default();
    Nest::add_to(&mut line, func, func[access].args[0], 1, Type::I32);
    line.terms.sort_unstable();
    let offset = Type::I32.signed(std::mem::take(&mut line.constant) as u64);
    (line, offset)
}

/// Runs ahead of indexed form. `is_small` says whether an address lies in a small object. Returns whether anything
/// changed, and the function then needs a clean-up.
pub fn forward_stores(func: &mut Function, known: &Known, is_small: impl Fn(&Function, Value) -> bool) -> bool {
    if !loads_beside_a_store(func) {
        return false;
    }
    let mut regular = func.clone();
    let flow = Flow::new(&mut regular);
    let origins = Origins::new(&regular, &flow.order);
    let mut renames = Renames::default();
    let mut changed = false;
    for id in flow.innermost_loops() {
        let mut nest = Nest::new(&regular, &flow, id);
        let steps = steps_of(&regular, &nest, &origins, known).unwrap_or_default();
        let loads = (0..steps.len()).filter(|&at| steps[at].site.stored.is_none());
        let loads = loads.filter(|&at| is_small(&regular, regular[steps[at].site.inst].args[0]));
        let pairs: Vec<_> =
            loads.filter_map(|at| Some((steps[at].site, source(&regular, &nest, &steps, at)?))).collect();
        for (load, stored) in pairs {
            let as_loaded = |b: &mut Builder<'_>, _| match load.access.width {
                Width::Full => stored,
                _ => b.binary_imm(Binary::And, stored, (1 << (8 * load.bytes())) - 1),
            };
            renames.insert(load.inst, nest.carry(&mut regular, load.inst, as_loaded));
            changed = true;
        }
    }
    if changed {
        regular.rename(&renames);
        *func = regular;
    }
    changed
}

/// A quick test that most kernels fail.
fn loads_beside_a_store(func: &Function) -> bool {
    let sites =
        || func.insts().filter(|&inst| func[inst].op.effect() != Effect::Pure).filter_map(|inst| Site::of(func, inst));
    let mut stores = FxHashMap::<Affine, Vec<i64>>::default();
    for (line, offset) in sites().filter(|site| site.stored.is_some()).map(|site| address_of(func, site.inst)) {
        stores.entry(line).or_default().push(offset);
    }
    let mut loads = sites().filter(|site| site.stored.is_none()).map(|site| address_of(func, site.inst));
    loads.any(|(line, offset)| stores.get(&line).is_some_and(|offsets| offsets.iter().any(|&own| own != offset)))
}

/// The loop's accesses in order, if they are few and it has no other effect.
fn steps_of(func: &Function, nest: &Nest, origins: &Origins, known: &Known) -> Option<Vec<Step>> {
    let step = |(number, (block, inst)): (usize, (Block, Value))| {
        let site = Site::of_any_type(func, inst).filter(|site| !site.access.volatile && number < MAX_ACCESSES)?;
        let (line, offset) = address_of(func, inst);
        Some(Step { site, block, line, offset, reach: origins.reach(func, known, inst) })
    };
    nest.insts(func).filter(|&(_, inst)| func[inst].op.effect() != Effect::Pure).enumerate().map(step).collect()
}

/// The value that the iteration before has stored where the load at `position` reads.
fn source(func: &Function, nest: &Nest, steps: &[Step], position: usize) -> Option<Value> {
    let load = &steps[position];
    let stride = nest.growth(func, &load.line, Type::I32).filter(|&stride| stride != 0)?;
    let may_write = |step: &Step, offset: i64| {
        let is_apart =
            step.line == load.line && !(1 - step.site.bytes()..load.site.bytes()).contains(&(step.offset - offset));
        step.site.stored.is_some() && step.reach.meets(&load.reach) && !is_apart
    };
    let store = steps.iter().rfind(|step| may_write(step, load.offset + stride))?;
    let kind = |site: &Site| (site.access, site.ty);
    let is_source = (&store.line, store.offset, kind(&store.site))
        == (&load.line, load.offset + stride, kind(&load.site))
        && nest.unavoidable_blocks(func).contains(store.block)
        && nest.is_sure_to_reach(func, load.block)
        && !steps[..position].iter().any(|step| may_write(step, load.offset));
    store.site.stored.filter(|_| is_source)
}
