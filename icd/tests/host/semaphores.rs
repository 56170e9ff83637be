//! `cl_khr_semaphore`.

use crate::rig::*;
use crate::{call, create, entry, portable, query, tests};
use opencl_sys as khr;

pub const TESTS: crate::Tests = tests![
    queues_take_turns_by_semaphores,
    a_semaphore_is_signaled_from_its_signal_to_its_wait,
    a_wait_fails_with_its_signal,
    a_wait_that_nothing_can_signal_fails,
    a_refused_wait_takes_no_signal,
];

pub fn queues_take_turns_by_semaphores() {
    portable::queues_take_turns_by_semaphores(&Rig::new(0));
}

fn payload(rig: &Rig, semaphore: khr::cl_semaphore_khr) -> u64 {
    let ask = entry!(rig, clGetSemaphoreInfoKHR_t);
    query!(u64, ask(semaphore, khr::CL_SEMAPHORE_PAYLOAD_KHR))
}

fn a_semaphore_is_signaled_from_its_signal_to_its_wait() {
    let rig = Rig::new(0);
    let semaphore = rig.semaphore();
    for _ in 0..3 {
        let gate = create!(clCreateUserEvent(rig.context));
        rig.signal(semaphore, &[gate]);
        assert_eq!(payload(&rig, semaphore), 0);
        call!(clSetUserEventStatus(gate, CL_COMPLETE));
        call!(clFinish(rig.queue));
        assert_eq!(payload(&rig, semaphore), 1);
        rig.wait(semaphore, null_mut());
        call!(clFinish(rig.queue));
        assert_eq!(payload(&rig, semaphore), 0);
    }
}

/// Neither command has an event, so `clFinish` must tell.
fn a_wait_fails_with_its_signal() {
    let signaler = Rig::new(0);
    let (waiter, semaphore) = (signaler.beside(signaler.device, 0), signaler.semaphore());
    for waits_first in [true, false] {
        let gate = create!(clCreateUserEvent(signaler.context));
        if waits_first {
            waiter.wait(semaphore, null_mut());
        }
        signaler.signal(semaphore, &[gate]);
        if !waits_first {
            waiter.wait(semaphore, null_mut());
        }
        call!(clSetUserEventStatus(gate, -1));
        for rig in [&signaler, &waiter] {
            call!(clFinish(rig.queue) => CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        }
    }
}

fn a_wait_that_nothing_can_signal_fails() {
    let (rig, messages) = Rig::with_listener();
    let (other, semaphore) = (rig.beside(rig.device, 0), rig.semaphore());
    let (gate, mut waits) = (create!(clCreateUserEvent(rig.context)), [null_mut(); 2]);
    waits.iter_mut().for_each(|event| rig.wait(semaphore, event));
    other.signal(semaphore, &[gate]);
    call!(entry!(rig, clReleaseSemaphoreKHR_t)(semaphore));
    assert!(messages.recv().unwrap().contains("released before it was signaled"));
    call!(clSetUserEventStatus(gate, CL_COMPLETE));
    call!(clFinish(rig.queue));
    assert_eq!(waits.map(status), [CL_COMPLETE, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST]);
}

fn a_refused_wait_takes_no_signal() {
    let (rig, stranger) = (Rig::new(0), Rig::new(0));
    let (both, wait) = ([rig.semaphore(), stranger.semaphore()], entry!(rig, clEnqueueWaitSemaphoresKHR_t));
    let foreign = create!(clCreateUserEvent(stranger.context));
    rig.signal(both[0], &[]);
    call!(wait(rig.queue, 2, both.as_ptr(), null(), 0, null(), null_mut()) => CL_INVALID_CONTEXT);
    call!(wait(rig.queue, 1, both.as_ptr(), null(), 1, &foreign, null_mut()) => CL_INVALID_CONTEXT);
    let on_device = rig.beside(rig.device, OUT_OF_ORDER | CL_QUEUE_ON_DEVICE);
    call!(wait(on_device.queue, 1, both.as_ptr(), null(), 0, null(), null_mut()) => CL_INVALID_COMMAND_QUEUE);
    rig.wait(both[0], null_mut());
    call!(clFinish(rig.queue));
    assert_eq!(payload(&rig, both[0]), 0);
}
