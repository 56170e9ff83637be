//! Starting other programs. A process cannot become another, so it waits for a child.

use std::io;
use std::process::Command;
use windows_sys::Win32::System::Console::SetConsoleCtrlHandler;

/// There is no signal for that.
pub fn end_quietly_if_output_closes() {}

pub fn become_program(command: &mut Command) -> io::Error {
    match exit_code(command) {
        Ok(code) => std::process::exit(code),
        Err(error) => error,
    }
}

/// A status that does not fit, such as a crash's, counts as 255.
pub fn run_to_end(command: &mut Command) -> io::Result<u8> {
    Ok(exit_code(command)?.try_into().unwrap_or(u8::MAX))
}

fn exit_code(command: &mut Command) -> io::Result<i32> {
    let mut child = command.spawn()?;
    // SAFETY: it installs no handler. The console sends Ctrl+C to the program too, which decides what follows.
    unsafe { SetConsoleCtrlHandler(None, 1) };
    Ok(child.wait()?.code().unwrap_or(1))
}
