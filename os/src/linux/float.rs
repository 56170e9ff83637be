//! The thread's floating-point environment: its rounding mode, its traps and its treatment of denormals.

/// Room for any processor's `fenv_t`.
type Environment = [u64; 8];

/// `FE_DFL_ENV`.
const DEFAULT: *const Environment = std::ptr::without_provenance(usize::MAX);

unsafe extern "C" {
    fn fegetenv(saved: *mut Environment) -> libc::c_int;
    fn fesetenv(saved: *const Environment) -> libc::c_int;
}

/// Restores the host's environment, after a panic too.
struct Saved(Environment);

impl Drop for Saved {
    fn drop(&mut self) {
        // SAFETY: `fegetenv` filled it.
        unsafe { fesetenv(&self.0) };
    }
}

/// Does arithmetic that must not depend on, or leave a trace in, the host's floating-point environment.
pub fn in_default_float_mode<T>(work: impl FnOnce() -> T) -> T {
    let mut saved = Saved([0; 8]);
    // SAFETY: there is room for the environment, and `DEFAULT` is a value that `fesetenv` knows.
    unsafe { (fegetenv(&mut saved.0), fesetenv(DEFAULT)) };
    // The compiler would otherwise be free to move arithmetic across the change.
    std::hint::black_box(std::hint::black_box(work)())
}
