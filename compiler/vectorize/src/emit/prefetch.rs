//! Fetches what an access will touch in a later tile.
//!
//! A tile that walks down columns, or a work-group that takes a block of an image, has more streams than the hardware
//! follows, and each is only a line or two long. The distance is an estimate, which is safe since a prefetch never faults.

use super::Emitter;
use crate::analysis::{AccessPattern, Body, Cluster, Slope};
use crate::frame::CACHE_LINE;
use weft_ir::*;

/// How many tiles or work-groups ahead to fetch, at the least, and how many bytes.
const TILES_AHEAD: i64 = 2;
const BYTES_AHEAD: i64 = 256;

impl Emitter<'_, '_> {
    /// `address` is the first lane's, and `step` the bytes to the next one's.
    pub(super) fn prefetch(&mut self, cluster: &Cluster, pattern: AccessPattern, address: Value, step: i64) {
        let site = &cluster.sites[0];
        let (Some(axis), Some((index, scale)), Space::Global) =
            (self.context.prefetch_along, site.index, site.access.space)
        else {
            return;
        };
        // Where there is a loop, the accesses around it take too little of the time to be worth a duel.
        let Body { func, flow, .. } = self.body;
        let has_loop = flow.loops.loops.values().any(|data| func[data.header].hint != Hint::Cold);
        if has_loop && flow.loops.depth(flow.order[self.position]) == 0 {
            return;
        }
        let dimension = if axis == Axis::Lane { self.tile.lane_axis } else { 0 };
        let slope = Slope::along(self.body, self.divergence, index, Query::Axis(axis, dimension));
        if slope.is_zero() || !matches!(pattern, AccessPattern::Contiguous | AccessPattern::Strided(_)) {
            return;
        }
        let ids = if axis == Axis::Lane { self.tile.size()[usize::from(dimension)] as i64 } else { 1 };
        let per_id = self.slope_bytes(&slope, scale);
        let mut distance = self.b.binary_imm(Binary::Mul, per_id, ids * TILES_AHEAD);
        if self.b.func.as_signed(distance).is_some_and(|bytes| (0..BYTES_AHEAD).contains(&bytes)) {
            distance = self.b.int(Type::I64, BYTES_AHEAD);
        }
        let ahead = self.b.ptr_add(address, distance);
        for line in (0..step * i64::from(self.tile.width)).step_by(CACHE_LINE as usize) {
            let line = self.b.ptr_add_imm(ahead, site.offset + line);
            self.b.inst(Op::Prefetch, Type::VOID, &[line]);
        }
    }
}
