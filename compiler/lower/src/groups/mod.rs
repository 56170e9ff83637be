//! Barriers, and the operations that a sub-group or a work-group does together.

mod async_copy;
mod pipe;
mod sub_group;
mod work_group;

pub use work_group::MAX_SUB_GROUPS;

use crate::body::{Body, Lowered, Operand};
use crate::notes;
use crate::number::Number;
use weft_ir::{Binary, Builder, Collective, Fault, Type, Value, Values};
use weft_spirv::spirv::{GroupOperation, Op, Scope};
use weft_spirv::{Id, Inst, Result, invalid, unsupported};

/// How the work-items' values are combined.
fn combiner(op: Op) -> Option<Binary> {
    use Op::*;
    Some(match op {
        GroupIAdd | GroupNonUniformIAdd => Binary::Add,
        GroupFAdd | GroupNonUniformFAdd => Binary::FAdd,
        GroupIMulKHR | GroupNonUniformIMul => Binary::Mul,
        GroupFMulKHR | GroupNonUniformFMul => Binary::FMul,
        GroupSMin | GroupNonUniformSMin => Binary::SMin,
        GroupUMin | GroupNonUniformUMin => Binary::UMin,
        GroupFMin | GroupNonUniformFMin => Binary::FMin,
        GroupSMax | GroupNonUniformSMax => Binary::SMax,
        GroupUMax | GroupNonUniformUMax => Binary::UMax,
        GroupFMax | GroupNonUniformFMax => Binary::FMax,
        GroupBitwiseAndKHR | GroupLogicalAndKHR | GroupNonUniformBitwiseAnd | GroupNonUniformLogicalAnd => Binary::And,
        GroupBitwiseOrKHR | GroupLogicalOrKHR | GroupNonUniformBitwiseOr | GroupNonUniformLogicalOr => Binary::Or,
        GroupBitwiseXorKHR | GroupLogicalXorKHR | GroupNonUniformBitwiseXor | GroupNonUniformLogicalXor => Binary::Xor,
        _ => return None,
    })
}

/// Whether `op` is a collective that all of its group must reach, as those named `NonUniform` need not be.
fn needs_whole_group(op: Op) -> bool {
    let within = |first: Op, last: Op| (first as u32..=last as u32).contains(&(op as u32));
    within(Op::GroupAll, Op::GroupSMax) || within(Op::GroupIMulKHR, Op::GroupLogicalXorKHR)
}

/// A cluster that holds any sub-group.
const WHOLE: u8 = 64;

fn collective(b: &mut Builder, op: Collective, args: &[Value]) -> Value {
    let ty = match op {
        Collective::Barrier => Type::VOID,
        Collective::Ballot => Type::I64,
        _ => b.ty(args[0]),
    };
    b.inst(weft_ir::Op::SubGroup(op), ty, args)
}

fn barrier(b: &mut Builder) {
    b.inst(weft_ir::Op::Barrier, Type::VOID, &[]);
}

pub(crate) fn when(b: &mut Builder, condition: Value, then: impl FnOnce(&mut Builder)) {
    let (inside, after) = (b.func.add_block(), b.func.add_block());
    b.branch(condition, inside, after);
    b.block = inside;
    then(b);
    b.jump(after, &[]);
    b.block = after;
}

impl<'m> Body<'_, 'm> {
    pub fn group(&mut self, inst: Inst<'m>) -> Lowered {
        let Inst { op, args, .. } = inst;
        if self.program.options.notes && needs_whole_group(op) && !self.is_work_group(args[0])? {
            self.note(notes::WHOLE_SUB_GROUP, &[]);
        }
        if let Some(combine) = combiner(op) {
            let cluster = args.get(3).map_or(Ok(WHOLE.into()), |&size| self.spirv.integer(size))?;
            let op = match GroupOperation::from_u32(args[1]) {
                Some(GroupOperation::Reduce) => Collective::Reduce(combine, WHOLE),
                Some(GroupOperation::InclusiveScan) => Collective::InclusiveScan(combine),
                Some(GroupOperation::ExclusiveScan) => Collective::ExclusiveScan(combine),
                Some(GroupOperation::ClusteredReduce) if cluster.is_power_of_two() => {
                    Collective::Reduce(combine, cluster.min(WHOLE.into()) as u8)
                }
                _ => return Err(invalid!("Op{op:?} has no valid group operation")),
            };
            return self.combine(args[0], op, combine, args[2]).map(Some);
        }
        let values = match op {
            // SYCL's root group has one of these on a path that a launch of one work-group does not take.
            Op::ControlBarrier if self.spirv.integer(args[0])? == Scope::Device as u64 => {
                self.fault(Fault::DeviceBarrier);
                Values::new()
            }
            Op::ControlBarrier | Op::GroupWaitEvents => {
                if op == Op::ControlBarrier {
                    self.fence(args[1], args[2], false)?;
                    let semantics = self.integer(args[2], Number::I32, false)?;
                    self.note(notes::BARRIER_FLAGS, &[semantics]);
                }
                match self.is_work_group(args[0])? {
                    true => barrier(&mut self.b),
                    false => drop(collective(&mut self.b, Collective::Barrier, &[])),
                }
                Values::new()
            }
            Op::GroupAll | Op::GroupAny if self.is_work_group(args[0])? => {
                let combine = if op == Op::GroupAll { Binary::And } else { Binary::Or };
                self.combine(args[0], Collective::Reduce(combine, WHOLE), combine, args[1])?
            }
            Op::GroupBroadcast if self.is_work_group(args[0])? => self.broadcast(args[1], args[2])?,
            Op::GroupAsyncCopy => self.async_copy(args)?,
            _ => return self.sub_group(inst),
        };
        Ok(Some(values))
    }

    fn is_work_group(&self, scope: Id) -> Result<bool> {
        match Scope::from_u32(self.spirv.integer(scope)? as u32) {
            Some(Scope::Workgroup) => Ok(true),
            Some(Scope::Subgroup) => Ok(false),
            _ => Err(unsupported!("a group other than a work-group or a sub-group")),
        }
    }

    /// A reduction or a scan, in words. Narrow integers are compared at the top of theirs, where the word's identity is
    /// their own.
    fn combine(&mut self, scope: Id, op: Collective, combine: Binary, value: Id) -> Result<Values> {
        let Operand { number, mut values } = self.operand(value)?;
        let word = Number::Int(if number.bits() <= 32 { 32 } else { 64 });
        let rise = if matches!(combine, Binary::SMin | Binary::SMax) { word.bits() - number.bits() } else { 0 };
        let b = &mut self.b;
        for x in &mut values {
            *x = match number {
                Number::Bool => number.bits_of(b, *x),
                Number::Int(_) => {
                    let extended = number.resize(b, *x, word, false);
                    b.binary_imm(Binary::Shl, extended, rise.into())
                }
                Number::Float(_) => number.unpack(b, *x),
            };
        }
        if self.is_work_group(scope)? {
            self.combine_work_group(op, combine, &mut values);
        } else {
            values.iter_mut().for_each(|x| *x = collective(&mut self.b, op, &[*x]));
        }
        let b = &mut self.b;
        let finish = |x: Value| match number {
            Number::Bool => number.with_bits(b, x),
            Number::Int(_) => {
                let lowered = b.binary_imm(Binary::LShr, x, rise.into());
                word.resize(b, lowered, number, false)
            }
            // The IR's empty sum is minus zero, and OpenCL's is zero.
            Number::Float(_) if op == Collective::ExclusiveScan(Binary::FAdd) => {
                let sum = b.binary_imm(Binary::FAdd, x, 0);
                number.pack(b, sum)
            }
            Number::Float(_) => number.pack(b, x),
        };
        Ok(values.into_iter().map(finish).collect())
    }
}
