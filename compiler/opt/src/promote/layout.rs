//! Cutting a slot into pieces, each of which becomes a variable. Any layout is right; a good one needs no shifts.
//!
//! A vector stays whole if the other accesses to its bytes only pick its lanes. Other pieces are scalars. A cut falls at
//! the end of an access, but one inside a 32-bit word only if no access lies across it: a word that is also written byte
//! by byte stays a word.

use super::uses::{SlotUse, Span, Uses};
use crate::bulk::integer_for;
use smallvec::SmallVec;

/// Lets slots that are copied to one another learn each other's spans, so that they are cut alike.
pub fn share_spans(uses: &mut Uses) {
    let Uses { slots, links, .. } = uses;
    for &([one, other], size) in links.iter().rev().chain(links.iter()).chain(links.iter().rev()) {
        for ((to, to_offset), (from, offset)) in [(one, other), (other, one)] {
            let spans = &slots[from].spans;
            let first = spans.partition_point(|span| span.start < offset);
            let within = spans[first..].iter().take_while(|span| span.end <= offset + size);
            let moved = within.map(|span| span.shifted(to_offset - offset));
            moved.collect::<SmallVec<[Span; 8]>>().into_iter().for_each(|span| slots[to].add_span(span));
        }
    }
}

/// Covers `start..end` with aligned spans of 8, 4, 2 or 1 bytes.
pub fn aligned_spans(mut start: i64, end: i64) -> impl Iterator<Item = Span> {
    std::iter::from_fn(move || {
        let size = [8, 4, 2, 1].into_iter().find(|size| start % size == 0 && start + size <= end)?;
        start += size;
        Some(Span { start: start - size, end: start, ty: integer_for(size) })
    })
}

/// Sorted and disjoint. They cover every byte that may be read.
pub fn pieces(slot: &SlotUse, size: u64) -> SmallVec<[Span; 1]> {
    let mut pieces = SmallVec::new();
    let mut covered = 0;
    let mut rest = &slot.spans[..];
    while let Some(first) = rest.first() {
        let (mut end, mut count) = (first.end, 1);
        while let Some(overlapping) = rest.get(count).filter(|span| span.start < end) {
            (end, count) = (end.max(overlapping.end), count + 1);
        }
        let (cluster, later) = rest.split_at(count);
        if slot.is_copied_from {
            pieces.extend(aligned_spans(covered, first.start.min(size as i64)));
        }
        cut(cluster, end, &mut pieces);
        (covered, rest) = (end.max(0), later);
    }
    if slot.is_copied_from {
        pieces.extend(aligned_spans(covered, size as i64));
    }
    pieces
}

/// Adds the pieces for spans that overlap in a chain, up to `end`.
fn cut(cluster: &[Span], end: i64, pieces: &mut SmallVec<[Span; 1]>) {
    let start = cluster[0].start;
    if let Some(&whole) = cluster.iter().find(|span| span.ty.is_vector() && (span.start, span.end) == (start, end))
        && (whole.lane_size() == 4 || cluster.iter().all(|span| span.lane_size() == whole.lane_size()))
    {
        return pieces.push(whole);
    }
    let mut scalars: SmallVec<[Span; 4]> = cluster.iter().flat_map(|span| span.lanes()).collect();
    scalars.sort_by_key(|span| (span.start, span.end, !span.ty.is_float()));
    scalars.dedup_by(|later, earlier| later.has_ends_of(*earlier));
    let mut cuts: SmallVec<[i64; 4]> = scalars.iter().flat_map(|span| [span.start, span.end]).collect();
    cuts.retain(|&mut cut| cut % 4 == 0 || cut == start || cut == end);
    cuts.sort_unstable();
    cuts.dedup();
    for &[start, end] in cuts.array_windows() {
        match scalars.binary_search_by_key(&(start, end), |span| (span.start, span.end)) {
            Ok(exact) => pieces.push(scalars[exact]),
            Err(_) => pieces.extend(aligned_spans(start, end)),
        }
    }
}
