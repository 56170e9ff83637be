//! Keeps a value in a register, not in memory, while an innermost loop updates it.
//!
//! One load goes ahead of the loop, and one store on each exit. Everything else in it that may touch those bytes must be a
//! plain access of the same kind to the same address. The new store must not race with another work-item where the old
//! code did not, so **the loop must store there in every iteration, or the code just ahead of it must have**. The snapshots
//! `accumulator*.ir` have both, and a barrier in between.

use super::accesses::{Accesses, Runs};
use super::rotate::guard_of;
use crate::alias::{Region, Spaces};
use crate::flow::Flow;
use crate::known::Known;
use crate::variables::Variables;
use weft_ir::analysis::{Loop, defining_blocks};
use weft_ir::*;

/// Every pair of a loop's accesses is compared.
const MAX_ACCESSES: usize = 96;

#[derive(Clone, Copy, PartialEq)]
struct Cell {
    access: Access,
    ty: Type,
    address: Value,
}

/// What a whole load or store names.
fn cell(func: &Function, inst: Value) -> Option<Cell> {
    let Inst { op: Op::Load(access) | Op::Store(access), ty, ref args, .. } = func[inst] else { return None };
    let ty = args.get(1).map_or(ty, |&stored| func.ty(stored));
    let access = access.unaligned();
    (access == Access::new(access.space)).then_some(Cell { access, ty, address: args[0] })
}

/// Returns whether it changed anything, and adds to `guarded` the loops that it could change if they were rotated.
pub fn promote_accumulators(
    func: &mut Function,
    flow: &Flow,
    known: &Known,
    guarded: &mut Vec<(Block, usize)>,
) -> bool {
    let homes = defining_blocks(func, &flow.cfg);
    let mut plans = Vec::new();
    for (id, data) in flow.loops.loops.iter() {
        if data.blocks.iter().any(|&block| flow.loops.innermost(block) != Some(id)) {
            continue;
        }
        let all = data.blocks.iter().flat_map(|&block| func[block].insts.iter().map(move |&inst| (block, inst)));
        let touching: Vec<_> = all.filter(|&(_, inst)| func[inst].op.effect() != Effect::Pure).collect();
        if touching.len() > MAX_ACCESSES || touching.iter().any(|&(_, inst)| func[inst].op.effect() == Effect::Ordered)
        {
            continue;
        }
        let region = |inst: Value| match func[inst].op.effect() {
            Effect::Reads => Region::accessed(func, known, func[inst].op, func.ty(inst), func[inst].args[0]),
            _ if matches!(func[inst].op, Op::Copy(..)) => Region::anywhere_in(Spaces::ALL),
            _ => Region::written(func, known, inst),
        };
        let mut cells = Vec::new();
        for &(block, store) in touching.iter().filter(|&&(_, inst)| func[inst].op.effect() == Effect::Writes) {
            let is_fixed = |cell: &Cell| homes[cell.address].expand().is_none_or(|home| !flow.loops.contains(id, home));
            let Some(own) = cell(func, store).filter(|cell| is_fixed(cell) && !cells.contains(cell)) else { continue };
            if touching
                .iter()
                .all(|&(_, inst)| cell(func, inst) == Some(own) || !region(inst).may_overlap(&region(store)))
            {
                match Accesses::new(func, flow, known, id).runs(flow, block) {
                    _ if is_stored_on_entry(func, flow, id, own) => cells.push(own),
                    Runs::Always => cells.push(own),
                    Runs::IfRotated => guarded.push(guard_of(func, flow, id)),
                    Runs::Maybe => {}
                }
            }
        }
        if !cells.is_empty() {
            plans.push((id, flow.exits(func, id).collect::<Vec<_>>(), cells));
        }
    }
    let (mut variables, mut renames) = (Variables::default(), Renames::default());
    // Later loops first: where one loop's exit enters the next, the store then comes ahead of the load.
    for (id, exits, cells) in plans.iter().rev() {
        promote(func, flow, *id, exits, cells, &mut variables, &mut renames);
    }
    variables.finish_with(func, renames);
    !plans.is_empty()
}

/// As in `*count = 0; for (...) if (...) ++*count;`
fn is_stored_on_entry(func: &Function, flow: &Flow, id: Loop, own: Cell) -> bool {
    flow.entries(id).all(|(from, _)| {
        let latest = func[from].insts.iter().rev().take(MAX_ACCESSES);
        let mut unsynchronized = latest.take_while(|&&inst| func[inst].op.effect() != Effect::Ordered);
        unsynchronized.any(|&inst| func[inst].op.effect() == Effect::Writes && cell(func, inst) == Some(own))
    })
}

fn promote(
    func: &mut Function,
    flow: &Flow,
    id: Loop,
    exits: &[(Block, usize)],
    cells: &[Cell],
    variables: &mut Variables,
    renames: &mut Renames,
) {
    let preheader = flow.make_preheader(func, id);
    let exits: Vec<Block> = exits.iter().map(|&(from, index)| func.split_edge(from, index)).collect();
    for &own in cells {
        let variable = variables.declare(own.ty);
        variables.define(variable, preheader, Builder::new(func, preheader).load(own.access, own.ty, own.address));
        for &block in &flow.loops[id].blocks {
            for inst in std::mem::take(&mut func[block].insts) {
                match func[inst].args[..] {
                    _ if cell(func, inst) != Some(own) => func[block].insts.push(inst),
                    [_, stored] => variables.define(variable, block, stored),
                    _ => renames.insert(inst, variables.get(func, variable, block)),
                }
            }
        }
        for &exit in &exits {
            let last = variables.get(func, variable, exit);
            Builder::new(func, exit).store(own.access, own.address, last);
        }
    }
}
