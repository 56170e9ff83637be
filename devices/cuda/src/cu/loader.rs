//! Opening the driver's library, and what a call to it returns.

use super::*;
use std::fmt;
use std::sync::OnceLock;
use weft_gpu::Gate;
use weft_runtime::{Code, Error, Result, ensure, error, log, with_signals_blocked};

const LIBRARY: &str = weft_os::CUDA_DRIVER;
/// CUDA 12.1, of driver 530, is the first whose kernels take more than 4 KiB of parameters.
const OLDEST_VERSION: u32 = 12_010;

pub type Outcome<T = ()> = Result<T, Failure>;

#[derive(Clone, Copy, Debug)]
pub struct Failure {
    function: &'static str,
    pub result: u32,
}

/// In the order of [`FUNCTIONS`].
static ADDRESSES: OnceLock<Vec<usize>> = OnceLock::new();
static GATE: Gate = Gate::new();

/// Exit handlers run last to first, so this is called after each step in which the driver may have added its own.
pub fn close_before_new_destructors() {
    extern "C" fn close() {
        GATE.close();
    }
    weft_os::at_exit(close);
}

pub fn is_open() -> bool {
    GATE.is_open()
}

/// Loads the driver for good, and returns the number of its devices.
pub fn start() -> Result<i32> {
    // SAFETY: the library is NVIDIA's driver, whose initializers have no preconditions.
    let library = unsafe { weft_os::open_library(LIBRARY) }.map_err(|cause| error!(DeviceNotFound, "{cause}"))?;
    let library = Box::leak(Box::new(library));
    let address = |&(name, _): &(&str, _)| {
        // SAFETY: the symbol is taken only as an address.
        let symbol = unsafe { library.get::<usize>(name.as_bytes()) };
        symbol.map(|symbol| *symbol).map_err(|_| error!(DeviceNotFound, "{LIBRARY} is too old to have {name}"))
    };
    let addresses = FUNCTIONS.iter().map(address).collect::<Result<_>>()?;
    ADDRESSES.get_or_init(|| addresses);
    GATE.open();
    // SAFETY: the calls have no preconditions.
    unsafe {
        let version = get(|version| cuDriverGetVersion(version))?;
        let [own, oldest] =
            [version, OLDEST_VERSION].map(|version| format!("{}.{}", version / 1000, version % 1000 / 10));
        ensure!(version >= OLDEST_VERSION, DeviceNotFound, "the driver has CUDA {own}, and Weft needs {oldest}");
        with_signals_blocked(|| cuInit(0))?;
        close_before_new_destructors();
        Ok(get(|count| cuDeviceGetCount(count))?)
    }
}

#[inline]
pub(super) fn call(index: usize, invoke: impl FnOnce(usize) -> u32) -> Outcome {
    let result = ADDRESSES.get().and_then(|addresses| GATE.pass(false, || invoke(addresses[index])));
    match result.unwrap_or(ERROR_DEINITIALIZED) {
        SUCCESS => Ok(()),
        result => Err(Failure { function: FUNCTIONS[index].0, result }),
    }
}

impl Failure {
    /// After one of these, the driver fails every call in the context, until the process ends.
    fn is_loss(self) -> bool {
        let is_fault = matches!(self.result, ERROR_ILLEGAL_ADDRESS | ERROR_LAUNCH_TIMEOUT..=ERROR_LAUNCH_FAILED);
        is_fault || matches!(self.result, ERROR_DEINITIALIZED | ERROR_ECC_UNCORRECTABLE)
    }

    /// For a call whose failure has nobody to be returned to.
    pub fn log(outcome: Outcome) {
        if let Some(failure) = outcome.err().filter(|failure| !failure.is_loss()) {
            log(format_args!("{failure}"));
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(if self.is_loss() { "the device is lost: " } else { "" })?;
        match CONSTANTS.iter().find(|&&(name, value)| name.starts_with("ERROR_") && value == self.result) {
            Some((name, _)) => write!(f, "{} returned CUDA_{name}", self.function),
            None => write!(f, "{} returned CUDA_ERROR {}", self.function, self.result),
        }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        let is_full = failure.result == ERROR_OUT_OF_MEMORY;
        Self::new(if is_full { Code::MemObjectAllocationFailure } else { Code::OutOfResources }, failure)
    }
}
