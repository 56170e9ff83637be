//! When a kernel is specialized on its arguments.
//!
//! A family notes what all its launches agree on: the range, the values of scalars, and which buffers nothing else
//! reaches. Once it has done enough work, a background thread compiles code that assumes this, while launches go on. Each launch is checked
//! against the assumptions. One that breaks them runs the general code, and the family is in time specialized on less.
//! `hot_kernels_follow_their_arguments` in the device's tests does both.

use crate::background::COMPILER;
use crate::cu;
use crate::kernel::Family;
use crate::module::Module;
use std::sync::{Arc, LazyLock};
use weft_jit::{Assumptions, Inputs};
use weft_runtime::{Lock, Result, log};

/// In work-items. It doubles with each variant.
const HOT: u64 = 1 << 24;
/// The least and the most that one launch counts for. So it takes 256 small launches, or 4 large ones.
const LEAST_WORK: u64 = HOT / 256;
const MOST_WORK: u64 = HOT / 4;
const MAX_VARIANTS: u32 = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Steering {
    ByWork,
    Never,
    /// Each launch that has no specialized code compiles it.
    AtOnce,
}

static STEERING: LazyLock<Steering> = LazyLock::new(|| match std::env::var("WEFT_TUNER").as_deref() {
    Ok("off") => Steering::Never,
    Ok("specialized") => Steering::AtOnce,
    _ => Steering::ByWork,
});

pub fn compiles_within_launches() -> bool {
    *STEERING == Steering::AtOnce
}

/// What some launches have in common.
#[derive(Clone)]
pub struct Agreement {
    pub arguments: Assumptions,
    pub global_size: Option<[usize; 3]>,
    pub has_small_objects: bool,
}

impl Agreement {
    fn holds(&self, inputs: &Inputs, global_size: [usize; 3]) -> bool {
        self.global_size.is_none_or(|agreed| agreed == global_size)
            && (!self.has_small_objects || inputs.has_small_objects())
            && self.arguments.hold(inputs)
    }

    fn narrow(&mut self, inputs: &Inputs, global_size: [usize; 3]) {
        self.global_size.take_if(|agreed| *agreed != global_size);
        self.has_small_objects &= inputs.has_small_objects();
        self.arguments.narrow(inputs);
    }

    fn is_empty(&self) -> bool {
        self.arguments.is_empty() && self.global_size.is_none() && !self.has_small_objects
    }
}

#[derive(Default)]
pub struct Heat(Lock<State>);

#[derive(Default)]
struct State {
    specialized: Option<(Agreement, Arc<Module>)>,
    /// What the launches so far have agreed on.
    agreed: Option<Agreement>,
    /// What the general code has done since the last variant was asked for.
    work: u64,
    variants: u32,
    is_compiling: bool,
}

/// The best code that the family has for a launch.
pub fn choose(family: &Arc<Family>, inputs: &Inputs, global_size: [usize; 3]) -> Result<Arc<Module>> {
    let mut state = family.heat.0.lock();
    if let Some((_, module)) = state.specialized.as_ref().filter(|(agreed, _)| agreed.holds(inputs, global_size)) {
        return Ok(module.clone());
    }
    let State { agreed, work, variants, is_compiling, .. } = &mut *state;
    if *STEERING == Steering::Never || *variants == MAX_VARIANTS {
        return Ok(family.general.clone());
    }
    let agreed = agreed.get_or_insert_with(|| Agreement {
        arguments: Assumptions::of(inputs, &family.general.usage, 0),
        global_size: Some(global_size),
        has_small_objects: true,
    });
    agreed.narrow(inputs, global_size);
    *work += (global_size.iter().product::<usize>() as u64).clamp(LEAST_WORK, MOST_WORK);
    let is_hot = *work >= HOT << *variants || *STEERING == Steering::AtOnce;
    if !is_hot || *is_compiling || agreed.is_empty() {
        return Ok(family.general.clone());
    }
    let agreed = agreed.clone();
    *work = 0;
    *variants += 1;
    *is_compiling = true;
    drop(state);
    if *STEERING == Steering::AtOnce {
        return specialize(family, agreed);
    }
    let hot = family.clone();
    let task = move || {
        // A process may exit meanwhile, which is no failure.
        if let Err(error) = weft_os::holding_off_forks(|| specialize(&hot, agreed))
            && cu::is_open()
        {
            log(format_args!("a specialized kernel was passed over: {}", error.reason()));
        }
    };
    if let Some(thread) = COMPILER.get() {
        thread.spawn_fifo(task);
    }
    Ok(family.general.clone())
}

/// After a failure the family stays as it is.
fn specialize(family: &Family, agreed: Agreement) -> Result<Arc<Module>> {
    let module = Arc::new(family.specialize(&agreed)?);
    let mut state = family.heat.0.lock();
    state.is_compiling = false;
    let replaced = state.specialized.replace((agreed, module.clone()));
    drop(state);
    drop(replaced);
    Ok(module)
}
