//! The driver as an application sees it, through the system's ICD loader.

#![cfg_attr(windows, allow(dead_code, unused_macros, reason = "the tests for Linux alone use more of the rig"))]
#![expect(clippy::undocumented_unsafe_blocks, reason = "each test is a C host program that keeps to OpenCL's rules")]
#![expect(clippy::macro_metavars_in_unsafe, reason = "the macros only wrap its calls")]

#[cfg(unix)]
mod affinity;
mod callbacks;
mod command_buffers;
mod device_enqueue;
#[cfg(unix)]
mod endurance;
mod events;
#[cfg(unix)]
mod growth;
mod guest;
#[cfg(unix)]
mod guest_on_linux;
mod images;
mod memory;
mod pipes;
mod portable;
mod programs;
mod rig;
mod semaphores;
#[cfg(unix)]
mod sub_devices;

use libtest_mimic::{Arguments, Trial};

/// Names some test functions of a module.
#[macro_export]
macro_rules! tests {
    ($($name:ident),* $(,)?) => { &[$((stringify!($name), $name)),*] };
}

type Tests = &'static [(&'static str, fn())];

/// Tests that need two CPUs show as ignored on a machine with one.
fn has_one_cpu() -> bool {
    std::thread::available_parallelism().unwrap().get() == 1
}

fn trial(&(name, test): &(&str, fn())) -> Trial {
    Trial::test(name, move || {
        test();
        Ok(())
    })
}

fn main() {
    let library = std::env::current_exe().unwrap().with_file_name(libloading::library_filename("weftcl"));
    assert!(library.exists(), "{library:?} has not been built");
    // There is no other thread yet.
    unsafe { std::env::set_var("OCL_ICD_VENDORS", library) };
    if let Ok(scenario) = std::env::var(guest::SCENARIO) {
        return guest::play(&scenario);
    }
    #[cfg(unix)]
    if let Ok(run) = std::env::var(endurance::RUN) {
        return endurance::run(&run);
    } else if let Ok(scenario) = std::env::var(growth::SCENARIO) {
        return growth::run(&scenario);
    }
    let anywhere = [
        callbacks::TESTS,
        command_buffers::TESTS,
        device_enqueue::TESTS,
        events::TESTS,
        images::TESTS,
        memory::TESTS,
        pipes::TESTS,
        programs::TESTS,
        semaphores::TESTS,
    ]
    .concat();
    let with_two_cpus = [callbacks::TESTS_FOR_TWO_CPUS, programs::TESTS_FOR_TWO_CPUS].concat();
    let mut trials = Vec::from_iter(anywhere.iter().map(trial));
    trials.extend(with_two_cpus.iter().map(|test| trial(test).with_ignored_flag(has_one_cpu())));
    trials.extend(guest::trials());
    // These count a process's instructions and pages, which would be an emulator's. `--skip [native]` leaves them out.
    #[cfg(unix)]
    trials.extend(growth::trials().chain(endurance::trials()).map(|it| it.with_kind("native")));
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
