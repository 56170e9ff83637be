//! Errors: the code that the specification gives, and a sentence that says why.

use crate::Context;
use opencl_sys as cl;
use std::fmt;
use std::sync::Arc;

pub type Result<T = (), E = Error> = std::result::Result<T, E>;

#[derive(Clone, thiserror::Error)]
#[error("{}: {}", .0.code.name(), .0.reason)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    code: Code,
    reason: String,
    context: Option<Arc<Context>>,
}

impl Error {
    #[cold]
    pub fn new(code: Code, reason: impl fmt::Display) -> Self {
        Self(Box::new(Details { code, reason: reason.to_string(), context: None }))
    }

    pub fn code(&self) -> Code {
        self.0.code
    }

    pub fn reason(&self) -> &str {
        &self.0.reason
    }

    /// The same cause under another code, for the calls that name it differently.
    pub fn with_code(mut self, code: Code) -> Self {
        self.0.code = code;
        self
    }

    /// Names the context that is to hear of the error. It is otherwise found from the call's first handle, which is
    /// no longer safe to follow if the call has waited or run a callback: a callback may have released it.
    pub fn for_context(mut self, context: &Arc<Context>) -> Self {
        self.0.context = Some(context.clone());
        self
    }

    pub fn context(&self) -> Option<&Arc<Context>> {
        self.0.context.as_ref()
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

/// Makes an [`Error`] from the name of a [`Code`] and a formatted reason.
#[macro_export]
macro_rules! error {
    ($code:ident, $($reason:tt)+) => { $crate::Error::new($crate::Code::$code, format_args!($($reason)+)) };
}

/// Returns an [`error!`].
#[macro_export]
macro_rules! bail {
    ($($error:tt)+) => { return Err($crate::error!($($error)+)) };
}

/// Returns an [`error!`] unless a condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($error:tt)+) => {
        match $condition {
            true => {}
            false => $crate::bail!($($error)+),
        }
    };
}

macro_rules! codes {
    ($($variant:ident = $constant:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(i32)]
        pub enum Code {
            $($variant = cl::$constant,)*
        }

        impl Code {
            /// The name in the C headers.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => stringify!($constant),)*
                }
            }
        }
    };
}

codes! {
    DeviceNotFound = CL_DEVICE_NOT_FOUND,
    MemObjectAllocationFailure = CL_MEM_OBJECT_ALLOCATION_FAILURE,
    OutOfResources = CL_OUT_OF_RESOURCES,
    OutOfHostMemory = CL_OUT_OF_HOST_MEMORY,
    ProfilingInfoNotAvailable = CL_PROFILING_INFO_NOT_AVAILABLE,
    MemCopyOverlap = CL_MEM_COPY_OVERLAP,
    ImageFormatMismatch = CL_IMAGE_FORMAT_MISMATCH,
    ImageFormatNotSupported = CL_IMAGE_FORMAT_NOT_SUPPORTED,
    BuildProgramFailure = CL_BUILD_PROGRAM_FAILURE,
    MisalignedSubBufferOffset = CL_MISALIGNED_SUB_BUFFER_OFFSET,
    FailedDependency = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
    CompileProgramFailure = CL_COMPILE_PROGRAM_FAILURE,
    LinkProgramFailure = CL_LINK_PROGRAM_FAILURE,
    DevicePartitionFailed = CL_DEVICE_PARTITION_FAILED,
    KernelArgInfoNotAvailable = CL_KERNEL_ARG_INFO_NOT_AVAILABLE,
    InvalidValue = CL_INVALID_VALUE,
    InvalidDeviceType = CL_INVALID_DEVICE_TYPE,
    InvalidPlatform = CL_INVALID_PLATFORM,
    InvalidDevice = CL_INVALID_DEVICE,
    InvalidContext = CL_INVALID_CONTEXT,
    InvalidQueueProperties = CL_INVALID_QUEUE_PROPERTIES,
    InvalidCommandQueue = CL_INVALID_COMMAND_QUEUE,
    InvalidHostPtr = CL_INVALID_HOST_PTR,
    InvalidMemObject = CL_INVALID_MEM_OBJECT,
    InvalidImageFormatDescriptor = CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
    InvalidImageSize = CL_INVALID_IMAGE_SIZE,
    InvalidSampler = CL_INVALID_SAMPLER,
    InvalidBinary = CL_INVALID_BINARY,
    InvalidBuildOptions = CL_INVALID_BUILD_OPTIONS,
    InvalidProgram = CL_INVALID_PROGRAM,
    InvalidProgramExecutable = CL_INVALID_PROGRAM_EXECUTABLE,
    InvalidKernelName = CL_INVALID_KERNEL_NAME,
    InvalidKernelDefinition = CL_INVALID_KERNEL_DEFINITION,
    InvalidKernel = CL_INVALID_KERNEL,
    InvalidArgIndex = CL_INVALID_ARG_INDEX,
    InvalidArgValue = CL_INVALID_ARG_VALUE,
    InvalidArgSize = CL_INVALID_ARG_SIZE,
    InvalidKernelArgs = CL_INVALID_KERNEL_ARGS,
    InvalidWorkDimension = CL_INVALID_WORK_DIMENSION,
    InvalidWorkGroupSize = CL_INVALID_WORK_GROUP_SIZE,
    InvalidWorkItemSize = CL_INVALID_WORK_ITEM_SIZE,
    InvalidGlobalOffset = CL_INVALID_GLOBAL_OFFSET,
    InvalidEventWaitList = CL_INVALID_EVENT_WAIT_LIST,
    InvalidEvent = CL_INVALID_EVENT,
    InvalidOperation = CL_INVALID_OPERATION,
    InvalidBufferSize = CL_INVALID_BUFFER_SIZE,
    InvalidGlobalWorkSize = CL_INVALID_GLOBAL_WORK_SIZE,
    InvalidProperty = CL_INVALID_PROPERTY,
    InvalidImageDescriptor = CL_INVALID_IMAGE_DESCRIPTOR,
    InvalidCompilerOptions = CL_INVALID_COMPILER_OPTIONS,
    InvalidLinkerOptions = CL_INVALID_LINKER_OPTIONS,
    InvalidDevicePartitionCount = CL_INVALID_DEVICE_PARTITION_COUNT,
    InvalidPipeSize = CL_INVALID_PIPE_SIZE,
    InvalidDeviceQueue = CL_INVALID_DEVICE_QUEUE,
    InvalidSpecId = CL_INVALID_SPEC_ID,
    InvalidCommandBuffer = CL_INVALID_COMMAND_BUFFER_KHR,
    InvalidSyncPointWaitList = CL_INVALID_SYNC_POINT_WAIT_LIST_KHR,
    IncompatibleCommandQueue = CL_INCOMPATIBLE_COMMAND_QUEUE_KHR,
    InvalidSemaphore = CL_INVALID_SEMAPHORE_KHR,
    InvalidMutableCommand = CL_INVALID_MUTABLE_COMMAND_KHR,
}
