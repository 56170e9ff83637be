//! Findings in words, and as JSON. The fields of [`Report`] are the format that docs/debugging.md describes.

use crate::Kernel;
use crate::finding::{Finding, Kind, Part, Subject, WorkItem};
use crate::machine::{Machine, coordinates};
use crate::objects;
use crate::places::{Frame, Places};
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::fmt::{self, Display, Formatter};
use std::io::Write;
use std::path::Path;
use weft_check::interface::{Action, PauseKind, SiteKind, Use};
use weft_runtime::SharedKind;

#[derive(Serialize)]
pub struct Report {
    kind: Kind,
    message: String,
    kernel: String,
    /// In the launch that first had it.
    count: u64,
    #[serde(flatten)]
    side: Side,
    object: Option<Object>,
    other: Option<Side>,
    /// Tells places apart in a module that has no lines.
    #[serde(skip)]
    site: Option<u32>,
}

/// What one work-item did, and where.
#[derive(Serialize)]
struct Side {
    action: String,
    /// The place itself, and then each call that led there.
    stack: Vec<Frame>,
    work_item: Ids,
}

#[derive(Serialize, PartialEq)]
struct Ids {
    global_id: Vec<u64>,
    local_id: Vec<u64>,
    group_id: Vec<u64>,
}

#[derive(Serialize)]
struct Object {
    kind: &'static str,
    name: Option<String>,
    argument: Option<u32>,
    size: u64,
    /// Absent for a texel outside its image.
    offset: Option<i64>,
    bytes: Option<u64>,
}

/// Two findings with the same identity are reported as one.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Identity(Kind, Option<u32>, Vec<Vec<Frame>>);

/// The findings of a launch, one for each place. The optimizer and lowering may have made several sites of one.
pub fn describe(kernel: &Kernel, places: &Places, machine: &Machine<'_>) -> Vec<Report> {
    let describer = Describer { kernel, places, machine };
    let (mut reports, mut positions) = (Vec::<Report>::new(), FxHashMap::default());
    for (finding, count) in &machine.findings.list {
        let report = describer.report(finding);
        let position = *positions.entry(report.identity()).or_insert_with(|| {
            reports.push(report);
            reports.len() - 1
        });
        reports[position].count += count;
    }
    reports
}

struct Describer<'a> {
    kernel: &'a Kernel,
    places: &'a Places,
    machine: &'a Machine<'a>,
}

fn plural(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn tuple<T: ToString>(numbers: &[T]) -> String {
    let list = numbers.iter().map(T::to_string).collect::<Vec<_>>().join(", ");
    if numbers.len() == 1 { list } else { format!("({list})") }
}

impl Describer<'_> {
    fn report(&self, finding: &Finding) -> Report {
        let side = self.side(Some(finding.site), finding.item);
        let object = self.object(finding);
        let other = finding.other.map(|other| self.side(other.site, other.item));
        // Strict checks take a read for its own use.
        let other =
            other.filter(|other| finding.kind != Kind::Unwritten || side.stack.is_empty() || other.stack != side.stack);
        Report {
            kind: finding.kind,
            message: self.message(finding, &side.action, object.as_ref()),
            kernel: weft_runtime::trace::demangle(&self.kernel.interface.name),
            count: 0,
            site: side.stack.is_empty().then_some(finding.site),
            side,
            object,
            other,
        }
    }

    fn side(&self, site: Option<u32>, WorkItem { group, local }: WorkItem) -> Side {
        let (group_id, size) = self.machine.group_at(group);
        let (local_id, origin) = (coordinates(local.into(), size), self.machine.origin_of(group_id));
        let used = |ids: [u64; 3]| ids[..self.machine.range.dimensions as usize].to_vec();
        let global_id = used([0, 1, 2].map(|axis| origin[axis] + local_id[axis]));
        Side {
            action: site.map_or("return", |site| self.action(site)).into(),
            stack: site
                .map_or_else(Vec::new, |site| self.places.stack(self.machine.tables.sites[site as usize].location)),
            work_item: Ids { global_id, local_id: used(local_id), group_id: used(group_id) },
        }
    }

    fn action(&self, site: u32) -> &'static str {
        let tables = self.machine.tables;
        match &tables.sites[site as usize].kind {
            SiteKind::Access(access) => match access.action {
                Action::Read => "read",
                Action::Write => "write",
                Action::AtomicLoad => "atomic read",
                Action::AtomicStore => "atomic write",
                Action::AtomicUpdate => "atomic update",
            },
            SiteKind::Texel(texel) if texel.is_write => "write",
            SiteKind::Texel(_) | SiteKind::Variable { .. } => "read",
            SiteKind::Fence(_) => "fence",
            SiteKind::Use(Use::Condition) => "condition",
            SiteKind::Use(Use::Operand) => "operation",
            SiteKind::Pause => match tables.pauses.iter().find(|pause| pause.site == site).map(|pause| pause.kind) {
                Some(PauseKind::Barrier | PauseKind::SubGroup(weft_ir::Collective::Barrier, _)) => "barrier",
                Some(PauseKind::Iteration) => "end of an iteration",
                _ => "collective",
            },
        }
    }

    fn object(&self, finding: &Finding) -> Option<Object> {
        let (object, part) = match (&finding.subject, &self.machine.tables.sites[finding.site as usize].kind) {
            (&Subject::Part(part), _) if part.object != 0 => (part.object, Some(part)),
            (&Subject::Texel { object, .. }, _) => (object, None),
            (_, &SiteKind::Variable { ref name, size, offset, bytes }) => {
                let name = Some(name.clone()).filter(|name| !name.is_empty());
                let (offset, bytes) = (Some(offset as i64), Some(bytes.into()));
                return Some(Object { kind: "private variable", name, argument: None, size, offset, bytes });
            }
            _ => return None,
        };
        let &objects::Object { kind, size, argument, .. } = &self.machine.objects.details[object];
        let name = match argument {
            Some(index) => self.kernel.interface.arguments[index as usize].name.clone(),
            None => self.machine.tables.objects.get(object).map(|object| weft_runtime::trace::demangle(&object.name)),
        };
        let kind = match kind {
            objects::Kind::Unknown | objects::Kind::HostMemory => "host memory",
            objects::Kind::Null => "null pointer",
            objects::Kind::Buffer => "buffer",
            objects::Kind::SubBuffer => "sub-buffer",
            objects::Kind::Image => "image",
            objects::Kind::Shared(SharedKind::Svm { .. }) => "SVM allocation",
            objects::Kind::Shared(SharedKind::Host) => "host USM allocation",
            objects::Kind::Shared(SharedKind::Device) => "device USM allocation",
            objects::Kind::Shared(SharedKind::Shared) => "shared USM allocation",
            objects::Kind::GlobalVariable => "global variable",
            objects::Kind::Constant => "constant",
            objects::Kind::Local if argument.is_some() => "local memory",
            objects::Kind::Local | objects::Kind::Scratch => "local variable",
            objects::Kind::Private => "private variable",
        };
        let (offset, bytes) = part.map(|Part { offset, bytes, .. }| (offset, bytes)).unzip();
        Some(Object { kind, name: name.filter(|name| !name.is_empty()), argument, size, offset, bytes })
    }

    fn message(&self, finding: &Finding, action: &str, object: Option<&Object>) -> String {
        let access = match (&finding.subject, object) {
            (&Subject::Attendance { present, size, is_sub_group }, _) => {
                let group = if is_sub_group { "sub-group" } else { "work-group" };
                return format!("divergence: only {present} of the {size} work-items of a {group} reach this {action}");
            }
            (Subject::Texel { object: image, coordinates }, Some(object)) => {
                let extent = self.machine.objects.details[*image].image.as_ref().map_or([0; 3], |image| image.extent);
                let extent: Vec<String> = extent[..coordinates.len()].iter().map(usize::to_string).collect();
                format!("{action} at {} of {object}, which has {} texels", tuple(coordinates), extent.join(" x "))
            }
            (_, Some(object @ &Object { size, offset: Some(offset), bytes: Some(bytes), .. })) => {
                let [bytes, size] = [bytes, size].map(|count| plural(count, "byte"));
                format!("{action} of {bytes} at offset {offset} of {object}, which has {size}")
            }
            (Subject::Part(Part { offset, bytes, .. }), _) => {
                format!("{action} of {} at address {offset:#x}", plural(*bytes, "byte"))
            }
            _ => format!("this {action} depends on memory that was never written"),
        };
        match (finding.kind, &self.machine.tables.sites[finding.site as usize].kind) {
            (Kind::Misaligned, SiteKind::Access(site)) => format!("not aligned to {}: {access}", site.alignment),
            (Kind::OutOfBounds, _) => format!("out of bounds: {access}"),
            (Kind::OutOfMember, _) => format!("out of the bounds of a member or row: {access}"),
            (Kind::UseAfterFree, _) => format!("use after free: {access}"),
            (Kind::ReadOnly, _) => format!("memory is read-only: {access}"),
            (Kind::Mapped, _) => format!("memory is mapped by the host: {access}"),
            (Kind::WildPointer, _) => format!("wild pointer: {access}"),
            (Kind::Race, _) => format!("data race: {access}"),
            (Kind::Unwritten, _) => format!("never written: {access}"),
            (Kind::Misaligned | Kind::Divergence, _) => access,
        }
    }
}

impl Report {
    pub fn identity(&self) -> Identity {
        let other = self.other.as_ref().filter(|_| self.kind == Kind::Race);
        let mut stacks: Vec<_> = [&self.side].into_iter().chain(other).map(|side| side.stack.clone()).collect();
        stacks.sort();
        Identity(self.kind, self.site, stacks)
    }

    /// Writes one line at once, so that several processes can share the file.
    pub fn append_to(&self, path: &Path) -> std::io::Result<()> {
        let line = serde_json::to_string(self)? + "\n";
        std::fs::File::options().append(true).create(true).open(path)?.write_all(line.as_bytes())
    }
}

impl Display for Object {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => write!(f, "{} `{name}`", self.kind)?,
            None => write!(f, "the {}", self.kind)?,
        }
        self.argument.map_or(Ok(()), |index| write!(f, " (argument {index})"))
    }
}

impl Display for Ids {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let [global, local, group] = [&self.global_id, &self.local_id, &self.group_id].map(|ids| tuple(ids));
        write!(f, "work-item {global}, local id {local} in group {group}")
    }
}

/// Writes `text` at the first of `stack`, and then the calls that led there.
fn write_place(f: &mut Formatter<'_>, stack: &[Frame], text: &dyn Display) -> fmt::Result {
    if stack.is_empty() {
        return writeln!(f, "{text}");
    }
    for (depth, Frame { file, line, column, source, .. }) in stack.iter().enumerate() {
        write!(f, "{file}:{line}:{column}: ")?;
        match depth.checked_sub(1).and_then(|inner| stack[inner].function.as_deref()) {
            _ if depth == 0 => writeln!(f, "{text}")?,
            Some("") | None => writeln!(f, "in this call")?,
            Some(function) => writeln!(f, "in this call of `{function}`")?,
        }
        let Some(source) = source else { continue };
        writeln!(f, "{line:>5} | {}", source.replace('\t', " "))?;
        if depth == 0
            && let Some(before) = column.checked_sub(1).and_then(|bytes| source.get(..bytes as usize))
        {
            writeln!(f, "      | {:1$}^", "", before.chars().count())?;
        }
    }
    Ok(())
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write_place(f, &self.side.stack, &self.message)?;
        writeln!(f, "by {}", self.side.work_item)?;
        if let Some(Side { action, stack, work_item }) = &self.other {
            let text = match self.kind {
                Kind::Race => format!("nothing orders it after this {action} by {work_item}"),
                Kind::Divergence if action == "return" => format!("{work_item} has returned"),
                Kind::Divergence => format!("{work_item} is at this {action} instead"),
                _ if *work_item == self.side.work_item => format!("this {action} depends on it"),
                _ => format!("this {action} by {work_item} depends on it"),
            };
            write_place(f, stack, &text)?;
        }
        write!(f, "in kernel `{}`, {}", self.kernel, plural(self.count, "time"))?;
        if self.side.stack.is_empty() {
            f.write_str("\nthe module has no line for this; compile it with -g")?;
        }
        Ok(())
    }
}
