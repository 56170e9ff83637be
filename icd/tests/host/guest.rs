//! Weft as a guest in another program. Each scenario is a process of its own, which must succeed and print nothing.

use crate::rig::*;
use crate::{call, create, tests};
use libtest_mimic::Trial;
use std::process::Command;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

/// The variable that tells this program to play one scenario.
pub const SCENARIO: &str = "WEFT_TEST_SCENARIO";

const SCENARIOS: crate::Tests = tests![
    a_forked_child_can_use_a_new_context,
    a_fork_may_come_while_other_threads_build,
    a_process_may_exit_with_work_queued,
    the_library_may_be_closed_with_work_queued,
    an_exit_handler_may_launch_a_kernel,
    a_small_stack_is_enough,
    a_large_work_group_may_have_large_private_arrays,
    a_kernel_may_wait_for_the_host,
    signal_handlers_and_the_rounding_mode_are_left_alone,
    floating_point_traps_stay_on_and_do_not_fire,
    another_driver_may_share_the_process,
    a_failed_allocation_is_an_error,
    memory_that_a_kernel_cannot_get_is_an_error,
    memory_that_the_compiler_cannot_get_is_an_error,
    a_fault_in_a_kernel_fails_its_command,
    a_queue_may_be_released_during_a_wait_for_it,
    a_build_callback_may_release_its_program,
    a_long_chain_runs_where_no_thread_can_start,
    the_runtimes_extensions_work_in_checked_mode,
];

fn scenarios_for_two_cpus() -> impl Iterator<Item = &'static (&'static str, fn())> {
    crate::affinity::SCENARIOS_FOR_TWO_CPUS.iter().chain(crate::sub_devices::SCENARIOS_FOR_TWO_CPUS)
}

const ITEMS: usize = 1 << 18;

pub fn trials() -> impl Iterator<Item = Trial> {
    let trial = |&(name, _): &(&'static str, fn())| {
        Trial::test(name, move || {
            let mut command = Command::new(std::env::current_exe()?);
            // Freed memory is overwritten, so that a use of it shows.
            command.env("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0:glibc.malloc.perturb=165");
            let output = command.env(SCENARIO, name).env_remove("WEFT_LOG").output()?;
            assert!(output.status.success() && output.stdout.is_empty() && output.stderr.is_empty(), "{output:?}");
            Ok(())
        })
    };
    let with_two_cpus = scenarios_for_two_cpus().map(trial).map(|trial| trial.with_ignored_flag(crate::has_one_cpu()));
    SCENARIOS.iter().map(trial).chain(with_two_cpus)
}

pub fn play(scenario: &str) {
    unsafe { libc::alarm(120) };
    SCENARIOS.iter().chain(scenarios_for_two_cpus()).find(|(name, _)| *name == scenario).unwrap().1();
}

fn the_runtimes_extensions_work_in_checked_mode() {
    unsafe { std::env::set_var("WEFT_CHECK", "1") };
    crate::semaphores::queues_take_turns_by_semaphores();
    crate::images::kernels_see_a_buffer_as_any_type_of_image();
    crate::command_buffers::a_command_buffer_spans_queues_and_is_remapped();
}

fn run_on_every_thread() {
    let rig = Rig::new(0);
    let (kernel, buffer) = (rig.kernel(ADD), rig.buffer(&vec![1; ITEMS]));
    (0..4).for_each(|_| rig.add(kernel, buffer, 2, ITEMS));
    assert!(rig.read(buffer).iter().all(|&value| value == 9));
}

fn keep_the_workers_busy() {
    let rig = Rig::new(0);
    let (kernel, buffer) = (rig.kernel(ADD), rig.buffer(&vec![0; ITEMS]));
    (0..20_000).for_each(|_| rig.add(kernel, buffer, 1, ITEMS));
}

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

fn a_process_may_exit_with_work_queued() {
    keep_the_workers_busy();
}

fn an_exit_handler_may_launch_a_kernel() {
    extern "C" fn at_exit() {
        run_on_every_thread();
    }
    run_on_every_thread();
    assert_eq!(unsafe { libc::atexit(at_exit) }, 0);
}

fn a_small_stack_is_enough() {
    let run = || {
        let (rig, nested) = (Rig::new(0), format!("{}n{}", "(1 + ".repeat(100), ")".repeat(100)));
        let kernel = rig.kernel(&format!(
            "kernel void k(global int *p, int n) {{
                 int large[100000];
                 for (int i = 0; i < 100000; i++) large[i] = i;
                 p[get_global_id(0)] = large[{nested}];
             }}"
        ));
        let buffer = rig.buffer(&[0; 64]);
        rig.add(kernel, buffer, 5, 64);
        assert_eq!(rig.read(buffer), [105; 64]);
    };
    std::thread::Builder::new().stack_size(64 << 10).spawn(run).unwrap().join().unwrap();
}

fn a_large_work_group_may_have_large_private_arrays() {
    let rig = Rig::new(0);
    let items = crate::query!(usize, clGetDeviceInfo(rig.device, CL_DEVICE_MAX_WORK_GROUP_SIZE));
    let kernel = rig.kernel(
        "kernel void k(global int *p, int n) {
             int large[4096], id = get_global_id(0);
             for (int i = 0; i < 4096; i++) large[i] = i + id;
             barrier(CLK_GLOBAL_MEM_FENCE);
             p[id] = large[n] - id;
         }",
    );
    let buffer = rig.buffer(&vec![0; items]);
    set(kernel, 0, &buffer);
    set(kernel, 1, &4000);
    call!(clEnqueueNDRangeKernel(rig.queue, kernel, 1, null(), &items, &items, 0, null(), null_mut()));
    assert_eq!(rig.read(buffer), vec![4000; items]);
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

fn a_kernel_may_wait_for_the_host() {
    let (rig, flag) = (Rig::new(0), AtomicI32::new(1));
    let kernel = rig.kernel(
        "kernel void k(global atomic_int *flag) {
             while (!atomic_load_explicit(flag, memory_order_acquire, memory_scope_all_devices));
         }",
    );
    call!(clSetKernelArgSVMPointer(kernel, 0, flag.as_ptr().cast()));
    for initial in [1, 1, 1, 0] {
        flag.store(initial, SeqCst);
        rig.launch(kernel, 1);
        flag.store(1, SeqCst);
        call!(clFinish(rig.queue));
    }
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

fn a_fault_in_a_kernel_fails_its_command() {
    let rig = Rig::new(0);
    let kernel = rig.kernel("kernel void k(global int *p, int n) { if (n) __builtin_trap(); *p = 1; }");
    let buffer = rig.buffer(&[0]);
    for (fault, status) in
        [(1, CL_OUT_OF_RESOURCES), (0, CL_SUCCESS), (0, CL_SUCCESS), (1, CL_OUT_OF_RESOURCES), (0, CL_SUCCESS)]
    {
        rig.add(kernel, buffer, fault, 1);
        call!(clFinish(rig.queue) => status);
    }
}

fn a_queue_may_be_released_during_a_wait_for_it() {
    let finish = |queue, _| unsafe { clFinish(queue) };
    let map = |queue, buffer| {
        let mut status = 0;
        unsafe { clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ, 0, 4, 0, null(), null_mut(), &mut status) };
        status
    };
    for (name, wait) in [("clFinish", finish as fn(cl_command_queue, cl_mem) -> cl_int), ("clEnqueueMapBuffer", map)] {
        let (rig, messages) = Rig::with_listener();
        let queue = create!(clCreateCommandQueue(rig.context, rig.device, 0));
        let (buffer, gate) = (rig.buffer(&[0]), create!(clCreateUserEvent(rig.context)));
        // A failure for the wait to report.
        call!(clEnqueueMarkerWithWaitList(queue, 1, &gate, null_mut()));
        call!(clSetUserEventStatus(gate, -1));
        rig.with_workers_held_up(|| {
            native(queue, move || {
                call!(clReleaseCommandQueue(queue));
                call!(clReleaseMemObject(buffer));
            });
            assert_eq!(wait(queue, buffer), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        });
        assert!(messages.try_iter().any(|message| message.starts_with(name)));
    }
}

fn a_build_callback_may_release_its_program() {
    extern "C" fn release(program: cl_program, _: *mut c_void) {
        call!(clReleaseProgram(program));
    }
    let (rig, messages) = Rig::with_listener();
    call!(clBuildProgram(rig.program("?"), 0, null(), null(), Some(release), null_mut()) => CL_BUILD_PROGRAM_FAILURE);
    assert!(messages.try_recv().unwrap().starts_with("clBuildProgram"));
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
