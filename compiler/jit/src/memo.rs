//! A map whose values are slow to make, and which can be read while one is being made.

use crate::Error;
use rustc_hash::FxHashMap;
use std::hash::Hash;
use std::sync::Arc;
use weft_os::{Lock, rank};

/// Whether a caller can afford to compile, or to wait for a thread that does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Compiling {
    Allowed,
    Forbidden,
}

pub(crate) struct Memo<K, V> {
    /// Locked only to look up or insert.
    values: Lock<FxHashMap<K, Arc<V>>>,
    /// Locked while a value is made, so that none is made twice.
    making: Lock<(), rank::Driver>,
}

impl<K: Eq + Hash + Clone, V> Memo<K, V> {
    pub fn new() -> Self {
        Self { values: Lock::default(), making: Lock::default() }
    }

    pub fn len(&self) -> usize {
        self.values.lock().len()
    }

    pub fn get(&self, key: &K) -> Option<Arc<V>> {
        self.values.lock().get(key).cloned()
    }

    /// Errors are not kept.
    pub fn get_or_make(
        &self,
        key: &K,
        compiling: Compiling,
        make: impl FnOnce() -> Result<V, Error>,
    ) -> Result<Arc<V>, Error> {
        if let Some(value) = self.get(key) {
            return Ok(value);
        } else if compiling == Compiling::Forbidden {
            return Err(Error::WouldBlock);
        }
        let _making = self.making.lock();
        if let Some(value) = self.get(key) {
            return Ok(value);
        }
        let value = Arc::new(make()?);
        self.values.lock().insert(key.clone(), value.clone());
        Ok(value)
    }
}
