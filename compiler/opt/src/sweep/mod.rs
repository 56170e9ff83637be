//! The sweep: copies a function, and any callees that are inlined on the way, into a new one that is simpler.
//!
//! Blocks are read in reverse postorder, so a block's forward edges have all been emitted when its turn comes. One
//! that has none is dead, one that has a single jump continues its predecessor, and a parameter that receives one
//! value is that value. Instructions go through the [`Simplifier`], and loads and stores through [`Memory`].
//!
//! No effect is reordered or repeated, and the work-items that reach a convergent operation together stay the same.

mod memory;
mod shape;

pub use shape::Shape;

use crate::alias::Region;
use crate::flow::retain_flagged;
use crate::known::Known;
use crate::simplify::{Counter, Rules, Simplifier, Test, map_values};
use crate::straighten::straighten;
use memory::{Memory, constant_at};
use shape::Header;
use smallvec::{SmallVec, smallvec};
use weft_ir::analysis::{edge, unanimous};
use weft_ir::*;

/// Simplifies a function in any form but the legal one, and renumbers its values, blocks and slots.
pub fn clean_up(func: &mut Function) {
    rebuild(func, None, &Known::default(), Rules::Free);
}

/// A [`clean_up`] that also turns multiplications and divisions by powers of two into shifts, and the like.
pub fn expand_divisions(func: &mut Function) {
    rebuild(func, None, &Known::default(), Rules::Reduced);
}

/// Like [`clean_up`], for legal form: it brings in no operation on a type that the function did not have.
pub fn tidy(func: &mut Function) {
    rebuild(func, None, &Known::default(), Rules::Legal);
}

pub(crate) fn rebuild(func: &mut Function, module: Option<&Module>, known: &Known, rules: Rules) {
    let shape = Shape::new(func);
    let source = Source { func, shape: &shape };
    let (mut sweep, mut frame) = Sweep::new(source, known, rules);
    while let Some(call) = sweep.run(source, &mut frame, module) {
        sweep.keep_call(source, &mut frame, call);
    }
    *func = sweep.finish();
}

#[derive(Clone, Copy)]
pub struct Source<'f> {
    pub func: &'f Function,
    pub shape: &'f Shape,
}

/// Emitted edges that wait for their target.
type Pending = SmallVec<[(Block, usize); 2]>;
type Flags = SmallVec<[bool; 16]>;

/// How far the copy of one function has come.
pub struct Frame {
    /// The block being read, as a position in reverse postorder, and its next instruction.
    position: usize,
    next: usize,
    /// False after a call that never returns.
    live: bool,
    cold: bool,
    values: Vec<PackedOption<Value>>,
    slots: SecondaryMap<Slot, Option<Slot>>,
    pending: Vec<Pending>,
    /// The copies of loop headers, and which parameters they kept.
    headers: SecondaryMap<Block, Option<(Block, Flags)>>,
    /// The jumps that stand for an inlined function's returns.
    returns: Option<Pending>,
    inlined: Option<Inlined>,
}

/// The call that a function is being copied in place of.
#[derive(Clone, Copy)]
pub struct Inlined {
    pub call: InlinedCall,
    pub location: Location,
    /// If calls had been inlined into the function before: how much higher the numbers of their copies are.
    pub shift: u32,
}

impl Inlined {
    /// What stands in the caller for one of the function's own inlined calls, or for the function itself.
    pub fn copy_of(self, own: PackedOption<InlinedCall>) -> InlinedCall {
        own.expand().map_or(self.call, |own| InlinedCall::from_u32(own.as_u32() + self.shift))
    }
}

impl Frame {
    /// The location of an instruction's copy. One that has none, as in the built-in library, gets that of the call.
    pub fn locate(&self, own: Location) -> Location {
        match self.inlined {
            Some(inlined) if own.is_known() => Location { inlined_at: inlined.copy_of(own.inlined_at).into(), ..own },
            Some(Inlined { location, .. }) => location,
            None => own,
        }
    }
}

pub struct Sweep<'k> {
    s: Simplifier<'k>,
    memory: Memory,
}

impl<'k> Sweep<'k> {
    pub fn new(source: Source, known: &'k Known, rules: Rules) -> (Self, Frame) {
        let mut s = Simplifier::new(source.func, source.shape.size, known, rules);
        let params: Values =
            source.func.params().iter().map(|&param| s.add_param(Function::ENTRY, source.func.ty(param))).collect();
        let mut this = Self { s, memory: Memory::default() };
        let frame = this.begin_call(source, &params, None);
        (this, frame)
    }

    pub fn func(&self) -> &Function {
        &self.s.func
    }

    pub fn finish(self) -> Function {
        let mut func = self.s.finish();
        if !self.memory.overwritten.is_empty() {
            func.blocks.values_mut().for_each(|b| b.insts.retain(|&inst| !self.memory.overwritten.contains(inst)));
        }
        straighten(&mut func);
        func
    }

    /// Copies up to the next call, which it returns for [`keep_call`](Self::keep_call) or
    /// [`begin_call`](Self::begin_call), or to the end.
    pub fn run(&mut self, source: Source, frame: &mut Frame, module: Option<&Module>) -> Option<Value> {
        let order = &source.shape.cfg.order;
        loop {
            if frame.live {
                let block = order[frame.position];
                for &inst in &source.func[block].insts[frame.next..] {
                    frame.next += 1;
                    if let Op::Call(_) = source.func[inst].op {
                        return Some(inst);
                    }
                    self.copy(source, frame, inst, module);
                }
                self.terminate(source, frame, block);
            }
            frame.position += 1;
            frame.next = 0;
            frame.live = self.enter(source, frame, *order.get(frame.position)?);
        }
    }

    pub fn keep_call(&mut self, source: Source, frame: &mut Frame, call: Value) {
        self.copy(source, frame, call, None);
    }

    pub fn begin_call(&mut self, callee: Source, args: &[Value], inlined: Option<Inlined>) -> Frame {
        let mut frame = Frame {
            position: 0,
            next: 0,
            live: true,
            cold: self.s.func[self.s.block].hint == Hint::Cold,
            values: vec![None.into(); callee.func.values.len()],
            slots: SecondaryMap::new(),
            pending: vec![Pending::new(); callee.func.blocks.len()],
            headers: SecondaryMap::new(),
            returns: inlined.map(|_| Pending::new()),
            inlined,
        };
        callee.func.params().iter().zip(args).for_each(|(&param, &arg)| self.bind(callee, &mut frame, param, arg));
        frame
    }

    /// Goes on in the caller, once `run` has come to the end of `callee`.
    pub fn end_call(&mut self, source: Source, frame: &mut Frame, callee: Frame) {
        let returns = callee.returns.unwrap_or_default();
        frame.live = !returns.is_empty();
        if frame.live {
            let hint = if callee.cold { Hint::Cold } else { Hint::None };
            if let [result] = self.join(&returns, None, hint).0[..] {
                let call = source.func[source.shape.cfg.order[frame.position]].insts[frame.next - 1];
                self.bind(source, frame, call, result);
            }
        }
    }

    pub fn operands(&mut self, source: Source, frame: &mut Frame, inst: Value) -> Values {
        self.values(source, frame, &source.func[inst].args)
    }

    fn values(&mut self, source: Source, frame: &mut Frame, old: &[Value]) -> Values {
        map_values(old, |value| self.value(source, frame, value))
    }

    fn value(&mut self, source: Source, frame: &mut Frame, old: Value) -> Value {
        let new = &mut frame.values[old.index()];
        if new.is_none() {
            *new = self.s.import_constant(source.func, old).into();
        }
        self.s.as_assumed(new.expect("a definition comes before its uses"))
    }

    fn bind(&mut self, source: Source, frame: &mut Frame, old: Value, new: Value) {
        frame.values[old.index()] = new.into();
        self.s.count_uses(new, source.shape.use_counts[old]);
    }

    fn copy(&mut self, source: Source, frame: &mut Frame, inst: Value, module: Option<&Module>) {
        let Inst { mut op, ty, location, .. } = source.func[inst];
        if source.shape.use_counts[inst] == 0 && op.effect() <= Effect::Reads {
            return;
        }
        let mut args = self.operands(source, frame, inst);
        let Self { s, memory } = self;
        s.location = frame.locate(location);
        s.uncast_addresses(&mut op, &mut args);
        match &mut op {
            Op::Slot(slot) => {
                *slot = *frame.slots[*slot].get_or_insert_with(|| s.func.slots.push(source.func[*slot]));
            }
            Op::Shuffle(pattern) => *pattern = s.func.add_pattern(&source.func[*pattern]),
            _ => {}
        }
        let new = match op {
            _ if op.effect() == Effect::Ordered => memory.access(s, op, ty, &args),
            Op::Load(access)
                if !ty.is_vector()
                    && let Some(bits) = constant_at(&s.func, module, s.known, args[0], access.lane_bytes(ty)) =>
            {
                s.constant(ty, bits)
            }
            _ if op.effect() == Effect::Pure => s.emit(op, ty, &args),
            // Nothing writes a texture, so an earlier lookup still holds.
            Op::Texture(..) => s.emit(op, ty, &args),
            Op::Load(access) => memory.load(s, access, ty, args[0]),
            Op::Store(access) => memory.store(s, access, args[0], args[1]),
            Op::MaskedStore(_) | Op::Scatter(..) if s.func.as_const(args[1]) == Some(0) => return,
            Op::MaskedLoad(_) | Op::Gather(..) if s.func.as_const(args[1]) == Some(0) => s.constant(ty, 0),
            Op::MaskedLoad(access) if s.may_add_operations() && s.func.as_const(args[1]).is_some() => {
                memory.load(s, access, ty, args[0])
            }
            Op::MaskedStore(access) if s.may_add_operations() && s.func.as_const(args[1]).is_some() => {
                memory.store(s, access, args[0], args[2])
            }
            _ => memory.access(s, op, ty, &args),
        };
        self.bind(source, frame, inst, new);
    }

    fn terminate(&mut self, source: Source, frame: &mut Frame, block: Block) {
        let terminator = match &source.func[block].terminator {
            Terminator::Jump(edge) => Terminator::Jump(self.edge(source, frame, block, edge, 0)),
            Terminator::Branch(condition, edges) => {
                let condition = self.value(source, frame, *condition);
                let (condition, negated) = self.s.negated(condition).map_or((condition, 0), |plain| (plain, 1));
                let edges = [&edges[negated], &edges[1 - negated]];
                match self.s.func.as_const(condition) {
                    Some(bit) => Terminator::Jump(self.edge(source, frame, block, edges[1 - bit as usize], 0)),
                    None => Terminator::Branch(
                        condition,
                        [0, 1].map(|side| {
                            let mut edge = self.edge(source, frame, block, edges[side], side);
                            edge.args.iter_mut().for_each(|arg| *arg = self.s.given(condition, side == 0, *arg));
                            edge
                        }),
                    ),
                }
            }
            Terminator::Return(result) => {
                let result = result.map(|result| self.value(source, frame, result));
                frame.returns.as_mut().map_or(Terminator::Return(result), |returns| {
                    returns.push((self.s.block, 0));
                    Terminator::Jump(Edge::new(Function::ENTRY, result.as_slice()))
                })
            }
            fault @ Terminator::Fault(_) => fault.clone(),
        };
        self.s.func[self.s.block].terminator = terminator;
    }

    /// A forward edge leads to the entry block until its target is made.
    fn edge(&mut self, source: Source, frame: &mut Frame, from: Block, old: &Edge, index: usize) -> Edge {
        let mut args = self.values(source, frame, &old.args);
        if source.shape.cfg.is_back_edge(from, old.to)
            && let Some((header, kept)) = &frame.headers[old.to]
        {
            retain_flagged(&mut args, kept);
            return Edge { to: *header, args };
        }
        frame.pending[old.to.index()].push((self.s.block, index));
        Edge { to: Function::ENTRY, args }
    }

    /// Returns whether anything reaches the block.
    fn enter(&mut self, source: Source, frame: &mut Frame, block: Block) -> bool {
        let incoming = std::mem::take(&mut frame.pending[block.index()]);
        if incoming.is_empty() {
            return false;
        }
        let header = source.shape.headers[block].as_deref();
        let own = source.func[block].hint;
        let hint = if frame.cold && own == Hint::None { Hint::Cold } else { own };
        let (values, kept) = self.join(&incoming, header, hint);
        let first_values = |func: &Function, position: usize| -> Values {
            let at = kept[..position].iter().filter(|&&kept| kept).count();
            incoming.iter().map(|&incoming| edge(func, incoming).args[at]).collect()
        };
        for &(position, later) in header.iter().flat_map(|header| &header.confined) {
            self.s.bound_carried(values[position], &first_values(&self.s.func, position), later);
        }
        for &(position, counter) in header.iter().flat_map(|header| &header.counters) {
            // A limit that has no copy yet is computed in the loop.
            let limit = counter.test.limit;
            if let Some(limit) =
                frame.values[limit.index()].expand().or_else(|| self.s.import_constant(source.func, limit))
            {
                let counter = Counter { test: Test { limit, ..counter.test }, ..counter };
                self.s.bound_counter(values[position], &first_values(&self.s.func, position), counter);
            }
        }
        source.func[block].params.iter().zip(values).for_each(|(&old, new)| self.bind(source, frame, old, new));
        if let Some(header) = header {
            self.memory.log(Region::anywhere_in(header.written), self.s.block);
            frame.headers[block] = Some((self.s.block, kept));
        }
        true
    }

    /// Moves on to where `incoming` lead. Returns the values that they bring, and which of those are parameters.
    fn join(&mut self, incoming: &[(Block, usize)], header: Option<&Header>, hint: Hint) -> (Values, Flags) {
        let s = &mut self.s;
        if let (&[(from, _)], None) = (incoming, header)
            && let Terminator::Jump(edge) = &mut s.func[from].terminator
        {
            s.block = from;
            return (std::mem::take(&mut edge.args), Flags::new());
        }
        s.block = s.func.add_block();
        s.func[s.block].hint = if header.is_some() || hint == Hint::Cold { hint } else { Hint::None };
        s.tree.add(s.block, incoming.iter().map(|&(from, _)| from));
        self.memory.add_block(s.block, incoming);
        let mut values = edge(&s.func, incoming[0]).args.clone();
        let mut kept: Flags = header.map_or_else(|| smallvec![false; values.len()], |header| header.varies.clone());
        for (position, value) in values.iter_mut().enumerate() {
            let args = incoming.iter().map(|&incoming| edge(&s.func, incoming).args[position]);
            if kept[position] {
                *value = s.add_param(s.block, s.ty(*value));
            } else if unanimous(args.clone()).is_none() {
                let args: Values = args.collect();
                *value = s.add_param(s.block, s.ty(*value));
                s.bound_merge(*value, &args);
                kept[position] = true;
            }
        }
        for &(from, index) in incoming {
            let edge = &mut s.func.blocks[from].terminator.edges_mut()[index];
            edge.to = s.block;
            retain_flagged(&mut edge.args, &kept);
        }
        if let &[(from, index)] = incoming
            && let Terminator::Branch(condition, _) = s.func[from].terminator
        {
            s.assume(condition, index == 0);
            if header.is_none() && hint != Hint::Cold {
                s.arms.insert(s.block);
            }
        }
        (values, kept)
    }
}
