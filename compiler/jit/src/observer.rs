//! What the JIT tells those who watch it, beyond what the pipeline does.

use crate::Error;
use std::sync::Arc;
use weft_pipeline::{Dump, Observer};

/// The stages after the pipeline's: the vectorizer's remarks, its output, that with divisions expanded, the legal form
/// and the machine code. An observer may also want `launch`, which shows the variant that each launch gets.
pub(crate) const STAGES: [&str; 5] = ["plan", "emitted", "vector", "legal", "code"];

pub type MachineCode = memmap2::Mmap;

pub trait VariantObserver: Observer {
    /// The tuner has had to pass over a challenger. No launch fails for that.
    fn challenger_failed(&self, _kernel: &str, _cause: &Error) {}

    /// A kernel's machine code is ready to run. It stays at its address while a clone lives.
    fn loaded(&self, _kernel: &str, _code: &Arc<MachineCode>) {}
}

impl VariantObserver for Dump {}
