//! Which code the JIT gives each launch, and that it is right. Kernels run on the test's own thread, and the tuner is
//! told made-up times, so nothing here depends on a clock.

mod assumptions;
mod budget;
mod classes;
mod denormals;
mod enqueue;
mod lanes;
mod rebuilds;
mod rig;
mod tables;
mod tuner;
mod unoptimized;
