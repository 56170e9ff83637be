//! Kernel objects and their arguments.

use super::{Compiled, Parameter, Program, Signature};
use crate::{DeviceNode, Guard, Header, Lock, Memory, Result, Sampler, SamplerMode, bail, ensure, error, object, rank};
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::{Arc, Weak};
use weft_spirv::{AccessQualifier, ArgumentKind};

pub struct Kernel {
    header: Header,
    pub signature: Arc<Signature>,
    /// By device of the program.
    compiled: Vec<Option<Arc<Compiled>>>,
    bindings: Lock<Bindings, rank::Arguments>,
    pub program: Arc<Program>,
}

object!(Kernel, "kernel", InvalidKernel);

/// The value of a kernel's argument, which refers to a memory object by an `M`. A launch keeps its objects alive.
#[derive(Clone)]
pub enum Argument<M = Arc<Memory>> {
    Bytes(SmallVec<[u8; 16]>),
    Memory {
        memory: M,
        /// Whether the parameter's type lets the kernel write to it.
        writable: bool,
    },
    /// With the allocation that it points into, if that is known.
    Pointer {
        address: usize,
        allocation: Option<Range<usize>>,
    },
    /// So many bytes of local memory.
    Local(usize),
    Sampler(SamplerMode),
}

/// An argument as a kernel object holds it, which does not keep a memory object alive.
pub type Binding = Argument<Weak<Memory>>;

impl Binding {
    pub const NULL: Self = Self::Pointer { address: 0, allocation: Some(0..0) };

    /// The argument for a launch, unless its memory object is gone.
    #[inline]
    pub(super) fn upgrade(&self) -> Option<Argument> {
        Some(match self {
            Self::Bytes(bytes) => Argument::Bytes(SmallVec::from_slice(bytes)),
            Self::Memory { memory, writable } => Argument::Memory { memory: memory.upgrade()?, writable: *writable },
            Self::Pointer { address, allocation } => {
                Argument::Pointer { address: *address, allocation: allocation.clone() }
            }
            &Self::Local(size) => Argument::Local(size),
            &Self::Sampler(mode) => Argument::Sampler(mode),
        })
    }
}

#[derive(Clone, Default)]
pub struct Bindings {
    pub(super) arguments: Vec<Option<Binding>>,
    /// Device addresses that the kernel may find in memory.
    pub indirect: Vec<usize>,
    /// Pointers into the SVM, and into the USM, that it may find in memory. The application sets each list as a whole.
    pub indirect_svm: Vec<usize>,
    pub indirect_usm: Vec<usize>,
    /// The kinds of USM that it may find any pointer to.
    pub any_usm: UsmKinds,
    /// The arguments that were set as SVM, but point to the host's own memory.
    pub(super) system_svm: Vec<u32>,
}

#[derive(Clone, Copy, Default)]
pub struct UsmKinds {
    pub host: bool,
    pub device: bool,
    pub shared: bool,
}

impl Bindings {
    /// `index` is one that the kernel has checked.
    pub fn set(&mut self, index: u32, binding: Binding) {
        self.arguments[index as usize] = Some(binding);
        self.system_svm.retain(|&other| other != index);
    }

    /// Sets a pointer that the device must be able to follow. USM's pointers, unlike SVM's, may have any value.
    pub fn set_svm(&mut self, index: u32, binding: Binding) {
        let is_system = matches!(binding, Binding::Pointer { allocation: None, .. });
        self.set(index, binding);
        self.system_svm.extend(is_system.then_some(index));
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
        let alike = compiled.iter().flatten().filter(|other| other.signature.has_parameters_of(&signature));
        let everywhere = alike.count() == executables.iter().flatten().count();
        ensure!(everywhere, InvalidKernelDefinition, "kernel {name:?} is not the same on every device");
        let bindings = Bindings { arguments: vec![None; signature.parameters.len()], ..Bindings::default() };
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

    pub fn bindings(&self) -> Guard<'_, Bindings> {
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
        let writable = match (self.parameter(index)?.kind, &memory.image, memory.flags) {
            // `const` can be cast away, so only the address space shows that memory is not written.
            (ArgumentKind::Global, _, flags) if memory.is_buffer() => {
                let is_allowed = !flags.is_immutable() || self.parameter(index)?.is_const;
                ensure!(is_allowed, InvalidArgValue, "the buffer is immutable, and argument {index} is not const");
                true
            }
            (ArgumentKind::Constant, ..) if memory.is_buffer() => false,
            // To read a pipe changes it too.
            (ArgumentKind::Pipe, ..) if memory.pipe.is_some() => true,
            (ArgumentKind::Image(image), Some(_), flags) => {
                let readable = image.access != AccessQualifier::WriteOnly;
                let writable = image.access != AccessQualifier::ReadOnly;
                let allowed = (!readable || flags.kernels_read()) && (!writable || flags.kernels_write());
                ensure!(
                    allowed,
                    InvalidArgValue,
                    "the access of argument {index} does not suit an image with {flags:?}"
                );
                writable
            }
            _ => bail!(InvalidMemObject, "argument {index} does not take this kind of memory object"),
        };
        Ok(Binding::Memory { memory: Arc::downgrade(memory), writable })
    }

    pub fn sampler_binding(&self, sampler: &Sampler) -> Result<Binding> {
        self.program.context.check_owns(&sampler.context, "sampler")?;
        Ok(Binding::Sampler(sampler.mode))
    }

    pub fn queue_binding(&self, queue: &crate::Queue) -> Result<Binding> {
        let own = queue.on_device.as_ref().filter(|_| Arc::ptr_eq(&queue.context, &self.program.context));
        let own =
            own.ok_or_else(|| error!(InvalidDeviceQueue, "the queue is no on-device queue of the kernel's context"))?;
        Ok(Binding::Bytes(SmallVec::from_slice(&own.id.to_ne_bytes())))
    }

    /// For SVM, USM, system memory or a buffer's device address.
    pub fn pointer_binding(&self, index: u32, address: usize) -> Result<Binding> {
        let is_pointer = matches!(self.parameter(index)?.kind, ArgumentKind::Global | ArgumentKind::Constant);
        ensure!(is_pointer, InvalidArgValue, "argument {index} is not a pointer to global or constant memory");
        Ok(Binding::Pointer { address, allocation: self.program.context.allocation_around(address) })
    }
}

impl Drop for Kernel {
    fn drop(&mut self) {
        self.program.state.lock().kernel_objects -= 1;
    }
}
