//! The order of the passes, from a translated kernel to mapped machine code.

use crate::artifact::{Artifact, Imports};
use crate::program::Translated;
use crate::usage::Usage;
use crate::variables::Variables;
use crate::{Error, map};
use memmap2::Mmap;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::fmt::Display;
use std::hash::Hash;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use weft_cache::Key;
use weft_ir::{Func, Function, Module, Op, Query, Value};
use weft_opt::Known;
use weft_vectorize::{Frame, Needs, Range, Request, Tile};

/// A kernel after scalar optimization, with the library functions that it needs.
pub(crate) struct Optimized {
    program: Arc<Translated>,
    entry: Func,
    known: Known,
    /// Whether it assumes nothing of the arguments, and so is likely to serve another process.
    is_general: bool,
    /// Made only when the cache lacks something.
    module: OnceLock<Result<Module, Error>>,
    pub needs: Needs,
    pub usage: Usage,
}

impl Optimized {
    pub fn new(program: Arc<Translated>, entry: Func, known: Known, is_general: bool) -> Result<Self, Error> {
        let (needs, usage) = Default::default();
        let mut this = Self { program, entry, known, is_general, module: OnceLock::new(), needs, usage };
        let survey = || this.module().map(|module| (Needs::of(module, &module[entry]), Usage::of(&module[entry])));
        (this.needs, this.usage) = this.cached("survey", survey)?;
        Ok(this)
    }

    /// Makes what depends only on this and on `inputs`, unless the cache has it.
    fn cached<T: Serialize + DeserializeOwned>(
        &self,
        inputs: impl Hash,
        make: impl FnOnce() -> Result<T, Error>,
    ) -> Result<T, Error> {
        match self.program.cache.as_ref().filter(|_| self.is_general) {
            Some((cache, program)) => cache.load_or(Key::of(&(program, self.entry, &self.known, inputs)), make),
            None => make(),
        }
    }

    fn module(&self) -> Result<&Module, Error> {
        let Self { program, entry, known, .. } = self;
        let optimize = || {
            let (start, mut module) = (Instant::now(), program.excerpt(*entry));
            weft_opt::optimize_kernel(&mut module, *entry, known, &mut weft_builtins::define).map_err(Error::build)?;
            for func in module.reachable(*entry) {
                self.checkpoint("scalar", &module, &module[func]);
            }
            program.observer.worked("optimize", self.name(), start.elapsed());
            Ok(module)
        };
        self.module.get_or_init(optimize).as_ref().map_err(Error::clone)
    }

    pub fn is_flat(&self, group: [u32; 3]) -> bool {
        let find_out = || self.module().map(|module| weft_vectorize::is_flat(&module[self.entry], group));
        self.cached(("flat", group), find_out).unwrap_or(false)
    }

    pub fn dimensions(&self) -> Result<u32, Error> {
        let kernel = &self.module()?[self.entry];
        let axis =
            |inst: Value| if let Op::Query(Query::Axis(_, axis)) = kernel[inst].op { u32::from(axis) } else { 0 };
        Ok(1 + kernel.insts().map(axis).max().unwrap_or(0))
    }

    fn name(&self) -> &str {
        &self.program.module[self.entry].name
    }

    /// Gives nothing if the plan comes to the `rival` tiles.
    fn compile(&self, request: &Request<'_>, rival: Option<&[Tile]>) -> Result<Option<Artifact>, Error> {
        let (module, observer, start) = (self.module()?, self.program.observer, Instant::now());
        let mut vectorized = weft_vectorize::vectorize(module, self.entry, request)
            .map_err(|cause| Error::OutOfResources(cause.to_string()))?;
        if rival.is_some_and(|rival| rival == vectorized.tiles) {
            return Ok(None);
        }
        for remark in &vectorized.remarks {
            let file = module.files.get(remark.location.file as usize);
            observer.remark(file.map_or("", String::as_str), remark.location.line, &remark.text);
        }
        for func in vectorized.module.functions.keys() {
            self.finish(&mut vectorized.module, func, request);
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

    /// From the vectorizer's output to legal form.
    fn finish(&self, module: &mut Module, func: Func, &Request { target, style, .. }: &Request<'_>) {
        self.checkpoint("emitted", module, &module[func]);
        weft_opt::expand_divisions(&mut module[func]);
        self.checkpoint("vector", module, &module[func]);
        let function = &mut module[func];
        weft_legalize::legalize(function, target);
        weft_opt::tidy(function);
        weft_opt::hoist_invariants(function);
        weft_opt::sink(function);
        weft_opt::relieve_pressure(function, target.description().vector_registers as usize - 2);
        if style.streams && target.description().has_streaming_stores {
            weft_opt::stream_stores(module, func, 4 * u32::from(target.lanes()));
        }
        self.checkpoint("legal", module, &module[func]);
    }

    fn checkpoint(&self, stage: &str, module: &Module, function: &Function) {
        self.show(stage, module.display_function(function));
        if cfg!(debug_assertions)
            && let Err(problem) = function.verify()
        {
            panic!("the {stage} stage is broken: {problem}");
        }
    }

    fn show(&self, stage: &str, text: impl Display) {
        if self.program.observer.wants(stage) {
            self.program.observer.show(format_args!("{text}"));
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
    tiles: Vec<Tile>,
    pub compile_time: Duration,
    /// These two own the variables that the symbols point to.
    pub source: Arc<Optimized>,
    _tables: Variables,
}

impl Variant {
    /// Gives nothing if the plan is the same as `rival`'s.
    pub fn new(source: Arc<Optimized>, request: &Request<'_>, rival: Option<&Self>) -> Result<Option<Self>, Error> {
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
            rival,
        );
        let Some(artifact) = source.cached(inputs, || source.compile(request, rival))? else { return Ok(None) };

        let mut memory = map(artifact.code.len() as u64, "machine code")?;
        memory.copy_from_slice(&artifact.code);
        let code = memory.make_exec();
        let code =
            Arc::new(code.map_err(|cause| Error::OutOfResources(format!("cannot run generated code: {cause}")))?);
        program.observer.loaded(source.name(), &code);
        let mut prefix = vec![0; artifact.frame.prefix_bytes as usize];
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
            tiles: artifact.tiles,
            compile_time: artifact.compile_time,
            source,
        }))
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
