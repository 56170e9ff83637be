//! Picks the code for each [cluster](crate::analysis::clusters) of loads or stores, by what is known of its addresses.
//!
//! | the stride is | code |
//! |---|---|
//! | exact | The first lane's address alone is computed, for a [regular transfer](super::transfer). |
//! | likely | All indices are computed and compared with an evenly spaced vector. If the active lanes match, the same transfer runs. If not, the next row's does. |
//! | unknown | A [window](super::window), which a periodic index gets ahead of the row above, a [table lookup](super::lookup), a test for [nearby lanes](super::nearby), or a [gather or scatter](super::scattered). |

use super::transfer::Transfer;
use super::{Emitter, any, ramp};
use crate::analysis::{AccessPattern, Cluster, Periodic, Product, Slope, Stride, lies_nearby};
use crate::prepare::index::locate;
use weft_ir::*;

/// With a smaller step than this, the distances between a tile's lanes fit 32 bits.
const MAX_STEP: u64 = 1 << 24;
/// Each row's address is one to this many pitches from an earlier one's. Those multiples serve all accesses with that
/// pitch, and fit the addressing modes, so that few registers are needed.
const ROWS_PER_BASE: usize = 4;

impl Emitter<'_, '_> {
    pub(super) fn cluster(&mut self, cluster: &Cluster) {
        let joined = cluster.across_rows(self.body, self.divergence, self.context.machine);
        let rows =
            cluster.sites.iter().map(|site| self.divergence.copies(site.inst)).max().filter(|_| joined.is_none());
        let rows = rows.unwrap_or(1);
        let cluster = joined.as_ref().unwrap_or(cluster);
        let addresses = self.row_addresses(cluster, rows).unwrap_or_default();
        // A loop may be emitted twice.
        cluster.sites.iter().for_each(|site| self.values[site.inst].clear());
        for row in 0..rows {
            let loaded = self.cluster_row(cluster, row, addresses.get(row).copied());
            cluster.sites.iter().zip(loaded).for_each(|(site, value)| self.values[site.inst].push(value));
        }
    }

    /// The address of each row's first lane, if they are evenly spaced. No index but the first is then computed.
    fn row_addresses(&mut self, cluster: &Cluster, rows: usize) -> Option<Values> {
        let (index, scale) = cluster.index_on_uniform_base(self.divergence).filter(|_| rows > 1)?;
        let slope = Slope::between_rows(self.body, self.divergence, index)?;
        if !self.divergence.stride(index).is_exact() {
            return None;
        }
        let (base, position) = (self.get(cluster.sites[0].base, 0), self.get(index, 0));
        let mut addresses = Values::from_slice(&[locate(self.b, Some(base), position, scale.into())]);
        let pitch = self.slope_bytes(&slope, scale);
        for row in 1..rows {
            let back = (row - 1) % ROWS_PER_BASE + 1;
            let distance = self.b.binary_imm(Binary::Mul, pitch, back as i64);
            addresses.push(self.b.ptr_add(addresses[row - back], distance));
        }
        Some(addresses)
    }

    /// The bytes that an index with this slope moves an address by.
    pub(super) fn slope_bytes(&mut self, slope: &Slope, scale: u8) -> Value {
        let mut sum = self.b.int(Type::I32, 0);
        for Product { constant, factors } in &slope.terms {
            let product = factors.iter().fold(self.b.int(Type::I32, *constant), |product, &factor| {
                let mut factor = self.get(factor, 0);
                if self.b.ty(factor) == Type::I64 {
                    factor = self.b.convert(Convert::Wrap, Scalar::I32, factor);
                }
                self.b.binary(Binary::Mul, factor, product)
            });
            sum = self.b.binary(Binary::Add, product, sum);
        }
        let elements = self.b.convert(Convert::SExt, Scalar::I64, sum);
        self.b.binary_imm(Binary::Shl, elements, scale.ilog2().into())
    }

    /// Returns what is loaded, for each site. `address` is the first lane's, if it is at hand.
    fn cluster_row(&mut self, cluster: &Cluster, row: usize, address: Option<Value>) -> Values {
        let first = &cluster.sites[0];
        let machine = self.context.machine;
        let pattern = AccessPattern::of(cluster, self.divergence, machine);
        let is_exact = self.divergence.stride(first.position()).is_exact();
        let stored = self.stored_values(cluster, row, pattern == AccessPattern::Uniform && is_exact);
        let scratch = self.b.ptr_add_imm(self.context.frame, self.context.scratch);
        let transfer = Transfer {
            sites: &cluster.sites,
            stored: &stored,
            mask: self.mask,
            lanes: self.tile.lanes,
            scratch,
            machine,
        };

        if first.index.is_some() && self.divergence.stride(first.base) != Stride::UNIFORM {
            // A gather takes only one base, so each lane gets a whole address.
            let [bases, indices] = [first.base, first.position()].map(|value| self.vector(value, row));
            let addresses = locate(self.b, Some(bases), indices, first.unit());
            let null = self.b.int(Type::I64, 0);
            return transfer.scattered(self.b, null, addresses, 1);
        }
        let base = first.index.map(|_| self.get(first.base, row));
        let step = AccessPattern::step(cluster, self.divergence).filter(|_| !pattern.is_table());
        if let Some(step) = step.filter(|step| is_exact && step.unsigned_abs() < MAX_STEP) {
            let position = self.get(first.position(), row);
            let address = address.unwrap_or_else(|| locate(self.b, base, position, first.unit()));
            let loaded = if self.avoids_mask(cluster, pattern) {
                transfer.unmasked_if_full(self.b, |b, transfer| transfer.regular(b, pattern, address, step))
            } else {
                transfer.regular(self.b, pattern, address, step)
            };
            self.prefetch(cluster, pattern, address, step);
            return loaded;
        }
        let positions = self.vector(first.position(), row);
        if let Some(loaded) = base.and_then(|base| transfer.constant_window(self.b, base, positions)) {
            return loaded;
        }
        let access = Unsure { cluster, transfer, base, positions };
        if let Some(base) = base
            && let Some(periodic) = Periodic::of(self.func, cluster, self.divergence)
            && transfer.may_move(self.b, &periodic.window)
        {
            let (is_in_phase, index) = (self.is_in_phase(&periodic, row), self.first_lane(first.position(), row));
            return self.b.if_else(is_in_phase, Hint::Cold, |b, is_in_phase| match is_in_phase {
                true => transfer.move_window(b, &periodic.window, base, index),
                false => access.irregular(b),
            });
        }
        if let Some(base) = base.filter(|_| lies_nearby(self.func, cluster, self.divergence, machine)) {
            return transfer.load_nearby(self.b, base, positions);
        }
        match step.filter(|_| pattern != AccessPattern::Scattered) {
            Some(step) => self.test_stride(&access, pattern, step),
            None if self.avoids_mask(cluster, pattern) => {
                transfer.unmasked_if_full(self.b, |b, transfer| Unsure { transfer, ..access }.irregular(b))
            }
            None => access.irregular(self.b),
        }
    }

    /// Whether an access in a divergent branch should first test if it needs its mask. Often all lanes go one way.
    fn avoids_mask(&self, cluster: &Cluster, pattern: AccessPattern) -> bool {
        let machine = self.context.machine;
        let is_gather = pattern == AccessPattern::Scattered && cluster.sites[0].stored.is_none();
        let is_dearer = if is_gather {
            machine.costs.memory.has_slow_masked_gathers
        } else {
            pattern.is_whole_vectors() && cluster.masked_store_cost(machine) > 0.0
        };
        is_dearer && self.mask != self.all_lanes
    }

    /// What each site stores. If all lanes have `one_address`, a uniform value stays a scalar.
    fn stored_values(&mut self, cluster: &Cluster, row: usize, one_address: bool) -> Values {
        let stores = cluster.sites.iter().filter_map(|site| Some((site.stored?, row + usize::from(site.row))));
        let value = |(value, row): (Value, usize)| {
            let is_scalar = one_address && self.divergence.stride(value) == Stride::UNIFORM;
            if is_scalar { self.get(value, row) } else { self.vector(value, row) }
        };
        stores.map(value).collect()
    }

    /// Tests whether the active lanes' addresses are `step` bytes apart, and emits the code for both answers.
    fn test_stride(&mut self, access: &Unsure<'_>, pattern: AccessPattern, step: i64) -> Values {
        let &Unsure { cluster, transfer, base, positions } = access;
        let site = &cluster.sites[0];
        let first = self.b.inst(Op::Extract(0), self.func.ty(site.position()), &[positions]);
        let expected = ramp(self.b, first, step / site.unit(), transfer.lanes);
        let differs = self.b.compare(Compare::Ne, positions, expected);
        let differs = self.b.binary(Binary::And, differs, self.mask);
        let any_differs = any(self.b, differs);
        let is_regular = self.b.not(any_differs);

        self.b.if_else(is_regular, Hint::Cold, |b, is_regular| {
            if !is_regular {
                return access.irregular(b);
            }
            let address = locate(b, base, first, site.unit());
            let loaded = transfer.regular(b, pattern, address, step);
            let is_scalar = pattern == AccessPattern::Uniform;
            loaded.into_iter().map(|value| if is_scalar { b.splat(value, transfer.lanes) } else { value }).collect()
        })
    }
}

/// One row of a cluster whose addresses are not known to be evenly spaced.
struct Unsure<'a> {
    cluster: &'a Cluster,
    transfer: Transfer<'a>,
    /// Without one, the positions are whole addresses.
    base: Option<Value>,
    positions: Value,
}

impl Unsure<'_> {
    fn irregular(&self, b: &mut Builder<'_>) -> Values {
        let base = self.base.unwrap_or_else(|| b.int(Type::I64, 0));
        let unit = self.cluster.sites[0].unit();
        match (AccessPattern::irregular(self.cluster, self.transfer.machine), &self.cluster.table) {
            (pattern, Some(table)) if pattern.is_table() => {
                self.transfer.look_up(b, pattern, base, table, self.positions, unit)
            }
            _ => self.transfer.scattered(b, base, self.positions, unit as u8),
        }
    }
}
