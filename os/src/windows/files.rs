//! Files and folders of one user's. Both `%LOCALAPPDATA%` and `%TEMP%` are in the user's profile, whose access list
//! keeps other users out and is inherited. So nothing is checked here.

use std::fs::{self, File, Metadata};
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use windows_sys::Win32::Foundation::GENERIC_READ;
use windows_sys::Win32::Storage::FileSystem::FILE_WRITE_ATTRIBUTES;

pub fn cache_home() -> Option<PathBuf> {
    std::env::var_os("LOCALAPPDATA").map(PathBuf::from).filter(|path| path.is_absolute())
}

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)
}

pub fn new_private_folder(prefix: &str) -> io::Result<PathBuf> {
    Ok(tempfile::Builder::new().prefix(prefix).tempdir()?.keep())
}

pub fn is_private(_: &Metadata) -> bool {
    true
}

pub fn read_own_file(path: &Path) -> io::Result<File> {
    File::options().access_mode(GENERIC_READ | FILE_WRITE_ATTRIBUTES).open(path)
}

pub fn append_to_own_file(path: &Path) -> io::Result<File> {
    File::options().append(true).create(true).open(path)
}

pub fn largest_file() -> u64 {
    u64::MAX
}
