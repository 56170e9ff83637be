//! The interpreter's memory, which refuses an access that is out of bounds, reads an undefined byte or is a race.
//!
//! Shared memory (buffers, then local memory) comes first, and the private memory of one group's work-items after it.

use std::ops::Range;

use super::Bug;
use crate::generator::tree::Combine;

/// An address, with the bounds of the object that it points into.
#[derive(Clone, Copy)]
pub struct Pointer {
    start: usize,
    size: usize,
    offset: usize,
}

/// Bits for a pointer's size and for its offset. Its start has the rest.
const FIELD_BITS: u32 = 20;

impl Pointer {
    pub fn to(start: usize, size: usize) -> Self {
        Self { start, size, offset: 0 }
    }

    pub fn to_bits(self) -> u64 {
        ((self.start << FIELD_BITS | self.size) << FIELD_BITS | self.offset) as u64
    }

    pub fn from_bits(bits: u64) -> Self {
        let field = |index: u32| (bits >> (index * FIELD_BITS)) as usize;
        let [offset, size] = [0, 1].map(|index| field(index) % (1 << FIELD_BITS));
        Self { start: field(2), size, offset }
    }

    /// As in C, a pointer may go one past the end and no further.
    pub fn add(self, bytes: i128) -> Option<Self> {
        let offset = usize::try_from(self.offset as i128 + bytes).ok()?;
        (offset <= self.size).then_some(Self { offset, ..self })
    }

    /// A pointer confined to a part of the object.
    pub fn part(self, offset: usize, size: usize) -> Option<Self> {
        Some(Self::to(self.range(offset + size)?.start + offset, size))
    }

    pub fn range(self, size: usize) -> Option<Range<usize>> {
        let start = self.start + self.offset;
        (self.offset + size <= self.size).then_some(start..start + size)
    }
}

#[derive(Clone, Copy, PartialEq, Default)]
pub enum Use {
    #[default]
    Read,
    /// An atomic whose result is dropped. Those of one kind and size commute.
    Update(Combine),
    /// The same under a lock, which does not keep an atomic out.
    LockedUpdate(Combine),
    /// An access to the cells of a relay, which its flags put in order.
    Relay,
    Write,
}

/// Who has used a byte in one span of time, and how.
#[derive(Clone, Copy, Default)]
struct Sharing {
    span: u32,
    /// `None` when there are several.
    user: Option<u32>,
    /// A mixture counts as a write.
    usage: Use,
    /// By whether the use is atomic, and then by whether it writes.
    users_by_kind: [[Users; 2]; 2],
}

#[derive(Clone, Copy, PartialEq, Default)]
enum Users {
    #[default]
    Nobody,
    One(u32),
    Several,
}

/// What is wrong with the uses of a byte.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Conflict {
    /// The result depends on the order of atomics. That is no data race, for which one access must be plain, or
    /// their scopes not inclusive: see "Data race" in the glossary of the OpenCL API specification.
    Order,
    Race,
}

impl Sharing {
    fn record(&mut self, span: u32, user: u32, usage: Use, is_atomic: bool) -> Option<Conflict> {
        if self.span != span {
            *self = Self { span, user: Some(user), usage, ..Self::default() };
        }
        self.user = self.user.filter(|&earlier| earlier == user);
        self.usage = if self.usage == usage { usage } else { Use::Write };
        let writes = usage != Use::Read;
        let own = &mut self.users_by_kind[usize::from(is_atomic)][usize::from(writes)];
        *own = if [Users::Nobody, Users::One(user)].contains(own) { Users::One(user) } else { Users::Several };
        if self.user.is_some() || self.usage != Use::Write {
            return None;
        }
        let races_with = |was_atomic: bool, wrote: bool| {
            let users = self.users_by_kind[usize::from(was_atomic)][usize::from(wrote)];
            (writes || wrote) && !(is_atomic && was_atomic) && ![Users::Nobody, Users::One(user)].contains(&users)
        };
        let is_race = [false, true].into_iter().any(|atomic| races_with(atomic, false) || races_with(atomic, true));
        Some(if is_race { Conflict::Race } else { Conflict::Order })
    }
}

#[derive(Default)]
pub struct Memory {
    /// `None` is undefined.
    bytes: Vec<Option<u8>>,
    /// For each shared byte: the groups that used it in this launch, and the work-items since the last barrier.
    sharing: Vec<[Sharing; 2]>,
    launch: u32,
    /// Counts the spans between barriers, over all groups and launches.
    phase: u32,
    group: u32,
    pub work_item: u32,
    /// While an atomic runs: whether its scope includes other work-groups, and whether it includes the own one.
    pub atomic_reach: [bool; 2],
    /// What was refused, if it is a bug.
    pub bug: Option<Bug>,
}

impl Memory {
    /// All shared objects must be allocated before the first private one.
    pub fn allocate(&mut self, size: usize, is_shared: bool) -> Pointer {
        let start = self.bytes.len();
        self.bytes.resize(start + size, None);
        if is_shared {
            self.sharing.resize(start + size, Default::default());
        }
        Pointer::to(start, size)
    }

    pub fn begin_launch(&mut self) {
        self.launch += 1;
    }

    pub fn begin_group(&mut self, local_memory: &[Pointer]) {
        self.group += 1;
        self.pass_barrier();
        for &object in local_memory {
            self.reset(object, None);
            self.sharing[object.start..][..object.size].fill(Default::default());
        }
    }

    pub fn pass_barrier(&mut self) {
        self.phase += 1;
    }

    /// Gives every byte of an object one value, or none.
    pub fn reset(&mut self, object: Pointer, value: Option<u8>) {
        self.bytes[object.start..][..object.size].fill(value);
    }

    /// Sets an object's first bytes, as the host would.
    pub fn initialize(&mut self, object: Pointer, bytes: impl IntoIterator<Item = u8>) {
        self.bytes[object.start..][..object.size].iter_mut().zip(bytes).for_each(|(byte, value)| *byte = Some(value));
    }

    pub fn contents(&self, object: Pointer) -> Vec<u8> {
        self.bytes[object.start..][..object.size].iter().flatten().copied().collect()
    }

    pub fn load(&mut self, at: Pointer, size: usize, usage: Use) -> Option<u64> {
        let bytes = self.access(at, size, usage)?;
        let bits = bytes.iter().try_rfold(0, |bits, &byte| Some(bits << 8 | u64::from(byte?)));
        self.bug = bits.is_none().then_some(Bug::Unwritten);
        bits
    }

    pub fn store(&mut self, at: Pointer, size: usize, usage: Use, bits: u64) -> Option<()> {
        self.access(at, size, usage)?.copy_from_slice(&bits.to_le_bytes().map(Some)[..size]);
        Some(())
    }

    /// Copies between private objects, undefined bytes and all.
    pub fn copy(&mut self, to: Pointer, from: Pointer) {
        self.bytes.copy_within(from.start..from.start + from.size, to.start);
    }

    fn access(&mut self, at: Pointer, size: usize, usage: Use) -> Option<&mut [Option<u8>]> {
        let range = at.range(size)?;
        for [groups, work_items] in self.sharing.get_mut(range.clone()).unwrap_or_default() {
            let between_groups = groups.record(self.launch, self.group, usage, self.atomic_reach[0]);
            let within_group = work_items.record(self.phase, self.work_item, usage, self.atomic_reach[1]);
            if let Some(conflict) = between_groups.max(within_group) {
                self.bug = (conflict == Conflict::Race).then_some(Bug::Race);
                return None;
            }
        }
        Some(&mut self.bytes[range])
    }
}
