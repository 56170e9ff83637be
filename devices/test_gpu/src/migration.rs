//! Shared memory migrates, as Intel's driver has it do on a discrete GPU. A launch takes whole allocations from
//! the host by protecting their pages, and a handler of page faults gives them back. A system call raises no fault,
//! and fails with `EFAULT` instead.

use crate::device::Device;
use crate::handle::Handle;
use crate::journal;
use crate::memory::{ALLOCATIONS, Allocation};
use std::collections::BTreeSet;
use std::ffi::{c_int, c_void};
use std::sync::{Mutex, OnceLock};
use weft_level_zero::ze::{self, *};

/// The shared allocations that have been made resident. Every launch takes them.
static RESIDENT: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());
static EARLIER_HANDLER: OnceLock<libc::sigaction> = OnceLock::new();

fn protect(allocation: &Allocation, protection: c_int) {
    // SAFETY: the pages are the allocation's own, and whoever touches them while they are protected gets them back.
    assert!(unsafe { libc::mprotect(allocation.pages.as_mut_ptr().cast(), allocation.pages.len(), protection) } == 0);
}

extern "C" fn on_fault(signal: c_int, info: &libc::siginfo_t, _: *mut c_void) {
    // SAFETY: this signal comes with an address.
    let address = unsafe { info.si_addr() } as usize;
    // Nothing touches an allocation while it holds this lock.
    let all = ALLOCATIONS.lock().unwrap();
    match all.range(..=address).next_back() {
        Some((_, found)) if found.kind == MEMORY_TYPE_SHARED && found.range.contains(&address) => {
            protect(found, libc::PROT_READ | libc::PROT_WRITE);
        }
        // SAFETY: the action is one that `sigaction` gave. The access is repeated, and goes to it.
        _ => _ = unsafe { libc::sigaction(signal, EARLIER_HANDLER.wait(), std::ptr::null_mut()) },
    }
}

fn handle_faults() {
    // SAFETY: zero suits every field of an action, and the handler has the signature that its flags say.
    EARLIER_HANDLER.get_or_init(|| unsafe {
        let [mut own, mut earlier]: [libc::sigaction; 2] = std::mem::zeroed();
        own.sa_sigaction = on_fault as *const () as usize;
        own.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        libc::sigaction(libc::SIGSEGV, &own, &mut earlier);
        earlier
    });
}

/// Takes the shared allocations that start at `arguments` or are resident, or else `all` of them.
pub fn take_from_host(arguments: &[usize], all: bool) {
    let resident = RESIDENT.lock().unwrap();
    for (start, allocation) in ALLOCATIONS.lock().unwrap().iter() {
        if allocation.kind == MEMORY_TYPE_SHARED && (all || arguments.contains(start) || resident.contains(start)) {
            handle_faults();
            protect(allocation, libc::PROT_NONE);
        }
    }
}

pub extern "C" fn make_resident(_: ze::Context, device: Handle<Device>, address: usize, size: usize) -> u32 {
    assert!(Allocation::reached(&device, address, size).is_some() && RESIDENT.lock().unwrap().insert(address));
    journal(format_args!("resident {size}"));
    RESULT_SUCCESS
}

pub extern "C" fn evict(_: ze::Context, device: Handle<Device>, address: usize, size: usize) -> u32 {
    assert!(Allocation::reached(&device, address, size).is_some() && RESIDENT.lock().unwrap().remove(&address));
    RESULT_SUCCESS
}
