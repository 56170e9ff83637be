//! `weft-test`: runs chosen cases, or generated kernels, on a chosen driver.

mod campaign;
mod summary;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Result, bail};
use campaign::Campaign;
use clap::{Parser, Subcommand};
use summary::Summary;
use weft_spirv_tests::case::Case;
use weft_spirv_tests::configuration::{BackEnd, Configuration, Variant};
use weft_spirv_tests::generator::Generated;
use weft_spirv_tests::producer::Producer;
use weft_spirv_tests::worker::{self, Driver, Outcome};

#[derive(Parser)]
#[command(about = "Runs text cases and generated kernels on an OpenCL driver")]
struct Arguments {
    #[command(subcommand)]
    action: Action,
    /// The driver [default: libweftcl.so beside this program]
    #[arg(long, short, global = true)]
    library: Option<PathBuf>,
    /// What to run cases in, such as a script that starts `weft-test` under an emulator [default: this program]
    #[arg(long, global = true)]
    server: Option<PathBuf>,
    /// The back ends to run on
    #[arg(long, short, global = true, value_delimiter = ',', default_values_t = BackEnd::CPU)]
    isa: Vec<BackEnd>,
    /// The variants of each kernel to run
    #[arg(long, short, global = true, value_delimiter = ',', default_values_t = Variant::all().to_vec())]
    variant: Vec<Variant>,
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
    Generate(campaign::Options),
    /// Print the case that a seed generates
    Show { seed: u64 },
    #[command(hide = true)]
    Serve,
}

fn main() -> Result<ExitCode> {
    let Arguments { action, library, server, isa: back_ends, variant: variants, producer, time_limit } =
        Arguments::parse();
    let server = server.map_or_else(env::current_exe, Ok)?;
    let library = library.unwrap_or_else(|| server.with_file_name("libweftcl.so"));
    let driver = Driver { server, library, environment: Vec::new(), time_limit: Duration::from_secs(time_limit) };
    match action {
        Action::Run { files } => return run(&driver, &back_ends, &variants, &files, producer),
        Action::Bless { files } => bless(&driver, back_ends[0], &files, producer)?,
        Action::Generate(options) => {
            let producer = producer.unwrap_or(Producer::Source);
            return Campaign { options, driver: &driver, back_ends: &back_ends, variants: &variants, producer }.run();
        }
        Action::Show { seed } => print!("{}", Generated::new(seed).case()?.text),
        Action::Serve => worker::serve(back_ends[0])?,
    }
    Ok(ExitCode::SUCCESS)
}

fn run(
    driver: &Driver,
    back_ends: &[BackEnd],
    variants: &[Variant],
    files: &[PathBuf],
    only: Option<Producer>,
) -> Result<ExitCode> {
    let mut programs = Vec::new();
    for file in files {
        let case = Case::load(file)?;
        for &producer in case.producers.iter().filter(|&&producer| only.is_none_or(|only| only == producer)) {
            programs.push((format!("{} from {producer}", file.display()), case.clone(), producer.spirv(&case)?));
        }
    }
    let summary = Summary::new(back_ends, variants);
    for &back_end in back_ends {
        // Each copy learns its stable values from this back end's first variant.
        let mut programs = programs.clone();
        for configuration in Configuration::each(back_end, variants) {
            let mut worker = driver.worker(configuration);
            for (name, case, spirv) in &mut programs {
                let outcome = worker.check(case, spirv);
                summary.record(configuration, &outcome);
                match outcome {
                    Ok(Outcome::Skipped(reason)) if back_end.is_gpu() => println!("skipped {name}: {reason}"),
                    Ok(_) => {}
                    Err(error) => println!("FAILED {name} with {configuration}: {error:#}"),
                }
            }
        }
    }
    Ok(summary.conclude())
}

fn bless(driver: &Driver, back_end: BackEnd, files: &[PathBuf], producer: Option<Producer>) -> Result<()> {
    let mut worker = driver.worker(Configuration { back_end, variant: Variant::Default });
    for file in files {
        let case = Case::load(file)?;
        match worker.run(&case, &producer.unwrap_or(case.producers[0]).spirv(&case)?)? {
            Outcome::Ran(outputs) => fs::write(file, case.blessed(&outputs))?,
            Outcome::Skipped(reason) => bail!("cannot run {}: {reason}", file.display()),
        }
    }
    Ok(())
}
