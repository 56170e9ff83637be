//! Runs cases in a child process, so that each back end has its own `WEFT_ISA`, and a crash or a hang fails one case.
//!
//! The child is `weft-test serve`. Its standard input is a socket, over which each request and reply is a list of
//! byte strings. It lives from case to case, and is replaced after a failure.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use crate::case::{Case, Language};
use crate::host::{Host, UNSUITED};

/// The back end that is the platform's first GPU.
pub const GPU: &str = "gpu";

pub fn is_unsuited(error: &anyhow::Error) -> bool {
    error.to_string().starts_with(UNSUITED)
}

/// The back ends that this machine can run, as values of `WEFT_ISA`. Each comes a second time with a value of
/// `WEFT_TILES` after a `+`, since the cost model alone would leave most shapes of tile untried.
pub fn available_isas() -> Vec<String> {
    let portable = ["scalar", "simd128"].into_iter();
    #[cfg(target_arch = "x86_64")]
    let portable = {
        use std::is_x86_feature_detected as has;
        let avx2 = has!("avx2") && has!("fma") && has!("f16c") && has!("bmi2");
        let avx512 = avx2 && has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl");
        portable.chain(avx2.then_some("avx2")).chain(avx512.then_some("avx512"))
    };
    portable.flat_map(|isa| [isa.to_owned(), format!("{isa}+arbitrary")]).collect()
}

/// The environment that selects one of [`available_isas`].
pub fn settings(back_end: &str) -> [(&'static str, &str); 2] {
    let (isa, tiles) = back_end.split_once('+').unwrap_or((back_end, ""));
    [("WEFT_ISA", if isa == GPU { "" } else { isa }), ("WEFT_TILES", tiles)]
}

/// The driver under test, and how to run it.
#[derive(Clone)]
pub struct Driver {
    /// The `weft-test` program.
    pub server: PathBuf,
    pub library: PathBuf,
    pub isas: Vec<String>,
    /// More variables for the child.
    pub environment: Vec<(&'static str, OsString)>,
    /// How long one case may take before it counts as a hang.
    pub time_limit: Duration,
}

impl Driver {
    /// One worker for each back end.
    pub fn workers(&self) -> Vec<Worker> {
        self.isas.iter().map(|isa| Worker { driver: self.clone(), isa: isa.clone(), process: None }).collect()
    }
}

pub struct Worker {
    driver: Driver,
    pub isa: String,
    process: Option<Process>,
}

struct Process {
    child: Child,
    socket: UnixStream,
}

impl Drop for Process {
    fn drop(&mut self) {
        // Either fails only if the child has already been reaped.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Worker {
    /// Runs the case and compares its outputs with the expected ones.
    pub fn check(&mut self, case: &Case, spirv: &[u8]) -> Result<()> {
        case.check(&self.run(case, spirv)?)
    }

    /// Does what [`Host::run`] does, in the child.
    pub fn run(&mut self, case: &Case, spirv: &[u8]) -> Result<Vec<Vec<u8>>> {
        let mut process = self.process.take().map_or_else(|| self.start(), Ok)?;
        let is_assembly = [u8::from(case.language == Language::SpirvAssembly)];
        let sent = send(&process.socket, &[&is_assembly, case.text.as_bytes(), spirv]);
        let mut reply = match sent.and_then(|()| receive(&process.socket)) {
            Ok(reply) => reply,
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                bail!("no result in {} seconds", self.driver.time_limit.as_secs());
            }
            Err(_) => bail!("the process died: {}", process.child.wait()?),
        };
        let error = reply.remove(0);
        self.process = Some(process).filter(|_| error.is_empty() || error.starts_with(UNSUITED.as_bytes()));
        ensure!(error.is_empty(), String::from_utf8_lossy(&error).into_owned());
        Ok(reply)
    }

    fn start(&self) -> Result<Process> {
        let library = &self.driver.library;
        let library = library.canonicalize().with_context(|| format!("no driver at {}", library.display()))?;
        let (socket, theirs) = UnixStream::pair()?;
        socket.set_read_timeout(Some(self.driver.time_limit))?;
        let child = Command::new(&self.driver.server)
            .args(["serve", "--isa", &self.isa])
            .envs(self.driver.environment.clone())
            .env("OCL_ICD_VENDORS", library)
            .env_remove("OCL_ICD_FILENAMES")
            .envs(settings(&self.isa))
            .stdin(OwnedFd::from(theirs))
            .spawn()?;
        Ok(Process { child, socket })
    }
}

/// The child's side. A reply is an error message, empty on success, and then the outputs.
pub fn serve(back_end: &str) -> Result<()> {
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let host = Host::open(back_end == GPU)?;
    while let Ok(request) = receive(&socket) {
        let [is_assembly, text, spirv] = &request[..] else { bail!("malformed request") };
        let language = if is_assembly == &[1] { Language::SpirvAssembly } else { Language::OpenClC };
        let case = Case::parse(String::from_utf8(text.clone())?, language)?;
        let reply = match host.run(&case, spirv) {
            Ok(outputs) => [vec![Vec::new()], outputs].concat(),
            Err(error) => vec![format!("{error:#}").into_bytes()],
        };
        send(&socket, &reply.iter().map(Vec::as_slice).collect::<Vec<_>>())?;
    }
    Ok(())
}

fn send(mut socket: &UnixStream, parts: &[&[u8]]) -> io::Result<()> {
    let mut message = parts.len().to_ne_bytes().to_vec();
    for part in parts {
        message.extend(part.len().to_ne_bytes());
        message.extend(*part);
    }
    socket.write_all(&message)
}

fn receive(mut socket: &UnixStream) -> io::Result<Vec<Vec<u8>>> {
    let length = |mut socket: &UnixStream| {
        let mut bytes = [0; size_of::<usize>()];
        socket.read_exact(&mut bytes).map(|()| usize::from_ne_bytes(bytes))
    };
    let count = length(socket)?;
    let part = |_| {
        let mut part = vec![0; length(socket)?];
        socket.read_exact(&mut part).map(|()| part)
    };
    (0..count).map(part).collect()
}

/// Checks the case on every back end, and reports all that fail. One that it does not suit counts only if it is alone.
pub fn check_on_all(workers: &mut [Worker], case: &Case, spirv: &[u8]) -> Result<()> {
    let mut failures: Vec<(String, String)> = Vec::new();
    let is_alone = workers.len() == 1;
    for worker in workers {
        let error = match worker.check(case, spirv) {
            Err(error) if !is_unsuited(&error) => error,
            outcome if is_alone => return outcome,
            _ => continue,
        };
        let message = format!("{error:#}");
        match failures.iter_mut().find(|failure| failure.1 == message) {
            Some((isas, _)) => *isas += &format!(", {}", worker.isa),
            None => failures.push((worker.isa.clone(), message)),
        }
    }
    let lines: Vec<_> = failures.iter().map(|(isas, message)| format!("on {isas}: {message}")).collect();
    ensure!(lines.is_empty(), lines.join("\n"));
    Ok(())
}
