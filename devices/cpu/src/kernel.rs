//! Programs and kernels, as the JIT compiles them, and their launches.

use crate::host;
use crate::observer::Profilers;
use crate::queue::{BRIEF, Executor};
use smallvec::SmallVec;
use std::any::Any;
use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};
use weft_jit::builtins::{self, ImageDescriptor, ImageShape};
use weft_jit::{self as jit, Worker};
use weft_runtime::{
    Argument, Code, DeviceKernel, DeviceProgram, Domain, Error, Flags, ImageKind, ImageLayout, KernelFacts, Launch,
    NdRange, Result, Signature, error,
};
use weft_spirv::spirv::{Op, Scope};

/// The parts of a nanosecond that a work-item is timed in.
const TICKS: u64 = 1 << 12;

pub struct Program {
    code: jit::Program,
    watches_host: bool,
}

struct Kernel {
    code: Arc<jit::Kernel>,
    facts: KernelFacts,
    watches_host: bool,
    /// What a work-item took in the last two launches, in [`TICKS`]; zero before the first.
    item_times: [AtomicU64; 2],
}

fn failure(cause: jit::Error) -> Error {
    Error::new(Code::OutOfResources, cause)
}

/// Whether the module reads an atomic at a scope that takes in the host, as a kernel that waits for the host must.
fn watches_host(module: &weft_spirv::Module) -> bool {
    let reads = |op| {
        matches!(op, Op::AtomicLoad | Op::AtomicFlagTestAndSet) || (Op::AtomicExchange..=Op::AtomicXor).contains(&op)
    };
    let mut scopes = module.instructions().filter(|inst| reads(inst.op)).filter_map(|inst| inst.args.get(1));
    scopes.any(|&scope| module.integer(scope).ok().is_none_or(|scope| scope == Scope::CrossDevice as u64))
}

pub fn build_options(flags: Flags) -> jit::BuildOptions {
    let relaxed_math = flags.contains(Flags::FAST_RELAXED_MATH);
    jit::BuildOptions { relaxed_math, flush_denormals: flags.contains(Flags::DENORMS_ARE_ZERO) }
}

impl Program {
    pub fn build(module: &weft_spirv::Module, flags: Flags) -> Result<Self> {
        let code = jit::Program::observed(module, build_options(flags), &Profilers).map_err(failure)?;
        Ok(Self { code, watches_host: watches_host(module) })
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
        let code =
            self.code.kernel(name).ok_or_else(|| error!(InvalidKernelName, "the program has no kernel {name:?}"))?;
        let facts = KernelFacts {
            max_work_group_size: jit::MAX_GROUP_SIZE,
            preferred_size_multiple: code.sub_group_size() as usize,
            local_memory: code.local_bytes(),
            private_memory: code.private_bytes(),
            spill_memory: 0,
        };
        Ok(Arc::new(Kernel { code, facts, watches_host: self.watches_host, item_times: Default::default() }))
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
}

fn kernel_of(launch: &Launch) -> &Kernel {
    (&*launch.kernel as &dyn Any).downcast_ref().expect("a launch has the kernel of its queue's device")
}

fn items(launch: &Launch) -> u64 {
    launch.global_size.iter().product::<usize>() as u64
}

/// Such a launch must not run inside its enqueue, however brief it was the last time.
pub fn may_wait_for_host(launch: &Launch) -> bool {
    kernel_of(launch).watches_host
}

pub fn expected_time(launch: &Launch) -> Option<Duration> {
    // A launch that was preempted says little, so it takes two to raise the estimate.
    let [last, before] = kernel_of(launch).item_times.each_ref().map(|time| time.load(Ordering::Relaxed));
    let item_time = if before == 0 { last } else { last.min(before) };
    (item_time > 0).then(|| Duration::from_nanos(item_time.saturating_mul(items(launch)) / TICKS))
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
pub fn prepare(launch: &Launch) -> Result<jit::Launch> {
    let (mut images, mut samplers) = (SmallVec::<[_; 2]>::new(), SmallVec::<[_; 2]>::new());
    for argument in &launch.arguments {
        match argument {
            Argument::Memory { memory, .. } if let Some(layout) = &memory.image => {
                images.push(describe_image(memory.locate(Domain::HOST, 0).address(), layout)?);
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
            let address = memory.locate(Domain::HOST, 0).address();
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
    let (arguments, reach_of) = (arguments.collect::<SmallVec<[_; 12]>>(), |at| launch.context.allocation_around(at));
    kernel_of(launch).code.prepare_among(&range, &arguments, &reach_of).map_err(failure)
}

fn run_tasks(prepared: &jit::Launch, tasks: Range<u64>) -> Result {
    thread_local!(static WORKER: RefCell<Worker> = RefCell::default());
    // SAFETY: the command keeps its memory objects alive, and the application answers for its pointers.
    let run = |worker: &mut Worker| unsafe { prepared.run(tasks.clone(), worker) };
    // Thread-locals are gone when the application calls from an exit handler.
    WORKER
        .try_with(|worker| run(&mut worker.borrow_mut()))
        .unwrap_or_else(|_| run(&mut Worker::default()))
        .map_err(failure)
}

/// Runs a prepared launch on this thread, without timing it.
pub fn run_prepared(prepared: &jit::Launch) -> Result {
    let result = run_tasks(prepared, 0..prepared.tasks());
    finish(prepared);
    result
}

fn finish(prepared: &jit::Launch) {
    // SAFETY: as in `run_tasks`.
    host::print(unsafe { prepared.finish() });
}

pub fn run(executor: Executor, launch: &Launch) -> Result {
    let prepared = prepare(launch)?;
    let time = run_timed(executor, &prepared, expected_time(launch));
    finish(&prepared);
    let time = time?;
    prepared.record(time);
    let item_time = (time.as_nanos() as u64).saturating_mul(TICKS) / items(launch);
    let [last, before] = &kernel_of(launch).item_times;
    before.store(last.load(Ordering::Relaxed), Ordering::Relaxed);
    last.store(item_time.max(1), Ordering::Relaxed);
    Ok(())
}

fn run_timed(executor: Executor, prepared: &jit::Launch, expected: Option<Duration>) -> Result<Duration> {
    let (tasks, work) = (prepared.tasks(), |tasks| run_tasks(prepared, tasks));
    if expected.is_none_or(|time| time > BRIEF) {
        return executor.share(0..tasks, expected, &work);
    }
    // Other arguments can make a brief kernel long, so a sample comes first.
    let (start, sample) = (Instant::now(), tasks.div_ceil(16));
    work(0..sample)?;
    let sampled = start.elapsed();
    if sampled > BRIEF {
        return Ok(sampled + executor.share(sample..tasks, None, &work)?);
    }
    work(sample..tasks)?;
    Ok(start.elapsed())
}
