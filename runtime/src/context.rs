//! Contexts: a set of devices, the memories that they work in, and what is shared between their queues.

use crate::callback::{self, Destructors};
use crate::memory::{Allocations, DeferredFrees};
use crate::{DeviceInfo, DeviceNode, Error, Header, Heap, Lock, Result, ensure, error, log, object, rank};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

/// The application's listener for errors.
pub type Notify = Box<dyn Fn(&str) + Send + Sync>;

pub struct Context {
    destructors: Destructors,
    header: Header,
    pub devices: Vec<Arc<DeviceNode>>,
    /// As the application gave them.
    pub properties: Vec<isize>,
    notify: Option<Notify>,
    pub(crate) allocations: Allocations,
    /// The distinct heaps of the devices. Domain `n` is heap `n - 1`.
    pub(crate) heaps: Vec<Arc<dyn Heap>>,
    pub(crate) deferred_frees: DeferredFrees,
    pub(crate) unset_user_events: AtomicUsize,
    /// Held while a command buffer's parts are put on several queues.
    pub(crate) enqueuing_across: Lock<(), rank::Recording>,
    pub(crate) on_device_queues: crate::OnDeviceRegistry,
}

object!(Context, "context", InvalidContext);

/// One of the memories of a context: the host's, or a device's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Domain(pub(crate) usize);

impl Domain {
    pub const HOST: Self = Self(0);
}

impl Context {
    pub fn new(listed: Vec<Arc<DeviceNode>>, properties: Vec<isize>, notify: Option<Notify>) -> Result<Arc<Self>> {
        let devices = distinct(listed);
        let heaps = distinct(devices.iter().filter_map(|device| device.driver.heap()));
        ensure!(heaps.len() < u64::BITS as usize, OutOfResources, "{} devices have memories of their own", heaps.len());
        Ok(Arc::new(Self {
            destructors: Destructors::default(),
            header: Header::new::<Self>(),
            devices,
            properties,
            notify,
            allocations: Allocations::default(),
            heaps,
            deferred_frees: DeferredFrees::default(),
            enqueuing_across: Lock::default(),
            unset_user_events: AtomicUsize::new(0),
            on_device_queues: Default::default(),
        }))
    }

    /// Tells the log and the application's listener that `what` went wrong.
    #[cold]
    pub fn report(context: Option<&Self>, what: &str, error: &Error) {
        log(format_args!("{what}: {error}"));
        context.inspect(|context| context.notify(format_args!("{what}: {error}")));
    }

    /// Calls the application's listener, if it has one. No lock may be held.
    pub fn notify(&self, message: std::fmt::Arguments) {
        if let Some(notify) = &self.notify {
            callback::run_listener(|| notify(&message.to_string()));
        }
    }

    pub fn any_device(&self, test: impl Fn(&DeviceInfo) -> bool) -> bool {
        self.devices.iter().any(|device| test(device.info()))
    }

    /// Checks that `other`, the context of some `object`, is this one.
    pub fn check_owns(&self, other: &Self, object: &str) -> Result {
        ensure!(std::ptr::eq(self, other), InvalidContext, "the {object} belongs to another context");
        Ok(())
    }

    /// The memory that one of the context's devices works in.
    pub fn domain_of(&self, device: &DeviceNode) -> Result<Domain> {
        let foreign = || error!(InvalidDevice, "the device is not in the context");
        device.position_in(&self.devices).ok_or_else(foreign)?;
        let Some(heap) = device.driver.heap() else { return Ok(Domain::HOST) };
        self.heaps.iter().position(|known| Arc::ptr_eq(known, &heap)).map(|index| Domain(index + 1)).ok_or_else(foreign)
    }

    pub fn on_destruction(self: &Arc<Self>, callback: impl FnOnce() + Send + 'static) {
        // The weak reference keeps any new object from getting the address that the callback is told.
        self.destructors.push(Arc::downgrade(self), callback);
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.destructors.run();
    }
}

fn distinct<T: ?Sized>(items: impl IntoIterator<Item = Arc<T>>) -> Vec<Arc<T>> {
    let mut kept = Vec::new();
    for item in items {
        if !kept.iter().any(|other| Arc::ptr_eq(other, &item)) {
            kept.push(item);
        }
    }
    kept
}
