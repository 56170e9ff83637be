//! The order of the passes. A clean-up follows only those that changed something.

use crate::Error;
use crate::bulk::expand_copies;
use crate::if_convert::if_convert;
use crate::inline::{Define, Inliner, Policy};
use crate::known::Known;
use crate::loops::{end_covered_loops, fold_retries, optimize_loops, reroll, rotate_covered_loops, unroll};
use crate::promote::{make_tables, promote_slots, select_elements};
use crate::rebase::rebase_pointers;
use crate::simplify::Form;
use crate::spaces::infer_spaces;
use crate::sweep::rebuild;
use crate::thread::thread_jumps;
use weft_ir::*;

/// A round frees the slots that one more level of pointers led to.
const MAX_PROMOTIONS: usize = 12;
/// A round unrolls the loops whose counts the last one made constant.
const MAX_UNROLLINGS: usize = 3;

/// Optimizes a kernel, and the functions that it still calls afterwards. `define` is asked for the body of a
/// declaration when a call to it turns out to be reachable.
///
/// Afterwards these have no `copy` or `fill` and only natural loops, and only the kernel has barriers, collectives,
/// queries, arguments and local variables.
pub fn optimize_kernel(module: &mut Module, entry: Func, known: &Known, define: &mut Define) -> Result<(), Error> {
    let mut inliner = Inliner::new(module, known, define, Policy::Kernel);
    let mut pending = vec![entry];
    let mut seen = EntitySet::new();
    while let Some(next) = pending.pop() {
        if inliner.module[next].is_declaration() || !seen.insert(next) {
            continue;
        }
        let mut passes = Passes::simplify(inliner.inline_into(next)?, inliner.module, known, next == entry);
        for pass in [
            make_tables,
            |func: &mut _, _: &mut _| select_elements(func),
            |func: &mut _, _: &mut _| expand_copies(func),
            |func: &mut _, _: &mut _| fold_retries(func),
        ] {
            if passes.apply(pass) {
                passes.free_slots();
            }
        }
        passes.end_grid_strides();
        passes.apply(|func, _| optimize_loops(func, known));
        passes.apply(|func, _| reroll(func));
        let func = passes.func;
        pending.extend(
            func.insts().filter_map(|inst| if let Op::Call(callee) = func[inst].op { Some(callee) } else { None }),
        );
        inliner.replace(next, func);
    }
    Ok(())
}

/// Simplifies each function and inlines small helpers, so that a kernel has less to do for each that it calls.
pub fn optimize_library(module: &mut Module) {
    let (known, mut define) = (Known::default(), |_: &mut Module, _| false);
    let mut inliner = Inliner::new(module, &known, &mut define, Policy::Library);
    for next in inliner.module.functions.keys() {
        if !inliner.module[next].is_declaration()
            && let Ok(func) = inliner.inline_into(next)
        {
            let func = Passes::simplify(func, inliner.module, &known, false).func;
            inliner.replace(next, func);
        }
    }
}

struct Passes<'a> {
    func: Function,
    module: &'a mut Module,
    known: &'a Known,
    is_kernel: bool,
}

impl<'a> Passes<'a> {
    /// The passes that suit a library function as well as a kernel.
    fn simplify(func: Function, module: &'a mut Module, known: &'a Known, is_kernel: bool) -> Self {
        check(&func);
        let mut this = Self { func, module, known, is_kernel };
        this.free_slots();
        if this.apply(|func, _| thread_jumps(func)) {
            this.apply(|func, _| if_convert(func));
        }
        for _ in 0..MAX_UNROLLINGS {
            if !this.apply(|func, _| unroll(func, known.is_hot)) {
                break;
            }
            this.free_slots();
        }
        this
    }

    /// Runs a pass that says whether it changed anything.
    fn apply(&mut self, pass: impl FnOnce(&mut Function, &mut Module) -> bool) -> bool {
        let changed = pass(&mut self.func, self.module);
        if changed {
            check(&self.func);
            rebuild(&mut self.func, Some(self.module), self.known, Form::Free);
            check(&self.func);
        }
        changed
    }

    fn end_grid_strides(&mut self) {
        let known = self.known;
        if known.has_covered_strides() {
            self.apply(|func, _| rotate_covered_loops(func, known));
            if self.apply(|func, _| end_covered_loops(func, known)) {
                self.free_slots();
            }
        }
    }

    /// If-conversion belongs here as it turns a choice between two slots into a `select`, which loads see through.
    fn free_slots(&mut self) {
        let Self { known, is_kernel, .. } = *self;
        for _ in 0..MAX_PROMOTIONS {
            let mut promoted = false;
            let changed = self.apply(|func, module| {
                promoted = promote_slots(func);
                promoted || (infer_spaces(func, module, known, is_kernel) | if_convert(func)) || rebase_pointers(func)
            });
            if !changed || (!promoted && self.func.slots.is_empty()) {
                break;
            }
        }
    }
}

fn check(func: &Function) {
    if cfg!(debug_assertions)
        && let Err(error) = func.verify()
    {
        panic!("a pass broke a function: {error}");
    }
}
