//! From source form to scalar form, or to component form: the passes that discard what a CPU's vectorizer does not need.
//!
//! Each changes the types of a function's parameters and of its calls' arguments in the same way, so functions still fit
//! each other once all have been through it. The results need a clean-up.

mod gather_lanes;
mod retype;
mod split;
mod whole_calls;
mod widen;

pub use gather_lanes::gather_lanes;
pub use split::split_vectors;
pub use whole_calls::keep_calls_whole;
pub use widen::widen;

use weft_ir::*;

/// Runs all that a function needs to be in `form`. Returns false if it has only lost its alignments, and so is as optimized as it was.
pub fn scalarize(func: &mut Function, form: Form) -> bool {
    for inst in func.values.values_mut().filter(|_| form != Form::Thread) {
        if let Op::Load(access) | Op::Store(access) = &mut inst.op {
            *access = access.unaligned();
        }
    }
    let mut values = func.blocks.values().flat_map(|block| block.params.iter().chain(&block.insts));
    let passes_vectors = |value: Value| {
        let is_call = matches!(func[value].op, Op::Call(_));
        is_call && func[value].args.iter().any(|&arg| func.ty(arg).is_vector())
    };
    let takes_vectors = !func.is_declaration() && func.params().iter().any(|&param| func.ty(param).is_vector());
    if !func.result.is_narrow()
        && !takes_vectors
        && values.all(|&value| form.objection(func, value).is_none() && !passes_vectors(value))
    {
        return false;
    }
    erase_casts(func);
    // A GPU cannot load a word from an address that suits only bytes.
    if form != Form::Thread {
        retype::retype_accesses(func, form);
    }
    split_vectors(func, form);
    widen(func);
    true
}

/// For a machine on which a pointer has the same bits in every address space.
pub fn erase_casts(func: &mut Function) {
    let mut renames = Renames::default();
    for block in func.blocks.values_mut() {
        block.insts.retain(|&inst| {
            let Inst { op: Op::Cast(..), ref args, .. } = func.values[inst] else { return true };
            renames.insert(inst, args[0]);
            false
        });
    }
    func.rename(&renames);
}

/// The blocks that can run, in reverse postorder. The others are emptied, so that they keep no value of an old type.
fn live_blocks(func: &mut Function) -> Vec<Block> {
    let cfg = analysis::Cfg::new(func);
    for (_, data) in func.blocks.iter_mut().filter(|&(block, _)| !cfg.is_reachable(block)) {
        (data.params, data.insts, data.terminator) = (Vec::new(), Vec::new(), Terminator::Fault(Fault::Unreachable));
    }
    cfg.order
}
