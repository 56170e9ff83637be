//! Starting other programs.

use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Command;

pub fn end_quietly_if_output_closes() {
    // SAFETY: it only restores the default.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
}

/// Gives this process over to `command`, and returns only if that cannot be started.
pub fn become_program(command: &mut Command) -> io::Error {
    command.exec()
}

/// Runs a child that ends if this process does, and gives its status as a shell would.
pub fn run_to_end(command: &mut Command) -> io::Result<u8> {
    let die_with_parent = || {
        // SAFETY: it takes no pointer.
        unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGTERM) };
        Ok(())
    };
    // SAFETY: the hook makes one system call, which is safe after a fork.
    let mut child = unsafe { command.pre_exec(die_with_parent) }.spawn()?;
    for signal in [libc::SIGINT, libc::SIGQUIT] {
        // SAFETY: it installs no handler. The terminal sends these to the program too, which decides what follows.
        unsafe { libc::signal(signal, libc::SIG_IGN) };
    }
    let status = child.wait()?;
    Ok(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}
