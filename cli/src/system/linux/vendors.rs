//! Where ICD loaders look for drivers: a *vendors* folder of `.icd` files, each of which names a library.

use crate::setting;
use anyhow::{Context, Result, ensure};
use std::ffi::{OsStr, OsString};
use std::fs::{self, Permissions};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

const SYSTEM_FOLDER: &str = "/etc/OpenCL/vendors";
const FILE: &str = "weftcl.icd";
pub const INSTALL_COMMAND: &str = "`sudo weftcl install`";
pub const LOADER_SETTINGS: &[&str] = &["OCL_ICD_VENDORS", "OCL_ICD_FILENAMES", "OPENCL_VENDOR_PATH"];
pub const MISSING_LOADER: &str = "no OpenCL loader (Debian's is ocl-icd-libopencl1)";

#[derive(clap::Args)]
pub struct Place {
    /// The loader's folder; a conda environment has its own, $CONDA_PREFIX/etc/OpenCL/vendors
    #[arg(long, value_name = "FOLDER", default_value = SYSTEM_FOLDER)]
    vendors: PathBuf,
}

impl Place {
    pub fn install(&self) -> Result<()> {
        let (driver, file) = (crate::driver_path()?, self.vendors.join(FILE));
        // SAFETY: it has no precondition. Every user's programs read the folder, whatever root's umask is.
        unsafe { libc::umask(0o022) };
        let written = fs::create_dir_all(&self.vendors).and_then(|()| register(&driver, &self.vendors, FILE.as_ref()));
        explain(written, "write", &file)?;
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

fn register(library: &Path, folder: &Path, file: &OsStr) -> io::Result<()> {
    let mut draft = tempfile::Builder::new().permissions(Permissions::from_mode(0o644)).tempfile_in(folder)?;
    draft.write_all(&[library.as_os_str().as_bytes(), b"\n"].concat())?;
    draft.persist(folder.join(file))?;
    Ok(())
}

fn explain<T>(result: io::Result<T>, verb: &str, file: &Path) -> Result<T> {
    let is_denied = result.as_ref().is_err_and(|error| error.kind() == ErrorKind::PermissionDenied);
    let hint = if is_denied { " (use sudo, or `weftcl run`, which needs no registration)" } else { "" };
    result.with_context(|| format!("cannot {verb} {}{hint}", file.display()))
}

/// What the user has pointed the loader at: a folder, an `.icd` file or a library.
fn chosen_place() -> Option<PathBuf> {
    setting("OCL_ICD_VENDORS").or(setting("OPENCL_VENDOR_PATH")).map(PathBuf::from)
}

/// Conda's loaders read their own environment's folder.
fn usual_folder() -> PathBuf {
    let conda = crate::loaders::environment().filter(|prefix| prefix.join("conda-meta").is_dir());
    let conda = conda.filter(|prefix| prefix.join("lib").join(weft_os::OPENCL_LOADER).exists());
    conda.map_or(SYSTEM_FOLDER.into(), |prefix| prefix.join("etc/OpenCL/vendors"))
}

fn is_icd(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "icd")
}

fn icd_files(place: &Path) -> Vec<PathBuf> {
    let mut files: Vec<_> = fs::read_dir(place).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    files.push(place.to_owned());
    files.retain(|file| is_icd(file));
    files.sort();
    files
}

/// The files that name drivers, and what is wrong with them.
pub fn registrations() -> Vec<String> {
    let place = chosen_place().unwrap_or_else(usual_folder);
    let files = icd_files(&place);
    if files.is_empty() && !place.is_file() {
        return vec![format!("{} has no .icd file", place.display())];
    }
    files.iter().map(|file| format!("{}: {}", file.display(), registration(file))).collect()
}

fn registration(file: &Path) -> String {
    let text = match fs::read_to_string(file) {
        Ok(text) => text,
        Err(error) => return format!("cannot be read: {error}"),
    };
    let library = text.strip_suffix('\n').unwrap_or(&text);
    if library.is_empty() || library.trim().trim_start_matches('\u{feff}') != library {
        format!("{library:?} is not just a library's name")
    } else if library.contains('/') && !Path::new(library).exists() {
        format!("{library}, which does not exist")
    } else {
        library.into()
    }
}

/// The variable and the value under which a loader offers this driver and no registered one.
pub fn weft_alone() -> Result<(&'static str, OsString)> {
    private_folder(vec![(FILE.into(), crate::driver_path()?)])
}

/// The same for this driver beside the others, in place of any Weft that is registered. A Weft that the user's own
/// settings name is left to be the one.
pub fn weft_as_well() -> Result<Option<(&'static str, OsString)>> {
    let is_weft = |library: &Path| library.ends_with(weft_os::DRIVER_FILE);
    let chosen = chosen_place();
    let place = chosen.clone().unwrap_or_else(usual_folder);
    let driver_in = |file: PathBuf| {
        let text = fs::read(&file).ok()?;
        Some((file.file_name()?.to_owned(), PathBuf::from(OsStr::from_bytes(text.trim_ascii_end()))))
    };
    // A bare name is that of a file in the usual folder.
    let place = if is_icd(&place) && !place.exists() { usual_folder().join(place) } else { place };
    let mut drivers: Vec<_> = icd_files(&place).into_iter().filter_map(driver_in).collect();
    if chosen.is_some() && !place.is_dir() && !is_icd(&place) {
        drivers.push(("chosen.icd".into(), place));
    }
    let is_listed = setting("OCL_ICD_FILENAMES").iter().flat_map(std::env::split_paths).any(|path| is_weft(&path));
    if is_listed || chosen.is_some() && drivers.iter().any(|(_, library)| is_weft(library)) {
        return Ok(None);
    }
    drivers.retain(|(file, library)| file != FILE && !is_weft(library));
    drivers.push((FILE.into(), crate::driver_path()?));
    private_folder(drivers).map(Some)
}

/// A vendors folder of these files and libraries, which is the one thing that every loader can be pointed at. It
/// outlives the command, so all of a user's runs with the same drivers share it.
fn private_folder(drivers: Vec<(OsString, PathBuf)>) -> Result<(&'static str, OsString)> {
    // SAFETY: it has no precondition.
    let user = unsafe { libc::geteuid() };
    let name = format!("weftcl-{user}-{:x}", BuildHasherDefault::<DefaultHasher>::new().hash_one(&drivers));
    let folder = std::path::absolute(std::env::temp_dir().join(name))?;
    let prepare = || {
        weft_os::create_private_folder(&folder)?;
        let found = fs::symlink_metadata(&folder)?;
        ensure!(found.is_dir() && weft_os::is_private(&found), "it is not this user's alone");
        Ok(drivers.iter().try_for_each(|(file, library)| register(library, &folder, file))?)
    };
    prepare().with_context(|| format!("cannot use {} (TMPDIR can name another place)", folder.display()))?;
    Ok(("OCL_ICD_VENDORS", folder.into()))
}
