//! Memory objects: buffers, sub-buffers, images and pipes, each a window on a [`Storage`].

mod deferred;
mod flags;
mod format;
mod host;
mod image;
mod maps;
mod pipe;
mod shared;
mod storage;

pub use flags::MemoryFlags;
pub use format::ImageFormat;
pub use host::{HOST_ALIGNMENT, stop_recycling_memory};
pub use image::{ImageAlignments, ImageKind, ImageLayout};
pub use pipe::PipeLayout;
pub use shared::{Allocation, Pointer, SharedKind};
pub use storage::Location;
pub(crate) use {deferred::DeferredFrees, deferred::Generation, shared::Allocations, storage::Access};

use crate::callback::Destructors;
use crate::object::drop_ancestors;
use crate::{Context, Domain, Header, Lock, Result, check, ensure, error, object};
use maps::OpenMaps;
use std::ops::Range;
use std::sync::Arc;
use storage::Storage;

/// Smaller objects stay in the caches, wherever their pages are.
const WORTH_PLACING: usize = 4 << 20;

pub struct Memory {
    destructors: Destructors,
    header: Header,
    pub flags: MemoryFlags,
    pub size: usize,
    pub image: Option<ImageLayout>,
    pub pipe: Option<PipeLayout>,
    /// As the application gave them.
    pub properties: Vec<u64>,
    maps: Lock<OpenMaps>,
    /// Where the object starts in its storage.
    start: usize,
    storage: Arc<Storage>,
    /// The object that this one was made from.
    pub parent: Option<Arc<Memory>>,
    pub context: Arc<Context>,
}

object!(Memory, "memory object", InvalidMemObject);

fn check_host_pointer(flags: MemoryFlags, host: Option<Pointer>) -> Result {
    let wanted = flags.intersects(MemoryFlags::USE_HOST_PTR | MemoryFlags::COPY_HOST_PTR);
    let state = if wanted { "null" } else { "not null" };
    ensure!(wanted == host.is_some(), InvalidHostPtr, "the host pointer is {state} with {flags:?}");
    Ok(())
}

impl Memory {
    pub fn new_buffer(
        context: &Arc<Context>,
        flags: MemoryFlags,
        size: usize,
        host: Option<Pointer>,
        properties: Vec<u64>,
    ) -> Result<Arc<Self>> {
        context.check_allocation_size(size)?;
        flags.check_contents(false)?;
        check_host_pointer(flags, host)?;
        let borrowed = host.filter(|_| flags.contains(MemoryFlags::USE_HOST_PTR));
        if let Some(shared) = borrowed.and_then(|pointer| context.shared_allocation(pointer.address())) {
            let room = shared.address + shared.size - borrowed.map_or(0, Pointer::address);
            ensure!(size <= room, InvalidBufferSize, "size {size} exceeds the {room} bytes of the shared allocation");
        }
        let buffer = Self::root(context, flags, size, Storage::new(context, size, None, borrowed)?, None, properties);
        if let Some(host) = host.filter(|_| borrowed.is_none()) {
            buffer.initialize(host, [0; 2], [0; 2], [size, 1, 1])?;
        }
        for domain in buffer.addressed_domains() {
            context.allocations.add_buffer(domain, buffer.address_in(domain)?, &buffer);
        }
        if buffer.is_in_ledger() {
            check::note_allocation(buffer.address_in(Domain::HOST)?, size, None, !flags.kernels_write());
        }
        Ok(buffer)
    }

    pub fn new_sub_buffer(self: &Arc<Self>, flags: MemoryFlags, offset: usize, size: usize) -> Result<Arc<Self>> {
        let whole_buffer = self.is_buffer() && self.parent.is_none();
        ensure!(whole_buffer, InvalidMemObject, "a sub-buffer cannot be made from an image, a pipe or a sub-buffer");
        let flags = flags.within(self.flags)?;
        self.check_range(offset, size)?;
        ensure!(size > 0, InvalidBufferSize, "a sub-buffer cannot be empty");
        let aligned = self.context.any_device(|info| offset.is_multiple_of(info.base_alignment));
        ensure!(aligned, MisalignedSubBufferOffset, "offset {offset} is not aligned for any device");
        Ok(self.view(flags, offset, size, None, Vec::new()))
    }

    fn root(
        context: &Arc<Context>,
        flags: MemoryFlags,
        size: usize,
        storage: impl Into<Arc<Storage>>,
        image: Option<ImageLayout>,
        properties: Vec<u64>,
    ) -> Arc<Self> {
        Arc::new(Self {
            destructors: Destructors::default(),
            header: Header::new::<Self>(),
            flags,
            size,
            image,
            pipe: None,
            properties,
            maps: Lock::default(),
            start: 0,
            storage: storage.into(),
            parent: None,
            context: context.clone(),
        })
    }

    fn view(
        self: &Arc<Self>,
        flags: MemoryFlags,
        offset: usize,
        size: usize,
        image: Option<ImageLayout>,
        properties: Vec<u64>,
    ) -> Arc<Self> {
        let mut view = Self::root(&self.context, flags, size, self.storage.clone(), image, properties);
        let fields = Arc::get_mut(&mut view).expect("a new object has one owner");
        (fields.start, fields.parent) = (self.start + offset, Some(self.clone()));
        view
    }

    /// Gives a new object the contents of `host`.
    fn initialize(&self, host: Pointer, from: [usize; 2], to: [usize; 2], [bytes, rows, slices]: [usize; 3]) -> Result {
        self.stage(Domain::HOST, 0..self.size, Access::Replace)?;
        let own = self.locate(Domain::HOST, 0).address();
        if let [device] = &self.context.devices[..]
            && self.size >= WORTH_PLACING
        {
            // SAFETY: nobody else has the new object.
            device.driver.touch_first(unsafe { std::slice::from_raw_parts_mut(own as _, self.size) });
        }
        for (row, slice) in (0..slices).flat_map(|slice| (0..rows).map(move |row| (row, slice))) {
            let at = |start: usize, strides: [usize; 2]| (start + row * strides[0] + slice * strides[1]) as *mut u8;
            // SAFETY: the application vouches for `host`, and nobody else has the new object.
            unsafe { std::ptr::copy_nonoverlapping(at(host.address(), from), at(own, to), bytes) };
        }
        Ok(())
    }

    pub(crate) fn check_range(&self, offset: usize, size: usize) -> Result {
        let inside = offset.checked_add(size).is_some_and(|end| end <= self.size);
        ensure!(inside, InvalidValue, "{size} bytes at offset {offset} do not fit in a buffer of {}", self.size);
        Ok(())
    }

    pub fn is_buffer(&self) -> bool {
        self.image.is_none() && self.pipe.is_none()
    }

    pub fn as_image(&self) -> Result<&ImageLayout> {
        self.image.as_ref().ok_or_else(|| error!(InvalidMemObject, "the memory object is not an image"))
    }

    /// The offset of a sub-buffer in its parent.
    pub fn offset(&self) -> usize {
        self.parent.as_ref().map_or(0, |parent| self.start - parent.start)
    }

    /// The application's memory that the object uses.
    pub fn host_pointer(&self) -> Option<usize> {
        self.flags.contains(MemoryFlags::USE_HOST_PTR).then(|| self.locate(Domain::HOST, 0).address())
    }

    pub fn uses_svm(&self) -> bool {
        self.storage.is_svm()
    }

    pub fn has_device_address(&self) -> bool {
        let asked = |pair: &[u64]| pair[0] == opencl_sys::CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT && pair[1] != 0;
        let root = self.parent.as_deref().unwrap_or(self);
        self.image.is_none() && root.properties.chunks_exact(2).any(asked)
    }

    /// Whether checked mode must be able to find this buffer by its address.
    fn is_in_ledger(&self) -> bool {
        let owns_memory = self.parent.is_none() && !self.flags.contains(MemoryFlags::USE_HOST_PTR);
        check::settings().is_some() && owns_memory && self.has_device_address()
    }

    /// The domains in which a launch must be able to find this buffer by its address, to make it resident.
    fn addressed_domains(&self) -> impl Iterator<Item = Domain> {
        let listed = self.storage.moves() && self.parent.is_none() && self.has_device_address();
        (0..=self.context.heaps.len()).filter(move |_| listed).map(Domain)
    }

    /// Where the object is, or will be, in `domain`.
    pub fn address_in(&self, domain: Domain) -> Result<usize> {
        Ok(self.storage.allocate(&self.context, domain)?.address() + self.start)
    }

    /// Where a byte of the object is for a command that runs in `domain`.
    #[inline]
    pub fn locate(&self, domain: Domain, offset: usize) -> Location<'_> {
        self.storage.locate(domain, self.start + offset)
    }

    pub(crate) fn is_allocated(&self, domain: Domain) -> bool {
        self.storage.is_allocated(domain)
    }

    pub(crate) fn stage(&self, domain: Domain, range: Range<usize>, access: Access) -> Result {
        self.storage.stage(&self.context, domain, self.start + range.start..self.start + range.end, access)
    }

    /// How many bytes [`Self::stage`] would move. That is not known while another thread is moving some.
    pub(crate) fn bytes_to_stage(&self, domain: Domain, range: Range<usize>, access: Access) -> Option<usize> {
        self.storage.bytes_to_stage(domain, self.start + range.start..self.start + range.end, access)
    }

    /// Where the object starts in the storage of `other`, if that is its own too.
    pub(crate) fn start_beside(&self, other: &Self) -> Option<usize> {
        Arc::ptr_eq(&self.storage, &other.storage).then_some(self.start)
    }

    pub fn map_count(&self) -> usize {
        self.maps.lock().count()
    }

    pub fn open_map(&self, address: usize) {
        self.maps.lock().open(address);
    }

    pub fn close_map(&self, address: usize) -> Result {
        ensure!(self.maps.lock().close(address), InvalidValue, "{address:#x} is not a map of the memory object");
        Ok(())
    }

    pub fn on_destruction(self: &Arc<Self>, callback: impl FnOnce() + Send + 'static) {
        // The weak reference keeps any new object from getting the address that the callback is told. The others
        // make the memory, and the callbacks of the parent and the context, wait for this one.
        let kept = (Arc::downgrade(self), self.storage.clone(), self.parent.clone(), self.context.clone());
        self.destructors.push(kept, callback);
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        for domain in self.addressed_domains().filter(|&domain| self.storage.is_allocated(domain)) {
            self.context.allocations.remove(domain, self.locate(domain, 0).address());
        }
        if self.is_in_ledger() && self.storage.is_allocated(Domain::HOST) {
            check::note_free(self.locate(Domain::HOST, 0).address(), Box::new(self.storage.clone()));
        }
        if check::settings().is_some() && self.maps.get_mut().count() > 0 {
            check::forget_maps_of(std::ptr::from_ref(self) as usize);
        }
        self.destructors.run();
        drop_ancestors(self.parent.take(), |memory| memory.parent.clone());
    }
}
