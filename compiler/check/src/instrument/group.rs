//! Ids, barriers and collectives. The checker supplies the first, and carries out the others while a work-item pauses.

use super::{Instrumenter, load_fixed};
use crate::interface::{Item, Pause, PauseKind, Registers, SiteKind, Use};
use crate::pauses::{MEMORY, Position};
use std::mem::offset_of;
use weft_ir::*;

impl Instrumenter<'_> {
    pub(super) fn query(&mut self, inst: Value, query: Query) {
        let of_item = |offset| (self.item, offset);
        let of_launch = |offset| (self.registers, offset);
        let (base, offset) = match query {
            Query::Axis(Axis::GlobalId, _) => of_item(offset_of!(Item, global_id)),
            Query::Axis(Axis::LocalId, _) => of_item(offset_of!(Item, local_id)),
            Query::Axis(Axis::GroupId, _) => of_launch(offset_of!(Registers, group_id)),
            Query::Axis(Axis::GlobalOffset, _) => of_launch(offset_of!(Registers, global_offset)),
            Query::Axis(Axis::GlobalSize, _) => of_launch(offset_of!(Registers, global_size)),
            Query::Axis(Axis::LocalSize, _) => of_launch(offset_of!(Registers, local_size)),
            Query::Axis(Axis::EnqueuedLocalSize, _) => of_launch(offset_of!(Registers, enqueued_local_size)),
            Query::Axis(Axis::NumGroups, _) => of_launch(offset_of!(Registers, num_groups)),
            Query::Fact(Fact::SubGroupLocalId) => of_item(offset_of!(Item, sub_group_local_id)),
            Query::Fact(Fact::SubGroupId) => of_item(offset_of!(Item, sub_group_id)),
            Query::Fact(Fact::SubGroupSize) => of_item(offset_of!(Item, sub_group_size)),
            Query::Fact(Fact::WorkDim) => of_launch(offset_of!(Registers, work_dim)),
            Query::Fact(Fact::SubGroupMaxSize) => of_launch(offset_of!(Registers, sub_group_max_size)),
            Query::Fact(Fact::NumSubGroups) => of_launch(offset_of!(Registers, num_sub_groups)),
            Query::Fact(Fact::NumEnqueuedSubGroups) => of_launch(offset_of!(Registers, num_enqueued_sub_groups)),
            Query::Fact(Fact::Host) => of_launch(offset_of!(Registers, output)),
            Query::Axis(Axis::Lane, _) | Query::Fact(Fact::Frame | Fact::TileItem | Fact::TileItems) => {
                unreachable!("only the vectorizer asks that")
            }
        };
        let dimension = if let Query::Axis(_, dimension) = query { dimension.into() } else { 0 };
        let answer = load_fixed(&mut self.b, base, offset + size_of::<u64>() * dimension);
        self.renames.insert(inst, answer);
    }

    fn pause_at(&mut self, kind: PauseKind, position: Position) {
        let site = self.add_site(SiteKind::Pause);
        self.tables.pauses.push(Pause { kind, site, rank: 0 });
        let resume = self.b.func.add_block();
        self.b.jump(resume, &[]);
        self.b.block = resume;
        self.resumes.push((resume, position));
    }

    fn pause(&mut self, kind: PauseKind, operands: &[Value]) {
        for (position, &operand) in operands.iter().enumerate() {
            let cell = self.operand_cell(position);
            let stored = self.b.pack(operand);
            self.b.store(MEMORY, cell, stored);
        }
        self.pause_at(kind, self.schedule.position(self.source_block));
    }

    fn operand_cell(&mut self, position: usize) -> Value {
        self.b.ptr_add_imm(self.item, (offset_of!(Item, operands) + size_of::<u64>() * position) as i64)
    }

    pub(super) fn barrier(&mut self) {
        let note = self.note.take();
        if let Some(&flags) = note.and_then(|note| self.b.func[note].args.first()) {
            return self.pause(PauseKind::Barrier, &[flags]);
        }
        let flags = self.b.int(Type::I32, if note.is_some() { 0 } else { -1 });
        self.pause(PauseKind::GroupCollective, &[flags]);
    }

    pub(super) fn require_whole_sub_group(&mut self) {
        self.pause(PauseKind::WholeSubGroup, &[]);
    }

    /// At the end of an iteration of the loop that has this header.
    pub(super) fn meet_before(&mut self, header: Block) {
        if let Some(position) = self.schedule.meeting_before(header) {
            self.pause_at(PauseKind::Iteration, position);
        }
    }

    pub(super) fn collective(&mut self, inst: Value, collective: Collective) {
        self.note = None;
        let Inst { ty, args, .. } = self.b.func[inst].clone();
        // A value that is shuffled or summed takes its tag along.
        let (passed, used) = args.split_at(if collective == Collective::Ballot { 0 } else { args.len().min(1) });
        self.require_written(used, Use::Operand);
        let tag_cell = self.b.ptr_add_imm(self.item, offset_of!(Item, tag) as i64);
        let tag = self.definedness.whole(&mut self.b, passed);
        self.b.store(MEMORY, tag_cell, tag);
        self.pause(PauseKind::SubGroup(collective, ty), &args);
        if ty != Type::VOID {
            let cell = self.operand_cell(0);
            let result = self.b.load(MEMORY, ty, cell);
            self.renames.insert(inst, result);
        }
        if self.definedness.is_doubtful(inst) {
            self.definedness.set(inst, self.b.load(MEMORY, Type::I32, tag_cell));
        }
    }
}
