//! What a launch has done wrong: the first time at each place, and how often.

use rustc_hash::FxHashMap;
use serde::Serialize;

/// By linear ids.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct WorkItem {
    pub group: u64,
    pub local: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    OutOfBounds,
    /// The access is within its object, but not within the member or row that its pointer was derived from.
    #[serde(rename = "out-of-bounds")]
    OutOfMember,
    Misaligned,
    UseAfterFree,
    ReadOnly,
    Mapped,
    /// The address is in no memory that the kernel can reach.
    WildPointer,
    Race,
    Divergence,
    Unwritten,
}

/// Some bytes of an object, or beyond it.
#[derive(Clone, Copy)]
pub struct Part {
    pub object: usize,
    pub offset: i64,
    pub bytes: u64,
}

pub enum Subject {
    /// The site says it all.
    None,
    Part(Part),
    Texel {
        object: usize,
        coordinates: Vec<f64>,
    },
    /// So many of a group of this size have reached the site.
    Attendance {
        present: usize,
        size: usize,
        is_sub_group: bool,
    },
}

/// The other side of a race, the use of unwritten memory, or a work-item that has missed a barrier.
#[derive(Clone, Copy)]
pub struct Other {
    /// Absent if the work-item has returned.
    pub site: Option<u32>,
    pub item: WorkItem,
}

pub struct Finding {
    pub kind: Kind,
    pub site: u32,
    pub item: WorkItem,
    pub subject: Subject,
    pub other: Option<Other>,
}

#[derive(Default)]
pub struct Findings {
    /// Each with its count.
    pub list: Vec<(Finding, u64)>,
    positions: FxHashMap<(Kind, [u32; 2]), usize>,
}

impl Findings {
    #[cold]
    pub fn add(&mut self, finding: Finding) {
        // A race is between two places, whichever came first. All else is at one.
        let other = finding.other.and_then(|other| other.site).filter(|_| finding.kind == Kind::Race);
        let mut sites = [finding.site, other.unwrap_or(finding.site)];
        sites.sort_unstable();
        let position = *self.positions.entry((finding.kind, sites)).or_insert_with(|| {
            self.list.push((finding, 0));
            self.list.len() - 1
        });
        self.list[position].1 += 1;
    }
}
