//! Works on records in their memory order, where the vectorizer took them apart into fields.
//!
//! For `out[i] = a[i] + b[i]` on `float2`, the vectorizer de-interleaves two registers of each operand, adds the `x`s and
//! the `y`s, and interleaves the sums. Adding the registers as they were loaded gives the same without a shuffle. Bytes
//! and shorts are also cut out of words and put back, with shifts and masks, and those go as well.
//!
//! A stored vector is described by its [picks](trace): for each element in memory, a lane of the value that computes it.
//! If those values all have one operation, one instruction does their work, on operands that are again described by
//! picks. That ends well where the picks are the lanes of a loaded vector, in order. Anywhere else it takes shuffles, so
//! a store takes the new code only if that is the [cheaper](cost). The parameters of a loop merge as operations do.
//!
//! A lane is right only in the bits that are demanded of the value that it stands for, which assumes nothing else.

mod cost;
mod lookup;
mod reload;
mod trace;

use super::demand::Demand;
use super::ranges::Ranges;
use super::{Homes, parameter_homes};
use crate::remove_dead_code;
use rustc_hash::FxHashMap;
use trace::{Pick, Picks, Wanted};
use weft_ir::analysis::{Cfg, Dominators, Loops, edge, unanimous};
use weft_ir::*;

/// The longest chain of operations that is merged.
const MAX_DEPTH: u32 = 64;
/// How many vectors may be tried for each value that the function has.
const EFFORT: usize = 4;
/// How many blocks have their stores tried. Each takes time in proportion to the whole function.
const MAX_BLOCKS: usize = 16;

/// Takes group form without narrow types. A clean-up should follow it and not precede it, since that folds the cutting of
/// each field into its first operation, each in another way.
pub fn merge_fields(func: &mut Function, target: &Description) {
    if target.lanes == 1 || !func.insts().any(|inst| stores_records(func, inst)) {
        return;
    }
    let cfg = Cfg::new(func);
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    let ranges = Ranges::new(func, &cfg);
    let stores_of =
        |block: Block| func[block].insts.iter().copied().filter(|&inst| stores_records(func, inst)).collect();
    let groups = cfg.order.iter().map(|&block| stores_of(block)).filter(|stores: &Values| !stores.is_empty());
    let groups: Vec<Values> = groups.take(MAX_BLOCKS).collect();
    let facts = Facts {
        demand: Demand::new(func, &cfg, &ranges),
        ranges,
        homes: parameter_homes(func, &cfg),
        count: func.values.len(),
        cfg,
        loops,
    };
    let (places, scratch) = (places(func, &facts.cfg), func.add_block());
    let mut merger = Merger {
        b: Builder::new(func, scratch),
        facts: &facts,
        places,
        followers: FxHashMap::default(),
        merged: FxHashMap::default(),
        reloads: FxHashMap::default(),
        effort: EFFORT * facts.count,
    };
    groups.iter().for_each(|stores| merger.try_stores(stores, target));
    let mut followers = merger.followers;
    for &block in &facts.cfg.order {
        let BlockData { params, insts, .. } = &mut func[block];
        let mut all: Vec<Value> = params.iter().filter_map(|param| followers.remove(param)).flatten().collect();
        for &inst in &*insts {
            all.push(inst);
            all.extend(followers.remove(&inst).unwrap_or_default());
        }
        *insts = all;
    }
    remove_dead_code(func);
}

fn stores_records(func: &Function, inst: Value) -> bool {
    let Inst { op: Op::Store(access), ref args, .. } = func[inst] else { return false };
    let Inst { op, ty, .. } = func[args[1]];
    !access.volatile && ty.is_vector() && matches!(op, Op::Shuffle(_) | Op::Binary(Binary::Or))
}

/// Where a value stands. A new one stands right after its anchor, and shares that one's place.
#[derive(Clone, Copy)]
struct Place {
    anchor: Value,
    block: Block,
    /// Rises from each value to those that it dominates.
    order: u32,
    /// Equal for two values if they are in one block, with no write between them.
    epoch: u32,
    /// The length of the longest chain of instructions that ends in it.
    height: u32,
}

fn places(func: &Function, cfg: &Cfg) -> SecondaryMap<Value, Option<Place>> {
    let mut places = SecondaryMap::<Value, Option<Place>>::new();
    let (mut order, mut epoch) = (0, 0);
    for &block in &cfg.order {
        epoch += 1;
        for &anchor in func[block].params.iter().chain(&func[block].insts) {
            let height = func[anchor].args.iter().filter_map(|&arg| Some(places[arg]?.height + 1)).max().unwrap_or(0);
            order += 1;
            epoch += u32::from(func[anchor].op.effect() >= Effect::Writes);
            places[anchor] = Some(Place { anchor, block, order, epoch, height });
        }
    }
    places
}

/// Of the function as it was.
struct Facts {
    cfg: Cfg,
    loops: Loops,
    ranges: Ranges,
    demand: Demand,
    homes: Homes,
    /// The number of its values.
    count: usize,
}

/// It only adds to the function, and what no store takes up is dead in the end.
struct Merger<'a> {
    /// Its block holds new instructions until they have an anchor.
    b: Builder<'a>,
    facts: &'a Facts,
    places: SecondaryMap<Value, Option<Place>>,
    /// The new instructions after each anchor.
    followers: FxHashMap<Value, Vec<Value>>,
    merged: FxHashMap<Picks, Value>,
    /// For a load of words, the load of their bytes or shorts, and the same with signs extended.
    reloads: FxHashMap<(Value, Width, bool), Value>,
    effort: usize,
}

impl Merger<'_> {
    /// The stores of a block are decided together, as the old code is needed while any of them stays.
    fn try_stores(&mut self, stores: &[Value], target: &Description) {
        let before = self.cost(target);
        let originals: Vec<Inst> = stores.iter().map(|&store| self.b.func[store].clone()).collect();
        for &store in stores {
            if let Some((access, picks)) = self.stored_picks(store) {
                let value = self.merge(picks, 0);
                self.b.func[store].op = Op::Store(access);
                self.b.func[store].args[1] = value;
            }
        }
        if self.cost(target) >= before {
            stores.iter().zip(originals).for_each(|(&store, original)| self.b.func[store] = original);
        }
    }

    fn is_original(&self, value: Value) -> bool {
        value.index() < self.facts.count
    }

    /// Builds instructions that stand after the last of these values, all of which dominate some one use.
    fn after(&mut self, values: impl Iterator<Item = Value>, build: impl FnOnce(&mut Builder) -> Value) -> Value {
        let place = values.filter_map(|value| self.places[value]).max_by_key(|place| place.order);
        self.b.location = place.map_or(Location::default(), |place| self.b.func[place.anchor].location);
        let built = build(&mut self.b);
        for inst in std::mem::take(&mut self.b.func[self.b.block].insts) {
            let place = place.expect("what is made of constants alone is a constant");
            self.places[inst] = Some(place);
            self.followers.entry(place.anchor).or_default().push(inst);
        }
        built
    }

    /// The vector of these lanes, of which at least one matters.
    fn merge(&mut self, picks: Picks, depth: u32) -> Value {
        if let Some(&known) = self.merged.get(&picks) {
            return known;
        }
        self.effort = self.effort.saturating_sub(1);
        // What all fields share is computed once for each record.
        let goes_on = depth < MAX_DEPTH && self.effort > 0 && unanimous(values(&picks)).is_none();
        let height = |&value: &Value| self.places[value].map(|place| place.height);
        let leader = values(&picks).filter(|&value| self.is_lanewise(value)).max_by_key(height);
        let merged = match leader.filter(|_| goes_on) {
            Some(leader) => self.lookup(&picks, depth).unwrap_or_else(|| self.follow(leader, &picks, depth)),
            None => self.contiguous_load(&picks).unwrap_or_else(|| self.after(values(&picks), |b| gather(b, &picks))),
        };
        self.merged.insert(picks, merged);
        merged
    }

    fn is_lanewise(&self, value: Value) -> bool {
        use Op::*;
        let op = self.b.func[value].op;
        self.is_original(value) && matches!(op, Unary(_) | Binary(_) | Fma | Compare(_) | Select | Convert(_) | Param)
    }

    /// One parameter in place of those that are picked, which belong to one block.
    fn parameter(&mut self, leader: Value, block: Block, picks: &Picks, depth: u32) -> Value {
        let Facts { cfg, homes, demand, .. } = self.facts;
        let position = self.b.func[block].params.len();
        let param = self.b.func.add_param(block, self.b.ty(leader).by(picks.len() as u16));
        self.places[param] = self.places[leader];
        // A back edge leads to these picks again, and may add further parameters on its way.
        self.merged.insert(picks.clone(), param);
        cfg.incoming(block).for_each(|(from, index)| self.b.func[from].terminator.edges_mut()[index].args.push(param));
        for (from, index) in cfg.incoming(block) {
            let passed = |pick: &Option<Pick>| {
                let Pick { value, lane } = (*pick)?;
                let arg = edge(self.b.func, (from, index)).args[homes[value]?.1];
                Some(Wanted { pick: Pick { value: arg, lane }, bits: demand.of(value) })
            };
            let args = self.resolve(&picks.iter().map(passed).collect::<Vec<_>>());
            self.b.func[from].terminator.edges_mut()[index].args[position] = self.merge(args, depth + 1);
        }
        param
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
        let home = |param: Value| self.facts.homes[param].map(|(block, _)| block);
        self.is_original(value)
            && (func[value].op, home(value)) == (func[leader].op, home(leader))
            && func[value].args.iter().zip(&func[leader].args).all(agree)
    }

    /// Applies the leader's operation to all lanes that have it, and brings the others in.
    fn follow(&mut self, leader: Value, picks: &Picks, depth: u32) -> Value {
        use Binary::*;
        let Inst { op, ty, args, .. } = self.b.func[leader].clone();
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
            return self.after(values(picks), |b| blend(b, |lane| is_unlike[lane], unlike, like));
        }
        if let Some((block, _)) = self.facts.homes[leader] {
            return self.parameter(leader, block, picks, depth);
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
        // The operands may have led around a loop, and back here.
        let known = self.merged.get(picks).copied();
        known.unwrap_or_else(|| self.after(values(picks), |b| b.inst(op, ty.by(picks.len() as u16), &operands)))
    }

    fn operand(&self, Pick { value, lane }: Pick, index: usize) -> Wanted {
        let bits = self.facts.demand.on_operand(self.b.func, &self.facts.ranges, value, index);
        Wanted { pick: Pick { value: self.b.func[value].args[index], lane }, bits }
    }
}

fn values(picks: &Picks) -> impl Iterator<Item = Value> {
    picks.iter().flatten().map(|pick| pick.value)
}

fn blend(b: &mut Builder, takes_first: impl Fn(usize) -> bool, x: Value, y: Value) -> Value {
    let mask = b.func.lane_constant(b.ty(x).mask(), |lane| takes_first(lane as usize).into());
    b.select(mask, x, y)
}

/// Brings lanes together from wherever they are.
fn gather(b: &mut Builder, picks: &Picks) -> Value {
    let mut sources = Values::new();
    for pick in picks.iter().flatten() {
        if !sources.contains(&pick.value) {
            sources.push(pick.value);
        }
    }
    let first = arrange(b, sources[0], picks);
    sources[1..].iter().fold(first, |others, &source| {
        let arranged = arrange(b, source, picks);
        blend(b, |lane| picks[lane].is_some_and(|pick| pick.value == source), arranged, others)
    })
}

/// A vector that has the picks from one source in their places.
fn arrange(b: &mut Builder, source: Value, picks: &Picks) -> Value {
    let (ty, lanes) = (b.ty(source), picks.len() as u16);
    if b.func[source].op == Op::Splat {
        return b.splat(b.func[source].args[0], lanes);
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
    let numbers = b.pack(source);
    let moved = b.shuffle(numbers, numbers, &pattern);
    b.unpack(ty, moved)
}
