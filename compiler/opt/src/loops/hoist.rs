//! Loop-invariant code motion, in one pass: each instruction goes straight to the outermost place that it can.
//!
//! A pure instruction leaves any block that is not cold. A load leaves a loop that cannot write its bytes, and only
//! from a block that is certain to run, so no access happens that would not have.

use super::accesses::{Accesses, Runs};
use super::rotate::guard_of;
use crate::alias::Region;
use crate::flow::{Flow, cold_blocks};
use crate::known::Known;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use weft_ir::analysis::Loop;
use weft_ir::*;

#[derive(Default)]
pub struct Outcome {
    pub moved: bool,
    /// Headers whose test is all that keeps an access in the loop, each with the edge that stays inside.
    pub guarded: Vec<(Block, usize)>,
    /// Whether some loop stores to the same address each time.
    pub saw_fixed_store: bool,
}

pub fn hoist(func: &mut Function, flow: &Flow, known: &Known) -> Outcome {
    let Flow { cfg, loops, .. } = flow;
    let cold = cold_blocks(func, cfg);
    let mut outcome = Outcome::default();
    let mut homes = SecondaryMap::<Value, PackedOption<Loop>>::with_capacity(func.values.len());
    let mut accesses = SecondaryMap::<Loop, Option<Accesses>>::new();
    let mut hoisted = SecondaryMap::<Loop, Vec<Value>>::new();
    for &block in &cfg.order {
        let Some(innermost) = loops.innermost(block) else { continue };
        let mut nest: SmallVec<[Loop; 8]> = loops.around(block).collect();
        nest.reverse();
        // From a cold block, only as far as is cold too.
        let floor = nest.iter().take_while(|&&id| cold.contains(block) && !cold.contains(loops[id].header)).count();
        func[block].params.iter().for_each(|&param| homes[param] = innermost.into());
        let mut staying = Vec::with_capacity(func[block].insts.len());
        for &inst in &func[block].insts {
            // How many loops of the nest hold the definition of a value.
            let depth_of = |value: Value| {
                let mut outward = std::iter::successors(homes[value].expand(), |&id| loops[id].parent);
                let shared = outward.find(|&id| nest.get(loops[id].depth as usize - 1) == Some(&id));
                shared.map_or(0, |id| loops[id].depth as usize)
            };
            let Inst { op, ty, ref args, .. } = func[inst];
            let needed = || args.iter().map(|&arg| depth_of(arg)).fold(floor, usize::max);
            let mut depth = nest.len();
            match op.effect() {
                Effect::Pure => depth = needed(),
                Effect::Reads if needed() < depth => {
                    let (region, mut from) = (Region::accessed(func, known, op, ty, args[0]), block);
                    for &id in nest[needed()..].iter().rev() {
                        let accesses = accesses[id].get_or_insert_with(|| Accesses::new(func, flow, known, id));
                        match if accesses.may_write(&region) { Runs::Maybe } else { accesses.runs(flow, from) } {
                            Runs::Always => (depth, from) = (depth - 1, loops[id].header),
                            Runs::IfRotated => {
                                outcome.guarded.push(guard_of(func, flow, id));
                                break;
                            }
                            Runs::Maybe => break,
                        }
                    }
                }
                Effect::Writes => outcome.saw_fixed_store |= depth_of(args[0]) < depth,
                _ => {}
            }
            homes[inst] = depth.checked_sub(1).map(|outer| nest[outer]).into();
            nest.get(depth).map_or(&mut staying, |&left| &mut hoisted[left]).push(inst);
        }
        func[block].insts = staying;
    }
    // Equal instructions from two branches of a loop meet here for the first time.
    let (mut renames, mut merged) = (Renames::default(), false);
    for (id, insts) in hoisted.iter().filter(|(_, insts)| !insts.is_empty()) {
        let preheader = flow.make_preheader(func, id);
        let mut seen = FxHashMap::with_capacity_and_hasher(insts.len(), Default::default());
        for &inst in insts {
            let Inst { op, ty, ref args, .. } = func[inst];
            let args: Values = args.iter().map(|&arg| renames.resolve(arg)).collect();
            let first = *seen.entry((op, ty, args)).or_insert(inst);
            if first == inst {
                func[preheader].insts.push(inst)
            } else {
                renames.insert(inst, first);
                merged = true;
            }
        }
        outcome.moved = true;
    }
    if merged {
        func.rename(&renames);
    }
    outcome
}
