//! `weftcl install` and `uninstall`: Weft's file in the folder where ICD loaders look for drivers.

use anyhow::{Context, Result, ensure};
use std::fs::{self, DirBuilder, Permissions};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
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
        // SAFETY: it has no precondition. Every user's programs read the folder, whatever root's umask is.
        unsafe { libc::umask(0o022) };
        explain(fs::create_dir_all(&self.vendors).and_then(|()| register(&driver, &self.vendors)), "write", &file)?;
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

fn register(driver: &Path, folder: &Path) -> io::Result<()> {
    let mut draft = tempfile::Builder::new().permissions(Permissions::from_mode(0o644)).tempfile_in(folder)?;
    draft.write_all(&[driver.as_os_str().as_bytes(), b"\n"].concat())?;
    draft.persist(folder.join(FILE))?;
    Ok(())
}

/// A vendors folder with this driver alone, which is the one way that every loader can be pointed at it. It outlives
/// the command, so all of a user's runs of one driver share it.
pub fn private_folder() -> Result<PathBuf> {
    // SAFETY: it has no precondition.
    let (driver, user) = (crate::driver_path()?, unsafe { libc::geteuid() });
    let name = format!("weftcl-{user}-{:x}", BuildHasherDefault::<DefaultHasher>::new().hash_one(&driver));
    let folder = std::path::absolute(std::env::temp_dir().join(name))?;
    let prepare = || {
        DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
        let found = fs::symlink_metadata(&folder)?;
        ensure!(found.is_dir() && found.uid() == user && found.mode() & 0o022 == 0, "it is not this user's alone");
        Ok(register(&driver, &folder)?)
    };
    prepare().with_context(|| format!("cannot use {} (TMPDIR can name another place)", folder.display()))?;
    Ok(folder)
}

fn explain<T>(result: io::Result<T>, verb: &str, file: &Path) -> Result<T> {
    let is_denied = result.as_ref().is_err_and(|error| error.kind() == ErrorKind::PermissionDenied);
    let hint = if is_denied { " (use sudo, or `weftcl run`, which needs no registration)" } else { "" };
    result.with_context(|| format!("cannot {verb} {}{hint}", file.display()))
}
