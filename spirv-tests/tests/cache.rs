//! Runs the OpenCL C cases into an empty kernel cache, and then from it in new processes, where the driver and all
//! memory are at other addresses. Code that holds anything of the process that made it fails here.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use anyhow::{Result, ensure};

/// The files in the folders of a folder.
fn grandchildren(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for child in fs::read_dir(folder)? {
        for file in fs::read_dir(child?.path())? {
            files.push(file?.path());
        }
    }
    Ok(files)
}

#[test]
fn cached_code_runs_in_another_process() -> Result<()> {
    let mut cases = grandchildren(&Path::new(env!("CARGO_MANIFEST_DIR")).join("cases"))?;
    cases.retain(|case| case.extension().is_some_and(|extension| extension == "cl"));
    let (home, library) = (tempfile::tempdir()?, std::env::current_exe()?.with_file_name("libweftcl.so"));
    let mut run = Command::new(env!("CARGO_BIN_EXE_weft-test"));
    run.args(["run", "--producer", "source", "--variant", "default", "--library"]).arg(library).args(&cases);
    run.env("WEFT_CACHE", "all").env("XDG_CACHE_HOME", home.path());
    let mut pass = || {
        let output = run.output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
        Ok(())
    };

    pass()?;
    let mut entries = Vec::new();
    for path in grandchildren(&home.path().join("weftcl"))? {
        let entry = File::open(&path)?;
        entry.set_modified(SystemTime::UNIX_EPOCH)?;
        entries.push((path, entry.metadata()?.ino()));
    }
    pass()?;
    // A hit renews an entry's time, and a miss replaces its file. The tuner need not ask for the same code twice.
    let is_hit =
        |(path, inode): &&(PathBuf, u64)| fs::metadata(path).is_ok_and(|it| it.ino() == *inode && it.mtime() > 0);
    let hits = entries.iter().filter(is_hit).count();
    ensure!(hits > cases.len() && hits > entries.len() * 3 / 4, "only {hits} of {} entries were used", entries.len());
    Ok(())
}
