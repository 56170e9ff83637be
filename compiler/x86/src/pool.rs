//! The constants that code reads from memory. They stand ahead of all functions, so an offset is final once it is
//! given.

use crate::inst::{Base, Mem};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub type Constant = SmallVec<[u8; 64]>;

#[derive(Default)]
pub struct Pool {
    pub bytes: Vec<u8>,
    offsets: FxHashMap<Constant, i32>,
}

impl Pool {
    /// The address of a constant with these lanes, of `lane_bytes` each. It is aligned to its size, and stored only
    /// once.
    pub fn add(&mut self, lane_bytes: u32, lanes: impl IntoIterator<Item = u64>) -> Mem {
        let mut constant = Constant::new();
        for lane in lanes {
            constant.extend_from_slice(&lane.to_le_bytes()[..lane_bytes as usize]);
        }
        let offset = *self.offsets.entry(constant).or_insert_with_key(|constant| {
            let offset = self.bytes.len().next_multiple_of(constant.len());
            self.bytes.resize(offset, 0);
            self.bytes.extend_from_slice(constant);
            offset as i32
        });
        Mem::new(Base::Pool, offset)
    }
}
