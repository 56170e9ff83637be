//! Tests of what the vectorizer decides and emits. The text cases in `spirv-tests` check what that code computes.

mod growth;
mod kernel;
mod snapshots;
