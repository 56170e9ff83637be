//! What the JIT tells those who watch it, beyond what the pipeline does.

use crate::{DebugImage, Error};
use std::sync::Arc;
use weft_pipeline::{Dump, Observer};

/// The stages after the pipeline's: the vectorizer's remarks, its output, that with divisions expanded, the legal form
/// and the machine code. An observer may also want `launch`, which shows the variant that each launch gets.
pub(crate) const STAGES: [&str; 5] = ["plan", "emitted", "vector", "legal", "code"];

pub type MachineCode = weft_os::MachineCode;

pub trait VariantObserver: Observer {
    /// The tuner has had to pass over a challenger. No launch fails for that.
    fn challenger_failed(&self, _kernel: &str, _cause: &Error) {}

    /// Whether a profiler is to be given source lines, even for a program that was built without `-g`.
    fn is_profiling(&self) -> bool {
        false
    }

    /// May put machine code in memory in [the way that a profiler needs](DebugImage::map_from_file).
    fn map_for_profiler(&self, _image: &DebugImage, _code: &[u8]) -> Option<MachineCode> {
        None
    }

    /// What debuggers and profilers call a kernel that has source lines.
    fn display_name(&self, kernel: &str) -> String {
        kernel.to_owned()
    }

    /// A kernel's machine code is ready to run. It stays at its address while a clone lives.
    fn loaded(&self, _kernel: &str, _code: &Arc<MachineCode>) {}
}

impl VariantObserver for Dump {}
