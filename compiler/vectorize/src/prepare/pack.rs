//! Joins the bytes or shorts that fill a word, as in a `uchar4`, into one access and some shifts.
//!
//! Four loads with a stride of 4 bytes become one contiguous load of words. **Every byte of the word must be accessed**, by
//! members of one [cluster](crate::analysis::clusters), so nothing more is read or written than before. The snapshot
//! `strides.cl` has a `uchar4` that is joined and three bytes that are not.

use super::index::Site;
use super::rewrite;
use crate::analysis::clusters;
use rustc_hash::FxHashMap;
use std::cell::LazyCell;
use weft_ir::analysis::{Affine, Cfg, Induction, Linear};
use weft_ir::*;
use weft_opt::Known;

/// From this many members on, a record is too long for shuffles anyway.
const MAX_RAGGED: usize = 16;

pub fn pack_narrow_accesses(func: &mut Function, known: &Known) {
    // The members of each word, under the instruction at which their cluster runs.
    let mut words = FxHashMap::<Value, Vec<Vec<Site>>>::default();
    let mut packed = EntitySet::new();
    let steps = LazyCell::new(|| counter_steps(func));
    for block in func.blocks.keys() {
        let is_narrow = |site: &Site| site.access.width != Width::Full && !overlaps_neighbour(func, site, &steps);
        for cluster in clusters(func, block, known, is_narrow) {
            let per_word = 4 / cluster.sites[0].bytes() as usize;
            // The words of six-byte records, say, would not be aligned with each other, and would take a gather.
            let is_ragged = cluster.sites.len() % per_word != 0 && cluster.sites.len() < MAX_RAGGED;
            for word in cluster.sites.chunks_exact(per_word).filter(|_| !is_ragged) {
                if word.is_sorted_by(|low, high| low.offset + low.bytes() == high.offset) {
                    words.entry(cluster.at).or_default().push(word.to_vec());
                    packed.extend(word.iter().map(|site| site.inst));
                }
            }
        }
    }
    if words.is_empty() {
        return;
    }
    let mut renames = Renames::default();
    // The word that each list of loads has become. A copy of a `uchar4` stores that as it is.
    let mut loaded = FxHashMap::<Vec<Value>, Value>::default();
    rewrite(func, |b, inst| {
        for word in words.remove(&inst).unwrap_or_default() {
            let whole = Site { access: Access { width: Width::Full, ..word[0].access }, ..word[0] };
            let bits = 8 * word[0].bytes();
            let shifts = (0..).step_by(bits as usize);
            let copied = loaded.get(&Vec::from_iter(word.iter().filter_map(|site| site.stored))).copied();
            let join = |_| {
                word.iter().zip(shifts.clone()).fold(b.int(Type::I32, 0), |low, (site, shift)| {
                    let part = b.binary_imm(Binary::And, site.stored.unwrap_or(low), (1 << bits) - 1);
                    let part = b.binary_imm(Binary::Shl, part, shift);
                    b.binary(Binary::Or, low, part)
                })
            };
            let stored = copied.or_else(|| whole.stored.map(join));
            let value = Site { stored, ..whole }.emit(b);
            if stored.is_none() {
                loaded.insert(word.iter().map(|site| site.inst).collect(), value);
            }
            for (site, shift) in word.iter().zip(shifts).filter(|_| stored.is_none()) {
                let part = b.binary_imm(Binary::LShr, value, shift);
                renames.insert(site.inst, b.binary_imm(Binary::And, part, (1 << bits) - 1));
            }
        }
        packed.contains(inst).then_some(inst)
    });
    func.rename(&renames);
}

/// The induction variables that have constant steps.
fn counter_steps(func: &Function) -> FxHashMap<Value, i64> {
    let cfg = Cfg::new(func);
    let inductions = cfg.order.iter().flat_map(|&block| Induction::all(func, &cfg, block));
    inductions.filter_map(|induction| Some((induction.param, induction.constant_step(func)?))).collect()
}

/// Whether the next work-item's or iteration's access starts less than a word further on, as in a filter's window. A
/// vector of such words would take a gather, while each byte or short is one contiguous load.
fn overlaps_neighbour(func: &Function, site: &Site, steps: &FxHashMap<Value, i64>) -> bool {
    const DEPTH: u32 = 8;
    let parts = |value: Value| Linear::ignoring_sizes(func, value);
    let mut address = Affine::expanding(func, site.base, DEPTH, &parts);
    if let Some((index, scale)) = site.index {
        address.add(func, index, scale.into(), DEPTH, &parts);
    }
    let step_of = |value: Value| match func[value].op {
        Op::Query(Query::Axis(Axis::Lane, _)) => Some(1),
        _ => steps.get(&value).copied(),
    };
    let mut moves = address.terms.iter().filter_map(|&(value, bytes)| step_of(value)?.checked_mul(bytes));
    moves.any(|bytes| bytes.unsigned_abs() < 4)
}
