//! Cutting a slot into pieces of at most eight bytes, each of which becomes a variable.
//!
//! A cut falls at the end of an access, but one inside a 32-bit word only if no access lies across it: a word that
//! is also written byte by byte stays a word. Any layout is right; a good one needs no shifts.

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
            let by = to_offset - offset;
            let moved = within.map(|span| Span { start: span.start + by, end: span.end + by, ty: span.ty });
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
        let mut cuts: SmallVec<[i64; 4]> = cluster.iter().flat_map(|span| [span.start, span.end]).collect();
        cuts.retain(|&mut cut| cut % 4 == 0 || cut == first.start || cut == end);
        cuts.sort_unstable();
        cuts.dedup();
        for ends in cuts.windows(2) {
            let (start, end) = (ends[0], ends[1]);
            match cluster.binary_search_by_key(&(start, end), |span| (span.start, span.end)) {
                Ok(exact) => pieces.push(cluster[exact]),
                Err(_) => pieces.extend(aligned_spans(start, end)),
            }
        }
        (covered, rest) = (end.max(0), later);
    }
    if slot.is_copied_from {
        pieces.extend(aligned_spans(covered, size as i64));
    }
    pieces
}
