//! The text form. Printing and parsing agree, and printing renumbers values and blocks in reverse postorder.
//!
//! ```text
//! global $table constant size 8 align 4 bytes 0100000002000000
//!
//! function @pick -> i32 inline {
//!   slot s0 size 16 align 4
//! b0(v0: i64):
//!   v1: i64 = global $table
//!   v2: i64 = ptr_add v1, v0
//!   v3: i32 = load.constant.u8 v2
//!   v4: bool = eq v3, 0:i32
//!   branch v4, b1(7:i32), b1(v3)
//! b1(v5: i32):
//!   return v5
//! }
//! ```
//!
//! A vector type is `f32x16`. Constants stand in place, as `-1:i32`, `0.5:f32x4`, `0x7fc00000:f32` or
//! `<0 1 2 3>:i32x4`. A name that is not a plain word is quoted, and `;` starts a comment. The format `{:#}`
//! adds each instruction's location as one.

mod mnemonic;
mod parse;
mod print;

pub use parse::ParseError;
