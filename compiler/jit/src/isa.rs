//! The choice of a back end.

use crate::Error;
use std::sync::LazyLock;
use weft_cranelift::Cranelift;
use weft_ir::Target;
use weft_x86::Wide;

#[derive(Clone, Copy)]
pub struct Isa {
    name: &'static str,
    pub(crate) target: &'static dyn Target,
    /// The CPU features that its code may use.
    pub(crate) features: &'static str,
}

/// Gives `None` if this CPU cannot run the back end.
type Make = fn() -> Option<(Box<dyn Target>, String)>;

/// From the best down.
const BACK_ENDS: [(&str, Make); 4] = [
    ("avx512", || Wide::avx512().map(wide)),
    ("avx2", || Wide::avx2().map(wide)),
    ("simd128", || Some(cranelift(Cranelift::simd128()))),
    ("scalar", || Some(cranelift(Cranelift::scalar()))),
];

fn wide(target: Wide) -> (Box<dyn Target>, String) {
    (Box::new(target), format!("{target:?}"))
}

fn cranelift(target: Cranelift) -> (Box<dyn Target>, String) {
    (Box::new(target), target.features().join(" "))
}

impl Isa {
    /// The one that `WEFT_ISA` names, or else the best that the CPU's feature bits allow.
    pub fn selected() -> Result<Self, Error> {
        static SELECTED: LazyLock<Result<Isa, Error>> =
            LazyLock::new(|| Isa::named(&std::env::var_os("WEFT_ISA").unwrap_or_default().to_string_lossy()));
        SELECTED.clone()
    }

    /// The names of those that this CPU can run.
    pub fn usable() -> Vec<&'static str> {
        BACK_ENDS.iter().filter_map(|(name, make)| make().map(|_| *name)).collect()
    }

    /// `wanted` is a value of `WEFT_ISA`.
    pub fn named(wanted: &str) -> Result<Self, Error> {
        let mut allowed = BACK_ENDS.iter().filter(|(name, _)| wanted.is_empty() || wanted == *name);
        let made = |&(name, make): &(&'static str, Make)| {
            make().map(|(target, features)| Isa { name, target: Box::leak(target), features: features.leak() })
        };
        allowed.find_map(made).ok_or_else(|| {
            Error::Build(format!("WEFT_ISA is {wanted:?}, but this CPU runs only {}", Self::usable().join(", ")))
        })
    }

    /// Whether all of its code gives the same bits when the CPU flushes denormals. Cranelift's does not: where it
    /// sees fit, it makes a `select` into a minimum, which flushes.
    pub(crate) fn may_flush_denormals(self) -> bool {
        self.target.lanes() >= 8
    }

    /// The memory that compiling takes at its peak, for each instruction of a large kernel.
    pub(crate) fn bytes_per_instruction(self) -> usize {
        if self.target.lanes() >= 8 { 400 } else { 1200 }
    }

    /// A back end that gives the same bits with registers of half the width, or else this one.
    pub(crate) fn narrow_target(self) -> &'static dyn Target {
        static AVX2: LazyLock<Option<Wide>> = LazyLock::new(Wide::avx2);
        AVX2.as_ref().filter(|narrow| 2 * narrow.lanes() == self.target.lanes()).map_or(self.target, |narrow| narrow)
    }

    pub fn name(self) -> &'static str {
        self.name
    }

    pub fn vector_bytes(self) -> u32 {
        4 * u32::from(self.target.lanes())
    }

    pub fn has_fma(self) -> bool {
        self.target.description().has_fma
    }

    pub(crate) fn saturates_conversions(self) -> bool {
        self.target.description().saturates_conversions
    }

    /// For kernels that require none.
    pub fn sub_group_size(self) -> u32 {
        self.target.lanes().max(8).into()
    }
}
