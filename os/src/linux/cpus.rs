//! Which CPUs the process may use.
//!
//! Linux has an affinity mask for each thread, and none for the process. `taskset` and batch schedulers narrow the
//! first thread's mask, which all later threads inherit; that must be honoured. A program may also pin each of its
//! threads to one core, as OpenMP does; that says nothing of where Weft's threads belong. So the process's CPUs are
//! taken to be those that *any* of its threads may use, when Weft first asks.

use super::cgroup::Cgroups;
use crate::PerProcess;
use libc::{c_int, cpu_set_t, pid_t};
use std::collections::BTreeSet;

const MASK_BITS: usize = libc::CPU_SETSIZE as usize;

struct Cpus {
    /// Their numbers. It is empty if the system does not tell.
    allowed: BTreeSet<usize>,
    count: usize,
}

static CPUS: PerProcess<Cpus> = PerProcess::new();

impl Default for Cpus {
    fn default() -> Self {
        let mut allowed = BTreeSet::from_iter(cpus_of_thread(0));
        allowed.extend(thread_ids().flat_map(cpus_of_thread));
        allowed.extend(openmp_places());
        let count = match allowed.len() {
            0 => std::thread::available_parallelism().map_or(1, usize::from),
            all => Cgroups::of_this_process().cpu_limit().map_or(all, |limit| limit.min(all)),
        };
        Self { allowed, count }
    }
}

/// How many threads the process can run at once, given its CPUs and its container's quota.
pub fn cpu_count() -> usize {
    CPUS.get().count
}

/// Lets one of Weft's threads run on any of the process's CPUs, whatever mask it has inherited.
pub fn unpin_thread() {
    confine_thread(&allowed_cpus());
}

/// The numbers of the process's CPUs, ascending. It is empty if the system does not tell.
pub fn allowed_cpus() -> Vec<usize> {
    CPUS.get().allowed.iter().copied().collect()
}

/// Keeps one of Weft's threads on these CPUs.
pub fn confine_thread(cpus: &[usize]) {
    let mut mask = empty_mask();
    // SAFETY: each number is within the mask, whose size is given. An empty mask is refused, and changes nothing.
    unsafe {
        cpus.iter().filter(|&&cpu| cpu < MASK_BITS).for_each(|&cpu| libc::CPU_SET(cpu, &mut mask));
        libc::sched_setaffinity(0, size_of_val(&mask), &mask);
    }
}

fn empty_mask() -> cpu_set_t {
    // SAFETY: it is an array of integers.
    unsafe { std::mem::zeroed() }
}

fn thread_ids() -> impl Iterator<Item = pid_t> {
    let entries = std::fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

/// Thread 0 is the calling one. A thread that has ended has no CPUs.
fn cpus_of_thread(thread: pid_t) -> impl Iterator<Item = usize> {
    let mut mask = empty_mask();
    // SAFETY: the mask's size is given.
    unsafe { libc::sched_getaffinity(thread, size_of_val(&mask), &mut mask) };
    // SAFETY: each number is within the mask.
    (0..MASK_BITS).filter(move |&cpu| unsafe { libc::CPU_ISSET(cpu, &mask) })
}

/// The CPUs that the host's OpenMP runtime is told to pin its threads to.
///
/// GCC's runtime pins the first thread before `main`, when there is no other. From then on, only its list of places
/// remembers what the process was given.
fn openmp_places() -> Vec<usize> {
    // Asking may start the runtime, so it is left alone unless it pins.
    let pins = ["OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY"].iter().any(|name| std::env::var_os(name).is_some());
    let names = [c"omp_get_num_places", c"omp_get_place_num_procs", c"omp_get_place_proc_ids"];
    // SAFETY: the names are C strings.
    let find = || names.map(|name| unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) });
    let Some(functions) = pins.then(find).filter(|found| found.iter().all(|function| !function.is_null())) else {
        return Vec::new();
    };
    // SAFETY: these are the signatures that OpenMP specifies, and each list has room for its place's CPUs.
    unsafe {
        let place_count: unsafe extern "C" fn() -> c_int = std::mem::transmute(functions[0]);
        let place_size: unsafe extern "C" fn(c_int) -> c_int = std::mem::transmute(functions[1]);
        let list_place: unsafe extern "C" fn(c_int, *mut c_int) = std::mem::transmute(functions[2]);
        let cpus_of_place = |place| {
            let mut cpus = vec![0; place_size(place).max(0) as usize];
            list_place(place, cpus.as_mut_ptr());
            cpus
        };
        (0..place_count()).flat_map(cpus_of_place).map(|cpu| cpu as usize).collect()
    }
}
