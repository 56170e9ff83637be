//! An optimized kernel, with what each launch needs to know of it.

use crate::Error;
use crate::program::Shared;
use crate::tuner::Recipe;
use crate::usage::Usage;
use crate::work::Work;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use weft_ir::{Form, Module, Type};
use weft_pipeline::Optimized;
use weft_vectorize::Needs;

pub(crate) struct Surveyed {
    pub program: Arc<Shared>,
    pub ir: Optimized,
    pub survey: Survey,
}

/// The cache keeps it, so that a launch whose code is there too never runs the optimizer.
#[derive(Serialize, Deserialize)]
pub(crate) struct Survey {
    pub needs: Needs,
    pub may_precompute: bool,
    pub usage: Usage,
    /// Absent if it has no bound.
    pub work: Option<Work>,
    /// The bytes in the largest of its source's vectors that could stay whole.
    pub largest_vector: Option<u32>,
    /// Whether its source has vectors of 8- or 16-bit integers.
    pub has_narrow_vectors: bool,
}

impl Survey {
    /// Whether it has vectors that could stay whole. Barriers and sub-groups need the work-items in lanes.
    pub fn has_components(&self) -> bool {
        self.largest_vector.is_some() && !(self.needs.barriers || self.needs.sub_groups)
    }
}

impl Surveyed {
    pub fn new(program: Arc<Shared>, ir: Optimized) -> Result<Self, Error> {
        let could_stay_whole =
            |ty: &Type| ty.is_vector() && !ty.is_bool() && Form::Components.has_type(Type::I32.by(ty.lanes));
        let survey = |module: &Module| Survey {
            needs: Needs::of(module, &module[ir.entry]),
            may_precompute: weft_vectorize::may_precompute(&module[ir.entry]),
            usage: Usage::of(&module[ir.entry]),
            work: Work::of(module, ir.entry),
            largest_vector: ir.program.types(ir.entry).filter(could_stay_whole).map(Type::bytes).max(),
            has_narrow_vectors: ir.program.types(ir.entry).any(|ty| ty.is_vector() && ty.is_narrow() && ty.is_int()),
        };
        let survey = ir.cached("survey", || ir.module().map(survey))?;
        Ok(Self { program, ir, survey })
    }

    /// The same kernel, optimized again with what the recipe adds to what is known.
    pub fn specialized(&self, recipe: &Recipe) -> Result<Self, Error> {
        let form = if recipe.components { Form::Components } else { Form::Scalar };
        let ir = self.ir.in_form(form).knowing(|known| {
            recipe.assumptions.tell(known);
            if recipe.unrolled {
                known.set_hot();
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
