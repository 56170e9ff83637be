//! Device queries, timers and sub-devices.

use super::Platform;
use super::prelude::*;

/// The queue properties that the runtime provides on any device.
pub const QUEUE_FLAGS: u64 = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

pub fn clGetDeviceInfo(handle: Handle<DeviceNode>, name: cl_device_info, reply: Reply) -> Result {
    let device = handle.get()?;
    let info = device.info();
    let no_images = ImageLimits::default();
    let images = info.images.as_ref().unwrap_or(&no_images);
    let addresses = |names: &[&std::ffi::CStr]| Answer::list(names.iter().map(|name| name.as_ptr() as usize));
    let spirv = || info.spirv_versions.iter();
    reply.give(match name {
        CL_DEVICE_TYPE => info.kind.into(),
        CL_DEVICE_PLATFORM => Platform::handle().into(),
        CL_DEVICE_PROFILE => "FULL_PROFILE".into(),
        CL_DEVICE_VERSION => format!("OpenCL {} Weft", info.opencl_version).into(),
        CL_DEVICE_NUMERIC_VERSION => info.opencl_version.into(),
        // Applications key their caches of binaries on this, and only a binary built in checked mode quotes its source.
        CL_DRIVER_VERSION if let Some(settings) = weft_runtime::check::settings() => {
            format!("{}+{}checked", env!("CARGO_PKG_VERSION"), if settings.strict { "strictly." } else { "" }).into()
        }
        CL_DRIVER_VERSION => env!("CARGO_PKG_VERSION").into(),
        CL_DEVICE_OPENCL_C_VERSION => "OpenCL C 1.2 Weft".into(),
        CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR => version(1, 2, 0).into(),
        CL_DEVICE_OPENCL_C_ALL_VERSIONS => {
            // A device that lists OpenCL C 2.0 must have device-side enqueue. The others compile it all the same.
            let listed =
                info.language_versions.iter().filter(|version| version.major != 2 || info.has_device_enqueue());
            Answer::list(listed.map(|&version| ("OpenCL C", version)))
        }
        CL_DEVICE_OPENCL_C_FEATURES => Answer::list(info.features.iter().copied()),
        CL_DEVICE_EXTENSIONS => Answer::names(&info.extensions),
        CL_DEVICE_EXTENSIONS_WITH_VERSION => Answer::list(info.extensions.iter().copied()),
        CL_DEVICE_IL_VERSION => spirv().map(|version| format!("SPIR-V_{version}")).collect::<Vec<_>>().join(" ").into(),
        CL_DEVICE_ILS_WITH_VERSION => Answer::list(spirv().map(|&version| ("SPIR-V", version))),
        CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS => addresses(&info.spirv_instruction_sets),
        CL_DEVICE_SPIRV_EXTENSIONS => addresses(&info.spirv_extensions),
        CL_DEVICE_BUILT_IN_KERNELS => "".into(),
        CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION => Answer::default(),
        CL_DEVICE_AVAILABLE | CL_DEVICE_COMPILER_AVAILABLE | CL_DEVICE_LINKER_AVAILABLE => true.into(),
        CL_DEVICE_ENDIAN_LITTLE | CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => true.into(),
        CL_DEVICE_ADDRESS_BITS => usize::BITS.into(),
        CL_DEVICE_HOST_UNIFIED_MEMORY => device.driver.heap().is_none().into(),
        CL_DEVICE_MAX_COMPUTE_UNITS => info.compute_units.into(),
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => 3u32.into(),
        CL_DEVICE_MAX_WORK_GROUP_SIZE => info.max_work_group_size.into(),
        CL_DEVICE_MAX_WORK_GROUP_SIZES => info.max_local_sizes[..].into(),
        CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT => info.non_uniform_work_groups.into(),
        CL_DEVICE_EXECUTION_CAPABILITIES => {
            (CL_EXEC_KERNEL | if info.native_kernels { CL_EXEC_NATIVE_KERNEL } else { 0 }).into()
        }
        CL_DEVICE_MAX_MEM_ALLOC_SIZE => info.max_allocation.into(),
        CL_DEVICE_LOCAL_MEM_SIZE => info.local_memory.into(),
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => (info.base_alignment as u32 * 8).into(),
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => (HOST_ALIGNMENT as u32).into(),
        CL_DEVICE_IMAGE_SUPPORT => info.images.is_some().into(),
        CL_DEVICE_IMAGE2D_MAX_WIDTH => images.max_2d[0].into(),
        CL_DEVICE_IMAGE2D_MAX_HEIGHT => images.max_2d[1].into(),
        CL_DEVICE_IMAGE3D_MAX_WIDTH => images.max_3d[0].into(),
        CL_DEVICE_IMAGE3D_MAX_HEIGHT => images.max_3d[1].into(),
        CL_DEVICE_IMAGE3D_MAX_DEPTH => images.max_3d[2].into(),
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => images.max_buffer_pixels.into(),
        CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => images.max_layers.into(),
        CL_DEVICE_IMAGE_PITCH_ALIGNMENT => images.pitch_alignment.into(),
        CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => images.base_alignment.into(),
        CL_DEVICE_SVM_CAPABILITIES => info.svm.into(),
        CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL => info.usm.host.into(),
        CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL => info.usm.device.into(),
        CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL => info.usm.shared.into(),
        CL_DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL => info.usm.cross_device.into(),
        CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL => info.usm.system.into(),
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES | CL_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR => {
            QUEUE_FLAGS.into()
        }
        CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR => (CL_COMMAND_BUFFER_CAPABILITY_KERNEL_PRINTF_KHR
            | CL_COMMAND_BUFFER_CAPABILITY_SIMULTANEOUS_USE_KHR
            | CL_COMMAND_BUFFER_CAPABILITY_MULTIPLE_QUEUE_KHR
            | if_enqueues(info, CL_COMMAND_BUFFER_CAPABILITY_DEVICE_SIDE_ENQUEUE_KHR))
        .into(),
        CL_DEVICE_COMMAND_BUFFER_NUM_SYNC_DEVICES_KHR => 1u32.into(),
        CL_DEVICE_COMMAND_BUFFER_SYNC_DEVICES_KHR => Handle::of(device.whole()).into(),
        CL_DEVICE_SEMAPHORE_TYPES_KHR => CL_SEMAPHORE_TYPE_BINARY_KHR.into(),
        CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES => {
            if_enqueues(info, CL_DEVICE_QUEUE_SUPPORTED | CL_DEVICE_QUEUE_REPLACEABLE_DEFAULT).into()
        }
        CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES => if_enqueues(info, QUEUE_FLAGS).into(),
        CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE => if_enqueues(info, OnDeviceQueue::PREFERRED_SIZE).into(),
        CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE => if_enqueues(info, OnDeviceQueue::MAX_SIZE).into(),
        CL_DEVICE_MAX_ON_DEVICE_QUEUES => if_enqueues(info, OnDeviceQueue::MAX_COUNT).into(),
        CL_DEVICE_MAX_ON_DEVICE_EVENTS => if_enqueues(info, OnDeviceQueue::MAX_EVENTS).into(),
        CL_DEVICE_MUTABLE_DISPATCH_CAPABILITIES_KHR => super::UPDATABLE_FIELDS.into(),
        CL_DEVICE_PARENT_DEVICE => device.origin.as_ref().map_or(Handle::NULL, |(parent, _)| Handle::of(parent)).into(),
        CL_DEVICE_PARTITION_MAX_SUB_DEVICES => info.max_sub_devices.into(),
        CL_DEVICE_PARTITION_PROPERTIES if info.max_sub_devices == 0 => 0usize.into(),
        CL_DEVICE_PARTITION_PROPERTIES => {
            let by_affinity = (device.affinity_domains() != 0).then_some(CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN);
            Answer::list([CL_DEVICE_PARTITION_EQUALLY, CL_DEVICE_PARTITION_BY_COUNTS].into_iter().chain(by_affinity))
        }
        CL_DEVICE_PARTITION_AFFINITY_DOMAIN => device.affinity_domains().into(),
        CL_DEVICE_PARTITION_TYPE => {
            Answer::list(device.origin.iter().flat_map(|(_, partition)| to_properties(partition)))
        }
        CL_DEVICE_REFERENCE_COUNT => if device.origin.is_some() { handle.count()? } else { 1 }.into(),
        CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR => 0u64.into(),
        _ => match device.driver.details().answer(info, name) {
            Some(answer) => answer,
            None => return Reply::unknown(name),
        },
    })
}

/// Zero on a device without device-side enqueue.
fn if_enqueues<T: Default>(info: &DeviceInfo, answer: T) -> T {
    if info.has_device_enqueue() { answer } else { T::default() }
}

fn to_properties(partition: &Partition) -> Vec<usize> {
    match partition {
        Partition::Equally(each) => vec![CL_DEVICE_PARTITION_EQUALLY as usize, *each, 0],
        Partition::ByCounts(counts) => [&[CL_DEVICE_PARTITION_BY_COUNTS as usize], &counts[..], &[0, 0]].concat(),
        Partition::ByAffinity(domain) => vec![CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN as usize, *domain as usize, 0],
    }
}

pub fn clCreateSubDevices(
    device: Handle<DeviceNode>,
    properties: In<cl_device_partition_property>,
    room: u32,
    devices: Out<Handle<DeviceNode>>,
    count: Out<u32>,
) -> Result {
    let device = device.get()?;
    // A negative count becomes one that is too large.
    let partition = match *properties.terminated(1) {
        [CL_DEVICE_PARTITION_EQUALLY, each, 0] => Partition::Equally(each as usize),
        [CL_DEVICE_PARTITION_BY_COUNTS, ref counts @ .., 0] => {
            Partition::ByCounts(counts.iter().map(|&count| count as usize).collect())
        }
        [CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN, domain, 0] => Partition::ByAffinity(domain as u64),
        ref other => bail!(InvalidValue, "the device cannot be partitioned by {other:x?}"),
    };
    let sub_devices = device.partition(partition)?;
    let made = sub_devices.len();
    if !devices.is_null() {
        ensure!(made <= room as usize, InvalidValue, "there is room for {room} of {made} sub-devices");
        devices.write_each(sub_devices.into_iter().map(Handle::new));
    }
    count.write(made as u32);
    Ok(())
}

pub fn clRetainDevice(device: Handle<DeviceNode>) -> Result {
    if device.get()?.origin.is_some() { device.retain() } else { Ok(()) }
}

pub fn clReleaseDevice(device: Handle<DeviceNode>) -> Result {
    if device.get()?.origin.is_some() { device.release() } else { Ok(()) }
}

pub fn clGetHostTimer(device: Handle<DeviceNode>, host: Out<u64>) -> Result {
    device.get()?;
    host.required("host_timestamp")?;
    host.write(host_time());
    Ok(())
}

pub fn clGetDeviceAndHostTimer(device: Handle<DeviceNode>, on_device: Out<u64>, host: Out<u64>) -> Result {
    let time = device.get()?.driver.time();
    on_device.required("device_timestamp")?;
    clGetHostTimer(device, host)?;
    on_device.write(time);
    Ok(())
}
