//! Weft's SSA intermediate representation, shared by every pass and back end.
//!
//! One IR serves three stages, each a subset of what the types can spell:
//!
//! 1. **Work-item form**, from SPIR-V. Every value is a scalar: OpenCL's vectors and structs are already taken
//!    apart. A function describes one work-item and may query its position, wait at barriers and own [`Slot`]s.
//! 2. **Group form**, from the vectorizer. A function runs many work-items, one per lane of vectors whose width is
//!    logical. Queries, barriers, collectives, slots and globals are gone; see [`Op::is_work_item_only`].
//! 3. **Legal form**, for a back end. Every vector fills exactly one register; see [`Target`].
//!
//! As in WebAssembly, integers narrower than 32 bits and halves exist only in memory and as bits in an `i32`, and
//! an address is an `i64`. Every operation is total: none traps, and none has an undefined result.

pub mod analysis;
mod builder;
pub mod eval;
mod function;
mod module;
mod names;
mod op;
mod target;
mod text;
mod types;
mod verify;

pub use builder::{Builder, fold};
pub use cranelift_entity::{EntityRef, EntitySet, PrimaryMap, SecondaryMap, packed_option::PackedOption};
pub use function::*;
pub use module::*;
pub use op::*;
pub use target::{Code, CodegenError, Target};
pub use text::ParseError;
pub use types::{Scalar, Type};
pub use verify::VerifyError;
