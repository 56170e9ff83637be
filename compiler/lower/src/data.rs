//! Constants, and module-level variables with the bytes that they start with.

use crate::body::{Body, Lowered, is_large};
use crate::memory::{Pointer, space};
use crate::program::Program;
use smallvec::smallvec;
use weft_ir::analysis::split_offset;
use weft_ir::{Global, Space, Value, Values};
use weft_spirv::spirv::{Decoration, LinkageType, Op, SamplerFilterMode};
use weft_spirv::{Error, Id, Inst, Kind, Result, Type, invalid, unsupported};

const ALIGNMENT_LIMIT: u32 = 1 << 16;

/// Constants can share their parts, so a few words can describe more data than there is memory or time for.
pub(crate) struct Budget {
    constants: usize,
    bytes: usize,
}

impl Budget {
    pub fn new(module: &weft_spirv::Module) -> Self {
        let words = module.words().len();
        Self { constants: (1 << 22) + 4 * words, bytes: (1 << 28) + 8 * words }
    }

    fn spend(left: &mut usize, amount: usize) -> Result<()> {
        *left = left.checked_sub(amount).ok_or_else(|| unsupported!("this much initialized data"))?;
        Ok(())
    }
}

#[derive(Default)]
struct Contents {
    bytes: Vec<u8>,
    addresses: Vec<(u64, Global)>,
}

impl<'m> Program<'m> {
    /// What a variable holds, and its alignment.
    pub fn variable_type(&self, variable: Inst) -> Result<(&'m Type, u32)> {
        let Kind::Pointer { pointee, .. } = self.spirv.ty(variable.ty)?.kind else {
            return Err(invalid!("the variable %{} is not a pointer", variable.id));
        };
        let asked = match self.spirv.decoration(variable.id, Decoration::AlignmentId) {
            Some(constant) => self.spirv.integer(constant)?,
            None => self.spirv.decoration(variable.id, Decoration::Alignment).unwrap_or(1).max(1).into(),
        };
        if !asked.is_power_of_two() || asked > ALIGNMENT_LIMIT.into() {
            return Err(unsupported!("an alignment of {asked} bytes"));
        }
        let ty = self.spirv.ty(pointee)?;
        Ok((ty, ty.align.max(asked as u32)))
    }

    pub fn variable(&mut self, id: Id) -> Result<Global> {
        if let Some(&global) = self.globals.get(&id) {
            return Ok(global);
        }
        let inst = self.spirv.definition(id)?;
        let ((ty, align), space) = (self.variable_type(inst)?, space(self.spirv.ty(inst.ty)?)?);
        if matches!(space, Space::Private | Space::Generic) {
            return Err(invalid!("the variable %{id} is in the {space} address space"));
        }
        let global = match self.spirv.linkage(id).filter(|linkage| linkage.kind == LinkageType::Import) {
            Some(import) if self.options.library => self.ir.declare_global(&import.name),
            // SYCL's work-group variables are declared like imports.
            Some(import) if space != Space::Local => return Err(Error::Undefined(import.name)),
            _ => self.add_global(self.name(id), space, ty.size, align),
        };
        self.globals.insert(id, global);
        self.uninitialized.extend(inst.args.get(1).filter(|_| space != Space::Local).map(|&value| (global, value)));
        Ok(global)
    }
}

impl<'m> Body<'_, 'm> {
    pub fn constant(&mut self, inst: Inst<'m>) -> Lowered {
        let bits = match inst.op {
            Op::Constant | Op::SpecConstant => inst.literal(),
            Op::ConstantTrue | Op::SpecConstantTrue => 1,
            Op::ConstantFalse | Op::SpecConstantFalse => 0,
            // The bits of OpenCL C's `CLK_*` constants.
            Op::ConstantSampler => {
                let filter = if inst.args[2] == SamplerFilterMode::Linear as u32 { 0x20 } else { 0x10 };
                (inst.args[0] << 1 & 0xe | inst.args[1] & 1 | filter).into()
            }
            Op::ConstantFunctionPointerINTEL => self.function_number(inst.args[0])?,
            Op::ConstantNull | Op::Undef | Op::ConstantComposite | Op::SpecConstantComposite => {
                return self.composite_constant(inst).map(Some);
            }
            _ => return Ok(None),
        };
        let (number, _) = self.shape(inst)?;
        Ok(Some(smallvec![self.b.func.constant(number.ty(), bits & number.ones() as u64)]))
    }

    /// What is undefined is zero, so that it is the same on every run.
    fn composite_constant(&mut self, inst: Inst<'m>) -> Result<Values> {
        let ty = self.spirv.ty(inst.ty)?;
        if is_large(ty) {
            let copy = self.slot(ty.size, ty.align);
            self.store_large_constant(Pointer::private(copy), inst)?;
            Ok(smallvec![copy])
        } else if inst.args.is_empty() {
            Ok(self.registers(ty)?.into_iter().map(|ty| self.b.int(ty, 0)).collect())
        } else {
            self.construct(ty, inst.args)
        }
    }

    pub fn store_large_constant(&mut self, pointer: Pointer, inst: Inst) -> Result<()> {
        let ty = self.spirv.ty(inst.ty)?;
        if matches!(inst.op, Op::ConstantNull | Op::Undef) {
            pointer.clear(&mut self.b, ty.size);
            return Ok(());
        }
        let program = &mut *self.program;
        let global = program.globals.get(&inst.id).copied().unwrap_or_else(|| {
            let global = program.add_global(program.name(inst.id), Space::Constant, ty.size, ty.align);
            program.globals.insert(inst.id, global);
            program.uninitialized.push((global, inst.id));
            global
        });
        let address = self.b.inst(weft_ir::Op::Global(global), weft_ir::Type::I64, &[]);
        pointer.copy(&mut self.b, Pointer::new(address, Space::Constant), ty.size);
        Ok(())
    }

    /// Writes out the initializers. This function is only scratch space, in which their expressions fold.
    pub fn initialize_variables(&mut self) -> Result<()> {
        while let Some((global, initializer)) = self.program.uninitialized.pop() {
            let mut contents = Contents::default();
            let ty = self.spirv.type_of(initializer)?;
            if ty.size > self.program.ir[global].size {
                return Err(invalid!("the initializer %{initializer} is larger than its variable"));
            }
            self.write_constant(&mut contents, 0, ty, initializer)?;
            let data = &mut self.program.ir[global];
            (data.bytes, data.addresses) = (contents.bytes.into(), contents.addresses);
        }
        Ok(())
    }

    fn write_constant(&mut self, contents: &mut Contents, offset: u64, ty: &Type, id: Id) -> Result<()> {
        Budget::spend(&mut self.program.budget.constants, 1)?;
        let inst = self.spirv.definition(id)?;
        match inst.op {
            Op::ConstantNull | Op::Undef => Ok(()),
            Op::Constant => self.write_bits(contents, offset, self.number(ty)?.bytes(), inst.literal()),
            Op::ConstantComposite | Op::SpecConstantComposite => {
                for (index, part) in (0..).zip(self.spirv.constituents(inst)) {
                    let member = self.spirv.member(ty, index)?;
                    self.write_constant(contents, offset + member.offset, self.spirv.ty(member.ty)?, part)?;
                }
                Ok(())
            }
            _ if is_large(ty) => Err(unsupported!("a large initializer that is computed")),
            _ => {
                for (register, value) in self.layout(ty)?.into_iter().zip(self.values(id)?) {
                    let size = register.number.bytes();
                    for (lane, component) in (0..).zip(self.b.lanes_of(value)) {
                        let offset = offset + register.offset + lane * u64::from(size.next_power_of_two());
                        let bits = self.relocated(contents, offset, component);
                        let refusal = || unsupported!("the initializer %{id}, which is no address plus a constant,");
                        self.write_bits(contents, offset, size, bits.ok_or_else(refusal)?)?;
                    }
                }
                Ok(())
            }
        }
    }

    /// The bits of a scalar that goes at `offset`. If it is an address, they are its distance from its variable.
    fn relocated(&self, contents: &mut Contents, offset: u64, mut value: Value) -> Option<u64> {
        let mut distance = 0u64;
        loop {
            let (base, step) = split_offset(self.b.func, value);
            distance = distance.wrapping_add(step as u64);
            match self.b.func[base].op {
                weft_ir::Op::Const(bits) => return Some(bits.wrapping_add(distance)),
                weft_ir::Op::Cast(..) => value = self.b.func[base].args[0],
                weft_ir::Op::Global(global) => {
                    contents.addresses.push((offset, global));
                    return Some(distance);
                }
                _ => return None,
            }
        }
    }

    /// Constants are written in the order of their offsets.
    fn write_bits(&mut self, contents: &mut Contents, offset: u64, size: u32, bits: u64) -> Result<()> {
        let (offset, size) = (offset as usize, size as usize);
        Budget::spend(&mut self.program.budget.bytes, (offset + size).saturating_sub(contents.bytes.len()))?;
        contents.bytes.resize(offset, 0);
        contents.bytes.extend(&bits.to_le_bytes()[..size]);
        Ok(())
    }
}
