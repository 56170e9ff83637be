//! Finds accesses that differ only by a constant offset and can run together, such as the parts of a `float4`.

use super::{Analysis, Body, Layout, Shape, Slope};
use crate::prepare::index::Site;
use smallvec::{SmallVec, smallvec};
use std::ops::Range;
use weft_ir::analysis::largest;
use weft_ir::*;

/// The most bytes from a cluster's first offset to its last, and the most clusters that are open at once.
const REACH: i64 = 128;
const OPEN: usize = 8;

/// Loads, or stores, of one size, by rising offset.
pub struct Cluster {
    pub sites: SmallVec<[Site; 1]>,
    /// Where all of them may run: at the first load, or the last store.
    pub at: Value,
    /// For loads from a small table: whole words that hold all that they can read, as offsets from the base.
    pub table: Option<Range<i64>>,
}

impl Cluster {
    /// What the loads can read of the object at their base, which has `extent` bytes.
    pub(super) fn reach(&self, func: &Function, extent: u64) -> Option<Range<i64>> {
        let (first, last) = (&self.sites[0], self.sites.last()?);
        let (index, scale) = first.index.filter(|_| first.stored.is_none() && !first.access.volatile)?;
        let is_aligned = i64::from(scale) >= first.bytes() && first.offset % first.bytes() == 0;
        let (mut start, mut end) = (0, extent as i64);
        if let Ok(largest) = i32::try_from(largest(func, index)) {
            start = first.offset.max(0);
            end = end.min(last.offset + last.bytes() + i64::from(largest) * i64::from(scale));
        }
        (is_aligned && start < end).then_some(start & !3..(end + 3) & !3)
    }

    /// The accesses of all of a tile's rows as one cluster, if they lie closer to each other than a row's lanes do.
    /// That turns a walk down columns into a transpose.
    pub fn across_rows(&self, body: &Body, analysis: &Analysis, register_lanes: u16) -> Option<Self> {
        let (first, rows) = (&self.sites[0], analysis.view.tile()?.rows);
        let is_spread =
            || matches!(Layout::of(self, analysis, register_lanes), Layout::Scattered | Layout::Interleaved(_));
        if rows == 1 || first.access.volatile || !is_spread() {
            return None;
        }
        let (index, scale) = self.index_by_rows(analysis)?;
        let pitch = Slope::between_rows(body, analysis, index)?.constant()? * i64::from(scale);
        let width = self.sites.last()?.offset + first.bytes() - first.offset;
        let of_row = |row: u16| {
            self.sites.iter().map(move |site| Site { offset: site.offset + pitch * i64::from(row), row, ..*site })
        };
        (pitch == width).then(|| Self { sites: (0..rows).flat_map(of_row).collect(), at: self.at, table: None })
    }

    /// The index and its scale, if nothing else tells one row's addresses from another's.
    pub fn index_by_rows(&self, analysis: &Analysis) -> Option<(Value, u8)> {
        self.sites[0].index.filter(|_| analysis.shape(self.sites[0].base) == Shape::UNIFORM)
    }
    fn admits(&self, site: &Site) -> bool {
        let key = |site: &Site| (site.access, site.base, site.index, site.bytes(), site.stored.is_some());
        let apart = |other: &Site| {
            let distance = site.offset.wrapping_sub(other.offset);
            distance != 0 && distance % site.bytes() == 0 && distance.unsigned_abs() < REACH as u64
        };
        key(&self.sites[0]) == key(site) && !site.access.volatile && self.sites.iter().all(apart)
    }

    /// Whether its members cannot move across `site`.
    fn conflicts(&self, site: &Site) -> bool {
        let own = &self.sites[0];
        site.access.volatile || own.stored.or(site.stored).is_some() && own.access.space.may_alias(site.access.space)
    }
}

/// Sorts the `wanted` accesses of `block` into clusters, most of which have one member.
pub fn clusters(func: &Function, block: Block, wanted: impl Fn(&Site) -> bool) -> Vec<Cluster> {
    let mut found = Vec::<Cluster>::new();
    let mut open = SmallVec::<[usize; OPEN]>::new();
    for &inst in &func[block].insts {
        let Some(site) = Site::of(func, inst) else {
            if func[inst].op.effect() != Effect::Pure {
                open.clear();
            }
            continue;
        };
        let home = open.iter().copied().find(|&index| found[index].admits(&site));
        open.retain(|index| home == Some(*index) || !found[*index].conflicts(&site));
        if let Some(cluster) = home.map(|index| &mut found[index]) {
            let position = cluster.sites.partition_point(|other| other.offset < site.offset);
            cluster.sites.insert(position, site);
            cluster.at = if site.stored.is_some() { inst } else { cluster.at };
        } else if wanted(&site) {
            if open.len() == OPEN {
                open.remove(0);
            }
            open.push(found.len());
            found.push(Cluster { sites: smallvec![site], at: inst, table: None });
        }
    }
    found
}

/// Cuts a cluster's sites into runs of adjacent words, each within one register of `register_lanes`.
pub fn runs(sites: &[Site], register_lanes: u16) -> impl Iterator<Item = &[Site]> {
    let longest = if sites[0].bytes() < 4 { 1 } else { (4 * i64::from(register_lanes) / sites[0].bytes()).max(1) };
    sites
        .chunk_by(|low, high| low.offset + low.bytes() == high.offset)
        .flat_map(move |run| run.chunks(longest as usize))
}
