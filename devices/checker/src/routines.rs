//! The [`Routine`]s that instrumented code calls.
//!
//! Most reads and writes take a [shortcut](crate::shortcuts) past this module. An access that is not plainly valid goes to
//! [`Machine::examine`], which finds out what is wrong with it, if anything.

use crate::finding::{Finding, Kind, Other, Part, Subject};
use crate::machine::Machine;
use crate::objects::{self, Bounds, Space};
use crate::races::Touch;
use std::panic::{AssertUnwindSafe, catch_unwind};
use weft_check::interface::*;

/// How often a group's loops may repeat once one of its accesses has been skipped. That is about a second.
const MOST_OVERTIME: u64 = 1 << 24;
/// So many unwritten bytes in a row are no structure's padding.
const BEYOND_PADDING: usize = 16;

// The bits of a sampler.
const NORMALIZED: u64 = 1;
const ADDRESSING: u64 = 0xe;
const LINEAR: u64 = 0x20;

/// A panic must not unwind into the kernel's code.
#[inline(always)]
fn guarded<'a, T: Answer>(machine: &mut Machine<'a>, body: impl FnOnce(&mut Machine<'a>) -> T) -> u64 {
    catch_unwind(AssertUnwindSafe(|| body(machine))).map_or_else(|_| machine.break_down(), Answer::bits)
}

#[inline(never)]
extern "C" fn read_fully(machine: &mut Machine<'_>, site: u64, object: u64, address: u64) -> u64 {
    guarded(machine, |machine| machine.read(site as u32, object as Tag, address))
}

#[inline(never)]
extern "C" fn write_fully(machine: &mut Machine<'_>, site: u64, object: u64, address: u64, tag: u64) -> u64 {
    guarded(machine, |machine| machine.write(site as u32, object as Tag, address, tag as Tag))
}

/// The address of each routine, in their order.
pub fn addresses() -> [u64; Routine::COUNT] {
    macro_rules! routines {
        ($($routine:ident => |$machine:ident $(, $operand:ident)*| $body:expr,)*) => {{
            let mut addresses = [0; Routine::COUNT];
            $({
                extern "C" fn routine($machine: &mut Machine<'_> $(, $operand: u64)*) -> u64 {
                    guarded($machine, |$machine| $body)
                }
                addresses[Routine::$routine as usize] = routine as *const () as u64;
            })*
            addresses
        }};
    }
    routines!(
        Next => |machine| machine.next_item(),
        Read => |machine, site, object, address| {
            machine.try_read(site, object, address).unwrap_or_else(|| read_fully(machine, site, object, address))
        },
        Write => |machine, site, object, address, tag| {
            let quick = machine.try_write(site, object, address, tag as Tag);
            quick.unwrap_or_else(|| write_fully(machine, site, object, address, tag))
        },
        Atomic => |machine, site, object, address| machine.atomic(site as u32, object as Tag, address),
        Copy => |machine, site, objects, to, from, bytes| {
            machine.copy(site as u32, halves(objects).map(|half| half as Tag), [to, from], bytes)
        },
        Fill => |machine, site, object, address, byte, bytes| {
            machine.fill(site as u32, object as Tag, address, byte as u8, bytes)
        },
        Texel => |machine, site, object, plane, z, sampler| {
            let [x, y] = halves(plane);
            machine.texel(site as u32, object as usize, [x, y, z as u32], sampler);
        },
        Fence => |machine, site| machine.fence(site as u32),
        Declare => |machine, object| machine.declare(object as usize),
        Find => |machine, address, otherwise| machine.find(address, otherwise as Tag) as u64,
        Misuse => |machine, site, tag| machine.misuse(site as u32, tag as Tag),
        Overtime => |machine| u64::from(machine.is_over_time()),
    )
}

/// What a routine gives the code.
trait Answer {
    fn bits(self) -> u64;
}

impl Answer for u64 {
    fn bits(self) -> u64 {
        self
    }
}

impl Answer for () {
    fn bits(self) -> u64 {
        0
    }
}

fn halves(pair: u64) -> [u32; 2] {
    [pair as u32, (pair >> 32) as u32]
}

/// An access that may be carried out.
#[derive(Clone, Copy)]
struct Admitted {
    site: u32,
    object: usize,
    space: Space,
    is_watched: bool,
    address: u64,
    bytes: u64,
}

impl<'a> Machine<'a> {
    #[inline]
    fn access_at(&self, site: u32) -> &'a Access {
        let SiteKind::Access(access) = &self.tables.sites[site as usize].kind else { unreachable!() };
        access
    }

    /// Gives the address for an access that is not carried out. It reads as zeros.
    #[cold]
    fn skip(&mut self) -> u64 {
        self.registers.has_skipped = 1;
        self.registers.tags.fill(0);
        self.dummy.fill(0);
        self.dummy.as_mut_ptr() as u64
    }

    #[cold]
    fn break_down(&mut self) -> u64 {
        self.abandoned = Some("internal error in Weft: the checker has panicked".into());
        self.skip()
    }

    fn part(&self, object: usize, address: u64, bytes: u64) -> Part {
        Part { object, offset: self.objects.bounds[object].offset_of(address, self.registers.item) as i64, bytes }
    }

    #[inline(always)]
    fn admit(
        &mut self,
        site: u32,
        tag: Tag,
        address: u64,
        bytes: u64,
        alignment: u32,
        writes: bool,
    ) -> Option<Admitted> {
        let fits = |bounds: &Bounds| {
            let offset = bounds.offset_of(address, self.registers.item);
            bounds.admits(offset, bytes, u64::from(alignment) - 1, writes)
        };
        let object = match self.objects.bounds.get(tag as usize) {
            Some(bounds) if fits(bounds) => tag as usize,
            _ => self.examine(site, tag, address, bytes, alignment.into(), writes)?,
        };
        let Bounds { space, is_watched, .. } = self.objects.bounds[object];
        Some(Admitted { site, object, space, is_watched, address, bytes })
    }

    /// Gives the object if the access is valid after all, and else records why it is not.
    #[cold]
    #[inline(never)]
    fn examine(
        &mut self,
        site: u32,
        tag: Tag,
        address: u64,
        bytes: u64,
        alignment: u64,
        writes: bool,
    ) -> Option<usize> {
        let Ok(mut object) = usize::try_from(tag) else {
            self.misuse(site, tag);
            return None;
        };
        let has_strayed = strayed_to(address).is_some();
        let address = strayed_to(address).unwrap_or(address);
        if matches!(self.objects.details[object].kind, objects::Kind::Unknown | objects::Kind::HostMemory) {
            object = self.objects.find(address, self.registers.item) as usize;
        }
        let (part, details) = (self.part(object, address, bytes), &self.objects.details[object]);
        let offset = part.offset as u64;
        let kind = if object == 0 {
            Kind::WildPointer
        } else if details.is_freed {
            Kind::UseAfterFree
        } else if offset.checked_add(bytes).is_none_or(|end| end > details.size) {
            Kind::OutOfBounds
        } else if has_strayed {
            Kind::OutOfMember
        } else if !offset.is_multiple_of(alignment) && !address.is_multiple_of(alignment) {
            // A buffer in the host's memory need not be aligned itself: other devices would use a copy that is.
            Kind::Misaligned
        } else if writes && details.is_read_only {
            Kind::ReadOnly
        } else if writes && self.objects.is_mapped(address, bytes) {
            Kind::Mapped
        } else {
            return Some(object);
        };
        self.findings.add(Finding { kind, site, item: self.current, subject: Subject::Part(part), other: None });
        None
    }

    /// Looks for a race. A plain write gives the address of its `value`.
    #[inline(always)]
    fn watch(&mut self, access: Admitted, action: Action, value: Option<*const u8>) {
        let Admitted { site, address, bytes, space, .. } = access;
        if access.is_watched {
            let touch = Touch { site, action, address, bytes, is_local: space == Space::Local, value };
            // SAFETY: the access has been admitted, and its value is as long as it is.
            if let Some(other) = unsafe { self.races.touch(touch) } {
                self.race(access, other);
            }
        }
    }

    #[cold]
    fn race(&mut self, Admitted { site, object, address, bytes, .. }: Admitted, other: Other) {
        let subject = Subject::Part(self.part(object, address, bytes));
        self.findings.add(Finding { kind: Kind::Race, site, item: self.current, subject, other: Some(other) });
    }

    #[inline(always)]
    fn read(&mut self, site: u32, tag: Tag, address: u64) -> u64 {
        let access = self.access_at(site);
        let Some(admitted) = self.admit(site, tag, address, access.bytes.into(), access.alignment, false) else {
            return self.skip();
        };
        if access.is_legacy {
            self.synchronize(admitted, Action::AtomicLoad);
        } else {
            self.watch(admitted, Action::Read, None);
        }
        self.load_tags(admitted, access);
        address
    }

    #[inline(always)]
    fn load_tags(&mut self, admitted: Admitted, access: &Access) {
        if admitted.space == Space::Global {
            self.registers.tags.fill(0);
        } else if access.bytes == access.lane_bytes
            && let written @ 0.. = self.tags.get(admitted.address, admitted.bytes)
        {
            self.registers.tags[0] = written;
        } else {
            self.load_tags_of_lanes(admitted, access);
        }
    }

    #[inline(never)]
    fn load_tags_of_lanes(&mut self, Admitted { site, object, address, bytes, .. }: Admitted, access: &Access) {
        let lane_bytes = u64::from(access.lane_bytes);
        for (lane, at) in (address..address + bytes).step_by(lane_bytes as usize).enumerate() {
            let mut tag = self.tags.get(at, lane_bytes);
            if tag == UNWRITTEN && !access.only_moves {
                tag = read_at(site);
                self.unwritten_reads.insert(site, (self.current, self.part(object, at, lane_bytes)));
            }
            self.registers.tags[lane] = tag;
        }
    }

    #[inline(always)]
    fn write(&mut self, site: u32, object: Tag, address: u64, tag: Tag) -> u64 {
        let access = self.access_at(site);
        let Some(admitted) = self.admit(site, object, address, access.bytes.into(), access.alignment, true) else {
            return self.skip();
        };
        // In OpenCL 1.x, a fence and then a volatile store is how a work-item raises a flag for other groups.
        if access.is_legacy && admitted.space == Space::Global && self.races.has_fenced() {
            self.synchronize(admitted, Action::AtomicStore);
        } else {
            self.watch(admitted, Action::Write, Some(self.registers.value.as_ptr()));
        }
        if tag == TAG_PER_LANE {
            self.store_tags_of_lanes(admitted, access);
        } else {
            self.store_tag(admitted, access, tag);
        }
        address
    }

    #[inline(always)]
    fn store_tag(&mut self, Admitted { site, space, address, bytes, .. }: Admitted, access: &Access, tag: Tag) {
        if space != Space::Global {
            self.tags.set(address, bytes, tag);
        } else if tag < 0 && !access.only_moves {
            self.misuse(site, tag);
        }
    }

    #[inline(never)]
    fn store_tags_of_lanes(&mut self, whole: Admitted, access: &Access) {
        let (tags, bytes) = (self.registers.tags, u64::from(access.lane_bytes));
        let tags = &tags[..(whole.bytes / bytes) as usize];
        if whole.space == Space::Global {
            return self.store_tag(whole, access, tags.iter().copied().fold(0, Tag::min));
        }
        (0..).zip(tags).for_each(|(lane, &tag)| self.tags.set(whole.address + lane * bytes, bytes, tag));
    }

    fn atomic(&mut self, site: u32, tag: Tag, address: u64) -> u64 {
        let access = self.access_at(site);
        let writes = access.action != Action::AtomicLoad;
        let Some(admitted) = self.admit(site, tag, address, access.bytes.into(), access.alignment, writes) else {
            return self.skip();
        };
        self.synchronize(admitted, access.action);
        let mut tag = 0;
        if access.action != Action::AtomicStore {
            self.load_tags(admitted, access);
            // A count that starts from unwritten memory stays unwritten.
            tag = if access.replaces { 0 } else { self.registers.tags[0].min(0) };
        }
        if writes && admitted.space != Space::Global {
            self.tags.set(address, admitted.bytes, tag);
        }
        address
    }

    /// An atomic is checked, learns what its address has been told, and then tells what it knows. What it learns does
    /// not order the atomic itself, which might as well have come before the release that it happens to follow.
    #[inline]
    fn synchronize(&mut self, admitted: Admitted, action: Action) {
        let (access, is_local) = (self.access_at(admitted.site), admitted.space == Space::Local);
        self.watch(admitted, action, None);
        if action != Action::AtomicStore {
            self.races.acquire(admitted.address, is_local, access);
        }
        if action != Action::AtomicLoad {
            self.races.release(admitted.address, is_local, access);
        }
    }

    fn fence(&mut self, site: u32) {
        if let SiteKind::Fence(ordering) = self.tables.sites[site as usize].kind {
            self.races.fence(ordering);
        }
    }

    fn copy(&mut self, site: u32, [to_tag, from_tag]: [Tag; 2], [to, from]: [u64; 2], bytes: u64) {
        if bytes == 0 {
            return;
        }
        let source = match from_tag {
            IN_ARGUMENTS => {
                Some(Admitted { site, object: 0, space: Space::Global, is_watched: false, address: from, bytes })
            }
            _ => self.admit(site, from_tag, from, bytes, 1, false),
        };
        let target = self.admit(site + 1, to_tag, to, bytes, 1, true);
        let (Some(source), Some(target)) = (source, target) else {
            self.skip();
            // As a load does, a copy that may not read gives zeros.
            return target.into_iter().for_each(|target| self.fill_admitted(target, 0));
        };
        self.watch(source, Action::Read, None);
        self.watch(target, Action::Write, Some(from as *const u8));
        match (target.space, source.space) {
            (Space::Global, Space::Global) => {}
            (Space::Global, _) => self.require_something_written(source),
            (_, Space::Global) => self.tags.set(to, bytes, 0),
            _ => self.tags.copy(to, from, bytes),
        }
        // SAFETY: both sides have been admitted.
        unsafe { std::ptr::copy(from as *const u8, to as *mut u8, bytes as usize) };
    }

    /// For a copy to global memory. A private structure may be copied with any members unset, but not with all.
    fn require_something_written(&mut self, Admitted { site, object, space, address, bytes, .. }: Admitted) {
        let tags = self.tags.of(address, bytes);
        let run = if space == Space::Local { BEYOND_PADDING.min(tags.len()) } else { tags.len() };
        let Some(first) = tags.chunks_exact(run).position(|tags| tags.iter().all(|&tag| tag < 0)) else { return };
        let mut tag = tags[first * run];
        if tag == UNWRITTEN {
            tag = read_at(site);
            let part = self.part(object, address + (first * run) as u64, run as u64);
            self.unwritten_reads.insert(site, (self.current, part));
        }
        self.misuse(site + 1, tag);
    }

    fn fill(&mut self, site: u32, tag: Tag, address: u64, byte: u8, bytes: u64) {
        match (bytes > 0).then(|| self.admit(site, tag, address, bytes, 1, true)) {
            Some(Some(target)) => self.fill_admitted(target, byte),
            Some(None) => _ = self.skip(),
            None => {}
        }
    }

    fn fill_admitted(&mut self, target: Admitted, byte: u8) {
        self.watch(target, Action::Write, None);
        if target.space != Space::Global {
            self.tags.set(target.address, target.bytes, 0);
        }
        // SAFETY: the access has been admitted.
        unsafe { (target.address as *mut u8).write_bytes(byte, target.bytes as usize) };
    }

    fn texel(&mut self, site: u32, object: usize, bits: [u32; 3], sampler: u64) -> Option<()> {
        let SiteKind::Texel(texel) = self.tables.sites[site as usize].kind else { return None };
        let image = self.objects.details[object].image.as_ref()?;
        let (extent, [row, slice], bytes) = (image.extent, image.strides(), image.format.pixel_size());
        let number =
            |bits: u32| if texel.has_float_coordinates { f32::from_bits(bits).into() } else { f64::from(bits as i32) };
        let used = texel.dimensions + usize::from(texel.is_arrayed);
        let mut position = [0; 3];
        for axis in 0..used {
            let size = extent[axis] as f64;
            let is_layer = axis == texel.dimensions;
            let at = number(bits[axis]) * if sampler & NORMALIZED != 0 && !is_layer { size } else { 1.0 };
            let at = if is_layer { at.round_ties_even() } else { at };
            let is_inside = (0.0..size).contains(&at) || (sampler & LINEAR != 0 && at == size);
            if is_layer && !texel.is_write {
                // A read takes the nearest layer.
            } else if !is_inside && sampler & ADDRESSING != 0 {
                return None;
            } else if !is_inside {
                let subject =
                    Subject::Texel { object, coordinates: bits[..used].iter().copied().map(number).collect() };
                self.findings.add(Finding { kind: Kind::OutOfBounds, site, item: self.current, subject, other: None });
                return None;
            }
            position[axis] = (at as usize).min(extent[axis] - 1);
        }
        let offset = position[0] * bytes + position[1] * row + position[2] * slice;
        let address = self.objects.range(object, 0).start + offset as u64;
        let admitted = self.admit(site, object as Tag, address, bytes as u64, 1, texel.is_write)?;
        self.watch(admitted, if texel.is_write { Action::Write } else { Action::Read }, None);
        Some(())
    }

    fn declare(&mut self, object: usize) {
        let range = self.objects.range(object, self.registers.item);
        self.tags.set(range.start, range.end - range.start, UNWRITTEN);
    }

    fn find(&mut self, address: u64, otherwise: Tag) -> Tag {
        let item = self.registers.item;
        if otherwise != 0 && self.objects.holds(otherwise, address, item) {
            return otherwise;
        }
        let found = self.objects.find(address, item);
        // An offset may lead to another of the program's objects, but not to just any memory.
        let details = &self.objects.details[found as usize];
        let is_elsewhere = found != 0 && details.kind != objects::Kind::HostMemory && !details.is_freed;
        let is_inside = self.objects.range(found as usize, item).contains(&address);
        if otherwise == 0 || (is_elsewhere && is_inside) { found } else { otherwise }
    }

    /// A value with this tag is used at `site`. The finding is where it was read, if that is known.
    #[cold]
    fn misuse(&mut self, site: u32, tag: Tag) {
        let read = site_of(tag).unwrap_or(site);
        let (item, subject) = match self.unwritten_reads.get(&read) {
            Some(&(item, part)) => (item, Subject::Part(part)),
            None => (self.current, Subject::None),
        };
        let other = (read != site).then_some(Other { site: Some(site), item: self.current });
        self.findings.add(Finding { kind: Kind::Unwritten, site: read, item, subject, other });
    }

    fn is_over_time(&mut self) -> bool {
        self.overtime += 1;
        if self.overtime > MOST_OVERTIME && self.abandoned.is_none() {
            self.abandoned = Some("a loop went on and on after an access that was not carried out".into());
        }
        self.abandoned.is_some()
    }
}
