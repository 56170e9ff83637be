//! The back ends and the variants of compiled code that every case must pass on.

use std::fmt;

use clap::ValueEnum;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum BackEnd {
    Scalar,
    Simd128,
    Avx2,
    Avx512,
    /// The platform's first GPU.
    Gpu,
    /// Its first GPU of NVIDIA's.
    Cuda,
}

impl BackEnd {
    /// The values of `WEFT_ISA`, whether or not this machine can run them.
    pub const CPU: [Self; 4] = [Self::Scalar, Self::Simd128, Self::Avx2, Self::Avx512];

    pub fn is_gpu(self) -> bool {
        matches!(self, Self::Gpu | Self::Cuda)
    }

    /// Why this machine cannot run it. The CPU is asked, since a driver that wrongly refuses one must fail.
    pub fn obstacle(self) -> Option<String> {
        #[cfg(target_arch = "x86_64")]
        let (avx2, avx512) = {
            use std::is_x86_feature_detected as has;
            let avx2 = has!("avx2") && has!("fma") && has!("f16c") && has!("bmi2");
            (avx2, avx2 && has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl"))
        };
        #[cfg(not(target_arch = "x86_64"))]
        let (avx2, avx512) = (false, false);
        (self == Self::Avx2 && !avx2 || self == Self::Avx512 && !avx512).then(|| format!("this CPU lacks {self}"))
    }
}

/// Which of a kernel's variants run. Those named after a challenger of the tuner run it from the first launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Variant {
    /// Nothing is forced.
    Default,
    /// Tiles that the cost model seldom picks.
    Arbitrary,
    Streaming,
    Scalar,
    Vector,
    Refilled,
    Masked,
    Components,
    Narrow,
    Prefetching,
    Specialized,
    Iterations,
    Unrolled,
    Larger,
    Smaller,
    /// Several scalar work-items at a time.
    Interleaved,
    /// Other code on each launch: a challenger that loses, and then two that win and build on each other.
    Changing,
    /// What a debugger gets of a build with `-g`.
    Stepping,
}

impl Variant {
    pub fn all() -> &'static [Self] {
        Self::value_variants()
    }
}

/// Displays a value as it is written on the command line.
macro_rules! display_as_argument {
    ($($name:ty),*) => {$(
        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.pad(self.to_possible_value().ok_or(fmt::Error)?.get_name())
            }
        }
    )*};
}

display_as_argument!(BackEnd, Variant, crate::producer::Producer);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Configuration {
    pub back_end: BackEnd,
    pub variant: Variant,
}

impl Configuration {
    /// A back end with each of these variants. A GPU has only the default, but NVIDIA's are also specialized.
    pub fn each(back_end: BackEnd, variants: &[Variant]) -> impl Iterator<Item = Self> {
        let variants = if back_end == BackEnd::Gpu { &[Variant::Default] } else { variants };
        let exists = move |variant: &&Variant| {
            back_end != BackEnd::Cuda || matches!(variant, Variant::Default | Variant::Specialized)
        };
        variants.iter().filter(exists).map(move |&variant| Self { back_end, variant })
    }

    /// The settings that select it.
    pub fn environment(self) -> impl Iterator<Item = (&'static str, String)> {
        let isa = if self.back_end.is_gpu() { String::new() } else { self.back_end.to_string() };
        let (tiles, steps) = match self.variant {
            Variant::Default | Variant::Stepping => ("", String::new()),
            Variant::Arbitrary => ("arbitrary", String::new()),
            Variant::Interleaved => ("", "scalar+larger".to_owned()),
            Variant::Changing => ("", "specialized+vector:lose,prefetching,unrolled+smaller".to_owned()),
            challenger => ("", challenger.to_string()),
        };
        let devices = (self.back_end == BackEnd::Cuda).then(|| ("WEFT_DEVICES", "cuda".to_owned()));
        let debugger = if self.variant == Variant::Stepping { "1" } else { "" };
        [
            ("WEFT_ISA", isa),
            ("WEFT_TILES", tiles.to_owned()),
            ("WEFT_TUNER", steps),
            ("WEFT_DEBUGGER", debugger.to_owned()),
        ]
        .into_iter()
        .chain(devices)
    }
}

impl fmt::Display for Configuration {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "--isa {} --variant {}", self.back_end, self.variant)
    }
}
