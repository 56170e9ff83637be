//! How much code an instruction stands for, which is what budgets for inlining and unrolling count.

use weft_ir::*;

/// About the size of a math function's common path.
const LIBRARY_CALL: usize = 32;

/// The scalar instructions that an instruction in source form comes to.
pub fn scalar_size(func: &Function, inst: Value) -> usize {
    let lanes = usize::from(func.data_type(inst).lanes);
    match func[inst].op {
        Op::Splat | Op::Extract(_) | Op::Insert(_) | Op::Shuffle(_) | Op::Cast(..) => 0,
        Op::CallEach(_) => LIBRARY_CALL * lanes,
        Op::Permute => usize::from(func.ty(func[inst].args[0]).lanes) * lanes,
        _ => lanes,
    }
}

/// With its terminator.
pub fn block_size(func: &Function, block: Block) -> usize {
    1 + func[block].insts.iter().map(|&inst| scalar_size(func, inst)).sum::<usize>()
}
