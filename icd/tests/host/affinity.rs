//! Which CPUs Weft's workers use. These are scenarios for [`crate::guest`], each in a process of its own.

use crate::rig::*;
use crate::tests;
use std::thread;

pub const SCENARIOS_FOR_TWO_CPUS: crate::Tests = tests![
    a_pinned_thread_does_not_confine_the_workers,
    a_pin_after_the_start_does_not_confine_the_workers,
    openmp_does_not_confine_the_workers,
    a_pinned_process_confines_the_workers,
];

/// How many threads can run at once, and on which CPUs.
type Share = (usize, Vec<usize>);

pub fn cpus_of_this_thread() -> Vec<usize> {
    let mut mask = unsafe { std::mem::zeroed() };
    assert_eq!(unsafe { libc::sched_getaffinity(0, size_of_val(&mask), &mut mask) }, 0);
    (0..libc::CPU_SETSIZE as usize).filter(|&cpu| unsafe { libc::CPU_ISSET(cpu, &mask) }).collect()
}

fn pin_this_thread() {
    confine_this_thread(&cpus_of_this_thread()[..1]);
}

pub fn confine_this_thread(cpus: &[usize]) {
    let mut mask = unsafe { std::mem::zeroed() };
    cpus.iter().for_each(|&cpu| unsafe { libc::CPU_SET(cpu, &mut mask) });
    assert_eq!(unsafe { libc::sched_setaffinity(0, size_of_val(&mask), &mask) }, 0);
}

fn share_of_this_thread() -> Share {
    (thread::available_parallelism().unwrap().get(), cpus_of_this_thread())
}

fn share_of_the_workers(rig: &Rig) -> Share {
    let (sender, receiver) = std::sync::mpsc::channel();
    native(rig.queue, move || sender.send(cpus_of_this_thread()).unwrap());
    (rig.compute_units(), receiver.recv().unwrap())
}

fn a_pinned_thread_does_not_confine_the_workers() {
    let pinned = thread::spawn(|| {
        pin_this_thread();
        share_of_the_workers(&Rig::new(0))
    });
    assert_eq!(pinned.join().unwrap(), share_of_this_thread());
}

fn a_pin_after_the_start_does_not_confine_the_workers() {
    let (whole, rig) = (share_of_this_thread(), Rig::new(0));
    pin_this_thread();
    assert_eq!(share_of_the_workers(&rig), whole);
    assert_eq!(cpus_of_this_thread().len(), 1);
}

fn openmp_does_not_confine_the_workers() {
    let whole = share_of_this_thread();
    unsafe { std::env::set_var("OMP_PLACES", "threads") };
    assert!(!unsafe { libc::dlopen(c"libgomp.so.1".as_ptr(), libc::RTLD_NOW | libc::RTLD_GLOBAL) }.is_null());
    assert_eq!(cpus_of_this_thread().len(), 1, "GCC's runtime pins the thread that loads it");
    assert_eq!(share_of_the_workers(&Rig::new(0)), whole);
}

fn a_pinned_process_confines_the_workers() {
    pin_this_thread();
    assert_eq!(share_of_the_workers(&Rig::new(0)), (1, cpus_of_this_thread()));
}
