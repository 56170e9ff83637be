//! Programs and kernels, as the JIT compiles them, and their launches.

use crate::contention::{Contention, Size};
use crate::nested::{Block, Blocks};
use crate::observer::Profilers;
use crate::queue::{BRIEF, Executor};
use crate::team::Work;
use crate::{background, host, threads};
use smallvec::SmallVec;
use std::any::Any;
use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};
use weft_cache::Cache;
use weft_jit::builtins::{self, ImageDescriptor, ImageShape};
use weft_jit::{self as jit, Timing, WorkerMemory};
use weft_os::PerProcess;
use weft_runtime::{
    Argument, Code, DeviceKernel, DeviceProgram, Domain, Error, Flags, ImageKind, ImageLayout, KernelFacts, Launch,
    NdRange, Result, Signature, check, error,
};

/// The parts of a nanosecond that a work-item is timed in.
const TICKS: u64 = 1 << 12;
/// A launch of at most this many instructions is not worth a second thread, whatever its arguments.
const SURELY_BRIEF: u64 = 1 << 15;

static REBUILDS: PerProcess<jit::Rebuilds> = PerProcess::new();

pub struct Program {
    code: Arc<jit::Program>,
    checked: Option<weft_checker::Program>,
    /// Present if the module uses device-side enqueue.
    blocks: Option<Arc<Blocks>>,
}

pub struct Kernel {
    pub code: Arc<jit::Kernel>,
    checked: Option<weft_checker::Kernel>,
    facts: KernelFacts,
    /// Its program's, if it enqueues and is no block itself.
    pub blocks: Option<Arc<Blocks>>,
    /// What a work-item took in the last two launches, in [`TICKS`]; zero before the first.
    item_times: [AtomicU64; 2],
    contention: Contention,
}

pub fn failure(cause: jit::Error) -> Error {
    Error::new(Code::OutOfResources, cause)
}

pub fn build_options(flags: Flags) -> jit::BuildOptions {
    jit::BuildOptions {
        relaxed_math: flags.contains(Flags::FAST_RELAXED_MATH),
        estimate_reciprocals: false,
        flush_denormals: flags.contains(Flags::DENORMS_ARE_ZERO),
        unoptimized: flags.contains(Flags::OPT_DISABLE),
        checked: false,
    }
}

impl Program {
    pub fn build(module: &weft_spirv::Module, flags: Flags) -> Result<Self> {
        let selected = jit::Host::selected().map_err(failure)?;
        let host = jit::Host {
            threads: threads::chosen()?,
            observer: &Profilers,
            background: Some(background::post),
            print: Some(host::print),
            ..selected
        };
        let checked = check::settings().map(|settings| weft_checker::Program::new(module, settings));
        let options = jit::BuildOptions { checked: checked.is_some(), ..build_options(flags) };
        let code = match Cache::open() {
            Some(_) => REBUILDS.get().build(host, module, options),
            None => jit::Program::build_for(host, module, options).map(Arc::new),
        };
        let program = Self { code: code.map_err(failure)?, checked, blocks: None };
        let block = |block: &weft_spirv::Kernel| {
            let kernel = Arc::new(program.kernel_named(&block.name)?);
            Ok(Block { kernel, captured_images: block.captured_images.clone() })
        };
        let all = module.blocks().iter().map(block).collect::<Result<_>>()?;
        let enqueues = module.capabilities().contains(&weft_spirv::Capability::DeviceEnqueue);
        Ok(Self { blocks: enqueues.then(|| Arc::new(Blocks { all, flags })), ..program })
    }

    fn kernel_named(&self, name: &str) -> Result<Kernel> {
        let code =
            self.code.kernel(name).ok_or_else(|| error!(InvalidKernelName, "the program has no kernel {name:?}"))?;
        let facts = KernelFacts {
            max_work_group_size: jit::MAX_GROUP_SIZE,
            preferred_size_multiple: code.sub_group_size() as usize,
            local_memory: code.local_bytes(),
            private_memory: code.private_bytes(),
            spill_memory: 0,
        };
        let checked = self.checked.as_ref().and_then(|program| program.kernel(name, code.clone()));
        Ok(Kernel {
            code,
            checked,
            facts,
            blocks: None,
            item_times: Default::default(),
            contention: Contention::default(),
        })
    }
}

impl DeviceProgram for Program {
    fn log(&self) -> &str {
        ""
    }

    fn variables_size(&self) -> usize {
        self.code.variable_bytes()
    }

    fn host_variable(&self, index: usize) -> Option<usize> {
        Some(self.code.host_variable(index))
    }

    fn kernel(&self, Signature { name, .. }: &Signature) -> Result<Arc<dyn DeviceKernel>> {
        let kernel = self.kernel_named(name)?;
        Ok(Arc::new(Kernel { blocks: self.blocks.clone().filter(|_| kernel.code.enqueues()), ..kernel }))
    }
}

impl DeviceKernel for Kernel {
    fn facts(&self) -> &KernelFacts {
        &self.facts
    }

    fn sub_group_size(&self, _local_size: [usize; 3]) -> usize {
        self.code.sub_group_size() as usize
    }

    fn choose_local_size(&self, range: &NdRange) -> [usize; 3] {
        jit::suggest_local_size(range.global)
    }

    fn enqueues(&self) -> bool {
        self.blocks.is_some()
    }
}

impl Kernel {
    pub fn is_checked(&self) -> bool {
        self.checked.is_some()
    }

    /// A guess from the kernel's last launches, which other arguments can prove wrong by any factor.
    pub fn expected_time(&self, global_size: [usize; 3]) -> Option<Duration> {
        // A launch that was preempted says little, so it takes two to raise the estimate.
        let [last, before] = self.item_times.each_ref().map(|time| time.load(Ordering::Relaxed));
        let item_time = if before == 0 { last } else { last.min(before) };
        (item_time > 0).then(|| Duration::from_nanos(item_time.saturating_mul(items(global_size)) / TICKS))
    }

    /// Has `work` run a prepared launch's tasks on as many threads as it is worth, and learns from its time.
    pub fn run_and_learn(
        &self,
        executor: Executor,
        global_size: [usize; 3],
        prepared: &jit::Launch,
        work: &Work,
    ) -> Result<Timing> {
        let expected = self.expected_time(global_size);
        let timing = match expected.is_none_or(|time| time > BRIEF) && !prepared.is_serial() {
            true => self.run_long(executor, global_size, prepared, expected, work),
            false => run_brief(executor, prepared, work),
        };
        let finishing = prepared.has_counters().then(Instant::now);
        finish(prepared);
        let (Timing { processor, wall }, merging) =
            (timing?, finishing.map_or(Duration::ZERO, |start| start.elapsed()));
        // The other threads have nothing to do meanwhile.
        let timing = Timing { processor: processor + merging * executor.threads as u32, wall: wall + merging };
        let item_time = (timing.processor.as_nanos() as u64).saturating_mul(TICKS) / items(global_size);
        let [last, before] = &self.item_times;
        before.store(last.load(Ordering::Relaxed), Ordering::Relaxed);
        last.store(item_time.max(1), Ordering::Relaxed);
        Ok(timing)
    }

    fn run_long(
        &self,
        executor: Executor,
        global_size: [usize; 3],
        prepared: &jit::Launch,
        expected: Option<Duration>,
        work: &Work,
    ) -> Result<Timing> {
        let size = Size { items: items(global_size), tasks: prepared.tasks(), threads: executor.threads as u64 };
        let start = Instant::now();
        let run_piece = |tasks| work(tasks).map(|()| start.elapsed());
        let done = if prepared.may_contend() { self.contention.start_alone(size, run_piece)? } else { 0 };
        let alone = start.elapsed();
        let processor = alone + executor.share(done..size.tasks, expected, work)?;
        let wall = start.elapsed();
        if done == 0 {
            self.contention.set_pace(size, wall);
        }
        Ok(Timing { processor, wall })
    }
}

pub fn kernel_of(launch: &Launch) -> &Kernel {
    (&*launch.kernel as &dyn Any).downcast_ref().expect("a launch has the kernel of its queue's device")
}

fn items(global_size: [usize; 3]) -> u64 {
    global_size.iter().product::<usize>() as u64
}

/// A launch that enqueues may leave any amount of work, so it is never taken to be brief.
pub fn expected_time(launch: &Launch) -> Option<Duration> {
    kernel_of(launch).expected_time(launch.global_size).filter(|_| launch.on_device_queues.is_none())
}

fn describe_image(address: usize, layout: &ImageLayout) -> Result<ImageDescriptor> {
    let [width, second, third] = layout.extent.map(|extent| extent as u32);
    let (height, depth, layers) = match layout.kind {
        ImageKind::LineArray => (1, 1, second),
        ImageKind::PlaneArray => (second, 1, third),
        _ => (second, third, 1),
    };
    let (row_pitch, slice_pitch) = (layout.row_pitch as u64, layout.slice_pitch as u64);
    let format = builtins::ImageFormat { order: layout.format.order(), channel_type: layout.format.channel_type() };
    ImageDescriptor::new(address as u64, format, ImageShape { width, height, depth, layers, row_pitch, slice_pitch })
        .ok_or_else(|| error!(ImageFormatNotSupported, "{format:x?} is not supported"))
}

/// Lays out a launch's arguments, and compiles the kernel if it has no code that suits them.
pub fn prepare(launch: &Launch) -> Result<Box<jit::Launch>> {
    let reach_of = |address| launch.context.allocation_around(address);
    in_jit_terms(launch, Domain::HOST, |range, arguments| {
        kernel_of(launch).code.prepare_among(range, arguments, &reach_of)
    })?
    .map_err(failure)
}

/// The same if the launch [has a worst case](jit::Launch::worst_case) and its code is ready. It returns promptly.
pub fn prepare_if_bounded(launch: &Launch) -> Option<Box<jit::Launch>> {
    let reach_of = |address| launch.context.allocation_around(address);
    in_jit_terms(launch, Domain::HOST, |range, arguments| {
        kernel_of(launch).code.prepare_if_bounded(range, arguments, &reach_of)
    })
    .ok()?
}

/// Shows `prepare` a launch's range and arguments, with the addresses that they have in `domain`.
pub fn in_jit_terms<T>(
    launch: &Launch,
    domain: Domain,
    prepare: impl FnOnce(&jit::NdRange, &[jit::Argument<'_>]) -> T,
) -> Result<T> {
    let (mut images, mut samplers) = (SmallVec::<[_; 2]>::new(), SmallVec::<[_; 2]>::new());
    for argument in &launch.arguments {
        match argument {
            Argument::Memory { memory, .. } if let Some(layout) = &memory.image => {
                images.push(describe_image(memory.locate(domain, 0).address(), layout)?);
            }
            Argument::Sampler(mode) => {
                samplers.push(builtins::sampler_bits(mode.normalized, mode.addressing, mode.filter).to_ne_bytes());
            }
            _ => {}
        }
    }
    let (mut images, mut samplers) = (images.iter(), samplers.iter());
    let arguments = launch.arguments.iter().filter_map(|argument| match argument {
        Argument::Bytes(bytes) => Some(jit::Argument::Bytes(bytes)),
        Argument::Memory { memory, .. } if memory.image.is_some() => images.next().map(jit::Argument::Image),
        Argument::Memory { memory, .. } => {
            let address = memory.locate(domain, 0).address();
            Some(jit::Argument::Pointer { address, reach: Some(address..address + memory.size) })
        }
        Argument::Pointer { address, allocation } => {
            Some(jit::Argument::Pointer { address: *address, reach: allocation.clone() })
        }
        &Argument::Local(size) => Some(jit::Argument::Local(size)),
        Argument::Sampler(_) => samplers.next().map(|bits| jit::Argument::Bytes(bits)),
    });
    let &Launch { dimensions, offset, global_size: global, local_size: local, .. } = launch;
    let range = jit::NdRange { dimensions: dimensions as u32, offset, global, local };
    Ok(prepare(&range, &arguments.collect::<SmallVec<[_; 12]>>()))
}

pub fn run_tasks(prepared: &jit::Launch, tasks: Range<u64>) -> Result {
    thread_local!(static WORKER: RefCell<WorkerMemory> = RefCell::default());
    // SAFETY: the command keeps its memory objects alive, and the application answers for its pointers.
    let run = |worker: &mut WorkerMemory| unsafe { prepared.run(tasks.clone(), worker) };
    // Thread-locals are gone when the application calls from an exit handler.
    WORKER
        .try_with(|worker| run(&mut worker.borrow_mut()))
        .unwrap_or_else(|_| run(&mut WorkerMemory::default()))
        .map_err(failure)
}

/// Runs a launch on this thread if checking is on. Such launches are never timed, so none is ever taken to be brief.
pub fn run_if_checked(launch: &Launch) -> Option<Result> {
    let checked = kernel_of(launch).checked.as_ref()?;
    // SAFETY: the command keeps its memory objects alive.
    Some(
        in_jit_terms(launch, Domain::HOST, |range, arguments| unsafe {
            checked.run(launch, range, arguments, &finish)
        })
        .flatten(),
    )
}

/// Runs a prepared launch on this thread, without timing it.
pub fn run_untimed(prepared: &jit::Launch) -> Result {
    let result = run_tasks(prepared, 0..prepared.tasks());
    finish(prepared);
    result
}

fn finish(prepared: &jit::Launch) {
    // SAFETY: as in `run_tasks`.
    unsafe { prepared.finish() };
}

/// Runs a prepared launch on as many threads as it is worth, and tells its tuner the time.
pub fn run(executor: Executor, launch: &Launch, prepared: &jit::Launch) -> Result {
    let work = |tasks| run_tasks(prepared, tasks);
    kernel_of(launch).run_and_learn(executor, launch.global_size, prepared, &work).map(|timing| prepared.record(timing))
}

fn run_brief(executor: Executor, prepared: &jit::Launch, work: &Work) -> Result<Timing> {
    let tasks = prepared.tasks();
    let start = Instant::now();
    // Other arguments can make a brief kernel long, so a sample comes first.
    let is_surely_brief = prepared.worst_case().is_some_and(|instructions| instructions <= SURELY_BRIEF);
    let sample = if is_surely_brief || prepared.is_serial() { 0 } else { tasks.div_ceil(16) };
    if sample > 0 {
        work(0..sample)?;
        let sampled = start.elapsed();
        if sampled > BRIEF {
            let processor = sampled + executor.share(sample..tasks, None, work)?;
            return Ok(Timing { processor, wall: start.elapsed() });
        }
    }
    work(sample..tasks)?;
    let time = start.elapsed();
    Ok(Timing { processor: time, wall: time })
}
