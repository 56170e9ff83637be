//! Handles, constants and structures.

use std::ffi::c_void;

pub type Device = i32;

macro_rules! handles {
    ($($name:ident),*) => {$(
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        #[repr(transparent)]
        pub struct $name(pub usize);
    )*};
}

handles!(Context, Stream, Event, LinkState, Module, Function, Array, Graph, GraphNode, GraphExec);

macro_rules! constants {
    ($($name:ident = $value:expr,)*) => {
        $(pub const $name: u32 = $value;)*
        pub const CONSTANTS: &[(&str, u32)] = &[$((stringify!($name), $name)),*];
    };
}

constants! {
    SUCCESS = 0,
    ERROR_INVALID_VALUE = 1,
    ERROR_OUT_OF_MEMORY = 2,
    ERROR_DEINITIALIZED = 4,
    ERROR_STUB_LIBRARY = 34,
    ERROR_DEVICE_UNAVAILABLE = 46,
    ERROR_NO_DEVICE = 100,
    ERROR_ECC_UNCORRECTABLE = 214,
    ERROR_INVALID_PTX = 218,
    ERROR_JIT_COMPILER_NOT_FOUND = 221,
    ERROR_NOT_READY = 600,
    ERROR_ILLEGAL_ADDRESS = 700,
    ERROR_LAUNCH_OUT_OF_RESOURCES = 701,
    ERROR_LAUNCH_TIMEOUT = 702,
    ERROR_CONTEXT_IS_DESTROYED = 709,
    ERROR_ASSERT = 710,
    ERROR_HARDWARE_STACK_ERROR = 714,
    ERROR_ILLEGAL_INSTRUCTION = 715,
    ERROR_MISALIGNED_ADDRESS = 716,
    ERROR_INVALID_ADDRESS_SPACE = 717,
    ERROR_INVALID_PC = 718,
    ERROR_LAUNCH_FAILED = 719,
    ERROR_SYSTEM_DRIVER_MISMATCH = 803,
    ERROR_UNKNOWN = 999,

    DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97,
    DEVICE_ATTRIBUTE_CLOCK_RATE = 13,
    DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
    DEVICE_ATTRIBUTE_ECC_ENABLED = 32,
    DEVICE_ATTRIBUTE_PCI_BUS_ID = 33,
    DEVICE_ATTRIBUTE_PCI_DEVICE_ID = 34,
    DEVICE_ATTRIBUTE_L2_CACHE_SIZE = 38,
    DEVICE_ATTRIBUTE_PCI_DOMAIN_ID = 50,
    DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
    DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
    DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS = 89,

    AD_FORMAT_UNSIGNED_INT8 = 0x01,
    AD_FORMAT_UNSIGNED_INT16 = 0x02,
    AD_FORMAT_UNSIGNED_INT32 = 0x03,
    AD_FORMAT_SIGNED_INT8 = 0x08,
    AD_FORMAT_SIGNED_INT16 = 0x09,
    AD_FORMAT_SIGNED_INT32 = 0x0a,
    AD_FORMAT_HALF = 0x10,
    AD_FORMAT_FLOAT = 0x20,
    ARRAY3D_LAYERED = 1,
    ARRAY3D_SURFACE_LDST = 2,
    RESOURCE_TYPE_ARRAY = 0,
    TR_ADDRESS_MODE_WRAP = 0,
    TR_ADDRESS_MODE_CLAMP = 1,
    TR_ADDRESS_MODE_BORDER = 3,
    TR_FILTER_MODE_POINT = 0,
    TR_FILTER_MODE_LINEAR = 1,
    TRSF_READ_AS_INTEGER = 1,
    TRSF_NORMALIZED_COORDINATES = 2,

    EVENT_DISABLE_TIMING = 2,
    FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8,
    JIT_ERROR_LOG_BUFFER = 5,
    JIT_ERROR_LOG_BUFFER_SIZE_BYTES = 6,
    JIT_INPUT_PTX = 1,
    LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION = 6,
    MEM_ATTACH_GLOBAL = 1,
    MEMHOSTALLOC_PORTABLE = 1,
    MEMHOSTALLOC_DEVICEMAP = 2,
    MEMORYTYPE_HOST = 1,
    MEMORYTYPE_DEVICE = 2,
    MEMORYTYPE_ARRAY = 3,
    MEMORYTYPE_UNIFIED = 4,
    POINTER_ATTRIBUTE_MEMORY_TYPE = 2,
    POINTER_ATTRIBUTE_IS_MANAGED = 8,
    STREAM_NON_BLOCKING = 1,
}

/// The device that stands for the host in a prefetch.
pub const DEVICE_CPU: Device = -1;

/// One side of a [`Copy3D`], whose members the header spells with `src` or `dst`.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct CopySide {
    pub origin: [usize; 3],
    pub level: usize,
    pub memory_type: u32,
    pub host: usize,
    pub device: usize,
    pub array: Array,
    pub reserved: usize,
    pub pitch: usize,
    pub height: usize,
}

/// `CUDA_MEMCPY3D`
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Copy3D {
    pub from: CopySide,
    pub to: CopySide,
    pub extent: [usize; 3],
}

/// `CUDA_ARRAY3D_DESCRIPTOR`
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ArrayShape {
    /// In texels. A plane has a depth of zero.
    pub extent: [usize; 3],
    pub format: u32,
    pub channels: u32,
    pub flags: u32,
}

/// `CUDA_RESOURCE_DESC`, of an array.
#[derive(Default)]
#[repr(C)]
pub struct Resource {
    pub kind: u32,
    pub array: Array,
    pub unused: [u64; 16],
}

/// `CUDA_TEXTURE_DESC`, with no mipmaps and a border of zeros.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Sampling {
    pub addressing: [u32; 3],
    pub filter: u32,
    pub flags: u32,
    pub unused: [u32; 21],
}

/// `CUDA_MEMSET_NODE_PARAMS`
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Memset {
    pub address: usize,
    pub pitch: usize,
    pub value: u32,
    pub element_size: u32,
    pub width: usize,
    pub height: usize,
}

/// `CUDA_KERNEL_NODE_PARAMS`
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct KernelNode {
    pub function: Function,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    pub parameters: *const *const c_void,
    pub extra: usize,
    pub kernel: usize,
    pub context: Context,
}

/// `CUlaunchConfig`
#[repr(C)]
pub struct LaunchConfig {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    pub stream: Stream,
    pub attributes: *const LaunchAttribute,
    pub attribute_count: u32,
}

/// `CUlaunchAttribute`, with a value that is a number.
#[repr(C)]
pub struct LaunchAttribute {
    pub id: u32,
    pub value: [u64; 8],
}

impl LaunchAttribute {
    pub fn new(id: u32, value: u64) -> Self {
        Self { id, value: [value, 0, 0, 0, 0, 0, 0, 0] }
    }
}
