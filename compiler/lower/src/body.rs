//! One function under translation: what each id has become, and the dispatch of instructions.
//!
//! A scalar or vector id is defined only with IR values of its declared type, so its [`Number`] can be relied on.
//! Whether operands fit their instruction is left to the IR's verifier.

use crate::control::Blocks;
use crate::debug::FunctionDebug;
use crate::memory::space;
use crate::number::Number;
use crate::program::Program;
use smallvec::{SmallVec, smallvec};
use weft_ir::{Builder, Function, Space, Value, Values};
use weft_spirv::spirv::{BuiltIn, Op};
use weft_spirv::{Id, Inst, Kind, Result, Type, invalid, unsupported};

/// How deep the expression of a constant may be.
const CONSTANT_NESTING_LIMIT: u32 = 64;

pub(crate) struct Body<'p, 'm> {
    pub program: &'p mut Program<'m>,
    pub spirv: &'m weft_spirv::Module,
    pub b: Builder<'p>,
    pub blocks: Blocks,
    pub debug: FunctionDebug<'m>,
    /// Where a result goes that is not returned in a register.
    pub result: Option<(Value, &'m Type)>,
    /// The id of the `OpenCL.std` instruction set, once it has been seen.
    pub standard_set: Id,
    /// The function that is being translated.
    pub source: Id,
    /// Whether it takes both a sine and a cosine, once that has been asked.
    pub pairs_sines: Option<bool>,
    entries: Vec<Entry<'m>>,
    pool: Vec<Value>,
    constant_depth: u32,
}

#[derive(Clone, Copy)]
pub(crate) struct Entry<'m> {
    id: Id,
    pub ty: &'m Type,
    pub origin: Origin,
    start: u32,
    end: u32,
}

/// What a pointer is known to point into, beyond what its type says.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Origin {
    Unknown,
    /// A generic pointer is then kept as a pointer of this space, and is cast only where it is passed on.
    Space(Space),
    /// The pointer is an offset into this variable, which is not in memory.
    BuiltIn(BuiltIn),
    /// It is a function's [number](crate::indirect), which no cast changes.
    Code,
}

/// A scalar, or a vector that has been taken apart. It has at least one value.
pub(crate) struct Operand {
    pub number: Number,
    pub values: Values,
}

impl Operand {
    /// A scalar stands for a vector of any length.
    pub fn component(&self, index: usize) -> Value {
        self.values[index.min(self.values.len() - 1)]
    }
}

/// A scalar or a vector within a value that is not large. It takes one IR value.
#[derive(Clone, Copy)]
pub(crate) struct Register {
    pub number: Number,
    pub lanes: u16,
    /// Where it is in memory.
    pub offset: u64,
}

impl Register {
    pub fn ty(self) -> weft_ir::Type {
        self.number.ty().by(self.lanes)
    }
}

/// Whether values of this type are the addresses of private copies.
pub(crate) fn is_large(ty: &Type) -> bool {
    (ty.scalars > 64 || ty.parts > 256) && !matches!(ty.kind, Kind::Vector { .. })
}

/// The first `N` of an instruction's operands.
pub(crate) fn first<const N: usize>(args: &[Id]) -> Result<[Id; N]> {
    args.first_chunk().copied().ok_or_else(|| invalid!("an instruction lacks an operand"))
}

/// What a family of instructions makes of one: nothing if it is not a member, and else the result's registers.
pub(crate) type Lowered = Result<Option<Values>>;

impl<'p, 'm> Body<'p, 'm> {
    pub fn new(program: &'p mut Program<'m>, b: Builder<'p>) -> Self {
        let (entries, pool, blocks) = Default::default();
        Self {
            spirv: program.spirv,
            program,
            b,
            blocks,
            debug: FunctionDebug::default(),
            result: None,
            standard_set: 0,
            source: 0,
            pairs_sines: None,
            entries,
            pool,
            constant_depth: 0,
        }
    }

    /// Translates an instruction that does not end a block.
    pub fn instruction(&mut self, inst: Inst<'m>) -> Result<()> {
        if self.memory(inst)? {
            return Ok(());
        }
        let families: [fn(&mut Self, Inst<'m>) -> Lowered; _] = [
            Self::constant,
            Self::arithmetic,
            Self::composite,
            Self::conversion,
            Self::call,
            Self::extended,
            Self::relational,
            Self::bit_operation,
            Self::atomic,
            Self::image,
            Self::group,
            Self::pipe,
            Self::clock,
            Self::device_enqueue,
        ];
        for family in families {
            if let Some(values) = family(self, inst)? {
                return if inst.id == 0 { Ok(()) } else { self.define(inst, &values, Origin::Unknown) };
            }
        }
        Err(unsupported!("Op{:?}", inst.op))
    }

    /// A vector may be given whole, or as its components.
    pub fn define(&mut self, inst: Inst, values: &[Value], origin: Origin) -> Result<()> {
        let ty = self.spirv.ty(inst.ty)?;
        let values = self.joined(ty, values)?;
        if !values.iter().map(|&value| self.b.ty(value)).eq(self.registers(ty)?) {
            return Err(invalid!("the operands of Op{:?} do not give %{} its type", inst.op, inst.id));
        }
        let start = self.pool.len() as u32;
        self.pool.extend_from_slice(&values);
        self.program.places[inst.id as usize] = self.entries.len() as u32;
        self.entries.push(Entry { id: inst.id, ty, origin, start, end: self.pool.len() as u32 });
        Ok(())
    }

    /// The vector of type `ty`, if `values` are its components, and otherwise `values`.
    fn joined(&mut self, ty: &Type, values: &[Value]) -> Result<Values> {
        if matches!(ty.kind, Kind::Vector { .. }) && values.len() as u64 == ty.scalars {
            let component = self.number(ty)?.ty();
            if values.iter().all(|&value| self.b.ty(value) == component) {
                return Ok(smallvec![self.b.assemble(values)]);
            }
        }
        Ok(values.into())
    }

    fn known(&self, id: Id) -> Option<Entry<'m>> {
        self.entries.get(*self.program.places.get(id as usize)? as usize).copied().filter(|entry| entry.id == id)
    }

    /// A module-level constant or variable is translated on its first use, into the entry block.
    pub fn entry(&mut self, id: Id) -> Result<Entry<'m>> {
        if let Some(entry) = self.known(id) {
            return Ok(entry);
        }
        let inst = self.spirv.definition(id)?;
        if self.spirv.is_declaration(id)
            && (inst.op.is_constant() || matches!(inst.op, Op::Variable | Op::Undef | Op::ConstantFunctionPointerINTEL))
        {
            if self.constant_depth == CONSTANT_NESTING_LIMIT {
                return Err(unsupported!("a constant that is nested more than {CONSTANT_NESTING_LIMIT} deep"));
            }
            let inst = if inst.op == Op::SpecConstantOp { constant_operation(inst)? } else { inst };
            let block = std::mem::replace(&mut self.b.block, Function::ENTRY);
            self.constant_depth += 1;
            let outcome = self.instruction(inst);
            self.constant_depth -= 1;
            self.b.block = block;
            outcome?;
        }
        self.known(id).ok_or_else(|| invalid!("%{id} is used where it has no value"))
    }

    pub fn held(&self, entry: Entry) -> &[Value] {
        &self.pool[entry.start as usize..entry.end as usize]
    }

    /// The type and the IR values of an id.
    pub fn typed(&mut self, id: Id) -> Result<(&'m Type, Values)> {
        let entry = self.entry(id)?;
        let mut values: Values = self.held(entry).into();
        match entry.origin {
            Origin::BuiltIn(built_in) => {
                return Err(unsupported!("passing on the address of the built-in variable {built_in:?}"));
            }
            Origin::Space(own) if space(entry.ty)? == Space::Generic => {
                values[0] = self.b.inst(weft_ir::Op::Cast(own, Space::Generic), weft_ir::Type::I64, &values);
            }
            _ => {}
        }
        Ok((entry.ty, values))
    }

    pub fn values(&mut self, id: Id) -> Result<Values> {
        Ok(self.typed(id)?.1)
    }

    /// A scalar or a vector, as one value.
    pub fn whole(&mut self, id: Id) -> Result<(Number, Value)> {
        let (ty, values) = self.typed(id)?;
        Ok((self.number(ty)?, values[0]))
    }

    pub fn operand(&mut self, id: Id) -> Result<Operand> {
        let (number, whole) = self.whole(id)?;
        Ok(Operand { number, values: self.b.lanes_of(whole) })
    }

    /// An integer, brought to this width.
    pub fn integer(&mut self, id: Id, to: Number, signed: bool) -> Result<Value> {
        let Operand { number, values } = self.operand(id)?;
        Ok(number.resize(&mut self.b, values[0], to, signed))
    }

    /// A boolean, or a vector of them.
    pub fn condition(&mut self, id: Id) -> Result<Value> {
        match self.whole(id)? {
            (Number::Bool, condition) => Ok(condition),
            _ => Err(invalid!("%{id} is no boolean")),
        }
    }

    /// The type of a scalar, or of a vector's components.
    pub fn number(&self, ty: &Type) -> Result<Number> {
        match ty.kind {
            Kind::Vector { element, count: ..=16 } => Number::of(&self.spirv.ty(element)?.kind),
            Kind::Vector { count, .. } => Err(unsupported!("a vector of {count} components")),
            _ => Number::of(&ty.kind),
        }
    }

    /// The type and the number of the components of an instruction's result.
    pub fn shape(&self, inst: Inst) -> Result<(Number, usize)> {
        let ty = self.spirv.ty(inst.ty)?;
        Ok((self.number(ty)?, ty.scalars as usize))
    }

    /// The registers of a type that is not large.
    pub fn layout(&self, ty: &Type) -> Result<SmallVec<[Register; 4]>> {
        let mut registers = SmallVec::new();
        self.lay_out(ty, 0, &mut registers)?;
        Ok(registers)
    }

    fn lay_out(&self, ty: &Type, offset: u64, registers: &mut SmallVec<[Register; 4]>) -> Result<()> {
        let scalar = |number, offset| Register { number, lanes: 1, offset };
        match ty.kind {
            Kind::Void => {}
            Kind::SampledImage(_) => registers.extend([scalar(Number::I64, offset), scalar(Number::I32, offset + 8)]),
            Kind::Array { .. } | Kind::Struct(_) => {
                for index in 0..ty.member_count() {
                    let member = self.spirv.member(ty, index)?;
                    self.lay_out(self.spirv.ty(member.ty)?, offset + member.offset, registers)?;
                }
            }
            _ => registers.push(Register { number: self.number(ty)?, lanes: ty.scalars as u16, offset }),
        }
        Ok(())
    }

    /// The types of the IR values that make up a value of this type.
    pub fn registers(&self, ty: &Type) -> Result<SmallVec<[weft_ir::Type; 4]>> {
        if is_large(ty) {
            return Ok(smallvec![weft_ir::Type::I64]);
        }
        Ok(self.layout(ty)?.into_iter().map(Register::ty).collect())
    }

    /// Applies `op` to the first `N` operands, whole. It is told the type of the first one's components.
    pub fn map<const N: usize>(
        &mut self,
        args: &[Id],
        op: impl FnOnce(&mut Builder, Number, [Value; N]) -> Value,
    ) -> Result<Values> {
        let operands = self.alike(&first::<N>(args)?)?;
        Ok(smallvec![op(&mut self.b, operands[0].0, std::array::from_fn(|index| operands[index].1))])
    }

    /// Operands with one number of lanes: a scalar beside a vector is repeated.
    pub fn alike(&mut self, ids: &[Id]) -> Result<SmallVec<[(Number, Value); 3]>> {
        let mut operands = ids.iter().map(|&id| self.whole(id)).collect::<Result<SmallVec<[_; 3]>>>()?;
        let lanes = operands.iter().map(|&(_, value)| self.b.ty(value).lanes).max().unwrap_or(1);
        for (_, value) in &mut operands {
            match self.b.ty(*value).lanes {
                own if own == lanes => {}
                1 => *value = self.b.splat(*value, lanes),
                own => return Err(invalid!("a vector of {own} components meets one of {lanes}")),
            }
        }
        Ok(operands)
    }

    /// As [`map`](Self::map), for an operation that takes only scalars.
    pub fn map_components<const N: usize>(
        &mut self,
        args: &[Id],
        mut op: impl FnMut(&mut Builder, Number, [Value; N]) -> Value,
    ) -> Result<Values> {
        let (operands, count) = self.operands(&first::<N>(args)?)?;
        let components = |index| std::array::from_fn(|operand| operands[operand].component(index));
        Ok((0..count).map(|index| op(&mut self.b, operands[0].number, components(index))).collect())
    }

    /// The operands, and the most components that one of them has.
    pub fn operands(&mut self, ids: &[Id]) -> Result<(SmallVec<[Operand; 3]>, usize)> {
        let (mut operands, mut count) = (SmallVec::<[Operand; 3]>::new(), 0);
        for &id in ids {
            let operand = self.operand(id)?;
            count = count.max(operand.values.len());
            operands.push(operand);
        }
        Ok((operands, count))
    }

    /// As [`map`](Self::map), for a formula on floats. Halves are computed as singles.
    pub fn map_floats<const N: usize>(
        &mut self,
        args: &[Id],
        op: impl FnOnce(&mut Builder, [Value; N]) -> Value,
    ) -> Result<Values> {
        self.map(args, |b, number, operands| number.float_op(b, operands, op))
    }
}

/// The operation of an `OpSpecConstantOp`, which may neither touch memory nor branch.
fn constant_operation(inst: Inst) -> Result<Inst> {
    let inner = inst.wrapped()?;
    let within = |first: Op, last: Op| (first as u32..=last as u32).contains(&(inner.op as u32));
    let is_pure = within(Op::AccessChain, Op::InBoundsPtrAccessChain)
        || within(Op::VectorShuffle, Op::CopyObject)
        || within(Op::ConvertFToU, Op::Not);
    if is_pure { Ok(inner) } else { Err(invalid!("Op{:?} is no constant operation", inner.op)) }
}
