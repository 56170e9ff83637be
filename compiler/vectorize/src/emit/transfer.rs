//! Moves the data of one row of a cluster, where the lanes' addresses are evenly spaced.
//!
//! A strided cluster is a *record* for each lane, of which some *fields* are used. With 4 lanes and a stride of 3, loads
//! of fields `x` and `y` are three vectors of memory, which are then [shuffled](super::shuffles) apart:
//!
//! ```text
//! x0 y0 .. x1 | y1 .. x2 y2 | .. x3 y3 ..
//! ```
//!
//! A store masks off every gap. A load reads gaps where that spares it a mask, but **only between two elements that the
//! kernel reads**, since the buffer may end right after `y3`. The case `memory/record_tails.cl` has buffers that do.
//!
//! Local and private memory has a [margin](crate::MARGIN), so a load from it needs no mask at all. **That assumes that
//! some lane is active**, and so that the others are near it. The case `memory/local_edges.cl` goes to both ends.

use super::shuffles::{deinterleave, interleave, permute};
use super::{any, mask_bits};
use crate::analysis::AccessPattern;
use crate::frame::PRIVATE;
use crate::prepare::index::Site;
use weft_ir::*;

/// One row of a cluster. Its methods return what is loaded, for each site, and take addresses without the offsets.
#[derive(Clone, Copy)]
pub(super) struct Transfer<'a> {
    pub sites: &'a [Site],
    /// Empty for loads.
    pub stored: &'a [Value],
    pub mask: Value,
    pub lanes: u16,
    /// The address of some memory for taking vectors apart.
    pub scratch: Value,
    pub machine: &'a Description,
}

impl Transfer<'_> {
    /// `address` is the first lane's, and `step` the bytes to the next one's.
    pub(super) fn regular(&self, b: &mut Builder<'_>, pattern: AccessPattern, address: Value, step: i64) -> Values {
        match pattern {
            AccessPattern::Uniform => self.each(|site, stored| self.uniform(b, site, address, stored)),
            AccessPattern::Contiguous => self.each(|site, stored| {
                let address = b.ptr_add_imm(address, site.offset);
                move_vector(b, site.access, site.ty, address, self.mask, stored)
            }),
            AccessPattern::Reversed => self.each(|site, stored| self.reversed(b, site, address, stored)),
            AccessPattern::Strided(fields) => {
                // Sites that are a step or more apart belong to different records.
                let mut loaded = Values::new();
                let mut done = 0;
                while let Some(first) = self.sites.get(done) {
                    let end = self.sites.partition_point(|site| site.offset - first.offset < step);
                    let sites = &self.sites[done..end];
                    let stored = self.stored.get(done..end).unwrap_or_default();
                    loaded.extend(Transfer { sites, stored, ..*self }.records(b, address, fields));
                    done = end;
                }
                loaded
            }
            AccessPattern::Table(_) | AccessPattern::ByteTable(_) | AccessPattern::Scattered => {
                let offsets = b.func.lane_constant(Type::I32.by(self.lanes), |lane| lane.wrapping_mul(step as u64));
                self.scattered(b, address, offsets, 1)
            }
        }
    }

    /// Emits `transfer` twice: for when all lanes are active, and for when they are not.
    pub(super) fn unmasked_if_full(
        &self,
        b: &mut Builder<'_>,
        transfer: impl Fn(&mut Builder<'_>, Self) -> Values,
    ) -> Values {
        let all = b.int(b.ty(self.mask), 1);
        let inactive = b.not(self.mask);
        let is_partial = any(b, inactive);
        b.if_else(is_partial, Hint::None, |b, is_partial| {
            transfer(b, Self { mask: if is_partial { self.mask } else { all }, ..*self })
        })
    }

    /// Calls `transfer` with each site and what it stores, and collects what it loads.
    pub(super) fn each(&self, mut transfer: impl FnMut(&Site, Option<Value>) -> Option<Value>) -> Values {
        self.sites.iter().enumerate().filter_map(|(at, site)| transfer(site, self.stored.get(at).copied())).collect()
    }

    fn uniform(&self, b: &mut Builder<'_>, site: &Site, address: Value, stored: Option<Value>) -> Option<Value> {
        let address = b.ptr_add_imm(address, site.offset);
        let Some(mut value) = stored else { return Some(b.load(site.access, site.ty, address)) };
        if b.ty(value).is_vector() {
            // The last active lane wins, as it must if the lanes are the iterations of a loop.
            b.store(PRIVATE, self.scratch, value);
            let active = mask_bits(b, self.mask);
            let above = b.unary(Unary::Clz, active);
            let lane = b.binary_imm(Binary::Xor, above, (u64::BITS - 1).into());
            let offset = b.binary_imm(Binary::Shl, lane, site.ty.lane_bytes().ilog2().into());
            let cell = b.ptr_add(self.scratch, offset);
            value = b.load(PRIVATE, site.ty, cell);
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

    pub(super) fn permuted_mask(&self, b: &mut Builder<'_>, source: impl Fn(usize) -> usize) -> Value {
        let ty = b.ty(self.mask);
        if b.func[self.mask].op.is_constant() {
            let lanes: Vec<u64> =
                (0..ty.lanes.into()).filter_map(|lane| b.func.const_lane(self.mask, source(lane))).collect();
            return b.func.lane_constant(ty, |lane| lanes[lane as usize]);
        }
        // The lanes of a mask cannot be shuffled, but those of integers can.
        let words = b.pack(self.mask);
        let words = permute(b, words, source);
        b.unpack(ty, words)
    }

    /// The sites are fields of one record for each lane, and the records follow each other.
    fn records(&self, b: &mut Builder<'_>, address: Value, fields: usize) -> Values {
        let first = &self.sites[0];
        let lanes = usize::from(self.lanes);
        let field_of = |site: &Site| ((site.offset - first.offset) / site.bytes()) as usize;
        // In a store, the gaps are filled with any value, since they are masked off.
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

/// Stores a vector if there is one to be `stored`, and else loads one, whose clear lanes then hold anything.
pub(super) fn move_vector(
    b: &mut Builder<'_>,
    access: Access,
    lane: Type,
    address: Value,
    mask: Value,
    stored: Option<Value>,
) -> Option<Value> {
    let ty = lane.by(b.ty(mask).lanes);
    let is_whole = b.func.as_const(mask) == Some(1) || (stored.is_none() && access.space.is_unshared());
    let inst = match (stored, is_whole) {
        (None, true) => b.load(access, ty, address),
        (None, false) => b.inst(Op::MaskedLoad(access), ty, &[address, mask]),
        (Some(value), true) => b.inst(Op::Store(access), Type::VOID, &[address, value]),
        (Some(value), false) => b.inst(Op::MaskedStore(access), Type::VOID, &[address, mask, value]),
    };
    stored.is_none().then_some(inst)
}
