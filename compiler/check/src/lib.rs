//! Rewrites a kernel so that a checker sees all that it does with memory, and decides when each work-item runs.
//!
//! ```c
//! tile[lid] = in[gid];                    at = read(site 0, object `in`, &in[gid]);    value = *at;
//! barrier(CLK_LOCAL_MEM_FENCE);     =>    at = write(site 1, object `tile`, &tile[lid]);  *at = value;
//! ...                                     item.paused_at = 1;  // It goes on when the checker says so.
//! ```
//!
//! `read` and `write` are *routines* of the checker. They return the address that they were given if the access is
//! valid, and that of a harmless place if it is not. The steps are:
//!
//! 1. [`flatten`] inlines every call and moves variables to registers, without losing any access that could be wrong.
//!    On the way, [`members`] marks the addresses that leave a structure's member.
//! 2. [`provenance`] finds the object that each address was derived from. An index that is too large is then out of
//!    bounds even if it lands in another buffer.
//! 3. [`definedness`] finds the values that may come from memory that was never written.
//! 4. [`instrument`] adds the calls, and [`pauses`] makes a work-item stop at each barrier and collective.
//!
//! The result is an ordinary kernel that has no ids, barriers or local memory, and is compiled like any other. All that
//! it shares with the checker is in [`interface`].

mod definedness;
mod flatten;
mod instrument;
pub mod interface;
mod members;
mod notes;
mod objects;
mod pauses;
mod provenance;
mod variables;

use interface::Tables;
use weft_ir::{Func, Module};
use weft_spirv::ArgumentKind;

/// Replaces `entry`, which was lowered with [notes](weft_lower::notes). Unless it is `strict`, the checks allow for the
/// idioms that the language forbids but every implementation supports.
pub fn instrument(
    module: &mut Module,
    entry: Func,
    arguments: &[ArgumentKind],
    strict: bool,
) -> Result<Tables, weft_opt::Error> {
    let _mode = weft_builtins::FloatMode::standard();
    let (mut kernel, notes) = flatten::flatten(module, entry)?;
    let tables = instrument::instrument(&mut kernel, module, &notes, arguments, strict);
    module[entry] = kernel;
    Ok(tables)
}
