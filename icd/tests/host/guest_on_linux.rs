//! The [guest](crate::guest)'s scenarios that need Linux: forks, signals, shared objects and limits on address space.

use crate::guest::{ITEMS, keep_the_workers_busy, run_on_every_thread};
use crate::rig::*;
use crate::{call, create, tests};
use std::process::Command;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

pub const SCENARIOS: crate::Tests = tests![
    a_forked_child_can_use_a_new_context,
    a_fork_may_come_while_other_threads_build,
    the_library_may_be_closed_with_work_queued,
    signal_handlers_and_the_rounding_mode_are_left_alone,
    floating_point_traps_stay_on_and_do_not_fire,
    another_driver_may_share_the_process,
    a_failed_allocation_is_an_error,
    memory_that_a_kernel_cannot_get_is_an_error,
    memory_that_the_compiler_cannot_get_is_an_error,
    a_long_chain_runs_where_no_thread_can_start,
];

fn run_in_a_forked_child() {
    let (child, mut status) = (unsafe { libc::fork() }, -1);
    if child == 0 {
        unsafe { libc::alarm(60) };
        run_on_every_thread();
        std::process::exit(0);
    }
    assert_eq!((unsafe { libc::waitpid(child, &mut status, 0) }, status), (child, 0));
}

fn a_forked_child_can_use_a_new_context() {
    run_on_every_thread();
    keep_the_workers_busy();
    run_in_a_forked_child();
}

fn a_fork_may_come_while_other_threads_build() {
    run_on_every_thread();
    let rig: &Rig = Box::leak(Box::new(Rig::new(0)));
    let build_and_launch = move || {
        let buffer = rig.buffer(&vec![0; ITEMS]);
        loop {
            let kernel = rig.kernel(ADD);
            rig.add(kernel, buffer, 1, ITEMS);
            call!(clFinish(rig.queue));
            call!(clReleaseKernel(kernel));
        }
    };
    (0..2).for_each(|_| drop(std::thread::spawn(build_and_launch)));
    (0..20).for_each(|_| run_in_a_forked_child());
}

fn library() -> std::path::PathBuf {
    std::env::var_os("OCL_ICD_VENDORS").unwrap().into()
}

fn open(library: &std::path::Path, flags: i32) -> *mut c_void {
    let name = std::ffi::CString::new(library.as_os_str().as_encoded_bytes()).unwrap();
    unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_NOW | flags) }
}

fn the_library_may_be_closed_with_work_queued() {
    keep_the_workers_busy();
    let handle = open(&library(), libc::RTLD_NOLOAD);
    // The second reference is the loader's.
    (0..2).for_each(|_| assert_eq!(unsafe { libc::dlclose(handle) }, 0));
    assert_eq!(open(&library(), libc::RTLD_NOLOAD), handle);
    run_on_every_thread();
}

/// The other driver is a copy of this one, so every name that could clash is the same, and its symbols come first.
fn another_driver_may_share_the_process() {
    let symbols = Command::new("nm")
        .args(["--dynamic", "--defined-only", "--just-symbols"])
        .arg(library())
        .env("LC_ALL", "C")
        .output();
    let for_debuggers = "__jit_debug_descriptor\n__jit_debug_register_code\n";
    let for_the_loader = "clGetExtensionFunctionAddress\nclGetPlatformInfo\nclIcdGetPlatformIDsKHR\n";
    assert_eq!(symbols.unwrap().stdout, [for_debuggers, for_the_loader].concat().as_bytes());
    let vendors = tempfile::tempdir().unwrap();
    let copy = vendors.path().join("libother.so");
    std::fs::copy(library(), &copy).unwrap();
    assert!(!open(&copy, libc::RTLD_GLOBAL).is_null());
    for (name, library) in [("other.icd", copy), ("weftcl.icd", library())] {
        std::fs::write(vendors.path().join(name), library.as_os_str().as_encoded_bytes()).unwrap();
    }
    unsafe { std::env::set_var("OCL_ICD_VENDORS", vendors.path()) };
    let mut platforms = [null_mut(); 2];
    call!(clGetPlatformIDs(2, platforms.as_mut_ptr(), null_mut()));
    let [first, second] = platforms.map(|platform| {
        let mut device = null_mut();
        call!(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &mut device, null_mut()));
        let context = create!(clCreateContext(null(), 1, &device, None, null_mut()));
        let rig = Rig { platform, device, context, queue: create!(clCreateCommandQueue(context, device, 0)) };
        (rig.kernel(ADD), rig.buffer(&vec![0; ITEMS]), rig)
    });
    for (kernel, buffer, rig) in [&first, &second].repeat(10) {
        rig.add(*kernel, *buffer, 1, ITEMS);
    }
    call!(clSetKernelArg(first.0, 0, size_of::<cl_mem>(), (&raw const second.1).cast()) => CL_INVALID_MEM_OBJECT);
    [first, second].iter().for_each(|(_, buffer, rig)| assert_eq!(rig.read(*buffer), vec![10; ITEMS]));
}

fn floating_point_traps_stay_on_and_do_not_fire() {
    unsafe extern "C" {
        fn feenableexcept(traps: i32) -> i32;
        fn fegetexcept() -> i32;
    }
    const INVALID_DIVISION_OVERFLOW: i32 = if cfg!(target_arch = "x86_64") { 0xd } else { 0x7 };
    let (_, traps) = unsafe { (feenableexcept(INVALID_DIVISION_OVERFLOW), fegetexcept()) };
    assert_eq!(traps, INVALID_DIVISION_OVERFLOW, "the processor does not trap");
    let rig = Rig::new(0);
    let program =
        rig.program("kernel void k(global float *p, int n) { p[get_global_id(0)] = 1e30f * 1e30f + 1.f / n; }");
    assert_eq!(rig.build(program, "-cl-denorms-are-zero"), CL_SUCCESS);
    let (kernel, buffer) = (create!(clCreateKernel(program, c"k".as_ptr())), rig.buffer(&vec![0; ITEMS]));
    [1, ITEMS].repeat(200).into_iter().for_each(|items| rig.add(kernel, buffer, 0, items));
    assert_eq!(rig.read(buffer), vec![0x7f80_0000; ITEMS]);
    assert_eq!(unsafe { fegetexcept() }, traps);
    assert_eq!((std::hint::black_box(f32::MIN_POSITIVE) / 2.0).to_bits(), 0x40_0000);
}

fn signal_handlers_and_the_rounding_mode_are_left_alone() {
    unsafe extern "C" {
        fn fegetround() -> i32;
        fn fesetround(mode: i32) -> i32;
    }
    const TOWARD_ZERO: i32 = if cfg!(target_arch = "x86_64") { 0xc00 } else { 0xc0_0000 };
    let handlers = || {
        (1..32).map(|signal| {
            let mut action: libc::sigaction = unsafe { std::mem::zeroed() };
            unsafe { libc::sigaction(signal, null(), &mut action) };
            action.sa_sigaction
        })
    };
    let before: Vec<_> = handlers().collect();
    assert_eq!(unsafe { fesetround(TOWARD_ZERO) }, 0);
    let rig = Rig::new(0);
    let kernel =
        rig.kernel("kernel void k(global float *p, int n) { p[0] = n; p[1] = as_float(7 / (n - n)); p[2] = 0.1f; }");
    let buffer = rig.buffer(&[0; 3]);
    rig.add(kernel, buffer, (1 << 25) - 1, 1);
    let read = rig.read(buffer);
    assert_eq!([read[0], read[2]], [0x4c00_0000, 0x3dcc_cccd]);
    run_on_every_thread();
    assert!(handlers().eq(before));
    assert_eq!(unsafe { fegetround() }, TOWARD_ZERO);
    assert_ne!(std::hint::black_box(1.0f32) / 10.0, 0.1);
}

fn a_failed_allocation_is_an_error() {
    let rig = Rig::new(0);
    let size = crate::query!(usize, clGetDeviceInfo(rig.device, CL_DEVICE_MAX_MEM_ALLOC_SIZE));
    limit_address_space(size);
    create!(clCreateBuffer(rig.context, 0, size, null_mut()) => CL_MEM_OBJECT_ALLOCATION_FAILURE);
    assert!(unsafe { clSVMAlloc(rig.context, 0, size, 0) }.is_null());
    let format = cl_image_format { image_channel_order: CL_R, image_channel_data_type: CL_UNSIGNED_INT8 };
    let layers = (size >> 28).min(2048);
    let (image_type, image_width, image_height) = (CL_MEM_OBJECT_IMAGE2D_ARRAY, 1 << 14, 1 << 14);
    let zero = unsafe { std::mem::zeroed() };
    let shape = cl_image_desc { image_type, image_width, image_height, image_array_size: layers, ..zero };
    limit_address_space(layers << 28);
    create!(clCreateImage(rig.context, 0, &format, &shape, null_mut()) => CL_MEM_OBJECT_ALLOCATION_FAILURE);
}

fn address_space() -> usize {
    let pages: usize = std::fs::read_to_string("/proc/self/statm").unwrap().split(' ').next().unwrap().parse().unwrap();
    pages * unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize
}

fn limit_address_space(bytes: usize) {
    let limit = libc::rlimit { rlim_cur: bytes as u64, rlim_max: bytes as u64 };
    assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_AS, &limit) }, 0);
}

fn memory_that_a_kernel_cannot_get_is_an_error() {
    run_on_every_thread();
    let rig = Rig::new(0);
    let (buffer, one) = (rig.buffer(&[0]), 1);
    limit_address_space(address_space() + (512 << 20));
    let source = |array: &str| format!("kernel void k(global int *p, int n) {{ {array}; a[n] = 1; *p = a[*p]; }}");
    for array in ["char a[900 << 20]", "char a[1L << 39]", "local char a[1L << 39]"] {
        let kernel = rig.kernel(&source(array));
        set(kernel, 0, &buffer);
        set(kernel, 1, &0);
        let enqueued =
            unsafe { clEnqueueNDRangeKernel(rig.queue, kernel, 1, null(), &one, &one, 0, null(), null_mut()) };
        assert_eq!(enqueued.min(unsafe { clFinish(rig.queue) }), CL_OUT_OF_RESOURCES, "{array}");
    }
    let program = rig.program(&source("static global char a[1L << 32]"));
    assert_eq!(rig.build(program, "-cl-std=CL3.0"), CL_BUILD_PROGRAM_FAILURE);
    assert!(rig.log(program).contains("cannot allocate"), "{}", rig.log(program));
    run_on_every_thread();
}

/// The build and the launch are each left with a fraction of what they need.
fn memory_that_the_compiler_cannot_get_is_an_error() {
    run_on_every_thread();
    let rig = Rig::new(0);
    let steps = "a = a * b + a; b = b / a - a;".repeat(10_000);
    let source =
        format!("kernel void k(global float16 *p, int n) {{ float16 a = p[0], b = p[1]; {steps} *p = a + b; }}");
    let (kernel, buffer, one) = (rig.kernel(&source), rig.buffer(&[0; 32]), 1);
    set(kernel, 0, &buffer);
    set(kernel, 1, &0);
    let program = rig.program(&source.replace("a + b", "a - b"));
    limit_address_space(address_space() + (24 << 20));

    assert_eq!(rig.build(program, ""), CL_BUILD_PROGRAM_FAILURE);
    assert!(rig.log(program).contains("MiB of memory left"), "{}", rig.log(program));
    let enqueued = unsafe { clEnqueueNDRangeKernel(rig.queue, kernel, 1, null(), &one, &one, 0, null(), null_mut()) };
    assert_eq!(enqueued.min(unsafe { clFinish(rig.queue) }), CL_OUT_OF_RESOURCES);
    run_on_every_thread();
}

fn a_long_chain_runs_where_no_thread_can_start() {
    let (rig, caller, count) = (Rig::new(0), std::thread::current().id(), &AtomicI32::new(0));
    let gate = create!(clCreateUserEvent(rig.context));
    call!(clEnqueueMarkerWithWaitList(rig.queue, 1, &gate, null_mut()));
    for _ in 0..50_000 {
        native(rig.queue, move || _ = count.fetch_add((std::thread::current().id() == caller).into(), SeqCst));
    }
    // This leaves no room for a thread's stack.
    limit_address_space(address_space() + (4 << 20));
    call!(clSetUserEventStatus(gate, CL_COMPLETE));
    call!(clFinish(rig.queue));
    assert_eq!(count.load(SeqCst), 50_000);
}
