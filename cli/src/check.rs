//! `weftcl run --check`: runs a program as a child, so that findings can decide the exit status.

use anyhow::{Context, Result, ensure};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf, absolute};
use std::process::{Command, ExitCode};
use tempfile::TempPath;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Mode {
    #[value(name = "1", hide = true)]
    Usual,
    /// Also report the idioms that OpenCL forbids but that work everywhere
    Strict,
    /// Let launches with findings succeed, so that one run shows them all
    KeepGoing,
}

#[derive(clap::Args)]
pub struct Check {
    /// Find bad accesses, races, divergent barriers and unwritten memory in kernels, and fail if there are any
    #[arg(long, value_name = "MODES", num_args = 0..=1, require_equals = true, default_missing_value = "1")]
    #[arg(value_delimiter = ',')]
    check: Vec<Mode>,
    /// Check, and write each finding as a line of JSON, in place of any findings that are there
    #[arg(long, value_name = "FILE")]
    check_json: Option<PathBuf>,
}

/// The file that the program and its children append their findings to.
pub struct Findings {
    path: PathBuf,
    _temporary: Option<TempPath>,
}

impl Check {
    /// Turns checking on for `command`, if that was asked for.
    pub fn prepare(&self, command: &mut Command) -> Result<Option<Findings>> {
        if self.check.is_empty() && self.check_json.is_none() {
            return Ok(None);
        }
        let findings = match self.check_json.clone().or_else(|| crate::setting("WEFT_CHECK_JSON").map(PathBuf::from)) {
            Some(path) => {
                make_way(&path).with_context(|| format!("cannot write the findings to {}", path.display()))?;
                Findings { path: absolute(path)?, _temporary: None }
            }
            None => {
                let temporary = tempfile::NamedTempFile::new().context("cannot make a file for the findings")?;
                Findings { path: absolute(temporary.path())?, _temporary: Some(temporary.into_temp_path()) }
            }
        };
        let names = [Mode::Usual].iter().chain(&self.check).filter_map(clap::ValueEnum::to_possible_value);
        let modes = names.map(|mode| mode.get_name().to_owned()).collect::<Vec<_>>().join(",");
        command.env("WEFT_CHECK", modes).env("WEFT_CHECK_JSON", &findings.path);
        Ok(Some(findings))
    }
}

/// Leaves an empty file. A forgotten file name must not make `--check-json ./program argument` erase the program.
fn make_way(path: &Path) -> Result<()> {
    let file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
    ensure!(file.metadata()?.is_file(), "it is not a regular file");
    let is_replaceable = |start: &[u8]| start.is_empty() || start.starts_with(br#"{"kind":"#);
    ensure!(is_replaceable(BufReader::new(&file).fill_buf()?), "it holds something other than findings");
    Ok(file.set_len(0)?)
}

impl Findings {
    /// Runs the program to its end. The status is its own if it failed, and else 1 if there are findings.
    pub fn watch(self, command: &mut Command) -> io::Result<ExitCode> {
        let own = crate::system::process::run_to_end(command)?;
        let count = match fs::read(&self.path) {
            Ok(lines) => lines.iter().filter(|&&byte| byte == b'\n').count(),
            Err(cause) => {
                return Ok(crate::fail(&anyhow::anyhow!("cannot read {}: {cause}", self.path.display()), 125));
            }
        };
        Ok(match count {
            0 => own.into(),
            1 => crate::fail(&anyhow::anyhow!("checking gave 1 finding"), own.max(1)),
            _ => crate::fail(&anyhow::anyhow!("checking gave {count} findings"), own.max(1)),
        })
    }
}
