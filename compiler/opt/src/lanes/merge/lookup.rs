//! Finds OpenCL's `shuffle` again, which splitting its vectors has turned into a tree of selects for each component.

use super::trace::{Pick, Picks, Wanted};
use super::{Merger, values};
use crate::lanes::with_constant;
use weft_ir::analysis::unanimous;
use weft_ir::*;

/// Those of `shuffle2`, on vectors of sixteen.
const MAX_ENTRIES: u64 = 32;

impl Merger<'_> {
    /// One `Permute`, if each pick chooses among the fields of one vector by the low bits of an index.
    pub(super) fn lookup(&mut self, picks: &Picks, depth: u32) -> Option<Value> {
        let trees: Vec<_> = picks.iter().map(|&pick| self.select_tree(pick?.value)).collect::<Option<_>>()?;
        let count = unanimous(trees.iter().map(|(_, entries)| entries.len()))?;
        let (mut tables, mut firsts, mut indices) = (Vec::new(), Vec::new(), Vec::new());
        for (&Pick { value, lane }, (index, entries)) in picks.iter().flatten().zip(&trees) {
            let bits = self.facts.demand.of(value);
            let wanted = |&value: &Value| Some(Wanted { pick: Pick { value, lane }, bits });
            let entries = self.resolve(&entries.iter().map(wanted).collect::<Vec<_>>());
            let first = entries[0].filter(|first| usize::from(first.lane) % count == 0)?;
            let in_order = (first.lane..).zip(entries).all(|(lane, entry)| entry == Some(Pick { lane, ..first }));
            tables.push(in_order.then_some(first.value)?);
            firsts.push(u64::from(first.lane));
            indices.push(Some(Wanted { pick: Pick { value: *index, lane }, bits: count.ilog2() }));
        }
        let table = unanimous(tables.into_iter()).filter(|&table| self.b.ty(table).scalar == Scalar::I32)?;
        let indices = self.resolve(&indices);
        let indices = self.merge(indices, depth + 1);
        Some(self.after(values(picks), |b| {
            let within = b.binary_imm(Binary::And, indices, count as i64 - 1);
            let firsts = b.func.lane_constant(b.ty(within), |lane| firsts[lane as usize]);
            let indices = b.binary(Binary::Or, within, firsts);
            b.inst(Op::Permute, b.ty(indices), &[table, indices])
        }))
    }

    /// The index and the entries, of which there are at least four.
    fn select_tree(&self, root: Value) -> Option<(Value, Values)> {
        let func = &*self.b.func;
        let test_of = |value: Value| {
            let Inst { op: Op::Select, ref args, .. } = func[value] else { return None };
            let Inst { op: Op::Compare(Compare::Ne), args: ref compared, .. } = func[args[0]] else { return None };
            let is_word = func.ty(compared[0]) == func.ty(value).of(Scalar::I32);
            with_constant(func, compared[0], Binary::And).filter(|_| is_word && func.as_const(compared[1]) == Some(0))
        };
        let (index, top) =
            test_of(root).filter(|&(_, bit)| bit.is_power_of_two() && (2..=MAX_ENTRIES / 2).contains(&bit))?;
        let mut entries = Values::from_slice(&[root]);
        for bit in (0..=top.ilog2()).rev().map(|power| 1 << power) {
            if entries.iter().any(|&node| test_of(node) != Some((index, bit))) {
                return None;
            }
            entries = entries.iter().flat_map(|&node| [func[node].args[2], func[node].args[1]]).collect();
        }
        Some((index, entries))
    }
}
