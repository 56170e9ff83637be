//! Lost devices, exhausted memory, forks and exits.

use crate::order::{SCRAMBLE, hold, record, scrambled};
use crate::*;

pub const SCENARIOS: Scenarios = scenarios![
    a_lost_device_fails_its_events: Test("full,lose=2"),
    a_lost_device_fails_its_events: Test("full,lose=2,mute=1"),
    a_lost_device_fails_its_events: Cuda("lose=2"),
    a_launch_that_is_refused_fails_alone: Test("full,refuse=2"),
    a_launch_that_is_refused_fails_alone: Cuda("refuse=2"),
    a_command_buffer_survives_a_refusal: Test("full,refuse=2"),
    a_full_device_fails_the_command_and_keeps_the_data: Test("full,memory=4"),
    a_full_device_fails_the_command_and_keeps_the_data: Cuda("memory=5"),
    a_forked_child_gets_errors: Test("full"),
    a_forked_child_gets_errors: AnyCuda,
    a_process_may_exit_with_work_queued: Portable,
];

fn by_driver(level_zero: &'static str, cuda: &'static str) -> &'static str {
    if env::var("WEFT_DEVICES").is_ok_and(|kinds| kinds.contains("cuda")) { cuda } else { level_zero }
}

fn a_lost_device_fails_its_events() {
    let [cpu, gpu, other] = &rigs(&[devices_of(CL_DEVICE_TYPE_CPU)[0], gpu(0).device, gpu(0).device], 0)[..] else {
        unreachable!()
    };
    let (kernel, buffer) = (gpu.kernel(ADD), gpu.buffer(&[0; 64]));
    gpu.add(kernel, buffer, 1, 64);
    assert_eq!(gpu.read(buffer), [1; 64]);
    let ((_, replay), gate) = (record(gpu, buffer), hold(gpu));
    let fatal = launch_after(gpu, kernel, &[]);
    let after = [fatal, replay(), launch_after(other, kernel, &[fatal]), launch_after(cpu, kernel, &[fatal])];
    call!(clSetUserEventStatus(gate, CL_COMPLETE));
    call!(clWaitForEvents(4, after.as_ptr()) => CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    assert!(status(fatal) == CL_OUT_OF_RESOURCES && after.into_iter().all(|event| status(event) < 0));
    gpu.launch(kernel, 64);
    call!(clFinish(gpu.queue) => CL_OUT_OF_RESOURCES);

    let fresh = cpu.buffer(&[1]);
    cpu.add(kernel, fresh, 1, 1);
    assert_eq!(cpu.read(fresh), [2]);
    expect_in_log("the device is lost");
}

fn a_launch_that_is_refused_fails_alone() {
    let rig = gpu(0);
    let (kernel, buffer, gate) = (rig.kernel(SCRAMBLE), rig.buffer(&[0; 64]), hold(&rig));
    set(kernel, 0, &buffer);
    let events = [1, 2, 3].map(|step| {
        set(kernel, 1, &step);
        launch_after(&rig, kernel, &[])
    });
    call!(clSetUserEventStatus(gate, CL_COMPLETE));
    assert_eq!(rig.read(buffer), [scrambled([1, 3]); 64]);
    assert_eq!(events.map(status), [CL_COMPLETE, CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_COMPLETE]);
    expect_in_log(by_driver(
        "zeCommandListAppendLaunchKernel returned ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY",
        "cuLaunchKernelEx returned CUDA_ERROR_OUT_OF_MEMORY",
    ));
}

fn a_command_buffer_survives_a_refusal() {
    let rig = gpu(0);
    let buffer = rig.buffer(&[0; 64]);
    let (_, enqueue) = record(&rig, buffer);
    let events = [enqueue(), enqueue()];
    assert_eq!(rig.read(buffer), [scrambled(1..=3); 64]);
    assert_eq!(events.map(status), [CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_COMPLETE]);
    expect_in_log("OUT_OF_DEVICE_MEMORY");
}

fn a_full_device_fails_the_command_and_keeps_the_data() {
    let rig = gpu(0);
    let (kernel, [first, second]) = (rig.kernel(ADD), [1, 2].map(|value| rig.buffer(&vec![value; 3 << 18])));
    rig.add(kernel, first, 1, 64);
    set(kernel, 0, &second);
    let event = launch_after(&rig, kernel, &[]);
    call!(clWaitForEvents(1, &event) => CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    assert_eq!(status(event), CL_MEM_OBJECT_ALLOCATION_FAILURE);
    let on_device = rig.extension::<opencl_sys::clDeviceMemAllocINTEL_t>(c"clDeviceMemAllocINTEL").unwrap();
    create!(on_device(rig.context, rig.device, null(), 3 << 20, 0) => CL_OUT_OF_RESOURCES);
    call!(clReleaseMemObject(first));
    rig.launch(kernel, 64);
    assert_eq!(rig.read(second)[63..65], [3, 2]);
    expect_in_log(by_driver(
        "zeMemAllocDevice returned ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY",
        "cuMemAlloc_v2 returned CUDA_ERROR_OUT_OF_MEMORY",
    ));
}

fn a_forked_child_gets_errors() {
    let rig = gpu(0);
    let (kernel, buffer) = (rig.kernel(ADD), rig.buffer(&[0]));
    rig.add(kernel, buffer, 1, 1);
    assert_eq!(rig.read(buffer), [1]);
    let (child, mut status) = (unsafe { libc::fork() }, -1);
    if child == 0 {
        unsafe { libc::alarm(60) };
        rig.launch(kernel, 1);
        call!(clFinish(rig.queue) => CL_OUT_OF_RESOURCES);
        create!(clCreateCommandQueue(rig.context, rig.device, 0) => CL_OUT_OF_RESOURCES);
        unsafe { libc::_exit(0) };
    }
    assert_eq!((unsafe { libc::waitpid(child, &mut status, 0) }, status), (child, 0));
    rig.launch(kernel, 1);
    assert_eq!(rig.read(buffer), [2]);
    expect_in_log(by_driver("ZE_RESULT_ERROR_DEVICE_LOST", "CUDA_ERROR_DEINITIALIZED"));
}

fn a_process_may_exit_with_work_queued() {
    // What is still queued fails on the way out.
    unsafe { env::remove_var("WEFT_LOG") };
    let rig = gpu(0);
    let (kernel, buffer) = (rig.kernel(ADD), rig.buffer(&vec![0; 1 << 18]));
    (0..2000).for_each(|_| rig.add(kernel, buffer, 1, 1 << 18));
}
