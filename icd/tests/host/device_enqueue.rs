//! On-device queues as the host sees them, and trees that are large. What blocks do is tested in `spirv-tests`.

use crate::rig::*;
use crate::{call, create, query, tests};

pub const TESTS: crate::Tests = tests![
    a_device_queue_is_checked_and_described,
    a_launch_keeps_the_queues_of_its_enqueue,
    a_full_queue_refuses_and_recovers,
    deep_and_wide_trees_take_little_stack,
    a_chain_does_not_starve_its_sibling,
    a_parent_completes_after_its_children,
];

const ON_DEVICE: u64 = CL_QUEUE_ON_DEVICE | OUT_OF_ORDER;
const DEFAULT: u64 = ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT;
const LATER: &str = "#define LATER(n, ...) enqueue_kernel(get_default_queue(), 0, ndrange_1D(n), __VA_ARGS__)\n";

fn device_queue(rig: &Rig, flags: u64, size: u64) -> cl_command_queue {
    let properties = [CL_QUEUE_PROPERTIES.into(), flags, CL_QUEUE_SIZE.into(), size, 0];
    create!(clCreateCommandQueueWithProperties(rig.context, rig.device, properties.as_ptr()))
}

/// Runs the kernel `k`, whose one argument is `count` zeros, and gives those.
fn run(rig: &Rig, source: &str, items: usize, count: usize) -> Vec<i32> {
    let (kernel, out) = (rig.kernel(&format!("{LATER}{source}")), rig.buffer(&vec![0; count]));
    set(kernel, 0, &out);
    rig.launch(kernel, items);
    rig.read(out)
}

fn a_device_queue_is_checked_and_described() {
    let rig = Rig::new(0);
    let default = || query!(usize, clGetCommandQueueInfo(rig.queue, CL_QUEUE_DEVICE_DEFAULT)) as cl_command_queue;
    assert!(default().is_null());
    let (first, other) = (device_queue(&rig, DEFAULT, 5000), device_queue(&rig, ON_DEVICE, 6000));
    assert_eq!([default(), device_queue(&rig, DEFAULT, 7000)], [first; 2]);
    assert_eq!(query!(u32, clGetCommandQueueInfo(first, CL_QUEUE_REFERENCE_COUNT)), 2);
    assert_eq!(query!(u32, clGetCommandQueueInfo(first, CL_QUEUE_SIZE)), 5000);
    call!(clEnqueueMarkerWithWaitList(first, 0, null(), null_mut()) => CL_INVALID_COMMAND_QUEUE);
    call!(clFinish(first) => CL_INVALID_COMMAND_QUEUE);
    call!(clSetDefaultDeviceCommandQueue(rig.context, rig.device, rig.queue) => CL_INVALID_COMMAND_QUEUE);
    call!(clSetDefaultDeviceCommandQueue(rig.context, rig.device, other));
    assert_eq!(default(), other);
    call!(clReleaseCommandQueue(other));
    assert!(default().is_null());

    let kernel = rig.kernel("kernel void k(queue_t queue) {}");
    for wrong in [rig.queue, null_mut()] {
        call!(clSetKernelArg(kernel, 0, size_of_val(&wrong), (&raw const wrong).cast()) => CL_INVALID_DEVICE_QUEUE);
    }
}

fn a_launch_keeps_the_queues_of_its_enqueue() {
    let rig = Rig::new(0);
    let kernel = rig.kernel(
        "kernel void k(global int *out, queue_t queue) {
            out[1] += enqueue_kernel(queue, 0, ndrange_1D(1), ^{ out[0]++; });
            out[2] += get_default_queue() == CLK_NULL_QUEUE;
        }",
    );
    let (out, queue) = (rig.buffer(&[0; 3]), device_queue(&rig, ON_DEVICE, 1000));
    set(kernel, 0, &out);
    set(kernel, 1, &queue);
    let gate = create!(clCreateUserEvent(rig.context));
    call!(clEnqueueBarrierWithWaitList(rig.queue, 1, &gate, null_mut()));
    rig.launch(kernel, 1);
    call!(clReleaseCommandQueue(queue));
    rig.launch(kernel, 1);
    call!(clSetUserEventStatus(gate, CL_COMPLETE));
    assert_eq!(rig.read(out), [1, -101, 2]);
}

fn a_full_queue_refuses_and_recovers() {
    let rig = Rig::new(0);
    // A command that captures a pointer takes 72 bytes.
    device_queue(&rig, DEFAULT, 72 * 100);
    let source = "kernel void k(global int *out) { while (!(out[1] = LATER(1, ^{ atomic_inc(out); }))); }";
    for (options, code) in [("-cl-std=CL3.0", -101), ("-cl-std=CL3.0 -g", -161)] {
        let (program, out) = (rig.program(&format!("{LATER}{source}")), rig.buffer(&[0; 2]));
        assert_eq!(rig.build(program, options), CL_SUCCESS);
        let kernel = create!(clCreateKernel(program, c"k".as_ptr()));
        set(kernel, 0, &out);
        (0..3).for_each(|_| rig.launch(kernel, 1));
        assert_eq!(rig.read(out), [300, code]);
    }
}

fn deep_and_wide_trees_take_little_stack() {
    let rig = Rig::new(0);
    device_queue(&rig, DEFAULT, 16 << 20);
    // Each level has an event, so the last completes all the others.
    let deep = "void descend(global int *out) {
            clk_event_t done;
            if (++*out < 100000 && !LATER(1, 0, NULL, &done, ^{ descend(out); })) release_event(done);
        }
        kernel void k(global int *out) { descend(out); }";
    assert_eq!(run(&rig, deep, 1, 1), [100_000]);
    let wide = "kernel void k(global int *out) { size_t id = get_global_id(0); LATER(2, ^{ atomic_inc(out + id); }); }";
    assert_eq!(run(&rig, wide, 100_000, 100_000), [2; 100_000]);

    // The queue holds far fewer commands than the tree has.
    let rig = Rig::new(0);
    device_queue(&rig, DEFAULT, 16384 * rig.compute_units() as u64);
    let bushy = "void branch(global int *out, int depth) {
            if (depth == 0) atomic_inc(out); else LATER(2, ^{ branch(out, depth - 1); });
        }
        kernel void k(global int *out) { branch(out, 17); }";
    assert_eq!(run(&rig, bushy, 1, 1), [1 << 17]);
}

fn a_chain_does_not_starve_its_sibling() {
    let rig = Rig::new(0);
    device_queue(&rig, DEFAULT, 1 << 20);
    // There are more chains than threads, on both sides of the launch that ends them.
    let source = "void poll(global atomic_int *out) { if (atomic_load(out)) atomic_fetch_add(out + 1, 1); else LATER(1, ^{ poll(out); }); }
        kernel void k(global atomic_int *out) {
            for (int chain = 0; chain < 200; chain++) {
                poll(out);
                if (chain == 100) LATER(1, ^{ atomic_store(out, 1); });
            }
        }";
    assert_eq!(run(&rig, source, 1, 2), [1, 200]);
    let with_work =
        source.replace("else LATER(1, ^{ poll(out); });", "else { LATER(1, ^{}); LATER(1, ^{ poll(out); }); }");
    assert_eq!(run(&rig, &with_work.replace("200", "8").replace("100", "4"), 1, 2), [1, 8]);
}

fn a_parent_completes_after_its_children() {
    let rig = Rig::new(CL_QUEUE_PROFILING_ENABLE);
    device_queue(&rig, DEFAULT, 1000);
    let kernel = rig.kernel(&format!("{LATER}kernel void k(global int *out) {{ LATER(1, ^{{ *out = 1; }}); }}"));
    let (out, mut event) = (rig.buffer(&[0]), null_mut());
    set(kernel, 0, &out);
    call!(clEnqueueNDRangeKernel(rig.queue, kernel, 1, null(), &1, null(), 0, null(), &mut event));
    assert_eq!(rig.read(out), [1]);
    let [start, end, complete] = [CL_PROFILING_COMMAND_START, CL_PROFILING_COMMAND_END, CL_PROFILING_COMMAND_COMPLETE]
        .map(|name| query!(u64, clGetEventProfilingInfo(event, name)));
    assert!(start < end && end < complete);
}
