//! The files of the cache. They are spread over 16 shards, each of which keeps to its share of the limit, so that
//! making room means listing only one.

use crate::Key;
use std::fs::{self, Metadata};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

const SHARDS: u64 = 16;
/// Sizes count in whole blocks, which bounds the number of files too.
const BLOCK: u64 = 4096;

#[derive(Clone, Debug)]
pub struct Folder {
    pub path: PathBuf,
    pub limit: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub entries: usize,
    pub bytes: u64,
}

/// A file in a shard: an entry, or what a writer has not finished.
struct Listed {
    used: SystemTime,
    bytes: u64,
    path: PathBuf,
}

impl Folder {
    fn entry(&self, name: Key) -> (PathBuf, PathBuf) {
        let hex = name.to_hex();
        let shard = self.path.join(&hex[..1]);
        (shard.join(&hex[1..]), shard)
    }

    fn share(&self) -> u64 {
        self.limit / SHARDS
    }

    pub fn read(&self, name: Key) -> io::Result<Vec<u8>> {
        let file = weft_os::read_own_file(&self.entry(name).0)?;
        ensure_private(&fs::metadata(&self.path)?)?;
        ensure_private(&file.metadata()?)?;
        let mut bytes = Vec::new();
        (&file).take(self.share()).read_to_end(&mut bytes)?;
        // On a read-only disk nothing is evicted either.
        _ = file.set_modified(SystemTime::now());
        Ok(bytes)
    }

    pub fn write(&self, name: Key, parts: &[&[u8]]) -> io::Result<()> {
        let bytes = parts.iter().map(|part| part.len() as u64).sum::<u64>().next_multiple_of(BLOCK);
        if bytes > self.share().min(weft_os::largest_file()) {
            return Err(ErrorKind::FileTooLarge.into());
        }
        let (entry, shard) = self.entry(name);
        create(&self.path)?;
        create(&shard)?;
        let mut draft = tempfile::NamedTempFile::new_in(&shard)?;
        parts.iter().try_for_each(|part| draft.write_all(part))?;
        draft.persist(entry)?;
        trim(&shard, self.share())
    }

    pub fn check(&self) -> io::Result<()> {
        create(&self.path)?;
        tempfile::tempfile_in(&self.path)?.write_all(&[0])
    }

    fn shards(&self) -> impl Iterator<Item = PathBuf> {
        (0..SHARDS).map(|shard| self.path.join(format!("{shard:x}")))
    }

    pub fn usage(&self) -> io::Result<Usage> {
        self.shards().try_fold(Usage::default(), |sum, shard| {
            let files = list(&shard)?;
            Ok(Usage { entries: sum.entries + files.len(), bytes: sum.bytes + total(&files) })
        })
    }

    pub fn clear(&self) -> io::Result<()> {
        self.shards().try_for_each(|shard| trim(&shard, 0))
    }
}

fn create(folder: &Path) -> io::Result<()> {
    weft_os::create_private_folder(folder)?;
    ensure_private(&fs::metadata(folder)?)
}

/// Entries hold code that will run, so nobody else may have had a hand in them.
fn ensure_private(metadata: &Metadata) -> io::Result<()> {
    let is_private = weft_os::is_private(metadata);
    if is_private { Ok(()) } else { Err(io::Error::new(ErrorKind::PermissionDenied, "another user can write to it")) }
}

/// Other processes remove files at any moment.
fn unless_gone<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    result.map(Some).or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(None) } else { Err(error) })
}

fn list(shard: &Path) -> io::Result<Vec<Listed>> {
    let mut files = Vec::new();
    for entry in unless_gone(fs::read_dir(shard))?.into_iter().flatten() {
        let entry = entry?;
        if let Some(metadata) = unless_gone(entry.metadata())?.filter(|metadata| !metadata.is_dir()) {
            let bytes = metadata.len().max(1).next_multiple_of(BLOCK);
            files.push(Listed { used: metadata.modified()?, bytes, path: entry.path() });
        }
    }
    Ok(files)
}

fn total(files: &[Listed]) -> u64 {
    files.iter().map(|file| file.bytes).sum()
}

/// Removes the files that have gone unused longest, until the rest fit in `limit`.
fn trim(shard: &Path, limit: u64) -> io::Result<()> {
    let mut files = list(shard)?;
    let mut bytes = total(&files);
    files.sort_by_key(|file| std::cmp::Reverse(file.used));
    while let Some(oldest) = files.pop_if(|_| bytes > limit) {
        unless_gone(fs::remove_file(oldest.path))?;
        bytes -= oldest.bytes;
    }
    Ok(())
}
