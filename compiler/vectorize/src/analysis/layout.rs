//! Which memory the lanes of an access touch, and so which instructions serve it.

use super::{Analysis, Cluster, Stride, runs};

/// The most elements from one lane to the next for which loading them all can beat a gather.
const MAX_INTERLEAVE: i64 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// One address for all.
    Same,
    Contiguous,
    Reversed,
    /// Every nth element: whole vectors are moved, and shuffled.
    Interleaved(usize),
    /// Anywhere in a table of this many registers, which are loaded and permuted.
    Table(usize),
    Scattered,
}

impl Layout {
    /// The layout that a cluster has, or likely has, with registers of `register_lanes`.
    pub fn of(cluster: &Cluster, analysis: &Analysis, register_lanes: u16) -> Self {
        let (site, members) = (&cluster.sites[0], cluster.sites.len() as i64);
        let Some(step) = Self::step(cluster, analysis).filter(|step| step % site.bytes() == 0) else {
            return Self::irregular(cluster, register_lanes);
        };
        match step / site.bytes() {
            0 => Self::Same,
            1 => Self::Contiguous,
            -1 => Self::Reversed,
            n @ 2..=MAX_INTERLEAVE if 2 * n <= members * i64::from(register_lanes) => Self::Interleaved(n as usize),
            _ => Self::irregular(cluster, register_lanes),
        }
    }

    /// The layout when nothing is known of the lanes' indices.
    pub fn irregular(cluster: &Cluster, register_lanes: u16) -> Self {
        let (lanes, sites) = (usize::from(register_lanes), &cluster.sites);
        // A gather costs by the lane, and a table by the register. Narrower registers permute more slowly too.
        let affordable = lanes * lanes / 16 * runs(sites, register_lanes).count() / sites.len();
        let registers = cluster.table.as_ref().map(|table| ((table.end - table.start) as usize).div_ceil(4 * lanes));
        registers
            .map(usize::next_power_of_two)
            .filter(|&count| count <= affordable)
            .map_or(Self::Scattered, Self::Table)
    }

    /// The exact or likely bytes from one lane's address to the next one's.
    pub fn step(cluster: &Cluster, analysis: &Analysis) -> Option<i64> {
        let site = &cluster.sites[0];
        let (driver, unit) = site.driver();
        let one_base = site.index.is_none() || analysis.stride(site.base) == Stride::UNIFORM;
        analysis.stride(driver).step().filter(|_| one_base)?.checked_mul(unit)
    }
}
