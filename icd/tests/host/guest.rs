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
    a_process_may_exit_with_work_queued,
    an_exit_handler_may_launch_a_kernel,
    a_small_stack_is_enough,
    a_kernel_may_wait_for_the_host,
    signal_handlers_and_the_rounding_mode_are_left_alone,
    a_failed_allocation_is_an_error,
    a_fault_in_a_kernel_fails_its_command,
];

const ITEMS: usize = 1 << 18;

pub fn trials() -> impl Iterator<Item = Trial> {
    SCENARIOS.iter().map(|&(name, _)| {
        Trial::test(name, move || {
            let output = Command::new(std::env::current_exe()?).env(SCENARIO, name).env_remove("WEFT_LOG").output()?;
            assert!(output.status.success() && output.stdout.is_empty() && output.stderr.is_empty(), "{output:?}");
            Ok(())
        })
    })
}

pub fn play(scenario: &str) {
    unsafe { libc::alarm(120) };
    SCENARIOS.iter().find(|(name, _)| *name == scenario).unwrap().1();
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

fn a_forked_child_can_use_a_new_context() {
    run_on_every_thread();
    keep_the_workers_busy();
    let (child, mut status) = (unsafe { libc::fork() }, -1);
    if child == 0 {
        unsafe { libc::alarm(60) };
        return run_on_every_thread();
    }
    assert_eq!((unsafe { libc::waitpid(child, &mut status, 0) }, status), (child, 0));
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
    let limit = libc::rlimit { rlim_cur: size as u64, rlim_max: size as u64 };
    assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_AS, &limit) }, 0);
    create!(clCreateBuffer(rig.context, 0, size, null_mut()) => CL_MEM_OBJECT_ALLOCATION_FAILURE);
    assert!(unsafe { clSVMAlloc(rig.context, 0, size, 0) }.is_null());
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
