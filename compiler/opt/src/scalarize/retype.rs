//! Has a load or a store take the type that its vector is reinterpreted as, or from.
//!
//! ```text
//! v1: i8x16 = load v0
//! v2: i32x4 = reinterpret v1     =>    v2: i32x4 = load v0
//! ```
//!
//! Once vectors are split or widened, a `reinterpret` takes shifts for each lane.

use weft_ir::analysis::{Cfg, use_counts};
use weft_ir::*;

pub fn retype_accesses(func: &mut Function, form: Form) {
    if func.is_declaration() || !func.insts().any(|inst| func[inst].op == Op::Reinterpret) {
        return;
    }
    let cfg = Cfg::new(func);
    let uses = use_counts(func, &cfg);
    // A vector that is split takes an access for each lane.
    let is_no_worse = |new: Type, old: Type| new.lanes <= old.lanes || form.has_type(new.of(Scalar::I32));
    let mut renames = Renames::default();
    for block in cfg.order {
        let mut insts = std::mem::take(&mut func[block].insts);
        insts.retain(|&inst| match (func[inst].op, &func[inst].args[..]) {
            (Op::Reinterpret, &[loaded])
                if matches!(func[loaded].op, Op::Load(access) if !access.volatile)
                    && uses[loaded] == 1
                    && is_no_worse(func.ty(inst), func.ty(loaded)) =>
            {
                func[loaded].ty = func.ty(inst);
                renames.insert(inst, loaded);
                false
            }
            (Op::Store(access), &[_, stored]) if !access.volatile && func[stored].op == Op::Reinterpret => {
                let source = func[stored].args[0];
                if is_no_worse(func.ty(source), func.ty(stored)) {
                    func[inst].args[1] = source;
                }
                true
            }
            _ => true,
        });
        func[block].insts = insts;
    }
    func.rename(&renames);
}
