//! Turns a kernel into one function with few variables in memory, in which every access of the source still stands.
//!
//! The optimizer would drop a load whose value is not used, and take unwritten memory for zeros. So before it sees the
//! kernel, each access is made `volatile`, and each slot is passed to a note, which keeps it in memory until
//! [`variables`](crate::variables) lets it go. An access that is not `volatile` afterwards
//! [only moves](crate::interface::Access::only_moves) bytes.

use crate::members;
use crate::notes::{Note, Notes};
use crate::variables::promote;
use weft_ir::analysis::{Cfg, use_counts};
use weft_ir::*;

/// The library's functions that ask which work-item runs them, and so are treated as part of the kernel.
const IMAGE_BLOCKS: [&str; 2] = ["__weft_image_block_read", "__weft_image_block_write"];
/// A round frees the variables that one more level of pointers led to.
const MAX_ROUNDS: usize = 16;

pub fn flatten(module: &mut Module, entry: Func) -> Result<(Function, Notes), weft_opt::Error> {
    let notes = Notes::declare(module);
    for func in IMAGE_BLOCKS.map(|name| module.function(name)).into_iter().flatten() {
        weft_builtins::define(module, func);
    }
    // With its parameters in registers, a function is pruned for its arguments as it is inlined.
    for func in module.reachable(entry) {
        let mut body = module[func].clone();
        protect(&mut body, module, &notes);
        promote(&mut body, &notes);
        module[func] = body;
    }
    let mut kernel = weft_opt::inline_everything(module, entry)?;
    promote_all(&mut kernel, &notes);
    // Pointers are in registers by now, and the notes on members have kept their structures in memory.
    if members::mark_strays(&mut kernel, &notes) {
        weft_opt::clean_up(&mut kernel);
        promote_all(&mut kernel, &notes);
    }
    Ok((kernel, notes))
}

fn promote_all(kernel: &mut Function, notes: &Notes) {
    for _ in 0..MAX_ROUNDS {
        if !promote(kernel, notes) {
            break;
        }
        weft_opt::clean_up(kernel);
    }
}

fn protect(func: &mut Function, module: &Module, notes: &Notes) {
    // These have a note, or are for the library to write its results to.
    let mut passed = EntitySet::new();
    for inst in func.insts() {
        if matches!(func[inst].op, Op::Call(callee) if module[callee].is_declaration())
            && notes.of(func, inst) != Some(Note::Member)
        {
            passed.extend(func[inst].args.iter().copied());
        }
    }
    let moved = lanes_kept_by_stores(func);
    for block in func.blocks.keys() {
        let insts = std::mem::take(&mut func[block].insts);
        let mut b = Builder::new(func, block);
        for inst in insts {
            let Inst { mut op, location, .. } = b.func[inst];
            b.location = location;
            if let Op::Load(access) | Op::Store(access) = &mut op
                && access.space != Space::Launch
            {
                if access.volatile && access.space != Space::Private {
                    let address = b.func[inst].args[0];
                    notes.emit(&mut b, Note::Volatile, Type::VOID, &[address]);
                }
                access.volatile |= !moved.contains(inst);
            }
            b.func[inst].op = op;
            b.func[block].insts.push(inst);
            if matches!(op, Op::Slot(_)) && !passed.contains(inst) {
                notes.emit(&mut b, Note::Temporary, Type::VOID, &[inst]);
            }
        }
    }
}

/// The loads that serve only to store a vector again with some lanes changed, as `v.x = 1` does.
fn lanes_kept_by_stores(func: &Function) -> EntitySet<Value> {
    let uses = use_counts(func, &Cfg::new(func));
    let mut loads = EntitySet::new();
    for store in func.insts().filter(|&inst| matches!(func[inst].op, Op::Store(_))) {
        let [address, value] = [0, 1].map(|position| func[store].args[position]);
        if func.ty(value).is_vector() && matches!(func[value].op, Op::Insert(_) | Op::Shuffle(_) | Op::Select) {
            let is_old = |&old: &Value| matches!(func[old].op, Op::Load(_)) && func[old].args[0] == address;
            loads.extend(func[value].args.iter().copied().filter(is_old).filter(|&old| uses[old] == 1));
        }
    }
    loads
}
