//! Builds the kernel `k` of a source, and runs it.

use std::cell::RefCell;
use std::fmt::Arguments;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use weft_frontend::{Options, Target};
pub use weft_jit::*;

pub const HOUR: Duration = Duration::from_secs(3600);

thread_local!(static TASKS: RefCell<Vec<Task>> = RefCell::default());

/// Does what the background thread has been given, and says how many tasks that was.
pub fn run_background() -> usize {
    TASKS.take().into_iter().map(|task| task()).count()
}

/// What the compiler has reported.
#[derive(Default)]
pub struct Journal {
    stage: &'static str,
    pub shown: Mutex<String>,
    pub failures: Mutex<Vec<String>>,
    loaded: Mutex<usize>,
}

impl Journal {
    pub fn variants(&self) -> usize {
        *self.loaded.lock().unwrap()
    }
}

impl Observer for Journal {
    fn wants(&self, stage: &str) -> bool {
        stage == self.stage
    }

    fn show(&self, text: Arguments<'_>) {
        *self.shown.lock().unwrap() += &text.to_string();
    }

    fn remark(&self, _: &str, _: &str, _: u32, text: &str) {
        self.show(format_args!("{text}\n"));
    }
}

impl VariantObserver for Journal {
    fn challenger_failed(&self, _: &str, cause: &Error) {
        self.failures.lock().unwrap().push(cause.to_string());
    }

    fn loaded(&self, _: &str, _: &Arc<MachineCode>) {
        *self.loaded.lock().unwrap() += 1;
    }
}

pub struct Rig {
    pub host: Host,
    pub options: BuildOptions,
    pub journal: &'static Journal,
}

impl Rig {
    /// On the best back end. `script` is a value of `WEFT_TUNER`.
    pub fn new(script: &str) -> Self {
        Self::showing(script, "")
    }

    pub fn showing(script: &str, stage: &'static str) -> Self {
        let journal = Box::leak(Box::new(Journal { stage, ..Journal::default() }));
        let host = Host {
            isa: Isa::named("").unwrap(),
            steering: Steering::new(script, false).unwrap(),
            observer: journal,
            background: Some(|task| TASKS.with_borrow_mut(|tasks| tasks.push(task))),
            ..Host::selected().unwrap()
        };
        Self { host, options: BuildOptions::default(), journal }
    }

    pub fn kernel(&self, source: &str) -> Arc<Kernel> {
        Program::build_for(self.host.clone(), &translate(source), self.options).unwrap().kernel("k").unwrap()
    }
}

pub fn translate(source: &str) -> weft_spirv::Module {
    let options = Options::parse("-cl-std=CL3.0").unwrap();
    let compiled = weft_frontend::compile(source.as_bytes(), &options, &Target::full(), &[]);
    weft_spirv::Module::from_words(compiled.unwrap_or_else(|log| panic!("{log}")).spirv).unwrap()
}

pub fn line(global: usize, local: usize) -> NdRange {
    NdRange { dimensions: 1, offset: [0; 3], global: [global, 1, 1], local: [local, 1, 1] }
}

pub fn buffer<T>(items: &mut [T]) -> Argument<'static> {
    let address = items.as_mut_ptr() as usize;
    Argument::Pointer { address, reach: Some(address..address + size_of_val(items)) }
}

pub fn value<T: bytemuck::Pod>(value: &T) -> Argument<'_> {
    Argument::Bytes(bytemuck::bytes_of(value))
}

pub fn execute(launch: Box<Launch>) -> Box<Launch> {
    // SAFETY: each test passes memory that outlives this call, with room for what its kernel touches.
    unsafe {
        launch.run(0..launch.tasks(), &mut WorkerMemory::default()).unwrap();
        launch.finish();
    }
    launch
}

pub fn run(kernel: &Kernel, range: &NdRange, arguments: &[Argument<'_>]) -> Box<Launch> {
    execute(kernel.prepare(range, arguments).unwrap())
}

/// As on one thread.
pub fn took(time: Duration) -> Timing {
    Timing { processor: time, wall: time }
}

pub fn has(launch: &Launch, wanted: &str) -> bool {
    launch.traits().iter().any(|own| own == wanted)
}

pub fn has_vectors(launch: &Launch) -> bool {
    launch.traits().iter().any(|own| own.contains(" lanes along "))
}
