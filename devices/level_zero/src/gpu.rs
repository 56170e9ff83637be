//! Drivers and their devices. Both last as long as the process, and all OpenCL contexts share a driver's one context.

use crate::event::Events;
use crate::list::ImmediateLists;
use crate::properties::Properties;
use crate::ze::{self, Outcome};
use std::collections::HashMap;
use std::sync::OnceLock;
use weft_runtime::{Error, Lock, Result, SamplerMode, ensure, error};

/// How long a wait lasts before it asks whether the device is still there, in nanoseconds.
const PATIENCE: u64 = 20_000_000;

pub struct Driver {
    pub context: ze::Context,
    pub devices: Vec<ze::Device>,
    pub identity: ze::DriverProperties,
    pub extensions: Vec<String>,
}

impl Driver {
    pub fn open(handle: ze::Driver) -> Result<&'static Self> {
        // SAFETY: the handle is the loader's, and `list` gives room for `count` items.
        unsafe {
            let api = ze::get(|version| ze::zeDriverGetApiVersion(handle, version))?;
            let [own, oldest] = [api, ze::OLDEST_API].map(|api| format!("{}.{}", api >> 16, api & 0xffff));
            ensure!(api >= ze::OLDEST_API, DeviceNotFound, "it has version {own} of the API, and Weft needs {oldest}");
            let devices = ze::list(|count, devices| ze::zeDeviceGet(handle, count, devices))?;
            ensure!(!devices.is_empty(), DeviceNotFound, "it has no device");
            let extensions = ze::list(|count, items| ze::zeDriverGetExtensionProperties(handle, count, items))?;
            Ok(Box::leak(Box::new(Self {
                devices,
                identity: ze::get(|identity| ze::zeDriverGetProperties(handle, identity))?,
                extensions: extensions.iter().map(|extension| ze::text(&extension.name)).collect(),
                context: ze::get(|context| ze::zeContextCreate(handle, &Default::default(), context))?,
            })))
        }
    }
}

pub struct Gpu {
    pub context: ze::Context,
    pub handle: ze::Device,
    pub properties: Properties,
    pub events: Events,
    pub samplers: Lock<HashMap<SamplerMode, ze::Sampler>>,
    /// For the runtime's uploads and downloads.
    pub transfers: ImmediateLists,
    /// How many launches keep each shared allocation [resident](crate::reach::Resident), by its address.
    pub resident: Lock<HashMap<usize, usize>>,
    /// Executes recorded lists.
    pub replayer: Lock<Option<ze::CommandQueue>>,
    /// Why nothing can run any more.
    loss: OnceLock<Error>,
}

impl Gpu {
    pub fn open(driver: &'static Driver, handle: ze::Device) -> Result<&'static Self> {
        Ok(Box::leak(Box::new(Self {
            context: driver.context,
            handle,
            properties: Properties::query(driver, handle)?,
            events: Events::default(),
            samplers: Lock::default(),
            transfers: ImmediateLists::default(),
            resident: Lock::default(),
            replayer: Lock::default(),
            loss: OnceLock::new(),
        })))
    }

    pub fn queue_desc(&self) -> ze::CommandQueueDesc {
        let (ordinal, mode) = (self.properties.queue_group, ze::COMMAND_QUEUE_MODE_ASYNCHRONOUS);
        ze::CommandQueueDesc { ordinal, mode, ..Default::default() }
    }

    pub fn check_present(&self) -> Result {
        self.loss.get().cloned().map_or(Ok(()), Err)
    }

    /// Gives the device up, since nobody can tell what it has done.
    pub fn lose(&self, failure: ze::Failure) -> Error {
        self.loss.get_or_init(|| error!(OutOfResources, "the device is lost: {failure}")).clone()
    }

    /// Repeats a wait with a timeout until it succeeds or the device is lost, which a driver's wait may not notice.
    pub fn wait(&self, wait: impl Fn(u64) -> Outcome) -> Result {
        loop {
            self.check_present()?;
            let failure = match wait(PATIENCE) {
                Ok(()) => return Ok(()),
                Err(failure) if failure.result != ze::RESULT_NOT_READY => Some(failure),
                // SAFETY: the handle is the driver's.
                Err(_) => unsafe { ze::zeDeviceGetStatus(self.handle) }.err().filter(|status| status.is_loss()),
            };
            failure.map_or(Ok(()), |failure| Err(self.lose(failure)))?;
        }
    }
}
