//! The calls that carry facts through the optimizer: [lowering's](weft_lower::notes), and this crate's own.

use weft_ir::{Builder, Func, Function, Module, Op, SecondaryMap, Type, Value};
use weft_lower::notes as lowered;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Note {
    Variable,
    BarrierFlags,
    OnlyValues,
    WholeSubGroup,
    Atomic,
    LegacyAtomic,
    Member,
    /// `[slot]` is one that lowering has added, and always writes before it reads.
    Temporary,
    /// `[address]`: the source calls the next access `volatile`.
    Volatile,
    /// Gives what a variable holds before it is written.
    Unwritten,
    /// `[value, variable, size, offset]`: gives `value`, which was read from a variable that is now in registers. The
    /// variable is given as the index of its note's function.
    Read,
}

const NAMES: [(Note, &str); 10] = [
    (Note::BarrierFlags, lowered::BARRIER_FLAGS),
    (Note::OnlyValues, lowered::ONLY_VALUES),
    (Note::WholeSubGroup, lowered::WHOLE_SUB_GROUP),
    (Note::Atomic, lowered::ATOMIC),
    (Note::LegacyAtomic, lowered::LEGACY_ATOMIC),
    (Note::Member, lowered::MEMBER),
    (Note::Temporary, "#temporary"),
    (Note::Volatile, "#volatile"),
    (Note::Unwritten, "#unwritten"),
    (Note::Read, "#read"),
];

pub struct Notes {
    by_function: SecondaryMap<Func, Option<Note>>,
    functions: [(Note, Func); NAMES.len()],
}

impl Notes {
    pub fn declare(module: &mut Module) -> Self {
        let functions = NAMES.map(|(note, name)| (note, module.declare_function(name)));
        let mut by_function = SecondaryMap::new();
        functions.iter().for_each(|&(note, func)| by_function[func] = Some(note));
        for (func, function) in &module.functions {
            if function.is_declaration() && function.name.starts_with(lowered::VARIABLE) {
                by_function[func] = Some(Note::Variable);
            }
        }
        Self { by_function, functions }
    }

    /// The note that an instruction is, if it is one.
    pub fn of(&self, func: &Function, inst: Value) -> Option<Note> {
        if let Op::Call(callee) = func[inst].op { self.by_function[callee] } else { None }
    }

    /// Emits any note but that of a variable.
    pub fn emit(&self, b: &mut Builder, note: Note, ty: Type, args: &[Value]) -> Value {
        let (_, func) = self.functions.into_iter().find(|&(known, _)| known == note).expect("the note is listed");
        b.inst(Op::Call(func), ty, args)
    }
}

/// The name in the source of the variable that has this note, or else nothing.
pub fn variable_name(module: &Module, note: Func) -> String {
    module[note].name.strip_prefix(lowered::VARIABLE).unwrap_or_default().to_owned()
}
