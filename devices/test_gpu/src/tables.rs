//! The loader's tables of entry points, with each function's place as in `ze_ddi.h`.

use crate::handle::destroy;
use crate::{commands, device, engine, image, memory, migration, module};
use weft_level_zero::ze::RESULT_SUCCESS;

macro_rules! tables {
    ($($getter:ident $({ $($slot:literal => $function:expr),* $(,)? })?)*) => {$(
        /// # Safety
        /// The table is the one that the name says.
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $getter(_version: u32, _table: *mut *const ()) -> u32 {
            // SAFETY: it has each of these places.
            $($(unsafe { _table.add($slot).write($function as *const ()) };)*)?
            RESULT_SUCCESS
        }
    )*};
}

/// # Safety
/// The table is the global one, as it is in the loader's `version` of the API.
#[unsafe(no_mangle)]
unsafe extern "C" fn zeGetGlobalProcAddrTable(version: u32, table: *mut *const ()) -> u32 {
    // SAFETY: it has had the second place since version 1.10.
    unsafe {
        table.write(device::init as *const ());
        if version >= (1 << 16 | 10) && device::has_api_1_10() {
            table.add(1).write(device::init_drivers as *const ());
        }
    }
    RESULT_SUCCESS
}

tables! {
    zeGetDriverProcAddrTable {
        0 => device::drivers, 1 => device::api_version, 2 => device::driver_properties, 4 => device::extensions,
    }
    zeGetDeviceProcAddrTable {
        0 => device::devices, 2 => device::properties, 3 => device::compute_properties, 4 => device::module_properties,
        5 => device::queue_groups, 6 => device::memories, 7 => device::memory_access, 8 => device::caches,
        9 => device::image_properties, 13 => device::status, 14 => device::global_timestamps,
    }
    zeGetContextProcAddrTable { 0 => device::create_context, 4 => migration::make_resident, 5 => migration::evict }
    zeGetCommandQueueProcAddrTable { 0 => commands::create_queue, 2 => commands::execute }
    zeGetCommandListProcAddrTable {
        0 => commands::create, 1 => commands::create_immediate, 2 => destroy::<commands::List>, 3 => commands::close,
        6 => commands::barrier, 8 => commands::copy, 9 => commands::fill, 10 => commands::copy_region,
        13 => commands::copy_image, 14 => commands::pack, 15 => commands::unpack, 16 => commands::prefetch,
        4 => commands::reset, 22 => commands::launch,
    }
    zeGetImageProcAddrTable { 0 => image::properties, 1 => image::create, 2 => destroy::<image::Image> }
    zeGetSamplerProcAddrTable { 0 => image::create_sampler }
    zeGetFenceProcAddrTable {
        0 => engine::create_fence, 1 => destroy::<engine::Event>, 2 => engine::synchronize, 4 => engine::reset,
    }
    zeGetEventPoolProcAddrTable { 0 => engine::create_pool }
    zeGetEventProcAddrTable {
        0 => engine::create_event, 3 => engine::synchronize, 5 => engine::reset, 6 => engine::timestamps,
    }
    zeGetModuleProcAddrTable {
        0 => module::create, 1 => destroy::<module::Module>, 3 => module::native_binary, 6 => module::properties,
    }
    zeGetModuleBuildLogProcAddrTable { 0 => destroy::<module::Log>, 1 => module::log_text }
    zeGetKernelProcAddrTable {
        0 => module::create_kernel, 1 => destroy::<module::Kernel>, 3 => module::set_group_size,
        4 => module::suggest_group_size, 6 => module::set_argument, 7 => module::set_indirect_access,
        10 => module::kernel_properties,
    }
    zeGetKernelExpProcAddrTable { 0 => module::set_global_offset }
    zeGetMemProcAddrTable {
        0 => memory::allocate_shared, 1 => memory::allocate_device, 2 => memory::allocate_host, 3 => memory::free,
        4 => memory::properties,
    }

    // Older loaders refuse a driver that lacks any of these.
    zeGetPhysicalMemProcAddrTable zeGetVirtualMemProcAddrTable zesGetDriverProcAddrTable
    zesGetDeviceProcAddrTable zesGetSchedulerProcAddrTable zesGetPerformanceFactorProcAddrTable
    zesGetPowerProcAddrTable zesGetFrequencyProcAddrTable zesGetEngineProcAddrTable zesGetStandbyProcAddrTable
    zesGetFirmwareProcAddrTable zesGetMemoryProcAddrTable zesGetFabricPortProcAddrTable
    zesGetTemperatureProcAddrTable zesGetPsuProcAddrTable zesGetFanProcAddrTable zesGetLedProcAddrTable
    zesGetRasProcAddrTable zesGetDiagnosticsProcAddrTable zetGetDeviceProcAddrTable zetGetContextProcAddrTable
    zetGetCommandListProcAddrTable zetGetModuleProcAddrTable zetGetKernelProcAddrTable
    zetGetMetricGroupProcAddrTable zetGetMetricProcAddrTable zetGetMetricStreamerProcAddrTable
    zetGetMetricQueryPoolProcAddrTable zetGetMetricQueryProcAddrTable zetGetTracerExpProcAddrTable
    zetGetDebugProcAddrTable
}
