//! What the API has to know about a module's kernels.

use crate::{Error, Id, Image, Inst, Kind, Module, Result, invalid, unsupported};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Decoration, ExecutionMode, ExecutionModel, FunctionParameterAttribute as Attribute, Op, StorageClass};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Kernel {
    pub name: String,
    pub function: Id,
    pub arguments: Vec<Argument>,
    pub required_work_group_size: Option<[u32; 3]>,
    pub work_group_size_hint: Option<[u32; 3]>,
    pub required_sub_group_size: Option<u32>,
    pub required_sub_group_count: Option<u32>,
    /// Whether a multiplication and an addition must each be rounded.
    pub contraction_off: bool,
    /// Whether it is one of the module's [blocks](Module::blocks).
    pub is_block: bool,
    /// Where a block's first argument has the images that its next ones describe.
    pub captured_images: Vec<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Argument {
    pub kind: ArgumentKind,
    /// Of a value, its own; of anything else, a pointer's.
    pub size: u64,
    pub align: u32,
    pub name: Option<String>,
    /// As OpenCL C spells it.
    pub type_name: Option<String>,
    pub is_const: bool,
    pub is_restrict: bool,
    pub is_volatile: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ArgumentKind {
    /// A scalar, a vector or a struct.
    Value,
    Global,
    Constant,
    Local,
    Image(Image),
    Sampler,
    Pipe,
    /// An on-device queue.
    Queue,
}

/// llvm-spirv records the arguments' types in strings of the form `kernel_arg_type.KERNEL.int*,float,`.
const TYPE_NAMES: &str = "kernel_arg_type.";
const TYPE_QUALIFIERS: &str = "kernel_arg_type_qual.";
/// The most that SPIR-V allows a function is 255, but a kernel's are limited only by their total size.
const ARGUMENT_LIMIT: usize = 4096;

pub(crate) fn kernels(module: &Module) -> Result<Vec<Kernel>> {
    let (mut kernels, mut names) = (Vec::new(), FxHashSet::default());
    let (mut modes, mut notes) = (FxHashMap::<Id, Kernel>::default(), FxHashMap::default());
    for inst in module.declarations().take_while(|inst| !inst.op.is_type()) {
        match inst.op {
            Op::EntryPoint if inst.args[0] == ExecutionModel::Kernel as u32 => {
                let name = inst.string(2);
                if !names.insert(name.clone()) {
                    return Err(Error::Duplicate(name));
                }
                kernels.push((name, inst.args[1]));
            }
            Op::EntryPoint => return Err(unsupported!("an entry point that is not a kernel")),
            Op::ExecutionMode | Op::ExecutionModeId => modes.entry(inst.args[0]).or_default().set_mode(module, inst)?,
            Op::String => {
                if let Some((key, list)) = inst.string(0).rsplit_once('.') {
                    notes.insert(key.to_owned(), split_list(list));
                }
            }
            _ => {}
        }
    }
    let kernel = |(name, function): (String, Id)| {
        if module.definition(function)?.op != Op::Function {
            return Err(invalid!("the kernel `{name}` is not a function"));
        }
        if module.parameters(function).nth(ARGUMENT_LIMIT).is_some() {
            return Err(unsupported!("a kernel with more than {ARGUMENT_LIMIT} arguments"));
        }
        let [types, qualifiers] = [TYPE_NAMES, TYPE_QUALIFIERS].map(|prefix| notes.get(&format!("{prefix}{name}")));
        let arguments = module.parameters(function).enumerate().map(|(index, parameter)| {
            let [type_name, qualifiers] = [types, qualifiers].map(|list| list.and_then(|list| list.get(index)));
            Argument::read(module, parameter, type_name.cloned(), qualifiers.map_or("", String::as_str))
        });
        let arguments = arguments.collect::<Result<_>>()?;
        Ok(Kernel { name, function, arguments, ..modes.get(&function).cloned().unwrap_or_default() })
    };
    kernels.into_iter().map(kernel).collect()
}

/// The items of a list in which each ends with a comma. Commas between angle brackets belong to a template.
fn split_list(list: &str) -> Vec<String> {
    let mut depth = 0;
    let ends_item = |character: char| {
        depth += i32::from(character == '<') - i32::from(character == '>');
        character == ',' && depth == 0
    };
    list.split_terminator(ends_item).map(str::to_owned).collect()
}

impl Kernel {
    fn set_mode(&mut self, module: &Module, inst: Inst) -> Result<()> {
        use ExecutionMode::*;
        let operand = |index: usize| {
            let &word = inst.args.get(2 + index).ok_or_else(|| invalid!("an execution mode lacks an operand"))?;
            let value = if inst.op == Op::ExecutionModeId { module.integer(word)? } else { word.into() };
            u32::try_from(value).map_err(|_| invalid!("an execution mode has the size {value}"))
        };
        let size = || Ok(Some([operand(0)?, operand(1)?, operand(2)?]));
        match ExecutionMode::from_u32(inst.args[1]) {
            Some(LocalSize | LocalSizeId) => self.required_work_group_size = size()?,
            Some(LocalSizeHint | LocalSizeHintId) => self.work_group_size_hint = size()?,
            Some(SubgroupSize) => self.required_sub_group_size = Some(operand(0)?),
            Some(SubgroupsPerWorkgroup | SubgroupsPerWorkgroupId) => self.required_sub_group_count = Some(operand(0)?),
            Some(ContractionOff) => self.contraction_off = true,
            Some(Initializer | Finalizer) => return Err(unsupported!("a program-scope constructor or destructor")),
            _ => {}
        }
        Ok(())
    }
}

impl Argument {
    pub(crate) fn unnamed(kind: ArgumentKind, size: u64, align: u32) -> Self {
        Self { kind, size, align, name: None, type_name: None, is_const: false, is_restrict: false, is_volatile: false }
    }

    pub(crate) fn read(module: &Module, parameter: Inst, type_name: Option<String>, qualifiers: &str) -> Result<Self> {
        let mut ty = module.ty(parameter.ty)?;
        let kind = match ty.kind {
            Kind::Pointer { class: StorageClass::Function, pointee } => {
                ty = module.ty(pointee)?;
                ArgumentKind::Value
            }
            Kind::Pointer { class: StorageClass::UniformConstant, .. } => ArgumentKind::Constant,
            Kind::Pointer { class: StorageClass::Workgroup, .. } => ArgumentKind::Local,
            Kind::Pointer { .. } => ArgumentKind::Global,
            Kind::Image(image) => ArgumentKind::Image(image),
            Kind::Sampler => ArgumentKind::Sampler,
            Kind::Opaque(Op::TypePipe) => ArgumentKind::Pipe,
            Kind::Opaque(Op::TypeQueue) => ArgumentKind::Queue,
            Kind::Opaque(op) => return Err(unsupported!("a kernel argument of Op{op:?}")),
            Kind::Void | Kind::Event | Kind::SampledImage(_) => {
                return Err(invalid!("%{} is no argument", parameter.id));
            }
            _ => ArgumentKind::Value,
        };
        let has = |attribute| kind != ArgumentKind::Value && module.has_attribute(parameter.id, attribute);
        Ok(Self {
            kind,
            size: ty.size,
            align: ty.align,
            name: module.name(parameter.id),
            type_name,
            is_const: qualifiers.contains("const") || kind == ArgumentKind::Constant || has(Attribute::NoWrite),
            is_restrict: qualifiers.contains("restrict") || has(Attribute::NoAlias),
            is_volatile: qualifiers.contains("volatile") || module.is_decorated(parameter.id, Decoration::Volatile),
        })
    }
}

impl Module {
    /// Whether any function calls `printf`.
    pub fn prints(&self) -> bool {
        let is_opencl = |set: Id| self.definition(set).is_ok_and(|import| import.string(0) == "OpenCL.std");
        let printf = spirv::OpenclStd100Op::printf as u32;
        self.instructions().any(|inst| inst.op == Op::ExtInst && inst.args[1] == printf && is_opencl(inst.args[0]))
    }

    /// The bytes that the module's variables in the global address space take.
    pub fn global_variable_size(&self) -> u64 {
        let variables = self.declarations().filter(|inst| inst.op == Op::Variable);
        let size = |inst: Inst| match self.ty(inst.ty).ok()?.kind {
            Kind::Pointer { class: StorageClass::CrossWorkgroup, pointee } => Some(self.ty(pointee).ok()?.size),
            _ => None,
        };
        let defined = variables.filter(|inst| !self.is_decorated(inst.id, Decoration::BuiltIn));
        defined.filter_map(size).fold(0, u64::saturating_add)
    }
}
