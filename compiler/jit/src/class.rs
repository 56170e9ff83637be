//! Sorts the launches of a family into classes, each of which gets machine code of its own.
//!
//! A class's code assumes, where the class says so:
//!
//! | assumption | holds if |
//! |---|---|
//! | groups of one size | The local size is that one, and divides the global size. |
//! | flat groups | The same, and the kernel uses its group and local ids only to add up its global id. |
//! | small objects | Every pointer argument and image is known to lie in an object of at most 1 GiB. |
//! | small fields | So is every pointer that the kernel takes from a struct argument. |
//!
//! `tests/jit/assumptions.rs` takes each to its boundary.
//!
//! A program that picks a new local size for each launch would compile for each. So only a family's first few classes
//! get code at once. A later one borrows code that takes any local size, until it has run that for as long as a
//! compile takes. It thus loses at most one compile's time, however many classes there are.

use crate::argument::{Assumptions, Inputs};
use crate::compile::{Optimized, Variant};
use crate::kernel::FamilyKey;
use crate::memo::{Compiling, Memo};
use crate::recipe::Recipe;
use crate::tuner::{Contender, Tuner};
use crate::{Error, Launch, NdRange};
use rustc_hash::FxHashMap;
use std::sync::Arc;
use std::time::Duration;
use weft_ir::analysis::Field;
use weft_os::Lock;
use weft_spirv::ArgumentKind;
use weft_vectorize::{Lean, Parameter, Range, Request};

/// How many classes of a family get code at their first launch.
const EAGER_CLASSES: usize = 12;
/// A global size is rounded down to one of these, or to 1, so that similar ranges share code.
const EXTENTS: [&[u32]; 3] = [&[4096, 512, 64, 16], &[256, 16, 4], &[16]];

/// What a kernel declares.
pub(crate) struct Signature {
    /// Each with its size in bytes.
    pub parameters: Vec<(ArgumentKind, u32)>,
    pub sub_group_size: u32,
}

/// What the vectorizer is told of a launch.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Class {
    range: Range,
    flat_groups: Option<[u32; 3]>,
    small_objects: bool,
    small_fields: bool,
    /// The first code is the same either way, but other challengers win.
    exceeds_caches: bool,
}

impl Class {
    /// The one whose code takes any sizes.
    fn of_any_size(self) -> Self {
        let ignores_groups = matches!(self.range, Range::Items(_)) && self.flat_groups.is_none();
        let range = if ignores_groups { Range::Items([64, 1, 1]) } else { Range::AnyGroups };
        Self { range, flat_groups: None, ..self }
    }
}

/// For how long a class has run borrowed code.
pub(crate) type Borrowed = Arc<Lock<Duration>>;

pub(crate) struct Family {
    key: FamilyKey,
    /// It assumes no more than the key says.
    pub general: Arc<Optimized>,
    signature: Arc<Signature>,
    /// Whether the kernel is flat, by local size.
    flatness: Memo<[u32; 3], bool>,
    tuners: Memo<Class, Tuner>,
    borrowers: Lock<FxHashMap<Class, Borrowed>>,
}

impl Family {
    pub fn new(key: FamilyKey, general: Optimized, signature: Arc<Signature>) -> Self {
        let general = Arc::new(general);
        Self { key, general, signature, flatness: Memo::new(), tuners: Memo::new(), borrowers: Lock::default() }
    }

    pub fn launch(&self, range: &NdRange, inputs: &Inputs<'_>, compiling: Compiling) -> Result<Launch, Error> {
        let (tuner, borrowed) = self.tuner(range, inputs, compiling)?;
        let choice = tuner.choose(range, inputs, compiling)?;
        Launch::new(choice, tuner, borrowed, range, inputs.arguments)
    }

    /// The tuner of a launch's class, or else the one that it borrows.
    pub fn tuner(
        &self,
        range: &NdRange,
        inputs: &Inputs<'_>,
        compiling: Compiling,
    ) -> Result<(Arc<Tuner>, Option<Borrowed>), Error> {
        let class = self.classify(range, inputs, compiling)?;
        if let Some(tuner) = self.tuners.get(&class) {
            return Ok((tuner, None));
        }
        let tuner_of = |class: Class| {
            let observed = || Assumptions::of(inputs, &self.general.survey.usage);
            self.tuners.get_or_make(&class, compiling, || Tuner::new(self.generator(class), observed()))
        };
        if self.tuners.len() >= EAGER_CLASSES {
            let lender = tuner_of(class.of_any_size())?;
            let borrowed = self.borrowers.lock().entry(class).or_default().clone();
            if *borrowed.lock() < lender.first_compile_time {
                return Ok((lender, Some(borrowed)));
            }
        }
        Ok((tuner_of(class)?, None))
    }

    fn classify(&self, range: &NdRange, inputs: &Inputs<'_>, compiling: Compiling) -> Result<Class, Error> {
        let needs = self.general.survey.needs;
        let takes_local_memory = self.signature.parameters.iter().any(|(kind, _)| *kind == ArgumentKind::Local);
        let cooperates = needs.cooperation || takes_local_memory;
        let ignores_groups = !cooperates && !needs.groups;
        if self.general.program.options.unoptimized {
            let range = if ignores_groups { Range::Items([1; 3]) } else { Range::AnyGroups };
            let (small_objects, small_fields, exceeds_caches) = (false, false, false);
            return Ok(Class { range, flat_groups: None, small_objects, small_fields, exceeds_caches });
        }
        let extent = |axis: usize| EXTENTS[axis].iter().find(|&&extent| range.global[axis] >= extent as usize);
        let items = Range::Items([0, 1, 2].map(|axis| extent(axis).copied().unwrap_or(1)));
        let local = range.local.map(|size| size as u32);
        let (kind, flat_groups) = if ignores_groups {
            (items, None)
        } else if !range.is_uniform() {
            (Range::AnyGroups, None)
        } else if !cooperates && *self.flatness.get_or_make(&local, compiling, || self.general.is_flat(local))? {
            (items, Some(local))
        } else {
            (Range::Groups(local), None)
        };
        Ok(Class {
            range: kind,
            flat_groups,
            small_objects: inputs.has_small_objects(),
            small_fields: inputs.has_small_fields(),
            exceeds_caches: range.exceeds_caches(),
        })
    }

    fn generator(&self, class: Class) -> Generator {
        Generator { family: self.key.clone(), class, general: self.general.clone(), signature: self.signature.clone() }
    }
}

/// Makes the variants of one class. It borrows nothing from a launch, so any thread can use it.
pub(crate) struct Generator {
    family: FamilyKey,
    class: Class,
    pub general: Arc<Optimized>,
    signature: Arc<Signature>,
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
        if program.options.unoptimized {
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
        source: Arc<Optimized>,
        recipe: &Recipe,
        rival: Option<&Variant>,
    ) -> Result<Option<Variant>, Error> {
        let (class, host) = (self.class, &self.general.program.host);
        let Signature { parameters, sub_group_size } = &*self.signature;
        let is_small_field =
            |field: &Field| class.small_fields && parameters[field.argument as usize].0 == ArgumentKind::Value;
        let pointers = self.general.survey.usage.pointers.iter().copied();
        let parameter = |(index, &(kind, bytes)): (u32, &(ArgumentKind, u32))| Parameter {
            bytes,
            small: kind != ArgumentKind::Value && (class.small_objects || kind == ArgumentKind::Local),
            own_bytes: recipe.assumptions.own_bytes(Field::pointer(index)),
        };
        let request = Request {
            target: if recipe.narrow { host.isa.narrow_target() } else { host.isa.target },
            arguments: &(0..).zip(parameters).map(parameter).collect::<Vec<_>>(),
            small_fields: &pointers.filter(is_small_field).collect::<Vec<_>>(),
            range: class.range,
            flat_groups: class.flat_groups,
            sub_group_size: *sub_group_size as u16,
            small_ids: self.family.small_ids,
            style: recipe.style,
            max_instructions: if recipe.style.lean == Lean::Plain { host.budget.plain } else { host.budget.optimized },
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
