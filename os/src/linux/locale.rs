//! The C library's conversions, whatever locale the host has set.

use crate::Printable;
use std::ffi::CStr;

/// `snprintf` in the "C" locale. Gives the length of the whole text, which may not have fitted.
///
/// # Safety
/// `format` has one conversion, which can take `argument`.
pub unsafe fn format_plainly(buffer: &mut [u8], format: &CStr, argument: Printable) -> Option<usize> {
    let _locale = PlainLocale::enter();
    let (start, room) = (buffer.as_mut_ptr().cast(), buffer.len());
    // SAFETY: by this function's contract, and no more than the buffer's length is written.
    let length = unsafe {
        match argument {
            Printable::Int(value) => libc::snprintf(start, room, format.as_ptr(), value),
            Printable::Word(value) => libc::snprintf(start, room, format.as_ptr(), value),
            Printable::Double(value) => libc::snprintf(start, room, format.as_ptr(), value),
        }
    };
    length.try_into().ok()
}

/// Keeps this thread in the "C" locale, since the host's may write a decimal comma.
struct PlainLocale {
    plain: libc::locale_t,
    previous: libc::locale_t,
}

impl PlainLocale {
    fn enter() -> Option<Self> {
        // SAFETY: the name is a C string, and the locale is used only if it was made.
        unsafe {
            let plain = libc::newlocale(libc::LC_ALL_MASK, c"C".as_ptr(), std::ptr::null_mut());
            (!plain.is_null()).then(|| Self { plain, previous: libc::uselocale(plain) })
        }
    }
}

impl Drop for PlainLocale {
    fn drop(&mut self) {
        // SAFETY: both locales are live, and ours is freed only once it is out of use.
        unsafe {
            libc::uselocale(self.previous);
            libc::freelocale(self.plain);
        }
    }
}
