//! Unrolls the loops in which each work-item walks along a row of its own, as in a matrix-vector product.
//!
//! ```c
//! for (j = 0; j < n; j++) sum += a[id * n + j];
//! ```
//!
//! One iteration reads one distant word for each lane, which takes a gather. A *strip* of eight iterations reads eight
//! adjacent words for each lane, which form a [cluster](crate::analysis::clusters) and move as vectors. So an unrolled
//! copy of the loop runs while a whole strip is left, and the original does the rest:
//!
//! ```c
//! for (j = 0; j < n && n - j >= 8; j += 8) { sum += a[id * n + j]; ... sum += a[id * n + j + 7]; }
//! for (; j < n; j++) sum += a[id * n + j];
//! ```
//!
//! The loads form a cluster only if their indices visibly differ by constants. They do if the counter is the whole
//! index, as in `row[j]`, or if one strip with a constant start is the whole loop. The example's do not:
//! `id * n + (j + 1)` must first be *regrouped* as `(id * n + j) + 1`. Stores are regrouped in the same way.
//!
//! A strip reads ahead, so **all its iterations must be certain to run**: the loop counts by one up to a limit that is
//! computed before it, and has no other branch. Nor may it have a sub-group operation, since lanes that shared an
//! iteration could now be in different loops. The snapshot `strips.cl` has such loops, and the case
//! `memory/short_rows.cl` checks the last strip.

use crate::analysis::{AccessPattern, Body, Divergence};
use crate::prepare::index::Site;
use crate::prepare::pack_narrow_accesses;
use rustc_hash::FxHashMap;
use weft_ir::analysis::{Affine, Induction, Linear, LoopData};
use weft_ir::*;
use weft_opt::Known;

/// The most instructions in a strip.
const MAX_STRIP_SIZE: usize = 400;
/// To beat gathers, a strip must read this many bytes for each lane.
const MIN_STRIP_BYTES: usize = 16;
/// A strip of 8- or 16-bit elements may read fewer bytes, if it has this many elements.
const MIN_NARROW_ELEMENTS: usize = 4;
/// How deep in an index the counter is looked for.
const MAX_DEPTH: u32 = 3;

/// The function with such loops unrolled, if it has any. `divergence` is for a tile of one register.
///
/// Indices are regrouped only if `regroups`, which the planner sets for a [style](crate::Style) that prefers vectors.
/// It is not the default because the transposes that follow can double a kernel's speed or lose a third of it,
/// depending on cache conflicts that the cost model does not see. Without it, a loop that needs regrouping is still
/// unrolled, but its loads remain gathers.
pub fn unroll_strips(body: &Body, divergence: &Divergence, machine: &Description, regroups: bool) -> Option<Function> {
    let mut unrolled: Option<Function> = None;
    for simple in body.flow.loops.loops.values().filter_map(|data| SimpleLoop::of(body, data)) {
        let clusters = body.clusters[body.flow.positions[simple.body_block] as usize].iter();
        let gathers =
            clusters.filter(|cluster| AccessPattern::of(cluster, divergence, machine) == AccessPattern::Scattered);
        // Bytes and shorts are stored one by one in any case.
        let gains = |site: &&Site| site.stored.is_none() || (regroups && site.bytes() >= 4);
        let sites = gathers.map(|cluster| &cluster.sites[0]).filter(gains);
        let walks: Vec<&Site> = sites.filter(|site| simple.walks_along(&body.func, site)).collect();
        let Some(bytes) = walks.iter().map(|site| site.bytes() as usize).max() else { continue };

        let size = body.func[simple.header].insts.len() + body.func[simple.body_block].insts.len();
        let affordable = 1 << (MAX_STRIP_SIZE / size).max(1).ilog2();
        let count = (machine.register_bytes() as usize / bytes).min(affordable).min(simple.trips.unwrap_or(usize::MAX));
        if count * bytes >= MIN_STRIP_BYTES || (bytes < 4 && count >= MIN_NARROW_ELEMENTS) {
            let indices = walks.iter().map(|site| site.position()).filter(|_| regroups).collect();
            let strip = Strip { count, indices };
            simple.unroll(unrolled.get_or_insert_with(|| body.func.clone()), &strip);
        }
    }
    let mut func = unrolled?;
    weft_opt::clean_up(&mut func);
    pack_narrow_accesses(&mut func, &Known::default());
    Some(func)
}

struct Strip {
    /// The number of iterations.
    count: usize,
    /// The indices to regroup. Each rises by one in each iteration, and is copied as its first value plus a constant.
    indices: Values,
}

/// `while (counter < limit) { body; counter++; }`, with one block for the body. A test by `<=` or `!=`, or one at the
/// loop's end, is not recognized.
struct SimpleLoop<'a> {
    data: &'a LoopData,
    preheader: Block,
    header: Block,
    body_block: Block,
    counter: &'a Induction,
    /// Signed or unsigned.
    less_than: Compare,
    limit: Value,
    /// Its number of iterations, if that is a constant.
    trips: Option<usize>,
}

impl<'a> SimpleLoop<'a> {
    fn of(body: &'a Body, data: &'a LoopData) -> Option<Self> {
        let func = &body.func;
        let &[header, body_block, _latch] = &data.blocks[..] else { return None };
        let Terminator::Branch(condition, [stay, _]) = &func[header].terminator else { return None };
        let (Op::Compare(less_than @ (Compare::SLt | Compare::ULt)), &[counter, limit]) =
            (func[*condition].op, &func[*condition].args[..])
        else {
            return None;
        };
        // `inductions` has those of every loop, and an outer loop's counter stands still in this one.
        if !func[header].params.contains(&counter) {
            return None;
        }
        let counter = body.inductions.get(&counter).filter(|counter| counter.constant_step(func) == Some(1))?;
        let is_simple = *stay == body_block.into()
            && matches!(func[body_block].terminator, Terminator::Jump(_))
            && func[header].insts.iter().all(|&inst| func[inst].op.effect() == Effect::Pure)
            && func[body_block].insts.iter().all(|&inst| !func[inst].op.is_convergent());
        if !is_simple || !is_defined_outside(func, limit, data) {
            return None;
        }
        let start = counter.start.and_then(|start| func.as_signed(start)).filter(|&start| start >= 0);
        let trips = start.zip(func.as_signed(limit)).and_then(|(start, end)| end.checked_sub(start)?.try_into().ok());
        let (preheader, _) = body.flow.cfg.entries(header).next()?;
        Some(Self { data, preheader, header, body_block, counter, less_than, limit, trips })
    }

    /// Whether `site` accesses the next element in each iteration.
    fn walks_along(&self, func: &Function, site: &Site) -> bool {
        let Some((index, scale)) = site.index else { return false };
        let parts = |value: Value| match func[value].op {
            _ if is_defined_outside(func, value, self.data) => None,
            Op::Convert(Convert::Wrap) => Some(Linear { terms: [(func[value].args[0], 1)][..].into(), constant: 0 }),
            _ => Linear::of(func, value),
        };
        let sum = Affine::expanding(func, index, MAX_DEPTH, &parts);
        let counter = self.counter.param;
        i64::from(scale) == site.bytes()
            && sum.factor_of(counter) == 1
            && sum.terms.iter().all(|&(term, _)| term == counter || is_defined_outside(func, term, self.data))
    }

    /// Puts strips ahead of the loop.
    fn unroll(&self, func: &mut Function, strip: &Strip) {
        let mut b = Builder::new(func, self.preheader);
        if self.trips == Some(strip.count) {
            // One strip is all there is. The header stays for the values that it passes to the exit.
            let start = b.func[self.preheader].terminator.edges()[0].args.clone();
            let end = self.copy_iterations(&mut b, start, strip);
            b.jump(self.header, &end);
            let exit = b.func[self.header].terminator.edges()[1].clone();
            b.func[self.header].terminator = Terminator::Jump(exit);
            return;
        }
        let params = b.func[self.header].params.clone();
        let (strip_header, state) = b.block_like(&params);
        b.func[self.preheader].terminator.edges_mut()[0].to = strip_header;

        b.block = strip_header;
        let counter = state[self.counter.position];
        let is_running = b.compare(self.less_than, counter, self.limit);
        let left = b.binary(Binary::Sub, self.limit, counter);
        let too_few = b.compare_imm(Compare::ULt, left, strip.count as i64);
        let enough = b.not(too_few);
        let has_whole_strip = b.binary(Binary::And, is_running, enough);
        let strip_body = b.func.add_block();
        b.branch(has_whole_strip, strip_body, Edge::new(self.header, &state));

        b.block = strip_body;
        let next = self.copy_iterations(&mut b, state, strip);
        b.jump(strip_header, &next);
    }

    /// Emits a strip's iterations, given the header's parameters for the first. Returns those for the one after the
    /// last.
    fn copy_iterations(&self, b: &mut Builder<'_>, mut state: Values, strip: &Strip) -> Values {
        let insts = [&b.func[self.header].insts[..], &b.func[self.body_block].insts].concat();
        let passed_back = b.func[self.body_block].terminator.edges()[0].args.clone();
        let mut first_indices = FxHashMap::default();
        for iteration in 0..strip.count as i64 {
            let mut copies: FxHashMap<Value, Value> = b.func[self.header].params.iter().copied().zip(state).collect();
            for &inst in &insts {
                let Inst { op, ty, args, location } = b.func[inst].clone();
                let args: Values = args.iter().map(|arg| *copies.get(arg).unwrap_or(arg)).collect();
                b.location = location;
                let copy = match first_indices.get(&inst) {
                    Some(&first) => b.binary_imm(Binary::Add, first, iteration),
                    None => b.inst(op, ty, &args),
                };
                if strip.indices.contains(&inst) {
                    first_indices.entry(inst).or_insert(copy);
                }
                copies.insert(inst, copy);
            }
            state = passed_back.iter().map(|arg| *copies.get(arg).unwrap_or(arg)).collect();
        }
        state
    }
}

fn is_defined_outside(func: &Function, value: Value, data: &LoopData) -> bool {
    data.blocks.iter().all(|&block| !func[block].params.contains(&value) && !func[block].insts.contains(&value))
}
