//! What a driver implements.
//!
//! The runtime validates every call, orders commands and moves memory objects between devices. A driver is handed
//! only valid commands, whose memory is resident and whose dependencies are either finished or fences of its own.

mod details;
mod info;
mod tree;

pub use details::{DeviceDetails, FloatSupport};
pub use info::{DeviceInfo, IMAGE_REQUIREMENTS, ImageLimits, RUNTIME_EXTENSIONS, UsmCapabilities};
pub use tree::{DeviceNode, Partition};

use crate::{Command, Domain, ImageLayout, Job, NdRange, Result, SharedKind, Signature};
use std::any::Any;
use std::mem::MaybeUninit;
use std::ops::RangeInclusive;
use std::sync::Arc;
use weft_frontend::Flags;

pub trait Device: Send + Sync {
    fn info(&self) -> &DeviceInfo;

    /// It is asked for only when the application makes a query that [`DeviceInfo`] does not answer.
    fn details(&self) -> &DeviceDetails;

    /// The device's own memory, or `None` if it works in the host's. Devices that share memory return one heap.
    fn heap(&self) -> Option<Arc<dyn Heap>>;

    /// The clock of profiling, in nanoseconds.
    fn time(&self) -> u64;

    /// Sub-devices with these numbers of compute units, which together are no more than this device has.
    fn partition(&self, compute_units: &[u32]) -> Result<Vec<Box<dyn Device>>>;

    /// A sub-device for each NUMA node, or for each cache of a level, that the device's compute units are in.
    fn partition_by_affinity(&self, _domain: opencl_sys::cl_device_affinity_domain) -> Vec<Box<dyn Device>> {
        Vec::new()
    }

    /// Shows the device some large new host memory that it alone will use, before the runtime fills that. It may write to
    /// the pages, to have them put near its threads.
    fn touch_first(&self, _memory: &mut [MaybeUninit<u8>]) {}

    /// Builds a linked and specialized module. The reason of an error becomes the build log.
    fn build(&self, module: &Arc<weft_spirv::Module>, flags: Flags) -> Result<Box<dyn DeviceProgram>>;

    /// A queue for commands whose memory is resident in `domain`.
    fn create_queue(&self, domain: Domain, profiling: bool) -> Result<Box<dyn DeviceQueue>>;
}

/// The memory of a device that has its own.
pub trait Heap: Send + Sync {
    /// Whether even a small transfer, or a submission to the device, may have to wait for work that the device already
    /// has. If so, no non-blocking call does either itself.
    fn may_wait(&self) -> bool;

    /// The device's copy of a buffer or an image. An image may be stored in any way, but is addressed as if it were
    /// laid out as `image` says.
    fn allocate(&self, size: usize, image: Option<&ImageLayout>) -> Result<Box<dyn Block>>;

    /// Memory for SVM or USM, which has one address everywhere and which the runtime never moves.
    fn allocate_shared(&self, kind: SharedKind, size: usize, alignment: usize) -> Result<Box<dyn Block>>;
}

/// An allocation from a [`Heap`], freed on drop. The block of an image is transferred only as a whole.
pub trait Block: Any + Send + Sync {
    /// Where kernels see it.
    fn address(&self) -> usize;

    /// Copies from the host, and returns when that is done.
    fn upload(&self, offset: usize, from: &[MaybeUninit<u8>]) -> Result;

    /// Copies to the host, and returns when that is done.
    fn download(&self, offset: usize, to: &mut [MaybeUninit<u8>]) -> Result;
}

pub trait DeviceProgram: Send + Sync {
    /// The warnings of the build.
    fn log(&self) -> &str;

    /// The bytes that program-scope variables take.
    fn variables_size(&self) -> usize;

    /// Where the host finds the `index`th of the module's [host variables](weft_spirv::Module::host_variables), if the
    /// device keeps them in its reach.
    fn host_variable(&self, _index: usize) -> Option<usize> {
        None
    }

    /// One of the module's kernels. It is asked for once, however many kernel objects use it.
    fn kernel(&self, signature: &Signature) -> Result<Arc<dyn DeviceKernel>>;
}

pub trait DeviceKernel: Any + Send + Sync {
    fn facts(&self) -> &KernelFacts;

    /// The size of the largest sub-group in a work-group of this size.
    fn sub_group_size(&self, local_size: [usize; 3]) -> usize;

    /// A local size that divides `range.global`, for a launch that names none.
    fn choose_local_size(&self, range: &NdRange) -> [usize; 3];

    /// Whether it uses device-side enqueue, so that its launches need [on-device queues](crate::Launch::on_device_queues).
    fn enqueues(&self) -> bool {
        false
    }

    /// Refuses a range that is valid in OpenCL but beyond the device.
    fn check_range(&self, _range: &NdRange, _local_size: [usize; 3]) -> Result {
        Ok(())
    }
}

#[derive(Clone, Debug)]
pub struct KernelFacts {
    pub max_work_group_size: usize,
    pub preferred_size_multiple: usize,
    /// The bytes of local variables, without the arguments'.
    pub local_memory: usize,
    pub private_memory: usize,
    pub spill_memory: usize,
}

/// A driver's mark of a submitted job, which its later jobs can wait for without the host.
pub type Fence = Arc<dyn Any + Send + Sync>;

/// Runs commands. It keeps no order of its own: jobs arrive when they may start, given their fences.
pub trait DeviceQueue: Send + Sync {
    /// Runs a command on the calling thread if that is quicker than handing it over. The caller may be a
    /// non-blocking call that holds the queue's lock, so this must end within microseconds whatever the command does,
    /// and must not compile, read the disk, call the application or drop a memory object. If the device's heap
    /// [may wait](Heap::may_wait), a non-blocking call comes here only with what [`Self::submits_promptly`] allows.
    fn run_if_brief(&self, _command: &Command) -> Option<Result> {
        None
    }

    /// Whether [`Self::submit`] would take only a moment for a command whose memory is resident, even though the device's
    /// heap [may wait](Heap::may_wait). A non-blocking call then submits it itself.
    fn submits_promptly(&self, _command: &Command) -> bool {
        false
    }

    /// Starts a job, which must come to its end with no further call.
    ///
    /// A driver that returns a fence gets the job's dependents on the same device at once, with that fence among
    /// their [`Job::fences`]. It must complete them after this job, and fail them if it fails.
    fn submit(&self, job: Job) -> Option<Fence>;

    /// Starts a command as a further part of the job with this [`Job::sequence`] number, which then ends after it, and
    /// fails if it does. That spares it an event and a job of its own. Returns whether it took the command.
    ///
    /// The command waits for nothing but that job, which is the queue's last and may not have been submitted yet. One that
    /// [is observed](Job::is_observed) must not be extended. The driver first [claims](Command::claim) the command's
    /// memory. The caller is as for [`Self::run_if_brief`].
    fn extend(&self, _job: u64, _command: &mut Command) -> bool {
        false
    }

    /// Offers a launch that waits for nothing, before its job is made. The driver may start it, so that the device works
    /// while the runtime does. The job, with this [`Job::sequence`] number, is submitted all the same, and is the next.
    /// The driver first [claims](Command::claim) the memory. The caller is as for [`Self::run_if_brief`].
    fn start_ahead(&self, _job: u64, _command: &Command) {}

    /// Offers a thread that is about to sleep until `is_done`. It may work on this queue's jobs with these
    /// [`Job::sequence`] numbers, or poll for a moment.
    fn lend_thread(&self, _jobs: RangeInclusive<u64>, _is_done: &dyn Fn() -> bool) {}
}
