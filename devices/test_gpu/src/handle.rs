//! The types that let an entry point be a safe function. The caller's handles and pointers are taken on trust.

use std::any::type_name;
use std::ops::Deref;
use std::sync::Arc;
use weft_level_zero::ze::RESULT_SUCCESS;

/// One count of an `Arc`. Unfinished commands hold others.
#[repr(transparent)]
pub struct Handle<T>(*const T);

impl<T> Handle<T> {
    pub fn of(object: Arc<T>) -> Self {
        Self(Arc::into_raw(object))
    }

    pub fn create(&mut self, object: T) -> u32 {
        *self = Self::of(Arc::new(object));
        RESULT_SUCCESS
    }

    pub fn optional(&self) -> Option<Arc<T>> {
        // SAFETY: a handle that is not null came from `of`, and has not been destroyed.
        (!self.0.is_null()).then(|| unsafe {
            Arc::increment_strong_count(self.0);
            Arc::from_raw(self.0)
        })
    }

    pub fn share(&self) -> Arc<T> {
        self.optional().expect("the handle is not null")
    }
}

impl<T> Deref for Handle<T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: as in `optional`.
        unsafe { self.0.as_ref() }.expect("the handle is not null")
    }
}

pub extern "C" fn destroy<T>(handle: Handle<T>) -> u32 {
    // SAFETY: this takes back the count that `of` gave away.
    let object = Arc::into_inner(unsafe { Arc::from_raw(handle.0) });
    assert!(object.is_some(), "a {} is destroyed while it is in use", type_name::<T>());
    RESULT_SUCCESS
}

/// The start of an array, or null.
#[repr(transparent)]
pub struct Array<T>(*mut T);

impl<T> Array<T> {
    pub fn at(start: *const T) -> Self {
        Self(start.cast_mut())
    }

    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    pub fn items(&self, count: usize) -> &[T] {
        // SAFETY: the caller has given this many.
        if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(self.0, count) } }
    }

    /// Answers a query that is asked for its number of items first.
    pub fn give<N>(&self, count: &mut N, items: impl IntoIterator<Item = T>) -> u32
    where
        N: Copy + TryInto<usize> + TryFrom<usize>,
    {
        let room = (*count).try_into().ok().filter(|&room| room > 0 && !self.is_null());
        let mut given = 0;
        for item in items.into_iter().take(room.unwrap_or(usize::MAX)) {
            if room.is_some() {
                // SAFETY: the caller has room for this many.
                unsafe { self.0.add(given).write(item) };
            }
            given += 1;
        }
        *count = N::try_from(given).ok().expect("the count fits");
        RESULT_SUCCESS
    }
}
