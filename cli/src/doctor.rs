//! `weftcl doctor`: follows the way from a program to Weft's devices, and says where it breaks.
//!
//! Drivers are loaded only in child processes, so that one which crashes is a finding.

use crate::{run, setting, vendors};
use anyhow::{Result, anyhow, bail};
use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use weft_cache::Cache;

const LOADER_SETTINGS: [&str; 3] = ["OCL_ICD_VENDORS", "OCL_ICD_FILENAMES", "OPENCL_VENDOR_PATH"];

fn section(title: &str, text: impl Display) {
    println!("{title}");
    crate::printable(&text.to_string()).lines().for_each(|line| println!("  {line}"));
}

pub fn examine() -> Result<()> {
    let driver = crate::driver_path()?;
    section("Driver", format_args!("Weft {} at {}", env!("CARGO_PKG_VERSION"), driver.display()));
    section("Where the loader looks", registrations().join("\n"));
    let offered = devices(&mut Command::new(std::env::current_exe()?))?;
    section("What it offers", &offered);
    section("Weft's devices, and why others are missing", {
        let listing = devices(run::on_weft(&mut Command::new(std::env::current_exe()?))?.env("WEFT_LOG", "1"))?;
        // Asking for a kind of device that is absent is an error too, which tells nothing new.
        listing.lines().filter(|line| !line.contains("CL_DEVICE_NOT_FOUND")).collect::<Vec<_>>().join("\n")
    });
    let compiler = check_compiler();
    section("CPU compiler", compiler.as_ref().map_or_else(ToString::to_string, |isa| format!("works, with {isa}")));
    section("Kernel cache", check_cache().unwrap_or_else(|reason| format!("not in use: {reason:#}")));
    if setting("SYCL_DEVICE_ALLOWLIST").is_none() {
        section("SYCL", "DPC++ hides Weft unless SYCL_DEVICE_ALLOWLIST=BackendName:opencl, which `weftcl run` sets");
    }
    let is_in_wheel = driver.with_file_name("../pyopencl/.libs").join(vendors::FILE).is_file();
    if is_in_wheel {
        section("PyOpenCL", "its wheel from PyPI finds Weft in this Python environment, through a loader of its own");
    }
    compiler.map_err(|_| anyhow!("the CPU device cannot compile kernels"))?;
    match LOADER_SETTINGS.into_iter().find(|name| setting(name).is_some()) {
        _ if is_in_wheel || offered.lines().any(|line| line.starts_with("Weft: ")) => Ok(()),
        _ if offered.contains("no OpenCL loader") => bail!("programs need an OpenCL loader to find Weft"),
        Some(name) => bail!("the loader does not offer Weft: unset {name}, or use `weftcl run`"),
        None => bail!("the loader does not offer Weft: run `sudo weftcl install`, or use `weftcl run`"),
    }
}

/// All that `weftcl devices` has to say.
fn devices(weftcl: &mut Command) -> Result<String> {
    let output = weftcl.arg("devices").output()?;
    let mut text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).replace("weftcl: ", "");
    if output.status.code().is_none() {
        text += &format!("a driver crashed the process ({})", output.status);
    }
    Ok(text)
}

/// The settings and the files that name drivers.
fn registrations() -> Vec<String> {
    let shown = |name| Some(format!("{name}={}", setting(name)?.display()));
    let mut lines: Vec<_> = LOADER_SETTINGS.into_iter().filter_map(shown).collect();
    let chosen = setting("OCL_ICD_VENDORS").or(setting("OPENCL_VENDOR_PATH"));
    let place = PathBuf::from(chosen.unwrap_or(vendors::SYSTEM_FOLDER.into()));
    let is_icd = |path: &PathBuf| path.extension().is_some_and(|extension| extension == "icd");
    let mut files: Vec<_> = fs::read_dir(&place).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    files.push(place.clone());
    files.retain(is_icd);
    files.sort();
    if files.is_empty() && !place.is_file() {
        lines.push(format!("{} has no .icd file", place.display()));
    }
    lines.extend(files.iter().map(|file| format!("{}: {}", file.display(), registration(file))));
    lines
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

/// Goes as far as executable memory, which a sandbox may refuse.
fn check_compiler() -> Result<&'static str> {
    let (options, target) = (Default::default(), weft_frontend::Target::full());
    let unit = weft_frontend::compile(b"kernel void k(global int *p) { *p = 1; }", &options, &target, &[])?;
    let program = weft_jit::Program::build(&weft_spirv::Module::from_words(unit.spirv)?, Default::default())?;
    let range = weft_jit::NdRange { dimensions: 1, offset: [0; 3], global: [1; 3], local: [1; 3] };
    program.kernel("k").expect("the source defines it").compile_without_launch(&range)?;
    Ok(weft_jit::Isa::selected()?.name())
}

fn check_cache() -> Result<String> {
    let cache = Cache::configured()?;
    let path = cache.path().display();
    cache.check().map_err(|error| anyhow!("{path}: {error}"))?;
    Ok(path.to_string())
}
