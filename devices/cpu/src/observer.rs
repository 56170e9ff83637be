//! Shows the JIT's work to the trace and to `perf`.

use std::io::Write;
use std::sync::{Arc, LazyLock};
use std::time::Duration;
use weft_jit::{DebugImage, Dump, Error, MachineCode, Observer, VariantObserver};
use weft_runtime::log;
use weft_runtime::trace::{self, json};

pub struct Profilers;

impl Observer for Profilers {
    fn remark(&self, kernel: &str, file: &str, line: u32, text: &str) {
        Dump.remark(&trace::demangle(kernel), file, line, text);
    }

    fn worked(&self, step: &str, kernel: &str, took: Duration) {
        if let Some(now) = trace::now() {
            trace::span("build", step, now - took.as_nanos() as u64, json!({ "kernel": trace::demangle(kernel) }));
        }
    }
}

impl VariantObserver for Profilers {
    fn challenger_failed(&self, kernel: &str, cause: &Error) {
        log(format_args!("a variant of {} was passed over: {cause}", trace::demangle(kernel)));
    }

    fn is_profiling(&self) -> bool {
        // It is read once, as the background thread must not read the environment while the application changes it.
        static WANTED: LazyLock<bool> = LazyLock::new(|| {
            std::env::var_os("WEFT_PERF_MAP").is_some_and(|setting| !setting.is_empty() && setting != "0")
        });
        *WANTED
    }

    fn map_for_profiler(&self, image: &DebugImage, code: &[u8]) -> Option<MachineCode> {
        let mapped = self.is_profiling().then(|| image.map_from_file(code))?;
        mapped
            .inspect_err(|error| log(format_args!("cannot run a kernel from a file, for `perf annotate`: {error}")))
            .ok()
    }

    fn display_name(&self, kernel: &str) -> String {
        trace::demangle(kernel)
    }

    fn loaded(&self, kernel: &str, code: &Arc<MachineCode>) {
        if self.is_profiling() {
            // The map has no notion of time, so no other code may come to this address.
            std::mem::forget(code.clone());
            let (path, name) = (format!("/tmp/perf-{}.map", std::process::id()), trace::demangle(kernel));
            let line = format!("{:x} {:x} {}\n", code.as_ptr().addr(), code.len(), name.replace(char::is_control, "?"));
            // `perf` looks only in `/tmp`.
            let appended =
                weft_os::append_to_own_file(path.as_ref()).and_then(|mut map| map.write_all(line.as_bytes()));
            appended.unwrap_or_else(|error| log(format_args!("cannot write to {path}: {error}")));
        }
    }
}
