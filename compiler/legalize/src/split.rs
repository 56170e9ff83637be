//! Cuts logical vectors into parts of one register each.
//!
//! A vector with fewer lanes than a register of 32-bit lanes becomes scalars, as all do on a scalar target. A mask
//! keeps the lane size in which it was made, and is converted in each block that needs another. Vectors of narrow
//! lanes fill whole registers already.

use crate::emit::Emitter;
use crate::lookup::{byte_registers, look_up_byte, permute_bytes};
use crate::shuffle::{Picks, Shuffler, permute, shuffle};
use crate::term::{Term, Terms, lane_of};
use rustc_hash::FxHashMap;
use weft_ir::analysis::{Cfg, before_shuffle, unanimous};
use weft_ir::{
    Access, BYTE_GROUP, Block, Convert, Edge, Effect, Function, Op, Scalar, SecondaryMap, Terminator, Type, Value,
};

/// How many shuffles in a row a transpose may have.
const MAX_ROUNDS: usize = 8;

pub fn split(emitter: &Emitter) {
    let cfg = Cfg::new(&emitter.func());
    let mut splitter = Splitter {
        emitter,
        spans: SecondaryMap::with_capacity(emitter.func().values.len()),
        pool: Vec::new(),
        logical_params: SecondaryMap::new(),
        resized: FxHashMap::default(),
        shuffler: Shuffler::default(),
    };
    for (block, data) in &mut emitter.func_mut().blocks {
        if !cfg.is_reachable(block) {
            (data.insts, data.terminator) = (Vec::new(), Terminator::Return(None));
        }
    }
    for &block in &cfg.order {
        splitter.block(block);
    }
}

struct Splitter<'e> {
    emitter: &'e Emitter<'e>,
    /// Where a value's parts start and end in `pool`. A scalar that has none stands for itself.
    spans: SecondaryMap<Value, (u32, u32)>,
    pool: Vec<Value>,
    /// The parameters that a block had before the first edge to it split them.
    logical_params: SecondaryMap<Block, Option<Vec<Value>>>,
    /// The masks that the current block has in parts of another lane count.
    resized: FxHashMap<(Value, u16), Terms<'e>>,
    shuffler: Shuffler<'e>,
}

impl<'e> Splitter<'e> {
    fn block(&mut self, block: Block) {
        let emitter = self.emitter;
        (self.resized, self.shuffler) = Default::default();
        emitter.block.set(block);
        let insts = std::mem::take(&mut emitter.func_mut()[block].insts);
        let mut terminator = std::mem::replace(&mut emitter.func_mut()[block].terminator, Terminator::Return(None));
        for inst in insts {
            emitter.location.set(emitter.func()[inst].location);
            self.inst(emitter.term(inst));
        }
        if let Terminator::Branch(operand, _) | Terminator::Return(Some(operand)) = &mut terminator {
            *operand = self.scalar(*operand);
        }
        terminator.edges_mut().iter_mut().for_each(|edge| self.edge(edge));
        emitter.terminate(terminator);
    }

    fn edge(&mut self, edge: &mut Edge) {
        let emitter = self.emitter;
        let args: Terms = edge.args.drain(..).map(|arg| emitter.term(arg)).collect();
        let params = self.logical_params[edge.to].take().unwrap_or_else(|| self.split_params(edge.to, &args));
        for (&param, arg) in params.iter().zip(args) {
            let lanes = self.part_lanes(emitter.term(param));
            edge.args.extend(self.parts_by(arg, lanes).iter().map(|part| part.value));
        }
        self.logical_params[edge.to] = Some(params);
    }

    fn split_params(&mut self, block: Block, args: &[Term<'e>]) -> Vec<Value> {
        debug_assert_ne!(block, Function::ENTRY);
        let emitter = self.emitter;
        let params = std::mem::take(&mut emitter.func_mut()[block].params);
        for (&param, &arg) in params.iter().zip(args) {
            let (ty, lanes) = (arg.ty(), self.part_lanes(arg));
            if ty.is_vector() {
                let part = |_| emitter.term(emitter.func_mut().add_param(block, ty.by(lanes)));
                self.define(param, &(0..ty.lanes / lanes).map(part).collect::<Terms>());
            } else {
                emitter.func_mut()[block].params.push(param);
            }
        }
        params
    }

    fn define(&mut self, value: Value, parts: &[Term]) {
        let start = self.pool.len() as u32;
        self.pool.extend(parts.iter().map(|part| part.value));
        self.spans[value] = (start, self.pool.len() as u32);
    }

    fn defined(&self, value: Value) -> &[Value] {
        let (start, end) = self.spans[value];
        &self.pool[start as usize..end as usize]
    }

    fn scalar(&self, value: Value) -> Value {
        *self.defined(value).first().unwrap_or(&value)
    }

    /// The lanes in each part of a value of this type, or of a mask that is free to choose.
    fn register_lanes(&self, ty: Type) -> u16 {
        match self.emitter.lanes {
            lanes if lanes == 1 || ty.lanes < lanes => 1,
            lanes if ty.is_bool() => lanes,
            lanes => 32 * lanes / ty.lane_bits() as u16,
        }
    }

    fn part_lanes(&self, logical: Term) -> u16 {
        let first = self.defined(logical.value).first();
        first.map_or_else(|| self.register_lanes(logical.ty()), |&part| self.emitter.term(part).ty().lanes)
    }

    fn parts(&mut self, logical: Term<'e>) -> Terms<'e> {
        self.parts_by(logical, self.part_lanes(logical))
    }

    /// A vector's parts of this many lanes. Only a mask has a choice. A scalar is its one part.
    fn parts_by(&mut self, logical: Term<'e>, lanes: u16) -> Terms<'e> {
        let (emitter, ty) = (self.emitter, logical.ty());
        if !ty.is_vector() {
            return Terms::from_slice(&[emitter.term(self.scalar(logical.value))]);
        }
        let count = usize::from(ty.lanes / lanes);
        match logical.op() {
            Op::Const(bits) => return Terms::from_elem(emitter.constant(ty.by(lanes), bits), count),
            Op::Lanes(pattern) => {
                let bits = emitter.func()[pattern].to_vec();
                return bits.chunks(lanes.into()).map(|bits| emitter.lane_constant(ty.by(lanes), bits)).collect();
            }
            _ => {}
        }
        let parts: Terms = self.defined(logical.value).iter().map(|&part| emitter.term(part)).collect();
        if parts.len() == count {
            return parts;
        }
        let resize = || match logical.uniform() {
            Some(scalar) => Terms::from_elem(emitter.term(self.scalar(scalar.value)).splat(lanes), count),
            None => resize(&parts, lanes, Convert::Bitcast, Scalar::Bool),
        };
        let resized = self.resized.get(&(logical.value, lanes)).cloned().unwrap_or_else(resize);
        self.resized.insert((logical.value, lanes), resized.clone());
        resized
    }

    fn inst(&mut self, inst: Term<'e>) {
        let emitter = self.emitter;
        let (op, ty, args) = (inst.op(), inst.ty(), inst.args());
        if !ty.is_vector() && !args.iter().any(|arg| arg.ty().is_vector()) && !matches!(op, Op::Shuffle(_)) {
            emitter.func_mut()[inst.value].args.iter_mut().for_each(|arg| *arg = self.scalar(*arg));
            let placed = emitter.place(inst);
            if placed != inst {
                self.define(inst.value, &[placed]);
            }
            return;
        }
        let one = |term| Terms::from_slice(&[term]);
        let lanes = self.register_lanes(ty);
        let parts = match op {
            Op::Convert(Convert::Wrap) if let Some(scalar) = args[0].uniform().filter(|_| ty.is_narrow()) => {
                Terms::from_elem(narrow_splat(self.parts(scalar)[0], ty.lane()), (ty.lanes / lanes).into())
            }
            Op::Shuffle(_) if ty.is_narrow() => self.narrow_shuffle(inst),
            Op::Shuffle(_) if let Some(parts) = self.transposed(inst) => parts,
            Op::Convert(op) if lanes != self.part_lanes(args[0]) => resize(&self.parts(args[0]), lanes, op, ty.scalar),
            Op::Extract(lane) => one(lane_of(&self.parts(args[0]), lane)),
            Op::Insert(lane) => {
                let (mut parts, item) = (self.parts(args[0]), self.parts(args[1])[0]);
                let part = &mut parts[usize::from(lane / lanes)];
                *part = emitter.inst(Op::Insert(lane % lanes), ty.by(lanes), &[*part, item]);
                parts
            }
            Op::Shuffle(pattern) => {
                let (mut sources, pattern) = (self.parts(args[0]), emitter.func()[pattern].to_vec());
                sources.extend(self.parts(args[1]));
                self.shuffle(&sources, &pattern, ty)
            }
            Op::DotPairs | Op::DotQuads | Op::SumDistances => {
                let pairs = self.parts(args[0]).into_iter().zip(self.parts(args[1]));
                pairs.map(|(x, y)| emitter.inst(op, ty.by(lanes), &[x, y])).collect()
            }
            Op::Permute => self.permute(args[0], args[1], ty),
            Op::LookUpByte(entries) if let Some(table) = byte_registers(&self.parts(args[0]), entries) => {
                self.parts(args[1]).into_iter().map(|indices| permute_bytes(&table, indices)).collect()
            }
            Op::LookUpByte(entries) => {
                let (words, size) = (self.parts(args[0]), (BYTE_GROUP / 4) as u64);
                let group = |group: u64| {
                    let repeated: Vec<u64> =
                        (0..emitter.lanes.into()).map(|lane: u64| group * size + lane % size).collect();
                    self.shuffle(&words, &repeated, Type::I32.by(emitter.lanes))[0].reinterpret(Scalar::I8)
                };
                let groups: Terms = (0..u64::from(entries) / BYTE_GROUP as u64).map(group).collect();
                self.parts(args[1]).into_iter().map(|indices| look_up_byte(&groups, indices)).collect()
            }
            Op::Any => {
                let parts = self.parts(args[0]);
                one(parts[1..].iter().fold(parts[0], |any, &part| any | part).any())
            }
            Op::MaskBits => {
                let firsts = (0..).step_by(self.part_lanes(args[0]).into());
                let bits = self.parts(args[0]).into_iter().zip(firsts).map(|(part, first)| part.mask_bits() << first);
                one(bits.fold(emitter.constant(Type::I64, 0), |all, bits| all | bits))
            }
            _ => match op.access() {
                Some(access) => self.memory(op, access, ty, &args),
                None => self.lanewise(op, ty, &args),
            },
        };
        self.define(inst.value, &parts);
    }

    fn lanewise(&mut self, op: Op, ty: Type, args: &[Term<'e>]) -> Terms<'e> {
        debug_assert_eq!(op.effect(), Effect::Pure);
        let lanes = if ty.is_bool() {
            // Constants and splats are as cheap in either size. Where the others differ, the fewer registers win.
            let bound = args.iter().filter(|arg| arg.ty().is_vector() && !arg.op().is_constant());
            let bound = bound.filter(|arg| !arg.ty().is_bool() || arg.uniform().is_none());
            let free = self.register_lanes(if let Op::Compare(_) = op { args[0].ty() } else { ty });
            bound.map(|&arg| self.part_lanes(arg)).max().unwrap_or(free)
        } else {
            self.register_lanes(ty)
        };
        let operands: smallvec::SmallVec<[Terms; 3]> = args.iter().map(|&arg| self.parts_by(arg, lanes)).collect();
        let (mut results, mut previous) = (Terms::new(), Terms::new());
        for index in 0..usize::from(ty.lanes / lanes) {
            let args: Terms = operands.iter().map(|parts| parts[index % parts.len()]).collect();
            results.push(if args == previous {
                results[index - 1]
            } else {
                self.emitter.inst(op, ty.by(lanes), &args)
            });
            previous = args;
        }
        results
    }

    fn shuffle(&mut self, sources: &[Term<'e>], pattern: &[u64], ty: Type) -> Terms<'e> {
        let (lanes, source_lanes) = (self.register_lanes(ty), sources[0].ty().lanes);
        let part = |pattern: &[u64]| {
            if lanes == 1 || source_lanes == 1 {
                return self.emitter.assemble(ty.by(lanes), |lane| lane_of(sources, pattern[usize::from(lane)] as u16));
            }
            let pick = |&lane: &u64| (sources[lane as usize / usize::from(lanes)], lane as u16 % lanes);
            self.shuffler.collect(pattern.iter().map(pick).collect::<Picks>())
        };
        pattern.chunks(lanes.into()).map(part).collect()
    }

    /// Looks through shuffles that feed this one, since one step from several registers is cheaper than two from pairs.
    fn narrow_shuffle(&mut self, inst: Term<'e>) -> Terms<'e> {
        let lanes = self.register_lanes(inst.ty());
        // A shuffle of whole groups is one instruction, and others of its kind may share what feeds it.
        let group = (BYTE_GROUP as u32 / inst.ty().lane_bytes()) as u16;
        let moves_groups = (0..inst.ty().lanes).all(|lane| {
            let (source, first) = origin((inst, lane - lane % group));
            first % group == 0 && origin((inst, lane)) == (source, first + lane % group)
        });
        let pick = |lane: u16| {
            let (vector, lane) = if moves_groups { origin((inst, lane)) } else { origin(origin((inst, lane))) };
            (self.parts(vector)[usize::from(lane / lanes)], lane % lanes)
        };
        let picks: Picks = (0..inst.ty().lanes).map(pick).collect();
        picks.chunks(lanes.into()).map(|part| self.shuffler.collect(part.into())).collect()
    }

    /// A shuffle and all that feed it as one step, if each of its registers is a column of a square, or can be made
    /// [by halves](crate::halves).
    fn transposed(&mut self, inst: Term<'e>) -> Option<Terms<'e>> {
        let lanes = self.register_lanes(inst.ty());
        if lanes == 1 {
            return None;
        }
        let mut picks = Picks::new();
        for lane in 0..inst.ty().lanes {
            let (vector, lane) = (0..MAX_ROUNDS).fold((inst, lane), |pick, _| origin(pick));
            let part = self.defined(vector.value).get(usize::from(lane / lanes)).map(|&part| self.emitter.term(part));
            picks.push((part.filter(|part| part.ty().lanes == lanes)?, lane % lanes));
        }
        let collect = |part: &[(Term<'e>, u16)]| match self.emitter.shuffles_by_halves {
            true => self.shuffler.collect_by_halves(&part.into()),
            // Planned as a whole, a transpose takes shuffles that need no vector of indices.
            false => unanimous(part.iter().map(|pick| pick.1)).map(|_| self.shuffler.collect(part.into())),
        };
        picks.chunks(lanes.into()).map(collect).collect()
    }

    fn permute(&mut self, table: Term<'e>, indices: Term<'e>, ty: Type) -> Terms<'e> {
        let (entries, lanes) = (table.ty().lanes, self.register_lanes(ty));
        let mut parts = self.parts(table);
        let known = (0..ty.lanes).map(|lane| Some(indices.const_lane(lane)? % u64::from(entries)));
        if let Some(pattern) = known.collect::<Option<Vec<_>>>() {
            return self.shuffle(&parts, &pattern, ty);
        }
        if parts[0].ty().lanes != lanes {
            let regrouped =
                |first: u16| self.emitter.assemble(ty.by(lanes), |i| lane_of(&parts, (first + i) % entries));
            parts = (0..entries).step_by(lanes.into()).map(regrouped).collect();
        }
        let indices = self.parts(indices);
        if indices.iter().all(|&part| part == indices[0]) {
            return Terms::from_elem(permute(&parts, indices[0]), indices.len());
        }
        indices.iter().map(|&indices| permute(&parts, indices)).collect()
    }

    fn memory(&mut self, op: Op, access: Access, ty: Type, args: &[Term<'e>]) -> Terms<'e> {
        let (rest, indices) = match (op, args) {
            (Op::Gather(..) | Op::Scatter(..), [_, rest @ .., indices]) => (rest, Some(self.parts(*indices))),
            _ => (&args[1..], None),
        };
        let data = if ty == Type::VOID { rest[rest.len() - 1].ty() } else { ty };
        let (base, lanes) = (self.parts(args[0])[0], self.register_lanes(data));
        let rest: smallvec::SmallVec<[Terms; 2]> = rest.iter().map(|&arg| self.parts_by(arg, lanes)).collect();
        let step = i64::from(access.lane_bytes(data)) * i64::from(lanes);
        let part = |index: usize| {
            let mut args =
                Terms::from_slice(&[if indices.is_some() { base } else { base.offset(index as i64 * step) }]);
            args.extend(rest.iter().map(|parts| parts[index]));
            args.extend(indices.iter().flat_map(|indices| indices_of_part(indices, index, lanes)));
            self.emitter.inst(op, if ty == Type::VOID { ty } else { ty.by(lanes) }, &args)
        };
        (0..usize::from(data.lanes / lanes)).map(part).collect()
    }
}

/// Where a lane was before the shuffle that made its vector, if one did.
fn origin<'e>((vector, lane): (Term<'e>, u16)) -> (Term<'e>, u16) {
    let (source, lane) = before_shuffle(&vector.emitter.func(), (vector.value, lane.into()));
    (vector.emitter.term(source), lane as u16)
}

/// Converts parts to parts of another lane count, which each step halves or doubles.
fn resize<'e>(parts: &[Term<'e>], lanes: u16, op: Convert, to: Scalar) -> Terms<'e> {
    let current = parts[0].ty().lanes;
    let next = if lanes < current { current / 2 } else { current * 2 };
    let scalar = if next == lanes || to == Scalar::Bool { to } else { parts[0].emitter.lane_type(next) };
    let parts: Terms = if next < current {
        parts.iter().flat_map(|part| part.widen(op, scalar)).collect()
    } else {
        parts.chunks(2).map(|pair| Term::narrow([pair[0], pair[1]], op, scalar)).collect()
    };
    if next == lanes { parts } else { resize(&parts, lanes, op, to) }
}

/// A register with the low bits of an `i32` in each of its narrow lanes.
fn narrow_splat(word: Term<'_>, lane: Type) -> Term<'_> {
    let ones = lane.ones() as i64;
    let repeated = (word & ones) * (i64::from(u32::MAX) / ones);
    repeated.splat(word.emitter.lanes).reinterpret(lane.scalar)
}

/// The index operands of a gather or scatter, for the data's part at `index`, which has this many lanes.
fn indices_of_part<'e>(indices: &[Term<'e>], index: usize, lanes: u16) -> Terms<'e> {
    let index_lanes = indices[0].ty().lanes;
    if index_lanes <= lanes {
        let count = usize::from(lanes / index_lanes);
        return indices[index * count..][..count].into();
    }
    let both = indices[index / 2];
    let swapped = || shuffle(both, both, &(0..index_lanes).map(|lane| (lane ^ lanes).into()).collect::<Vec<_>>());
    Terms::from_slice(&[if index.is_multiple_of(2) { both } else { swapped() }])
}
