//! An optimized kernel, with what each launch needs to know of it.

use crate::Error;
use crate::program::Shared;
use crate::tuner::Recipe;
use crate::usage::Usage;
use crate::work::Work;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use weft_ir::analysis::{Cfg, Induction, without_resizing};
use weft_ir::{Axis, Form, Function, Module, Op, Query, Space, Type};
use weft_opt::Findings;
use weft_pipeline::Optimized;
use weft_vectorize::{Needs, Range};

pub(crate) struct Surveyed {
    pub program: Arc<Shared>,
    pub ir: Optimized,
    pub survey: Survey,
}

/// The cache keeps it, so that a launch whose code is there too never runs the optimizer.
#[derive(Serialize, Deserialize)]
pub(crate) struct Survey {
    pub needs: Needs,
    /// Whether it works together with its group, or uses a `local` argument.
    pub cooperates: bool,
    pub may_precompute: bool,
    /// Whether it has a loop such as `for (i = id; i < n; i += get_global_size(0))`, or the same by groups.
    pub steps_by_global_size: bool,
    /// Whether it has an atomic on memory that other work-groups reach.
    pub has_shared_atomics: bool,
    pub usage: Usage,
    /// Absent if it has no bound.
    pub work: Option<Work>,
    /// The bytes in the largest of its source's vectors that could stay whole.
    pub largest_vector: Option<u32>,
    /// Whether its source has vectors of 8- or 16-bit integers.
    pub has_narrow_vectors: bool,
    /// Whether loops have been unrolled that could have [given the lanes](weft_opt::Known::keeps_array_loops).
    pub unrolled_array_loops: bool,
}

impl Survey {
    /// Whether it has vectors that could stay whole. Sub-groups need the work-items in lanes.
    pub fn has_components(&self) -> bool {
        self.largest_vector.is_some() && !self.needs.sub_groups
    }
}

impl Surveyed {
    pub fn new(program: Arc<Shared>, ir: Optimized) -> Result<Self, Error> {
        let could_stay_whole =
            |ty: &Type| ty.is_vector() && !ty.is_bool() && Form::Components.has_type(Type::I32.by(ty.lanes));
        let is_local = |op: Op| matches!(op, Op::Argument(index) if ir.known.space(index) == Some(Space::Local));
        let survey = |module: &Module, needs: Needs, findings: Findings| Survey {
            needs,
            cooperates: needs.cooperation || module[ir.entry].insts().any(|inst| is_local(module[ir.entry][inst].op)),
            may_precompute: weft_vectorize::may_precompute(&module[ir.entry]),
            steps_by_global_size: steps_by_global_size(&module[ir.entry]),
            has_shared_atomics: has_shared_atomics(&module[ir.entry]),
            usage: Usage::of(&module[ir.entry]),
            work: Work::of(module, ir.entry),
            largest_vector: ir.program.types(ir.entry).filter(could_stay_whole).map(Type::bytes).max(),
            has_narrow_vectors: ir.program.types(ir.entry).any(|ty| ty.is_vector() && ty.is_narrow() && ty.is_int()),
            unrolled_array_loops: findings.unrolled_array_loops,
        };
        let survey = ir.cached("survey", || {
            let module = ir.module()?;
            Ok::<_, weft_pipeline::Error>(survey(module, Needs::of(module, &module[ir.entry]), ir.findings()?))
        })?;
        Ok(Self { program, ir, survey })
    }

    /// The same kernel, optimized again with what the recipe adds to what is known.
    pub fn specialized(&self, recipe: &Recipe, range: Range) -> Result<Self, Error> {
        let form = if recipe.components { Form::Components } else { Form::Scalar };
        let ir = self.ir.in_form(form).knowing(|known| {
            recipe.assumptions.tell(known);
            known.keeps_array_loops = recipe.array_loops;
            if recipe.unrolled {
                known.set_hot();
            }
            // The steps of a scan or a reduction can then be counted.
            if let (true, Range::Groups(size)) = (recipe.unrolled, range) {
                for (dimension, extent) in (0..).zip(size) {
                    known.set_query(Query::Axis(Axis::LocalSize, dimension), extent.into());
                }
            }
        });
        Self::new(self.program.clone(), if recipe.assumptions.is_empty() { ir } else { ir.uncached() })
    }

    /// Whether, in groups of this size, the kernel uses its group and local ids only to add up its global id.
    pub fn is_flat(&self, group: [u32; 3]) -> Result<bool, Error> {
        let find_out = || Ok(weft_vectorize::is_flat(&self.ir.module()?[self.ir.entry], group));
        self.ir.cached(("flat", group), find_out)
    }
}

fn has_shared_atomics(kernel: &Function) -> bool {
    kernel.insts().any(|inst| matches!(kernel[inst].op, Op::Atomic(_, space, _) if !space.is_unshared()))
}

fn steps_by_global_size(kernel: &Function) -> bool {
    let is_size = |value| {
        matches!(
            kernel[without_resizing(kernel, value)].op,
            Op::Query(Query::Axis(Axis::GlobalSize | Axis::NumGroups, 0))
        )
    };
    kernel.insts().any(is_size) && {
        let cfg = Cfg::new(kernel);
        let mut inductions = cfg.order.iter().flat_map(|&block| Induction::all(kernel, &cfg, block));
        inductions.any(|induction| induction.step().is_some_and(is_size))
    }
}
