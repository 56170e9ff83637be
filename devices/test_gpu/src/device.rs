//! Drivers, devices, and their answers to queries.

use crate::config::Config;
use crate::engine::Engine;
use crate::handle::{Array, Handle};
use std::sync::atomic::{AtomicU32, AtomicUsize};
use std::sync::{Arc, LazyLock};
use std::time::Instant;
use weft_level_zero::ze::{self, *};

pub const MAX_GROUP_SIZE: u32 = 256;
pub const LOCAL_MEMORY: u32 = 64 << 10;
const TICKS_PER_SECOND: u64 = 19_200_000;

pub struct Driver(Vec<Arc<Device>>);

pub struct Device {
    pub config: Config,
    /// Of its driver, and its own in that.
    pub number: [u8; 2],
    pub has_extensions: bool,
    pub engine: Engine,
    pub allocated: AtomicUsize,
    pub appended_launches: AtomicU32,
    started: Instant,
}

pub struct Context {
    pub driver: u8,
}

static DRIVERS: LazyLock<Vec<Arc<Driver>>> = LazyLock::new(|| {
    let driver = |(driver, configs): (u8, Vec<Config>)| {
        let device = |(index, config): (u8, &Config)| Device {
            config: config.clone(),
            number: [driver, index],
            has_extensions: configs[0].extensions,
            engine: Engine::default(),
            allocated: AtomicUsize::new(0),
            appended_launches: AtomicU32::new(0),
            started: Instant::now(),
        };
        Arc::new(Driver((0..).zip(&configs).map(device).map(Arc::new).inspect(Engine::start).collect()))
    };
    (0..).zip(Config::all()).map(driver).collect()
});

impl Device {
    /// The clock wraps 20 ms after its start, and the bits that are not valid hold garbage.
    pub fn ticks(&self) -> u64 {
        let ticks = (self.started.elapsed().as_nanos() * u128::from(TICKS_PER_SECOND) / 1_000_000_000) as u64;
        let valid = u64::MAX >> (64 - self.config.bits);
        ticks.wrapping_sub(TICKS_PER_SECOND / 50) & valid | fastrand::u64(..) & !valid
    }

    fn if_rich<T: Default>(&self, value: T) -> T {
        if self.config.rich { value } else { T::default() }
    }
}

fn padded<const N: usize>(bytes: &[u8]) -> [u8; N] {
    std::array::from_fn(|index| bytes.get(index).copied().unwrap_or(0))
}

fn answer<T>(place: &mut T, value: T) -> u32 {
    *place = value;
    RESULT_SUCCESS
}

pub extern "C" fn init(flags: u32) -> u32 {
    crate::journal(format_args!("init {flags}"));
    if DRIVERS.is_empty() { RESULT_ERROR_UNINITIALIZED } else { RESULT_SUCCESS }
}

/// Whether the library has `zeInitDrivers`.
pub fn has_api_1_10() -> bool {
    Config::all().iter().flatten().any(|config| config.api >= 10)
}

pub extern "C" fn init_drivers(count: &mut u32, list: Array<Handle<Driver>>, desc: &InitDriverTypeDesc) -> u32 {
    assert!(desc.stype == STRUCTURE_TYPE_INIT_DRIVER_TYPE_DESC && desc.flags & INIT_DRIVER_TYPE_FLAG_GPU != 0);
    drivers(count, list)
}

pub extern "C" fn drivers(count: &mut u32, drivers: Array<Handle<Driver>>) -> u32 {
    drivers.give(count, DRIVERS.iter().cloned().map(Handle::of))
}

pub extern "C" fn api_version(driver: Handle<Driver>, version: &mut u32) -> u32 {
    answer(version, 1 << 16 | driver.0[0].config.api)
}

pub extern "C" fn driver_properties(driver: Handle<Driver>, properties: &mut DriverProperties) -> u32 {
    // The UUID is another in each process, as Intel's driver makes it from the clock.
    properties.uuid = padded(&[&driver.0[0].number[..1], &std::process::id().to_ne_bytes()].concat());
    properties.driver_version = 1;
    RESULT_SUCCESS
}

pub extern "C" fn extensions(driver: Handle<Driver>, count: &mut u32, list: Array<DriverExtensionProperties>) -> u32 {
    let is_listed =
        |name: &str| driver.0[0].has_extensions && !(driver.0[0].config.intel && name == SUBGROUPS_EXT_NAME);
    let names = EXTENSION_NAMES.iter().filter(|(_, name)| is_listed(name));
    list.give(
        count,
        names.map(|(_, name)| DriverExtensionProperties { name: padded(name.as_bytes()), version: 1 << 16 }),
    )
}

pub extern "C" fn create_context(driver: Handle<Driver>, _: &ContextDesc, context: &mut Handle<Context>) -> u32 {
    context.create(Context { driver: driver.0[0].number[0] })
}

pub extern "C" fn devices(driver: Handle<Driver>, count: &mut u32, devices: Array<Handle<Device>>) -> u32 {
    devices.give(count, driver.0.iter().cloned().map(Handle::of))
}

pub extern "C" fn properties(device: Handle<Device>, properties: &mut DeviceProperties) -> u32 {
    let in_ticks = properties.stype == STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2;
    let own = DeviceProperties {
        r#type: DEVICE_TYPE_GPU,
        vendor_id: if device.config.intel { 0x8086 } else { 0 },
        device_id: device.config.rich.into(),
        core_clock_rate: 1000,
        max_mem_alloc_size: device.config.max_allocation() as u64,
        num_eus_per_subslice: 4,
        num_subslices_per_slice: 1,
        num_slices: 1,
        timer_resolution: if in_ticks { TICKS_PER_SECOND } else { 1_000_000_000 / TICKS_PER_SECOND },
        timestamp_valid_bits: device.config.bits,
        kernel_timestamp_valid_bits: device.config.bits,
        uuid: padded(&device.number),
        name: padded(format!("{} test device", device.config.name).as_bytes()),
        ..*properties
    };
    answer(properties, own)
}

pub extern "C" fn compute_properties(device: Handle<Device>, properties: &mut DeviceComputeProperties) -> u32 {
    let sizes = weft_jit::SUB_GROUP_SIZES.into_iter().filter(|&size| device.config.rich || size <= 16);
    let sizes: Vec<_> = sizes.collect();
    let own = DeviceComputeProperties {
        max_total_group_size: MAX_GROUP_SIZE,
        max_group_size_x: MAX_GROUP_SIZE,
        max_group_size_y: MAX_GROUP_SIZE,
        max_group_size_z: MAX_GROUP_SIZE,
        max_group_count_x: u32::MAX,
        max_group_count_y: u32::MAX,
        max_group_count_z: u32::MAX,
        max_shared_local_memory: LOCAL_MEMORY,
        num_sub_group_sizes: sizes.len() as u32,
        sub_group_sizes: std::array::from_fn(|index| sizes.get(index).copied().unwrap_or(0)),
        ..*properties
    };
    answer(properties, own)
}

pub extern "C" fn module_properties(device: Handle<Device>, properties: &mut DeviceModuleProperties) -> u32 {
    // SAFETY: the chain is null, or holds a structure, whose type is checked before more is touched.
    if let Some(atomics) = unsafe { (properties.p_next as *mut FloatAtomicExtProperties).as_mut() } {
        assert!(device.has_extensions && atomics.stype == STRUCTURE_TYPE_FLOAT_ATOMIC_EXT_PROPERTIES);
        [atomics.fp16_flags, atomics.fp32_flags, atomics.fp64_flags] = [device.config.float_atomics; 3];
    }
    let arithmetic = DEVICE_FP_FLAG_DENORM
        | DEVICE_FP_FLAG_INF_NAN
        | DEVICE_FP_FLAG_ROUND_TO_NEAREST
        | DEVICE_FP_FLAG_ROUND_TO_ZERO
        | DEVICE_FP_FLAG_ROUND_TO_INF
        | DEVICE_FP_FLAG_FMA;
    let own = DeviceModuleProperties {
        spirv_version_supported: 1 << 16 | device.config.spirv,
        flags: device.if_rich(DEVICE_MODULE_FLAG_FP16 | DEVICE_MODULE_FLAG_FP64 | DEVICE_MODULE_FLAG_INT64_ATOMICS),
        fp16_flags: device.if_rich(arithmetic),
        fp32_flags: arithmetic | device.if_rich(DEVICE_FP_FLAG_ROUNDED_DIVIDE_SQRT),
        fp64_flags: device.if_rich(arithmetic),
        max_arguments_size: 2048,
        printf_buffer_size: 1 << 20,
        ..*properties
    };
    answer(properties, own)
}

/// The first group cannot run kernels.
pub const COMPUTE_GROUP: u32 = 1;

pub extern "C" fn queue_groups(
    device: Handle<Device>,
    count: &mut u32,
    list: Array<CommandQueueGroupProperties>,
) -> u32 {
    let group = |flags| CommandQueueGroupProperties {
        flags: flags | COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY,
        max_memory_fill_pattern_size: device.config.fill as usize,
        num_queues: 1,
        ..Default::default()
    };
    list.give(count, [0, COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE].map(group))
}

pub extern "C" fn memories(device: Handle<Device>, count: &mut u32, list: Array<DeviceMemoryProperties>) -> u32 {
    list.give(count, [DeviceMemoryProperties { total_size: device.config.memory_bytes() as u64, ..Default::default() }])
}

pub extern "C" fn memory_access(device: Handle<Device>, properties: &mut DeviceMemoryAccessProperties) -> u32 {
    let alone = MEMORY_ACCESS_CAP_FLAG_RW | MEMORY_ACCESS_CAP_FLAG_ATOMIC;
    let together = device.if_rich(MEMORY_ACCESS_CAP_FLAG_CONCURRENT | MEMORY_ACCESS_CAP_FLAG_CONCURRENT_ATOMIC);
    properties.host_alloc_capabilities = alone | together;
    properties.shared_system_alloc_capabilities = if device.config.system { alone | together } else { 0 };
    properties.device_alloc_capabilities = alone;
    properties.shared_single_device_alloc_capabilities = alone;
    RESULT_SUCCESS
}

pub extern "C" fn caches(_: Handle<Device>, count: &mut u32, list: Array<DeviceCacheProperties>) -> u32 {
    list.give(count, [DeviceCacheProperties { cache_size: 1 << 20, ..Default::default() }])
}

pub extern "C" fn image_properties(device: Handle<Device>, properties: &mut DeviceImageProperties) -> u32 {
    let limits = DeviceImageProperties {
        max_image_dims_1d: 16384,
        max_image_dims_2d: 16384,
        max_image_dims_3d: 2048,
        max_image_buffer_size: 1 << 16,
        max_image_array_slices: 2048,
        max_samplers: 16,
        max_read_image_args: 128,
        max_write_image_args: 64,
        ..*properties
    };
    answer(properties, device.if_rich(limits))
}

pub extern "C" fn status(device: Handle<Device>) -> u32 {
    if device.engine.is_lost() { ze::RESULT_ERROR_DEVICE_LOST } else { RESULT_SUCCESS }
}

pub extern "C" fn global_timestamps(device: Handle<Device>, host: &mut u64, ticks: &mut u64) -> u32 {
    answer(host, device.started.elapsed().as_nanos() as u64);
    answer(ticks, device.ticks())
}
