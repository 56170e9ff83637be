//! The ICD loaders that programs here use. A Python or conda environment often has others than the system's.

use crate::setting;
use std::path::PathBuf;

pub struct Loader {
    /// A path, or a name for the system to look up.
    pub library: PathBuf,
    pub users: &'static str,
}

/// Python's `site-packages`, if this copy of Weft came in a wheel.
pub fn site_packages() -> Option<PathBuf> {
    let folder = crate::driver_path().ok()?.ancestors().nth(2)?.to_owned();
    folder.join("weftcl.pth").is_file().then_some(folder)
}

/// The root of the environment that Weft is installed in, or else of the one that is active.
pub fn environment() -> Option<PathBuf> {
    let driver = crate::driver_path().ok()?;
    let own = driver.ancestors().find(|folder| ["pyvenv.cfg", "conda-meta"].iter().any(|it| folder.join(it).exists()));
    own.map(PathBuf::from).or_else(|| setting("VIRTUAL_ENV").or(setting("CONDA_PREFIX")).map(PathBuf::from))
}

/// The environment's own, and last the system's.
pub fn all() -> Vec<Loader> {
    let beside_pyopencl = site_packages().and_then(|folder| folder.join("pyopencl/.libs").read_dir().ok());
    let of_pyopencl = beside_pyopencl.into_iter().flatten().flatten();
    let of_pyopencl = of_pyopencl.filter(|file| file.file_name().as_encoded_bytes().starts_with(b"libOpenCL"));
    let mut loaders: Vec<_> = of_pyopencl.map(|file| Loader { library: file.path(), users: "PyOpenCL" }).collect();

    let folder = if cfg!(windows) { r"Library\bin" } else { "lib" };
    let shared = environment().map(|prefix| prefix.join(folder).join(weft_os::OPENCL_LOADER));
    loaders.extend(shared.filter(|file| file.is_file()).map(|library| Loader { library, users: "this environment" }));
    loaders.push(Loader { library: weft_os::OPENCL_LOADER.into(), users: "the system" });
    loaders
}
