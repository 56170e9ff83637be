//! Turns group form into legal form: everything that a back end needs and that is not instruction selection.
//!
//! One sweep does two jobs. `split` cuts logical vectors into registers, and hands each instruction on one register
//! to `emit`, which asks the target about it and has `expand` rewrite it if the target refuses. Expansions go through
//! `emit` too, so each may use any simpler operation and is still right for every target.
//!
//! The result may hold dead and repeated instructions, which the clean-up after this pass removes.

mod emit;
mod expand;
mod halves;
mod lookup;
mod required;
mod shuffle;
mod split;
mod term;

pub use required::is_required;
use weft_ir::{Function, Target, Type};

pub fn legalize(function: &mut Function, target: &dyn Target) {
    if function.is_declaration() {
        return;
    }
    let emitter = emit::Emitter::new(std::mem::replace(function, Function::new("", Type::VOID)), target);
    split::split(&emitter);
    *function = emitter.finish();
}
