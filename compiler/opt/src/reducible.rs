//! Makes every cycle a natural loop.
//!
//! A cycle with several entries gets one new header, which all edges to those entries pass through with a number
//! that says where they were going. Nothing is copied, and every definition still dominates its uses.

use crate::flow::Flow;
use weft_ir::analysis::Cfg;
use weft_ir::*;

pub fn make_reducible(func: &mut Function) {
    while let Some(flow) = Flow::of_cycles(func)
        && !flow.loops.is_reducible()
    {
        for entries in cycles_with_several_entries(&flow.cfg) {
            add_dispatcher(func, &flow.cfg, &entries);
        }
    }
}

/// The entries of the outermost such cycles, by Kosaraju's algorithm within each natural loop in turn.
fn cycles_with_several_entries(cfg: &Cfg) -> Vec<Vec<Block>> {
    let mut found = Vec::new();
    // Blocks carry the number of the region or component that they were last put in.
    let mut labels = SecondaryMap::<Block, usize>::new();
    let mut last_label = 0;
    let mut regions = vec![(0, cfg.order.clone())];
    while let Some((region, blocks)) = regions.pop() {
        for first in blocks {
            if labels[first] != region {
                continue;
            }
            last_label += 1;
            labels[first] = last_label;
            let mut component = vec![first];
            let mut done = 0;
            while let Some(&block) = component.get(done) {
                for from in cfg.predecessors(block) {
                    if labels[from] == region {
                        labels[from] = last_label;
                        component.push(from);
                    }
                }
                done += 1;
            }
            component.sort_unstable_by_key(|&block| cfg.position(block));
            let is_entry = |block: &Block| cfg.predecessors(*block).any(|from| labels[from] != last_label);
            let entries: Vec<Block> = component.iter().copied().filter(is_entry).collect();
            if entries.len() > 1 {
                found.push(entries);
            } else if component.len() > 2 {
                labels[first] = usize::MAX;
                regions.push((last_label, component));
            }
        }
    }
    found
}

fn add_dispatcher(func: &mut Function, cfg: &Cfg, entries: &[Block]) {
    let dispatcher = func.add_block();
    let selector = func.add_param(dispatcher, Type::I32);
    // For each entry, which of the dispatcher's parameters carry its own. Entries share those of a type.
    let mut carriers = Vec::new();
    for &entry in entries {
        let mut positions = Vec::new();
        for param in func[entry].params.clone() {
            let (ty, all) = (func.ty(param), &func[dispatcher].params);
            let after = positions.iter().rev().find(|&&taken| func.ty(all[taken]) == ty).map_or(1, |taken| taken + 1);
            let free = (after..all.len()).find(|&position| func.ty(all[position]) == ty);
            positions.push(free.unwrap_or(all.len()));
            if free.is_none() {
                func.add_param(dispatcher, ty);
            }
        }
        carriers.push(positions);
    }
    let params = func[dispatcher].params.clone();
    let zeros: Values = params.iter().map(|&param| func.constant(func.ty(param), 0)).collect();
    let mut b = Builder::new(func, dispatcher);
    for (number, (&entry, positions)) in entries.iter().zip(&carriers).enumerate() {
        for (from, index) in cfg.incoming(entry) {
            let mut args = zeros.clone();
            args[0] = b.int(Type::I32, number as i64);
            let edge = &mut b.func[from].terminator.edges_mut()[index];
            positions.iter().zip(&edge.args).for_each(|(&position, &arg)| args[position] = arg);
            *edge = Edge { to: dispatcher, args };
        }
        let onward = Edge { to: entry, args: positions.iter().map(|&position| params[position]).collect() };
        if number + 1 == entries.len() {
            b.terminate(Terminator::Jump(onward));
        } else {
            let (chosen, next) = (b.compare_imm(Compare::Eq, selector, number as i64), b.func.add_block());
            b.branch(chosen, onward, next);
            b.block = next;
        }
    }
}
