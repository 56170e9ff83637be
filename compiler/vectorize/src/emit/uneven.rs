//! Interleaves scalar work-items in a loop that they leave at different times.
//!
//! ```c
//! for (i = start; i < min(start + share, n); i++) sum += x[i];
//! ```
//!
//! Each addition waits for the last, so four work-items take little longer than one if their instructions take turns. But the
//! last has a shorter share, and scalar rows have no masks. So the rows run together for as long as all of them stay. Then each
//! finishes the loop alone, in a copy of its own.
//!
//! [`Flow::may_be_uneven`](crate::analysis::Flow::may_be_uneven) says which loops are simple enough. The snapshot `uneven.cl`
//! has loops of both kinds, and the case `loops/uneven_rows.cl` has work-items that leave first, last and at once.
//! `loops/merged_runs.cl` goes on from where each has left off.

use super::Emitter;
use super::control::{Edges, Parked};
use crate::Tile;
use crate::analysis::{Divergence, View};
use weft_ir::analysis::Loop;
use weft_ir::*;

impl Emitter<'_, '_> {
    /// Emits the terminator of the loop's header, which is at `position`.
    pub(super) fn leave_uneven_header(&mut self, edges: &mut Edges, position: u32, mut parked: Parked) {
        let flow = &self.body.flow;
        let header = flow.order[position as usize];
        let (Some(id), Terminator::Branch(condition, sides)) =
            (flow.loops.headed_by(header), &self.func[header].terminator)
        else {
            unreachable!("an uneven loop is tested at its header")
        };
        let staying = usize::from(!flow.loops.contains(id, sides[0].to));
        let one_leaves = self.b.func.add_block();
        for row in 0..self.tile.rows.into() {
            let (test, next) = (self.get(*condition, row), self.b.func.add_block());
            let targets = [next, one_leaves];
            self.b.branch(test, targets[staying], targets[1 - staying]);
            self.b.block = next;
        }
        let mut going_on = parked.clone();
        self.park(&mut going_on, &sides[staying], self.mask, self.mask);
        self.move_on(edges, going_on);

        self.b.block = one_leaves;
        let exit = flow.positions[sides[1 - staying].to];
        let alone = self.body.analyze(View::General(Tile::SCALAR));
        let results: Vec<_> = (0..self.tile.rows.into()).map(|row| self.finish_alone(id, row, &alone, exit)).collect();
        let by_parameter = (0..results[0].len()).flat_map(|param| results.iter().map(move |row| row[param]));
        parked.insert(exit, [self.mask].into_iter().chain(by_parameter).collect());
        self.move_on(edges, parked);
    }

    /// Runs the loop for one row, from the start of the current iteration. Returns the parameters of its `exit` block.
    fn finish_alone(&mut self, id: Loop, row: usize, alone: &Divergence, exit: u32) -> Vec<Value> {
        let (func, flow) = (self.func, &self.body.flow);
        let data = &flow.loops[id];
        let mut values = SecondaryMap::<Value, Values>::new();
        for (value, copies) in self.values.iter() {
            values[value] = copies.get(row).or(copies.first()).into_iter().copied().collect();
        }
        let params = func[data.header].params.iter().map(|&param| self.get(param, row)).collect::<Vec<_>>();
        let first = flow.positions[data.header];
        let mut inside = Edges::ending_at(self.b.block);
        inside
            .arriving
            .insert(first, vec![(self.b.block, Parked::from([(first, [&[self.mask], &params[..]].concat())]))]);

        let mut emitter =
            Emitter { b: self.b, divergence: alone, tile: Tile::SCALAR, values, held: Vec::new(), ..*self };
        (first..first + data.blocks.len() as u32).for_each(|position| emitter.run_block(&mut inside, position));
        let (block, mut left) =
            inside.arriving.remove(&exit).and_then(|mut ways| ways.pop()).expect("the loop has an exit");
        self.b.block = block;
        left.remove(&exit).map_or_else(Vec::new, |values| values[1..].to_vec())
    }
}
