//! One kernel after the scalar passes, and the cache of what is made from it.

use crate::{Error, Program};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::fmt::Display;
use std::hash::Hash;
use std::sync::{Arc, OnceLock};
use std::time::Instant;
use weft_builtins::FloatMode;
use weft_cache::Key;
use weft_ir::{Form, Func, Function, Module, Op, Query, Value};
use weft_opt::{Findings, Known};

/// What the passes take at their peak, for each lane of each value that they are given.
const MEMORY_PER_SCALAR: usize = 512;

pub struct Optimized {
    pub program: Arc<Program>,
    pub entry: Func,
    pub form: Form,
    pub known: Known,
    uses_cache: bool,
    /// With the library functions that the kernel needs. It is made when it is first asked for.
    module: OnceLock<Result<(Module, Findings), Error>>,
}

impl Optimized {
    pub fn new(program: Arc<Program>, entry: Func, known: Known) -> Self {
        Self { form: program.form, program, entry, known, uses_cache: true, module: OnceLock::new() }
    }

    /// The same kernel, with more known of it.
    pub fn knowing(&self, add: impl FnOnce(&mut Known)) -> Self {
        let mut known = self.known.clone();
        add(&mut known);
        Self { form: self.form, uses_cache: self.uses_cache, ..Self::new(self.program.clone(), self.entry, known) }
    }

    /// The same kernel, in another form than its consumer's usual one.
    pub fn in_form(&self, form: Form) -> Self {
        Self { form, ..self.knowing(|_| ()) }
    }

    /// For code that is unlikely to serve another process, such as that for the values of arguments.
    pub fn uncached(self) -> Self {
        Self { uses_cache: false, ..self }
    }

    pub fn name(&self) -> &str {
        &self.program.module[self.entry].name
    }

    /// Makes what depends only on the optimized kernel and on `inputs`, unless the cache has it. The first of the
    /// inputs should name the kind of result.
    pub fn cached<T: Serialize + DeserializeOwned, E>(
        &self,
        inputs: impl Hash,
        make: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        let _mode = FloatMode::standard();
        match self.program.cache.as_ref().filter(|_| self.uses_cache) {
            Some((cache, program)) => {
                cache.load_or(Key::of(&(program, self.entry, self.form, &self.known, inputs)), make)
            }
            None => make(),
        }
    }

    /// Its variables are the program's, and then the constant tables that the optimizer has added.
    pub fn module(&self) -> Result<&Module, Error> {
        Ok(&self.outcome()?.0)
    }

    pub fn findings(&self) -> Result<Findings, Error> {
        Ok(self.outcome()?.1)
    }

    fn outcome(&self) -> Result<&(Module, Findings), Error> {
        self.module.get_or_init(|| self.optimize()).as_ref().map_err(Error::clone)
    }

    fn optimize(&self) -> Result<(Module, Findings), Error> {
        let _mode = FloatMode::standard();
        let Self { program, entry, form, known, .. } = self;
        let start = Instant::now();
        let functions = program.module.reachable(*entry).into_iter().map(|func| &program.module[func]);
        let scalars: usize =
            functions.flat_map(|func| func.values.values()).map(|inst| usize::from(inst.ty.lanes)).sum();
        weft_os::ensure_memory(MEMORY_PER_SCALAR * scalars, "optimize this kernel").map_err(Error::new)?;
        let mut module = program.excerpt(*entry);
        crate::unpin::unpin_callees(&mut module, *entry);
        let flushes = program.options.flush_denormals;
        module.functions.values_mut().for_each(|function| function.flushes_denormals = flushes);
        let mut define = |module: &mut Module, func: Func| {
            let is_defined = match form {
                Form::Thread => weft_builtins::define_for_gpu(module, func),
                _ => weft_builtins::define(module, func),
            };
            module[func].flushes_denormals = flushes;
            is_defined
        };
        let checkpoint = |stage, form, module: &Module| {
            module.reachable(*entry).into_iter().for_each(|func| self.checkpoint(stage, form, module, &module[func]));
        };
        let findings = weft_opt::optimize_kernel(&mut module, *entry, known, &mut define).map_err(Error::new)?;
        // Another form of a kernel starts from the same IR, which has been shown.
        if *form == program.form {
            checkpoint("optimized", Form::Source, &module);
        }
        if *form != Form::Source {
            weft_opt::scalarize_kernel(&mut module, *entry, *form, known, &mut define).map_err(Error::new)?;
            checkpoint(if *form == Form::Components { "components" } else { "scalar" }, *form, &module);
        }
        if program.stepping {
            crate::record::gather_variables(&mut module, *entry);
        }
        program.observer.worked("optimize", self.name(), start.elapsed());
        Ok((module, findings))
    }

    /// How many dimensions of a range the kernel tells apart.
    pub fn dimensions(&self) -> Result<u32, Error> {
        let kernel = &self.module()?[self.entry];
        let axis =
            |inst: Value| if let Op::Query(Query::Axis(_, axis)) = kernel[inst].op { u32::from(axis) } else { 0 };
        Ok(1 + kernel.insts().map(axis).max().unwrap_or(0))
    }

    /// Marks the end of a stage: shows the function if that is wanted, and in a debug build, verifies it.
    pub fn checkpoint(&self, stage: &str, form: Form, module: &Module, function: &Function) {
        self.show(stage, module.display_function(function));
        if cfg!(debug_assertions)
            && let Err(problem) = function.verify_form(form)
        {
            panic!("the {stage} stage is broken: {problem}");
        }
    }

    pub fn show(&self, stage: &str, text: impl Display) {
        if self.program.observer.wants(stage) {
            self.program.observer.show(format_args!("{text}"));
        }
    }
}
