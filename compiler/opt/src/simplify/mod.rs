//! Emitting instructions in their simplest form, each value once.
//!
//! A pure instruction is folded, rewritten by the rules in this module's children, or found among those that
//! dominate it. Every rule gives the same bits for all operands, NaN payloads aside. What comes out is canonical:
//!
//! - a constant is the second operand, and `x - c` is `x + -c`;
//! - a constant offset is outermost in an address, and in a sum whose parts have no other use;
//! - an operation on values that cannot be negative is the unsigned one, but their extension is `sext`, which is
//!   what gathers take;
//! - what both arms of a branch compute is computed ahead of it;
//! - multiplications and divisions by constants stay whole, for the vectorizer to see.

mod address;
mod bits;
mod bounds;
mod casts;
mod convert;
mod facts;
mod float;
mod integer;
mod logic;
mod strength;
mod vector;

pub use bounds::Bounds;
pub use facts::{Counter, Test};
pub use strength::reciprocal;

use crate::known::Known;
use crate::tree::Tree;
use facts::{Facts, Refinement};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;
use weft_ir::*;

/// Rules call one another no deeper than this, which bounds the time and the stack that one instruction takes.
const MAX_DEPTH: u32 = 8;

/// Which rules apply.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rules {
    /// Any operation on the function's types may be brought in.
    Free,
    /// Like `Free`, and multiplications and divisions by constants are reduced.
    Reduced,
    /// Only those that bring in no operation on a type that the function did not have.
    Legal,
}

pub struct Simplifier<'k> {
    pub func: Function,
    /// Where instructions go.
    pub block: Block,
    pub location: Location,
    pub tree: Tree,
    pub known: &'k Known,
    rules: Rules,
    facts: Vec<Facts>,
    refinements: Vec<Refinement>,
    /// The blocks that only a branch leads to, are not cold, and head no loop.
    pub arms: EntitySet<Block>,
    /// Whether some block still lists an instruction that has left it.
    has_lifted: bool,
    /// The latest instruction with each hash. Keeping no more than that keeps the table in the cache.
    numbering: FxHashMap<u32, Value>,
    depth: u32,
}

impl<'k> Simplifier<'k> {
    /// Starts a function with the name and the result of `like`, and about `size` instructions.
    pub fn new(like: &Function, size: usize, known: &'k Known, rules: Rules) -> Self {
        let mut func = Function::new(like.name.clone(), like.result);
        func.inline = like.inline;
        func.flushes_denormals = like.flushes_denormals;
        func.values.reserve(size + size / 4 + 8);
        let block = func.add_block();
        let facts = Vec::with_capacity(size + size / 4 + 8);
        let numbering = FxHashMap::with_capacity_and_hasher(size, Default::default());
        Self {
            func,
            block,
            location: Location::default(),
            tree: Tree::new(),
            known,
            rules,
            facts,
            refinements: Vec::new(),
            arms: EntitySet::new(),
            has_lifted: false,
            numbering,
            depth: 0,
        }
    }

    pub fn may_add_operations(&self) -> bool {
        self.rules != Rules::Legal
    }

    pub fn ty(&self, value: Value) -> Type {
        self.func.ty(value)
    }

    /// A pure instruction.
    pub fn emit(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let swapped;
        let mut args = args;
        let commutes = commutes(op);
        if commutes && self.func[args[0]].op.is_constant() {
            swapped = [args[1], args[0]];
            args = &swapped;
        }
        if args.iter().any(|&arg| self.func[arg].op.is_constant())
            && let Some(folded) = fold(&mut self.func, op, ty, args)
        {
            return self.noted(folded);
        }
        if self.depth < MAX_DEPTH {
            self.depth += 1;
            let rewritten = self.rewrite(op, ty, args);
            self.depth -= 1;
            if let Some(value) = rewritten {
                return value;
            }
        }
        let key = key(op, ty, args);
        let hash = FxBuildHasher.hash_one(key) as u32;
        if let Some(&earlier) = self.numbering.get(&hash)
            && key == self::key(self.func[earlier].op, self.ty(earlier), &self.func[earlier].args)
            && (self.tree.dominates(self.facts[earlier.index()].block, self.block) || self.lift(earlier))
        {
            return earlier;
        }
        let value = self.append(op, ty, args);
        let Bounds { min, max, .. } = self.bounds(value);
        if min == max && ty.is_int() {
            return self.constant(ty, min as u64);
        }
        self.numbering.insert(hash, value);
        value
    }

    /// If the instruction is in the other arm of the branch that leads here, moves it up to that branch.
    fn lift(&mut self, inst: Value) -> bool {
        let (other, above) = (self.facts[inst.index()].block, self.tree.parent(self.block));
        let is_arm = |block| self.arms.contains(block) && self.tree.parent(block) == above;
        let lifts = is_arm(self.block) && is_arm(other);
        if lifts {
            self.func[above].insts.push(inst);
            self.move_facts(inst, above);
            self.has_lifted = true;
        }
        lifts
    }

    pub fn finish(mut self) -> Function {
        if self.has_lifted {
            for (block, data) in self.func.blocks.iter_mut() {
                data.insts.retain(|inst| self.facts[inst.index()].block == block);
            }
        }
        self.func
    }

    fn rewrite(&mut self, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
        match (op, args) {
            (Op::Select, &[_, x, y]) if x == y => Some(x),
            (Op::Convert(Convert::Bitcast) | Op::Splat, &[x]) if self.ty(x) == ty => Some(x),
            _ if self.rules == Rules::Legal => self.rewrite_legal(op, ty, args),
            _ if let Some(value) = self.past_casts(op, ty, args) => Some(value),
            (Op::Binary(op), &[x, y]) if ty.is_int() => {
                self.integer(op, ty, x, y).or_else(|| self.reduce_strength(op, ty, x, y))
            }
            (Op::Binary(op), &[x, y]) if ty.is_bool() => self.logical(op, ty, x, y),
            (Op::Binary(_) | Op::Unary(_) | Op::Fma, _) => self.float(op, ty, args),
            (Op::Compare(op), &[x, y]) => self.comparison(op, x, y),
            (Op::Select, &[condition, x, y]) => self.selection(ty, condition, x, y),
            (Op::Convert(op), &[x]) => self.conversion(op, ty, x),
            (Op::PtrAdd, &[address, bytes]) => self.address(address, bytes),
            _ => self.lanes(op, ty, args),
        }
    }

    /// The rules that yield an existing value, or the same operation again.
    fn rewrite_legal(&mut self, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
        match (op, args) {
            (Op::Binary(Binary::And | Binary::Or), &[x, y]) if x == y => Some(x),
            (Op::Convert(Convert::Bitcast), &[x]) => self.converted(x, Convert::Bitcast).filter(|&x| self.ty(x) == ty),
            (Op::Convert(Convert::Wrap), &[x]) => self.extended(x).map(|(_, narrow)| narrow),
            (Op::Extract(_), &[x]) if self.func[x].op == Op::Splat => Some(self.func[x].args[0]),
            (Op::PtrAdd | Op::Binary(Binary::Add), &[x, y]) if self.func[x].op == op => {
                let (base, inner) = (self.func[x].args[0], self.func[x].args[1]);
                let sum = self.func.as_const(inner)?.wrapping_add(self.func.as_const(y)?);
                let sum = self.constant(ty, sum);
                Some(self.emit(op, ty, &[base, sum]))
            }
            _ => None,
        }
    }

    /// Any instruction, as it is.
    pub fn append(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let value = self.func.values.push(Inst { op, ty, args: map_values(args, |arg| arg), location: self.location });
        self.func[self.block].insts.push(value);
        self.noted(value)
    }

    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        let param = self.func.add_param(block, ty);
        self.noted(param)
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        let constant = self.func.constant(ty, bits);
        self.noted(constant)
    }

    pub fn import_constant(&mut self, other: &Function, value: Value) -> Option<Value> {
        self.func.import_constant(other, value).map(|constant| self.noted(constant))
    }

    fn binary(&mut self, op: Binary, x: Value, y: Value) -> Value {
        self.emit(Op::Binary(op), self.ty(x), &[x, y])
    }

    pub fn binary_imm(&mut self, op: Binary, x: Value, y: u64) -> Value {
        let y = self.constant(self.ty(x), y);
        self.binary(op, x, y)
    }

    fn compare(&mut self, op: Compare, x: Value, y: Value) -> Value {
        self.emit(Op::Compare(op), self.ty(x).mask(), &[x, y])
    }

    pub fn select(&mut self, condition: Value, x: Value, y: Value) -> Value {
        self.emit(Op::Select, self.ty(x), &[condition, x, y])
    }

    pub fn convert(&mut self, op: Convert, to: Scalar, x: Value) -> Value {
        self.emit(Op::Convert(op), self.ty(x).of(to), &[x])
    }

    fn as_binary(&self, value: Value) -> Option<(Binary, Value, Value)> {
        let Inst { op: Op::Binary(op), ref args, .. } = self.func[value] else { return None };
        Some((op, args[0], args[1]))
    }

    fn operands_of(&self, value: Value, op: Binary) -> Option<(Value, Value)> {
        self.as_binary(value).filter(|found| found.0 == op).map(|(_, x, y)| (x, y))
    }

    /// `x` and `c`, if the value is `x op c`.
    fn with_constant(&self, value: Value, op: Binary) -> Option<(Value, u64)> {
        let (x, y) = self.operands_of(value, op)?;
        Some((x, self.func.as_const(y)?))
    }

    fn converted(&self, value: Value, op: Convert) -> Option<Value> {
        (self.func[value].op == Op::Convert(op)).then(|| self.func[value].args[0])
    }

    /// The extension and the 32-bit value that a 64-bit one comes from.
    fn extended(&self, value: Value) -> Option<(Convert, Value)> {
        let Op::Convert(op @ (Convert::SExt | Convert::ZExt)) = self.func[value].op else { return None };
        (self.ty(value).scalar == Scalar::I64).then(|| (op, self.func[value].args[0]))
    }
}

/// Most lists are short, and filling a whole buffer is much quicker than copying a varying number of bytes.
#[inline]
pub fn map_values(values: &[Value], mut map: impl FnMut(Value) -> Value) -> Values {
    let mut buffer = [Value::new(0); 4];
    if values.len() > buffer.len() {
        return values.iter().copied().map(map).collect();
    }
    buffer = std::array::from_fn(|index| values.get(index).map_or(buffer[index], |&value| map(value)));
    Values::from_buf_and_len(buffer, values.len())
}

fn commutes(op: Op) -> bool {
    match op {
        Op::Binary(op) => op.is_commutative(),
        _ => matches!(op, Op::Compare(Compare::Eq | Compare::Ne | Compare::FEq | Compare::FNe)),
    }
}

/// Equal for instructions that compute the same. Missing operands are value 0.
fn key(op: Op, ty: Type, args: &[Value]) -> (Op, Type, [Value; 4]) {
    let mut operands = [Value::new(0); 4];
    operands.iter_mut().zip(args).for_each(|(operand, &arg)| *operand = arg);
    if (commutes(op) || op == Op::Fma) && operands[0] > operands[1] {
        operands.swap(0, 1);
    }
    (op, ty, operands)
}
