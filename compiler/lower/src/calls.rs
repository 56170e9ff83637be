//! Parameters, results and calls.

use crate::body::{Body, Lowered, Origin, first, is_large};
use crate::memory::Pointer;
use smallvec::smallvec;
use weft_ir::debug::StatementKind;
use weft_ir::{Fault, Function, Inline, Op, Space, Type, Value, Values};
use weft_spirv::spirv::{self, FunctionControl, FunctionParameterAttribute, LinkageType};
use weft_spirv::{ArgumentKind, Error, Id, Inst, Kernel, Kind, Result, invalid};

fn needs_result_pointer(ty: &weft_spirv::Type) -> bool {
    ty.scalars > 1 || is_large(ty)
}

impl<'m> Body<'_, 'm> {
    pub fn kernel(&mut self, kernel: &Kernel) -> Result<()> {
        if kernel.is_block {
            return self.block_kernel(kernel);
        }
        for ((index, parameter), argument) in (0..).zip(self.spirv.parameters(kernel.function)).zip(&kernel.arguments) {
            let ty = self.spirv.ty(parameter.ty)?;
            let bytes = Pointer::new(self.b.inst(Op::Argument(index), Type::I64, &[]), Space::Launch);
            let mut origin = Origin::Unknown;
            let values = match (argument.kind, &ty.kind) {
                (ArgumentKind::Image(_), _) => smallvec![bytes.address],
                (ArgumentKind::Value, &Kind::Pointer { pointee, .. }) => {
                    origin = Origin::Space(Space::Private);
                    smallvec![self.private_copy(self.spirv.ty(pointee)?, bytes)]
                }
                _ => self.load(ty, bytes)?,
            };
            self.define(parameter, &values, origin)?;
        }
        self.lower_blocks(kernel.function)
    }

    pub fn function(&mut self, id: Id) -> Result<()> {
        let header = self.spirv.definition(id)?;
        let control = FunctionControl::from_bits_truncate(header.args[0]);
        self.b.func.inline = match control {
            _ if control.contains(FunctionControl::INLINE) => Inline::Always,
            // Unoptimized builds mark every function so, which says nothing about any.
            _ if control.contains(FunctionControl::OPT_NONE_EXT) => Inline::Auto,
            _ if control.contains(FunctionControl::DONT_INLINE) => Inline::Never,
            _ => Inline::Auto,
        };
        for parameter in self.spirv.parameters(id) {
            let ty = self.spirv.ty(parameter.ty)?;
            let registers = self.registers(ty)?.into_iter();
            let mut values: Values = registers.map(|ty| self.b.func.add_param(Function::ENTRY, ty)).collect();
            let mut origin = Origin::Unknown;
            if let Kind::Pointer { pointee, .. } = ty.kind
                && self.spirv.has_attribute(parameter.id, FunctionParameterAttribute::ByVal)
            {
                let source = Pointer::new(values[0], crate::memory::space(ty)?);
                values[0] = self.private_copy(self.spirv.ty(pointee)?, source);
                origin = Origin::Space(Space::Private);
            }
            self.define(parameter, &values, origin)?;
        }
        let result = self.spirv.ty(header.ty)?;
        if needs_result_pointer(result) {
            self.result = Some((self.b.func.add_param(Function::ENTRY, Type::I64), result));
        } else if let [ty] = self.registers(result)?[..] {
            self.b.func.result = ty;
        }
        self.lower_blocks(id)
    }

    pub fn return_value(&mut self, id: Id) -> Result<Option<Value>> {
        let values = self.values(id)?;
        match self.result {
            Some((address, ty)) => self.store(ty, Pointer::private(address), &values).map(|()| None),
            None => Ok(values.first().copied()),
        }
    }

    pub fn call(&mut self, inst: Inst<'m>) -> Lowered {
        let is_indirect = inst.op == spirv::Op::FunctionPointerCallINTEL;
        if inst.op != spirv::Op::FunctionCall && !is_indirect {
            return Ok(None);
        }
        let ([callee], result) = (first(inst.args)?, self.spirv.ty(inst.ty)?);
        let mut args = Values::new();
        if is_indirect {
            args.push(self.address_of_code(callee)?);
        }
        for &id in &inst.args[1..] {
            args.extend(self.values(id)?);
        }
        let destination = needs_result_pointer(result).then(|| self.slot(result.size, result.align));
        args.extend(destination);
        let ty = if destination.is_none() { self.registers(result)?.pop() } else { None }.unwrap_or(Type::VOID);

        let func = match self.program.functions.get(&callee) {
            _ if is_indirect => self.dispatcher(inst, &args, ty)?,
            Some(&func) => func,
            None if self.spirv.definition(callee)?.op != spirv::Op::Function => {
                return Err(invalid!("%{callee} is called but is no function"));
            }
            // SYCL links in a definition that only records the failure and lets the kernel run on.
            None if self.program.source_name(callee) == "__devicelib_assert_fail" => {
                return self.fail_assertion(&inst.args[1..]).map(Some);
            }
            None => match self.spirv.linkage(callee) {
                Some(linkage) if linkage.kind == LinkageType::Import => {
                    // DPC++'s sanitizers end a work-item so, once they have noted a report for the host.
                    if linkage.name == "__devicelib_exit" && result.kind == Kind::Void {
                        self.fault(Fault::Exit);
                        return Ok(Some(Values::new()));
                    }
                    if !self.program.options.library {
                        return Err(Error::Undefined(linkage.name));
                    }
                    if let Some(name) = linkage.name.strip_prefix("__weft_intrinsic_") {
                        return self.intrinsic(name, &args).map(Some);
                    }
                    self.program.external(&linkage.name, ty)
                }
                _ => self.program.function(callee),
            },
        };
        let call = self.b.inst(Op::Call(func), ty, &args);
        self.mark(StatementKind::Rest);
        Ok(Some(match destination {
            Some(address) if is_large(result) => smallvec![address],
            Some(address) => self.load(result, Pointer::private(address))?,
            None => (ty != Type::VOID).then_some(call).into_iter().collect(),
        }))
    }

    /// Calls `__weft_NAME`. If the result is a vector, it is called on each lane, and must have no effect.
    pub fn call_library(&mut self, name: &str, result: Type, args: &[Value]) -> Value {
        let func = self.program.external(&format!("__weft_{name}"), result.lane());
        self.b.inst(if result.is_vector() { Op::CallEach(func) } else { Op::Call(func) }, result, args)
    }
}
