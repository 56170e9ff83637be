//! A SPIR-V module under construction: its sections, its ids, and its types and constants, each made once.

use crate::Version;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::{Capability, Decoration, Op, Word};

pub type Id = Word;

/// The most operands that one instruction can have.
pub const MOST_OPERANDS: usize = 0xfffe;

#[derive(Default)]
pub struct Section(pub Vec<Word>);

impl Section {
    pub fn with_room(words: usize) -> Self {
        Self(Vec::with_capacity(words))
    }

    /// Adds an instruction whose operands come in two runs.
    #[inline]
    pub fn push(&mut self, op: Op, first: &[Word], rest: &[Word]) {
        self.0.push(((1 + first.len() + rest.len()) as Word) << 16 | op as Word);
        self.0.extend_from_slice(first);
        self.0.extend_from_slice(rest);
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

pub struct Module {
    next_id: Id,
    capabilities: SmallVec<[Capability; 16]>,
    /// The id of `OpenCL.std`.
    pub extended_set: Id,
    pub entry_points: Section,
    pub execution_modes: Section,
    pub sources: Section,
    pub names: Section,
    annotations: Section,
    pub globals: Section,
    pub declarations: Section,
    pub definitions: Section,
    interned: FxHashMap<SmallVec<[Word; 4]>, Id>,
}

/// The version that has a capability, and the extension that brings it if none does.
fn origin(capability: Capability) -> (Version, Option<&'static str>) {
    use Capability::*;
    let extension = match capability {
        SubgroupDispatch => return (Version::new(1, 1), None),
        GroupNonUniformVote
        | GroupNonUniformBallot
        | GroupNonUniformShuffle
        | GroupNonUniformShuffleRelative
        | GroupNonUniformArithmetic
        | GroupNonUniformClustered => return (Version::new(1, 3), None),
        GroupNonUniformRotateKHR => return (Version::new(1, 3), Some("SPV_KHR_subgroup_rotate")),
        GroupUniformArithmeticKHR => "SPV_KHR_uniform_group_instructions",
        BitInstructions => "SPV_KHR_bit_instructions",
        DotProduct => "SPV_KHR_integer_dot_product",
        AtomicFloat16AddEXT => "SPV_EXT_shader_atomic_float16_add",
        AtomicFloat32AddEXT | AtomicFloat64AddEXT => "SPV_EXT_shader_atomic_float_add",
        AtomicFloat16MinMaxEXT | AtomicFloat32MinMaxEXT | AtomicFloat64MinMaxEXT => {
            "SPV_EXT_shader_atomic_float_min_max"
        }
        SubgroupShuffleINTEL | SubgroupBufferBlockIOINTEL | SubgroupImageBlockIOINTEL => "SPV_INTEL_subgroups",
        _ => return (Version::new(1, 0), None),
    };
    (Version::new(1, 0), Some(extension))
}

impl Module {
    pub fn new() -> Self {
        Self {
            next_id: 2,
            capabilities: SmallVec::from_slice(&[Capability::Addresses, Capability::Kernel, Capability::Int64]),
            extended_set: 1,
            entry_points: Section::default(),
            execution_modes: Section::default(),
            sources: Section::default(),
            names: Section::default(),
            annotations: Section::with_room(64),
            globals: Section::with_room(256),
            declarations: Section::default(),
            definitions: Section::default(),
            interned: FxHashMap::with_capacity_and_hasher(56, Default::default()),
        }
    }

    pub fn id(&mut self) -> Id {
        self.next_id += 1;
        self.next_id - 1
    }

    pub fn require(&mut self, capability: Capability) {
        if !self.capabilities.contains(&capability) {
            self.capabilities.push(capability);
        }
    }

    /// The lowest version of SPIR-V that has what the module uses.
    pub fn version(&self) -> Version {
        self.capabilities.iter().map(|&capability| origin(capability).0).fold(Version::new(1, 0), Version::max)
    }

    pub fn decorate(&mut self, target: Id, decoration: Decoration, operands: &[Word]) {
        self.annotations.push(Op::Decorate, &[target, decoration as Word], operands);
    }

    pub fn link(&mut self, target: Id, name: &str, is_defined: bool) {
        self.require(Capability::Linkage);
        let linkage = if is_defined { spirv::LinkageType::Export } else { spirv::LinkageType::Import };
        let before = [target, Decoration::LinkageAttributes as Word];
        self.annotations.push_with_string(Op::Decorate, &before, name, &[linkage as Word]);
    }

    pub fn name(&mut self, target: Id, name: &str) {
        if !name.is_empty() {
            self.names.push_with_string(Op::Name, &[target], name, &[]);
        }
    }

    /// The type with this definition.
    pub fn ty(&mut self, op: Op, operands: &[Word]) -> Id {
        self.intern(op, None, operands)
    }

    /// The constant with this definition.
    pub fn constant(&mut self, op: Op, ty: Id, operands: &[Word]) -> Id {
        self.intern(op, Some(ty), operands)
    }

    fn intern(&mut self, op: Op, ty: Option<Id>, operands: &[Word]) -> Id {
        let mut key = SmallVec::from_slice(&[op as Word]);
        key.extend(ty);
        key.extend_from_slice(operands);
        *self.interned.entry(key).or_insert_with(|| {
            let id = self.next_id;
            self.next_id += 1;
            match ty {
                Some(ty) => self.globals.push(op, &[ty, id], operands),
                None => self.globals.push(op, &[id], operands),
            }
            id
        })
    }

    pub fn finish(mut self) -> Vec<Word> {
        if self.entry_points.0.is_empty() {
            self.require(Capability::Linkage);
        }
        let version = self.version();
        let version = Word::from(version.major) << 16 | Word::from(version.minor) << 8;
        let sections = [
            &self.entry_points,
            &self.execution_modes,
            &self.sources,
            &self.names,
            &self.annotations,
            &self.globals,
            &self.declarations,
            &self.definitions,
        ];
        let mut out = Section::with_room(128 + sections.iter().map(|section| section.0.len()).sum::<usize>());
        out.0.extend([spirv::MAGIC_NUMBER, version, 0, self.next_id, 0]);
        for &capability in &self.capabilities {
            out.push(Op::Capability, &[capability as Word], &[]);
        }
        let mut extensions: Vec<&str> = self.capabilities.iter().filter_map(|&each| origin(each).1).collect();
        extensions.sort_unstable();
        extensions.dedup();
        for extension in extensions {
            out.push_with_string(Op::Extension, &[], extension, &[]);
        }
        out.push_with_string(Op::ExtInstImport, &[self.extended_set], "OpenCL.std", &[]);
        out.push(
            Op::MemoryModel,
            &[spirv::AddressingModel::Physical64 as Word, spirv::MemoryModel::OpenCL as Word],
            &[],
        );
        for section in sections {
            out.0.extend_from_slice(&section.0);
        }
        out.0
    }
}
