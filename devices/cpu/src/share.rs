//! A device's share of the machine, and the ways to divide it among sub-devices.
//!
//! A share has threads, and the CPUs that they may run on. The two numbers differ under a container's quota or
//! `WEFT_THREADS`, so both are divided in proportion: with 4 threads on 16 CPUs, a sub-device of one thread gets 4 CPUs.

use opencl_sys as cl;
use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};
use weft_os::{PerProcess, Topology};

/// What CPUs may have in common, from the widest: each affinity domain, and its level if it is a cache.
const LEVELS: [(cl::cl_device_affinity_domain, Option<u8>); 5] = [
    (cl::CL_DEVICE_AFFINITY_DOMAIN_NUMA, None),
    (cl::CL_DEVICE_AFFINITY_DOMAIN_L4_CACHE, Some(4)),
    (cl::CL_DEVICE_AFFINITY_DOMAIN_L3_CACHE, Some(3)),
    (cl::CL_DEVICE_AFFINITY_DOMAIN_L2_CACHE, Some(2)),
    (cl::CL_DEVICE_AFFINITY_DOMAIN_L1_CACHE, Some(1)),
];

static TOPOLOGY: LazyLock<Topology> =
    LazyLock::new(|| Topology::new(std::env::var_os("WEFT_TEST_TOPOLOGY").map(Into::into)));

/// The sets of CPUs that have one of [`LEVELS`] in common.
type Groups = [Vec<usize>];

fn groups_at(level: usize) -> &'static Groups {
    static GROUPS: PerProcess<[OnceLock<Vec<Vec<usize>>>; LEVELS.len()]> = PerProcess::new();
    GROUPS.get()[level].get_or_init(|| match LEVELS[level].1 {
        Some(cache) => TOPOLOGY.caches(cache, &weft_os::allowed_cpus()),
        None => TOPOLOGY.nodes(),
    })
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Share {
    /// At least one.
    pub threads: usize,
    /// Ascending. It is empty if the system does not tell.
    pub cpus: Vec<usize>,
}

impl Share {
    /// That of the root device.
    pub fn whole() -> Self {
        // Its setting is read now, as workers must not read the environment while the application changes it.
        LazyLock::force(&TOPOLOGY);
        Self { threads: crate::threads::count(), cpus: weft_os::allowed_cpus() }
    }

    /// The parts that each lie within one NUMA node, or within one cache of a level.
    pub fn by_affinity(&self, domain: cl::cl_device_affinity_domain) -> Vec<Self> {
        let level = LEVELS.iter().position(|&(known, _)| known == domain);
        level.map_or_else(Vec::new, |level| self.by_groups(groups_at(level)))
    }

    pub fn by_node(&self) -> Vec<Self> {
        self.by_affinity(cl::CL_DEVICE_AFFINITY_DOMAIN_NUMA)
    }

    /// Parts with these numbers of threads, whose CPUs are as close to each other as they can be.
    pub fn by_counts(&self, counts: &[u32]) -> Vec<Self> {
        self.by_counts_among(counts, &Vec::from_iter((0..LEVELS.len()).map(groups_at)))
    }

    fn by_groups(&self, groups: &Groups) -> Vec<Self> {
        let own = |group: &Vec<usize>| Vec::from_iter(group.iter().copied().filter(|cpu| self.has(*cpu)));
        let groups: Vec<_> = groups.iter().map(own).collect();
        let total = groups.iter().map(Vec::len).sum::<usize>().max(1);
        let mut counted = 0;
        let part = |cpus: Vec<usize>| {
            let threads_before = counted * self.threads / total;
            counted += cpus.len();
            Self { threads: counted * self.threads / total - threads_before, cpus }
        };
        groups.into_iter().map(part).filter(|part| part.threads > 0).collect()
    }

    fn by_counts_among(&self, counts: &[u32], levels: &[&Groups]) -> Vec<Self> {
        // Sorting by the group at each level brings together the CPUs of a node, within it those of a cache, and so on.
        let mut paths = BTreeMap::<usize, Vec<usize>>::new();
        for (index, group) in levels.iter().flat_map(|groups| groups.iter().enumerate()) {
            group.iter().for_each(|&cpu| paths.entry(cpu).or_default().push(index));
        }
        let mut ordered = self.cpus.clone();
        ordered.sort_by_key(|cpu| paths.get(cpu));
        let mut counted = 0;
        let part = |&count: &u32| {
            let start = counted * ordered.len() / self.threads;
            counted += count as usize;
            // With more threads than CPUs, several parts may have to take the same one.
            let length = (counted * ordered.len() / self.threads - start).max(1);
            let mut cpus = Vec::from_iter(ordered.iter().copied().skip(start).take(length));
            cpus.sort_unstable();
            Self { threads: count as usize, cpus }
        };
        counts.iter().map(part).collect()
    }

    pub fn has(&self, cpu: usize) -> bool {
        self.cpus.binary_search(&cpu).is_ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn share(threads: usize, cpus: &[usize]) -> Share {
        Share { threads, cpus: cpus.into() }
    }

    /// Two nodes whose CPUs alternate. CPUs `n` and `n + 4` are one core.
    fn machine() -> [Vec<Vec<usize>>; 2] {
        [vec![vec![0, 2, 4, 6], vec![1, 3, 5, 7]], (0..4).map(|core| vec![core, core + 4]).collect()]
    }

    const ALL: [usize; 8] = [0, 1, 2, 3, 4, 5, 6, 7];

    #[test]
    fn counts_keep_nodes_and_cores_together() {
        let [nodes, cores] = machine();
        let split = |threads, counts: &[u32]| share(threads, &ALL).by_counts_among(counts, &[&nodes, &cores]);
        assert_eq!(split(8, &[4, 2, 1]), [share(4, &[0, 2, 4, 6]), share(2, &[1, 5]), share(1, &[3])]);
        assert_eq!(split(2, &[1, 1]), [share(1, &nodes[0]), share(1, &nodes[1])]);
        assert_eq!(split(16, &[1, 1, 4]), [share(1, &[0]), share(1, &[0]), share(4, &[2, 4])]);
        assert_eq!(share(2, &[]).by_counts_among(&[1], &[]), [share(1, &[])]);
    }

    #[test]
    fn groups_get_threads_in_proportion_to_their_allowed_cpus() {
        let [nodes, cores] = machine();
        assert_eq!(share(4, &[0, 1, 2, 4]).by_groups(&nodes), [share(3, &[0, 2, 4]), share(1, &[1])]);
        assert_eq!(share(2, &[1, 3]).by_groups(&nodes), [share(2, &[1, 3])]);
        assert_eq!(share(2, &ALL).by_groups(&cores), [share(1, &[1, 5]), share(1, &[3, 7])]);
        assert!(share(2, &ALL).by_groups(&[]).is_empty());
    }
}
