//! Programs. A build checks and translates the module; machine code waits for a kernel's first launch.

use crate::gpu::{Current, Gpu};
use crate::info::max_allocation;
use crate::kernel::Kernel;
use crate::memory::{Allocation, Kind};
use crate::transfer;
use std::ffi::CStr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use weft_cache::{Cache, Key};
use weft_ir::{EntityRef, Form, Global};
use weft_pipeline::{BuildOptions, Consumer, Observer};
use weft_ptx::{Interface, MAX_PARAMETER_BYTES, SUB_GROUP_SIZES, Variables};
use weft_runtime::trace::{self, json};
use weft_runtime::{Code, DeviceKernel, DeviceProgram, Error, Flags, Result, Signature, bail, ensure, error};
use weft_spirv::Capability;

/// The stage that `WEFT_DUMP` calls a kernel's PTX.
pub const PTX_STAGE: &str = "ptx";

pub struct Program(Arc<Shared>);

/// What a program's kernels have in common.
pub struct Shared {
    pub gpu: &'static Gpu,
    source: Arc<weft_spirv::Module>,
    pub lowered: Arc<weft_pipeline::Program>,
    pub variables: Variables,
    storage: OnceLock<Storage>,
}

/// The block that holds the variables.
struct Storage {
    allocation: Allocation,
    /// The host's copy of its first contents, which hold the strings that kernels print.
    initial_bytes: Vec<u8>,
}

/// Shows the compiler's work to the trace.
struct Tracer;

impl Observer for Tracer {
    fn worked(&self, step: &str, kernel: &str, took: Duration) {
        let details = || json!({ "kernel": trace::demangle(kernel), "for": "CUDA" });
        trace::now().inspect(|now| trace::span("build", step, now - took.as_nanos() as u64, details()));
    }
}

impl Program {
    pub fn build(gpu: &'static Gpu, source: &Arc<weft_spirv::Module>, flags: Flags) -> Result<Self> {
        let enqueues = source.capabilities().contains(&Capability::DeviceEnqueue);
        ensure!(!enqueues, BuildProgramFailure, "the program needs device-side enqueue, which the device lacks");
        for kernel @ weft_spirv::Kernel { name, .. } in source.kernels() {
            if let Some(size) = kernel.required_sub_group_size.filter(|size| !SUB_GROUP_SIZES.contains(size)) {
                bail!(
                    BuildProgramFailure,
                    "{name} requires sub-groups of {size}, and the device has {SUB_GROUP_SIZES:?}"
                );
            }
            let fits = Interface::new(kernel).size <= MAX_PARAMETER_BYTES;
            ensure!(fits, BuildProgramFailure, "the arguments of {name} take over {MAX_PARAMETER_BYTES} bytes");
        }
        let shows_a_stage = weft_pipeline::STAGES.iter().chain(&[PTX_STAGE]).any(|stage| Tracer.wants(stage));
        let compiler = Key::of(&("CUDA", gpu.capability, gpu.driver_version));
        let cache = Cache::open().filter(|_| !shows_a_stage).map(|cache| (cache, compiler));
        let consumer = Consumer {
            form: Form::Thread,
            has_fma: true,
            saturates_conversions: true,
            services: Default::default(),
            observer: &Tracer,
            cache,
        };
        // Denormals cost a GPU nothing, so they are never flushed.
        let options = BuildOptions {
            relaxed_math: flags.contains(Flags::FAST_RELAXED_MATH),
            estimate_reciprocals: !flags.contains(Flags::CORRECTLY_ROUNDED_DIVIDE_SQRT),
            ..Default::default()
        };
        let lowered = weft_pipeline::Program::lower(source, options, consumer);
        let lowered = Arc::new(lowered.map_err(|cause| Error::new(Code::BuildProgramFailure, cause))?);
        let variables = Variables::new(&lowered.module);
        let (size, most) = (variables.size, max_allocation(gpu) as u64);
        ensure!(size <= most, BuildProgramFailure, "the program's variables take {size} bytes, of {most}");
        Ok(Self(Arc::new(Shared { gpu, source: source.clone(), lowered, variables, storage: OnceLock::new() })))
    }
}

impl DeviceProgram for Program {
    fn log(&self) -> &str {
        ""
    }

    fn variables_size(&self) -> usize {
        self.0.source.global_variable_size() as usize
    }

    fn host_variable(&self, index: usize) -> Option<usize> {
        let block = self.0.variables_address(&self.0.gpu.enter().ok()?).ok()?;
        Some(block + self.0.variables.offset(Global::new(index))? as usize)
    }

    fn kernel(&self, Signature { name, .. }: &Signature) -> Result<Arc<dyn DeviceKernel>> {
        let declared = self.0.source.kernels().iter().find(|kernel| kernel.name == *name);
        let found = declared.zip(self.0.lowered.module.function(name));
        let (declared, entry) = found.ok_or_else(|| error!(InvalidKernelName, "the program has no kernel {name:?}"))?;
        Ok(Arc::new(Kernel::new(self.0.clone(), entry, Interface::new(declared))))
    }
}

impl Shared {
    /// The first call allocates and initializes them.
    pub fn variables_address(&self, current: &Current) -> Result<usize> {
        let Variables { size, alignment, .. } = self.variables;
        if self.storage.get().is_none() && size > 0 {
            let kind = if self.source.host_variables().is_empty() { Kind::Device } else { Kind::shared(self.gpu) };
            let allocation = Allocation::new(current, kind, size as usize, alignment as usize)?;
            let initial_bytes = self.variables.initial_bytes(&self.lowered.module, allocation.address as u64);
            // SAFETY: the allocation is new, and as large as the bytes.
            unsafe { transfer::upload(self.gpu, allocation.address, initial_bytes.as_ptr() as usize, size as usize) }?;
            self.storage.get_or_init(|| Storage { allocation, initial_bytes });
        }
        Ok(self.storage.get().map_or(0, |storage| storage.allocation.address))
    }

    /// The literal that a kernel sees at this address.
    pub fn string_at(&self, address: u64) -> Option<&CStr> {
        let Storage { allocation, initial_bytes } = self.storage.get()?;
        Variables::string_at(initial_bytes, address.checked_sub(allocation.address as u64)?)
    }
}
