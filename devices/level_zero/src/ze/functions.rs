//! Entry points. Each is a function of its own name that calls the loader's.

#![expect(non_snake_case, non_camel_case_types, clippy::too_many_arguments, reason = "they are Level Zero's")]

use super::loader::call;
use super::*;

macro_rules! functions {
    ($($name:ident($($parameter:ident: $type:ty),*);)*) => {
        #[derive(Clone, Copy)]
        #[expect(clippy::enum_variant_names, reason = "they are Level Zero's")]
        enum Index {
            $($name,)*
        }

        /// With the size of each parameter.
        pub const FUNCTIONS: &[(&str, &[usize])] = &[$((stringify!($name), &[$(size_of::<$type>()),*])),*];

        $(
            /// # Safety
            /// As Level Zero specifies.
            pub unsafe fn $name($($parameter: $type),*) -> Outcome {
                // SAFETY: the address is that of the symbol with this name and signature.
                call(Index::$name as usize, |address| unsafe {
                    std::mem::transmute::<usize, unsafe extern "C" fn($($type),*) -> u32>(address)($($parameter),*)
                })
            }
        )*
    };
}

/// Those of extensions and later versions, which a loader may lack.
pub(super) const OPTIONAL: [&str; 2] = ["zeInitDrivers", "zeKernelSetGlobalOffsetExp"];

functions! {
    zeInit(flags: u32);
    zeInitDrivers(count: &mut u32, drivers: *mut Driver, desc: &InitDriverTypeDesc);
    zeDriverGet(count: &mut u32, drivers: *mut Driver);
    zeDriverGetApiVersion(driver: Driver, version: &mut u32);
    zeDriverGetProperties(driver: Driver, properties: &mut DriverProperties);
    zeDriverGetExtensionProperties(driver: Driver, count: &mut u32, properties: *mut DriverExtensionProperties);
    zeContextCreate(driver: Driver, desc: &ContextDesc, context: &mut Context);
    zeContextMakeMemoryResident(context: Context, device: Device, address: usize, size: usize);
    zeContextEvictMemory(context: Context, device: Device, address: usize, size: usize);

    zeDeviceGet(driver: Driver, count: &mut u32, devices: *mut Device);
    zeDeviceGetProperties(device: Device, properties: &mut DeviceProperties);
    zeDeviceGetComputeProperties(device: Device, properties: &mut DeviceComputeProperties);
    zeDeviceGetModuleProperties(device: Device, properties: &mut DeviceModuleProperties);
    zeDeviceGetCommandQueueGroupProperties(device: Device, count: &mut u32, groups: *mut CommandQueueGroupProperties);
    zeDeviceGetMemoryProperties(device: Device, count: &mut u32, memories: *mut DeviceMemoryProperties);
    zeDeviceGetMemoryAccessProperties(device: Device, properties: &mut DeviceMemoryAccessProperties);
    zeDeviceGetCacheProperties(device: Device, count: &mut u32, caches: *mut DeviceCacheProperties);
    zeDeviceGetImageProperties(device: Device, properties: &mut DeviceImageProperties);
    zeDeviceGetStatus(device: Device);
    zeDeviceGetGlobalTimestamps(device: Device, host: &mut u64, ticks: &mut u64);

    zeMemAllocHost(context: Context, host: &HostMemAllocDesc, size: usize, alignment: usize, address: &mut usize);
    zeMemAllocDevice(context: Context, desc: &DeviceMemAllocDesc, size: usize, alignment: usize, device: Device,
        address: &mut usize);
    zeMemAllocShared(context: Context, desc: &DeviceMemAllocDesc, host: &HostMemAllocDesc, size: usize,
        alignment: usize, device: Device, address: &mut usize);
    zeMemFree(context: Context, address: usize);
    zeMemGetAllocProperties(context: Context, address: usize, properties: &mut MemoryAllocationProperties,
        device: Option<&mut Device>);
    zeImageGetProperties(device: Device, desc: &ImageDesc, properties: &mut ImageProperties);
    zeImageCreate(context: Context, device: Device, desc: &ImageDesc, image: &mut Image);
    zeImageDestroy(image: Image);
    zeSamplerCreate(context: Context, device: Device, desc: &SamplerDesc, sampler: &mut Sampler);

    zeModuleCreate(context: Context, device: Device, desc: &ModuleDesc, module: &mut Module, log: &mut ModuleBuildLog);
    zeModuleDestroy(module: Module);
    zeModuleGetProperties(module: Module, properties: &mut ModuleProperties);
    zeModuleGetNativeBinary(module: Module, size: &mut usize, binary: *mut u8);
    zeModuleBuildLogGetString(log: ModuleBuildLog, size: &mut usize, text: *mut u8);
    zeModuleBuildLogDestroy(log: ModuleBuildLog);
    zeKernelCreate(module: Module, desc: &KernelDesc, kernel: &mut Kernel);
    zeKernelDestroy(kernel: Kernel);
    zeKernelGetProperties(kernel: Kernel, properties: &mut KernelProperties);
    zeKernelSuggestGroupSize(kernel: Kernel, width: u32, height: u32, depth: u32, x: &mut u32, y: &mut u32,
        z: &mut u32);
    zeKernelSetGroupSize(kernel: Kernel, x: u32, y: u32, z: u32);
    zeKernelSetGlobalOffsetExp(kernel: Kernel, x: u32, y: u32, z: u32);
    zeKernelSetArgumentValue(kernel: Kernel, index: u32, size: usize, value: *const u8);
    zeKernelSetIndirectAccess(kernel: Kernel, flags: u32);

    zeEventPoolCreate(context: Context, desc: &EventPoolDesc, count: u32, devices: &Device, pool: &mut EventPool);
    zeEventCreate(pool: EventPool, desc: &EventDesc, event: &mut Event);
    zeEventHostSynchronize(event: Event, nanoseconds: u64);
    zeEventHostReset(event: Event);
    zeEventQueryKernelTimestamp(event: Event, result: &mut KernelTimestampResult);
    zeFenceCreate(queue: CommandQueue, desc: &FenceDesc, fence: &mut Fence);
    zeFenceDestroy(fence: Fence);
    zeFenceHostSynchronize(fence: Fence, nanoseconds: u64);
    zeFenceReset(fence: Fence);

    zeCommandQueueCreate(context: Context, device: Device, desc: &CommandQueueDesc, queue: &mut CommandQueue);
    zeCommandQueueExecuteCommandLists(queue: CommandQueue, count: u32, lists: &CommandList, fence: Fence);
    zeCommandListCreate(context: Context, device: Device, desc: &CommandListDesc, list: &mut CommandList);
    zeCommandListCreateImmediate(context: Context, device: Device, desc: &CommandQueueDesc, list: &mut CommandList);
    zeCommandListClose(list: CommandList);
    zeCommandListReset(list: CommandList);
    zeCommandListDestroy(list: CommandList);
    zeCommandListAppendBarrier(list: CommandList, signal: Event, count: u32, waits: *const Event);
    zeCommandListAppendMemoryPrefetch(list: CommandList, address: usize, size: usize);
    zeCommandListAppendMemoryCopy(list: CommandList, to: usize, from: usize, size: usize,
        signal: Event, count: u32, waits: *const Event);
    zeCommandListAppendMemoryCopyRegion(list: CommandList,
        to: usize, to_region: &CopyRegion, to_pitch: u32, to_slice_pitch: u32,
        from: usize, from_region: &CopyRegion, from_pitch: u32, from_slice_pitch: u32,
        signal: Event, count: u32, waits: *const Event);
    zeCommandListAppendMemoryFill(list: CommandList, to: usize, pattern: *const u8, pattern_size: usize, size: usize,
        signal: Event, count: u32, waits: *const Event);
    zeCommandListAppendImageCopyRegion(list: CommandList, to: Image, from: Image, to_region: &ImageRegion,
        from_region: &ImageRegion, signal: Event, count: u32, waits: *const Event);
    zeCommandListAppendImageCopyToMemory(list: CommandList, to: usize, from: Image, region: &ImageRegion,
        signal: Event, count: u32, waits: *const Event);
    zeCommandListAppendImageCopyFromMemory(list: CommandList, to: Image, from: usize, region: &ImageRegion,
        signal: Event, count: u32, waits: *const Event);
    zeCommandListAppendLaunchKernel(list: CommandList, kernel: Kernel, groups: &GroupCount,
        signal: Event, count: u32, waits: *const Event);
}
