//! `weftcl`: registers Weft, runs programs on it, and shows what it does.

mod build;
mod cache;
mod check;
mod devices;
mod doctor;
mod input;
mod loaders;
mod report;
mod run;
mod system;

use anyhow::{Result, ensure};
use clap::Parser;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use system::vendors;

/// Weft is an OpenCL driver. This command registers it, runs programs on it, and shows what it does.
#[derive(Parser)]
#[command(name = "weftcl", version)]
enum Command {
    /// Register Weft with the system's OpenCL loader
    Install(vendors::Place),
    /// Remove that registration
    Uninstall(vendors::Place),
    /// Run an OpenCL or SYCL program on Weft, which need not be registered
    Run(run::Run),
    /// List the platforms and devices that the OpenCL loader offers
    Devices {
        /// Ask this loader instead of the system's, and say which file it is
        #[arg(long, value_name = "LIBRARY")]
        loader: Option<PathBuf>,
    },
    /// Say what the loader sees, and why a device is missing
    Doctor,
    /// Compile OpenCL C or SPIR-V for this CPU, and show how it is vectorized
    Build(build::Build),
    /// Show or clear the kernel cache
    Cache {
        #[arg(value_enum, default_value = "show")]
        action: cache::Action,
    },
    /// Print the variable that adds Weft to a loader's drivers, if one is needed, for the wheel to set
    #[command(hide = true)]
    Variable,
}

/// The driver is beside this program: in Cargo's output, and in every package.
fn driver_path() -> Result<PathBuf> {
    let path = std::env::current_exe()?.with_file_name(weft_os::DRIVER_FILE);
    ensure!(path.is_file(), "the driver is not beside this program, at {}", path.display());
    Ok(path)
}

fn setting(name: &str) -> Option<std::ffi::OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

fn main() -> ExitCode {
    system::process::end_quietly_if_output_closes();
    let outcome = match Command::parse() {
        Command::Install(place) => place.install(),
        Command::Uninstall(place) => place.uninstall(),
        Command::Run(run) => return run.exec(),
        Command::Devices { loader } => devices::list(loader),
        Command::Doctor => doctor::examine(),
        Command::Build(build) => weft_runtime::on_large_stack(|| Ok(build.run())).unwrap_or_else(|bug| Err(bug.into())),
        Command::Cache { action } => action.run(),
        Command::Variable => print_variable(),
    };
    outcome.map_or_else(|error| fail(&error, 1), |()| ExitCode::SUCCESS)
}

fn print_variable() -> Result<()> {
    let Some((name, value)) = vendors::weft_as_well()? else { return Ok(()) };
    let mut output = std::io::stdout();
    output.write_all(&[name.as_bytes(), b"=", value.as_encoded_bytes()].concat())?;
    Ok(output.flush()?)
}

fn fail(error: &anyhow::Error, status: u8) -> ExitCode {
    eprintln!("weftcl: {}", printable(&format!("{error:#}")));
    status.into()
}

/// Text from a source file or a driver must not become terminal commands.
fn printable(text: &str) -> String {
    text.replace(|character: char| character.is_control() && !matches!(character, '\n' | '\t'), "\u{fffd}")
}
