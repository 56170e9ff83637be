//! Host memory for buffers, images and SVM.
//!
//! Large blocks are mapped on huge pages and recycled, since faulting pages in costs more than most kernels that
//! touch them. They start at different offsets, so that element `i` of each does not fall in the same cache set.

use crate::{Lock, PerProcess, Result, error};
use memmap2::MmapMut;
use std::alloc::Layout;
use std::collections::VecDeque;

/// The alignment of every block: that of `long16`.
pub const HOST_ALIGNMENT: usize = 128;
const LARGE: usize = 128 << 10;
const HUGE_PAGE: usize = 2 << 20;
/// A page and an odd number of alignments, so that offsets differ in the first-level cache and in the second.
const STAGGER: usize = 4096 + 13 * HOST_ALIGNMENT;
const STAGGERS: usize = 32;
const MOST_KEPT_BYTES: usize = 256 << 20;
const MOST_KEPT_MAPPINGS: usize = 64;

pub(crate) struct HostBlock {
    pub address: usize,
    backing: Backing,
}

enum Backing {
    Heap(Layout),
    Mapping(Option<MmapMut>),
}

#[derive(Default)]
struct Recycler {
    /// Oldest first.
    kept: VecDeque<MmapMut>,
    made: usize,
    is_stopped: bool,
}

static RECYCLER: PerProcess<Lock<Recycler>> = PerProcess::new();

/// Has every large block mapped afresh from now on. Recycled pages stay on the NUMA node of their first user, which is
/// wrong for the next once there are sub-devices on different nodes.
pub fn stop_recycling_memory() {
    let mut recycler = RECYCLER.get().lock();
    recycler.is_stopped = true;
    recycler.kept.clear();
}

impl HostBlock {
    /// `size` is not zero, and `alignment` is a power of two.
    pub fn new(size: usize, alignment: usize) -> Result<Self> {
        let layout = Layout::from_size_align(size, alignment.max(HOST_ALIGNMENT)).ok();
        layout
            .and_then(|layout| if size < LARGE { Self::small(layout) } else { Self::large(layout) })
            .ok_or_else(|| error!(MemObjectAllocationFailure, "the host cannot allocate {size} bytes"))
    }

    fn small(layout: Layout) -> Option<Self> {
        // Aligning wastes this much anyway, and a kernel that slightly overruns its buffer then spares the host's heap.
        let layout = layout.pad_to_align();
        // Programs read flags that a kernel only ever sets, and should not find the leftovers of the host's heap there.
        // SAFETY: the size is not zero.
        let start = unsafe { std::alloc::alloc_zeroed(layout) };
        (!start.is_null()).then(|| Self { address: start as usize, backing: Backing::Heap(layout) })
    }

    fn large(layout: Layout) -> Option<Self> {
        let boundary = if layout.size() >= HUGE_PAGE { HUGE_PAGE } else { HOST_ALIGNMENT };
        let length = layout.size().checked_add(boundary + STAGGER * STAGGERS + layout.align())?;
        let mut recycler = RECYCLER.get().lock();
        let stagger = recycler.made % STAGGERS * STAGGER;
        recycler.made += 1;
        let fit = recycler.kept.iter().rposition(|kept| kept.len() >= length && kept.len() - length <= length / 8);
        let recycled = fit.and_then(|index| recycler.kept.remove(index));
        drop(recycler);
        let mapping = recycled.or_else(|| map(length, layout.size())).or_else(|| {
            RECYCLER.get().lock().kept.clear();
            map(length, layout.size())
        })?;
        let start = (mapping.as_ptr() as usize).next_multiple_of(boundary);
        let address = (start + stagger).next_multiple_of(layout.align());
        Some(Self { address, backing: Backing::Mapping(Some(mapping)) })
    }
}

/// Maps `length` bytes for a block of `size`, which starts at the first huge page's boundary or a little after.
fn map(length: usize, size: usize) -> Option<MmapMut> {
    let mapping = MmapMut::map_anon(length).ok()?;
    if size >= HUGE_PAGE {
        // A short tail stays on small pages, or a block of 2 MiB would take 4.
        let (start, huge) = (mapping.as_ptr().align_offset(HUGE_PAGE), (size + HUGE_PAGE / 4) / HUGE_PAGE * HUGE_PAGE);
        weft_os::advise_huge_pages(&mapping, start..length.min(start + huge));
    }
    Some(mapping)
}

impl Drop for HostBlock {
    fn drop(&mut self) {
        match &mut self.backing {
            // SAFETY: `small` allocated it with this layout.
            Backing::Heap(layout) => unsafe { std::alloc::dealloc(self.address as *mut u8, *layout) },
            Backing::Mapping(mapping) => {
                let Some(mapping) = mapping.take().filter(|mapping| mapping.len() <= MOST_KEPT_BYTES) else { return };
                let mut recycler = RECYCLER.get().lock();
                let Recycler { kept, is_stopped: false, .. } = &mut *recycler else { return };
                kept.push_back(mapping);
                while kept.len() > MOST_KEPT_MAPPINGS
                    || kept.iter().map(|map| map.len()).sum::<usize>() > MOST_KEPT_BYTES
                {
                    kept.pop_front();
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_blocks_are_aligned_and_start_in_different_cache_sets() {
        let blocks = [(); 2].map(|()| HostBlock::new(4 << 20, 1).unwrap());
        assert!(blocks.iter().all(|block| block.address % HOST_ALIGNMENT == 0));
        assert_ne!(blocks[0].address % 4096, blocks[1].address % 4096);
        assert_eq!(HostBlock::new(1 << 20, 1 << 16).unwrap().address % (1 << 16), 0);
    }

    #[test]
    fn a_small_block_fills_its_last_alignment() {
        assert!(matches!(HostBlock::new(130, 1).unwrap().backing, Backing::Heap(layout) if layout.size() == 256));
    }

    #[test]
    fn an_impossible_size_is_an_error() {
        for size in [usize::MAX, isize::MAX as usize - 4096, 1 << 60] {
            assert_eq!(HostBlock::new(size, 1).err().unwrap().code(), crate::Code::MemObjectAllocationFailure);
        }
    }

    #[test]
    fn a_small_block_starts_as_zeros() {
        for _ in 0..16 {
            let block = HostBlock::new(100, 1).unwrap();
            // SAFETY: the block has that many bytes, and nothing else refers to them.
            let bytes = unsafe { std::slice::from_raw_parts_mut(block.address as *mut u8, 100) };
            assert!(bytes.iter().all(|&byte| byte == 0));
            bytes.fill(1);
        }
    }
}
