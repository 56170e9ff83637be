//! Keeps the results of slow builds on disk, for all of one user's processes.
//!
//! An entry is a file that is named after its [`Key`], appears by a rename, and never changes. So nothing is locked,
//! and whatever goes wrong with an entry is a miss.

mod folder;
mod key;

pub use folder::Usage;
pub use key::Key;

use folder::Folder;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// Anything quicker is made again: keeping it would cost a good share of what it saves.
const SLOW: Duration = Duration::from_millis(20);
const DEFAULT_MEBIBYTES: u64 = 512;

#[derive(Clone, Debug)]
pub struct Cache {
    folder: Folder,
    /// The linker's hash of this very code, since only that is sure to agree with what it stored.
    build: &'static [u8],
    slow: Duration,
}

/// Why there is no cache.
#[derive(Debug, thiserror::Error)]
pub enum Absent {
    #[error("WEFT_CACHE turns it off")]
    Off,
    #[error("{0} is {1:?}, not {2}")]
    Setting(&'static str, OsString, &'static str),
    #[error("there is no home folder")]
    NoHomeFolder,
    #[error("Weft was linked without a build id")]
    NoBuildId,
}

fn setting(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

impl Cache {
    /// The cache that the environment asks for, if any. This does not touch the disk.
    pub fn open() -> Option<Self> {
        Self::configured().ok()
    }

    pub fn configured() -> Result<Self, Absent> {
        let mode = setting("WEFT_CACHE").unwrap_or("slow".into());
        let slow = match mode.to_str() {
            Some("off" | "0") => return Err(Absent::Off),
            Some("slow" | "1") => SLOW,
            Some("all") => Duration::ZERO,
            _ => return Err(Absent::Setting("WEFT_CACHE", mode, "off, slow or all")),
        };
        Self::in_folder(Self::default_path()?, Self::size_limit()?, slow)
    }

    /// Keeps what took at least `slow` to make, in at most `limit` bytes.
    pub fn in_folder(path: PathBuf, limit: u64, slow: Duration) -> Result<Self, Absent> {
        // Looking takes a lock of the dynamic linker's, which a fork at that moment would leave held.
        static BUILD: LazyLock<Option<&[u8]>> = LazyLock::new(weft_os::build_id);
        Ok(Self { folder: Folder { path, limit }, build: BUILD.ok_or(Absent::NoBuildId)?, slow })
    }

    pub fn default_path() -> Result<PathBuf, Absent> {
        Ok(weft_os::cache_home().ok_or(Absent::NoHomeFolder)?.join("weftcl"))
    }

    pub fn size_limit() -> Result<u64, Absent> {
        let Some(text) = setting("WEFT_CACHE_SIZE") else { return Ok(DEFAULT_MEBIBYTES << 20) };
        let bytes = text.to_str().and_then(|text| text.trim().parse::<u64>().ok()?.checked_mul(1 << 20));
        bytes.ok_or(Absent::Setting("WEFT_CACHE_SIZE", text, "a number of MiB"))
    }

    pub fn load<T: DeserializeOwned>(&self, key: Key) -> Option<T> {
        let name = Key::of(&(self.build, key));
        let bytes = self.folder.read(name).ok()?;
        let (seal, body) = bytes.split_first_chunk()?;
        (*seal == name.seal(body)).then(|| postcard::from_bytes(body).ok())?
    }

    /// Keeps a value in place of any other, if the time that it `took` to make is worth saving.
    pub fn store<T: Serialize>(&self, key: Key, value: &T, took: Duration) {
        if self.is_slow(took)
            && let Ok(body) = postcard::to_allocvec(value)
        {
            let name = Key::of(&(self.build, key));
            // A full or read-only disk only means a miss the next time.
            _ = self.folder.write(name, &[&name.seal(&body), &body]);
        }
    }

    pub fn is_slow(&self, took: Duration) -> bool {
        took >= self.slow
    }

    /// Loads a value, or else makes and stores it. Errors are not kept.
    pub fn load_or<T, E>(&self, key: Key, make: impl FnOnce() -> Result<T, E>) -> Result<T, E>
    where
        T: Serialize + DeserializeOwned,
    {
        if let Some(value) = self.load(key) {
            return Ok(value);
        }
        let start = Instant::now();
        make().inspect(|value| self.store(key, value, start.elapsed()))
    }

    pub fn path(&self) -> &Path {
        &self.folder.path
    }

    /// Fails with the reason if nothing can be stored.
    pub fn check(&self) -> io::Result<()> {
        self.folder.check()
    }

    pub fn usage(&self) -> io::Result<Usage> {
        self.folder.usage()
    }

    pub fn clear(&self) -> io::Result<()> {
        self.folder.clear()
    }
}
