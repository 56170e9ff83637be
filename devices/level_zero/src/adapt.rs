//! Rewriting a module into what the device takes: its version of SPIR-V, and none of the valid forms that Intel's
//! compiler is known to fail on. That compiler mostly fails by ending the process.

use std::collections::HashMap;
use weft_runtime::Version;
use weft_spirv::spirv::{BuiltIn, Decoration, LoopControl, MemoryAccess, Op};
use weft_spirv::{Capability, Id, Inst, Kind, Module, StorageClass};

const WRAP_EXTENSION: &str = "SPV_KHR_no_integer_wrap_decoration";
const UNDEFINED_LANE: u32 = u32::MAX;

fn loads_work_dim(module: &Module, inst: Inst) -> bool {
    inst.op == Op::Load && module.decoration(inst.args[0], Decoration::BuiltIn) == Some(BuiltIn::WorkDim as u32)
}

pub fn reads_work_dim(module: &Module) -> bool {
    module.instructions().any(|inst| loads_work_dim(module, inst))
}

/// A checked module in `version` at most, and with `get_work_dim()` as a constant if one is given.
pub fn adapt(module: &Module, version: Version, work_dim: Option<u32>) -> Vec<u32> {
    let mut header = module.words()[..5].to_vec();
    let mut writer = Writer { module, bound: header[3], sections: Default::default(), declared: HashMap::new() };
    let declarations = module.declarations().count();
    for (index, inst) in module.instructions().enumerate() {
        let section = if index < declarations { Section::Declarations } else { Section::Functions };
        match inst.op {
            Op::Load if let Some(value) = work_dim.filter(|_| loads_work_dim(module, inst)) => {
                let constant = writer.declare(Op::Constant, inst.ty, &[value]);
                writer.push(section, Inst { op: Op::CopyObject, args: &[constant], ..inst });
            }
            Op::LogicalNot => writer.select_opposite(inst),
            Op::VectorShuffle => writer.shuffle_equal_lengths(inst),
            Op::CopyMemory
                if let Ok(&Kind::Pointer { pointee, .. }) = module.type_of(inst.args[0]).map(|ty| &ty.kind) =>
            {
                let [store, load] = accesses(&inst.args[2..]);
                let value = writer.define(section, Op::Load, pointee, &[&[inst.args[1]], load].concat());
                writer.push(section, Inst { op: Op::Store, args: &[&[inst.args[0], value], store].concat(), ..inst });
            }
            Op::GenericCastToPtrExplicit => writer.cast_as_bytes(inst),
            Op::GenericPtrMemSemantics => {
                let args = &[writer.generic_bytes(inst.args[0])];
                writer.push(section, Inst { args, ..inst });
            }
            _ if version.minor >= 4 => writer.push(section, inst),
            _ if let Some(args) = operands_before_1_4(module, inst) => {
                writer.push(section, Inst { args: &args, ..inst })
            }
            _ => {}
        }
    }
    (header[1], header[3]) = (header[1].min(1 << 16 | u32::from(version.minor) << 8), writer.bound);
    [header, writer.sections.concat()].concat()
}

#[derive(Clone, Copy)]
enum Section {
    NewCapabilities,
    Declarations,
    Functions,
}

struct Writer<'m> {
    module: &'m Module,
    bound: Id,
    sections: [Vec<u32>; 3],
    declared: HashMap<(Op, Id, Vec<u32>), Id>,
}

impl Writer<'_> {
    fn push(&mut self, section: Section, Inst { op, ty, id, args }: Inst) {
        let (words, results) = (&mut self.sections[section as usize], [ty, id].into_iter().filter(|&id| id != 0));
        words.push(((1 + results.clone().count() + args.len()) as u32) << 16 | op as u32);
        words.extend(results.chain(args.iter().copied()));
    }

    fn define(&mut self, section: Section, op: Op, ty: Id, args: &[u32]) -> Id {
        self.push(section, Inst { op, ty, id: self.bound, args });
        self.bound += 1;
        self.bound - 1
    }

    /// A type or a constant, after the module's own.
    fn declare(&mut self, op: Op, ty: Id, args: &[u32]) -> Id {
        let key = (op, ty, args.to_vec());
        if let Some(&id) = self.declared.get(&key) {
            return id;
        }
        // A type, unlike a constant, must not be declared twice.
        let mut types = self.module.declarations().take_while(|_| op.is_type());
        let own = types.find(|inst| inst.op == op && inst.args == args).map(|inst| inst.id);
        let id = own.unwrap_or_else(|| self.define(Section::Declarations, op, ty, args));
        self.declared.insert(key, id);
        id
    }

    /// The element type and the length of a vector type.
    fn vector(&self, ty: Id) -> Option<(Id, u32)> {
        if let Kind::Vector { element, count } = self.module.ty(ty).ok()?.kind { Some((element, count)) } else { None }
    }

    fn select_opposite(&mut self, not: Inst) {
        let yes = match self.vector(not.ty) {
            Some((element, count)) => {
                let lanes = vec![self.declare(Op::ConstantTrue, element, &[]); count as usize];
                self.declare(Op::ConstantComposite, not.ty, &lanes)
            }
            None => self.declare(Op::ConstantTrue, not.ty, &[]),
        };
        let args = &[not.args[0], self.declare(Op::ConstantNull, not.ty, &[]), yes];
        self.push(Section::Functions, Inst { op: Op::Select, args, ..not });
    }

    /// Pads the shorter of a shuffle's two vectors.
    fn shuffle_equal_lengths(&mut self, shuffle: Inst) {
        let mut args = shuffle.args.to_vec();
        let types = [0, 1].map(|side| self.module.definition(args[side]).map_or(0, |vector| vector.ty));
        if let [Some((_, first)), Some((_, second))] = types.map(|ty| self.vector(ty))
            && first != second
        {
            let (short, length) = (usize::from(second < first), first.max(second));
            let lanes = (0..length).map(|lane| if lane < first.min(second) { lane } else { UNDEFINED_LANE });
            let padding: Vec<_> = [args[short]; 2].into_iter().chain(lanes).collect();
            args[short] = self.define(Section::Functions, Op::VectorShuffle, types[1 - short], &padding);
            for lane in args[2..].iter_mut().filter(|lane| (first..first + second).contains(lane)) {
                *lane += length - first;
            }
        }
        self.push(Section::Functions, Inst { args: &args, ..shuffle });
    }

    /// Intel's compiler can tell the address space only of a pointer to bytes.
    fn byte_pointer_type(&mut self, class: u32) -> Id {
        let has_bytes = self.module.capabilities().contains(&Capability::Int8);
        if !has_bytes && self.sections[Section::NewCapabilities as usize].is_empty() {
            self.push(
                Section::NewCapabilities,
                Inst { op: Op::Capability, ty: 0, id: 0, args: &[Capability::Int8 as u32] },
            );
        }
        let byte = self.declare(Op::TypeInt, 0, &[8, 0]);
        self.declare(Op::TypePointer, 0, &[class, byte])
    }

    fn generic_bytes(&mut self, pointer: Id) -> Id {
        let ty = self.byte_pointer_type(StorageClass::Generic as u32);
        let is_so = self.module.definition(pointer).is_ok_and(|definition| definition.ty == ty);
        if is_so { pointer } else { self.define(Section::Functions, Op::Bitcast, ty, &[pointer]) }
    }

    fn cast_as_bytes(&mut self, cast: Inst) {
        let (ty, args) = (self.byte_pointer_type(cast.args[1]), &[self.generic_bytes(cast.args[0]), cast.args[1]]);
        if cast.ty == ty {
            return self.push(Section::Functions, Inst { args, ..cast });
        }
        let args = &[self.define(Section::Functions, cast.op, ty, args)];
        self.push(Section::Functions, Inst { op: Op::Bitcast, args, ..cast });
    }
}

/// A copy's memory operands for its target and for its source, which are one set before SPIR-V 1.4.
fn accesses(operands: &[u32]) -> [&[u32]; 2] {
    let with_operand = MemoryAccess::ALIGNED | MemoryAccess::ALIAS_SCOPE_INTEL_MASK | MemoryAccess::NO_ALIAS_INTEL_MASK;
    let length = operands.first().map_or(0, |mask| 1 + (mask & with_operand.bits()).count_ones() as usize);
    let (target, source) = operands.split_at(length.min(operands.len()));
    [target, if source.is_empty() { target } else { source }]
}

/// An instruction's operands without the hints that SPIR-V 1.4 added, or `None` if it is all such a hint.
fn operands_before_1_4(module: &Module, inst: Inst) -> Option<Vec<u32>> {
    let Inst { op, args, .. } = inst;
    let is_wrap = |word| [Decoration::NoSignedWrap as u32, Decoration::NoUnsignedWrap as u32].contains(&word);
    Some(match op {
        Op::Extension if inst.string(0) == WRAP_EXTENSION => return None,
        Op::Decorate if is_wrap(args[1]) => return None,
        Op::EntryPoint => {
            let name_words = args[2..].iter().take_while(|&&word| word >> 24 != 0).count() + 1;
            let (head, interface) = args.split_at((2 + name_words).min(args.len()));
            let is_input = |&&id: &&Id| {
                module.type_of(id).is_ok_and(|ty| matches!(ty.kind, Kind::Pointer { class: StorageClass::Input, .. }))
            };
            head.iter().chain(interface.iter().filter(is_input)).copied().collect()
        }
        Op::LoopMerge => vec![args[0], args[1], args[2] & (LoopControl::UNROLL | LoopControl::DONT_UNROLL).bits()],
        // One set of memory operands would now hold for both pointers.
        Op::CopyMemorySized
            if let [target @ [first, ..], source @ [second, ..]] = accesses(&args[3..])
                && target != source =>
        {
            [&args[..3], &[(first | second) & MemoryAccess::VOLATILE.bits()]].concat()
        }
        Op::CopyMemorySized => [&args[..3], accesses(&args[3..])[0]].concat(),
        _ => args.to_vec(),
    })
}
