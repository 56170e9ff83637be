//! A module that has been checked and translated.

use crate::observer::STAGES;
use crate::variables::Variables;
use crate::{Error, FloatMode, Host, Kernel, SUB_GROUP_SIZES};
use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use weft_cache::{Cache, Key};
use weft_ir::{EntityRef, EntitySet, Func, Function, Global, Module};

#[derive(Clone, Copy, Debug, Default, Hash)]
pub struct BuildOptions {
    pub relaxed_math: bool,
    /// Allows denormals to be taken for zero.
    pub flush_denormals: bool,
    /// Asks for plain code that assumes as little as can be, and is never tuned.
    pub unoptimized: bool,
}

pub struct Program {
    shared: Arc<Translated>,
    kernels: HashMap<String, (weft_spirv::Kernel, OnceLock<Arc<Kernel>>)>,
    variable_bytes: u64,
}

/// What a program's kernels have in common.
pub(crate) struct Translated {
    pub host: Host,
    pub options: BuildOptions,
    pub module: Module,
    pub variables: Variables,
    /// Whether the observer wants to see each launch.
    pub shows_launches: bool,
    /// With the key of all of the above.
    pub cache: Option<(Cache, Key)>,
}

impl Program {
    pub fn build(spirv: &weft_spirv::Module, options: BuildOptions) -> Result<Self, Error> {
        Self::build_for(Host::selected()?, spirv, options)
    }

    pub fn build_for(host: Host, spirv: &weft_spirv::Module, mut options: BuildOptions) -> Result<Self, Error> {
        let _mode = FloatMode::standard();
        let Host { isa, observer, .. } = host;
        options.flush_denormals &= isa.may_flush_denormals();
        let lowering = weft_lower::Options {
            fuse_mad: isa.has_fma(),
            saturate_conversions: isa.saturates_conversions(),
            relaxed_math: options.relaxed_math,
            library: false,
        };
        let module = weft_lower::lower(spirv, &lowering).map_err(Error::build)?;
        let mut kernels = HashMap::new();
        for kernel in spirv.kernels() {
            if let Some(size) = kernel.required_sub_group_size.filter(|size| !SUB_GROUP_SIZES.contains(size)) {
                let name = &kernel.name;
                return Err(Error::Build(format!(
                    "{name} requires sub-groups of {size}, not one of {SUB_GROUP_SIZES:?}"
                )));
            }
            kernels.insert(kernel.name.clone(), (kernel.clone(), OnceLock::new()));
        }
        let variables = Variables::default().extended(module.globals.values().as_slice())?;
        // Without the instruction, code calls `fma` at its address in this process.
        let may_cache = isa.has_fma() && !STAGES.iter().any(|stage| observer.wants(stage));
        let key = || Key::of(&("CPU program", spirv.words(), options, isa.name(), isa.features));
        let cache = Cache::open().filter(|_| may_cache).map(|cache| (cache, key()));
        let shows_launches = observer.wants("launch");
        let shared = Arc::new(Translated { host, options, module, variables, shows_launches, cache });
        Ok(Self { shared, kernels, variable_bytes: spirv.global_variable_size() })
    }

    pub fn kernel(&self, name: &str) -> Option<Arc<Kernel>> {
        let ((interface, kernel), entry) = self.kernels.get(name).zip(self.shared.module.function(name))?;
        Some(kernel.get_or_init(|| Arc::new(Kernel::new(self.shared.clone(), entry, interface))).clone())
    }

    /// The address of the `index`th of the module's [host variables](weft_spirv::Module::host_variables).
    pub fn host_variable(&self, index: usize) -> usize {
        self.shared.variables.address(Global::new(index)) as usize
    }

    /// The size of the variables in the global address space.
    pub fn variable_bytes(&self) -> usize {
        self.variable_bytes as usize
    }
}

impl Translated {
    /// A copy of the module in which only the functions that `entry` reaches have bodies.
    pub fn excerpt(&self, entry: Func) -> Module {
        let mut reached = EntitySet::new();
        reached.extend(self.module.reachable(entry));
        let mut excerpt = Module::default();
        for (func, function) in &self.module.functions {
            let declaration = || Function::new(function.name.clone(), function.result);
            excerpt.define_function(if reached.contains(func) { function.clone() } else { declaration() });
        }
        for global in self.module.globals.values() {
            excerpt.define_global(global.clone());
        }
        excerpt.files.clone_from(&self.module.files);
        excerpt
    }
}
