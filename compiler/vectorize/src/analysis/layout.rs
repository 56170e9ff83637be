//! Which memory the lanes of an access touch, and so which instructions serve it.

use super::{Analysis, Cluster, Stride};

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
    Scattered,
}

impl Layout {
    /// The layout that a cluster has, or likely has, with registers of `register_lanes`.
    pub fn of(cluster: &Cluster, analysis: &Analysis, register_lanes: u16) -> Self {
        let (site, members) = (&cluster.sites[0], cluster.sites.len() as i64);
        let Some(step) = Self::step(cluster, analysis).filter(|step| step % site.bytes() == 0) else {
            return Self::Scattered;
        };
        match step / site.bytes() {
            0 => Self::Same,
            1 => Self::Contiguous,
            -1 => Self::Reversed,
            n @ 2..=MAX_INTERLEAVE if 2 * n <= members * i64::from(register_lanes) => Self::Interleaved(n as usize),
            _ => Self::Scattered,
        }
    }

    /// The exact or likely bytes from one lane's address to the next one's.
    pub fn step(cluster: &Cluster, analysis: &Analysis) -> Option<i64> {
        let site = &cluster.sites[0];
        let (driver, unit) = site.driver();
        let one_base = site.index.is_none() || analysis.stride(site.base) == Stride::UNIFORM;
        analysis.stride(driver).step().filter(|_| one_base)?.checked_mul(unit)
    }
}
