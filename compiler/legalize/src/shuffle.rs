//! Moving lanes among any number of registers, with instructions that read one or two.

use crate::term::{Term, Terms};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::collections::BTreeSet;
use weft_ir::{BYTE_GROUP, Op, Scalar, Value};

/// For each lane of a result, the register and the lane that it comes from.
pub type Picks<'e> = SmallVec<[(Term<'e>, u16); 16]>;

type Pattern = SmallVec<[u64; 16]>;

/// Remembers its first steps, which the results of one transpose share. All must dominate the current block.
#[derive(Default)]
pub struct Shuffler<'e> {
    packed: FxHashMap<(Value, Value, u16, u16), Term<'e>>,
    /// The registers that are made of two [halves](crate::halves).
    pub joined: FxHashMap<[(Value, u16); 2], Term<'e>>,
}

impl<'e> Shuffler<'e> {
    /// Takes `n - 1` shuffles for `n` sources, but only `n log n` for all `n` results of a transpose, an interleave
    /// or a de-interleave.
    pub fn collect(&mut self, mut picks: Picks<'e>) -> Term<'e> {
        if picks[0].0.ty().is_narrow() {
            return self.collect_narrow(&picks);
        }
        let lanes = picks.len() as u16;
        // Where all lanes are the same, none has to move.
        (0..).zip(&mut picks).filter(|(_, pick)| pick.0.is_uniform()).for_each(|(lane, pick)| pick.1 = lane);
        loop {
            let sources = sources_of(&picks);
            let agreed = |bit: &u16| picks.iter().all(|pick| pick.1 & bit == picks[0].1 & bit);
            match (0..lanes.ilog2()).map(|power| 1 << power).find(agreed) {
                Some(bit) if sources.len() > 2 => {
                    sources.chunks_exact(2).for_each(|pair| self.pack([pair[0], pair[1]], bit, &mut picks));
                }
                _ => return chain(&sources, &picks),
            }
        }
    }

    /// On most targets, narrow lanes move only within groups of 16 bytes. So each round brings one group that it needs to each group of
    /// the result, by a shuffle of words, and picks bytes from there. The fields of a de-interleave share the shuffles.
    fn collect_narrow(&mut self, picks: &Picks<'e>) -> Term<'e> {
        const WORDS: usize = BYTE_GROUP / 4;
        let (emitter, ty) = (picks[0].0.emitter, picks[0].0.ty());
        let size = ty.lane_bytes() as usize;
        let bytes_of = |&(source, lane): &(Term<'e>, u16)| {
            (0..size).map(move |byte| (source.value, usize::from(lane) * size + byte))
        };
        let bytes: Vec<(Value, usize)> = picks.iter().flat_map(bytes_of).collect();
        let group_of = |&(source, byte): &(Value, usize)| (source, byte / BYTE_GROUP);
        let needed_by = |group: &[(Value, usize)]| Vec::from_iter(BTreeSet::from_iter(group.iter().map(group_of)));
        let needed: Vec<_> = bytes.chunks(BYTE_GROUP).map(needed_by).collect();

        let rounds = needed.iter().map(Vec::len).max().unwrap_or(0);
        if rounds > 1 && permutes_bytes(picks[0].0) {
            return chain(&sources_of(picks), picks);
        }

        let mut words = FxHashMap::<Value, Term<'e>>::default();
        let mut result = emitter.nothing();
        for round in 0..rounds {
            let brought = |group: usize| needed[group][round.min(needed[group].len() - 1)];
            let word = |at: usize| {
                let (source, group) = brought(at / WORDS);
                let source = *words.entry(source).or_insert_with(|| emitter.term(source).reinterpret(Scalar::I32));
                (source, (group * WORDS + at % WORDS) as u16)
            };
            let table = self.collect((0..bytes.len() / 4).map(word).collect()).reinterpret(Scalar::I8);
            let index = |(at, byte): (usize, &(Value, usize))| match needed[at / BYTE_GROUP].get(round) {
                Some(&group) if group == group_of(byte) => (byte.1 % BYTE_GROUP) as u64,
                _ => u64::MAX,
            };
            let indices: Vec<u64> = bytes.iter().enumerate().map(index).collect();
            let is_in_place = indices.iter().enumerate().all(|(at, &index)| index == (at % BYTE_GROUP) as u64);
            let pick =
                || emitter.inst(Op::PickBytes, table.ty(), &[table, emitter.lane_constant(table.ty(), &indices)]);
            let picked = if is_in_place { table } else { pick() };
            result = if round == 0 { picked } else { result | picked };
        }
        result.reinterpret(ty.scalar)
    }

    /// Every pick has the same value of `bit` in its lane number. Packs all such lanes of two registers into one,
    /// and takes the picks from there.
    fn pack(&mut self, pair: [Term<'e>; 2], bit: u16, picks: &mut Picks<'e>) {
        let ty = pair[0].ty();
        let kept = picks.iter().find(|pick| pick.0 == pair[0]).map_or(0, |pick| pick.1 & bit);
        // Each of these arrangements is one instruction on x86, where lanes move freely only within 128 bits.
        let place = |side: usize, lane: u16| match bit {
            1 if ty.lane_bits() == 32 => (lane & !3) + 2 * side as u16 + (lane >> 1 & 1),
            4 if ty.lanes == 16 => lane % 4 + lane / 8 * 4 + 8 * side as u16,
            _ => (lane & !bit) + bit * side as u16,
        };
        let packed = *self.packed.entry((pair[0].value, pair[1].value, bit, kept)).or_insert_with(|| {
            let mut pattern = Pattern::from_elem(0, ty.lanes.into());
            for lane in (0..ty.lanes).filter(|lane| lane & bit == kept) {
                pattern[usize::from(place(0, lane))] = lane.into();
                pattern[usize::from(place(1, lane))] = (ty.lanes + lane).into();
            }
            shuffle(pair[0], pair[1], &pattern)
        });
        for pick in picks {
            if let Some(side) = pair.iter().position(|&source| source == pick.0) {
                *pick = (packed, place(side, pick.1));
            }
        }
    }
}

fn sources_of<'e>(picks: &Picks<'e>) -> Terms<'e> {
    let mut sources = Terms::new();
    for &(source, _) in picks {
        if !sources.contains(&source) {
            sources.push(source);
        }
    }
    sources
}

/// Whether the target permutes and shuffles the lanes of this narrow register freely, and not only within groups.
pub fn permutes_bytes(register: Term<'_>) -> bool {
    register.emitter.takes(register.emitter.draft(Op::Permute, register.ty(), &[register; 2]))
}

/// Adds one source after another to the result.
fn chain<'e>(sources: &[Term<'e>], picks: &Picks<'e>) -> Term<'e> {
    let lanes = picks.len() as u64;
    let from = |source: Term, first: u64, lane: u64| {
        let pick = picks[lane as usize];
        (pick.0 == source).then_some(first + u64::from(pick.1))
    };
    let (first, second) = (sources[0], *sources.get(1).unwrap_or(&sources[0]));
    let pattern: Pattern = (0..lanes).map(|i| from(first, 0, i).or(from(second, lanes, i)).unwrap_or(i)).collect();
    sources.iter().skip(2).fold(shuffle(first, second, &pattern), |result, &next| {
        shuffle(result, next, &(0..lanes).map(|i| from(next, lanes, i).unwrap_or(i)).collect::<Pattern>())
    })
}

pub fn shuffle<'e>(x: Term<'e>, y: Term<'e>, pattern: &[u64]) -> Term<'e> {
    if pattern.iter().copied().eq(0..pattern.len() as u64) || (x == y && x.uniform().is_some()) {
        return x;
    }
    let pattern = x.emitter.func_mut().add_pattern(pattern);
    x.emitter.inst(Op::Shuffle(pattern), x.ty(), &[x, y])
}

/// Looks `indices` up in a table of registers, which have as many lanes as they do.
pub fn permute<'e>(table: &[Term<'e>], indices: Term<'e>) -> Term<'e> {
    let ty = table[0].ty();
    let mut candidates: Terms =
        table.iter().map(|&part| part.emitter.inst(Op::Permute, ty, &[part, indices])).collect();
    let mut bit = i64::from(ty.lanes);
    while candidates.len() > 1 {
        let clear = (indices & bit).equals(0);
        candidates = candidates.chunks(2).map(|pair| clear.select(pair[0], pair[1])).collect();
        bit *= 2;
    }
    candidates[0]
}
