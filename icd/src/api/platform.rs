//! The platform and its root devices.

use super::prelude::*;
use std::cell::Cell;
use std::sync::{LazyLock, OnceLock};

pub struct Platform {
    header: Header,
}

object!(Platform, "platform", InvalidPlatform);

static PLATFORM: LazyLock<Arc<Platform>> = LazyLock::new(|| {
    log_panics();
    trace::start();
    dispatch::offer();
    Arc::new(Platform { header: Header::new::<Platform>() })
});

/// A kind of device, which is looked for only when a program asks for that kind.
struct Driver {
    /// The words of `WEFT_DEVICES` that choose it.
    names: &'static [&'static str],
    kind: cl_device_type,
    discover: fn() -> Vec<Box<dyn Device>>,
    devices: OnceLock<Vec<Arc<DeviceNode>>>,
}

/// The first device found is the default one.
static DRIVERS: [Driver; 3] = [
    Driver::new(&["cpu"], CL_DEVICE_TYPE_CPU, weft_cpu::discover),
    Driver::new(&["level-zero", "gpu"], CL_DEVICE_TYPE_GPU, weft_level_zero::discover),
    Driver::new(&["cuda", "gpu"], CL_DEVICE_TYPE_GPU, weft_cuda::discover),
];

impl Driver {
    const fn new(names: &'static [&'static str], kind: cl_device_type, discover: fn() -> Vec<Box<dyn Device>>) -> Self {
        Self { names, kind, discover, devices: OnceLock::new() }
    }

    fn devices(&self) -> &[Arc<DeviceNode>] {
        self.devices.get_or_init(|| match chosen_words() {
            Some(words) if !words.iter().any(|word| self.names.contains(&word.as_str())) => {
                log(format_args!("WEFT_DEVICES leaves out {}", self.names[0]));
                Vec::new()
            }
            // Only the CPU checks kernels, and a program that took a GPU would seem to have passed.
            _ if self.kind != CL_DEVICE_TYPE_CPU && weft_runtime::check::settings().is_some() => Vec::new(),
            _ => (self.discover)().into_iter().map(DeviceNode::root).collect(),
        })
    }
}

/// What `WEFT_DEVICES` lists, if it is set.
fn chosen_words() -> Option<&'static [String]> {
    static WORDS: LazyLock<Option<Vec<String>>> = LazyLock::new(|| {
        let setting = std::env::var_os("WEFT_DEVICES").filter(|setting| !setting.is_empty())?;
        let words: Vec<String> = setting.to_string_lossy().split(',').map(|word| word.trim().into()).collect();
        for word in words.iter().filter(|word| !DRIVERS.iter().any(|driver| driver.names.contains(&word.as_str()))) {
            log(format_args!("WEFT_DEVICES has {word:?}, not one of cpu, gpu, cuda, level-zero"));
        }
        Some(words)
    });
    WORDS.as_deref()
}

impl Platform {
    pub fn handle() -> Handle<'static, Self> {
        Handle::of(&PLATFORM)
    }

    /// A null handle means this platform.
    fn check(handle: Handle<Self>) -> Result {
        handle.optional().map(drop)
    }

    /// The root devices of some kinds: at least one.
    pub fn devices(kinds: cl_device_type) -> Result<Vec<Arc<DeviceNode>>> {
        let known = kinds == CL_DEVICE_TYPE_ALL || (1..CL_DEVICE_TYPE_CUSTOM << 1).contains(&kinds);
        ensure!(known, InvalidDeviceType, "{kinds:#x} is not a device type");
        let mut devices: Vec<_> =
            DRIVERS.iter().filter(|driver| driver.kind & kinds != 0).flat_map(Driver::devices).cloned().collect();
        if kinds & CL_DEVICE_TYPE_DEFAULT != 0
            && let Some(default) = DRIVERS.iter().flat_map(Driver::devices).next()
            && default.position_in(&devices).is_none()
        {
            devices.insert(0, default.clone());
        }
        ensure!(!devices.is_empty(), DeviceNotFound, "there is no device of type {kinds:#x}");
        Ok(devices)
    }

    /// The extensions that every device has.
    fn extensions() -> Vec<Named> {
        let Ok(devices) = Self::devices(CL_DEVICE_TYPE_ALL) else { return RUNTIME_EXTENSIONS.into() };
        let everywhere = |&(name, _): &Named| devices.iter().all(|device| device.info().has_extension(name));
        devices[0].info().extensions.iter().copied().filter(everywhere).collect()
    }
}

/// Returns as many of `objects` as there is room for, and their number.
fn give_all<T: Object>(objects: &[Arc<T>], room: u32, list: Out<Handle<T>>, count: Out<u32>) -> Result {
    ensure!(room > 0 || list.is_null(), InvalidValue, "the list has room for 0 entries");
    ensure!(!list.is_null() || !count.is_null(), InvalidValue, "the list and its count are both null");
    list.write_handles(&objects[..objects.len().min(room as usize)]);
    count.write(objects.len() as u32);
    Ok(())
}

pub fn clGetPlatformIDs(room: u32, platforms: Out<Handle<Platform>>, count: Out<u32>) -> Result {
    give_all(std::slice::from_ref(&PLATFORM), room, platforms, count)
}

thread_local! {
    /// Whether a loader is opening the library. `cl_khr_icd` has that list the platforms, look for its own name among their
    /// extensions, and then ask for their suffix. It does so in every program, which must not start every driver as the
    /// full list of extensions does.
    static IS_BEING_OPENED: Cell<bool> = const { Cell::new(false) };
}

pub fn clIcdGetPlatformIDsKHR(room: u32, platforms: Out<Handle<Platform>>, count: Out<u32>) -> Result {
    IS_BEING_OPENED.set(true);
    clGetPlatformIDs(room, platforms, count)
}

pub fn clGetDeviceIDs(
    platform: Handle<Platform>,
    kinds: cl_device_type,
    room: u32,
    devices: Out<Handle<DeviceNode>>,
    count: Out<u32>,
) -> Result {
    Platform::check(platform)?;
    give_all(&Platform::devices(kinds).inspect_err(|_| count.write(0))?, room, devices, count)
}

pub fn clGetPlatformInfo(platform: Handle<Platform>, name: cl_platform_info, reply: Reply) -> Result {
    Platform::check(platform)?;
    reply.give(match name {
        CL_PLATFORM_PROFILE => "FULL_PROFILE".into(),
        CL_PLATFORM_VERSION => concat!("OpenCL 3.1 Weft ", env!("CARGO_PKG_VERSION")).into(),
        CL_PLATFORM_NUMERIC_VERSION => version(3, 1, 0).into(),
        CL_PLATFORM_NAME | CL_PLATFORM_VENDOR => "Weft".into(),
        CL_PLATFORM_ICD_SUFFIX_KHR => {
            IS_BEING_OPENED.set(false);
            "WEFT".into()
        }
        CL_PLATFORM_EXTENSIONS if IS_BEING_OPENED.get() => Answer::names(&RUNTIME_EXTENSIONS),
        CL_PLATFORM_EXTENSIONS => Answer::names(&Platform::extensions()),
        CL_PLATFORM_EXTENSIONS_WITH_VERSION => Answer::list(Platform::extensions()),
        CL_PLATFORM_SEMAPHORE_TYPES_KHR => CL_SEMAPHORE_TYPE_BINARY_KHR.into(),
        CL_PLATFORM_COMMAND_BUFFER_CAPABILITIES_KHR => {
            (CL_COMMAND_BUFFER_PLATFORM_UNIVERSAL_SYNC_KHR | CL_COMMAND_BUFFER_PLATFORM_REMAP_QUEUES_KHR).into()
        }
        CL_PLATFORM_HOST_TIMER_RESOLUTION => 1u64.into(),
        _ => return Reply::unknown(name),
    })
}

pub fn clIcdGetFunctionAddressForPlatformKHR(platform: Handle<Platform>, name: In<c_char>) -> Result<Silent<Address>> {
    platform.get()?;
    Ok(Silent(Address(name.text().and_then(crate::table::entry_point).unwrap_or(0))))
}

pub fn clIcdSetPlatformDispatchDataKHR(platform: Handle<Platform>, data: Out<c_void>) -> Result {
    platform.get()?;
    // Every object but the platform comes from a device.
    dispatch::adopt(data.opaque().raw(), DRIVERS.iter().any(|driver| driver.devices.get().is_some()));
    // The platform's handle is out already, and gets the table by being given out again.
    Platform::handle();
    Ok(())
}

pub fn clUnloadCompiler() -> Result {
    Ok(())
}

pub fn clUnloadPlatformCompiler(platform: Handle<Platform>) -> Result {
    platform.get().map(drop)
}

pub fn clGetExtensionFunctionAddress(name: In<c_char>) -> Result<Silent<Address>> {
    Ok(Silent(Address(name.text().and_then(crate::table::extension_function).unwrap_or(0))))
}

pub fn clGetExtensionFunctionAddressForPlatform(
    platform: Handle<Platform>,
    name: In<c_char>,
) -> Result<Silent<Address>> {
    platform.get()?;
    clGetExtensionFunctionAddress(name)
}
