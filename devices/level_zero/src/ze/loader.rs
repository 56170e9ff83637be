//! Opening the loader, and the gate that every call to it passes.

use super::*;
use std::fmt;
use std::sync::OnceLock;
use weft_gpu::Gate;
use weft_runtime::{Code, Error, Result, ensure, error, log};

const LIBRARY: &str = weft_os::LEVEL_ZERO_LOADER;

pub type Outcome<T = ()> = Result<T, Failure>;

#[derive(Clone, Copy, Debug)]
pub struct Failure {
    function: &'static str,
    pub result: u32,
}

struct Entry {
    address: Option<usize>,
    /// Whether no other call may run beside it.
    exclusive: bool,
}

/// In the order of [`FUNCTIONS`].
static ENTRIES: OnceLock<Vec<Entry>> = OnceLock::new();

static GATE: Gate = Gate::new();

extern "C" fn close() {
    GATE.close();
}

/// Whether the validation layer is following handles. It keeps its tables without a lock, and takes an immediate list
/// for a closed one until that is reset.
pub fn tracks_handles() -> bool {
    std::env::var_os("ZE_ENABLE_HANDLE_LIFETIME").is_some_and(|setting| setting == "1")
}

/// Loads the loader for good, has it start the drivers of GPUs, and returns those.
pub fn start() -> Result<Vec<Driver>> {
    // SAFETY: the library is the system's Level Zero loader, whose initializers have no preconditions.
    let library = unsafe { weft_os::open_library(LIBRARY) }.map_err(|cause| error!(DeviceNotFound, "{cause}"))?;
    let library = Box::leak(Box::new(library));
    let entry = |&(name, _): &(&str, _)| {
        // SAFETY: the symbol is taken only as an address.
        let address = unsafe { library.get::<usize>(name.as_bytes()) }.ok().map(|symbol| *symbol);
        ensure!(address.is_some() || OPTIONAL.contains(&name), DeviceNotFound, "{LIBRARY} is too old to have {name}");
        let changes_handles = ["Create", "Destroy", "Close"].iter().any(|verb| name.contains(verb));
        Ok(Entry { address, exclusive: changes_handles && tracks_handles() })
    };
    let entries = FUNCTIONS.iter().map(entry).collect::<Result<_>>()?;
    ENTRIES.get_or_init(|| entries);
    GATE.open();
    let drivers = start_drivers()
        .map_err(|failure| error!(DeviceNotFound, "{LIBRARY} found no driver with a GPU ({failure})"))?;
    // Handlers run last to first, so this runs before the drivers' own.
    weft_os::at_exit(close);
    ensure!(!drivers.is_empty(), DeviceNotFound, "{LIBRARY} found no driver");
    Ok(drivers)
}

/// The loader obeys only the first `zeInit` of a process, so its flags would decide which drivers the application can
/// have too. `zeInitDrivers` decides nothing for others, but needs version 1.10 in both the loader and the driver.
fn start_drivers() -> Outcome<Vec<Driver>> {
    const EVERY_KIND_OF_DRIVER: u32 = 0;
    let gpus = InitDriverTypeDesc { flags: INIT_DRIVER_TYPE_FLAG_GPU, ..Default::default() };
    // SAFETY: `list` gives room for `count` items.
    unsafe {
        match list(|count, drivers| zeInitDrivers(count, drivers, &gpus)) {
            Ok(drivers) if !drivers.is_empty() => Ok(drivers),
            _ => zeInit(EVERY_KIND_OF_DRIVER).and_then(|()| list(|count, drivers| zeDriverGet(count, drivers))),
        }
    }
}

pub(super) fn call(index: usize, invoke: impl FnOnce(usize) -> u32) -> Outcome {
    let result = match ENTRIES.get().map(|entries| &entries[index]) {
        Some(&Entry { address: Some(address), exclusive }) => {
            GATE.pass(exclusive, || invoke(address)).unwrap_or(RESULT_ERROR_DEVICE_LOST)
        }
        _ => RESULT_ERROR_UNSUPPORTED_FEATURE,
    };
    if result == RESULT_SUCCESS { Ok(()) } else { Err(Failure { function: FUNCTIONS[index].0, result }) }
}

impl Failure {
    pub fn is_loss(self) -> bool {
        matches!(self.result, RESULT_ERROR_DEVICE_LOST | RESULT_ERROR_DEVICE_REQUIRES_RESET)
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
        match CONSTANTS.iter().find(|&&(name, value)| name.starts_with("RESULT_") && value == self.result) {
            Some((name, _)) => write!(f, "{} returned ZE_{name}", self.function),
            None => write!(f, "{} returned ZE_RESULT_ERROR {:#x}", self.function, self.result),
        }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        let code = match failure.result {
            RESULT_ERROR_OUT_OF_HOST_MEMORY => Code::OutOfHostMemory,
            RESULT_ERROR_OUT_OF_DEVICE_MEMORY | RESULT_ERROR_UNSUPPORTED_SIZE => Code::MemObjectAllocationFailure,
            _ => Code::OutOfResources,
        };
        Self::new(code, failure)
    }
}
