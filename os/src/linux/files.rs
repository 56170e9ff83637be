//! Files and folders that no other user may have a hand in.

use std::fs::{DirBuilder, File, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

/// The folder for this user's caches.
pub fn cache_home() -> Option<PathBuf> {
    let chosen = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    chosen.or_else(|| Some(std::env::home_dir().filter(|path| path.is_absolute())?.join(".cache")))
}

/// Makes whatever is missing of `path`, for this user alone. What exists is left as it is.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Makes a temporary folder for this user alone, and leaves it there.
pub fn new_private_folder(prefix: &str) -> io::Result<PathBuf> {
    Ok(tempfile::Builder::new().prefix(prefix).permissions(Permissions::from_mode(0o700)).tempdir()?.keep())
}

/// Whether it is this user's, and nobody else may write to it.
pub fn is_private(metadata: &Metadata) -> bool {
    is_own(metadata) && metadata.mode() & 0o022 == 0
}

fn is_own(metadata: &Metadata) -> bool {
    // SAFETY: it has no precondition.
    metadata.uid() == unsafe { libc::geteuid() }
}

/// Neither follows a link nor waits for a pipe.
const WARILY: i32 = libc::O_NOFOLLOW | libc::O_NONBLOCK;

/// Opens a file to read it and to set its times.
pub fn read_own_file(path: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags(WARILY).open(path)
}

/// For a place where anyone could have put something of that name.
pub fn append_to_own_file(path: &Path) -> io::Result<File> {
    let file = File::options().append(true).create(true).mode(0o600).custom_flags(WARILY).open(path)?;
    let metadata = file.metadata()?;
    if !is_own(&metadata) || metadata.nlink() != 1 {
        return Err(io::Error::other("it is not this user's own file"));
    }
    Ok(file)
}

/// In bytes. Writing past `ulimit -f` would kill the process.
pub fn largest_file() -> u64 {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `limit` is writable.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    limit.rlim_cur
}
