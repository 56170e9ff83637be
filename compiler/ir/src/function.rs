//! Functions: blocks with parameters, and instructions that are their own result.
//!
//! There are no use lists. A pass collects its replacements in [`Renames`] and applies them in one sweep. Values
//! and blocks are never deleted: what the entry block does not reach is ignored.

use crate::names::named_enum;
use crate::{Location, Op, PackedOption, PrimaryMap, SecondaryMap, Type};
use cranelift_entity::entity_impl;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(u32);
entity_impl!(Value, "v");

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Block(u32);
entity_impl!(Block, "b");

/// A private variable.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot(u32);
entity_impl!(Slot, "s");

/// An interned list of numbers, one per lane.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Pattern(u32);
entity_impl!(Pattern, "p");

pub type Values = SmallVec<[Value; 4]>;

#[derive(Clone, Debug)]
pub struct Inst {
    pub op: Op,
    pub ty: Type,
    pub args: Values,
    pub location: Location,
}

impl Inst {
    /// The operands through which it reads or writes memory.
    pub fn addresses(&self) -> &[Value] {
        let count = match self.op {
            Op::Copy(..) => 2,
            Op::Fill(_) | Op::Atomic(..) => 1,
            op => op.access().is_some().into(),
        };
        &self.args[..count]
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    pub to: Block,
    pub args: Values,
}

impl Edge {
    pub fn new(to: Block, args: &[Value]) -> Self {
        Self { to, args: args.into() }
    }
}

impl From<Block> for Edge {
    fn from(to: Block) -> Self {
        Self::new(to, &[])
    }
}

named_enum! {
    /// Why a work-item stopped early. All but `exit` fail its launch.
    Fault {
        Unreachable = "unreachable", Assertion = "assertion", DeviceBarrier = "device_barrier", Exit = "exit",
        NoFunction = "no_function", Nesting = "nesting"
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Terminator {
    Jump(Edge),
    /// Takes the first edge if the scalar condition holds. Both may lead to one block.
    Branch(Value, [Edge; 2]),
    Return(Option<Value>),
    /// Only in the code of one work-item.
    Fault(Fault),
}

impl Terminator {
    pub fn edges(&self) -> &[Edge] {
        match self {
            Self::Jump(edge) => std::slice::from_ref(edge),
            Self::Branch(_, edges) => edges,
            Self::Return(_) | Self::Fault(_) => &[],
        }
    }

    pub fn edges_mut(&mut self) -> &mut [Edge] {
        match self {
            Self::Jump(edge) => std::slice::from_mut(edge),
            Self::Branch(_, edges) => edges,
            Self::Return(_) | Self::Fault(_) => &mut [],
        }
    }

    /// The condition or the result.
    pub fn operand(&self) -> Option<Value> {
        match *self {
            Self::Branch(value, _) | Self::Return(Some(value)) => Some(value),
            _ => None,
        }
    }

    /// The operand, then the arguments of the edges.
    pub fn uses(&self) -> impl Iterator<Item = Value> {
        self.operand().into_iter().chain(self.edges().iter().flat_map(|edge| edge.args.iter().copied()))
    }

    pub fn map_uses(&mut self, mut map: impl FnMut(Value) -> Value) {
        if let Self::Branch(value, _) | Self::Return(Some(value)) = self {
            *value = map(*value);
        }
        for arg in self.edges_mut().iter_mut().flat_map(|edge| &mut edge.args) {
            *arg = map(*arg);
        }
    }
}

named_enum! {
    Hint {
        None = "none",
        /// Rarely runs, so it is laid out of the way.
        Cold = "cold",
        /// On a loop's header: the source asks for unrolling.
        Unroll = "unroll",
        /// On a loop's header: the loop stays a loop.
        Rolled = "rolled",
    }
}

#[derive(Clone, Debug)]
pub struct BlockData {
    pub params: Vec<Value>,
    pub insts: Vec<Value>,
    pub terminator: Terminator,
    pub hint: Hint,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SlotData {
    pub size: u64,
    pub align: u32,
}

named_enum! {
    Inline {
        Auto = "auto", Always = "inline",
        /// The source's wish, which the inliner may overrule.
        Never = "noinline",
        /// The compiler's own finding that copies of it would be too much code.
        TooLarge = "too_large",
    }
}

/// A function. One without blocks is a declaration, which the library or the host defines.
#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub result: Type,
    pub inline: Inline,
    /// It runs with denormal operands and results of arithmetic taken for zero, so even `x * 1` is not `x`.
    pub flushes_denormals: bool,
    pub values: PrimaryMap<Value, Inst>,
    pub blocks: PrimaryMap<Block, BlockData>,
    pub slots: PrimaryMap<Slot, SlotData>,
    patterns: PrimaryMap<Pattern, Box<[u64]>>,
    pattern_ids: FxHashMap<Box<[u64]>, Pattern>,
    constants: FxHashMap<(Op, Type), Value>,
}

impl Function {
    /// No edge leads to it.
    pub const ENTRY: Block = Block(0);

    pub fn new(name: impl Into<String>, result: Type) -> Self {
        Self {
            name: name.into(),
            result,
            inline: Inline::Auto,
            flushes_denormals: false,
            values: PrimaryMap::new(),
            blocks: PrimaryMap::new(),
            slots: PrimaryMap::new(),
            patterns: PrimaryMap::new(),
            pattern_ids: FxHashMap::default(),
            constants: FxHashMap::default(),
        }
    }

    pub fn is_declaration(&self) -> bool {
        self.blocks.is_empty()
    }

    /// Its values, its blocks and the arguments of its edges, which a compile's memory is in proportion to.
    pub fn size(&self) -> usize {
        let edges = self.blocks.values().flat_map(|block| block.terminator.edges());
        self.values.len() + self.blocks.len() + edges.map(|edge| edge.args.len()).sum::<usize>()
    }

    pub fn params(&self) -> &[Value] {
        &self[Self::ENTRY].params
    }

    /// A block that returns nothing until it is given another terminator.
    pub fn add_block(&mut self) -> Block {
        let terminator = Terminator::Return(None);
        self.blocks.push(BlockData { params: Vec::new(), insts: Vec::new(), terminator, hint: Hint::None })
    }

    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        let param = self.add_value(Op::Param, ty, &[], Location::default());
        self[block].params.push(param);
        param
    }

    /// An instruction that is in no block yet.
    pub fn add_value(&mut self, op: Op, ty: Type, args: &[Value], location: Location) -> Value {
        self.values.push(Inst { op, ty, args: Values::from_slice(args), location })
    }

    pub fn ty(&self, value: Value) -> Type {
        self[value].ty
    }

    /// The type that an instruction computes on: that of the value that it stores or compares, or else its result's.
    pub fn data_type(&self, inst: Value) -> Type {
        let Inst { op, ty, ref args, .. } = self[inst];
        match op {
            Op::Compare(_) => self.ty(args[0]),
            Op::Store(_) => self.ty(args[1]),
            Op::MaskedStore(_) | Op::Scatter(..) => self.ty(args[2]),
            _ => ty,
        }
    }

    /// Whether an instruction yields a vector or takes one.
    pub fn is_on_vectors(&self, inst: Value) -> bool {
        self[inst].args.iter().chain([&inst]).any(|&value| self.ty(value).is_vector())
    }

    /// The low bits of `bits`, in every lane.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.intern(Op::Const(bits & ty.ones()), ty)
    }

    pub fn lane_constant(&mut self, ty: Type, lane: impl FnMut(u64) -> u64) -> Value {
        let lanes: Vec<u64> = (0..ty.lanes.into()).map(lane).map(|bits| bits & ty.ones()).collect();
        if lanes.iter().all(|&bits| bits == lanes[0]) {
            return self.constant(ty, lanes[0]);
        }
        let pattern = self.add_pattern(&lanes);
        self.intern(Op::Lanes(pattern), ty)
    }

    fn intern(&mut self, op: Op, ty: Type) -> Value {
        let inst = || Inst { op, ty, args: Values::new(), location: Location::default() };
        *self.constants.entry((op, ty)).or_insert_with(|| self.values.push(inst()))
    }

    pub fn add_pattern(&mut self, lanes: &[u64]) -> Pattern {
        if let Some(&pattern) = self.pattern_ids.get(lanes) {
            return pattern;
        }
        let pattern = self.patterns.push(lanes.into());
        self.pattern_ids.insert(lanes.into(), pattern);
        pattern
    }

    /// Brings a constant of `other` into this function.
    pub fn import_constant(&mut self, other: &Function, value: Value) -> Option<Value> {
        match other[value].op {
            Op::Const(bits) => Some(self.constant(other.ty(value), bits)),
            Op::Lanes(pattern) => Some(self.lane_constant(other.ty(value), |lane| other[pattern][lane as usize])),
            _ => None,
        }
    }

    /// An operation of another function, for use in this one. A shuffle's pattern belongs to its function.
    pub fn import_op(&mut self, other: &Self, op: Op) -> Op {
        if let Op::Shuffle(pattern) = op { Op::Shuffle(self.add_pattern(&other[pattern])) } else { op }
    }

    /// The bits in every lane of `value`, if it is such a constant.
    pub fn as_const(&self, value: Value) -> Option<u64> {
        if let Op::Const(bits) = self[value].op { Some(bits) } else { None }
    }

    pub fn as_signed(&self, value: Value) -> Option<i64> {
        self.as_const(value).map(|bits| self.ty(value).signed(bits))
    }

    /// The bits in one lane of `value`, if it is a constant.
    pub fn const_lane(&self, value: Value, lane: usize) -> Option<u64> {
        if let Op::Lanes(pattern) = self[value].op { Some(self[pattern][lane]) } else { self.as_const(value) }
    }

    pub fn successors(&self, block: Block) -> impl DoubleEndedIterator<Item = Block> {
        self[block].terminator.edges().iter().map(|edge| edge.to)
    }

    /// The instructions of all blocks, reachable or not.
    pub fn insts(&self) -> impl Iterator<Item = Value> {
        self.blocks.values().flat_map(|block| block.insts.iter().copied())
    }

    /// Moves a block's instructions from `position` on, and its terminator, to a new block that it jumps to.
    pub fn split_block(&mut self, block: Block, position: usize) -> Block {
        let rest = self.add_block();
        self[rest].insts = self[block].insts.split_off(position);
        self[rest].terminator = std::mem::replace(&mut self[block].terminator, Terminator::Jump(rest.into()));
        rest
    }

    /// Puts a new block on the `index`th edge out of `from`. The edge's arguments move to the new block's jump.
    pub fn split_edge(&mut self, from: Block, index: usize) -> Block {
        let middle = self.add_block();
        let edge = std::mem::replace(&mut self[from].terminator.edges_mut()[index], middle.into());
        self[middle].terminator = Terminator::Jump(edge);
        middle
    }

    /// Rewrites every operand in `block`.
    pub fn map_uses(&mut self, block: Block, mut map: impl FnMut(Value) -> Value) {
        let block = &mut self.blocks[block];
        for &inst in &block.insts {
            self.values[inst].args.iter_mut().for_each(|arg| *arg = map(*arg));
        }
        block.terminator.map_uses(map);
    }

    pub fn rename(&mut self, renames: &Renames) {
        for block in self.blocks.keys() {
            self.map_uses(block, |value| renames.resolve(value));
        }
    }
}

/// Values that stand for other values.
#[derive(Clone, Default)]
pub struct Renames(SecondaryMap<Value, PackedOption<Value>>);

impl Renames {
    pub fn insert(&mut self, old: Value, new: Value) {
        let new = self.resolve(new);
        if old != new {
            self.0[old] = new.into();
        }
    }

    pub fn resolve(&self, mut value: Value) -> Value {
        while let Some(next) = self.0[value].expand() {
            value = next;
        }
        value
    }
}

macro_rules! index_by {
    ($owner:ty, $key:ty => $field:ident: $output:ty) => {
        impl std::ops::Index<$key> for $owner {
            type Output = $output;
            #[inline]
            fn index(&self, key: $key) -> &$output {
                &self.$field[key]
            }
        }
    };
    ($owner:ty, $key:ty => mut $field:ident: $output:ty) => {
        $crate::function::index_by!($owner, $key => $field: $output);
        impl std::ops::IndexMut<$key> for $owner {
            #[inline]
            fn index_mut(&mut self, key: $key) -> &mut $output {
                &mut self.$field[key]
            }
        }
    };
}
pub(crate) use index_by;

index_by!(Function, Value => mut values: Inst);
index_by!(Function, Block => mut blocks: BlockData);
index_by!(Function, Slot => mut slots: SlotData);
index_by!(Function, Pattern => patterns: [u64]);
