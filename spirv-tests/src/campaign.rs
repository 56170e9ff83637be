//! `weft-test generate`: runs the kernels of a range of seeds, and shrinks those that fail.

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::Result;
use weft_spirv_tests::case::Case;
use weft_spirv_tests::generator::Generated;
use weft_spirv_tests::producer::Producer;
use weft_spirv_tests::worker::{Driver, Worker, is_unsuited};

const PROGRESS_EVERY: usize = 500;

#[derive(clap::Args)]
pub struct Campaign {
    /// The first seed
    #[arg(long, default_value_t = 0)]
    first: u64,
    #[arg(long, default_value_t = 10_000)]
    count: usize,
    /// Stop after this many failures
    #[arg(long, default_value_t = 10)]
    failures: usize,
    /// Seconds to spend on shrinking each
    #[arg(long, default_value_t = 60)]
    shrink_time: u64,
    /// Where to save them
    #[arg(long, default_value = "target/generated")]
    output: PathBuf,
}

impl Campaign {
    pub fn run(&self, driver: &Driver, producer: Producer) -> Result<ExitCode> {
        let mut workers = driver.workers();
        let (mut passed, mut failed, mut unsuited) = (0, 0, 0);
        for seed in (self.first..=u64::MAX).take(self.count) {
            let generated = Generated::new(seed);
            let case = generated.case()?;
            let spirv = match producer.spirv(&case) {
                Ok(spirv) => spirv,
                // llvm-spirv refuses some of what clang's optimizer makes. That says nothing of the driver.
                Err(error) if producer == Producer::ClangO2 => {
                    println!("skipped seed {seed}: {}", error.to_string().replace('\n', " "));
                    continue;
                }
                Err(error) => return Err(error.context(format!("seed {seed}"))),
            };
            let mut failures =
                workers.iter_mut().filter_map(|worker| Some((worker.check(&case, &spirv).err()?, worker)));
            let failure = failures.next();
            if failure.as_ref().is_some_and(|(error, _)| is_unsuited(error)) {
                unsuited += 1;
            } else if let Some((error, worker)) = failure {
                failed += 1;
                println!("FAILED seed {seed} on {}: {error:#}", worker.isa);
                let path = self.output.join(format!("{seed}.cl"));
                fs::create_dir_all(&self.output)?;
                fs::write(&path, self.shrink(generated, worker, producer, &error)?.text)?;
                println!("  saved as {}", path.display());
            } else {
                passed += 1;
            }
            if failed >= self.failures {
                break;
            }
            if (passed + failed + unsuited).is_multiple_of(PROGRESS_EVERY) {
                println!("{} of {}", passed + failed + unsuited, self.count);
            }
        }
        if unsuited > 0 {
            println!("{unsuited} skipped, as they need what the GPU lacks");
        }
        Ok(crate::conclude(passed, failed))
    }

    fn shrink(
        &self,
        generated: Generated,
        worker: &mut Worker,
        producer: Producer,
        error: &anyhow::Error,
    ) -> Result<Case> {
        let started = Instant::now();
        let is_in_time = || started.elapsed() < Duration::from_secs(self.shrink_time);
        generated.shrunk(is_in_time, |case| {
            let outcome = producer.spirv(case).map(|spirv| worker.check(case, &spirv));
            matches!(outcome, Ok(Err(new)) if symptom(&new) == symptom(error))
        })
    }
}

/// The start of a message, less the numbers in it, which change as a case shrinks.
fn symptom(error: &anyhow::Error) -> String {
    let message = format!("{error:#}");
    message.lines().next().unwrap_or_default().chars().filter(char::is_ascii_alphabetic).take(60).collect()
}
