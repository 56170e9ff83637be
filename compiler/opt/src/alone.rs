//! Removes what a work-item that is alone in its group has no use for.
//!
//! Libraries often give a CPU their GPU's kernel, with a local size of 1:
//!
//! ```c
//! partial[get_local_id(0)] = sum;
//! barrier(CLK_LOCAL_MEM_FENCE);
//! if (get_local_id(0) == 0) out[get_group_id(0)] = partial[0];
//! ```
//!
//! Without the barrier, the sweep hands `sum` straight to the last line. Nothing reads local memory then, so its stores go too.
//! What is left never notices its work-group, so neighbouring groups can share a vector.
//!
//! **It assumes that [`Known`](crate::Known) bounds every local size by 1.** `tests/jit/assumptions.rs` launches a kernel both ways.

use weft_ir::*;

/// Also asks for the global size in place of the number of groups, which is the same.
pub fn remove_barriers(func: &mut Function) -> bool {
    for inst in func.values.values_mut() {
        if let Op::Query(Query::Axis(axis @ Axis::NumGroups, _)) = &mut inst.op {
            *axis = Axis::GlobalSize;
        }
    }
    remove(func, |op| op == Op::Barrier)
}

pub fn remove_unread_local_stores(func: &mut Function) -> bool {
    let is_store = |op: Op| matches!(op, Op::Store(access) if access.space == Space::Local);
    let may_read = |mut op: Op| match op {
        Op::Call(_) | Op::CallHost | Op::Marker(_) => true,
        Op::Store(_) => false,
        _ => op.spaces_mut().into_iter().flatten().any(|space| matches!(space, Space::Local | Space::Generic)),
    };
    !func.insts().any(|inst| may_read(func[inst].op)) && remove(func, is_store)
}

/// Takes out instructions without results, and says whether there were any.
fn remove(func: &mut Function, is_unwanted: impl Fn(Op) -> bool) -> bool {
    let found = func.insts().any(|inst| is_unwanted(func[inst].op));
    for block in func.blocks.values_mut() {
        block.insts.retain(|&inst| !is_unwanted(func.values[inst].op));
    }
    found
}
