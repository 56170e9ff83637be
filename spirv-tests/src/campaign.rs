//! `weft-test generate`: runs the kernels of a range of seeds on all cores, and shrinks those that fail.
//!
//! Each thread takes a batch of seeds, and runs it under one configuration after another. So there is one child
//! process for each thread at a time, however many configurations there are.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{fs, iter};

use anyhow::{Context, Result};
use rayon::prelude::*;
use weft_spirv_tests::case::Case;
use weft_spirv_tests::configuration::{BackEnd, Configuration, Variant};
use weft_spirv_tests::generator::Generated;
use weft_spirv_tests::producer::Producer;
use weft_spirv_tests::worker::{Driver, Outcome};

use crate::summary::Summary;

/// Enough seeds to make up for starting a process.
const LARGEST_BATCH: usize = 40;
const PROGRESS_EVERY: usize = 1000;
/// Shrinking a hang would take too long under the usual limit.
const TIME_LIMIT_WHILE_SHRINKING: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
pub struct Options {
    /// The first seed
    #[arg(long, default_value_t = 0)]
    first: u64,
    #[arg(long, default_value_t = 10_000)]
    count: usize,
    /// Start no more seeds after this many failures
    #[arg(long, default_value_t = 10)]
    failures: usize,
    /// Seconds to spend on shrinking each
    #[arg(long, default_value_t = 60)]
    shrink_time: u64,
    /// Where to save them
    #[arg(long, default_value = "target/generated")]
    output: PathBuf,
}

pub struct Campaign<'a> {
    pub options: Options,
    pub driver: &'a Driver,
    pub back_ends: &'a [BackEnd],
    pub variants: &'a [Variant],
    pub producer: Producer,
}

struct Kernel {
    seed: u64,
    generated: Generated,
    case: Case,
    spirv: Vec<u8>,
    /// It then runs no further, since a hang would cost its whole time limit again.
    has_failed: bool,
}

impl Campaign<'_> {
    pub fn run(&self) -> Result<ExitCode> {
        let Options { first, count, failures, .. } = self.options;
        let seeds: Vec<u64> = (first..=u64::MAX).take(count).collect();
        let batch = count.div_ceil(rayon::current_num_threads()).clamp(1, LARGEST_BATCH);
        let (summary, finished) = (Summary::new(self.back_ends, self.variants), Mutex::new(0));
        let batches = seeds.chunks(batch).take_while(|_| summary.failures() < failures);
        batches.par_bridge().try_for_each(|seeds| {
            self.run_batch(seeds, &summary)?;
            let mut finished = finished.lock().expect("no thread panics while it counts");
            *finished += seeds.len();
            if *finished % PROGRESS_EVERY < seeds.len() {
                println!("{finished} of {count}");
            }
            anyhow::Ok(())
        })?;
        println!("{} kernels from seed {first}", finished.into_inner()?);
        Ok(summary.conclude())
    }

    fn kernel(&self, seed: u64) -> Result<Option<Kernel>> {
        let generated = Generated::new(seed);
        let case = generated.case()?;
        match self.producer.spirv(&case) {
            Ok(spirv) => Ok(Some(Kernel { seed, generated, case, spirv, has_failed: false })),
            // llvm-spirv refuses some of what clang's optimizer makes. That says nothing of the driver.
            Err(error) if self.producer == Producer::ClangO2 => {
                println!("skipped seed {seed}: {}", error.to_string().replace('\n', " "));
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    fn run_batch(&self, seeds: &[u64], summary: &Summary) -> Result<()> {
        let kernels = seeds.iter().filter_map(|&seed| self.kernel(seed).context(format!("seed {seed}")).transpose());
        let mut kernels = kernels.collect::<Result<Vec<_>>>()?;
        // Each variant starts from the kernel's first code, which a cache of the batch's own then compiles only once.
        let cache = tempfile::tempdir()?;
        let mut driver = self.driver.clone();
        driver.environment.extend([("WEFT_CACHE", "all".into()), ("XDG_CACHE_HOME", cache.path().into())]);
        for &back_end in self.back_ends {
            // Each copy learns its stable values from this back end's first variant.
            let mut cases: Vec<Case> = kernels.iter().map(|kernel| kernel.case.clone()).collect();
            for configuration in Configuration::each(back_end, self.variants) {
                let mut worker = driver.worker(configuration);
                for (kernel, case) in iter::zip(&mut kernels, &mut cases).filter(|pair| !pair.0.has_failed) {
                    let outcome = worker.check(case, &kernel.spirv);
                    summary.record(configuration, &outcome);
                    if let Err(error) = outcome {
                        kernel.has_failed = true;
                        self.report(kernel, configuration, &error)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn report(&self, kernel: &Kernel, configuration: Configuration, error: &anyhow::Error) -> Result<()> {
        let path = self.options.output.join(format!("{}.cl", kernel.seed));
        println!("FAILED seed {} with {configuration}: {error:#}\n  shrinking to {}", kernel.seed, path.display());
        let time_limit = self.driver.time_limit.min(TIME_LIMIT_WHILE_SHRINKING);
        let mut driver = Driver { time_limit, ..self.driver.clone() };
        // Thousands of kernels that never come again would push everything else out of the user's cache.
        driver.environment.push(("WEFT_CACHE", "off".into()));
        let mut failing = driver.worker(configuration);
        let mut reference = driver.worker(Configuration { variant: self.variants[0], ..configuration });
        let mut still_fails = |case: &Case| {
            let (spirv, mut case) = (self.producer.spirv(case).ok()?, case.clone());
            if case.has_stable_buffer() && reference.configuration != configuration {
                reference.check(&mut case, &spirv).ok().filter(|outcome| *outcome == Outcome::Ran(())).map(drop)?;
            }
            failing.check(&mut case, &spirv).err().filter(|new| symptom(new) == symptom(error))
        };
        let started = Instant::now();
        let is_in_time = || started.elapsed() < Duration::from_secs(self.options.shrink_time);
        let case = kernel.generated.shrunk(is_in_time, |case| still_fails(case).is_some())?;
        fs::create_dir_all(&self.options.output)?;
        Ok(fs::write(&path, format!("// Fails with {configuration}.\n{}", case.text))?)
    }
}

/// The start of a message, less the numbers in it, which change as a case shrinks.
fn symptom(error: &anyhow::Error) -> String {
    let message = format!("{error:#}");
    message.lines().next().unwrap_or_default().chars().filter(char::is_ascii_alphabetic).take(60).collect()
}
