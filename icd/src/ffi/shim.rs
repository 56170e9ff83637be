//! The one piece of code between C and every entry point: it converts the arguments, contains panics, reports the
//! error and returns its code. The C signature follows from the Rust one, so the dispatch table's types check both.

use super::{Events, Handle, In, Out, Reply, SyncPoints};
use opencl_sys as cl;
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;
use weft_runtime::{Context, Dispatch, Error, Event, Object, Result, contain, trace};

/// A parameter type, which has the layout of its form in C.
pub trait FromC: Sized {
    type C;

    /// # Safety
    /// `raw` is an argument of an OpenCL call that keeps to the specification, in all that cannot be checked.
    unsafe fn from_c(raw: Self::C) -> Self;

    /// The context that hears of an error in a call that has this as its first argument.
    fn context(self) -> Option<Arc<Context>> {
        None
    }
}

macro_rules! same_in_c {
    ($($type:ty),*) => {$(
        impl FromC for $type {
            type C = Self;

            unsafe fn from_c(raw: Self) -> Self {
                raw
            }
        }
    )*};
}

same_in_c!(i8, u8, i32, u32, u64, isize, usize, c_void, cl::cl_image_format, cl::cl_image_desc);

/// What an entry point returns in C, if it has no `errcode_ret`.
pub trait Returned: Sized {
    type C;

    fn to_c(result: Result<Self, cl::cl_int>) -> Self::C;
}

impl Returned for () {
    type C = cl::cl_int;

    fn to_c(result: Result<(), cl::cl_int>) -> cl::cl_int {
        result.err().unwrap_or(cl::CL_SUCCESS)
    }
}

/// A result with no error code: a pointer that is null on failure, or nothing at all.
pub struct Silent<T>(pub T);

impl Returned for Silent<Address> {
    type C = *mut c_void;

    fn to_c(result: Result<Self, cl::cl_int>) -> *mut c_void {
        result.map_or(null_mut(), |Self(Address(address))| address as _)
    }
}

impl Returned for Silent<()> {
    type C = ();

    fn to_c(_: Result<Self, cl::cl_int>) {}
}

/// What an entry point with an `errcode_ret` makes.
pub trait Created {
    fn split(self) -> (*mut c_void, Result);
}

pub struct Address(pub usize);

/// An object that is returned even with an error, as a program that failed to link is.
pub struct AndStatus<T>(pub Handle<'static, T>, pub Result);

impl Created for Address {
    fn split(self) -> (*mut c_void, Result) {
        (self.0 as _, Ok(()))
    }
}

impl<T: Object> Created for Arc<T> {
    fn split(self) -> (*mut c_void, Result) {
        (Handle::new(self).raw(), Ok(()))
    }
}

impl<T: Object> Created for AndStatus<T> {
    fn split(self) -> (*mut c_void, Result) {
        (self.0.raw(), self.1)
    }
}

/// A function that can be an entry point. `Shape` only keeps the implementations apart.
pub trait EntryPoint<Shape>: Copy {
    type C;
    const C: Self::C;
}

/// The C function for an entry point.
pub const fn shim<Shape, F: EntryPoint<Shape>>(_: F) -> F::C {
    F::C
}

/// The function item `F`.
fn item<F: Copy>() -> F {
    const { assert!(size_of::<F>() == 0) };
    // SAFETY: it has no bytes, and `shim` was given one.
    unsafe { std::mem::zeroed() }
}

#[cold]
fn report(function: &str, context: Option<Arc<Context>>, error: &Error) -> cl::cl_int {
    Context::report(context.as_deref(), function.rsplit("::").next().unwrap_or(function), error);
    error.code() as cl::cl_int
}

/// Implements both kinds of entry point for one list of parameters, which may end in a group from `tails`.
macro_rules! entry_point {
    ([$($first:ident $($rest:ident)*)?] $($tail:ident($($part:ident: $part_type:ty),*))?) => {
        entry_point!(@ [$($first $($rest)*)?] [$($first)?] $($tail($($part: $part_type),*))?);
    };
    (@ [$($A:ident)*] [$($first:ident)?] $($tail:ident($($part:ident: $T:ty),*))?) => {
        impl<F, R, $($A),*> EntryPoint<(fn($($A,)* $($tail<'static>)?) -> R, ())> for F
        where
            F: Fn($($A,)* $($tail<'static>)?) -> Result<R> + Copy,
            R: Returned,
            $($A: FromC + Copy,)*
        {
            type C = unsafe extern "C" fn($($A::C,)* $($(<$T as FromC>::C),*)?) -> R::C;
            const C: Self::C = {
                unsafe extern "C" fn c<F, R, $($A),*>($($A: $A::C,)* $($($part: <$T as FromC>::C),*)?) -> R::C
                where
                    F: Fn($($A,)* $($tail<'static>)?) -> Result<R> + Copy,
                    R: Returned,
                    $($A: FromC + Copy,)*
                {
                    let (result, fail) = entry_point!(@call F [$($A)*] [$($first)?] $($tail($($part),*))?);
                    R::to_c(result.map_err(fail))
                }
                c::<F, R, $($A),*>
            };
        }

        impl<F, R, $($A),*> EntryPoint<(fn($($A,)* $($tail<'static>)?) -> R, Address)> for F
        where
            F: Fn($($A,)* $($tail<'static>)?) -> Result<R> + Copy,
            R: Created,
            $($A: FromC + Copy,)*
        {
            type C = unsafe extern "C" fn($($A::C,)* $($(<$T as FromC>::C,)*)? *mut cl::cl_int) -> *mut c_void;
            const C: Self::C = {
                unsafe extern "C" fn c<F, R, $($A),*>(
                    $($A: $A::C,)* $($($part: <$T as FromC>::C,)*)? code: *mut cl::cl_int
                ) -> *mut c_void
                where
                    F: Fn($($A,)* $($tail<'static>)?) -> Result<R> + Copy,
                    R: Created,
                    $($A: FromC + Copy,)*
                {
                    let (result, fail) = entry_point!(@call F [$($A)*] [$($first)?] $($tail($($part),*))?);
                    let (created, status) = result.map_or_else(|error| (null_mut(), Err(error)), R::split);
                    // SAFETY: this is the call's `errcode_ret`.
                    unsafe { Out::<cl::cl_int>::from_c(code) }.write(<()>::to_c(status.map_err(fail)));
                    created
                }
                c::<F, R, $($A),*>
            };
        }
    };
    (@call $F:ident [$($A:ident)*] [$($first:ident)?] $($tail:ident($($part:ident),*))?) => {{
        // SAFETY: these are the call's arguments.
        $(let $A = unsafe { $A::from_c($A) };)*
        // SAFETY: and these.
        $($(let $part = unsafe { FromC::from_c($part) };)*)?
        let fail = move |error: Error| {
            let context = error.context().cloned()$(.or_else(|| $first.context()))?;
            report(std::any::type_name::<$F>(), context, &error)
        };
        let start = trace::now();
        let result = contain(|| item::<$F>()($($A,)* $($tail::new($($part),*))?));
        if let Some(start) = start {
            trace::call(std::any::type_name::<$F>(), start, result.as_ref().err());
        }
        (result, fail)
    }};
}

/// Implements every kind of entry point, for each tail of a list of parameters.
macro_rules! entry_points {
    () => { entry_point!([]); };
    ($first:ident $($rest:ident)*) => {
        entry_point!([$first $($rest)*]);
        entry_point!([$first $($rest)*] Events(count: u32, list: In<'static, Handle<'static, Event>>, event: Out<'static, Handle<'static, Event>>));
        entry_point!([$first $($rest)*] Reply(room: usize, value: Out<'static, c_void>, size: Out<'static, usize>));
        entry_point!(
            [$first $($rest)*] SyncPoints(count: u32, list: In<'static, u32>, point: Out<'static, u32>, handle: Out<'static, Handle<'static, Dispatch>>)
        );
        entry_points!($($rest)*);
    };
}

entry_points!(A B C D E G H I J K L M);
