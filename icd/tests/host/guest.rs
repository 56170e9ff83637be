//! Weft as a guest in another program. Each scenario is a process of its own, which must succeed and print nothing.

use crate::rig::*;
use crate::{call, create, tests};
use libtest_mimic::Trial;
use std::process::Command;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

/// The variable that tells this program to play one scenario.
pub const SCENARIO: &str = "WEFT_TEST_SCENARIO";
/// The variable that names a program, such as qemu, without which this one cannot start itself again.
const EMULATOR: &str = "WEFT_TEST_EMULATOR";

const ANYWHERE: crate::Tests = tests![
    a_process_may_exit_with_work_queued,
    an_exit_handler_may_launch_a_kernel,
    a_small_stack_is_enough,
    a_large_work_group_may_have_large_private_arrays,
    a_kernel_may_wait_for_the_host,
    a_fault_in_a_kernel_fails_its_command,
    a_queue_may_be_released_during_a_wait_for_it,
    a_build_callback_may_release_its_program,
    the_runtimes_extensions_work_in_checked_mode,
];

/// Each with whether it needs two CPUs.
const SCENARIOS: &[(crate::Tests, bool)] = &[
    (ANYWHERE, false),
    #[cfg(unix)]
    (crate::guest_on_linux::SCENARIOS, false),
    #[cfg(unix)]
    (crate::affinity::SCENARIOS_FOR_TWO_CPUS, true),
    #[cfg(unix)]
    (crate::sub_devices::SCENARIOS_FOR_TWO_CPUS, true),
];

pub const ITEMS: usize = 1 << 18;

pub fn trials() -> impl Iterator<Item = Trial> {
    let trial = |&(name, _): &(&'static str, fn())| {
        Trial::test(name, move || {
            let words = Vec::from_iter(std::env::var_os(EMULATOR).into_iter().chain([std::env::current_exe()?.into()]));
            let mut command = Command::new(&words[0]);
            // Freed memory is overwritten, so that a use of it shows.
            command.args(&words[1..]).env("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0:glibc.malloc.perturb=165");
            let output = command.env(SCENARIO, name).env_remove("WEFT_LOG").output()?;
            assert!(output.status.success() && output.stdout.is_empty() && output.stderr.is_empty(), "{output:?}");
            Ok(())
        })
    };
    SCENARIOS.iter().flat_map(move |&(scenarios, needs_two_cpus)| {
        scenarios.iter().map(trial).map(move |trial| trial.with_ignored_flag(needs_two_cpus && crate::has_one_cpu()))
    })
}

pub fn play(scenario: &str) {
    #[cfg(unix)]
    unsafe {
        libc::alarm(120)
    };
    SCENARIOS.iter().flat_map(|(scenarios, _)| *scenarios).find(|(name, _)| *name == scenario).unwrap().1();
}

fn the_runtimes_extensions_work_in_checked_mode() {
    unsafe { std::env::set_var("WEFT_CHECK", "1") };
    crate::semaphores::queues_take_turns_by_semaphores();
    crate::images::kernels_see_a_buffer_as_any_type_of_image();
    crate::command_buffers::a_command_buffer_spans_queues_and_is_remapped();
}

pub fn run_on_every_thread() {
    let rig = Rig::new(0);
    let (kernel, buffer) = (rig.kernel(ADD), rig.buffer(&vec![1; ITEMS]));
    (0..4).for_each(|_| rig.add(kernel, buffer, 2, ITEMS));
    assert!(rig.read(buffer).iter().all(|&value| value == 9));
}

pub fn keep_the_workers_busy() {
    let rig = Rig::new(0);
    let (kernel, buffer) = (rig.kernel(ADD), rig.buffer(&vec![0; ITEMS]));
    (0..20_000).for_each(|_| rig.add(kernel, buffer, 1, ITEMS));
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
