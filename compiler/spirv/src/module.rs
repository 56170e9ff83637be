//! Reading a module, and looking things up in it.

use crate::debug::DebugSet;
use crate::evaluate::Lanes;
use crate::grammar::string;
use crate::variables::DRAFT_CAPABILITY;
use crate::{Id, Inst, Kernel, Result, Type, invalid, unsupported};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::{AddressingModel, Capability, Decoration, LinkageType, Op};

pub(crate) const HEADER_WORDS: usize = 5;
/// The largest id that SPIR-V obliges a consumer to take. A module may exceed it if it has more words than that.
const ID_LIMIT: usize = 0x3f_ffff;
/// Each extended instruction is looked up among these. Those of any further sets are passed over.
const DEBUG_SET_LIMIT: usize = 16;
const DECORATIONS_PER_ID: usize = 256;

#[derive(Clone, Debug)]
pub struct Module {
    words: Vec<u32>,
    /// By id: where its instruction starts in `words`, and one more than its index in `types`. Zero is none.
    definitions: Vec<[u32; 2]>,
    /// Where the first function starts.
    functions_start: usize,
    types: Vec<Type>,
    decorations: FxHashMap<Id, SmallVec<[u32; 2]>>,
    names: FxHashMap<Id, u32>,
    /// The values of integer constants and of `OpSpecConstantOp`s.
    pub(crate) evaluated: FxHashMap<Id, Lanes>,
    capabilities: Vec<Capability>,
    extensions: Vec<String>,
    pub(crate) debug_sets: Vec<(Id, DebugSet)>,
    kernels: Vec<Kernel>,
    blocks: Vec<Kernel>,
}

/// How other modules see a function or a variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Linkage {
    pub name: String,
    pub kind: LinkageType,
}

impl Module {
    /// Reads a module in either byte order.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (words, []) = bytes.as_chunks() else {
            return Err(invalid!("{} bytes are not a whole number of words", bytes.len()));
        };
        Self::from_words(words.iter().map(|&word| u32::from_ne_bytes(word)).collect())
    }

    /// Reads a module in either byte order.
    pub fn parse(words: &[u32]) -> Result<Self> {
        Self::from_words(words.to_vec())
    }

    /// As [`parse`](Self::parse), without the copy.
    pub fn from_words(mut words: Vec<u32>) -> Result<Self> {
        if words.first() == Some(&spirv::MAGIC_NUMBER.swap_bytes()) {
            words.iter_mut().for_each(|word| *word = word.swap_bytes());
        }
        let &[spirv::MAGIC_NUMBER, version, _, bound, _, ..] = words.as_slice() else {
            return Err(invalid!("it does not start with a SPIR-V header"));
        };
        if !matches!(version.to_be_bytes(), [0, 1, 0..=6, 0]) {
            return Err(unsupported!("SPIR-V version {}.{}", version >> 16, version >> 8 & 0xff));
        }
        if bound as usize > ID_LIMIT.max(words.len()) || u32::try_from(words.len()).is_err() {
            return Err(unsupported!("a module of {} words with ids up to {bound}", words.len()));
        }
        let mut module = Self {
            functions_start: words.len(),
            words,
            definitions: Vec::new(),
            types: Vec::new(),
            decorations: FxHashMap::default(),
            names: FxHashMap::default(),
            evaluated: FxHashMap::default(),
            capabilities: Vec::new(),
            extensions: Vec::new(),
            debug_sets: Vec::new(),
            kernels: Vec::new(),
            blocks: Vec::new(),
        };
        module.index()?;
        module.read_declarations()?;
        let mut kernels = crate::reflect::kernels(&module)?;
        let enqueues = module.capabilities.contains(&Capability::DeviceEnqueue);
        kernels.retain(|kernel| !(enqueues && crate::blocks::is_block_entry(&module, kernel)));
        module.kernels = kernels;
        if enqueues {
            module.blocks = crate::blocks::blocks(&module)?;
        }
        Ok(module)
    }

    /// Checks each instruction, and finds definitions, names and decorations.
    fn index(&mut self) -> Result<()> {
        let bound = self.words[3];
        // Zeroed pages cost nothing until they are touched, so a bound that is far too large is harmless.
        self.definitions = vec![[0; 2]; bound as usize];
        let mut largest = 0;
        let (mut at, mut in_function, mut addressing) = (HEADER_WORDS, false, None);
        while at < self.words.len() {
            let (inst, length) = Inst::decode(&self.words[at..])?;
            inst.check_operands()?;
            let Inst { op, id, args, .. } = inst;
            if id != 0 {
                if id >= bound {
                    return Err(invalid!("%{id} is beyond the module's bound of {bound}"));
                }
                largest = largest.max(id);
                if std::mem::replace(&mut self.definitions[id as usize][0], at as u32) != 0 {
                    return Err(invalid!("%{id} is defined twice"));
                }
            }
            match op {
                Op::Function | Op::FunctionEnd => {
                    if std::mem::replace(&mut in_function, op == Op::Function) == in_function {
                        return Err(invalid!("Op{op:?} is out of place"));
                    }
                    self.functions_start = self.functions_start.min(at);
                }
                Op::Capability if args[0] == DRAFT_CAPABILITY => {
                    self.capabilities.push(Capability::GlobalVariableHostAccessINTEL);
                }
                Op::Capability => {
                    let capability = Capability::from_u32(args[0]);
                    self.capabilities.push(capability.ok_or_else(|| unsupported!("SPIR-V capability {}", args[0]))?);
                }
                Op::Extension => self.extensions.push(inst.string(0)),
                Op::ExtInstImport if self.debug_sets.len() < DEBUG_SET_LIMIT => {
                    self.debug_sets.extend(DebugSet::named(&inst.string(0)).map(|set| (id, set)));
                }
                Op::MemoryModel => addressing = AddressingModel::from_u32(args[0]),
                Op::Name => drop(self.names.insert(args[0], at as u32)),
                Op::Decorate | Op::DecorateId => decorate(&mut self.decorations, args[0], &[at as u32])?,
                Op::GroupDecorate => {
                    let group = self.decorations.get(&args[0]).cloned().unwrap_or_default();
                    args[1..].iter().try_for_each(|&target| decorate(&mut self.decorations, target, &group))?;
                }
                _ => {}
            }
            at += length;
        }
        self.definitions.truncate(largest as usize + 1);
        match addressing {
            _ if in_function => Err(invalid!("the last function has no end")),
            Some(AddressingModel::Physical64) => Ok(()),
            Some(other) => Err(unsupported!("the addressing model {other:?}")),
            None => Err(invalid!("it has no memory model")),
        }
    }

    /// Lays out the types. Each sees only the types and constants before it, so none contains itself.
    fn read_declarations(&mut self) -> Result<()> {
        let mut at = HEADER_WORDS;
        while at < self.functions_start {
            let (inst, length) = Inst::decode(&self.words[at..])?;
            if let Some(ty) = Type::read(self, inst)? {
                self.types.push(ty);
                self.definitions[inst.id as usize][1] = self.types.len() as u32;
            } else if let Some(value) = self.evaluate(inst) {
                self.evaluated.insert(inst.id, value);
            }
            at += length;
        }
        Ok(())
    }

    /// The whole module, in the host's byte order.
    pub fn words(&self) -> &[u32] {
        &self.words
    }

    /// The major and the minor version of SPIR-V.
    pub fn version(&self) -> (u8, u8) {
        let [_, major, minor, _] = self.words[1].to_be_bytes();
        (major, minor)
    }

    pub fn capabilities(&self) -> &[Capability] {
        &self.capabilities
    }

    pub fn extensions(&self) -> &[String] {
        &self.extensions
    }

    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }

    /// The kernels that only other kernels can launch, in the order of their functions' ids.
    pub fn blocks(&self) -> &[Kernel] {
        &self.blocks
    }

    pub fn kernels_and_blocks(&self) -> impl Iterator<Item = &Kernel> {
        self.kernels.iter().chain(&self.blocks)
    }

    /// One more than the largest id that is defined.
    pub fn id_bound(&self) -> usize {
        self.definitions.len()
    }

    /// Each instruction that starts at `at` or later, with its position.
    pub(crate) fn positioned(&self, mut at: usize) -> impl Iterator<Item = (usize, Inst<'_>)> + Clone {
        std::iter::from_fn(move || {
            let (inst, length) = Inst::decode(self.words.get(at..).filter(|rest| !rest.is_empty())?).ok()?;
            at += length;
            Some((at - length, inst))
        })
    }

    pub fn instructions(&self) -> impl Iterator<Item = Inst<'_>> {
        self.positioned(HEADER_WORDS).map(|(_, inst)| inst)
    }

    /// The instructions ahead of the first function.
    pub fn declarations(&self) -> impl Iterator<Item = Inst<'_>> {
        self.positioned(HEADER_WORDS).take_while(|&(at, _)| at < self.functions_start).map(|(_, inst)| inst)
    }

    fn position(&self, id: Id) -> Option<usize> {
        self.definitions.get(id as usize).map(|&[at, _]| at as usize).filter(|&at| at != 0)
    }

    /// The instruction that defines `id`.
    pub fn definition(&self, id: Id) -> Result<Inst<'_>> {
        let at = self.position(id).ok_or_else(|| invalid!("%{id} is not defined"))?;
        Inst::decode(&self.words[at..]).map(|(inst, _)| inst)
    }

    /// The instructions after the one that defines `id`, up to the end of a function.
    pub fn following(&self, id: Id) -> impl Iterator<Item = Inst<'_>> + Clone {
        let rest = self.positioned(self.position(id).unwrap_or(self.words.len())).skip(1);
        rest.map(|(_, inst)| inst).take_while(|inst| inst.op != Op::FunctionEnd)
    }

    /// The parameters of a function.
    pub fn parameters(&self, function: Id) -> impl Iterator<Item = Inst<'_>> {
        self.following(function).take_while(|inst| inst.op != Op::Label).filter(|i| i.op == Op::FunctionParameter)
    }

    /// Whether `id` is defined ahead of the first function.
    pub fn is_declaration(&self, id: Id) -> bool {
        self.position(id).is_some_and(|at| at < self.functions_start)
    }

    /// The type that `id` names.
    #[inline]
    pub fn ty(&self, id: Id) -> Result<&Type> {
        let index = self.definitions.get(id as usize).map_or(0, |&[_, index]| index as usize);
        self.types.get(index.wrapping_sub(1)).ok_or_else(|| invalid!("%{id} is not a known type"))
    }

    /// The type of the value `id`.
    pub fn type_of(&self, id: Id) -> Result<&Type> {
        self.ty(self.definition(id)?.ty)
    }

    /// The operands of each decoration of this kind on `id`.
    pub fn decorations(&self, id: Id, kind: Decoration) -> impl Iterator<Item = &[u32]> {
        self.numbered_decorations(id, kind as u32)
    }

    pub(crate) fn numbered_decorations(&self, id: Id, kind: u32) -> impl Iterator<Item = &[u32]> {
        self.decorations.get(&id).into_iter().flatten().filter_map(move |&at| {
            let (inst, _) = Inst::decode(&self.words[at as usize..]).ok()?;
            (inst.args[1] == kind).then(|| &inst.args[2..])
        })
    }

    pub fn is_decorated(&self, id: Id, kind: Decoration) -> bool {
        self.decorations(id, kind).next().is_some()
    }

    /// The ids that have decorations, in no order.
    pub(crate) fn decorated(&self) -> impl Iterator<Item = Id> {
        self.decorations.keys().copied()
    }

    pub(crate) fn has_decorations(&self, id: Id) -> bool {
        self.decorations.contains_key(&id)
    }

    /// The first operand of a decoration.
    pub fn decoration(&self, id: Id, kind: Decoration) -> Option<u32> {
        self.decorations(id, kind).next()?.first().copied()
    }

    pub fn has_attribute(&self, parameter: Id, attribute: spirv::FunctionParameterAttribute) -> bool {
        self.decorations(parameter, Decoration::FuncParamAttr).any(|operands| operands == [attribute as u32])
    }

    /// The name that `id` had in the source.
    pub fn name(&self, id: Id) -> Option<String> {
        Some(Inst::decode(&self.words[*self.names.get(&id)? as usize..]).ok()?.0.string(1))
    }

    pub fn linkage(&self, id: Id) -> Option<Linkage> {
        let (name, rest) = string(self.decorations(id, Decoration::LinkageAttributes).next()?);
        Some(Linkage { name, kind: LinkageType::from_u32(*rest.first()?)? })
    }

    /// The functions and variables that are imported or exported, in the order of their definitions.
    pub fn symbols(&self) -> Vec<(Id, Linkage)> {
        let is_symbol = |id: Id| self.definition(id).is_ok_and(|inst| matches!(inst.op, Op::Function | Op::Variable));
        let decorated = self.decorated().filter(|&id| is_symbol(id));
        let mut symbols: Vec<_> = decorated.filter_map(|id| Some((id, self.linkage(id)?))).collect();
        symbols.sort_unstable_by_key(|&(id, _)| self.position(id));
        symbols
    }

    /// The names that another module, or the device, has to define. Built-in variables are not among them.
    pub fn imports(&self) -> Vec<String> {
        let symbols = self.symbols().into_iter().filter(|&(id, _)| !self.is_decorated(id, Decoration::BuiltIn));
        symbols.filter(|(_, linkage)| linkage.kind == LinkageType::Import).map(|(_, linkage)| linkage.name).collect()
    }
}

fn decorate(decorations: &mut FxHashMap<Id, SmallVec<[u32; 2]>>, target: Id, positions: &[u32]) -> Result<()> {
    let list = decorations.entry(target).or_default();
    list.extend_from_slice(positions);
    if list.len() > DECORATIONS_PER_ID {
        return Err(unsupported!("an id with more than {DECORATIONS_PER_ID} decorations"));
    }
    Ok(())
}
