//! Checks that types agree, that every definition dominates its uses, and that a function keeps to its [`Form`].

use crate::analysis::{Cfg, Dominators};
use crate::*;

#[derive(Debug, thiserror::Error)]
#[error("{problem}, in b{block} of\n{function}")]
pub struct VerifyError {
    problem: String,
    block: usize,
    function: String,
}

impl Module {
    pub fn verify(&self) -> Result<(), VerifyError> {
        self.functions.values().try_for_each(|func| func.verify().and_then(|()| self.verify_calls(func)))
    }

    fn verify_calls(&self, func: &Function) -> Result<(), VerifyError> {
        for (block, inst) in func.blocks.iter().flat_map(|(block, data)| data.insts.iter().map(move |&i| (block, i))) {
            if let Op::Call(callee) = func[inst].op
                && let callee = &self[callee]
                && !callee.is_declaration()
                && (callee.result != func.ty(inst) || types(callee, callee.params()) != types(func, &func[inst].args))
            {
                return Err(error(func, block, format!("a call does not fit {}", callee.name)));
            }
        }
        Ok(())
    }
}

fn error(func: &Function, block: Block, problem: String) -> VerifyError {
    VerifyError { problem, block: Cfg::new(func).position(block), function: func.to_string() }
}

fn types(func: &Function, values: &[Value]) -> smallvec::SmallVec<[Type; 4]> {
    values.iter().map(|&value| func.ty(value)).collect()
}

impl Function {
    /// Checks what holds in every form.
    pub fn verify(&self) -> Result<(), VerifyError> {
        self.verify_with(|_| None)
    }

    pub fn verify_form(&self, form: Form) -> Result<(), VerifyError> {
        self.verify_with(|value| form.objection(self, value).map(|reason| format!("{reason}, in {form} form")))
    }

    /// Also asks `objection` what is wrong with each parameter and instruction, whose types have been checked.
    pub fn verify_with(&self, objection: impl Fn(Value) -> Option<String>) -> Result<(), VerifyError> {
        if self.is_declaration() {
            return Ok(());
        }
        let cfg = Cfg::new(self);
        let dominators = Dominators::new(&cfg);
        let mut defined = SecondaryMap::new();
        cfg.order.iter().try_for_each(|&block| {
            verify_block(self, block, &dominators, &mut defined, &objection)
                .map_err(|problem| error(self, block, problem))
        })
    }
}

fn verify_block(
    func: &Function,
    block: Block,
    dominators: &Dominators,
    defined: &mut SecondaryMap<Value, Option<Block>>,
    objection: &impl Fn(Value) -> Option<String>,
) -> Result<(), String> {
    let available = |defined: &SecondaryMap<Value, Option<Block>>, value: Value| {
        func[value].op.is_constant() || defined[value].is_some_and(|home| dominators.dominates(home, block))
    };
    let BlockData { params, insts, terminator, .. } = &func[block];
    for (position, &value) in params.iter().chain(insts).enumerate() {
        let Inst { op, ty, ref args, .. } = func[value];
        let problem = if (op == Op::Param) != (position < params.len()) {
            "is out of place"
        } else if !args.iter().all(|&arg| available(defined, arg)) {
            "uses a value that does not dominate it"
        } else if !(ty.lanes.is_power_of_two() || (1..16).contains(&ty.lanes))
            || !well_typed(func, op, ty, &types(func, args))
        {
            "has the wrong types"
        } else if defined[value].replace(block).is_some() {
            "is defined twice"
        } else if let Some(reason) = objection(value) {
            return Err(format!("`{op}` (definition {position}) {reason}"));
        } else {
            continue;
        };
        return Err(format!("`{op}` (definition {position}) {problem}"));
    }
    let fits =
        |edge: &Edge| edge.to != Function::ENTRY && types(func, &edge.args) == types(func, &func[edge.to].params);
    let operand = terminator.operand().map_or(Type::VOID, |value| func.ty(value));
    let operand_fits = match terminator {
        Terminator::Branch(..) => operand == Type::BOOL,
        Terminator::Return(_) => operand == func.result,
        Terminator::Jump(_) | Terminator::Fault(_) => true,
    };
    if !terminator.uses().all(|value| available(defined, value)) {
        Err("the terminator uses a value that does not dominate it".into())
    } else if !operand_fits || !terminator.edges().iter().all(fits) {
        Err("the terminator has the wrong types".into())
    } else {
        Ok(())
    }
}

fn converts(op: Convert, from: Type, to: Type) -> bool {
    use Scalar::*;
    let pair = (from.scalar, to.scalar);
    match op {
        Convert::SExt | Convert::ZExt => matches!(pair, (I8, I16) | (I8 | I16, I32) | (I32, I64)),
        Convert::Wrap => converts(Convert::ZExt, to, from),
        Convert::FExtend => matches!(pair, (F16, F32) | (F32, F64)),
        Convert::FRound => converts(Convert::FExtend, to, from),
        Convert::SToF | Convert::UToF => matches!(pair, (I32 | I64, F32 | F64)),
        Convert::FToS | Convert::FToU | Convert::FToSOrMin | Convert::FToUOrMax => converts(Convert::SToF, to, from),
        Convert::Bitcast => from.lane_bits() == to.lane_bits(),
        Convert::FromHalf => pair == (I32, F32),
        Convert::ToHalf => pair == (F32, I32),
    }
}

fn takes(op: Binary, ty: Type) -> bool {
    let logical = matches!(op, Binary::And | Binary::Or | Binary::Xor);
    if op.is_float() { ty.is_float() } else { ty.is_int() || (logical && ty.is_bool()) }
}

fn well_typed(func: &Function, op: Op, ty: Type, args: &[Type]) -> bool {
    const ADDRESS: Type = Type::I64;
    let number = |ty: Type| ty.is_int() || ty.is_float();
    let stored = |access: Access, ty: Type| match access.width {
        Width::Full => number(ty),
        Width::Byte => matches!(ty.scalar, Scalar::I16 | Scalar::I32),
        Width::Short => ty.scalar == Scalar::I32,
    };
    let indexed = |access: Access, scale: u8, mask: Type, data: Type, indices: &[Type]| {
        let lanes: u16 = indices.iter().map(|index| index.lanes).sum();
        let covers = lanes == data.lanes || (lanes == 2 * data.lanes && data.lane_bits() == 64);
        stored(access, data) && matches!(scale, 1 | 2 | 4 | 8) && mask == data.mask() && covers && indices[0].is_int()
    };
    let word = |ty: Type| number(ty) && !ty.is_narrow() && !ty.is_vector();
    let void = ty == Type::VOID;
    match (op, args) {
        (Op::Param, []) => !void,
        (Op::Unary(Unary::Clz | Unary::Ctz | Unary::Popcount), &[x]) => x == ty && ty.is_int(),
        (Op::Unary(_), &[x]) => x == ty && ty.is_float(),
        (Op::Binary(op), &[x, y]) => x == ty && y == ty && takes(op, ty),
        (Op::NonWrapping(_), _) => args == [ty; 2] && ty.is_int(),
        (Op::Clock, []) => ty == Type::I64,
        (Op::Estimate(_), _) => args == [ty] && ty.scalar == Scalar::F32,
        (Op::Texture(.., 0..4) | Op::SurfaceLoad(_, 1 | 2 | 4), [ADDRESS, rest @ ..]) => {
            rest == [Type::I32; 3] && ty == Type::I32
        }
        (Op::SurfaceStore(_, 1 | 2 | 4 | 8 | 16), [ADDRESS, rest @ ..]) => rest == [Type::I32; 7] && void,
        (Op::Fma, _) => args == [ty; 3] && ty.is_float() && !ty.is_narrow(),
        (Op::Compare(op), &[x, y]) => x == y && ty == x.mask() && number(x) && op.is_float() == x.is_float(),
        (Op::Select, &[condition, x, y]) => x == ty && y == ty && [ty.mask(), Type::BOOL].contains(&condition),
        (Op::Convert(op), &[x]) => x.lanes == ty.lanes && converts(op, x, ty),
        (Op::PtrAdd, _) => args == [ty; 2] && ty.lane() == ADDRESS,
        (Op::Load(access), [ADDRESS]) => stored(access, ty),
        (Op::Store(access), &[ADDRESS, value]) => void && stored(access, value),
        (Op::Atomic(Atomic::Load, ..), [ADDRESS]) => word(ty),
        (Op::Atomic(Atomic::Store, ..), &[ADDRESS, value]) => void && word(value),
        (Op::Atomic(Atomic::Exchange, ..), &[ADDRESS, value]) => value == ty && word(ty),
        (Op::Atomic(Atomic::CompareExchange, ..), &[ADDRESS, old, new]) => {
            [old, new] == [ty; 2] && word(ty) && ty.is_int()
        }
        (Op::Atomic(Atomic::Update(op), ..), &[ADDRESS, value]) => value == ty && word(ty) && takes(op, ty),
        (Op::Zeros, []) => ty == ADDRESS,
        (Op::Fence(_) | Op::Barrier | Op::SubGroup(Collective::Barrier), []) | (Op::Prefetch, [ADDRESS]) => void,
        (Op::Marker(Marker::Trap), []) | (Op::Marker(Marker::Declare(_) | Marker::Statement(_)), [ADDRESS]) => void,
        (Op::Call(_), _) => true,
        (Op::CallEach(_), [_] | [_, _] | [_, _, _]) => args.iter().all(|arg| arg.lanes == ty.lanes),
        (Op::Cast(from, to), [ADDRESS]) => ty == ADDRESS && (from == Space::Generic) != (to == Space::Generic),
        (Op::Reinterpret, &[x]) => number(x) && number(ty) && x.bytes() == ty.bytes() && x.lanes != ty.lanes,
        (Op::CallHost, [ADDRESS, rest @ ..]) => rest.len() <= 6 && rest.iter().all(|arg| arg.is_int()),
        (Op::Slot(slot), []) => ty == ADDRESS && func.slots.is_valid(slot),
        (Op::Global(_) | Op::Argument(_) | Op::Query(_), []) => ty == ADDRESS,
        (Op::InSpace(_), [ADDRESS]) => ty == Type::BOOL,
        // Within the vectorizer, four more operands can say how a private variable is laid out.
        (Op::Copy(..), [ADDRESS, ADDRESS, Type::I64, layout @ ..])
        | (Op::Fill(_), [ADDRESS, Type::I32, Type::I64, layout @ ..]) => {
            void && (layout.is_empty() || layout == [Type::I32; 4])
        }
        (Op::SubGroup(Collective::Ballot), [Type::BOOL]) => ty == Type::I64,
        (Op::SubGroup(Collective::Shuffle), &[value, Type::I32]) => value == ty && word(ty),
        (
            Op::SubGroup(Collective::Reduce(op, _) | Collective::InclusiveScan(op) | Collective::ExclusiveScan(op)),
            &[x],
        ) => x == ty && word(ty) && takes(op, ty) && op.identity(ty).is_some(),
        (Op::Splat, &[x]) => x == ty.lane(),
        (Op::Extract(lane), &[x]) => ty == x.lane() && lane < x.lanes,
        (Op::Insert(lane), &[x, item]) => x == ty && item == ty.lane() && lane < ty.lanes,
        (Op::Shuffle(pattern), &[x, y]) => {
            let (lanes, limit) = (&func[pattern], 2 * u64::from(x.lanes));
            x == y && ty == x.by(lanes.len() as u16) && lanes.iter().all(|&lane| lane < limit)
        }
        (Op::Permute, &[table, indices]) => {
            number(ty) && table.lane() == ty.lane() && table.lanes.is_power_of_two() && indices == ty.as_int()
        }
        (Op::PickBytes, _) => args == [ty; 2] && ty.scalar == Scalar::I8 && usize::from(ty.lanes) >= BYTE_GROUP,
        (Op::LookUpByte(entries @ (16 | 32 | 64 | 128 | 256)), &[words, indices]) => {
            let covers = words.scalar == Scalar::I32 && words.bytes() >= entries.into();
            covers && indices == ty && ty.is_int() && ty.lane_bits() <= 32
        }
        (Op::DotPairs, _) => ty.scalar == Scalar::I32 && args == [Type::I16.by(2 * ty.lanes); 2],
        (Op::DotQuads | Op::SumDistances, _) => ty.scalar == Scalar::I32 && args == [Type::I8.by(4 * ty.lanes); 2],
        (Op::Any, &[mask]) => mask.is_bool() && ty == Type::BOOL,
        (Op::MaskBits, &[mask]) => mask.is_bool() && mask.lanes <= 64 && ty == Type::I64,
        (Op::MaskedLoad(access), &[ADDRESS, mask]) => stored(access, ty) && mask == ty.mask(),
        (Op::MaskedStore(access), &[ADDRESS, mask, value]) => void && stored(access, value) && mask == value.mask(),
        (Op::Gather(access, scale), &[ADDRESS, mask, ref indices @ ..]) => indexed(access, scale, mask, ty, indices),
        (Op::Scatter(access, scale), &[ADDRESS, mask, value, ref indices @ ..]) => {
            void && indexed(access, scale, mask, value, indices)
        }
        (Op::Widen(op, _), &[x]) => x.lanes == 2 * ty.lanes && converts(op, x, ty),
        (Op::Narrow(op), &[low, high]) => low == high && ty.lanes == 2 * low.lanes && converts(op, low, ty),
        _ => false,
    }
}
