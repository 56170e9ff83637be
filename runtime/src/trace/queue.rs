//! Commands in the trace. Each is drawn twice: from its enqueue to its end, and as it ran on its queue's track.

use super::file::Record;
use super::{Label, now, recorder};
use crate::{Command, Device, Lock, Result, host_time};
use opencl_sys as cl;
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use weft_os::thread_id;

/// A queue's place in the trace.
pub(crate) struct Track {
    name: String,
    /// What to add to the device's clock to get the host's.
    clock_offset: u64,
    /// Commands that run at once go in separate rows. Each row has an id, and the end of its last command.
    rows: Lock<Vec<(u32, u64)>>,
}

/// When a command was queued, started and finished, by its device's clock.
pub(crate) type Times = [u64; 3];

impl Track {
    pub fn new(device: &dyn Device) -> Self {
        static QUEUES: AtomicU32 = AtomicU32::new(1);
        let kind = if device.info().kind == cl::CL_DEVICE_TYPE_CPU { "CPU" } else { "GPU" };
        let compare_clocks = |_| {
            let (before, time, after) = (host_time(), device.time(), host_time());
            (after - before, before.midpoint(after).wrapping_sub(time))
        };
        let (_, clock_offset) = (0..4).map(compare_clocks).min().unwrap_or_default();
        Self { name: format!("{kind} queue {}", QUEUES.fetch_add(1, Relaxed)), clock_offset, rows: Lock::default() }
    }

    #[cold]
    pub fn record(&self, command_type: cl::cl_command_type, command: &Command, times: Times, result: &Result) {
        static COMMANDS: AtomicU64 = AtomicU64::new(1);
        let Some((category, name)) = describe(command_type, command) else { return };
        let [queued, start, end] = times.map(|time| time.wrapping_add(self.clock_offset));
        let (row, is_new) = self.row(start, end);
        let mut details = details(command, result);
        details["waited_us"] = json!(start.saturating_sub(queued) as f64 / 1e3);
        let mut records = Vec::from_iter(is_new.then(|| Record::track_name(row, &self.name)));
        records.push(Record::span(category, name, start..end, row, details));
        records.extend(Record::free_span("enqueued", name, queued..end, row, COMMANDS.fetch_add(1, Relaxed)));
        let mut recorder = recorder();
        recorder.file.write(&records);
        label(command).inspect(|kernel| recorder.summary.add(kernel, end.saturating_sub(start)));
    }

    fn row(&self, start: u64, end: u64) -> (u32, bool) {
        /// Above any thread's id.
        static ROWS: AtomicU32 = AtomicU32::new(1 << 24);
        let mut rows = self.rows.lock();
        if let Some((id, last_end)) = rows.iter_mut().find(|(_, last_end)| *last_end <= start) {
            *last_end = end;
            return (*id, false);
        }
        (rows.push_mut((ROWS.fetch_add(1, Relaxed), end)).0, true)
    }
}

/// Runs one step of a command buffer on this thread, and records it if it is a kernel.
#[inline]
pub fn step(command: &Command, run: impl FnOnce() -> Result) -> Result {
    let (start, result) = (now(), run());
    start.inspect(|&start| record_step(command, start, &result));
    result
}

#[cold]
fn record_step(command: &Command, start: u64, result: &Result) {
    if let Some(kernel) = label(command) {
        let (end, mut recorder) = (host_time(), recorder());
        let details = details(command, result);
        recorder.file.write(&[Record::span("kernel", kernel.text(), start..end, thread_id(), details)]);
        recorder.summary.add(kernel, end - start);
    }
}

fn label(command: &Command) -> Option<&Label> {
    if let Command::Launch(launch) = command { launch.label.as_ref() } else { None }
}

/// A command's category and name, unless it is filtered out.
fn describe(command_type: cl::cl_command_type, command: &Command) -> Option<(&'static str, &str)> {
    match command {
        Command::Launch(_) => Some(("kernel", label(command)?.text())),
        _ => Some(("command", type_name(command_type).trim_start_matches("CL_COMMAND_"))),
    }
}

fn details(command: &Command, result: &Result) -> Value {
    let mut details = match command {
        Command::Launch(launch) => {
            let axes = ..launch.dimensions;
            json!({ "global_size": launch.global_size[axes], "local_size": launch.local_size[axes] })
        }
        Command::Copy { extent, .. } | Command::Fill { extent, .. } => {
            json!({ "bytes": extent.iter().product::<usize>() })
        }
        Command::Batch(batch) => {
            let kernels = batch.steps.iter().filter_map(|step| label(&step.command)).map(Label::text);
            json!({ "commands": batch.steps.len(), "kernels": kernels.collect::<BTreeSet<_>>() })
        }
        _ => json!({}),
    };
    if let Err(error) = result {
        details["error"] = error.to_string().into();
    }
    details
}

macro_rules! type_names {
    ($($constant:ident)*) => {
        fn type_name(command_type: cl::cl_command_type) -> &'static str {
            match command_type {
                $(cl::$constant => stringify!($constant),)*
                _ => "COMMAND",
            }
        }
    };
}

type_names! {
    CL_COMMAND_NDRANGE_KERNEL CL_COMMAND_TASK CL_COMMAND_NATIVE_KERNEL CL_COMMAND_READ_BUFFER CL_COMMAND_WRITE_BUFFER
    CL_COMMAND_COPY_BUFFER CL_COMMAND_READ_IMAGE CL_COMMAND_WRITE_IMAGE CL_COMMAND_COPY_IMAGE
    CL_COMMAND_COPY_IMAGE_TO_BUFFER CL_COMMAND_COPY_BUFFER_TO_IMAGE CL_COMMAND_MAP_BUFFER CL_COMMAND_MAP_IMAGE
    CL_COMMAND_UNMAP_MEM_OBJECT CL_COMMAND_MARKER CL_COMMAND_READ_BUFFER_RECT CL_COMMAND_WRITE_BUFFER_RECT
    CL_COMMAND_COPY_BUFFER_RECT CL_COMMAND_BARRIER CL_COMMAND_MIGRATE_MEM_OBJECTS CL_COMMAND_FILL_BUFFER
    CL_COMMAND_FILL_IMAGE CL_COMMAND_SVM_FREE CL_COMMAND_SVM_MEMCPY CL_COMMAND_SVM_MEMFILL CL_COMMAND_SVM_MAP
    CL_COMMAND_SVM_UNMAP CL_COMMAND_SVM_MIGRATE_MEM CL_COMMAND_COMMAND_BUFFER_KHR CL_COMMAND_MEMFILL_INTEL
    CL_COMMAND_MEMCPY_INTEL CL_COMMAND_MIGRATEMEM_INTEL CL_COMMAND_MEMADVISE_INTEL CL_COMMAND_SEMAPHORE_SIGNAL_KHR
    CL_COMMAND_SEMAPHORE_WAIT_KHR
}
