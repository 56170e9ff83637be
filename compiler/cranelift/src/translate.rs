//! Legal form to Cranelift's IR: blocks, constants, calls, and the arithmetic that scalars and vectors share.
//!
//! A `bool` is an `i8` that is 0 or 1, and a lane of a mask has all its bits set or none. A constant is made anew at
//! each use, where Cranelift folds it into the instruction or at least holds it in a register only briefly.

use crate::machine::Machine;
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{self as clif, Endianness, InstBuilder, MemFlagsData, Opcode, types};
use cranelift_codegen::isa::CallConv;
use smallvec::SmallVec;
use weft_ir::analysis::Cfg;
use weft_ir::*;

/// Accesses may be unaligned, and a fault in one is not ours to catch.
pub const MEMORY: MemFlagsData = MemFlagsData::new().with_notrap();

/// Generated functions follow Linux's convention everywhere, and host functions the system's.
const OWN_CONVENTION: CallConv = CallConv::SystemV;
const HOST_CONVENTION: CallConv = if cfg!(windows) { CallConv::WindowsFastcall } else { CallConv::SystemV };

pub struct Translator<'a> {
    pub machine: &'a Machine,
    pub func: &'a Function,
    cursor: FuncCursor<'a>,
    values: SecondaryMap<Value, PackedOption<clif::Value>>,
    blocks: SecondaryMap<Block, PackedOption<clif::Block>>,
    callees: SecondaryMap<Func, PackedOption<clif::FuncRef>>,
    has_origins: bool,
    /// Where statements leave their operand.
    record_slot: Option<clif::StackSlot>,
}

pub fn is_vector(func: &Function, inst: Value) -> bool {
    func.ty(inst).is_vector() || func[inst].args.iter().any(|&arg| func.ty(arg).is_vector())
}

pub fn clif_type(ty: Type) -> clif::Type {
    match (ty.scalar, ty.lanes) {
        (Scalar::Bool, 1) => types::I8,
        (Scalar::I32, 1) => types::I32,
        (Scalar::I64, 1) => types::I64,
        (Scalar::F32, 1) => types::F32,
        (Scalar::F64, 1) => types::F64,
        (Scalar::Bool | Scalar::I8, 16) => types::I8X16,
        (Scalar::Bool | Scalar::I16, 8) => types::I16X8,
        (Scalar::Bool | Scalar::I32, 4) => types::I32X4,
        (Scalar::Bool | Scalar::I64, 2) => types::I64X2,
        (Scalar::F32, 4) => types::F32X4,
        (Scalar::F64, 2) => types::F64X2,
        _ => types::INVALID,
    }
}

fn signature(convention: CallConv, func: &Function, params: &[Value], result: Type) -> clif::Signature {
    let abi = |ty| clif::AbiParam::new(clif_type(ty));
    let params = params.iter().map(|&param| abi(func.ty(param))).collect();
    let returns = (result != Type::VOID).then(|| abi(result)).into_iter().collect();
    clif::Signature { params, returns, call_conv: convention }
}

/// Also gives the slot that its statements write, if it has any. With `has_origins`, Cranelift's source locations are the
/// numbers of our instructions.
pub fn translate(
    machine: &Machine,
    func: &Function,
    has_origins: bool,
) -> Result<(clif::Function, Option<clif::StackSlot>), String> {
    let signature = signature(OWN_CONVENTION, func, func.params(), func.result);
    let mut output = clif::Function::with_name_signature(Default::default(), signature);
    let mut translator = Translator {
        machine,
        func,
        cursor: FuncCursor::new(&mut output),
        values: SecondaryMap::with_capacity(func.values.len()),
        blocks: SecondaryMap::with_capacity(func.blocks.len()),
        callees: SecondaryMap::new(),
        has_origins,
        record_slot: None,
    };
    let order = Cfg::new(func).order;
    order.iter().for_each(|&block| translator.declare(block));
    order.iter().try_for_each(|&block| translator.block(block))?;
    let record_slot = translator.record_slot;
    Ok((output, record_slot))
}

impl<'a> Translator<'a> {
    pub fn ins(&mut self) -> impl InstBuilder<'_> {
        self.cursor.ins()
    }

    pub fn dfg(&mut self) -> &mut clif::DataFlowGraph {
        &mut self.cursor.func.dfg
    }

    fn declare(&mut self, block: Block) {
        let output = &mut *self.cursor.func;
        let declared = output.dfg.make_block();
        output.layout.append_block(declared);
        if self.func[block].hint == Hint::Cold && block != Function::ENTRY {
            output.layout.set_cold(declared);
        }
        for &param in &self.func[block].params {
            self.values[param] = output.dfg.append_block_param(declared, clif_type(self.func.ty(param))).into();
        }
        self.blocks[block] = declared.into();
    }

    fn block(&mut self, block: Block) -> Result<(), String> {
        let func = self.func;
        self.cursor.goto_bottom(self.blocks[block].unwrap());
        for &inst in &func[block].insts {
            // A statement's store comes twice, so that a breakpoint on the second finds it done.
            if let Op::Marker(Marker::Statement(_)) = func[inst].op {
                self.cursor.set_srcloc(clif::SourceLoc::default());
                self.marker(&func[inst]);
            }
            if self.has_origins {
                self.cursor.set_srcloc(clif::SourceLoc::new(inst.as_u32()));
            }
            let result = match func[inst].op {
                Op::Marker(_) => self.marker(&func[inst]),
                Op::Call(_) | Op::CallHost => self.call(&func[inst]),
                Op::Zeros => Some(self.zeros()),
                _ if is_vector(func, inst) => self.vector(&func[inst])?,
                _ => self.scalar(&func[inst])?,
            };
            self.values[inst] = result.into();
        }
        match &func[block].terminator {
            Terminator::Jump(edge) => {
                let (to, args) = self.edge(edge);
                self.ins().jump(to, &args)
            }
            Terminator::Branch(condition, [yes, no]) => {
                let (condition, [yes, no]) = self.branch_condition(*condition, [yes, no]);
                let ((yes, yes_args), (no, no_args)) = (self.edge(yes), self.edge(no));
                self.ins().brif(condition, yes, &yes_args, no, &no_args)
            }
            Terminator::Return(result) => {
                let result = result.map(|result| self.value(result));
                self.ins().return_(result.as_slice())
            }
            Terminator::Fault(_) => return Err("a fault is not legal".into()),
        };
        Ok(())
    }

    fn word_on_stack(&mut self) -> clif::StackSlot {
        self.cursor.func.create_sized_stack_slot(clif::StackSlotData::new(clif::StackSlotKind::ExplicitSlot, 8, 3))
    }

    fn marker(&mut self, inst: &Inst) -> Option<clif::Value> {
        if let [record] = inst.args[..] {
            let slot = self.record_slot.unwrap_or_else(|| self.word_on_stack());
            self.record_slot = Some(slot);
            let (address, record) = (self.ins().stack_addr(types::I64, slot, 0), self.value(record));
            self.ins().store(MEMORY, record, address, 0);
        } else {
            self.ins().debugtrap();
        }
        None
    }

    /// On the stack, as Cranelift gives no constant's address.
    fn zeros(&mut self) -> clif::Value {
        let slot = self.word_on_stack();
        let (address, zero) = (self.ins().stack_addr(types::I64, slot, 0), self.ins().iconst(types::I64, 0));
        self.ins().store(MEMORY, zero, address, 0);
        address
    }

    /// Cranelift lays out a branch's second edge first. Our first is the one that stays in a loop or takes a fast
    /// path, so the two swap where the test is free to negate.
    fn branch_condition<'e>(&mut self, condition: Value, [yes, no]: [&'e Edge; 2]) -> (clif::Value, [&'e Edge; 2]) {
        let test = &self.func[condition];
        let negation = match test.op {
            Op::Compare(Compare::Eq) => Compare::Ne,
            Op::Compare(Compare::Ne) => Compare::Eq,
            Op::Compare(Compare::SLt) => Compare::SLe,
            Op::Compare(Compare::SLe) => Compare::SLt,
            Op::Compare(Compare::ULt) => Compare::ULe,
            Op::Compare(Compare::ULe) => Compare::ULt,
            _ => return self.condition(condition, [yes, no]),
        };
        let [x, y] = self.operands(test);
        (self.compare(negation, y, x), [no, yes])
    }

    fn edge(&mut self, edge: &Edge) -> (clif::Block, SmallVec<[clif::BlockArg; 8]>) {
        (self.blocks[edge.to].unwrap(), edge.args.iter().map(|&arg| self.value(arg).into()).collect())
    }

    /// A condition and what it chooses between, which are swapped if that saves a negation.
    pub fn condition<T>(&mut self, condition: Value, [yes, no]: [T; 2]) -> (clif::Value, [T; 2]) {
        let Inst { op, ref args, .. } = self.func[condition];
        if op == Op::Binary(Binary::Xor) && self.func.as_const(args[1]) == Some(1) {
            return (self.value(args[0]), [no, yes]);
        }
        (self.value(condition), [yes, no])
    }

    pub fn value(&mut self, value: Value) -> clif::Value {
        let func = self.func;
        self.values[value].expand().unwrap_or_else(|| {
            let defined = "a value that is not a constant is defined before its uses";
            self.constant(func.ty(value), |lane| func.const_lane(value, lane).expect(defined))
        })
    }

    pub fn constant(&mut self, ty: Type, lane: impl Fn(usize) -> u64) -> clif::Value {
        match ty {
            Type::F32 => self.ins().f32const(Ieee32::with_bits(lane(0) as u32)),
            Type::F64 => self.ins().f64const(Ieee64::with_bits(lane(0))),
            _ if !ty.is_vector() => self.ins().iconst(clif_type(ty), lane(0) as i64),
            _ => {
                let size = 16 / usize::from(ty.lanes);
                let bits = |index| if ty.is_bool() { lane(index).wrapping_neg() } else { lane(index) };
                let bytes: [u8; 16] = std::array::from_fn(|byte| bits(byte / size).to_le_bytes()[byte % size]);
                let constant = self.dfg().constants.insert(bytes[..].into());
                self.ins().vconst(clif_type(ty), constant)
            }
        }
    }

    pub fn operands<const N: usize>(&mut self, inst: &Inst) -> [clif::Value; N] {
        std::array::from_fn(|index| self.value(inst.args[index]))
    }

    pub fn type_of(&self, value: clif::Value) -> clif::Type {
        self.cursor.func.dfg.value_type(value)
    }

    pub fn bitcast(&mut self, to: clif::Type, value: clif::Value) -> clif::Value {
        if self.type_of(value) == to {
            return value;
        }
        self.ins().bitcast(to, MemFlagsData::new().with_endianness(Endianness::Little), value)
    }

    fn call(&mut self, inst: &Inst) -> Option<clif::Value> {
        let func = self.func;
        let args: SmallVec<[_; 8]> = inst.args.iter().map(|&arg| self.value(arg)).collect();
        let output = &mut *self.cursor.func;
        let mut import = |convention, params| output.import_signature(signature(convention, func, params, inst.ty));
        let call = if let Op::Call(callee) = inst.op {
            if self.callees[callee].is_none() {
                let signature = import(OWN_CONVENTION, &inst.args);
                let name = clif::UserExternalName::new(0, callee.index() as u32);
                let name = clif::ExternalName::user(output.declare_imported_user_function(name));
                let data = clif::ExtFuncData { name, signature, colocated: true, patchable: false };
                self.callees[callee] = output.import_function(data).into();
            }
            self.cursor.ins().call(self.callees[callee].unwrap(), &args)
        } else {
            let signature = import(HOST_CONVENTION, &inst.args[1..]);
            self.ins().call_indirect(signature, args[0], &args[1..])
        };
        self.dfg().inst_results(call).first().copied()
    }

    pub fn unary(&mut self, opcode: Opcode, ty: clif::Type, x: clif::Value) -> clif::Value {
        let (inst, dfg) = self.ins().Unary(opcode, ty, x);
        dfg.first_result(inst)
    }

    pub fn binary(&mut self, opcode: Opcode, x: clif::Value, y: clif::Value) -> clif::Value {
        let ty = self.type_of(x);
        let (inst, dfg) = self.ins().Binary(opcode, ty, x, y);
        dfg.first_result(inst)
    }

    /// `if_true` in the lanes where a comparison holds. Cranelift makes a minimum or maximum of this shape.
    fn choose(&mut self, comparison: clif::Value, if_true: clif::Value, if_false: clif::Value) -> clif::Value {
        let ty = self.type_of(if_true);
        if !ty.is_vector() {
            return self.ins().select(comparison, if_true, if_false);
        }
        let mask = self.bitcast(ty, comparison);
        self.ins().bitselect(mask, if_true, if_false)
    }

    /// Makes the smallest integer of what is too large or is not a number, where Cranelift would saturate.
    pub fn float_to_signed(&mut self, x: clif::Value, from: Type, to: Type) -> clif::Value {
        let smallest = 1 << (to.lane_bits() - 1);
        let saturated = self.ins().fcvt_to_sint_sat(clif_type(to), x);
        let (limit, smallest) =
            (self.constant(from, |_| from.float_bits(smallest as f64)), self.constant(to, |_| smallest));
        let fits = self.ins().fcmp(FloatCC::LessThan, x, limit);
        self.choose(fits, saturated, smallest)
    }

    /// The instructions that are the same for scalars and vectors.
    pub fn arithmetic(&mut self, inst: &Inst) -> Result<clif::Value, String> {
        let ty = clif_type(inst.ty);
        let args: SmallVec<[_; 3]> = inst.args.iter().map(|&arg| self.value(arg)).collect();
        Ok(match (inst.op, &args[..]) {
            (Op::Unary(op), &[x]) => self.unary(unary_opcode(op), ty, x),
            (Op::Binary(op), &[x, y]) => match binary_opcode(op) {
                Some(opcode) => self.binary(opcode, x, y),
                None => {
                    let (lower, upper) = if op == Binary::FLesser { (x, y) } else { (y, x) };
                    let first = self.ins().fcmp(FloatCC::LessThan, lower, upper);
                    self.choose(first, x, y)
                }
            },
            (Op::PtrAdd, &[x, y]) => self.ins().iadd(x, y),
            (Op::Fma, &[x, y, z]) => self.ins().fma(x, y, z),
            (Op::Compare(op), &[x, y]) => self.compare(op, x, y),
            (Op::Select, &[_, x, y]) => {
                let (condition, [x, y]) = self.condition(inst.args[0], [x, y]);
                self.ins().select(condition, x, y)
            }
            (Op::Convert(Convert::Bitcast), &[x]) => self.bitcast(ty, x),
            (Op::Convert(Convert::FToS), &[x]) => self.ins().fcvt_to_sint_sat(ty, x),
            (Op::Convert(Convert::FToU), &[x]) => self.ins().fcvt_to_uint_sat(ty, x),
            (Op::Convert(Convert::FToSOrMin), &[x]) => self.float_to_signed(x, self.func.ty(inst.args[0]), inst.ty),
            (Op::Convert(op), &[x]) if let Some(opcode) = conversion_opcode(op) => self.unary(opcode, ty, x),
            (op, _) => return Err(format!("`{op}` is not legal")),
        })
    }

    fn compare(&mut self, op: Compare, x: clif::Value, y: clif::Value) -> clif::Value {
        let ins = self.ins();
        match op {
            Compare::Eq => ins.icmp(IntCC::Equal, x, y),
            Compare::Ne => ins.icmp(IntCC::NotEqual, x, y),
            Compare::SLt => ins.icmp(IntCC::SignedLessThan, x, y),
            Compare::SLe => ins.icmp(IntCC::SignedLessThanOrEqual, x, y),
            Compare::ULt => ins.icmp(IntCC::UnsignedLessThan, x, y),
            Compare::ULe => ins.icmp(IntCC::UnsignedLessThanOrEqual, x, y),
            Compare::FEq => ins.fcmp(FloatCC::Equal, x, y),
            Compare::FNe => ins.fcmp(FloatCC::NotEqual, x, y),
            Compare::FLt => ins.fcmp(FloatCC::LessThan, x, y),
            Compare::FLe => ins.fcmp(FloatCC::LessThanOrEqual, x, y),
        }
    }
}

fn unary_opcode(op: Unary) -> Opcode {
    match op {
        Unary::Clz => Opcode::Clz,
        Unary::Ctz => Opcode::Ctz,
        Unary::Popcount => Opcode::Popcnt,
        Unary::FNeg => Opcode::Fneg,
        Unary::FAbs => Opcode::Fabs,
        Unary::Sqrt => Opcode::Sqrt,
        Unary::Floor => Opcode::Floor,
        Unary::Ceil => Opcode::Ceil,
        Unary::Trunc => Opcode::Trunc,
        Unary::Nearest => Opcode::Nearest,
    }
}

/// Cranelift's `fmin` and `fmax` treat NaNs and zeros in another way than ours.
pub fn binary_opcode(op: Binary) -> Option<Opcode> {
    Some(match op {
        Binary::Add => Opcode::Iadd,
        Binary::Sub => Opcode::Isub,
        Binary::Mul => Opcode::Imul,
        Binary::SMulHi => Opcode::Smulhi,
        Binary::UMulHi => Opcode::Umulhi,
        Binary::SDiv => Opcode::Sdiv,
        Binary::UDiv => Opcode::Udiv,
        Binary::SRem => Opcode::Srem,
        Binary::URem => Opcode::Urem,
        Binary::And => Opcode::Band,
        Binary::Or => Opcode::Bor,
        Binary::Xor => Opcode::Bxor,
        Binary::Shl => Opcode::Ishl,
        Binary::LShr => Opcode::Ushr,
        Binary::AShr => Opcode::Sshr,
        Binary::Rotl => Opcode::Rotl,
        Binary::SMin => Opcode::Smin,
        Binary::SMax => Opcode::Smax,
        Binary::UMin => Opcode::Umin,
        Binary::UMax => Opcode::Umax,
        Binary::FAdd => Opcode::Fadd,
        Binary::FSub => Opcode::Fsub,
        Binary::FMul => Opcode::Fmul,
        Binary::FDiv => Opcode::Fdiv,
        Binary::FMin | Binary::FMax | Binary::FLesser | Binary::FGreater => return None,
    })
}

fn conversion_opcode(op: Convert) -> Option<Opcode> {
    Some(match op {
        Convert::SExt => Opcode::Sextend,
        Convert::ZExt => Opcode::Uextend,
        Convert::Wrap => Opcode::Ireduce,
        Convert::FExtend => Opcode::Fpromote,
        Convert::FRound => Opcode::Fdemote,
        Convert::SToF => Opcode::FcvtFromSint,
        Convert::UToF => Opcode::FcvtFromUint,
        _ => return None,
    })
}
