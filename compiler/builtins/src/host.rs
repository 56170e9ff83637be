//! Built-ins, and rare cases of built-ins, that run in Rust once per lane.
//!
//! Each takes and returns raw bits in `u64`s, of which only the type's own low bits count.

/// A scalar that crosses the boundary as bits.
trait Raw {
    fn from_raw(bits: u64) -> Self;
    fn into_raw(self) -> u64;
}

impl Raw for f64 {
    fn from_raw(bits: u64) -> Self {
        Self::from_bits(bits)
    }

    fn into_raw(self) -> u64 {
        self.to_bits()
    }
}

/// The clock of profiling, in nanoseconds.
extern "C" fn clock() -> u64 {
    weft_os::host_time()
}

macro_rules! host_functions {
    ($($name:literal => |$($arg:ident: $ty:ty),*| $body:expr,)*) => {
        /// The address of the `extern "C" fn(u64, ...) -> u64` that implements the declaration `name`.
        pub fn host_function(name: &str) -> Option<usize> {
            match name.strip_prefix("__weft_host_")? {
                $($name => {
                    extern "C" fn raw($($arg: u64),*) -> u64 {
                        // The kernel may be flushing denormals. `black_box` keeps the arithmetic within the change.
                        let _mode = crate::FloatMode::standard();
                        $(let $arg = <$ty>::from_raw(std::hint::black_box($arg));)*
                        std::hint::black_box($body.into_raw())
                    }
                    Some(raw as *const () as usize)
                })*
                "printf" => Some(crate::printf::print::<false> as *const () as usize),
                "report" => Some(crate::printf::print::<true> as *const () as usize),
                "flush" => Some(crate::printf::flush as *const () as usize),
                "clock" => Some(clock as *const () as usize),
                other => crate::enqueue::function(other.strip_prefix("device_")?),
            }
        }
    };
}

host_functions! {
    "tgamma" => |x: f64| libm::tgamma(x),
    "lgamma" => |x: f64| libm::lgamma(x),
}
