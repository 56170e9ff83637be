//! The memory of a module's global and constant variables.

use crate::{Error, map};
use memmap2::MmapRaw;
use weft_ir::{EntityRef, Global, GlobalData, PrimaryMap, Space};

#[derive(Default)]
pub struct Variables {
    addresses: PrimaryMap<Global, u64>,
    _memory: Option<MmapRaw>,
}

impl Variables {
    /// Allocates and initializes variables that are numbered after these. The result uses their memory too.
    pub fn extended(&self, more: &[GlobalData]) -> Result<Self, Error> {
        let added = || (self.addresses.len()..).map(Global::new).zip(more);
        let shared = || added().filter(|(_, data)| data.space != Space::Local);
        // Tables are read in whole words.
        let align = |data: &GlobalData| u64::from(data.align.max(4));
        let bytes = shared().fold(0u64, |bytes, (_, data)| bytes.saturating_add(data.size).saturating_add(align(data)));
        let mut memory = (bytes > 0).then(|| map(bytes, "program-scope variables")).transpose()?;
        let memory_bytes = memory.as_deref_mut().unwrap_or_default();
        let start = memory_bytes.as_ptr() as u64;

        let (mut addresses, mut free) = (self.addresses.clone(), start);
        for (_, data) in added() {
            if data.space == Space::Local {
                addresses.push(0);
            } else {
                let address = free.next_multiple_of(align(data));
                addresses.push(address);
                free = address + data.size;
            }
        }
        for (global, data) in shared() {
            let own = &mut memory_bytes[(addresses[global] - start) as usize..][..data.size as usize];
            own[..data.bytes.len()].copy_from_slice(&data.bytes);
            for &(offset, target) in &data.addresses {
                if let Some(word) = own[offset as usize..].first_chunk_mut() {
                    *word = u64::from_ne_bytes(*word).wrapping_add(addresses[target]).to_ne_bytes();
                }
            }
        }
        Ok(Self { addresses, _memory: memory.map(MmapRaw::from) })
    }

    pub fn address(&self, global: Global) -> u64 {
        self.addresses[global]
    }
}
