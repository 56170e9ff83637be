//! The open maps of a memory object.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

/// A set of addresses, in which one can be any number of times.
#[derive(Default)]
pub(super) struct OpenMaps {
    /// Most objects have one map at a time, which then needs no tree.
    newest: Option<usize>,
    /// How often each of the other addresses is mapped.
    older: BTreeMap<usize, usize>,
    count: usize,
}

impl OpenMaps {
    pub fn count(&self) -> usize {
        self.count
    }

    pub fn open(&mut self, address: usize) {
        self.count += 1;
        if let Some(previous) = self.newest.replace(address) {
            *self.older.entry(previous).or_default() += 1;
        }
    }

    /// Returns whether the address was mapped.
    pub fn close(&mut self, address: usize) -> bool {
        if self.newest.take_if(|newest| *newest == address).is_none() {
            match self.older.entry(address) {
                Entry::Vacant(_) => return false,
                Entry::Occupied(times) if *times.get() == 1 => _ = times.remove(),
                Entry::Occupied(mut times) => *times.get_mut() -= 1,
            }
        }
        self.count -= 1;
        true
    }
}
