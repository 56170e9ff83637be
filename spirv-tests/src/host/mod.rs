//! The OpenCL host program that runs a case, on the first platform's default device or GPU.

use std::ffi::CString;
use std::ptr::{null, null_mut};

use anyhow::{Context, Result, bail, ensure};
use cl_sys::*;

use crate::case::{Argument, Case, Holding, Image, Launch, Memory, Step};
use capabilities::Capabilities;
use guarded::Guarded;

/// Calls an entry point that returns its status, and names it on failure.
macro_rules! call {
    ($function:ident($($argument:expr),*)) => {{
        let status = $function($($argument),*);
        ensure!(status == CL_SUCCESS, "{} returned {status}", stringify!($function));
    }};
}

/// Calls an entry point that makes an object, whose status is its last parameter.
macro_rules! create {
    ($function:ident($($argument:expr),*), $release:ident) => {{
        let mut status = CL_SUCCESS;
        let handle = $function($($argument,)* &mut status);
        ensure!(status == CL_SUCCESS, "{} returned {status}", stringify!($function));
        Object { handle, release: $release }
    }};
}

mod capabilities;
mod guarded;
mod holding;

/// The size of `long16`, to which OpenCL aligns buffers.
pub const BUFFER_ALIGNMENT: usize = 128;

/// One reference to an OpenCL object.
struct Object {
    handle: *mut c_void,
    release: unsafe extern "system" fn(*mut c_void) -> cl_int,
}

impl Drop for Object {
    fn drop(&mut self) {
        // SAFETY: the reference is ours, and `release` is for its kind of object.
        unsafe { (self.release)(self.handle) };
    }
}

pub struct Host {
    queue: Object,
    context: Object,
    device: cl_device_id,
    /// `None` for the CPU, which must run every case.
    gpu: Option<Capabilities>,
}

impl Host {
    pub fn open(is_gpu: bool) -> Result<Self> {
        let (mut platform, mut device) = (null_mut(), null_mut());
        let kind = if is_gpu { CL_DEVICE_TYPE_GPU } else { CL_DEVICE_TYPE_DEFAULT };
        // SAFETY: each pointer is to a live value of the size that the call is told.
        unsafe {
            call!(clGetPlatformIDs(1, &mut platform, null_mut()));
            call!(clGetDeviceIDs(platform, kind, 1, &mut device, null_mut()));
            let context = create!(clCreateContext(null(), 1, &device, None, null_mut()), clReleaseContext);
            let queue = create!(clCreateCommandQueue(context.handle, device, 0), clReleaseCommandQueue);
            Ok(Self { queue, context, device, gpu: is_gpu.then(|| Capabilities::of(device)).transpose()? })
        }
    }

    /// Why the case is to be skipped.
    pub fn obstacle(&self, case: &Case) -> Option<String> {
        self.gpu.as_ref()?.obstacle(case)
    }

    /// Runs the steps of `case`, built from `spirv` or, if that is empty, from its source. Returns what was read
    /// back for each expectation.
    pub fn run(&self, case: &Case, spirv: &[u8]) -> Result<Vec<Vec<u8>>> {
        let program = self.build(case, spirv)?;
        let enqueues = case.needs.iter().any(|need| need == "__opencl_c_device_enqueue");
        let _default_queue = enqueues.then(|| self.default_device_queue()).transpose()?;
        let storage = case.memory.iter().map(|memory| Guarded::new(&memory.bytes, memory.follows_guard));
        let mut storage = storage.collect::<Result<Vec<_>>>()?;
        let objects = case.memory.iter().zip(&mut storage).map(|(memory, storage)| self.memory_object(memory, storage));
        let objects = objects.collect::<Result<Vec<_>>>()?;
        let mut outputs = Vec::new();
        let stable = case.expectations().filter(|expectation| expectation.is_stable);
        let mut stable: Vec<_> = stable.map(|expectation| (expectation.memory, None)).collect();
        let mut check_stable = || {
            for (index, settled) in &mut stable {
                let memory = &case.memory[*index];
                let bytes = self.read(memory, &objects[*index])?;
                if settled.is_some() || bytes != memory.bytes {
                    ensure!(
                        *settled.get_or_insert(bytes.clone()) == bytes,
                        "`{}` changed between launches",
                        memory.name
                    );
                }
            }
            Ok(())
        };
        for step in &case.steps {
            match step {
                Step::Run(launch) => {
                    let outcome = self.launch(&program, launch, &case.memory, &objects, &mut check_stable);
                    outcome.with_context(|| format!("running `{}`", launch.kernel))?;
                }
                Step::Expect(expected) => {
                    outputs.push(self.read(&case.memory[expected.memory], &objects[expected.memory])?);
                }
            }
        }
        for (memory, storage) in case.memory.iter().zip(&mut storage) {
            ensure!(storage.is_intact(), "memory beside `{}` was overwritten", memory.name);
        }
        Ok(outputs)
    }

    fn default_device_queue(&self) -> Result<Object> {
        let flags = CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
        let (context, properties) = (self.context.handle, [CL_QUEUE_PROPERTIES.into(), flags, 0]);
        // SAFETY: the list of properties is terminated.
        Ok(unsafe {
            create!(
                clCreateCommandQueueWithProperties(context, self.device, properties.as_ptr()),
                clReleaseCommandQueue
            )
        })
    }

    fn build(&self, case: &Case, spirv: &[u8]) -> Result<Object> {
        let context = self.context.handle;
        // Cases expect exact bits, and a GPU may otherwise approximate.
        let is_exact = self.gpu.as_ref().is_some_and(|gpu| gpu.can_divide_exactly);
        let exactly = if is_exact { " -cl-fp32-correctly-rounded-divide-sqrt" } else { "" };
        let options = CString::new(format!("{}{exactly}", case.options))?;
        // SAFETY: each pointer is to live bytes of the length given with it.
        unsafe {
            let program = if spirv.is_empty() {
                let source = case.text.as_ptr().cast();
                create!(clCreateProgramWithSource(context, 1, &source, &case.text.len()), clReleaseProgram)
            } else {
                create!(clCreateProgramWithIL(context, spirv.as_ptr().cast(), spirv.len()), clReleaseProgram)
            };
            let status = clBuildProgram(program.handle, 1, &self.device, options.as_ptr(), None, null_mut());
            if status == CL_SUCCESS {
                return Ok(program);
            }
            let (handle, mut size) = (program.handle, 0);
            call!(clGetProgramBuildInfo(handle, self.device, CL_PROGRAM_BUILD_LOG, 0, null_mut(), &mut size));
            let mut log = vec![0u8; size];
            let into = log.as_mut_ptr().cast();
            call!(clGetProgramBuildInfo(handle, self.device, CL_PROGRAM_BUILD_LOG, size, into, null_mut()));
            bail!("clBuildProgram returned {status}: {}", String::from_utf8_lossy(&log).trim_end_matches(['\0', '\n']));
        }
    }

    fn memory_object(&self, memory: &Memory, storage: &mut Guarded) -> Result<Object> {
        let (context, bytes) = (self.context.handle, storage.as_mut_ptr().cast());
        if let Some(size) = memory.packet_size {
            let [size, count] = [size, memory.bytes.len() / size].map(|number| number as u32);
            // SAFETY: the context is live.
            return Ok(unsafe { create!(clCreatePipe(context, 0, size, count, null()), clReleaseMemObject) });
        }
        let Some(image) = &memory.image else {
            // SAFETY: `storage` holds the bytes, and outlives the object and the commands that use it.
            return unsafe { self.buffer(memory.holding, bytes, memory.bytes.len()) };
        };
        let [image_width, image_height, image_depth] = region(image);
        let format =
            cl_image_format { image_channel_order: image.channel_order, image_channel_data_type: image.channel_type };
        let description = cl_image_desc {
            image_type: [CL_MEM_OBJECT_IMAGE1D, CL_MEM_OBJECT_IMAGE2D, CL_MEM_OBJECT_IMAGE3D][image.size.len() - 1],
            image_width,
            image_height,
            image_depth,
            image_array_size: 0,
            image_row_pitch: 0,
            image_slice_pitch: 0,
            num_mip_levels: 0,
            num_samples: 0,
            buffer: null_mut(),
        };
        // SAFETY: `storage` holds the whole image, without padding.
        Ok(unsafe {
            create!(clCreateImage(context, CL_MEM_COPY_HOST_PTR, &format, &description, bytes), clReleaseMemObject)
        })
    }

    /// Waits for each of the kernel's launches to end, and then calls `after_each`.
    fn launch(
        &self,
        program: &Object,
        launch: &Launch,
        declared: &[Memory],
        objects: &[Object],
        mut after_each: impl FnMut() -> Result<()>,
    ) -> Result<()> {
        let name = CString::new(launch.kernel.as_str())?;
        // SAFETY: `name` is terminated.
        let kernel = unsafe { create!(clCreateKernel(program.handle, name.as_ptr()), clReleaseKernel) };
        let mut samplers = Vec::new();
        for (index, argument) in (0..).zip(&launch.arguments) {
            let handle = |object: &Object| (size_of::<cl_mem>(), (&raw const object.handle).cast());
            let (size, value) = match *argument {
                Argument::Memory(memory) if let Some(Holding::Svm | Holding::FreedSvm) = declared[memory].holding => {
                    // SAFETY: the call only takes note of the address.
                    unsafe { call!(clSetKernelArgSVMPointer(kernel.handle, index, objects[memory].handle)) };
                    continue;
                }
                Argument::Memory(memory) => handle(&objects[memory]),
                Argument::Null => (size_of::<cl_mem>(), null()),
                Argument::Local(size) => (size, null()),
                Argument::Value(ref bytes) => (bytes.len(), bytes.as_ptr().cast()),
                Argument::Sampler { normalized, addressing, filter } => {
                    let (context, normalized) = (self.context.handle, normalized.into());
                    // SAFETY: the context is live.
                    handle(samplers.push_mut(unsafe {
                        create!(clCreateSampler(context, normalized, addressing, filter), clReleaseSampler)
                    }))
                }
            };
            // SAFETY: `value` is null or points to `size` bytes.
            let status = unsafe { clSetKernelArg(kernel.handle, index, size, value) };
            ensure!(status == CL_SUCCESS, "clSetKernelArg returned {status} for argument {index}");
        }
        let pointer = |extents: &[usize]| if extents.is_empty() { null() } else { extents.as_ptr() };
        let (offset, global, local) = (pointer(&launch.offset), pointer(&launch.global), pointer(&launch.local));
        let (queue, rank) = (self.queue.handle, launch.global.len() as u32);
        for _ in 0..launch.times {
            let mut handle = null_mut();
            // SAFETY: the extents are null or hold `rank` sizes each.
            let status = unsafe {
                call!(clEnqueueNDRangeKernel(
                    queue,
                    kernel.handle,
                    rank,
                    offset,
                    global,
                    local,
                    0,
                    null(),
                    &mut handle
                ));
                let event = Object { handle, release: clReleaseEvent };
                clWaitForEvents(1, &event.handle)
            };
            let expected = if launch.fails { CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST } else { CL_SUCCESS };
            ensure!(status == expected, "clWaitForEvents returned {status}, not {expected}");
            after_each()?;
        }
        Ok(())
    }

    fn read(&self, memory: &Memory, object: &Object) -> Result<Vec<u8>> {
        let mut bytes = vec![0u8; memory.bytes.len()];
        let (queue, from, into) = (self.queue.handle, object.handle, bytes.as_mut_ptr().cast());
        // SAFETY: `bytes` has room for the whole object, and the read blocks.
        unsafe {
            if let Some(image) = &memory.image {
                let corners = [[0; 3], region(image)];
                let [origin, size] = corners.each_ref().map(|corner| corner.as_ptr());
                call!(clEnqueueReadImage(queue, from, CL_TRUE, origin, size, 0, 0, into, 0, null(), null_mut()));
            } else {
                call!(clEnqueueReadBuffer(queue, from, CL_TRUE, 0, bytes.len(), into, 0, null(), null_mut()));
            }
        }
        Ok(bytes)
    }
}

fn region(image: &Image) -> [usize; 3] {
    std::array::from_fn(|axis| image.size.get(axis).copied().unwrap_or(1))
}
