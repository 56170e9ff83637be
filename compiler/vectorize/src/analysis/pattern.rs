//! Where the addresses of an access's lanes lie, and so which instructions serve it.

use super::{Cluster, Divergence, Stride, adjacent_runs};
use weft_ir::{BYTE_GROUP, Description};

/// The most elements from one lane to the next for which loading them all can beat a gather.
const MAX_STRIDE: i64 = 16;
/// The picks up to which picking bytes beats permuting words.
const FEW_PICKS: usize = 4;
/// The size of table up to which it beats a gather.
const MOST_BYTES: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessPattern {
    /// `a[n]`: one scalar access.
    Uniform,
    /// `a[id]`: one vector access.
    Contiguous,
    /// `a[n - id]`: one vector access, and a shuffle.
    Reversed,
    /// `a[3 * id]`, with this many elements from lane to lane: as many vector accesses, and shuffles.
    Strided(usize),
    /// `table[x]`, where the table fits this many registers: it is loaded whole, and permuted.
    Table(usize),
    /// `bytes[x]`, where the table has at most this many entries: they are picked as bytes.
    ByteTable(u16),
    /// Anything else: a gather or a scatter.
    Scattered,
}

impl AccessPattern {
    /// The pattern that a cluster has, or [likely](Stride::Likely) has.
    pub fn of(cluster: &Cluster, divergence: &Divergence, machine: &Description) -> Self {
        let bytes = cluster.sites[0].bytes();
        let Some(step) = Self::step(cluster, divergence).filter(|step| step % bytes == 0) else {
            return Self::irregular(cluster, machine);
        };
        // Each vector that is moved must hold at least two elements that are wanted.
        let wanted = cluster.sites.len() as i64 * i64::from(machine.lanes);
        match step / bytes {
            0 => Self::Uniform,
            1 => Self::Contiguous,
            -1 => Self::Reversed,
            stride @ 2..=MAX_STRIDE if 2 * stride <= wanted => Self::Strided(stride as usize),
            _ => Self::irregular(cluster, machine),
        }
    }

    /// The pattern to use when nothing is known of the lanes' indices.
    pub fn irregular(cluster: &Cluster, machine: &Description) -> Self {
        let Some(table) = &cluster.table else { return Self::Scattered };
        let bytes = (table.end - table.start) as usize;
        let registers = bytes.div_ceil(machine.register_bytes() as usize).next_power_of_two();
        // Each site needs a lookup of its own, where one gather would serve a whole run of them.
        let gathers = adjacent_runs(&cluster.sites, machine).count();
        let affordable = machine.costs.table_registers * gathers / cluster.sites.len();
        let are_bytes = machine.has_narrow_lanes && cluster.sites[0].bytes() == 1;
        let entries = bytes.next_power_of_two().max(BYTE_GROUP);
        match registers <= affordable {
            true if are_bytes && entries <= FEW_PICKS * machine.costs.picked_bytes => Self::ByteTable(entries as u16),
            true => Self::Table(registers),
            false if are_bytes && entries * cluster.sites.len() <= MOST_BYTES * gathers && entries <= MOST_BYTES => {
                Self::ByteTable(entries as u16)
            }
            false => Self::Scattered,
        }
    }

    pub fn is_table(self) -> bool {
        matches!(self, Self::Table(_) | Self::ByteTable(_))
    }

    /// Whether it moves whole vectors, some of whose lanes may be masked off.
    pub fn is_whole_vectors(self) -> bool {
        matches!(self, Self::Contiguous | Self::Reversed | Self::Strided(_))
    }

    /// The exact or likely bytes from one lane's address to the next one's.
    pub fn step(cluster: &Cluster, divergence: &Divergence) -> Option<i64> {
        let site = &cluster.sites[0];
        let has_one_base = site.index.is_none() || divergence.stride(site.base) == Stride::UNIFORM;
        divergence.stride(site.position()).step().filter(|_| has_one_base)?.checked_mul(site.unit())
    }
}
