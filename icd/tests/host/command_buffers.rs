//! `cl_khr_command_buffer`, with mutable dispatch and several queues.

use crate::portable::{self, Graph};
use crate::rig::*;
use crate::{call, create, entry, query, tests};
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

pub const TESTS: crate::Tests = tests![
    replays_keep_their_dependencies,
    an_update_leaves_earlier_submissions_alone,
    an_enqueue_does_not_run_a_kernel_that_polls,
    a_command_buffer_spans_queues_and_is_remapped,
    the_event_of_several_queues_has_none_of_its_own,
    a_failed_wait_list_reaches_every_queue,
    a_command_needs_one_of_its_buffers_queues,
];

fn replays_keep_their_dependencies() {
    let rig = Rig::new(OUT_OF_ORDER);
    let (graph, kernel) = (
        Graph::new(&rig, &[rig.queue]),
        rig.kernel("kernel void k(global uint *p, uint n) { p += get_global_id(0); *p = *p * 3 + n; }"),
    );
    let mut chains: Vec<_> = (0..200).map(|_| (rig.buffer(&[0; 64]), None)).collect();
    for amount in [1, 2] {
        for (buffer, last) in &mut chains {
            set(kernel, 0, buffer);
            set(kernel, 1, &amount);
            *last = Some(graph.launch(null_mut(), kernel, last.as_slice()).0);
        }
    }
    graph.finalize();
    let mut expected = 0i32;
    for _ in 0..10 {
        assert_eq!(graph.enqueue(&[], null_mut()), CL_SUCCESS);
        call!(clFinish(rig.queue));
        expected = expected.wrapping_mul(9).wrapping_add(5);
    }
    assert!(chains.iter().all(|&(buffer, _)| rig.read(buffer) == [expected; 64]));
}

fn an_update_leaves_earlier_submissions_alone() {
    let rig = Rig::new(0);
    let (graph, kernel, buffer) = (Graph::new(&rig, &[rig.queue]), rig.kernel(ADD), rig.buffer(&[0; 64]));
    set(kernel, 0, &buffer);
    let (_, command) = graph.launch(null_mut(), kernel, &[]);
    graph.finalize();
    assert_eq!(graph.enqueue(&[], null_mut()), CL_INVALID_OPERATION);
    let gate = create!(clCreateUserEvent(rig.context));
    rig.store(buffer, 0, &[gate]);
    for (amount, size, status) in [(1, 4, CL_SUCCESS), (10, 4, CL_SUCCESS), (100, 2, CL_INVALID_ARG_SIZE)] {
        assert_eq!(graph.update(command, amount, size), status);
        assert_eq!(graph.enqueue(&[], null_mut()), CL_SUCCESS);
    }
    call!(clSetUserEventStatus(gate, CL_COMPLETE));
    assert_eq!(rig.read(buffer), [21; 64]);
    // With none under way the update is made in place, and what the device has prepared must not outlive it.
    for (amount, total) in [(2, 41), (3, 71)] {
        assert_eq!(graph.update(command, amount, 4), CL_SUCCESS);
        (0..10).for_each(|_| assert_eq!(graph.enqueue(&[], null_mut()), CL_SUCCESS));
        assert_eq!(rig.read(buffer), [total; 64]);
    }
}

/// The kernel has been brief many times, alone and in a command buffer. An enqueue that ran it would never return.
fn an_enqueue_does_not_run_a_kernel_that_polls() {
    static FLAG: AtomicI32 = AtomicI32::new(1);
    let rig = Rig::new(0);
    let kernel = rig.kernel("kernel void k(volatile global int *flag) { while (*flag == 0) {} }");
    set(kernel, 0, &create!(clCreateBuffer(rig.context, CL_MEM_USE_HOST_PTR, 4, FLAG.as_ptr().cast())));
    let graph = Graph::new(&rig, &[rig.queue]);
    graph.launch(null_mut(), kernel, &[]);
    graph.finalize();
    std::thread::spawn(|| {
        std::thread::sleep(std::time::Duration::from_secs(60));
        FLAG.store(2, SeqCst);
    });
    for enqueue in
        [&(|| rig.launch(kernel, 64)) as &dyn Fn(), &|| assert_eq!(graph.enqueue(&[], null_mut()), CL_SUCCESS)]
    {
        for flag in [1; 20].into_iter().chain([0]) {
            FLAG.store(flag, SeqCst);
            enqueue();
            assert_ne!(FLAG.swap(1, SeqCst), 2, "the enqueue returned only when the test gave up on it");
            call!(clFinish(rig.queue));
        }
    }
}

pub fn a_command_buffer_spans_queues_and_is_remapped() {
    let rig = Rig::new(0);
    portable::a_command_buffer_spans_queues_and_is_remapped(&rig, &rig.beside(rig.device, 0));
}

/// A finalized buffer that adds one to a new buffer's elements on the second queue, and that buffer.
fn add_on_the_second<'a>(first: &'a Rig, second: &Rig) -> (Graph<'a>, cl_mem) {
    let (graph, kernel, buffer) =
        (Graph::new(first, &[first.queue, second.queue]), first.kernel(ADD), first.buffer(&[0; 64]));
    set(kernel, 0, &buffer);
    set(kernel, 1, &1);
    graph.launch(second.queue, kernel, &[]);
    graph.finalize();
    (graph, buffer)
}

fn the_event_of_several_queues_has_none_of_its_own() {
    let first = Rig::new(CL_QUEUE_PROFILING_ENABLE);
    for flags in [CL_QUEUE_PROFILING_ENABLE | OUT_OF_ORDER, 0] {
        let (second, mut event) = (first.beside(first.device, flags), null_mut());
        assert_eq!(add_on_the_second(&first, &second).0.enqueue(&[], &mut event), CL_SUCCESS);
        call!(clFinish(second.queue));
        assert_eq!((status(event), query!(usize, clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE))), (CL_COMPLETE, 0));
        if flags == 0 {
            call!(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, 0, null_mut(), null_mut()) => CL_PROFILING_INFO_NOT_AVAILABLE);
        } else {
            let times = CL_PROFILING_COMMAND_QUEUED..=CL_PROFILING_COMMAND_END;
            let times = Vec::from_iter(times.map(|name| query!(u64, clGetEventProfilingInfo(event, name))));
            assert!(times[0] > 0 && times.is_sorted(), "{times:?}");
        }
    }
}

fn a_failed_wait_list_reaches_every_queue() {
    let first = Rig::new(0);
    let (second, gate) = (first.beside(first.device, 0), create!(clCreateUserEvent(first.context)));
    let (graph, buffer) = add_on_the_second(&first, &second);
    assert_eq!(graph.enqueue(&[gate], null_mut()), CL_SUCCESS);
    call!(clSetUserEventStatus(gate, -1));
    for rig in [&first, &second] {
        call!(clFinish(rig.queue) => CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    }
    assert_eq!(first.read(buffer), [0; 64]);
}

fn a_command_needs_one_of_its_buffers_queues() {
    let (rig, stranger) = (Rig::new(0), Rig::new(0));
    let [listed, unlisted] = [(); 2].map(|()| rig.beside(rig.device, 0));
    let (graph, barrier) =
        (Graph::new(&rig, &[rig.queue, listed.queue]), entry!(rig, clCommandBarrierWithWaitListKHR_t));
    for (queue, status) in [
        (listed.queue, CL_SUCCESS),
        (unlisted.queue, CL_INVALID_COMMAND_QUEUE),
        (null_mut(), CL_INVALID_COMMAND_QUEUE),
        (stranger.queue, CL_INVALID_CONTEXT),
    ] {
        call!(barrier(graph.1, queue, null(), 0, null(), null_mut(), null_mut()) => status);
    }
    let (remap, queues) = (entry!(rig, clRemapCommandBufferKHR_t), [rig.queue, stranger.queue]);
    for (automatic, count, status) in
        [(CL_FALSE, 1, CL_INVALID_VALUE), (CL_FALSE, 2, CL_INVALID_CONTEXT), (CL_TRUE, 1, CL_INVALID_OPERATION)]
    {
        create!(remap(graph.1, automatic, count, queues.as_ptr(), 0, null(), null_mut()) => status);
    }
}
