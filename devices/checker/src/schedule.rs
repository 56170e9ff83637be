//! Runs the work-items of each group in turn, and sees that they reach the same barriers and collectives.
//!
//! The sub-groups run in order, each until all of its work-items are at a barrier or have returned. Then the barrier
//! opens. That keeps Weft's promise that a work-item may wait for an earlier one, or for an earlier group.
//!
//! A barrier that only some have reached is reported, and then opens all the same: each goes on from where it is.

use crate::collectives;
use crate::finding::{Finding, Kind, Other, Subject, WorkItem};
use crate::machine::Machine;
use smallvec::SmallVec;
use std::ops::Range;
use weft_check::interface::{Item, NO_ITEM, Pause, PauseKind, UNWRITTEN};
use weft_ir::Collective;
use weft_jit::{Call, Error};
use weft_spirv::spirv::MemorySemantics;

/// What a barrier must name to order global memory, in which images are too.
const GLOBAL: MemorySemantics = MemorySemantics::CROSS_WORKGROUP_MEMORY.union(MemorySemantics::IMAGE_MEMORY);

/// The work-items that the code is yet to run in this call, by their linear local ids.
#[derive(Default)]
pub struct Queue {
    members: Range<u32>,
    choice: Choice,
    /// The global id of the group's first work-item, and the local id of the next to start.
    origin: [u64; 3],
    local_id: [u64; 3],
    group_size: u32,
}

#[derive(Clone, Copy, Default)]
enum Choice {
    /// All, from the kernel's start.
    #[default]
    Starting,
    Paused,
    PausedAt(u32),
}

impl Machine<'_> {
    /// # Safety
    /// `call` must be code that was instrumented with the machine's tables, and has the launch's arguments.
    pub unsafe fn run(&mut self, call: Call, output: u64) -> Result<(), Error> {
        self.registers.output = output;
        (0..self.registers.num_groups.iter().product()).try_for_each(|group| self.run_group(call, group))
    }

    #[inline]
    fn item(&mut self, local: u32) -> &mut Item {
        let index = if self.tables.pauses.is_empty() { 0 } else { u64::from(local) };
        // SAFETY: each work-item that can be under way has memory here, which starts with an `Item`.
        unsafe {
            &mut *(self.registers.local_end.wrapping_add(index.wrapping_mul(self.tables.item_bytes)) as *mut Item)
        }
    }

    /// Absent if the work-item has returned.
    fn pause_of(&mut self, local: u32) -> Option<Pause> {
        let number = self.item(local).paused_at.checked_sub(1)?;
        Some(self.tables.pauses[number as usize])
    }

    /// Runs some of `members`, each up to its next pause.
    fn resume(&mut self, call: Call, members: Range<u32>, choice: Choice) -> Result<(), Error> {
        self.queue.members = members;
        self.queue.choice = choice;
        // SAFETY: `run`'s caller vouches for the code, which finds its registers at the machine's address.
        unsafe { call.run_for(std::ptr::from_mut(self) as u64) }?;
        self.abandoned.take().map_or(Ok(()), |reason| Err(Error::OutOfResources(reason)))
    }

    /// The routine [`Next`](weft_check::interface::Routine::Next).
    #[inline]
    pub fn next_item(&mut self) -> u64 {
        while let Some(local) = self.queue.members.next().filter(|_| self.abandoned.is_none()) {
            match (self.queue.choice, self.item(local).paused_at) {
                (Choice::Starting, _) => self.give_ids(local),
                (Choice::Paused, 1..) => {}
                (Choice::PausedAt(wanted), place) if place == wanted => {}
                _ => continue,
            }
            self.current.local = local;
            self.registers.item = std::ptr::from_mut(self.item(local)) as u64;
            self.races.enter(local);
            return self.registers.item;
        }
        self.registers.local_end | NO_ITEM
    }

    #[inline]
    fn give_ids(&mut self, local: u32) {
        let Queue { origin, local_id, group_size, .. } = self.queue;
        self.queue.local_id = next_point(local_id, self.registers.local_size);
        let width = self.registers.sub_group_max_size;
        let first = u64::from(local) & width.wrapping_neg();
        let item = self.item(local);
        item.global_id = std::array::from_fn(|axis| origin[axis].wrapping_add(local_id[axis]));
        item.local_id = local_id;
        item.sub_group_id = first >> width.trailing_zeros();
        item.sub_group_local_id = u64::from(local) - first;
        item.sub_group_size = width.min(u64::from(group_size) - first);
    }

    fn run_group(&mut self, call: Call, group: u64) -> Result<(), Error> {
        let (group_id, size) = self.group_at(group);
        let count = size.iter().product::<u64>();
        let width = self.registers.sub_group_max_size;
        self.current.group = group;
        self.registers.group_id = group_id;
        self.registers.local_size = size;
        self.registers.num_sub_groups = count.div_ceil(width);
        self.registers.has_skipped = 0;
        self.overtime = 0;
        self.races.begin_group(group);
        self.objects.local_ranges().for_each(|range| self.tags.set(range.start, range.end - range.start, UNWRITTEN));

        let count = count as u32;
        self.queue = Queue { origin: self.origin_of(group_id), group_size: count, ..Queue::default() };
        self.run_phase(call, Choice::Starting)?;
        while !self.tables.pauses.is_empty() && self.open_barrier(count) {
            self.run_phase(call, Choice::Paused)?;
        }
        match self.races.has_run_out() {
            true => Err(Error::OutOfResources("a work-group synchronizes too often for a launch of this size".into())),
            false => Ok(()),
        }
    }

    /// Runs the group until each work-item is at a barrier, or has returned.
    fn run_phase(&mut self, call: Call, choice: Choice) -> Result<(), Error> {
        let (count, width) = (self.queue.group_size, self.registers.sub_group_max_size as u32);
        if !self.races.has_sub_groups {
            return self.resume(call, 0..count, choice);
        }
        (0..count).step_by(width as usize).try_for_each(|first| {
            let members = first..count.min(first + width);
            self.resume(call, members.clone(), choice)?;
            self.run_collectives(call, members)
        })
    }

    /// Runs a sub-group until none of it is paused at a collective of its own.
    fn run_collectives(&mut self, call: Call, members: Range<u32>) -> Result<(), Error> {
        loop {
            let pauses = members.clone().filter_map(|local| self.pause_of(local));
            let Some(pause) = pauses.filter(|pause| !pause.kind.is_for_group()).min_by_key(|pause| pause.rank) else {
                return Ok(());
            };
            let is_here = |&local: &u32| self.pause_of(local).is_some_and(|own| own.rank == pause.rank);
            let present: SmallVec<[u32; 64]> = members.clone().filter(is_here).collect();
            if matches!(pause.kind, PauseKind::WholeSubGroup | PauseKind::SubGroup(Collective::Barrier, _)) {
                self.take_attendance(members.clone(), present[0], true);
            }
            match pause.kind {
                PauseKind::SubGroup(Collective::Barrier, _) => self.races.sub_group_barrier(members.clone()),
                PauseKind::SubGroup(collective, ty) => {
                    let mut lanes = [None; collectives::MOST_LANES];
                    for &local in &present {
                        let Item { operands, tag, .. } = *self.item(local);
                        lanes[(local - members.start) as usize] = Some(collectives::Operands { bits: operands, tag });
                    }
                    let results =
                        collectives::evaluate(collective, ty, &lanes[..self.registers.sub_group_max_size as usize]);
                    for &local in &present {
                        let item = self.item(local);
                        (item.operands[0], item.tag) = results[(local - members.start) as usize];
                    }
                }
                _ => {}
            }
            let place = self.item(present[0]).paused_at;
            self.resume(call, members.clone(), Choice::PausedAt(place))?;
        }
    }

    /// Returns whether any work-item is at a barrier.
    fn open_barrier(&mut self, count: u32) -> bool {
        let Some((first, pause)) = (0..count).find_map(|local| Some((local, self.pause_of(local)?))) else {
            return false;
        };
        let is_complete = self.take_attendance(0..count, first, false);
        // What follows a broken barrier would seem to race, which is no finding of its own.
        let flags = match is_complete && pause.kind.is_for_group() {
            true => MemorySemantics::from_bits_truncate(self.item(first).operands[0] as u32),
            false => MemorySemantics::all(),
        };
        self.races.barrier(flags.contains(MemorySemantics::WORKGROUP_MEMORY), flags.intersects(GLOBAL));
        true
    }

    /// Returns whether all `members` are paused where `first` is, and records a finding if they are not.
    fn take_attendance(&mut self, members: Range<u32>, first: u32, is_sub_group: bool) -> bool {
        let place = self.item(first).paused_at;
        let Some(absent) = members.clone().find(|&local| self.item(local).paused_at != place) else { return true };
        let present = members.clone().filter(|&local| self.item(local).paused_at == place).count();
        let group = self.current.group;
        let other =
            Other { site: self.pause_of(absent).map(|pause| pause.site), item: WorkItem { group, local: absent } };
        self.findings.add(Finding {
            kind: Kind::Divergence,
            site: self.tables.pauses[place as usize - 1].site,
            item: WorkItem { group, local: first },
            subject: Subject::Attendance { present, size: members.len(), is_sub_group },
            other: Some(other),
        });
        false
    }
}

/// The point whose linear id is one more.
#[inline]
fn next_point([x, y, z]: [u64; 3], [width, height, _]: [u64; 3]) -> [u64; 3] {
    match (x + 1 < width, y + 1 < height) {
        (true, _) => [x + 1, y, z],
        (false, true) => [0, y + 1, z],
        (false, false) => [0, 0, z + 1],
    }
}
