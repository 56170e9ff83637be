//! Dependencies, command buffers, profiling and output.

pub use crate::portable::{SCRAMBLE, scrambled};
use crate::*;
use opencl_sys as khr;

pub const SCENARIOS: Scenarios = scenarios![
    chains_keep_their_order_across_queues: Portable,
    chains_keep_their_order_across_queues: OldLoader("full"),
    threads_share_a_kernel: Portable,
    a_command_buffer_may_be_under_way_many_times: Portable,
    a_command_buffer_is_recorded_once: Test("full"),
    a_command_buffer_becomes_a_graph_when_it_is_used_again: Cuda(""),
    a_command_buffer_spans_the_cpu_and_a_gpu: Portable,
    a_command_buffer_spans_two_queues_of_a_gpu: Portable,
    queues_take_turns_by_semaphores: Portable,
    profiled_commands_follow_each_other: Portable,
    no_enqueue_waits_for_a_busy_device: Test("full"),
    no_enqueue_waits_for_a_busy_device: Cuda(""),
    output_appears_when_its_command_ends: Test("full"),
    output_appears_when_its_command_ends: AnyCuda,
];

/// Holds a queue back until the event is set, so that the device gets all its work at once.
pub fn hold(rig: &Rig) -> cl_event {
    let gate = create!(clCreateUserEvent(rig.context));
    call!(clEnqueueBarrierWithWaitList(rig.queue, 1, &gate, null_mut()));
    gate
}

fn a_command_buffer_spans_the_cpu_and_a_gpu() {
    let rigs = rigs(&devices_of(CL_DEVICE_TYPE_ALL)[..2], 0);
    portable::a_command_buffer_spans_queues_and_is_remapped(&rigs[0], &rigs[1]);
    let (make, queues) = (entry!(rigs[0], clCreateCommandBufferKHR_t), [rigs[0].queue, rigs[1].queue]);
    let properties = [khr::CL_COMMAND_BUFFER_FLAGS_KHR, khr::CL_COMMAND_BUFFER_DEVICE_SIDE_SYNC_KHR, 0];
    create!(make(2, queues.as_ptr(), properties.as_ptr()) => khr::CL_INCOMPATIBLE_COMMAND_QUEUE_KHR);
}

fn a_command_buffer_spans_two_queues_of_a_gpu() {
    let rig = gpu(0);
    portable::a_command_buffer_spans_queues_and_is_remapped(&rig, &rig.beside(rig.device, 0));
}

fn queues_take_turns_by_semaphores() {
    portable::queues_take_turns_by_semaphores(&gpu(0));
}

fn chains_keep_their_order_across_queues() {
    let rigs = rigs(&[gpu(0).device; 3], OUT_OF_ORDER);
    let (kernel, gate) = (rigs[0].kernel(SCRAMBLE), hold(&rigs[0]));
    let mut chains: Vec<_> = (0..4).map(|_| (rigs[0].buffer(&[0; 64]), gate)).collect();
    for step in 0..100 {
        for (index, (buffer, last)) in chains.iter_mut().enumerate() {
            set(kernel, 0, buffer);
            set(kernel, 1, &(step as i32));
            *last = launch_after(&rigs[step * index % 3], kernel, &[*last]);
        }
    }
    call!(clSetUserEventStatus(gate, CL_COMPLETE));
    for (buffer, last) in chains {
        call!(clWaitForEvents(1, &last));
        assert_eq!(rigs[1].read(buffer), [scrambled(0..100); 64]);
    }
}

fn threads_share_a_kernel() {
    let rigs = rigs(&[gpu(0).device; 4], 0);
    let program = query!(usize, clGetKernelInfo(rigs[0].kernel(SCRAMBLE), CL_KERNEL_PROGRAM));
    std::thread::scope(|scope| {
        for (first, rig) in (0..).zip(&rigs) {
            scope.spawn(move || {
                let (kernel, buffer) = (create!(clCreateKernel(program as _, c"k".as_ptr())), rig.buffer(&[0; 64]));
                (first..200).for_each(|step| rig.add(kernel, buffer, step, 64));
                assert_eq!(rig.read(buffer), [scrambled(first..200); 64]);
            });
        }
    });
}

/// Records launches with 1, 2 and 3, and returns a function that enqueues them.
pub fn record(rig: &Rig, buffer: cl_mem) -> (khr::cl_command_buffer_khr, impl Fn() -> cl_event) {
    record_kernel(rig, buffer, SCRAMBLE)
}

fn record_kernel(
    rig: &Rig,
    buffer: cl_mem,
    source: &str,
) -> (khr::cl_command_buffer_khr, impl Fn() -> cl_event + use<>) {
    let make = rig.extension::<khr::clCreateCommandBufferKHR_t>(c"clCreateCommandBufferKHR").unwrap();
    let launch = rig.extension::<khr::clCommandNDRangeKernelKHR_t>(c"clCommandNDRangeKernelKHR").unwrap();
    let enqueue = rig.extension::<khr::clEnqueueCommandBufferKHR_t>(c"clEnqueueCommandBufferKHR").unwrap();
    let (commands, kernel) = (create!(make(1, &rig.queue, null())), rig.kernel(source));
    set(kernel, 0, &buffer);
    for step in 1..=3 {
        set(kernel, 1, &step);
        call!(launch(commands, null_mut(), null(), kernel, 1, null(), &64, null(), 0, null(), null_mut(), null_mut()));
    }
    call!(clReleaseKernel(kernel));
    call!(rig.extension::<khr::clFinalizeCommandBufferKHR_t>(c"clFinalizeCommandBufferKHR").unwrap()(commands));
    let enqueue = move || {
        let mut event = null_mut();
        call!(enqueue(0, null_mut(), commands, 0, null(), &mut event));
        event
    };
    (commands, enqueue)
}

fn a_command_buffer_may_be_under_way_many_times() {
    let rig = gpu(0);
    let (kernel, buffer) = (rig.kernel(SCRAMBLE), rig.buffer(&[0; 64]));
    let ((commands, enqueue), gate) = (record(&rig, buffer), hold(&rig));
    for _ in 0..30 {
        enqueue();
        rig.add(kernel, buffer, 4, 64);
    }
    call!(rig.extension::<khr::clReleaseCommandBufferKHR_t>(c"clReleaseCommandBufferKHR").unwrap()(commands));
    call!(clSetUserEventStatus(gate, CL_COMPLETE));
    assert_eq!(rig.read(buffer), [scrambled([1, 2, 3, 4].repeat(30)); 64]);
}

fn a_command_buffer_is_recorded_once() {
    replay_ten_times(10);
}

fn a_command_buffer_becomes_a_graph_when_it_is_used_again() {
    replay_ten_times(9);
}

fn replay_ten_times(executions: usize) {
    let rig = gpu(0);
    let buffer = rig.buffer(&[0; 64]);
    let (commands, enqueue) = record(&rig, buffer);
    (0..10).for_each(|_| call!(clWaitForEvents(1, &enqueue())));
    let journal = journal();
    assert_eq!(
        ["record", "execute"].map(|verb| journal.iter().filter(|&entry| entry == verb).count()),
        [1, executions]
    );
    assert_eq!(rig.read(buffer), [scrambled([1, 2, 3].repeat(10)); 64]);
    call!(clReleaseMemObject(buffer));
    call!(rig.extension::<khr::clReleaseCommandBufferKHR_t>(c"clReleaseCommandBufferKHR").unwrap()(commands));
}

fn profiled_commands_follow_each_other() {
    let rig = gpu(CL_QUEUE_PROFILING_ENABLE);
    let (kernel, buffer) = (rig.kernel(SCRAMBLE), rig.buffer(&[0; 64]));
    let (_, enqueue) = record(&rig, buffer);
    rig.add(kernel, buffer, 1, 64);
    let events: Vec<_> = (0..20).flat_map(|_| [launch_after(&rig, kernel, &[]), enqueue()]).collect();
    call!(clFinish(rig.queue));
    let mut previous_end = 0;
    for event in events {
        let names = [
            CL_PROFILING_COMMAND_QUEUED,
            CL_PROFILING_COMMAND_SUBMIT,
            CL_PROFILING_COMMAND_START,
            CL_PROFILING_COMMAND_END,
        ];
        let times @ [_, _, start, end] = names.map(|name| query!(u64, clGetEventProfilingInfo(event, name)));
        assert!(times.is_sorted() && previous_end <= start && start < end, "{previous_end}, then {times:?}");
        previous_end = end;
    }
}

/// The device is held by a kernel that ends only after all the calls have returned, so a call that waits hangs.
fn no_enqueue_waits_for_a_busy_device() {
    use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
    let device = gpu(0).device;
    let [gpu, other, third, cpu] = &rigs(&[device, device, device, devices_of(CL_DEVICE_TYPE_CPU)[0]], 0)[..] else {
        unreachable!()
    };
    let spin = gpu.kernel("kernel void k(global atomic_int *p) { atomic_store(p, 1); while (atomic_load(p) == 1); }");
    let add = gpu.kernel(ADD);
    let [read, written, mapped, for_cpu, fresh] = [(); 5].map(|()| gpu.buffer(&[1; 4]));
    [read, mapped, for_cpu].into_iter().for_each(|on_gpu| gpu.add(add, on_gpu, 1, 4));
    call!(clFinish(gpu.queue));

    let svm = unsafe { clSVMAlloc(gpu.context, CL_MEM_SVM_FINE_GRAIN_BUFFER, 4, 0) };
    let flag = unsafe { AtomicI32::from_ptr(svm.cast()) };
    flag.store(0, SeqCst);
    call!(clSetKernelArgSVMPointer(spin, 0, svm));
    gpu.launch(spin, 1);
    while flag.load(SeqCst) == 0 {
        std::thread::yield_now();
    }
    let (mut result, input) = ([0; 4], [7; 4]);
    call!(clEnqueueReadBuffer(gpu.queue, read, CL_FALSE, 0, 16, result.as_mut_ptr().cast(), 0, null(), null_mut()));
    call!(clEnqueueWriteBuffer(gpu.queue, written, CL_FALSE, 0, 16, input.as_ptr().cast(), 0, null(), null_mut()));
    cpu.add(add, for_cpu, 1, 4);
    other.add(add, fresh, 1, 4);
    let map = create!(clEnqueueMapBuffer(third.queue, mapped, CL_FALSE, CL_MAP_READ, 0, 16, 0, null(), null_mut()));
    flag.store(2, SeqCst);

    [gpu, other, third, cpu].into_iter().for_each(|rig| call!(clFinish(rig.queue)));
    assert_eq!([result, unsafe { map.cast::<[i32; 4]>().read() }], [[2; 4]; 2]);
    assert_eq!([written, for_cpu, fresh].map(|buffer| gpu.read(buffer)), [[7; 4], [3; 4], [2; 4]]);
}

/// Sends what kernels print to the file `output`.
pub fn capture_output() {
    let file = fs::OpenOptions::new().append(true).create(true).open("output").unwrap();
    unsafe { libc::dup2(std::os::fd::AsRawFd::as_raw_fd(&file), libc::STDOUT_FILENO) };
}

fn output_appears_when_its_command_ends() {
    const PRINT: &str = "kernel void k(global int *p, int n) { if (get_global_id(0) == 0) printf(\"%d\\n\", n); }";
    capture_output();
    let rig = gpu(0);
    let buffer = rig.buffer(&[0; 4]);
    let output = || {
        call!(clFinish(rig.queue));
        take("output")
    };
    rig.add(rig.kernel(PRINT), buffer, 4, 1);
    assert_eq!(output(), ["4"]);

    // These launches are only a part of their commands.
    let (_, enqueue) = record_kernel(&rig, buffer, PRINT);
    for _ in 0..2 {
        enqueue();
        assert_eq!(output(), ["1", "2", "3"]);
    }
    let line = memory::image(&rig, CL_MEM_OBJECT_IMAGE1D_BUFFER, [4, 1], buffer, CL_SUCCESS);
    rig.add(rig.kernel(&PRINT.replace("global int *p", "image1d_buffer_t line")), line, 5, 1);
    assert_eq!(output(), ["5"]);
}
