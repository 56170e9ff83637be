//! What the compiler tells those who watch it.

use crate::Error;
use std::fmt::Arguments;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

/// The methods' defaults do what `WEFT_DUMP` asks.
pub trait Observer: Sync {
    /// Whether to show `optimized`, `scalar`, `plan`, `emitted`, `vector`, `legal` or `code`. Any of them rules out the
    /// cache. `launch` shows which variant each launch gets.
    fn wants(&self, stage: &str) -> bool {
        static STAGES: LazyLock<String> = LazyLock::new(|| std::env::var("WEFT_DUMP").unwrap_or_default());
        STAGES.split(',').any(|named| named == stage)
    }

    /// A function, or the machine code, after a stage that is wanted.
    fn show(&self, text: Arguments<'_>) {
        eprint!("{text}");
    }

    /// What the `plan` makes of a source line. Line 0 is nowhere.
    fn remark(&self, _file: &str, line: u32, text: &str) {
        eprintln!("{line}: {text}");
    }

    /// A `step` of compiling a kernel has just ended. One whose result was in the cache is not taken.
    fn worked(&self, _step: &str, _kernel: &str, _took: Duration) {}

    /// The tuner has had to pass over a challenger. No launch fails for that.
    fn challenger_failed(&self, _kernel: &str, _cause: &Error) {}

    /// A kernel's machine code is ready to run. It stays at its address while a clone lives.
    fn loaded(&self, _kernel: &str, _code: &Arc<MachineCode>) {}
}

pub type MachineCode = memmap2::Mmap;

pub(crate) const STAGES: [&str; 7] = ["optimized", "scalar", "plan", "emitted", "vector", "legal", "code"];

pub(crate) struct Dump;

impl Observer for Dump {}
