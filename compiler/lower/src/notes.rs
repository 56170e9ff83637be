//! What a checker must know of the source, and no optimizer needs.
//!
//! With [`Options::notes`](crate::Options::notes), each such fact becomes a call to a declaration of one of these names.
//! No pass removes or moves a call, so a note stays just ahead of the instruction that it is about. Nothing defines
//! these functions: whoever asks for notes must take them out.

use crate::body::Body;
use crate::builtins::{order_of, scope_of};
use crate::number::Number;
use weft_ir::{Binary, Op, Ordering, Type, Value};
use weft_spirv::spirv::Decoration;
use weft_spirv::{Id, Result};

/// `[slot]` holds a variable of the source, which is yet to be written. The variable's name follows this prefix.
pub const VARIABLE: &str = "#variable:";
/// `[semantics]`: SPIR-V's bits for the memory that the next barrier orders. The barriers within collectives have none.
pub const BARRIER_FLAGS: &str = "#barrier_flags";
/// The next barrier is within a collective of OpenCL C, which passes values and orders no memory. SYCL's do order it.
pub const ONLY_VALUES: &str = "#only_values";
/// All work-items of the sub-group must reach the next operation.
pub const WHOLE_SUB_GROUP: &str = "#whole_sub_group";
/// `[scope, semantics]` of the next atomic, as SPIR-V has them. They may be constants only once calls are inlined.
pub const ATOMIC: &str = "#atomic";
/// In place of that: the next atomic is of OpenCL C, and names no order and no memory, as those of OpenCL 1.x do not.
pub const LEGACY_ATOMIC: &str = "#legacy_atomic";
/// `[address, size]`: gives `address`, which is that of a part of an object. What is derived from the result must stay
/// within the part's `size`. A size of zero lifts that limit.
pub const MEMBER: &str = "#member";

/// What the operands of an [`ATOMIC`] stand for.
pub fn ordering(scope: u64, semantics: u64) -> Ordering {
    Ordering::new(order_of(semantics), scope_of(scope))
}

impl Body<'_, '_> {
    /// A compare-exchange has a second semantics, for when it fails.
    pub(crate) fn note_atomic(&mut self, scope: Id, semantics: [Id; 2]) -> Result<()> {
        if self.program.is_opencl_c && matches!(self.spirv.integer(semantics[0]), Ok(0)) {
            self.note(LEGACY_ATOMIC, &[]);
        } else if self.program.options.notes {
            let [scope, one, other] =
                [scope, semantics[0], semantics[1]].map(|id| self.integer(id, Number::I32, false));
            let semantics = self.b.binary(Binary::Or, one?, other?);
            self.note(ATOMIC, &[scope?, semantics]);
        }
        Ok(())
    }

    /// `address` is that of the pointer `id`, which OpenCL C's front end may have confined to a member.
    pub(crate) fn note_member(&mut self, id: Id, address: Value) -> Value {
        let size = self.program.options.notes.then(|| self.spirv.decoration(id, Decoration::MaxByteOffset));
        let Some(size) = size.flatten() else { return address };
        let args = [address, self.b.int(Type::I64, size.into())];
        self.b.inst(Op::Call(self.program.external(MEMBER, Type::I64)), Type::I64, &args)
    }

    pub(crate) fn note(&mut self, name: &str, args: &[Value]) {
        if self.program.options.notes {
            let func = self.program.external(name, Type::VOID);
            self.b.inst(Op::Call(func), Type::VOID, args);
        }
    }
}
