//! The choice of a back end.

use crate::Error;
use std::sync::LazyLock;
use weft_ir::BackEnd;

/// The crates that offer back ends, from the best down. One is not started if an earlier one serves.
const OFFERS: [fn() -> Vec<BackEnd>; 2] = [weft_x86::back_ends, weft_cranelift::back_ends];

#[derive(Clone, Copy)]
pub struct Isa(pub(crate) &'static BackEnd);

fn offered() -> impl Iterator<Item = BackEnd> {
    OFFERS.into_iter().flat_map(|offer| offer())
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
        offered().map(|back_end| back_end.name).collect()
    }

    /// `wanted` is a value of `WEFT_ISA`.
    pub fn named(wanted: &str) -> Result<Self, Error> {
        let found = offered().find(|back_end| wanted.is_empty() || wanted == back_end.name);
        found.map(|back_end| Self(Box::leak(Box::new(back_end)))).ok_or_else(|| {
            Error::Build(format!("WEFT_ISA is {wanted:?}, but this CPU runs only {}", Self::usable().join(", ")))
        })
    }

    pub fn name(self) -> &'static str {
        self.0.name
    }

    pub fn vector_bytes(self) -> u32 {
        self.0.target.description().register_bytes()
    }

    pub fn has_fma(self) -> bool {
        self.0.target.description().has_fma
    }

    pub fn can_disassemble(self) -> bool {
        self.0.target.disassembler().is_some()
    }

    /// For kernels that require none.
    pub fn sub_group_size(self) -> u32 {
        self.0.target.lanes().max(8).into()
    }
}
