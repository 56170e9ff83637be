//! On-device queues, which kernels enqueue to and the host cannot.
//!
//! A kernel knows such a queue by a number. Each launch of a kernel that enqueues gets the queues that its device has at that
//! moment, so the device can check any number that a kernel gives it, and the application can release them at any time.

use super::Queue;
use crate::{Context, DeviceInfo, DeviceNode, Lock, Result, ensure};
use opencl_sys as cl;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};

pub struct OnDeviceQueue {
    /// What a `queue_t` holds. It is never used again.
    pub id: u64,
    /// In bytes. No memory is set aside.
    pub size: u32,
    /// The bytes of the commands that have not started, as the device counts them.
    pub used: AtomicUsize,
}

impl OnDeviceQueue {
    pub const PREFERRED_SIZE: u32 = 16 << 20;
    pub const MAX_SIZE: u32 = 256 << 20;
    /// What a device reports. More are allowed, but each adds to the cost of a launch that may use it.
    pub const MAX_COUNT: u32 = 16;
    /// For one launch and all its descendants.
    pub const MAX_EVENTS: u32 = 1 << 20;
}

/// The queues that a launch may enqueue to.
#[derive(Default)]
pub struct OnDeviceQueues {
    /// The default one comes first.
    pub all: Vec<Arc<OnDeviceQueue>>,
    pub has_default: bool,
}

/// A context's on-device queues. An entry outlives its queue until the next is made.
#[derive(Default)]
pub(crate) struct Registry(Lock<Vec<Entry>>);

struct Entry {
    queue: Weak<Queue>,
    /// To compare with, so that looking through the entries takes no reference which might be a queue's last.
    device: Weak<DeviceNode>,
    shared: Arc<OnDeviceQueue>,
    is_default: bool,
}

impl Entry {
    fn serves(&self, device: &DeviceNode) -> bool {
        std::ptr::eq(self.device.as_ptr(), device) && self.queue.strong_count() > 0
    }
}

impl DeviceInfo {
    pub fn has_device_enqueue(&self) -> bool {
        self.has_feature("__opencl_c_device_enqueue")
    }
}

impl Queue {
    /// If `flags` ask for the default queue and there is one, this gives that.
    pub fn new_on_device(
        context: &Arc<Context>,
        device: &Arc<DeviceNode>,
        flags: u64,
        size: Option<u64>,
        properties: Vec<u64>,
    ) -> Result<Arc<Self>> {
        static LAST_ID: AtomicU64 = AtomicU64::new(0);
        let mut queue = Self::new(context, device, flags, properties)?;
        ensure!(device.info().has_device_enqueue(), InvalidQueueProperties, "the device has no on-device queues");
        let (size, most) = (size.unwrap_or(OnDeviceQueue::PREFERRED_SIZE.into()), OnDeviceQueue::MAX_SIZE);
        ensure!((1..=most.into()).contains(&size), InvalidValue, "a queue's size is 1 to {most} bytes, not {size}");
        let shared =
            Arc::new(OnDeviceQueue { id: LAST_ID.fetch_add(1, Relaxed) + 1, size: size as u32, used: 0.into() });
        Arc::get_mut(&mut queue).expect("a new object has one owner").on_device = Some(shared.clone());

        let is_default = flags & cl::CL_QUEUE_ON_DEVICE_DEFAULT != 0;
        let mut entries = context.on_device_queues.0.lock();
        if is_default && let Some(existing) = default_among(&entries, device) {
            return Ok(existing);
        }
        entries.retain(|entry| entry.queue.strong_count() > 0);
        entries.push(Entry { queue: Arc::downgrade(&queue), device: Arc::downgrade(device), shared, is_default });
        Ok(queue)
    }

    #[inline]
    pub fn check_is_on_host(&self) -> Result {
        ensure!(self.on_device.is_none(), InvalidCommandQueue, "only kernels can use an on-device queue");
        Ok(())
    }
}

fn default_among(entries: &[Entry], device: &DeviceNode) -> Option<Arc<Queue>> {
    entries.iter().find(|entry| entry.is_default && entry.serves(device))?.queue.upgrade()
}

impl Context {
    pub fn default_on_device_queue(&self, device: &DeviceNode) -> Option<Arc<Queue>> {
        default_among(&self.on_device_queues.0.lock(), device)
    }

    pub fn set_default_on_device_queue(&self, device: &DeviceNode, queue: &Queue) -> Result {
        let is_fit =
            queue.on_device.is_some() && std::ptr::eq(&*queue.context, self) && std::ptr::eq(&*queue.device, device);
        ensure!(is_fit, InvalidCommandQueue, "the queue is no on-device queue of this context and device");
        for entry in self.on_device_queues.0.lock().iter_mut().filter(|entry| entry.serves(device)) {
            entry.is_default = std::ptr::eq(entry.queue.as_ptr(), queue);
        }
        Ok(())
    }

    pub(crate) fn on_device_queues_of(&self, device: &DeviceNode) -> OnDeviceQueues {
        let mut queues = OnDeviceQueues::default();
        for entry in self.on_device_queues.0.lock().iter().filter(|entry| entry.serves(device)) {
            queues.all.insert(if entry.is_default { 0 } else { queues.all.len() }, entry.shared.clone());
            queues.has_default |= entry.is_default;
        }
        queues
    }
}
