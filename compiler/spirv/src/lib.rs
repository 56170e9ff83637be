//! SPIR-V modules for OpenCL: reading, reflection, writing, linking, specialization, and adaptation to a driver.
//!
//! A [`Module`] keeps its words and an index into them. Reading checks what any consumer relies on: that each
//! instruction has its operands, that each id is defined once, and that types are finite. It is not a validator, since
//! widely used compilers emit modules that validators reject; whoever follows an id must expect it to be wrong.

mod adapt;
mod blocks;
pub mod debug;
mod evaluate;
mod grammar;
mod link;
mod module;
mod quote;
mod reflect;
mod specialize;
mod types;
mod variables;
mod write;

pub use adapt::{Adaptation, IntegerPointers, adapt};
pub use blocks::BlockOperands;
pub use grammar::Inst;
pub use link::link;
pub use module::{Linkage, Module};
pub use quote::Quote;
pub use reflect::{Argument, ArgumentKind, Kernel};
pub use specialize::SpecConstant;
pub use spirv::{self, AccessQualifier, Capability, Dim, StorageClass};
pub use types::{Image, Kind, Member, Type};
pub use variables::HostVariable;
pub use write::{MOST_OPERANDS, Section, Words, Writer};

/// The name of a result. Zero is none.
pub type Id = u32;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("invalid SPIR-V: {0}")]
    Invalid(String),
    #[error("{0} is not supported")]
    Unsupported(String),
    #[error("`{0}` is defined more than once")]
    Duplicate(String),
    #[error("`{0}` is used but not defined")]
    Undefined(String),
    #[error("the module has no specialization constant {id} of {size} bytes")]
    SpecConstant { id: u32, size: usize },
}

/// An [`Error::Invalid`], from the arguments of `format!`.
#[macro_export]
macro_rules! invalid {
    ($($message:tt)*) => { $crate::Error::Invalid(format!($($message)*)) };
}

/// An [`Error::Unsupported`], from the arguments of `format!`.
#[macro_export]
macro_rules! unsupported {
    ($($message:tt)*) => { $crate::Error::Unsupported(format!($($message)*)) };
}
