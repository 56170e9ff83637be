//! The order of the passes, from a translated kernel to mapped machine code.

use crate::artifact::{Artifact, Imports};
use crate::program::Translated;
use crate::recipe::Recipe;
use crate::usage::Usage;
use crate::variables::Variables;
use crate::work::Work;
use crate::{Error, FloatMode, map};
use memmap2::Mmap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::fmt::Display;
use std::hash::Hash;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use weft_cache::Key;
use weft_ir::{Form, Func, Function, Module, Op, Query, Value};
use weft_opt::Known;
use weft_vectorize::{Frame, Needs, Range, Refusal, Request, Tile};

/// A kernel after scalar optimization, with the library functions that it needs.
pub(crate) struct Optimized {
    pub program: Arc<Translated>,
    entry: Func,
    known: Known,
    /// Whether it assumes nothing of the arguments, and so is likely to serve another process.
    is_general: bool,
    /// Made only when the cache lacks something.
    module: OnceLock<Result<Module, Error>>,
    pub survey: Survey,
}

/// What each launch needs to know of the optimized kernel. The cache keeps it, so that a hit never runs the optimizer.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Survey {
    pub needs: Needs,
    pub usage: Usage,
    /// Absent if it has no bound.
    pub work: Option<Work>,
}

impl Optimized {
    pub fn new(program: Arc<Translated>, entry: Func, known: Known, is_general: bool) -> Result<Self, Error> {
        let mut this = Self { program, entry, known, is_general, module: OnceLock::new(), survey: Survey::default() };
        let survey = |module: &Module| Survey {
            needs: Needs::of(module, &module[entry]),
            usage: Usage::of(&module[entry]),
            work: Work::of(module, entry),
        };
        this.survey = this.cached("survey", || this.module().map(survey))?;
        Ok(this)
    }

    /// The same kernel, optimized again with what the recipe adds to what is known.
    pub fn specialized(&self, recipe: &Recipe) -> Result<Self, Error> {
        let mut known = self.known.clone();
        recipe.assumptions.tell(&mut known);
        if recipe.unrolled {
            known.set_hot();
        }
        Self::new(self.program.clone(), self.entry, known, recipe.assumptions.is_empty())
    }

    /// Makes what depends only on this and on `inputs`, unless the cache has it.
    fn cached<T: Serialize + DeserializeOwned>(
        &self,
        inputs: impl Hash,
        make: impl FnOnce() -> Result<T, Error>,
    ) -> Result<T, Error> {
        let _mode = FloatMode::standard();
        match self.program.cache.as_ref().filter(|_| self.is_general) {
            Some((cache, program)) => cache.load_or(Key::of(&(program, self.entry, &self.known, inputs)), make),
            None => make(),
        }
    }

    fn module(&self) -> Result<&Module, Error> {
        let Self { program, entry, known, .. } = self;
        let optimize = || {
            let (start, mut module) = (Instant::now(), program.excerpt(*entry));
            let _mode = FloatMode::standard();
            let flushes = program.options.flush_denormals;
            module.functions.values_mut().for_each(|function| function.flushes_denormals = flushes);
            let mut define = |module: &mut Module, func: Func| {
                let is_defined = weft_builtins::define(module, func);
                module[func].flushes_denormals = flushes;
                is_defined
            };
            weft_opt::optimize_kernel(&mut module, *entry, known, &mut define).map_err(Error::build)?;
            for func in module.reachable(*entry) {
                self.checkpoint("optimized", Form::Source, &module, &module[func]);
            }
            weft_opt::scalarize_kernel(&mut module, *entry, known, &mut define).map_err(Error::build)?;
            for func in module.reachable(*entry) {
                self.checkpoint("scalar", Form::Scalar, &module, &module[func]);
            }
            program.host.observer.worked("optimize", self.name(), start.elapsed());
            Ok(module)
        };
        self.module.get_or_init(optimize).as_ref().map_err(Error::clone)
    }

    pub fn is_flat(&self, group: [u32; 3]) -> Result<bool, Error> {
        let find_out = || self.module().map(|module| weft_vectorize::is_flat(&module[self.entry], group));
        self.cached(("flat", group), find_out)
    }

    pub fn dimensions(&self) -> Result<u32, Error> {
        let kernel = &self.module()?[self.entry];
        let axis =
            |inst: Value| if let Op::Query(Query::Axis(_, axis)) = kernel[inst].op { u32::from(axis) } else { 0 };
        Ok(1 + kernel.insts().map(axis).max().unwrap_or(0))
    }

    pub fn name(&self) -> &str {
        &self.program.module[self.entry].name
    }

    /// Gives nothing if the plan comes to the `rival` tiles.
    fn compile(&self, request: &Request<'_>, rival: Option<&[Tile]>) -> Result<Option<Artifact>, Error> {
        let (module, observer, start) = (self.module()?, self.program.host.observer, Instant::now());
        let limit = request.max_instructions;
        let over_budget = || Error::OverBudget { kernel: self.name().into(), limit };
        let mut vectorized = weft_vectorize::vectorize(module, self.entry, request).map_err(|cause| match cause {
            Refusal::TooMuchCode => over_budget(),
            Refusal::TooMuchMemory(_) => Error::OutOfResources(cause.to_string()),
        })?;
        if rival.is_some_and(|rival| rival == vectorized.tiles) {
            return Ok(None);
        }
        let mut size = 0;
        for func in vectorized.module.functions.keys() {
            self.finish(&mut vectorized.module, func, request, limit.saturating_sub(size)).ok_or_else(over_budget)?;
            size += vectorized.module[func].size();
        }
        for remark in &vectorized.remarks {
            let file = module.files.get(remark.location.file as usize);
            observer.remark(file.map_or("", String::as_str), remark.location.line, &remark.text);
        }
        let code = request.target.compile(&vectorized.module, vectorized.entry).map_err(Error::build)?;
        self.show("code", std::fmt::from_fn(|f| f.write_str(&weft_x86::disassemble(&code))));
        observer.worked("generate code", self.name(), start.elapsed());
        Ok(Some(Artifact {
            code: code.bytes,
            entry: code.entry,
            stack_bytes: code.stack_bytes,
            imports: Imports::new(&self.program.module, module, &vectorized.frame),
            frame: vectorized.frame,
            block: vectorized.block,
            nesting: vectorized.nesting,
            tiles: vectorized.tiles,
            compile_time: start.elapsed(),
        }))
    }

    /// From the vectorizer's output to legal form, unless that has more than `limit` instructions.
    fn finish(&self, module: &mut Module, func: Func, request: &Request<'_>, limit: usize) -> Option<()> {
        let Request { target, style, .. } = *request;
        module[func].flushes_denormals = self.program.options.flush_denormals;
        self.checkpoint("emitted", Form::Group, module, &module[func]);
        weft_opt::expand_divisions(&mut module[func]);
        self.checkpoint("vector", Form::Group, module, &module[func]);
        let function = &mut module[func];
        weft_legalize::legalize(function, target);
        if function.size() > limit {
            return None;
        }
        weft_opt::tidy(function);
        weft_opt::hoist_invariants(function);
        weft_opt::sink(function);
        weft_opt::relieve_pressure(function, target.description().vector_registers as usize - 2);
        if style.streams && target.description().has_streaming_stores {
            weft_opt::stream_stores(module, func, 4 * u32::from(target.lanes()));
        }
        self.checkpoint("legal", Form::Legal(target.lanes()), module, &module[func]);
        Some(())
    }

    fn checkpoint(&self, stage: &str, form: Form, module: &Module, function: &Function) {
        self.show(stage, module.display_function(function));
        if cfg!(debug_assertions)
            && let Err(problem) = function.verify_form(form)
        {
            panic!("the {stage} stage is broken: {problem}");
        }
    }

    fn show(&self, stage: &str, text: impl Display) {
        if self.program.host.observer.wants(stage) {
            self.program.host.observer.show(format_args!("{text}"));
        }
    }
}

/// Machine code for one kind of launch.
pub(crate) struct Variant {
    code: Arc<Mmap>,
    entry: usize,
    pub stack_bytes: usize,
    pub frame: Frame,
    /// The frame's prefix, with the symbols filled in.
    pub prefix: Vec<u8>,
    pub runs_groups: bool,
    pub block: [u64; 3],
    pub nesting: [usize; 3],
    pub flush_denormals: bool,
    /// The 32-bit lanes of the registers that it is for.
    pub lanes: u16,
    tiles: Vec<Tile>,
    /// What it assumes, how it was made, and its tiles.
    pub traits: Vec<String>,
    pub compile_time: Duration,
    /// These two own the variables that the symbols point to.
    pub source: Arc<Optimized>,
    _tables: Variables,
}

impl Variant {
    /// Gives nothing if the plan is the same as `rival`'s.
    pub fn new(
        source: Arc<Optimized>,
        request: &Request<'_>,
        rival: Option<&Self>,
        mut traits: Vec<String>,
    ) -> Result<Option<Self>, Error> {
        let (program, rival) = (&source.program, rival.map(|rival| &rival.tiles[..]));
        // Every field is named, so that a new one cannot be left out of the key. The program's key has the features.
        let Request {
            target,
            flat_groups,
            arguments,
            small_fields,
            range,
            small_ids,
            sub_group_size,
            style,
            max_instructions,
            explain: _,
        } = request;
        let inputs = (
            "code",
            (target.lanes(), flat_groups),
            arguments,
            small_fields,
            range,
            small_ids,
            sub_group_size,
            style,
            max_instructions,
            rival,
        );
        let Some(artifact) = source.cached(inputs, || source.compile(request, rival))? else { return Ok(None) };

        let mut memory = map(artifact.code.len() as u64, "machine code")?;
        memory.copy_from_slice(&artifact.code);
        let code = memory.make_exec();
        let code =
            Arc::new(code.map_err(|cause| Error::OutOfResources(format!("cannot run generated code: {cause}")))?);
        program.host.observer.loaded(source.name(), &code);
        let mut prefix = vec![0; artifact.frame.prefix_bytes as usize];
        traits.extend(artifact.tiles.iter().map(Tile::to_string));
        Ok(Some(Self {
            _tables: artifact.imports.resolve(&program.variables, &mut prefix)?,
            code,
            entry: artifact.entry,
            stack_bytes: artifact.stack_bytes,
            frame: artifact.frame,
            prefix,
            runs_groups: !matches!(request.range, Range::Items(_)),
            block: artifact.block,
            nesting: artifact.nesting,
            flush_denormals: program.options.flush_denormals,
            lanes: request.target.lanes(),
            tiles: artifact.tiles,
            traits,
            compile_time: artifact.compile_time,
            source,
        }))
    }

    /// How many of its regions are vector code.
    pub fn vector_tiles(&self) -> usize {
        self.tiles.iter().filter(|tile| tile.lanes > 1).count()
    }

    pub fn has_code_of(&self, other: &Self) -> bool {
        self.code[..] == other.code[..]
    }

    /// Takes the frame and returns a status.
    pub fn entry(&self) -> unsafe extern "C" fn(*mut u8) -> u32 {
        // SAFETY: the back end has put such a function at this offset.
        unsafe { std::mem::transmute(self.code[self.entry..].as_ptr()) }
    }
}
