//! Runs every file under cases/ from each of its producers, and some generated kernels, on every back end that this
//! machine has and on the test GPU.

use std::cell::RefCell;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use libtest_mimic::{Arguments, Trial};
use weft_spirv_tests::case::Case;
use weft_spirv_tests::generator::Generated;
use weft_spirv_tests::producer::{Producer, run_tool};
use weft_spirv_tests::worker::{self, Driver, Worker};

/// The share of the generated kernels that is quick enough to run every time.
const GENERATED: [(Producer, Range<u64>); 2] = [(Producer::Source, 0..200), (Producer::ClangO0, 200..220)];
const BATCH: usize = 20;

thread_local! {
    static WORKERS: RefCell<Vec<Worker>> = RefCell::new(driver().workers());
}

/// Cargo puts the driver, a dependency of this test, beside it.
fn driver() -> Driver {
    let library = env::current_exe().expect("a test has a path").with_file_name("libweftcl.so");
    Driver {
        server: env!("CARGO_BIN_EXE_weft-test").into(),
        environment: weft_test_gpu::environment(library.parent().expect("a file has a folder")),
        library,
        isas: [worker::available_isas(), vec![worker::GPU.into()]].concat(),
        time_limit: Duration::from_secs(120),
    }
}

fn trial(name: String, test: impl FnOnce(&mut [Worker]) -> Result<()> + Send + 'static) -> Trial {
    Trial::test(name, || WORKERS.with_borrow_mut(|workers| test(workers)).map_err(|error| format!("{error:#}").into()))
}

fn generated(workers: &mut [Worker], seed: u64, producer: Producer) -> Result<()> {
    let case = Generated::new(seed).case()?;
    let outcome = worker::check_on_all(workers, &case, &producer.spirv(&case)?);
    outcome.with_context(|| {
        format!("to shrink it, run `weft-test generate --first {seed} --count 1 --producer {producer}`")
    })
}

fn clinfo() -> Result<()> {
    let listing = run_tool(Command::new("clinfo").arg("--raw").env("OCL_ICD_VENDORS", driver().library))?;
    let has = |name, value| listing.lines().any(|line| line.contains(name) && line.ends_with(value));
    let is_listed = has("CL_PLATFORM_NAME", " Weft") && has("CL_DEVICE_TYPE", " CL_DEVICE_TYPE_CPU");
    ensure!(is_listed && !listing.contains(": error "), listing);
    Ok(())
}

/// The driver needs only the C runtime.
fn dependencies() -> Result<()> {
    const C_RUNTIME: [&str; 6] = ["libc.so", "libm.so", "libgcc_s.so", "libpthread.so", "libdl.so", "ld-linux"];
    let listing = run_tool(Command::new("readelf").arg("--dynamic").arg(driver().library))?;
    let needed: Vec<_> = listing.lines().filter(|line| line.contains("(NEEDED)")).collect();
    ensure!(!needed.is_empty() && needed.iter().all(|line| C_RUNTIME.iter().any(|name| line.contains(name))), listing);
    Ok(())
}

fn files_under(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        files.extend(if path.is_dir() { files_under(&path)? } else { vec![path] });
    }
    files.sort();
    Ok(files)
}

fn main() -> Result<ExitCode> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("cases");
    let mut trials = vec![trial("clinfo".into(), |_| clinfo()), trial("dependencies".into(), |_| dependencies())];
    for file in files_under(&root)? {
        let case = Case::load(&file)?;
        for &producer in &case.producers {
            let (name, case) = (format!("{}::{producer}", file.strip_prefix(&root)?.display()), case.clone());
            trials.push(trial(name, move |workers| worker::check_on_all(workers, &case, &producer.spirv(&case)?)));
        }
    }
    for (producer, seeds) in GENERATED {
        for first in seeds.step_by(BATCH) {
            let name = format!("generated/{first}::{producer}");
            trials.push(trial(name, move |workers| {
                (first..).take(BATCH).try_for_each(|seed| generated(workers, seed, producer))
            }));
        }
    }
    Ok(libtest_mimic::run(&Arguments::from_args(), trials).exit_code())
}
