//! Checked mode at run time: runs an [instrumented](weft_check) kernel, and reports what is wrong with it.
//!
//! One thread runs a whole launch, a work-item at a time and always in the same order. So no state needs a lock, and a
//! program gets the same findings on every run. A race is found from what orders two accesses, not from their timing.
//!
//! | module | job |
//! |---|---|
//! | [`machine`] | Holds the state of one launch, and sets it up. |
//! | [`schedule`], [`collectives`] | Run the work-items from pause to pause, and see that they reach the same ones. |
//! | [`routines`], [`shortcuts`] | Are what the kernel calls for each access. |
//! | [`objects`] | Knows the bounds of each buffer, allocation and variable. |
//! | [`tags`] | Knows which bytes of private and local memory have been written. |
//! | [`races`] | Remembers who accessed each byte, and what orders that before the present. |
//! | [`finding`], [`report`], [`places`] | Count what is found, and put it into words and JSON. |

mod collectives;
mod finding;
mod machine;
mod objects;
mod places;
mod races;
mod report;
mod routines;
mod schedule;
mod shortcuts;
mod tags;

use machine::Machine;
use places::{Places, Quotes};
use report::{Identity, Report};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::{Arc, OnceLock};
use weft_check::interface::Tables;
use weft_jit::{self as jit, NdRange, WorkerMemory};
use weft_runtime::check::Settings;
use weft_runtime::{Code, Error, Launch, Lock, Result, ensure, on_large_stack};

pub struct Program {
    settings: &'static Settings,
    interfaces: FxHashMap<String, weft_spirv::Kernel>,
    quotes: Arc<Quotes>,
}

pub struct Kernel {
    settings: &'static Settings,
    interface: weft_spirv::Kernel,
    quotes: Arc<Quotes>,
    /// It was lowered with notes, and owns the program's variables.
    source: Arc<jit::Kernel>,
    instrumented: OnceLock<Result<Instrumented>>,
    /// What earlier launches have reported.
    reported: Lock<FxHashSet<Identity>>,
}

struct Instrumented {
    code: jit::Kernel,
    tables: Tables,
    places: Places,
}

fn failure(cause: impl std::fmt::Display) -> Error {
    Error::new(Code::OutOfResources, cause)
}

impl Program {
    pub fn new(module: &weft_spirv::Module, settings: &'static Settings) -> Self {
        let interfaces = module.kernels_and_blocks().map(|kernel| (kernel.name.clone(), kernel.clone())).collect();
        Self { settings, interfaces, quotes: Arc::new(Quotes::of(module)) }
    }

    /// `source` is the kernel of this name, from a [checked](jit::BuildOptions::checked) build of the module.
    pub fn kernel(&self, name: &str, source: Arc<jit::Kernel>) -> Option<Kernel> {
        Some(Kernel {
            settings: self.settings,
            interface: self.interfaces.get(name)?.clone(),
            quotes: self.quotes.clone(),
            source,
            instrumented: OnceLock::new(),
            reported: Lock::default(),
        })
    }
}

impl Kernel {
    /// Runs a launch and reports its findings, which fail it. `finish` is given the code's own launch once that has run.
    ///
    /// # Safety
    /// `range` and `arguments` are those of `launch`, whose memory stays alive.
    pub unsafe fn run(
        &self,
        launch: &Launch,
        range: &NdRange,
        arguments: &[jit::Argument<'_>],
        finish: &dyn Fn(&jit::Launch),
    ) -> Result {
        const ONE_ITEM: NdRange = NdRange { dimensions: 1, offset: [0; 3], global: [1; 3], local: [1; 3] };
        let (reports, outcome) = on_large_stack(|| {
            let instrumented = self.instrumented.get_or_init(|| self.instrument()).as_ref().map_err(Error::clone)?;
            let mut machine = Machine::new(self, &instrumented.tables, launch, range)?;
            let locals = machine.objects.addresses_of_arguments(arguments.len());
            let argument = |(index, argument): (usize, &jit::Argument<'_>)| match argument {
                jit::Argument::Local(_) => Some(jit::Argument::Bytes(&locals[index])),
                _ => None,
            };
            let own = arguments.iter().enumerate().map(|pair| argument(pair).unwrap_or_else(|| pair.1.clone()));
            let prepared = instrumented.code.prepare(&ONE_ITEM, &own.collect::<Vec<_>>()).map_err(failure)?;
            // SAFETY: the code was instrumented with the machine's tables, and the caller vouches for the arguments.
            let outcome = prepared
                .run_repeatedly(&mut WorkerMemory::default(), |call, output| unsafe { machine.run(call, output) });
            finish(&prepared);
            Ok((report::describe(self, &instrumented.places, &machine), outcome.map_err(failure)))
        })?;
        self.publish(launch, &reports);
        outcome?;
        let (count, name) = (reports.len(), weft_runtime::trace::demangle(&self.interface.name));
        let findings = if count == 1 { "finding" } else { "findings" };
        ensure!(count == 0 || self.settings.keep_going, OutOfResources, "checking {name} gave {count} {findings}");
        Ok(())
    }

    fn instrument(&self) -> Result<Instrumented> {
        let (mut module, entry) = self.source.excerpt();
        let kinds: Vec<_> = self.interface.arguments.iter().map(|argument| argument.kind).collect();
        let tables = weft_check::instrument(&mut module, entry, &kinds, self.settings.strict).map_err(failure)?;
        let places = Places::take_from(&mut module, self.quotes.clone());
        Ok(Instrumented { code: self.source.rewritten(module, self.settings.strict).map_err(failure)?, tables, places })
    }

    /// Tells of the findings that no earlier launch has had.
    fn publish(&self, launch: &Launch, reports: &[Report]) {
        for report in reports.iter().filter(|report| self.reported.lock().insert(report.identity())) {
            weft_runtime::check::tell(format_args!("{report}"));
            if let Some(path) = &self.settings.json
                && let Err(cause) = report.append_to(path)
            {
                weft_runtime::check::tell(format_args!("cannot write to {}: {cause}", path.display()));
            }
            launch.context.notify(format_args!("{report}"));
        }
    }
}
