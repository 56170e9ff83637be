//! Whether a loop's iterations may run side by side, as far as memory goes.
//!
//! In lanes, a later iteration's load can run before an earlier one's store. So no store may touch what another
//! iteration of the same vector touches. For a store and any access, one of these must hold:
//!
//! | case | example | settled by |
//! |---|---|---|
//! | They reach different objects. | `out[i] = in[j]` | the launch, which says that the buffers do not overlap |
//! | They walk in step, a constant apart. | `a[i + 16] = a[i]` | the distance, which bounds the lanes |
//! | The load comes first, and is ahead. | `a[i] = a[i + 1]` | the order, which lanes keep |
//! | They walk in step, any distance apart. | `a[i + n] = a[i]` | a test ahead of the loop |
//! | They walk in step, and inner loops move them on. | `a[y * 640 + i] = 0`, for each `y` | their [footprints](super::footprint), which bound the lanes |
//! | They walk at different speeds. | `a[i] = a[n - i] * a[k]` | a test ahead of the loop that their paths do not meet |
//! | They are one store, in no inner loop. | `out[key[i]] = i` | a scatter, in which the last lane wins |
//! | Both keep their order. | `bins[key[i]]++` | [scalar steps](super::serial) |
//!
//! `tests/vectorize/cases/iterations.cl` shows each case fire and stand down, and the text case
//! `loops/overlapping_iterations.cl` runs them at every small distance.

use super::footprint::{Counters, Footprint};
use super::nest::{Iteration, Nest};
use crate::analysis::Origins;
use crate::prepare::index::{Site, locate};
use crate::tile::MAX_LANES;
use weft_ir::analysis::Affine;
use weft_ir::*;
use weft_opt::Known;

/// Each store is compared with every access.
const MAX_PAIRS: usize = 1 << 14;
const MAX_TESTS: usize = 12;
/// A longer stride times the lanes might wrap an index.
const MAX_STRIDE: u64 = 1 << 20;
/// An index that moves less than this many bytes cannot wrap on its way to or from a small object.
const MAX_PATH: i64 = 1 << 29;
/// No machine has fewer.
const FEWEST_LANES: u16 = 4;
const MAX_IN_ORDER: usize = 16;

pub struct Independence {
    pub max_lanes: u16,
    /// The loads that may read what their own iteration has stored.
    pub rereads: Vec<Value>,
    /// No load can read what the loop stores, so an iteration that runs twice does the same again.
    pub is_repeatable: bool,
    /// The accesses that must run for one iteration after another.
    pub in_order: Vec<Value>,
    /// The pairs of a store and an access whose distance must be tested, each with its stride.
    tests: Vec<[(Site, i64); 2]>,
}

/// An access that advances by the same number of bytes in each iteration.
pub struct Walk {
    /// Its base and its index without their constants, and its scale. Walks that agree on it are a constant apart.
    line: ([Affine; 2], u8),
    offset: i64,
    pub stride: i64,
    /// In bytes, if it is in an inner loop whose counters it uses.
    footprint: Option<Footprint>,
}

impl Walk {
    pub fn of(func: &Function, nest: &Nest, counters: &Counters<'_>, site: &Site, block: Block) -> Option<Self> {
        let (mut footprint, mut stride, mut uses_inner_counters) = (Footprint::default(), 0i64, false);
        let mut take_apart = |value: Value, bytes: i64| {
            let (own, mut sum) = counters.split(value, block, nest)?;
            uses_inner_counters |= !nest.own_blocks.contains(block) && sum != Nest::sum(func, value);
            footprint = footprint.plus(bytes, &own);
            stride = stride.checked_add(nest.growth(func, &sum, func.ty(value))?.checked_mul(bytes)?)?;
            let constant = func.ty(value).signed(std::mem::take(&mut sum.constant) as u64);
            Some((sum, constant.checked_mul(bytes)?))
        };
        let (base, base_offset) = take_apart(site.base, 1)?;
        let ((index, index_offset), scale) = match site.index {
            Some((index, scale)) => (take_apart(index, scale.into())?, scale),
            None => Default::default(),
        };
        let offset = base_offset.checked_add(site.offset + index_offset)?;
        let is_near = stride.unsigned_abs() < MAX_STRIDE && offset.unsigned_abs() < 1 << 30;
        let footprint = uses_inner_counters.then_some(footprint);
        is_near.then_some(Self { line: ([base, index], scale), offset, stride, footprint })
    }
}

impl Independence {
    pub fn of(
        func: &Function,
        nest: &Nest,
        counters: &Counters<'_>,
        origins: &Origins,
        known: &Known,
    ) -> Result<Self, &'static str> {
        let mut accesses = Vec::new();
        for (block, inst) in nest.insts(func) {
            let op = func[inst].op;
            if op.effect() == Effect::Pure || op == Op::Prefetch {
                continue;
            }
            let site = Site::of_any_type(func, inst).filter(|site| !site.access.volatile);
            let site = site.ok_or("it has an atomic, a call or a volatile access")?;
            let object = origins.reach(func, known, inst);
            accesses.push((site, block, object, Walk::of(func, nest, counters, &site, block)));
        }
        let stores = accesses.iter().enumerate().filter(|(_, (site, ..))| site.stored.is_some());
        if stores.clone().count() * accesses.len() > MAX_PAIRS {
            return Err("it has too many accesses to compare");
        }
        // A program that works in place may pass one buffer as both its `constant` input and its output.
        let constants = accesses.iter().filter(|(site, ..)| site.access.space == Space::Constant);
        let mut as_global =
            constants.map(|(site, ..)| origins.reach_as(func, known, site.inst, Op::Load(Access::new(Space::Global))));
        let is_repeatable = !as_global.any(|loaded| stores.clone().any(|(_, (_, _, stored, _))| stored.meets(&loaded)));
        let mut this =
            Self { max_lanes: u16::MAX, is_repeatable, rereads: Vec::new(), in_order: Vec::new(), tests: Vec::new() };
        for (place, (store, block, object, walk)) in stores {
            let is_in_inner_loop = !nest.own_blocks.contains(*block);
            let overlapping = accesses.iter().enumerate().filter(|(_, (_, _, own, _))| own.meets(object));
            for (other_place, (other, other_block, _, other_walk)) in overlapping {
                this.is_repeatable &= other.stored.is_some();
                if other.stored.is_none() && (other_place > place || is_in_inner_loop) {
                    this.rereads.push(other.inst);
                }
                let is_one_scatter = other.inst == store.inst && !is_in_inner_loop;
                let are_in_no_inner_loop = !is_in_inner_loop && nest.own_blocks.contains(*other_block);
                let loads_first = other.stored.is_none() && other_place < place && are_in_no_inner_loop;
                let is_settled = match (walk, other_walk) {
                    (Some(walk), Some(other_walk)) if walk.stride != 0 || other_walk.stride != 0 => {
                        this.settle([store, other], [walk, other_walk], loads_first)
                    }
                    _ => is_one_scatter,
                };
                if !is_settled && !this.in_order.contains(&store.inst) {
                    this.in_order.push(store.inst);
                }
            }
        }
        // The accesses that keep their order run after all the others, so whatever may touch their memory must join them.
        let mut next = 0;
        while let Some(&member) = this.in_order.get(next) {
            let (site, _, object, _) = accesses.iter().find(|(site, ..)| site.inst == member).expect("it is an access");
            for (other, _, own, _) in &accesses {
                let conflicts = own.meets(object) && site.stored.or(other.stored).is_some();
                this.in_order.extend((conflicts && !this.in_order.contains(&other.inst)).then_some(other.inst));
            }
            next += 1;
            if next > MAX_IN_ORDER {
                return Err("an iteration may touch memory that another writes");
            }
        }
        this.tests.retain(|[(store, _), _]| !this.in_order.contains(&store.inst));
        if this.tests.len() > MAX_TESTS { Err("too many of its pointers may overlap") } else { Ok(this) }
    }

    /// For a store and an access that both walk: bounds the lanes, or notes a test. Returns whether either will do.
    fn settle(&mut self, [store, other]: [&Site; 2], [walk, other_walk]: [&Walk; 2], loads_first: bool) -> bool {
        if walk.line == other_walk.line {
            let lanes = first_conflict([store, other], [walk, other_walk], loads_first);
            if lanes < FEWEST_LANES {
                return false;
            }
            self.max_lanes = self.max_lanes.min(lanes);
        } else if store.ty.is_vector() || other.ty.is_vector() {
            // Their indices may wrap, which would change the distance after it had been tested.
            return false;
        } else if walk.footprint.is_some() || other_walk.footprint.is_some() {
            return false;
        } else if other.stored.is_none() || other.inst < store.inst {
            self.tests.push([(*store, walk.stride), (*other, other_walk.stride)]);
        }
        true
    }

    /// Emits the test that an `i64` number of `iterations`, from `first` on, can run with this many at once.
    pub fn test(&self, b: &mut Builder<'_>, first: &mut Iteration<'_>, lanes: u16, iterations: Value) -> Value {
        let mut is_safe = b.bool(true);
        for pair in &self.tests {
            let [from, to] = pair.map(|(site, _)| address(b, first, &site));
            let distance = b.binary(Binary::Sub, to, from);
            let is_apart = match pair[0].1 == pair[1].1 {
                true => keep_their_distance(b, pair, distance, lanes),
                false => never_meet(b, pair, distance, iterations),
            };
            is_safe = b.binary(Binary::And, is_safe, is_apart);
        }
        is_safe
    }
}

/// For accesses with one stride, of which the second starts at `distance` from the first.
fn keep_their_distance(b: &mut Builder<'_>, pair: &[(Site, i64); 2], distance: Value, lanes: u16) -> Value {
    let [(first, stride), (second, _)] = pair;
    let longer = first.bytes().max(second.bytes());
    // The bytes that one of them covers in a vector's iterations.
    let span = stride.abs() * i64::from(lanes - 1) + longer;
    let shifted = b.binary_imm(Binary::Add, distance, span - 1);
    let is_near = b.compare_imm(Compare::ULt, shifted, 2 * span - 1);
    let is_apart = b.not(is_near);
    if longer > stride.abs() {
        return is_apart;
    }
    let is_in_place = b.compare_imm(Compare::Eq, distance, 0);
    b.binary(Binary::Or, is_apart, is_in_place)
}

/// The same for different strides: all that one touches lies below all that the other does.
fn never_meet(b: &mut Builder<'_>, pair: &[(Site, i64); 2], distance: Value, iterations: Value) -> Value {
    let steps = b.binary_imm(Binary::Sub, iterations, 1);
    let is_short = b.compare_imm(Compare::ULt, steps, MAX_PATH / pair[0].1.abs().max(pair[1].1.abs()));
    let reversed = b.binary_imm(Binary::Mul, distance, -1);
    let mut lies_below = |(lower, lower_stride): (Site, i64), upper_stride: i64, gap: Value| {
        let closed = b.binary_imm(Binary::Mul, steps, lower_stride.max(0) - upper_stride.min(0));
        let needed = b.binary_imm(Binary::Add, closed, lower.bytes());
        b.compare(Compare::SLe, needed, gap)
    };
    let first_is_lower = lies_below(pair[0], pair[1].1, distance);
    let second_is_lower = lies_below(pair[1], pair[0].1, reversed);
    let is_apart = b.binary(Binary::Or, first_is_lower, second_is_lower);
    b.binary(Binary::And, is_short, is_apart)
}

/// The fewest iterations apart at which a store and an access on one line may share a byte. If the second is a load
/// that comes first, it does no harm that a later iteration stores what it reads.
fn first_conflict(sites: [&Site; 2], [first, second]: [&Walk; 2], loads_first: bool) -> u16 {
    let [from, to] = [first, second].map(|walk| walk.footprint.clone().unwrap_or_default());
    let differences = to.plus(-1, &from);
    let share_a_byte =
        |distance: i64| differences.reaches(1 - sites[1].bytes() - distance..=sites[0].bytes() - 1 - distance);
    let conflicts = |&apart: &u16| {
        let moved = first.stride * i64::from(apart);
        let distance = second.offset - first.offset;
        share_a_byte(distance + moved) || (!loads_first && share_a_byte(distance - moved))
    };
    (1..MAX_LANES).find(conflicts).unwrap_or(u16::MAX)
}

pub fn address(b: &mut Builder<'_>, iteration: &mut Iteration<'_>, site: &Site) -> Value {
    let base = iteration.value(b, site.base);
    let start = b.ptr_add_imm(base, site.offset);
    let Some((index, scale)) = site.index else { return start };
    let index = iteration.value(b, index);
    locate(b, Some(start), index, scale.into())
}
