//! `weftcl install` and `uninstall`: Weft's file in the folder where ICD loaders look for drivers.

use anyhow::{Context, Result};
use std::fs::{self, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

pub const SYSTEM_FOLDER: &str = "/etc/OpenCL/vendors";
pub const FILE: &str = "weftcl.icd";

#[derive(clap::Args)]
pub struct Folder {
    /// The loader's folder; a conda environment has its own, $CONDA_PREFIX/etc/OpenCL/vendors
    #[arg(long, value_name = "FOLDER", default_value = SYSTEM_FOLDER)]
    vendors: PathBuf,
}

impl Folder {
    pub fn install(&self) -> Result<()> {
        let (driver, file) = (crate::driver_path()?, self.vendors.join(FILE));
        // Every user's programs read it, whatever root's umask is.
        // SAFETY: it has no precondition.
        unsafe { libc::umask(0o022) };
        let write = || {
            fs::create_dir_all(&self.vendors)?;
            let mut draft =
                tempfile::Builder::new().permissions(Permissions::from_mode(0o644)).tempfile_in(&self.vendors)?;
            draft.write_all(&[driver.as_os_str().as_bytes(), b"\n"].concat())?;
            Ok(draft.persist(&file)?)
        };
        explain(write(), "write", &file)?;
        println!("{} now names {}", file.display(), driver.display());
        Ok(())
    }

    pub fn uninstall(&self) -> Result<()> {
        let file = self.vendors.join(FILE);
        match fs::remove_file(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound => println!("There is no {}", file.display()),
            removed => explain(removed, "remove", &file).map(|()| println!("Removed {}", file.display()))?,
        }
        Ok(())
    }
}

fn explain<T>(result: io::Result<T>, verb: &str, file: &Path) -> Result<T> {
    let is_denied = result.as_ref().is_err_and(|error| error.kind() == ErrorKind::PermissionDenied);
    let hint = if is_denied { " (use sudo, or `weftcl run`, which needs no registration)" } else { "" };
    result.with_context(|| format!("cannot {verb} {}{hint}", file.display()))
}
