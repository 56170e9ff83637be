//! Works on records in their memory order, where the vectorizer took them apart into fields.
//!
//! For `out[i] = a[i] + b[i]` on `float2`, the vectorizer de-interleaves two registers of each operand, adds the `x`s and
//! the `y`s, and interleaves the sums. Adding the registers as they were loaded gives the same without a shuffle. Bytes
//! and shorts are also cut out of words and put back, with shifts and masks, and those go as well.
//!
//! A stored vector is described by its [picks](trace): for each element in memory, a lane of the value that computes it.
//! If those values all have one operation, one instruction does their work, on operands that are again described by
//! picks. That ends well where the picks are the lanes of a loaded vector, in order. Anywhere else it takes shuffles, so
//! a block keeps its new code only if that is the cheaper.
//!
//! A lane is right only in the bits that are demanded of the value that it stands for, which assumes nothing else.

mod cost;
mod reload;
mod trace;

use super::demand::{ALL, Demand};
use super::ranges::Ranges;
use super::with_constant;
use crate::remove_dead_code;
use rustc_hash::FxHashMap;
use trace::{Pick, Picks, Wanted};
use weft_ir::analysis::{Cfg, defining_blocks, unanimous, use_counts};
use weft_ir::*;

/// The longest chain of operations that is merged.
const MAX_DEPTH: u32 = 64;
/// How many vectors may be tried for each instruction that a block has.
const EFFORT: usize = 4;

/// Takes group form without narrow types. A clean-up should follow it and not precede it, since that folds the cutting of
/// each field into its first operation, each in another way.
pub fn merge_fields(func: &mut Function, target: &Description) {
    if target.lanes == 1 || !func.insts().any(|inst| stores_records(func, inst)) {
        return;
    }
    let cfg = Cfg::new(func);
    let ranges = Ranges::new(func, &cfg);
    let facts = Facts {
        demand: Demand::new(func, &cfg, &ranges),
        ranges,
        blocks: defining_blocks(func, &cfg),
        heights: heights(func, &cfg),
    };
    let uses = use_counts(func, &cfg);
    for &block in &cfg.order {
        let old = func[block].insts.clone();
        if !old.iter().any(|&inst| stores_records(func, inst)) {
            continue;
        }
        let mut merger = Merger {
            b: Builder::new(func, block),
            facts: &facts,
            merged: FxHashMap::default(),
            reloads: FxHashMap::default(),
            effort: EFFORT * old.len(),
        };
        merger.block(&old);
        if !cost::is_cheaper(func, block, &old, &uses, target) {
            func[block].insts = old;
        }
    }
    remove_dead_code(func);
}

fn stores_records(func: &Function, inst: Value) -> bool {
    let Inst { op: Op::Store(access), ref args, .. } = func[inst] else { return false };
    let Inst { op, ty, .. } = func[args[1]];
    !access.volatile && ty.is_vector() && matches!(op, Op::Shuffle(_) | Op::Binary(Binary::Or))
}

/// The length of the longest chain of instructions that ends in each value.
fn heights(func: &Function, cfg: &Cfg) -> SecondaryMap<Value, u32> {
    let mut heights = SecondaryMap::<Value, u32>::new();
    for &inst in cfg.order.iter().flat_map(|&block| &func[block].insts) {
        heights[inst] = 1 + func[inst].args.iter().map(|&arg| heights[arg]).max().unwrap_or(0);
    }
    heights
}

/// Of the function as it was.
struct Facts {
    ranges: Ranges,
    demand: Demand,
    blocks: SecondaryMap<Value, PackedOption<Block>>,
    heights: SecondaryMap<Value, u32>,
}

struct Merger<'a> {
    b: Builder<'a>,
    facts: &'a Facts,
    merged: FxHashMap<Picks, Value>,
    /// For a load of words, the load of their bytes or shorts, and the same with signs extended.
    reloads: FxHashMap<(Value, Width, bool), Value>,
    effort: usize,
}

impl Merger<'_> {
    fn block(&mut self, insts: &[Value]) {
        self.b.func[self.b.block].insts.clear();
        for &inst in insts {
            self.b.location = self.b.func[inst].location;
            match stores_records(self.b.func, inst).then(|| self.stored_picks(inst)).flatten() {
                Some((access, picks)) => {
                    let value = self.merge(picks, 0);
                    self.b.store(access, self.b.func[inst].args[0], value);
                }
                None => self.b.func[self.b.block].insts.push(inst),
            }
        }
    }

    /// Whether the value is one of the instructions that the block had.
    fn is_local(&self, value: Value) -> bool {
        self.facts.blocks[value] == self.b.block.into()
    }

    /// The vector of these lanes, of which at least one matters.
    fn merge(&mut self, picks: Picks, depth: u32) -> Value {
        if let Some(&known) = self.merged.get(&picks) {
            return known;
        }
        self.effort = self.effort.saturating_sub(1);
        let values = || picks.iter().flatten().map(|pick| pick.value);
        // What all fields share is computed once for each record.
        let goes_on = depth < MAX_DEPTH && self.effort > 0 && unanimous(values()).is_none();
        let leader = values().filter(|&value| self.is_lanewise(value)).max_by_key(|&value| self.facts.heights[value]);
        let merged = match leader.filter(|_| goes_on) {
            Some(leader) => self.lookup(&picks, depth).unwrap_or_else(|| self.follow(leader, &picks, depth)),
            None => self.contiguous_load(&picks).unwrap_or_else(|| self.gather(&picks)),
        };
        self.merged.insert(picks, merged);
        merged
    }

    fn is_lanewise(&self, value: Value) -> bool {
        use Op::*;
        self.is_local(value)
            && matches!(self.b.func[value].op, Unary(_) | Binary(_) | Fma | Compare(_) | Select | Convert(_))
    }

    /// Whether one instruction can do the work of both.
    fn is_like(&self, value: Value, leader: Value) -> bool {
        use Binary::*;
        let func = &*self.b.func;
        // A divisor or a count is far cheaper while it is the same constant in all lanes.
        let keeps_constants =
            matches!(func[leader].op, Op::Binary(SDiv | UDiv | SRem | URem | Shl | LShr | AShr | Rotl));
        let agree = |(&x, &y): (&Value, &Value)| match func.ty(y).is_vector() {
            true => func.ty(x) == func.ty(y) && (!keeps_constants || func.as_const(x) == func.as_const(y)),
            false => x == y,
        };
        self.is_local(value)
            && func[value].op == func[leader].op
            && func[value].args.iter().zip(&func[leader].args).all(agree)
    }

    /// Applies the leader's operation to all lanes that have it, and brings the others in.
    fn follow(&mut self, leader: Value, picks: &Picks, depth: u32) -> Value {
        use Binary::*;
        let Inst { op, ty, args, location } = self.b.func[leader].clone();
        let is_unlike: Vec<bool> =
            picks.iter().map(|pick| pick.is_some_and(|pick| !self.is_like(pick.value, leader))).collect();
        // A field that lacks such an operation has it with its identity.
        let identity = match op {
            Op::Binary(op @ (Add | Sub | Mul | And | Or | Xor | SMin | SMax | UMin | UMax)) => op.identity(ty),
            _ => None,
        };
        if identity.is_none() && is_unlike.contains(&true) {
            let [like, unlike] = [false, true].map(|side| {
                let own = picks.iter().zip(&is_unlike).map(|(pick, &unlike)| pick.filter(|_| unlike == side));
                self.merge(own.collect(), depth + 1)
            });
            return self.blend(|lane| is_unlike[lane], unlike, like);
        }
        let identity = identity.map(|bits| Pick { value: self.b.func.constant(ty, bits), lane: 0 });
        let mut operands = Values::new();
        for (index, &arg) in args.iter().enumerate() {
            if !self.b.ty(arg).is_vector() {
                operands.push(arg);
                continue;
            }
            let of_like =
                picks.iter().zip(&is_unlike).map(|(pick, unlike)| Some(self.operand(pick.filter(|_| !unlike)?, index)));
            let mut operand = self.resolve(&of_like.collect::<Vec<_>>());
            for lane in (0..picks.len()).filter(|&lane| is_unlike[lane]) {
                operand[lane] = if index == 0 { picks[lane] } else { identity };
            }
            operands.push(self.merge(operand, depth + 1));
        }
        self.b.location = location;
        self.b.inst(op, ty.by(picks.len() as u16), &operands)
    }

    fn operand(&self, Pick { value, lane }: Pick, index: usize) -> Wanted {
        let bits = self.facts.demand.on_operand(self.b.func, &self.facts.ranges, value, index);
        Wanted { pick: Pick { value: self.b.func[value].args[index], lane }, bits }
    }

    fn blend(&mut self, takes_first: impl Fn(usize) -> bool, x: Value, y: Value) -> Value {
        let mask = self.b.func.lane_constant(self.b.ty(x).mask(), |lane| takes_first(lane as usize).into());
        self.b.select(mask, x, y)
    }

    /// Brings lanes together from wherever they are.
    fn gather(&mut self, picks: &Picks) -> Value {
        let mut sources = Values::new();
        for pick in picks.iter().flatten() {
            if !sources.contains(&pick.value) {
                sources.push(pick.value);
            }
        }
        let first = self.arrange(sources[0], picks);
        sources[1..].iter().fold(first, |others, &source| {
            let arranged = self.arrange(source, picks);
            self.blend(|lane| picks[lane].is_some_and(|pick| pick.value == source), arranged, others)
        })
    }

    /// A vector that has the picks from one source in their places.
    fn arrange(&mut self, source: Value, picks: &Picks) -> Value {
        let (ty, lanes) = (self.b.ty(source), picks.len() as u16);
        if self.b.func[source].op == Op::Splat {
            return self.b.splat(self.b.func[source].args[0], lanes);
        }
        let own = |lane: usize| Some(usize::from(picks[lane].filter(|pick| pick.value == source)?.lane));
        let width = usize::from(ty.lanes);
        // The other lanes move as the first pick does, in case that makes it a move of whole registers.
        let rotation = (0..picks.len()).find_map(|lane| Some(own(lane)? + width - lane % width)).unwrap_or(0);
        let pattern: Vec<u64> =
            (0..picks.len()).map(|lane| own(lane).unwrap_or((lane + rotation) % width) as u64).collect();
        if pattern.iter().copied().eq(0..width as u64) {
            return source;
        }
        let numbers = self.b.pack(source);
        let moved = self.b.shuffle(numbers, numbers, &pattern);
        self.b.unpack(ty, moved)
    }

    /// One `Permute`, if each pick chooses among the fields of one vector by the low bits of an index. OpenCL's `shuffle`
    /// has become such trees of selects.
    fn lookup(&mut self, picks: &Picks, depth: u32) -> Option<Value> {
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
        let within = self.b.binary_imm(Binary::And, indices, count as i64 - 1);
        let firsts = self.b.func.lane_constant(self.b.ty(within), |lane| firsts[lane as usize]);
        let indices = self.b.binary(Binary::Or, within, firsts);
        Some(self.b.inst(Op::Permute, self.b.ty(indices), &[table, indices]))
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
        let (index, top) = test_of(root).filter(|&(_, bit)| bit.is_power_of_two() && (2..ALL.into()).contains(&bit))?;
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
