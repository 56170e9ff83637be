//! Widens `i8`, `i16` and `f16` to `i32`, and writes saturating and averaging operations out.
//!
//! A narrow integer is kept zero-extended, and a half is its bits. So an operation that may carry into the upper bits
//! clears them afterwards, and a signed one first extends its operands:
//!
//! ```text
//! v2: i8 = add v0, v1     =>   v2: i32 = and (add v0, v1), 255
//! v3: bool = slt v2, v1   =>   v3: bool = slt (ashr (shl v2, 24), 24), (ashr (shl v1, 24), 24)
//! ```
//!
//! The clean-up drops the steps that the values' ranges make needless. A block parameter that goes into a signed minimum
//! or maximum is passed sign-extended, so that a loop which looks for the least `short` needs no such steps.

use super::live_blocks;
use weft_ir::Binary::*;
use weft_ir::*;

/// The function must have no `reinterpret`.
pub fn widen(func: &mut Function) {
    func.result = widened(func.result);
    if func.is_declaration() {
        return;
    }
    // Instructions that stay get their new types in place, so the old ones are noted first.
    let old_types: PrimaryMap<Value, Type> = func.values.values().map(|inst| inst.ty).collect();
    let signed = signed_parameters(func);
    let mut renames = Renames::default();
    for value in func.values.keys().filter(|&value| old_types[value].is_narrow()) {
        let ty = widened(old_types[value]);
        if func[value].op.is_constant() {
            let lanes: Vec<u64> = (0..ty.lanes.into()).filter_map(|lane| func.const_lane(value, lane)).collect();
            renames.insert(value, func.lane_constant(ty, |lane| lanes[lane as usize]));
        } else {
            func[value].ty = ty;
        }
    }
    for block in live_blocks(func) {
        let mut b = Builder::new(func, block);
        let insts = std::mem::take(&mut b.func[block].insts);
        for param in b.func[block].params.clone().into_iter().filter(|&param| signed.contains(param)) {
            renames.insert(param, Narrow(old_types[param]).wrap(&mut b, param));
        }
        for inst in insts {
            let types: smallvec::SmallVec<[Type; 3]> = b.func[inst].args.iter().map(|&arg| old_types[arg]).collect();
            b.func[inst].args.iter_mut().for_each(|arg| *arg = renames.resolve(*arg));
            b.location = b.func[inst].location;
            match rewrite(&mut b, inst, old_types[inst], &types) {
                Some(replacement) => renames.insert(inst, replacement),
                None => b.func[block].insts.push(inst),
            }
        }
        let mut terminator = b.func[block].terminator.clone();
        terminator.map_uses(|value| renames.resolve(value));
        for edge in terminator.edges_mut() {
            let passed = edge.args.iter_mut().zip(b.func[edge.to].params.clone());
            for (arg, param) in passed.filter(|&(_, param)| signed.contains(param)) {
                *arg = Narrow(old_types[param]).number(&mut b, *arg, true);
            }
        }
        b.terminate(terminator);
    }
}

/// The narrow block parameters that go into a signed minimum or maximum.
fn signed_parameters(func: &Function) -> EntitySet<Value> {
    let is_extreme = |&inst: &Value| matches!(func[inst].op, Op::Binary(SMin | SMax)) && func.ty(inst).is_narrow();
    let operands = func.insts().filter(is_extreme).flat_map(|inst| func[inst].args.iter().copied());
    let mut signed = EntitySet::new();
    signed.extend(operands.filter(|operand| func[*operand].op == Op::Param && !func.params().contains(operand)));
    signed
}

fn widened(ty: Type) -> Type {
    if ty.is_narrow() { ty.of(Scalar::I32) } else { ty }
}

/// Emits what stands for an instruction, unless it can stay. `ty` and `operands` are its types as they were.
fn rewrite(b: &mut Builder, inst: Value, ty: Type, operands: &[Type]) -> Option<Value> {
    let Inst { op, args, .. } = b.func[inst].clone();
    let narrow = operands.iter().chain([&ty]).find(|ty| ty.is_narrow()).map(|&ty| Narrow(ty));
    Some(match (op, &args[..], narrow) {
        (Op::NonWrapping(op), &[x, y], Some(narrow)) => narrow.non_wrapping(b, op, x, y),
        (Op::NonWrapping(op), &[x, y], None) => non_wrapping(b, op, x, y),
        (Op::Load(access), &[address], Some(narrow)) => b.load(narrow.access(access), widened(ty), address),
        (Op::Store(access), &[address, value], Some(narrow)) => {
            b.inst(Op::Store(narrow.access(access)), ty, &[address, narrow.unwrapped(b, value)])
        }
        (Op::Unary(op), &[x], Some(narrow)) => narrow.unary(b, op, x),
        (Op::Binary(op), &[x, y], Some(narrow)) => narrow.binary(b, op, x, y),
        (Op::Compare(op), &[x, y], Some(narrow)) => {
            let [x, y] = [x, y].map(|operand| narrow.number(b, operand, matches!(op, Compare::SLt | Compare::SLe)));
            b.compare(op, x, y)
        }
        (Op::Convert(op), &[x], Some(narrow)) => match op {
            Convert::FExtend => narrow.number(b, x, true),
            Convert::FRound => b.convert(Convert::ToHalf, Scalar::I32, x),
            Convert::SExt => {
                let extended = narrow.number(b, x, true);
                Narrow(ty).wrap(b, extended)
            }
            Convert::Wrap => Narrow(ty).wrap(b, x),
            _ => x,
        },
        _ => return None,
    })
}

/// The type that a widened value had.
#[derive(Clone, Copy)]
struct Narrow(Type);

impl Narrow {
    fn bits(self) -> i64 {
        self.0.lane_bits().into()
    }

    fn access(self, access: Access) -> Access {
        Access { width: if self.bits() == 8 { Width::Byte } else { Width::Short }, ..access }
    }

    /// Clears the upper bits.
    fn wrap(self, b: &mut Builder, x: Value) -> Value {
        b.binary_imm(And, self.unwrapped(b, x), self.0.ones() as i64)
    }

    /// `x` for a use that ignores the upper bits, so that clearing them may turn out dead.
    fn unwrapped(self, b: &Builder, x: Value) -> Value {
        let inst = &b.func[x];
        let wraps = inst.op == Op::Binary(And) && b.func.as_const(inst.args[1]) == Some(self.0.ones());
        if wraps { inst.args[0] } else { x }
    }

    /// The number that `x` stands for, as an `i32` or an `f32`.
    fn number(self, b: &mut Builder, x: Value, signed: bool) -> Value {
        if self.0.is_float() {
            return b.convert(Convert::FromHalf, Scalar::F32, x);
        } else if !signed {
            return x;
        }
        let raised = b.binary_imm(Shl, self.unwrapped(b, x), 32 - self.bits());
        b.binary_imm(AShr, raised, 32 - self.bits())
    }

    fn unary(self, b: &mut Builder, op: Unary, x: Value) -> Value {
        let sign = 1 << (self.bits() - 1);
        match op {
            Unary::Popcount => b.unary(op, x),
            Unary::Clz => {
                let zeros = b.unary(op, x);
                b.binary_imm(Sub, zeros, 32 - self.bits())
            }
            Unary::Ctz => {
                let bounded = b.binary_imm(Or, x, 1 << self.bits());
                b.unary(op, bounded)
            }
            Unary::FNeg => b.binary_imm(Xor, x, sign),
            Unary::FAbs => b.binary_imm(And, x, sign - 1),
            _ => {
                let single = self.number(b, x, true);
                let result = b.unary(op, single);
                b.convert(Convert::ToHalf, Scalar::I32, result)
            }
        }
    }

    /// A single has over twice the digits of a half, so rounding a result twice is harmless.
    fn binary(self, b: &mut Builder, op: Binary, x: Value, y: Value) -> Value {
        let y = if let Shl | LShr | AShr | Rotl = op { b.binary_imm(And, y, self.bits() - 1) } else { y };
        let result = match op {
            And | Or | Xor | UMin | UMax | UDiv | URem | LShr => return b.binary(op, x, y),
            Add | Sub | Mul => b.binary(op, self.unwrapped(b, x), self.unwrapped(b, y)),
            Shl => b.binary(op, self.unwrapped(b, x), y),
            AShr => {
                let x = self.number(b, x, true);
                b.binary(op, x, y)
            }
            Rotl => {
                let shifted = b.binary(Shl, x, y);
                let overflow = b.binary_imm(LShr, shifted, self.bits());
                b.binary(Or, shifted, overflow)
            }
            SMulHi | UMulHi => {
                let [x, y] = [x, y].map(|operand| self.number(b, operand, op == SMulHi));
                let product = b.binary(Mul, x, y);
                b.binary_imm(LShr, product, self.bits())
            }
            _ => {
                let [x, y] = [x, y].map(|operand| self.number(b, operand, true));
                b.binary(op, x, y)
            }
        };
        if op.is_float() { b.convert(Convert::ToHalf, Scalar::I32, result) } else { self.wrap(b, result) }
    }

    /// A word has room for the exact sum or difference.
    fn non_wrapping(self, b: &mut Builder, op: NonWrapping, x: Value, y: Value) -> Value {
        use NonWrapping::*;
        let [x, y] = [x, y].map(|operand| self.number(b, operand, op.is_signed()));
        let exact = b.binary(if let SSubSat | USubSat = op { Sub } else { Add }, x, y);
        let result = if let SAverage | UAverage | SAverageUp | UAverageUp = op {
            let biased = b.binary_imm(Add, exact, matches!(op, SAverageUp | UAverageUp).into());
            b.binary_imm(AShr, biased, 1)
        } else {
            let (least, greatest) = self.0.range(op.is_signed());
            let raised = b.binary_imm(SMax, exact, least as i64);
            b.binary_imm(SMin, raised, greatest as i64)
        };
        self.wrap(b, result)
    }
}

/// On 32 or 64 bits, which leave no room for the exact result.
fn non_wrapping(b: &mut Builder, op: NonWrapping, x: Value, y: Value) -> Value {
    use NonWrapping::*;
    let plain = if let SSubSat | USubSat = op { Sub } else { Add };
    match op {
        UAddSat | USubSat => {
            let room = if op == UAddSat { b.not(x) } else { x };
            let step = b.binary(UMin, y, room);
            b.binary(plain, x, step)
        }
        SAddSat | SSubSat => {
            let result = b.binary(plain, x, y);
            let (low, high) = if op == SAddSat { (result, x) } else { (x, result) };
            let fell = b.compare(Compare::SLt, low, high);
            let should_fall = b.compare_imm(Compare::SLt, y, 0);
            let overflows = b.binary(Xor, fell, should_fall);
            // It can only overflow toward the sign of `x`.
            let signs = b.binary_imm(AShr, x, i64::from(b.ty(x).lane_bits()) - 1);
            let limit = b.binary_imm(Xor, signs, b.ty(x).range(true).1 as i64);
            b.select(overflows, limit, result)
        }
        // The bits that both have, and half of those that differ.
        SAverage | UAverage | SAverageUp | UAverageUp => {
            let differing = b.binary(Xor, x, y);
            let half = b.binary_imm(if op.is_signed() { AShr } else { LShr }, differing, 1);
            let (merge, adjust) = if let SAverageUp | UAverageUp = op { (Or, Sub) } else { (And, Add) };
            let merged = b.binary(merge, x, y);
            b.binary(adjust, merged, half)
        }
    }
}
