//! The module as a whole: its names, and the functions and variables that are still to be translated.

use crate::Options;
use crate::body::Body;
use crate::data::Budget;
use crate::debug::Described;
use crate::indirect::Indirect;
use rustc_hash::FxHashMap;
use weft_ir::{Builder, Func, Function, Global, GlobalData, Op, SecondaryMap, Space, Type};
use weft_spirv::spirv::LinkageType;
use weft_spirv::{Id, Result, invalid, spirv, unsupported};

pub(crate) struct Program<'m> {
    pub spirv: &'m weft_spirv::Module,
    pub options: Options,
    pub ir: weft_ir::Module,
    /// Whether separate instructions may be fused.
    pub contracts: bool,
    /// Only found out if there are to be notes.
    pub is_opencl_c: bool,
    /// By id, a guess at its place in the current [`Body`]'s table, which may be left over from another function.
    pub places: Vec<u32>,
    pub functions: FxHashMap<Id, Func>,
    pub globals: FxHashMap<Id, Global>,
    /// Variables with their initializers, which are not yet written.
    pub uninitialized: Vec<(Global, Id)>,
    pub budget: Budget,
    pub debug: Described,
    pub indirect: Indirect,
    /// By the id of the name.
    pub files: FxHashMap<Id, u32>,
    undefined: Vec<(Func, Id)>,
}

fn names_opencl_c(inst: weft_spirv::Inst) -> bool {
    inst.op == spirv::Op::Source && inst.args[0] == spirv::SourceLanguage::OpenCL_C as u32
}

impl<'m> Program<'m> {
    pub fn new(spirv: &'m weft_spirv::Module, options: Options) -> Self {
        Self {
            spirv,
            options,
            ir: weft_ir::Module::default(),
            contracts: options.fuse_mad && !options.library && !spirv.kernels().iter().any(|k| k.contraction_off),
            is_opencl_c: options.notes && spirv.declarations().any(names_opencl_c),
            places: vec![0; spirv.id_bound()],
            functions: FxHashMap::default(),
            globals: FxHashMap::default(),
            uninitialized: Vec::new(),
            budget: Budget::new(spirv),
            debug: Described::default(),
            indirect: Indirect::default(),
            files: FxHashMap::default(),
            undefined: Vec::new(),
        }
    }

    pub fn lower(mut self) -> Result<weft_ir::Module> {
        let spirv = self.spirv;
        if self.options.library {
            for (id, _) in spirv.symbols().into_iter().filter(|(_, linkage)| linkage.kind != LinkageType::Import) {
                if spirv.definition(id)?.op == spirv::Op::Function {
                    self.function(id);
                } else {
                    self.variable(id)?;
                }
            }
        } else {
            spirv.host_variables().iter().try_for_each(|variable| self.variable(variable.id).map(drop))?;
        }
        for kernel in spirv.kernels_and_blocks() {
            if kernel.name.starts_with("__weft_") || kernel.name.contains('#') {
                return Err(unsupported!("the kernel name `{}`", kernel.name));
            }
            let func = self.ir.declare_function(&kernel.name);
            self.ir[func] = self.build(kernel.name.clone(), |body| body.kernel(kernel))?;
        }
        while let Some((func, id)) = self.undefined.pop() {
            self.ir[func] = self.build(self.ir[func].name.clone(), |body| body.function(id))?;
        }
        self.build(String::new(), |body| body.initialize_variables())?;
        if spirv.has_debug_info() {
            self.describe_module();
        }
        self.unroll_dispatch();
        self.refuse_recursion()?;
        // The verifier's first line names the problem, and the rest is IR that means nothing to the user.
        let problem = |error: weft_ir::VerifyError| error.to_string().lines().take(2).collect::<Vec<_>>().join(" ");
        self.ir.verify().map_err(|error| invalid!("{}", problem(error).trim_end_matches(" {")))?;
        Ok(self.ir)
    }

    fn build(&mut self, name: String, fill: impl FnOnce(&mut Body) -> Result<()>) -> Result<Function> {
        let mut function = Function::new(name, Type::VOID);
        let entry = function.add_block();
        fill(&mut Body::new(self, Builder::new(&mut function, entry)))?;
        Ok(function)
    }

    /// The IR's name for a function or a variable. Only the library's symbols go without a suffix, and the suffixes
    /// differ, so that nothing of a program can be mistaken for something of the library.
    pub fn name(&self, id: Id) -> String {
        let name = self.source_name(id);
        match self.options.library {
            true if self.spirv.linkage(id).is_some() => name,
            true => format!("{name}.{id}"),
            false => format!("{name}#{id}"),
        }
    }

    pub fn source_name(&self, id: Id) -> String {
        self.spirv.linkage(id).map(|linkage| linkage.name).or_else(|| self.spirv.name(id)).unwrap_or_default()
    }

    /// A function that has a body, which will be translated.
    pub fn function(&mut self, id: Id) -> Func {
        if let Some(&func) = self.functions.get(&id) {
            return func;
        }
        let func = self.ir.declare_function(&self.name(id));
        self.functions.insert(id, func);
        self.undefined.push((func, id));
        func
    }

    /// A function that the library or the host defines.
    pub fn external(&mut self, name: &str, result: Type) -> Func {
        let func = self.ir.declare_function(name);
        if self.ir[func].is_declaration() {
            self.ir[func].result = result;
        }
        func
    }

    pub fn add_global(&mut self, name: String, space: Space, size: u64, align: u32) -> Global {
        self.ir.define_global(GlobalData { name, space, size, align, bytes: [].into(), addresses: Vec::new() })
    }

    pub fn file(&mut self, string: Id) -> u32 {
        *self.files.entry(string).or_insert_with(|| {
            self.ir.files.push(self.spirv.definition(string).map_or_else(|_| String::new(), |inst| inst.string(0)));
            self.ir.files.len() as u32 - 1
        })
    }

    pub fn callees(&self, func: Func) -> impl Iterator<Item = Func> {
        let function = &self.ir[func];
        function.insts().filter_map(|inst| if let Op::Call(callee) = function[inst].op { Some(callee) } else { None })
    }

    /// Those that are in a cycle of calls, or on the way from one cycle to another.
    pub fn functions_on_cycles(&self) -> Vec<Func> {
        let all = self.ir.functions.keys();
        let calls: Vec<_> = all.flat_map(|func| self.callees(func).map(move |callee| (func, callee))).collect();
        let from_cycles = without_sources(calls);
        let reversed = without_sources(from_cycles.into_iter().map(|(func, callee)| (callee, func)).collect());
        let mut functions: Vec<Func> = reversed.into_iter().map(|(callee, _)| callee).collect();
        functions.sort_unstable();
        functions.dedup();
        functions
    }

    fn refuse_recursion(&self) -> Result<()> {
        let names = self.functions_on_cycles().into_iter().map(|func| &self.ir[func].name);
        match names.filter_map(|name| name.split('#').next()).min_by_key(|name| name.is_empty()) {
            Some(name) => Err(unsupported!("recursion (through `{name}`)")),
            None => Ok(()),
        }
    }
}

/// Peels off the nodes that no edge leads to, with their edges, for as long as there are any.
fn without_sources(mut edges: Vec<(Func, Func)>) -> Vec<(Func, Func)> {
    edges.sort_by_key(|&(from, _)| from);
    let mut incoming = SecondaryMap::<Func, u32>::new();
    edges.iter().for_each(|&(_, to)| incoming[to] += 1);
    let mut sources: Vec<Func> = edges.iter().map(|&(from, _)| from).filter(|&from| incoming[from] == 0).collect();
    sources.dedup();
    while let Some(source) = sources.pop() {
        let outgoing = &edges[edges.partition_point(|&(from, _)| from < source)..];
        for &(_, to) in outgoing.iter().take_while(|&&(from, _)| from == source) {
            incoming[to] -= 1;
            sources.extend((incoming[to] == 0).then_some(to));
        }
    }
    edges.retain(|&(from, _)| incoming[from] != 0);
    edges
}
