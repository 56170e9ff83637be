//! Modules and kernels, on the JIT. A native binary is the options and the SPIR-V.

use crate::device::{Device, LOCAL_MEMORY, MAX_GROUP_SIZE};
use crate::engine::Work;
use crate::handle::{Array, Handle};
use crate::image::{Image, Sampler};
use crate::memory::Allocation;
use crate::{journal, migration};
use std::cell::RefCell;
use std::ffi::CStr;
use std::io::Write;
use std::sync::{Arc, Mutex};
use weft_jit::{self as jit, Argument};
use weft_level_zero::ze::{self, *};
use weft_spirv::{ArgumentKind, Capability};

pub struct Module {
    device: Arc<Device>,
    binary: Vec<u8>,
    kernels: Vec<weft_spirv::Kernel>,
    program: jit::Program,
}

pub struct Log(String);

pub struct Kernel {
    module: Arc<Module>,
    interface: weft_spirv::Kernel,
    code: Arc<jit::Kernel>,
    next: Mutex<Setup>,
    /// What its launches have printed, until the host waits for the event of one.
    output: Mutex<Vec<u8>>,
}

#[derive(Clone, Default)]
struct Setup {
    values: Vec<Option<Value>>,
    local: [usize; 3],
    offset: [usize; 3],
    indirect_access: u32,
}

#[derive(Clone)]
enum Value {
    Bytes(Vec<u8>),
    Pointer(usize),
    Local(usize),
    /// By the address of its handle, since a kernel does not keep its arguments.
    Image(usize),
}

impl Module {
    fn compile(device: Arc<Device>, options: &str, bytes: &[u8]) -> Result<Self, String> {
        let spirv = weft_spirv::Module::from_bytes(bytes).map_err(|cause| cause.to_string())?;
        assert!(u32::from(spirv.version().1) <= device.config.spirv, "the version of SPIR-V is too high");
        let optional = [Capability::Float16, Capability::Float64, Capability::Int64Atomics, Capability::ImageBasic];
        let is_plain = !optional.iter().any(|capability| spirv.capabilities().contains(capability));
        assert!(device.config.rich || is_plain, "the device lacks a capability of the module");
        let links_once = spirv.extensions().iter().any(|name| name == "SPV_KHR_linkonce_odr");
        assert!(!links_once, "the driver does not list ZE_extension_linkonce_odr");
        let has = |option| options.split(' ').any(|given| given == option);
        let build = jit::BuildOptions {
            checked: false,
            relaxed_math: has("-cl-fast-relaxed-math"),
            estimate_reciprocals: false,
            flush_denormals: has("-cl-denorms-are-zero"),
            unoptimized: has("-ze-opt-disable"),
        };
        let program = jit::Program::build(&spirv, build).map_err(|cause| cause.to_string())?;
        let binary = [options.as_bytes(), b"\n", bytes].concat();
        Ok(Self { device, binary, kernels: spirv.kernels().to_vec(), program })
    }
}

pub extern "C" fn create(
    _: ze::Context,
    device: Handle<Device>,
    desc: &ModuleDesc,
    module: &mut Handle<Module>,
    log: &mut Handle<Log>,
) -> u32 {
    let input = Array::at(desc.p_input_module);
    let input = input.items(desc.input_size);
    let (verb, options, spirv) = if desc.format == MODULE_FORMAT_NATIVE {
        let (options, spirv) = input.split_at(input.iter().position(|&byte| byte == b'\n').expect("it is our binary"));
        ("load", options, &spirv[1..])
    } else {
        // SAFETY: the options are a C string.
        ("compile", unsafe { CStr::from_ptr(desc.p_build_flags) }.to_bytes(), input)
    };
    let options = String::from_utf8_lossy(options);
    journal(format_args!("{verb} {options}"));
    if let Some(path) = std::env::var_os(crate::JOURNAL) {
        std::fs::write(std::path::Path::new(&path).with_extension("spv"), spirv).expect("the journal is writable");
    }
    // The host's thread may have a small stack.
    let (device, builder) = (device.share(), std::thread::Builder::new().stack_size(64 << 20));
    let compile = || Module::compile(device, &options, spirv);
    let compiled = std::thread::scope(|scope| builder.spawn_scoped(scope, compile).unwrap().join().unwrap());
    log.create(Log(compiled.as_ref().err().cloned().unwrap_or_default()));
    compiled.map_or(RESULT_ERROR_MODULE_BUILD_FAILURE, |compiled| module.create(compiled))
}

pub extern "C" fn native_binary(module: Handle<Module>, size: &mut usize, binary: Array<u8>) -> u32 {
    binary.give(size, module.binary.iter().copied())
}

pub extern "C" fn properties(_: Handle<Module>, properties: &mut ModuleProperties) -> u32 {
    properties.flags = 0;
    RESULT_SUCCESS
}

pub extern "C" fn log_text(log: Handle<Log>, size: &mut usize, text: Array<u8>) -> u32 {
    text.give(size, log.0.bytes().chain([0]))
}

pub extern "C" fn create_kernel(module: Handle<Module>, desc: &KernelDesc, kernel: &mut Handle<Kernel>) -> u32 {
    // SAFETY: the name is a C string.
    let name = unsafe { CStr::from_ptr(desc.p_kernel_name) }.to_string_lossy();
    let found = module.kernels.iter().find(|kernel| kernel.name == name).cloned().zip(module.program.kernel(&name));
    let Some((interface, code)) = found else { return RESULT_ERROR_INVALID_KERNEL_NAME };
    let next = Mutex::new(Setup { values: vec![None; interface.arguments.len()], ..Setup::default() });
    kernel.create(Kernel { module: module.share(), interface, code, next, output: Mutex::default() })
}

pub extern "C" fn kernel_properties(kernel: Handle<Kernel>, properties: &mut KernelProperties) -> u32 {
    properties.num_kernel_args = kernel.interface.arguments.len() as u32;
    properties.max_subgroup_size = kernel.code.sub_group_size();
    properties.max_num_subgroups = MAX_GROUP_SIZE / kernel.code.sub_group_size();
    properties.local_mem_size = kernel.code.local_bytes() as u32;
    properties.private_mem_size = kernel.code.private_bytes() as u32;
    RESULT_SUCCESS
}

pub extern "C" fn suggest_group_size(
    _: Handle<Kernel>,
    width: u32,
    height: u32,
    depth: u32,
    x: &mut u32,
    y: &mut u32,
    z: &mut u32,
) -> u32 {
    [*x, *y, *z] = jit::suggest_local_size([width, height, depth].map(|size| size as usize)).map(|size| size as u32);
    RESULT_SUCCESS
}

fn change(kernel: &Kernel, change: impl FnOnce(&mut Setup)) -> u32 {
    change(&mut kernel.next.lock().unwrap());
    RESULT_SUCCESS
}

pub extern "C" fn set_group_size(kernel: Handle<Kernel>, x: u32, y: u32, z: u32) -> u32 {
    assert!((1..=MAX_GROUP_SIZE).contains(&(x * y * z)));
    change(&kernel, |next| next.local = [x, y, z].map(|size| size as usize))
}

pub extern "C" fn set_global_offset(kernel: Handle<Kernel>, x: u32, y: u32, z: u32) -> u32 {
    assert!(kernel.module.device.has_extensions, "the driver has no global offsets");
    change(&kernel, |next| next.offset = [x, y, z].map(|offset| offset as usize))
}

pub extern "C" fn set_indirect_access(kernel: Handle<Kernel>, flags: u32) -> u32 {
    // Flags are added and never taken away, as Intel's driver does.
    change(&kernel, |next| next.indirect_access |= flags)
}

fn handle_at<T>(address: usize) -> Arc<T> {
    Array::at((&raw const address).cast::<Handle<T>>()).items(1)[0].share()
}

pub extern "C" fn set_argument(kernel: Handle<Kernel>, index: u32, size: usize, value: Array<u8>) -> u32 {
    let argument = &kernel.interface.arguments[index as usize];
    let word = || if value.is_null() { 0 } else { usize::from_ne_bytes(value.items(size).try_into().unwrap()) };
    let value = match argument.kind {
        ArgumentKind::Value if size as u64 != argument.size => return RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE,
        ArgumentKind::Value => Value::Bytes(value.items(size).into()),
        // A pointer outside the driver's allocations is refused, as Intel's driver did in 22.43.
        ArgumentKind::Global | ArgumentKind::Constant => match word() {
            address @ 1.. if Allocation::reached(&kernel.module.device, address, 0).is_none() => {
                return RESULT_ERROR_INVALID_ARGUMENT;
            }
            address => Value::Pointer(address),
        },
        ArgumentKind::Pipe | ArgumentKind::Queue => return RESULT_ERROR_UNSUPPORTED_FEATURE,
        ArgumentKind::Local => Value::Local(size),
        ArgumentKind::Image(image) => {
            let takes_buffer = image.dim == weft_spirv::Dim::DimBuffer;
            assert!(handle_at::<Image>(word()).is_buffer == takes_buffer, "an image is not of its argument's type");
            Value::Image(word())
        }
        ArgumentKind::Sampler => Value::Bytes(handle_at::<Sampler>(word()).0.to_ne_bytes().into()),
    };
    change(&kernel, |next| next.values[index as usize] = Some(value))
}

impl Kernel {
    pub fn indirect_access(&self) -> u32 {
        self.next.lock().unwrap().indirect_access
    }

    pub fn write_output(&self) {
        let mut stdout = std::io::stdout();
        stdout.write_all(&std::mem::take(&mut *self.output.lock().unwrap())).and_then(|()| stdout.flush()).ok();
    }

    /// A launch with the arguments and sizes as they are now.
    pub fn launch(self: Arc<Self>, groups: &GroupCount, takes_all_shared_memory: bool) -> Result<Work, u32> {
        let Setup { values, local, offset, indirect_access } = self.next.lock().unwrap().clone();
        for (bit, kind) in ["host", "device", "shared"].into_iter().enumerate() {
            if indirect_access >> bit & 1 != 0 {
                journal(format_args!("indirect {kind}"));
            }
        }
        let groups = [groups.group_count_x, groups.group_count_y, groups.group_count_z];
        // In 32 bits, as Intel's driver does.
        let global = [0, 1, 2].map(|axis| groups[axis].wrapping_mul(local[axis] as u32) as usize);
        let dimensions = global.iter().rposition(|&size| size > 1).map_or(1, |axis| axis as u32 + 1);
        // The JIT takes the dimensions that a launch lacks to have no offset.
        let dimensions =
            offset.iter().rposition(|&offset| offset > 0).map_or(dimensions, |axis| dimensions.max(axis as u32 + 1));
        let range = jit::NdRange { dimensions, offset, global, local };

        let mut local_bytes = self.code.local_bytes();
        let mut bound = Vec::new();
        for value in values {
            let value = value.expect("every argument is set");
            let (mut memory, mut image) = (None, None);
            match value {
                Value::Bytes(_) | Value::Pointer(0) => {}
                Value::Pointer(address) => {
                    memory = Some(
                        Allocation::reached(&self.module.device, address, 0).ok_or(RESULT_ERROR_INVALID_ARGUMENT)?,
                    );
                }
                Value::Local(size) => local_bytes += size,
                Value::Image(handle) => image = Some(handle_at::<Image>(handle)),
            }
            bound.push((value, memory, image));
        }
        assert!(local_bytes <= LOCAL_MEMORY as usize);
        Ok(Box::new(move || {
            let arguments = bound.iter().map(|(value, memory, image)| match *value {
                Value::Bytes(ref bytes) => Argument::Bytes(bytes),
                Value::Pointer(address) => Argument::Pointer {
                    address,
                    reach: Some(memory.as_ref().map_or(0..0, |memory| memory.range.clone())),
                },
                Value::Local(size) => Argument::Local(size),
                Value::Image(_) => Argument::Image(&image.as_ref().expect("it was bound").descriptor),
            });
            let outcome = self.run(&range, &arguments.collect::<Vec<_>>());
            let starts: Vec<_> = bound.iter().filter_map(|(_, memory, _)| Some(memory.as_ref()?.range.start)).collect();
            migration::take_from_host(&starts, takes_all_shared_memory);
            outcome.is_ok()
        }))
    }

    fn run(&self, range: &jit::NdRange, arguments: &[Argument]) -> Result<(), jit::Error> {
        thread_local!(static WORKER: RefCell<jit::WorkerMemory> = RefCell::default());
        journal(format_args!("launch {}", self.interface.name));
        let launch = self.code.prepare(range, arguments).expect("the kernel compiles");
        // SAFETY: the launch keeps its memory, and the application answers for its kernel.
        let (outcome, printed) =
            WORKER.with_borrow_mut(|worker| unsafe { (launch.run(0..launch.tasks(), worker), launch.finish()) });
        self.output.lock().unwrap().extend([printed.text, printed.reports].concat());
        outcome
    }
}
