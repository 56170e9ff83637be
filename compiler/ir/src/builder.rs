//! Appending instructions to a block. Constants fold and identities vanish on the way in, so that a pass may emit
//! the general case and get the special one.

use crate::*;
use smallvec::SmallVec;

pub struct Builder<'f> {
    pub func: &'f mut Function,
    /// Where instructions go: at the end, ahead of the terminator.
    pub block: Block,
    /// What new instructions are attributed to.
    pub location: Location,
}

impl<'f> Builder<'f> {
    pub fn new(func: &'f mut Function, block: Block) -> Self {
        Self { func, block, location: Location::default() }
    }

    pub fn ty(&self, value: Value) -> Type {
        self.func.ty(value)
    }

    pub fn inst(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        fold(self.func, op, ty, args).unwrap_or_else(|| {
            let inst = self.func.add_value(op, ty, args, self.location);
            self.func[self.block].insts.push(inst);
            inst
        })
    }

    pub fn int(&mut self, ty: Type, value: i64) -> Value {
        self.func.constant(ty, value as u64)
    }

    pub fn float(&mut self, ty: Type, value: f64) -> Value {
        self.func.constant(ty, ty.float_bits(value))
    }

    pub fn bool(&mut self, value: bool) -> Value {
        self.func.constant(Type::BOOL, value.into())
    }

    pub fn unary(&mut self, op: Unary, x: Value) -> Value {
        self.inst(Op::Unary(op), self.ty(x), &[x])
    }

    /// A constant operand of a commutative operation goes second.
    pub fn binary(&mut self, op: Binary, x: Value, y: Value) -> Value {
        let swap = op.is_commutative() && self.func[x].op.is_constant();
        self.inst(Op::Binary(op), self.ty(x), &if swap { [y, x] } else { [x, y] })
    }

    pub fn binary_imm(&mut self, op: Binary, x: Value, y: i64) -> Value {
        let y = self.int(self.ty(x), y);
        self.binary(op, x, y)
    }

    pub fn not(&mut self, x: Value) -> Value {
        self.binary_imm(Binary::Xor, x, -1)
    }

    pub fn compare(&mut self, op: Compare, x: Value, y: Value) -> Value {
        self.inst(Op::Compare(op), self.ty(x).mask(), &[x, y])
    }

    pub fn compare_imm(&mut self, op: Compare, x: Value, y: i64) -> Value {
        let y = self.int(self.ty(x), y);
        self.compare(op, x, y)
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.inst(Op::Select, self.ty(if_true), &[condition, if_true, if_false])
    }

    pub fn convert(&mut self, op: Convert, to: Scalar, x: Value) -> Value {
        self.inst(Op::Convert(op), self.ty(x).of(to), &[x])
    }

    pub fn splat(&mut self, x: Value, lanes: u16) -> Value {
        self.inst(Op::Splat, self.ty(x).by(lanes), &[x])
    }

    pub fn shuffle(&mut self, x: Value, y: Value, lanes: &[u64]) -> Value {
        let pattern = self.func.add_pattern(lanes);
        self.inst(Op::Shuffle(pattern), self.ty(x).by(lanes.len() as u16), &[x, y])
    }

    /// One lane of a vector. A scalar stands for a vector of any length.
    pub fn extract(&mut self, mut vector: Value, lane: u16) -> Value {
        let ty = self.ty(vector).lane();
        // Looking through the insertions that have just built the vector leaves them dead. There is one for each lane.
        for _ in 0..self.ty(vector).lanes {
            match (self.func[vector].op, &self.func[vector].args[..]) {
                (Op::Insert(at), &[_, item]) if at == lane => return item,
                (Op::Insert(_) | Op::Splat, &[inner, ..]) => vector = inner,
                _ => break,
            }
        }
        match self.func.const_lane(vector, lane.into()) {
            Some(bits) => self.func.constant(ty, bits),
            None if self.ty(vector) == ty => vector,
            None => self.inst(Op::Extract(lane), ty, &[vector]),
        }
    }

    pub fn lanes_of(&mut self, vector: Value) -> Values {
        (0..self.ty(vector).lanes).map(|lane| self.extract(vector, lane)).collect()
    }

    /// The vector of these scalars, of which there is at least one.
    pub fn assemble(&mut self, lanes: &[Value]) -> Value {
        let ty = self.ty(lanes[0]).by(lanes.len() as u16);
        if let Some(bits) = lanes.iter().map(|&lane| self.func.as_const(lane)).collect::<Option<SmallVec<[u64; 16]>>>()
        {
            return self.func.lane_constant(ty, |lane| bits[lane as usize]);
        }
        let first = self.splat(lanes[0], ty.lanes);
        let others = (0..).zip(lanes).filter(|&(_, &lane)| lane != lanes[0]);
        others.fold(first, |vector, (position, &lane)| self.inst(Op::Insert(position), ty, &[vector, lane]))
    }

    /// `values[index]`, of which there is at least one. The index is taken modulo the next power of two, and one that
    /// is still out of range gives any of them.
    pub fn pick(&mut self, values: &[Value], index: Value) -> Value {
        if let [value] = *values {
            return value;
        }
        let half = values.len().next_power_of_two() / 2;
        let bit = self.binary_imm(Binary::And, index, half as i64);
        let is_high = self.compare_imm(Compare::Ne, bit, 0);
        let low = self.pick(&values[..half], index);
        let high = self.pick(&values[half..], index);
        self.select(is_high, high, low)
    }

    /// Extends or truncates an integer, or each lane of a vector of them.
    pub fn resize(&mut self, x: Value, to: Scalar, signed: bool) -> Value {
        let from = self.ty(x);
        let (from_bits, to_bits) = (from.lane_bits(), from.of(to).lane_bits());
        if from_bits == to_bits {
            return x;
        }
        let skips_word = from_bits.min(to_bits) < 32 && from_bits.max(to_bits) > 32;
        let x = if skips_word { self.resize(x, Scalar::I32, signed) } else { x };
        let extension = if signed { Convert::SExt } else { Convert::ZExt };
        self.convert(if to_bits < from_bits { Convert::Wrap } else { extension }, to, x)
    }

    /// The bits of `x` as a type of the same size.
    pub fn reinterpret(&mut self, x: Value, to: Type) -> Value {
        self.inst(if self.ty(x).lanes == to.lanes { Op::Convert(Convert::Bitcast) } else { Op::Reinterpret }, to, &[x])
    }

    pub fn ptr_add(&mut self, address: Value, bytes: Value) -> Value {
        self.inst(Op::PtrAdd, self.ty(address), &[address, bytes])
    }

    pub fn ptr_add_imm(&mut self, address: Value, bytes: i64) -> Value {
        let bytes = self.int(self.ty(address), bytes);
        self.ptr_add(address, bytes)
    }

    pub fn load(&mut self, access: Access, ty: Type, address: Value) -> Value {
        self.inst(Op::Load(access), ty, &[address])
    }

    pub fn store(&mut self, access: Access, address: Value, value: Value) {
        self.inst(Op::Store(access), Type::VOID, &[address, value]);
    }

    pub fn query(&mut self, query: Query) -> Value {
        self.inst(Op::Query(query), Type::I64, &[])
    }

    pub fn terminate(&mut self, terminator: Terminator) {
        self.func[self.block].terminator = terminator;
    }

    pub fn jump(&mut self, to: Block, args: &[Value]) {
        self.terminate(Terminator::Jump(Edge::new(to, args)));
    }

    pub fn branch(&mut self, condition: Value, if_true: impl Into<Edge>, if_false: impl Into<Edge>) {
        self.terminate(Terminator::Branch(condition, [if_true.into(), if_false.into()]));
    }

    /// A block with parameters of the same types as `like`.
    pub fn block_like(&mut self, like: &[Value]) -> (Block, Values) {
        let block = self.func.add_block();
        (block, like.iter().map(|&value| self.func.add_param(block, self.func.ty(value))).collect())
    }

    /// `value` as its [storable](Type::storable) type.
    pub fn pack(&mut self, value: Value) -> Value {
        let ty = self.ty(value);
        if !ty.is_bool() {
            return value;
        }
        let (set, clear) = (self.int(ty.storable(), -1), self.int(ty.storable(), 0));
        self.select(value, set, clear)
    }

    pub fn unpack(&mut self, ty: Type, stored: Value) -> Value {
        if ty.is_bool() { self.compare_imm(Compare::Ne, stored, 0) } else { stored }
    }

    /// Emits `arm(true)` for when the condition holds and `arm(false)` for when it does not, and merges their results.
    /// The hint applies to the second.
    pub fn if_else(&mut self, condition: Value, hint: Hint, mut arm: impl FnMut(&mut Self, bool) -> Values) -> Values {
        if let Some(known) = self.func.as_const(condition) {
            return arm(self, known != 0);
        }
        let (yes, no) = (self.func.add_block(), self.func.add_block());
        self.func[no].hint = hint;
        self.branch(condition, yes, no);
        self.block = yes;
        let results = arm(self, true);
        let (merge, merged) = self.block_like(&results);
        self.jump(merge, &results);
        self.block = no;
        let results = arm(self, false);
        self.jump(merge, &results);
        self.block = merge;
        merged
    }

    /// Emits a loop that runs at least once. `body` maps the state to whether to go on and the next state; the last
    /// state is returned.
    pub fn do_while(&mut self, state: &[Value], body: impl FnOnce(&mut Self, &[Value]) -> (Value, Values)) -> Values {
        let (header, params) = self.block_like(state);
        self.jump(header, state);
        self.block = header;
        let (again, next) = body(self, &params);
        let exit = self.func.add_block();
        self.branch(again, Edge::new(header, &next), exit);
        self.block = exit;
        next
    }
}

/// A constant or an operand that equals the instruction, if its operands' constants show that there is one.
pub fn fold(func: &mut Function, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
    if let Op::Const(bits) = op {
        return Some(func.constant(ty, bits));
    }
    if args.iter().all(|&arg| func[arg].op.is_constant())
        && let Some(constant) = evaluate(func, op, ty, args)
    {
        return Some(constant);
    }
    match (op, args) {
        (Op::Binary(op), &[x, y]) if !op.is_float() => {
            let bits = func.as_const(y)?;
            let absorbs =
                matches!((op, bits), (Binary::And | Binary::Mul, 0)) || (op == Binary::Or && bits == ty.ones());
            if absorbs { Some(y) } else { (op.identity(ty) == Some(bits)).then_some(x) }
        }
        (Op::PtrAdd, &[address, bytes]) => (func.as_const(bytes)? == 0).then_some(address),
        (Op::Select, &[_, x, y]) if x == y => Some(x),
        // A damaged module can give any condition, which is left for the verifier to refuse.
        (Op::Select, &[condition, x, y]) => [y, x].get(func.as_const(condition)? as usize).copied(),
        (Op::Convert(Convert::Bitcast) | Op::Splat, &[x]) => (func.ty(x) == ty).then_some(x),
        (Op::Cast(..), &[address]) => (func.as_const(address)? == 0).then_some(address),
        (Op::Any, &[mask]) => func.as_const(mask).map(|bit| func.constant(ty, bit)),
        _ => None,
    }
}

fn evaluate(func: &mut Function, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
    let operand = func.ty(*args.first()?);
    if let Op::Extract(_) | Op::Insert(_) | Op::Shuffle(_) = op {
        let lanes: Vec<u64> = (0..ty.lanes).map(|lane| moved_lane(func, op, args, lane)).collect::<Option<_>>()?;
        return Some(func.lane_constant(ty, |index| lanes[index as usize]));
    }
    // A damaged module can give operands that do not fit, which are left for the verifier to refuse.
    if args.iter().any(|&arg| ![1, ty.lanes].contains(&func.ty(arg).lanes)) {
        return None;
    }
    let lane = |func: &Function, lane: usize| {
        let bits: Option<SmallVec<[u64; 3]>> = args.iter().map(|&arg| func.const_lane(arg, lane)).collect();
        eval::fold(op, ty, operand, &bits?)
    };
    let first = lane(func, 0)?;
    if args.iter().all(|&arg| func.as_const(arg).is_some()) {
        return Some(func.constant(ty, first));
    }
    let lanes: Vec<u64> = (0..ty.lanes.into()).map(|index| lane(func, index)).collect::<Option<_>>()?;
    Some(func.lane_constant(ty, |index| lanes[index as usize]))
}

/// One lane of what `extract`, `insert` or `shuffle` makes of constants.
fn moved_lane(func: &Function, op: Op, args: &[Value], lane: u16) -> Option<u64> {
    let width = usize::from(func.ty(args[0]).lanes);
    let (source, from) = match op {
        Op::Extract(from) => (0, from.into()),
        Op::Insert(at) if at == lane => (1, 0),
        Op::Shuffle(pattern) => {
            let from = *func[pattern].get(usize::from(lane))? as usize;
            (from / width, from % width)
        }
        _ => (0, lane.into()),
    };
    let source = *args.get(source).filter(|&&source| from < func.ty(source).lanes.into())?;
    func.const_lane(source, from)
}
