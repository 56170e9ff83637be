//! Handles. Each is the address of an object's [`Header`], and each of the application's references owns one `Arc`.

use super::{FromC, Opaque, dispatch};
use std::ffi::c_void;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use weft_runtime::{
    Answer, CommandBuffer, Context, Error, Event, Header, Kernel, Memory, Object, Program, Queue, Result, Sampler,
    Semaphore,
};

#[repr(transparent)]
pub struct Handle<'call, T>(*mut c_void, PhantomData<&'call ()>, PhantomData<fn() -> T>);

/// An object for the length of a call, with no change to any count. A callback may release the application's last
/// reference, so what is still needed after a wait or a callback must be [owned](Handle::owned) instead.
pub struct Borrowed<'call, T>(ManuallyDrop<Arc<T>>, PhantomData<&'call ()>);

impl<T> Deref for Borrowed<'_, T> {
    type Target = Arc<T>;

    fn deref(&self) -> &Arc<T> {
        &self.0
    }
}

impl<T> Clone for Handle<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<'_, T> {}

// SAFETY: OpenCL's objects can be used from any thread.
unsafe impl<T> Send for Handle<'_, T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Handle<'_, T> {}

impl<'call, T: Object> Handle<'call, T> {
    pub const NULL: Self = Self(std::ptr::null_mut(), PhantomData, PhantomData);

    /// The handle of an object, with no reference for the application.
    pub fn of(object: &'call Arc<T>) -> Self {
        Self::publish(object)
    }

    fn publish(object: &Arc<T>) -> Self {
        let handle = Self(Arc::as_ptr(object).cast_mut().wrapping_byte_add(T::HEADER).cast(), PhantomData, PhantomData);
        dispatch::stamp(handle.header());
        handle
    }

    /// Gives the application a reference.
    pub fn new(object: Arc<T>) -> Self {
        let handle = Self::publish(&ManuallyDrop::new(object));
        handle.header().count.fetch_add(1, Relaxed);
        handle
    }

    /// A handle that the application passes in a structure or in a list of properties.
    ///
    /// # Safety
    /// The application gave `raw` as a handle, in the call that is under way.
    pub unsafe fn from_field(raw: *mut c_void) -> Self {
        Self(raw, PhantomData, PhantomData)
    }

    pub fn raw(self) -> *mut c_void {
        self.0
    }

    /// The handle, to tell a callback which object it is about.
    pub fn opaque(self) -> Opaque {
        Opaque::new(self.0)
    }

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    fn header(&self) -> &Header {
        // SAFETY: the handle is one of Weft's own, which each caller has made or checked.
        unsafe { &*self.0.cast() }
    }

    fn is_valid(self) -> bool {
        let header = self.0.cast::<Header>();
        !header.is_null()
            && header.is_aligned()
            // SAFETY: it is an object of some driver, all of which start with a dispatch pointer.
            && unsafe { &(*header).dispatch }.load(Relaxed) == dispatch::table()
            && self.header().tag == T::INVALID as i32
    }

    #[inline]
    pub fn get(self) -> Result<Borrowed<'call, T>> {
        if !self.is_valid() {
            return Err(Error::new(T::INVALID, format_args!("{:?} is not a {}", self.0, T::NOUN)));
        }
        // SAFETY: the tag shows that `publish` made the handle from an `Arc<T>`, which is never dropped here.
        Ok(Borrowed(ManuallyDrop::new(unsafe { Arc::from_raw(self.0.byte_sub(T::HEADER).cast()) }), PhantomData))
    }

    pub fn owned(self) -> Result<Arc<T>> {
        self.get().map(|object| object.clone())
    }

    /// The object, unless the handle is null.
    pub fn optional(self) -> Result<Option<Arc<T>>> {
        (!self.is_null()).then(|| self.owned()).transpose()
    }

    pub fn retain(self) -> Result {
        Self::new(self.owned()?);
        Ok(())
    }

    pub fn release(self) -> Result {
        self.release_then(|_| {})
    }

    /// Takes a reference from the application, and calls `after_last` if that has no other.
    #[inline]
    pub fn release_then(self, after_last: impl FnOnce(&Arc<T>)) -> Result {
        let object = self.get()?;
        // `after_last` must see what other threads did before their releases.
        let released = self.header().count.fetch_update(AcqRel, Relaxed, |count| count.checked_sub(1));
        let before =
            released.map_err(|_| Error::new(T::INVALID, format_args!("the {} has no reference left", T::NOUN)))?;
        let object = ManuallyDrop::into_inner(object.0);
        if before == 1 {
            after_last(&object);
        }
        Ok(())
    }

    /// The application's references to a valid object.
    pub fn count(self) -> Result<u32> {
        self.get().map(|_| self.header().count.load(Relaxed))
    }
}

impl<T> From<Handle<'_, T>> for Answer {
    fn from(handle: Handle<T>) -> Self {
        (handle.0 as usize).into()
    }
}

impl<T: Object> FromC for Handle<'_, T> {
    type C = *mut c_void;

    unsafe fn from_c(raw: *mut c_void) -> Self {
        Self(raw, PhantomData, PhantomData)
    }

    fn context(self) -> Option<Arc<Context>> {
        fn through<U: Object>(raw: *mut c_void, get: fn(&Arc<U>) -> &Arc<Context>) -> Option<Arc<Context>> {
            let handle = Some(Handle::<U>(raw, PhantomData, PhantomData)).filter(|handle| handle.is_valid())?;
            handle.get().ok().map(|object| get(&object).clone())
        }
        through::<Context>(self.0, |context| context)
            .or_else(|| through::<Queue>(self.0, |queue| &queue.context))
            .or_else(|| through::<Memory>(self.0, |memory| &memory.context))
            .or_else(|| through::<Sampler>(self.0, |sampler| &sampler.context))
            .or_else(|| through::<Program>(self.0, |program| &program.context))
            .or_else(|| through::<Kernel>(self.0, |kernel| &kernel.program.context))
            .or_else(|| through::<Event>(self.0, |event| event.context()))
            .or_else(|| through::<CommandBuffer>(self.0, |buffer| buffer.context()))
            .or_else(|| through::<Semaphore>(self.0, |semaphore| &semaphore.context))
    }
}
