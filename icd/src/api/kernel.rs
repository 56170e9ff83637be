//! Kernels: creation, arguments and queries.

use super::DEVICE_ADDRESSES;
use super::prelude::*;

pub fn clCreateKernel(program: Handle<Program>, name: In<c_char>) -> Result<Arc<Kernel>> {
    let program = program.get()?;
    let name = name.text().ok_or_else(|| error!(InvalidValue, "kernel_name is null"))?;
    Kernel::new(&program, &String::from_utf8_lossy(name))
}

pub fn clCreateKernelsInProgram(
    program: Handle<Program>,
    room: u32,
    kernels: Out<Handle<Kernel>>,
    count: Out<u32>,
) -> Result {
    let program = program.get()?;
    let names = program.kernel_names()?;
    if !kernels.is_null() {
        ensure!(names.len() <= room as usize, InvalidValue, "there is room for {room} of {} kernels", names.len());
        let made = names.iter().map(|name| Kernel::new(&program, name)).collect::<Result<Vec<_>>>()?;
        kernels.write_each(made.into_iter().map(Handle::new));
    }
    count.write(names.len() as u32);
    Ok(())
}

pub fn clCloneKernel(kernel: Handle<Kernel>) -> Result<Arc<Kernel>> {
    Ok(kernel.get()?.duplicate())
}

pub fn clRetainKernel(kernel: Handle<Kernel>) -> Result {
    kernel.retain()
}

pub fn clReleaseKernel(kernel: Handle<Kernel>) -> Result {
    kernel.release()
}

/// Reads the value of `clSetKernelArg`, as the parameter's type says.
#[inline]
pub fn binding(kernel: &Kernel, index: u32, size: usize, value: In<c_void>) -> Result<Binding> {
    let Parameter { kind, size: expected, .. } = *kernel.parameter(index)?;
    ensure!(
        size == expected || kind == ArgumentKind::Local,
        InvalidArgSize,
        "argument {index} has {expected} bytes, not {size}"
    );
    match kind {
        ArgumentKind::Local => {
            ensure!(value.is_null(), InvalidArgValue, "argument {index} is local, and takes only a size");
            Ok(Binding::Local(size))
        }
        ArgumentKind::Value => Ok(Binding::Bytes(
            value.bytes(size, "the value").map_err(|error| error.with_code(Code::InvalidArgValue))?.into(),
        )),
        ArgumentKind::Sampler => kernel.sampler_binding(&*handle_at(value).get()?),
        ArgumentKind::Queue => {
            kernel.queue_binding(&*handle_at(value).get().map_err(|error| error.with_code(Code::InvalidDeviceQueue))?)
        }
        ArgumentKind::Global | ArgumentKind::Constant if handle_at::<Memory>(value).is_null() => Ok(Binding::NULL),
        _ => kernel.memory_binding(index, &*handle_at(value).get()?),
    }
}

/// A null pointer counts as pointing to a null handle.
fn handle_at<T: Object>(value: In<c_void>) -> Handle<T> {
    if value.is_null() { Handle::NULL } else { value.cast().read("the value").unwrap_or(Handle::NULL) }
}

pub fn clSetKernelArg(kernel: Handle<Kernel>, index: u32, size: usize, value: In<c_void>) -> Result {
    let kernel = kernel.get()?;
    let binding = binding(&kernel, index, size, value)?;
    kernel.bindings().set(index, binding);
    Ok(())
}

fn check_feature(kernel: &Kernel, name: &str, has: impl Fn(&DeviceInfo) -> bool) -> Result {
    ensure!(kernel.program.context.any_device(has), InvalidOperation, "no device supports {name}");
    Ok(())
}

fn check_device_addresses(kernel: &Kernel) -> Result {
    check_feature(kernel, DEVICE_ADDRESSES, |info| info.has_extension(DEVICE_ADDRESSES))
}

fn set_pointer(kernel: &Kernel, index: u32, address: usize) -> Result {
    let binding = kernel.pointer_binding(index, address)?;
    kernel.bindings().set(index, binding);
    Ok(())
}

pub fn clSetKernelArgSVMPointer(kernel: Handle<Kernel>, index: u32, pointer: In<c_void>) -> Result {
    let kernel = kernel.get()?;
    check_feature(&kernel, "SVM", |info| info.svm != 0)?;
    let binding = kernel.pointer_binding(index, pointer.address())?;
    kernel.bindings().set_svm(index, binding);
    Ok(())
}

pub fn clSetKernelArgMemPointerINTEL(kernel: Handle<Kernel>, index: u32, pointer: In<c_void>) -> Result {
    set_pointer(&*kernel.get()?, index, pointer.address())
}

pub fn clSetKernelArgDevicePointerEXT(kernel: Handle<Kernel>, index: u32, address: u64) -> Result {
    let kernel = kernel.get()?;
    check_device_addresses(&kernel)?;
    set_pointer(&kernel, index, address as usize).map_err(|error| error.with_code(Code::InvalidArgIndex))
}

/// Applies a setting of `clSetKernelExecInfo`.
pub fn set_exec_info(kernel: &Kernel, bindings: &mut Bindings, name: u32, size: usize, value: In<c_void>) -> Result {
    let addresses = || {
        let whole = size.is_multiple_of(size_of::<usize>()) && (size == 0 || !value.is_null());
        ensure!(whole, InvalidValue, "{size} bytes at {:#x} are not a list of pointers", value.address());
        Ok(value.cast::<usize>().slice(size / size_of::<usize>()).unwrap_or_default())
    };
    let switch = || {
        ensure!(size == size_of::<cl_bool>(), InvalidValue, "a cl_bool does not have {size} bytes");
        value.cast::<cl_bool>().read("param_value").map(|value| value != 0)
    };
    match name {
        CL_KERNEL_EXEC_INFO_SVM_PTRS => {
            check_feature(kernel, "SVM", |info| info.svm != 0)?;
            addresses().map(|addresses| bindings.indirect_svm = addresses.to_vec())
        }
        CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL => addresses().map(|addresses| bindings.indirect_usm = addresses.to_vec()),
        CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT => {
            check_device_addresses(kernel).and(addresses()).map(|addresses| bindings.indirect = addresses.to_vec())
        }
        CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM => {
            let wanted = switch()?;
            check_feature(kernel, "system SVM", |info| !wanted || info.svm & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM != 0)
        }
        CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL => switch().map(|on| bindings.any_usm.host = on),
        CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL => switch().map(|on| bindings.any_usm.device = on),
        CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL => switch().map(|on| bindings.any_usm.shared = on),
        _ => bail!(InvalidValue, "there is no execution setting {name:#x}"),
    }
}

pub fn clSetKernelExecInfo(kernel: Handle<Kernel>, name: u32, size: usize, value: In<c_void>) -> Result {
    let kernel = kernel.get()?;
    set_exec_info(&kernel, &mut kernel.bindings(), name, size, value)
}

pub fn clGetKernelInfo(handle: Handle<Kernel>, name: cl_kernel_info, reply: Reply) -> Result {
    let kernel = handle.get()?;
    reply.give(match name {
        CL_KERNEL_FUNCTION_NAME => kernel.signature.name.as_str().into(),
        CL_KERNEL_NUM_ARGS => (kernel.signature.parameters.len() as u32).into(),
        CL_KERNEL_REFERENCE_COUNT => handle.count()?.into(),
        CL_KERNEL_CONTEXT => Handle::of(&kernel.program.context).into(),
        CL_KERNEL_PROGRAM => Handle::of(&kernel.program).into(),
        CL_KERNEL_ATTRIBUTES => kernel.signature.source.as_ref().map_or("", |source| &source.attributes).into(),
        _ => return Reply::unknown(name),
    })
}

pub fn clGetKernelArgInfo(kernel: Handle<Kernel>, index: u32, name: cl_kernel_arg_info, reply: Reply) -> Result {
    let kernel = kernel.get()?;
    kernel.parameter(index)?;
    let Some(argument) = kernel.signature.source.as_ref().and_then(|source| source.arguments.get(index as usize))
    else {
        bail!(KernelArgInfoNotAvailable, "the kernel was not compiled from OpenCL C");
    };
    reply.give(match name {
        CL_KERNEL_ARG_ADDRESS_QUALIFIER => argument.address_qualifier.into(),
        CL_KERNEL_ARG_ACCESS_QUALIFIER => argument.access_qualifier.into(),
        CL_KERNEL_ARG_TYPE_NAME => argument.type_name.as_str().into(),
        CL_KERNEL_ARG_TYPE_QUALIFIER => argument.type_qualifiers.into(),
        CL_KERNEL_ARG_NAME => argument.name.as_str().into(),
        _ => return Reply::unknown(name),
    })
}

/// The kernel's code for a device, which may be left out if there is only one.
fn compiled_for<'a>(kernel: &'a Kernel, device: Handle<DeviceNode>) -> Result<&'a Compiled> {
    let device = match (device.optional()?, &kernel.program.devices[..]) {
        (Some(device), _) => device,
        (None, [only]) => only.clone(),
        (None, all) => bail!(InvalidDevice, "the device is null and the kernel has {}", all.len()),
    };
    kernel.compiled_for(&device).map_err(|error| error.with_code(Code::InvalidDevice))
}

pub fn clGetKernelWorkGroupInfo(kernel: Handle<Kernel>, device: Handle<DeviceNode>, name: u32, reply: Reply) -> Result {
    let kernel = kernel.get()?;
    let compiled = compiled_for(&kernel, device)?;
    let facts = compiled.code.facts();
    reply.give(match name {
        CL_KERNEL_WORK_GROUP_SIZE => compiled.max_work_group_size.into(),
        CL_KERNEL_COMPILE_WORK_GROUP_SIZE => compiled.signature.required_local_size.unwrap_or_default()[..].into(),
        CL_KERNEL_LOCAL_MEM_SIZE => facts.local_memory.saturating_add(kernel.bindings().local_memory()).into(),
        CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => facts.preferred_size_multiple.into(),
        CL_KERNEL_PRIVATE_MEM_SIZE => facts.private_memory.into(),
        CL_KERNEL_SPILL_MEM_SIZE_INTEL => facts.spill_memory.into(),
        _ => return Reply::unknown(name),
    })
}

pub fn clGetKernelSubGroupInfo(
    kernel: Handle<Kernel>,
    device: Handle<DeviceNode>,
    name: u32,
    input_size: usize,
    input: In<c_void>,
    reply: Reply,
) -> Result {
    let kernel = kernel.get()?;
    let compiled = compiled_for(&kernel, device)?;
    let dimensions = |bytes: usize| {
        let count = bytes / size_of::<usize>();
        ensure!(
            (1..=3).contains(&count) && bytes.is_multiple_of(size_of::<usize>()),
            InvalidValue,
            "{bytes} bytes are no size"
        );
        Ok(count)
    };
    let local_size = || {
        let given = input.cast::<usize>().non_empty(dimensions(input_size)? as u32, "input_value")?;
        Ok::<_, Error>(std::array::from_fn(|axis| given.get(axis).copied().unwrap_or(1)))
    };
    let answer = match name {
        CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => compiled.code.sub_group_size(local_size()?).into(),
        CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => compiled.sub_group_count(local_size()?).into(),
        CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => {
            ensure!(input_size == size_of::<usize>(), InvalidValue, "{input_size} bytes are no count");
            let size = compiled.local_size_for(input.cast().read("input_value")?).unwrap_or_default();
            size[..if reply.value.is_null() { 3 } else { dimensions(reply.room)? }].into()
        }
        CL_KERNEL_MAX_NUM_SUB_GROUPS => compiled.sub_group_count([compiled.max_work_group_size, 1, 1]).into(),
        CL_KERNEL_COMPILE_NUM_SUB_GROUPS => compiled.signature.required_sub_groups.unwrap_or(0).into(),
        CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL => compiled.signature.required_sub_group_size.unwrap_or(0).into(),
        _ => return Reply::unknown(name),
    };
    reply.give(answer)
}
