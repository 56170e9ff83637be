//! Instructions on scalars.

use crate::machine::Machine;
use crate::translate::{MEMORY, Translator, clif_type};
use cranelift_codegen::ir::{self as clif, AtomicRmwOp, InstBuilder, types};
use weft_ir::*;

pub fn supports(machine: &Machine, func: &Function, inst: Value) -> bool {
    let Inst { op, ty, ref args, .. } = func[inst];
    match op {
        Op::Unary(Unary::Floor | Unary::Ceil | Unary::Trunc | Unary::Nearest) => machine.has_rounding,
        Op::Convert(Convert::FToUOrMax | Convert::FromHalf | Convert::ToHalf) | Op::Prefetch => false,
        Op::Atomic(Atomic::Update(op), ..) => atomic_update(op).is_some(),
        Op::Atomic(Atomic::Store, ..) => func.ty(args[1]).is_int(),
        Op::Atomic(..) => ty.is_int(),
        Op::Binary(Binary::FMin | Binary::FMax) => false,
        _ => true,
    }
}

fn atomic_update(op: Binary) -> Option<AtomicRmwOp> {
    Some(match op {
        Binary::Add => AtomicRmwOp::Add,
        Binary::Sub => AtomicRmwOp::Sub,
        Binary::And => AtomicRmwOp::And,
        Binary::Or => AtomicRmwOp::Or,
        Binary::Xor => AtomicRmwOp::Xor,
        Binary::SMin => AtomicRmwOp::Smin,
        Binary::SMax => AtomicRmwOp::Smax,
        Binary::UMin => AtomicRmwOp::Umin,
        Binary::UMax => AtomicRmwOp::Umax,
        _ => return None,
    })
}

/// One thread runs a whole work-group, so by the specification a fence for no more than that is free. But OpenCL 1.x has
/// no wider fence than the group's `mem_fence`, and programs put it between their data and a `volatile` flag that other
/// groups poll. Only x86 keeps that order unasked.
fn needs_instruction(machine: &Machine, fence: Ordering) -> bool {
    fence.leaves_group() || !machine.is_x86 && fence.scope == Scope::WorkGroup
}

impl Translator<'_> {
    pub fn scalar(&mut self, inst: &Inst) -> Result<Option<clif::Value>, String> {
        let ty = clif_type(inst.ty);
        Ok(Some(match inst.op {
            Op::Load(access) => {
                let [address] = self.operands(inst);
                match access.width {
                    Width::Full => self.ins().load(ty, MEMORY, address, 0),
                    Width::Byte => self.ins().uload8(ty, MEMORY, address, 0),
                    Width::Short => self.ins().uload16(ty, MEMORY, address, 0),
                }
            }
            Op::Store(access) => {
                let [address, value] = self.operands(inst);
                match access.width {
                    Width::Full => self.ins().store(MEMORY, value, address, 0),
                    Width::Byte => self.ins().istore8(MEMORY, value, address, 0),
                    Width::Short => self.ins().istore16(MEMORY, value, address, 0),
                };
                return Ok(None);
            }
            Op::Atomic(op, ..) => return self.atomic(op, inst),
            // Without its optimizer, Cranelift keeps accesses in order anyway.
            Op::Fence(ordering) if !needs_instruction(self.machine, ordering) => return Ok(None),
            Op::Fence(_) => {
                self.ins().fence();
                return Ok(None);
            }
            // Only Cranelift's vector conversion is the bare instruction, whose overflow is the one that we want.
            Op::Convert(Convert::FToSOrMin) if self.machine.is_x86 && inst.ty == Type::I32 => {
                let [x] = self.operands(inst);
                let vector = if self.type_of(x) == types::F32 { types::F32X4 } else { types::F64X2 };
                let floats = self.ins().splat(vector, x);
                let integers = self.x86_truncate(floats);
                self.ins().extractlane(integers, 0)
            }
            _ => self.arithmetic(inst)?,
        }))
    }

    fn atomic(&mut self, op: Atomic, inst: &Inst) -> Result<Option<clif::Value>, String> {
        let ty = clif_type(inst.ty);
        let update = match op {
            Atomic::Load => {
                let [address] = self.operands(inst);
                return Ok(Some(self.ins().atomic_load(ty, MEMORY, address)));
            }
            Atomic::Store => {
                let [address, value] = self.operands(inst);
                // On x86 every store releases, and Cranelift's atomic one would add a fence.
                if self.machine.is_x86 {
                    self.ins().store(MEMORY, value, address, 0);
                } else {
                    self.ins().atomic_store(MEMORY, value, address);
                }
                return Ok(None);
            }
            Atomic::CompareExchange => {
                let [address, mut expected, desired] = self.operands(inst);
                // On an Arm without `cas`, Cranelift's loop compares whole registers. Stale upper bits would make it skip
                // the store, and yet return the expected value.
                if !self.machine.is_x86 && ty == types::I32 {
                    let cleared = self.ins().uextend(types::I64, expected);
                    expected = self.ins().ireduce(ty, cleared);
                }
                return Ok(Some(self.ins().atomic_cas(MEMORY, address, expected, desired)));
            }
            Atomic::Exchange => AtomicRmwOp::Xchg,
            Atomic::Update(op) => atomic_update(op).ok_or_else(|| format!("`{}` is not legal", inst.op))?,
        };
        let [address, value] = self.operands(inst);
        Ok(Some(self.ins().atomic_rmw(ty, MEMORY, update, address, value)))
    }
}
