//! Turns a class of launches and a recipe into a request to the vectorizer, and so into a variant.

use crate::Error;
use crate::class::{Class, Signature};
use crate::kernel::FamilyKey;
use crate::survey::Surveyed;
use crate::tuner::{Contender, Recipe};
use crate::variant::Variant;
use std::sync::Arc;
use weft_ir::analysis::Field;
use weft_spirv::ArgumentKind;
use weft_vectorize::{Parameter, Preference, Range, Request};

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
        let compile = |recipe: Recipe| {
            let variant =
                self.compile(self.general.clone(), &recipe, None)?.expect("it has no rival to be the same as");
            Ok(Contender { variant: Arc::new(variant), recipe })
        };
        let program = &self.general.program;
        if program.lowered.options.unoptimized {
            return compile(Recipe::plain());
        }
        match compile(program.host.steering.first_recipe()) {
            Err(Error::OverBudget { .. }) => compile(Recipe::plain()),
            outcome => outcome,
        }
    }

    /// Gives nothing if the code would be the champion's, or would not suit the class.
    pub fn challenger(&self, champion: &Contender, recipe: Recipe) -> Result<Option<Contender>, Error> {
        let source = match recipe.optimizes_like(&champion.recipe) {
            true => champion.variant.source.clone(),
            false => Arc::new(self.general.specialized(&recipe)?),
        };
        if let Some(size) = self.class.flat_groups
            && !source.is_flat(size)?
        {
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
        let class = self.class;
        let host = &self.general.program.host;
        let Signature { parameters, sub_group_size } = &*self.signature;
        let is_small_field =
            |field: &Field| class.small_fields && parameters[field.argument as usize].0 == ArgumentKind::Value;
        let pointers = self.general.survey.usage.pointers.iter().copied();
        let parameter = |(index, &(kind, bytes)): (u32, &(ArgumentKind, u32))| Parameter {
            bytes,
            small: kind != ArgumentKind::Value && (class.small_objects || kind == ArgumentKind::Local),
            own_bytes: recipe.assumptions.own_bytes(Field::pointer(index)),
        };
        let widest = &*host.isa.0.target;
        let request = Request {
            target: widest.narrower().filter(|_| recipe.narrow).unwrap_or(widest),
            arguments: &(0..).zip(parameters).map(parameter).collect::<Vec<_>>(),
            small_fields: &pointers.filter(is_small_field).collect::<Vec<_>>(),
            range: class.range,
            flat_groups: class.flat_groups,
            sub_group_size: *sub_group_size as u16,
            small_ids: self.family.small_ids,
            style: recipe.style,
            max_instructions: if recipe.style.preference == Preference::Plain {
                host.budget.plain
            } else {
                host.budget.optimized
            },
            explain: host.observer.wants("plan"),
        };
        Variant::new(source, &request, rival, self.describe(&request, recipe))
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
            (self.class.small_objects, "small objects"),
            (!request.small_fields.is_empty(), "small fields"),
        ];
        let assumed = assumed.into_iter().filter(|&(holds, _)| holds).map(|(_, name)| name.to_owned());
        [range].into_iter().chain(assumed).chain(recipe.describe()).collect()
    }
}
