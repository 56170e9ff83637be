//! What `WEFT_TRACE` records: API calls, builds and commands as a Chrome trace, and a table of kernels at exit.
//!
//! While it is off, a call or a command pays one test of a flag.

mod file;
mod kernels;
mod queue;

pub(crate) use kernels::Label;
pub use kernels::demangle;
pub(crate) use queue::Track;
pub use queue::step;
pub use serde_json::json;

use crate::log::write_message;
use crate::{Guard, Lock, PerProcess, host_time};
use file::{Record, TraceFile};
use kernels::{Filter, Summary};
use serde_json::Value;
use std::ffi::OsString;
use std::fmt::Arguments;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use weft_os::thread_id;

static ON: AtomicBool = AtomicBool::new(false);
static SETTINGS: OnceLock<Settings> = OnceLock::new();

struct Settings {
    file: Option<PathBuf>,
    /// A destination, as `WEFT_LOG` names one.
    summary: Option<OsString>,
    filter: Filter,
}

/// One process's trace. A forked child starts its own.
#[derive(Default)]
struct Recorder {
    file: TraceFile,
    summary: Summary,
}

fn recorder() -> Guard<'static, Recorder> {
    static RECORDER: PerProcess<Lock<Recorder>> = PerProcess::new();
    RECORDER.get().lock()
}

fn setting(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

/// Whoever asks for a trace must hear of what spoils it, with or without `WEFT_LOG`.
fn complain(message: Arguments) {
    write_message("1".as_ref(), message);
}

/// Reads the settings, and turns tracing on if they ask for it.
pub fn start() {
    // The program may change its working folder.
    let absolute = |path: OsString| std::path::absolute(&path).unwrap_or(path.into());
    let file = setting("WEFT_TRACE").filter(|path| path != "0").map(absolute);
    let summary = setting("WEFT_TRACE_SUMMARY").or(file.as_ref().map(|_| "1".into())).filter(|place| place != "0");
    let summary = summary.map(|place| if place == "1" { place } else { absolute(place).into() });
    if (file.is_some() || summary.is_some()) && SETTINGS.set(Settings { file, summary, filter: Filter::read() }).is_ok()
    {
        weft_os::at_exit(summarize);
        ON.store(true, Ordering::Release);
    }
}

extern "C" fn summarize() {
    let recorder = recorder();
    if let Some(place) = SETTINGS.get().and_then(|settings| settings.summary.as_ref())
        && (recorder.file.path().is_some() || !recorder.summary.is_empty())
    {
        let file = recorder.file.path().map_or(String::new(), |path| format!(", traced in {}", path.display()));
        write_message(place, format_args!("kernels of process {}{file}\n{}", std::process::id(), recorder.summary));
    }
}

#[inline]
pub fn is_on() -> bool {
    ON.load(Ordering::Relaxed)
}

/// The time, if there is a trace to put it in.
#[inline]
pub fn now() -> Option<u64> {
    is_on().then(host_time)
}

/// Records what this thread has done from `start` until now.
#[cold]
pub fn span(category: &str, name: &str, start: u64, details: Value) {
    let record = Record::span(category, name, start..host_time(), thread_id(), details);
    recorder().file.write(&[record]);
}

/// Records a call of the entry point that has this Rust path.
#[cold]
#[inline(never)]
pub fn call(path: &str, start: u64, error: Option<&crate::Error>) {
    let details = error.map_or(Value::Null, |error| json!({ "error": error.to_string() }));
    span("api", path.rsplit("::").next().unwrap_or(path), start, details);
}
