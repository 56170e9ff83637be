//! Checks of the runtime's extensions that the GPUs' tests make too, and the calls that they need.

use crate::rig::*;
use crate::{call, create, query};
use opencl_sys as khr;

/// An extension's entry point, which has this type in `opencl-sys`.
#[macro_export]
macro_rules! entry {
    ($rig:expr, $type:ident) => {{
        let name = std::ffi::CString::new(stringify!($type).trim_end_matches("_t")).unwrap();
        $rig.extension::<opencl_sys::$type>(&name).unwrap()
    }};
}

/// Any two of its launches give another result in the other order.
pub const SCRAMBLE: &str = "kernel void k(global uint *p, uint n) { p += get_global_id(0); *p = *p * 3 + n; }";

pub fn scrambled(steps: impl IntoIterator<Item = i32>) -> i32 {
    steps.into_iter().fold(0, |value: i32, step| value.wrapping_mul(3).wrapping_add(step))
}

pub fn list<T>(items: &[T]) -> *const T {
    if items.is_empty() { null() } else { items.as_ptr() }
}

impl Rig {
    /// Another queue in the same context.
    pub fn beside(&self, device: cl_device_id, queue_flags: u64) -> Self {
        call!(clRetainContext(self.context));
        Self { device, queue: create!(clCreateCommandQueue(self.context, device, queue_flags)), ..*self }
    }

    pub fn semaphore(&self) -> khr::cl_semaphore_khr {
        let make = entry!(self, clCreateSemaphoreWithPropertiesKHR_t);
        let properties = [khr::CL_SEMAPHORE_TYPE_KHR.into(), khr::CL_SEMAPHORE_TYPE_BINARY_KHR.into(), 0];
        create!(make(self.context, properties.as_ptr()))
    }

    pub fn signal(&self, semaphore: khr::cl_semaphore_khr, after: &[cl_event]) {
        let signal = entry!(self, clEnqueueSignalSemaphoresKHR_t);
        call!(signal(self.queue, 1, &semaphore, null(), after.len() as u32, list(after), null_mut()));
    }

    pub fn wait(&self, semaphore: khr::cl_semaphore_khr, event: *mut cl_event) {
        call!(entry!(self, clEnqueueWaitSemaphoresKHR_t)(self.queue, 1, &semaphore, null(), 0, null(), event));
    }
}

/// One queue is filled before the other, so that half of the waits come before their signals, and half after.
pub fn queues_take_turns_by_semaphores(first: &Rig) {
    let second = first.beside(first.device, 0);
    let (kernel, buffer) = (first.kernel(SCRAMBLE), first.buffer(&[0; 64]));
    let [there, back] = [(); 2].map(|()| first.semaphore());
    for round in 0..100 {
        first.add(kernel, buffer, 2 * round, 64);
        first.signal(there, &[]);
        first.wait(back, null_mut());
    }
    for round in 0..100 {
        second.wait(there, null_mut());
        second.add(kernel, buffer, 2 * round + 1, 64);
        second.signal(back, &[]);
    }
    assert_eq!(first.read(buffer), [scrambled(0..200); 64]);
    call!(clFinish(second.queue));
}

/// A mutable command buffer.
pub struct Graph<'a>(pub &'a Rig, pub khr::cl_command_buffer_khr);

impl<'a> Graph<'a> {
    pub fn new(rig: &'a Rig, queues: &[cl_command_queue]) -> Self {
        let make = entry!(rig, clCreateCommandBufferKHR_t);
        let properties = [khr::CL_COMMAND_BUFFER_FLAGS_KHR, khr::CL_COMMAND_BUFFER_MUTABLE_KHR, 0];
        Self(rig, create!(make(queues.len() as u32, queues.as_ptr(), properties.as_ptr())))
    }

    /// Records a launch of 64 work-items, and returns its sync point and handle.
    pub fn launch(
        &self,
        queue: cl_command_queue,
        kernel: cl_kernel,
        after: &[u32],
    ) -> (u32, khr::cl_mutable_command_khr) {
        let record = entry!(self.0, clCommandNDRangeKernelKHR_t);
        let (mut point, mut handle, count) = (0, null_mut(), after.len() as u32);
        call!(record(
            self.1,
            queue,
            null(),
            kernel,
            1,
            null(),
            &64,
            null(),
            count,
            list(after),
            &mut point,
            &mut handle
        ));
        (point, handle)
    }

    pub fn finalize(&self) {
        call!(entry!(self.0, clFinalizeCommandBufferKHR_t)(self.1));
    }

    /// Changes the second argument of a launch.
    pub fn update(&self, command: khr::cl_mutable_command_khr, value: i32, arg_size: usize) -> cl_int {
        let argument =
            khr::cl_mutable_dispatch_arg_khr { arg_index: 1, arg_size, arg_value: (&raw const value).cast() };
        let zero = unsafe { std::mem::zeroed() };
        let config = khr::cl_mutable_dispatch_config_khr { command, num_args: 1, arg_list: &argument, ..zero };
        let update = entry!(self.0, clUpdateMutableCommandsKHR_t);
        unsafe { update(self.1, 1, &0, &mut (&raw const config).cast()) }
    }

    pub fn enqueue(&self, after: &[cl_event], event: *mut cl_event) -> cl_int {
        let enqueue = entry!(self.0, clEnqueueCommandBufferKHR_t);
        unsafe { enqueue(0, null_mut(), self.1, after.len() as u32, list(after), event) }
    }
}

/// The two in-order queues are of one context.
pub fn a_command_buffer_spans_queues_and_is_remapped(first: &Rig, second: &Rig) {
    let (kernel, buffer) = (first.kernel(SCRAMBLE), first.buffer(&[0; 64]));
    let queues = [first.queue, second.queue];
    let (graph, mut last) = (Graph::new(first, &queues), None);
    set(kernel, 0, &buffer);
    for (step, queue) in (0i32..).zip([0, 0, 1, 0, 1, 1]) {
        set(kernel, 1, &step);
        last = Some(graph.launch(queues[queue], kernel, last.map(|(point, _)| point).as_slice()));
    }
    graph.finalize();
    let (remap, swapped) = (entry!(first, clRemapCommandBufferKHR_t), [second.queue, first.queue]);
    let (original, mut counterpart) = (last.unwrap().1, null_mut());
    let copy = Graph(first, create!(remap(graph.1, CL_FALSE, 2, swapped.as_ptr(), 1, &original, &mut counterpart)));
    assert_eq!(copy.update(original, 50, 4), khr::CL_INVALID_MUTABLE_COMMAND_KHR);
    assert_eq!(copy.update(counterpart, 50, 4), CL_SUCCESS);

    // It comes after the earlier commands of each queue, and before the later ones.
    let gate = create!(clCreateUserEvent(first.context));
    call!(clEnqueueMarkerWithWaitList(second.queue, 1, &gate, null_mut()));
    second.add(kernel, buffer, 7, 64);
    for each in [&graph, &copy].repeat(3) {
        assert_eq!(each.enqueue(&[], null_mut()), CL_SUCCESS);
    }
    call!(clSetUserEventStatus(gate, CL_COMPLETE));
    let round = [0, 1, 2, 3, 4, 5, 0, 1, 2, 3, 4, 50];
    let steps = || [7].into_iter().chain(round.repeat(3));
    assert_eq!(second.read(buffer), [scrambled(steps()); 64]);

    // The parts of two threads' submissions do not mix.
    let (enqueue, handle) = (entry!(first, clEnqueueCommandBufferKHR_t), graph.1 as usize);
    let submit = || (0..200).for_each(|_| call!(enqueue(0, null_mut(), handle as _, 0, null(), null_mut())));
    std::thread::scope(|scope| {
        scope.spawn(submit);
        submit();
    });
    assert_eq!(second.read(buffer), [scrambled(steps().chain(round[..6].repeat(400))); 64]);
    call!(clFinish(first.queue));
}

pub const INTEGERS: cl_image_format =
    cl_image_format { image_channel_order: CL_R, image_channel_data_type: CL_SIGNED_INT32 };

/// Three pixels in each direction, in rows of 5 and slices of 20.
pub fn padded(image_type: cl_mem_object_type, buffer: cl_mem) -> cl_image_desc {
    let (image_width, image_height, image_depth, image_array_size) = (3, 3, 3, 3);
    let (image_row_pitch, image_slice_pitch) = (5 * 4, 20 * 4);
    let rest = unsafe { std::mem::zeroed() };
    cl_image_desc {
        image_type,
        image_width,
        image_height,
        image_depth,
        image_array_size,
        image_row_pitch,
        image_slice_pitch,
        buffer,
        ..rest
    }
}

pub fn kernels_see_a_buffer_as_any_type_of_image(rig: &Rig) {
    for (code, name, last_pixel, index) in [
        (CL_MEM_OBJECT_IMAGE1D, "image1d_t", "2", 2),
        (CL_MEM_OBJECT_IMAGE1D_ARRAY, "image1d_array_t", "(int2)2", 42),
        (CL_MEM_OBJECT_IMAGE2D_ARRAY, "image2d_array_t", "(int4)(2, 2, 2, 0)", 52),
        (CL_MEM_OBJECT_IMAGE3D, "image3d_t", "(int4)(2, 2, 2, 0)", 52),
    ] {
        let mut values = Vec::from_iter(0..60);
        let buffer = rig.buffer(&values);
        let image = create!(clCreateImage(rig.context, 0, &INTEGERS, &padded(code, buffer), null_mut()));
        assert_eq!(query!(usize, clGetMemObjectInfo(image, CL_MEM_ASSOCIATED_MEMOBJECT)), buffer as usize);
        let body = format!("write_imagei(image, {last_pixel}, read_imagei(image, {last_pixel}) + n);");
        rig.add(rig.kernel(&format!("kernel void k(read_write {name} image, int n) {{ {body} }}")), image, 100, 1);
        values[index] += 100;
        assert_eq!(rig.read(buffer), values, "{name}");
    }
}
