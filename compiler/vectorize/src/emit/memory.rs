//! Loads and stores, a cluster at a time.

use super::butterfly::{Butterfly, Records};
use super::shuffles::{deinterleave, interleave, permute};
use super::{Emitter, any, mask_bits, ramp};
use crate::analysis::{Cluster, Layout, Slope, Stride};
use crate::prepare::index::Site;
use weft_ir::*;

impl Emitter<'_, '_> {
    pub(super) fn cluster(&mut self, cluster: &Cluster) {
        let joined = cluster.across_rows(self.body, self.analysis, self.place.register_lanes);
        let rows = cluster.sites.iter().map(|site| self.rows(site.inst)).max().filter(|_| joined.is_none());
        let (cluster, rows) = (joined.as_ref().unwrap_or(cluster), rows.unwrap_or(1));
        let addresses = self.row_addresses(cluster, rows).unwrap_or_default();
        for row in 0..rows {
            let loaded = self.cluster_row(cluster, row, addresses.get(row).copied());
            cluster.sites.iter().zip(loaded).for_each(|(site, value)| self.values[site.inst].push(value));
        }
    }

    /// The address of each row's first lane, if they are evenly spaced. No index but the first is then computed.
    fn row_addresses(&mut self, cluster: &Cluster, rows: usize) -> Option<Values> {
        /// So many rows share a register, and the others' distances from it are the same for all accesses alike.
        const SHARING: usize = 4;
        let (index, scale) = cluster.index_by_rows(self.analysis).filter(|_| rows > 1)?;
        let slope = Slope::between_rows(self.body, self.analysis, index)?;
        if !self.analysis.stride(index).is_exact() {
            return None;
        }
        let (base, position) = (self.get(cluster.sites[0].base, 0), self.get(index, 0));
        let mut addresses = Values::from_slice(&[locate(self.b, Some(base), position, scale.into())]);
        let pitch = self.slope_bytes(&slope, scale);
        for row in 1..rows {
            let back = (row - 1) % SHARING + 1;
            let distance = self.b.binary_imm(Binary::Mul, pitch, back as i64);
            addresses.push(self.b.ptr_add(addresses[row - back], distance));
        }
        Some(addresses)
    }

    pub(super) fn slope_bytes(&mut self, slope: &Slope, scale: u8) -> Value {
        let mut sum = self.b.int(Type::I32, 0);
        for (constant, factors) in &slope.0 {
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

    /// `address` is the first lane's, if it is at hand.
    fn cluster_row(&mut self, cluster: &Cluster, row: usize, address: Option<Value>) -> Values {
        let (first, lanes) = (&cluster.sites[0], self.tile.lanes);
        let (driver, unit) = first.driver();
        let layout = Layout::of(cluster, self.analysis, self.place.register_lanes);
        let step = Layout::step(cluster, self.analysis);
        let is_exact = self.analysis.stride(driver).is_exact();
        let mut stored = Values::new();
        for (value, row) in cluster.sites.iter().filter_map(|site| Some((site.stored?, row + usize::from(site.row)))) {
            let is_scalar = layout == Layout::Same && is_exact && self.analysis.stride(value) == Stride::UNIFORM;
            stored.push(if is_scalar { self.get(value, row) } else { self.vector(value, row) });
        }
        let scratch = self.b.ptr_add_imm(self.place.frame, self.place.scratch);
        let transfer = Transfer {
            sites: &cluster.sites,
            stored: &stored,
            mask: self.mask,
            lanes,
            scratch,
            register_lanes: self.place.register_lanes,
        };

        let base = match first.index {
            Some(_) if self.analysis.stride(first.base) != Stride::UNIFORM => {
                let (bases, indices) = (self.vector(first.base, row), self.vector(driver, row));
                let (addresses, null) = (locate(self.b, Some(bases), indices, unit), self.b.int(Type::I64, 0));
                return transfer.scattered(self.b, null, addresses, 1);
            }
            Some(_) => Some(self.get(first.base, row)),
            None => None,
        };
        let is_table = matches!(layout, Layout::Table(_));
        if let Some(step) = step.filter(|step| is_exact && !is_table && step.unsigned_abs() < 1 << 24) {
            let position = self.get(driver, row);
            let address = address.unwrap_or_else(|| locate(self.b, base, position, unit));
            let loaded = transfer.regular(self.b, layout, address, step);
            self.prefetch(cluster, layout, address, step);
            return loaded;
        }
        let positions = self.vector(driver, row);
        let origin = base.unwrap_or_else(|| self.b.int(Type::I64, 0));
        let irregular =
            |b: &mut Builder<'_>| match (Layout::irregular(cluster, transfer.register_lanes), &cluster.table) {
                (Layout::Table(_), Some(table)) => transfer.look_up(b, origin, table, positions, unit),
                _ => transfer.scattered(b, origin, positions, unit as u8),
            };
        let Some(step) = step.filter(|_| layout != Layout::Scattered && !is_table) else { return irregular(self.b) };
        let position = self.b.inst(Op::Extract(0), self.func.ty(driver), &[positions]);
        let expected = ramp(self.b, position, step / unit, lanes);
        let astray = self.b.compare(Compare::Ne, positions, expected);
        let astray = self.b.binary(Binary::And, astray, self.mask);
        let any_astray = any(self.b, astray);
        let in_step = self.b.not(any_astray);
        let has_windows = matches!(layout, Layout::Contiguous | Layout::Interleaved(2 | 4))
            && (step / unit).count_ones() == 1
            && transfer.register_lanes >= 8
            && !first.access.volatile;
        let records = base.filter(|_| has_windows).map(|base| Records { base, layout, step, unit });
        let butterfly =
            records.and_then(|records| Some((Butterfly::of(self.func, self.analysis, driver, 5)?, records)));
        self.b.if_else(in_step, if butterfly.is_some() { Hint::None } else { Hint::Cold }, |b, in_step| {
            match butterfly {
                _ if in_step => {}
                Some((kind, records)) => return transfer.butterfly(b, kind, records, positions, irregular),
                None => return irregular(b),
            }
            let address = locate(b, base, position, unit);
            let loaded = transfer.regular(b, layout, address, step);
            loaded.into_iter().map(|value| if layout == Layout::Same { b.splat(value, lanes) } else { value }).collect()
        })
    }
}

/// The address that an index stands for. Without a base, the position is the address.
pub(super) fn locate(b: &mut Builder<'_>, base: Option<Value>, position: Value, unit: i64) -> Value {
    let Some(base) = base else { return position };
    let index = b.convert(Convert::SExt, Scalar::I64, position);
    let bytes = b.binary_imm(Binary::Shl, index, unit.ilog2().into());
    b.ptr_add(base, bytes)
}

/// One row of a cluster. Its methods return what is loaded, for each site, and take addresses without the offsets.
pub(super) struct Transfer<'a> {
    pub sites: &'a [Site],
    /// Empty for loads.
    pub stored: &'a [Value],
    pub mask: Value,
    pub lanes: u16,
    pub scratch: Value,
    pub register_lanes: u16,
}

impl Transfer<'_> {
    pub(super) fn regular(&self, b: &mut Builder<'_>, layout: Layout, address: Value, step: i64) -> Values {
        match layout {
            Layout::Same => self.each(|site, stored| self.same(b, site, address, stored)),
            Layout::Contiguous => self.each(|site, stored| {
                let address = b.ptr_add_imm(address, site.offset);
                move_vector(b, site.access, site.ty, address, self.mask, stored)
            }),
            Layout::Reversed => self.each(|site, stored| self.reversed(b, site, address, stored)),
            Layout::Interleaved(fields) => {
                let (mut loaded, mut done) = (Values::new(), 0);
                while let Some(first) = self.sites.get(done) {
                    let end = self.sites.partition_point(|site| site.offset - first.offset < step);
                    let (sites, stored) = (&self.sites[done..end], self.stored.get(done..end).unwrap_or_default());
                    loaded.extend(Transfer { sites, stored, ..*self }.records(b, address, fields));
                    done = end;
                }
                loaded
            }
            Layout::Table(_) | Layout::Scattered => {
                let offsets = b.func.lane_constant(Type::I32.by(self.lanes), |lane| lane.wrapping_mul(step as u64));
                self.scattered(b, address, offsets, 1)
            }
        }
    }

    pub(super) fn each(&self, mut transfer: impl FnMut(&Site, Option<Value>) -> Option<Value>) -> Values {
        self.sites.iter().enumerate().filter_map(|(at, site)| transfer(site, self.stored.get(at).copied())).collect()
    }

    fn same(&self, b: &mut Builder<'_>, site: &Site, address: Value, stored: Option<Value>) -> Option<Value> {
        let address = b.ptr_add_imm(address, site.offset);
        let Some(mut value) = stored else { return Some(b.load(site.access, site.ty, address)) };
        if b.ty(value).is_vector() {
            // Unless they race, the active lanes all store the same.
            let private = Access::new(Space::Private);
            b.store(private, self.scratch, value);
            let active = mask_bits(b, self.mask);
            let lane = b.unary(Unary::Ctz, active);
            let offset = b.binary_imm(Binary::Shl, lane, site.ty.lane_bytes().ilog2().into());
            let cell = b.ptr_add(self.scratch, offset);
            value = b.load(private, site.ty, cell);
        }
        b.store(site.access, address, value);
        None
    }

    fn reversed(&self, b: &mut Builder<'_>, site: &Site, address: Value, stored: Option<Value>) -> Option<Value> {
        let last = usize::from(self.lanes) - 1;
        let lowest = b.ptr_add_imm(address, site.offset.wrapping_sub(last as i64 * site.bytes()));
        let mask = self.permuted_mask(b, |lane| last - lane);
        let stored = stored.map(|value| permute(b, value, |lane| last - lane));
        move_vector(b, site.access, site.ty, lowest, mask, stored).map(|value| permute(b, value, |lane| last - lane))
    }

    fn permuted_mask(&self, b: &mut Builder<'_>, source: impl Fn(usize) -> usize) -> Value {
        let ty = b.ty(self.mask);
        if b.func[self.mask].op.is_constant() {
            let lanes: Vec<u64> =
                (0..ty.lanes.into()).filter_map(|lane| b.func.const_lane(self.mask, source(lane))).collect();
            return b.func.lane_constant(ty, |lane| lanes[lane as usize]);
        }
        let words = b.pack(self.mask);
        let words = permute(b, words, source);
        b.unpack(ty, words)
    }

    /// The sites are fields of one record for each lane, and the records follow each other.
    fn records(&self, b: &mut Builder<'_>, address: Value, fields: usize) -> Values {
        let (first, lanes) = (&self.sites[0], usize::from(self.lanes));
        let field_of = |site: &Site| ((site.offset - first.offset) / site.bytes()) as usize;
        let mut values = vec![self.stored.first().copied(); fields];
        let mut used = vec![false; fields];
        for (at, site) in self.sites.iter().enumerate() {
            used[field_of(site)] = true;
            values[field_of(site)] =
                self.stored.get(at).map(|&value| b.convert(Convert::Bitcast, first.ty.scalar, value));
        }
        let stored = values.into_iter().collect::<Option<Values>>().map(|values| interleave(b, &values));
        // A gap may be read if it lies between two elements that are. What follows the last may be past the buffer.
        let reads_gaps = stored.is_none() && b.func.as_const(self.mask) == Some(1);
        let last_used = (lanes - 1) * fields + field_of(&self.sites[self.sites.len() - 1]);
        let mut parts = Values::new();
        for part in 0..fields {
            let is_read_whole = reads_gaps && (part + 1) * lanes <= last_used;
            let wanted = |lane: u64| is_read_whole || used[(part * lanes + lane as usize) % fields];
            let wanted = b.func.lane_constant(b.ty(self.mask), |lane| wanted(lane).into());
            let active = self.permuted_mask(b, |lane| (part * lanes + lane) / fields);
            let mask = b.binary(Binary::And, active, wanted);
            let address = b.ptr_add_imm(address, first.offset.wrapping_add((part * lanes) as i64 * first.bytes()));
            parts.extend(move_vector(
                b,
                first.access,
                first.ty,
                address,
                mask,
                stored.as_ref().map(|parts| parts[part]),
            ));
        }
        self.each(|site, stored| {
            let value = stored.is_none().then(|| deinterleave(b, &parts, field_of(site)))?;
            Some(b.convert(Convert::Bitcast, site.ty.scalar, value))
        })
    }
}

pub(super) fn move_vector(
    b: &mut Builder<'_>,
    access: Access,
    lane: Type,
    address: Value,
    mask: Value,
    stored: Option<Value>,
) -> Option<Value> {
    let ty = lane.by(b.ty(mask).lanes);
    let inst = match (stored, b.func.as_const(mask) == Some(1)) {
        (None, true) => b.load(access, ty, address),
        (None, false) => b.inst(Op::MaskedLoad(access), ty, &[address, mask]),
        (Some(value), true) => b.inst(Op::Store(access), Type::VOID, &[address, value]),
        (Some(value), false) => b.inst(Op::MaskedStore(access), Type::VOID, &[address, mask, value]),
    };
    stored.is_none().then_some(inst)
}
