//! Integers that are plainly the same throughout a group's run of a region.

use weft_ir::analysis::split_offset;
use weft_ir::*;

/// How deep such an expression may be.
const MAX_DEPTH: u32 = 6;

/// One of them, as an expression that can be emitted ahead of the region.
#[derive(Clone)]
pub struct Uniform {
    pub op: Op,
    ty: Type,
    operands: Vec<Uniform>,
}

impl Uniform {
    pub fn zero() -> Self {
        Self { op: Op::Const(0), ty: Type::I64, operands: Vec::new() }
    }

    pub fn of(func: &Function, value: Value) -> Option<Self> {
        Self::within(func, value, MAX_DEPTH)
    }

    fn within(func: &Function, value: Value, depth: u32) -> Option<Self> {
        let Inst { op, ty, ref args, .. } = func[value];
        let is_uniform = match op {
            _ if ty.is_vector() || ty.is_float() || op.effect() == Effect::Ordered => false,
            Op::Query(query) => {
                matches!(query, Query::Axis(Axis::GroupId | Axis::LocalSize, _) | Query::Fact(Fact::Frame))
            }
            // A work-item's own memory has its id in the address. The rest is not written during a region that reads it.
            Op::Load(access) if access.space == Space::Private => offset_in_frame(func, args[0]).is_some(),
            // An argument that is read by an index may be out of range where the region would not read it.
            Op::Load(access) => access.space == Space::Launch && func[split_offset(func, args[0]).0].args.is_empty(),
            Op::Const(_) | Op::Argument(_) | Op::PtrAdd | Op::Select => true,
            _ => matches!(op, Op::Unary(_) | Op::Binary(_) | Op::Compare(_) | Op::Convert(_)),
        };
        let operand = |&arg: &Value| Self::within(func, arg, depth.checked_sub(1)?);
        is_uniform.then(|| Some(Self { op, ty, operands: args.iter().map(operand).collect::<Option<_>>()? }))?
    }

    /// `answer` gives the values of addresses and queries.
    pub fn emit(&self, b: &mut Builder<'_>, answer: &impl Fn(&mut Builder<'_>, Op) -> Option<Value>) -> Value {
        let operands: Values = self.operands.iter().map(|operand| operand.emit(b, answer)).collect();
        answer(b, self.op).unwrap_or_else(|| b.inst(self.op, self.ty, &operands))
    }
}

pub fn offset_in_frame(func: &Function, address: Value) -> Option<i64> {
    let (base, offset) = split_offset(func, address);
    (func[base].op == Op::Query(Query::Fact(Fact::Frame))).then_some(offset)
}
