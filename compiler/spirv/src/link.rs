//! Joining modules into one.
//!
//! Each module's ids are moved past those before it. An id is then *replaced* if another stands for it (an import, a
//! repeated type or constant) or *dropped* with the body of a repeated function; either way its instruction, names
//! and decorations are left out. Of debug information, names and lines are kept.

use crate::{Error, Id, Inst, Module, Result, invalid, unsupported};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Decoration, LinkageType, Op};
use std::collections::hash_map::Entry;

/// A recursive type with more parts than this is not merged with its equals.
const RECURSIVE_TYPE_LIMIT: usize = 1024;

/// The parts of a module, in their order.
#[derive(Clone, Copy, PartialEq)]
enum Section {
    Capabilities,
    Extensions,
    Imports,
    MemoryModel,
    EntryPoints,
    Modes,
    Sources,
    Names,
    Decorations,
    Globals,
    /// Those that name a variable of a later module.
    LateGlobals,
    Prototypes,
    Functions,
}

#[derive(Default)]
struct Linker {
    sections: [Vec<Vec<u32>>; Section::Functions as usize + 1],
    replaced: FxHashMap<Id, Id>,
    dropped: FxHashSet<Id>,
    /// What may stand only once, by its words without its result.
    unique: FxHashMap<Vec<u32>, Id>,
    /// Variables that are referred to but not yet declared, and what depends on them.
    late: FxHashSet<Id>,
    variables: Vec<Id>,
}

/// One module with everything in `modules`. Imports that none of them defines stay [imports](Module::imports), so the
/// result serves as a library too.
pub fn link(modules: &[&Module]) -> Result<Module> {
    if let [module] = modules {
        return Ok((*module).clone());
    }
    let mut bound = 0u32;
    let mut placed = Vec::with_capacity(modules.len());
    for &module in modules {
        placed.push((module, bound));
        bound = bound.checked_add(module.id_bound() as u32).ok_or_else(|| unsupported!("a program this large"))?;
    }
    let mut linker = Linker::default();
    linker.resolve(&placed)?;
    for &(module, base) in &placed {
        linker.add(module, base)?;
    }
    linker.finish(modules.iter().map(|module| module.words()[1]).max().unwrap_or_default())
}

impl Linker {
    /// Chooses one definition for each name: an export, else the first that may be repeated, else the first import.
    fn resolve(&mut self, modules: &[(&Module, Id)]) -> Result<()> {
        let mut symbols = Vec::new();
        for &(module, base) in modules {
            symbols.extend(module.symbols().into_iter().map(|(id, linkage)| (module, base, id, linkage)));
        }
        symbols.sort_by_key(|(.., linkage)| (linkage.kind != LinkageType::Export, linkage.kind == LinkageType::Import));
        let mut chosen = FxHashMap::default();
        for (module, base, id, linkage) in symbols {
            let op = module.definition(id)?.op;
            // Producers disagree on the types of built-in variables.
            if module.is_decorated(id, Decoration::BuiltIn) {
                continue;
            }
            match chosen.entry(linkage.name) {
                Entry::Vacant(entry) => drop(entry.insert((base + id, op))),
                Entry::Occupied(entry) if linkage.kind == LinkageType::Export || entry.get().1 != op => {
                    return Err(Error::Duplicate(entry.key().clone()));
                }
                Entry::Occupied(entry) => {
                    self.replaced.insert(base + id, entry.get().0);
                    if op == Op::Function {
                        self.dropped.extend(module.following(id).filter(|i| i.id != 0).map(|inst| base + inst.id));
                    } else {
                        self.late.insert(entry.get().0);
                    }
                }
            }
        }
        Ok(())
    }

    fn is_left_out(&self, id: Id) -> bool {
        self.replaced.contains_key(&id) || self.dropped.contains(&id)
    }

    /// The instruction's words, with the ids of the joined module, and those of its operands that are ids.
    fn renumber(&self, module: &Module, base: Id, inst: Inst) -> Result<(Vec<u32>, Vec<Id>)> {
        let map = |id: Id| module.definition(id).map(|_| *self.replaced.get(&(base + id)).unwrap_or(&(base + id)));
        let (mut words, mut used) = (vec![inst.op as u32], Vec::new());
        for id in [inst.ty, inst.id].into_iter().filter(|&id| id != 0) {
            words.push(map(id)?);
        }
        let first = words.len();
        words.extend(inst.args);
        for position in inst.id_operands(module)? {
            words[first + position] = map(inst.args[position])?;
            used.push(words[first + position]);
        }
        Ok((words, used))
    }

    /// Whether this is the first instruction with this key. If not, the first one's result replaces `id`.
    fn is_first(&mut self, key: Vec<u32>, id: Id) -> bool {
        let first = *self.unique.entry(key).or_insert(id);
        first == id || {
            self.replaced.insert(id, first);
            false
        }
    }

    fn add(&mut self, module: &Module, base: Id) -> Result<()> {
        // Annotations come first in a module, but what they apply to has to be settled before them.
        let (mut annotations, mut function) = (Vec::new(), None);
        for inst in module.instructions() {
            use Op::*;
            let section = match inst.op {
                Function => {
                    let has_body = module.following(inst.id).any(|inst| inst.op == Label);
                    let section = if has_body { Section::Functions } else { Section::Prototypes };
                    *function.insert((!self.is_left_out(base + inst.id)).then_some(section))
                }
                FunctionEnd => function.take().flatten(),
                ExtInst | ExtInstWithForwardRefsKHR if self.dropped.contains(&base.saturating_add(inst.args[0])) => {
                    self.dropped.insert(base + inst.id);
                    None
                }
                _ if function.is_some() => function.flatten(),
                ExtInstImport if inst.string(0) != "OpenCL.std" => {
                    self.dropped.insert(base + inst.id);
                    None
                }
                Capability => Some(Section::Capabilities),
                Extension => Some(Section::Extensions),
                ExtInstImport => Some(Section::Imports),
                MemoryModel => Some(Section::MemoryModel),
                String | Source | SourceContinued | SourceExtension => Some(Section::Sources),
                ModuleProcessed | Line | NoLine => None,
                op if op.is_annotation()
                    || op.is_debug()
                    || matches!(op, EntryPoint | ExecutionMode | ExecutionModeId) =>
                {
                    annotations.push(inst);
                    None
                }
                _ => Some(Section::Globals),
            };
            match section {
                Some(Section::Globals | Section::Imports) => self.add_declaration(module, base, inst)?,
                Some(section) => {
                    let (words, _) = self.renumber(module, base, inst)?;
                    let is_global = matches!(inst.op, Capability | Extension | MemoryModel);
                    if !is_global || self.unique.insert(words.clone(), 0).is_none() {
                        self.sections[section as usize].push(words);
                    }
                }
                None => {}
            }
        }
        annotations.into_iter().try_for_each(|inst| self.add_annotation(module, base, inst))
    }

    fn add_declaration(&mut self, module: &Module, base: Id, inst: Inst) -> Result<()> {
        use Op::*;
        let id = base + inst.id;
        if inst.id != 0 && self.is_left_out(id) {
            return Ok(());
        }
        let (words, used) = self.renumber(module, base, inst)?;
        let packed = module.is_decorated(inst.id, Decoration::CPacked);
        let is_mergeable = matches!(inst.op, ExtInstImport | Constant | ConstantNull) || inst.op.is_type();
        let is_new = if inst.op == TypeForwardPointer {
            recursive_key(module, inst.args[0]).is_none_or(|key| self.is_first(key, base + inst.args[0]))
        } else if is_mergeable && inst.id != 0 && (packed || !module.has_decorations(inst.id)) {
            let mut key = words.clone();
            key[1 + usize::from(inst.ty != 0)] = packed.into();
            self.is_first(key, id)
        } else {
            true
        };
        let section = if inst.op == ExtInstImport {
            Section::Imports
        } else if used.iter().any(|id| self.late.contains(id)) {
            self.late.insert(id);
            Section::LateGlobals
        } else {
            self.late.remove(&id);
            Section::Globals
        };
        if is_new {
            self.variables.extend((inst.op == Variable).then_some(id));
            self.sections[section as usize].push(words);
        }
        Ok(())
    }

    fn add_annotation(&mut self, module: &Module, base: Id, inst: Inst) -> Result<()> {
        let is_kept = |id: Id| !self.is_left_out(base.saturating_add(id));
        let mut targets = Vec::new();
        let (section, inst) = match inst.op {
            Op::GroupDecorate => {
                targets.extend(inst.args.iter().copied().filter(|&id| is_kept(id)));
                (Section::Decorations, Inst { args: &targets, ..inst })
            }
            Op::DecorationGroup => (Section::Decorations, inst),
            Op::EntryPoint if is_kept(inst.args[1]) => (Section::EntryPoints, inst),
            Op::EntryPoint => return Ok(()),
            _ if !inst.args.first().is_some_and(|&target| is_kept(target)) => return Ok(()),
            Op::ExecutionMode | Op::ExecutionModeId => (Section::Modes, inst),
            Op::Name | Op::MemberName => (Section::Names, inst),
            _ => (Section::Decorations, inst),
        };
        let (words, _) = self.renumber(module, base, inst)?;
        self.sections[section as usize].push(words);
        Ok(())
    }

    fn finish(mut self, version: u32) -> Result<Module> {
        // From SPIR-V 1.4 on an entry point lists every variable that it may reach, and before that only inputs.
        let lists_all = version >= 0x0001_0400;
        let sections = &self.sections[Section::Globals as usize..=Section::LateGlobals as usize];
        let is_input =
            |words: &&Vec<u32>| words[0] == Op::Variable as u32 && words[3] == spirv::StorageClass::Input as u32;
        let inputs: Vec<Id> = sections.iter().flatten().filter(is_input).map(|words| words[2]).collect();
        for words in &mut self.sections[Section::EntryPoints as usize] {
            let interface = crate::grammar::string(&words[3..]).1.len();
            words.truncate(words.len() - interface);
            words.extend(if lists_all { &self.variables } else { &inputs });
        }
        let mut module = vec![spirv::MAGIC_NUMBER, version, 0, 0, 0];
        let mut bound = 0;
        for words in self.sections.iter().flatten() {
            let length = u16::try_from(words.len()).map_err(|_| invalid!("the program has too many variables"))?;
            let start = module.len();
            module.extend(words);
            module[start] |= u32::from(length) << 16;
            bound = bound.max(Inst::decode(&module[start..])?.0.id);
        }
        module[3] = bound + 1;
        Module::from_words(module)
    }
}

/// Words that are equal for two pointers exactly when all the types that they reach are alike.
fn recursive_key(module: &Module, pointer: Id) -> Option<Vec<u32>> {
    let (mut key, mut reached) = (vec![Op::TypeForwardPointer as u32], vec![pointer]);
    let mut numbers = FxHashMap::from_iter([(pointer, 0)]);
    let mut next = 0;
    while let Some(&id) = reached.get(next) {
        let inst = module.definition(id).ok().filter(|inst| key.len() + inst.args.len() < RECURSIVE_TYPE_LIMIT)?;
        key.extend([inst.op as u32, inst.args.len() as u32, module.is_decorated(id, Decoration::CPacked).into()]);
        let first = key.len();
        key.extend(inst.args);
        for position in inst.id_operands(module).ok()? {
            key[first + position] = *numbers.entry(inst.args[position]).or_insert_with(|| {
                reached.push(inst.args[position]);
                reached.len() as u32 - 1
            });
        }
        next += 1;
    }
    Some(key)
}
