//! The host functions of device-side enqueue, which pass a kernel's calls on to the device that runs it.
//!
//! `compiler/lower/src/builtins/enqueue.rs` has the kernel's side. Each thread that runs part of a launch has a
//! [`DeviceSide`] of its own, which [`serve`] makes the current one.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;

/// Why a command is not enqueued, by OpenCL C's `CLK_` codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    OutOfResources = -5,
    InvalidArgSize = -51,
    InvalidEventWaitList = -57,
    EventAllocationFailure = -100,
    /// Stands for any of the others.
    EnqueueFailure = -101,
    InvalidQueue = -102,
    InvalidNdRange = -160,
    DeviceQueueFull = -161,
}

/// An `ndrange_t`, which may hold anything. The local sizes are zero if they are left to the device.
#[repr(C)]
pub struct Range {
    pub dimensions: u64,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    pub local: [u64; 3],
}

/// What a kernel asks to enqueue.
pub struct Request<'a> {
    pub queue: u64,
    /// Absent if only one of its length and its address is zero.
    pub wait_list: Option<&'a [u64]>,
    pub wants_event: bool,
    /// Absent for a marker.
    pub block: Option<BlockRequest<'a>>,
}

pub struct BlockRequest<'a> {
    /// Among the module's blocks.
    pub index: usize,
    pub range: &'a Range,
    pub captures: &'a [u8],
    pub local_sizes: &'a [u64],
}

/// Queues and events are positive numbers, and zero is none. A kernel may pass any number for either.
pub trait DeviceSide {
    /// Gives the command's event, or zero if none is wanted.
    fn enqueue(&mut self, request: &Request) -> Result<u64, Refusal>;
    fn default_queue(&self) -> u64;
    fn max_group_size(&self) -> u64;
    fn sub_group_size(&self, block: usize) -> u64;
    /// The work-items in a work-group of this range.
    fn group_size(&self, range: &Range) -> u64;
    fn create_user_event(&mut self) -> u64;
    fn is_event(&self, event: u64) -> bool;
    fn retain(&mut self, event: u64);
    fn release(&mut self, event: u64);
    fn set_user_status(&mut self, event: u64, status: i32);
    /// Has the event's two durations written to `address` once it is complete.
    fn capture_times(&mut self, event: u64, address: usize);
}

thread_local!(static CURRENT: Cell<Option<NonNull<dyn DeviceSide>>> = const { Cell::new(None) });

/// Has `side` answer the kernels that `work` runs on this thread.
#[inline]
pub fn serve<T>(side: &mut dyn DeviceSide, work: impl FnOnce() -> T) -> T {
    struct Restore(Option<NonNull<dyn DeviceSide>>);

    impl Drop for Restore {
        fn drop(&mut self) {
            CURRENT.set(self.0);
        }
    }

    // SAFETY: only the lifetime changes, and the pointer is taken back before this function ends.
    let side = unsafe { std::mem::transmute::<NonNull<dyn DeviceSide + '_>, NonNull<dyn DeviceSide>>(side.into()) };
    let _restore = Restore(CURRENT.replace(Some(side)));
    work()
}

/// Gives `otherwise` if nothing is being served, or on a panic, which must not unwind into the kernel's code.
#[inline]
fn answer(otherwise: u64, call: impl FnOnce(&mut dyn DeviceSide) -> u64) -> u64 {
    let Some(mut side) = CURRENT.get() else { return otherwise };
    // SAFETY: `serve` has borrowed it, and no method of it runs a kernel.
    catch_unwind(AssertUnwindSafe(|| call(unsafe { side.as_mut() }))).unwrap_or(otherwise)
}

/// The first words of a request.
#[repr(C)]
struct Header {
    queue: u64,
    wait_count: usize,
    wait_list: *const u64,
    wants_event: u64,
}

#[repr(C)]
struct BlockHeader {
    header: Header,
    range: Range,
}

/// # Safety
/// The wait list is null, or has as many events as the header says.
unsafe fn submit(header: &Header, block: Option<BlockRequest>) -> u64 {
    let wait_list = match (header.wait_count, header.wait_list.is_null()) {
        (0, true) => Some(&[][..]),
        (count @ 1.., false) if header.wait_list.is_aligned() => {
            // SAFETY: by this function's contract.
            Some(unsafe { std::slice::from_raw_parts(header.wait_list, count) })
        }
        _ => None,
    };
    let request = Request { queue: header.queue, wait_list, wants_event: header.wants_event != 0, block };
    answer(Refusal::EnqueueFailure as u64, |side| side.enqueue(&request).unwrap_or_else(|refusal| refusal as u64))
}

/// # Safety
/// `locals` sizes follow the request, and `captures` points to `size` bytes. See also [`submit`].
unsafe extern "C" fn enqueue(
    request: *const BlockHeader,
    index: usize,
    captures: *const u8,
    size: usize,
    locals: usize,
) -> u64 {
    // SAFETY: by this function's contract.
    unsafe {
        let captures = if size == 0 { &[] } else { std::slice::from_raw_parts(captures, size) };
        let local_sizes = std::slice::from_raw_parts(request.add(1).cast(), locals);
        submit(&(*request).header, Some(BlockRequest { index, range: &(*request).range, captures, local_sizes }))
    }
}

/// # Safety
/// As for [`submit`].
unsafe extern "C" fn marker(request: &Header) -> u64 {
    // SAFETY: by this function's contract.
    unsafe { submit(request, None) }
}

/// The address of `__weft_host_device_NAME`.
pub(crate) fn function(name: &str) -> Option<usize> {
    macro_rules! served {
        (|$side:ident $(, $operand:ident: $ty:ty)*| $body:expr) => {{
            extern "C" fn function($($operand: $ty),*) -> u64 {
                answer(0, |$side| $body)
            }
            function as *const ()
        }};
        (|$side:ident $(, $operand:ident: $ty:ty)*| $effect:expr;) => {
            served!(|$side $(, $operand: $ty)*| {
                $effect;
                0
            })
        };
    }
    Some(match name {
        "enqueue" => enqueue as *const (),
        "marker" => marker as *const (),
        "default_queue" => served!(|side| side.default_queue()),
        "max_group_size" => served!(|side| side.max_group_size()),
        "sub_group_size" => served!(|side, block: usize| side.sub_group_size(block)),
        "group_size" => served!(|side, range: &Range| side.group_size(range)),
        "user_event" => served!(|side| side.create_user_event()),
        "is_event" => served!(|side, event: u64| side.is_event(event).into()),
        "retain" => served!(|side, event: u64| side.retain(event);),
        "release" => served!(|side, event: u64| side.release(event);),
        "set_status" => served!(|side, event: u64, status: u64| side.set_user_status(event, status as i32);),
        "capture_times" => served!(|side, event: u64, address: usize| side.capture_times(event, address);),
        _ => return None,
    } as usize)
}
