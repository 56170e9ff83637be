//! A device like a discrete GPU: it has its own memory, orders jobs by fences, and runs them as late as it can, the
//! newest first. A missing transfer or dependency gives a wrong result. Its one kernel adds 1 to each byte of a buffer.

use std::any::Any;
use std::mem::MaybeUninit;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread::{self, ThreadId};
use weft_runtime::*;

#[derive(Default)]
pub struct Gpu {
    pub uploaded: AtomicUsize,
    /// The thread that made the last upload.
    pub uploader: Lock<Option<ThreadId>>,
    pub downloaded: AtomicUsize,
    pub allocated: AtomicUsize,
    pub jobs: Lock<Vec<(Job, Domain, Arc<AtomicBool>)>>,
}

pub const MEMORY: usize = 1 << 20;

struct Driver(Arc<Gpu>, Arc<dyn Heap>, DeviceInfo, DeviceDetails);

struct OwnHeap(Arc<Gpu>);

struct Bytes(Arc<Gpu>, Lock<Vec<u8>>);

struct Submitter(Arc<Gpu>, Domain);

struct Increment(KernelFacts);

pub fn new() -> (Arc<Gpu>, Arc<DeviceNode>) {
    let (gpu, version) = (Arc::new(Gpu::default()), Version::new(1, 2));
    let formats = vec![ImageFormat::new(opencl_sys::CL_R, opencl_sys::CL_UNSIGNED_INT8).unwrap()];
    let info = DeviceInfo {
        kind: opencl_sys::CL_DEVICE_TYPE_GPU,
        opencl_version: version,
        language_versions: vec![version],
        spirv_versions: vec![version],
        extensions: Vec::new(),
        features: Vec::new(),
        spirv_instruction_sets: Vec::new(),
        spirv_extensions: Vec::new(),
        compute_units: 1,
        max_sub_devices: 0,
        max_work_group_size: 1,
        max_local_sizes: [1; 3],
        non_uniform_work_groups: false,
        native_kernels: false,
        max_allocation: MEMORY,
        local_memory: 0,
        base_alignment: 4,
        images: Some(ImageLimits {
            max_2d: [8; 2],
            max_layers: 1,
            readable: formats.clone(),
            writable: formats,
            ..Default::default()
        }),
        svm: 0,
        usm: UsmCapabilities::default(),
        target: Default::default(),
    };
    (
        gpu.clone(),
        DeviceNode::root(Box::new(Driver(gpu.clone(), Arc::new(OwnHeap(gpu)), info, DeviceDetails::default()))),
    )
}

impl Device for Driver {
    fn info(&self) -> &DeviceInfo {
        &self.2
    }

    fn details(&self) -> &DeviceDetails {
        &self.3
    }

    fn heap(&self) -> Option<Arc<dyn Heap>> {
        Some(self.1.clone())
    }

    fn time(&self) -> u64 {
        host_time()
    }

    fn partition(&self, _: &[u32]) -> Result<Vec<Box<dyn Device>>> {
        bail!(DevicePartitionFailed, "there is one compute unit")
    }

    fn build(&self, _: &Arc<weft_spirv::Module>, _: Flags) -> Result<Box<dyn DeviceProgram>> {
        Ok(Box::new(OwnHeap(self.0.clone())))
    }

    fn create_queue(&self, domain: Domain, _: bool) -> Result<Box<dyn DeviceQueue>> {
        Ok(Box::new(Submitter(self.0.clone(), domain)))
    }
}

impl Heap for OwnHeap {
    fn may_wait(&self) -> bool {
        false
    }

    fn allocate(&self, size: usize, _: Option<&ImageLayout>) -> Result<Box<dyn Block>> {
        ensure!(self.0.allocated.load(SeqCst) + size <= MEMORY, MemObjectAllocationFailure, "the device is full");
        self.0.allocated.fetch_add(size, SeqCst);
        Ok(Box::new(Bytes(self.0.clone(), Lock::new(vec![0xee; size]))))
    }

    fn allocate_shared(&self, _: SharedKind, size: usize, _: usize) -> Result<Box<dyn Block>> {
        self.allocate(size, None)
    }
}

impl Block for Bytes {
    fn address(&self) -> usize {
        self.1.lock().as_ptr() as usize
    }

    fn upload(&self, offset: usize, from: &[MaybeUninit<u8>]) -> Result {
        *self.0.uploader.lock() = Some(thread::current().id());
        self.0.uploaded.fetch_add(from.len(), SeqCst);
        // SAFETY: the tests give every buffer its contents.
        self.1.lock()[offset..][..from.len()].copy_from_slice(unsafe { from.assume_init_ref() });
        Ok(())
    }

    fn download(&self, offset: usize, to: &mut [MaybeUninit<u8>]) -> Result {
        self.0.downloaded.fetch_add(to.len(), SeqCst);
        to.write_copy_of_slice(&self.1.lock()[offset..][..to.len()]);
        Ok(())
    }
}

impl Drop for Bytes {
    fn drop(&mut self) {
        self.0.allocated.fetch_sub(self.1.get_mut().len(), SeqCst);
    }
}

impl DeviceProgram for OwnHeap {
    fn log(&self) -> &str {
        ""
    }

    fn variables_size(&self) -> usize {
        0
    }

    fn kernel(&self, _: &Signature) -> Result<Arc<dyn DeviceKernel>> {
        let facts = KernelFacts {
            max_work_group_size: 1,
            preferred_size_multiple: 1,
            local_memory: 0,
            private_memory: 0,
            spill_memory: 0,
        };
        Ok(Arc::new(Increment(facts)))
    }
}

impl DeviceKernel for Increment {
    fn facts(&self) -> &KernelFacts {
        &self.0
    }

    fn sub_group_size(&self, _: [usize; 3]) -> usize {
        1
    }

    fn choose_local_size(&self, _: &NdRange) -> [usize; 3] {
        [1; 3]
    }
}

impl DeviceQueue for Submitter {
    fn submit(&self, job: Job) -> Option<Fence> {
        let done = Arc::new(AtomicBool::new(false));
        self.0.jobs.lock().push((job, self.1, done.clone()));
        Some(done)
    }

    fn lend_thread(&self, _: RangeInclusive<u64>, _: &dyn Fn() -> bool) {
        self.0.run();
    }
}

impl Gpu {
    pub fn run(&self) {
        let signalled = |fence: &Fence| fence.downcast_ref::<AtomicBool>().unwrap().load(SeqCst);
        loop {
            let mut jobs = self.jobs.lock();
            let Some(index) = jobs.iter().rposition(|(job, ..)| job.fences().iter().all(signalled)) else { return };
            let (job, domain, done) = jobs.remove(index);
            drop(jobs);
            execute(job.command(), domain);
            done.store(true, SeqCst);
            job.complete(Ok(()), None);
        }
    }
}

fn with_byte<T>(location: Location, index: usize, access: impl FnOnce(&mut u8) -> T) -> T {
    match location {
        // SAFETY: the tests give pointers to enough bytes.
        Location::Address(address) => access(unsafe { &mut *((address + index) as *mut u8) }),
        Location::Block(block, offset) => {
            access(&mut (block as &dyn Any).downcast_ref::<Bytes>().unwrap().1.lock()[offset + index])
        }
    }
}

fn offsets(place: &Place, [bytes, rows, slices]: [usize; 3]) -> impl Iterator<Item = usize> {
    let [row, slice] = place.strides;
    (0..bytes * rows * slices).map(move |n| n % bytes + n / bytes % rows * row + n / bytes / rows * slice)
}

fn execute(command: &Command, domain: Domain) {
    match command {
        Command::Copy { from, to, extent } => {
            for (source, target) in offsets(from, *extent).zip(offsets(to, *extent)) {
                let value = with_byte(from.locate(domain), source, |byte| *byte);
                with_byte(to.locate(domain), target, |byte| *byte = value);
            }
        }
        Command::Fill { to, extent, pattern } => {
            for (target, &value) in offsets(to, *extent).zip(pattern.iter().cycle()) {
                with_byte(to.locate(domain), target, |byte| *byte = value);
            }
        }
        Command::Launch(Launch { arguments, global_size, .. }) => {
            let Argument::Memory { memory, .. } = &arguments[0] else { panic!("the kernel takes a buffer") };
            (0..global_size[0]).for_each(|index| with_byte(memory.locate(domain, 0), index, |byte| *byte += 1));
        }
        Command::Batch(batch) => batch.steps.iter().for_each(|step| execute(&step.command, domain)),
        Command::Nothing | Command::Prefetch { .. } => {}
        Command::Native { .. } | Command::Host(_) => panic!("the device was given work for the host"),
    }
}
