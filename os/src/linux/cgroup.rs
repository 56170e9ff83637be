//! The limits that control groups put on the process.
//!
//! Containers, systemd and Slurm put a process in a group, which is a folder in a tree under `/sys/fs/cgroup`. A limit
//! on any folder from there up to the root applies: under Slurm, the process may be in `job_7/step_0/task_0` and the
//! limit on `job_7`. Version 2 has one tree; version 1 has one for each controller, such as `memory`.

use std::fs;
use std::path::{Path, PathBuf};

pub struct Cgroups {
    /// The text of `/proc/self/cgroup`, with a line of `id:controllers:path` for each tree. In version 2, the list of
    /// controllers is empty.
    membership: String,
    mount: PathBuf,
}

impl Cgroups {
    pub fn of_this_process() -> Self {
        Self { membership: fs::read_to_string("/proc/self/cgroup").unwrap_or_default(), mount: "/sys/fs/cgroup".into() }
    }

    /// In bytes.
    pub fn memory_limit(&self) -> Option<usize> {
        let (folders, file) = match self.folders_in_version_1("memory") {
            Some(folders) => (folders, "memory.limit_in_bytes"),
            None => (self.folders_in_version_2(), "memory.max"),
        };
        folders.iter().filter_map(|folder| Some(numbers::<1>(folder, file)?[0])).min()
    }

    /// In whole CPUs, and at least one. The kernel states it as the time that may be used in each period.
    pub fn cpu_limit(&self) -> Option<usize> {
        let in_version_1 = |folder: &PathBuf| {
            Some([numbers::<1>(folder, "cpu.cfs_quota_us")?[0], numbers::<1>(folder, "cpu.cfs_period_us")?[0]])
        };
        let quotas: Vec<_> = match self.folders_in_version_1("cpu") {
            Some(folders) => folders.iter().filter_map(in_version_1).collect(),
            None => self.folders_in_version_2().iter().filter_map(|folder| numbers(folder, "cpu.max")).collect(),
        };
        quotas.into_iter().filter_map(|[time, period]| Some(time.checked_div(period)?.max(1))).min()
    }

    fn folders_in_version_1(&self, controller: &str) -> Option<Vec<PathBuf>> {
        Some(group_and_ancestors(&self.mount.join(controller), self.path(controller)?))
    }

    fn folders_in_version_2(&self) -> Vec<PathBuf> {
        group_and_ancestors(&self.mount, self.path("").unwrap_or_default())
    }

    fn path(&self, controller: &str) -> Option<&str> {
        self.membership.lines().find_map(|line| {
            let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
            controllers.split(',').any(|name| name == controller).then_some(path)
        })
    }
}

/// The folder of the group at `path`, and those above it as far as `root`.
///
/// A container may have only its own part of the tree mounted, while `path` starts at the real root. Then the
/// path's first names are not there, and are skipped.
fn group_and_ancestors(root: &Path, path: &str) -> Vec<PathBuf> {
    let names: Vec<_> = path.split('/').filter(|name| !["", ".."].contains(name)).collect();
    let mut candidates = (0..names.len()).map(|skipped| root.join(names[skipped..].join("/")));
    let group = candidates.find(|folder| folder.is_dir()).unwrap_or_else(|| root.into());
    group.ancestors().take_while(|folder| folder.starts_with(root)).map(Path::to_owned).collect()
}

/// The numbers in a file. A group with no limit has no file, or has `max` or `-1` in it.
fn numbers<const N: usize>(folder: &Path, file: &str) -> Option<[usize; N]> {
    let text = fs::read_to_string(folder.join(file)).ok()?;
    text.split_whitespace().map(|word| word.parse().ok()).collect::<Option<Vec<_>>>()?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The limits on memory and CPUs, in a tree of these files.
    fn limits(membership: &str, files: &[(&str, &str)]) -> (Option<usize>, Option<usize>) {
        let mount = tempfile::tempdir().unwrap();
        for (path, text) in files {
            let path = mount.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, format!("{text}\n")).unwrap();
        }
        let cgroups = Cgroups { membership: membership.into(), mount: mount.path().into() };
        (cgroups.memory_limit(), cgroups.cpu_limit())
    }

    #[test]
    fn the_least_limit_above_a_group_applies() {
        let files = [
            ("slurm/memory.max", "9000"),
            ("slurm/job_7/memory.max", "4000"),
            ("slurm/job_7/cpu.max", "350000 100000"),
            ("slurm/job_7/task_0/memory.max", "max"),
            ("slurm/job_7/task_0/cpu.max", "max 100000"),
            ("slurm/job_8/memory.max", "1000"),
        ];
        assert_eq!(limits("0::/slurm/job_7/task_0\n", &files), (Some(4000), Some(3)));
    }

    #[test]
    fn version_1_has_a_tree_for_each_controller() {
        let files = [
            ("memory/memory.limit_in_bytes", "9223372036854771712"),
            ("memory/a:b/memory.limit_in_bytes", "5000"),
            ("cpu/cpu.cfs_quota_us", "-1"),
            ("cpu/cpu.cfs_period_us", "100000"),
            ("cpu/c/cpu.cfs_quota_us", "50000"),
            ("cpu/c/cpu.cfs_period_us", "100000"),
        ];
        assert_eq!(limits("5:cpuset:/\n4:memory:/a:b\n3:cpuacct,cpu:/c\n0::/d\n", &files), (Some(5000), Some(1)));
    }

    #[test]
    fn a_container_sees_only_its_part_of_the_tree() {
        let files = [("memory/memory.limit_in_bytes", "7000"), ("memory/job/memory.limit_in_bytes", "2000")];
        assert_eq!(limits("4:memory:/docker/f00d\n", &files).0, Some(7000));
        assert_eq!(limits("4:memory:/docker/f00d/job\n", &files).0, Some(2000));
        assert_eq!(limits("0::/\n", &[("memory.max", "3000")]).0, Some(3000));
    }

    #[test]
    fn without_cgroups_there_is_no_limit() {
        assert_eq!(limits("", &[]), (None, None));
    }
}
