//! A stand-in for `libcuda.so.1`, for tests on a machine with no GPU.
//!
//! It has NVIDIA's `ptxas` assemble each kernel, and then [interprets](ptx) the PTX. It is as unforgiving as the hardware
//! may be: the host cannot touch its memory, which starts as garbage; an access that is misaligned or out of bounds loses
//! the context; streams start late; and the threads of a warp never run in step.
//!
//! A call that breaks the driver's rules panics, which aborts the process. It has only the entry points that Weft uses.

mod array;
mod config;
mod device;
mod graph;
mod memory;
mod module;
mod ptx;
mod stream;

use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;
use weft_test_gpu::installed;

/// Describes the device. See [`config`].
pub const SETTINGS: &str = "WEFT_TEST_CUDA";
const ASSEMBLER: &str = "WEFT_TEST_PTXAS";

/// The variables that make a process load this library from `folder` as NVIDIA's, and see no other GPU.
pub fn environment(folder: &Path) -> Vec<(&'static str, OsString)> {
    let own = folder.join("test-cuda");
    std::fs::create_dir_all(&own).expect("the folder is writable");
    let linked = std::os::unix::fs::symlink("../libweft_test_cuda.so", own.join("libcuda.so.1"));
    assert!(!linked.is_err_and(|error| error.kind() != ErrorKind::AlreadyExists), "cannot link in {}", own.display());
    vec![
        ("LD_LIBRARY_PATH", own.into()),
        (ASSEMBLER, installed("cuda/bin/ptxas").into()),
        ("WEFT_DEVICES", "cpu,cuda".into()),
    ]
}

/// A result of the driver's.
type Outcome<T = ()> = Result<T, u32>;

/// Defines entry points whose bodies give an [`Outcome`]. One that is marked `in_context` needs a current context, and
/// fails once that is lost.
macro_rules! entry_points {
    ($($place:ident: $name:ident($($parameter:tt: $type:ty),*) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($parameter: $type),*) -> u32 {
            let needs_context = stringify!($place) == "in_context";
            // SAFETY: the caller keeps to the driver's rules.
            #[allow(unused_unsafe, clippy::macro_metavars_in_unsafe)]
            let body = |()| -> $crate::Outcome { unsafe { $body } };
            if needs_context { $crate::device::check_context() } else { Ok(()) }.and_then(body).err().unwrap_or(0)
        }
    )*};
}
use entry_points;

/// Gives an object a handle. Objects are shared with the streams that use them.
fn handle_of<T>(object: T) -> usize {
    Arc::into_raw(Arc::new(object)) as usize
}

/// # Safety
/// The handle is a live one of a `T`.
unsafe fn object<T>(handle: usize) -> Arc<T> {
    // SAFETY: the caller vouches for it.
    unsafe {
        Arc::increment_strong_count(handle as *const T);
        Arc::from_raw(handle as *const T)
    }
}

/// # Safety
/// As for [`object`], and the handle is not used again.
unsafe fn destroy<T>(handle: usize) -> Outcome {
    // SAFETY: the caller vouches for it.
    drop(unsafe { Arc::from_raw(handle as *const T) });
    Ok(())
}
