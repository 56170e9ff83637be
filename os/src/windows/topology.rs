//! Weft does not read which CPUs share a node or a cache here. These answer as Linux's do when the system does not tell,
//! so sub-devices are not pinned, and there is no partition by affinity domain.

use std::path::PathBuf;

pub struct Topology;

impl Topology {
    pub fn new(_made_up: Option<PathBuf>) -> Self {
        Self
    }

    pub fn nodes(&self) -> Vec<Vec<usize>> {
        Vec::new()
    }

    pub fn caches(&self, _level: u8, _cpus: &[usize]) -> Vec<Vec<usize>> {
        Vec::new()
    }
}

pub fn allowed_cpus() -> Vec<usize> {
    Vec::new()
}

pub fn current_cpu() -> Option<usize> {
    None
}

pub fn confine_thread(_cpus: &[usize]) {}
