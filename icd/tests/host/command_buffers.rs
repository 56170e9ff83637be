//! `cl_khr_command_buffer` and its mutable dispatch.

use crate::rig::*;
use crate::{call, create, tests};
use opencl_sys as khr;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

pub const TESTS: crate::Tests = tests![
    replays_keep_their_dependencies,
    an_update_leaves_earlier_submissions_alone,
    an_enqueue_does_not_run_a_kernel_that_polls
];

pub struct Recorder<'a>(&'a Rig, khr::cl_command_buffer_khr);

impl<'a> Recorder<'a> {
    pub fn new(rig: &'a Rig) -> Self {
        let make = rig.extension::<khr::clCreateCommandBufferKHR_t>(c"clCreateCommandBufferKHR").unwrap();
        let properties = [khr::CL_COMMAND_BUFFER_FLAGS_KHR, khr::CL_COMMAND_BUFFER_MUTABLE_KHR, 0];
        Self(rig, create!(make(1, &rig.queue, properties.as_ptr())))
    }

    /// Records a launch of 64 work-items, and returns its sync point and handle.
    pub fn launch(&self, kernel: cl_kernel, after: Option<&u32>) -> (u32, khr::cl_mutable_command_khr) {
        let record = self.0.extension::<khr::clCommandNDRangeKernelKHR_t>(c"clCommandNDRangeKernelKHR").unwrap();
        let (mut point, mut handle, count, list) =
            (0, null_mut(), after.is_some().into(), after.map_or(null(), |point| point));
        call!(record(self.1, null_mut(), null(), kernel, 1, null(), &64, null(), count, list, &mut point, &mut handle));
        (point, handle)
    }

    pub fn finalize(&self) {
        call!(self.0.extension::<khr::clFinalizeCommandBufferKHR_t>(c"clFinalizeCommandBufferKHR").unwrap()(self.1));
    }

    /// Changes the second argument of a launch.
    pub fn update(&self, command: khr::cl_mutable_command_khr, value: i32, arg_size: usize) -> cl_int {
        let update = self.0.extension::<khr::clUpdateMutableCommandsKHR_t>(c"clUpdateMutableCommandsKHR").unwrap();
        let argument =
            khr::cl_mutable_dispatch_arg_khr { arg_index: 1, arg_size, arg_value: (&raw const value).cast() };
        let zero = unsafe { std::mem::zeroed() };
        let config = khr::cl_mutable_dispatch_config_khr { command, num_args: 1, arg_list: &argument, ..zero };
        unsafe { update(self.1, 1, &0, &mut (&raw const config).cast()) }
    }

    fn enqueue(&self) -> cl_int {
        let enqueue = self.0.extension::<khr::clEnqueueCommandBufferKHR_t>(c"clEnqueueCommandBufferKHR").unwrap();
        unsafe { enqueue(0, null_mut(), self.1, 0, null(), null_mut()) }
    }
}

fn replays_keep_their_dependencies() {
    let rig = Rig::new(OUT_OF_ORDER);
    let (recorder, kernel) = (
        Recorder::new(&rig),
        rig.kernel("kernel void k(global uint *p, uint n) { p += get_global_id(0); *p = *p * 3 + n; }"),
    );
    let mut chains: Vec<_> = (0..200).map(|_| (rig.buffer(&[0; 64]), None)).collect();
    for amount in [1, 2] {
        for (buffer, last) in &mut chains {
            set(kernel, 0, buffer);
            set(kernel, 1, &amount);
            *last = Some(recorder.launch(kernel, last.as_ref()).0);
        }
    }
    recorder.finalize();
    let mut expected = 0i32;
    for _ in 0..10 {
        assert_eq!(recorder.enqueue(), CL_SUCCESS);
        call!(clFinish(rig.queue));
        expected = expected.wrapping_mul(9).wrapping_add(5);
    }
    assert!(chains.iter().all(|&(buffer, _)| rig.read(buffer) == [expected; 64]));
}

fn an_update_leaves_earlier_submissions_alone() {
    let rig = Rig::new(0);
    let (recorder, kernel, buffer) = (Recorder::new(&rig), rig.kernel(ADD), rig.buffer(&[0; 64]));
    set(kernel, 0, &buffer);
    let (_, command) = recorder.launch(kernel, None);
    recorder.finalize();
    assert_eq!(recorder.enqueue(), CL_INVALID_OPERATION);
    let gate = create!(clCreateUserEvent(rig.context));
    rig.store(buffer, 0, &[gate]);
    for (amount, size, status) in [(1, 4, CL_SUCCESS), (10, 4, CL_SUCCESS), (100, 2, CL_INVALID_ARG_SIZE)] {
        assert_eq!(recorder.update(command, amount, size), status);
        assert_eq!(recorder.enqueue(), CL_SUCCESS);
    }
    call!(clSetUserEventStatus(gate, CL_COMPLETE));
    assert_eq!(rig.read(buffer), [21; 64]);
    // With none under way the update is made in place, and what the device has prepared must not outlive it.
    for (amount, total) in [(2, 41), (3, 71)] {
        assert_eq!(recorder.update(command, amount, 4), CL_SUCCESS);
        (0..10).for_each(|_| assert_eq!(recorder.enqueue(), CL_SUCCESS));
        assert_eq!(rig.read(buffer), [total; 64]);
    }
}

/// The kernel has been brief many times, alone and in a command buffer. An enqueue that ran it would never return.
fn an_enqueue_does_not_run_a_kernel_that_polls() {
    static FLAG: AtomicI32 = AtomicI32::new(1);
    let rig = Rig::new(0);
    let kernel = rig.kernel("kernel void k(volatile global int *flag) { while (*flag == 0) {} }");
    set(kernel, 0, &create!(clCreateBuffer(rig.context, CL_MEM_USE_HOST_PTR, 4, FLAG.as_ptr().cast())));
    let recorder = Recorder::new(&rig);
    recorder.launch(kernel, None);
    recorder.finalize();
    std::thread::spawn(|| {
        std::thread::sleep(std::time::Duration::from_secs(60));
        FLAG.store(2, SeqCst);
    });
    for enqueue in [&(|| rig.launch(kernel, 64)) as &dyn Fn(), &|| assert_eq!(recorder.enqueue(), CL_SUCCESS)] {
        for flag in [1; 20].into_iter().chain([0]) {
            FLAG.store(flag, SeqCst);
            enqueue();
            assert_ne!(FLAG.swap(1, SeqCst), 2, "the enqueue returned only when the test gave up on it");
            call!(clFinish(rig.queue));
        }
    }
}
