//! Turns a class of launches and a recipe into a request to the vectorizer, and so into a variant.

use crate::class::{Class, Signature};
use crate::kernel::FamilyKey;
use crate::survey::Surveyed;
use crate::tuner::{Contender, Recipe};
use crate::variant::Variant;
use crate::{Error, compile};
use std::sync::Arc;
use weft_ir::analysis::Field;
use weft_spirv::ArgumentKind;
use weft_vectorize::{Parameter, Preference, Range, Request, Style};

/// A challenger that the cost model rates this many times slower, or worse, is not worth a launch.
const CLOSE_CALL: f32 = 2.5;
/// The same for scalar code against iterations in lanes, and for refilling. The model takes a loop of unknown length for a
/// long one, and cannot see how unevenly lanes leave it.
const CLOSE_CALL_FOR_LOOPS: f32 = 5.0;

/// Edge tiles must bring the cost down to this share. The model takes a range for smaller than it is, and so for more edge.
const CLEAR_GAIN: f32 = 0.9;

/// Makes the variants of one class. It borrows nothing from a launch, so any thread can use it.
pub(crate) struct Generator {
    pub family: FamilyKey,
    pub class: Class,
    pub general: Arc<Surveyed>,
    pub signature: Arc<Signature>,
}

impl Generator {
    /// The code that a class starts with: the plain kind if nothing better fits the budget.
    pub fn first(&self) -> Result<Contender, Error> {
        let compile = |(source, recipe): (Arc<Surveyed>, Recipe)| {
            let variant = self.compile(source, &recipe, None)?.expect("it has no rival to be the same as");
            Ok(Contender { variant: Arc::new(variant), recipe })
        };
        let plain = || compile((self.general.clone(), Recipe::plain()));
        if self.general.program.lowered.options.unoptimized {
            return plain();
        }
        match compile(self.cheaper_form()?) {
            Err(Error::OverBudget { .. }) => plain(),
            outcome => outcome,
        }
    }

    /// Whether to split the source's vectors or keep them whole. Asking the cost model doubles the compile time, so the
    /// question is left to the tuner unless the vectors fill a register, or there are too few work-items to.
    fn cheaper_form(&self) -> Result<(Arc<Surveyed>, Recipe), Error> {
        let Surveyed { program, survey, .. } = &*self.general;
        let mut split = (self.general.clone(), program.host.steering.first_recipe());
        if survey.unrolled_array_loops && self.class.range.has_few_items() {
            let recipe = Recipe { array_loops: true, ..split.1.clone() };
            let source = self.general.specialized(&recipe, self.class.range)?;
            if self.suits(&source)? {
                split = (Arc::new(source), recipe);
            }
        }
        let machine = program.host.isa.0.target.description();
        // It takes the bytes or shorts of several work-items to fill a register of narrow lanes.
        let has_narrow_lanes = survey.has_narrow_vectors && machine.has_narrow_lanes;
        let fills_a_register = survey.largest_vector >= Some(machine.register_bytes()) && !has_narrow_lanes;
        if !survey.has_components() || !(fills_a_register || self.class.range.has_few_items()) {
            return Ok(split);
        }
        let recipe = Recipe { components: true, ..split.1.clone() };
        let whole = (Arc::new(self.general.specialized(&recipe, self.class.range)?), recipe);
        let is_cheaper = self.suits(&whole.0)? && self.cost(&whole.0, &whole.1)? < self.cost(&split.0, &split.1)?;
        Ok(if is_cheaper { whole } else { split })
    }

    fn cost(&self, source: &Surveyed, recipe: &Recipe) -> Result<f32, Error> {
        let estimate = self.with_request(recipe, |request| compile::estimate(&source.ir, request))?;
        Ok(estimate.unwrap_or(f32::INFINITY))
    }

    /// Lanes from the wrong source can be many times slower, and a duel would spend a real launch to find that out. So
    /// the cost model must think that a change to or from components or iterations, or to refilled lanes, has a chance.
    fn has_a_chance(&self, champion: &Contender, source: &Surveyed, recipe: &Recipe) -> Result<bool, Error> {
        let preference = champion.recipe.style.preference;
        let leaves_iterations = recipe.style.preference == Preference::Scalar
            && preference != Preference::Scalar
            && champion.variant.has_iterations_in_lanes();
        let starts_refilling = recipe.style.refills && !champion.recipe.style.refills;
        let usual = if recipe.components && !champion.recipe.components && self.class.range.has_few_items() {
            // A few work-items with vectors of their own were written to run so, whatever the model thinks.
            return Ok(true);
        } else if recipe.style.masks_edges && !champion.recipe.style.masks_edges {
            let guessing = Recipe { style: Style { masks_edges: false, ..recipe.style }, ..recipe.clone() };
            return Ok(self.cost(source, recipe)? < CLEAR_GAIN * self.cost(source, &guessing)?);
        } else if recipe.components != champion.recipe.components || leaves_iterations || starts_refilling {
            self.cost(&champion.variant.source, &champion.recipe)?
        } else if recipe.style.preference == Preference::Iterations && preference != Preference::Iterations {
            self.cost(source, &Recipe { style: Style { preference, ..recipe.style }, ..recipe.clone() })?
        } else {
            return Ok(true);
        };
        let own = self.cost(source, recipe)?;
        Ok(own != usual
            && own < usual * if leaves_iterations || starts_refilling { CLOSE_CALL_FOR_LOOPS } else { CLOSE_CALL })
    }

    /// Another run of the optimizer may leave a kernel that is no longer flat, or one that keeps its local memory.
    fn suits(&self, source: &Surveyed) -> Result<bool, Error> {
        if source.survey.cooperates && !self.general.survey.cooperates {
            return Ok(false);
        }
        self.class.flat_groups.map_or(Ok(true), |size| source.is_flat(size))
    }

    /// Gives nothing if the code would be the champion's, or would not suit the class. Unless it `is_forced`, it must
    /// also have a chance.
    pub fn challenger(
        &self,
        champion: &Contender,
        recipe: Recipe,
        is_forced: bool,
    ) -> Result<Option<Contender>, Error> {
        let recipe = Recipe { array_loops: recipe.array_loops && self.general.survey.unrolled_array_loops, ..recipe };
        if recipe.components && !self.general.survey.has_components() {
            return Ok(None);
        }
        let source = match recipe.optimizes_like(&champion.recipe) {
            true => champion.variant.source.clone(),
            false => Arc::new(self.general.specialized(&recipe, self.class.range)?),
        };
        if !self.suits(&source)? || !(is_forced || self.has_a_chance(champion, &source, &recipe)?) {
            return Ok(None);
        }
        let rival = recipe.differs_only_in_tiles(&champion.recipe).then_some(&*champion.variant);
        let variant = self.compile(source, &recipe, rival)?.filter(|variant| !variant.has_code_of(&champion.variant));
        Ok(variant.map(|variant| Contender { variant: Arc::new(variant), recipe }))
    }

    /// Gives nothing if the tiles would be the same as `rival`'s.
    fn compile(
        &self,
        source: Arc<Surveyed>,
        recipe: &Recipe,
        rival: Option<&Variant>,
    ) -> Result<Option<Variant>, Error> {
        self.with_request(recipe, |request| Variant::new(source, request, rival, self.describe(request, recipe)))
    }

    fn with_request<T>(&self, recipe: &Recipe, use_it: impl FnOnce(&Request<'_>) -> T) -> T {
        let class = self.class;
        let host = &self.general.program.host;
        let Signature { parameters, sub_group_size, .. } = &*self.signature;
        let is_small_field =
            |field: &Field| class.small_fields && parameters[field.argument as usize].0 == ArgumentKind::Value;
        let pointers = self.general.survey.usage.pointers.iter().copied();
        let is_unaliased = |&(bit, pointer): &(u32, Field)| {
            class.unaliased >> bit & 1 == 1 || recipe.assumptions.has_unaliased(pointer)
        };
        let unaliased: Vec<Field> =
            (0..).zip(pointers.clone()).filter(is_unaliased).map(|(_, pointer)| pointer).collect();
        let parameter = |(index, &(kind, bytes)): (u32, &(ArgumentKind, u32))| Parameter {
            bytes,
            small: kind != ArgumentKind::Value && (class.small_objects || kind == ArgumentKind::Local),
            own_bytes: recipe.assumptions.own_bytes(Field::pointer(index)),
        };
        let widest = &*host.isa.0.target;
        use_it(&Request {
            target: widest.narrower().filter(|_| recipe.narrow).unwrap_or(widest),
            arguments: &(0..).zip(parameters).map(parameter).collect::<Vec<_>>(),
            small_fields: &pointers.filter(is_small_field).collect::<Vec<_>>(),
            unaliased: &unaliased,
            range: class.range,
            flat_groups: class.flat_groups,
            global_size: class.global_size,
            sub_group_size: *sub_group_size as u16,
            small_ids: self.family.small_ids,
            style: Style { is_for_one_group: class.is_one_group, ..recipe.style },
            max_instructions: host.affordable(match recipe.style.preference {
                Preference::Plain => host.budget.plain,
                _ => host.budget.optimized,
            }),
            explain: host.observer.wants("plan"),
        })
    }

    /// What the code assumes, and how it is made.
    fn describe(&self, request: &Request<'_>, recipe: &Recipe) -> Vec<String> {
        let range = match (request.range, request.flat_groups) {
            (_, Some(size)) => format!("flat groups of {size:?}"),
            (Range::Items(_), _) => "no groups".into(),
            (Range::Groups(size), _) => format!("groups of {size:?}"),
            (Range::AnyGroups, _) => "any groups".into(),
        };
        let assumed = [
            (self.family.small_ids, "small ids"),
            (self.family.covers_strides, "covered strides"),
            (self.family.has_groups_of_one, "groups of one"),
            (self.class.small_objects, "small objects"),
            (!request.small_fields.is_empty(), "small fields"),
            (self.class.global_size.is_some(), "one global size"),
            (self.class.unaliased != 0, "unaliased pointers"),
        ];
        let assumed = assumed.into_iter().filter(|&(holds, _)| holds).map(|(_, name)| name.to_owned());
        [range].into_iter().chain(assumed).chain(recipe.describe()).collect()
    }
}
