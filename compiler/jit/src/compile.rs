//! The order of the passes, from a translated kernel to mapped machine code.

use crate::program::Translated;
use crate::variables::Variables;
use crate::{Error, map};
use memmap2::Mmap;
use std::fmt::Display;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};
use weft_ir::{Func, Function, Module, Target};
use weft_opt::Known;
use weft_vectorize::{Frame, Needs, Range, Request, Symbol, Tile};

/// A kernel after scalar optimization, with the library functions that it needs.
pub(crate) struct Optimized {
    program: Arc<Translated>,
    module: Module,
    entry: Func,
    variables: Variables,
    pub needs: Needs,
}

impl Optimized {
    pub fn new(program: Arc<Translated>, entry: Func, known: &Known) -> Result<Self, Error> {
        let mut module = program.excerpt(entry);
        weft_opt::optimize_kernel(&mut module, entry, known, &mut weft_builtins::define).map_err(Error::build)?;
        for func in module.reachable(entry) {
            checkpoint("scalar", &module, &module[func]);
        }
        let (variables, needs) = (program.variables.extended(&module)?, Needs::of(&module, &module[entry]));
        Ok(Self { program, module, entry, variables, needs })
    }

    fn address(&self, symbol: Symbol) -> Result<u64, Error> {
        match symbol {
            Symbol::Variable(global) => Ok(self.variables.address(global)),
            Symbol::HostFunction(func) => {
                let name = &self.module[func].name;
                let address = weft_builtins::host_function(name).map(|address| address as u64);
                address.ok_or_else(|| Error::Build(format!("`{name}` is used but not defined")))
            }
        }
    }
}

/// Machine code for one kind of launch.
pub(crate) struct Variant {
    code: Mmap,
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
    /// It owns the variables that the symbols point to.
    pub source: Arc<Optimized>,
}

impl Variant {
    /// Gives nothing if the plan is the same as `rival`'s.
    pub fn new(source: Arc<Optimized>, request: &Request<'_>, rival: Option<&Self>) -> Result<Option<Self>, Error> {
        let start = Instant::now();
        let mut vectorized = weft_vectorize::vectorize(&source.module, source.entry, request)
            .map_err(|cause| Error::OutOfResources(cause.to_string()))?;
        if rival.is_some_and(|rival| rival.tiles == vectorized.tiles) {
            return Ok(None);
        }
        for remark in &vectorized.remarks {
            dump("plan", format_args!("{}: {}\n", remark.location.line, remark.text));
        }
        for func in vectorized.module.functions.keys() {
            finish(&mut vectorized.module, func, request.target);
        }
        let code = request.target.compile(&vectorized.module, vectorized.entry).map_err(Error::build)?;
        dump("code", std::fmt::from_fn(|f| f.write_str(&weft_x86::disassemble(&code))));
        let mut memory = map(code.bytes.len() as u64, "machine code")?;
        memory.copy_from_slice(&code.bytes);

        let mut prefix = vec![0; vectorized.frame.prefix_bytes as usize];
        for (&symbol, &offset) in &vectorized.frame.symbols {
            prefix[offset as usize..][..8].copy_from_slice(&source.address(symbol)?.to_ne_bytes());
        }
        Ok(Some(Self {
            code: memory
                .make_exec()
                .map_err(|cause| Error::OutOfResources(format!("cannot run generated code: {cause}")))?,
            entry: code.entry,
            stack_bytes: code.stack_bytes,
            frame: vectorized.frame,
            prefix,
            runs_groups: !matches!(request.range, Range::Items(_)),
            block: vectorized.block,
            nesting: vectorized.nesting,
            flush_denormals: source.program.options.flush_denormals,
            tiles: vectorized.tiles,
            compile_time: start.elapsed(),
            source,
        }))
    }

    /// Takes the frame and returns a status.
    pub fn entry(&self) -> unsafe extern "C" fn(*mut u8) -> u32 {
        // SAFETY: the back end has put such a function at this offset.
        unsafe { std::mem::transmute(self.code[self.entry..].as_ptr()) }
    }
}

/// From the vectorizer's output to legal form.
fn finish(module: &mut Module, func: Func, target: &dyn Target) {
    checkpoint("emitted", module, &module[func]);
    weft_opt::expand_divisions(&mut module[func]);
    checkpoint("vector", module, &module[func]);
    let function = &mut module[func];
    weft_legalize::legalize(function, target);
    weft_opt::tidy(function);
    weft_opt::hoist_invariants(function);
    weft_opt::sink(function);
    checkpoint("legal", module, &module[func]);
}

fn checkpoint(stage: &str, module: &Module, function: &Function) {
    dump(stage, module.display_function(function));
    if cfg!(debug_assertions)
        && let Err(problem) = function.verify()
    {
        panic!("the {stage} stage is broken: {problem}");
    }
}

/// Whether `WEFT_DUMP` names this stage.
pub(crate) fn dumps(stage: &str) -> bool {
    static STAGES: LazyLock<String> = LazyLock::new(|| std::env::var("WEFT_DUMP").unwrap_or_default());
    STAGES.split(',').any(|named| named == stage)
}

fn dump(stage: &str, text: impl Display) {
    if dumps(stage) {
        eprint!("{text}");
    }
}
