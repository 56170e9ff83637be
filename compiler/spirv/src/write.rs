//! Writing a module. The front end, the linker and [`adapt`](crate::adapt) all do it through [`Writer`].
//!
//! SPIR-V fixes the order of a module's parts, but whoever writes a function finds out only then which types, constants
//! and capabilities it needs. So each [`Section`] grows on its own, and [`Writer::finish`] joins them.

use crate::debug::NON_SEMANTIC_EXTENSION;
use crate::{Id, Inst};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::{AddressingModel, Capability, Decoration, LinkageType, MemoryModel, Op, Word};
use std::ops::{Index, IndexMut};

/// The most operands that one instruction can have, with its result and its type.
pub const MOST_OPERANDS: usize = 0xfffe;

/// What a header names as the generator of a module that was written here.
pub(crate) const GENERATOR: Word = 0;

/// A run of encoded instructions.
#[derive(Default)]
pub struct Words(pub Vec<Word>);

impl Words {
    pub fn with_capacity(words: usize) -> Self {
        Self(Vec::with_capacity(words))
    }

    /// Adds an instruction whose operands are `first` and then `rest`.
    #[inline]
    pub fn push(&mut self, op: Op, first: &[Word], rest: &[Word]) {
        self.0.push(((1 + first.len() + rest.len()) as Word) << 16 | op as Word);
        self.0.extend_from_slice(first);
        self.0.extend_from_slice(rest);
    }

    /// Adds an instruction as the reader gives it, in which a type or a result of 0 is absent.
    pub fn push_inst(&mut self, Inst { op, ty, id, args }: Inst) {
        let absent = usize::from(ty == 0) + usize::from(id == 0);
        self.push(op, &[ty, id][absent..], args);
    }

    /// Adds an instruction that has a string among its operands.
    pub fn push_with_string(&mut self, op: Op, before: &[Word], string: &str, after: &[Word]) {
        let mut words = SmallVec::<[Word; 16]>::from_slice(before);
        let (whole, rest) = string.as_bytes().as_chunks();
        words.extend(whole.iter().copied().map(Word::from_le_bytes));
        words.push(rest.iter().rev().fold(0, |word, &byte| word << 8 | Word::from(byte)));
        self.push(op, &words, after);
    }
}

/// The parts of a module, in their order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Section {
    Capabilities,
    Extensions,
    Imports,
    MemoryModel,
    EntryPoints,
    Modes,
    Sources,
    Names,
    Decorations,
    /// Types, constants and variables.
    Globals,
    /// Functions without a body.
    Prototypes,
    Functions,
}

impl Section {
    /// The section ahead of [`Section::Globals`] that an instruction belongs in, if any.
    pub(crate) fn of_preamble(op: Op) -> Option<Self> {
        Some(match op {
            Op::Capability => Self::Capabilities,
            Op::Extension => Self::Extensions,
            Op::ExtInstImport => Self::Imports,
            Op::MemoryModel => Self::MemoryModel,
            Op::EntryPoint => Self::EntryPoints,
            Op::ExecutionMode | Op::ExecutionModeId => Self::Modes,
            Op::String | Op::Source | Op::SourceContinued | Op::SourceExtension => Self::Sources,
            Op::Name | Op::MemberName | Op::ModuleProcessed => Self::Names,
            _ if op.is_annotation() => Self::Decorations,
            _ => return None,
        })
    }
}

/// A module under construction. Indexing it by a [`Section`] gives that section's words.
pub struct Writer {
    /// Of SPIR-V 1. It rises to what the [required](Self::require) capabilities need.
    pub minor_version: u8,
    next_id: Id,
    sections: [Words; Section::Functions as usize + 1],
    capabilities: SmallVec<[Word; 16]>,
    extensions: SmallVec<[&'static str; 2]>,
    sets: Vec<(&'static str, Id)>,
    /// Types and constants, by their opcode, type and operands.
    interned: FxHashMap<SmallVec<[Word; 4]>, Id>,
}

impl Index<Section> for Writer {
    type Output = Words;

    fn index(&self, section: Section) -> &Words {
        &self.sections[section as usize]
    }
}

impl IndexMut<Section> for Writer {
    fn index_mut(&mut self, section: Section) -> &mut Words {
        &mut self.sections[section as usize]
    }
}

/// The minor version of SPIR-V that a capability needs, and the extension that brings it if no version does.
fn origin(capability: Capability) -> (u8, Option<&'static str>) {
    use Capability::*;
    let extension = match capability {
        SubgroupDispatch => return (1, None),
        GroupNonUniformVote
        | GroupNonUniformBallot
        | GroupNonUniformShuffle
        | GroupNonUniformShuffleRelative
        | GroupNonUniformArithmetic
        | GroupNonUniformClustered => return (3, None),
        GroupNonUniformRotateKHR => return (3, Some("SPV_KHR_subgroup_rotate")),
        GroupUniformArithmeticKHR => "SPV_KHR_uniform_group_instructions",
        BFloat16ConversionINTEL => "SPV_INTEL_bfloat16_conversion",
        BitInstructions => "SPV_KHR_bit_instructions",
        ShaderClockKHR => "SPV_KHR_shader_clock",
        DotProduct => "SPV_KHR_integer_dot_product",
        AtomicFloat16AddEXT => "SPV_EXT_shader_atomic_float16_add",
        AtomicFloat32AddEXT | AtomicFloat64AddEXT => "SPV_EXT_shader_atomic_float_add",
        AtomicFloat16MinMaxEXT | AtomicFloat32MinMaxEXT | AtomicFloat64MinMaxEXT => {
            "SPV_EXT_shader_atomic_float_min_max"
        }
        SubgroupShuffleINTEL | SubgroupBufferBlockIOINTEL | SubgroupImageBlockIOINTEL => "SPV_INTEL_subgroups",
        _ => return (0, None),
    };
    (0, Some(extension))
}

fn intern_key(op: Op, ty: Id, operands: &[Word]) -> SmallVec<[Word; 4]> {
    let mut key = SmallVec::from_slice(&[op as Word, ty]);
    key.extend_from_slice(operands);
    key
}

impl Writer {
    /// The id of `OpenCL.std` in a module that [`Writer::for_opencl`] started.
    pub const OPENCL_STD: Id = 1;

    /// An empty module, whose new ids start at `first_id`.
    pub(crate) fn new(minor_version: u8, first_id: Id) -> Self {
        Self {
            minor_version,
            next_id: first_id,
            sections: Default::default(),
            capabilities: SmallVec::new(),
            extensions: SmallVec::new(),
            sets: Vec::new(),
            interned: FxHashMap::with_capacity_and_hasher(56, Default::default()),
        }
    }

    /// A module with what every OpenCL program starts with.
    pub fn for_opencl() -> Self {
        let mut writer = Self::new(0, Self::OPENCL_STD + 1);
        writer[Section::Globals] = Words::with_capacity(256);
        for capability in [Capability::Addresses, Capability::Kernel, Capability::Int64] {
            writer.require(capability);
        }
        writer[Section::Imports].push_with_string(Op::ExtInstImport, &[Self::OPENCL_STD], "OpenCL.std", &[]);
        let models = [AddressingModel::Physical64 as Word, MemoryModel::OpenCL as Word];
        writer[Section::MemoryModel].push(Op::MemoryModel, &models, &[]);
        writer
    }

    pub fn id(&mut self) -> Id {
        self.next_id += 1;
        self.next_id - 1
    }

    /// Declares a capability, with the version or the extension that it needs.
    pub fn require(&mut self, capability: Capability) {
        if self.capabilities.contains(&(capability as Word)) {
            return;
        }
        self.capabilities.push(capability as Word);
        self[Section::Capabilities].push(Op::Capability, &[capability as Word], &[]);
        let (minor_version, extension) = origin(capability);
        self.minor_version = self.minor_version.max(minor_version);
        extension.into_iter().for_each(|extension| self.require_extension(extension));
    }

    pub fn require_extension(&mut self, extension: &'static str) {
        if !self.extensions.contains(&extension) {
            self.extensions.push(extension);
            self[Section::Extensions].push_with_string(Op::Extension, &[], extension, &[]);
        }
    }

    /// The id of a `NonSemantic` instruction set, which is imported on first use.
    pub fn non_semantic_set(&mut self, name: &'static str) -> Id {
        if let Some(&(_, id)) = self.sets.iter().find(|set| set.0 == name) {
            return id;
        }
        self.require_extension(NON_SEMANTIC_EXTENSION);
        let id = self.id();
        self[Section::Imports].push_with_string(Op::ExtInstImport, &[id], name, &[]);
        self.sets.push((name, id));
        id
    }

    /// Adds an instruction of another module. If that is a capability or a type, it will not be declared again.
    pub(crate) fn copy(&mut self, section: Section, inst: Inst) {
        match inst.op {
            Op::Capability => self.capabilities.push(inst.args[0]),
            op if op.is_type() => _ = self.interned.entry(intern_key(op, 0, inst.args)).or_insert(inst.id),
            _ => {}
        }
        self[section].push_inst(inst);
    }

    pub fn decorate(&mut self, target: Id, decoration: Decoration, operands: &[Word]) {
        self[Section::Decorations].push(Op::Decorate, &[target, decoration as Word], operands);
    }

    /// Exports or imports a function or a variable.
    pub fn link(&mut self, target: Id, name: &str, is_defined: bool) {
        self.require(Capability::Linkage);
        let linkage = if is_defined { LinkageType::Export } else { LinkageType::Import };
        let before = [target, Decoration::LinkageAttributes as Word];
        self[Section::Decorations].push_with_string(Op::Decorate, &before, name, &[linkage as Word]);
    }

    pub fn name(&mut self, target: Id, name: &str) {
        if !name.is_empty() {
            self[Section::Names].push_with_string(Op::Name, &[target], name, &[]);
        }
    }

    /// The type with this definition, which is declared on first use.
    pub fn ty(&mut self, op: Op, operands: &[Word]) -> Id {
        self.constant(op, 0, operands)
    }

    /// The constant with this definition, which is declared on first use.
    pub fn constant(&mut self, op: Op, ty: Id, operands: &[Word]) -> Id {
        *self.interned.entry(intern_key(op, ty, operands)).or_insert_with(|| {
            let id = self.next_id;
            self.next_id += 1;
            self.sections[Section::Globals as usize].push_inst(Inst { op, ty, id, args: operands });
            id
        })
    }

    pub fn finish(self) -> Vec<Word> {
        let header = [spirv::MAGIC_NUMBER, 1 << 16 | Word::from(self.minor_version) << 8, GENERATOR, self.next_id, 0];
        let parts: SmallVec<[&[Word]; 16]> =
            [&header[..]].into_iter().chain(self.sections.iter().map(|section| &section.0[..])).collect();
        parts.concat()
    }
}
