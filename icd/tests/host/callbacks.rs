//! Callbacks that call OpenCL, and calls that must return while there is still work to do.

use crate::rig::*;
use crate::{call, create, query, tests};
use std::cell::Cell;
use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{self, Sender};
use std::thread::{self, ThreadId};

pub const TESTS: crate::Tests = tests![
    completion_callbacks_may_chain,
    callbacks_may_set_user_events_in_a_chain,
    destructor_callbacks_may_chain,
    build_callbacks_may_chain,
    svm_free_callbacks_may_chain,
    a_listener_may_make_errors_of_its_own,
    a_deferred_destructor_still_comes_before_its_parents,
    a_line_of_images_may_have_any_length,
    a_user_event_that_is_released_unset_fails,
    setting_a_user_event_runs_few_of_the_commands_behind_it,
];

pub const TESTS_FOR_TWO_CPUS: crate::Tests = tests![a_line_of_sub_devices_may_have_any_length];

/// Callbacks of which each makes the next one due. None may be deeply nested, and the call that starts them must return
/// before their end: the last one waits for that.
struct Chain {
    rig: Rig,
    left: AtomicUsize,
    /// Makes calls that lead to [`Chain::advance`] with this data.
    link: fn(&Rig, *mut c_void),
    end: Barrier,
}

impl Chain {
    fn run(length: usize, link: fn(&Rig, *mut c_void)) {
        let chain: &Self =
            Box::leak(Box::new(Self { rig: Rig::new(0), left: length.into(), link, end: Barrier::new(2) }));
        link(&chain.rig, std::ptr::from_ref(chain) as _);
        chain.end.wait();
    }

    fn advance(data: *mut c_void) {
        thread_local!(static DEPTH: Cell<usize> = const { Cell::new(0) });
        let chain = unsafe { &*data.cast::<Self>() };
        assert!(DEPTH.replace(DEPTH.get() + 1) < 8, "callbacks nest");
        if chain.left.fetch_sub(1, SeqCst) == 1 {
            chain.end.wait();
        } else {
            (chain.link)(&chain.rig, data);
        }
        DEPTH.set(DEPTH.get() - 1);
    }

    extern "C" fn on_event(event: cl_event, _: cl_int, data: *mut c_void) {
        assert_eq!(status(event), CL_COMPLETE);
        Self::advance(data);
    }

    extern "C" fn on_object(_: *mut c_void, data: *mut c_void) {
        Self::advance(data);
    }
}

fn completion_callbacks_may_chain() {
    Chain::run(20_000, |rig, data| {
        let buffer = rig.buffer(&[0]);
        let event = rig.store(buffer, 1, &[]);
        call!(clSetEventCallback(event, CL_COMPLETE, Some(Chain::on_event), data));
        call!(clReleaseEvent(event));
        call!(clReleaseMemObject(buffer));
    });
}

fn callbacks_may_set_user_events_in_a_chain() {
    Chain::run(20_000, |rig, data| {
        let event = create!(clCreateUserEvent(rig.context));
        call!(clSetEventCallback(event, CL_COMPLETE, Some(Chain::on_event), data));
        call!(clSetUserEventStatus(event, CL_COMPLETE));
        call!(clReleaseEvent(event));
    });
}

fn destructor_callbacks_may_chain() {
    Chain::run(20_000, |rig, data| {
        let buffer = rig.buffer(&[0]);
        call!(clSetMemObjectDestructorCallback(buffer, Some(Chain::on_object), data));
        call!(clReleaseMemObject(buffer));
    });
}

fn build_callbacks_may_chain() {
    Chain::run(20, |rig, data| {
        let program = rig.program(ADD);
        call!(clBuildProgram(program, 0, null(), null(), Some(Chain::on_object), data));
        call!(clReleaseProgram(program));
    });
}

fn svm_free_callbacks_may_chain() {
    extern "C" fn free(_: cl_command_queue, _: u32, _: *const *const c_void, data: *mut c_void) {
        Chain::advance(data);
    }
    Chain::run(2000, |rig, data| {
        let queue = create!(clCreateCommandQueue(rig.context, rig.device, 0));
        call!(clEnqueueSVMFree(queue, 1, &data.cast_const(), Some(free), data, 0, null(), null_mut()));
        call!(clReleaseCommandQueue(queue));
    });
}

fn a_listener_may_make_errors_of_its_own() {
    thread_local!(static CONTEXT: Cell<cl_context> = const { Cell::new(null_mut()) });
    extern "C" fn listen(_: *const c_char, _: *const c_void, _: usize, data: *mut c_void) {
        send(data, ());
        create!(clCreateBuffer(CONTEXT.get(), 0, 0, null_mut()) => CL_INVALID_BUFFER_SIZE);
    }
    let (rig, (data, calls)) = (Rig::new(0), channel::<()>());
    CONTEXT.set(create!(clCreateContext(null(), 1, &rig.device, Some(listen), data)));
    create!(clCreateBuffer(CONTEXT.get(), 0, 0, null_mut()) => CL_INVALID_BUFFER_SIZE);
    assert!((1..8).contains(&calls.try_iter().count()));
}

/// Each buffer is released from the callback of the one before, so that some callbacks go to another thread.
fn a_deferred_destructor_still_comes_before_its_parents() {
    struct Family {
        destroyed: Sender<usize>,
        unreleased: std::sync::Mutex<Vec<usize>>,
    }
    extern "C" fn release_next(memory: cl_mem, data: *mut c_void) {
        let family = unsafe { &*data.cast::<Family>() };
        family.destroyed.send(memory as usize).unwrap();
        let next = family.unreleased.lock().unwrap().pop();
        next.inspect(|&next| call!(clReleaseMemObject(next as _)));
    }
    let rig = Rig::new(0);
    for count in 1..12 {
        let (parent, region, (destroyed, order)) = (rig.buffer(&[0]), [0usize, 4], mpsc::channel());
        let part = |_| create!(clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, region.as_ptr().cast()));
        let all: Vec<_> = (0..count).map(part).chain([parent]).map(|memory| memory as usize).collect();
        let unreleased = Vec::from_iter(all[1..].iter().rev().copied()).into();
        let family = Box::into_raw(Box::new(Family { destroyed, unreleased }));
        all.iter().for_each(|&memory| {
            call!(clSetMemObjectDestructorCallback(memory as _, Some(release_next), family.cast()))
        });
        call!(clReleaseMemObject(all[0] as _));
        assert_eq!(Vec::from_iter(order.iter().take(all.len())), all);
    }
}

fn on_a_small_stack(test: fn()) {
    thread::Builder::new().stack_size(64 << 10).spawn(test).unwrap().join().unwrap();
}

fn a_line_of_images_may_have_any_length() {
    extern "C" fn report(_: cl_mem, data: *mut c_void) {
        send(data, ());
    }
    on_a_small_stack(|| {
        let (rig, (data, destroyed)) = (Rig::new(0), channel::<()>());
        let format = cl_image_format { image_channel_order: CL_RGBA, image_channel_data_type: CL_UNORM_INT8 };
        let view = |buffer| {
            let zero = unsafe { std::mem::zeroed() };
            let shape =
                cl_image_desc { image_type: CL_MEM_OBJECT_IMAGE2D, image_width: 1, image_height: 1, buffer, ..zero };
            create!(clCreateImage(rig.context, 0, &format, &shape, null_mut()))
        };
        let mut image = view(null_mut());
        call!(clSetMemObjectDestructorCallback(image, Some(report), data));
        for _ in 0..20_000 {
            let next = view(image);
            call!(clReleaseMemObject(std::mem::replace(&mut image, next)));
        }
        assert!(destroyed.try_recv().is_err());
        call!(clReleaseMemObject(image));
        destroyed.try_recv().unwrap();
    });
}

fn a_line_of_sub_devices_may_have_any_length() {
    on_a_small_stack(|| {
        let (mut device, two_units) = (Rig::new(0).device, [CL_DEVICE_PARTITION_BY_COUNTS as isize, 2, 0, 0]);
        for generation in 0..3000 {
            let parent = device;
            call!(clCreateSubDevices(parent, two_units.as_ptr(), 1, &mut device, null_mut()));
            if generation > 0 {
                call!(clReleaseDevice(parent));
            }
        }
        assert_eq!(query!(u32, clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS)), 2);
        call!(clReleaseDevice(device));
    });
}

fn a_user_event_that_is_released_unset_fails() {
    extern "C" fn report(event: cl_event, told: cl_int, data: *mut c_void) {
        send(data, [told, status(event)]);
    }
    let ((rig, messages), (data, statuses)) = (Rig::with_listener(), channel::<[cl_int; 2]>());
    let (buffer, gate) = (rig.buffer(&[0]), create!(clCreateUserEvent(rig.context)));
    let dependent = rig.store(buffer, 1, &[gate]);
    call!(clSetEventCallback(gate, CL_COMPLETE, Some(report), data));
    call!(clRetainEvent(gate));
    call!(clReleaseEvent(gate));
    assert_eq!(status(dependent), CL_QUEUED);
    call!(clReleaseEvent(gate));
    assert_eq!(statuses.try_recv(), Ok([CL_INVALID_EVENT; 2]));
    assert_eq!((status(dependent), rig.read(buffer)), (CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, vec![0]));
    assert!(messages.try_iter().any(|message| message.contains("released before its status was set")));
}

fn setting_a_user_event_runs_few_of_the_commands_behind_it() {
    extern "C" fn report(_: cl_event, _: cl_int, data: *mut c_void) {
        send(data, thread::current().id());
    }
    for flags in [0, OUT_OF_ORDER] {
        let (rig, (data, threads)) = (Rig::new(flags), channel::<ThreadId>());
        let (buffer, gate) = (rig.buffer(&[0]), create!(clCreateUserEvent(rig.context)));
        for _ in 0..5000 {
            call!(clSetEventCallback(rig.store(buffer, 1, &[gate]), CL_COMPLETE, Some(report), data));
        }
        call!(clSetUserEventStatus(gate, CL_COMPLETE));
        assert!(threads.iter().take(5000).filter(|&id| id == thread::current().id()).count() <= 200);
    }
}
