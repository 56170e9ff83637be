//! Kernels, and the state that a launch gives them.

use crate::list::Order;
use crate::program::Code;
use crate::ze::{self, Outcome, Owned};
use std::any::Any;
use std::ffi::CString;
use std::sync::{Arc, OnceLock};
use weft_runtime::{DeviceKernel, KernelFacts, Launch, Lock, NdRange, Result, ensure, error};

/// Any pointer that a kernel finds in memory may be followed.
const INDIRECT_ACCESS: u32 = ze::KERNEL_INDIRECT_ACCESS_FLAG_HOST
    | ze::KERNEL_INDIRECT_ACCESS_FLAG_DEVICE
    | ze::KERNEL_INDIRECT_ACCESS_FLAG_SHARED;

pub struct Kernel {
    instance: Instance,
    /// From the modules with `get_work_dim()` fixed at 2 and at 3.
    variants: [OnceLock<Result<Instance>>; 2],
    name: CString,
    facts: KernelFacts,
    /// Last, as a module must outlive its kernels.
    code: Arc<Code>,
}

/// A Level Zero kernel holds the arguments and sizes of its next launch, so it is locked until that is appended.
pub struct Instance(Lock<Owned<ze::Kernel>>);

/// An argument as Level Zero takes it.
pub enum Value<'a> {
    Bytes(&'a [u8]),
    Pointer(usize),
    Local(usize),
    Image(ze::Image),
    Sampler(ze::Sampler),
}

impl Kernel {
    pub fn new(code: Arc<Code>, name: &str) -> Result<Self> {
        let name = CString::new(name).map_err(|cause| error!(InvalidKernelName, "{cause}"))?;
        let instance = Instance::new(code.module(None)?, &name)?;
        // SAFETY: the kernel is live.
        let own = ze::get(|properties| unsafe { ze::zeKernelGetProperties(instance.0.lock().0, properties) })?;
        let sub_group = own.max_subgroup_size.max(1) as usize;
        let facts = KernelFacts {
            max_work_group_size: sub_group * own.max_num_subgroups.max(1) as usize,
            preferred_size_multiple: sub_group,
            local_memory: own.local_mem_size as usize,
            private_memory: own.private_mem_size as usize,
            spill_memory: own.spill_mem_size as usize,
        };
        Ok(Self { instance, variants: Default::default(), name, facts, code })
    }

    pub fn of(launch: &Launch) -> &Self {
        (&*launch.kernel as &dyn Any).downcast_ref().expect("a launch has the kernel of its queue's device")
    }

    /// A Level Zero launch has no number of dimensions, so a driver counts up to the last that is longer than 1.
    fn misreads_work_dim(&self, dimensions: usize, global: [usize; 3]) -> bool {
        self.code.reads_work_dim && dimensions > 1 && global[dimensions - 1] == 1
    }

    pub fn instance_for(&self, launch: &Launch) -> Result<&Instance> {
        if !self.misreads_work_dim(launch.dimensions, launch.global_size) {
            return Ok(&self.instance);
        }
        let create = || Instance::new(self.code.module(Some(launch.dimensions))?, &self.name);
        self.variants[launch.dimensions - 2].get_or_init(create).as_ref().map_err(Clone::clone)
    }
}

impl DeviceKernel for Kernel {
    fn facts(&self) -> &KernelFacts {
        &self.facts
    }

    fn sub_group_size(&self, _local_size: [usize; 3]) -> usize {
        self.facts.preferred_size_multiple
    }

    fn choose_local_size(&self, range: &NdRange) -> [usize; 3] {
        // What divides a factor of a size divides the size.
        let [width, height, depth] =
            range.global.map(|size| u32::try_from(size).unwrap_or(1 << size.trailing_zeros().min(31)));
        let kernel = self.instance.0.lock();
        // SAFETY: the kernel is live.
        let suggest =
            |[x, y, z]: &mut [u32; 3]| unsafe { ze::zeKernelSuggestGroupSize(kernel.0, width, height, depth, x, y, z) };
        let divides = |local: &[usize; 3]| (0..3).all(|axis| range.global[axis].checked_rem(local[axis]) == Some(0));
        ze::get(suggest).ok().map(|local| local.map(|size| size as usize)).filter(divides).unwrap_or([1; 3])
    }

    fn check_range(&self, range: &NdRange, local_size: [usize; 3]) -> Result {
        let (NdRange { dimensions, offset, global, .. }, device) = (*range, &self.code.gpu.properties);
        let most = if device.has_extension(ze::GLOBAL_OFFSET_EXP_NAME) { u32::MAX as usize } else { 0 };
        let in_reach = offset.iter().all(|&offset| offset <= most);
        ensure!(in_reach, InvalidGlobalOffset, "the device's driver takes offsets up to {most}, not {offset:?}");
        let most =
            [device.compute.max_group_count_x, device.compute.max_group_count_y, device.compute.max_group_count_z];
        let countable = (0..3).all(|axis| global[axis] / local_size[axis] <= most[axis] as usize);
        ensure!(countable, InvalidGlobalWorkSize, "{global:?} is more than {most:?} work-groups of {local_size:?}");
        // A variant would have variables of its own.
        ensure!(
            !self.misreads_work_dim(dimensions, global) || self.code.source.global_variable_size() == 0,
            InvalidWorkDimension,
            "the last dimension cannot be 1 long in a program that has both get_work_dim() and global variables"
        );
        Ok(())
    }
}

impl Instance {
    fn new(module: ze::Module, name: &CString) -> Result<Self> {
        let desc = ze::KernelDesc { p_kernel_name: name.as_ptr(), ..Default::default() };
        // SAFETY: the module is live, and the name outlives the call.
        unsafe {
            let kernel = Owned(ze::get(|kernel| ze::zeKernelCreate(module, &desc, kernel))?);
            ze::zeKernelSetIndirectAccess(kernel.0, INDIRECT_ACCESS)?;
            Ok(Self(Lock::new(kernel)))
        }
    }

    /// # Safety
    /// No other thread uses the list, and what the values refer to lives until the launch has ended.
    pub unsafe fn append(&self, list: ze::CommandList, launch: &Launch, values: &[Value], order: Order) -> Outcome {
        fn raw<T>(value: &T) -> (usize, *const u8) {
            (size_of::<T>(), std::ptr::from_ref(value).cast())
        }
        let [x, y, z] = launch.local_size.map(|size| size as u32);
        let [group_count_x, group_count_y, group_count_z] =
            [0, 1, 2].map(|axis| (launch.global_size[axis] / launch.local_size[axis]) as u32);
        let groups = ze::GroupCount { group_count_x, group_count_y, group_count_z };
        let kernel = self.0.lock();
        // SAFETY: the kernel is locked, each value has the size given with it, and the caller vouches for the rest.
        unsafe {
            for (index, value) in (0..).zip(values) {
                let (size, value) = match value {
                    Value::Bytes(bytes) => (bytes.len(), bytes.as_ptr()),
                    Value::Pointer(0) => (size_of::<usize>(), std::ptr::null()),
                    Value::Local(size) => (*size, std::ptr::null()),
                    Value::Pointer(address) => raw(address),
                    Value::Image(image) => raw(image),
                    Value::Sampler(sampler) => raw(sampler),
                };
                ze::zeKernelSetArgumentValue(kernel.0, index, size, value)?;
            }
            ze::zeKernelSetGroupSize(kernel.0, x, y, z)?;
            if Kernel::of(launch).code.gpu.properties.has_extension(ze::GLOBAL_OFFSET_EXP_NAME) {
                let [x, y, z] = launch.offset.map(|offset| offset as u32);
                ze::zeKernelSetGlobalOffsetExp(kernel.0, x, y, z)?;
            }
            let (signal, count, waits) = order.raw();
            ze::zeCommandListAppendLaunchKernel(list, kernel.0, &groups, signal, count, waits)
        }
    }
}
