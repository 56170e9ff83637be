//! Joining modules into one.
//!
//! Each module's ids are moved past those before it. An id is then *replaced* if another stands for it (an import, a
//! repeated type or constant) or *dropped* with the body of a repeated function; either way its instruction, names
//! and decorations are left out. Of debug information, names, lines and the `NonSemantic` instruction sets are kept.

use crate::grammar::string;
use crate::{Error, Id, Inst, MOST_OPERANDS, Module, Result, Section, Words, Writer, invalid, unsupported};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Decoration, LinkageType, Op, StorageClass};
use std::collections::hash_map::Entry;

/// A recursive type with more parts than this is not merged with its equals.
const RECURSIVE_TYPE_LIMIT: usize = 1024;

struct Linker {
    out: Writer,
    replaced: FxHashMap<Id, Id>,
    dropped: FxHashSet<Id>,
    /// What may stand only once, by its words without its result.
    unique: FxHashMap<Vec<u32>, Id>,
    /// Variables that are referred to but not yet declared, and what depends on them.
    late: FxHashSet<Id>,
    /// The declarations of those dependents, which go after all others.
    late_globals: Words,
    variables: Vec<(Id, Option<StorageClass>)>,
    /// They are written last, when all variables are known.
    entry_points: Vec<Renumbered>,
}

/// An instruction with the ids of the joined module.
struct Renumbered {
    op: Op,
    ty: Id,
    id: Id,
    args: Vec<u32>,
    /// Those of `args` that are ids.
    used: Vec<Id>,
}

impl Renumbered {
    fn inst(&self) -> Inst<'_> {
        Inst { op: self.op, ty: self.ty, id: self.id, args: &self.args }
    }

    /// Words that are equal for two instructions that declare the same thing.
    fn key(&self, is_packed: bool) -> Vec<u32> {
        [&[self.op as u32, self.ty, is_packed.into()], &self.args[..]].concat()
    }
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
    let minor_version = modules.iter().map(|module| module.version().1).max().unwrap_or_default();
    let mut linker = Linker {
        out: Writer::new(minor_version, bound),
        replaced: FxHashMap::default(),
        dropped: FxHashSet::default(),
        unique: FxHashMap::default(),
        late: FxHashSet::default(),
        late_globals: Words::default(),
        variables: Vec::new(),
        entry_points: Vec::new(),
    };
    linker.resolve(&placed)?;
    for &(module, base) in &placed {
        linker.add(module, base)?;
    }
    linker.finish()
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
            // DPC++ exports each `device_global` from every module, and links several of those for virtual functions.
            let may_repeat = linkage.kind != LinkageType::Export
                || module.host_variable(id).is_some_and(|variable| variable.host_name.is_some());
            match chosen.entry(linkage.name) {
                Entry::Vacant(entry) => drop(entry.insert((base + id, op))),
                Entry::Occupied(entry) if !may_repeat || entry.get().1 != op => {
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

    fn renumber(&self, module: &Module, base: Id, inst: Inst) -> Result<Renumbered> {
        let map = |id: Id| module.definition(id).map(|_| *self.replaced.get(&(base + id)).unwrap_or(&(base + id)));
        let map_if_present = |id: Id| if id == 0 { Ok(0) } else { map(id) };
        let (mut args, mut used) = (inst.args.to_vec(), Vec::new());
        for position in inst.id_operands(module)? {
            args[position] = map(inst.args[position])?;
            used.push(args[position]);
        }
        Ok(Renumbered { op: inst.op, ty: map_if_present(inst.ty)?, id: map_if_present(inst.id)?, args, used })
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
                // Debug information must not fail a link, and its readers expect gaps.
                ExtInst | ExtInstWithForwardRefsKHR
                    if module.is_non_semantic(inst)
                        && inst.args[2..].iter().any(|&id| module.definition(id).is_err()) =>
                {
                    None
                }
                _ if function.is_some() => function.flatten(),
                ExtInstImport if inst.string(0) != "OpenCL.std" && !module.is_non_semantic(inst) => {
                    self.dropped.insert(base + inst.id);
                    None
                }
                ModuleProcessed | Line | NoLine => None,
                op => Some(Section::of_preamble(op).unwrap_or(Section::Globals)),
            };
            match section {
                Some(Section::Globals | Section::Imports) => self.add_declaration(module, base, inst)?,
                Some(section @ (Section::EntryPoints | Section::Modes | Section::Names | Section::Decorations)) => {
                    annotations.push((section, inst));
                }
                Some(section) => {
                    let new = self.renumber(module, base, inst)?;
                    let is_global = matches!(inst.op, Capability | Extension | MemoryModel);
                    if !is_global || self.unique.insert(new.key(false), 0).is_none() {
                        self.out[section].push_inst(new.inst());
                    }
                }
                None => {}
            }
        }
        annotations.into_iter().try_for_each(|(section, inst)| self.add_annotation(module, base, section, inst))
    }

    fn add_declaration(&mut self, module: &Module, base: Id, inst: Inst) -> Result<()> {
        use Op::*;
        let id = base + inst.id;
        if inst.id != 0 && self.is_left_out(id) {
            return Ok(());
        }
        let new = self.renumber(module, base, inst)?;
        let packed = module.is_decorated(inst.id, Decoration::CPacked);
        let is_mergeable = matches!(inst.op, ExtInstImport | Constant | ConstantNull) || inst.op.is_type();
        let is_new = if inst.op == TypeForwardPointer {
            recursive_key(module, inst.args[0]).is_none_or(|key| self.is_first(key, base + inst.args[0]))
        } else if is_mergeable && inst.id != 0 && (packed || !module.has_decorations(inst.id)) {
            self.is_first(new.key(packed), id)
        } else {
            true
        };
        let section = if inst.op == ExtInstImport {
            &mut self.out[Section::Imports]
        } else if new.used.iter().any(|id| self.late.contains(id)) {
            self.late.insert(id);
            &mut self.late_globals
        } else {
            self.late.remove(&id);
            &mut self.out[Section::Globals]
        };
        if is_new {
            self.variables.extend((inst.op == Variable).then(|| (id, StorageClass::from_u32(inst.args[0]))));
            section.push_inst(new.inst());
        }
        Ok(())
    }

    fn add_annotation(&mut self, module: &Module, base: Id, section: Section, inst: Inst) -> Result<()> {
        let is_kept = |id: Id| !self.is_left_out(base.saturating_add(id));
        let mut targets = Vec::new();
        let inst = match inst.op {
            Op::GroupDecorate => {
                targets.extend(inst.args.iter().copied().filter(|&id| is_kept(id)));
                Inst { args: &targets, ..inst }
            }
            Op::DecorationGroup => inst,
            op if is_kept(inst.args[usize::from(op == Op::EntryPoint)]) => inst,
            _ => return Ok(()),
        };
        let new = self.renumber(module, base, inst)?;
        match section {
            Section::EntryPoints => self.entry_points.push(new),
            _ => self.out[section].push_inst(new.inst()),
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Module> {
        // From SPIR-V 1.4 on an entry point lists every variable that it may reach, and before that only inputs.
        let lists_all = self.out.minor_version >= 4;
        let listed = self.variables.iter().filter(|&&(_, class)| lists_all || class == Some(StorageClass::Input));
        let interface: Vec<Id> = listed.map(|&(id, _)| id).collect();
        for Renumbered { args, .. } in &self.entry_points {
            let head = &args[..args.len() - string(&args[2..]).1.len()];
            if head.len() + interface.len() > MOST_OPERANDS {
                return Err(invalid!("the program has too many variables"));
            }
            self.out[Section::EntryPoints].push(Op::EntryPoint, head, &interface);
        }
        self.out[Section::Globals].0.extend(self.late_globals.0);
        Module::from_words(self.out.finish())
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
