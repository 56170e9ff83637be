//! Sorts the launches of a family into classes, each of which gets machine code of its own.
//!
//! A class's code assumes, where the class says so:
//!
//! | assumption | holds if |
//! |---|---|
//! | groups of one size | The local size is that one, and divides the global size. |
//! | flat groups | The same, and the kernel uses its group and local ids only to add up its global id. |
//! | one global size | Dimension 0 has that size. Only a few work-items whose loop steps by it ask, since iterations in lanes need a constant step. |
//! | small objects | Every pointer argument and image is known to lie in an object of at most 1 GiB, and no argument that the kernel adds to a pointer is larger than that. |
//! | small fields | The same for every pointer that the kernel takes from a struct argument. |
//! | unaliased pointers | Each is [unaliased](crate::argument). Only a class whose loops may be put in lanes asks, as it [needs to know](weft_vectorize::Request::unaliased) at once. |
//!
//! `tests/jit/assumptions.rs` takes each to its boundary.
//!
//! A program that picks a new local size for each launch would compile for each. So only a family's first few classes
//! get code at once. A later one borrows code that takes any local size, until it has run that for as long as a
//! compile takes. It thus loses at most one compile's time, however many classes there are.

use crate::argument::{Assumptions, Inputs};
use crate::generator::Generator;
use crate::kernel::FamilyKey;
use crate::memo::{Compiling, Memo};
use crate::survey::{Survey, Surveyed};
use crate::tuner::Tuner;
use crate::{Error, Launch, NdRange, counters};
use rustc_hash::FxHashMap;
use std::sync::Arc;
use std::time::Duration;
use weft_os::Lock;
use weft_spirv::ArgumentKind;
use weft_vectorize::Range;

/// How many classes of a family get code at their first launch.
const EAGER_CLASSES: usize = 12;
/// The same for a block, whose first tree of launches may have every size.
const EAGER_BLOCK_CLASSES: usize = 1;
/// A global size is rounded down to one of these, or to 1, so that similar ranges share code.
const EXTENTS: [&[u32]; 3] = [&[4096, 512, 64, 16, 8, 4, 2], &[256, 16, 4], &[16]];
/// A thread's share of dimension 0 bounds the tiles if it is less than this, which is the widest of them.
const SCARCE_ITEMS: usize = 64;

/// No larger global size gets code of its own.
const MAX_TURNS: u32 = 256;

/// What a kernel declares.
pub(crate) struct Signature {
    /// Each with its size in bytes.
    pub parameters: Vec<(ArgumentKind, u32)>,
    pub sub_group_size: u32,
    pub is_block: bool,
}

/// What the vectorizer is told of a launch.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Class {
    pub range: Range,
    pub flat_groups: Option<[u32; 3]>,
    pub global_size: Option<u32>,
    pub small_objects: bool,
    pub small_fields: bool,
    /// A bit for each of the kernel's [pointers](crate::usage::Usage::pointers).
    pub unaliased: u64,
    /// The kernel might get tables of what is the same in every work-group, but there is only one.
    pub is_one_group: bool,
    /// The first code is the same either way, but other challengers win.
    exceeds_caches: bool,
}

impl Class {
    /// The one whose code takes any sizes.
    fn of_any_size(self) -> Self {
        let ignores_groups = matches!(self.range, Range::Items(_)) && self.flat_groups.is_none();
        let range = if ignores_groups { Range::Items([64, 1, 1]) } else { Range::AnyGroups };
        Self { range, flat_groups: None, global_size: None, unaliased: 0, is_one_group: false, ..self }
    }
}

/// For how long a class has run borrowed code.
pub(crate) type Borrowed = Arc<Lock<Duration>>;

pub(crate) struct Family {
    pub key: FamilyKey,
    /// It assumes no more than the key says.
    pub general: Arc<Surveyed>,
    signature: Arc<Signature>,
    /// Whether the kernel is flat, by local size.
    flatness: Memo<[u32; 3], bool>,
    tuners: Memo<Class, Tuner>,
    borrowers: Lock<FxHashMap<Class, Borrowed>>,
}

impl Family {
    pub fn new(key: FamilyKey, general: Surveyed, signature: Arc<Signature>) -> Self {
        let general = Arc::new(general);
        Self { key, general, signature, flatness: Memo::new(), tuners: Memo::new(), borrowers: Lock::default() }
    }

    pub fn launch(&self, range: &NdRange, inputs: &Inputs<'_>, compiling: Compiling) -> Result<Box<Launch>, Error> {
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
            let Surveyed { program, survey, .. } = &*self.general;
            let max_counter_bytes = counters::max_bytes(range, survey.needs.loops, program.host.threads);
            let observed = || Assumptions::of(inputs, &survey.usage, max_counter_bytes);
            self.tuners.get_or_make(&class, compiling, || Tuner::new(self.generator(class), observed()))
        };
        if self.tuners.len() >= if self.signature.is_block { EAGER_BLOCK_CLASSES } else { EAGER_CLASSES } {
            let lender = tuner_of(class.of_any_size())?;
            let borrowed = self.borrowers.lock().entry(class).or_default().clone();
            if *borrowed.lock() < lender.first_compile_time {
                return Ok((lender, Some(borrowed)));
            }
        }
        Ok((tuner_of(class)?, None))
    }

    pub fn classify(&self, range: &NdRange, inputs: &Inputs<'_>, compiling: Compiling) -> Result<Class, Error> {
        let Survey { needs, cooperates, .. } = self.general.survey;
        let ignores_groups = !cooperates && !needs.groups;
        if self.general.program.lowered.options.unoptimized {
            let range = if ignores_groups { Range::Items([1; 3]) } else { Range::AnyGroups };
            let (small_objects, small_fields, exceeds_caches) = (false, false, false);
            return Ok(Class {
                range,
                flat_groups: None,
                global_size: None,
                small_objects,
                small_fields,
                unaliased: 0,
                is_one_group: false,
                exceeds_caches,
            });
        }
        let items = Range::Items(self.extents(range));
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
        let takes_turns = self.general.survey.steps_by_global_size && kind.has_few_items();
        let may_use_iterations = needs.loops && (kind.has_few_items() || matches!(kind, Range::Items(_)));
        let pointers = self.general.survey.usage.pointers.iter().filter(|_| may_use_iterations);
        Ok(Class {
            range: kind,
            flat_groups,
            global_size: u32::try_from(range.global[0]).ok().filter(|&size| takes_turns && size <= MAX_TURNS),
            small_objects: inputs.has_small_objects(),
            small_fields: inputs.has_small_fields(),
            unaliased: pointers.rev().fold(0, |bits, &pointer| bits << 1 | u64::from(inputs.is_unaliased(pointer))),
            is_one_group: self.general.survey.may_precompute
                && kind == Range::Groups(local)
                && range.groups() == [1; 3],
            exceeds_caches: range.exceeds_caches(),
        })
    }

    /// The work-items that a tile may span. Cores come before lanes: if each of sixteen work-items has a long loop, they
    /// should have sixteen threads, and not one vector.
    fn extents(&self, range: &NdRange) -> [u32; 3] {
        let mut sizes = range.global;
        let threads_in_a_row = self.general.program.host.threads.div_ceil(sizes[1].saturating_mul(sizes[2]).max(1));
        let share = sizes[0] / threads_in_a_row;
        if self.general.survey.needs.loops && share < SCARCE_ITEMS {
            sizes[0] = share;
        }
        [0, 1, 2].map(|axis| EXTENTS[axis].iter().copied().find(|&extent| sizes[axis] >= extent as usize).unwrap_or(1))
    }

    fn generator(&self, class: Class) -> Generator {
        Generator { family: self.key.clone(), class, general: self.general.clone(), signature: self.signature.clone() }
    }
}
