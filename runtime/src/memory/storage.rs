//! The bytes behind a buffer or an image, and which memories hold their current value.
//!
//! A buffer shares one storage with its sub-buffers and with the images made from it. Copies are allocated when
//! first needed and tracked by byte range, so that devices can write different sub-buffers at once. Transfers
//! between devices go through the host's copy. When every device works in host memory, nothing is tracked.

use super::host::HostBlock;
use super::shared::Allocation;
use crate::process::Lock;
use crate::{Block, Context, Domain, ImageLayout, Pointer, Result};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

pub(crate) struct Storage {
    size: usize,
    host: OnceLock<HostCopy>,
    residency: Option<Box<Residency>>,
}

enum HostCopy {
    Own(HostBlock),
    /// The application's memory. If that is SVM, it is kept from being freed.
    Borrowed {
        address: usize,
        _shared: Option<Arc<Allocation>>,
    },
}

struct Residency {
    /// By heap.
    blocks: Vec<OnceLock<Box<dyn Block>>>,
    image: Option<ImageLayout>,
    spans: Lock<Vec<Span>>,
}

/// The bytes from the previous span's end to this one's.
#[derive(Clone, Copy)]
struct Span {
    end: usize,
    /// A bit for each domain that has their current value. None is set while they are undefined.
    holders: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    /// May read and write.
    Update,
    /// Has no use for the present value.
    Replace,
}

/// Where a driver finds some bytes.
#[derive(Clone, Copy)]
pub enum Location<'a> {
    /// In host memory, SVM or USM.
    Address(usize),
    /// At an offset in a block of the driver's own.
    Block(&'a dyn Block, usize),
}

impl Location<'_> {
    pub fn address(self) -> usize {
        match self {
            Self::Address(address) => address,
            Self::Block(block, offset) => block.address() + offset,
        }
    }
}

fn bit(domain: Domain) -> u64 {
    1 << domain.0
}

impl Storage {
    pub fn new(context: &Context, size: usize, image: Option<&ImageLayout>, borrowed: Option<Pointer>) -> Result<Self> {
        let shared = borrowed.and_then(|pointer| context.shared_allocation(pointer.address()));
        let residency = (!context.heaps.is_empty() && shared.is_none()).then(|| {
            let holders = if borrowed.is_some() { bit(Domain::HOST) } else { 0 };
            let blocks = context.heaps.iter().map(|_| OnceLock::new()).collect();
            Box::new(Residency { blocks, image: image.cloned(), spans: Lock::new(vec![Span { end: size, holders }]) })
        });
        let borrowed = borrowed.map(|pointer| HostCopy::Borrowed { address: pointer.address(), _shared: shared });
        let storage = Self { size, host: borrowed.map_or_else(OnceLock::new, OnceLock::from), residency };
        if storage.residency.is_none() {
            storage.allocate(context, Domain::HOST)?;
        }
        Ok(storage)
    }

    pub fn is_svm(&self) -> bool {
        matches!(self.host.get(), Some(HostCopy::Borrowed { _shared: Some(_), .. }))
    }

    pub fn moves(&self) -> bool {
        self.residency.is_some()
    }

    pub fn is_allocated(&self, domain: Domain) -> bool {
        match self.residency.as_ref().zip(domain.0.checked_sub(1)) {
            Some((residency, heap)) => residency.blocks[heap].get().is_some(),
            None => self.host.get().is_some(),
        }
    }

    /// Makes room for the copy in `domain`, whose address never changes afterwards.
    pub fn allocate(&self, context: &Context, domain: Domain) -> Result<Location<'_>> {
        match self.residency.as_ref().zip(domain.0.checked_sub(1)) {
            Some((residency, heap)) if residency.blocks[heap].get().is_none() => {
                let block = context.heaps[heap].allocate(self.size, residency.image.as_ref())?;
                residency.blocks[heap].get_or_init(|| block);
            }
            None if self.host.get().is_none() => {
                let block = HostBlock::new(self.size, 1)?;
                self.host.get_or_init(|| HostCopy::Own(block));
            }
            _ => {}
        }
        Ok(self.locate(domain, 0))
    }

    /// The copy in `domain` has been allocated.
    #[inline]
    pub fn locate(&self, domain: Domain, offset: usize) -> Location<'_> {
        const UNSTAGED: &str = "memory is made resident before it is used";
        if let Some((residency, heap)) = self.residency.as_ref().zip(domain.0.checked_sub(1)) {
            return Location::Block(&**residency.blocks[heap].get().expect(UNSTAGED), offset);
        }
        match self.host.get().expect(UNSTAGED) {
            HostCopy::Own(HostBlock { address, .. }) | HostCopy::Borrowed { address, .. } => {
                Location::Address(address + offset)
            }
        }
    }

    /// Makes `range` current in `domain`, and stale elsewhere if it is to be written.
    pub fn stage(&self, context: &Context, domain: Domain, mut range: Range<usize>, mut access: Access) -> Result {
        let Some(residency) = &self.residency else { return Ok(()) };
        if residency.image.is_some() && range.len() < self.size {
            range = 0..self.size;
            access = if access == Access::Read { Access::Read } else { Access::Update };
        }
        let mut spans = residency.spans.lock();
        let target = self.allocate(context, domain)?;
        let (first, last) = (split(&mut spans, range.start), split(&mut spans, range.end));
        let mut start = range.start;
        for span in &mut spans[first..last] {
            if access != Access::Replace && span.holders != 0 && span.holders & bit(domain) == 0 {
                let host = self.allocate(context, Domain::HOST)?.address();
                let bytes = std::ptr::slice_from_raw_parts_mut((host + start) as *mut u8, span.end - start);
                if let Location::Block(source, _) = self.locate(Domain(span.holders.trailing_zeros() as usize), 0) {
                    // SAFETY: these bytes of the host's copy are stale, so no command is using them.
                    source.download(start, unsafe { &mut *bytes })?;
                }
                if let Location::Block(block, _) = target {
                    // SAFETY: they are current, and commands that write them are ordered with this one.
                    block.upload(start, unsafe { &*bytes })?;
                }
                span.holders |= bit(Domain::HOST) | bit(domain);
            }
            if access != Access::Read {
                span.holders = bit(domain);
            }
            start = span.end;
        }
        spans.dedup_by(|next, span| {
            let same = next.holders == span.holders;
            span.end = if same { next.end } else { span.end };
            same
        });
        Ok(())
    }
}

/// Makes a span start at `offset`, and returns its index.
fn split(spans: &mut Vec<Span>, offset: usize) -> usize {
    let index = spans.partition_point(|span| span.end <= offset);
    if index.checked_sub(1).map_or(0, |previous| spans[previous].end) == offset {
        return index;
    }
    spans.insert(index, Span { end: offset, ..spans[index] });
    index + 1
}
