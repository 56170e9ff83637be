//! Debug information, in SPIR-V's `NonSemantic.Shader.DebugInfo.100`.
//!
//! Every module has its lines, in `OpLine`s. `-gline-tables-only` adds the source's text and its functions, and `-g` its
//! blocks, types and variables too. With `-g` each variable is in memory, where a debugger can also change it.

use super::{Binding, Emitter};
use crate::Flags;
use crate::diagnostics::Result;
use crate::limits::Recursive;
use crate::source::Pos;
use crate::tree::{Function, Stmt, Storage, Unit, Variable};
use crate::types::{Array, Field, Qualified, Record, Scalar, Type};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Op, Word};
use weft_spirv::debug::DebugOp::{self, *};
use weft_spirv::debug::{DEBUG_BREAK_SET, DEBUG_INFO_SET, FORWARD_REFERENCE_EXTENSION};
use weft_spirv::{Id, MOST_OPERANDS, Section};

/// A string of this many bytes fits an instruction.
const TEXT_BYTES: usize = 1 << 17;

#[derive(Default)]
pub struct Described<'a> {
    set: Id,
    has_variables: bool,
    unit: Id,
    /// The function or the block that is being written.
    scope: Id,
    sources: FxHashMap<&'a str, Id>,
    strings: FxHashMap<String, Id>,
    types: FxHashMap<Type<'a>, Id>,
    /// The records whose members are being described, and which those may point to.
    unfinished: FxHashSet<Id>,
}

/// Images, samplers and events cannot be stored.
fn is_opaque(ty: Type) -> bool {
    ty.is_handle() || matches!(ty, Type::Event | Type::ReserveId)
}

impl<'a> Emitter<'a, '_> {
    pub(super) fn start_debug_info(&mut self, unit: &Unit<'a>) {
        let flags = self.cx.dialect.flags;
        let Some(last) = unit.functions.last().filter(|_| flags.intersects(Flags::DEBUG_INFO | Flags::LINE_TABLES))
        else {
            return;
        };
        self.debug.set = self.module.non_semantic_set(DEBUG_INFO_SET);
        self.debug.has_variables = flags.contains(Flags::DEBUG_INFO);
        let [version, dwarf, language] = [100, 4, spirv::SourceLanguage::OpenCL_C as Word].map(|word| self.word(word));
        let source = self.source(last.pos);
        self.debug.unit = self.describe(DebugCompilationUnit, &[version, dwarf, source, language]);
    }

    pub(super) fn has_debug_info(&self) -> bool {
        self.debug.set != 0
    }

    pub(super) fn debug_trap(&mut self) {
        let (set, void) = (self.module.non_semantic_set(DEBUG_BREAK_SET), self.type_id(Type::Void));
        self.raw(Op::ExtInst, void, &[set, spirv::NonsemanticDebugbreakOp::DebugBreak as Word]);
    }

    /// An instruction among the module's declarations.
    fn describe(&mut self, op: DebugOp, operands: &[Id]) -> Id {
        let id = self.module.id();
        self.describe_as(id, op, operands);
        id
    }

    fn describe_as(&mut self, id: Id, op: DebugOp, operands: &[Id]) {
        let mut opcode = Op::ExtInst;
        if operands.iter().any(|operand| self.debug.unfinished.contains(operand)) {
            self.module.require_extension(FORWARD_REFERENCE_EXTENSION);
            opcode = Op::ExtInstWithForwardRefsKHR;
        }
        let head = [self.type_id(Type::Void), id, self.debug.set, op as Word];
        self.module[Section::Globals].push(opcode, &head, operands);
    }

    /// An instruction in the current block.
    fn note(&mut self, op: DebugOp, operands: &[Id]) {
        self.block();
        let head = [self.type_id(Type::Void), self.module.id(), self.debug.set, op as Word];
        self.code.body.push(Op::ExtInst, &head, operands);
    }

    fn string(&mut self, text: &str) -> Id {
        *self.debug.strings.entry(text.to_owned()).or_insert_with(|| {
            let id = self.module.id();
            self.module[Section::Sources].push_with_string(Op::String, &[id], text, &[]);
            id
        })
    }

    fn number(&mut self, value: u64) -> Id {
        self.scalar(if value <= Word::MAX.into() { Scalar::UInt } else { Scalar::ULong }, value)
    }

    /// The `DebugSource` of the file that holds `pos`. It has the text, since an application's source is in no file.
    pub(super) fn source(&mut self, pos: Pos) -> Id {
        let name = self.cx.sources.locate(pos).file;
        if let Some(&known) = self.debug.sources.get(name) {
            return known;
        }
        let text = self.cx.sources.text_around(pos).unwrap_or_default();
        let (mut rest, mut pieces) = (&text[..], Vec::new());
        while !rest.is_empty() {
            let (piece, after) = rest.split_at(rest.floor_char_boundary(TEXT_BYTES));
            pieces.push(self.string(piece));
            rest = after;
        }
        let operands: Vec<Id> = [self.file(name)].into_iter().chain(pieces.first().copied()).collect();
        let source = self.describe(DebugSource, &operands);
        for &piece in pieces.iter().skip(1) {
            self.describe(DebugSourceContinued, &[piece]);
        }
        self.debug.sources.insert(name, source);
        source
    }

    /// The source, the line and the column.
    fn position(&mut self, pos: Pos) -> [Id; 3] {
        let place = self.cx.sources.locate(pos);
        [self.source(pos), self.word(place.line), self.word(place.column)]
    }

    /// Says which scope the instructions that follow are in, unless the block has said so.
    pub(super) fn state_scope(&mut self) {
        if std::mem::replace(&mut self.code.scope, self.debug.scope) != self.debug.scope {
            self.note(DebugScope, &[self.debug.scope]);
        }
    }

    pub(super) fn describe_function(&mut self, function: &Function<'a>, pos: Pos) {
        let (name, flags, void) = (self.string(function.name), self.word(0), self.type_id(Type::Void));
        let ty = self.describe(DebugTypeFunction, &[flags, void]);
        let [source, line, column] = self.position(pos);
        let operands = [name, ty, source, line, column, self.debug.unit, name, flags, line];
        self.debug.scope = self.describe(DebugFunction, &operands);
        self.note(DebugFunctionDefinition, &[self.debug.scope, self.function_ids[function.index]]);
        self.state_scope();
    }

    /// Writes a block of statements, as a scope of its own if it declares anything.
    pub(super) fn scoped_statements(&mut self, statements: &[Stmt<'a>]) -> Result<()> {
        let outer = self.debug.scope;
        let declared =
            |statement: &Stmt| if let Stmt::Declare(variable, _) = statement { Some(variable.pos) } else { None };
        if self.debug.has_variables
            && let Some(pos) = statements.iter().find_map(declared)
        {
            let [source, line, column] = self.position(pos);
            self.debug.scope = self.describe(DebugLexicalBlock, &[source, line, column, outer]);
        }
        self.statements(statements)?;
        self.debug.scope = outer;
        Ok(())
    }

    /// With `-g`, puts a variable in memory and says where. A parameter comes with its number, from 1, and its value.
    pub(super) fn describe_variable(
        &mut self,
        variable: &'a Variable<'a>,
        parameter: Option<(Word, Id)>,
    ) -> Result<()> {
        // The built-in macros' own variables start with two underscores.
        if !self.debug.has_variables || variable.name.is_empty() || variable.name.starts_with("__") {
            return Ok(());
        }
        let (op, operand) = match parameter {
            Some((_, value)) if is_opaque(variable.ty.get().ty) => (DebugValue, value),
            _ if is_opaque(variable.ty.get().ty) => return Ok(()),
            // It may be defined nowhere, as long as it is not used.
            _ if variable.storage != Storage::Automatic && variable.data.get().is_none() => return Ok(()),
            _ if Self::is_table(variable) => (DebugDeclare, self.table_address(variable)?.pointer),
            _ => {
                variable.needs_memory.set(true);
                (DebugDeclare, self.variable_address(variable)?.pointer)
            }
        };
        let mut operands = self.variable_operands(variable, self.debug.scope);
        operands.push(self.word(0));
        operands.extend(parameter.map(|(number, _)| self.word(number)));
        let (described, expression) =
            (self.describe(DebugLocalVariable, &operands), self.describe(DebugExpression, &[]));
        self.note(op, &[described, operand, expression]);
        Ok(())
    }

    /// Describes those variables at program scope that are in the module.
    pub(super) fn describe_statics(&mut self, unit: &Unit<'a>) {
        for &variable in &unit.variables {
            if let (true, Binding::Pointer(id) | Binding::Disguised(id)) =
                (self.debug.has_variables, self.bindings[variable.index])
            {
                let mut operands = self.variable_operands(variable, self.debug.unit);
                operands.extend([operands[0], id, self.word(0)]);
                self.describe(DebugGlobalVariable, &operands);
            }
        }
    }

    /// The operands that local and global variables start with.
    fn variable_operands(&mut self, variable: &Variable<'a>, scope: Id) -> Vec<Id> {
        let [source, line, column] = self.position(variable.pos);
        vec![
            self.string(variable.name),
            self.qualified_type(variable.ty.get(), variable.pos),
            source,
            line,
            column,
            scope,
        ]
    }

    fn qualified_type(&mut self, Qualified { ty, qualifiers }: Qualified<'a>, pos: Pos) -> Id {
        let mut id = self.with_stack(|this| this.source_type(ty, pos));
        // Debuggers look for an array's qualifiers on its elements, and do well without.
        let holds = [qualifiers.is_const, qualifiers.is_volatile].map(|holds| holds && !matches!(ty, Type::Array(_)));
        for (qualifier, _) in (0..).zip(holds).filter(|&(_, holds)| holds) {
            let qualifier = self.word(qualifier);
            id = self.describe(DebugTypeQualifier, &[id, qualifier]);
        }
        id
    }

    /// Types have no positions, so each is given that of a use.
    fn source_type(&mut self, ty: Type<'a>, pos: Pos) -> Id {
        if let Some(&known) = self.debug.types.get(&ty) {
            return known;
        }
        let id = match ty {
            Type::Void | Type::Function(_) | Type::Block(_) => self.describe(DebugInfoNone, &[]),
            Type::Arithmetic(scalar, 1) | Type::Atomic(scalar) => self.basic_type(ty, scalar),
            Type::Sampler => self.basic_type(ty, Scalar::UInt),
            Type::Image(..) | Type::Event | Type::Pipe(..) | Type::ReserveId | Type::Queue | Type::DeviceEvent => {
                self.basic_type(ty, Scalar::ULong)
            }
            Type::Arithmetic(scalar, lanes) => {
                let operands = [self.source_type(Type::of(scalar), pos), self.word(lanes.into())];
                // The set's vectors have at most four components.
                self.describe(if lanes <= 4 { DebugTypeVector } else { DebugTypeArray }, &operands)
            }
            Type::Pointer(&pointee) => {
                let class = super::types::storage_class(pointee.qualifiers.space()) as Word;
                let operands = [self.qualified_type(pointee, pos), self.word(class), self.word(0)];
                self.describe(DebugTypePointer, &operands)
            }
            Type::Array(&Array { element, length }) => {
                let operands = [self.qualified_type(element.unqualified(), pos), self.number(length.unwrap_or(0))];
                self.describe(DebugTypeArray, &operands)
            }
            Type::Record(record) => self.record_type(record, pos),
        };
        self.debug.types.insert(ty, id);
        id
    }

    fn basic_type(&mut self, ty: Type<'a>, scalar: Scalar) -> Id {
        let encoding = match scalar {
            Scalar::Bool => 2,
            Scalar::Char => 5,
            Scalar::UChar => 7,
            _ => scalar.choose([3, 4, 6]),
        };
        let operands = [self.string(&ty.to_string()), self.word(scalar.bits()), self.word(encoding), self.word(0)];
        self.describe(DebugTypeBasic, &operands)
    }

    fn record_type(&mut self, record: &'a Record<'a>, pos: Pos) -> Id {
        let id = self.module.id();
        self.debug.types.insert(Type::Record(record), id);
        self.debug.unfinished.insert(id);
        let (name, flags, [source, line, column]) = (self.string(record.tag), self.word(0), self.position(pos));
        let (tag, bits) =
            (self.word(if record.is_union { 2 } else { 1 }), self.number(8 * Type::Record(record).size()));
        let mut operands = vec![name, tag, source, line, column, self.debug.unit, name, bits, flags];
        for &Field { name, ty, offset } in record.fields().iter().take(MOST_OPERANDS - 4 - operands.len()) {
            let (name, described) = (self.string(self.cx.names.text(name)), self.qualified_type(ty, pos));
            let [offset, bits] = [offset, ty.ty.size()].map(|bytes| self.number(8 * bytes));
            operands
                .push(self.describe(DebugTypeMember, &[name, described, source, line, column, offset, bits, flags]));
        }
        self.debug.unfinished.remove(&id);
        self.describe_as(id, DebugTypeComposite, &operands);
        id
    }
}
