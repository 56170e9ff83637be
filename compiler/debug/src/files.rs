//! The files that tools must find on disk: source that an application gave as a string, and code for `perf`.
//!
//! They are in a temporary folder that only this user can read. It outlives the process, as `perf report` runs later.

use crate::Image;
use crate::elf::CODE_OFFSET;
use memmap2::MmapOptions;
use rustc_hash::FxBuildHasher;
use std::fs;
use std::hash::BuildHasher;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use weft_os::MachineCode;

fn folder() -> io::Result<&'static Path> {
    static FOLDER: LazyLock<io::Result<PathBuf>> = LazyLock::new(|| weft_os::new_private_folder("weftcl-"));
    FOLDER.as_deref().map_err(|cause| io::Error::new(cause.kind(), cause.to_string()))
}

/// The path by which tools are to know a source file. With its `text`, that is a copy unless the file is on disk.
pub(crate) fn source_path(name: &str, text: Option<&str>) -> String {
    // The front end calls an application's string `<source>`, which gdb's commands could not spell.
    let name = match name.strip_prefix('<').and_then(|name| name.strip_suffix('>')) {
        Some(bare) => format!("{bare}.cl"),
        None if name.is_empty() => "source.cl".to_owned(),
        None if Path::new(name).is_file() => return name.to_owned(),
        None => name.to_owned(),
    };
    let copy = text.and_then(|text| save_source(Path::new(&name).file_name()?.as_ref(), text).ok());
    copy.map_or(name, |path| path.to_string_lossy().into_owned())
}

/// Each text has a folder of its own, since many have one name.
fn save_source(name: &Path, text: &str) -> io::Result<PathBuf> {
    let own = folder()?.join(format!("{:08x}", FxBuildHasher.hash_one(text) as u32));
    fs::create_dir_all(&own)?;
    fs::write(own.join(name), text).map(|()| own.join(name))
}

impl Image {
    /// Writes an object file that holds `code`, and maps the code from it, ready to run. A profiler then treats it as
    /// it does any library.
    pub fn map_from_file(&self, code: &[u8]) -> io::Result<MachineCode> {
        let (mut file, _) = tempfile::Builder::new().prefix("kernel-").suffix(".so").tempfile_in(folder()?)?.keep()?;
        file.write_all(&self.to_elf(CODE_OFFSET as u64, code, &|_| 0))?;
        // SAFETY: nothing writes to the file again, and no other user can reach it.
        unsafe { MmapOptions::new().offset(CODE_OFFSET as u64).len(code.len()).map_exec(&file).map(Into::into) }
    }
}
