//! The application's pointers: to what it gives, to where it wants results, and to its functions.

use super::{FromC, Handle};
use std::ffi::{CStr, c_char, c_void};
use std::marker::PhantomData;
use std::sync::Arc;
use weft_runtime::{Code, Error, Object, Pointer, Result, ensure, error};

/// A pointer to values that the application gives.
#[repr(transparent)]
pub struct In<'call, T>(*const T, PhantomData<&'call ()>);

/// A pointer that the driver may write through.
#[repr(transparent)]
pub struct Out<'call, T>(*mut T, PhantomData<&'call ()>);

macro_rules! pointer {
    ($name:ident, $kind:tt) => {
        impl<T> Clone for $name<'_, T> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<T> Copy for $name<'_, T> {}

        // SAFETY: what the pointer may be used for does not depend on the thread.
        unsafe impl<T> Send for $name<'_, T> {}
        // SAFETY: as above.
        unsafe impl<T> Sync for $name<'_, T> {}

        impl<T: FromC> FromC for $name<'_, T> {
            type C = *$kind T::C;

            unsafe fn from_c(raw: Self::C) -> Self {
                Self(raw.cast(), PhantomData)
            }
        }

        impl<T> $name<'_, T> {
            pub fn is_null(self) -> bool {
                self.0.is_null()
            }

            pub fn address(self) -> usize {
                self.0 as usize
            }

            /// The memory, for a command to use, unless the pointer is null.
            pub fn memory(self) -> Option<Pointer> {
                // SAFETY: the application passed it for this.
                (!self.is_null()).then(|| unsafe { Pointer::new(self.address()) })
            }

            pub fn required(self, name: &str) -> Result<Pointer> {
                self.memory().ok_or_else(|| error!(InvalidValue, "{name} is null"))
            }
        }
    };
}

pointer!(In, const);
pointer!(Out, mut);

impl<'call, T> In<'call, T> {
    /// The same pointer, where the call's other arguments say what it points to.
    pub fn cast<U>(self) -> In<'call, U> {
        In(self.0.cast(), PhantomData)
    }

    pub fn read(self, name: &str) -> Result<T>
    where
        T: Copy,
    {
        self.required(name)?;
        // SAFETY: it is not null.
        Ok(unsafe { self.0.read_unaligned() })
    }

    /// `count` values, unless the pointer is null.
    pub fn slice(self, count: usize) -> Option<&'call [T]> {
        // SAFETY: the application gave the count with the pointer.
        (!self.is_null()).then(|| unsafe { std::slice::from_raw_parts(self.0, count) })
    }

    /// A list whose pointer is null exactly when it is empty.
    #[inline]
    pub fn list(self, count: u32, name: &str) -> Result<&'call [T]> {
        ensure!(self.is_null() == (count == 0), InvalidValue, "{name} is {:?} with a count of {count}", self.0);
        Ok(self.slice(count as usize).unwrap_or_default())
    }

    pub fn non_empty(self, count: u32, name: &str) -> Result<&'call [T]> {
        ensure!(count > 0, InvalidValue, "{name} has a count of 0");
        self.list(count, name)
    }

    /// The values up to the first zero, and that too. They come in groups of `step`, of which only the first ends it.
    pub fn terminated(self, step: usize) -> &'call [T]
    where
        T: Copy + Default + PartialEq,
    {
        // SAFETY: the application ends the list.
        let end = || (0..).step_by(step).find(|&index| unsafe { *self.0.add(index) } == T::default());
        self.memory().and_then(|_| self.slice(end()? + 1)).unwrap_or_default()
    }
}

impl<T: Object> In<'_, Handle<'_, T>> {
    pub fn objects(self, count: u32, name: &str) -> Result<Vec<Arc<T>>> {
        self.list(count, name)?.iter().map(|handle| handle.owned()).collect()
    }

    pub fn non_empty_objects(self, count: u32, name: &str) -> Result<Vec<Arc<T>>> {
        self.non_empty(count, name).and_then(|_| self.objects(count, name))
    }
}

impl<'call> In<'call, c_void> {
    pub fn bytes(self, size: usize, name: &str) -> Result<&'call [u8]> {
        ensure!(size <= isize::MAX as usize, InvalidValue, "{name} cannot have {size} bytes");
        self.cast().slice(size).ok_or_else(|| error!(InvalidValue, "{name} is null"))
    }
}

impl<'call> In<'call, c_char> {
    pub fn text(self) -> Option<&'call [u8]> {
        // SAFETY: the application ends the string.
        (!self.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_bytes())
    }
}

impl In<'_, usize> {
    /// An origin or a region.
    pub fn triple(self, name: &str) -> Result<[usize; 3]> {
        self.cast().read(name)
    }
}

impl<'call, T> Out<'call, T> {
    pub fn cast<U>(self) -> Out<'call, U> {
        Out(self.0.cast(), PhantomData)
    }

    /// For the lists that OpenCL declares without `const`.
    pub fn input(self) -> In<'call, T> {
        In(self.0, PhantomData)
    }

    /// The pointer, to hand back to a callback.
    pub fn opaque(self) -> Opaque {
        Opaque::new(self.0.cast())
    }

    /// Stores a value, unless the pointer is null.
    pub fn write(self, value: T) {
        self.write_each([value]);
    }

    /// Stores values, for which the application has said there is room, unless the pointer is null.
    pub fn write_each(self, values: impl IntoIterator<Item = T>) {
        if !self.is_null() {
            // SAFETY: see above.
            values
                .into_iter()
                .enumerate()
                .for_each(|(index, value)| unsafe { self.0.add(index).write_unaligned(value) });
        }
    }
}

impl<T: Object> Out<'_, Handle<'_, T>> {
    /// Stores the handles of objects that something else keeps alive. The application gets no reference.
    pub fn write_handles(self, objects: &[Arc<T>]) {
        self.cast().write_each(objects.iter().map(Handle::of));
    }
}

/// A pointer that Weft never follows, and so may keep after the call.
#[derive(Clone, Copy)]
pub struct Opaque(usize);

impl Opaque {
    pub(super) fn new(pointer: *mut c_void) -> Self {
        Self(pointer as usize)
    }

    pub fn raw(self) -> *mut c_void {
        self.0 as _
    }
}

/// A function of the application's.
#[derive(Clone, Copy)]
pub struct Callback<F>(Option<F>);

impl<F: Copy> FromC for Callback<F> {
    type C = Option<F>;

    unsafe fn from_c(function: Option<F>) -> Self {
        Self(function)
    }
}

impl<F> Callback<F> {
    pub fn is_null(&self) -> bool {
        self.0.is_none()
    }

    pub fn required(self) -> Result<Self> {
        ensure!(!self.is_null(), InvalidValue, "the callback is null");
        Ok(self)
    }

    /// Checks a callback that may be left out.
    pub fn check_data(&self, data: Out<c_void>) -> Result {
        ensure!(!self.is_null() || data.is_null(), InvalidValue, "there is user data but no callback");
        Ok(())
    }
}

macro_rules! call {
    ($($argument:ident: $type:ident),*) => {
        impl<$($type),*> Callback<unsafe extern "C" fn($($type),*)> {
            /// Calls the function, if there is one, with the arguments that OpenCL promises it.
            pub fn call(self, $($argument: $type),*) {
                // SAFETY: see above.
                self.0.inspect(|function| unsafe { function($($argument),*) });
            }
        }
    };
}

call!(a: A);
call!(a: A, b: B);
call!(a: A, b: B, c: C);
call!(a: A, b: B, c: C, d: D);

/// A list of names and values, which holds only known names, once each.
pub struct Properties<'a, T>(&'a [T]);

impl<'a, T: Copy + Default + PartialEq + std::fmt::LowerHex> Properties<'a, T> {
    pub fn new(list: In<'a, T>, known: &[T], invalid: Code) -> Result<Self> {
        let list = list.terminated(2);
        let names = || list.chunks_exact(2).map(|pair| pair[0]);
        for (index, name) in names().enumerate() {
            if !known.contains(&name) || names().take(index).any(|earlier| earlier == name) {
                return Err(Error::new(invalid, format_args!("property {name:#x} is not supported, or is repeated")));
            }
        }
        Ok(Self(list))
    }

    pub fn get(&self, name: T) -> Option<T> {
        self.0.chunks_exact(2).find(|pair| pair[0] == name).map(|pair| pair[1])
    }

    /// The list as it was given, for queries to return.
    pub fn to_vec(&self) -> Vec<T> {
        self.0.to_vec()
    }
}

/// An empty list of properties.
impl<T> Default for In<'_, T> {
    fn default() -> Self {
        Self(std::ptr::null(), PhantomData)
    }
}
