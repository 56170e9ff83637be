//! A launch: a kernel's code, a checked range, and the arguments as they were when it was enqueued.

use super::{Argument, Bindings, Compiled, Kernel, UsmKinds};
use crate::trace::Label;
use crate::{Command, Context, DeviceInfo, DeviceKernel, Memory, OnDeviceQueues, Queue, Result, bail, check, ensure};
use std::ops::Range;
use std::sync::Arc;

/// A range as the application asks for it. Unused dimensions have an offset of 0 and sizes of 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NdRange {
    pub dimensions: usize,
    pub offset: [usize; 3],
    pub global: [usize; 3],
    pub local: Option<[usize; 3]>,
}

#[derive(Clone)]
pub struct Launch {
    pub kernel: Arc<dyn DeviceKernel>,
    pub context: Arc<Context>,
    pub dimensions: usize,
    pub offset: [usize; 3],
    /// Not empty, and with a product that fits a `usize`.
    pub global_size: [usize; 3],
    pub local_size: [usize; 3],
    pub arguments: Vec<Argument>,
    /// Buffers that the kernel reaches by their device addresses, or by pointers that it has captured.
    pub indirect: Vec<Arc<Memory>>,
    /// The SVM and USM that it reaches by pointers in memory. Only a context that has a heap lists them.
    pub indirect_allocations: Vec<Range<usize>>,
    /// The kinds of USM that it may reach all of in that way.
    pub indirect_usm: UsmKinds,
    /// In checked mode, what the host had mapped when the launch was enqueued.
    pub maps: Option<check::Maps>,
    /// Present if the kernel [enqueues](DeviceKernel::enqueues).
    pub on_device_queues: Option<Arc<OnDeviceQueues>>,
    pub(crate) label: Option<Label>,
}

impl Kernel {
    /// The command that runs the kernel. An empty range is valid, and has nothing to do.
    pub fn launch(&self, queue: &Queue, bindings: &Bindings, range: &NdRange) -> Result<Command> {
        queue.context.check_owns(&self.program.context, "kernel")?;
        let (compiled, info) = (self.compiled_for(&queue.device)?, queue.device.info());
        let arguments = self.arguments(queue, bindings)?;
        let NdRange { dimensions, offset, global, .. } = *range;
        let in_reach = (0..3).all(|axis| offset[axis].checked_add(global[axis]).is_some());
        ensure!(in_reach, InvalidGlobalOffset, "offset {offset:?} and size {global:?} overflow");
        if global.contains(&0) {
            return Ok(Command::Nothing);
        }
        let countable = global.into_iter().try_fold(1, usize::checked_mul).is_some();
        ensure!(countable, InvalidGlobalWorkSize, "the work-items of {global:?} cannot be counted");
        let local_size = local_size(compiled, info, range)?;
        compiled.code.check_range(range, local_size)?;
        let (needed, most) =
            (bindings.local_memory().saturating_add(compiled.code.facts().local_memory), info.local_memory);
        ensure!(needed <= most, OutOfResources, "the kernel needs {needed} bytes of local memory, of {most}");

        let (mut indirect, mut indirect_allocations) = (Vec::new(), Vec::new());
        if !queue.context.heaps.is_empty() {
            let buffer_at = |&address: &usize| queue.context.allocations.buffer_at(queue.domain, address);
            indirect.extend(bindings.indirect.iter().filter_map(buffer_at));
            for (index, argument) in (0..).zip(&arguments) {
                if let Argument::Pointer { address, allocation: None } = argument {
                    let is_refused = bindings.system_svm.contains(&index) && !info.reaches_system_memory();
                    ensure!(!is_refused, InvalidOperation, "the device cannot reach system memory at {address:#x}");
                    indirect.extend(buffer_at(address));
                }
            }
            let listed = bindings.indirect_svm.iter().chain(&bindings.indirect_usm);
            indirect_allocations.extend(listed.filter_map(|&address| queue.context.allocation_around(address)));
        }
        let (kernel, label) = (compiled.code.clone(), compiled.label.clone());
        let on_device_queues = kernel.enqueues().then(|| Arc::new(queue.context.on_device_queues_of(&queue.device)));
        Ok(Command::Launch(Launch {
            kernel,
            context: queue.context.clone(),
            dimensions,
            offset,
            global_size: global,
            local_size,
            arguments,
            indirect,
            indirect_allocations,
            indirect_usm: bindings.any_usm,
            maps: check::open_maps(),
            on_device_queues,
            label,
        }))
    }

    fn arguments(&self, queue: &Queue, bindings: &Bindings) -> Result<Vec<Argument>> {
        let name = &self.signature.name;
        let mut arguments = Vec::with_capacity(bindings.arguments.len());
        for (index, binding) in bindings.arguments.iter().enumerate() {
            let Some(binding) = binding else {
                bail!(InvalidKernelArgs, "argument {index} of kernel {name:?} has not been set");
            };
            let Some(argument) = binding.upgrade() else {
                bail!(InvalidKernelArgs, "argument {index} of kernel {name:?} has been released");
            };
            if let Argument::Memory { memory, .. } = &argument {
                queue.check_memory(memory)?;
            }
            arguments.push(argument);
        }
        Ok(arguments)
    }
}

fn local_size(compiled: &Compiled, info: &DeviceInfo, range: &NdRange) -> Result<[usize; 3]> {
    let (required, sub_groups) = (compiled.signature.required_local_size, compiled.signature.required_sub_groups);
    let Some(local) = range.local.or(required).or_else(|| compiled.local_size_for(sub_groups?)) else {
        return Ok(compiled.code.choose_local_size(range));
    };
    let (global, most) = (range.global, compiled.max_work_group_size);
    let as_required = required.is_none_or(|required| required == local);
    ensure!(
        as_required,
        InvalidWorkGroupSize,
        "local size {local:?} is not the required {:?}",
        required.unwrap_or(local)
    );
    let fits = (0..3).all(|axis| local[axis] <= info.max_local_sizes[axis]);
    ensure!(fits, InvalidWorkItemSize, "local size {local:?} exceeds {:?}", info.max_local_sizes);
    let items = local.into_iter().fold(1, usize::saturating_mul);
    ensure!((1..=most).contains(&items), InvalidWorkGroupSize, "local size {local:?} is not 1 to {most} work-items");
    let divides = || (0..3).all(|axis| global[axis] % local[axis] == 0);
    ensure!(
        !compiled.uniform_work_groups || divides(),
        InvalidWorkGroupSize,
        "local size {local:?} does not divide {global:?}"
    );
    if let Some(count) = sub_groups {
        let consistent = compiled.sub_group_count(local) == count;
        ensure!(consistent, InvalidWorkGroupSize, "local size {local:?} does not make the required {count} sub-groups");
    }
    Ok(local)
}
