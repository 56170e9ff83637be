//! A program that has been built for the CPU.

use crate::debug::Tools;
use crate::observer::STAGES;
use crate::variables::Variables;
use crate::{BuildOptions, Error, Host, Kernel, SUB_GROUP_SIZES};
use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use weft_cache::{Cache, Key};
use weft_ir::{EntityRef, Form, Global};
use weft_pipeline::Consumer;

pub struct Program {
    shared: Arc<Shared>,
    kernels: HashMap<String, (weft_spirv::Kernel, OnceLock<Arc<Kernel>>)>,
    variable_bytes: u64,
}

/// What a program's kernels have in common.
pub(crate) struct Shared {
    pub host: Host,
    pub lowered: Arc<weft_pipeline::Program>,
    pub variables: Variables,
    pub tools: Tools,
    /// Whether the observer wants to see each launch.
    pub shows_launches: bool,
}

impl Program {
    pub fn build(spirv: &weft_spirv::Module, options: BuildOptions) -> Result<Self, Error> {
        Self::build_for(Host::selected()?, spirv, options)
    }

    pub fn build_for(host: Host, spirv: &weft_spirv::Module, mut options: BuildOptions) -> Result<Self, Error> {
        options.flush_denormals &= host.isa.0.may_flush_denormals;
        let tools = Tools::new(&host, spirv, options);
        options.unoptimized |= tools.services.stepping;
        let lowered = Arc::new(weft_pipeline::Program::lower(spirv, options, consumer(&host, tools))?);
        let mut kernels = HashMap::new();
        for kernel in spirv.kernels_and_blocks() {
            if let Some(size) = kernel.required_sub_group_size.filter(|size| !SUB_GROUP_SIZES.contains(size)) {
                let name = &kernel.name;
                return Err(Error::Build(format!(
                    "{name} requires sub-groups of {size}, not one of {SUB_GROUP_SIZES:?}"
                )));
            }
            kernels.insert(kernel.name.clone(), (kernel.clone(), OnceLock::new()));
        }
        let variables = Variables::default().extended(lowered.module.globals.values().as_slice())?;
        let shows_launches = host.observer.wants("launch");
        let shared = Arc::new(Shared { host, lowered, variables, tools, shows_launches });
        Ok(Self { shared, kernels, variable_bytes: spirv.global_variable_size() })
    }

    /// Whether one build of a module can stand in for another. It must have no state that a kernel, the host or a
    /// script could see.
    pub(crate) fn may_be_shared(host: &Host, spirv: &weft_spirv::Module, options: BuildOptions) -> bool {
        let has_state = spirv.global_variable_size() > 0 || !spirv.host_variables().is_empty();
        !has_state && host.steering.script.is_none() && !is_watched(host, Tools::new(host, spirv, options))
    }

    pub fn kernel(&self, name: &str) -> Option<Arc<Kernel>> {
        let ((interface, kernel), entry) = self.kernels.get(name).zip(self.shared.lowered.module.function(name))?;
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

/// Whether someone wants to see the code being made, so that none may be reused.
fn is_watched(host: &Host, tools: Tools) -> bool {
    tools.are_present || weft_pipeline::STAGES.iter().chain(&STAGES).any(|stage| host.observer.wants(stage))
}

fn consumer(host @ &Host { isa, observer, .. }: &Host, tools: Tools) -> Consumer {
    let description = isa.0.target.description();
    // Without the instruction, code calls `fma` at its address in this process.
    let cache = Cache::open().filter(|_| description.has_fma && !is_watched(host, tools));
    Consumer {
        form: Form::Scalar,
        has_fma: description.has_fma,
        saturates_conversions: description.saturates_conversions,
        services: tools.services,
        observer,
        cache: cache.map(|cache| (cache, Key::of(&("CPU", isa.0.name, &isa.0.features)))),
    }
}
