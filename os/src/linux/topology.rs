//! Which CPUs share a memory node or a cache, as `/sys/devices/system` tells.
//!
//! The kernel writes each file there as it is read, and a large machine has thousands. So one level is read at a time,
//! and one CPU of each group.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

/// A machine's description. Tests make one up in a folder of their own.
pub struct Topology {
    folder: PathBuf,
}

impl Topology {
    pub fn new(made_up: Option<PathBuf>) -> Self {
        Self { folder: made_up.unwrap_or_else(|| "/sys/devices/system".into()) }
    }

    /// The CPUs of each NUMA node. It is empty if the system does not tell.
    pub fn nodes(&self) -> Vec<Vec<usize>> {
        let cpus_of = |node| read_list(&self.folder.join(format!("node/node{node}/cpulist")));
        read_list(&self.folder.join("node/online")).into_iter().map(cpus_of).collect()
    }

    /// The CPUs of each cache for data at `level` that one of `cpus` has.
    pub fn caches(&self, level: u8, cpus: &[usize]) -> Vec<Vec<usize>> {
        let (mut groups, mut seen) = (Vec::new(), BTreeSet::new());
        for &cpu in cpus {
            if !seen.contains(&cpu)
                && let Some(group) = self.cache_of(cpu, level)
            {
                seen.extend(group.iter().copied());
                groups.push(group);
            }
        }
        groups
    }

    fn cache_of(&self, cpu: usize, level: u8) -> Option<Vec<usize>> {
        for index in 0.. {
            let cache = self.folder.join(format!("cpu/cpu{cpu}/cache/index{index}"));
            let read = |name| fs::read_to_string(cache.join(name)).ok();
            if read("level")?.trim().parse() == Ok(level) && read("type")?.trim() != "Instruction" {
                return Some(read_list(&cache.join("shared_cpu_list")));
            }
        }
        None
    }
}

/// Reads a list such as `0-3,8,10-11`.
fn read_list(file: &Path) -> Vec<usize> {
    let range = |text: &str| {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        Some(first.parse::<u16>().ok()?..=last.parse().ok()?)
    };
    fs::read_to_string(file)
        .unwrap_or_default()
        .trim()
        .split(',')
        .filter_map(range)
        .flatten()
        .map(usize::from)
        .collect()
}

/// The CPU that this thread is running on, for the moment.
pub fn current_cpu() -> Option<usize> {
    // SAFETY: it has no precondition.
    usize::try_from(unsafe { libc::sched_getcpu() }).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two sockets of two cores, whose second hardware threads are numbered after all the first, and a node of memory alone.
    #[test]
    fn groups_are_read_by_level() {
        let folder = tempfile::tempdir().unwrap();
        let write = |name: String, text: String| {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, text + "\n")).unwrap();
        };
        let sockets = ["0-1,4-5", "2-3,6-7"];
        write("node/online".into(), "0,2-3".into());
        for (node, cpus) in [(0, sockets[0]), (2, sockets[1]), (3, "")] {
            write(format!("node/node{node}/cpulist"), cpus.into());
        }
        for cpu in 0..8 {
            let core = format!("{},{}", cpu % 4, cpu % 4 + 4);
            let caches = [(1, "Instruction", "0-7"), (1, "Data", &core), (3, "Unified", sockets[cpu % 4 / 2])];
            for (index, (level, kind, cpus)) in caches.into_iter().enumerate() {
                for (name, text) in [("level", &*level.to_string()), ("type", kind), ("shared_cpu_list", cpus)] {
                    write(format!("cpu/cpu{cpu}/cache/index{index}/{name}"), text.into());
                }
            }
        }
        let (topology, all) = (Topology::new(Some(folder.path().into())), Vec::from_iter(0..8));
        assert_eq!(topology.nodes(), [vec![0, 1, 4, 5], vec![2, 3, 6, 7], vec![]]);
        assert_eq!(topology.caches(1, &all), [[0, 4], [1, 5], [2, 6], [3, 7]]);
        assert_eq!(topology.caches(3, &[6, 7]), [[2, 3, 6, 7]]);
        assert!(topology.caches(2, &all).is_empty());
        assert!(Topology::new(Some(folder.path().join("absent"))).nodes().is_empty());
    }
}
