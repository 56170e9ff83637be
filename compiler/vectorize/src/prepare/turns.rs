//! Lets the lanes of a sub-group take turns through code that may [wait](crate::analysis::waiting_blocks).
//!
//! Such code must run for one work-item at a time, but a kernel with sub-group operations cannot be scalar. So the
//! stretch around each wait, as far as the nearest barriers and sub-group operations, is put in a loop over the lanes:
//!
//! ```c
//! x = sub_group_reduce_add(y);              x = sub_group_reduce_add(y);
//! lock(); total += x; unlock();      =>     for (turn = 0; turn < size; turn++)
//!                                               if (lane == turn) { lock(); total += x; unlock(); }
//! ```
//!
//! A *stretch* is a range of the [`Flow`] order that holds whole loops only. Edges enter it from earlier blocks and
//! leave it for later ones, so lanes meet at each sub-group operation just as they did before. A loop that has such an
//! operation in it needs all its lanes in each iteration, and stays as it is.

use super::reroute::{Junction, pass_through_memory};
use crate::analysis::{Callees, EdgeId, Flow, waiting_blocks};
use std::ops::Range;
use weft_ir::analysis::{Cfg, Loop};
use weft_ir::*;

pub fn take_turns(func: &mut Function, callees: Callees, sub_group_size: u16) {
    isolate_ordered_instructions(func);
    let flow = Flow::new(func);
    let mut waits = EntitySet::new();
    waits.extend(waiting_blocks(func, callees));
    for stretch in stretches(func, &flow, &waits) {
        loop_over_lanes(func, &flow.order[stretch], sub_group_size);
    }
    pass_through_memory(func, |_, _| false);
}

/// Gives a block of its own to each atomic, call, barrier and the like, and to each terminator. A stretch can then
/// start and end anywhere that matters, and never has to take in the header of a loop around it.
fn isolate_ordered_instructions(func: &mut Function) {
    for block in Cfg::new(func).order {
        func.split_block(block, func[block].insts.len());
        while let Some(position) = func[block].insts.iter().rposition(|&inst| func[inst].op.effect() == Effect::Ordered)
        {
            func.split_block(block, position + 1);
            func.split_block(block, position);
        }
    }
}

fn stretches(func: &Function, flow: &Flow, waits: &EntitySet<Block>) -> Vec<Range<usize>> {
    let has = |block: Block, test: fn(Op) -> bool| func[block].insts.iter().any(|&inst| test(func[inst].op));
    // A barrier or a sub-group operation makes its block, and the loops around it, *convergent*.
    let mut convergent_loops = EntitySet::<Loop>::new();
    for &block in flow.order.iter().filter(|&&block| has(block, Op::is_convergent)) {
        convergent_loops.extend(flow.loops.around(block));
    }
    let setting = |block: Block| {
        (has(block, Op::is_convergent), flow.loops.around(block).find(|&id| convergent_loops.contains(id)))
    };
    // The positions of the outermost loop around `block` that is not convergent, or else of `block` alone.
    let unit = |block: Block| {
        let outermost = flow.loops.around(block).take_while(|&id| !convergent_loops.contains(id)).last();
        let blocks = outermost.map_or(std::slice::from_ref(&block), |id| &flow.loops[id].blocks);
        let start = flow.positions[blocks[0]] as usize;
        start..start + blocks.len()
    };
    let waits_alone = |&block: &Block| {
        waits.contains(block) && flow.loops.headed_by(block).is_none_or(|id| !convergent_loops.contains(id))
    };
    let runs = flow.order.chunk_by(|&one, &next| setting(one) == setting(next));
    // What comes before the first atomic or the like, or after the last write, can keep all its lanes.
    let trimmed = runs.filter(|run| run.iter().any(waits_alone)).filter_map(|run| {
        let first = run.iter().find(|&&block| has(block, |op| op.effect() == Effect::Ordered))?;
        let last = run.iter().rfind(|&&block| has(block, |op| op.effect() >= Effect::Writes))?;
        Some(unit(*first).start..unit(*last).end)
    });
    trimmed.collect()
}

fn loop_over_lanes(func: &mut Function, stretch: &[Block], sub_group_size: u16) {
    let mut inside = EntitySet::new();
    inside.extend(stretch.iter().copied());
    let cfg = Cfg::new(func);
    let entries: Vec<EdgeId> =
        stretch.iter().flat_map(|&block| cfg.incoming(block)).filter(|&(from, _)| !inside.contains(from)).collect();
    let mut exits = Vec::new();
    for &from in stretch {
        let leaving = func.successors(from).enumerate().filter(|&(_, to)| !inside.contains(to));
        exits.extend(leaving.map(|(index, _)| (from, index)));
    }
    let entry = Junction::new(func, &entries);
    let exit = Junction::new(func, &exits);

    let [header, latch] = [(); 2].map(|()| func.add_block());
    let turn = func.add_param(header, Type::I64);
    let mut b = Builder::new(func, entry.arrival);
    let lane = b.query(Query::Fact(Fact::SubGroupLocalId));
    let first_turn = b.int(Type::I64, 0);
    b.jump(header, &[first_turn]);

    b.block = header;
    let is_my_turn = b.compare(Compare::Eq, lane, turn);
    b.branch(is_my_turn, entry.dispatch, latch);
    b.block = exit.arrival;
    b.jump(latch, &[]);

    b.block = latch;
    let next_turn = b.binary_imm(Binary::Add, turn, 1);
    let more = b.compare_imm(Compare::ULt, next_turn, sub_group_size.into());
    b.branch(more, Edge::new(header, &[next_turn]), exit.dispatch);
}
