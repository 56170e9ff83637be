//! Kernel objects and their arguments.

use super::{Compiled, Parameter, Program, Signature};
use crate::{DeviceNode, Header, Lock, Memory, Result, Sampler, SamplerMode, bail, ensure, error, object};
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::{Arc, MutexGuard, Weak};

pub struct Kernel {
    header: Header,
    pub signature: Arc<Signature>,
    /// By device of the program.
    compiled: Vec<Option<Arc<Compiled>>>,
    bindings: Lock<Bindings>,
    pub program: Arc<Program>,
}

object!(Kernel, "kernel", InvalidKernel);

/// The value of an argument. It does not keep a memory object alive.
#[derive(Clone)]
pub enum Binding {
    Bytes(SmallVec<[u8; 16]>),
    Memory(Weak<Memory>),
    /// With the allocation that it points into, if that is known.
    Pointer {
        address: usize,
        allocation: Option<Range<usize>>,
    },
    Local(usize),
    Sampler(SamplerMode),
}

impl Binding {
    pub const NULL: Self = Self::Pointer { address: 0, allocation: Some(0..0) };
}

#[derive(Clone)]
pub struct Bindings {
    pub(super) arguments: Vec<Option<Binding>>,
    /// Device addresses that the kernel may find in memory.
    pub indirect: Vec<usize>,
}

impl Bindings {
    /// `index` is one that the kernel has checked.
    pub fn set(&mut self, index: u32, binding: Binding) {
        self.arguments[index as usize] = Some(binding);
    }

    pub fn are_complete(&self) -> bool {
        self.arguments.iter().all(Option::is_some)
    }

    /// The bytes of the local arguments.
    pub fn local_memory(&self) -> usize {
        let size = |binding: &Option<Binding>| if let Some(Binding::Local(size)) = binding { *size } else { 0 };
        self.arguments.iter().map(size).fold(0, usize::saturating_add)
    }
}

impl Kernel {
    pub fn new(program: &Arc<Program>, name: &str) -> Result<Arc<Self>> {
        let executables = program.executables()?;
        let compiled = executables.iter().map(|executable| executable.as_ref()?.kernel(name));
        let compiled = compiled.map(Option::transpose).collect::<Result<Vec<_>>>()?;
        let Some(first) = compiled.iter().flatten().next() else {
            bail!(InvalidKernelName, "the program has no kernel {name:?}");
        };
        let signature = first.signature.clone();
        let alike = compiled.iter().flatten().filter(|other| other.signature.parameters == signature.parameters);
        let everywhere = alike.count() == executables.iter().flatten().count();
        ensure!(everywhere, InvalidKernelDefinition, "kernel {name:?} is not the same on every device");
        let bindings = Bindings { arguments: vec![None; signature.parameters.len()], indirect: Vec::new() };
        Ok(Self::attach(program, signature, compiled, bindings))
    }

    /// Another kernel object, with the same arguments.
    pub fn duplicate(&self) -> Arc<Self> {
        let bindings = self.bindings().clone();
        Self::attach(&self.program, self.signature.clone(), self.compiled.clone(), bindings)
    }

    fn attach(
        program: &Arc<Program>,
        signature: Arc<Signature>,
        compiled: Vec<Option<Arc<Compiled>>>,
        bindings: Bindings,
    ) -> Arc<Self> {
        program.state.lock().kernel_objects += 1;
        Arc::new(Self {
            header: Header::new::<Self>(),
            signature,
            compiled,
            bindings: Lock::new(bindings),
            program: program.clone(),
        })
    }

    pub fn bindings(&self) -> MutexGuard<'_, Bindings> {
        self.bindings.lock()
    }

    #[inline]
    pub fn compiled_for(&self, device: &DeviceNode) -> Result<&Compiled> {
        let own = |device: &DeviceNode| self.compiled[device.position_in(&self.program.devices)?].as_deref();
        device
            .lineage()
            .find_map(own)
            .ok_or_else(|| error!(InvalidProgramExecutable, "the program is not built for the device"))
    }

    pub fn parameter(&self, index: u32) -> Result<&Parameter> {
        let Signature { name, parameters, .. } = &*self.signature;
        let missing =
            || error!(InvalidArgIndex, "kernel {name:?} has {} arguments, not one at {index}", parameters.len());
        parameters.get(index as usize).ok_or_else(missing)
    }

    pub fn memory_binding(&self, index: u32, memory: &Arc<Memory>) -> Result<Binding> {
        self.program.context.check_owns(&memory.context, "memory object")?;
        match (*self.parameter(index)?, &memory.image, memory.flags) {
            (Parameter::Pointer { .. }, None, _) => {}
            (Parameter::Image { readable, writable }, Some(_), flags) => {
                let allowed = (!readable || flags.kernels_read()) && (!writable || flags.kernels_write());
                ensure!(
                    allowed,
                    InvalidArgValue,
                    "the access of argument {index} does not suit an image with {flags:?}"
                );
            }
            _ => bail!(InvalidMemObject, "argument {index} does not take this kind of memory object"),
        }
        Ok(Binding::Memory(Arc::downgrade(memory)))
    }

    pub fn sampler_binding(&self, sampler: &Sampler) -> Result<Binding> {
        self.program.context.check_owns(&sampler.context, "sampler")?;
        Ok(Binding::Sampler(sampler.mode))
    }

    /// For SVM, USM, system memory or a buffer's device address.
    pub fn pointer_binding(&self, index: u32, address: usize) -> Result<Binding> {
        let is_pointer = matches!(self.parameter(index)?, Parameter::Pointer { .. });
        ensure!(is_pointer, InvalidArgValue, "argument {index} is not a pointer to global or constant memory");
        Ok(Binding::Pointer { address, allocation: self.program.context.allocation_around(address) })
    }
}

impl Drop for Kernel {
    fn drop(&mut self) {
        self.program.state.lock().kernel_objects -= 1;
    }
}
