//! The order of the passes. A clean-up follows only those that changed something.

use crate::Error;
use crate::alone::{remove_barriers, remove_unread_local_stores};
use crate::bulk::expand_copies;
use crate::if_convert::if_convert;
use crate::inline::{Define, Inliner, Policy};
use crate::known::Known;
use crate::loops::{Unrolled, end_covered_loops, fold_retries, optimize_loops, reroll, rotate_covered_loops, unroll};
use crate::promote::{make_tables, promote_slots, select_elements};
use crate::rebase::rebase_pointers;
use crate::scalarize::{gather_lanes, keep_calls_whole, scalarize};
use crate::simplify::Rules;
use crate::spaces::infer_spaces;
use crate::sweep::rebuild;
use crate::thread::thread_jumps;
use weft_ir::*;

/// A round frees the slots that one more level of pointers led to.
const MAX_PROMOTIONS: usize = 12;
/// A round unrolls the loops whose counts the last one made constant.
const MAX_UNROLLINGS: usize = 3;

/// What another run of the optimizer could do otherwise.
#[derive(Clone, Copy, Debug, Default)]
pub struct Findings {
    /// See [`Known::keeps_array_loops`].
    pub unrolled_array_loops: bool,
}

/// Optimizes a kernel in source form, and the functions that it still calls afterwards; the others lose their bodies.
/// `define` is asked for the body of a declaration when a call to it turns out to be reachable.
///
/// Afterwards there are only natural loops, and only the kernel has barriers, collectives, queries, arguments and local
/// variables.
pub fn optimize_kernel(
    module: &mut Module,
    entry: Func,
    known: &Known,
    define: &mut Define,
) -> Result<Findings, Error> {
    let inliner = Inliner::new(module, known, define, Policy::Kernel);
    let mut findings = Findings::default();
    rewrite_reachable(inliner, entry, |inliner, func| {
        let mut passes = Passes::new(inliner.inline_into(func)?, inliner.module, known, Stage::Source);
        let is_alone = known.is_alone_in_group();
        passes.apply(|func, _| is_alone && remove_barriers(func));
        passes.simplify();
        passes.apply(|body, _| is_alone && func == entry && remove_unread_local_stores(body));
        passes.optimize_loops();
        findings.unrolled_array_loops |= passes.unrolled_array_loops;
        Ok(passes.func)
    })?;
    Ok(findings)
}

/// Takes an [optimized](optimize_kernel) kernel to scalar, component or thread `form`, with no short `copy` or `fill` left,
/// and optimizes what that uncovers. A kernel that only ever had scalars of 32 and 64 bits has little to do here.
pub fn scalarize_kernel(
    module: &mut Module,
    entry: Func,
    form: Form,
    known: &Known,
    define: &mut Define,
) -> Result<(), Error> {
    let mut unchanged = EntitySet::new();
    for func in module.reachable(entry) {
        let had_calls =
            form == Form::Components && !module[func].is_declaration() && keep_calls_whole(module, func, define);
        unchanged.extend((!(scalarize(&mut module[func], form) | had_calls)).then_some(func));
    }
    let mut define = |module: &mut Module, func: Func| {
        let is_defined = define(module, func);
        scalarize(&mut module[func], form);
        is_defined
    };
    // A math function of a vector has just become calls.
    let inliner = Inliner::new(module, known, &mut define, Policy::NewCalls);
    rewrite_reachable(inliner, entry, |inliner, func| {
        let mut changed = !unchanged.contains(func);
        let body = if changed { inliner.inline_into(func)? } else { inliner.module[func].clone() };
        let mut passes = Passes::new(body, inliner.module, known, Stage::Scalar { form, is_kernel: func == entry });
        changed |= passes.apply(|body, module| infer_spaces(body, module, known, func == entry));
        if changed {
            passes.simplify();
        }
        for pass in [
            make_tables,
            |func: &mut _, _: &mut _| select_elements(func),
            |func: &mut _, _: &mut _| expand_copies(func),
        ] {
            if passes.apply(pass) {
                passes.free_slots();
                changed = true;
            }
        }
        if changed {
            passes.optimize_loops();
        }
        if form == Form::Scalar {
            passes.apply(|func, _| reroll(func));
        } else if form == Form::Components {
            // Promoting a vector that is also read as another type may have brought in a `reinterpret`.
            if scalarize(&mut passes.func, form) | gather_lanes(&mut passes.func) {
                crate::clean_up(&mut passes.func);
            }
        }
        Ok(passes.func)
    })
}

/// Gives a new body to `entry` and to all that the new bodies call. They are put in place last, so that whatever is
/// inlined is inlined as it was.
fn rewrite_reachable(
    mut inliner: Inliner,
    entry: Func,
    mut rewrite: impl FnMut(&mut Inliner, Func) -> Result<Function, Error>,
) -> Result<(), Error> {
    let mut bodies = SecondaryMap::<Func, Option<Function>>::new();
    let mut pending = vec![entry];
    while let Some(next) = pending.pop() {
        if !inliner.module[next].is_declaration() && bodies[next].is_none() {
            let body = rewrite(&mut inliner, next)?;
            let callee = |inst: Value| if let Op::Call(callee) = body[inst].op { Some(callee) } else { None };
            pending.extend(body.insts().filter_map(callee));
            bodies[next] = Some(body);
        }
    }
    for (func, function) in &mut inliner.module.functions {
        *function = bodies[func].take().unwrap_or_else(|| Function::new(function.name.clone(), function.result));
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
            let mut passes = Passes::new(func, inliner.module, &known, Stage::Source);
            passes.simplify();
            let func = passes.func;
            inliner.replace(next, func);
        }
    }
}

#[derive(Clone, Copy)]
enum Stage {
    Source,
    /// Pointers need no casts here, so a generic one can be given any space that it is found to be in.
    Scalar {
        form: Form,
        is_kernel: bool,
    },
}

struct Passes<'a> {
    func: Function,
    module: &'a mut Module,
    known: &'a Known,
    stage: Stage,
    unrolled_array_loops: bool,
}

impl<'a> Passes<'a> {
    fn new(func: Function, module: &'a mut Module, known: &'a Known, stage: Stage) -> Self {
        let this = Self { func, module, known, stage, unrolled_array_loops: false };
        this.check();
        this
    }

    /// The passes that suit a library function as well as a kernel.
    fn simplify(&mut self) {
        let known = self.known;
        self.free_slots();
        if self.apply(|func, _| thread_jumps(func)) {
            self.apply(|func, _| if_convert(func));
        }
        for _ in 0..MAX_UNROLLINGS {
            let unrolled = unroll(&mut self.func, known);
            self.unrolled_array_loops |= unrolled == Unrolled::ArrayLoops;
            if !self.apply(|_, _| unrolled != Unrolled::Nothing) {
                break;
            }
            self.free_slots();
        }
    }

    fn optimize_loops(&mut self) {
        let known = self.known;
        if self.apply(|func, _| fold_retries(func)) {
            self.free_slots();
        }
        self.end_grid_strides();
        self.apply(|func, _| optimize_loops(func, known));
    }

    /// Runs a pass that says whether it changed anything.
    fn apply(&mut self, pass: impl FnOnce(&mut Function, &mut Module) -> bool) -> bool {
        let changed = pass(&mut self.func, self.module);
        if changed {
            self.check();
            rebuild(&mut self.func, Some(self.module), self.known, Rules::Free);
            self.check();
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
        let Self { known, stage, .. } = *self;
        for _ in 0..MAX_PROMOTIONS {
            let mut promoted = false;
            let changed = self.apply(|func, module| {
                promoted = promote_slots(func);
                let mut found_spaces =
                    || matches!(stage, Stage::Scalar { is_kernel, .. } if infer_spaces(func, module, known, is_kernel));
                promoted || (found_spaces() | if_convert(func)) || rebase_pointers(func)
            });
            if !changed || (!promoted && self.func.slots.is_empty()) {
                break;
            }
        }
    }

    fn check(&self) {
        let verify = || match self.stage {
            Stage::Source => self.func.verify_form(Form::Source),
            // It may leave that form for a while: see `scalarize_kernel`.
            Stage::Scalar { form: Form::Components, .. } => self.func.verify(),
            Stage::Scalar { form, .. } => self.func.verify_form(form),
        };
        if cfg!(debug_assertions)
            && let Err(error) = verify()
        {
            panic!("a pass broke a function: {error}");
        }
    }
}
