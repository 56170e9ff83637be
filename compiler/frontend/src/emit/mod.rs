//! Writes SPIR-V for a checked unit: its kernels and exports, and whatever those reach.
//!
//! A `bool` is a byte that holds 0 or 1; SPIR-V's own Boolean is used only between a test and what depends on it.
//! A variable that is never assigned to again is just its first value. The others are `OpVariable`s.

mod atomic;
mod blocks;
mod bounds;
mod builtin;
mod condition;
mod copy;
mod data;
mod debug;
mod expression;
mod function;
mod image;
mod place;
mod statement;
mod types;

use crate::Flags;
use crate::context::Context;
use crate::diagnostics::Result;
use crate::limits::{self, Depth, Recursive};
use crate::tree::{Function, Linkage, Storage, Unit};
use crate::types::{Record, Scalar};
use blocks::Code;
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{BuiltIn, Capability, Op, Word};
use weft_spirv::{Id, Section, Writer};

/// How a variable is reached, once it has been met.
#[derive(Clone, Copy, Default)]
enum Binding {
    #[default]
    Unmet,
    /// A static variable whose initializer is being written.
    Unfinished,
    Value(Id),
    Pointer(Id),
    /// A static variable that is declared with another type than its own.
    Disguised(Id),
}

struct Emitter<'a, 'c> {
    cx: &'c Context<'a>,
    module: Writer,
    code: Code<'a>,
    /// By variable.
    bindings: Vec<Binding>,
    /// The copies in constant memory of private arrays that never change, by variable.
    tables: FxHashMap<usize, Binding>,
    /// By function; 0 until it is first needed.
    function_ids: Vec<Id>,
    unwritten: Vec<&'a Function<'a>>,
    /// By element and lane count; 0 until it is first needed.
    arithmetic_types: [[Id; 17]; Scalar::ALL.len()],
    records: FxHashMap<&'a Record<'a>, types::Structure<'a>>,
    inputs: Vec<(BuiltIn, Id)>,
    files: FxHashMap<&'a str, Id>,
    debug: debug::Described<'a>,
    /// The file and the number of each line that has been quoted.
    quoted: FxHashSet<(Id, u32)>,
    depth: Depth,
}

impl Recursive for Emitter<'_, '_> {
    fn depth(&mut self) -> &mut Depth {
        &mut self.depth
    }
}

pub fn run<'a>(cx: &Context<'a>, unit: &Unit<'a>) -> Result<Vec<Word>> {
    let mut emitter = Emitter {
        cx,
        module: Writer::for_opencl(),
        code: Code::new(),
        bindings: vec![Binding::Unmet; unit.variable_count],
        tables: FxHashMap::default(),
        function_ids: vec![0; unit.function_count],
        unwritten: Vec::new(),
        arithmetic_types: [[0; 17]; Scalar::ALL.len()],
        records: FxHashMap::default(),
        inputs: Vec::new(),
        files: FxHashMap::default(),
        debug: Default::default(),
        quoted: FxHashSet::default(),
        depth: Depth::new(limits::TREE_HEIGHT),
    };
    emitter.unit(unit)?;
    Ok(emitter.module.finish())
}

impl<'a> Emitter<'a, '_> {
    fn exports(&self, linkage: Linkage) -> bool {
        linkage == Linkage::External && !self.cx.dialect.flags.contains(Flags::WHOLE_PROGRAM)
    }

    fn unit(&mut self, unit: &Unit<'a>) -> Result<()> {
        self.start_debug_info(unit);
        for &variable in &unit.variables {
            // The size of the global variables is something that the API reports, whether they are used or not.
            let is_kept = variable.ty.get().qualifiers.space() == crate::AddressSpace::Global
                || matches!(variable.storage, Storage::Static(linkage) if self.exports(linkage));
            if is_kept && variable.data.get().is_some() && variable.ty.get().ty != crate::types::Type::Sampler {
                self.static_variable(variable)?;
            }
        }
        let mut entries = Vec::with_capacity(unit.kernels.len());
        for &function in &unit.functions {
            if function.attributes.get().is_kernel {
                entries.push((function, self.entry_function(function)?));
            } else if self.exports(function.linkage.get()) {
                self.function_id(function);
            }
            while let Some(next) = self.unwritten.pop() {
                self.function(next)?;
            }
        }
        self.describe_statics(unit);
        if entries.is_empty() {
            self.module.require(Capability::Linkage);
        }
        for (kernel, id) in entries {
            self.entry_point(kernel, id);
        }
        let language = spirv::SourceLanguage::OpenCL_C as Word;
        self.module[Section::Sources].push(Op::Source, &[language, self.cx.dialect.version.number() * 1000], &[]);
        Ok(())
    }
}
