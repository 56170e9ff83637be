//! The driver as an application sees it, through the system's ICD loader.

#![expect(clippy::undocumented_unsafe_blocks, reason = "each test is a C host program that keeps to OpenCL's rules")]
#![expect(clippy::macro_metavars_in_unsafe, reason = "the macros only wrap its calls")]

mod command_buffers;
mod endurance;
mod events;
mod guest;
mod memory;
mod programs;
mod rig;

use libtest_mimic::{Arguments, Trial};

/// Names some test functions of a module.
#[macro_export]
macro_rules! tests {
    ($($name:ident),* $(,)?) => { &[$((stringify!($name), $name)),*] };
}

type Tests = &'static [(&'static str, fn())];

fn main() {
    let library = std::env::current_exe().unwrap().with_file_name("libweftcl.so");
    assert!(library.exists(), "{library:?} has not been built");
    // There is no other thread yet.
    unsafe { std::env::set_var("OCL_ICD_VENDORS", library) };
    if let Ok(scenario) = std::env::var(guest::SCENARIO) {
        return guest::play(&scenario);
    } else if let Ok(run) = std::env::var(endurance::RUN) {
        return endurance::run(&run);
    }
    let all = [command_buffers::TESTS, events::TESTS, memory::TESTS, programs::TESTS].concat();
    let trials = all.into_iter().map(|(name, test)| {
        Trial::test(name, move || {
            test();
            Ok(())
        })
    });
    libtest_mimic::run(&Arguments::from_args(), trials.chain(guest::trials()).chain(endurance::trials()).collect())
        .exit();
}
