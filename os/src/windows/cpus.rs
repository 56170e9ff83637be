//! Which CPUs the process may use.
//!
//! Windows puts CPUs in *groups* of at most 64. Before Windows 11, all of a process's threads run in one group unless
//! they are moved. So Weft deals its threads out over the groups, unless the process is confined to part of one, as
//! `start /affinity` does.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use windows_sys::Win32::System::SystemInformation::GROUP_AFFINITY;
use windows_sys::Win32::System::Threading::{
    GetActiveProcessorCount, GetActiveProcessorGroupCount, GetCurrentProcess, GetCurrentThread, GetProcessAffinityMask,
    SetThreadGroupAffinity,
};

/// How many CPUs the process may use in each group. If there is one number, threads stay in the group that they have.
static GROUPS: LazyLock<Vec<usize>> = LazyLock::new(|| {
    let (mut allowed, mut all) = (0, 0);
    // SAFETY: both masks are writable. They stay zero if the process is in several groups already.
    unsafe { GetProcessAffinityMask(GetCurrentProcess(), &mut allowed, &mut all) };
    if allowed != all {
        return vec![allowed.count_ones() as usize];
    }
    // SAFETY: these have no precondition.
    unsafe { (0..GetActiveProcessorGroupCount()).map(|group| GetActiveProcessorCount(group) as usize).collect() }
});

pub fn cpu_count() -> usize {
    GROUPS.iter().sum::<usize>().max(1)
}

/// Moves one of Weft's threads to the next group, in proportion to the groups' sizes.
pub fn unpin_thread() {
    static STARTED: AtomicUsize = AtomicUsize::new(0);
    if GROUPS.len() > 1 {
        let group = group_of(&GROUPS, STARTED.fetch_add(1, Ordering::Relaxed));
        let mask = usize::MAX >> (usize::BITS as usize - GROUPS[group]);
        let affinity = GROUP_AFFINITY { Mask: mask, Group: group as u16, Reserved: [0; 3] };
        // SAFETY: the affinity is readable. One that is refused changes nothing.
        unsafe { SetThreadGroupAffinity(GetCurrentThread(), &affinity, std::ptr::null_mut()) };
    }
}

/// Each CPU gets a thread before any gets a second.
fn group_of(sizes: &[usize], thread: usize) -> usize {
    let groups_of_cpus = sizes.iter().enumerate().flat_map(|(group, &size)| std::iter::repeat_n(group, size));
    groups_of_cpus.cycle().nth(thread).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_fill_each_group_in_turn() {
        assert_eq!([0, 63, 64, 71, 72].map(|thread| group_of(&[64, 8], thread)), [0, 0, 1, 1, 0]);
    }
}
