//! A device's one engine, and its events. It works only towards an event that the host has waited for, and prefers
//! the newest command that may run.

use crate::commands::List;
use crate::device::Device;
use crate::handle::{Array, Handle};
use crate::module::Kernel;
use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, Weak};
use std::time::Duration;
use weft_level_zero::ze::{self, *};

/// How many commands the engine chooses among.
const WINDOW: usize = 64;
/// How long it takes to wake, in which the host can submit more.
const LATENCY: Duration = Duration::from_micros(50);

/// It returns whether the device has survived.
pub type Work = Box<dyn Fn() -> bool + Send + Sync>;

pub struct Command {
    /// A barrier has none.
    pub work: Option<Work>,
    pub is_launch: bool,
    pub waits: Vec<Arc<Event>>,
    pub signal: Option<Arc<Event>>,
}

pub struct Pool {
    device: Arc<Device>,
    desc: EventPoolDesc,
}

/// An event or a fence.
pub struct Event {
    device: Arc<Device>,
    timed: bool,
    phase: Mutex<Phase>,
    /// The kernel whose launch signals it. Only a wait for this event writes that kernel's output, as Intel's driver has it.
    pub launched: Mutex<Weak<Kernel>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Reset,
    Promised,
    Signalled([u64; 2]),
}

#[derive(Default)]
pub struct Engine {
    state: Mutex<State>,
    wanted: Condvar,
    signalled: Condvar,
}

#[derive(Default)]
struct State {
    /// In the order of submission. The one that is running is among them.
    pending: VecDeque<(Arc<List>, Arc<Command>)>,
    awaited: Vec<Arc<Event>>,
    lost: bool,
}

impl Event {
    fn new(device: Arc<Device>, timed: bool) -> Self {
        Self { device, timed, phase: Mutex::new(Phase::Reset), launched: Mutex::default() }
    }

    fn phase(&self) -> MutexGuard<'_, Phase> {
        self.phase.lock().unwrap()
    }

    fn is_signalled(&self) -> bool {
        matches!(*self.phase(), Phase::Signalled(_))
    }
}

impl State {
    fn choose(&self, random: &mut fastrand::Rng) -> usize {
        let (mut started, mut barred, mut ready) = (Vec::new(), Vec::new(), Vec::new());
        for (index, (list, command)) in self.pending.iter().enumerate().take(WINDOW) {
            let (list, is_barrier) = (Arc::as_ptr(list), command.work.is_none());
            let gathers = is_barrier && command.waits.is_empty();
            let is_held = barred.contains(&list) || (gathers && started.contains(&list));
            if !is_held && command.waits.iter().all(|event| event.is_signalled()) {
                ready.push(index);
            }
            started.push(list);
            barred.extend(is_barrier.then_some(list));
        }
        let newest = ready.last().copied().filter(|_| random.bool());
        newest.or_else(|| random.choice(ready)).expect("the oldest command may run")
    }
}

impl Engine {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn is_lost(&self) -> bool {
        self.state().lost
    }

    pub fn start(device: &Arc<Device>) {
        let device = device.clone();
        let run = move || {
            // A panic would leave the host waiting.
            let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| device.engine.run(&device)))
                .map_err(|_| std::process::abort());
        };
        std::thread::Builder::new().stack_size(64 << 20).spawn(run).expect("a thread can be started");
    }

    pub fn submit(&self, list: &Arc<List>, commands: impl IntoIterator<Item = Arc<Command>>) -> u32 {
        let mut state = self.state();
        if state.lost {
            return RESULT_ERROR_DEVICE_LOST;
        }
        for command in commands {
            let will_start = command.waits.iter().all(|event| *event.phase() != Phase::Reset);
            assert!(will_start, "a wait is submitted ahead of its signal, which hangs the engine");
            if let Some(event) = &command.signal {
                let before = std::mem::replace(&mut *event.phase(), Phase::Promised);
                assert!(before == Phase::Reset, "an event is used again without a reset");
            }
            state.pending.push_back((list.clone(), command));
        }
        RESULT_SUCCESS
    }

    fn run(&self, device: &Device) {
        let (mut random, mut launches, mut state) = (fastrand::Rng::with_seed(1), 0, self.state());
        while !state.lost {
            if state.awaited.is_empty() {
                drop(self.wanted.wait_while(state, |state| state.awaited.is_empty()));
                std::thread::sleep(LATENCY);
                state = self.state();
            }
            let index = state.choose(&mut random);
            let command = state.pending[index].1.clone();
            drop(state);
            launches += u32::from(command.is_launch);
            let is_fatal = command.is_launch && launches == device.config.lose;
            let (start, survived) = (device.ticks(), !is_fatal && command.work.as_ref().is_none_or(|work| work()));
            let end = device.ticks();

            state = self.state();
            state.pending.remove(index);
            if !survived {
                *state = State { lost: true, ..State::default() };
            } else if let Some(event) = &command.signal {
                *event.phase() = Phase::Signalled([start, end]);
                state.awaited.retain(|awaited| !Arc::ptr_eq(awaited, event));
            }
            self.signalled.notify_all();
        }
    }
}

pub extern "C" fn create_pool(
    _: ze::Context,
    desc: &EventPoolDesc,
    count: u32,
    devices: Array<Handle<Device>>,
    pool: &mut Handle<Pool>,
) -> u32 {
    assert!(desc.flags & EVENT_POOL_FLAG_HOST_VISIBLE != 0);
    pool.create(Pool { device: devices.items(count as usize)[0].share(), desc: *desc })
}

pub extern "C" fn create_event(pool: Handle<Pool>, desc: &EventDesc, event: &mut Handle<Event>) -> u32 {
    assert!(desc.index < pool.desc.count && desc.signal & EVENT_SCOPE_FLAG_HOST != 0);
    event.create(Event::new(pool.device.clone(), pool.desc.flags & EVENT_POOL_FLAG_KERNEL_TIMESTAMP != 0))
}

pub extern "C" fn create_fence(queue: Handle<Arc<Device>>, _: &FenceDesc, fence: &mut Handle<Event>) -> u32 {
    fence.create(Event::new(Arc::clone(&queue), false))
}

pub extern "C" fn synchronize(event: Handle<Event>, nanoseconds: u64) -> u32 {
    let result = wait(&event.share(), nanoseconds);
    if result == RESULT_SUCCESS {
        std::mem::take(&mut *event.launched.lock().unwrap()).upgrade().inspect(|kernel| kernel.write_output());
    }
    result
}

pub fn wait(event: &Arc<Event>, nanoseconds: u64) -> u32 {
    let (engine, mute) = (&event.device.engine, event.device.config.mute);
    let mut state = engine.state();
    if *event.phase() == Phase::Promised && !state.lost {
        state.awaited.push(event.clone());
        engine.wanted.notify_one();
    }
    let goes_on = |state: &mut State| !event.is_signalled() && (mute || !state.lost);
    let (_state, wait) =
        engine.signalled.wait_timeout_while(state, Duration::from_nanos(nanoseconds), goes_on).unwrap();
    match event.is_signalled() {
        true => RESULT_SUCCESS,
        false if wait.timed_out() => RESULT_NOT_READY,
        false => RESULT_ERROR_DEVICE_LOST,
    }
}

pub extern "C" fn reset(event: Handle<Event>) -> u32 {
    let (state, event) = (event.device.engine.state(), event.share());
    let mut users = state.pending.iter().flat_map(|(_, command)| command.waits.iter().chain(&command.signal));
    // The oldest users are enough to find a mistake, and all would take quadratic time.
    assert!(!users.by_ref().take(4 * WINDOW).any(|used| Arc::ptr_eq(used, &event)), "an event in use is reset");
    *event.phase() = Phase::Reset;
    *event.launched.lock().unwrap() = Weak::new();
    RESULT_SUCCESS
}

pub extern "C" fn timestamps(event: Handle<Event>, result: &mut KernelTimestampResult) -> u32 {
    assert!(event.timed, "the event's pool has no timestamps");
    let Phase::Signalled([kernel_start, kernel_end]) = *event.phase() else { return RESULT_NOT_READY };
    result.global = KernelTimestampData { kernel_start, kernel_end };
    RESULT_SUCCESS
}
