//! Launches a block again and again, for far less than [`Kernel::prepare`] takes.
//!
//! That locks tables which all threads share, and allocates. Here a thread keeps its last launch of each class. It works
//! out the family and the class of the next one as ever, and if it has kept such a launch, binds that to the new range and
//! arguments.
//!
//! This assumes that a class has one variant, which asks no more of a launch than the class says. So these launches are not
//! tuned. Duels would mislead anyway, as the children in a tree differ in their work by any factor. Under a script, which
//! brings other variants, nothing is kept.

use crate::argument::Inputs;
use crate::class::{Class, Family};
use crate::memo::Compiling;
use crate::{Argument, Error, Kernel, Launch, NdRange, Reach};
use std::sync::Arc;

/// One thread's launches of one kernel.
#[derive(Default)]
pub struct KeptLaunches {
    families: Vec<KeptFamily>,
    /// The last launch that could not be kept.
    passing: Option<Box<Launch>>,
}

struct KeptFamily {
    family: Arc<Family>,
    launches: Vec<(Class, Box<Launch>)>,
}

impl Kernel {
    /// As [`prepare_among`](Self::prepare_among). `kept` must serve this kernel alone.
    pub fn prepare_again<'k>(
        &self,
        kept: &'k mut KeptLaunches,
        range: &NdRange,
        arguments: &[Argument<'_>],
        reach_of: &dyn Fn(usize) -> Reach,
    ) -> Result<&'k Launch, Error> {
        let key = self.key_if_surveyed(range, arguments);
        let known = kept.families.iter().position(|kept| Some(&kept.family.key) == key.as_ref());
        if known.is_none() {
            let family = self.family(range, arguments, Compiling::Allowed)?;
            kept.families.push(KeptFamily { family, launches: Vec::new() });
        }
        let index = known.unwrap_or(kept.families.len() - 1);
        let KeptFamily { family, launches } = &mut kept.families[index];

        let inputs = Inputs::new(arguments, &family.general.survey.usage, reach_of);
        let class = family.classify(range, &inputs, Compiling::Allowed)?;
        if let Some(index) = launches.iter().position(|(own, _)| *own == class) {
            let launch = &mut launches[index].1;
            launch.bind(range, arguments)?;
            return Ok(launch);
        }
        let mut launch = family.launch(range, &inputs, Compiling::Allowed)?;
        launch.leave_untuned();
        if launch.borrows_code() || family.general.program.host.steering.script.is_some() {
            return Ok(kept.passing.insert(launch));
        }
        Ok(&launches.push_mut((class, launch)).1)
    }
}
