//! `weft-test`: runs chosen cases, or generated kernels, on a chosen driver.

mod campaign;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;
use std::{env, fs};

use anyhow::Result;
use campaign::Campaign;
use clap::{Parser, Subcommand};
use weft_spirv_tests::case::Case;
use weft_spirv_tests::generator::Generated;
use weft_spirv_tests::producer::Producer;
use weft_spirv_tests::worker::{self, Driver};

#[derive(Parser)]
#[command(about = "Runs text cases and generated kernels on an OpenCL driver")]
struct Arguments {
    #[command(subcommand)]
    action: Action,
    /// The driver [default: libweftcl.so beside this program]
    #[arg(long, short, global = true)]
    library: Option<PathBuf>,
    /// The values of WEFT_ISA to run under, each with +arbitrary for that value of WEFT_TILES, or gpu
    #[arg(long, short, global = true, value_delimiter = ',', default_values_t = worker::available_isas())]
    isa: Vec<String>,
    /// Use this producer alone
    #[arg(long, short, global = true)]
    producer: Option<Producer>,
    /// Seconds after which a case counts as a hang
    #[arg(long, global = true, default_value_t = 60, value_parser = clap::value_parser!(u64).range(1..))]
    time_limit: u64,
}

#[derive(Subcommand)]
enum Action {
    /// Run cases
    Run {
        #[arg(required = true)]
        files: Vec<PathBuf>,
    },
    /// Fill in each `expect NAME = ?` with what the driver computes
    Bless {
        #[arg(required = true)]
        files: Vec<PathBuf>,
    },
    /// Run generated kernels, and save each that fails as a small case
    Generate(Campaign),
    /// Print the case that a seed generates
    Show { seed: u64 },
    #[command(hide = true)]
    Serve,
}

fn main() -> Result<ExitCode> {
    let Arguments { action, library, isa, producer, time_limit } = Arguments::parse();
    let server = env::current_exe()?;
    let library = library.unwrap_or_else(|| server.with_file_name("libweftcl.so"));
    let driver =
        Driver { server, library, isas: isa, environment: Vec::new(), time_limit: Duration::from_secs(time_limit) };
    match action {
        Action::Run { files } => return run(&driver, &files, producer),
        Action::Bless { files } => bless(&driver, &files, producer)?,
        Action::Generate(campaign) => return campaign.run(&driver, producer.unwrap_or(Producer::Source)),
        Action::Show { seed } => print!("{}", Generated::new(seed).case()?.text),
        Action::Serve => worker::serve(&driver.isas[0])?,
    }
    Ok(ExitCode::SUCCESS)
}

fn run(driver: &Driver, files: &[PathBuf], only: Option<Producer>) -> Result<ExitCode> {
    let mut workers = driver.workers();
    let (mut passed, mut failed) = (0, 0);
    for file in files {
        let case = Case::load(file)?;
        for &producer in case.producers.iter().filter(|&&producer| only.is_none_or(|only| only == producer)) {
            match producer.spirv(&case).and_then(|spirv| worker::check_on_all(&mut workers, &case, &spirv)) {
                Ok(()) => passed += 1,
                Err(error) if worker::is_unsuited(&error) => {
                    let reason = error.to_string();
                    println!(
                        "skipped {} from {producer}, {}",
                        file.display(),
                        reason.lines().next().unwrap_or_default()
                    );
                }
                Err(error) => {
                    failed += 1;
                    println!("FAILED {} from {producer}\n{error:#}", file.display());
                }
            }
        }
    }
    Ok(conclude(passed, failed))
}

fn bless(driver: &Driver, files: &[PathBuf], producer: Option<Producer>) -> Result<()> {
    let mut workers = driver.workers();
    for file in files {
        let case = Case::load(file)?;
        let spirv = producer.unwrap_or(case.producers[0]).spirv(&case)?;
        fs::write(file, case.blessed(&workers[0].run(&case, &spirv)?))?;
    }
    Ok(())
}

fn conclude(passed: usize, failed: usize) -> ExitCode {
    println!("{passed} passed, {failed} failed");
    if failed == 0 && passed > 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
