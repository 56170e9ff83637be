//! A context and a queue on the CPU device, and the calls that every test makes.

pub use cl_sys::*;
use std::ffi::{CStr, CString};
pub use std::ptr::{null, null_mut};

/// Calls an entry point, and checks its status: success, or the one after `=>`.
#[macro_export]
macro_rules! call {
    ($call:expr) => { $crate::call!($call => CL_SUCCESS) };
    ($call:expr => $status:expr) => { assert_eq!(unsafe { $call }, $status, "{}", stringify!($call)) };
}

/// Calls an entry point whose last parameter is its status, and checks that.
#[macro_export]
macro_rules! create {
    ($function:ident($($argument:expr),*)) => { $crate::create!($function($($argument),*) => CL_SUCCESS) };
    ($function:ident($($argument:expr),*) => $expected:expr) => {{
        let mut status = 1;
        let object = unsafe { $function($($argument,)* &mut status) };
        assert_eq!(status, $expected, "{}", stringify!($function));
        object
    }};
}

/// The answer to a query, which is a plain value.
#[macro_export]
macro_rules! query {
    ($type:ty, $function:ident($($argument:expr),*)) => {{
        let mut value = <$type>::default();
        $crate::call!($function($($argument,)* size_of::<$type>(), (&raw mut value).cast(), null_mut()));
        value
    }};
}

/// The answer to a query, which is text.
#[macro_export]
macro_rules! text {
    ($function:ident($($argument:expr),*)) => {{
        let mut bytes = [0u8; 4096];
        $crate::call!($function($($argument,)* bytes.len(), bytes.as_mut_ptr().cast(), null_mut()));
        std::ffi::CStr::from_bytes_until_nul(&bytes).unwrap().to_str().unwrap().to_owned()
    }};
}

pub const OUT_OF_ORDER: u64 = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
pub const ADD: &str = "kernel void k(global int *p, int n) { p[get_global_id(0)] += n; }";

pub struct Rig {
    pub platform: cl_platform_id,
    pub device: cl_device_id,
    pub context: cl_context,
    pub queue: cl_command_queue,
}

unsafe impl Sync for Rig {}

impl Rig {
    pub fn new(queue_flags: u64) -> Self {
        let (mut platform, mut device) = (null_mut(), null_mut());
        // The loader's own start is not safe to race.
        static START: std::sync::Mutex<()> = std::sync::Mutex::new(());
        let starting = START.lock();
        call!(clGetPlatformIDs(1, &mut platform, null_mut()));
        drop(starting);
        call!(clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &mut device, null_mut()));
        let context = create!(clCreateContext(null(), 1, &device, None, null_mut()));
        Self { platform, device, context, queue: create!(clCreateCommandQueue(context, device, queue_flags)) }
    }

    /// With the messages that its context's listener gets.
    pub fn with_listener() -> (Self, std::sync::mpsc::Receiver<String>) {
        extern "C" fn listen(message: *const c_char, _: *const c_void, _: usize, data: *mut c_void) {
            send(data, unsafe { CStr::from_ptr(message) }.to_string_lossy().into_owned());
        }
        let (plain, (data, messages)) = (Self::new(0), channel());
        let context = create!(clCreateContext(null(), 1, &plain.device, Some(listen), data));
        (Self { context, queue: create!(clCreateCommandQueue(context, plain.device, 0)), ..plain }, messages)
    }

    pub fn compute_units(&self) -> usize {
        query!(u32, clGetDeviceInfo(self.device, CL_DEVICE_MAX_COMPUTE_UNITS)) as usize
    }

    /// Runs `work` while every worker is busy, so that a job runs only when a thread waits for it. The workers serve the
    /// whole process, so this is for tests that have one of their own.
    pub fn with_workers_held_up(&self, work: impl FnOnce()) {
        let queue = create!(clCreateCommandQueue(self.context, self.device, OUT_OF_ORDER));
        let barrier = std::sync::Arc::new(std::sync::Barrier::new(self.compute_units() + 1));
        for barrier in vec![barrier.clone(); self.compute_units()] {
            native(queue, move || (0..2).for_each(|_| _ = barrier.wait()));
        }
        barrier.wait();
        work();
        barrier.wait();
        call!(clReleaseCommandQueue(queue));
    }

    /// An extension's entry point, as the function pointer `F`.
    pub fn extension<F: Copy>(&self, name: &CStr) -> F {
        let address = unsafe { clGetExtensionFunctionAddressForPlatform(self.platform, name.as_ptr()) };
        assert!(!address.is_null(), "{name:?}");
        unsafe { std::mem::transmute_copy(&address) }
    }

    pub fn buffer(&self, values: &[i32]) -> cl_mem {
        create!(clCreateBuffer(self.context, CL_MEM_COPY_HOST_PTR, size_of_val(values), values.as_ptr() as _))
    }

    pub fn read(&self, buffer: cl_mem) -> Vec<i32> {
        let size = query!(usize, clGetMemObjectInfo(buffer, CL_MEM_SIZE));
        let mut values = vec![0; size / 4];
        call!(clEnqueueReadBuffer(
            self.queue,
            buffer,
            CL_TRUE,
            0,
            size,
            values.as_mut_ptr().cast(),
            0,
            null(),
            null_mut()
        ));
        values
    }

    /// Enqueues a fill of one `int`, and returns its event.
    pub fn store(&self, buffer: cl_mem, value: i32, after: &[cl_event]) -> cl_event {
        let (mut event, list) = (null_mut(), if after.is_empty() { null() } else { after.as_ptr() });
        call!(clEnqueueFillBuffer(
            self.queue,
            buffer,
            (&raw const value).cast(),
            4,
            0,
            4,
            after.len() as u32,
            list,
            &mut event
        ));
        event
    }

    pub fn program(&self, source: &str) -> cl_program {
        create!(clCreateProgramWithSource(self.context, 1, &source.as_ptr().cast(), &source.len()))
    }

    pub fn build(&self, program: cl_program, options: &str) -> cl_int {
        let options = CString::new(options).unwrap();
        unsafe { clBuildProgram(program, 0, null(), options.as_ptr(), None, null_mut()) }
    }

    pub fn log(&self, program: cl_program) -> String {
        text!(clGetProgramBuildInfo(program, self.device, CL_PROGRAM_BUILD_LOG))
    }

    /// The kernel `k` of a source.
    pub fn kernel(&self, source: &str) -> cl_kernel {
        let program = self.program(source);
        assert_eq!(self.build(program, "-cl-std=CL3.0"), CL_SUCCESS, "{}", self.log(program));
        let kernel = create!(clCreateKernel(program, c"k".as_ptr()));
        call!(clReleaseProgram(program));
        kernel
    }

    pub fn launch(&self, kernel: cl_kernel, items: usize) {
        call!(clEnqueueNDRangeKernel(self.queue, kernel, 1, null(), &items, null(), 0, null(), null_mut()));
    }

    /// Launches a kernel that has the parameters of [`ADD`].
    pub fn add(&self, kernel: cl_kernel, buffer: cl_mem, amount: i32, items: usize) {
        set(kernel, 0, &buffer);
        set(kernel, 1, &amount);
        self.launch(kernel, items);
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        call!(clReleaseContext(self.context));
        call!(clReleaseCommandQueue(self.queue));
    }
}

pub fn set<T>(kernel: cl_kernel, index: u32, value: &T) {
    call!(clSetKernelArg(kernel, index, size_of::<T>(), std::ptr::from_ref(value).cast()));
}

/// Enqueues a closure as a native kernel.
pub fn native<F: FnOnce()>(queue: cl_command_queue, work: F) {
    extern "C" fn run<F: FnOnce()>(block: *mut c_void) {
        let work = unsafe { Box::from_raw(*block.cast::<*mut F>()) };
        work();
    }
    let mut work = Box::into_raw(Box::new(work));
    let (block, size) = ((&raw mut work).cast(), size_of::<*mut F>());
    call!(clEnqueueNativeKernel(queue, Some(run::<F>), block, size, 0, null(), null(), 0, null(), null_mut()));
}

pub fn status(event: cl_event) -> cl_int {
    query!(cl_int, clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS))
}

/// A callback's data: a channel that it sends on.
pub fn channel<T>() -> (*mut c_void, std::sync::mpsc::Receiver<T>) {
    let (sender, receiver) = std::sync::mpsc::channel();
    (Box::into_raw(Box::new(sender)).cast(), receiver)
}

pub fn send<T>(data: *mut c_void, value: T) {
    unsafe { &*data.cast::<std::sync::mpsc::Sender<T>>() }.send(value).unwrap();
}
