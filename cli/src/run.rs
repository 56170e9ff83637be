//! `weftcl run`: becomes another program, in an environment where Weft is the only OpenCL driver.

use crate::system::{process, vendors};
use anyhow::{Context, Result, anyhow, ensure};
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf, absolute};
use std::process::{Command, ExitCode};

#[derive(clap::Args)]
pub struct Run {
    #[command(flatten)]
    check: crate::check::Check,
    /// Write a trace that Perfetto opens, in place of any that is there
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Print calls and time per kernel at exit, as --trace does; =FILE appends them to a file, and =0 omits them
    #[arg(long, value_name = "FILE", num_args = 0..=1, require_equals = true, default_missing_value = "1")]
    summary: Option<PathBuf>,
    /// Trace only kernels whose names hold one of these comma-separated texts; double quotes protect commas
    #[arg(long, value_name = "LIST")]
    include: Vec<OsString>,
    /// Leave out kernels whose names hold one of these
    #[arg(long, value_name = "LIST")]
    exclude: Vec<OsString>,
    /// Read more of --include from a file
    #[arg(long, value_name = "FILE")]
    include_file: Option<PathBuf>,
    /// Read more of --exclude from a file
    #[arg(long, value_name = "FILE")]
    exclude_file: Option<PathBuf>,
    /// Let `perf report` name the kernels
    #[arg(long)]
    perf_map: bool,
    /// Keep each program that is built, with its options and headers, for `weftcl build`
    #[arg(long, value_name = "FOLDER")]
    save_kernels: Option<PathBuf>,
    /// Explain every OpenCL error on standard error
    #[arg(long)]
    log: bool,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

/// Makes `command` find this driver and no other.
pub fn on_weft(command: &mut Command) -> Result<&mut Command> {
    // DPC++ hides CPU devices that are not Intel's unless it is given a list.
    let allowed = crate::setting("SYCL_DEVICE_ALLOWLIST").unwrap_or("BackendName:opencl".into());
    command.env_remove("OCL_ICD_FILENAMES").envs([vendors::weft_alone()?]);
    Ok(command.env("SYCL_DEVICE_ALLOWLIST", allowed))
}

impl Run {
    /// Unless it checks the program, it returns only on failure, with the status that `env` would have.
    pub fn exec(&self) -> ExitCode {
        let error = match self.prepare().and_then(|mut command| Ok((self.check.prepare(&mut command)?, command))) {
            Ok((None, mut command)) => process::become_program(&mut command),
            Ok((Some(findings), mut command)) => match findings.watch(&mut command) {
                Ok(status) => return status,
                Err(error) => error,
            },
            Err(error) => return crate::fail(&error, 125),
        };
        let status = if error.kind() == ErrorKind::NotFound { 127 } else { 126 };
        crate::fail(&anyhow!("cannot run {}: {error}", self.command[0].display()), status)
    }

    /// Paths are made absolute, since the program may start others elsewhere.
    fn prepare(&self) -> Result<Command> {
        let mut command = Command::new(&self.command[0]);
        on_weft(&mut command)?.args(&self.command[1..]);
        for (name, lists) in [("WEFT_TRACE_INCLUDE", &self.include), ("WEFT_TRACE_EXCLUDE", &self.exclude)] {
            command.envs((!lists.is_empty()).then(|| (name, lists.join(OsStr::new("\n")))));
        }
        let files = [("WEFT_TRACE_INCLUDE_FILE", &self.include_file), ("WEFT_TRACE_EXCLUDE_FILE", &self.exclude_file)];
        for (name, path) in files.into_iter().filter_map(|(name, path)| Some((name, path.as_ref()?))) {
            File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
            ensure!(!path.is_dir(), "cannot read {}: it is a folder", path.display());
            command.env(name, absolute(path)?);
        }
        for (name, is_on) in [("WEFT_PERF_MAP", self.perf_map), ("WEFT_LOG", self.log)] {
            command.envs(is_on.then_some((name, "1")));
        }
        if let Some(place) = &self.summary {
            let is_switch = place == "0" || place == "1";
            command.env("WEFT_TRACE_SUMMARY", if is_switch { place.clone() } else { absolute(place)? });
        }
        if let Some(folder) = &self.save_kernels {
            fs::create_dir_all(folder).with_context(|| format!("cannot save kernels in {}", folder.display()))?;
            command.env("WEFT_SAVE_KERNELS", absolute(folder)?);
        }
        if let Some(path) = &self.trace {
            make_way(path).with_context(|| format!("cannot write the trace to {}", path.display()))?;
            command.env("WEFT_TRACE", absolute(path)?);
        }
        Ok(command)
    }
}

/// Leaves an empty file, which is the only kind that the driver writes a trace into.
fn make_way(path: &Path) -> Result<()> {
    let file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
    ensure!(file.metadata()?.is_file(), "it is not a regular file");
    ensure!(!matches!(file.try_lock(), Err(fs::TryLockError::WouldBlock)), "a running program is writing to it");
    // A forgotten file name would otherwise make `--trace ./program argument` erase the program.
    let first = std::io::Read::bytes(std::io::BufReader::new(&file)).next().transpose()?;
    ensure!(matches!(first, None | Some(b'[')), "it holds something other than a trace");
    Ok(file.set_len(0)?)
}
