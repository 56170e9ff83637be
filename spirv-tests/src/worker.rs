//! Runs cases in a child process, so that each configuration has its own settings, and a crash or a hang fails one
//! case.
//!
//! The child is `weft-test serve`. It takes cases on its standard input, and gives a [`Reply`] to each on its standard
//! output. It lives from case to case, and is replaced after a failure.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::case::Case;
use crate::configuration::{BackEnd, Configuration, Variant};
use crate::host::Host;

/// The driver under test, and how to run it.
#[derive(Clone)]
pub struct Driver {
    /// The `weft-test` program.
    pub server: PathBuf,
    pub library: PathBuf,
    /// More variables for the child.
    pub environment: Vec<(&'static str, OsString)>,
    /// How long one case may take before it counts as a hang.
    pub time_limit: Duration,
}

impl Driver {
    pub fn worker(&self, configuration: Configuration) -> Worker {
        Worker { driver: self.clone(), configuration, process: None }
    }
}

/// What became of a case that did not fail.
#[must_use]
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Outcome<T = ()> {
    Ran(T),
    /// With the reason.
    Skipped(String),
}

/// What was read back for each expectation, or an error's message.
type Reply = Result<Outcome<Vec<Vec<u8>>>, String>;

pub struct Worker {
    driver: Driver,
    pub configuration: Configuration,
    process: Option<Process>,
}

struct Process {
    child: Child,
    cases: ChildStdin,
    /// From a thread that reads them, since a pipe has no time limit.
    replies: Receiver<Reply>,
}

impl Drop for Process {
    fn drop(&mut self) {
        // Either fails only if the child has already been reaped.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Worker {
    /// Runs the case and compares its outputs with the expected ones, as [`Case::check`] does.
    pub fn check(&mut self, case: &mut Case, spirv: &[u8]) -> Result<Outcome> {
        match self.run(case, spirv)? {
            Outcome::Ran(outputs) => case.check(&outputs).map(Outcome::Ran),
            Outcome::Skipped(reason) => Ok(Outcome::Skipped(reason)),
        }
    }

    /// Does what [`Host::run`] does, in the child.
    pub fn run(&mut self, case: &Case, spirv: &[u8]) -> Result<Outcome<Vec<Vec<u8>>>> {
        if let Some(reason) = self.configuration.back_end.obstacle() {
            return Ok(Outcome::Skipped(reason));
        }
        let with_debug_info = || Case { options: format!("{} -g", case.options), ..case.clone() };
        let stepping = (self.configuration.variant == Variant::Stepping).then(with_debug_info);
        let case = stepping.as_ref().unwrap_or(case);
        let mut process = self.process.take().map_or_else(|| self.start(), Ok)?;
        // If the child is gone, the lack of a reply shows that.
        _ = send(&process.cases, &(case, spirv));
        let reply = match process.replies.recv_timeout(self.driver.time_limit) {
            Ok(reply) => reply,
            Err(RecvTimeoutError::Timeout) => bail!("no result in {} seconds", self.driver.time_limit.as_secs()),
            Err(RecvTimeoutError::Disconnected) => bail!("the process died: {}", process.child.wait()?),
        };
        self.process = reply.is_ok().then_some(process);
        reply.map_err(anyhow::Error::msg)
    }

    fn start(&self) -> Result<Process> {
        let library = &self.driver.library;
        let library = library.canonicalize().with_context(|| format!("no driver at {}", library.display()))?;
        let mut child = Command::new(&self.driver.server)
            .args(["serve", "--isa", &self.configuration.back_end.to_string()])
            .envs(self.driver.environment.clone())
            .env("OCL_ICD_VENDORS", library)
            .env_remove("OCL_ICD_FILENAMES")
            .envs(self.configuration.environment())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let (cases, mut output) = child.stdin.take().zip(child.stdout.take()).context("the child has no pipes")?;
        let (sender, replies) = mpsc::channel();
        std::thread::spawn(move || std::iter::from_fn(|| receive(&mut output).ok()).try_for_each(|it| sender.send(it)));
        Ok(Process { child, cases, replies })
    }
}

/// The child's side.
pub fn serve(back_end: BackEnd) -> Result<()> {
    let replies = take_standard_output()?;
    let host = Host::open(back_end.is_gpu())?;
    while let Ok((case, spirv)) = receive::<(Case, Vec<u8>)>(io::stdin()) {
        let reply: Reply = match host.obstacle(&case) {
            Some(reason) => Ok(Outcome::Skipped(reason)),
            None => host.run(&case, &spirv).map(Outcome::Ran).map_err(|error| format!("{error:#}")),
        };
        send(&replies, &reply)?;
    }
    Ok(())
}

/// What kernels print goes to standard error from then on.
fn take_standard_output() -> io::Result<File> {
    #[cfg(unix)]
    let output = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned()?;
    #[cfg(windows)]
    let output = std::os::windows::io::AsHandle::as_handle(&io::stdout()).try_clone_to_owned()?;
    // SAFETY: both descriptors are open.
    unsafe { libc::dup2(2, 1) };
    Ok(output.into())
}

fn send(mut pipe: impl Write, message: &impl Serialize) -> io::Result<()> {
    let bytes = postcard::to_allocvec(message).map_err(io::Error::other)?;
    pipe.write_all(&[&bytes.len().to_ne_bytes()[..], &bytes].concat())
}

fn receive<T: DeserializeOwned>(mut pipe: impl Read) -> io::Result<T> {
    let mut length = [0; size_of::<usize>()];
    pipe.read_exact(&mut length)?;
    let mut bytes = vec![0; usize::from_ne_bytes(length)];
    pipe.read_exact(&mut bytes)?;
    postcard::from_bytes(&bytes).map_err(io::Error::other)
}

/// Checks the case on workers of one back end, until one fails or skips it.
pub fn check_variants<'w>(
    workers: impl IntoIterator<Item = &'w mut Worker>,
    case: &Case,
    spirv: &[u8],
) -> Result<Outcome> {
    let mut case = case.clone();
    let mut outcome = None;
    for worker in workers {
        outcome = Some(worker.check(&mut case, spirv).with_context(|| format!("with {}", worker.configuration))?);
        if outcome != Some(Outcome::Ran(())) {
            break;
        }
    }
    outcome.context("no variant was chosen")
}
