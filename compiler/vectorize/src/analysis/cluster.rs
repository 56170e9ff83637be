//! Finds accesses that differ only by a constant offset and can run together, such as the parts of a `float4`.

use crate::prepare::index::Site;
use smallvec::{SmallVec, smallvec};
use weft_ir::*;

/// The most bytes from a cluster's first offset to its last, and the most clusters that are open at once.
const REACH: i64 = 128;
const OPEN: usize = 8;

/// Loads, or stores, of one size, by rising offset.
pub struct Cluster {
    pub sites: SmallVec<[Site; 1]>,
    /// Where all of them may run: at the first load, or the last store.
    pub at: Value,
}

impl Cluster {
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
            found.push(Cluster { sites: smallvec![site], at: inst });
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
