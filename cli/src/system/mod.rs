//! What the command does differently on each system. Both folders export the same names.

#[cfg(unix)]
mod linux {
    pub mod process;
    pub mod vendors;
}
#[cfg(windows)]
mod windows {
    pub mod process;
    pub mod vendors;
}

#[cfg(unix)]
pub use linux::*;
#[cfg(windows)]
pub use windows::*;
