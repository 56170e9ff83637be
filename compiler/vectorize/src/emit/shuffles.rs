//! Shuffles of whole vectors, above all between records in memory order and a vector for each of their fields:
//!
//! ```text
//! x0 y0 x1 y1 | x2 y2 x3 y3     deinterleave =>     x0 x1 x2 x3 | y0 y1 y2 y3
//! ```

use weft_ir::*;

/// The vector whose lane `i` is element `source(i)` of all of `vectors`, laid end to end.
pub fn select_lanes(b: &mut Builder<'_>, vectors: &[Value], source: impl Fn(usize) -> usize) -> Value {
    let lanes = usize::from(b.ty(vectors[0]).lanes);
    let mut used: Vec<usize> = (0..lanes).map(|lane| source(lane) / lanes).collect();
    used.sort_unstable();
    used.dedup();
    // A shuffle takes two vectors. The first round takes two sources, and each later one adds another to the result.
    let mut result = vectors[used[0]];
    for (round, &next) in used.iter().enumerate().skip(usize::from(used.len() > 1)) {
        let pick = |lane: usize| match source(lane) {
            element if round <= 1 && element / lanes == used[0] => element % lanes,
            element if element / lanes == next => lanes + element % lanes,
            _ => lane,
        };
        result = b.shuffle(result, vectors[next], &(0..lanes).map(|lane| pick(lane) as u64).collect::<Vec<_>>());
    }
    result
}

/// The vector whose lane `i` is lane `source(i)` of `vector`.
pub fn permute(b: &mut Builder<'_>, vector: Value, source: impl Fn(usize) -> usize) -> Value {
    select_lanes(b, &[vector], source)
}

/// Field `field` of records that have as many fields as there are `vectors`. Halving while that number is even
/// lets the fields share their first steps.
pub fn deinterleave(b: &mut Builder<'_>, vectors: &[Value], field: usize) -> Value {
    match vectors.len() {
        1 => vectors[0],
        fields if fields % 2 == 1 => select_lanes(b, vectors, |lane| lane * fields + field),
        _ => {
            let half: Values =
                vectors.chunks(2).map(|pair| select_lanes(b, pair, |lane| 2 * lane + field % 2)).collect();
            deinterleave(b, &half, field / 2)
        }
    }
}

/// The inverse of [`deinterleave`], for all fields.
pub fn interleave(b: &mut Builder<'_>, fields: &[Value]) -> Values {
    let (count, lanes) = (fields.len(), usize::from(b.ty(fields[0]).lanes));
    if count == 1 {
        return fields.into();
    }
    if count % 2 == 1 || count == 2 {
        let source = |element: usize| element % count * lanes + element / count;
        return (0..count).map(|part| select_lanes(b, fields, |lane| source(part * lanes + lane))).collect();
    }
    let [evens, odds] =
        [0, 1].map(|first| interleave(b, &fields[first..].iter().copied().step_by(2).collect::<Values>()));
    evens.iter().zip(&odds).flat_map(|(&even, &odd)| interleave(b, &[even, odd])).collect()
}

/// The vectors, end to end. Their number is a power of two.
pub fn concatenate(b: &mut Builder<'_>, vectors: &[Value]) -> Value {
    if let [only] = *vectors {
        return only;
    }
    let (low, high) = vectors.split_at(vectors.len() / 2);
    let (low, high) = (concatenate(b, low), concatenate(b, high));
    b.shuffle(low, high, &(0..2 * u64::from(b.ty(low).lanes)).collect::<Vec<_>>())
}

pub fn slice(b: &mut Builder<'_>, vector: Value, first: usize, lanes: usize) -> Value {
    if usize::from(b.ty(vector).lanes) == lanes {
        return vector;
    }
    b.shuffle(vector, vector, &(first as u64..(first + lanes) as u64).collect::<Vec<_>>())
}

/// The lanes of `table` that the `i32` lanes of `indices` name, modulo its length.
pub fn pick(b: &mut Builder<'_>, table: Value, mut indices: Value) -> Value {
    let ty = b.ty(table).by(b.ty(indices).lanes);
    if ty.lane_bits() == 64 {
        indices = b.convert(Convert::ZExt, Scalar::I64, indices);
    }
    b.inst(Op::Permute, ty, &[table, indices])
}
