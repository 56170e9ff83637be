//! The `weftcl` command, and through it the trace, the cache and the packages, as their users meet them.

mod build;
mod cache;
mod check;
mod debuggers;
mod install;
mod loaders;
mod mpi;
mod packages;
mod sandbox;
mod saved;
mod threads;
mod trace;
