//! Programs: from source, SPIR-V or binaries to one build per device.

mod binary;
mod executable;
mod kernel;
mod launch;
mod saved;
mod source;
mod variable;

pub use binary::{ArgumentSource, Binary, BinaryKind, KernelSource};
pub use executable::{Compiled, Executable, Parameter, Signature};
pub use kernel::{Argument, Binding, Bindings, Kernel, UsmKinds};
pub use launch::{Launch, NdRange};
pub use saved::Manifest;
pub use variable::VariableAccess;
pub use weft_spirv::ArgumentKind;

use crate::trace::{self, json};
use crate::{
    Code, Context, DeviceNode, Error, Header, Lock, Result, bail, ensure, error, object, on_large_stack, rank,
};
use opencl_sys as cl;
use saved::Archive;
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use weft_frontend::{Flags, Options};
use weft_spirv::Module;

pub struct Program {
    header: Header,
    pub devices: Vec<Arc<DeviceNode>>,
    origin: Origin,
    state: Lock<State, rank::Program>,
    pub context: Arc<Context>,
}

object!(Program, "program", InvalidProgram);

enum Origin {
    Source(Vec<u8>),
    Il {
        given: Vec<u8>,
        module: Arc<Module>,
        /// The size of each specialization constant, by its id.
        constant_sizes: OnceLock<BTreeMap<u32, usize>>,
    },
    /// By device.
    Binaries(Vec<Binary>),
    Link,
}

struct State {
    /// By device.
    builds: Vec<Build>,
    constants: BTreeMap<u32, Vec<u8>>,
    kernel_objects: usize,
}

#[derive(Clone, Default)]
pub struct Build {
    pub status: BuildStatus,
    pub options: String,
    pub log: String,
    pub binary: Option<Arc<Binary>>,
    pub executable: Option<Arc<Executable>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(i32)]
pub enum BuildStatus {
    #[default]
    None = cl::CL_BUILD_NONE,
    InProgress = cl::CL_BUILD_IN_PROGRESS,
    Error = cl::CL_BUILD_ERROR,
    Success = cl::CL_BUILD_SUCCESS,
}

/// The reason of a failed step is its part of the build log.
fn failure(cause: impl std::fmt::Display) -> Error {
    error!(BuildProgramFailure, "error: {cause}\n")
}

impl Program {
    fn new(context: &Arc<Context>, devices: Vec<Arc<DeviceNode>>, origin: Origin) -> Arc<Self> {
        let build = |index: usize| match &origin {
            Origin::Binaries(binaries) => Build { binary: Some(binaries[index].clone().into()), ..Build::default() },
            _ => Build::default(),
        };
        let state =
            State { builds: (0..devices.len()).map(build).collect(), constants: BTreeMap::new(), kernel_objects: 0 };
        Arc::new(Self {
            header: Header::new::<Self>(),
            devices,
            origin,
            state: Lock::new(state),
            context: context.clone(),
        })
    }

    pub fn from_source(context: &Arc<Context>, source: Vec<u8>) -> Arc<Self> {
        Self::new(context, context.devices.clone(), Origin::Source(source))
    }

    pub fn from_il(context: &Arc<Context>, il: &[u8]) -> Result<Arc<Self>> {
        let module = Module::from_bytes(il).map_err(|cause| error!(InvalidValue, "{cause}"))?.into();
        Ok(Self::new(
            context,
            context.devices.clone(),
            Origin::Il { given: il.to_vec(), module, constant_sizes: OnceLock::new() },
        ))
    }

    pub fn from_binaries(context: &Arc<Context>, devices: Vec<Arc<DeviceNode>>, binaries: Vec<Binary>) -> Arc<Self> {
        Self::new(context, devices, Origin::Binaries(binaries))
    }

    pub fn source(&self) -> Option<&[u8]> {
        if let Origin::Source(source) = &self.origin { Some(source) } else { None }
    }

    pub fn il(&self) -> Option<&[u8]> {
        if let Origin::Il { given, .. } = &self.origin { Some(given) } else { None }
    }

    /// Sets a specialization constant for the builds to come.
    pub fn specialize(&self, id: u32, value: &[u8]) -> Result {
        let Origin::Il { module, constant_sizes, .. } = &self.origin else {
            bail!(InvalidProgram, "the program is not from SPIR-V")
        };
        let sizes = constant_sizes
            .get_or_init(|| module.spec_constants().iter().map(|constant| (constant.id, constant.size)).collect());
        let size = *sizes.get(&id).ok_or_else(|| error!(InvalidSpecId, "there is no specialization constant {id}"))?;
        ensure!(size == value.len(), InvalidValue, "constant {id} has {size} bytes, not {}", value.len());
        self.state.lock().constants.insert(id, value.to_vec());
        Ok(())
    }

    /// One for each of [`Self::devices`].
    pub fn builds(&self) -> Vec<Build> {
        self.state.lock().builds.clone()
    }

    fn index_of(&self, device: &DeviceNode) -> Result<usize> {
        device.position_in(&self.devices).ok_or_else(|| error!(InvalidDevice, "the device is not one of the program's"))
    }

    /// A sub-device that has no build of its own has its parent's.
    pub fn build_for(&self, device: &DeviceNode) -> Result<Build> {
        let (own, builds) = (self.index_of(device)?, &self.state.lock().builds);
        let mut inherited = device.lineage().filter_map(|device| Some(&builds[device.position_in(&self.devices)?]));
        Ok(inherited.find(|build| build.status != BuildStatus::None).unwrap_or(&builds[own]).clone())
    }

    /// By device, of which at least one has one.
    fn executables(&self) -> Result<Vec<Option<Arc<Executable>>>> {
        let all: Vec<_> = self.state.lock().builds.iter().map(|build| build.executable.clone()).collect();
        ensure!(all.iter().any(Option::is_some), InvalidProgramExecutable, "the program has not been built");
        Ok(all)
    }

    /// The kernels that every executable has.
    pub fn kernel_names(&self) -> Result<Vec<String>> {
        let built: Vec<_> = self.executables()?.into_iter().flatten().collect();
        Ok(built[0].kernel_names().filter(|name| built.iter().all(|other| other.has_kernel(name))).cloned().collect())
    }

    /// Builds an executable for `devices`, or for all if that is empty.
    pub fn build(&self, devices: &[Arc<DeviceNode>], text: &str) -> Result {
        ensure!(!matches!(self.origin, Origin::Link), InvalidOperation, "a linked program cannot be built again");
        let options = Options::parse(text).map_err(|cause| error!(InvalidBuildOptions, "{cause}"));
        self.run(devices, text, options, Code::BuildProgramFailure, |index, options, log| {
            let binary = match &self.origin {
                Origin::Binaries(given) => Binary { flags: given[index].flags | options.flags, ..given[index].clone() },
                _ => self.translate(
                    index,
                    text,
                    &Options { flags: options.flags | Flags::WHOLE_PROGRAM, ..options.clone() },
                    &[],
                    log,
                )?,
            };
            Ok(Some(Binary { kind: BinaryKind::Executable, ..binary }))
        })
    }

    /// Compiles an object for `devices`, or for all if that is empty.
    pub fn compile(&self, devices: &[Arc<DeviceNode>], text: &str, headers: &[(String, Arc<Self>)]) -> Result {
        ensure!(self.source().or(self.il()).is_some(), InvalidOperation, "the program has neither source nor SPIR-V");
        let mut embedded = Vec::new();
        for (name, program) in headers {
            self.context.check_owns(&program.context, "header")?;
            let source = program.source().ok_or_else(|| error!(InvalidOperation, "header {name:?} has no source"))?;
            embedded.push(weft_frontend::Header { name, source });
        }
        let options = Options::parse(text).map_err(|cause| error!(InvalidCompilerOptions, "{cause}"));
        self.run(devices, text, options, Code::CompileProgramFailure, |index, options, log| {
            self.translate(index, text, options, &embedded, log).map(Some)
        })
    }

    /// Links objects and libraries. If the link is tried and fails, there is still a program, which has the log.
    pub fn link(
        context: &Arc<Context>,
        devices: Vec<Arc<DeviceNode>>,
        text: &str,
        inputs: &[Arc<Self>],
    ) -> Result<(Arc<Self>, Result)> {
        let devices = if devices.is_empty() { context.devices.clone() } else { devices };
        let options = Options::parse_link(text).map_err(|cause| error!(InvalidLinkerOptions, "{cause}"))?;
        inputs.iter().try_for_each(|input| context.check_owns(&input.context, "input program"))?;
        let mut parts = Vec::new();
        for device in &devices {
            context.domain_of(device)?;
            let binaries = inputs.iter().filter_map(|input| input.build_for(device).ok()?.binary);
            let linkable: Vec<_> = binaries.filter(|binary| binary.kind != BinaryKind::Executable).collect();
            let (found, all) = (linkable.len(), inputs.len());
            ensure!(
                [0, all].contains(&found),
                InvalidOperation,
                "only {found} of {all} inputs are objects or libraries"
            );
            parts.push(linkable);
        }
        ensure!(parts.iter().any(|parts| !parts.is_empty()), InvalidOperation, "no input is an object or a library");
        let program = Self::new(context, devices, Origin::Link);
        let result = program.run(&[], text, Ok(options), Code::LinkProgramFailure, |index, options, _| {
            (!parts[index].is_empty()).then(|| link_binaries(&parts[index], options.flags)).transpose()
        });
        Ok((program, result))
    }

    /// Makes an object from the program's source or SPIR-V. `text` is what `options` were parsed from.
    fn translate(
        &self,
        index: usize,
        text: &str,
        options: &Options,
        headers: &[weft_frontend::Header],
        log: &mut String,
    ) -> Result<Binary> {
        let (module, sources) = if let Origin::Il { module, .. } = &self.origin {
            let constants: Vec<_> = self.state.lock().constants.clone().into_iter().collect();
            let specialized = (!constants.is_empty()).then(|| module.specialize(&constants)).transpose();
            (specialized.map_err(failure)?.map_or_else(|| module.clone(), Arc::new), Vec::new())
        } else {
            let (source, target) = (self.source().unwrap_or_default(), self.devices[index].info().target());
            Archive::open().inspect(|archive| archive.keep_source(source, text, options, target, headers));
            let checked = crate::check::settings().map(|settings| {
                let mut flags = options.flags | Flags::QUOTE_SOURCE | Flags::MEMBER_BOUNDS;
                flags.set(Flags::STRICT_BOUNDS, settings.strict);
                Options { flags, ..options.clone() }
            });
            let unit = source::compile(source, checked.as_ref().unwrap_or(options), target, headers)?;
            *log = unit.log;
            (Module::from_words(unit.spirv).map_err(failure)?.into(), unit.kernels)
        };
        Ok(Binary { kind: BinaryKind::Object, module, flags: options.flags, sources })
    }

    /// Runs one step for each device: `make` gives its binary, and if that is an executable the device builds it.
    fn run(
        &self,
        devices: &[Arc<DeviceNode>],
        text: &str,
        options: Result<Options>,
        failed: Code,
        make: impl Fn(usize, &Options, &mut String) -> Result<Option<Binary>>,
    ) -> Result {
        let devices = if devices.is_empty() { &self.devices } else { devices };
        let indices = devices.iter().map(|device| self.index_of(device)).collect::<Result<Vec<_>>>()?;
        let mut state = self.state.lock();
        ensure!(state.kernel_objects == 0, InvalidOperation, "the program has {} kernel objects", state.kernel_objects);
        let idle = indices.iter().all(|&index| state.builds[index].status != BuildStatus::InProgress);
        ensure!(idle, InvalidOperation, "the program is being built");
        for &index in &indices {
            state.builds[index] = Build { status: BuildStatus::InProgress, ..Build::default() };
        }
        drop(state);

        let mut result = options.as_ref().map(drop).map_err(Error::clone);
        for index in indices {
            let mut build = Build { options: text.to_owned(), ..Build::default() };
            let outcome = on_large_stack(|| {
                let options = options.as_ref().map_err(|error| failure(error.reason()))?;
                let Some(binary) = make(index, options, &mut build.log)? else { return Ok(()) };
                if binary.kind == BinaryKind::Executable {
                    if let Some(archive) = Archive::open().filter(|_| self.source().is_none()) {
                        archive.keep_module(binary.module.words(), binary.flags.to_options());
                    }
                    let (start, executable) = (trace::now(), Executable::new(&self.devices[index], &binary));
                    start.inspect(|&start| trace::span("build", "build for device", start, json!({ "options": text })));
                    let executable = executable.map_err(|error| failure(error.reason()))?;
                    build.log += executable.log();
                    build.executable = Some(executable.into());
                }
                (build.status, build.binary) = (BuildStatus::Success, Some(binary.into()));
                Ok(())
            });
            if let Err(error) = outcome {
                build.status = BuildStatus::Error;
                build.log += error.reason();
                result = result.and(Err(error.with_code(failed)));
            }
            self.state.lock().builds[index] = build;
        }
        result
    }
}

fn link_binaries(parts: &[Arc<Binary>], flags: Flags) -> Result<Binary> {
    let modules: Vec<_> = parts.iter().map(|part| &*part.module).collect();
    // A liberty with arithmetic is taken only if every part allows it, or the link does.
    let shared = parts.iter().fold(Flags::all(), |shared, part| shared & part.flags);
    Ok(Binary {
        kind: if flags.contains(Flags::CREATE_LIBRARY) { BinaryKind::Library } else { BinaryKind::Executable },
        module: weft_spirv::link(&modules).map_err(failure)?.into(),
        flags: (shared | flags) - Flags::CREATE_LIBRARY,
        sources: parts.iter().flat_map(|part| part.sources.iter().cloned()).collect(),
    })
}
